"""The default mechanism, `model="network"`: a linear model on fixed random tanh features.

With φ(x) the centered features of `RandomTanhFeatures`, the model is

    E[y | x] = b + φ(x)ᵀw              for a continuous child,
    P(y = k | x) = softmax(b + φ(x)ᵀW)ₖ  for a discrete child.

The hidden layer is not trained. `GroupArdRidge` selects the ridge penalties and solves for w in
closed form. For a discrete child it regresses the class indicators, and W then minimizes the
cross-entropy under the same penalties, by L-BFGS. If the joint units, which model interactions,
reduce the residual substantially, they are resampled toward the relevant parents and the ridge
regression is repeated once.

Outside the range of the training rows, a continuous prediction levels off, except along the
parents whose effect is clearly linear.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from graph_accessor.mechanisms.estimators.random_features import (
    RandomTanhFeatures,
    compute_padded_range,
)
from graph_accessor.mechanisms.estimators.ridge import GroupArdRidge
from graph_accessor.observations.array_math import (
    Float32Array,
    FloatArray,
    encode_one_hot,
    iter_row_blocks,
)
from graph_accessor.observations.encoding import TrainingInputs

# The design matrix of this many rows stays in cache between its two uses in an L-BFGS step.
_SOFTMAX_BLOCK_ROW_COUNT = 8192
# Directions in which the data have less precision than this, relative to the prior, are dropped.
_MIN_RELATIVE_PRECISION = 0.02
_INTERCEPT_PENALTY = 1e-3
# The joint units are resampled if the residual sum of squares without them, divided by that with
# them, exceeds this ratio.
_MIN_RESAMPLING_RATIO = 1.15
# A slope is extrapolated if its square exceeds these multiples of its sampling variance and of the
# variance that the hidden units explain.
_MIN_SLOPE_TO_ERROR_RATIO = 100
_MIN_SLOPE_TO_NONLINEARITY_RATIO = 20


class RandomFeatureModel:
    """A fitted mechanism: ridge regression, or softmax regression, on `RandomTanhFeatures`.

    `y` is the standardized child if `class_count` is 0, and otherwise its class codes.
    """

    def __init__(self, inputs: TrainingInputs, y: FloatArray, class_count: int, seed: int) -> None:
        x = inputs.x
        self._features = RandomTanhFeatures(x, inputs.feature_types, seed)
        self._class_count = class_count
        targets = encode_one_hot(y, class_count) if class_count else y[:, None]
        self._intercept = targets.mean(axis=0)

        ridge = GroupArdRidge(self._features, x, targets - self._intercept, inputs.groups)
        additive_feature_count = len(ridge.weights) - self._features.joint_feature_count
        _, additive_sum_of_squares = ridge.solve_weights(additive_feature_count)
        if additive_sum_of_squares > _MIN_RESAMPLING_RATIO * ridge.residual_sum_of_squares:
            self._features.resample_joint_features(ridge.weights)
            ridge = GroupArdRidge(self._features, x, targets - self._intercept, inputs.groups)
        self._weights = ridge.weights
        self._feature_means = ridge.feature_means

        if class_count:
            self._fit_softmax(x, y, ridge)
        else:
            # The linear trend is split off, so that only the remainder is clipped.
            self._trend_slopes = self._select_trend_slopes(ridge, len(x))
            self._weights[: self._features.numeric_input_count, 0] -= self._trend_slopes
            self._detrended_bounds = compute_padded_range(y - self._predict_trend(x))

    def __call__(self, x: FloatArray) -> FloatArray:
        """Return the conditional mean, or the class probabilities, for each row of `x`."""
        outputs = self._apply_weights(x, self._weights) + self._intercept
        if self._class_count:
            return np.asarray(softmax(outputs, axis=1))
        detrended = np.clip(outputs[:, 0], *self._detrended_bounds)
        return np.asarray(detrended + self._predict_trend(x))

    def _select_trend_slopes(self, ridge: GroupArdRidge, row_count: int) -> FloatArray:
        """Return the slope of each numeric parent if it may be extrapolated, and otherwise 0."""
        numeric_count = self._features.numeric_input_count
        direct_count = self._features.direct_feature_count
        slopes = ridge.weights[:numeric_count, 0]
        hidden_weights = ridge.weights[direct_count:, 0]
        hidden_gram = ridge.gram[direct_count:, direct_count:]
        nonlinear_variance = hidden_weights @ hidden_gram @ hidden_weights / row_count
        slope_precision = ridge.gram[:numeric_count, :numeric_count] + np.eye(numeric_count)
        slope_variances = ridge.noise_variance * np.linalg.inv(slope_precision).diagonal()
        thresholds: FloatArray = np.maximum(
            _MIN_SLOPE_TO_ERROR_RATIO * slope_variances,
            _MIN_SLOPE_TO_NONLINEARITY_RATIO * nonlinear_variance,
        )
        return np.where(slopes**2 > thresholds, slopes, 0.0)

    def _predict_trend(self, x: FloatArray) -> FloatArray:
        """Return the linear part of the prediction, which extrapolates."""
        standardized = self._features.standardize_numeric_inputs(x)
        clipped = np.clip(standardized, *self._features.extrapolation_bounds)
        return np.asarray(clipped @ self._trend_slopes)

    def _apply_weights(self, x: FloatArray, weights: FloatArray) -> FloatArray:
        """Return the centered features of `x` times `weights`."""
        return np.asarray(self._features.apply_weights(x, weights) - self._feature_means @ weights)

    def _fit_softmax(self, x: FloatArray, y: FloatArray, ridge: GroupArdRidge) -> None:
        """Replace the least-squares weights and intercept by those of a softmax regression.

        The optimization runs in the few directions of the feature space that the penalties do not
        suppress, scaled so that the Hessian is approximately the identity. The last coordinate is
        the change of the intercept.
        """
        prior_scales = ridge.penalties**-0.5
        # A probability changes by about this variance per logit, which converts the penalties of
        # the regression of indicators to the logit scale.
        indicator_variance = ridge.noise_variance / self._class_count
        eigenvalues, eigenvectors = np.linalg.eigh(
            ridge.gram * np.outer(prior_scales, prior_scales)
        )
        is_retained = eigenvalues > min(_MIN_RELATIVE_PRECISION, eigenvalues[-1] / 2)
        curvatures = indicator_variance * (eigenvalues[is_retained] + 1)
        basis = prior_scales[:, None] * eigenvectors[:, is_retained] / np.sqrt(curvatures)
        penalties = np.append(indicator_variance / curvatures, _INTERCEPT_PENALTY)[:, None]
        intercept_scale = (indicator_variance * len(x)) ** -0.5
        class_frequencies = self._intercept
        initial_logits = np.log(class_frequencies + 0.5 / len(x))

        # The loss is linear in the class indicators, so it requires only the sum of the design
        # over the rows of each class.
        class_sums = np.zeros((len(penalties), self._class_count))
        design_blocks: list[FloatArray | Float32Array] = []
        storage_dtype = np.float32 if len(x) > _SOFTMAX_BLOCK_ROW_COUNT else np.float64
        for block in iter_row_blocks(len(x), _SOFTMAX_BLOCK_ROW_COUNT):
            design = np.full((len(penalties), len(x[block])), intercept_scale, storage_dtype)
            design[:-1] = self._apply_weights(x[block], basis).T
            design_blocks.append(design)
            class_sums += design @ encode_one_hot(y[block], self._class_count)

        def compute_loss_and_gradient(flat_weights: FloatArray) -> tuple[float, FloatArray]:
            weights = flat_weights.reshape(class_sums.shape)
            loss = np.vdot(penalties * weights / 2 - class_sums, weights)
            gradient = penalties * weights - class_sums
            for stored_design in design_blocks:
                design = stored_design.astype(np.float64, copy=False)
                logits = weights.T @ design + initial_logits[:, None]
                max_logits = logits.max(axis=0)
                exponentials = np.exp(logits - max_logits)
                normalizers = exponentials.sum(axis=0)
                loss += (np.log(normalizers) + max_logits).sum()
                gradient += design @ (exponentials / normalizers).T
            return float(loss - len(x) * class_frequencies @ initial_logits), gradient.ravel()

        solution = minimize(
            compute_loss_and_gradient,
            np.zeros(class_sums.size),
            jac=True,
            method="L-BFGS-B",
            options={"maxiter": 60, "gtol": 1e-2},
        )
        optimal_weights = solution.x.reshape(class_sums.shape)
        self._weights = basis @ optimal_weights[:-1]
        self._intercept = initial_logits + intercept_scale * optimal_weights[-1]
