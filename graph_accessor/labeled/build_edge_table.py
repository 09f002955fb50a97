"""Convert a batch of graphs to a DataFrame with one row for each edge.

The columns are the stack dims, `cause` and `effect`, and whichever of `lag`, `mark`, `weight`,
`score`, `p_value` and `sign` apply. A *placeholder row* has no effect. It records what no edge
shows: an isolated node, an empty graph, a missing run or the greatest lag.
"""

from collections.abc import Container, Hashable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from graph_accessor.core import marks
from graph_accessor.core.batch import GraphBatch
from graph_accessor.core.edge_array import EdgeArray
from graph_accessor.core.score_detection import P_VALUE_NAME, is_p_value_declaration
from graph_accessor.labeled.edge_schema import COLUMN_ROLES, MISSING_RUN_MARK
from graph_accessor.utils.arrays import indices_to_mask, sort_keys
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_value
from graph_accessor.utils.types import Array

# The labels along each stack dim.
type StackIndexes = Mapping[Hashable, pd.Index]

# The index that stands for NaN in a column of labels.
_NO_LABEL = -1
# The values of the `mark` column: the string of each mark code, and then that of a missing run.
_MARK_LABELS = [*marks.STRING_BY_CODE, MISSING_RUN_MARK]


def sort_edges(batch: GraphBatch, edges: EdgeArray) -> EdgeArray:
    """Sort `edges`, which belong to `batch`, by graph, lag, source and target."""
    keys = edges.to_flat_keys(batch.node_count, batch.lag_count)
    _, order = sort_keys(keys)
    return edges.take(order)


def list_table_edges(batch: GraphBatch) -> EdgeArray:
    """Return the sorted rows of the edge table: each edge once, oriented forward.

    In a weighted graph, feedback has a row for each direction. So does a pair whose two directions
    have different weights, which becomes two directed edges.
    """
    edge_list = batch.to_edge_list()
    edges = edge_list.edges
    if not batch.is_weighted.any():
        return sort_edges(batch, edges.orient_forward())
    is_split = _find_asymmetric_pairs(edge_list)
    edges = edges._replace(mark=np.where(is_split, marks.FORWARD, edges.mark))
    is_weighted_feedback = (edges.mark == marks.FEEDBACK) & batch.is_weighted[edges.graph_index]
    backward_edges = edges.take(is_split | is_weighted_feedback).swap_endpoints()
    edges = sort_edges(batch, EdgeArray.concat([edges.orient_forward(), backward_edges]))
    weights = batch.lookup_values(edges, require_weights=False)
    is_weighted: Array = batch.is_weighted[edges.graph_index]
    return edges._replace(value=np.where(is_weighted, weights, 1.0))


def _list_signed_edges(batch: GraphBatch) -> EdgeArray:
    """Return the rows of `list_table_edges` with their signs, which are NaN where unknown."""
    edges = list_table_edges(batch)
    if edges.value is None:
        # The two directions of feedback have separate signs.
        backward_edges = edges.take(edges.mark == marks.FEEDBACK).swap_endpoints()
        edges = sort_edges(batch, EdgeArray.concat([edges, backward_edges]))
    signs: Array = np.sign(batch.lookup_values(edges, require_weights=False))
    signs[signs == 0] = np.nan
    return edges._replace(sign=signs)


def _find_asymmetric_pairs(edge_list: GraphBatch) -> Array:
    """Return a mask over `edge_list.edges` of the pairs with a different weight in each direction.

    If `two_way` declares what such pairs mean, they are not reported.
    """
    canonical = edge_list.canonical_edges
    if edge_list.two_way:
        return np.zeros(len(canonical.keys), bool)
    edges = edge_list.raw_edges.take(canonical.unequal_rows[:, 0])
    edges = edges.flip_edges(edges.source > edges.target)
    keys = edges.to_flat_keys(edge_list.node_count, edge_list.lag_count)
    return indices_to_mask(canonical.keys.searchsorted(keys), len(canonical.keys))


def _list_scored_edges(batch: GraphBatch) -> EdgeArray | None:
    """Return a row for each pair with an edge score, or None if a `weight` column suffices.

    A `weight` column can hold neither a score of 0 nor the fact that an absent pair has no score,
    and it does not declare scores as the name of a matrix does.
    """
    has_edge_scores = batch.has_edge_scores
    if not has_edge_scores.any():
        return None
    edges = batch.list_edges_with_zero_scores()
    is_declared = batch.score_declaration is not None
    if not (is_declared or batch.has_explicit_scores.any() or (edges.mark == marks.NONE).any()):
        return None
    if not (is_declared or (has_edge_scores | batch.is_missing).all()):
        raise GraphError(
            "the stack mixes graphs with and without edge scores, which one table cannot hold. "
            "Split the stack."
        )
    edge_list = batch.replace_edges(
        edges,
        has_explicit_scores=batch.has_explicit_scores,
        two_way=batch.two_way,
        build_conflict_error=batch.build_conflict_error,
    )
    return edge_list.get_edge_values()


def build_stack_columns(indexes: StackIndexes, graph_indices: Array) -> dict[Hashable, Any]:
    """Return a column for each stack dim, with the labels of the graphs at flat `graph_indices`."""
    if not indexes:
        return {}
    shape = [len(index) for index in indexes.values()]
    indices_by_dim = np.unravel_index(graph_indices, shape)
    return {
        dim: index[indices]
        for (dim, index), indices in zip(indexes.items(), indices_by_dim, strict=True)
    }


def check_no_name_collision(dims: Iterable[Hashable], result_names: Container[Hashable]) -> None:
    """Raise GraphError if one of the stack's `dims` is named like a column or dim of the result."""
    for dim in dims:
        if dim in result_names:
            name = format_value(dim)
            new_name = format_value(f"{dim}_")
            raise GraphError(
                f"the result has its own {name}, and so does the stack. Rename that dim, as with "
                f".rename({{{name}: {new_name}}})."
            )


def build_edge_table(
    batch: GraphBatch,
    indexes: StackIndexes,
    edges: EdgeArray | None = None,
    *,
    include_isolated: bool = False,
) -> pd.DataFrame:
    """Return the table of `.causal.edges()`.

    Parameters
    ----------
    batch
        The graphs.
    indexes
        The labels along each stack dim; empty for a single graph.
    edges
        The rows to list. By default, the edges or the edge scores of `batch`.
    include_isolated
        Whether to add placeholder rows for isolated nodes, empty graphs and the greatest lag, so
        that parsing the table restores the graphs. A missing run always has a placeholder row,
        since it would otherwise be parsed as an empty graph.
    """
    has_scores = False
    if edges is None:
        edges = _list_scored_edges(batch)
        has_scores = edges is not None
    if edges is None:
        edges = _list_signed_edges(batch) if batch.has_sign_column else list_table_edges(batch)

    if include_isolated:
        placeholder_graphs, isolated_nodes = _list_placeholder_rows(batch, edges)
    else:
        placeholder_graphs = batch.is_missing.nonzero()[0]
        isolated_nodes = edges.source[:0]
    no_labels = np.full(len(placeholder_graphs), _NO_LABEL)
    graph_indices = np.concatenate((edges.graph_index, placeholder_graphs))
    row_order: Array | slice = slice(None)
    if len(placeholder_graphs) and batch.graph_count > 1:
        row_order = graph_indices.argsort(kind="stable")

    def build_column(labels: Any, edge_indices: Array, placeholder_indices: Array) -> pd.Index:
        indices = np.concatenate((edge_indices, placeholder_indices))
        return _take_labels(pd.Index(labels), indices[row_order])

    placeholder_causes = no_labels.copy()
    placeholder_causes[: len(isolated_nodes)] = isolated_nodes
    columns: dict[Hashable, Any] = {
        "cause": build_column(batch.nodes, edges.source, placeholder_causes),
        "effect": build_column(batch.nodes, edges.target, no_labels),
    }
    if batch.lags is not None:
        placeholder_lags = no_labels
        if include_isolated:
            placeholder_lags = np.full(len(placeholder_graphs), len(batch.lags) - 1)
        lag_indices = batch.lags.searchsorted(edges.lag)
        columns["lag"] = build_column(batch.lags, lag_indices, placeholder_lags)

    # A table of edge scores shows only the marks that a number cannot express.
    requires_mark: Array = marks.REQUIRES_MARK_STRING.take(edges.mark)
    if not has_scores or batch.is_missing.any() or requires_mark.any():
        edge_marks: Array = edges.mark
        if has_scores:
            edge_marks = np.where(requires_mark, edges.mark, marks.NONE)
        placeholder_marks = no_labels.copy()
        placeholder_marks[batch.is_missing[placeholder_graphs]] = len(_MARK_LABELS) - 1
        columns["mark"] = build_column(_MARK_LABELS, edge_marks, placeholder_marks)

    no_values = np.full(len(placeholder_graphs), np.nan)
    score_header = P_VALUE_NAME if is_p_value_declaration(batch.score_declaration) else "score"
    value_header = score_header if has_scores else "weight"
    for header, values in ((value_header, edges.value), ("sign", edges.sign)):
        if values is not None:
            columns[header] = np.concatenate((values, no_values))[row_order]
    check_no_name_collision(indexes, COLUMN_ROLES)
    stack_columns = build_stack_columns(indexes, graph_indices[row_order])
    return pd.DataFrame(stack_columns | columns, copy=False)


def _take_labels(labels: pd.Index, indices: Array) -> pd.Index:
    """Return `labels` at `indices`, with NaN where the index is `_NO_LABEL`."""
    if indices.min(initial=0) >= 0:
        return labels.take(indices, allow_fill=False)
    # The object dtype keeps integer labels from becoming floats.
    if labels.dtype.kind != "O":
        labels = labels.astype(object)
    return labels.take(indices, allow_fill=True, fill_value=np.nan)


def _list_placeholder_rows(batch: GraphBatch, edges: EdgeArray) -> tuple[Array, Array]:
    """Return the graph index of each placeholder row, and the nodes that the first rows name."""
    endpoints = np.concatenate((edges.source, edges.target))
    named_nodes = np.flatnonzero(~indices_to_mask(endpoints, batch.node_count))
    max_lag = batch.lag_count - 1
    if not len(named_nodes) and max_lag > 0 and max_lag not in edges.lag:
        # One placeholder row, on any node, must record the greatest lag.
        named_nodes = np.arange(min(batch.node_count, 1))
    empty_graphs = np.flatnonzero(~indices_to_mask(edges.graph_index, batch.graph_count))
    # The rows that name nodes belong to the first graph, which then needs no other placeholder.
    if len(named_nodes) or not batch.node_count:
        empty_graphs = empty_graphs[empty_graphs > 0]
    first_graph = np.zeros(len(named_nodes), np.intp)
    return np.concatenate((first_graph, empty_graphs)), named_nodes
