"""Meek's rules, which orient the edges on which all consistent extensions of a PDAG agree.

The edge a --- b becomes a --> b in each of these cases, since b --> a would force a directed cycle
or an additional unshielded collider:

    R1   c --> a, with c and b not adjacent.
    R2   a --> c --> b.
    R3   a --- c --> b and a --- d --> b, with c and d not adjacent.
    R4   a --- c --> d --> b, with c and b not adjacent, and a and d adjacent.

A worklist holds the nodes whose undirected edges must be checked again. The graphs of a batch are
processed together, as their disjoint union.

References
----------
Meek (1995). Causal inference and causal explanation with background knowledge. UAI.
"""

from itertools import combinations

import numpy as np

from graph_accessor.algorithms.adjacency import AdjacencyLists
from graph_accessor.algorithms.equivalence.pdag import PdagBatch
from graph_accessor.core import marks
from graph_accessor.core.edge_array import EdgeArray

_MARK_BY_DIRECTION_BITS = np.array([marks.UNDIRECTED, marks.FORWARD, marks.BACKWARD])


class _MutablePdag:
    """The adjacency sets of the `nodes` of a PDAG that have an undirected edge.

    Attributes
    ----------
    parents, children
        The other ends of each node's directed edges.
    neighbors
        The other ends of its undirected edges.
    adjacent
        The union of the three, which orienting an edge does not change.
    """

    def __init__(self, graph: AdjacencyLists, nodes: set[int]) -> None:
        self.parents = {node: set(graph.parents[node]) for node in nodes}
        self.children = {node: set(graph.children[node]) for node in nodes}
        self.neighbors = {node: set(graph.neighbors[node]) for node in nodes}
        self.adjacent = {
            node: self.parents[node] | self.children[node] | self.neighbors[node] for node in nodes
        }

    def is_direction_forced(self, a: int, b: int) -> bool:
        """Return whether a rule orients a --- b as a --> b. Names are as in the rules above."""
        parents_of_b = self.parents[b]
        adjacent_to_b = self.adjacent[b]
        if not self.parents[a] <= adjacent_to_b:  # R1
            return True
        if not self.children[a].isdisjoint(parents_of_b):  # R2
            return True
        shared_nodes = self.neighbors[a] & parents_of_b
        if any(c not in self.adjacent[d] for c, d in combinations(shared_nodes, 2)):  # R3
            return True
        candidates_for_d = parents_of_b & self.adjacent[a]
        return bool(candidates_for_d) and any(  # R4
            not self.children[c].isdisjoint(candidates_for_d)
            for c in self.neighbors[a] - adjacent_to_b - {b}
        )

    def orient_edge(self, cause: int, effect: int) -> None:
        """Replace cause --- effect by cause --> effect."""
        self.neighbors[cause].remove(effect)
        self.neighbors[effect].remove(cause)
        self.children[cause].add(effect)
        self.parents[effect].add(cause)


def apply_meek_rules(pdags: PdagBatch) -> EdgeArray:
    """Return `pdags.edges`, with every edge oriented on which all consistent extensions agree.

    A graph without a consistent extension is returned unchanged.
    """
    edges = pdags.edges
    if not pdags.is_undirected.any():
        return edges
    # No rule applies to a CPDAG.
    is_graph_incomplete = pdags.is_extendable & ~pdags.is_cpdag
    edge_indices = (pdags.is_undirected & is_graph_incomplete[edges.graph_index]).nonzero()[0]
    all_sources, all_targets = edges.to_union_indices(pdags.batch.node_count)
    sources = all_sources[edge_indices].tolist()
    targets = all_targets[edge_indices].tolist()

    worklist = {*sources, *targets}
    graph = _MutablePdag(pdags.adjacency_lists, worklist)
    while worklist:
        node = worklist.pop()
        oriented_neighbors = []
        for neighbor in list(graph.neighbors[node]):
            for cause, effect in ((node, neighbor), (neighbor, node)):
                if graph.is_direction_forced(cause, effect):
                    graph.orient_edge(cause, effect)
                    oriented_neighbors.append(neighbor)
                    break
        if oriented_neighbors:
            # An orientation affects the edges of its two nodes, and those of their neighbors.
            for endpoint in (node, *oriented_neighbors):
                worklist.update((endpoint,), graph.neighbors[endpoint])

    direction_bits = [
        (target in graph.children[source]) + 2 * (source in graph.children[target])
        for source, target in zip(sources, targets, strict=True)
    ]
    mark_codes = edges.mark.copy()
    mark_codes[edge_indices] = _MARK_BY_DIRECTION_BITS[np.array(direction_bits, np.intp)]
    return edges._replace(mark=mark_codes).orient_forward()
