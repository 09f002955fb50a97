"""Plot metrics beside their values for random graphs and for the empty graph.

The chart has a panel for each metric, and each panel has a row for each estimate.
"""

from collections.abc import Iterable, Sequence
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from graph_accessor.core.options import Evidence
from graph_accessor.labeled.graph import Graph
from graph_accessor.metrics.alignment import Estimates
from graph_accessor.metrics.baseline import compute_baseline
from graph_accessor.metrics.candidate_selection import AmongOption
from graph_accessor.metrics.registry import Metric, get_metrics
from graph_accessor.plots.charts.metric_tables import (
    build_metric_locator,
    check_item_count,
    compute_metric_limits,
    split_by_estimate,
)
from graph_accessor.plots.figure import (
    POINTS_PER_INCH,
    TITLE_HEIGHT_INCHES,
    FigureOptions,
    add_legend,
    apply_chart_style,
    finalize_chart,
    get_root_figure,
    prepare_figure,
    save_figure,
)
from graph_accessor.plots.palette import (
    BACKGROUND_COLOR,
    FONT_SIZE,
    GRID_COLOR,
    GRID_LINE_WIDTH,
    LIGHT_BLUE,
    MUTED_COLOR,
    NAVY,
    RED,
    SMALL_FONT_SIZE,
    TEXT_COLOR,
    TITLE_FONT_SIZE,
)
from graph_accessor.plots.panel_labels import format_metric_name
from graph_accessor.plots.text import LITERAL_TEXT_OPTIONS, measure_max_text_width, wrap_title
from graph_accessor.utils.errors import GraphError

MAX_BASELINE_ESTIMATES = 40
MAX_BASELINE_METRICS = 12

_MAX_COLUMNS = 3
_PANEL_WIDTH_INCHES = 2.5
_MIN_WIDTH_INCHES = 4.6
_ROW_HEIGHT_INCHES = 0.27
_X_AXIS_HEIGHT_INCHES = 0.65
_LEGEND_HEIGHT_INCHES = 0.35
_ROW_PADDING = 0.6  # above the first row and below the last, in rows
# On the user's Axes the legend is inside, and takes at most this fraction of their height.
_INSET_LEGEND_HEIGHT_POINTS = 48
_MAX_INSET_LEGEND_FRACTION = 0.6
_LEGEND_LABELS = ("score", "chance: mean and central 95%", "empty graph")


def plot_baseline_table(
    truth: Graph,
    estimates: Estimates,
    metric_names: str | Iterable[str],
    figure_options: FigureOptions,
    on: str | None,
    draws: int,
    seed: int,
    evidence: Evidence | None,
    *,
    among: AmongOption = None,
) -> Axes | Figure:
    """Plot each metric beside its values for the empty graph and for `draws` random graphs.

    Return the Axes for one metric, and the Figure for several.
    """
    metrics = get_metrics(metric_names, on)
    table = compute_baseline(truth, estimates, metrics, draws, seed, evidence, among=among)
    return _draw_baseline_chart(table, metrics, figure_options)


def _format_baseline_annotation(value: float, p_value: float) -> str:
    """Return the text right of a row, whose metric has `value`."""
    if np.isnan(value):
        return "does not apply"
    if np.isnan(p_value):
        return ""
    if p_value < 0.0005:  # it would be rounded to 0.000
        return "p < 0.001"
    return f"p = {p_value:.3f}" if p_value < 0.1 else f"p = {p_value:.2f}"


def _draw_baseline_panel(ax: Axes, rows: pd.DataFrame, metric: Metric) -> list[Any]:
    """Draw the `rows` of the baseline table for one metric, and return the legend handles."""
    y = np.arange(len(rows))
    markers_only: dict[str, Any] = {"linestyle": "none", "clip_on": False}
    chance_band = ax.hlines(y, rows["low"], rows["high"], color=LIGHT_BLUE, linewidth=9)
    (chance_markers,) = ax.plot(
        rows["chance"], y, marker="|", markersize=9, markeredgewidth=1.2, color=NAVY, **markers_only
    )
    (empty_markers,) = ax.plot(
        rows["empty"], y, marker="x", markersize=5, color=MUTED_COLOR, **markers_only
    )
    (estimate_markers,) = ax.plot(
        rows["score"], y, marker="o", markersize=6, markeredgecolor="w", color=RED, **markers_only
    )
    for row, (value, p_value) in enumerate(zip(rows["score"], rows["p_value"], strict=True)):
        ax.annotate(
            _format_baseline_annotation(value, p_value),
            xy=(1, row),
            xycoords=ax.get_yaxis_transform(),
            xytext=(3, 0),
            textcoords="offset points",
            va="center",
            size=SMALL_FONT_SIZE - 1,
            color=MUTED_COLOR,
        )
    ax.set_xlim(compute_metric_limits(rows[["score", "empty", "low", "high"]].to_numpy(float)))
    ax.xaxis.set_major_locator(build_metric_locator(metric))
    label = f"{format_metric_name(metric)} ({metric.definition.better_direction} is better)"
    ax.set_xlabel(label, fontsize=FONT_SIZE, color=TEXT_COLOR)
    y_limits = (len(rows) - (1 - _ROW_PADDING), -_ROW_PADDING)
    ax.set(ylim=y_limits, yticks=[], axisbelow=True)
    ax.grid(False)
    ax.grid(axis="x", color=GRID_COLOR, linewidth=GRID_LINE_WIDTH)
    ax.spines["left"].set_visible(False)
    return [estimate_markers, (chance_band, chance_markers), empty_markers]


def _create_baseline_axes(
    figure_options: FigureOptions, estimate_names: Sequence[str], metric_count: int
) -> tuple[list[Axes], int]:
    """Create a grid with Axes for each metric, and return them and the number of columns."""
    row_count = ceil(metric_count / _MAX_COLUMNS)
    column_count = ceil(metric_count / row_count)
    label_width = measure_max_text_width(estimate_names, SMALL_FONT_SIZE) / POINTS_PER_INCH
    width = _PANEL_WIDTH_INCHES * column_count + label_width
    width = max(width, _MIN_WIDTH_INCHES)
    panel_height = _ROW_HEIGHT_INCHES * len(estimate_names) + _X_AXIS_HEIGHT_INCHES
    height = row_count * panel_height + _LEGEND_HEIGHT_INCHES
    if figure_options.title is not None:
        height += TITLE_HEIGHT_INCHES
    layout_engine = ConstrainedLayoutEngine(wspace=0.07)
    figure = prepare_figure(figure_options.figure, (width, height), layout_engine)
    axes = [
        figure.add_subplot(row_count, column_count, i + 1, facecolor=BACKGROUND_COLOR)
        for i in range(metric_count)
    ]
    return axes, column_count


def _add_inset_baseline_legend(ax: Axes, handles: Sequence[Any], estimate_count: int) -> None:
    """Add the legend inside the user's Axes, and extend the y axis so that it covers no row."""
    add_legend(ax, handles, _LEGEND_LABELS, loc="lower left")
    legend_height_pixels = _INSET_LEGEND_HEIGHT_POINTS * ax.figure.dpi / POINTS_PER_INCH
    legend_fraction = min(_MAX_INSET_LEGEND_FRACTION, legend_height_pixels / ax.bbox.height)
    row_span = estimate_count - 1 + 2 * _ROW_PADDING
    ax.set_ylim(row_span / (1 - legend_fraction) - _ROW_PADDING, -_ROW_PADDING)


def _draw_baseline_chart(
    table: pd.DataFrame, metrics: Sequence[Metric], figure_options: FigureOptions
) -> Axes | Figure:
    """Draw a panel for each metric, with a row for each estimate in the baseline `table`."""
    estimates = split_by_estimate(table)
    estimate_names = [name for name, _ in estimates]
    check_item_count(len(estimates), MAX_BASELINE_ESTIMATES, "estimates")
    check_item_count(len(metrics), MAX_BASELINE_METRICS, "metrics")
    user_ax = figure_options.ax
    if user_ax is None:
        axes, column_count = _create_baseline_axes(figure_options, estimate_names, len(metrics))
    elif len(metrics) == 1:
        axes = [user_ax]
        column_count = 1
    else:
        raise GraphError(f"ax= holds one metric, got {len(metrics)}. Name one metric, or omit ax=.")

    for panel_index, (ax, metric) in enumerate(zip(axes, metrics, strict=True)):
        apply_chart_style(ax)
        metric_rows = pd.DataFrame([rows.loc[metric.name] for _, rows in estimates])
        handles = _draw_baseline_panel(ax, metric_rows, metric)
        if panel_index % column_count == 0:
            ax.set_yticks(range(len(estimates)), estimate_names, **LITERAL_TEXT_OPTIONS)
            ax.tick_params(axis="y", length=0)
    figure = get_root_figure(axes[0])
    if user_ax is None:
        add_legend(figure, handles, _LEGEND_LABELS, loc="outside lower center", ncols=3)
    else:
        _add_inset_baseline_legend(user_ax, handles, len(estimates))

    if len(metrics) == 1:
        return finalize_chart(axes[0], figure_options, crop=user_ax is not None)
    if figure_options.title is not None:
        title = wrap_title(figure_options.title, figure.get_figwidth() * POINTS_PER_INCH)
        figure.suptitle(title, size=TITLE_FONT_SIZE, color=TEXT_COLOR, **LITERAL_TEXT_OPTIONS)
    save_figure(figure, figure_options.save_path)
    return figure
