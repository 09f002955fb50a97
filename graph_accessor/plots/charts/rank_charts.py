"""The critical-difference diagram and the performance profile.

In the diagram, x is the mean rank, and y counts rows of method labels downward from the axis.
From top to bottom it has the axis, a bar for each group of methods, the method labels, a ruler
for the critical difference, and the caption.
"""

from collections.abc import Hashable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, StrMethodFormatter

from graph_accessor.plots.figure import (
    CAPTION_LINE_HEIGHT_INCHES,
    LEGEND_ROW_HEIGHT_INCHES,
    POINTS_PER_INCH,
    TITLE_HEIGHT_INCHES,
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
    MUTED_COLOR,
    NAVY,
    SMALL_FONT_SIZE,
    TEXT_COLOR,
    get_series_style,
)
from graph_accessor.plots.text import LITERAL_TEXT_OPTIONS, measure_max_text_width
from graph_accessor.utils.types import Array

_RANK_AXIS_WIDTH_INCHES = 4.2
_LABEL_ROW_HEIGHT_INCHES = 0.24
_DIAGRAM_HORIZONTAL_MARGIN_INCHES = 0.3
_DIAGRAM_VERTICAL_MARGIN_INCHES = 0.85
# In rows of method labels.
_GROUP_BAR_SPACING_ROWS = 0.55
_RULER_HEIGHT_ROWS = 0.8
_RULER_OFFSET_ROWS = 0.3  # from the bottom to the ruler, and from the ruler to its text
_EMPTY_BOTTOM_ROWS = 0.4  # cropped from the last row if there is no ruler
# In points.
_METHOD_LABEL_OFFSET = 5
_CAPTION_OFFSET = 4

_PROFILE_WIDTH_INCHES = 4.9  # without the legend labels
_PROFILE_VERTICAL_MARGIN_INCHES = 0.6
_MIN_PROFILE_HEIGHT_INCHES = 3.2
# The logarithmic x axis ends 8% after the last step, so that the final heights are visible.
_PROFILE_END_EXPONENT = 1.08
_MIN_PROFILE_END = 1.1
_MIN_PROFILE_END_FOR_LOG_TICKS = 4


def _configure_rank_axis(ax: Axes, min_rank: float, max_rank: float, label: str) -> None:
    """Draw the x axis at the top, with ticks at integer ranks, and hide the other spines."""
    ticks: Array = np.asarray(MaxNLocator(10, integer=True).tick_values(min_rank, max_rank))
    # There is always a tick at `min_rank`, so omit those that would collide with it.
    is_separate = ticks > min_rank + (max_rank - min_rank) / 20
    is_in_range = ticks <= max_rank + 1e-9
    ax.set_xticks([min_rank, *ticks[is_separate & is_in_range].tolist()])
    ax.spines[["left", "bottom"]].set_visible(False)
    ax.spines["top"].set(visible=True, color=MUTED_COLOR)
    ax.xaxis.tick_top()
    ax.xaxis.set_label_position("top")
    ax.set_xlabel(f"{label} (lower is better)", fontsize=FONT_SIZE, color=TEXT_COLOR)
    ax.set(yticks=[], xlim=(min_rank, max_rank))
    ax.grid(False)


def _draw_method_labels(
    ax: Axes, ranks: pd.Series, min_rank: float, max_rank: float, first_row_y: float
) -> None:
    """Connect each of the sorted `ranks` to its label. The better half is labeled on the left."""
    left_count = (len(ranks) + 1) // 2
    for index, (method, rank) in enumerate(ranks.items()):
        is_left = index < left_count
        # On both sides the outermost rank has the first row, so that no connectors cross.
        row = index if is_left else len(ranks) - 1 - index
        x = min_rank if is_left else max_rank
        y = first_row_y + row
        ax.plot([rank, rank, x], [0, y, y], color=GRAY, linewidth=0.9, clip_on=False)
        ax.annotate(
            f"{method}  {rank:.2f}" if is_left else f"{rank:.2f}  {method}",
            xy=(x, y),
            xytext=(-_METHOD_LABEL_OFFSET if is_left else _METHOD_LABEL_OFFSET, 0),
            textcoords="offset points",
            ha="right" if is_left else "left",
            va="center",
            fontsize=FONT_SIZE,
            color=TEXT_COLOR,
            annotation_clip=False,
            **LITERAL_TEXT_OPTIONS,
        )


def _draw_group_bars(ax: Axes, ranks: pd.Series, groups: list[list[Hashable]]) -> None:
    """Draw a bar through the ranks of the methods of each group."""
    rank_by_method = ranks.to_dict()
    for row, group in enumerate(groups, start=1):
        ax.plot(
            [rank_by_method[method] for method in group],
            [_GROUP_BAR_SPACING_ROWS * row] * len(group),
            color=NAVY,
            linewidth=3,
            marker="o",
            markersize=4.5,
            clip_on=False,
            gid="group",
        )


def _draw_ruler(
    ax: Axes, critical_difference: float, min_rank: float, max_rank: float, y: float
) -> None:
    """Draw a labeled line of length `critical_difference` that starts at (`min_rank`, `y`)."""
    x_range = [min_rank, min_rank + critical_difference]
    ax.plot(x_range, [y, y], color=TEXT_COLOR, linewidth=1, marker="|", clip_on=False)
    ax.text(
        min_rank + (max_rank - min_rank) / 100,
        y - _RULER_OFFSET_ROWS,
        f"critical difference {critical_difference:.2f}",
        fontsize=SMALL_FONT_SIZE,
        color=TEXT_COLOR,
    )


def plot_critical_difference(
    ranks: pd.Series,
    groups: list[list[Hashable]],
    critical_difference: float | None,
    label: str,
    caption: str,
    figure_options: FigureOptions,
) -> Axes:
    """Plot the critical-difference diagram.

    Parameters
    ----------
    ranks : Series
        The mean rank of each method, in ascending order.
    groups : list of lists
        The sets of methods without a significant difference. Each gets a bar.
    critical_difference : float or None
        The length of the ruler, or None for no ruler.
    label : str
        The name of the x axis.
    caption : str
        The text below the diagram.
    figure_options : FigureOptions
    """
    figure_options.check_values()
    first_row_y = _GROUP_BAR_SPACING_ROWS * len(groups) + 1
    bottom_y = first_row_y + (len(ranks) + 1) // 2
    bottom_y += _RULER_HEIGHT_ROWS if critical_difference else -_EMPTY_BOTTOM_ROWS

    method_labels = [f"{method}  {rank:.2f}" for method, rank in ranks.items()]
    label_width = measure_max_text_width(method_labels) / POINTS_PER_INCH
    width = _RANK_AXIS_WIDTH_INCHES + 2 * label_width + _DIAGRAM_HORIZONTAL_MARGIN_INCHES
    height = _LABEL_ROW_HEIGHT_INCHES * bottom_y + _DIAGRAM_VERTICAL_MARGIN_INCHES
    height += CAPTION_LINE_HEIGHT_INCHES * caption.count("\n")
    if figure_options.title is not None:
        height += TITLE_HEIGHT_INCHES
    ax = prepare_chart_axes(figure_options, (width, height))

    # Ranks from 1 to n have the mean (n + 1) / 2. For aligned ranks, n exceeds the method count.
    min_rank = 1.0
    max_rank = max(2 * ranks.mean() - 1, 1 + (critical_difference or 0))
    _configure_rank_axis(ax, min_rank, max_rank, label)
    _draw_method_labels(ax, ranks, min_rank, max_rank, first_row_y)
    _draw_group_bars(ax, ranks, groups)
    if critical_difference:
        _draw_ruler(ax, critical_difference, min_rank, max_rank, bottom_y - _RULER_OFFSET_ROWS)
    ax.set_ylim(bottom_y, 0)
    ax.annotate(
        caption,
        xy=(0.5, 0),
        xycoords="axes fraction",
        xytext=(0, -_CAPTION_OFFSET),
        textcoords="offset points",
        ha="center",
        va="top",
        fontsize=SMALL_FONT_SIZE,
        color=MUTED_COLOR,
        **LITERAL_TEXT_OPTIONS,
    )
    return finalize_chart(ax, figure_options)


def plot_performance_profile(profile: pd.DataFrame, figure_options: FigureOptions) -> Axes:
    """Plot a step curve for each method, a column of `profile`, over the factors in its index."""
    figure_options.check_values()
    labels = [str(method) for method in profile.columns]
    label_width = measure_max_text_width(labels, SMALL_FONT_SIZE) / POINTS_PER_INCH
    legend_height = LEGEND_ROW_HEIGHT_INCHES * len(labels)
    height = max(_MIN_PROFILE_HEIGHT_INCHES, legend_height + _PROFILE_VERTICAL_MARGIN_INCHES)
    ax = prepare_chart_axes(figure_options, (_PROFILE_WIDTH_INCHES + label_width, height))

    max_factor = max(profile.index[-1] ** _PROFILE_END_EXPONENT, _MIN_PROFILE_END)
    factors = [*profile.index, max_factor]
    lines = []
    for method_index, fractions in enumerate(profile.to_numpy().T):
        style = get_series_style(method_index)
        lines += ax.step(factors, [*fractions, fractions[-1]], where="post", **style)
    ax.set_xscale("log", base=2)
    if max_factor < _MIN_PROFILE_END_FOR_LOG_TICKS:
        ax.xaxis.set_major_locator(MaxNLocator(6))
    else:
        ax.xaxis.set_major_locator(LogLocator(base=2, numticks=9))
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    ax.xaxis.set_minor_formatter(NullFormatter())
    ax.set(xlim=(1, max_factor), ylim=UNIT_INTERVAL_LIMITS)
    ax.set_xlabel("factor τ from the best method", fontsize=FONT_SIZE, color=TEXT_COLOR)
    ax.set_ylabel("share of problems within τ", fontsize=FONT_SIZE, color=TEXT_COLOR)
    ax.grid(axis="y", color=GRID_COLOR, linewidth=GRID_LINE_WIDTH)
    add_legend(ax, lines, labels, loc="upper left", bbox_to_anchor=(1, 1))
    return finalize_chart(ax, figure_options)
