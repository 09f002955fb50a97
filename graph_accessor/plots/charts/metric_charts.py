"""Plot metrics over the thresholds on edge scores: ROC, precision-recall and sweep curves."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from graph_accessor.algorithms.thresholding import get_evidence_sign, get_minimum_strength
from graph_accessor.core.options import Evidence
from graph_accessor.core.preconditions import raise_first_failure
from graph_accessor.core.score_detection import get_default_evidence
from graph_accessor.labeled.graph import Graph
from graph_accessor.labeled.parse_matrix import parse_graph
from graph_accessor.metrics.alignment import Estimates, iter_aligned_estimates
from graph_accessor.metrics.breakdown import evaluate_thresholds
from graph_accessor.metrics.candidate_selection import AmongOption, validate_among
from graph_accessor.metrics.comparison import Comparison
from graph_accessor.metrics.registry import Metric, get_metric, get_metrics
from graph_accessor.plots.charts.metric_tables import (
    build_metric_locator,
    check_item_count,
    compute_metric_limits,
    split_by_estimate,
)
from graph_accessor.plots.figure import (
    LEGEND_ROW_HEIGHT_INCHES,
    POINTS_PER_INCH,
    UNIT_INTERVAL_LIMITS,
    FigureOptions,
    add_legend,
    finalize_chart,
    prepare_chart_axes,
)
from graph_accessor.plots.palette import (
    FONT_SIZE,
    GRAY,
    GRID_COLOR,
    GRID_LINE_WIDTH,
    SMALL_FONT_SIZE,
    TEXT_COLOR,
    get_series_style,
)
from graph_accessor.plots.panel_labels import format_metric_name, format_panel_key, format_rate
from graph_accessor.plots.panels import Panel, build_comparison_panels
from graph_accessor.plots.text import measure_max_text_width
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.types import Array

MAX_CURVES = 28  # the number of distinct series styles

# The chart widths exclude the legend.
_RANKING_CHART_WIDTH_INCHES = 3.4
_SWEEP_CHART_WIDTH_INCHES = 4.4
_LEGEND_HANDLE_WIDTH_INCHES = 0.6
_MIN_CHART_HEIGHT_INCHES = 3.3
_CHART_VERTICAL_MARGIN_INCHES = 0.7
_CHART_TITLE_HEIGHT_INCHES = 0.25

_THRESHOLD_MARGIN_FRACTION = 0.04  # of the range of the thresholds
_SINGLE_THRESHOLD_MARGIN = 0.5  # in the unit of the edge scores

_CHANCE_LINE_STYLE: dict[str, Any] = {"color": GRAY, "linewidth": 0.9, "zorder": 1}
_EDGE_CONDITION_BY_EVIDENCE = {"magnitude": "|score| >", "high": "score >", "low": "score <"}


class _RankingCurve(NamedTuple):
    """The confusion counts of one edge ranking, from the strictest threshold to the loosest.

    Attributes
    ----------
    name : str
        The name of the estimate, which is empty if there is only one.
    true_positives, false_positives : Array
        The counts at each vertex of the curve. At the last vertex, all items are selected.
    area : float
        The AUROC or the average precision.
    """

    name: str
    true_positives: Array
    false_positives: Array
    area: float


def _check_curve_count(curve_count: int) -> None:
    check_item_count(curve_count, MAX_CURVES, "curves")


def _prepare_curve_axes(
    figure_options: FigureOptions,
    legend_labels: Sequence[str],
    *,
    x_label: str,
    y_label: str,
    width_inches: float,
) -> Axes:
    """Return labeled Axes, in a figure with space for a legend at their right."""
    label_width = measure_max_text_width(legend_labels, SMALL_FONT_SIZE) / POINTS_PER_INCH
    legend_width = label_width + _LEGEND_HANDLE_WIDTH_INCHES
    legend_height = LEGEND_ROW_HEIGHT_INCHES * len(legend_labels)
    height = max(_MIN_CHART_HEIGHT_INCHES, legend_height + _CHART_VERTICAL_MARGIN_INCHES)
    if figure_options.title is not None:
        height += _CHART_TITLE_HEIGHT_INCHES
    ax = prepare_chart_axes(figure_options, (width_inches + legend_width, height))
    ax.set_xlabel(x_label, fontsize=FONT_SIZE, color=TEXT_COLOR)
    ax.set_ylabel(y_label, fontsize=FONT_SIZE, color=TEXT_COLOR)
    ax.grid(False)
    return ax


def _finalize_curve_chart(
    ax: Axes, figure_options: FigureOptions, lines: Sequence[Line2D], legend_labels: Sequence[str]
) -> Axes:
    """Add the legend and the title, save the figure if requested, and return `ax`."""
    is_user_axes = figure_options.ax is not None
    legend_options: dict[str, Any] = {"handlelength": 2.6}
    # On the user's Axes the legend stays inside, since there may be other Axes at their right.
    if not is_user_axes:
        legend_options.update(loc="upper left", bbox_to_anchor=(1, 1))
    add_legend(ax, lines, legend_labels, **legend_options)
    return finalize_chart(ax, figure_options, crop=is_user_axes)


def _build_curve_panels(truth: Graph, scores: Estimates, among: AmongOption) -> list[Panel]:
    """Return a panel for each matrix of edge `scores`."""
    _, panels = build_comparison_panels(
        parse_graph(truth, "truth"), scores, _check_curve_count, among=among, share_nodes=False
    )
    return panels


def _interleave_counts(before: Array, after: Array, total: float) -> Array:
    """Return `[before[0], after[0], before[1], after[1], ..., total]`."""
    pairs: Array = np.column_stack((before, after))
    return np.append(pairs, total)


def _count_positives(comparison: Comparison, view: str) -> tuple[Array, Array]:
    """Return the true and false positives at each vertex of the curve of one edge ranking.

    The curve changes direction only at a group of tied items that contains a true one. It has a
    vertex just before and just after each such group is selected, and one for all items.
    """
    ranks, _ = comparison.rank_true_edges(view)
    selected_before, group_starts, true_counts = np.unique(
        ranks.stronger_count, return_index=True, return_counts=True
    )
    selected_after = selected_before + ranks.tie_count[group_starts]
    selected_counts = _interleave_counts(selected_before, selected_after, ranks.item_count)
    true_after = true_counts.cumsum()
    true_positives = _interleave_counts(
        true_after - true_counts, true_after, int(true_counts.sum())
    )
    return true_positives, selected_counts - true_positives


def _compute_ranking_curves(
    panels: Sequence[Panel], area_metric: Metric, evidence: Evidence | None
) -> list[_RankingCurve]:
    """Return the curve of each panel that is not a missing run."""
    curves = []
    for panel in panels:
        comparison = panel.comparison
        if comparison is None:
            continue
        comparison.evidence = evidence
        areas, failures = area_metric.compute_values(comparison)
        raise_first_failure(failures)
        true_positives, false_positives = _count_positives(comparison, area_metric.view)
        name = format_panel_key(panel.key)
        curves.append(_RankingCurve(name, true_positives, false_positives, float(areas[0])))
    _check_curve_count(len(curves))
    return curves


def _format_curve_label(curve: _RankingCurve, area_name: str) -> str:
    """Return a legend label such as "pc, AUROC 0.81"."""
    area_text = f"{area_name} {format_rate(curve.area)}"
    return f"{curve.name}, {area_text}" if curve.name else area_text


def plot_roc_curves(
    truth: Graph,
    scores: Estimates,
    figure_options: FigureOptions,
    on: str = "arcs",
    evidence: Evidence | None = None,
    *,
    among: AmongOption = None,
) -> Axes:
    """Plot the ROC curve of each matrix of edge `scores` against `truth`."""
    panels = _build_curve_panels(truth, scores, among)
    return draw_roc_curves(panels, figure_options, on, evidence)


def draw_roc_curves(
    panels: Sequence[Panel], figure_options: FigureOptions, on: str, evidence: Evidence | None
) -> Axes:
    """Draw the ROC curve of each panel that is not a missing run. Tied items give a slope."""
    curves = _compute_ranking_curves(panels, get_metric("auroc", on), evidence)
    legend_labels = [*(_format_curve_label(curve, "AUROC") for curve in curves), "chance"]
    ax = _prepare_curve_axes(
        figure_options,
        legend_labels,
        x_label=f"false positive rate ({on})",
        y_label=f"true positive rate ({on})",
        width_inches=_RANKING_CHART_WIDTH_INCHES,
    )
    lines = []
    for curve_index, curve in enumerate(curves):
        false_positive_rates = curve.false_positives / curve.false_positives[-1]
        true_positive_rates = curve.true_positives / curve.true_positives[-1]
        x: Array = np.append(0, false_positive_rates)
        y: Array = np.append(0, true_positive_rates)
        lines += ax.plot(x, y, **get_series_style(curve_index))
    lines += ax.plot((0, 1), (0, 1), **_CHANCE_LINE_STYLE)
    ax.set(xlim=UNIT_INTERVAL_LIMITS, ylim=UNIT_INTERVAL_LIMITS)
    return _finalize_curve_chart(ax, figure_options, lines, legend_labels)


def plot_precision_recall_curves(
    truth: Graph,
    scores: Estimates,
    figure_options: FigureOptions,
    on: str = "arcs",
    evidence: Evidence | None = None,
    *,
    among: AmongOption = None,
) -> Axes:
    """Plot the precision-recall curve of each matrix of edge `scores` against `truth`."""
    panels = _build_curve_panels(truth, scores, among)
    return draw_precision_recall_curves(panels, figure_options, on, evidence)


def _compute_precisions(curve: _RankingCurve, vertices: Array) -> Array:
    """Return the precision at the vertices that the mask `vertices` selects."""
    true_positives: Array = curve.true_positives[vertices]
    false_positives: Array = curve.false_positives[vertices]
    selected_counts: Array = true_positives + false_positives
    return true_positives / selected_counts


def _compute_chance_precision(curve: _RankingCurve) -> float:
    """Return the precision of a random ranking, which is the fraction of items that are true."""
    true_count = float(curve.true_positives[-1])
    false_count = float(curve.false_positives[-1])
    return true_count / (true_count + false_count)


def _format_chance_label(min_precision: float, max_precision: float) -> str:
    """Return a legend label such as "chance, 0.1", or "chance, 0.1 to 0.2" for several truths."""
    min_text = f"{min_precision:.2g}"
    max_text = f"{max_precision:.2g}"
    return f"chance, {min_text}" if min_text == max_text else f"chance, {min_text} to {max_text}"


def draw_precision_recall_curves(
    panels: Sequence[Panel], figure_options: FigureOptions, on: str, evidence: Evidence | None
) -> Axes:
    """Draw the precision-recall curve of each panel that is not a missing run.

    Each is a step function whose area is the average precision.
    """
    curves = _compute_ranking_curves(panels, get_metric("average_precision", on), evidence)
    chance_precisions = sorted({_compute_chance_precision(curve) for curve in curves})
    legend_labels = [_format_curve_label(curve, "AP") for curve in curves]
    legend_labels.append(_format_chance_label(chance_precisions[0], chance_precisions[-1]))
    ax = _prepare_curve_axes(
        figure_options,
        legend_labels,
        x_label=f"recall ({on})",
        y_label=f"precision ({on})",
        width_inches=_RANKING_CHART_WIDTH_INCHES,
    )
    lines = []
    for curve_index, curve in enumerate(curves):
        increases_recall: Array = np.diff(curve.true_positives, prepend=0) > 0
        recalls = curve.true_positives[increases_recall] / curve.true_positives[-1]
        precisions = _compute_precisions(curve, increases_recall)
        x: Array = np.append(0, recalls)
        y: Array = np.append(precisions[0], precisions)
        lines += ax.step(x, y, where="pre", **get_series_style(curve_index))
    chance_lines = []
    for precision in chance_precisions:
        chance_lines += ax.plot((0, 1), (precision, precision), **_CHANCE_LINE_STYLE)
    ax.set(xlim=UNIT_INTERVAL_LIMITS, ylim=UNIT_INTERVAL_LIMITS)
    return _finalize_curve_chart(ax, figure_options, [*lines, chance_lines[0]], legend_labels)


def plot_threshold_sweep(
    truth: Graph,
    scores: Estimates,
    metric_names: str | Iterable[str] | None,
    figure_options: FigureOptions,
    on: str | None,
    evidence: Evidence | None,
    *,
    among: AmongOption = None,
) -> Axes:
    """Plot metrics against the threshold on `scores`.

    The default metrics are precision, recall and F1, or only F1 for a dict or a stack.
    """
    default_names = ("precision", "recall", "f1")
    metrics = get_metrics(default_names if metric_names is None else metric_names, on)
    table = evaluate_thresholds(truth, scores, metrics, evidence, among=among)
    if metric_names is None and table.index.nlevels > 1:
        metrics = get_metrics("f1", on)
    if evidence is None:
        evidence = _find_common_evidence(truth, scores, among)
    return _draw_threshold_sweep(table, metrics, figure_options, evidence)


def _find_common_evidence(truth: Graph, scores: Estimates, among: AmongOption) -> Evidence:
    """Return the default `evidence` of all `scores`. Raise GraphError if they have several."""
    comparisons = iter_aligned_estimates(parse_graph(truth, "truth"), scores, validate_among(among))
    defaults = {
        get_default_evidence(aligned.estimate.score_declaration)
        for _, aligned in comparisons
        if aligned is not None
    }
    if len(defaults) > 1:
        raise GraphError(
            "thresholds on p-values and on other edge scores cannot share an axis. Plot them in "
            "separate calls, with ax= for two panels."
        )
    return next(iter(defaults), "magnitude")


def _format_sweep_label(estimate_name: str, metric: Metric, metric_count: int) -> str:
    """Return the legend label of one curve. The y axis already names a single metric."""
    if not estimate_name:
        return format_metric_name(metric)
    if metric_count == 1:
        return estimate_name
    return f"{estimate_name}, {format_metric_name(metric)}"


def _draw_threshold_sweep(
    table: pd.DataFrame,
    metrics: Sequence[Metric],
    figure_options: FigureOptions,
    evidence: Evidence,
) -> Axes:
    """Draw a step curve for each estimate and metric.

    `table` has a column for each metric. Its last index level is the threshold, from the
    strictest to the loosest.
    """
    estimates = split_by_estimate(table)
    _check_curve_count(len(estimates) * len(metrics))
    if len({metric.definition.is_count for metric in metrics}) > 1:
        raise GraphError(
            "counts such as shd and rates such as f1 cannot share an axis. Plot them in separate "
            "calls, with ax= for two panels."
        )
    legend_labels = [
        _format_sweep_label(name, metric, len(metrics))
        for name, _ in estimates
        for metric in metrics
    ]
    ax = _prepare_curve_axes(
        figure_options,
        legend_labels,
        x_label=f"threshold (an edge where {_EDGE_CONDITION_BY_EVIDENCE[evidence]} threshold)",
        y_label=format_metric_name(metrics[0]) if len(metrics) == 1 else "",
        width_inches=_SWEEP_CHART_WIDTH_INCHES,
    )

    # A strength is a threshold times `sign`, so that higher is stricter for any `evidence`.
    sign = get_evidence_sign(evidence)
    all_strengths: Array = table.index.get_level_values(-1).to_numpy() * sign
    finite_strengths = all_strengths[np.isfinite(all_strengths)]
    if not len(finite_strengths):
        finite_strengths = np.zeros(1)
    # Every curve spans all thresholds plus a margin, so that its first and last steps are visible.
    margin = _THRESHOLD_MARGIN_FRACTION * np.ptp(finite_strengths) or _SINGLE_THRESHOLD_MARGIN
    min_strength = max(finite_strengths.min() - margin, get_minimum_strength(evidence))
    max_strength = finite_strengths.max() + margin

    lines: list[Line2D] = []
    for _, rows in estimates:
        strengths: Array = (rows.index.to_numpy() * sign).clip(min_strength)
        x: Array = np.append(max_strength, strengths) * sign
        for metric in metrics:
            values = rows[metric.name].to_numpy()
            y: Array = np.append(values[0], values)
            lines += ax.step(x, y, where="pre", **get_series_style(len(lines)))

    if evidence == "low":
        ax.set_xlim(-max_strength, -min_strength)
    else:
        ax.set_xlim(min_strength, max_strength)
    if evidence == "low" and -1 <= finite_strengths.min() <= finite_strengths.max() <= 0:
        # The thresholds are p-values, of which those near zero matter most.
        ax.set_xscale("symlog", linthresh=1e-4, linscale=0.5)
        ax.xaxis.set_major_formatter("{x:g}")
        ax.set_xlim(0, 1)
    ax.grid(axis="y", color=GRID_COLOR, linewidth=GRID_LINE_WIDTH)
    ax.set_ylim(compute_metric_limits(table[[metric.name for metric in metrics]].to_numpy(float)))
    ax.yaxis.set_major_locator(build_metric_locator(metrics[0]))
    return _finalize_curve_chart(ax, figure_options, lines, legend_labels)
