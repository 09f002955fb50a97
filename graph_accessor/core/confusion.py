"""Confusion counts of an estimate against a truth, and the metrics that derive from them.

Each comparison is first reduced to a `MarkContingencyTable`: the number of pairs of nodes for each
combination of a true and an estimated mark. A view, such as "directed" or "skeleton", defines the
items that each mark contributes, so the confusion counts of any view are a linear function of that
table, and the edges are joined only once.

A combination of marks is stored in one byte as its mark pair code,
`true_mark * marks.CODE_COUNT + estimated_mark`. In a batch, comparison i is that of estimate i with
truth `truth_index[i]`.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from graph_accessor.core import marks
from graph_accessor.core.batch import GraphBatch
from graph_accessor.core.candidate_pairs import CandidatePairs
from graph_accessor.core.edge_array import EdgeArray
from graph_accessor.utils.arrays import lookup_sorted, mark_run_starts, sort_keys
from graph_accessor.utils.types import Array

_MARK_CODES = np.arange(marks.CODE_COUNT)

# For each view, a table from mark code to the items on its pair, with one bit for each item. In the
# view "edges", every mark is a different item. The view "orientations" evaluates only the pairs
# that are adjacent in both graphs.
VIEW_ITEM_BITS: dict[str, Array] = {
    "directed": marks.DIRECTED_BITS,
    "skeleton": marks.IS_ADJACENT.astype(np.uint8),
    "edges": marks.IS_ADJACENT << _MARK_CODES,
    "arrowheads": marks.ARROWHEAD_BITS,
    "orientations": marks.ARROWHEAD_BITS,
    "arcs": marks.ARC_BITS,
    "cells": marks.ARC_BITS | (_MARK_CODES == marks.SELF_LOOP),
}

# For each view, the number of possible items on an unordered pair at lag 0, on an ordered pair at a
# positive lag, and on a self-loop. NaN means that the view has no true negatives. The possible
# items of "orientations" depend on the edges, so its contribution table adds them.
_POSSIBLE_ITEM_COUNTS = {
    "directed": (2, 1, 0),
    "skeleton": (1, 1, 0),
    "edges": (np.nan, np.nan, np.nan),
    "arrowheads": (2, 2, 0),
    "orientations": (0, 0, 0),
    "arcs": (2, 1, 0),
    "cells": (2, 1, 1),
}

STATUS_NAMES = ("correct", "reversed", "other_mark", "extra", "missing")


def _build_status_table() -> Array:
    """Classify each combination of marks. Self-loops count as no edge."""
    adjacent_codes = np.where(marks.IS_ADJACENT, _MARK_CODES, marks.NONE)
    true_marks, estimated_marks = np.meshgrid(adjacent_codes, adjacent_codes, indexing="ij")
    # The first condition that holds decides.
    condition_by_status = {
        -1: (true_marks == marks.NONE) & (estimated_marks == marks.NONE),
        STATUS_NAMES.index("extra"): true_marks == marks.NONE,
        STATUS_NAMES.index("missing"): estimated_marks == marks.NONE,
        STATUS_NAMES.index("correct"): true_marks == estimated_marks,
        STATUS_NAMES.index("reversed"): marks.REVERSED_MARK[true_marks] == estimated_marks,
    }
    return np.select(
        list(condition_by_status.values()),
        list(condition_by_status),
        default=STATUS_NAMES.index("other_mark"),
    )


# For [true mark, estimated mark]: an index into STATUS_NAMES, or -1 if neither is an edge.
STATUS_TABLE = _build_status_table()

_CONTRIBUTION_COUNT = 7


def _build_contribution_table(view: str) -> Array:
    """Return what one pair adds to each count of `view`, shaped (7, mark pair codes).

    The rows are tp, fp, fn, missing, extra, misoriented, and the change of tn from its value for
    two empty graphs.
    """
    true_bits = np.repeat(VIEW_ITEM_BITS[view], marks.CODE_COUNT)
    estimated_bits = np.tile(VIEW_ITEM_BITS[view], marks.CODE_COUNT)
    added_item_counts = np.zeros(len(true_bits), int)
    if view == "orientations":
        is_shared = np.outer(marks.IS_ADJACENT, marks.IS_ADJACENT).ravel()
        true_bits = true_bits * is_shared
        estimated_bits = estimated_bits * is_shared
        added_item_counts = 2 * is_shared
    tp = np.bitwise_count(true_bits & estimated_bits)
    fp = np.bitwise_count(estimated_bits & ~true_bits)
    fn = np.bitwise_count(true_bits & ~estimated_bits)
    # The SHD counts each wrong item in these two views, and each wrong pair in the others.
    shd_cost = fp + fn if view in ("arcs", "cells") else true_bits != estimated_bits
    missing = shd_cost * (estimated_bits == 0)
    extra = shd_cost * (true_bits == 0)
    misoriented = shd_cost * ((true_bits != 0) & (estimated_bits != 0))
    tn_change = added_item_counts - (tp + fp + fn)
    return np.array([tp, fp, fn, missing, extra, misoriented, tn_change], float)


_CONTRIBUTION_TABLES = {view: _build_contribution_table(view) for view in VIEW_ITEM_BITS}


class ConfusionCounts(NamedTuple):
    """The counts of one view, as arrays shaped (comparisons,) or as floats for one comparison.

    Attributes
    ----------
    tp, fp, fn
        The items in both graphs, only in the estimate, and only in the truth.
    missing, extra, misoriented
        The terms of the structural Hamming distance (SHD): the errors on pairs that have items only
        in the truth, only in the estimate, and in both.
    tn
        The possible items in neither graph, or NaN for a view without true negatives.
    """

    tp: Any
    fp: Any
    fn: Any
    missing: Any
    extra: Any
    misoriented: Any
    tn: Any


class PairCounts(NamedTuple):
    """The numbers of evaluated pairs in one graph, from which the true negatives follow.

    Attributes
    ----------
    contemporaneous
        The unordered pairs of different nodes at lag 0.
    lagged
        The ordered pairs, including a node with itself, summed over the positive lags.
    self_loops
        The possible self-loops at lag 0.
    one_way
        The contemporaneous pairs that are evaluated in only one direction.
    """

    contemporaneous: float
    lagged: float
    self_loops: float
    one_way: float = 0

    @classmethod
    def from_candidates(cls, candidates: CandidatePairs, lags: Iterable[int]) -> PairCounts:
        """Count the pairs in `candidates` at each of `lags`."""
        lags = list(lags)
        if 0 not in lags:
            return cls(contemporaneous=0, lagged=len(lags) * candidates.pair_count, self_loops=0)
        self_loop_count = int(candidates.has_self_loop.sum())
        symmetric_count = candidates.symmetric_part.pair_count
        one_way_count = candidates.pair_count - symmetric_count
        return cls(
            contemporaneous=one_way_count + (symmetric_count - self_loop_count) // 2,
            lagged=(len(lags) - 1) * candidates.pair_count,
            self_loops=self_loop_count,
            one_way=one_way_count,
        )

    @classmethod
    def from_node_count(cls, node_count: int, lags: Iterable[int]) -> PairCounts:
        """Count all pairs of `node_count` nodes at each of `lags`."""
        lags = list(lags)
        if 0 not in lags:
            return cls(contemporaneous=0, lagged=len(lags) * node_count**2, self_loops=0)
        contemporaneous = node_count * (node_count - 1) // 2
        lagged = (len(lags) - 1) * node_count**2
        return cls(contemporaneous, lagged, node_count)

    def count_items(self, view: str) -> float:
        """Return the number of possible items of `view`: tp + fp + fn + tn."""
        per_pair, per_lagged_pair, per_self_loop = _POSSIBLE_ITEM_COUNTS[view]
        one_way_items = min(per_pair, 1) * self.one_way
        contemporaneous_items = per_pair * (self.contemporaneous - self.one_way) + one_way_items
        return (
            contemporaneous_items + per_lagged_pair * self.lagged + per_self_loop * self.self_loops
        )


class MarkContingencyTable(NamedTuple):
    """The number of pairs with each combination of a true and an estimated mark.

    Attributes
    ----------
    mark_pair_codes
        The mark pair code of each row. A code may be absent or repeated. The row of code 0, for
        pairs without any edge, need not be accurate.
    counts
        Shaped (codes, comparisons), or (codes,) for one comparison.
    pair_counts
        The numbers of evaluated pairs in each comparison.
    """

    mark_pair_codes: Array
    counts: Array
    pair_counts: PairCounts

    @classmethod
    def from_codes(
        cls,
        mark_pair_codes: Array,
        comparison_indices: Array,
        comparison_count: int,
        pair_counts: PairCounts,
    ) -> MarkContingencyTable:
        """Count pairs, given the mark pair code and the comparison index of each."""
        code_totals = np.bincount(mark_pair_codes, minlength=1)
        unique_codes = code_totals.nonzero()[0]
        if comparison_count == 1:
            return cls(unique_codes, code_totals[unique_codes, None], pair_counts)
        row_by_code = (code_totals > 0).cumsum() - 1
        flat_indices = row_by_code[mark_pair_codes] * comparison_count + comparison_indices
        counts = np.bincount(flat_indices, minlength=len(unique_codes) * comparison_count)
        return cls(unique_codes, counts.reshape(len(unique_codes), comparison_count), pair_counts)

    def to_confusion_counts(self, view: str) -> ConfusionCounts:
        """Return the confusion counts of `view`, which must be a key of `VIEW_ITEM_BITS`."""
        totals = _CONTRIBUTION_TABLES[view].take(self.mark_pair_codes, axis=1).dot(self.counts)
        if totals.size == _CONTRIBUTION_COUNT:
            # For one comparison, arithmetic on Python floats is several times faster than NumPy's.
            totals = totals.ravel().tolist()
        tp, fp, fn, missing, extra, misoriented, tn_change = totals
        tn = self.pair_counts.count_items(view) + tn_change
        return ConfusionCounts(tp, fp, fn, missing, extra, misoriented, tn)


def join_edges(truth: GraphBatch, estimate: GraphBatch, truth_index: Array) -> EdgeArray:
    """Return the outer join of the canonical edges of each estimate and its truth.

    The result is sorted. Its `graph_index` is that of the estimate, and its `mark` holds mark pair
    codes.
    """
    true_edges = truth.edges
    estimated_edges = estimate.edges
    if truth.graph_count != len(truth_index):
        true_edges = true_edges.select_graphs(truth_index)
    true_edges = true_edges._replace(mark=true_edges.mark * np.uint8(marks.CODE_COUNT))
    all_edges = EdgeArray.concat([true_edges, estimated_edges])
    lag_count = max(truth.lag_count, estimate.lag_count)
    keys, order = sort_keys(all_edges.to_flat_keys(truth.node_count, lag_count))
    pair_starts = mark_run_starts(keys).nonzero()[0]
    mark_pair_codes = np.add.reduceat(all_edges.mark[order], pair_starts, dtype=np.uint8)
    return all_edges.take(order[pair_starts])._replace(mark=mark_pair_codes)


def compute_contingency_table(
    truth: GraphBatch, estimate: GraphBatch, truth_index: Array, pair_counts: PairCounts
) -> MarkContingencyTable:
    """Count the mark pair codes of `join_edges`, without repeating a truth for each estimate."""
    true_edges = truth.edges
    estimated_edges = estimate.edges
    lag_count = max(truth.lag_count, estimate.lag_count)
    code_count = np.uint8(marks.CODE_COUNT)

    # Count the estimated edges, each with the true mark of its pair.
    query_edges = estimated_edges
    if truth.graph_count != len(truth_index):
        query_edges = query_edges._replace(graph_index=truth_index[query_edges.graph_index])
    true_rows = lookup_sorted(
        true_edges.to_flat_keys(truth.node_count, lag_count),
        query_edges.to_flat_keys(truth.node_count, lag_count),
    )
    # The appended mark is selected by the row -1, of a pair without a true edge.
    true_marks = np.append(true_edges.mark, np.uint8(marks.NONE))[true_rows]
    estimated_table = MarkContingencyTable.from_codes(
        true_marks * code_count + estimated_edges.mark,
        estimated_edges.graph_index,
        len(truth_index),
        pair_counts,
    )

    # The missing edges with each true mark are all such edges, minus those counted above.
    true_table = MarkContingencyTable.from_codes(
        true_edges.mark * code_count, true_edges.graph_index, truth.graph_count, pair_counts
    )
    true_mark_codes = estimated_table.mark_pair_codes // marks.CODE_COUNT * marks.CODE_COUNT
    has_same_true_mark = true_table.mark_pair_codes[:, None] == true_mark_codes
    matched_counts = has_same_true_mark.astype(float) @ estimated_table.counts
    missing_counts = true_table.counts[:, truth_index] - matched_counts
    return MarkContingencyTable(
        mark_pair_codes=np.append(estimated_table.mark_pair_codes, true_table.mark_pair_codes),
        counts=np.vstack((estimated_table.counts, missing_counts)),
        pair_counts=pair_counts,
    )


# ---- Metrics. Each returns an array or a float, like the fields of its argument.


def _divide_counts(numerator: Any, denominator: Any, zero_division: Any = 0.0) -> Any:
    """Return the quotient, or `zero_division` for 0 / 0. It has no branch, so arrays work too."""
    is_zero = denominator == 0
    return numerator / (denominator + is_zero) + is_zero * zero_division


def compute_precision(counts: ConfusionCounts) -> Any:
    """Return TP / (TP + FP). For an empty estimate it is 1 if the truth is empty too, else 0."""
    return _divide_counts(counts.tp, counts.tp + counts.fp, zero_division=counts.fn == 0)


def compute_recall(counts: ConfusionCounts) -> Any:
    """Return TP / (TP + FN), or 1 if the truth is empty."""
    return _divide_counts(counts.tp, counts.tp + counts.fn, zero_division=1.0)


def compute_f1(counts: ConfusionCounts) -> Any:
    """Return 2 TP / (2 TP + FP + FN), or 1 if both graphs are empty."""
    return _divide_counts(2 * counts.tp, 2 * counts.tp + counts.fp + counts.fn, zero_division=1.0)


def compute_jaccard(counts: ConfusionCounts) -> Any:
    """Return TP / (TP + FP + FN), or 1 if both graphs are empty."""
    return _divide_counts(counts.tp, counts.tp + counts.fp + counts.fn, zero_division=1.0)


def compute_fpr(counts: ConfusionCounts) -> Any:
    """Return the false positive rate, FP / (FP + TN), or 0 if the truth has every possible item."""
    return _divide_counts(counts.fp, counts.fp + counts.tn)


def compute_specificity(counts: ConfusionCounts) -> Any:
    """Return TN / (TN + FP), or 1 if the truth has every possible item."""
    return _divide_counts(counts.tn, counts.tn + counts.fp, zero_division=1.0)


def compute_npv(counts: ConfusionCounts) -> Any:
    """Return the negative predictive value, TN / (TN + FN).

    For an estimate with every possible item it is 1 if the truth has them too, else 0.
    """
    return _divide_counts(counts.tn, counts.tn + counts.fn, zero_division=counts.fp == 0)


def compute_fdr(counts: ConfusionCounts) -> Any:
    """Return the false discovery rate, FP / (TP + FP), or 0 if the estimate is empty."""
    return _divide_counts(counts.fp, counts.tp + counts.fp)


def compute_mcc(counts: ConfusionCounts) -> Any:
    """Return the Matthews correlation coefficient, or 0 if either graph is empty or complete."""
    tp, fp, fn, tn = counts.tp, counts.fp, counts.fn, counts.tn
    denominator = ((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)) ** 0.5
    return _divide_counts(tp * tn - fp * fn, denominator)


def compute_shd(counts: ConfusionCounts) -> Any:
    """Return the structural Hamming distance."""
    return counts.missing + counts.extra + counts.misoriented
