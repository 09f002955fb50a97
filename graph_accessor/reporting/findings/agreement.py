"""Measure the agreement between several estimates, and between the runs of each estimate."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from graph_accessor.core import marks
from graph_accessor.core.batch import GraphBatch
from graph_accessor.core.edge_array import EdgeArray
from graph_accessor.ensemble.frequency import CountedView, MarkCounts
from graph_accessor.ensemble.stability import compute_stability
from graph_accessor.metrics.evaluate import compute_metric_values
from graph_accessor.metrics.registry import get_metrics
from graph_accessor.reporting.error_handling import suppress_graph_warnings
from graph_accessor.reporting.findings.records import EdgeRecord, build_edge_records
from graph_accessor.reporting.inputs import MAX_DISPLAYED_ESTIMATES, ReportInputs
from graph_accessor.reporting.report_graph import ReportGraph
from graph_accessor.utils.types import Array

_CONFIDENCE_LEVEL = 0.95
_STABILITY_VIEWS: tuple[CountedView, ...] = ("skeleton", "arcs")


class IntervalEstimate(NamedTuple):
    """A `value` with the `low` and `high` bounds of its 95% confidence interval."""

    value: float
    low: float
    high: float


class EdgeFrequencyRecord(NamedTuple):
    """The number of runs that contain one edge.

    Attributes
    ----------
    edge
        A pair of nodes with one mark.
    counts_by_estimate
        For each displayed estimate, the number of its runs that have this mark on the pair.
    same_mark_count
        The number of runs of all estimates that have this mark on the pair.
    any_mark_count
        The number of runs of all estimates that have any mark on the pair.
    """

    edge: EdgeRecord
    counts_by_estimate: list[int]
    same_mark_count: int
    any_mark_count: int


class AgreementFindings(NamedTuple):
    """The agreement on the first problem, among the estimates that contain edges.

    Attributes
    ----------
    run_counts
        The number of runs of each estimate.
    stability
        For each estimate with several runs, the stability index of each view.
    frequencies
        The edges of all runs, with the most frequently adjacent pairs first.
    pairwise_shd
        The rows of the matrix of structural Hamming distances between the estimates. An estimate
        with several runs is represented by their consensus.
    graph_count
        The number of graphs that vote on the consensus: the estimates, or the runs if there is
        only one estimate.
    consensus_edges
        The edges of the consensus, without self-loops.
    union_pair_count, intersection_pair_count
        The number of pairs that are adjacent in at least one of those graphs, and in all of them.
    """

    run_counts: dict[str, int]
    stability: dict[str, dict[CountedView, IntervalEstimate]]
    frequencies: list[EdgeFrequencyRecord]
    pairwise_shd: dict[str, list[int]]
    graph_count: int
    consensus_edges: list[EdgeRecord]
    union_pair_count: int
    intersection_pair_count: int


def compute_agreement_findings(inputs: ReportInputs) -> AgreementFindings | None:
    """Compute the agreement, or return None if the estimates have fewer than two runs in total."""
    estimates = inputs.first_problem_estimates
    run_counts = {estimate.name: estimate.first_problem_run_count for estimate in estimates}
    if sum(run_counts.values()) < 2:
        return None
    representatives = inputs.combined_batch
    consensus = inputs.consensus
    if len(estimates) > 1:
        mark_counts = MarkCounts.from_batch(representatives, None)
    else:
        mark_counts = estimates[0].mark_counts
    *_, counts_by_pair_and_mark = mark_counts.group_by_pair()
    adjacency_counts: Array = counts_by_pair_and_mark @ marks.IS_ADJACENT

    stability = {
        estimate.name: {view: _estimate_stability(estimate, view) for view in _STABILITY_VIEWS}
        for estimate in estimates
        if estimate.first_problem_run_count > 1
    }
    frequencies = _list_edge_frequencies(estimates, inputs.nodes)
    representative_names = [estimate.representative_name for estimate in estimates]
    shd_rows = _compute_pairwise_shd(representatives).astype(int).tolist()
    consensus_edges = consensus.edges.take(~consensus.edges.is_self_loop)
    return AgreementFindings(
        run_counts=run_counts,
        stability=stability,
        frequencies=frequencies,
        pairwise_shd=dict(zip(representative_names, shd_rows, strict=True)),
        graph_count=int(mark_counts.total_weight),
        consensus_edges=build_edge_records(consensus_edges, consensus.nodes),
        union_pair_count=int((adjacency_counts > 0).sum()),
        intersection_pair_count=int((adjacency_counts == mark_counts.total_weight).sum()),
    )


def _estimate_stability(estimate: ReportGraph, view: CountedView) -> IntervalEstimate:
    """Compute the stability index of `view` over the runs of `estimate` on the first problem."""
    with suppress_graph_warnings():
        stability = compute_stability(estimate.first_problem_runs, None, view, _CONFIDENCE_LEVEL)
    value, low, high = stability.to_dataarray().to_numpy().tolist()
    return IntervalEstimate(value, low, high)


def _count_runs_by_edge(estimate: ReportGraph, estimate_index: int, nodes: pd.Index) -> EdgeArray:
    """Return an edge on `nodes` for each pair and mark that occurs in the runs of `estimate`.

    Its `value` is the number of runs, and its `graph_index` is `estimate_index`.
    """
    lag_indices, sources, targets, counts = estimate.mark_counts.group_by_pair()
    pair_indices, mark_codes = counts.nonzero()
    graph_indices = np.full(len(pair_indices), estimate_index)
    edges = EdgeArray.from_endpoints(
        sources[pair_indices], targets[pair_indices], mark_codes, graph_indices
    )
    edges = edges._replace(
        lag=estimate.mark_counts.lags[lag_indices[pair_indices]],
        value=counts[pair_indices, mark_codes],
    )
    return estimate.reindex_edges(nodes, edges)


def _list_edge_frequencies(
    estimates: list[ReportGraph], nodes: pd.Index
) -> list[EdgeFrequencyRecord]:
    """List each distinct edge of `estimates` with its run counts.

    The most frequently adjacent pair comes first, and within a pair the most frequent mark.
    """
    edges = EdgeArray.concat(
        _count_runs_by_edge(estimate, index, nodes) for index, estimate in enumerate(estimates)
    )
    pair_keys: Array = (edges.lag * len(nodes) + edges.source) * len(nodes) + edges.target
    edge_keys: Array = pair_keys * marks.CODE_COUNT + edges.mark
    _, first_indices, edge_ids = np.unique(edge_keys, return_index=True, return_inverse=True)
    # From here on, arrays have one row for each distinct edge.
    _, pair_ids = np.unique(pair_keys[first_indices], return_inverse=True)
    counts = np.zeros((len(first_indices), len(estimates)), int)
    counts[edge_ids, edges.graph_index] = edges.value
    same_mark_counts: Array = counts.sum(axis=1)
    any_mark_counts: Array = np.bincount(pair_ids, same_mark_counts).astype(int)[pair_ids]
    order: Array = np.lexsort((-same_mark_counts, pair_ids, -any_mark_counts))
    records = map(
        EdgeFrequencyRecord,
        build_edge_records(edges.take(first_indices[order]), nodes),
        counts[order, :MAX_DISPLAYED_ESTIMATES].tolist(),
        same_mark_counts[order].tolist(),
        any_mark_counts[order].tolist(),
        strict=True,
    )
    return list(records)


def _compute_pairwise_shd(batch: GraphBatch) -> Array:
    """Return the SHD between the graphs of `batch`, with shape (graph_count, graph_count)."""
    metrics = get_metrics("shd")
    # Each column compares all graphs with one of them, which takes the role of the only truth.
    truth_index = np.zeros(batch.graph_count, np.intp)
    columns = []
    for graph_index in range(batch.graph_count):
        operands = [batch.select_graph(graph_index), batch]
        distances, _ = compute_metric_values(metrics, "magnitude", None, operands, truth_index)
        columns.append(distances)
    return np.column_stack(columns)
