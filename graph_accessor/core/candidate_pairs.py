"""The ordered pairs of nodes that a comparison evaluates, as selected by `among`.

Edges on other pairs are neither positives nor negatives. The same pairs apply at every lag.
"""

from typing import NamedTuple

import numpy as np

from graph_accessor.core import marks
from graph_accessor.core.edge_array import EdgeArray, RectangleAxes
from graph_accessor.utils.arrays import indices_to_mask, lookup_sorted, sort_unique
from graph_accessor.utils.types import Array

# The mark that remains if a pair is evaluated only from its source to its target.
_FORWARD_ONLY_MARK = np.arange(marks.CODE_COUNT, dtype=np.uint8)
_FORWARD_ONLY_MARK[marks.ARC_BITS == marks.BACKWARD_BIT] = marks.NONE
_FORWARD_ONLY_MARK[marks.ARC_BITS == marks.BOTH_BITS] = marks.FORWARD
# The same for the view "arrowheads", in which only an arrowhead at the target remains.
_FORWARD_ONLY_ARROWHEAD = np.where(
    marks.ARROWHEAD_BITS[_FORWARD_ONLY_MARK] & marks.FORWARD_BIT, marks.FORWARD, marks.NONE
).astype(np.uint8)
# The views that keep a pair's mark if either direction is evaluated.
_UNORDERED_VIEWS = ("skeleton", "orientations", "cpdag", "class")


class CandidatePairs(NamedTuple):
    """A set of ordered pairs of nodes: all causes by all effects, or an explicit list.

    Attributes
    ----------
    is_cause, is_effect
        Masks, shaped (nodes,), of the nodes that are the source or the target of any pair.
    keys
        The sorted `source * node_count + target` of each pair, or None if every combination of a
        cause and an effect is a pair.
    is_from_shape
        Whether the pairs are only implied by the shape of a rectangular truth whose estimate has
        the same nodes. Metrics of whole graphs, such as SID, then still apply.
    """

    is_cause: Array
    is_effect: Array
    keys: Array | None = None
    is_from_shape: bool = False

    @classmethod
    def from_pairs(cls, sources: Array, targets: Array, node_count: int) -> CandidatePairs:
        """Select the pairs from `sources[i]` to `targets[i]`, which may repeat."""
        return cls(
            is_cause=indices_to_mask(sources, node_count),
            is_effect=indices_to_mask(targets, node_count),
            keys=sort_unique(sources * node_count + targets),
        )

    @classmethod
    def from_axes(cls, axes: RectangleAxes, node_count: int) -> CandidatePairs:
        """Select the pairs for which a rectangular matrix has an entry."""
        row_nodes, column_nodes = axes
        return cls(
            is_cause=indices_to_mask(row_nodes[row_nodes >= 0], node_count),
            is_effect=indices_to_mask(column_nodes[column_nodes >= 0], node_count),
        )

    @property
    def node_count(self) -> int:
        """The number of nodes, including those in no pair."""
        return len(self.is_cause)

    @property
    def pair_count(self) -> int:
        """The number of pairs, including those from a node to itself."""
        if self.keys is None:
            return int(self.is_cause.sum()) * int(self.is_effect.sum())
        return len(self.keys)

    @property
    def has_self_loop(self) -> Array:
        """A mask of the nodes whose pair with themselves is a candidate."""
        node_indices = np.arange(self.node_count)
        return self.contains_pairs(node_indices, node_indices)

    @property
    def symmetric_part(self) -> CandidatePairs:
        """The pairs that are candidates in both directions."""
        if self.keys is None:
            is_cause_and_effect = self.is_cause & self.is_effect
            return CandidatePairs(is_cause_and_effect, is_cause_and_effect)
        sources, targets = self.get_pairs(np.arange(self.pair_count))
        has_reverse = self.contains_pairs(targets, sources)
        return CandidatePairs.from_pairs(
            sources[has_reverse], targets[has_reverse], self.node_count
        )

    def contains_pairs(self, sources: Array, targets: Array) -> Array:
        """Return a mask of the candidates among the pairs of broadcast `sources` and `targets`."""
        if self.keys is None:
            return np.asarray(self.is_cause[sources] & self.is_effect[targets])
        query_keys = sources * self.node_count + targets
        key_indices = lookup_sorted(self.keys, query_keys.ravel())
        return np.asarray(key_indices.reshape(query_keys.shape) >= 0)

    def contains_edges(self, arcs: EdgeArray, view: str) -> Array:
        """Return a mask of the `arcs` that `view` evaluates.

        The skeleton evaluates both arcs of a pair at lag 0 if either of them is a candidate.
        """
        is_forward = self.contains_pairs(arcs.source, arcs.target)
        if view != "skeleton":
            return is_forward
        is_backward = self.contains_pairs(arcs.target, arcs.source) & (arcs.lag == 0)
        return np.asarray(is_forward | is_backward)

    def get_pairs(self, pair_indices: Array) -> tuple[Array, Array]:
        """Return the sources and targets of some pairs, which are numbered in row-major order."""
        if self.keys is not None:
            return np.divmod(self.keys[pair_indices], self.node_count)
        causes = self.is_cause.nonzero()[0]
        effects = self.is_effect.nonzero()[0]
        row_length = max(len(effects), 1)
        return causes[pair_indices // row_length], effects[pair_indices % row_length]

    def reorder_nodes(self, order: Array) -> CandidatePairs:
        """Return the same pairs with node `order[i]` renumbered as node i."""
        if self.keys is None:
            return CandidatePairs(self.is_cause[order], self.is_effect[order])
        new_indices = order.argsort()
        sources, targets = self.get_pairs(np.arange(self.pair_count))
        return CandidatePairs.from_pairs(new_indices[sources], new_indices[targets], len(order))

    def restrict_edges(self, edges: EdgeArray, view: str) -> EdgeArray:
        """Return the part of the canonical `edges` that `view` evaluates.

        If only one direction of a pair at lag 0 is a candidate, an undirected edge is oriented in
        that direction and an opposite edge is dropped, except in views that ignore direction.
        """
        is_forward = self.contains_pairs(edges.source, edges.target)
        is_backward = self.contains_pairs(edges.target, edges.source) & (edges.lag == 0)
        is_evaluated = is_forward | is_backward
        edges = edges.take(is_evaluated)
        if view in _UNORDERED_VIEWS:
            return edges
        is_forward = is_forward[is_evaluated]
        is_backward = is_backward[is_evaluated]
        forward_table = _FORWARD_ONLY_ARROWHEAD if view == "arrowheads" else _FORWARD_ONLY_MARK
        reversed_marks = marks.REVERSED_MARK[edges.mark]
        backward_marks = marks.REVERSED_MARK[forward_table[reversed_marks]]
        one_way_marks = np.where(is_forward, forward_table[edges.mark], backward_marks)
        keeps_mark = (is_forward & is_backward) | (edges.lag > 0)
        mark_codes = np.where(keeps_mark, edges.mark, one_way_marks)
        return edges._replace(mark=mark_codes).take(mark_codes > marks.NONE)
