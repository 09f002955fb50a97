"""Adjacency lists of mixed graphs, for searches in pure Python.

A batch of graphs is stored as their disjoint union, so that one search serves all of them. Node i
of graph g has the *union index* `g * node_count + i`.
"""

from functools import cached_property
from itertools import pairwise

import numpy as np

from graph_accessor.algorithms.topological_order import compute_topological_order
from graph_accessor.core import marks
from graph_accessor.core.batch import GraphBatch
from graph_accessor.utils.arrays import sort_keys
from graph_accessor.utils.types import Array

# A list of node indices for each node.
type NeighborLists = list[list[int]]
# The sources and the targets of some edges, as two arrays of node indices.
type EdgeIndex = tuple[Array, Array]

EMPTY_EDGE_INDEX: EdgeIndex = (np.zeros(0, np.intp), np.zeros(0, np.intp))
IS_UNDIRECTED = marks.build_mark_mask("---")


def group_by_index(group_indices: Array, values: Array, group_count: int) -> NeighborLists:
    """Return `group_count` lists, with each of `values` in the list that `group_indices` names.

    Values keep their order. Empty lists may be one shared object, so do not modify the result.
    """
    if not len(group_indices):
        return [[]] * group_count
    # With few values in each group, appending is faster than sorting and slicing.
    if len(group_indices) < 2 * group_count + 64:
        groups: NeighborLists = [[] for _ in range(group_count)]
        for group_index, value in zip(group_indices.tolist(), values.tolist(), strict=True):
            groups[group_index].append(value)
        return groups
    sorted_values = values[sort_keys(group_indices)[1]].tolist()
    boundaries = [0, *np.bincount(group_indices, minlength=group_count).cumsum().tolist()]
    return [sorted_values[start:stop] for start, stop in pairwise(boundaries)]


def _build_symmetric_lists(edges: EdgeIndex, node_count: int) -> NeighborLists:
    """Return the adjacency lists of `edges`, with each edge in the lists of both its nodes."""
    sources, targets = edges
    return group_by_index(
        np.concatenate((sources, targets)), np.concatenate((targets, sources)), node_count
    )


class AdjacencyLists:
    """A mixed graph, whose adjacency lists are built on first use.

    Attributes
    ----------
    node_count
        The number of nodes. For a batch, this is the total over its graphs.
    directed
        The directed edges, as (causes, effects).
    undirected, bidirected
        The edges of each of these types, listed once in either direction.
    """

    def __init__(
        self,
        node_count: int,
        directed: EdgeIndex,
        undirected: EdgeIndex = EMPTY_EDGE_INDEX,
        bidirected: EdgeIndex = EMPTY_EDGE_INDEX,
    ) -> None:
        self.node_count = node_count
        self.directed = directed
        self.undirected = undirected
        self.bidirected = bidirected

    @classmethod
    def from_batch(
        cls,
        batch: GraphBatch,
        direction_bits: Array = marks.DIRECTED_BITS,
        is_undirected_mark: Array = IS_UNDIRECTED,
        *,
        include_lagged: bool = False,
    ) -> AdjacencyLists:
        """Build the disjoint union of the graphs of `batch`.

        Parameters
        ----------
        batch
            The graphs.
        direction_bits
            The directed edges that each mark code contributes: 1 for source to target, 2 for target
            to source, and 3 for both.
        is_undirected_mark
            Whether each mark code contributes an undirected edge.
        include_lagged
            Whether lagged edges between two different nodes are included, without their lag.
        """
        edges = batch.edges
        node_count = batch.node_count
        if batch.lag_count > 1:
            edges = edges.take(edges.source != edges.target if include_lagged else edges.lag == 0)
        undirected_edges = edges.take(is_undirected_mark.take(edges.mark))
        bidirected_edges = edges.take(marks.IS_CONFOUNDED.take(edges.mark))
        return cls(
            batch.graph_count * node_count,
            directed=edges.to_arcs(direction_bits).to_union_indices(node_count),
            undirected=undirected_edges.to_union_indices(node_count),
            bidirected=bidirected_edges.to_union_indices(node_count),
        )

    @cached_property
    def children(self) -> NeighborLists:
        """The children of each node."""
        causes, effects = self.directed
        return group_by_index(causes, effects, self.node_count)

    @cached_property
    def parents(self) -> NeighborLists:
        """The parents of each node."""
        causes, effects = self.directed
        return group_by_index(effects, causes, self.node_count)

    @cached_property
    def neighbors(self) -> NeighborLists:
        """The nodes that share an undirected edge with each node."""
        return _build_symmetric_lists(self.undirected, self.node_count)

    @cached_property
    def spouses(self) -> NeighborLists:
        """The nodes that share a bidirected edge with each node."""
        return _build_symmetric_lists(self.bidirected, self.node_count)

    @cached_property
    def topological_order(self) -> list[int]:
        """The nodes, each after its parents. Nodes on or below a directed cycle are omitted."""
        in_degrees = np.bincount(self.directed[1], minlength=self.node_count)
        return compute_topological_order(self.children, in_degrees)

    @property
    def is_acyclic(self) -> bool:
        """Whether there is no directed cycle."""
        return len(self.topological_order) == self.node_count

    @cached_property
    def traversal_order(self) -> list[int]:
        """All nodes, each after its parents except where a cycle makes that impossible."""
        if self.is_acyclic:
            return self.topological_order
        # Append the other nodes in the postorder of a depth-first search along parents. The search
        # starts at a virtual node -1, whose parents are all nodes and which finishes last.
        order = self.topological_order.copy()
        visited = set(self.topological_order)
        stack = [(-1, iter(range(self.node_count)))]
        while stack:
            node, remaining_parents = stack[-1]
            next_node = next(
                (parent for parent in remaining_parents if parent not in visited), None
            )
            if next_node is None:
                stack.pop()
                order.append(node)
            else:
                visited.add(next_node)
                stack.append((next_node, iter(self.parents[next_node])))
        return order[:-1]


def find_components(neighbors: NeighborLists) -> list[list[int]]:
    """Return the connected components of two or more nodes, given symmetric adjacency lists.

    Each component lists its nodes breadth-first from its lowest node, and they are sorted by that
    node.
    """
    components = []
    visited = set()
    for start, start_neighbors in enumerate(neighbors):
        if start_neighbors and start not in visited:
            visited.add(start)
            component = [start]
            for node in component:  # `component` is also the queue
                unvisited = [other for other in neighbors[node] if other not in visited]
                visited.update(unvisited)
                component += unvisited
            components.append(component)
    return components
