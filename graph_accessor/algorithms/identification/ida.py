"""The local step of IDA: list the sets of parents that a treatment has in the DAGs of a PDAG.

In a DAG, the parents of a treatment determine its effects. So the possible effects in a PDAG need
only the orientations of the treatment's own undirected edges, and not all DAGs. In a CPDAG, an
orientation is possible exactly if it creates no unshielded collider at the treatment (Maathuis,
Kalisch and Bühlmann, 2009). With background knowledge it may still force a cycle, so each candidate
is also checked for a consistent extension.

References
----------
Maathuis, Kalisch and Bühlmann (2009). Estimating high-dimensional intervention effects from
    observational data. Annals of Statistics 37.
"""

from itertools import chain

import numpy as np

from graph_accessor.algorithms.adjacency import AdjacencyLists
from graph_accessor.algorithms.equivalence.meek import apply_meek_rules
from graph_accessor.algorithms.equivalence.pdag import PdagBatch
from graph_accessor.core import marks
from graph_accessor.core.batch import GraphBatch
from graph_accessor.core.edge_array import EdgeArray
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_value
from graph_accessor.utils.types import Array

MAX_LOCAL_ORIENTATIONS = 10_000


def _list_additional_parent_sets(graph: AdjacencyLists, node: int) -> list[tuple[int, ...]] | None:
    """Return the sets of neighbors of `node` that, as parents, create no unshielded collider.

    Return None if there are more than MAX_LOCAL_ORIENTATIONS.
    """
    parent_sets: list[tuple[int, ...]] = [()]
    for neighbor in graph.neighbors[node]:
        adjacent = {*graph.parents[neighbor], *graph.children[neighbor], *graph.neighbors[neighbor]}
        if adjacent.issuperset(graph.parents[node]):
            parent_sets += [
                (*parents, neighbor) for parents in parent_sets if adjacent.issuperset(parents)
            ]
        if len(parent_sets) > MAX_LOCAL_ORIENTATIONS:
            return None
    return parent_sets


def _build_parent_masks(
    batch: GraphBatch, graph_indices: Array, treatment: int
) -> tuple[Array, Array]:
    """List the candidate orientations of the undirected edges of `treatment` in some graphs.

    Return a mask shaped (candidates, nodes) of the neighbors that become parents, and the graph of
    each candidate.
    """
    node_count = batch.node_count
    union_graph = AdjacencyLists.from_batch(batch)
    parent_sets_by_graph = []
    for graph_index in graph_indices.tolist():
        parent_sets = _list_additional_parent_sets(
            union_graph, graph_index * node_count + treatment
        )
        if parent_sets is None:
            raise GraphError(
                f"the undirected edges of {format_value(batch.nodes[treatment])} have more than "
                f"{MAX_LOCAL_ORIENTATIONS:,} orientations. Orient some of them with .causal.orient."
            )
        parent_sets_by_graph.append(parent_sets)
    candidate_graphs = graph_indices.repeat(list(map(len, parent_sets_by_graph)))
    is_parent = np.zeros((len(candidate_graphs), node_count), bool)
    for row, parents in zip(is_parent, chain.from_iterable(parent_sets_by_graph), strict=True):
        row[[parent % node_count for parent in parents]] = True
    return is_parent, candidate_graphs


def enumerate_local_orientations(
    batch: GraphBatch, graph_mask: Array, treatment: int
) -> tuple[GraphBatch, Array]:
    """Copy each graph in `graph_mask` once for each set of parents that `treatment` can have.

    Return the copies, in which the edges of `treatment` are directed, and the index in `batch` of
    the graph from which each was made.
    """
    edges = batch.edges.take(graph_mask[batch.edges.graph_index])
    graph_indices = graph_mask.nonzero()[0]
    if not (edges.mark == marks.UNDIRECTED).any():
        edges = edges.select_graphs(graph_indices)
        return batch.replace_edges(edges, graph_count=len(graph_indices)), graph_indices

    has_undirected_edges = batch.compute_graph_mask(batch.edges.mark == marks.UNDIRECTED)
    is_in_pdag = has_undirected_edges[edges.graph_index]
    oriented_edges = apply_meek_rules(PdagBatch(batch.replace_edges(edges.take(is_in_pdag))))
    batch = batch.replace_edges(EdgeArray.concat([oriented_edges, edges.take(~is_in_pdag)]))
    is_parent, candidate_graphs = _build_parent_masks(batch, graph_indices, treatment)

    # Point the treatment's undirected edges away from it, and then reverse those of its parents.
    edges = batch.edges.select_graphs(candidate_graphs)
    is_incident: Array = (edges.source == treatment) | (edges.target == treatment)
    is_local: Array = is_incident & (edges.mark == marks.UNDIRECTED)
    edges = edges.flip_edges(is_local & (edges.target == treatment))
    edges = edges.flip_edges(is_local & is_parent[edges.graph_index, edges.target])
    edges = edges._replace(mark=np.where(is_local, np.uint8(marks.FORWARD), edges.mark))

    candidates = batch.replace_edges(edges, graph_count=len(candidate_graphs))
    valid_indices = PdagBatch(candidates).is_extendable.nonzero()[0]
    valid_edges = candidates.edges.select_graphs(valid_indices)
    copies = batch.replace_edges(valid_edges, graph_count=len(valid_indices))
    return copies, candidate_graphs[valid_indices]
