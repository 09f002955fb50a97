"""Order nodes for the rows of a heatmap and the layers of a network plot."""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np
import pandas as pd
lazy from scipy.cluster.hierarchy import leaves_list, linkage
lazy from scipy.spatial.distance import squareform

from graph_accessor.algorithms.adjacency import AdjacencyLists
from graph_accessor.algorithms.cycles import break_cycles
from graph_accessor.core import marks
from graph_accessor.core.dense_conversion import to_mark_matrix, to_weight_matrix
from graph_accessor.labeled.labels import get_indexer_or_raise, validate_labels
from graph_accessor.plots.panels import Panel
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_labels
from graph_accessor.utils.types import Array
from graph_accessor.utils.validation import check_option

# "topological", "cluster", all node labels in order, or None for the order of the graph.
type NodeOrder = str | Iterable[Hashable] | None

MAX_CLUSTERED_NODES = 3000


def compute_causal_order(node_count: int, edges: Array, strengths: Array) -> Array:
    """Return the node indices with causes before their effects.

    `edges` has shape (edge_count, 2), with a source and a target in each row. Self-loops are
    ignored. In a cycle, the edges with the lowest `strengths` point backward.
    """
    is_proper_edge = edges[:, 0] != edges[:, 1]
    sources, targets = edges[is_proper_edge].T
    is_kept = break_cycles(node_count, (sources, targets), strengths[is_proper_edge])
    dag = AdjacencyLists(node_count, (sources[is_kept], targets[is_kept]))
    return np.array(dag.topological_order, np.intp)


def _sum_edge_strengths(node_count: int, panels: Sequence[Panel]) -> Array:
    """Return the matrix of absolute weights, summed over lags and panels.

    A comparison contributes its truth. A bidirected edge counts as 1 in both directions.
    """
    total = np.zeros((node_count, node_count))
    for panel in panels:
        if panel.batch is None:
            continue
        strengths: Array = abs(to_weight_matrix(panel.batch)[0].astype(float))
        strengths = np.nan_to_num(strengths)
        if panel.batch.has_non_numeric_marks:
            is_bidirected: Array = to_mark_matrix(panel.batch)[0] == marks.BIDIRECTED
            strengths = np.maximum(strengths, is_bidirected)
        total += strengths.sum(axis=0)
    return total


def _order_topologically(strengths: Array) -> Array:
    """Return the causal order in which each pair points in its stronger direction."""
    net_strengths = strengths - strengths.T
    is_stronger = net_strengths > 0
    edges = np.argwhere(is_stronger)
    return compute_causal_order(len(strengths), edges, net_strengths[is_stronger])


def _order_by_clustering(strengths: Array) -> Array:
    """Return the leaf order of average linkage on the cosine distance between neighborhoods."""
    node_count = len(strengths)
    if node_count > MAX_CLUSTERED_NODES:
        raise GraphError(
            f"order='cluster' supports at most {MAX_CLUSTERED_NODES:,} nodes, got {node_count:,}. "
            "Use order='topological' or a list of the nodes."
        )
    if node_count < 3:
        return np.arange(node_count)
    neighborhoods = (strengths + strengths.T) / (strengths.max() or 1)
    # Each node is its own neighbor, which makes adjacent nodes similar and no row zero.
    self_strengths = np.where(neighborhoods.any(axis=1), neighborhoods.max(axis=1), 1)
    np.fill_diagonal(neighborhoods, self_strengths)
    # Scale by the maximum first, so that the norm of tiny weights does not underflow.
    neighborhoods /= neighborhoods.max(axis=1, keepdims=True)
    neighborhoods /= np.linalg.norm(neighborhoods, axis=1, keepdims=True)
    distances = squareform(1 - neighborhoods @ neighborhoods.T, checks=False).clip(0)
    return np.asarray(leaves_list(linkage(distances, "average")))


def resolve_node_order(order: NodeOrder, nodes: pd.Index, panels: Sequence[Panel]) -> Array | None:
    """Return the indices of `nodes` in the requested `order`, or None if `order` is None."""
    if order is None:
        return None
    if isinstance(order, str) or not isinstance(order, Iterable):
        check_option("order", order, ("topological", "cluster"))
        strengths = _sum_edge_strengths(len(nodes), panels)
        if order == "topological":
            return _order_topologically(strengths)
        return _order_by_clustering(strengths)
    node_indices = get_indexer_or_raise(validate_labels(order, "order="), nodes)
    omitted_nodes = nodes.delete(node_indices)
    if len(omitted_nodes):
        raise GraphError(
            f"order= omits {format_labels(omitted_nodes)}. List every node, or plot a subgraph "
            "with .causal.subgraph(nodes).causal.heatmap()."
        )
    return node_indices
