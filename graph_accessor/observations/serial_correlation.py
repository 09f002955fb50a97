"""Measure the serial correlation of residuals, and its effect on the variance of a mean.

Rows are taken in time order within each series, and rows that are not used are skipped. Each
function takes `columns` of shape (row_count, column_count), whose rows are the `rows` from which
the `RowSequence` was built, in the same order.

A column is serially correlated if its autocorrelation at lag 1 differs significantly from 0. Rows
without a time axis may instead be independent and sorted, which turns a column into a smooth trend
plus white noise. There, a positive autocorrelation counts only if adjacent rows are also more
similar than rows that are about √n apart.

The mean of the product of two columns a and b has the usual variance unless both are serially
correlated. It is then inflated by the larger of

- Bartlett's factor 1 + 2 Σₖ ρ_a(k) ρ_b(k), and
- the mean square of the first B = 0.4 n^(2/3) cosine coefficients of ab, divided by Var(ab).

References
----------
Lazarus, E., Lewis, D. J., Stock, J. H. and Watson, M. W. (2018). HAR inference: recommendations for
practice. Journal of Business & Economic Statistics, 36(4), 541-559.
"""

from collections.abc import Hashable, Iterable, Sequence
from math import ceil, isqrt
from typing import NamedTuple

import numpy as np
import pandas as pd
lazy from scipy.fft import dct, next_fast_len
lazy from scipy.special import ndtri

from graph_accessor.observations.array_math import BoolArray, FloatArray, IndexArray, encode_one_hot
from graph_accessor.observations.encoding import Observations
from graph_accessor.observations.lagged_variable import LaggedVariable
from graph_accessor.observations.linear_residuals import compute_linear_residuals, encode_variable
from graph_accessor.observations.sampling_design import SamplingDesign

# The significance level is low so that the results for independent rows almost never change.
SERIAL_CORRELATION_ALPHA = 0.001
# A regression is tested only if it has this many more rows than regressors.
_MIN_TESTED_ROW_COUNT = 10
_SORT_KEY_KNOT_QUANTILES = (0.1, 0.3, 0.5, 0.7, 0.9)
# The number of distances between √n / 2 and √n at which rows are compared with adjacent rows.
_DISTANT_LAG_COUNT = 4
# A block spans this many autocorrelation times, unless fewer than `_MIN_BLOCK_COUNT` would remain.
_AUTOCORRELATION_TIMES_PER_BLOCK = 5
_MIN_BLOCK_COUNT = 5
# Within the ties of another sort key, fewer pairs of adjacent rows could be monotone by chance.
_MIN_NESTED_SORT_PAIR_COUNT = 20


class RowSequence(NamedTuple):
    """The order in time of some rows of the data.

    Attributes
    ----------
    order
        The positions in those rows, sorted by series and then by time.
    series_codes
        The series of each entry of `order`.
    has_time_axis
        Whether the order comes from a time axis, rather than from the order of the rows.
    """

    order: IndexArray
    series_codes: IndexArray
    has_time_axis: bool

    @classmethod
    def from_design(cls, design: SamplingDesign, rows: IndexArray) -> RowSequence:
        """Return the sequence of the row indices `rows`, which may be in any order."""
        order = compute_time_ranks(design)[rows].argsort(kind="stable")
        return cls(order, design.series_codes[rows[order]], design.has_time_axis)


class VarianceInflation(NamedTuple):
    """The effect of serial correlation on the mean of the product of each pair of columns.

    Attributes
    ----------
    factors
        The variance of each mean, divided by its variance for independent rows; at least 1.
    degrees_of_freedom
        The degrees of freedom of each inflated variance; infinite if it is not inflated.
    """

    factors: FloatArray
    degrees_of_freedom: FloatArray


def compute_time_ranks(design: SamplingDesign) -> IndexArray:
    """Return the position of each row of the data in `design.time_order`."""
    time_ranks = np.empty_like(design.time_order)
    time_ranks[design.time_order] = np.arange(len(time_ranks))
    return time_ranks


def compute_autocorrelations(columns: FloatArray, sequence: RowSequence) -> FloatArray:
    """Return the autocorrelations at the lags 1, 2, ..., of shape (lag_count, column_count).

    Only rows of the same series are paired. From the first lag at which the autocorrelation of a
    column is within 2 / √n of 0, it is set to 0, since the estimates are then mostly noise.
    """
    standardized = _standardize_in_time_order(columns, sequence)
    all_series = np.split(standardized, np.flatnonzero(np.diff(sequence.series_codes)) + 1)
    sums = np.zeros((max(map(len, all_series)), columns.shape[1]))
    for series in all_series:
        # Padding to twice the length prevents the transform from wrapping around.
        padded_length = next_fast_len(2 * len(series), real=True)
        power = np.square(np.abs(np.fft.rfft(series, padded_length, axis=0)))
        sums[: len(series)] += np.fft.irfft(power, padded_length, axis=0)[: len(series)]
    autocorrelations = sums[1:] / len(columns)
    is_retained = np.logical_and.accumulate(np.abs(autocorrelations) >= 2 / np.sqrt(len(columns)))
    return np.asarray((autocorrelations * is_retained)[: is_retained.any(axis=1).sum()])


def compute_autocorrelation_time(columns: FloatArray, sequence: RowSequence) -> float:
    """Return the largest 1 + 2 Σₖ ρ(k) of any column: how many rows equal one independent row."""
    return float(1 + 2 * compute_autocorrelations(columns, sequence).sum(axis=0).max())


def detect_serial_correlation(
    columns: FloatArray,
    sequence: RowSequence,
    *,
    alpha: float = SERIAL_CORRELATION_ALPHA,
    trend_term_count: int = 0,
) -> BoolArray:
    """Return a mask of the `columns` that are serially correlated, each tested at level `alpha`.

    If they are residuals, `trend_term_count` is the number of regressors that change slowly. Each
    lowers the autocorrelation of independent rows by about 1 / n.
    """
    expected_z_score = -trend_term_count / np.sqrt(len(columns))
    critical_value = -float(ndtri(alpha / 2))
    z_scores = _compute_lag_one_z_scores(_standardize_in_time_order(columns, sequence), sequence)
    is_correlated: BoolArray = np.abs(z_scores - expected_z_score) > critical_value
    if not is_correlated.any():
        return is_correlated

    # The test is repeated on ranks, so that two adjacent outliers cannot decide it.
    ranks = pd.DataFrame(columns[:, is_correlated]).rank().to_numpy()
    standardized = _standardize_in_time_order(ranks, sequence)
    z_scores = _compute_lag_one_z_scores(standardized, sequence) - expected_z_score
    is_positive = z_scores > critical_value
    if not sequence.has_time_axis:
        is_positive &= _compute_variogram_z_scores(standardized, sequence) > critical_value
    is_correlated[is_correlated] = is_positive | (z_scores < -critical_value)
    return is_correlated


def has_serial_correlation(
    data: Observations, regressions: Iterable[tuple[LaggedVariable, Sequence[LaggedVariable]]]
) -> bool:
    """Return whether any (response, predictors) in `regressions` has serially correlated residuals.

    The regressions are linear, and also condition on the strata and on each column by which the
    rows are sorted. The result is False for data with groups, within which any dependence is
    already allowed for.
    """
    if data.groups is not None:
        return False
    regressions = list(regressions)
    shared_regressors = _encode_strata_and_sort_keys(data)
    for response, predictors in regressions:
        rows = np.flatnonzero(data.compute_complete_mask([response, *predictors]))
        regressors = np.hstack(
            [shared_regressors[rows], *(encode_variable(data, x, rows) for x in predictors)]
        )
        if len(rows) < _MIN_TESTED_ROW_COUNT + regressors.shape[1]:
            continue
        residuals = compute_linear_residuals(encode_variable(data, response, rows), regressors)
        alpha = SERIAL_CORRELATION_ALPHA / (len(regressions) * residuals.shape[1])
        sequence = RowSequence.from_design(data.design, rows)
        if detect_serial_correlation(
            residuals, sequence, alpha=alpha, trend_term_count=shared_regressors.shape[1]
        ).any():
            return True
    return False


def compute_variance_inflation(
    left: FloatArray,
    right: FloatArray,
    sequence: RowSequence,
    *,
    alpha: float = SERIAL_CORRELATION_ALPHA,
) -> VarianceInflation:
    """Return the inflation for the product of each column of `left` and each column of `right`.

    Both arrays of the result have the shape (left_column_count, right_column_count). A factor is
    exactly 1 unless both columns are serially correlated at level `alpha`. `left` is examined only
    if a column of `right` is, so `right` should be the smaller array.
    """
    shape = (left.shape[1], right.shape[1])
    inflation = VarianceInflation(np.ones(shape), np.full(shape, np.inf))
    right_indices = np.flatnonzero(detect_serial_correlation(right, sequence, alpha=alpha))
    if not len(right_indices):
        return inflation
    left_indices = np.flatnonzero(detect_serial_correlation(left, sequence, alpha=alpha))
    if not len(left_indices):
        return inflation

    left = left[:, left_indices]
    right = right[:, right_indices]
    left_autocorrelations = compute_autocorrelations(left, sequence)
    right_autocorrelations = compute_autocorrelations(right, sequence)
    lag_count = min(len(left_autocorrelations), len(right_autocorrelations))
    factors = 1 + 2 * left_autocorrelations[:lag_count].T @ right_autocorrelations[:lag_count]

    row_count = len(left)
    cosine_count = max(int(0.4 * row_count ** (2 / 3)), 1)
    for j, right_column in enumerate(right.T):
        products = _standardize_in_time_order(left * right_column[:, None], sequence)
        coefficients = dct(products, norm="ortho", axis=0)[1 : cosine_count + 1]
        factors[:, j] = np.maximum(factors[:, j], np.square(coefficients).mean(axis=0))
    factors = np.maximum(factors, 1)

    pairs = np.ix_(left_indices, right_indices)
    inflation.factors[pairs] = factors
    inflation.degrees_of_freedom[pairs] = np.clip(row_count / factors - 1, 1, cosine_count)
    return inflation


def assign_time_blocks(columns: FloatArray, sequence: RowSequence) -> IndexArray:
    """Return the block of each row, such that the blocks' sums of `columns` are nearly independent.

    The blocks are contiguous in time and equally long. They have at least √n rows, and several
    times the autocorrelation time of `columns`.
    """
    row_count = len(columns)
    autocorrelation_time = compute_autocorrelation_time(columns, sequence)
    block_length = max(_AUTOCORRELATION_TIMES_PER_BLOCK * autocorrelation_time, isqrt(row_count))
    block_count = max(ceil(row_count / block_length), _MIN_BLOCK_COUNT)
    blocks = np.empty(row_count, np.intp)
    blocks[sequence.order] = np.arange(row_count) * block_count // row_count
    return blocks


def _encode_strata_and_sort_keys(data: Observations) -> FloatArray:
    """Return regressors for the strata and, without a time axis, for each sort key."""
    design = data.design
    all_rows = np.arange(len(data))
    blocks = [np.empty((len(data), 0))]
    if design.stratum_codes is not None:
        blocks.append(encode_one_hot(design.stratum_codes, int(design.stratum_codes.max()) + 1))
    if not design.has_time_axis:
        for node in _find_sort_keys(data):
            sort_key = encode_variable(data, LaggedVariable(node), all_rows)
            sort_key = np.nan_to_num(sort_key, nan=np.nanmean(sort_key))
            blocks.append(sort_key)
            if not data.columns[node].class_count:
                # A linear spline, since other columns may depend on the key nonlinearly.
                blocks.append(np.maximum(sort_key, np.quantile(sort_key, _SORT_KEY_KNOT_QUANTILES)))
    return np.hstack(blocks)


def _find_sort_keys(data: Observations) -> list[Hashable]:
    """Return the nodes that are monotone in each series, or within the ties of earlier keys."""
    design = data.design
    run_codes = design.series_codes[design.time_order]
    values_by_node = {
        node: column.values[design.time_order] for node, column in data.columns.items()
    }
    sort_keys: list[Hashable] = []
    while True:
        min_pair_count = _MIN_NESTED_SORT_PAIR_COUNT if sort_keys else 1
        monotone_nodes = [
            node
            for node, values in values_by_node.items()
            if _is_monotone_within_runs(values, run_codes, min_pair_count)
        ]
        if not monotone_nodes:
            return sort_keys
        sort_keys += monotone_nodes
        for node in monotone_nodes:
            is_run_start = (np.diff(run_codes) != 0) | (np.diff(values_by_node.pop(node)) != 0)
            run_codes = np.append(0, is_run_start.cumsum())


def _is_monotone_within_runs(
    values: FloatArray, run_codes: IndexArray, min_pair_count: int
) -> bool:
    """Return whether `values` change in one direction only, over `min_pair_count` pairs."""
    is_present = ~np.isnan(values)
    steps = np.diff(values[is_present])[np.diff(run_codes[is_present]) == 0]
    is_monotone = (steps >= 0).all() or (steps <= 0).all()
    return bool(is_monotone and steps.any() and len(steps) >= min_pair_count)


def _standardize_in_time_order(columns: FloatArray, sequence: RowSequence) -> FloatArray:
    """Return the z-scores of `columns` in the order of `sequence`; 0 for a constant column."""
    # Reductions over a few long columns are several times faster in column-major order.
    ordered = np.asarray(columns.take(sequence.order, axis=0), np.float64, order="F")
    is_varying = np.ptp(ordered, axis=0) > 0
    ordered -= ordered.mean(axis=0)
    return np.asarray(ordered / np.where(is_varying, ordered.std(axis=0), np.inf))


def _select_row_pairs(
    ordered: FloatArray, sequence: RowSequence, lag: int
) -> tuple[FloatArray, FloatArray]:
    """Return the earlier and the later rows of all pairs that are `lag` apart in one series."""
    is_same_series = sequence.series_codes[lag:] == sequence.series_codes[:-lag]
    if is_same_series.all():
        return ordered[:-lag], ordered[lag:]
    return ordered[:-lag][is_same_series], ordered[lag:][is_same_series]


def _compute_lag_one_z_scores(standardized: FloatArray, sequence: RowSequence) -> FloatArray:
    """Return the autocorrelation at lag 1 of each column, divided by its null standard error."""
    earlier, later = _select_row_pairs(standardized, sequence, 1)
    return np.asarray(np.einsum("ij,ij->j", earlier, later) / np.sqrt(max(len(earlier), 1)))


def _compute_variogram_z_scores(standardized: FloatArray, sequence: RowSequence) -> FloatArray:
    """Return the z-score of 1 − v(1) / v(about √n), with v(k) the mean squared difference at lag k.

    The ratio is near 1 for a smooth trend plus white noise.
    """
    longest_series_length = int(np.bincount(sequence.series_codes).max())
    max_lag = max(min(isqrt(len(standardized)), longest_series_length // 2), 2)
    distant_lags = np.unique(np.linspace(max(max_lag // 2, 2), max_lag, _DISTANT_LAG_COUNT).round())
    adjacent_differences = np.subtract(*_select_row_pairs(standardized, sequence, 1))
    distant_differences = np.vstack(
        [np.subtract(*_select_row_pairs(standardized, sequence, int(lag))) for lag in distant_lags]
    )
    if not len(distant_differences):
        # In series of two rows, a trend cannot be told from serial correlation.
        return np.full(standardized.shape[1], np.inf)
    adjacent_variogram = np.square(adjacent_differences).mean(axis=0)
    distant_variogram = np.square(distant_differences).mean(axis=0)
    standard_error = np.sqrt(1 / len(adjacent_differences) + 1 / len(distant_differences))
    # A column that is constant within each series has two variograms of 0, and a ratio of 0.
    ratios = adjacent_variogram / np.maximum(distant_variogram, np.finfo(np.float64).eps)
    return np.asarray((1 - ratios) / standard_error)
