"""The forest plot of possible effects: an estimate and its confidence interval in each row."""

from textwrap import shorten

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from graph_accessor.plots.figure import (
    POINTS_PER_INCH,
    TITLE_HEIGHT_INCHES,
    FigureOptions,
    finalize_chart,
    prepare_chart_axes,
)
from graph_accessor.plots.palette import (
    BACKGROUND_COLOR,
    FONT_SIZE,
    GRAY,
    MUTED_COLOR,
    NAVY,
    SMALL_FONT_SIZE,
    TEXT_COLOR,
)
from graph_accessor.plots.text import LITERAL_TEXT_OPTIONS, measure_max_text_width, wrap_text

_MAX_ADJUSTMENT_SET_ROWS = 20
_MAX_ROW_LABEL_CHARACTERS = 48

_AXIS_WIDTH_INCHES = 4.6
_SHARE_COLUMN_WIDTH_INCHES = 0.8
_ROW_HEIGHT_INCHES = 0.28
_VERTICAL_MARGIN_INCHES = 0.9
_MIN_HEIGHT_INCHES = 1.8
_SHARE_COLUMN_X = 1.1  # the right edge of the percentages, as a fraction of the Axes width

# The area of a marker, in square points, grows linearly with its share.
_MIN_MARKER_AREA = 10
_MARKER_AREA_RANGE = 90
_OVERLAID_ESTIMATE_ALPHA = 0.3  # for a row with several estimates


def format_nonzero_percentage(fraction: float) -> str:
    """Format a positive `fraction` as a percentage, without rounding it to 0% or 100%."""
    if fraction < 0.01:
        return "<1%"
    if 0.99 < fraction < 1 - 1e-9:
        return ">99%"
    return f"{fraction:.0%}"


def _group_effects(table: pd.DataFrame) -> list[tuple[str, pd.DataFrame]]:
    """Return the label and the effects of each row of the plot.

    Each of the most frequent adjustment sets has a row, sorted by effect, and the other sets
    share one. Effects without an adjustment set follow, with a row for each status.
    """
    has_adjustment_set = table["adjustment_set"].notna()
    adjusted = table[has_adjustment_set]
    frequent = adjusted.head(_MAX_ADJUSTMENT_SET_ROWS).sort_values("ate", ascending=False)
    groups = []
    for index, adjustment_set in frequent["adjustment_set"].items():
        node_names = ", ".join(map(str, adjustment_set)) or "nothing"
        label = shorten(f"given {node_names}", _MAX_ROW_LABEL_CHARACTERS, placeholder=" …")
        groups.append((label, frequent.loc[[index]]))
    rare = adjusted.iloc[_MAX_ADJUSTMENT_SET_ROWS:]
    if len(rare):
        noun = "set" if len(rare) == 1 else "sets"
        groups.append((f"{len(rare):,} more {noun}", rare))
    return groups + list(table[~has_adjustment_set].groupby("status", sort=False))


def _draw_effect_row(ax: Axes, y: int, effects: pd.DataFrame) -> None:
    """Draw the estimates and intervals of `effects` at height `y`, and their total share."""
    estimated = effects.dropna(subset="ate")
    y_values = np.full(len(estimated), y)
    alpha = 1 if len(effects) == 1 else _OVERLAID_ESTIMATE_ALPHA
    ax.hlines(
        y_values, estimated["ci_low"], estimated["ci_high"], color=NAVY, linewidth=1.3, alpha=alpha
    )
    ax.scatter(
        estimated["ate"],
        y_values,
        s=_MIN_MARKER_AREA + _MARKER_AREA_RANGE * estimated["share"],
        c=NAVY if effects["adjustment_set"].notna().all() else BACKGROUND_COLOR,
        edgecolors=NAVY,
        alpha=alpha,
        zorder=3,
    )
    ax.text(
        _SHARE_COLUMN_X,
        y,
        format_nonzero_percentage(effects["share"].sum()),
        transform=ax.get_yaxis_transform(),
        ha="right",
        va="center",
        color=TEXT_COLOR,
        fontsize=SMALL_FONT_SIZE,
    )
    if estimated.empty:
        ax.text(
            0.5,
            y,
            "no estimate",
            transform=ax.get_yaxis_transform(),
            ha="center",
            va="center",
            color=MUTED_COLOR,
            fontsize=SMALL_FONT_SIZE,
            style="italic",
        )


def plot_effect_forest(table: pd.DataFrame, label: str, figure_options: FigureOptions) -> Axes:
    """Plot the rows of `PossibleEffects.table`, with `label` on the x axis."""
    figure_options.check_values()
    groups = _group_effects(table)
    row_labels = [row_label for row_label, _ in groups]
    label_width = measure_max_text_width(row_labels, SMALL_FONT_SIZE) / POINTS_PER_INCH
    width = _AXIS_WIDTH_INCHES + label_width + _SHARE_COLUMN_WIDTH_INCHES
    height = _VERTICAL_MARGIN_INCHES + _ROW_HEIGHT_INCHES * len(groups)
    if figure_options.title is not None:
        height += TITLE_HEIGHT_INCHES
    ax = prepare_chart_axes(figure_options, (width, max(height, _MIN_HEIGHT_INCHES)))

    ax.axvline(0, color=GRAY, linewidth=0.8, zorder=0)
    for y, (_, effects) in enumerate(groups):
        _draw_effect_row(ax, y, effects)
    ax.text(
        _SHARE_COLUMN_X,
        1,
        "share",
        transform=ax.transAxes,
        ha="right",
        va="bottom",
        color=MUTED_COLOR,
        fontsize=SMALL_FONT_SIZE,
    )
    ax.set_yticks(range(len(groups)), row_labels, **LITERAL_TEXT_OPTIONS)
    ax.set_ylim(len(groups) - 0.4, -0.6)  # the first row on top, and 0.6 rows of padding
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    ax.grid(False)
    lines = wrap_text(label.split(" "), " ", _AXIS_WIDTH_INCHES * POINTS_PER_INCH, FONT_SIZE)
    ax.set_xlabel("\n".join(lines), fontsize=FONT_SIZE, color=TEXT_COLOR, **LITERAL_TEXT_OPTIONS)
    return finalize_chart(ax, figure_options)
