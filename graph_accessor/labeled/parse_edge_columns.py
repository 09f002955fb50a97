"""Convert the columns of an edge table to arrays with one element for each row.

Each function validates its own columns, and an error names the first invalid row.
"""

from collections.abc import Hashable, Iterable, Mapping
from math import prod
from typing import Any, NamedTuple
lazy from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd

from graph_accessor.core import marks
from graph_accessor.core.dense_conversion import check_dense_size
from graph_accessor.labeled import labels
from graph_accessor.labeled.edge_schema import (
    SIGN_BY_TEXT,
    UNKNOWN_MARK_CODE,
    EdgeTableSchema,
    format_valid_marks,
    normalize_field,
    parse_mark_code,
)
from graph_accessor.utils.arrays import indices_to_mask
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_value
from graph_accessor.utils.types import Array

_MAX_SHORT_TABLE_ROWS = 20_000


class EndpointCodes(NamedTuple):
    """The factorized column of causes or of effects.

    Attributes
    ----------
    codes
        For each row, the index of its label among the column's unique labels; -1 if it is missing.
    node_by_code
        The node index of each unique label; -1 for the empty string.
    """

    codes: Array
    node_by_code: Array

    def to_node_indices(self) -> Array:
        """Return the node index of each row, or -1 if it has no label."""
        node_indices: Array = np.append(self.node_by_code, -1)[self.codes]
        return node_indices


def is_long_table(row_count: int) -> bool:
    """Return whether a table is long enough for threads and compact storage to be worthwhile."""
    return row_count > _MAX_SHORT_TABLE_ROWS


def _factorize_column(column: pd.Series) -> tuple[Array, pd.Index]:
    """Return each row's code, or -1 if it is missing, and the values in order of appearance."""
    try:
        codes, unique_values = pd.factorize(column)
    except TypeError as error:
        raise GraphError(
            f"the column {format_value(column.name)} has values that are not labels ({error})."
        ) from None
    if is_long_table(len(codes)):
        codes = codes.astype(np.int32)
    if isinstance(unique_values, pd.CategoricalIndex):
        unique_values = unique_values.astype(unique_values.categories.dtype)
    return codes, unique_values


def parse_endpoints(
    schema: EdgeTableSchema, user_nodes: Iterable[Hashable] | None
) -> tuple[pd.Index, EndpointCodes, EndpointCodes]:
    """Return the nodes, the causes and the effects.

    The nodes are `user_nodes`, or by default the table's labels in order of appearance.
    """
    columns = schema.get_column("cause"), schema.get_column("effect")
    with ThreadPoolExecutor() as executor:
        # Hashing strings takes most of the time on a long table, and Arrow does it without the GIL.
        map_columns = executor.map if is_long_table(len(schema.table)) else map
        (cause_codes, causes), (effect_codes, effects) = map_columns(_factorize_column, columns)
    if not causes.inferred_type == effects.inferred_type == "string":
        strings = {label for label in [*causes, *effects] if isinstance(label, str)}
        causes = _unify_label_types(causes, strings, has_missing=bool((cause_codes < 0).any()))
        effects = _unify_label_types(effects, strings, has_missing=bool((effect_codes < 0).any()))

    # `label_ids` maps the unique causes, and then the unique effects, to `all_labels`.
    label_ids, all_labels = pd.factorize(causes.append(effects))
    if all_labels.dtype == object:
        all_labels = labels.to_label_index(all_labels.tolist())
    is_node = np.ones(len(all_labels), bool)
    if all_labels.dtype.kind == "O":
        is_node = np.asarray(all_labels != "")
    node_by_label_id = np.full(len(all_labels), -1)
    if user_nodes is None:
        # Fields are numbered row by row: 2 * row for a cause, and 2 * row + 1 for an effect.
        cause_fields = 2 * _find_first_rows(cause_codes, len(causes))
        effect_fields = 2 * _find_first_rows(effect_codes, len(effects)) + 1
        first_fields = np.full(len(all_labels), 2 * len(schema.table))
        np.minimum.at(first_fields, label_ids, np.concatenate((cause_fields, effect_fields)))
        order = first_fields.argsort()
        order = order[is_node[order]]
        nodes = all_labels[order]
        node_by_label_id[order] = np.arange(len(order))
    else:
        nodes = labels.validate_labels(user_nodes, "nodes=")
        node_indices = labels.get_indexer_or_raise(all_labels[is_node], nodes, "nodes=")
        node_by_label_id[is_node] = node_indices
    cause_nodes, effect_nodes = np.split(node_by_label_id[label_ids], [len(causes)])
    return (
        labels.to_label_index(nodes),
        EndpointCodes(cause_codes, cause_nodes),
        EndpointCodes(effect_codes, effect_nodes),
    )


def _find_first_rows(codes: Array, code_count: int) -> Array:
    """Return the first row of each code."""
    # Codes increase in order of appearance, so their running maximum is sorted.
    running_maximum: Array = np.maximum.accumulate(codes)
    return running_maximum.searchsorted(np.arange(code_count, dtype=codes.dtype))


def _unify_label_types(index: pd.Index, strings: set[str], *, has_missing: bool) -> pd.Index:
    """Give each node the same type in both endpoint columns, whose string labels are `strings`.

    `read_csv` infers each column's dtype separately, so one node can be 1, '1', and 1.0 in a column
    that `has_missing` values.
    """
    unified = []
    for label in index.tolist():
        if has_missing and isinstance(label, float) and label.is_integer():
            label = int(label)
        if isinstance(label, int) and str(label) in strings:
            label = str(label)
        unified.append(label)
    return pd.Index(unified, object, tupleize_cols=False)


def parse_graph_indices(
    schema: EdgeTableSchema, labels_by_dim: Mapping[Any, Any]
) -> tuple[dict[Hashable, pd.Index], Array]:
    """Return the labels along each stack dim, and the flat index of each row's graph.

    A dim whose value in `labels_by_dim` is None has the labels of its column.
    """
    indexes: dict[Hashable, pd.Index] = {}
    graph_index: Array = np.zeros(len(schema.table), np.intp)
    for dim, user_labels in labels_by_dim.items():
        dim_name = format_value(dim)
        codes, unique_values = _factorize_column(schema.table[dim])
        schema.raise_if_any_row(codes < 0, f"has no {dim_name}. Fill it in.")
        column_labels = labels.to_label_index(unique_values.tolist())
        dim_labels = column_labels if user_labels is None else user_labels
        indexes[dim] = labels.validate_labels(dim_labels, f"the dim {dim_name}")
        indices = labels.get_indexer(column_labels, indexes[dim])[codes]
        schema.raise_if_any_row(
            indices < 0, f"has a {dim_name} that dims= does not list. Add it there."
        )
        check_dense_size(1, prod(map(len, indexes.values())))
        graph_index = graph_index * len(indexes[dim]) + indices
    return indexes, graph_index


def parse_marks(schema: EdgeTableSchema) -> Array:
    """Return each row's mark code: UNMARKED if it has none, or `MISSING_RUN_CODE`."""
    column = schema.get_column("mark")
    if column is None:
        return np.full(len(schema.table), marks.UNMARKED, np.uint8)
    codes, unique_values = _factorize_column(column)
    # The empty string parses as NONE, which is 0.
    unique_marks = [parse_mark_code(value) or marks.UNMARKED for value in unique_values]
    # The extra element is for the code -1 of a missing value.
    mark_codes: Array = np.array([*unique_marks, marks.UNMARKED], np.uint8).take(codes)
    schema.raise_if_any_row(
        mark_codes == UNKNOWN_MARK_CODE, f"has an unknown mark. Use one of {format_valid_marks()}."
    )
    return mark_codes


def _parse_numbers(schema: EdgeTableSchema, role: str) -> Array | None:
    """Return the column that has `role` as floats, with NaN for missing values, or None."""
    column = schema.get_column(role)
    if column is None:
        return None
    numbers: Array = pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)
    is_missing: Array = column.isna().to_numpy()
    if column.dtype.kind not in "biuf":
        is_missing = is_missing | (column.astype(str).str.strip() == "").to_numpy(bool)
    schema.raise_if_any_row(
        ~np.isfinite(numbers) & ~is_missing,
        f"has a {role} that is not a finite number. Correct it.",
    )
    if column.dtype == object:
        # to_numeric may round the last digit of a number that is given as a string.
        objects = np.where(is_missing, np.nan, column.to_numpy())
        return np.asarray(objects, float)
    return numbers


def _parse_signs(schema: EdgeTableSchema) -> Array | None:
    """Return each row's sign as 1, -1, or NaN if it is unknown. None without a sign column."""
    column = schema.get_column("sign")
    if column is None:
        return None
    codes, unique_values = _factorize_column(column)
    numbers = pd.to_numeric(pd.Series(unique_values, dtype=object), errors="coerce").to_numpy(float)
    unique_signs = [
        number if abs(number) == 1 else SIGN_BY_TEXT.get(normalize_field(value), 0)
        for value, number in zip(unique_values, numbers, strict=True)
    ]
    # The extra element is for the code -1 of a missing value.
    signs: Array = np.array([*unique_signs, np.nan])[codes]
    schema.raise_if_any_row(signs == 0, "has an unknown sign. Write + or -, or leave it empty.")
    return signs


def parse_values(
    schema: EdgeTableSchema, is_pair: Array, has_mark: Array, graph_index: Array, graph_count: int
) -> tuple[Array | None, Array | None]:
    """Return the `value` and the `sign` of an `EdgeArray`, each of which may be None.

    Only edge scores have a separate sign. A weight takes the sign of its row, and a sign without a
    weight becomes the weight 1 or -1. `is_pair` and `has_mark` are masks of the rows that list a
    pair of nodes and of those that have a mark.
    """
    signs = _parse_signs(schema)
    scores = _parse_numbers(schema, "score")
    if scores is not None:
        return scores, signs
    weights = _parse_numbers(schema, "weight")
    if weights is None:
        return signs, None
    is_missing: Array = np.isnan(weights)
    is_weighted_graph = indices_to_mask(graph_index[is_pair & ~is_missing], graph_count)
    schema.raise_if_any_row(
        is_pair & is_missing & ~has_mark & is_weighted_graph[graph_index],
        "has no weight, but other rows do. Fill it in; write 0, or remove the row, if it is not an "
        "edge; or give it the mark '-->' if it is an edge of unknown weight.",
    )
    if signs is None:
        return (None if is_missing.all() else weights), None
    schema.raise_if_any_row(
        (signs > 0) & (weights < 0), "has the sign + and a negative weight. Correct one."
    )
    negated: Array = -abs(weights)
    filled: Array = np.where(is_missing, signs, weights)
    return np.where(signs < 0, negated, filled), None


def parse_lags(
    schema: EdgeTableSchema, is_edge: Array, user_lags: Any, max_lag: int
) -> tuple[Array, Array]:
    """Return the sorted lags of the graphs, and the lag of each row.

    The lags are `user_lags`, or by default 0 to the greatest lag of a row, which must not exceed
    `max_lag`. Only the rows in the mask `is_edge` need a lag.
    """
    row_lags = np.zeros(len(is_edge), np.intp)
    column = schema.get_column("lag")
    if column is not None:
        is_missing: Array = column.isna().to_numpy()
        schema.raise_if_any_row(
            is_edge & is_missing, "has no lag. Write 0 for an edge within one time step."
        )
        numbers: Array = pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)
        is_valid = (numbers >= 0) & (numbers == numbers.round())
        schema.raise_if_any_row(
            ~is_missing & ~is_valid,
            "has no lag k >= 0, for an edge from cause(t-k) to effect(t). Use an integer number of "
            "steps, and negate lags that count backward.",
        )
        row_lags[~is_missing] = numbers[~is_missing].clip(max=labels.LAG_BOUND - 1)
    if user_lags is None:
        schema.raise_if_any_row(
            row_lags > max_lag, f"has a lag above the limit of {max_lag:,}. Count lags in steps."
        )
        return np.arange(row_lags.max(initial=0) + 1), row_lags
    lags = np.unique(labels.validate_lags(list(user_lags), "dims="))
    is_listed = np.isin(row_lags, lags)
    schema.raise_if_any_row(
        is_edge & ~is_listed, "has a lag that dims= does not list. Add it there."
    )
    first_lag = int(lags[0])
    return lags, np.where(is_listed, row_lags, first_lag)
