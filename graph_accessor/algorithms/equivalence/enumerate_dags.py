"""Enumerate the consistent extensions of a PDAG, or sample them uniformly if there are too many.

An edge a --> b is *covered* if the parents of b are a and the parents of a. Reversing it gives a
Markov equivalent DAG, and such reversals lead from any consistent extension to any other
(Chickering, 1995). So a breadth-first search over the reversals of undirected edges lists all
extensions, and a random walk samples them. The connected components of the undirected edges are
oriented independently of each other, so each is handled separately.

Within a component, a node is identified by its position in the component's list. An orientation
has one integer for each position, in which bit v is set if node v of the graph is a parent.

References
----------
Chickering (1995). A transformational characterization of equivalent Bayesian network structures.
    UAI.
"""

from typing import NamedTuple

import numpy as np

from graph_accessor.algorithms.adjacency import find_components
from graph_accessor.algorithms.equivalence.pdag import PdagBatch

MAX_ENUMERATED_DAGS = 2000
SAMPLED_DAG_COUNT = 200
_BURN_IN_SAMPLE_COUNT = SAMPLED_DAG_COUNT // 10
_MAX_STEPS_PER_SAMPLE = 20_000

type _Orientation = tuple[int, ...]
# The undirected edges of a component, as pairs of positions.
type _ComponentEdges = list[tuple[int, int]]


class ComponentOrientations(NamedTuple):
    """The orientations of one connected component of the undirected edges.

    Attributes
    ----------
    nodes
        The node indices, sorted by label.
    parent_sets
        `parent_sets[k][i]` has all parents of `nodes[i]` in orientation k.
    is_sampled
        Whether the orientations are a sample, possibly with repetitions, and not the full list.
    """

    nodes: list[int]
    parent_sets: list[list[tuple[int, ...]]]
    is_sampled: bool


def _reverse_if_covered(parent_bits: list[int], node_bits: list[int], i: int, j: int) -> bool:
    """Reverse the edge between positions i and j in place if it is covered. Return whether it is.

    `parent_bits` is an orientation, and `node_bits` has the bit of the node at each position.
    """
    if (parent_bits[i] ^ parent_bits[j]) not in (node_bits[i], node_bits[j]):
        return False
    parent_bits[i] ^= node_bits[j]
    parent_bits[j] ^= node_bits[i]
    return True


def _list_orientations(
    start: _Orientation, node_bits: list[int], edges: _ComponentEdges
) -> list[_Orientation] | None:
    """Return all orientations, or None if there are more than MAX_ENUMERATED_DAGS."""
    orientations = [start]
    visited = {start}
    for orientation in orientations:  # `orientations` is also the queue
        for i, j in edges:
            parent_bits = list(orientation)
            if _reverse_if_covered(parent_bits, node_bits, i, j):
                successor = tuple(parent_bits)
                if successor not in visited:
                    visited.add(successor)
                    orientations.append(successor)
        if len(orientations) > MAX_ENUMERATED_DAGS:
            return None
    return orientations


def _sample_orientations(
    start: _Orientation, node_bits: list[int], edges: _ComponentEdges, seed: int
) -> list[_Orientation]:
    """Return SAMPLED_DAG_COUNT orientations from a random walk.

    Each step is as probable as its inverse, so the stationary distribution is uniform.
    """
    rng = np.random.default_rng(seed)
    step_count = min(len(edges) ** 2, _MAX_STEPS_PER_SAMPLE)
    parent_bits = list(start)
    samples = []
    for _ in range(_BURN_IN_SAMPLE_COUNT + SAMPLED_DAG_COUNT):
        for edge_index in rng.integers(len(edges), size=step_count).tolist():
            i, j = edges[edge_index]
            _reverse_if_covered(parent_bits, node_bits, i, j)
        samples.append(tuple(parent_bits))
    return samples[_BURN_IN_SAMPLE_COUNT:]


def enumerate_orientations(pdags: PdagBatch, seed: int) -> list[ComponentOrientations]:
    """Return the orientations of each undirected component of a single, extendable PDAG.

    The result depends on the labels, but not on the order of the nodes. `seed` is used only for a
    component with more than MAX_ENUMERATED_DAGS orientations.
    """
    label_ranks = pdags.batch.label_ranks.tolist()
    graph = pdags.adjacency_lists
    neighbors = graph.neighbors
    extension_parents = pdags.extension_lists.parents
    components = []
    for nodes in find_components(neighbors):
        nodes.sort(key=label_ranks.__getitem__)
        edges = [
            (i, j)
            for j, node in enumerate(nodes)
            for i, other in enumerate(nodes[:j])
            if other in neighbors[node]
        ]
        node_bits = [1 << node for node in nodes]
        start = tuple(sum(1 << parent for parent in extension_parents[node]) for node in nodes)
        orientations = _list_orientations(start, node_bits, edges)
        is_sampled = orientations is None
        if orientations is None:
            orientations = _sample_orientations(start, node_bits, edges, seed)

        possible_parents = [(*graph.parents[node], *neighbors[node]) for node in nodes]
        parent_sets = [
            [
                tuple(parent for parent in candidates if (parent_bits >> parent) & 1)
                for candidates, parent_bits in zip(possible_parents, orientation, strict=True)
            ]
            for orientation in orientations
        ]
        components.append(ComponentOrientations(nodes, parent_sets, is_sampled))
    return sorted(components, key=lambda component: label_ranks[component.nodes[0]])
