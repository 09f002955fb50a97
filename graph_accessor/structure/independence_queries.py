"""m-separation queries and implied conditional independences, in terms of node labels."""

from collections.abc import Hashable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from graph_accessor.algorithms.equivalence.mag import RepresentativeAdmgs
from graph_accessor.algorithms.identification.separation import (
    NodeSets,
    are_m_separated,
    find_separable_pairs,
)
from graph_accessor.core.batch import GraphBatch
from graph_accessor.core.preconditions import PreconditionFailure, compute_valid_mask
from graph_accessor.labeled.apply import apply_kernel, apply_scalar_kernel, wrap_unary_kernel
from graph_accessor.labeled.build_edge_table import check_no_name_collision
from graph_accessor.labeled.graph import LabeledGraph
from graph_accessor.labeled.labels import NodeSelection, resolve_node_sets
from graph_accessor.labeled.table_results import apply_table_kernel
from graph_accessor.utils.arrays import find_first_true, mark_run_starts, to_object_array
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_labels, format_value
from graph_accessor.utils.types import Array

QUERY_COLUMNS = ("a", "b", "given")


def _resolve_queries(
    columns: list[list[Any]], nodes: pd.Index, row_labels: pd.Index | None
) -> list[NodeSets]:
    """Convert the labels of some queries to node indices, and validate them.

    `columns` has one list for each of QUERY_COLUMNS, with a label or a collection of labels for
    each query. `row_labels` names the queries in messages, and is None for a single query.
    """

    def format_location(row: int) -> str:
        return "" if row_labels is None else f" in row {format_value(row_labels[row])}"

    query_count = len(columns[0])
    node_sets = [resolve_node_sets(column, nodes) for column in columns]
    for name, (_, rows) in zip(("a", "b"), node_sets[:2], strict=True):
        empty_row = find_first_true(np.bincount(rows, minlength=query_count) == 0)
        if empty_row is not None:
            raise GraphError(
                f"{name} must have at least one node, got none{format_location(empty_row)}."
            )

    node_count = max(len(nodes), 1)
    keys: Array = np.concatenate([rows * node_count + indices for indices, rows in node_sets])
    keys.sort()
    duplicate = find_first_true(~mark_run_starts(keys))
    if duplicate is not None:
        row, node = divmod(int(keys[duplicate]), node_count)
        raise GraphError(
            f"{format_value(nodes[node])} is in more than one of a, b and given"
            f"{format_location(row)}, which must be disjoint. Keep it in one."
        )
    return node_sets


def _compute_separation(
    queries: list[NodeSets], result_shape: tuple[int, ...], batch: GraphBatch
) -> tuple[Array, list[PreconditionFailure]]:
    """Answer `queries` in each graph. `result_shape` is () for one query, and else (queries,)."""
    representatives = RepresentativeAdmgs(batch)
    query_count = result_shape[0] if result_shape else 1
    is_separated = are_m_separated(representatives, queries, query_count)
    failures = representatives.find_query_failures()
    return is_separated.reshape(batch.graph_count, *result_shape), failures


def query_separation(
    graph: LabeledGraph, a: NodeSelection | pd.DataFrame, b: NodeSelection, given: NodeSelection
) -> Any:
    """Return whether `given` separates `a` from `b` in each graph.

    If `a` is a table with the QUERY_COLUMNS, each of its rows is a query. The result is then a
    Series for one graph, and has a "query" dim for a stack.
    """
    if not isinstance(a, pd.DataFrame):
        queries = _resolve_queries([[a], [b], [given]], graph.nodes, None)
        kernel = partial(_compute_separation, queries, ())
        return apply_scalar_kernel("is_separated", kernel, graph, np.float32)
    if (
        b is not None
        or len(resolve_node_sets([given], graph.nodes)[0])
        or not set(QUERY_COLUMNS).issubset(a.columns)
    ):
        raise GraphError(
            "a table of queries must be the only argument, and have the columns 'a', 'b' and "
            f"'given'; this one has {format_labels(a.columns)}."
        )
    return _query_separation_table(graph, a)


def _query_separation_table(graph: LabeledGraph, table: pd.DataFrame) -> pd.Series | xr.DataArray:
    """Answer each row of `table`, which has the QUERY_COLUMNS."""
    columns = [table[name].tolist() for name in QUERY_COLUMNS]
    queries = _resolve_queries(columns, graph.nodes, table.index)
    result_shape = (len(table),)
    kernel = wrap_unary_kernel("is_separated", partial(_compute_separation, queries, result_shape))
    result = apply_kernel(kernel, [graph], result_shape, np.float32)
    if not graph.dims:
        return pd.Series(np.asarray(result.values, bool), index=table.index, name="is_separated")
    check_no_name_collision(graph.dims, ["query"])
    coords = result.coords | {"query": table.index.to_flat_index().rename("query")}
    return xr.DataArray(
        result.values, coords=coords, dims=(*result.dims, "query"), name="is_separated"
    )


def _compute_implication_rows(
    batch: GraphBatch,
) -> tuple[Array, dict[Hashable, Any], list[PreconditionFailure]]:
    """Return the graph index of each implied independence, the QUERY_COLUMNS, and the failures."""
    representatives = RepresentativeAdmgs(batch)
    failures = representatives.find_query_failures()
    # These nodes are numbered across the batch, as `graph index * node_count + node index`.
    starts, ends, separator_pairs, separator_nodes = find_separable_pairs(
        representatives, compute_valid_mask(failures, batch.graph_count)
    )
    node_count = max(batch.node_count, 1)
    order = separator_pairs.argsort(kind="stable")
    node_labels = to_object_array(batch.nodes.tolist())
    separator_labels = node_labels[separator_nodes[order] % node_count].tolist()
    boundaries = separator_pairs[order].searchsorted(np.arange(len(starts) + 1)).tolist()
    separators: list[object] = [
        separator_labels[start:stop] for start, stop in pairwise(boundaries)
    ]
    columns: dict[Hashable, Any] = {
        "a": batch.nodes[starts % node_count],
        "b": batch.nodes[ends % node_count],
        "given": to_object_array(separators),
    }
    return starts // node_count, columns, failures


def build_implication_table(graph: LabeledGraph) -> pd.DataFrame:
    """Return a row with a minimal separator for each pair of observed nodes that has one."""
    return apply_table_kernel("implications", _compute_implication_rows, graph)
