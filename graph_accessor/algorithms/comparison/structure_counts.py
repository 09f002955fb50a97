"""Counts of the items that involve more than one edge: colliders, ancestors and order violations.

No count lists its items. The unshielded colliders a *-> c <-* b are counted as all pairs of
arrowheads at each node, minus those whose other ends a and b are adjacent, which is a triangle
count. The ancestor relation is a matrix of packed bits, so its counts are population counts.
"""

from math import comb

import numpy as np

from graph_accessor.algorithms.adjacency import AdjacencyLists
from graph_accessor.algorithms.bitsets import (
    bitsets_to_bytes,
    bitsets_to_matrix,
    build_identity_bitsets,
    count_bytes,
    lookup_packed_bits,
)
from graph_accessor.algorithms.reachability import find_ancestors, find_descendants
from graph_accessor.core import marks
from graph_accessor.core.batch import GraphBatch, check_dense_node_limit
from graph_accessor.core.confusion import ConfusionCounts
from graph_accessor.core.edge_array import EdgeArray
from graph_accessor.utils.arrays import expand_ranges, lookup_sorted
from graph_accessor.utils.types import Array

# Triangles are searched in chunks of about this many lookups, which bounds the memory.
_MAX_CHUNK_LOOKUPS = 1 << 21


def _count_unshielded_colliders(
    pairs: EdgeArray, is_adjacent: Array, arrowhead_bits: Array, node_count: int, graph_count: int
) -> Array:
    """Return the number of unshielded colliders of each graph.

    For each of `pairs`, `is_adjacent` says whether it shields a collider, and `arrowhead_bits` is 1
    for an arrowhead at its target, 2 for one at its source, and 3 for both.
    """
    union_node_count = node_count * graph_count
    # The marks are direction bits already, so the table that translates them is the identity.
    arcs = pairs._replace(mark=arrowhead_bits).to_arcs(np.arange(4))
    tails, heads = arcs.to_union_indices(node_count)
    del arcs
    in_degrees: Array = np.bincount(heads, minlength=union_node_count)
    out_degrees: Array = np.bincount(tails, minlength=union_node_count)
    node_collider_counts: Array = in_degrees * (in_degrees - 1) // 2
    counts: Array = node_collider_counts.reshape(graph_count, node_count).sum(axis=1).astype(float)

    # A shielded collider is a common head of two adjacent nodes. The heads of the node that has
    # fewer are looked up among the arcs of the other.
    arc_keys: Array = np.sort(tails * union_node_count + heads)
    arc_starts: Array = out_degrees.cumsum() - out_degrees
    sources, targets = pairs.take(is_adjacent).to_union_indices(node_count)
    has_fewer_heads: Array = out_degrees[sources] <= out_degrees[targets]
    sources, targets = np.where(has_fewer_heads, (sources, targets), (targets, sources))
    lookup_counts: Array = out_degrees[sources]
    chunk_limits: Array = np.arange(_MAX_CHUNK_LOOKUPS, lookup_counts.sum(), _MAX_CHUNK_LOOKUPS)
    chunk_starts: Array = lookup_counts.cumsum().searchsorted(chunk_limits)
    for chunk_sources, chunk_targets in zip(
        np.split(sources, chunk_starts), np.split(targets, chunk_starts), strict=True
    ):
        pair_indices, arc_indices = expand_ranges(
            arc_starts[chunk_sources], out_degrees[chunk_sources]
        )
        # Adding this to the key of an arc replaces its tail, the source, by the target.
        key_shifts: Array = (chunk_targets - chunk_sources) * union_node_count
        is_common_head = (
            lookup_sorted(arc_keys, arc_keys[arc_indices] + key_shifts[pair_indices]) >= 0
        )
        shielding_sources: Array = chunk_sources[pair_indices[is_common_head]]
        counts -= np.bincount(shielding_sources // node_count, minlength=graph_count)
    return counts


def count_collider_confusion(
    joined_edges: EdgeArray, node_count: int, comparison_count: int
) -> ConfusionCounts:
    """Count the unshielded colliders of each comparison. Any arrowhead counts, also in a PAG.

    `joined_edges` has the pairs that are adjacent in either graph, with the marks
    `CODE_COUNT * true mark + estimated mark`, as `core.confusion.join_edges` returns them.
    """

    def count_colliders(is_adjacent: Array, arrowhead_bits: Array) -> Array:
        return _count_unshielded_colliders(
            joined_edges, is_adjacent, arrowhead_bits, node_count, comparison_count
        )

    true_marks, estimated_marks = np.divmod(joined_edges.mark, marks.CODE_COUNT)
    is_true_edge: Array = marks.IS_ADJACENT[true_marks]
    is_estimated_edge: Array = marks.IS_ADJACENT[estimated_marks]
    true_arrowheads: Array = marks.ARROWHEAD_BITS[true_marks]
    estimated_arrowheads: Array = marks.ARROWHEAD_BITS[estimated_marks]
    # A shared collider has its arrowheads in both graphs, and is shielded in neither.
    tp = count_colliders(is_true_edge | is_estimated_edge, true_arrowheads & estimated_arrowheads)
    fn = count_colliders(is_true_edge, true_arrowheads) - tp
    fp = count_colliders(is_estimated_edge, estimated_arrowheads) - tp
    # Any node of a triple can be its collider.
    item_count = 3 * comb(node_count, 3)
    return ConfusionCounts(
        tp=tp,
        fp=fp,
        fn=fn,
        missing=fn,
        extra=fp,
        misoriented=np.zeros_like(tp),
        tn=item_count - tp - fp - fn,
    )


def _pack_reachability(batch: GraphBatch) -> tuple[Array, Array]:
    """Return each node's descendants and its ancestors, including itself, as packed bits.

    Both arrays are shaped (graphs, nodes * bytes for each node).
    """
    graph = AdjacencyLists.from_batch(batch)
    node_bits = build_identity_bitsets(batch.node_count, batch.graph_count)
    byte_count = count_bytes(batch.node_count)
    # A node gets the bits of the nodes that reach it, so an upward search gives its descendants.
    descendants = bitsets_to_bytes(find_ancestors(graph, node_bits), byte_count)
    ancestors = bitsets_to_bytes(find_descendants(graph, node_bits), byte_count)
    return descendants.reshape(batch.graph_count, -1), ancestors.reshape(batch.graph_count, -1)


def compute_transitive_closure(batch: GraphBatch) -> EdgeArray:
    """Return an edge from each node to each of its descendants at lag 0."""
    node_count = batch.node_count
    check_dense_node_limit(node_count, "on='ancestors'")
    node_bits = build_identity_bitsets(node_count, batch.graph_count)
    descendant_bits = find_ancestors(AdjacencyLists.from_batch(batch), node_bits)
    shape = (batch.graph_count, node_count, node_count)
    graph_index, sources, targets = (
        bitsets_to_matrix(descendant_bits, node_count).reshape(shape).nonzero()
    )
    edges = EdgeArray.from_endpoints(sources, targets, graph_index=graph_index)
    return edges.take(sources != targets)


def _count_bits_by_row(packed: Array) -> Array:
    """Return the number of set bits in each row, as floats."""
    return np.asarray(np.bitwise_count(packed).sum(axis=1, dtype=float))


def count_ancestor_confusion(
    truth: GraphBatch, estimate: GraphBatch, truth_index: Array
) -> ConfusionCounts:
    """Count the ordered pairs with a directed path, in each estimate and its true graph.

    Estimate i is compared with the true graph `truth_index[i]`. `missing`, `extra` and
    `misoriented` count unordered pairs.
    """
    node_count = truth.node_count
    check_dense_node_limit(node_count, "on='ancestors'")
    true_descendants, true_ancestors = _pack_reachability(truth)
    true_descendants = true_descendants[truth_index]
    true_ancestors = true_ancestors[truth_index]
    descendants, ancestors = _pack_reachability(estimate)
    true_relatives = true_descendants | true_ancestors
    relatives = descendants | ancestors
    differing = (true_descendants ^ descendants) | (true_ancestors ^ ancestors)

    shared_count = _count_bits_by_row(true_descendants & descendants)
    fp = _count_bits_by_row(descendants & ~true_descendants)
    fn = _count_bits_by_row(true_descendants & ~descendants)
    # Each node is its own descendant, and each unordered pair appears in the rows of both nodes.
    return ConfusionCounts(
        tp=shared_count - node_count,
        fp=fp,
        fn=fn,
        missing=_count_bits_by_row(true_relatives & ~relatives) / 2,
        extra=_count_bits_by_row(relatives & ~true_relatives) / 2,
        misoriented=_count_bits_by_row(differing & true_relatives & relatives) / 2,
        tn=node_count**2 - shared_count - fp - fn,
    )


def count_order_violations(truth: GraphBatch, estimate: GraphBatch, truth_index: Array) -> Array:
    """Count the true directed edges whose effect is an ancestor of their cause in the estimate.

    An edge counts half if the estimate has a directed path between its nodes in neither direction,
    or in both. Estimate i is compared with the true graph `truth_index[i]`.
    """
    node_count = truth.node_count
    check_dense_node_limit(node_count, "order_divergence")
    node_bits = build_identity_bitsets(node_count, estimate.graph_count)
    descendant_bits = find_ancestors(AdjacencyLists.from_batch(estimate), node_bits)
    arcs = truth.edges.select_graphs(truth_index).to_arcs(marks.DIRECTED_BITS)
    causes, effects = arcs.to_union_indices(node_count)
    packed = bitsets_to_bytes(descendant_bits, count_bytes(node_count))
    has_forward_path = lookup_packed_bits(packed, causes, arcs.target)
    has_backward_path = lookup_packed_bits(packed, effects, arcs.source)
    costs = (1.0 + has_backward_path - has_forward_path) / 2
    return np.bincount(arcs.graph_index, costs, len(truth_index))
