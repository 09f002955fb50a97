"""Fast paths that work directly on matrices, where listing the edges would take most of the time.

They apply to plain graphs: square numeric matrices without lags or edge scores. Each kernel returns
None for any other input, and the caller then works on edges. tests/benchmarks/bench_dense.py times
both paths.

The mark of a pair in a plain graph is `(forward entry != 0) + 2 * (backward entry != 0)`, which is
the code NONE, FORWARD, BACKWARD or UNDIRECTED.
"""

import numpy as np

from graph_accessor.core import marks
from graph_accessor.core.batch import GraphBatch
from graph_accessor.core.confusion import MarkContingencyTable, PairCounts
from graph_accessor.core.score_detection import MIN_NODES_TO_PROBE
from graph_accessor.core.square_matrix_batch import SquareMatrixBatch
from graph_accessor.utils.arrays import find_nonzero, reorder_matrices
from graph_accessor.utils.types import Array

# With fewer graphs, the kernels that vectorize over graphs are slower than listing the edges.
_MIN_GRAPHS = 16
_MIN_GRAPHS_TO_COUNT_MARKS = 64
# Up to this size, one comparison reads all entries. Above it, it gathers the nonzero ones.
_MAX_NODES_FOR_FULL_SCAN = 40

# One comparison is counted in a histogram of 20 bins. A pair of different nodes is in the bin
# `4 * true mark + estimated mark`, and a self-loop in `16 + 2 * (is true) + (is estimated)`.
_BIN_COUNT = 20
_NUMERIC_MARKS = np.array([marks.NONE, marks.FORWARD, marks.BACKWARD, marks.UNDIRECTED])
_SELF_LOOP_MARKS = np.array([marks.NONE, marks.SELF_LOOP])
_MARK_PAIR_CODE_BY_BIN = np.append(
    _NUMERIC_MARKS[:, None] * marks.CODE_COUNT + _NUMERIC_MARKS,
    _SELF_LOOP_MARKS[:, None] * marks.CODE_COUNT + _SELF_LOOP_MARKS,
)
_TRUE_UNDIRECTED_BINS = slice(12, 16)
_ESTIMATED_UNDIRECTED_BINS = slice(3, 16, 4)
# For a self-loop that is only estimated, only true, or both: its value of `4 * true + estimated`,
# the bin in which it falls as if it were an undirected edge, and its proper bin.
_SELF_LOOP_ARC_CODES = [1, 4, 5]
_SELF_LOOP_UNDIRECTED_BINS = [3, 12, 15]
_SELF_LOOP_BINS = slice(17, 20)
# The number of nonzero entries, in both matrices, of a pair in each bin; 1 if there is none.
_NONZERO_COUNT_BY_BIN = np.bitwise_count([*range(16), *range(4)]).clip(min=1).astype(float)


def _as_plain_batch(batch: GraphBatch) -> SquareMatrixBatch | None:
    """Return `batch` if it stores nonempty square matrices without lags or declared scores."""
    if (
        isinstance(batch, SquareMatrixBatch)
        and batch.lags is None
        and batch.score_declaration is None
        and batch.node_count
    ):
        return batch
    return None


# ---- One comparison


def _is_binary(values: Array) -> bool:
    """Return whether all `values` are 0 or 1."""
    return values.dtype == bool or np.count_nonzero(values) == np.count_nonzero(values == 1)


def _find_nonzero_arcs(graph: SquareMatrixBatch) -> tuple[Array, Array]:
    """Return the source and target nodes of one matrix's nonzero entries, in memory order."""
    matrix = graph.adjacency[0, 0]
    if matrix.strides[1] > matrix.strides[0]:
        columns, rows = np.divmod(find_nonzero(matrix.T.ravel()), graph.node_count)
    else:
        rows, columns = np.divmod(find_nonzero(matrix.ravel()), graph.node_count)
    if graph.row_indices is not None:
        node_by_row = graph.row_indices.argsort()
        rows = node_by_row[rows]
    if graph.column_indices is not None:
        node_by_column = graph.column_indices.argsort()
        columns = node_by_column[columns]
    return rows, columns


def _read_entries(graph: SquareMatrixBatch, sources: Array, targets: Array) -> Array:
    """Return the entries of one matrix from the nodes `sources` to the nodes `targets`."""
    rows = sources if graph.row_indices is None else graph.row_indices[sources]
    columns = targets if graph.column_indices is None else graph.column_indices[targets]
    entries: Array = graph.adjacency[0, 0][rows, columns]
    return entries


def _gather_nonzero_pairs(
    truth: SquareMatrixBatch, estimate: SquareMatrixBatch
) -> tuple[Array, Array, Array]:
    """Read both matrices at the nonzero arcs of the truth and of the estimate, n in total.

    Return the true and the estimated values, each for the n arcs and then for their n opposite
    arcs, and a mask of the n arcs that are self-loops.
    """
    true_sources, true_targets = _find_nonzero_arcs(truth)
    estimated_sources, estimated_targets = _find_nonzero_arcs(estimate)
    sources = np.concatenate([true_sources, estimated_sources, true_targets, estimated_targets])
    targets = np.concatenate([true_targets, estimated_targets, true_sources, estimated_sources])
    true_values = _read_entries(truth, sources, targets)
    estimated_values = _read_entries(estimate, sources, targets)
    return true_values, estimated_values, (sources == targets)[: len(sources) // 2]


def _compute_single_contingency_table(
    truth: SquareMatrixBatch, estimate: SquareMatrixBatch, pair_counts: PairCounts
) -> MarkContingencyTable | None:
    """Compare two plain graphs, or return None if either may hold scores or invalid values.

    A full scan visits each pair from both ends, and otherwise a pair is visited once for each of
    its nonzero entries. The histogram is divided by the number of visits. Thus a pair may be split
    between its mark pair code and the reversed one, which no view distinguishes.

    A small comparison takes about 20 microseconds in total, so every function call here matters.
    """
    is_full_scan = truth.node_count <= _MAX_NODES_FOR_FULL_SCAN
    if is_full_scan:
        true_values = truth.get_ordered_adjacency()[0, 0]
        estimated_values = estimate.get_ordered_adjacency()[0, 0]
    else:
        true_values, estimated_values, is_self_loop = _gather_nonzero_pairs(truth, estimate)
    for values in (true_values, estimated_values):
        if values.dtype.kind == "f" and np.count_nonzero(np.isfinite(values)) < values.size:
            return None
    arc_codes = true_values.astype(bool).view(np.uint8) * 4
    arc_codes += estimated_values.astype(bool).view(np.uint8)
    if is_full_scan:
        bins = arc_codes + arc_codes.T * 2
        self_loop_codes = arc_codes.diagonal()
    else:
        forward_codes = arc_codes[: len(is_self_loop)]
        bins = forward_codes + arc_codes[len(is_self_loop) :] * 2
        self_loop_codes = forward_codes[is_self_loop]
    histogram = np.bincount(bins.ravel(), minlength=_BIN_COUNT).astype(float)
    if np.count_nonzero(self_loop_codes):
        self_loop_counts = np.bincount(self_loop_codes, minlength=_BIN_COUNT)[_SELF_LOOP_ARC_CODES]
        histogram[_SELF_LOOP_UNDIRECTED_BINS] -= self_loop_counts
        # A full scan visits a self-loop only once, but every bin is divided by 2.
        histogram[_SELF_LOOP_BINS] = self_loop_counts * (2 if is_full_scan else 1)
    # Values other than 1 in both directions may be edge scores, which the general path detects.
    bin_counts = histogram.tolist()
    if any(bin_counts[_TRUE_UNDIRECTED_BINS]) and not _is_binary(true_values):
        return None
    if any(bin_counts[_ESTIMATED_UNDIRECTED_BINS]) and not _is_binary(estimated_values):
        return None
    visit_counts = 2 if is_full_scan else _NONZERO_COUNT_BY_BIN
    return MarkContingencyTable(_MARK_PAIR_CODE_BY_BIN, histogram / visit_counts, pair_counts)


# ---- Many graphs


def _to_boolean_adjacency(batch: GraphBatch) -> Array | None:
    """Return the arcs of plain graphs as a mask shaped (graphs, causes, effects), in node order.

    Missing runs have no arcs. Return None if weighted graphs have two-way pairs, which may be edge
    scores. The result may be the user's array.
    """
    plain_batch = _as_plain_batch(batch)
    if plain_batch is None:
        return None
    adjacency = plain_batch.adjacency[:, 0]
    has_arc = adjacency if adjacency.dtype == bool else adjacency != 0
    if plain_batch.is_missing.any():
        has_arc &= ~plain_batch.is_missing[:, None, None]
    is_binary = has_arc is adjacency or np.array_equal(adjacency == 1, has_arc)
    has_arc = reorder_matrices(has_arc, plain_batch.row_indices, plain_batch.column_indices)
    if is_binary:
        return has_arc
    if plain_batch.has_explicit_scores.any():
        return None
    is_off_diagonal = ~np.eye(plain_batch.node_count, dtype=bool)
    return None if (has_arc & has_arc.mT & is_off_diagonal).any() else has_arc


def _compute_pair_marks(has_arc: Array) -> Array:
    """Return the mark of each unordered pair and then of each self-loop, shaped (pairs, graphs)."""
    sources, targets = np.triu_indices(has_arc.shape[-1], 1)
    entries = has_arc.view(np.uint8).transpose(1, 2, 0)
    backward = entries[targets, sources]
    pair_marks = entries[sources, targets] + backward + backward
    return np.vstack((pair_marks, entries.diagonal().T * marks.SELF_LOOP))


def compute_dense_contingency_table(
    truth: GraphBatch, estimate: GraphBatch, truth_index: Array, pair_counts: PairCounts
) -> MarkContingencyTable | None:
    """Do the work of `confusion.compute_contingency_table`, for one or many plain graphs.

    Return None for other graphs, and for a batch of only a few.
    """
    plain_truth = _as_plain_batch(truth)
    plain_estimate = _as_plain_batch(estimate)
    if plain_truth is None or plain_estimate is None:
        return None
    comparison_count = len(truth_index)
    if comparison_count == 1:
        # Comparing the size first saves a small pair two property calls.
        if plain_truth.node_count >= MIN_NODES_TO_PROBE and (
            plain_truth.probed_score_failures or plain_estimate.probed_score_failures
        ):
            return None
        return _compute_single_contingency_table(plain_truth, plain_estimate, pair_counts)
    if comparison_count < _MIN_GRAPHS:
        return None
    true_arcs = _to_boolean_adjacency(plain_truth)
    estimated_arcs = _to_boolean_adjacency(plain_estimate)
    if true_arcs is None or estimated_arcs is None:
        return None
    mark_pair_codes = _compute_pair_marks(estimated_arcs)
    true_codes = _compute_pair_marks(true_arcs) * np.uint8(marks.CODE_COUNT)
    if plain_truth.graph_count == 1:
        mark_pair_codes += true_codes
    else:
        mark_pair_codes += true_codes.take(truth_index, axis=1)
    # A pass of byte comparisons for each possible code is faster than np.bincount, which converts
    # every element to 64 bits. A code is possible only if each of its bits occurs somewhere.
    used_bits = np.bitwise_or.reduce(mark_pair_codes, axis=None)
    all_codes = _MARK_PAIR_CODE_BY_BIN
    possible_codes = all_codes[((all_codes & used_bits) == all_codes) & (all_codes > 0)]
    count_dtype = np.min_scalar_type(len(mark_pair_codes))
    count_rows = [
        (mark_pair_codes == code).view(np.uint8).sum(axis=0, dtype=count_dtype)
        for code in possible_codes.tolist()
    ]
    counts = np.array(count_rows, float).reshape(len(possible_codes), comparison_count)
    return MarkContingencyTable(possible_codes, counts, pair_counts)


def _count_bits_over_graphs(packed: Array) -> Array:
    """Sum the set bits along the first axis, in which each byte holds 8 graphs."""
    return np.asarray(np.bitwise_count(packed).sum(axis=0, dtype=np.int32))


def count_dense_marks(batch: GraphBatch) -> tuple[Array, Array, Array] | None:
    """Count the graphs that have each mark on each pair, for many plain graphs.

    Return the sources and the targets of the pairs that are adjacent in any graph, with source <=
    target, and the counts shaped (pairs, mark codes).
    """
    if batch.graph_count < _MIN_GRAPHS_TO_COUNT_MARKS:
        return None
    has_arc = _to_boolean_adjacency(batch)
    if has_arc is None:
        return None
    # Pack 8 graphs into each byte, so that the transposition and the sums read less memory.
    packed = np.zeros(has_arc[::8].shape, np.uint8)
    for bit in range(8):
        graphs = has_arc[bit::8]
        packed[: len(graphs)] += graphs.view(np.uint8) * np.uint8(1 << bit)
    arc_counts = _count_bits_over_graphs(packed)
    two_way_counts = _count_bits_over_graphs(packed & packed.mT)
    one_way_counts = arc_counts - two_way_counts
    sources, targets = np.triu(arc_counts + arc_counts.T).nonzero()
    counts = np.zeros((len(sources), marks.CODE_COUNT))
    counts[:, marks.FORWARD] = one_way_counts[sources, targets]
    counts[:, marks.BACKWARD] = one_way_counts[targets, sources]
    two_way_marks = np.where(sources == targets, marks.SELF_LOOP, marks.UNDIRECTED)
    counts[np.arange(len(sources)), two_way_marks] = two_way_counts[sources, targets]
    return sources, targets, counts


def find_unmerged_arcs(batch: GraphBatch) -> tuple[Array, Array] | None:
    """Return the nonzero entries of plain graphs as sources and targets in their disjoint union.

    If these arcs have no cycle, they are the edges of DAGs, and merging pairs can be skipped.
    """
    if (
        not isinstance(batch, SquareMatrixBatch)
        or batch.lags is not None
        or batch.score_declaration is not None
        or batch.probed_score_failures
    ):
        return None
    edges = batch.raw_edges
    if edges.value is not None and batch.has_explicit_scores.any():
        return None
    if batch.graph_count == 1:
        return edges.source, edges.target
    return edges.to_union_indices(batch.node_count)


def _are_all_acyclic(has_arc: Array) -> bool:
    """Return whether all graphs in a mask shaped (graphs, causes, effects) are acyclic.

    The nodes without a remaining parent are removed repeatedly, as in Kahn's algorithm. Each graph
    is one bit, so that each step processes all graphs.
    """
    arc_bits: Array = np.packbits(np.ascontiguousarray(has_arc.transpose(1, 2, 0)), axis=2)
    remaining_nodes: Array = np.bitwise_or.reduce(arc_bits, axis=0)
    while remaining_nodes.any():
        remaining_arcs: Array = arc_bits & remaining_nodes[:, None]
        has_remaining_parent: Array = np.bitwise_or.reduce(remaining_arcs, axis=0)
        if np.array_equal(has_remaining_parent, remaining_nodes):
            return False
        remaining_nodes = has_remaining_parent
    return True


def pack_dag_children(batch: GraphBatch) -> Array | None:
    """Return each node's children as little-endian bits, shaped (graphs, nodes, bytes).

    Return None unless `batch` holds many plain graphs that are all DAGs.
    """
    if batch.graph_count < _MIN_GRAPHS:
        return None
    has_arc = _to_boolean_adjacency(batch)
    if has_arc is None or not _are_all_acyclic(has_arc):
        return None
    # Packing a flat array is faster than packing along an axis, so each row is padded to bytes.
    byte_count = (batch.node_count + 7) // 8
    padded = np.zeros((batch.graph_count, batch.node_count, 8 * byte_count), bool)
    padded[..., : batch.node_count] = has_arc
    packed = np.packbits(padded, bitorder="little")
    return packed.reshape(batch.graph_count, batch.node_count, byte_count)
