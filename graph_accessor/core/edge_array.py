"""Columnar arrays of edges, and the merging of raw edges into canonical edges.

An `EdgeArray` holds the edges of all graphs of a batch, in one of three forms:

Raw edges
    The rows as the input gave them: in any order, read from either end, with their values, and
    possibly several for one pair. A symmetric numeric matrix, for example, gives two UNMARKED rows
    for each pair.
Canonical edges
    The result of `merge_edges`: one row for each adjacent pair, sorted by graph, lag, source and
    target, without values. At lag 0, source <= target and the mark holds the direction, so an edge
    from node 2 to node 0 is the row "0 <-- 2". A lagged edge is never flipped: its source is the
    earlier node. Thus equal graphs have equal canonical edges.
Arcs
    One row for each ordered pair, from its source to its target, such as the result of `to_arcs`.
    An undirected edge is two arcs.
"""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from graph_accessor.core import marks
from graph_accessor.core.options import TwoWay
from graph_accessor.utils.arrays import (
    expand_ranges,
    find_first_true,
    is_not_close,
    mark_run_starts,
    sort_keys,
)
from graph_accessor.utils.types import Array

# The node index of each row and of each column of a rectangular matrix; -1 is a dropped node.
type RectangleAxes = tuple[Array, Array]
# Builds the exception for the row indices of two raw edges that contradict each other.
type ConflictErrorFactory = Callable[[int, int], Exception]


class EdgeArray(NamedTuple):
    """Edges as parallel 1-D arrays: row i is the edge `source[i] mark[i] target[i]`.

    This is a tuple of columns, so the number of edges is `len(edges.mark)`, not `len(edges)`.
    Instances share their columns, which must not be modified in place.

    Attributes
    ----------
    graph_index
        The index of the edge's graph in its batch.
    lag
        The number of time steps by which the source precedes the target; 0 in a graph without lags.
    source, target
        The indices of the two nodes.
    mark
        The uint8 code of the mark: see `marks`.
    value
        The weight or edge score, NaN where it is unknown, or None if no edge has one.
    sign
        The sign of each scored edge, or None. Weights carry their own sign.
    """

    graph_index: Array
    lag: Array
    source: Array
    target: Array
    mark: Array
    value: Array | None = None
    sign: Array | None = None

    @classmethod
    def from_endpoints(
        cls,
        source: Array,
        target: Array,
        mark: Array | int = marks.UNMARKED,
        graph_index: Array | None = None,
    ) -> EdgeArray:
        """Build edges at lag 0 without values, by default all in graph 0."""
        zeros = np.zeros(len(source), np.intp)
        return cls(
            graph_index=zeros if graph_index is None else graph_index,
            lag=zeros,
            source=source,
            target=target,
            mark=np.full(len(source), mark, np.uint8),
        )

    @classmethod
    def create_empty(cls) -> EdgeArray:
        """Return an array without edges."""
        no_nodes = np.zeros(0, np.intp)
        return cls.from_endpoints(no_nodes, no_nodes)

    @classmethod
    def concat(cls, edge_arrays: Iterable[EdgeArray]) -> EdgeArray:
        """Concatenate edges. The result has values and signs only if the first array has them."""
        return cls._make(
            None if column_chunks[0] is None else np.concatenate(column_chunks)
            for column_chunks in zip(*edge_arrays, strict=True)
        )

    @property
    def is_self_loop(self) -> Array:
        """A mask of the edges from a node to itself at lag 0. A lagged edge is not a self-loop."""
        return np.asarray((self.source == self.target) & (self.lag == 0))

    def fill_default_weights(self) -> EdgeArray:
        """Return the same edges, with the value 1 if they have no values."""
        return self._replace(value=np.ones(len(self.source))) if self.value is None else self

    def drop_values(self) -> EdgeArray:
        """Return the same edges without values and signs."""
        return EdgeArray(self.graph_index, self.lag, self.source, self.target, self.mark)

    def replace_values(self, values: Array | None) -> EdgeArray:
        """Return the same edges with `values`. The signs of the old values are dropped."""
        return EdgeArray(self.graph_index, self.lag, self.source, self.target, self.mark, values)

    def replace_marks(self, mark_codes: Array) -> EdgeArray:
        """Return the same pairs with `mark_codes`. Values and signs are dropped."""
        return EdgeArray(self.graph_index, self.lag, self.source, self.target, mark_codes)

    def swap_endpoints(self) -> EdgeArray:
        """Exchange every source with its target and keep the marks, so a --> b becomes b --> a."""
        return self._replace(source=self.target, target=self.source)

    def map_nodes(self, new_indices: Array) -> EdgeArray:
        """Replace each node index i by `new_indices[i]`."""
        return self._replace(source=new_indices[self.source], target=new_indices[self.target])

    def take(self, indexer: Array | slice) -> EdgeArray:
        """Select rows by an array of indices, a boolean mask or a slice."""
        if isinstance(indexer, np.ndarray) and indexer.dtype == bool:
            if np.count_nonzero(indexer) == len(indexer):
                return self
            # The mask is scanned once, rather than once for each column.
            indexer = indexer.nonzero()[0]
        columns: list[Any] = [None if column is None else column[indexer] for column in self]
        return EdgeArray(*columns)

    def select_graphs(self, graph_indices: Array) -> EdgeArray:
        """Return edges in which graph i is a copy of graph `graph_indices[i]`.

        This array must be sorted by graph index.
        """
        starts = self.graph_index.searchsorted(graph_indices, "left")
        stops = self.graph_index.searchsorted(graph_indices, "right")
        new_graph_indices, row_indices = expand_ranges(starts, stops - starts)
        return self.take(row_indices)._replace(graph_index=new_graph_indices)

    def flip_edges(self, mask: Array) -> EdgeArray:
        """Read the edges in `mask` from their other end, so a --> b becomes b <-- a."""
        if not np.count_nonzero(mask):
            return self
        index_shift = mask * (self.target - self.source)
        mark_codes = np.where(mask, marks.REVERSED_MARK.take(self.mark), self.mark)
        return EdgeArray(
            graph_index=self.graph_index,
            lag=self.lag,
            source=self.source + index_shift,
            target=self.target - index_shift,
            mark=mark_codes,
            value=self.value,
            sign=self.sign,
        )

    def orient_forward(self) -> EdgeArray:
        """Flip the edges that point backward, so a <-- b becomes b --> a."""
        return self.flip_edges(marks.IS_BACKWARD.take(self.mark))

    def to_arcs(self, direction_table: Array = marks.DIRECTED_BITS) -> EdgeArray:
        """Return one row, from source to target, for each direction of each edge.

        `direction_table` gives the direction bits of each mark, as `marks.ARC_BITS` does.
        """
        direction_bits = direction_table.take(self.mark)
        oriented = self.flip_edges(direction_bits == marks.BACKWARD_BIT)
        is_two_way = direction_bits == marks.BOTH_BITS
        arcs = oriented.take(direction_bits > 0)
        if not is_two_way.any():
            return arcs
        return EdgeArray.concat([arcs, self.take(is_two_way).swap_endpoints()])

    def to_flat_keys(self, node_count: int, lag_count: int) -> Array:
        """Return each edge's flat index in the shape (graphs, lag_count, node_count, node_count).

        The keys identify ordered pairs, and sort by graph, lag, source and target. `lag_count` must
        exceed the greatest lag.
        """
        keys = self.source * node_count
        keys += self.target
        if lag_count > 1 or np.count_nonzero(self.graph_index):
            keys += (self.graph_index * lag_count + self.lag) * (node_count * node_count)
        return np.asarray(keys)

    def to_union_indices(self, node_count: int) -> tuple[Array, Array]:
        """Return the sources and targets as nodes of the disjoint union of all graphs.

        Node i of graph g is node `g * node_count + i` of the union.
        """
        offsets = self.graph_index * node_count
        return self.source + offsets, self.target + offsets


class CanonicalEdges(NamedTuple):
    """The result of `merge_edges`.

    Attributes
    ----------
    edges
        One row for each adjacent pair, without values. At lag 0, source <= target.
    keys
        The flat key of each row of `edges`, in ascending order.
    unequal_rows
        Shaped (pairs, 2): the indices of the forward and the backward raw edge of each pair whose
        two directions have different values. Such pairs suggest edge scores or feedback.
    """

    edges: EdgeArray
    keys: Array
    unequal_rows: Array


_NO_UNEQUAL_ROWS = np.zeros((0, 2), np.intp)
# For more edges than this, dividing the sorted keys is faster than permuting the node indices.
_MAX_EDGES_TO_PERMUTE = 10_000
_DIRECTION_BIT_BY_CODE = {
    marks.FORWARD: marks.FORWARD_BIT,
    marks.UNMARKED: marks.FORWARD_BIT,
    marks.BACKWARD: marks.BACKWARD_BIT,
    marks.UNMARKED_BACKWARD: marks.BACKWARD_BIT,
}
_UNMARKED_CODES = frozenset({marks.UNMARKED, marks.UNMARKED_BACKWARD})
# The mark of a pair that has only one row: the two unmarked codes become directed edges.
_RESOLVED_MARK = np.array([*range(marks.UNMARKED), marks.FORWARD, marks.BACKWARD], np.uint8)


def _select_merged_mark(two_way: TwoWay | None, allow_parallel_edges: bool, codes: set[int]) -> int:
    """Return the mark of a pair whose rows have `codes`, or NONE if they contradict each other."""
    direction_bits = 0
    for code in codes:
        direction_bits |= _DIRECTION_BIT_BY_CODE.get(code, 0)
    other_codes = codes - _DIRECTION_BIT_BY_CODE.keys()
    is_two_way = direction_bits == marks.BOTH_BITS
    if not other_codes:
        # The direction bits equal the code FORWARD, BACKWARD or UNDIRECTED.
        return marks.FEEDBACK if is_two_way and two_way == "feedback" else direction_bits
    may_add_confounding = not direction_bits or (allow_parallel_edges and not is_two_way)
    if other_codes == {marks.BIDIRECTED} and may_add_confounding:
        return marks.add_confounding(direction_bits)
    if len(codes) == 1 or codes - _UNMARKED_CODES == {marks.UNDIRECTED}:
        return other_codes.pop()
    return marks.NONE


def _match_duplicate_rows(
    mark_codes: Array, is_flipped: Array, order: Array, is_pair_start: Array
) -> tuple[Array, Array, Array]:
    """Match each row of a pair that has several rows with the previous row of that pair.

    `order` sorts the rows by pair, and `is_pair_start` marks the first row of each pair in that
    order. Within a pair, rows are ordered by their resolved mark and then by `is_flipped`, so that
    equal marks are adjacent and FORWARD precedes BACKWARD.

    Return, for each match, the index of the pair, of the previous row and of the row.
    """
    is_duplicate = ~is_pair_start | np.append(~is_pair_start[1:], False)
    sorted_positions = is_duplicate.nonzero()[0]
    pair_indices = is_pair_start.cumsum()[sorted_positions] - 1
    row_indices = order[sorted_positions]
    resolved_marks = _RESOLVED_MARK.take(mark_codes[row_indices])
    keys = (pair_indices * marks.CODE_COUNT + resolved_marks) * 2 + is_flipped[row_indices]
    _, duplicate_order = sort_keys(keys)
    pair_indices = pair_indices[duplicate_order]
    row_indices = row_indices[duplicate_order]
    positions = (pair_indices[1:] == pair_indices[:-1]).nonzero()[0] + 1
    return pair_indices[positions], row_indices[positions - 1], row_indices[positions]


def _sort_unique_edges(edges: EdgeArray, keys: Array, order: Array, node_count: int) -> EdgeArray:
    """Return canonical edges for rows without duplicates, given their sorted keys and order."""
    if len(keys) > _MAX_EDGES_TO_PERMUTE and keys[-1] < node_count * node_count:
        # All edges are in graph 0 at lag 0, so those two columns need no permutation.
        sources = keys // node_count
        targets = keys - sources * node_count
        edges = EdgeArray(edges.graph_index, edges.lag, sources, targets, edges.mark[order])
    else:
        edges = edges.take(order)
    return edges.replace_marks(_RESOLVED_MARK.take(edges.mark))


def merge_edges(
    raw_edges: EdgeArray,
    node_count: int,
    lag_count: int,
    two_way: TwoWay | None,
    allow_parallel_edges: bool,
    build_conflict_error: ConflictErrorFactory,
) -> CanonicalEdges:
    """Merge the rows of each pair into one canonical edge.

    Parameters
    ----------
    raw_edges
        The edges in any order. Rows with the mark NONE are ignored.
    node_count, lag_count
        The arguments of `EdgeArray.to_flat_keys`.
    two_way
        What a pair with a row in each direction means. Without it the pair is undirected, but an
        explicit --> is a conflict with an opposite row unless their values differ.
    allow_parallel_edges
        Whether a --> row and a <-> row of one pair merge into +->, rather than conflict.
    build_conflict_error
        Builds the exception that is raised for the first two rows that conflict.
    """
    if np.count_nonzero(raw_edges.mark) < len(raw_edges.mark):
        kept_rows: Array = raw_edges.mark.nonzero()[0]
        canonical = merge_edges(
            raw_edges.take(kept_rows),
            node_count,
            lag_count,
            two_way,
            allow_parallel_edges,
            lambda first, second: build_conflict_error(kept_rows[first], kept_rows[second]),
        )
        return canonical._replace(unequal_rows=kept_rows[canonical.unequal_rows])

    # Read every edge at lag 0 from its lower node index, so that the rows of a pair share a key.
    is_flipped = raw_edges.source > raw_edges.target
    is_self_loop = raw_edges.source == raw_edges.target
    if lag_count > 1:
        is_contemporaneous = raw_edges.lag == 0
        is_flipped &= is_contemporaneous
        is_self_loop &= is_contemporaneous
    edges = raw_edges.drop_values().flip_edges(is_flipped)
    if np.count_nonzero(is_self_loop):
        edges = edges.replace_marks(np.where(is_self_loop, np.uint8(marks.SELF_LOOP), edges.mark))
    keys, order = sort_keys(edges.to_flat_keys(node_count, lag_count))
    is_pair_start = mark_run_starts(keys)
    if np.count_nonzero(is_pair_start) == len(is_pair_start):
        sorted_edges = _sort_unique_edges(edges, keys, order, node_count)
        return CanonicalEdges(sorted_edges, keys, _NO_UNEQUAL_ROWS)

    pair_starts = is_pair_start.nonzero()[0]
    select_mark = partial(_select_merged_mark, two_way, allow_parallel_edges)
    merged_marks = marks.combine_marks(edges.mark[order], pair_starts, select_mark)

    # Compare the rows of each pair, two at a time.
    pair_indices, left_rows, right_rows = _match_duplicate_rows(
        edges.mark, is_flipped, order, is_pair_start
    )
    pair_marks = merged_marks[pair_indices]
    left_marks = _RESOLVED_MARK.take(edges.mark[left_rows])
    right_marks = _RESOLVED_MARK.take(edges.mark[right_rows])
    if raw_edges.value is None:
        values_differ = np.zeros(len(left_rows), bool)
    else:
        values_differ = is_not_close(raw_edges.value[left_rows], raw_edges.value[right_rows])
    is_opposite = (left_marks == marks.FORWARD) & (right_marks == marks.BACKWARD)

    # Marks that cannot be merged.
    is_conflict = (pair_marks == marks.NONE) & (left_marks != right_marks)
    # One edge with two values. Only feedback has a separate value for each direction.
    is_feedback = (pair_marks == marks.FEEDBACK) & (is_flipped[left_rows] != is_flipped[right_rows])
    is_conflict |= (left_marks == right_marks) & values_differ & ~is_feedback
    if two_way is None:
        # An explicit --> and an opposite row could mean an undirected edge or feedback.
        has_explicit_mark = (
            np.minimum(edges.mark[left_rows], edges.mark[right_rows]) < marks.UNMARKED
        )
        is_conflict |= is_opposite & has_explicit_mark & ~values_differ
    conflict_index = find_first_true(is_conflict)
    if conflict_index is not None:
        conflicting_rows = int(left_rows[conflict_index]), int(right_rows[conflict_index])
        raise build_conflict_error(min(conflicting_rows), max(conflicting_rows))

    unequal_rows = np.column_stack((left_rows, right_rows))[is_opposite & values_differ]
    merged_edges = edges.take(order[pair_starts]).replace_marks(merged_marks)
    return CanonicalEdges(merged_edges, keys[pair_starts], unequal_rows)
