"""`SamplingDesign`: how the rows of a data set depend on each other."""

from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from graph_accessor.observations.array_math import IndexArray
from graph_accessor.observations.design_keys import (
    DesignKey,
    combine_calendar_parts,
    combine_codes,
    find_subject_keys,
    find_time_candidates,
    find_time_keys,
    format_key_names,
    infer_time_keys,
    is_subject_name,
    list_design_keys,
    select_series_levels,
)
from graph_accessor.observations.groups import parse_groups
from graph_accessor.observations.time_axis import (
    TimeAxis,
    TimeStep,
    build_time_axis,
    format_time_step,
)
from graph_accessor.utils.errors import SamplingDesignError
from graph_accessor.utils.messages import format_labels, format_value
from graph_accessor.utils.validation import check_count

type TimeOption = Hashable | list[Hashable]
type TimeStepOption = TimeStep | None

# Fewer groups suffice neither for the default folds nor for a standard error, so they are strata.
MIN_GROUP_COUNT = 5


class DesignOptions(NamedTuple):
    """The keywords `groups`, `time` and `time_step` of every function that takes data."""

    groups: Any = None
    time: TimeOption = None
    time_step: TimeStepOption = None


DEFAULT_DESIGN_OPTIONS = DesignOptions()


@dataclass(frozen=True, eq=False, repr=False)
class SamplingDesign:
    """How the rows of a data set depend on each other: their groups, series and order in time.

    It is the attribute `design` of a result, and follows from the keywords `groups`, `time` and
    `time_step` of `fit`. It prints as one line, and can be pickled.

    Attributes
    ----------
    group_codes : ndarray of int or None
        The independent unit of each row, numbered from 0, if there are at least 5 groups.
    stratum_codes : ndarray of int or None
        The group of each row, numbered from 0, if there are 2 to 4 groups.
    stratum_labels : tuple of tuple
        The values that identify each group, in the order of the codes, if there are 1 to 4 groups.
    series_codes : ndarray of int
        The series of each row, numbered from 0. No lag crosses from one series to another.
    group_names : tuple
        The columns or index levels that give the groups.
    time_names : tuple
        The columns or index levels that give the time. An unnamed index is None.
    time_step : float, Timedelta, DateOffset, str or None
        The duration of one lag.
    time_order : ndarray of int
        The row positions, sorted by series and then by time.
    has_time_axis : bool
        Whether a column or an index level gives the time.
    has_defined_lags : bool
        Whether the time axis and the time step are unambiguous.
    has_explicit_groups : bool
        Whether `groups` gave the groups, rather than the names in the data.
    is_lagged : bool
        Whether the design was built for a graph with lags.

    Examples
    --------
    >>> graph = ga.graph([("x", "y")])
    >>> data = graph.causal.sample(200)
    >>> data["patient"], data["month"] = np.arange(200) // 4, np.arange(200) % 4 * 6
    >>> print(graph.causal.fit(data, time="month").design)
    200 rows; 50 groups ('patient'); time 'month', step 6
    """

    group_codes: IndexArray | None
    stratum_codes: IndexArray | None
    stratum_labels: tuple[tuple[Hashable, ...], ...]
    series_codes: IndexArray
    group_names: tuple[Hashable, ...]
    time_names: tuple[Hashable, ...]
    has_explicit_groups: bool
    is_lagged: bool
    _time_axis: TimeAxis
    _row_indices_by_lag: dict[int, IndexArray] = field(default_factory=dict, init=False)

    def __str__(self) -> str:
        return self.format_summary(len(self.series_codes))

    def __repr__(self) -> str:
        return f"<SamplingDesign: {self}>"

    @property
    def has_time_axis(self) -> bool:
        """Whether a column or an index level gives the time of each row.

        Returns
        -------
        bool
            False if only the row order is known.

        Examples
        --------
        >>> graph = ga.graph([("x", "y")])
        >>> graph.causal.fit(graph.causal.sample(20)).design.has_time_axis
        False
        """
        return bool(self.time_names)

    @property
    def has_defined_lags(self) -> bool:
        """Whether the time axis and the time step are unambiguous, as a graph with lags requires.

        Returns
        -------
        bool
            False if `get_lagged_row_indices` raises.

        Examples
        --------
        >>> graph = ga.graph([("x", "y")])
        >>> graph.causal.fit(graph.causal.sample(20).assign(year=2020)).design.has_defined_lags
        False
        """
        return not self._time_axis.lag_error

    @property
    def time_order(self) -> IndexArray:
        """The row positions, sorted by series, and then by time or else by row order.

        Returns
        -------
        ndarray of int
            The positions, for use with `data.iloc`. Rows without a time end their series.

        Examples
        --------
        >>> graph = ga.graph([("x", "y")])
        >>> data = graph.causal.sample(20).assign(year=range(2020, 2000, -1))
        >>> graph.causal.fit(data).design.time_order[:3].tolist()
        [19, 18, 17]
        """
        return self._time_axis.row_order

    @property
    def time_step(self) -> TimeStep | None:
        """The duration of one lag, as it was passed or inferred.

        Returns
        -------
        float, Timedelta, DateOffset, str or None
            A valid value of the keyword `time_step`. None without a time axis of numbers or dates,
            and if the times repeat or are irregular.

        Examples
        --------
        >>> graph = ga.graph([("x", "y")])
        >>> data = graph.causal.sample(20).assign(year=range(1980, 2020, 2))
        >>> graph.causal.fit(data).design.time_step
        2.0
        """
        return self._time_axis.step

    def get_lagged_row_indices(self, lag: int) -> IndexArray:
        """Return, for each row, the position of the row `lag` time steps earlier in its series.

        Parameters
        ----------
        lag : int
            The number of time steps, at least 0.

        Returns
        -------
        ndarray of int
            The position of the nearest row within half a step of that time, or -1.

        Raises
        ------
        SamplingDesignError
            If the time axis or the time step is ambiguous.

        Examples
        --------
        >>> graph = ga.graph([("x", "y")])
        >>> data = graph.causal.sample(20).assign(visit=[1, 2, *range(4, 22)])
        >>> graph.causal.fit(data).design.get_lagged_row_indices(1)[:4].tolist()
        [-1, 0, -1, 2]
        """
        check_count("lag", lag, minimum=0)
        if self._time_axis.lag_error:
            raise SamplingDesignError(f"lags are undefined: {self._time_axis.lag_error}")
        if lag not in self._row_indices_by_lag:
            self._row_indices_by_lag[lag] = self._time_axis.match_lagged_rows(lag)
        return self._row_indices_by_lag[lag]

    def format_summary(self, used_row_count: int) -> str:
        """Describe the rows, the groups and the time axis in one line.

        Parameters
        ----------
        used_row_count : int
            The number of rows that an analysis used.

        Returns
        -------
        str
            The line that results print.

        Examples
        --------
        >>> graph = ga.graph([("x", "y")])
        >>> data = graph.causal.sample(200).assign(patient=np.arange(200) // 4)
        >>> graph.causal.fit(data).design.format_summary(150)
        "150 of 200 rows; 50 groups ('patient')"
        """
        row_count = len(self.series_codes)
        used_text = "" if used_row_count == row_count else f"{used_row_count:,} of "
        parts = [f"{used_text}{row_count:,} rows"]
        group_count = 1
        for codes, noun in ((self.group_codes, "groups"), (self.stratum_codes, "strata")):
            if codes is not None:
                group_count = int(codes.max()) + 1
                names = f" ({format_labels(self.group_names)})" if self.group_names else ""
                parts.append(f"{group_count:,} {noun}{names}")
        series_count = self.series_codes.max(initial=0) + 1
        if series_count > group_count:
            parts.append(f"{series_count:,} series")
        if self.has_time_axis:
            names = ", ".join(
                "index" if name is None else format_value(name) for name in self.time_names
            )
            step = "" if self.time_step is None else f", step {format_time_step(self.time_step)}"
            parts.append(f"time {names}{step}")
        if self.is_lagged and self.time_step is None:
            parts.append("lags follow row order")
        return "; ".join(parts)


def build_sampling_design(
    data: pd.DataFrame,
    node_column_indices: Collection[int],
    options: DesignOptions,
    *,
    is_lagged: bool = False,
) -> SamplingDesign:
    """Build the design of `data`, whose columns at `node_column_indices` are nodes.

    An ambiguous time axis raises GraphError if the graph `is_lagged`, and otherwise when a lag is
    first requested.
    """
    keys = list_design_keys(data, node_column_indices)
    has_explicit_time = options.time is not None and options.time is not False
    time_keys = find_time_keys(keys, options.time) if has_explicit_time else []
    group_labels = None
    if options.groups is not None and options.groups is not False:
        group_labels = pd.Index(parse_groups(data, options.groups), tupleize_cols=False)
        namesakes = [key for key in keys if key.name is not None and key.name == group_labels.name]
        if all(np.array_equal(key.values, group_labels) for key in namesakes):
            keys = [key for key in keys if key not in namesakes]
        else:
            # The labels are derived from the column, which keeps its own role.
            group_labels = group_labels.rename(None)
    # With time=False, the time levels of the index still do not identify series.
    time_keys = time_keys or infer_time_keys(keys)
    other_keys = [key for key in keys if key not in time_keys]

    series_keys: list[DesignKey] = []
    if options.groups is not False:
        series_keys = _select_series_keys(other_keys, time_keys, group_labels)
    if group_labels is None:
        group_keys = _select_group_keys(data, series_keys, has_time_keys=bool(time_keys))
        group_values = [key.values for key in group_keys]
    else:
        group_values = [group_labels]
    if options.time is False:
        time_keys = []
    # With a time axis, codes follow the sorted labels, so that they do not depend on the row order.
    no_codes = np.zeros(len(data), np.intp)
    group_codes = _refine_codes(no_codes, group_values, sort=bool(time_keys))
    series_values = [key.values for key in series_keys]
    series_codes = _refine_codes(group_codes, series_values, sort=bool(time_keys))

    time_axis = build_time_axis(time_keys, series_codes, options.time_step)
    if options.time is None and (time_keys or time_axis.step != "row"):
        ambiguity = _describe_ambiguity(time_keys, series_keys, other_keys, series_codes)
        time_axis = replace(time_axis, lag_error=ambiguity or time_axis.lag_error)
    group_count = group_codes.max(initial=0) + 1
    first_rows = (
        np.unique(group_codes, return_index=True)[1] if group_count < MIN_GROUP_COUNT else ()
    )
    design = SamplingDesign(
        stratum_labels=tuple(tuple(values[row] for values in group_values) for row in first_rows),
        group_codes=group_codes if group_count >= MIN_GROUP_COUNT else None,
        stratum_codes=group_codes if 1 < group_count < MIN_GROUP_COUNT else None,
        series_codes=series_codes,
        group_names=tuple(values.name for values in group_values if values.name is not None),
        time_names=tuple(key.name for key in time_keys),
        has_explicit_groups=group_labels is not None,
        _time_axis=time_axis,
        is_lagged=is_lagged,
    )
    if is_lagged:
        design.get_lagged_row_indices(1)  # raises if lags are undefined
    return design


def sort_design_by_time(design: SamplingDesign) -> SamplingDesign:
    """Return the design of the same rows after they are sorted by `design.time_order`."""
    order = design.time_order
    return replace(
        design,
        group_codes=None if design.group_codes is None else design.group_codes[order],
        stratum_codes=None if design.stratum_codes is None else design.stratum_codes[order],
        series_codes=design.series_codes[order],
        _time_axis=replace(design._time_axis, row_order=np.arange(len(order))),
    )


def _refine_codes(codes: IndexArray, all_values: Sequence[pd.Index], *, sort: bool) -> IndexArray:
    """Return a code for each row's combination of `codes` and each of `all_values`."""
    for values in all_values:
        codes = combine_codes(codes, values, sort=sort)
    return codes


def _select_series_keys(
    keys: list[DesignKey], time_keys: list[DesignKey], group_labels: pd.Index | None
) -> list[DesignKey]:
    """Return those of `keys` that separate series, in their order."""
    # Subjects subdivide groups such as sites, unless `groups` names the subjects itself.
    has_named_subjects = group_labels is not None and is_subject_name(group_labels.name)
    subject_keys = [] if has_named_subjects else find_subject_keys(keys)
    levels = select_series_levels(
        [key for key in keys if not key.is_column and key not in subject_keys],
        time_keys,
        has_subjects=has_named_subjects or bool(subject_keys),
        has_explicit_groups=group_labels is not None,
    )
    codes = None if group_labels is None else pd.factorize(group_labels)[0]
    series_keys = []
    for key in [*subject_keys, *levels]:
        if codes is None:
            codes = np.zeros(len(key.values), np.intp)
        refined_codes = combine_codes(codes, key.values)
        # A level that leaves a single row in each series identifies rows, not series.
        if key in subject_keys or refined_codes.max(initial=0) + 1 < len(codes):
            codes = refined_codes
            series_keys.append(key)
    return [key for key in keys if key in series_keys]


def _select_group_keys(
    data: pd.DataFrame, series_keys: list[DesignKey], *, has_time_keys: bool
) -> list[DesignKey]:
    """Return the subject key with the levels in which it is nested, or the levels of a panel."""
    subject_keys = [key for key in series_keys if key.has_subject_name]
    if not subject_keys:
        return series_keys if has_time_keys else []
    partitions = {pd.factorize(key.values)[0].tobytes() for key in subject_keys}
    if len(partitions) > 1:
        raise SamplingDesignError(
            f"each of {format_key_names(subject_keys)} could identify the subjects. Name the "
            "independent unit in groups=, or pass groups=False."
        )
    subject_key = subject_keys[0]
    parse_groups(data, subject_key.values)  # raises for a missing label
    outer_levels = series_keys[: series_keys.index(subject_key)] if has_time_keys else []
    return [*outer_levels, subject_key]


def _describe_ambiguity(
    time_keys: list[DesignKey],
    series_keys: list[DesignKey],
    other_keys: list[DesignKey],
    series_codes: IndexArray,
) -> str:
    """Return why the inferred `time_keys`, which may be none, do not define lags, or ""."""
    unused_keys = [key for key in other_keys if key not in series_keys]
    if not time_keys:
        candidates = find_time_candidates(unused_keys, series_codes)
        if not candidates:
            return ""
        return (
            f"the time axis could be {format_key_names(candidates)}. Name it in time=, and the "
            "series in groups= if there are several, or pass time=False if consecutive rows are "
            "one lag apart. An unnamed index level needs a name from data.rename_axis."
        )

    time_positions = [key.position for key in time_keys if not key.is_column]
    if time_positions:
        inner_levels = [
            key
            for key in series_keys
            if key.position > max(time_positions) and not key.has_subject_name and key.is_numeric
        ]
        if inner_levels:
            return (
                f"{format_key_names(inner_levels)} could identify the series, or count the time "
                f"within {format_key_names(time_keys)}. Name it in groups=, or list both in time=."
            )
        competing_keys = []
    else:
        is_dated = any(key.has_dates or key.has_date_text for key in time_keys)
        competing_keys = find_time_candidates(
            (
                key
                for key in unused_keys
                if key.is_column
                and not key.is_node
                and (key.has_dates or key.has_date_text or (key.has_time_name and not is_dated))
            ),
            series_codes,
        )
    is_single_time = len(time_keys) == 1 or combine_calendar_parts(time_keys) is not None
    if is_single_time and not competing_keys:
        return ""
    return (
        f"the times {format_key_names([*time_keys, *competing_keys])} do not combine into one "
        "date. Name the time axis in time=, or list several from coarse to fine."
    )
