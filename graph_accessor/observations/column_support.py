"""Infer the support of a continuous column, to which simulated values are restricted.

A bound is the observed minimum or maximum if many rows are tied at it (a floor or a ceiling), and
otherwise a conventional bound, such as 0 for amounts, that the data approach. A point mass is a
value that is frequent, and much more frequent than the adjacent distinct values.
"""

from dataclasses import dataclass

import numpy as np

from graph_accessor.observations.array_math import FloatArray
from graph_accessor.observations.encoding import EncodedColumn

# A floor, a ceiling or a point mass requires this many tied rows, and this fraction of all rows.
_MIN_TIE_COUNT = 5
_MIN_BOUND_FRACTION = 0.01
_MIN_POINT_MASS_FRACTION = 0.05
# The count of a point mass exceeds the counts of both adjacent values by this factor.
_MIN_POINT_MASS_RATIO = 3
# The ranges of proportions, correlations and percentages.
_CONVENTIONAL_RANGES = ((0, 1), (-1, 1), (0, 100))


@dataclass(frozen=True)
class ColumnSupport:
    """The values that a continuous column can take.

    Attributes
    ----------
    lower_bound, upper_bound
        The closed range of the values. Either may be infinite.
    is_integer
        Whether all values are integers.
    point_masses
        The sorted values that have a positive probability of their own, such as earnings of 0.
    """

    lower_bound: float
    upper_bound: float
    is_integer: bool
    point_masses: FloatArray

    @classmethod
    def from_column(cls, column: EncodedColumn) -> ColumnSupport:
        """Infer the support from the non-missing values and the dtype of `column`."""
        values, counts = np.unique(column.values[~np.isnan(column.values)], return_counts=True)
        tie_fractions = np.where(counts >= _MIN_TIE_COUNT, counts / counts.sum(), 0)

        lower_bound, upper_bound = _infer_conventional_bounds(values[0], values[-1])
        if tie_fractions[0] >= _MIN_BOUND_FRACTION:
            lower_bound = values[0]
        if tie_fractions[-1] >= _MIN_BOUND_FRACTION:
            upper_bound = values[-1]
        if column.dtype.kind in "iu":
            dtype_range = np.iinfo(getattr(column.dtype, "numpy_dtype", column.dtype))
            lower_bound = max(lower_bound, dtype_range.min)
            upper_bound = min(upper_bound, dtype_range.max)

        next_counts = np.append(counts[1:], 0)
        previous_counts = np.append(0, counts[:-1])
        adjacent_counts = np.maximum(next_counts, previous_counts)
        is_point_mass = (
            (tie_fractions >= _MIN_POINT_MASS_FRACTION)
            & (counts > _MIN_POINT_MASS_RATIO * adjacent_counts)
            & (adjacent_counts > 0)
        )
        return cls(
            lower_bound=float(lower_bound),
            upper_bound=float(upper_bound),
            is_integer=bool((values % 1 == 0).all()),
            point_masses=values[is_point_mass],
        )

    def project_values(self, values: FloatArray) -> FloatArray:
        """Return the nearest value in the support for each of `values`."""
        if self.is_integer:
            values = np.rint(values)
        return np.asarray(np.clip(values, self.lower_bound, self.upper_bound))


def _infer_conventional_bounds(minimum: float, maximum: float) -> tuple[float, float]:
    """Return the conventional bounds that data in [`minimum`, `maximum`] approach, if any."""
    data_range = maximum - minimum
    for lower_bound, upper_bound in _CONVENTIONAL_RANGES:
        is_within = lower_bound <= minimum and maximum <= upper_bound
        is_near_upper_bound = upper_bound - maximum <= data_range / 10
        is_near_lower_bound = minimum - lower_bound <= 9 * data_range
        if is_within and is_near_upper_bound and is_near_lower_bound:
            return lower_bound, upper_bound
    # An amount does not change its sign.
    is_nonnegative = 0 <= minimum <= data_range
    is_nonpositive = -data_range <= maximum <= 0
    return (0 if is_nonnegative else -np.inf), (0 if is_nonpositive else np.inf)
