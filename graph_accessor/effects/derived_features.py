"""Inputs that the smooth default model cannot represent by itself: logarithms and steps.

What the nuisance models miss of a confounder biases the effect. A smooth model that is fitted to a
step leaves residuals that jump at its threshold, so a step is found by contrasting the residuals in
two adjacent windows along a covariate. The jump may depend on the side of a second covariate, as in
sign(a·b), so the contrast is also computed within each half of each other covariate.
"""

from typing import NamedTuple

import numpy as np

from graph_accessor.observations.array_math import BoolArray, FloatArray, sum_by_group
from graph_accessor.observations.encoding import FeatureType, TrainingInputs

# The ratio of the 90th to the 50th percentile above which a positive column counts as skewed.
_MIN_SKEW_RATIO = 2.5
_BIN_COUNT = 80
_WINDOW_ROW_FRACTION = 0.05
_MIN_WINDOW_ROW_COUNT = 20
# The scan for a step uses a subsample of this size. Its threshold is then located on all rows.
_MAX_SCAN_ROW_COUNT = 20_000


class Threshold(NamedTuple):
    """The partition of the rows by whether the covariate at `column_index` exceeds `value`."""

    column_index: int
    value: float

    def compute_mask(self, x: FloatArray) -> BoolArray:
        return x[:, self.column_index] > self.value


class _StepCandidate(NamedTuple):
    """A jump at `threshold`, whose size differs between the sides of `modifier` if there is one.

    `statistic` is a chi-square statistic minus a penalty for the search; positive is significant.
    """

    statistic: float
    threshold: Threshold
    modifier: Threshold | None


def append_feature(inputs: TrainingInputs, values: FloatArray, level_count: int) -> TrainingInputs:
    """Return `inputs` with one more column, which is continuous if `level_count` is 0."""
    feature_type = FeatureType(seed_key=len(inputs.feature_types), level_count=level_count)
    return inputs._replace(
        x=np.column_stack([inputs.x, values]), feature_types=[*inputs.feature_types, feature_type]
    )


def append_logarithms(inputs: TrainingInputs) -> TrainingInputs:
    """Append the logarithm of each continuous column that is nonnegative and right-skewed."""
    for values, feature_type in zip(inputs.x.T, inputs.feature_types, strict=True):
        positive_values = values[values > 0]
        if feature_type.level_count or (values < 0).any() or not len(positive_values):
            continue
        median, upper_decile = np.quantile(positive_values, [0.5, 0.9])
        if upper_decile > _MIN_SKEW_RATIO * median:
            logarithms = np.log(np.maximum(values, positive_values.min() / 2))
            inputs = append_feature(inputs, logarithms, level_count=0)
    return inputs


def append_step(inputs: TrainingInputs, thresholds: list[Threshold]) -> TrainingInputs:
    """Append a discrete column with a level for each combination of the sides of `thresholds`."""
    codes = np.zeros(len(inputs.x))
    for threshold in thresholds:
        codes = 2 * codes + threshold.compute_mask(inputs.x)
    return append_feature(inputs, codes, level_count=2 ** len(thresholds))


def find_step(inputs: TrainingInputs, residuals: FloatArray) -> list[Threshold]:
    """Return the one or two thresholds of the clearest jump in `residuals`, or [] if none is.

    `inputs` has no missing values, and `residuals` is shaped (rows, nuisance functions).
    """
    x = inputs.x
    is_varying = np.ptp(x, axis=0) > 0
    continuous_columns = [
        index
        for index, feature_type in enumerate(inputs.feature_types)
        if is_varying[index] and not feature_type.level_count
    ]
    residuals = _whiten_columns(residuals)
    if not (continuous_columns and residuals.size):
        return []
    halves = [_split_at_median(x, index) for index in np.flatnonzero(is_varying).tolist()]
    statistic, threshold, modifier = _scan_columns(x, residuals, continuous_columns, halves)
    if statistic <= 0:
        return []
    if modifier and modifier.column_index in continuous_columns:
        # The median is only a first approximation of the second threshold.
        second_step = _scan_columns(x, residuals, [modifier.column_index], [threshold])
        if second_step.statistic > 0:
            modifier = _locate_threshold(x, residuals, second_step.threshold, threshold)
    threshold = _locate_threshold(x, residuals, threshold, modifier)
    return [threshold, modifier] if modifier else [threshold]


def _whiten_columns(residuals: FloatArray) -> FloatArray:
    """Return uncorrelated columns of equal norm that span `residuals`, without redundant ones."""
    orthonormal, triangular = np.linalg.qr(residuals)
    is_independent = np.abs(triangular.diagonal()) > 1e-8 * np.linalg.norm(residuals, axis=0)
    return np.asarray(orthonormal[:, is_independent])


def _split_at_median(x: FloatArray, column_index: int) -> Threshold:
    """Return a threshold at the median of a varying column, with rows on both sides."""
    values = x[:, column_index]
    second_largest = float(values[values < values.max()].max())
    return Threshold(column_index, min(float(np.median(values)), second_largest))


def _compute_window_size(row_count: int) -> int:
    return max(_MIN_WINDOW_ROW_COUNT, int(_WINDOW_ROW_FRACTION * row_count))


def _scan_columns(
    x: FloatArray, residuals: FloatArray, column_indices: list[int], modifiers: list[Threshold]
) -> _StepCandidate:
    """Return the best candidate among the quantiles of the columns, with or without a modifier."""
    stride = 1 + len(x) // _MAX_SCAN_ROW_COUNT
    x = x[::stride]
    residuals = residuals[::stride]
    row_count, residual_count = residuals.shape
    window_size = _compute_window_size(row_count)
    # Subset 0 is all rows. The others are the rows above each modifier.
    subset_masks = np.column_stack(
        [np.ones(row_count), *(modifier.compute_mask(x) for modifier in modifiers)]
    )
    powers = np.stack([residuals, np.square(residuals)], axis=1)
    terms = (powers[..., None] * subset_masks[:, None, None]).reshape(row_count, -1)
    # Twice the degrees of freedom, plus twice the logarithm of the number of candidates.
    penalties = np.full(len(modifiers) + 1, 2 * residual_count + 2 * np.log(len(modifiers)))
    penalties[0] = 0
    penalties += 2 * residual_count + 2 * np.log(_BIN_COUNT * len(column_indices))

    best = _StepCandidate(-np.inf, Threshold(column_indices[0], np.nan), None)
    for column_index in column_indices:
        values = x[:, column_index]
        quantiles = np.quantile(values, np.arange(1, _BIN_COUNT) / _BIN_COUNT, method="lower")
        cut_values = np.unique(quantiles[quantiles < values.max()])
        if not len(cut_values):
            continue
        # Bin 0 is empty, so that the cumulative sums start at 0.
        bins = cut_values.searchsorted(values) + 1
        row_counts = np.bincount(bins).cumsum()
        sums = (
            sum_by_group(terms, bins).cumsum(axis=0).reshape(-1, *powers.shape[1:], len(penalties))
        )
        # The rows below a modifier are all rows, without those above it.
        sums = np.stack([sums, sums[..., :1] - sums], axis=2)
        starts = np.maximum(row_counts.searchsorted(row_counts[1:-1] - window_size, "right") - 1, 0)
        ends = np.minimum(row_counts.searchsorted(row_counts[1:-1] + window_size), len(sums) - 1)
        contrasts = sums[ends, 0] - 2 * sums[1:-1, 0] + sums[starts, 0]
        # The squares within the windows estimate the variance, which may differ along the column.
        variances = np.maximum(sums[ends, 1] - sums[starts, 1], 1e-12)
        statistics = (np.square(contrasts) / variances).sum(axis=(1, 2)) - penalties
        cut_index, subset_index = divmod(int(statistics.argmax()), len(penalties))
        if statistics[cut_index, subset_index] > best.statistic:
            best = _StepCandidate(
                statistics[cut_index, subset_index],
                Threshold(column_index, cut_values[cut_index]),
                modifiers[subset_index - 1] if subset_index else None,
            )
    return best


def _locate_threshold(
    x: FloatArray, residuals: FloatArray, approximate: Threshold, modifier: Threshold | None
) -> Threshold:
    """Return the least-squares change point of `residuals` in the windows around `approximate`."""
    values = x[:, approximate.column_index]
    order = values.argsort(kind="stable")
    cut_position = int((values <= approximate.value).sum())
    window_size = _compute_window_size(len(x))
    rows = order[max(cut_position - window_size, 0) : cut_position + window_size]
    is_above = approximate.compute_mask(x[rows])
    sides = modifier.compute_mask(x[rows]) if modifier else np.zeros(len(rows), bool)

    # How much better the mean above the threshold fits each row than the mean below it.
    gains = np.zeros(len(rows))
    for is_on_side in (sides, ~sides):
        if (is_on_side & is_above).any() and (is_on_side & ~is_above).any():
            upper_mean = residuals[rows[is_on_side & is_above]].mean(axis=0)
            lower_mean = residuals[rows[is_on_side & ~is_above]].mean(axis=0)
            centered = residuals[rows[is_on_side]] - (upper_mean + lower_mean) / 2
            gains[is_on_side] = centered @ (upper_mean - lower_mean)
    cut_positions = np.flatnonzero(np.diff(values[rows]))
    best_position = cut_positions[gains.cumsum()[cut_positions].argmin()]
    return approximate._replace(value=values[rows[best_position]])
