"""Bayesian ridge regression with automatic relevance determination (ARD) by feature group.

With G the Gram matrix of the centered features Φ, and Λ the diagonal matrix of the penalties, the
weights are w = (G + Λ)⁻¹ Φᵀy. The features in penalty group g share the penalty λ_g, which
maximizes the marginal likelihood by a few of MacKay's fixed-point updates:

    γ_g = Σ_{i in g} (1 − λ_g [(G + Λ)⁻¹]ᵢᵢ)    the effective number of parameters
    σ² = ‖y − Φw‖² / (n − 1 − Σ_g γ_g)        the noise variance
    λ_g ← σ² γ_g / ‖w_g‖²

A penalty group that explains nothing thereby gets a very large penalty, so that a linear effect is
fitted with a constant slope.

If the rows are grouped by subject, noise that is common to a subject inflates ‖w_g‖². The numerator
of the update is increased accordingly. Otherwise a parent that is constant within subjects would be
used to memorize them.

References
----------
MacKay, D. J. C. (1992). Bayesian interpolation. Neural Computation, 4(3), 415-447.
"""

import numpy as np
from scipy.linalg import lapack

from graph_accessor.mechanisms.estimators.random_features import RandomTanhFeatures
from graph_accessor.observations.array_math import FloatArray, IndexArray, sum_by_group

_UPDATE_COUNT = 4
# Linear terms start almost unpenalized. Hidden units could imitate them at the training rows, but
# with other slopes.
_INITIAL_LINEAR_PENALTY = 1e-3
_INITIAL_PENALTY = 1.0
_MIN_PENALTY_PER_ROW = 1e-9
_MAX_PENALTY_PER_ROW = 1e6


class GroupArdRidge:
    """The ridge regression of `targets` on the `features` of the rows `x`.

    `targets` is centered and has the shape (row_count, output_count). `row_groups` is the group
    code of each row, or None if the rows are independent.

    Attributes
    ----------
    feature_means
        The mean of each feature, of shape (feature_count,).
    gram
        The Gram matrix of the centered features, of shape (feature_count, feature_count).
    penalties
        The ridge penalty of each feature.
    weights
        The coefficients of the centered features, of shape (feature_count, output_count).
    noise_variance
        The estimate of σ² in the last update, summed over the outputs.
    residual_sum_of_squares
        The squared training error of `weights`, summed over rows and outputs.
    """

    def __init__(
        self,
        features: RandomTanhFeatures,
        x: FloatArray,
        targets: FloatArray,
        row_groups: IndexArray | None,
    ) -> None:
        self._row_count = len(x)
        self._total_sum_of_squares = float(np.square(targets).sum())
        feature_count = len(features.penalty_groups)

        # The cross-products of the features, the constant 1 and the targets, in that order.
        moment_size = feature_count + 1 + targets.shape[1]
        moments = np.zeros((moment_size, moment_size))
        row_group_count = 0 if row_groups is None else row_groups.max() + 1
        group_feature_sums = np.zeros((row_group_count, feature_count))
        for block, augmented in features.iter_feature_blocks(x, targets):
            moments += augmented @ augmented.T
            if row_groups is not None:
                block_groups, codes = np.unique(row_groups[block], return_inverse=True)
                group_feature_sums[block_groups] += sum_by_group(augmented[:feature_count].T, codes)
        self.feature_means = moments[feature_count, :feature_count] / len(x)
        self._target_products = moments[:feature_count, feature_count + 1 :]
        mean_products = np.outer(self.feature_means, self.feature_means)
        self.gram = moments[:feature_count, :feature_count] - len(x) * mean_products

        is_linear = np.arange(feature_count) < features.numeric_input_count
        self.penalties = np.where(is_linear, _INITIAL_LINEAR_PENALTY, _INITIAL_PENALTY)
        group_covariance = None
        if row_groups is not None:
            group_covariance = self._estimate_group_noise_covariance(
                group_feature_sums, targets, row_groups, features.direct_feature_count
            )
        for _ in range(_UPDATE_COUNT):
            self._update_penalties(features.penalty_groups, group_covariance)
        self.weights, self.residual_sum_of_squares = self.solve_weights(feature_count)

    def solve_weights(self, feature_count: int) -> tuple[FloatArray, float]:
        """Return the weights and residual sum of squares of the first `feature_count` features."""
        system = self.gram[:feature_count, :feature_count] + np.diag(self.penalties[:feature_count])
        weights = lapack.dposv(system, self._target_products[:feature_count], overwrite_a=True)[1]
        return weights, self._compute_residual_sum_of_squares(weights)

    def _compute_residual_sum_of_squares(self, weights: FloatArray) -> float:
        """Return ‖y‖² − wᵀΦᵀy − wᵀΛw, which is ‖y − Φw‖² for the ridge solution `weights`."""
        feature_count = len(weights)
        penalty_term = self.penalties[:feature_count] @ np.square(weights).sum(axis=1)
        explained = np.vdot(weights, self._target_products[:feature_count]) + penalty_term
        # Rounding errors could make the difference negative for a perfect fit.
        total = self._total_sum_of_squares
        return float(max(total - explained, 1e-14 * total))

    def _update_penalties(
        self, penalty_groups: IndexArray, group_covariance: FloatArray | None
    ) -> None:
        """Apply one fixed-point update to `penalties` and `noise_variance`.

        The small constants only prevent division by zero.
        """
        system = self.gram + np.diag(self.penalties)
        cholesky = lapack.dpotrf(system, lower=True, overwrite_a=True)[0]
        inverse_cholesky = lapack.dtrtri(cholesky, lower=True, overwrite_c=True)[0]
        weights = inverse_cholesky.T @ (inverse_cholesky @ self._target_products)
        inverse_diagonal = np.einsum("ij,ij->j", inverse_cholesky, inverse_cholesky)
        parameter_counts = np.bincount(penalty_groups, 1 - self.penalties * inverse_diagonal)
        degrees_of_freedom = max(self._row_count - 1 - parameter_counts.sum(), 1)
        self.noise_variance = self._compute_residual_sum_of_squares(weights) / degrees_of_freedom

        numerators = self.noise_variance * np.maximum(parameter_counts, 1e-9)
        if group_covariance is not None:
            inverse = inverse_cholesky.T @ inverse_cholesky

            def compute_weight_variances(covariance: FloatArray) -> FloatArray:
                """Return the total variance of each w_g if Φᵀy has this `covariance`."""
                diagonal = ((inverse @ covariance) * inverse).sum(axis=1)
                return np.asarray(np.bincount(penalty_groups, diagonal), np.float64)

            group_variances = np.maximum(compute_weight_variances(group_covariance), 0)
            unit_noise_variances = np.maximum(compute_weight_variances(self.gram), 1e-300)
            numerators += np.maximum(parameter_counts, 0) * group_variances / unit_noise_variances

        squared_norms = np.bincount(penalty_groups, np.square(weights).sum(axis=1))
        denominators = np.maximum(squared_norms, 1e-30 * self._total_sum_of_squares)
        group_penalties = np.clip(
            numerators / denominators,
            _MIN_PENALTY_PER_ROW * self._row_count,
            _MAX_PENALTY_PER_ROW * self._row_count,
        )
        self.penalties = group_penalties[penalty_groups]

    def _estimate_group_noise_covariance(
        self,
        group_feature_sums: FloatArray,
        targets: FloatArray,
        row_groups: IndexArray,
        direct_feature_count: int,
    ) -> FloatArray:
        """Return the covariance that noise common to a group of rows adds to Φᵀy.

        It is τ² SᵀS, where S is `group_feature_sums`, which this method centers in place. The
        variance τ² of the common noise is the mean product of two residuals from the same group,
        in the regression on the direct features.
        """
        group_sizes = np.bincount(row_groups)
        group_feature_sums -= np.outer(group_sizes, self.feature_means)
        slopes, residual_sum_of_squares = self.solve_weights(direct_feature_count)
        predicted_sums = group_feature_sums[:, :direct_feature_count] @ slopes
        residual_sums = sum_by_group(targets, row_groups) - predicted_sums
        pair_product_sum = max(np.square(residual_sums).sum() - residual_sum_of_squares, 0)
        pair_count = max(int(group_sizes @ (group_sizes - 1)), 1)
        common_variance = pair_product_sum / pair_count
        return np.asarray(common_variance * (group_feature_sums.T @ group_feature_sums))
