"""A conditional independence test for nonlinear, mixed data, in time about linear in the rows.

The test of y ⊥ x | z is a generalized covariance measure (GCM) on a few features of the ranks:

1. The features of x are its normal score and cosines of its rank, or its class indicators.
2. The features of y are its residual given z, the square of that residual, and the residual times
   each of the first variables in z. They detect dependence in the mean and in the variance, and
   pure interactions.
3. All features are residualized by least squares on a basis of z: a constant, its normal scores,
   standardized values and class indicators, and random tanh units. This leaves ν of the n degrees
   of freedom.

Under independence, the product of a residual a of x and a residual b of y has mean zero. Each pair
of features has the statistic

    t = max(|Σ ab| − 2 · bias, 0) / √(max(n Σ a²b², Σ a² · Σ b²) / ν).

The bias is the part of Σ ab that remains when b is replaced by its mean over rows with similar z,
which is due to underfitting. With groups, Σ a²b² is replaced by its cluster-robust counterpart. The
p-value is that of the largest t under Student's distribution, with Bonferroni's correction for the
number of pairs. The effect size is the largest absolute correlation between any a and b.

Serial correlation divides t by the square root of the variance inflation of that pair.

In a small sample this test has almost no power, since t is at most about √ν, and there are many
pairs. Below 200 independent rows, the first pair therefore also gets the t-test of a regression
slope, at a fraction of the significance level that falls from 1 at 0 rows to 0 at 200. That test
is sensitive to underfitting, so it is skipped if y depends nonlinearly on z, and also if x and y
show any sign of serial correlation.

References
----------
Shah, R. D. and Peters, J. (2020). The hardness of conditional independence testing and the
generalised covariance measure. The Annals of Statistics, 48(3), 1514-1538.
"""

from collections.abc import Sequence
from itertools import batched
from typing import NamedTuple, override

import numpy as np
from scipy.special import fdtrc, stdtr

from graph_accessor.diagnostics.conditioning_basis import (
    COSINE_COUNT,
    ConditioningBasis,
    RankedVariable,
)
from graph_accessor.diagnostics.independence_base import (
    MIN_DEGREES_OF_FREEDOM,
    IndependenceTest,
    RowSample,
    TestedData,
    sum_squared_group_products,
    sum_squares,
)
from graph_accessor.observations.array_math import FloatArray, IndexArray
from graph_accessor.observations.lagged_variable import LaggedVariable
from graph_accessor.observations.serial_correlation import (
    SERIAL_CORRELATION_ALPHA,
    VarianceInflation,
    compute_variance_inflation,
    detect_serial_correlation,
)

# The residual of y is multiplied by at most this many conditioning variables.
_MAX_INTERACTION_COUNT = 6

# The variables x are tested in chunks. Larger chunks would not fit in the CPU cache.
_MAX_CHUNK_VARIABLE_COUNT = 16
_MAX_CHUNK_ENTRY_COUNT = 8_000_000

_SMALL_SAMPLE_ROW_LIMIT = 200
# In a small sample, the default significance level would often miss strong serial correlation.
_SMALL_SAMPLE_SERIAL_ALPHA = 0.05
# The significance level at which nonlinearity rules out the slope test.
_NONLINEARITY_ALPHA = 0.05
# Student's distribution does not apply if both variables have fewer distinct values.
_MIN_SLOPE_TEST_LEVEL_COUNT = 10


class _ResidualMoments(NamedTuple):
    """Sums over the rows, for each residual feature a of all x and each residual feature b of y.

    The first three arrays have the shape (x_feature_count, y_feature_count).

    Attributes
    ----------
    products
        Σ ab.
    neighbor_products
        Σ ab, with b replaced by its mean over the neighboring rows.
    squared_products
        Σ a²b², or its cluster-robust counterpart.
    x_sums_of_squares
        Σ a², of shape (x_feature_count,).
    feature_counts
        The number of consecutive features that belong to each x.
    inflation
        The effect of serial correlation on the variance of each of `products`.
    """

    products: FloatArray
    neighbor_products: FloatArray
    squared_products: FloatArray
    x_sums_of_squares: FloatArray
    feature_counts: list[int]
    inflation: VarianceInflation


class GcmIndependenceTest(IndependenceTest):
    """The generalized covariance measure."""

    is_symmetric = False

    def __init__(self, tested_data: TestedData, rows: IndexArray, seed: int) -> None:
        super().__init__(tested_data, rows, seed)
        self._ranked_variables: dict[LaggedVariable, RankedVariable] = {}

    def _rank_variable(self, variable: LaggedVariable, sample: RowSample) -> RankedVariable:
        """Return `variable` ranked within `sample`. It is cached if that has all rows."""
        cache = self._ranked_variables if len(sample.rows) == len(self._rows) else {}
        if variable not in cache:
            cache[variable] = RankedVariable(
                self._data.get_values(variable)[sample.rows],
                is_discrete=bool(self._data.columns[variable.node].class_count),
            )
        return cache[variable]

    @override
    def _run_complete_tests(
        self,
        variable: LaggedVariable,
        given: Sequence[LaggedVariable],
        others: Sequence[LaggedVariable],
        sample: RowSample,
    ) -> FloatArray:
        row_count = len(sample.rows)
        conditions = [self._rank_variable(condition, sample) for condition in given]
        if sample.stratum_codes is not None:
            strata = sample.stratum_codes.astype(np.float64)
            conditions.append(RankedVariable(strata, is_discrete=True))
        conditions = [condition for condition in conditions if condition.level_count > 1]
        basis = ConditioningBasis(conditions, row_count, self._seed, sample.weights)
        if basis.degrees_of_freedom < MIN_DEGREES_OF_FREEDOM:
            return np.full((len(others), 2), np.nan)
        y = self._rank_variable(variable, sample)
        y_features = _compute_y_features(y, conditions, basis)

        moments = self._compute_moments(others, sample, basis, y_features)
        correlations, t_values = _compute_statistics(
            moments, basis.apply_root_weights(y_features), basis.degrees_of_freedom
        )
        degrees_of_freedom = moments.inflation.degrees_of_freedom.clip(
            max=min(basis.degrees_of_freedom, sample.max_degrees_of_freedom)
        )
        results = _combine_feature_pairs(
            correlations, 2 * stdtr(degrees_of_freedom, -t_values), moments.feature_counts
        )
        if row_count < _SMALL_SAMPLE_ROW_LIMIT and sample.group_codes is None:
            linear_basis = ConditioningBasis(
                conditions, row_count, self._seed, sample.weights, is_linear=True
            )
            if not _is_nonlinear(y, linear_basis, basis):
                all_x = [self._rank_variable(other, sample) for other in others]
                p_values = _compute_slope_p_values(all_x, y, y_features[:, :1], basis, sample)
                level_fraction = 1 - row_count / _SMALL_SAMPLE_ROW_LIMIT
                results[:, 1] = np.minimum(results[:, 1], p_values / level_fraction)
        return results

    def _compute_moments(
        self,
        others: Sequence[LaggedVariable],
        sample: RowSample,
        basis: ConditioningBasis,
        y_features: FloatArray,
    ) -> _ResidualMoments:
        """Residualize the features of `others`, and sum their products with `y_features`."""
        row_count = len(sample.rows)
        neighbor_means = basis.apply_root_weights(basis.compute_neighbor_means(y_features))
        y_features = basis.apply_root_weights(y_features)
        is_small = row_count < _SMALL_SAMPLE_ROW_LIMIT
        serial_alpha = _SMALL_SAMPLE_SERIAL_ALPHA if is_small else SERIAL_CORRELATION_ALPHA
        has_serial_correlation = sample.has_serial_correlation(y_features, serial_alpha)
        sequence = sample.sequence if has_serial_correlation else None
        # Each matrix product below computes two of the moments, from these stacked factors.
        linear_factors = np.hstack([y_features, neighbor_means], dtype=np.float32)
        quadratic_factors = np.hstack(
            [np.square(y_features), np.ones((row_count, 1))], dtype=np.float32
        )
        entries_per_variable = row_count * (COSINE_COUNT + 1)
        chunk_size = max(_MAX_CHUNK_ENTRY_COUNT // entries_per_variable, 1)
        chunk_size = min(chunk_size, _MAX_CHUNK_VARIABLE_COUNT)

        linear_chunks = []
        quadratic_chunks = []
        inflation_chunks = []
        feature_counts: list[int] = []
        for chunk in batched(others, chunk_size, strict=False):
            variable_features = [
                self._rank_variable(other, sample).compute_features() for other in chunk
            ]
            feature_counts.extend(map(len, variable_features))
            residuals = np.concatenate(variable_features)
            squared_residuals = basis.residualize_in_place(residuals)
            linear_chunks.append((residuals @ linear_factors).astype(np.float64))
            quadratic_chunk = (squared_residuals @ quadratic_factors).astype(np.float64)
            if sample.group_codes is not None:
                quadratic_chunk[:, :-1] = sum_squared_group_products(
                    residuals.T, y_features, sample.group_codes
                )
            quadratic_chunks.append(quadratic_chunk)
            if sequence is not None:
                x_features = residuals.T.astype(np.float64)
                inflation_chunks.append(
                    compute_variance_inflation(x_features, y_features, sequence, alpha=serial_alpha)
                )

        products, neighbor_products = np.hsplit(np.vstack(linear_chunks), 2)
        quadratic_sums = np.vstack(quadratic_chunks)
        inflation = VarianceInflation(np.ones_like(products), np.full_like(products, np.inf))
        if inflation_chunks:
            inflation = VarianceInflation(*map(np.vstack, zip(*inflation_chunks, strict=True)))
        return _ResidualMoments(
            products=products,
            neighbor_products=neighbor_products,
            squared_products=quadratic_sums[:, :-1],
            x_sums_of_squares=quadratic_sums[:, -1],
            feature_counts=feature_counts,
            inflation=inflation,
        )


def _compute_y_features(
    y: RankedVariable, given: Sequence[RankedVariable], basis: ConditioningBasis
) -> FloatArray:
    """Return the residualized features of `y`, of shape (row_count, y_feature_count)."""
    if y.is_discrete:
        residuals = basis.compute_residuals(y.compute_scores())
        features = [residuals]
    else:
        residuals = _compute_best_residuals(y, basis)
        # Soft clipping prevents a single outlier from deciding a test.
        residuals = np.tanh(residuals / (3 * np.abs(residuals).mean() or 1))
        features = [residuals, residuals**2]
    for condition in given[:_MAX_INTERACTION_COUNT]:
        modifier = np.tanh(condition.compute_scores()[:, :1])
        features.append(residuals * (modifier - modifier.mean()))
    return basis.compute_residuals(np.hstack(features))


def _compute_best_residuals(y: RankedVariable, basis: ConditioningBasis) -> FloatArray:
    """Return the residuals of the normal scores of `y`, or of its values if those fit better.

    Ranks are not a smooth function of the values. If the conditioning set nearly determines `y`,
    this irregularity exceeds the noise, and is shared with every variable that resembles `y`. The
    result has the shape (row_count, 1).
    """
    columns = np.hstack([y.compute_scores(), y.standardized_values])
    residuals = basis.compute_residuals(columns)
    score_iqr, value_iqr = _compute_iqr(columns)
    score_residual_iqr, value_residual_iqr = _compute_iqr(residuals)
    # This compares the ratios of residual to total IQR. Without a conditioning set both are 1, and
    # the margin keeps rounding errors from deciding.
    do_values_fit_better = value_residual_iqr * score_iqr < 0.999 * score_residual_iqr * value_iqr
    return residuals[:, [1 if do_values_fit_better else 0]]


def _compute_iqr(columns: FloatArray) -> FloatArray:
    """Return the interquartile range of each column, from a subsample of at most 500 rows."""
    sorted_rows = np.sort(columns[:: 1 + len(columns) // 500], axis=0)
    return np.asarray(sorted_rows[3 * len(sorted_rows) // 4] - sorted_rows[len(sorted_rows) // 4])


def _compute_statistics(
    moments: _ResidualMoments, y_features: FloatArray, degrees_of_freedom: int
) -> tuple[FloatArray, FloatArray]:
    """Return the absolute correlation and t of each pair of features; NaN if one is constant."""
    squared_norm_products = np.outer(moments.x_sums_of_squares, sum_squares(y_features))
    squared_norm_products[squared_norm_products == 0] = np.nan
    # Σ a²b² allows for heteroscedasticity. It is too small by chance if both variables are rare
    # events, and the variance under unconditional independence then applies.
    robust_variances = moments.squared_products * len(y_features)
    variances = np.maximum(robust_variances, squared_norm_products) / degrees_of_freedom
    corrected_products = _subtract_bias(moments.products, moments.neighbor_products)
    correlations = np.abs(moments.products) / np.sqrt(squared_norm_products)
    return correlations, corrected_products / np.sqrt(variances * moments.inflation.factors)


def _subtract_bias(products: FloatArray, neighbor_products: FloatArray) -> FloatArray:
    """Return the absolute `products`, less the part that is due to underfitting; at least 0."""
    # The error of both regressions is shared with neighboring rows, and real dependence is not.
    # Neighbors are not identical, and reveal only part of this bias, so it is subtracted twice.
    biases: FloatArray = np.maximum(np.sign(products) * neighbor_products, 0)
    return np.asarray(np.maximum(np.abs(products) - 2 * biases, 0))


def _combine_feature_pairs(
    correlations: FloatArray, p_values: FloatArray, feature_counts: list[int]
) -> FloatArray:
    """Return the largest correlation of each x, and its smallest p-value after Bonferroni.

    Each x has `feature_counts` consecutive rows in both arrays. The result has two columns.
    """
    starts = np.cumsum([0, *feature_counts[:-1]])
    pair_counts = np.add.reduceat(np.isfinite(p_values).sum(axis=1), starts)
    effect_sizes = np.fmax.reduceat(np.fmax.reduce(correlations, axis=1), starts)
    min_p_values = np.fmin.reduceat(np.fmin.reduce(p_values, axis=1), starts)
    return np.column_stack([effect_sizes, np.minimum(pair_counts * min_p_values, 1)])


def _is_nonlinear(
    y: RankedVariable, linear_basis: ConditioningBasis, basis: ConditioningBasis
) -> bool:
    """Return whether the tanh units of `basis` improve the fit of `y`, by an F-test."""
    unit_count = linear_basis.degrees_of_freedom - basis.degrees_of_freedom
    if unit_count <= 0:
        return False
    scores = y.compute_scores()[:, :1]
    linear_error, error = (
        sum_squares(model.apply_root_weights(model.compute_residuals(scores)))[0]
        for model in (linear_basis, basis)
    )
    if not error:
        return True
    f_value = max(linear_error / error - 1, 0) * basis.degrees_of_freedom / unit_count
    return bool(fdtrc(unit_count, basis.degrees_of_freedom, f_value) < _NONLINEARITY_ALPHA)


def _compute_slope_p_values(
    all_x: Sequence[RankedVariable],
    y: RankedVariable,
    y_residuals: FloatArray,
    basis: ConditioningBasis,
    sample: RowSample,
) -> FloatArray:
    """Return the p-value of the slope of `y_residuals`, a column, on the scores of each x.

    The variance is the larger of the classical and the heteroscedasticity-robust one. The p-value
    is 1 where the test does not apply.
    """
    row_count = len(y_residuals)
    x_scores = np.hstack([x.compute_scores()[:, :1] for x in all_x])
    x_residuals = basis.apply_root_weights(basis.compute_residuals(x_scores))
    neighbor_means = basis.apply_root_weights(basis.compute_neighbor_means(y_residuals))
    y_residuals = basis.apply_root_weights(y_residuals)
    level_counts = np.maximum([x.level_count for x in all_x], y.level_count)
    is_applicable = level_counts >= _MIN_SLOPE_TEST_LEVEL_COUNT
    if sample.sequence is not None:
        # In so few rows the regression absorbs much of any serial correlation, so it is also
        # sought in the variables themselves.
        columns = np.hstack([y_residuals, x_residuals, y.compute_scores()[:, :1], x_scores])
        is_serial = detect_serial_correlation(
            columns, sample.sequence, alpha=_SMALL_SAMPLE_SERIAL_ALPHA
        )
        is_serial = is_serial.reshape(2, -1).any(axis=0)
        is_applicable &= ~(is_serial[0] & is_serial[1:])

    degrees_of_freedom = min(basis.degrees_of_freedom, sample.max_degrees_of_freedom) - 1
    # A constant residual gives NaN, and a perfect fit gives an infinite t.
    with np.errstate(divide="ignore", invalid="ignore"):
        x_residuals = x_residuals / np.sqrt(sum_squares(x_residuals))
        products = y_residuals[:, 0] @ x_residuals
        errors = y_residuals - products * x_residuals
        variances = np.maximum(sum_squares(errors), row_count * sum_squares(errors * x_residuals))
        corrected_products = _subtract_bias(products, neighbor_means[:, 0] @ x_residuals)
        t_values = corrected_products * np.sqrt(degrees_of_freedom / variances)
    p_values = 2 * stdtr(degrees_of_freedom, -t_values)
    return np.asarray(np.where(is_applicable & ~np.isnan(p_values), p_values, 1.0))
