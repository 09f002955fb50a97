"""Confusion counts for the view "signs", in which a directed edge must also have the true sign."""

import numpy as np

from graph_accessor.core import marks
from graph_accessor.core.batch import GraphBatch
from graph_accessor.core.candidate_pairs import CandidatePairs
from graph_accessor.core.confusion import ConfusionCounts
from graph_accessor.core.edge_array import EdgeArray
from graph_accessor.core.preconditions import PreconditionFailure
from graph_accessor.utils.arrays import indices_to_mask, lookup_sorted
from graph_accessor.utils.types import Array


def _select_signed_edges(batch: GraphBatch, candidates: CandidatePairs | None) -> EdgeArray:
    """Return the sorted directed edges among `candidates`, with their sign or NaN as the value.

    A pair with a weight in each direction is two edges.
    """
    arcs = batch.get_edge_values(require_weights=False)
    is_edge: Array = marks.DIRECTED_BITS.take(arcs.mark) > 0
    is_edge &= ~arcs.is_self_loop & (arcs.value != 0)
    if candidates is not None:
        is_edge &= candidates.contains_pairs(arcs.source, arcs.target)
    arcs = arcs.take(is_edge)
    return arcs._replace(value=np.sign(np.asarray(arcs.value)))


def _find_sign_failures(batch: GraphBatch, *, is_truth: bool) -> list[PreconditionFailure]:
    """Return failures for the graphs that have edge scores, or edges but no signs."""
    edges = batch.raw_edges
    has_magnitudes = np.zeros(batch.graph_count, bool)
    if edges.value is not None:
        # Unlike `!= 1`, this is False for NaN.
        is_not_unit: Array = abs(abs(edges.value) - 1) > 0
        has_magnitudes = indices_to_mask(edges.graph_index[is_not_unit], batch.graph_count)
    has_signs = batch.compute_signed_mask(infer_from_dtype=not is_truth)
    # Values of only +1 and -1 are signs, even if they would otherwise be inferred to be scores.
    score_failures = [
        failure._replace(mask=failure.mask & (has_magnitudes | batch.has_explicit_scores))
        for failure in batch.edge_score_failures
    ]
    has_edges = indices_to_mask(edges.graph_index, batch.graph_count)
    message = (
        f"the {batch.display_name} has no signs. They come from signed weights or a column of + "
        "and -: read a file with form='table', and threshold scores with "
        "threshold(keep_weights=True). If every edge is positive, use "
        ".causal.edges().assign(sign='+')."
    )
    return [*score_failures, PreconditionFailure(has_edges & ~has_signs, lambda _: message)]


def count_sign_confusion(
    truth: GraphBatch, estimate: GraphBatch, truth_index: Array, candidates: CandidatePairs | None
) -> tuple[ConfusionCounts, list[PreconditionFailure]]:
    """Count the signed edges of each estimate i against those of the true graph `truth_index[i]`.

    An edge with the wrong sign is both a false positive and a false negative. A true edge of
    unknown sign is not evaluated, and an estimated edge of unknown sign is wrong. The view has no
    true negatives.
    """
    failures = [
        failure.select_graphs(truth_index) for failure in _find_sign_failures(truth, is_truth=True)
    ]
    failures += _find_sign_failures(estimate, is_truth=False)
    true_edges = _select_signed_edges(truth, candidates).select_graphs(truth_index)
    estimated_edges = _select_signed_edges(estimate, candidates)
    lag_count = max(truth.lag_count, estimate.lag_count)
    true_positions = lookup_sorted(
        true_edges.to_flat_keys(truth.node_count, lag_count),
        estimated_edges.to_flat_keys(truth.node_count, lag_count),
    )
    true_signs: Array = np.asarray(true_edges.value, float)
    # The position -1 selects the appended 0.
    expected_signs: Array = np.append(true_signs, 0.0)[true_positions]
    is_correct: Array = expected_signs == estimated_edges.value
    is_wrong_sign: Array = (abs(expected_signs) > 0) & ~is_correct

    comparison_count = len(truth_index)
    tp = np.bincount(estimated_edges.graph_index, is_correct, comparison_count)
    wrong_sign = np.bincount(estimated_edges.graph_index, is_wrong_sign, comparison_count)
    extra = np.bincount(estimated_edges.graph_index, true_positions < 0, comparison_count)
    has_known_sign: Array = ~np.isnan(true_signs)
    true_count = np.bincount(true_edges.graph_index, has_known_sign, comparison_count)
    missing = true_count - tp - wrong_sign
    counts = ConfusionCounts(
        tp=tp,
        fp=extra + wrong_sign,
        fn=missing + wrong_sign,
        missing=missing,
        extra=extra,
        misoriented=wrong_sign,
        tn=np.full(comparison_count, np.nan),
    )
    return counts, failures
