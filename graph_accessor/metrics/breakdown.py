"""Break a comparison down by node pair (`diff`), by node (`by_node`) and by threshold (`sweep`)."""

from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from graph_accessor.algorithms.thresholding import (
    compute_threshold_sweep,
    find_unweighted_marks,
    get_evidence_sign,
)
from graph_accessor.core import marks
from graph_accessor.core.candidate_pairs import CandidatePairs
from graph_accessor.core.confusion import (
    STATUS_NAMES,
    STATUS_TABLE,
    VIEW_ITEM_BITS,
    MarkContingencyTable,
    PairCounts,
)
from graph_accessor.core.edge_array import EdgeArray
from graph_accessor.core.options import Evidence
from graph_accessor.core.preconditions import PreconditionFailure
from graph_accessor.labeled.apply import BatchChunk
from graph_accessor.labeled.graph import Graph
from graph_accessor.labeled.table_results import TableRows
from graph_accessor.labeled.undefined import UndefinedResult, UndefinedResultCollector
from graph_accessor.metrics.alignment import AlignedGraphs, Estimates
from graph_accessor.metrics.candidate_selection import AmongOption
from graph_accessor.metrics.comparison import Comparison, find_unoriented_truths, get_view_cache_key
from graph_accessor.metrics.comparison_table import build_aligned_table, build_comparison_table
from graph_accessor.metrics.evaluate import cast_counts_to_int
from graph_accessor.metrics.registry import METRIC_REGISTRY, Metric
from graph_accessor.utils.arrays import find_first_true, sort_keys
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_labels
from graph_accessor.utils.types import Array

_MARK_LABELS = pd.Index(marks.STRING_BY_CODE.tolist())
_STATUS_LABELS = pd.Index(STATUS_NAMES)
# The code of a pair of marks has the true mark above this many bits of the estimated mark.
_MARK_BITS = 4
# Infinite thresholds are clipped to this, since a complex product with infinity has a NaN part.
_MAX_FINITE_THRESHOLD = 1e308


def _raise_if_any_failure(chunk: BatchChunk, failures: list[PreconditionFailure]) -> None:
    """Raise the first failure of a run that is not missing, with the name of its graph.

    In a table, such a comparison would have no rows in which to show NaN.
    """
    for failure in failures:
        graph_index = find_first_true(failure.mask & ~chunk.is_missing)
        if graph_index is not None:
            name = chunk.format_graph_name(graph_index)
            message = failure.format_message(graph_index)
            raise failure.error_type(f"at {name}, {message}" if name else message)


# ---- By node pair


def compute_edge_differences(comparison: Comparison) -> tuple[EdgeArray, Array, Array]:
    """List the pairs that are adjacent in the truth or in the estimate.

    Returns
    -------
    edges
        The sorted pairs with their true marks. Each is oriented so that the true edge points
        forward or, if that is absent or symmetric, so that the estimated edge does.
    estimated_marks
        The estimated mark of each pair, in the same orientation.
    statuses
        For each pair, an index into `STATUS_NAMES`.
    """
    edges = comparison.joined_edges
    true_marks: Array = edges.mark >> _MARK_BITS
    estimated_marks: Array = edges.mark & (marks.CODE_COUNT - 1)
    statuses: Array = STATUS_TABLE.ravel().take(edges.mark)
    is_truth_oriented: Array = marks.REVERSED_MARK.take(true_marks) != true_marks
    orienting_marks: Array = np.where(is_truth_oriented, true_marks, estimated_marks)
    is_flipped: Array = marks.IS_BACKWARD.take(orienting_marks)
    edges = edges._replace(mark=true_marks).flip_edges(is_flipped)
    reversed_marks: Array = marks.REVERSED_MARK.take(estimated_marks)
    estimated_marks = np.where(is_flipped, reversed_marks, estimated_marks)
    lag_count = int(comparison.lags[-1]) + 1
    _, order = sort_keys(edges.to_flat_keys(comparison.truth.node_count, lag_count))
    # A self-loop at lag 0 has no status.
    order = order[statuses[order] >= 0]
    return edges.take(order), estimated_marks[order], statuses[order]


def _compute_diff_rows(
    _collector: UndefinedResultCollector, chunk: BatchChunk, candidates: CandidatePairs | None
) -> TableRows:
    truth, estimate = chunk.batches
    comparison = Comparison(truth, estimate, chunk.truth_index, candidates)
    _raise_if_any_failure(chunk, comparison.unthresholded_failures)
    edges, estimated_marks, statuses = compute_edge_differences(comparison)
    columns: dict[Hashable, Any] = {
        "cause": truth.nodes.take(edges.source),
        "effect": truth.nodes.take(edges.target),
    }
    if truth.lags is not None or estimate.lags is not None:
        columns["lag"] = edges.lag
    columns["truth"] = _MARK_LABELS.take(edges.mark)
    columns["estimate"] = _MARK_LABELS.take(estimated_marks)
    columns["status"] = _STATUS_LABELS.take(statuses)
    return TableRows(edges.graph_index, columns)


def build_diff_table(
    truth: Graph, estimates: Estimates, *, among: AmongOption = None
) -> pd.DataFrame:
    """Return a row for each pair that is adjacent in the truth or in an estimate.

    The keys of a dict of estimates are in the column "algorithm".
    """
    return build_comparison_table(
        _compute_diff_rows, truth, estimates, among, index_column=None, key_column="algorithm"
    )


def build_aligned_diff_table(aligned: AlignedGraphs) -> pd.DataFrame:
    """Return a row for each pair that is adjacent in either of two aligned graphs."""
    return build_aligned_table(_compute_diff_rows, [({}, aligned)], index_column=None)


# ---- Metrics of contingency tables, for both of the following


def _check_pairwise_metrics(metrics: Sequence[Metric], method_name: str) -> None:
    """Raise GraphError unless all `metrics` can be computed from a contingency table of marks."""
    for metric in metrics:
        if metric.definition.formula is None or metric.view not in VIEW_ITEM_BITS:
            raise GraphError(
                f"{method_name} takes the metrics that count edges, on the views "
                f"{format_labels(VIEW_ITEM_BITS)}; {metric.name} is not one. Use evaluate."
            )
        if metric.unsupported_view_message:
            raise GraphError(metric.unsupported_view_message)


def _compute_metric_columns(
    comparison: Comparison,
    table: MarkContingencyTable,
    graph_index: Array,
    metrics: Sequence[Metric],
    collector: UndefinedResultCollector,
    chunk: BatchChunk,
) -> dict[Hashable, Any]:
    """Return a column for each metric, with an element for each column of `table.counts`.

    `graph_index` has the comparison of each element. A metric on the view "directed" is NaN where
    the truth has unoriented edges; if there is no other metric, that is an error.
    """
    counts_by_view = {
        view: table.to_confusion_counts(view) for view in {metric.view for metric in metrics}
    }
    columns: dict[Hashable, Any] = {}
    for metric in metrics:
        formula = metric.definition.formula
        assert formula is not None
        columns[metric.name] = np.atleast_1d(formula(counts_by_view[metric.view]))
    directed_names = [metric.name for metric in metrics if metric.view == "directed"]
    if not directed_names:
        return columns
    truth = comparison.restrict_to_candidates(comparison.truth, "edges")
    for failure in comparison.broadcast_truth_failures(find_unoriented_truths(truth)):
        if len(directed_names) == len(metrics):
            _raise_if_any_failure(chunk, [failure])
        undefined_results = [UndefinedResult(name, failure) for name in directed_names]
        collector.record_results(undefined_results, chunk.is_missing, chunk.format_graph_name)
        is_undefined: Array = failure.mask[graph_index]
        for name in directed_names:
            columns[name] = np.where(is_undefined, np.nan, columns[name])
    return columns


# ---- By node


def _count_mark_pairs_by_node(comparison: Comparison) -> MarkContingencyTable:
    """Return a table with a column for each comparison and node, over the pairs with that node."""
    edges = comparison.joined_edges
    node_count = comparison.truth.node_count
    sources, targets = edges.to_union_indices(node_count)
    # An edge counts at both endpoints, but only once if they are the same node.
    has_two_nodes = edges.source != edges.target
    mark_pair_codes = np.concatenate((edges.mark, edges.mark[has_two_nodes]))
    column_indices = np.concatenate((sources, targets[has_two_nodes]))
    all_pairs = PairCounts.from_node_count(node_count, comparison.lags)
    pairs_without_node = PairCounts.from_node_count(node_count - 1, comparison.lags)
    pairs_with_node = PairCounts._make(np.subtract(all_pairs, pairs_without_node))
    column_count = len(comparison.truth_index) * node_count
    return MarkContingencyTable.from_codes(
        mark_pair_codes, column_indices, column_count, pairs_with_node
    )


def _compute_node_rows(
    metrics: Sequence[Metric],
    collector: UndefinedResultCollector,
    chunk: BatchChunk,
    candidates: CandidatePairs | None,
) -> TableRows:
    truth, estimate = chunk.batches
    comparison = Comparison(truth, estimate, chunk.truth_index, candidates)
    _raise_if_any_failure(chunk, comparison.unthresholded_failures)
    table = _count_mark_pairs_by_node(comparison)
    views_with_negatives = METRIC_REGISTRY["tn"].views
    needs_negatives = any(metric.definition.views == views_with_negatives for metric in metrics)
    if needs_negatives and candidates is not None:
        raise GraphError(
            "by_node cannot count true negatives if only some pairs are evaluated. Use evaluate."
        )
    row_count = len(chunk.truth_index) * truth.node_count
    graph_index, node_index = np.divmod(np.arange(row_count), max(truth.node_count, 1))
    columns = _compute_metric_columns(comparison, table, graph_index, metrics, collector, chunk)
    return TableRows(graph_index, {"node": truth.nodes.take(node_index), **columns})


def evaluate_by_node(truth: Graph, estimates: Estimates, metrics: Sequence[Metric]) -> pd.DataFrame:
    """Return a row for each node, with `metrics` over the pairs that contain it."""
    _check_pairwise_metrics(metrics, "by_node")
    compute_rows = partial(_compute_node_rows, metrics)
    table = build_comparison_table(compute_rows, truth, estimates, among=None, index_column="node")
    return cast_counts_to_int(table, metrics)


# ---- By threshold


def _build_sweep_keys(graph_index: Array, thresholds: Array, evidence: Evidence) -> Array:
    """Return keys that increase along a sweep: by graph, and then from the strictest threshold.

    They are complex numbers, which NumPy sorts by the real and then by the imaginary part.
    """
    finite_thresholds: Array = thresholds.clip(-_MAX_FINITE_THRESHOLD, _MAX_FINITE_THRESHOLD)
    keys: Array = graph_index - 1j * get_evidence_sign(evidence) * finite_thresholds
    return keys


def _compute_sweep_rows(
    metrics: Sequence[Metric],
    evidence: Evidence | None,
    collector: UndefinedResultCollector,
    chunk: BatchChunk,
    candidates: CandidatePairs | None,
) -> TableRows:
    truth, estimate = chunk.batches
    comparison = Comparison(truth, estimate, chunk.truth_index, candidates, evidence)
    edge_scores = comparison.edge_scores
    estimate_failures = find_unweighted_marks(estimate) + edge_scores.failures
    truth_failures = comparison.broadcast_truth_failures(truth.edge_score_failures)
    _raise_if_any_failure(chunk, truth_failures + estimate_failures)
    sweep_view = partial(
        compute_threshold_sweep, truth, edge_scores, chunk.truth_index, comparison.pair_counts
    )
    metrics_by_view: dict[str, list[Metric]] = {}
    for metric in metrics:
        metrics_by_view.setdefault(get_view_cache_key(metric.view, candidates), []).append(metric)
    # The skeleton includes the most entries, so its thresholds include those of the other views.
    views = sorted(metrics_by_view, key=lambda view: view != "skeleton")

    graph_index, thresholds, table = sweep_view(views[0])
    row_keys = _build_sweep_keys(graph_index, thresholds, edge_scores.evidence)
    skeleton_counts = table.to_confusion_counts("skeleton")
    edge_counts = np.atleast_1d(skeleton_counts.tp + skeleton_counts.fp).astype(int)
    columns: dict[Hashable, Any] = {"threshold": thresholds, "edges": edge_counts}
    # The columns keep the order of `metrics`, although they are computed by view.
    columns |= dict.fromkeys(metric.name for metric in metrics)
    for view in views:
        if view != views[0]:
            view_graph_index, view_thresholds, table = sweep_view(view)
            view_keys = _build_sweep_keys(view_graph_index, view_thresholds, edge_scores.evidence)
            table = table._replace(counts=table.counts[:, view_keys.searchsorted(row_keys)])
        columns |= _compute_metric_columns(
            comparison, table, graph_index, metrics_by_view[view], collector, chunk
        )
    return TableRows(graph_index, columns)


def evaluate_thresholds(
    truth: Graph,
    estimates: Estimates,
    metrics: Sequence[Metric],
    evidence: Evidence | None,
    *,
    among: AmongOption = None,
) -> pd.DataFrame:
    """Return a row of `metrics` for each threshold at which a thresholded estimate changes."""
    _check_pairwise_metrics(metrics, "sweep")
    compute_rows = partial(_compute_sweep_rows, metrics, evidence)
    table = build_comparison_table(compute_rows, truth, estimates, among, index_column="threshold")
    return cast_counts_to_int(table, metrics)
