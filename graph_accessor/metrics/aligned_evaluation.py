"""Evaluate aligned graphs, and return the reasons for undefined values instead of warning."""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import numpy as np

from graph_accessor.core.candidate_pairs import CandidatePairs
from graph_accessor.core.options import Evidence
from graph_accessor.labeled.apply import BatchChunk, StackBroadcast
from graph_accessor.metrics.alignment import AlignedGraphs
from graph_accessor.metrics.evaluate import compute_metric_values
from graph_accessor.metrics.registry import Metric
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.types import Array


class MetricFailure(NamedTuple):
    """A comparison that fails a precondition of a metric, by its flat index in the stack."""

    graph_index: int
    error: GraphError


def evaluate_aligned_graphs(
    aligned: AlignedGraphs, metrics: Sequence[Metric], evidence: Evidence | None
) -> tuple[Array, dict[str, MetricFailure]]:
    """Compute `metrics` for each comparison in `aligned`.

    Returns
    -------
    values
        A row for each comparison, in the flat order of the broadcast stack, and a column for each
        metric. A value is NaN if the run is missing or fails a precondition.
    first_failures
        By metric name, the first comparison that fails a precondition and is not missing.
    """
    values = np.full((prod(StackBroadcast(aligned.graphs).shape), len(metrics)), np.nan)
    first_failures: dict[str, MetricFailure] = {}

    def evaluate_chunk(chunk: BatchChunk, candidates: CandidatePairs | None) -> None:
        chunk_values, undefined_results = compute_metric_values(
            metrics, evidence, candidates, chunk.batches, chunk.truth_index
        )
        is_missing = chunk.is_missing
        chunk_values[is_missing] = np.nan
        for result in undefined_results:
            failure = result.failure
            failed_indices = np.flatnonzero(failure.mask & ~is_missing)
            if not len(failed_indices):
                continue
            chunk_values[failed_indices, result.column] = np.nan
            # Chunks are grouped by truth, which need not be the order of the stack.
            chunk_index = int(failed_indices[chunk.stack_indices[failed_indices].argmin()])
            graph_index = int(chunk.stack_indices[chunk_index])
            earliest = first_failures.get(result.result_name)
            if earliest is None or graph_index < earliest.graph_index:
                error = failure.error_type(failure.format_message(chunk_index))
                first_failures[result.result_name] = MetricFailure(graph_index, error)
        values[chunk.stack_indices] = chunk_values

    aligned.map_chunks(evaluate_chunk)
    return values, first_failures
