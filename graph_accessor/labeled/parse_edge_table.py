"""Parse a DataFrame with one row for each edge into a `LabeledGraph`.

`edge_schema` decides which column has which role, and `parse_edge_columns` converts the columns to
arrays. This module checks them against each other and builds the batch. A row without an effect is
not an edge: it only names a node, a graph or a lag.
"""

from collections.abc import Hashable, Iterable, Mapping
from functools import partial
from math import prod
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from graph_accessor.core import marks
from graph_accessor.core.batch import GraphBatch
from graph_accessor.core.edge_array import EdgeArray
from graph_accessor.core.edge_list_batch import EdgeListBatch
from graph_accessor.core.matrix_batch import BLOCK_ENTRY_COUNT
from graph_accessor.core.options import TwoWay
from graph_accessor.core.rectangular_matrix_batch import RectangularMatrixBatch
from graph_accessor.core.score_detection import P_VALUE_COLUMN, has_score_column
from graph_accessor.labeled.edge_schema import (
    MISSING_RUN_CODE,
    ColumnRoles,
    EdgeTableSchema,
    resolve_column_roles,
)
from graph_accessor.labeled.graph import LabeledGraph
from graph_accessor.labeled.multi_index import move_levels_to_columns
from graph_accessor.labeled.parse_edge_columns import (
    EndpointCodes,
    is_long_table,
    parse_endpoints,
    parse_graph_indices,
    parse_lags,
    parse_marks,
    parse_values,
)
from graph_accessor.utils.arrays import indices_to_mask, sort_unique
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.types import Array

# The `dims=` argument: the headers of the stack dims, optionally with all the labels of each.
type StackDimsOption = str | Iterable[Hashable] | Mapping[Any, Iterable[Hashable] | None] | None

MAX_LAG = 10_000
# A long table of edge scores is stored as a matrix if it fills this fraction of the entries.
_MIN_MATRIX_DENSITY = 1 / 8


def normalize_dims(dims: StackDimsOption) -> dict[Any, Any]:
    """Convert `dims=` to a dict from each dim to its labels, or to None if they are not listed."""
    if dims is None:
        return {}
    if isinstance(dims, Mapping):
        return dict(dims)
    return dict.fromkeys([dims] if isinstance(dims, str) else dims)


def parse_edge_table(
    table: pd.DataFrame,
    nodes: Iterable[Hashable] | None = None,
    dims: StackDimsOption = None,
    columns: ColumnRoles = None,
    weight: Hashable | None = None,
    two_way: TwoWay | None = None,
    display_name: str = "graph",
    default_mark: int = marks.UNMARKED,
) -> LabeledGraph:
    """Parse `table` into a graph or a stack in edge-table form.

    `display_name` names it in messages, and an edge without a mark gets the code `default_mark`.
    The other parameters are those of `ga.from_edges`.
    """
    labels_by_dim = normalize_dims(dims)
    if table.shape == (0, 0):
        # pandas gives a list without edges no columns.
        table = pd.DataFrame(columns=[*labels_by_dim, "cause", "effect"])
        columns = weight = None
    user_headers = [*labels_by_dim, *(columns.values() if isinstance(columns, Mapping) else ())]
    table, index_dims = move_levels_to_columns(table, user_headers, display_name)
    labels_by_dim = dict.fromkeys(index_dims) | labels_by_dim
    user_lags = labels_by_dim.pop("lag", None)
    user_roles = resolve_column_roles(columns, weight, table.columns)
    schema = EdgeTableSchema.from_table(table, list(labels_by_dim), user_roles)
    node_labels, causes, effects = parse_endpoints(schema, nodes)

    batch: GraphBatch | None = None
    indexes: dict[Hashable, pd.Index] = {}
    if not labels_by_dim and user_lags is None:
        batch = _build_score_matrix_batch(schema, node_labels, causes, effects, display_name)
    if batch is None:
        indexes, graph_index = parse_graph_indices(schema, labels_by_dim)
        graph_count = prod(map(len, indexes.values()))
        rows = EdgeArray(
            graph_index=graph_index,
            lag=np.zeros(len(graph_index), np.intp),
            source=causes.to_node_indices(),
            target=effects.to_node_indices(),
            mark=parse_marks(schema),
        )
        if default_mark != marks.UNMARKED:
            rows.mark[(rows.mark == marks.UNMARKED) & (rows.target >= 0)] = default_mark
        batch = _build_edge_list_batch(
            schema, rows, node_labels, graph_count, user_lags, two_way, display_name
        )
        if not indexes and batch.is_missing.any():
            raise GraphError(f"the {display_name} is marked as a missing run. List its edges.")
    batch.score_declaration = P_VALUE_COLUMN if schema.has_p_values else None
    batch.has_sign_column = "sign" in schema.header_by_role
    return LabeledGraph(
        stored_adjacency=None,
        nodes=node_labels,
        lags=batch.lags,
        dims=tuple(indexes),
        coords={dim: xr.Variable((dim,), index) for dim, index in indexes.items()},
        display_name=display_name,
        stored_batch=batch,
        allows_implicit_nodes=nodes is None,
        score_declaration=batch.score_declaration,
    )


def _build_score_matrix_batch(
    schema: EdgeTableSchema,
    nodes: pd.Index,
    causes: EndpointCodes,
    effects: EndpointCodes,
    display_name: str,
) -> GraphBatch | None:
    """Store a long table that scores most pairs as a matrix, which saves time and memory.

    Return None for any other table, and for one that the general parser must validate.
    """
    score_column = schema.get_column("score")
    if score_column is None or score_column.dtype.kind != "f":
        return None
    if schema.header_by_role.keys() != {"cause", "effect", "score"}:
        return None
    axes = causes.node_by_code, effects.node_by_code
    cause_count = len(causes.node_by_code)
    effect_count = len(effects.node_by_code)
    entry_count = cause_count * effect_count
    row_count = len(score_column)
    if not is_long_table(row_count) or row_count < _MIN_MATRIX_DENSITY * entry_count:
        return None
    has_missing_label = any(array.min() < 0 for array in (*axes, causes.codes, effects.codes))
    if has_missing_label or any(len(sort_unique(axis)) < len(axis) for axis in axes):
        return None
    scores = score_column.to_numpy(float)
    entries = np.full(entry_count, np.nan)
    for start in range(0, row_count, BLOCK_ENTRY_COUNT):
        block = slice(start, start + BLOCK_ENTRY_COUNT)
        # The codes are 32-bit, and the flat indices need not fit.
        flat_indices = causes.codes[block] * np.intp(effect_count) + effects.codes[block]
        entries[flat_indices] = scores[block]
    # A missing score, an infinite score or a duplicated pair leaves fewer finite entries than rows.
    if np.isfinite(entries).sum() != row_count:
        return None
    matrix = entries.reshape(cause_count, effect_count)
    return RectangularMatrixBatch.from_scores(matrix, axes, nodes, display_name)


def _build_edge_list_batch(
    schema: EdgeTableSchema,
    rows: EdgeArray,
    nodes: pd.Index,
    graph_count: int,
    user_lags: Any,
    two_way: TwoWay | None,
    display_name: str,
) -> GraphBatch:
    """Add the values and lags to `rows`, validate them, and keep the rows that list a pair.

    `rows` has an element for every row of the table. Its marks are modified in place.
    """
    is_missing_marker = rows.mark == MISSING_RUN_CODE
    is_pair = (rows.target >= 0) & ~is_missing_marker
    has_mark = rows.mark < marks.UNMARKED
    has_scores = has_score_column(schema.header_by_role)
    values, signs = parse_values(schema, is_pair, has_mark, rows.graph_index, graph_count)
    _check_endpoints(schema, rows, has_mark, values)
    if values is not None and has_scores:
        is_pair &= ~np.isnan(values)
    elif values is not None:
        rows.mark[(values == 0) & ~has_mark] = marks.NONE

    lags = None
    if "lag" in schema.header_by_role or user_lags is not None:
        is_edge = is_pair & (rows.mark != marks.NONE)
        lags, row_lags = parse_lags(schema, is_edge, user_lags, MAX_LAG)
        rows = rows._replace(lag=row_lags)
        # The code of a missing run is out of range for the lookup, so other rows get the code 0.
        is_valid_lagged: Array = marks.IS_VALID_LAGGED[rows.mark * is_pair]
        schema.raise_if_any_row(
            is_pair & (row_lags > 0) & has_mark & ~is_valid_lagged,
            "is lagged, so it must point at its effect: '-->', 'o->' or '<->'.",
        )
    is_missing_run = indices_to_mask(rows.graph_index[is_missing_marker], graph_count)
    if is_missing_run.any():
        schema.raise_if_any_row(
            is_pair & is_missing_run[rows.graph_index],
            "is an edge of a run that is marked as missing. Drop one of them.",
        )

    edges = rows._replace(value=values, sign=signs).take(is_pair)
    if "sign" in schema.header_by_role and not schema.has_numeric_column:
        edges = _clear_conflicting_signs(edges, len(nodes))
    if two_way is None and (has_scores or schema.has_feedback):
        two_way = "feedback"
    return EdgeListBatch(
        edges,
        nodes,
        graph_count,
        lags,
        display_name,
        has_explicit_scores=has_scores & ~is_missing_run,
        is_missing=is_missing_run,
        two_way=two_way,
        build_conflict_error=partial(_build_conflict_error, schema, is_pair),
    )


def _check_endpoints(
    schema: EdgeTableSchema, rows: EdgeArray, has_mark: Array, values: Array | None
) -> None:
    """Raise GraphError for a row without a cause, or with edge attributes but without an effect."""
    has_attributes = has_mark
    if values is not None:
        # A row that only names a node may have the value 0, 1 or NaN.
        has_attributes = has_mark | ((abs(values) > 0) & (values != 1))
    has_effect = rows.target >= 0
    schema.raise_if_any_row(
        (~has_effect & has_attributes) | (has_effect & (rows.source < 0)),
        "has only one endpoint. Give both its cause and its effect, or remove it.",
    )


def _build_conflict_error(
    schema: EdgeTableSchema, is_pair: Array, first_edge: int, second_edge: int
) -> GraphError:
    """Return the error for two contradictory edges, which are indices among the rows `is_pair`."""
    row_indices = np.flatnonzero(is_pair)
    first_row = schema.format_row(int(row_indices[first_edge]))
    second_row = schema.format_row(int(row_indices[second_edge]))
    return GraphError(
        f"{first_row} and {second_row} list the same pair in conflict. If they belong to different "
        "graphs, add a column that identifies the graph and name it in dims=. If opposite edges "
        "are both intended, write '<=>' or '---', or pass two_way='feedback' or 'undirected' to "
        "ga.read or ga.from_edges. Otherwise drop one."
    )


def _clear_conflicting_signs(edges: EdgeArray, node_count: int) -> EdgeArray:
    """Set the value of an edge to NaN if it is listed with both signs.

    Reference networks list a regulator that can both activate and repress in this way.
    """
    signs = edges.value
    assert signs is not None
    lag_count = int(edges.lag.max(initial=0)) + 1
    keys = edges.to_flat_keys(node_count, lag_count)
    conflicting_keys = np.intersect1d(keys[signs > 0], keys[signs < 0])
    is_conflicting = np.isin(keys, conflicting_keys)
    return edges._replace(value=np.where(is_conflicting, np.nan, signs))
