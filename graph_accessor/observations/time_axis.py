"""Order the rows in time, measure their distances in time steps, and match rows at a lag."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from numbers import Real

import numpy as np
import pandas as pd
from pandas.api import types
from pandas.tseries.frequencies import to_offset

from graph_accessor.observations.array_math import BoolArray, FloatArray, IndexArray
from graph_accessor.observations.design_keys import (
    DesignKey,
    combine_calendar_parts,
    format_key_names,
)
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_value

type TimeStep = float | str | timedelta | pd.offsets.BaseOffset

_DATE_FORMATS = ("ISO8601", "%m/%d/%Y", "%d/%m/%Y", "%d.%m.%Y")
_SECONDS_PER_DAY = 86_400
# A distance is near a multiple of the step if it deviates by at most this fraction of a step.
_STEP_TOLERANCE = 0.2
# With fewer single steps, the smallest distance is an outlier rather than the sampling interval.
_MIN_SINGLE_STEP_FRACTION = 0.1
# The number of calendar offsets whose durations are averaged: 48 months span a leap-year cycle.
_OFFSET_REPEAT_COUNT = 48


@dataclass(frozen=True)
class TimeAxis:
    """The rows in time order.

    Attributes
    ----------
    row_order
        The row indices, sorted by series and then by time. Rows without a time come last.
    segment_codes
        The segment of each row in `row_order`: a part of a series that no lag leaves.
    positions
        The time of each row in `row_order`, in steps. NaN if the time is missing.
    step
        The duration of one lag, as a valid `time_step`. None if it is unknown.
    lag_error
        Why lags are undefined, or "". `positions` then count rows.
    """

    row_order: IndexArray
    segment_codes: IndexArray
    positions: FloatArray
    step: TimeStep | None
    lag_error: str = ""

    def match_lagged_rows(self, lag: int) -> IndexArray:
        """Return, for each row, the nearest row within half a step of `lag` steps before, or -1."""
        has_time = np.isfinite(self.positions)
        rows = self.row_order[has_time]
        # Complex numbers are ordered lexicographically, so one search covers all segments.
        points = self.segment_codes[has_time] + 1j * self.positions[has_time]
        targets = points - 1j * lag
        later = points.searchsorted(targets)
        earlier = np.maximum(later - 1, 0)
        # A point of another segment is at a distance of at least 1, so it never matches.
        later_errors = np.abs(points[later] - targets)
        earlier_errors = np.abs(points[earlier] - targets)
        nearest = np.where(later_errors <= earlier_errors, later, earlier)
        is_match = np.minimum(later_errors, earlier_errors) < 0.5
        lagged_rows = np.full(len(self.row_order), -1, np.intp)
        lagged_rows[rows[is_match]] = rows[nearest[is_match]]
        return lagged_rows


def build_time_axis(
    time_keys: Sequence[DesignKey], series_codes: IndexArray, time_step: TimeStep | None
) -> TimeAxis:
    """Order each series by `time_keys`, from coarse to fine, or by row if there are none."""
    step = None if time_step is None else _parse_time_step(time_step)
    times = combine_calendar_parts(time_keys)
    segment_keys: list[FloatArray | IndexArray] = [series_codes]
    if times is None and time_keys:
        segment_keys += [_to_sort_key(key.values) for key in time_keys[:-1]]
        times = _parse_times(time_keys[-1].values)
    numbers = np.zeros(len(series_codes)) if times is None else _to_numbers(times)
    row_order = np.lexsort([numbers, *reversed(segment_keys)])
    # This mask has an entry for each pair of consecutive rows in `row_order`.
    is_same_segment = np.logical_and.reduce([np.diff(key[row_order]) == 0 for key in segment_keys])
    segment_codes = np.zeros(len(row_order), np.intp)
    segment_codes[1:] = np.cumsum(~is_same_segment)
    row_positions = np.where(np.isnan(numbers[row_order]), np.nan, np.arange(len(row_order)))

    def count_rows(known_step: TimeStep | None, lag_error: str = "") -> TimeAxis:
        return TimeAxis(row_order, segment_codes, row_positions, known_step, lag_error)

    names = format_key_names(time_keys)
    if step == "row":
        return count_rows(step)
    if times is None:
        if step is not None:
            raise GraphError(
                f"time_step={format_value(time_step)} requires a time axis of numbers or dates. "
                "Name one in time=, or omit time_step=."
            )
        if not time_keys or _is_fixed_sequence(time_keys[-1].values[row_order], is_same_segment):
            return count_rows(None)
        return count_rows(
            None,
            f"the values of {names} have no unambiguous order in time. Convert them with "
            "pd.to_datetime or to an ordered categorical, or pass time_step='row' if consecutive "
            "rows are one lag apart.",
        )

    times = times[row_order]
    if step is None:
        step = _infer_time_step(times, is_same_segment)
    positions = row_positions if step is None else _to_step_positions(times, step, names)
    is_repeated = is_same_segment & (np.diff(numbers[row_order]) == 0)
    if is_repeated.any():
        repeated_time = time_keys[-1].values[row_order[is_repeated.argmax()]]
        return count_rows(
            None,
            f"the time {names} repeats within a series, as at {repeated_time}. Pass groups= if "
            "there are several series, a list such as time=['day', 'prompt'] if another column "
            "or index level orders these rows, or time=False if it is not the time axis.",
        )
    if step is None:
        return count_rows(
            None,
            f"the distances in {names} are not multiples of one time step. Pass the duration of "
            "one lag, such as time_step=6 for numbers or time_step='182D' for dates, or "
            "time_step='row' if consecutive rows are one lag apart.",
        )
    return TimeAxis(row_order, segment_codes, positions, step)


def format_time_step(step: TimeStep) -> str:
    """Format a step as in "6", "6 months", "1 day" or "15min"."""
    if isinstance(step, str):
        return "1 row"
    if isinstance(step, float | int):
        return f"{step:g}"
    if isinstance(step, timedelta):
        if step < timedelta(days=1):
            return str(to_offset(step).freqstr)
        count, unit = step / timedelta(days=1), "day"
    elif isinstance(step, pd.offsets.MonthBegin | pd.offsets.MonthEnd):
        count, unit = step.n, "month"
    elif isinstance(step, pd.offsets.BusinessDay):
        count, unit = step.n, "business day"
    else:
        return str(step.freqstr)
    count_text = f"{count:.4g}"
    return f"1 {unit}" if count_text == "1" else f"{count_text} {unit}s"


def _parse_time_step(time_step: object) -> TimeStep:
    """Return "row", a positive float or an offset of positive duration."""
    if isinstance(time_step, str) and time_step == "row":
        return "row"
    if isinstance(time_step, np.timedelta64):
        time_step = pd.Timedelta(time_step)
    if isinstance(time_step, Real):
        if not isinstance(time_step, bool) and 0 < float(time_step) < np.inf:
            return float(time_step)
    else:
        with suppress(TypeError, ValueError):
            offset = to_offset(time_step)
            if not isinstance(offset, pd.offsets.BusinessHour) and _to_seconds(offset) > 0:
                return time_step if isinstance(time_step, timedelta) else offset
    raise GraphError(
        "time_step must be a positive number, 'row', or a pandas offset such as '15min', '7D' or "
        f"'6MS' (six months), other than business hours, got {format_value(time_step)}."
    )


def _parse_times(values: pd.Index) -> pd.Index | None:
    """Return `values` as floats, datetimes or timedeltas, or None if they have no order."""
    if isinstance(values, pd.CategoricalIndex):
        if values.ordered:
            return pd.Index(np.where(values.isna(), np.nan, values.codes))
        values = pd.Index(np.asarray(values))
    if isinstance(values, pd.PeriodIndex):
        return values.to_timestamp()
    if values.dtype.kind == "M":
        return pd.DatetimeIndex(values)
    if values.dtype.kind == "m":
        return pd.TimedeltaIndex(values)
    if types.is_numeric_dtype(values):
        numbers = values.to_numpy(np.float64, na_value=np.nan)
        return pd.Index(np.where(np.isfinite(numbers), numbers, np.nan))
    codes, labels = pd.factorize(values)
    times = _parse_labels(labels.astype(str))
    return None if times is None else pd.Index(times.array.take(codes, allow_fill=True))


def _parse_labels(labels: pd.Index) -> pd.Index | None:
    """Parse numbers, quarters or dates. Return None for other text, and for ambiguous dates."""
    with suppress(ValueError):
        return labels.astype(np.float64)
    if labels.str.fullmatch(r"\d{4}-?Q[1-4]").all():
        return pd.PeriodIndex(labels, freq="Q").to_timestamp()
    readings = []
    for date_format in _DATE_FORMATS:
        with suppress(ValueError):
            readings.append(pd.to_datetime(labels, format=date_format, utc=True))
    is_unambiguous = readings and all(dates.equals(readings[0]) for dates in readings)
    return readings[0] if is_unambiguous else None


def _to_numbers(times: pd.Index) -> FloatArray:
    """Return the result of `_parse_times` as floats: seconds for datetimes and timedeltas."""
    if times.dtype.kind in "mM":
        times = (times - times.min()) / pd.Timedelta(seconds=1)
    return np.asarray(times, np.float64)


def _to_sort_key(values: pd.Index) -> FloatArray | IndexArray:
    """Return numbers that order `values` in time, or else by their first occurrence."""
    times = _parse_times(values)
    return np.asarray(pd.factorize(values)[0]) if times is None else _to_numbers(times)


def _is_fixed_sequence(labels: pd.Index, is_same_segment: BoolArray) -> bool:
    """Return whether `labels` recur, each always after the same label, so that none is skipped."""
    codes = pd.factorize(labels)[0]
    pairs = pd.DataFrame({"previous": codes[:-1], "next": codes[1:]})[is_same_segment]
    distinct_pairs = pairs.drop_duplicates()
    is_one_to_one = distinct_pairs["previous"].is_unique and distinct_pairs["next"].is_unique
    return bool(is_one_to_one and len(distinct_pairs) < len(pairs))


def _infer_time_step(times: pd.Index, is_same_segment: BoolArray) -> TimeStep | None:
    """Return the calendar frequency or the smallest distance of sorted `times`, if regular."""

    def compute_distances(numbers: FloatArray) -> FloatArray:
        distances = np.diff(numbers)[is_same_segment]
        return distances[distances > 0]

    distances = compute_distances(_to_numbers(times))
    if not len(distances):
        return "row"
    if isinstance(times, pd.DatetimeIndex):
        dates = times.dropna().unique()
        min_day_count = round(distances.min() / _SECONDS_PER_DAY)
        if min_day_count >= 28 and (dates.day.nunique() == 1 or dates.is_month_end.all()):
            months = np.asarray(times.year * 12 + times.month, np.float64)
            month_count = _find_common_step(compute_distances(months))
            if month_count is not None and month_count.is_integer():
                return pd.offsets.MonthBegin(int(month_count))
        is_daily = min_day_count == 1 and dates.normalize().is_unique
        if is_daily and (dates.day_of_week < 5).all():
            is_regular = _find_common_step(compute_distances(_count_business_days(times))) == 1
            return pd.offsets.BusinessDay() if is_regular else None
    step = _find_common_step(distances)
    if step is None or times.dtype.kind not in "mM":
        return step
    return pd.Timedelta(round(step * 1e9), unit="ns")


def _find_common_step(distances: FloatArray) -> float | None:
    """Return the mean of the smallest `distances` if all are near multiples of it, else None."""
    is_single_step = distances < 1.5 * distances.min()
    step = float(distances[is_single_step].mean())
    step_counts = distances / step
    is_regular = (np.abs(step_counts - np.rint(step_counts)) <= _STEP_TOLERANCE).all()
    return step if is_regular and is_single_step.mean() >= _MIN_SINGLE_STEP_FRACTION else None


def _to_step_positions(times: pd.Index, step: TimeStep, names: str) -> FloatArray:
    """Return `times` in units of `step`. `names` describes the time axis in an error."""
    if isinstance(step, str):
        return np.arange(len(times), dtype=np.float64)
    is_numeric = times.dtype.kind not in "mM"
    if is_numeric != isinstance(step, float):
        expected = "a number" if is_numeric else "a pandas offset such as '7D' or '6MS'"
        raise GraphError(
            f"time_step must be {expected}, since {names} holds "
            f"{'numbers' if is_numeric else 'dates or durations'}, got {format_time_step(step)}."
        )
    if isinstance(step, float | int):
        return _to_numbers(times) / step
    if isinstance(step, pd.offsets.BusinessDay) and isinstance(times, pd.DatetimeIndex):
        calendar = step.calendar if isinstance(step, pd.offsets.CustomBusinessDay) else None
        return _count_business_days(times, calendar) / int(step.n)
    return _to_numbers(times) / _to_seconds(to_offset(step))


def _count_business_days(
    times: pd.DatetimeIndex, calendar: np.busdaycalendar | None = None
) -> FloatArray:
    """Return the number of business days from the epoch to each of `times`, or NaN."""
    dates = times.dropna().tz_localize(None).to_numpy().astype("datetime64[D]")
    day_counts = np.full(len(times), np.nan)
    day_counts[times.notna()] = np.busday_count(
        "1970-01-01", dates, busdaycal=calendar or np.busdaycalendar()
    )
    return day_counts


def _to_seconds(offset: pd.offsets.BaseOffset) -> float:
    """Return the mean duration of `offset`, since months and years differ in length."""
    start = offset.rollforward(pd.Timestamp("2000-01-01"))
    duration = (start + offset * _OFFSET_REPEAT_COUNT) - start
    return float(duration / pd.Timedelta(seconds=1)) / _OFFSET_REPEAT_COUNT
