"""Evaluate each estimate against the truth, and compare the metrics with a random baseline."""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import numpy as np
import pandas as pd

from graph_accessor.metrics.aligned_evaluation import MetricFailure, evaluate_aligned_graphs
from graph_accessor.metrics.baseline import compute_aligned_baseline
from graph_accessor.metrics.evaluate import evaluate_metric
from graph_accessor.metrics.registry import (
    CLASS_METRICS,
    RANKING_METRICS,
    Metric,
    get_metric,
    get_metrics,
)
from graph_accessor.metrics.transposition import format_transposition_hint
from graph_accessor.reporting.error_handling import summarize_error, suppress_graph_warnings
from graph_accessor.reporting.inputs import ReportInputs
from graph_accessor.reporting.report_graph import (
    ReportGraph,
    RunIndexer,
    build_empty_graph,
    format_run_indexer,
)
from graph_accessor.utils.errors import CandidatePairsRequiredError, GraphError, emit_warning

# The number of runs of one estimate that are compared with the random baseline.
MAX_BASELINE_RUNS = 10
MAX_NODES_FOR_SID = 2000

# Large graphs get fewer random draws, but always enough to reach a p-value of 0.01.
_MAX_BASELINE_DRAWS = 499
_MIN_BASELINE_DRAWS = 99
# The budget for the number of draws times the number of entries in the adjacency matrix.
_MAX_BASELINE_ENTRIES = 2_000_000

_RATIO_METRIC_NAMES = ("precision", "recall", "f1")
_ERROR_METRIC_NAMES = ("shd", "missing", "extra", "misoriented")
_EDGE_RANKING_METRIC_NAMES = (*RANKING_METRICS, "skeleton_auroc")


class MetricSummary(NamedTuple):
    """One metric, summarized over the runs of one estimate.

    Attributes
    ----------
    mean, std
        The mean and the standard deviation over the runs for which the metric is defined.
    evaluated_run_count
        The number of those runs.
    run_count
        The number of runs that are not missing.
    undefined_reason
        Why the metric is undefined for the first of the other runs, or "".
    baseline_mean
        The mean of the metric over random graphs, or NaN if none were drawn.
    p_values
        The p-value against the random graphs, for each of up to `MAX_BASELINE_RUNS` runs.
    """

    mean: float
    std: float
    evaluated_run_count: int
    run_count: int
    undefined_reason: str = ""
    baseline_mean: float = np.nan
    p_values: tuple[float, ...] = ()

    @property
    def is_defined_for_all_runs(self) -> bool:
        return self.evaluated_run_count == self.run_count


# Indexed by the estimate's name, and then by the metric's name.
type MetricSummaries = dict[str, dict[str, MetricSummary]]


class AccuracyFindings(NamedTuple):
    """The metrics of all estimates against the truth.

    Attributes
    ----------
    edge_count_summaries
        For the estimates that contain edges: the ratio, error and class metrics.
    ratio_metric_names
        Precision, recall and F1 of the edges, and then of the skeleton.
    edge_f1_name
        The F1 of the edges: "edges_f1" if marks must match exactly, and otherwise "f1".
    error_metric_names
        The structural Hamming distance (SHD) and its components.
    class_metric_names
        The metrics that compare Markov equivalence classes, SHD first. Empty if they are omitted.
    baseline_draw_counts
        For each estimate, the number of random graphs that are drawn for one run.
    empty_graph_shd
        The SHD of the graph without edges, averaged over the true graphs.
    partially_oriented_estimates
        The names of the estimates that have edges that are not directed.
    edge_ranking_summaries
        For the estimates that contain edge scores: the ranking metrics, such as "auroc".
    sid_summaries
        The structural intervention distance: "sid", or "sid_lower" and "sid_upper" for a
        partially oriented estimate. Empty for large graphs and with candidate pairs.
    node_count
        The number of nodes of the truth.
    transposed_estimates
        The names of the estimates that score far better with causes and effects swapped.
    """

    edge_count_summaries: MetricSummaries
    ratio_metric_names: list[str]
    edge_f1_name: str
    error_metric_names: list[str]
    class_metric_names: list[str]
    baseline_draw_counts: dict[str, int]
    empty_graph_shd: float
    partially_oriented_estimates: list[str]
    edge_ranking_summaries: MetricSummaries
    sid_summaries: MetricSummaries
    node_count: int
    transposed_estimates: list[str]


def compute_accuracy_findings(inputs: ReportInputs, truth: ReportGraph) -> AccuracyFindings:
    """Compute edge-count metrics and SID for graphs, and ranking metrics for edge scores."""
    graph_estimates = inputs.graph_estimates
    partially_oriented_estimates = [
        estimate.name for estimate in graph_estimates if estimate.has_unoriented_edges
    ]
    # The default view counts only directed edges, so other true marks need the "edges" view.
    requires_equal_marks = truth.has_unoriented_edges or inputs.is_projected
    edge_prefix = "edges_" if requires_equal_marks else ""
    ratio_metric_names = [
        prefix + name for prefix in (edge_prefix, "skeleton_") for name in _RATIO_METRIC_NAMES
    ]
    error_metric_names = list(_ERROR_METRIC_NAMES)
    class_metric_names = []
    # An equivalence class is a property of the entire graph, not of some candidate pairs.
    if (requires_equal_marks or partially_oriented_estimates) and not inputs.candidate_kind:
        class_metric_names = list(CLASS_METRICS)

    return AccuracyFindings(
        edge_count_summaries={
            estimate.name: _summarize_metrics_with_baseline(
                inputs, estimate, ratio_metric_names + error_metric_names, class_metric_names
            )
            for estimate in graph_estimates
        },
        ratio_metric_names=ratio_metric_names,
        edge_f1_name=f"{edge_prefix}f1",
        error_metric_names=error_metric_names,
        class_metric_names=class_metric_names,
        baseline_draw_counts={
            estimate.name: _compute_baseline_draw_count(estimate) for estimate in graph_estimates
        },
        empty_graph_shd=_compute_empty_graph_shd(inputs, truth),
        partially_oriented_estimates=partially_oriented_estimates,
        edge_ranking_summaries={
            estimate.name: _summarize_metrics(inputs, estimate, _EDGE_RANKING_METRIC_NAMES)
            for estimate in inputs.estimates
            if estimate.has_edge_scores
        },
        sid_summaries=_summarize_sid(inputs),
        node_count=len(truth.runs.nodes),
        transposed_estimates=[
            estimate.name
            for estimate in inputs.estimates
            if _is_likely_transposed(inputs, estimate)
        ],
    )


def find_best_estimates(summaries: MetricSummaries, metric_name: str) -> list[str]:
    """Return the estimates that tie for the best mean, among those with a value for every run."""
    sign = 1 if get_metric(metric_name).definition.better_direction == "higher" else -1
    signed_means = {
        name: sign * summary_by_metric[metric_name].mean
        for name, summary_by_metric in summaries.items()
        if summary_by_metric[metric_name].is_defined_for_all_runs
    }
    best_mean = max(signed_means.values(), default=np.nan)
    return [
        name
        for name, mean in signed_means.items()
        if np.isclose(mean, best_mean, rtol=1e-9, atol=0)
    ]


def evaluate_runs(
    inputs: ReportInputs, estimate: ReportGraph, metrics: Sequence[Metric]
) -> tuple[pd.DataFrame, dict[str, MetricFailure]]:
    """Return the metric values, and the first precondition failure of each metric by name.

    The table has a row for each run that is not missing, labeled by its flat index in the stack.
    """
    aligned = estimate.aligned_runs
    assert aligned is not None
    values, first_failures = evaluate_aligned_graphs(aligned, metrics, inputs.evidence)
    run_values = pd.DataFrame(values, columns=[metric.name for metric in metrics])
    return run_values[~np.isnan(estimate.edge_counts).ravel()], first_failures


def _compute_run_indexer(estimate: ReportGraph, graph_index: int) -> RunIndexer:
    """Convert `graph_index`, a flat index into the stack of `estimate`, to an indexer."""
    indices = np.unravel_index(graph_index, estimate.edge_counts.shape)
    return dict(zip(estimate.runs.dims, map(int, indices), strict=True))


def _find_projection_failure(
    inputs: ReportInputs, estimate: ReportGraph, values: pd.Series
) -> MetricFailure | None:
    """Return why the first run with a NaN in `values` has no maximal ancestral graph, or None."""
    if not values.hasnans:
        return None
    graph_index = int(values.isna().idxmax())
    try:
        inputs.select_aligned_run(estimate, _compute_run_indexer(estimate, graph_index))
    except GraphError as error:
        return MetricFailure(graph_index, error)
    return None


def _format_failure(estimate: ReportGraph, failure: MetricFailure) -> str:
    """Summarize the error of `failure`, preceded by the label of its run in a stack."""
    indexer = _compute_run_indexer(estimate, failure.graph_index)
    run_label = format_run_indexer(estimate.runs, indexer)
    summary = summarize_error(failure.error)
    return f"at {run_label}, {summary}" if run_label else summary


def _summarize_metrics(
    inputs: ReportInputs, estimate: ReportGraph, metric_names: Sequence[str]
) -> dict[str, MetricSummary]:
    """Summarize each metric over the runs of `estimate`, without a random baseline."""
    metrics = get_metrics(metric_names)
    values_by_metric, first_failures = evaluate_runs(inputs, estimate, metrics)
    summaries = {}
    for metric in metrics:
        values = values_by_metric[metric.name]
        failure = first_failures.get(metric.name)
        if failure is None:
            failure = _find_projection_failure(inputs, estimate, values)
        # The page omits the hint to pass `among=`. Warn with it once, not for every metric.
        if (
            failure
            and isinstance(failure.error, CandidatePairsRequiredError)
            and metric.name == _EDGE_RANKING_METRIC_NAMES[0]
        ):
            emit_warning(
                f"the report has no ranking metrics for {estimate.name}: {failure.error}",
                [CandidatePairsRequiredError],
            )
        summaries[metric.name] = MetricSummary(
            mean=float(values.mean()),
            std=float(values.std()),
            evaluated_run_count=int(values.count()),
            run_count=len(values),
            undefined_reason=_format_failure(estimate, failure) if failure else "",
        )
    return summaries


def _compute_baseline_draw_count(estimate: ReportGraph) -> int:
    """Return the number of random graphs to draw for each sampled run of `estimate`."""
    sampled_run_count = min(len(estimate.run_indexers), MAX_BASELINE_RUNS)
    limit_by_runs = _MAX_BASELINE_DRAWS // sampled_run_count
    limit_by_size = _MAX_BASELINE_ENTRIES // prod(estimate.runs.matrix_shape)
    return max(_MIN_BASELINE_DRAWS, min(limit_by_runs, limit_by_size))


def _summarize_metrics_with_baseline(
    inputs: ReportInputs,
    estimate: ReportGraph,
    baseline_metric_names: list[str],
    other_metric_names: list[str],
) -> dict[str, MetricSummary]:
    """Summarize both lists of metrics, and add a random baseline to `baseline_metric_names`."""
    summaries = _summarize_metrics(inputs, estimate, baseline_metric_names + other_metric_names)
    run_order = np.random.default_rng(inputs.seed).permutation(len(estimate.run_indexers))
    metrics = get_metrics(baseline_metric_names)
    draw_count = _compute_baseline_draw_count(estimate)
    with suppress_graph_warnings():
        sampled_runs = (
            inputs.select_aligned_run(estimate, estimate.run_indexers[run_index])
            for run_index in run_order[:MAX_BASELINE_RUNS]
        )
        baselines = pd.concat(
            compute_aligned_baseline(run, metrics, draw_count, inputs.seed, inputs.evidence)
            for run in sampled_runs
        )
    for name in baseline_metric_names:
        run_baselines = baselines.loc[[name]]
        summaries[name] = summaries[name]._replace(
            baseline_mean=float(run_baselines["chance"].mean()),
            p_values=tuple(run_baselines["p_value"].dropna().tolist()),
        )
    return summaries


def _summarize_sid(inputs: ReportInputs) -> MetricSummaries:
    """Summarize the SID of each graph estimate, or its bounds if it is partially oriented."""
    # The SID is about causal effects, which depend on the entire graph.
    if inputs.candidate_kind or len(inputs.nodes) > MAX_NODES_FOR_SID:
        return {}
    summaries = {}
    for estimate in inputs.graph_estimates:
        metric_names = ["sid_lower", "sid_upper"] if estimate.has_unoriented_edges else ["sid"]
        summaries[estimate.name] = _summarize_metrics(inputs, estimate, metric_names)
    return summaries


def _compute_empty_graph_shd(inputs: ReportInputs, truth: ReportGraph) -> float:
    """Return the SHD of an estimate without edges, averaged over the graphs of `truth`."""
    template = (inputs.graph_estimates or inputs.estimates)[0].runs
    with suppress_graph_warnings():
        empty_graph = build_empty_graph(template.nodes, template.lags)
        shd = evaluate_metric(truth.runs, empty_graph, get_metric("shd"), among=inputs.among)
    return float(np.mean(shd))


def _is_likely_transposed(inputs: ReportInputs, estimate: ReportGraph) -> bool:
    """Return whether `estimate` scores far better with causes and effects swapped."""
    assert estimate.aligned_runs is not None
    return bool(format_transposition_hint(estimate.aligned_runs, estimate.name, inputs.evidence))
