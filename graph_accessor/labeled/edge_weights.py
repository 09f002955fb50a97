"""List a graph's edges with its own weights, or with those of a second graph (`weights=`)."""

import numpy as np
import pandas as pd
import xarray as xr

from graph_accessor.core import marks
from graph_accessor.core.batch import GraphBatch
from graph_accessor.core.edge_array import EdgeArray
from graph_accessor.labeled.alignment import align_nodes, align_stacks
from graph_accessor.labeled.build_edge_table import build_edge_table, list_table_edges, sort_edges
from graph_accessor.labeled.graph import Graph, LabeledGraph
from graph_accessor.labeled.parse_matrix import parse_graph
from graph_accessor.utils.types import Array


def align_weights(graph: LabeledGraph, weights: Graph) -> tuple[GraphBatch, Array]:
    """Align `weights`, a single graph or a stack over some dims of `graph`, with `graph`.

    Return the weights as a batch and, for each graph in the flat order of `graph`, the index of
    its weights in that batch.
    """
    _, aligned = align_stacks(align_nodes(graph, parse_graph(weights, "weights")))
    can_broadcast = set(aligned.dims) <= set(graph.dims)
    batch = aligned.to_batch() if can_broadcast else aligned.to_single_batch("weights=")
    flat_indices = np.arange(batch.graph_count).reshape(*aligned.sizes.values(), -1)[..., 0]
    variable = xr.Variable(aligned.dims, flat_indices)
    return batch, variable.set_dims(graph.sizes).values.ravel()  # type: ignore[no-untyped-call]


def list_weighted_edges(graph: LabeledGraph, weights: Graph | None) -> EdgeArray:
    """Return the rows of `list_table_edges`, or the edges of `graph` with values from `weights`.

    With `weights`, feedback has a row for each direction, and an edge that `weights` lacks has the
    value 0, or NaN if `weights` holds edge scores.
    """
    batch = graph.to_batch()
    if weights is None:
        return list_table_edges(batch)
    weight_batch, weight_index = align_weights(graph, weights)
    edges = batch.edges.orient_forward()
    backward_edges = edges.take(edges.mark == marks.FEEDBACK).swap_endpoints()
    edges = sort_edges(batch, EdgeArray.concat([edges, backward_edges]))
    query_edges = edges._replace(graph_index=weight_index[edges.graph_index])
    values = weight_batch.lookup_values(query_edges)
    has_scores: Array = weight_batch.has_explicit_scores[query_edges.graph_index]
    is_zero: Array = np.isnan(values) & ~has_scores
    return edges._replace(value=np.where(is_zero, 0, values))


def graph_to_edge_table(
    graph: LabeledGraph, weights: Graph | None = None, *, include_isolated: bool = False
) -> pd.DataFrame:
    """Return the table of `build_edge_table`, optionally with the values of the graph `weights`."""
    edges = None if weights is None else list_weighted_edges(graph, weights)
    return build_edge_table(
        graph.to_batch(), graph.indexes, edges, include_isolated=include_isolated
    )
