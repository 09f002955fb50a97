"""Detect an estimate whose causes and effects appear to be swapped."""

from functools import partial

import numpy as np

from graph_accessor.algorithms.comparison.ranking_metrics import (
    compute_auroc,
    compute_average_precision,
)
from graph_accessor.core.candidate_pairs import CandidatePairs
from graph_accessor.core.options import Evidence
from graph_accessor.core.preconditions import compute_valid_mask
from graph_accessor.labeled.apply import BatchChunk
from graph_accessor.metrics.alignment import AlignedGraphs
from graph_accessor.metrics.comparison import Comparison
from graph_accessor.utils.types import Array

_RANDOM_AUROC = 0.5
# Transposing must raise the AUROC by this many standard errors of a random ranking's AUROC,
_MIN_STANDARD_ERRORS = 3
# and multiply the average precision by this factor.
_MIN_PRECISION_RATIO = 1.5


def _compute_ranking_statistics(
    evidence: Evidence | None, chunk: BatchChunk, candidates: CandidatePairs | None
) -> Array:
    """Return an array of shape (estimates, 2, 3), without the missing runs.

    The second axis is the estimate as given and transposed. The third is the AUROC, the average
    precision and the number of true arcs.
    """
    truth, estimate = chunk.batches
    if not estimate.has_edge_scores.any():
        # Weights are dropped, so that all edges have the same rank.
        estimate = estimate.replace_edges(estimate.edges)
        evidence = "magnitude"
    rows = []
    for batch in (estimate, estimate.reverse_edges()):
        comparison = Comparison(truth, batch, chunk.truth_index, candidates, evidence)
        ranks, _ = comparison.rank_true_edges("arcs")
        rows.append((compute_auroc(ranks), compute_average_precision(ranks), ranks.true_count))
    statistics: Array = np.array(rows).transpose(2, 0, 1)
    # Scores that cannot be interpreted say nothing about the direction.
    is_valid = compute_valid_mask(comparison.edge_scores.failures, estimate.graph_count)
    is_assessed: Array = is_valid & ~chunk.is_missing
    return statistics[is_assessed]


def format_transposition_hint(
    aligned: AlignedGraphs, name: object, evidence: Evidence | None
) -> str | None:
    """Return a hint if the estimate called `name` is far more accurate transposed, or else None.

    A stack is assessed by the means over its graphs. Graphs with lags get no hint.
    """
    if aligned.truth.is_lagged or aligned.estimate.is_lagged:
        return None
    statistics = np.concatenate(aligned.map_chunks(partial(_compute_ranking_statistics, evidence)))
    statistics = statistics[~np.isnan(statistics).any(axis=(1, 2))]
    if not len(statistics):
        return None
    original, transposed = statistics.mean(axis=0)
    auroc, precision, true_count = original
    transposed_auroc, transposed_precision, _ = transposed
    # A random ranking's AUROC is a mean of `true_count` uniform variables, each of variance 1/12.
    min_auroc_gain = _MIN_STANDARD_ERRORS / np.sqrt(12 * true_count)
    auroc_gain = transposed_auroc - max(auroc, _RANDOM_AUROC)
    if auroc_gain < min_auroc_gain or transposed_precision < _MIN_PRECISION_RATIO * precision:
        return None
    return (
        f"{name} scores far better transposed (AUROC {transposed_auroc:.2f} against {auroc:.2f}). "
        "Check that its rows, or its first column, hold the causes."
    )
