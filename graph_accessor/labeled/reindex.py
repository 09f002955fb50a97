"""Reindex graphs to given nodes, and `ga.align`, which reindexes them to common ones."""

from functools import partial
from typing import Literal

import numpy as np
import pandas as pd

from graph_accessor.core.batch import GraphBatch
from graph_accessor.core.edge_array import RectangleAxes
from graph_accessor.core.preconditions import PreconditionFailure
from graph_accessor.labeled import labels
from graph_accessor.labeled.apply import get_nullable_dtype, transform_graph, wrap_unary_kernel
from graph_accessor.labeled.graph import Graph, LabeledGraph
from graph_accessor.labeled.parse_matrix import parse_graph
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_labels
from graph_accessor.utils.types import Array
from graph_accessor.utils.validation import check_option


def _run_reindex_kernel(
    new_indices: Array, nodes: pd.Index, batch: GraphBatch
) -> tuple[GraphBatch, list[PreconditionFailure]]:
    return batch.reindex_nodes(new_indices, nodes), []


def _reindex_axes(axes: RectangleAxes, new_indices: Array, node_count: int) -> RectangleAxes | None:
    """Return the sorted axes of a reindexed rectangle, or None if it must become square.

    A rectangle can have neither an empty axis nor a node that is on no axis.
    """
    row_nodes = new_indices[axes[0]]
    column_nodes = new_indices[axes[1]]
    row_nodes = np.sort(row_nodes[row_nodes >= 0])
    column_nodes = np.sort(column_nodes[column_nodes >= 0])
    has_all_nodes = len(np.union1d(row_nodes, column_nodes)) == node_count
    if has_all_nodes and len(row_nodes) and len(column_nodes):
        return row_nodes, column_nodes
    return None


def reindex_graph(graph: LabeledGraph, nodes: pd.Index) -> Graph:
    """Return `graph` on `nodes`, in their order. A node that it lacks has no edges or scores."""
    new_indices = labels.get_indexer(graph.nodes, nodes)
    axes = None
    if graph.rectangle_axes is not None:
        axes = _reindex_axes(graph.rectangle_axes, new_indices, len(nodes))
    kernel = wrap_unary_kernel("align", partial(_run_reindex_kernel, new_indices, nodes))
    dtype = get_nullable_dtype(graph)
    return transform_graph(
        kernel,
        [graph],
        dtype,
        nodes=nodes,
        rectangle_axes=axes,
        score_declaration=graph.score_declaration,
    )


def align(*graphs: Graph, join: Literal["outer", "inner"] = "outer") -> tuple[Graph, ...]:
    """Reindex graphs to the same nodes in the same order.

    Parameters
    ----------
    *graphs : DataFrame or DataArray
        Adjacency matrices, stacks or edge tables. Nodes are matched by label.
    join : {"outer", "inner"}, default "outer"
        With "outer", the nodes are those of any graph, in order of appearance. A node that a graph
        lacks is isolated in it, or has NaN if the graph holds edge scores. With "inner", the nodes
        are those of every graph, in the order of the first, and the edges of other nodes are
        dropped.

    Returns
    -------
    tuple of DataFrame or DataArray
        Each graph in the form of its input. The tuple is empty if there are no `graphs`.

    Raises
    ------
    GraphError
        If `join` is "inner" and the graphs have no node in common.

    Examples
    --------
    >>> a, b = ga.align(ga.graph([("x", "y")]), ga.graph([("y", "z")]), join="outer")
    >>> list(b.index)
    ['x', 'y', 'z']
    """
    check_option("join", join, ("outer", "inner"))
    parsed = [parse_graph(graph, f"graph {number}") for number, graph in enumerate(graphs, 1)]
    if not parsed:
        return ()
    nodes = parsed[0].nodes
    for graph in parsed[1:]:
        if join == "inner":
            nodes = nodes[labels.get_indexer(nodes, graph.nodes) >= 0]
        else:
            nodes = nodes.append(graph.nodes[labels.get_indexer(graph.nodes, nodes) < 0])
    if join == "inner" and nodes.empty:
        raise GraphError(
            "the graphs have no node in common: the first has "
            f"{format_labels(parsed[0].nodes, 4)}, the last {format_labels(parsed[-1].nodes, 4)}. "
            "Rename them."
        )
    return tuple(reindex_graph(graph, nodes) for graph in parsed)
