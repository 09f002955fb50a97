"""Find the columns and index levels that give the time, the series and the groups of the rows.

The name lists of this module are documented in docs/data.md. Any other column or index level has a
role only if a keyword names it.
"""

import re
from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from pandas.api import types

from graph_accessor.observations.array_math import IndexArray
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_labels
from graph_accessor.utils.validation import check_names

_TIME_COLUMN_NAMES = ("year", "date", "datetime", "timestamp", "wave", "visit", "time")
# A column in one of these units may be cyclic, so its name alone does not make it the time axis.
_TIME_UNIT_NAMES = ("quarter", "month", "week", "day", "hour", "minute", "period", "step")
# Words that are ignored in the name of an index level, as in "visit_no".
_IGNORED_WORDS = {"", "no", "nr", "num", "number", "id", "index", "point", "stamp"}
_SUBJECT_NOUNS = ("subject", "patient", "participant", "person", "individual")
_SUBJECT_NAMES = ("id", *(noun + suffix for noun in _SUBJECT_NOUNS for suffix in ("", "_id")))
_CALENDAR_PART_NAMES = (("year", "month", "day"), ("year", "month"), ("year", "quarter"))
_DATE_TEXT_PATTERN = re.compile(r"\d{4}(-\d\d|/\d\d?/|-?Q[1-4])|\d\d?[/.]\d\d?[/.]\d{4}")
_MIN_YEAR = 1800
_MAX_YEAR = 2100
# Most columns are ruled out as a time axis by this many rows.
_SCREENING_ROW_COUNT = 1000
_MAX_REPEAT_FRACTION = 0.01


@dataclass(eq=False)
class DesignKey:
    """A column or an index level of `data`, at `position` among the columns or the levels."""

    data: pd.DataFrame
    name: Hashable
    position: int
    is_column: bool
    is_node: bool = False

    @cached_property
    def values(self) -> pd.Index:
        """The value in each row."""
        if self.is_column:
            return pd.Index(self.data.iloc[:, self.position], tupleize_cols=False)
        return self.data.index.get_level_values(self.position)

    @cached_property
    def normalized_name(self) -> str:
        """The name without outer spaces, in lower case."""
        return _normalize_name(self.name)

    @property
    def is_numeric(self) -> bool:
        """Whether the values are numbers other than Booleans."""
        return bool(types.is_any_real_numeric_dtype(self.values))

    @property
    def has_dates(self) -> bool:
        """Whether the values are date, datetime or period objects."""
        is_datetime = self.values.dtype.kind == "M"
        return is_datetime or self.values.inferred_type in ("datetime", "date", "period")

    @property
    def has_date_text(self) -> bool:
        """Whether the first value is a string that starts with a date."""
        return any(
            isinstance(value, str) and _DATE_TEXT_PATTERN.match(value)
            for value in self.values[:_SCREENING_ROW_COUNT].dropna()[:1]
        )

    @property
    def has_time_name(self) -> bool:
        """Whether the name is "t" or ends in a unit of time, like "fiscal_year" or "visit_no"."""
        all_words = re.split(r"[\W_]+", self.normalized_name)
        words = [word for word in all_words if word not in _IGNORED_WORDS]
        if not words:
            return False
        last_word = words[-1].removesuffix("s")
        return words == ["t"] or last_word in (*_TIME_COLUMN_NAMES, *_TIME_UNIT_NAMES)

    @property
    def has_subject_name(self) -> bool:
        """Whether the name is one of the documented names of a subject identifier."""
        return is_subject_name(self.name)


def _normalize_name(name: Hashable) -> str:
    return str(name).strip().casefold()


def is_subject_name(name: Hashable) -> bool:
    """Return whether `name` is one of the documented names of a subject identifier."""
    return _normalize_name(name) in _SUBJECT_NAMES


def list_design_keys(data: pd.DataFrame, node_column_indices: Collection[int]) -> list[DesignKey]:
    """Return the index levels of `data`, followed by its columns."""
    node_indices = set(node_column_indices)
    levels = [DesignKey(data, name, i, is_column=False) for i, name in enumerate(data.index.names)]
    columns = [
        DesignKey(data, name, i, is_column=True, is_node=i in node_indices)
        for i, name in enumerate(data.columns)
    ]
    return levels + columns


def format_key_names(keys: Iterable[DesignKey]) -> str:
    """Format the names of `keys`. An unnamed index level is described by its position."""
    return ", ".join(
        f"index level {key.position}" if key.name is None else format_labels([key.name])
        for key in keys
    )


def combine_codes(codes: IndexArray, values: pd.Index, *, sort: bool = False) -> IndexArray:
    """Return a code for each row's combination of `codes` and `values`."""
    value_codes, labels = pd.factorize(values, sort=sort, use_na_sentinel=False)
    return np.asarray(pd.factorize(codes * len(labels) + value_codes, sort=sort)[0])


def find_time_keys(keys: Sequence[DesignKey], time: object) -> list[DesignKey]:
    """Return the keys that the option `time` names. A column takes precedence over a level."""
    key_by_name = {key.name: key for key in keys if key.name is not None}
    is_single_name = isinstance(time, Hashable) and time in key_by_name
    names = list(time) if isinstance(time, list | tuple) and not is_single_name else [time]
    is_valid = 0 < len(names) <= len(keys) and all(isinstance(name, Hashable) for name in names)
    if time is True or not is_valid:
        raise GraphError(
            "time must be the name of a column or an index level, a list of such names, or False, "
            f"got {type(time).__name__}."
        )
    check_names(names, list(key_by_name), "time= names no column or index level")
    return [key_by_name[name] for name in dict.fromkeys(names)]


def infer_time_keys(keys: Sequence[DesignKey]) -> list[DesignKey]:
    """Return the time levels of the index, or else the time columns, from coarse to fine."""
    time_keys = [
        key
        for key in keys
        if not key.is_column
        and (key.has_dates or key.values.dtype.kind == "m" or key.has_time_name)
    ]
    if not time_keys:
        time_keys = _infer_time_columns([key for key in keys if key.is_column])
    date_keys = [key for key in time_keys if key.has_dates or key.has_date_text]
    if date_keys:
        # A date determines its own year and month.
        calendar_names = {name for names in _CALENDAR_PART_NAMES for name in names}
        return [
            key
            for key in time_keys
            if key in date_keys or key.normalized_name not in calendar_names
        ]
    time_names = {key.normalized_name for key in time_keys}
    key_by_name = {key.normalized_name: key for key in [*keys, *time_keys]}
    for part_names in _CALENDAR_PART_NAMES:
        if time_names and time_names <= set(part_names) <= key_by_name.keys():
            parts = [key_by_name[name] for name in part_names]
            if combine_calendar_parts(parts) is not None:
                return parts
    return time_keys


def _infer_time_columns(columns: Sequence[DesignKey]) -> list[DesignKey]:
    """Return the columns with a documented time name, or else the only column of dates."""
    # A node named "time" may be a duration, but a node named "year" is the calendar year.
    named_columns = [
        key
        for key in columns
        if key.normalized_name in _TIME_COLUMN_NAMES
        and (not key.is_node or key.normalized_name == "year")
    ]
    named_columns.sort(key=lambda key: _TIME_COLUMN_NAMES.index(key.normalized_name))
    if any(key.normalized_name != "year" for key in named_columns):
        return named_columns
    date_columns = [key for key in columns if not key.is_node and key.has_dates]
    if len(date_columns) != 1:
        return named_columns
    if named_columns and not _is_year_of(named_columns[0], date_columns[0]):
        return named_columns
    return date_columns


def _is_year_of(year_key: DesignKey, date_key: DesignKey) -> bool:
    """Return whether `year_key` holds the year of each date in `date_key`."""
    dates = date_key.values
    if not isinstance(dates, pd.PeriodIndex):
        dates = pd.DatetimeIndex(dates)
    return year_key.is_numeric and year_key.values.astype(float).equals(dates.year.astype(float))


def combine_calendar_parts(keys: Sequence[DesignKey]) -> pd.Index | None:
    """Return the dates if `keys` are a year with a month and a day, or a quarter; else None."""
    names = tuple(key.normalized_name for key in keys)
    if names not in _CALENDAR_PART_NAMES or not all(key.is_numeric for key in keys):
        return None
    parts = pd.DataFrame(
        {key.normalized_name: key.values.to_numpy(np.float64, na_value=np.nan) for key in keys}
    )
    if "quarter" in parts:
        parts["month"] = 3 * parts.pop("quarter") - 2
    if "day" not in parts:
        parts["day"] = 1
    complete_parts = parts.dropna()
    dates = pd.to_datetime(complete_parts, errors="coerce")
    return None if dates.hasnans else pd.DatetimeIndex(dates.reindex(parts.index))


def find_subject_keys(keys: Sequence[DesignKey]) -> list[DesignKey]:
    """Return the keys with a subject name. One that differs in every row identifies rows."""
    return [
        key for key in keys if key.has_subject_name and not key.is_node and not key.values.is_unique
    ]


def select_series_levels(
    levels: Sequence[DesignKey],
    time_keys: Sequence[DesignKey],
    *,
    has_subjects: bool,
    has_explicit_groups: bool,
) -> list[DesignKey]:
    """Return those of `levels` that separate series. They are neither time nor subjects."""
    time_positions = [key.position for key in time_keys if not key.is_column]
    if time_positions:
        outer_levels = [key for key in levels if key.position < max(time_positions)]
        if outer_levels or has_subjects:
            return outer_levels
        return [key for key in levels if not (key.is_numeric and has_explicit_groups)]
    levels = [key for key in levels if not _is_row_label(key)]
    if time_keys:
        return levels
    return [key for key in levels if not key.is_numeric or _is_series_number(key)]


def _is_row_label(level: DesignKey) -> bool:
    """Return whether `level` is the innermost level of the index, and has no name."""
    return level.name is None and level.position == level.data.index.nlevels - 1


def _is_series_number(level: DesignKey) -> bool:
    """Return whether a numeric level labels contiguous rows, as the keys of `pd.concat` do."""
    index = level.data.index
    if index.nlevels > 1 and index.names[-1] is not None:
        return False
    is_contiguous = (np.diff(pd.factorize(level.values)[0]) >= 0).all()
    may_be_years = level.values.min() >= _MIN_YEAR and level.values.max() <= _MAX_YEAR
    return bool(is_contiguous and not (may_be_years and level.name is None))


def find_time_candidates(keys: Iterable[DesignKey], series_codes: IndexArray) -> list[DesignKey]:
    """Return those of `keys` that could be the time axis of the series in `series_codes`."""
    row_order = series_codes.argsort(kind="stable")
    screening_rows = row_order[:_SCREENING_ROW_COUNT]
    return [
        key
        for key in keys
        if not (key.is_node or key.has_subject_name)
        and (not key.is_column or _is_time_candidate(key, series_codes, screening_rows))
        and _is_time_candidate(key, series_codes, row_order)
    ]


def _is_time_candidate(key: DesignKey, series_codes: IndexArray, rows: IndexArray) -> bool:
    """Return whether `key` could be the time of `rows`, which are sorted by series."""
    if key.is_numeric:
        numbers = key.values[rows].to_numpy(np.float64, na_value=np.nan)
        is_finite = np.isfinite(numbers)
        rows = rows[is_finite]
        numbers = numbers[is_finite]
        differences = np.diff(numbers)[np.diff(series_codes[rows]) == 0]
        if not differences.any():
            return False
        if _is_row_label(key) and key.data.index.nlevels == 1:
            # Numbers that decrease to 0 are the row numbers of a reversed frame.
            return bool((differences < 0).all() and numbers.min() != 0)
        if _is_row_label(key):
            return bool((differences != 1).any())
        if not key.is_column:
            return True
        if (numbers % 1).any():
            return bool((differences > 0).all() or (differences < 0).all())
    elif key.has_dates or key.has_date_text or key.values.dtype.kind == "m":
        rows = rows[key.values[rows].notna()]
    else:
        return False
    # A few repeated times are an error in the data, and no evidence against a time axis.
    distinct_count = combine_codes(series_codes[rows], key.values[rows]).max(initial=-1) + 1
    repeat_count = len(rows) - distinct_count
    pair_count = np.count_nonzero(np.diff(series_codes[rows]) == 0)
    return bool(repeat_count < _MAX_REPEAT_FRACTION * pair_count)
