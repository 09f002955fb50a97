"""Format the titles, subtitles, node labels and legend entries of panels."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from graph_accessor.labeled.labels import get_indexer_or_raise, is_default_index, to_label_index
from graph_accessor.metrics.alignment import EstimateKey
from graph_accessor.metrics.comparison import Comparison
from graph_accessor.metrics.registry import METRIC_ACRONYMS, Metric, get_metrics
from graph_accessor.plots.palette import STATUS_STYLES
from graph_accessor.plots.panels import (
    OTHER_MARK_STATUS,
    SELF_LOOP_STATUS,
    Panel,
    list_compared_edges,
)
from graph_accessor.plots.text import replace_invalid_xml_characters
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.types import Array

# Display names for some nodes by label, or for all nodes in order.
type NodeLabels = Mapping[Any, object] | Sequence[object] | None

_MISSING_RUN_LABEL = "missing run"

# A legend lists these only if they occur.
_RARE_STATUSES = (OTHER_MARK_STATUS, SELF_LOOP_STATUS)


def format_panel_key(key: EstimateKey) -> str:
    """Return the name of a panel, such as "pc, seed 3"."""
    return ", ".join(
        str(label) if isinstance(label, str) or dim == "estimate" else f"{dim} {label}"
        for dim, label in key.items()
    )


def format_node_labels(nodes: pd.Index, labels: NodeLabels) -> list[str]:
    """Return the text of each node, after the replacements in `labels`.

    The default text is the node's label, or X1 to Xn if `nodes` is the default index 0 to n - 1.
    """
    if is_default_index(nodes):
        texts = [f"X{node + 1}" for node in nodes]
    else:
        texts = [str(node) for node in nodes]
    if isinstance(labels, Mapping | pd.Series):
        label_by_node = dict(labels.items())
        node_indices = get_indexer_or_raise(label_by_node, nodes)
        for node_index, label in zip(node_indices, label_by_node.values(), strict=True):
            texts[node_index] = str(label)
    elif labels is not None:
        texts = [str(label) for label in to_label_index(labels)]
        if len(texts) != len(nodes):
            raise GraphError(
                f"labels= has {len(texts):,} names for {len(nodes):,} nodes. Pass one name for "
                "each node, or a dict of the nodes to rename."
            )
    return [replace_invalid_xml_characters(text) for text in texts]


def format_metric_name(metric: Metric) -> str:
    """Return a display name such as "skeleton F1". The metric's default view is omitted."""
    words = metric.definition.name.split("_")
    views = metric.definition.views
    is_default_view = not metric.view or (bool(views) and metric.view == views[0])
    if not is_default_view:
        words.insert(0, metric.view)
    return " ".join(word.upper() if word in METRIC_ACRONYMS else word for word in words)


def format_rate(value: float) -> str:
    """Format `value` with two decimals, without rounding an imperfect rate up to 1.00."""
    if value < 1 - 1e-9:
        value = min(value, 0.99)
    return f"{value:.2f}"


def _format_metric_values(comparison: Comparison, rate_names: Iterable[str]) -> list[str]:
    """Return the name and value of SHD, of each metric in `rate_names`, and of skeleton F1.

    The values are those of `evaluate`. The "directed" view does not apply to a truth with
    undirected edges, whose rates are therefore computed on the "edges" view.
    """
    _, directed_view_failures = comparison.compute_confusion_counts("directed")
    prefix = "edges_" if directed_view_failures else ""
    texts = []
    for metric in get_metrics(["shd", *(prefix + name for name in rate_names), "skeleton_f1"]):
        values, _ = metric.compute_values(comparison)
        value = np.ravel(values)[0]
        value_text = f"{value:,.0f}" if metric.definition.is_count else format_rate(value)
        texts.append(f"{format_metric_name(metric)} {value_text}")
    return texts


def format_status_counts(statuses: Array) -> list[str]:
    """Return a text such as "7 correct" for each status that occurs, except self-loops."""
    counts = np.bincount(statuses)[:SELF_LOOP_STATUS]
    return [
        f"{count:,} {STATUS_STYLES[status].name}" for status, count in enumerate(counts) if count
    ]


def format_status_labels(
    statuses_by_panel: Sequence[Array], *, include_counts: bool
) -> dict[int, str]:
    """Return the legend label of each status, given the edge statuses of all panels."""
    no_statuses = np.zeros(0, int)  # `concatenate` needs an array even if every run is missing
    statuses: Array = np.concatenate([no_statuses, *statuses_by_panel])
    counts = np.bincount(statuses, minlength=len(STATUS_STYLES))
    label_by_status = {}
    for status, count in enumerate(counts.tolist()):
        if count or status not in _RARE_STATUSES:
            name = STATUS_STYLES[status].name
            label_by_status[status] = f"{name} ({count:,})" if include_counts else name
    return label_by_status


def format_panel_subtitle(panel: Panel, is_grid: bool) -> list[list[str]]:
    """Return the rows of the subtitle of `panel`, each as a list of short texts.

    A comparison shows metrics. In a grid it also shows the count of each status, since the
    legend is shared by all panels.
    """
    if panel.batch is None:
        return [[_MISSING_RUN_LABEL]]
    if panel.comparison is None:
        return []
    if not is_grid:
        return [_format_metric_values(panel.comparison, ("precision", "recall", "f1"))]
    return [
        _format_metric_values(panel.comparison, ("f1",)),
        format_status_counts(list_compared_edges(panel.comparison).status),
    ]
