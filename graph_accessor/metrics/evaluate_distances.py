"""Evaluate the causal distances: SID and its bounds, AID, and order and separation distances."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from graph_accessor.labeled import labels
from graph_accessor.labeled.graph import Graph, LabeledGraph
from graph_accessor.labeled.parse_matrix import parse_graph
from graph_accessor.metrics import registry
from graph_accessor.metrics.alignment import Estimates, is_estimate_dict
from graph_accessor.metrics.evaluate import (
    MetricResult,
    build_sid_pair_matrix,
    evaluate_each_metric,
    evaluate_metric,
)
from graph_accessor.metrics.registry import Metric
from graph_accessor.utils.errors import GraphError, NodeMismatchError
from graph_accessor.utils.validation import check_option


def _evaluate_distances(
    truth: Graph, estimates: Estimates, metrics: list[Metric], normalize: bool
) -> list[MetricResult]:
    """Evaluate `metrics`, divided by the number of ordered node pairs if `normalize`."""
    if normalize:
        metrics = [registry.normalize_by_pair_count(metric) for metric in metrics]
    return evaluate_each_metric(truth, estimates, metrics)


def evaluate_sid(
    truth: Graph, estimates: Estimates, normalize: bool, pairs: bool
) -> MetricResult | Graph:
    """Return the structural intervention distance or, if `pairs`, a matrix of what it counts."""
    if not pairs:
        return _evaluate_distances(truth, estimates, [registry.get_metric("sid")], normalize)[0]
    if normalize:
        raise GraphError("pairs=True gives a matrix, which cannot be normalized. Omit one.")
    return build_sid_pair_matrix(truth, estimates)


def evaluate_sid_bounds(
    truth: Graph, estimates: Estimates, normalize: bool
) -> tuple[MetricResult, MetricResult]:
    """Return the minimum and the maximum SID over the consistent extensions of each estimate."""
    metrics = [registry.get_metric("sid_lower"), registry.get_metric("sid_upper")]
    lower, upper = _evaluate_distances(truth, estimates, metrics, normalize)
    return lower, upper


def evaluate_aid(truth: Graph, estimates: Estimates, kind: str, normalize: bool) -> MetricResult:
    """Return the adjustment identification distance for the adjustment strategy `kind`."""
    check_option("kind", kind, ("parent", "ancestor", "oset"))
    return _evaluate_distances(truth, estimates, [registry.get_metric(f"{kind}_aid")], normalize)[0]


def _is_node_order(estimate: object, nodes: pd.Index) -> bool:
    """Return whether `estimate` is a sequence of node labels, and not one of edges or rows."""
    if isinstance(estimate, np.ndarray):
        return estimate.ndim == 1
    if not isinstance(estimate, list | tuple | range | pd.Index) or not len(estimate):
        return False
    first_item = estimate[0]
    return (
        first_item in nodes if isinstance(first_item, tuple) else isinstance(first_item, Hashable)
    )


def _convert_order_to_chain(estimate: Estimates, truth: LabeledGraph) -> Estimates:
    """Return a sequence of nodes as the edge table of a chain, and any other estimate as it is."""
    if not _is_node_order(estimate, truth.nodes):
        return estimate
    order = labels.validate_labels(estimate, "the order")
    has_unknown_nodes = (labels.get_indexer(order, truth.nodes) < 0).any()
    has_missing_nodes = (labels.get_indexer(truth.nodes, order) < 0).any()
    if has_missing_nodes or (has_unknown_nodes and not truth.allows_implicit_nodes):
        difference = labels.format_label_difference(truth.nodes, order, ("truth", "order"))
        raise NodeMismatchError(
            f"the order must list the nodes of the truth.\n{difference}"
            "If it holds column indices, pass data.columns[order]."
        )
    return pd.DataFrame({"cause": order[:-1], "effect": order[1:]})


def evaluate_order_divergence(truth: Graph, estimates: Estimates) -> MetricResult:
    """Return the order divergence of graphs or sequences of nodes, alone or in a dict."""
    parsed_truth = parse_graph(truth, "truth")
    if is_estimate_dict(estimates):
        estimates = {
            key: _convert_order_to_chain(value, parsed_truth) for key, value in estimates.items()
        }
    else:
        estimates = _convert_order_to_chain(estimates, parsed_truth)
    return evaluate_metric(truth, estimates, registry.get_metric("order_divergence"))


def evaluate_separation_distance(
    truth: Graph, estimates: Estimates, kind: str, symmetric: bool, normalize: bool
) -> MetricResult:
    """Return the separation distance for the separator strategy `kind`."""
    check_option("kind", kind, ("zl", "parent", "ancestor"))
    metric = registry.build_separation_metric(kind, bool(symmetric))
    return _evaluate_distances(truth, estimates, [metric], normalize)[0]
