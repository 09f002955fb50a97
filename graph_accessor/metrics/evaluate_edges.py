"""Evaluate the edge metrics that have options of their own."""

from graph_accessor.core.options import Evidence
from graph_accessor.io.from_object import to_labeled_graph
from graph_accessor.labeled.graph import Graph
from graph_accessor.labeled.parse_matrix import parse_graph
from graph_accessor.metrics import registry
from graph_accessor.metrics.alignment import Estimates, is_estimate_dict
from graph_accessor.metrics.candidate_selection import AmongOption
from graph_accessor.metrics.evaluate import (
    MetricResult,
    MetricTable,
    evaluate_metric,
    evaluate_metrics,
)
from graph_accessor.structure.transforms import threshold_graph
from graph_accessor.utils.validation import check_option

_SKELETON_METRICS = ("precision", "recall", "f1")
# The values that `metric=` accepts, each with its name in the registry.
_SKELETON_METRIC_BY_OPTION = {
    "Precision": "precision",
    "Recall": "recall",
    "F1-score": "f1",
    **{name: name for name in _SKELETON_METRICS},
    **{f"skeleton_{name}": name for name in _SKELETON_METRICS},
}


def _select_top_edges(graphs: Estimates, top: int, evidence: Evidence | None) -> Estimates:
    """Keep the `top` strongest edges of a graph, or of each graph in a stack or a dict."""
    if is_estimate_dict(graphs):
        return {
            key: None if graph is None else _select_top_edges(graph, top, evidence)
            for key, graph in graphs.items()
        }
    graph = parse_graph(to_labeled_graph(graphs, "graph"))
    return threshold_graph(graph, None, top, evidence, keep_weights=False)


def evaluate_jaccard(
    truth: Graph,
    estimates: Estimates,
    on: str | None,
    top: int | None,
    evidence: Evidence | None,
    *,
    among: AmongOption = None,
) -> MetricResult:
    """Evaluate the Jaccard index of all edges, or of the `top` strongest arcs of each graph."""
    if top is not None:
        on = on or "arcs"
        truth = _select_top_edges(truth, top, evidence)
        estimates = _select_top_edges(estimates, top, evidence)
    return evaluate_metric(truth, estimates, registry.get_metric("jaccard", on), among=among)


def evaluate_skeleton(
    truth: Graph, estimates: Estimates, metric_name: str | None, *, among: AmongOption = None
) -> MetricResult | MetricTable:
    """Evaluate one metric of the adjacencies, or precision, recall and F1 if none is named."""
    if metric_name is None:
        metrics = registry.get_metrics(_SKELETON_METRICS, "skeleton")
        return evaluate_metrics(truth, estimates, metrics, among=among, strict=True)
    check_option("metric", metric_name, _SKELETON_METRIC_BY_OPTION)
    metric = registry.get_metric(_SKELETON_METRIC_BY_OPTION[metric_name], "skeleton")
    return evaluate_metric(truth, estimates, metric, among=among)
