"""Convert a MAG to its complete PAG, which has the marks that all equivalent MAGs share.

This is the orientation phase of FCI, with the MAG as the oracle. Every edge starts as o-o, and the
rules of Zhang (2008) replace circles. Below, * is any endpoint:

    R0   An unshielded collider of the MAG gets both arrowheads.
    R1   a *-> b o-* c, with a and c not adjacent, gives b --> c.
    R2   a --> b *-> c or a *-> b --> c, with a *-o c, gives a *-> c.
    R3   a *-> b <-* c and a *-o d o-* c, with a and c not adjacent and d *-o b, gives d *-> b.
    R4   A node at the end of a discriminating path is a collider exactly if it is one in the MAG.
    R8   a --> b --> c, with a o-> c, gives a --> c.
    R9   a o-> c gives a --> c if an uncovered, possibly directed path leads from a to c through a
         second node that is not adjacent to c.
    R10  a o-> c gives a --> c if uncovered, possibly directed paths lead from a to two parents of
         c, through second nodes that are distinct and not adjacent.

R5 to R7 concern selection bias, which is not modeled. A path is *uncovered* if no two nodes that
are two steps apart on it are adjacent, and *possibly directed* if no arrowhead points backward.

Sets of nodes are Python integers, in which bit v stands for node v.

References
----------
Zhang (2008). On the completeness of orientation rules for causal discovery in the presence of
    latent confounders and selection bias. Artificial Intelligence 172.
"""

from collections.abc import Callable
from functools import cache, partial
from itertools import combinations, pairwise

import numpy as np

from graph_accessor.algorithms.bitsets import iter_set_bits
from graph_accessor.core import marks
from graph_accessor.core.batch import GraphBatch
from graph_accessor.core.edge_array import EdgeArray

# `_PagBuilder._find_uncovered_reach`, with a cache.
type _ReachFinder = Callable[[int, int], int]


class _PagBuilder:
    """One PAG during orientation. Each attribute has a set of other nodes u for each node v.

    Attributes
    ----------
    adjacent
        v *-* u.
    circles
        v o-* u.
    arrowheads
        v <-* u.
    outgoing_arrowheads
        v *-> u.
    children
        v --> u.
    parents
        v <-- u.
    mag_arrowheads
        v <-* u in the MAG.
    """

    def __init__(self, node_count: int, mag_edges: list[tuple[int, int, int]]) -> None:
        """Apply R0 to a MAG whose edges are (source, target, `marks.ARROWHEAD_BITS` value)."""
        self.adjacent = [0] * node_count
        self.mag_arrowheads = [0] * node_count
        for source, target, arrowhead_bits in mag_edges:
            self.adjacent[source] |= 1 << target
            self.adjacent[target] |= 1 << source
            self.mag_arrowheads[target] |= (arrowhead_bits & 1) << source
            self.mag_arrowheads[source] |= (arrowhead_bits >> 1) << target
        self.circles = self.adjacent.copy()
        self.arrowheads = [0] * node_count
        self.outgoing_arrowheads = [0] * node_count
        self.children = [0] * node_count
        self.parents = [0] * node_count
        for node, arrowheads in enumerate(self.mag_arrowheads):
            if arrowheads & (arrowheads - 1):  # two or more
                for other in iter_set_bits(arrowheads):
                    if (arrowheads & ~self.adjacent[other]) != 1 << other:
                        self._add_arrowhead(other, node)

    def _add_arrowhead(self, source: int, target: int) -> None:
        """Orient an edge as source *-> target."""
        self.arrowheads[target] |= 1 << source
        self.outgoing_arrowheads[source] |= 1 << target
        self.circles[target] &= ~(1 << source)

    def _orient_edge(self, source: int, target: int) -> None:
        """Orient an edge as source --> target."""
        self._add_arrowhead(source, target)
        self.children[source] |= 1 << target
        self.parents[target] |= 1 << source
        self.circles[source] &= ~(1 << target)

    def apply_rules(self) -> None:
        """Apply R1 to R4 until no circle changes, and then R8 to R10."""
        # R1 to R4 place every arrowhead, so the possibly directed paths are constant afterwards.
        apply_tail_rules = partial(
            self._apply_tail_rules, find_reach=cache(self._find_uncovered_reach)
        )
        for apply_to_circle in (self._apply_arrowhead_rules, apply_tail_rules):
            previous_circles = None
            while previous_circles != self.circles:
                previous_circles = self.circles.copy()
                for node, circles in enumerate(previous_circles):
                    for other in iter_set_bits(circles):
                        if (self.circles[node] >> other) & 1:
                            apply_to_circle(node, other)

    def _apply_arrowhead_rules(self, node: int, other: int) -> None:
        """Apply R1 to R4 to the circle in `node` o-* `other`."""
        arrowheads = self.arrowheads[node]
        if arrowheads & ~self.adjacent[other]:  # R1
            self._orient_edge(node, other)
            return
        # The nodes b with other *-> b *-> node.
        intermediates = arrowheads & self.outgoing_arrowheads[other]
        if (
            intermediates & (self.children[other] | self.parents[node])  # R2
            or self._has_non_adjacent_pair(arrowheads & self.circles[other])  # R3
        ):
            self._add_arrowhead(other, node)
        elif self._has_discriminating_path(node, other):  # R4
            if (self.mag_arrowheads[node] >> other) & 1:
                self._add_arrowhead(other, node)
                self._add_arrowhead(node, other)
            else:
                self._orient_edge(node, other)

    def _has_non_adjacent_pair(self, nodes: int) -> bool:
        """Return whether two of `nodes` are not adjacent."""
        return any((nodes & ~self.adjacent[node]) != 1 << node for node in iter_set_bits(nodes))

    def _has_discriminating_path(self, node: int, end: int) -> bool:
        """Return whether a path that ends with `node` and `end` is discriminating for `node`.

        Such a path starts at a node that is not adjacent to `end`, and reaches `node` through one
        or more colliders that are all parents of `end`. It is searched backward from `node`.
        """
        end_parents = self.parents[end]
        end_neighborhood = self.adjacent[end] | (1 << end)
        frontier = self.outgoing_arrowheads[node] & end_parents
        visited = frontier
        while frontier:
            spouses = 0
            for collider in iter_set_bits(frontier):
                if self.arrowheads[collider] & ~end_neighborhood:
                    return True
                spouses |= self.arrowheads[collider] & self.outgoing_arrowheads[collider]
            frontier = spouses & end_parents & ~visited & ~(1 << node)
            visited |= frontier
        return False

    def _get_possible_children(self, node: int) -> int:
        """Return the adjacent nodes whose edge has no arrowhead at `node`."""
        return self.adjacent[node] & ~self.arrowheads[node]

    def _find_uncovered_reach(self, start: int, second: int) -> int:
        """Return the nodes on uncovered, possibly directed paths that begin `start`, `second`."""
        reached = 1 << second
        visited_successors: dict[int, int] = {}
        edge_queue = [(start, second)]
        for previous, node in edge_queue:
            visited = visited_successors.get(node, 0)
            excluded = self.adjacent[previous] | (1 << previous) | visited
            successors = self._get_possible_children(node) & ~excluded
            if successors:
                visited_successors[node] = visited | successors
                reached |= successors
                edge_queue += [(node, successor) for successor in iter_set_bits(successors)]
        return reached

    def _apply_tail_rules(self, node: int, other: int, find_reach: _ReachFinder) -> None:
        """Apply R8 to R10 to the circle in `node` o-* `other`, if that edge is o->."""
        if not (self.arrowheads[other] >> node) & 1:
            return
        parents = self.parents[other]
        second_nodes = self._get_possible_children(node) & ~(1 << other)
        if (
            # R8
            self.children[node] & parents
            # R9
            or any(
                (find_reach(node, second) >> other) & 1
                for second in iter_set_bits(second_nodes & ~self.adjacent[other])
            )
            # R10, which needs two or more parents
            or (
                parents & (parents - 1)
                and self._has_diverging_paths(node, second_nodes, parents, find_reach)
            )
        ):
            self._orient_edge(node, other)

    def _has_diverging_paths(
        self, start: int, second_nodes: int, ends: int, find_reach: _ReachFinder
    ) -> bool:
        """Return whether paths from `start` reach two `ends` via non-adjacent `second_nodes`."""
        branches = [
            (second, reached_ends)
            for second in iter_set_bits(second_nodes)
            if (reached_ends := find_reach(start, second) & ends)
        ]
        return any(
            not (self.adjacent[left] >> right) & 1 and (left_ends | right_ends).bit_count() > 1
            for (left, left_ends), (right, right_ends) in combinations(branches, 2)
        )

    def get_endpoint(self, node: int, other: int) -> int:
        """Return the endpoint at `node` of its edge with `other`: 0 tail, 1 circle, 2 arrowhead."""
        return ((self.circles[node] >> other) & 1) + 2 * ((self.arrowheads[node] >> other) & 1)


def mag_to_pag(batch: GraphBatch) -> EdgeArray:
    """Return the edges of a batch of MAGs, without self-loops, with the marks of their PAGs."""
    edges = batch.edges.take(marks.IS_ADJACENT.take(batch.edges.mark))
    arrowhead_bits = marks.ARROWHEAD_BITS.take(edges.mark)
    edge_tuples = list(
        zip(edges.source.tolist(), edges.target.tolist(), arrowhead_bits.tolist(), strict=True)
    )
    graph_boundaries: list[int] = edges.graph_index.searchsorted(
        np.arange(batch.graph_count + 1)
    ).tolist()
    # Indices into the flattened 3 x 3 table `marks.CODE_BY_ENDPOINTS`.
    table_indices = []
    for start, stop in pairwise(graph_boundaries):
        if start < stop:
            mag_edges = edge_tuples[start:stop]
            builder = _PagBuilder(batch.node_count, mag_edges)
            builder.apply_rules()
            table_indices += [
                3 * builder.get_endpoint(source, target) + builder.get_endpoint(target, source)
                for source, target, _ in mag_edges
            ]
    return edges._replace(mark=marks.CODE_BY_ENDPOINTS.ravel()[np.array(table_indices, np.intp)])
