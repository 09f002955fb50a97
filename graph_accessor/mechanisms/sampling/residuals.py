"""Resample the residuals of a continuous node, and map the draws into the support of its column.

`ResidualSampler` is a residual bootstrap within strata of similar predictions, which reproduces
heteroscedastic noise. `QuantileMapping` transforms a draw d to F⁻¹(G(d)), where G is the
distribution function of prediction plus noise and F is that of the observed column.
"""

import numpy as np

from graph_accessor.observations.array_math import Float32Array, FloatArray, IndexArray
from graph_accessor.observations.column_support import ColumnSupport

_MIN_STRATUM_SIZE = 100
_MAX_STRATUM_COUNT = 64
# Predictions that differ by less than this fraction of the residuals' standard deviation are tied.
_RELATIVE_TIE_TOLERANCE = 1e-3
_BIN_COUNT = 8192
# Quantile mapping is applied if a larger fraction of the draws is outside the support, or if the
# frequency of a value differs by more between the draws and the data.
_MAX_OUT_OF_SUPPORT_FRACTION = 0.001
_MAX_FREQUENCY_ERROR = 0.02


class _ArcsinhBinner:
    """Bins of equal width on an arcsinh scale, which resolves the bulk and the tails of `sample`.

    A table lookup by bin is many times faster than a binary search. The values of `sample` are in
    the bins from 0 to `_BIN_COUNT - 1`. Other values may have indices outside that range.
    """

    def __init__(self, sample: FloatArray) -> None:
        self._median = float(np.median(sample))
        self._scale = float(np.abs(sample - self._median).mean()) / 4 or 1.0
        extremes = np.array([sample.min(), sample.max()])
        self._start, end = self._compress_tails(extremes).tolist()
        self._bins_per_unit = (_BIN_COUNT - 1) / (end - self._start or 1)

    def _compress_tails(self, values: FloatArray) -> Float32Array:
        scaled = ((values - self._median) * (1 / self._scale)).astype(np.float32)
        return np.arcsinh(scaled, out=scaled)

    def compute_bin_indices(self, values: FloatArray) -> IndexArray:
        """Return the index of the bin of each of `values`."""
        positions = self._compress_tails(values)
        positions -= self._start
        positions *= self._bins_per_unit
        return positions.astype(np.intp)


class ResidualSampler:
    """Draw from the centered `residuals` of the rows that have the `predictions`.

    If `is_stratified`, a draw comes from the rows with a similar prediction. Noise often grows with
    the mean. Residuals drawn from all rows would then move small values far outside the data, where
    the mechanisms of the node's children are unreliable.
    """

    def __init__(
        self, predictions: FloatArray, residuals: FloatArray, *, is_stratified: bool
    ) -> None:
        self._boundaries: FloatArray = np.empty(0)
        if is_stratified:
            tie_tolerance = _RELATIVE_TIE_TOLERANCE * residuals.std()
            self._boundaries = _compute_stratum_boundaries(np.sort(predictions), tie_tolerance)
        strata = self._boundaries.searchsorted(predictions)
        self._binner = _ArcsinhBinner(predictions)
        boundary_bins = self._binner.compute_bin_indices(self._boundaries)
        self._first_stratum_by_bin = boundary_bins.searchsorted(np.arange(_BIN_COUNT))
        self._stratum_sizes = np.bincount(strata)
        self._stratum_starts = np.cumsum(self._stratum_sizes) - self._stratum_sizes
        stratum_means = np.bincount(strata, residuals) / self._stratum_sizes
        centered = residuals - stratum_means[strata]
        # The residuals of each stratum are sorted, so that a simulated row keeps its quantile when
        # an intervention moves it to another stratum.
        self._sorted_residuals = centered[np.lexsort([centered, strata])]

    def draw_residuals(self, predictions: FloatArray, rng: np.random.Generator) -> FloatArray:
        """Return a random residual for each of `predictions`."""
        if not len(self._boundaries):
            indices = rng.integers(len(self._sorted_residuals), size=len(predictions))
            return self._sorted_residuals.take(indices)
        strata = self._first_stratum_by_bin.take(
            self._binner.compute_bin_indices(predictions), mode="clip"
        )
        # A bin may contain a boundary, above which the next stratum starts.
        upper_boundaries = np.append(self._boundaries, np.inf)
        strata += predictions > upper_boundaries.take(strata)
        offsets = (rng.random(len(predictions)) * self._stratum_sizes[strata]).astype(np.intp)
        return np.asarray(self._sorted_residuals[self._stratum_starts[strata] + offsets])


class QuantileMapping:
    """The nondecreasing map from the distribution of `pilot_draws` to that of `observed`.

    `pilot_draws` is a sample of prediction plus noise. Clipping such draws to the `support` would
    accumulate them at a bound and shift their mean. A draw beyond the range of both `pilot_draws`
    and `observed` is only projected onto the support.
    """

    def __init__(
        self, pilot_draws: FloatArray, observed: FloatArray, support: ColumnSupport
    ) -> None:
        self._pilot_minimum = pilot_draws.min()
        self._pilot_maximum = pilot_draws.max()
        self._support = support
        self._binner = _ArcsinhBinner(pilot_draws)
        counts = np.bincount(self._binner.compute_bin_indices(pilot_draws), minlength=_BIN_COUNT)
        bin_quantiles = (counts.cumsum() - counts / 2) / len(pilot_draws)
        observed_ranks = (bin_quantiles * len(observed)).astype(np.intp)
        self._value_by_bin = np.sort(observed).take(observed_ranks, mode="clip")

    @staticmethod
    def can_be_needed(observed: FloatArray, support: ColumnSupport) -> bool:
        """Return whether the column has a bound or a frequent value, which draws could violate."""
        is_bounded = np.isfinite([support.lower_bound, support.upper_bound]).any()
        return bool(is_bounded or len(_find_frequent_values(observed)))

    @staticmethod
    def is_needed(pilot_draws: FloatArray, observed: FloatArray, support: ColumnSupport) -> bool:
        """Return whether `pilot_draws` leave the support or miss a value's observed frequency."""
        projected = support.project_values(pilot_draws)
        rounding_tolerance = 0.5 if support.is_integer else 0
        is_outside = np.abs(projected - pilot_draws) > rounding_tolerance
        values = np.append(_find_frequent_values(observed), support.point_masses)
        errors = _compute_frequencies(values, projected) - _compute_frequencies(values, observed)
        return bool(
            is_outside.mean() > _MAX_OUT_OF_SUPPORT_FRACTION
            or (np.abs(errors) > _MAX_FREQUENCY_ERROR).any()
        )

    def __call__(self, draws: FloatArray) -> FloatArray:
        """Return the observed value at the quantile of each of `draws`."""
        mapped: FloatArray = self._value_by_bin.take(
            self._binner.compute_bin_indices(draws), mode="clip"
        )
        low_rows = np.flatnonzero(draws < self._pilot_minimum)
        low_values: FloatArray = np.minimum(mapped[low_rows], draws[low_rows])
        mapped[low_rows] = self._support.project_values(low_values)
        high_rows = np.flatnonzero(draws > self._pilot_maximum)
        high_values: FloatArray = np.maximum(mapped[high_rows], draws[high_rows])
        mapped[high_rows] = self._support.project_values(high_values)
        return mapped


def _find_frequent_values(observed: FloatArray) -> FloatArray:
    """Return the values that occur more than twice, with a frequency above the error tolerance."""
    values, counts = np.unique(observed, return_counts=True)
    is_frequent = counts > max(_MAX_FREQUENCY_ERROR * len(observed), 2)
    return np.asarray(values[is_frequent])


def _compute_frequencies(values: FloatArray, sample: FloatArray) -> FloatArray:
    """Return the fraction of `sample` that equals each of `values`."""
    sorted_sample = np.sort(sample)
    counts = sorted_sample.searchsorted(values, "right") - sorted_sample.searchsorted(values)
    return counts / len(sample)


def _compute_stratum_boundaries(sorted_predictions: FloatArray, tie_tolerance: float) -> FloatArray:
    """Return the upper bounds of all strata but the last.

    The strata have similar sizes, and a stratum includes the predictions that are within
    `tie_tolerance` of its nominal last one, so that ties are never split.
    """
    row_count = len(sorted_predictions)
    stratum_size = max(_MIN_STRATUM_SIZE, row_count // _MAX_STRATUM_COUNT)
    boundaries = []
    start = 0
    while start + 2 * stratum_size <= row_count:
        boundary = sorted_predictions[start + stratum_size - 1] + tie_tolerance
        start = int(sorted_predictions.searchsorted(boundary, "right"))
        if start + stratum_size <= row_count:
            boundaries.append(boundary)
    return np.array(boundaries)
