"""The rank features of a tested variable, and the regression that removes a conditioning set.

The features and the basis are float32 arrays with a column for each row of data.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import blas, lapack
from scipy.spatial import KDTree
from scipy.special import ndtri

from graph_accessor.observations.array_math import (
    Float32Array,
    FloatArray,
    IndexArray,
    compute_scale,
    encode_frequent_classes,
    encode_one_hot,
    iter_row_blocks,
)

COSINE_COUNT = 4
# A tested variable has indicators for this many classes. Its rarer classes are pooled.
_MAX_INDICATOR_COUNT = 12
# With more rows, caching the features of every variable would take too much memory.
_MAX_CACHED_ROW_COUNT = 20_000

_MIN_ROWS_PER_TANH_UNIT = 6
_TANH_UNITS_PER_VARIABLE = 40
_MAX_TANH_UNIT_COUNT = 160
# The scales through which the random weights cycle, and the weight of a unit with a single input.
_TANH_UNIT_SCALES = (0.5, 1, 2)
_ADDITIVE_UNIT_WEIGHT = 1.5
# The positions, relative to a row in k-d tree order, of the rows that count as its neighbors.
_NEIGHBOR_OFFSETS = (-2, -1, 1, 2)


class RankedVariable:
    """The `values` of one variable in the tested rows, and their rank transforms.

    Attributes
    ----------
    is_discrete
        Whether `values` are class codes.
    level_count
        The number of distinct values.
    standardized_values
        The z-scores of `values`, of shape (row_count, 1).
    """

    def __init__(self, values: FloatArray, *, is_discrete: bool) -> None:
        levels, self._codes, counts = np.unique(values, return_inverse=True, return_counts=True)
        self.is_discrete = is_discrete
        self.level_count = len(levels)
        self.standardized_values = ((values - values.mean()) / compute_scale(values))[:, None]
        self._level_quantiles = (np.cumsum(counts) - counts / 2) / len(values)
        self._level_normal_scores = ndtri(self._level_quantiles)
        self._cached_features: Float32Array | None = None

    def compute_scores(self) -> FloatArray:
        """Return a column of normal scores, or a column of indicators for each frequent class."""
        if self.is_discrete:
            return encode_frequent_classes(self._codes, _MAX_INDICATOR_COUNT)
        return np.asarray(self._level_normal_scores[self._codes, None])

    def compute_features(self) -> Float32Array:
        """Return the features of a tested variable x, of shape (feature_count, row_count).

        These are its scores and, if it is continuous, cosines of its rank, which approximate any
        smooth function of it. The result may be cached, and must not be modified.
        """
        if self._cached_features is not None:
            return self._cached_features
        features: Float32Array
        if self.is_discrete:
            features = self.compute_scores().T.astype(np.float32, order="C")
        else:
            frequencies = np.arange(1, COSINE_COUNT + 1)[:, None]
            cosines = np.cos((np.pi * self._level_quantiles * frequencies).astype(np.float32))
            level_features = np.vstack([self._level_normal_scores, cosines], dtype=np.float32)
            features = level_features.take(self._codes, axis=1)
        if len(self._codes) <= _MAX_CACHED_ROW_COUNT:
            self._cached_features = features
        return features

    def encode_regressors(self) -> FloatArray:
        """Return the scores of a conditioning variable, with an indicator for every class."""
        if self.is_discrete:
            return encode_one_hot(self._codes, self.level_count)
        return self.compute_scores()

    def compute_coordinates(self) -> FloatArray:
        """Return a coordinate for the neighbor search, on which different classes are far apart."""
        if self.is_discrete:
            return 10 * self._codes.astype(np.float64)
        return self.compute_scores()[:, 0]


class ConditioningBasis:
    """Least squares on a flexible basis of the conditioning variables `given`.

    The rows have `weights`, if any are given. If `is_linear`, the basis has no tanh units.

    Attributes
    ----------
    degrees_of_freedom
        The number of rows minus the rank of the basis.
    """

    def __init__(
        self,
        given: Sequence[RankedVariable],
        row_count: int,
        seed: int,
        weights: FloatArray | None = None,
        *,
        is_linear: bool = False,
    ) -> None:
        rng = np.random.default_rng(seed)
        regressors = np.hstack(
            [np.ones((row_count, 1)), *(variable.encode_regressors() for variable in given)]
        )
        standardized_rows = [
            variable.standardized_values.T for variable in given if not variable.is_discrete
        ]
        linear_terms = np.vstack([regressors.T, *standardized_rows])
        tanh_units = _compute_tanh_units(regressors[:, 1:], 0 if is_linear else len(given), rng)
        self._root_weights = None if weights is None else np.sqrt(weights)
        if self._root_weights is not None:
            linear_terms *= self._root_weights
            tanh_units *= self._root_weights
        self._basis = _compute_orthonormal_basis(linear_terms, tanh_units)
        self.degrees_of_freedom = row_count - len(self._basis)

        # In the leaf order of a k-d tree, consecutive rows have similar values of `given`.
        self._neighbor_order: IndexArray | None = None
        if given:
            points = np.column_stack([variable.compute_coordinates() for variable in given])
            # Jitter breaks ties at random, since the row order might follow a tested variable.
            points += 1e-9 * rng.random(points.shape)
            self._neighbor_order = KDTree(points, leafsize=2).indices

    def residualize_in_place(self, features: Float32Array) -> Float32Array:
        """Replace `features`, of shape (feature_count, row_count), by their residuals.

        Return the squared residuals. Those of a feature that the basis explains up to rounding
        errors are exactly 0. With weights, the residuals are scaled as by `apply_root_weights`.
        """
        if self._root_weights is not None:
            features *= self._root_weights
        blocks = [
            (features[:, block], self._basis[:, block])
            for block in iter_row_blocks(features.shape[1])
        ]
        block_products = [feature_block @ basis_block.T for feature_block, basis_block in blocks]
        coefficients = np.sum(block_products, axis=0, dtype=np.float64).astype(np.float32)
        for feature_block, basis_block in blocks:
            feature_block -= coefficients @ basis_block
        squared_residuals = np.square(features)
        is_explained = 1e-9 * np.vecdot(coefficients, coefficients) >= np.vecdot(features, features)
        features[is_explained] = 0
        squared_residuals[is_explained] = 0
        return squared_residuals

    def compute_residuals(self, columns: FloatArray) -> FloatArray:
        """Return the residuals of `columns`, of shape (row_count, column_count)."""
        features = columns.T.astype(np.float32, order="C")
        self.residualize_in_place(features)
        residuals = features.T.astype(np.float64)
        return residuals if self._root_weights is None else residuals / self._root_weights[:, None]

    def apply_root_weights(self, columns: FloatArray) -> FloatArray:
        """Scale each row by the root of its weight, so that sums of products are weighted."""
        return columns if self._root_weights is None else columns * self._root_weights[:, None]

    def compute_neighbor_means(self, columns: FloatArray) -> FloatArray:
        """Return the mean of `columns` over each row's neighbors; 0 without a conditioning set."""
        sums = np.zeros_like(columns)
        if self._neighbor_order is not None:
            ordered = columns[self._neighbor_order]
            sums[self._neighbor_order] = sum(
                np.roll(ordered, offset, axis=0) for offset in _NEIGHBOR_OFFSETS
            )
        return sums / len(_NEIGHBOR_OFFSETS)


def _compute_orthonormal_basis(linear_terms: FloatArray, tanh_units: Float32Array) -> Float32Array:
    """Return an orthonormal basis of the rows of both arrays, of shape (rank, row_count).

    A pivoted Cholesky factorization of the Gram matrix drops collinear terms. It requires double
    precision, but single precision suffices for the orthonormal result.
    """
    blocks = list(iter_row_blocks(linear_terms.shape[1]))

    def stack_terms(block: slice) -> FloatArray:
        return np.vstack([linear_terms[:, block], tanh_units[:, block]])

    # Most data sets have only one block, which is then stacked only once.
    first_terms = stack_terms(blocks[0])
    gram = first_terms @ first_terms.T
    for block in blocks[1:]:
        terms = stack_terms(block)
        gram += terms @ terms.T
    cholesky, pivots, rank, _ = lapack.dpstrf(gram, tol=1e-12 * gram.trace(), lower=True)
    independent_indices = pivots[:rank] - 1  # LAPACK's indices start at 1
    inverse_cholesky = lapack.dtrtri(cholesky[:rank, :rank], lower=True)[0]
    basis = np.empty((rank, linear_terms.shape[1]), np.float32)
    for block in blocks:
        terms = (stack_terms(block) if block.start else first_terms)[independent_indices]
        # This is `inverse_cholesky @ terms`, as a triangular product without a copy.
        basis[:, block] = blas.dtrmm(
            1, inverse_cholesky, terms.T, side=1, lower=1, trans_a=1, overwrite_b=1
        ).T
    return basis


def _compute_tanh_units(
    inputs: FloatArray, variable_count: int, rng: np.random.Generator
) -> Float32Array:
    """Return random tanh units of shape (unit_count, row_count), each centered on a random row.

    `inputs` has the shape (row_count, input_count), and encodes `variable_count` variables.
    """
    row_count, input_count = inputs.shape
    unit_count = min(
        row_count // _MIN_ROWS_PER_TANH_UNIT,
        _TANH_UNITS_PER_VARIABLE * variable_count,
        _MAX_TANH_UNIT_COUNT,
    )
    scales = np.resize(_TANH_UNIT_SCALES, unit_count)
    weights = rng.standard_normal((input_count, unit_count)) * scales
    weights /= np.sqrt(max(variable_count, 1))
    # Mechanisms are often additive, so a third of the units depend on a single input.
    additive_units = np.arange(unit_count // 3)
    is_unit_input = additive_units % max(input_count, 1) == np.arange(input_count)[:, None]
    weights[:, additive_units] = _ADDITIVE_UNIT_WEIGHT * is_unit_input
    activations = np.dot(weights.T.astype(np.float32), inputs.T.astype(np.float32))
    center_rows = rng.integers(row_count, size=unit_count)
    activations -= activations[np.arange(unit_count), center_rows, None]
    return np.asarray(np.tanh(activations, out=activations))
