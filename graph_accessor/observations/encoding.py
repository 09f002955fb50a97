"""Encode the user's data: which nodes are observed, which are discrete, and their values.

Every column becomes a float64 array in which NaN is a missing value. A continuous column keeps its
values, and a discrete column holds the index of each value in its sorted levels.
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api import types

from graph_accessor.core.batch import GraphBatch
from graph_accessor.labeled.labels import get_indexer, to_label_index
from graph_accessor.observations.array_math import BoolArray, FloatArray, IndexArray
from graph_accessor.observations.lagged_variable import LaggedVariable
from graph_accessor.observations.sampling_design import (
    DEFAULT_DESIGN_OPTIONS,
    DesignOptions,
    build_sampling_design,
    sort_design_by_time,
)
from graph_accessor.observations.text_levels import check_distinct_spellings, merge_unicode_forms
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_labels, format_value
from graph_accessor.utils.validation import check_names

type DiscreteOption = Iterable[Hashable] | Mapping[Hashable, bool] | None

MAX_LEVEL_COUNT = 500


class FeatureType(NamedTuple):
    """The description of one input of a mechanism.

    Attributes
    ----------
    seed_key
        The `LaggedVariable.seed_key` of the input.
    level_count
        The number of levels of a discrete input; 0 for a continuous input.
    """

    seed_key: int
    level_count: int

    @property
    def encoded_width(self) -> int:
        """The number of columns of the input after one-hot encoding."""
        return self.level_count or 1


class TrainingInputs(NamedTuple):
    """The inputs from which a mechanism is fitted.

    Attributes
    ----------
    x
        The values of the parents, of shape (row_count, parent_count).
    feature_types
        The type of each column of `x`.
    groups
        The group code of each row, or None if the rows are independent.
    """

    x: FloatArray
    feature_types: list[FeatureType]
    groups: IndexArray | None


@dataclass(frozen=True)
class EncodedColumn:
    """The numeric form of one column.

    Attributes
    ----------
    values
        The values of a continuous column, or indices into `levels`. NaN is a missing value.
    levels
        The sorted distinct values of a discrete column; None for a continuous column.
    dtype
        The NumPy or pandas dtype to which simulated values are converted.
    """

    values: FloatArray
    levels: pd.Index | None
    dtype: Any

    @property
    def class_count(self) -> int:
        """The number of levels; 0 for a continuous column."""
        return 0 if self.levels is None else len(self.levels)


def get_column_labels(data: pd.DataFrame) -> pd.Index:
    """Return the column labels of `data`."""
    return to_label_index(data.columns)


class Observations:
    """A numeric copy of the columns of `data` that `nodes` names.

    `discrete` and `design_options` are the options of `fit`. If the graph `is_lagged`, an ambiguous
    time axis raises GraphError. `other_nodes` are nodes of the graph that are not encoded, and
    whose columns are not part of the design. If `template` is given, each column is encoded with
    the type and the levels that it has there.

    With a time axis, the rows are stored in time order, so that no result depends on their order in
    `data`. `index`, `source_design` and `source_rows` relate them to the rows of `data`.

    Attributes
    ----------
    column_labels
        The labels of all columns of the data, including those that are not nodes.
    index
        The row index of the data, in its original order.
    source_design
        The design of the rows in their original order, which results expose.
    source_rows
        The position in the data of each stored row.
    columns
        The encoded column of each node.
    design_options
        The keywords from which `design` was built.
    design
        The groups, the series and the time axis of the stored rows.
    groups
        `design.group_codes`.
    """

    def __init__(
        self,
        data: pd.DataFrame,
        nodes: Iterable[Hashable],
        *,
        discrete: DiscreteOption = None,
        design_options: DesignOptions = DEFAULT_DESIGN_OPTIONS,
        is_lagged: bool = False,
        other_nodes: Iterable[Hashable] = (),
        template: Observations | None = None,
    ) -> None:
        self.column_labels = get_column_labels(data)
        self.index = data.index
        nodes = list(nodes)
        overrides = _parse_discrete_option(discrete)
        node_indices = _find_column_indices(nodes, data, "the data have no column for these nodes")
        override_indices = _find_column_indices(
            list(overrides), data, "discrete= names columns that are not in the data"
        )
        is_discrete_by_index = dict(zip(override_indices, overrides.values(), strict=True))

        self.columns: dict[Hashable, EncodedColumn] = {}
        for node, index in zip(nodes, node_indices, strict=True):
            series = data.iloc[:, index]
            if template is None:
                self.columns[node] = _encode_column(series, is_discrete_by_index.get(index))
            else:
                self.columns[node] = _encode_with_template(series, template.columns[node])

        self.design_options = design_options
        self.source_design = build_sampling_design(
            data,
            find_node_columns(data, [*nodes, *other_nodes]),
            design_options,
            is_lagged=is_lagged,
        )
        self.design = self.source_design
        self.source_rows: IndexArray = np.arange(len(data))
        if self.source_design.has_time_axis:
            self.design = sort_design_by_time(self.source_design)
            self.source_rows = self.source_design.time_order
            self.columns = {
                node: replace(column, values=column.values[self.source_rows])
                for node, column in self.columns.items()
            }
        self.groups = self.design.group_codes

    def __len__(self) -> int:
        return len(self.index)

    def get_values(self, variable: LaggedVariable) -> FloatArray:
        """Return the value of `variable` in each row; NaN where the lagged row does not exist."""
        values = self.columns[variable.node].values
        if not variable.lag:
            return values
        lagged_rows = self.design.get_lagged_row_indices(variable.lag)
        padded_values: FloatArray = np.append(values, np.nan)
        return padded_values[lagged_rows]  # index -1 selects the appended NaN

    def build_matrix(self, variables: Sequence[LaggedVariable], rows: IndexArray) -> FloatArray:
        """Return the values of `variables` in `rows`, of shape (len(rows), len(variables))."""
        matrix = np.empty((len(rows), len(variables)), order="F")
        for j, variable in enumerate(variables):
            matrix[:, j] = self.get_values(variable)[rows]
        return matrix

    def get_feature_types(self, variables: Iterable[LaggedVariable]) -> list[FeatureType]:
        """Return the type of each of `variables` as an input of a mechanism."""
        return [
            FeatureType(variable.seed_key, self.columns[variable.node].class_count)
            for variable in variables
        ]

    def build_training_inputs(
        self, variables: Sequence[LaggedVariable], rows: IndexArray
    ) -> TrainingInputs:
        """Return the values of `variables` in `rows`, with their types and the rows' groups."""
        return TrainingInputs(
            x=self.build_matrix(variables, rows),
            feature_types=self.get_feature_types(variables),
            groups=None if self.groups is None else self.groups[rows],
        )

    def compute_complete_mask(self, variables: Iterable[LaggedVariable]) -> BoolArray:
        """Return a mask of the rows in which none of `variables` is missing."""
        is_complete = np.ones(len(self), dtype=bool)
        for variable in variables:
            is_complete &= ~np.isnan(self.get_values(variable))
        return is_complete


def inherit_design_options(
    options: DesignOptions, fitted_data: Observations, new_data: pd.DataFrame
) -> DesignOptions:
    """Complete the `options` of `new_data`, so that a lag means the same as in `fitted_data`."""
    design = fitted_data.design
    groups, time, time_step = options
    if groups is None and design.has_explicit_groups:
        raise GraphError("the fitted rows have groups, so groups= must give those of new= too.")
    if groups is None and fitted_data.design_options.groups is False:
        groups = False
    available_names = {*get_column_labels(new_data), *new_data.index.names}
    has_same_time = time is None and available_names.issuperset(design.time_names)
    if time is None and (has_same_time or design.is_lagged):
        time = fitted_data.design_options.time
    if time_step is None and has_same_time:
        time_step = design.time_step
    return DesignOptions(groups, time, time_step)


def find_node_columns(data: pd.DataFrame, nodes: Iterable[Hashable]) -> list[int]:
    """Return the indices of the columns of `data` that are among `nodes`, which may be absent."""
    columns = to_label_index(data.columns)
    first_occurrences = np.flatnonzero(~columns.duplicated())
    indexer = get_indexer(to_label_index(list(dict.fromkeys(nodes))), columns[first_occurrences])
    return list(first_occurrences[indexer[indexer >= 0]].tolist())


def _find_column_indices(labels: list[Hashable], data: pd.DataFrame, message: str) -> list[int]:
    """Return the index of the column of `data` for each of `labels`.

    As in the alignment of graphs, the integer 1 matches the string '1'. Raise GraphError for a
    label that is duplicated, or with `message` for a label that is absent.
    """
    columns = to_label_index(data.columns)
    first_occurrences = np.flatnonzero(~columns.duplicated())
    indexer = get_indexer(to_label_index(labels), columns[first_occurrences])
    absent_labels = (label for label, index in zip(labels, indexer, strict=True) if index < 0)
    check_names(absent_labels, columns, message)
    indices = first_occurrences[indexer]
    duplicated_indices = indices[columns.duplicated(keep=False)[indices]]
    if len(duplicated_indices):
        raise GraphError(
            f"the data have several columns named {format_labels(columns[duplicated_indices])}."
        )
    return list(indices.tolist())


def _parse_discrete_option(discrete: DiscreteOption) -> Mapping[Hashable, bool]:
    """Return whether each column that `discrete` names is discrete."""
    if isinstance(discrete, Mapping):
        return discrete
    if discrete is None:
        return {}
    if isinstance(discrete, str) or not isinstance(discrete, Iterable):
        return {discrete: True}
    return dict.fromkeys(discrete, True)


def _encode_column(series: pd.Series, is_discrete: bool | None) -> EncodedColumn:
    """Encode `series`. If `is_discrete` is None, infer it from the dtype and the values."""
    if series.dtype == np.float64 and not is_discrete:
        # The most common column needs none of the pandas operations below, which are slow.
        values = series.to_numpy(copy=True)
        present_values = values[~np.isnan(values)]
        is_valid = len(present_values) and np.isfinite(present_values).all()
        if is_valid and not _has_two_values(present_values):
            return EncodedColumn(values, None, series.dtype)
    name = format_value(series.name)
    non_missing = series.dropna().infer_objects()
    if non_missing.empty:
        raise GraphError(f"too few rows: column {name} has no values.")
    # The kinds of timedeltas, datetimes and complex numbers.
    if non_missing.dtype.kind in "mMc" and not is_discrete:
        raise GraphError(
            f"column {name} has dtype {non_missing.dtype}. Convert it to real numbers."
        )
    is_numeric = types.is_numeric_dtype(non_missing)
    if is_numeric and np.isinf(non_missing.to_numpy(np.float64)).any():
        raise GraphError(
            f"column {name} has infinite values. Correct them, or mark them as missing with "
            "data.replace([np.inf, -np.inf], np.nan)."
        )
    if is_discrete is None:
        if not (is_numeric or isinstance(non_missing.dtype, pd.CategoricalDtype)):
            _check_no_numeric_strings(name, non_missing)
        is_discrete = (
            not is_numeric or types.is_bool_dtype(non_missing) or _has_two_values(non_missing)
        )

    values = np.full(len(series), np.nan)
    is_present = series.notna().to_numpy()
    if is_discrete:
        non_missing = merge_unicode_forms(non_missing)
        codes, levels = pd.factorize(non_missing, sort=True)
        _check_level_count(name, len(levels), len(non_missing))
        check_distinct_spellings(non_missing)
        values[is_present] = codes
        return EncodedColumn(values, levels, series.dtype)
    try:
        values[is_present] = non_missing.to_numpy(np.float64)
    except TypeError, ValueError:
        raise GraphError(f"column {name} is not numeric, so it can only be discrete.") from None
    return EncodedColumn(values, None, series.dtype if is_numeric else np.dtype(np.float64))


def _encode_with_template(series: pd.Series, template: EncodedColumn) -> EncodedColumn:
    """Encode `series` with the levels of `template`. Raise GraphError for any other level."""
    if template.levels is None:
        return _encode_column(series, is_discrete=False)
    series = merge_unicode_forms(series, template.levels)
    code_by_level = {level: code for code, level in enumerate(template.levels)}
    mapped = series.astype(object).map(lambda value: code_by_level.get(value, np.nan))
    codes = mapped.to_numpy(np.float64)
    unseen_levels = series[np.isnan(codes) & series.notna().to_numpy()].unique()
    if len(unseen_levels):
        raise GraphError(
            f"column {format_value(series.name)} has {format_labels(unseen_levels)} in the new "
            f"rows, but only the levels {format_labels(template.levels)} in the fitted rows. Drop "
            "the rows with other levels, or fit the column as continuous with discrete=."
        )
    return EncodedColumn(codes, template.levels, template.dtype)


def _check_no_numeric_strings(name: str, series: pd.Series) -> None:
    """Raise GraphError if the strings in `series` are measurements rather than class labels.

    A single "?" makes `read_csv` return a numeric column as strings. The signs are many distinct
    numbers, together with either a fractional number or a few non-numeric strings.
    """
    unique_strings = pd.Series(series.unique()).astype(str)
    numbers = pd.to_numeric(unique_strings, errors="coerce")
    non_numeric = unique_strings[numbers.isna()]
    is_mostly_numeric = numbers.count() > max(10, 3 * len(non_numeric))
    if is_mostly_numeric and (len(non_numeric) or (numbers % 1).any()):
        detail = f", together with {format_labels(non_numeric)}" if len(non_numeric) else ""
        raise GraphError(
            f"column {name} contains numbers as strings{detail}. Convert it with "
            "pd.to_numeric(column, errors='coerce'), or name it in discrete= if they are classes."
        )


def _has_two_values(values: pd.Series | FloatArray) -> bool:
    minimum = values.min()
    maximum = values.max()
    return bool(minimum < maximum and ((values == minimum) | (values == maximum)).all())


def _check_level_count(name: str, level_count: int, row_count: int) -> None:
    """Raise GraphError if the discrete column `name` has too many levels to be modeled."""
    if level_count > max(row_count / 2, 2):
        reason = f"has {level_count:,} levels in {row_count:,} rows, like an identifier"
    elif level_count > MAX_LEVEL_COUNT:
        reason = f"has {level_count:,} levels, and the limit is {MAX_LEVEL_COUNT}"
    else:
        return
    raise GraphError(
        f"column {name} {reason}. Remove it from the graph (groups= takes subject identifiers), "
        "merge its levels, or convert it with pd.to_numeric if it contains numbers."
    )


def infer_latent_nodes(batch: GraphBatch, columns: pd.Index) -> GraphBatch:
    """Return `batch` with only those nodes latent that are in parentheses and not in `columns`."""
    if not batch.is_latent.any():
        return batch
    updated_batch = copy(batch)
    updated_batch.is_latent = batch.is_latent & ~batch.nodes.isin(columns)
    return updated_batch
