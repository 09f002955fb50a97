"""Plot a benchmark metric against one dim, with a panel for each combination of the other dims.

Each algorithm is a series of means and confidence intervals over the repeats. The functions below
take arrays whose last three axes are (algorithm, x, repeat).
"""

from collections.abc import Collection, Hashable, Sequence
from functools import partial
from itertools import cycle, product
from math import ceil, prod
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator
from scipy import stats

from graph_accessor.plots.figure import (
    CAPTION_LINE_HEIGHT_INCHES,
    LEGEND_ROW_HEIGHT_INCHES,
    POINTS_PER_INCH,
    TITLE_HEIGHT_INCHES,
    FigureOptions,
    add_legend,
    apply_chart_style,
    prepare_figure,
    save_figure,
)
from graph_accessor.plots.palette import (
    BACKGROUND_COLOR,
    FONT_SIZE,
    GRAY,
    GRID_COLOR,
    GRID_LINE_WIDTH,
    MUTED_COLOR,
    SERIES_COLORS,
    SMALL_FONT_SIZE,
    TEXT_COLOR,
    TITLE_FONT_SIZE,
)
from graph_accessor.plots.text import (
    LITERAL_TEXT_OPTIONS,
    measure_max_text_width,
    wrap_text,
    wrap_title,
)
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.types import Array

# Keyword arguments of `Line2D`.
type _LineStyle = dict[str, Any]

_MAX_PANELS = 48
_MAX_DEFAULT_COLUMNS = 3

_PANEL_WIDTH_INCHES = 2.6
_PANEL_HEIGHT_INCHES = 2.0
_HORIZONTAL_MARGIN_INCHES = 0.6
_VERTICAL_MARGIN_INCHES = 0.8
_MIN_WIDTH_INCHES = 4
_LEGEND_HANDLE_WIDTH_POINTS = 38  # a legend entry without its label
_MAX_CAPTION_WIDTH_FRACTION = 0.95  # of the figure width

# Positive x values are spaced logarithmically if the largest is this many times the smallest.
_MIN_RATIO_FOR_LOG_SPACING = 8
# In fractions of the smallest distance between two ticks: the label width above which labels are
# rotated, the width over which the series are offset so that their intervals do not overlap, and
# the margin of a categorical axis.
_MAX_TICK_LABEL_WIDTH = 0.6
_NUMERIC_DODGE_WIDTH = 0.12
_CATEGORICAL_DODGE_WIDTH = 0.55
_CATEGORICAL_X_MARGIN = 0.3
# In fractions of the range of the values.
_NUMERIC_X_MARGIN = 0.06
_BOTTOM_MARGIN = 0.03
_TOP_MARGIN = 0.05

# Baselines are thin, gray and hollow, and are drawn behind the algorithms.
_BASELINE_STYLE = {
    "linewidth": 1.0,
    "zorder": 2,
    "markersize": 4,
    "markeredgewidth": 0.8,
    "markerfacecolor": BACKGROUND_COLOR,
}
_BASELINE_VARIANTS: tuple[_LineStyle, ...] = (
    {"color": GRAY, "linestyle": "solid", "marker": "s"},
    {"color": MUTED_COLOR, "linestyle": (0, (4, 2)), "marker": "v"},
    {"color": MUTED_COLOR, "linestyle": (0, (1, 1.5)), "marker": "^"},
)
_ALGORITHM_STYLE = {
    "linestyle": "solid",
    "linewidth": 1.5,
    "zorder": 3,
    "markersize": 5,
    "markeredgewidth": 0,
}
_ALGORITHM_COLORS = tuple(color for color in SERIES_COLORS if color != MUTED_COLOR)
_ALGORITHM_MARKERS = "os^Dv*P"


def _is_numeric_index(index: pd.Index) -> bool:
    return index.dtype.kind in "iuf"


def _format_coordinate(label: object) -> str:
    return f"{label:,}" if isinstance(label, int) else str(label)


def _build_series_styles(
    algorithms: pd.Index, baseline_names: Collection[Hashable], x_index: pd.Index
) -> list[_LineStyle]:
    """Return the style of each of `algorithms`. Points are connected only on a numeric x axis."""
    baseline_variants = cycle(_BASELINE_VARIANTS)
    colors = cycle(_ALGORITHM_COLORS)
    markers = cycle(_ALGORITHM_MARKERS)
    styles = []
    for name in algorithms.tolist():
        style: _LineStyle
        if name in baseline_names:
            style = {**next(baseline_variants), **_BASELINE_STYLE}
        else:
            style = {"color": next(colors), "marker": next(markers), **_ALGORITHM_STYLE}
        if not _is_numeric_index(x_index):
            style["linestyle"] = "none"
        styles.append(style)
    return styles


def _compute_confidence_interval(
    samples: Array | pd.Series, bounds: tuple[float, float]
) -> tuple[float, float]:
    """Return Student's 95% confidence interval for the mean of `samples`, clipped to `bounds`.

    A bootstrap interval would be too narrow for a few repeats.
    """
    values = np.asarray(samples)
    half_width = 0.0
    if len(values) > 1:
        half_width = stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)
    lower_bound, upper_bound = bounds
    mean = values.mean()
    return max(mean - half_width, lower_bound), min(mean + half_width, upper_bound)


def _compute_y_limits(
    values: Array, is_imputed: Array, bounds: tuple[float, float], is_log_scale: bool
) -> tuple[float, float]:
    """Return y limits that contain the means and intervals of the values that are not imputed.

    An imputed worst case can be so large that it would make all other differences invisible.
    """
    repeat_count = values.shape[-1]
    is_observed = np.isfinite(values) & ~is_imputed
    means = []
    interval_ends: list[float] = []
    for repeats, mask in zip(
        values.reshape(-1, repeat_count), is_observed.reshape(-1, repeat_count), strict=True
    ):
        if mask.any():
            means.append(repeats[mask].mean())
            interval_ends += _compute_confidence_interval(repeats[mask], bounds)
    if not means:
        means = [1]
        interval_ends = [0, 1]
    max_value = max(*means, *interval_ends)
    if is_log_scale:
        return min(means) / 2, max_value * 1.5
    bottom = min(*means, *interval_ends, 0)
    is_rate = bounds[1] == 1
    top = 1 if is_rate or max_value == 0 else max_value
    return bottom - _BOTTOM_MARGIN * (top - bottom), top + _TOP_MARGIN * (top - bottom)


def _compute_x_positions(x_index: pd.Index) -> Array:
    """Return the position of each label of `x_index`, scaled to [0, 1]."""
    positions: Array
    if _is_numeric_index(x_index):
        positions = x_index.to_numpy(float)
        if 0 < _MIN_RATIO_FOR_LOG_SPACING * positions.min() <= positions.max():
            positions = np.log(positions)
    else:
        positions = np.arange(len(x_index), dtype=float)
    return np.asarray((positions - positions.min()) / (np.ptp(positions) or 1))


def _set_x_ticks(ax: Axes, x_index: pd.Index, positions: Array, tick_spacing: float) -> None:
    """Label `positions` with `x_index`. Labels too wide for `tick_spacing` are rotated."""
    labels = [_format_coordinate(label) for label in x_index]
    max_width = _MAX_TICK_LABEL_WIDTH * tick_spacing * _PANEL_WIDTH_INCHES * POINTS_PER_INCH
    text_options = dict(LITERAL_TEXT_OPTIONS)
    if measure_max_text_width(labels, SMALL_FONT_SIZE) > max_width:
        text_options.update(rotation=35, ha="right", rotation_mode="anchor")
    ax.set_xticks(positions, labels, **text_options)
    ax.xaxis.set_minor_locator(NullLocator())


def _draw_series(
    ax: Axes,
    positions: Array,
    values: Array,
    is_imputed: Array,
    style: _LineStyle,
    *,
    bounds: tuple[float, float],
    y_limits: tuple[float, float],
) -> None:
    """Draw the means and intervals of one algorithm, whose arrays have the axes (x, repeat)."""
    has_imputed = is_imputed.any(axis=1)
    # An interval that includes imputed values is meaningless, so it collapses to the mean.
    means = values.mean(axis=1, keepdims=True)
    values = np.where(has_imputed[:, None], means, values)
    is_finite = np.isfinite(values).all(axis=1)
    if is_finite.any():
        sns.lineplot(
            x=positions[is_finite].repeat(values.shape[1]),
            y=values[is_finite].ravel(),
            errorbar=partial(_compute_confidence_interval, bounds=bounds),
            err_style="bars",
            err_kws={"elinewidth": 0.8, "zorder": style["zorder"]},
            ax=ax,
            markeredgecolor=style["color"],
            **style,
        )
    if has_imputed.any():
        bottom, top = y_limits
        ax.plot(
            positions[has_imputed],
            values[has_imputed].mean(axis=1).clip(bottom, top),
            linestyle="none",
            marker="o",
            markersize=9,
            markerfacecolor="none",
            markeredgecolor=style["color"],
            clip_on=False,
            gid="failed",
            zorder=4,
        )


def _draw_panel(
    ax: Axes,
    values: Array,
    is_imputed: Array,
    x_index: pd.Index,
    styles: Sequence[_LineStyle],
    *,
    bounds: tuple[float, float],
    y_limits: tuple[float, float],
) -> None:
    """Draw all algorithms of one panel, whose arrays have the axes (algorithm, x, repeat)."""
    positions = _compute_x_positions(x_index)
    sorted_positions: Array = np.sort(positions)
    tick_spacing = float(np.diff(sorted_positions).min(initial=1))
    _set_x_ticks(ax, x_index, positions, tick_spacing)

    if _is_numeric_index(x_index):
        dodge_width = tick_spacing * _NUMERIC_DODGE_WIDTH
        x_margin = dodge_width / 2 + _NUMERIC_X_MARGIN
    else:
        dodge_width = 0 if x_index.name == "algorithm" else tick_spacing * _CATEGORICAL_DODGE_WIDTH
        x_margin = dodge_width / 2 + _CATEGORICAL_X_MARGIN * tick_spacing
    offsets: Array = np.zeros(1)
    if len(styles) > 1:
        offsets = np.linspace(-dodge_width / 2, dodge_width / 2, len(styles))
    for i, style in enumerate(styles):
        x = positions + offsets[i]
        _draw_series(ax, x, values[i], is_imputed[i], style, bounds=bounds, y_limits=y_limits)
    ax.set(xlim=(-x_margin, positions.max() + x_margin), ylim=y_limits)
    ax.grid(axis="y", color=GRID_COLOR, linewidth=GRID_LINE_WIDTH)
    ax.set_axisbelow(True)


def _set_panel_title(ax: Axes, facet_dims: Sequence[Hashable], key: Sequence[Hashable]) -> None:
    """Set a title such as "nodes = 10, rows = 1,000", from the label in `key` for each dim."""
    items = [
        f"{dim} = {_format_coordinate(label)}" for dim, label in zip(facet_dims, key, strict=True)
    ]
    lines = wrap_text(items, ", ", _PANEL_WIDTH_INCHES * POINTS_PER_INCH, FONT_SIZE)
    ax.set_title(
        "\n".join(lines), fontsize=FONT_SIZE, color=TEXT_COLOR, pad=9, **LITERAL_TEXT_OPTIONS
    )


def _add_algorithm_legend(
    figure: Figure,
    imputed_mask: xr.DataArray,
    failure_label: str,
    styles: Sequence[_LineStyle],
    x_dim: str,
) -> Legend:
    """Add a legend with each algorithm's count of failed runs, and make `figure` taller for it."""
    labels = []
    handles = []
    for is_imputed, style in zip(imputed_mask.transpose("algorithm", ...), styles, strict=True):
        name = is_imputed["algorithm"].item()
        failure_count = int(is_imputed.sum())
        if failure_count:
            labels.append(f"{name} ({failure_count:,} of {is_imputed.size:,} {failure_label})")
        elif x_dim != "algorithm":
            labels.append(str(name))
        else:  # the x axis already names the algorithm
            continue
        handles.append(Line2D([], [], **style))
    entry_width = measure_max_text_width(labels, SMALL_FONT_SIZE) + _LEGEND_HANDLE_WIDTH_POINTS
    max_column_count = max(int(figure.get_figwidth() * POINTS_PER_INCH / entry_width), 1)
    row_count = max(ceil(len(labels) / max_column_count), 1)
    figure.set_figheight(figure.get_figheight() + LEGEND_ROW_HEIGHT_INCHES * row_count)
    return add_legend(
        figure,
        handles,
        labels,
        loc="outside lower center",
        ncols=max(ceil(len(labels) / row_count), 1),
        columnspacing=1.4,
        handlelength=2.4,
    )


def _add_caption(
    figure: Figure, legend: Legend, values: Array, is_imputed: Array, failure_label: str
) -> None:
    """Explain the intervals and the rings in the title of `legend`, and make `figure` taller."""
    phrases = []
    repeat_count = values.shape[-1]
    if repeat_count > 1:
        phrases.append(f"Means and 95% intervals over {repeat_count} repeats.")
    if (is_imputed & ~np.isnan(values)).any():
        phrases += [
            f"A ring marks {failure_label} runs,",
            "counted as the worst possible;",
            "on the edge, it is off the scale.",
        ]
    max_width = _MAX_CAPTION_WIDTH_FRACTION * figure.get_figwidth() * POINTS_PER_INCH
    caption = "\n".join(wrap_text(phrases, " ", max_width, SMALL_FONT_SIZE))
    figure.set_figheight(figure.get_figheight() + CAPTION_LINE_HEIGHT_INCHES * caption.count("\n"))
    legend.set_title(caption)
    legend.get_title().set(color=MUTED_COLOR, multialignment="center", size=SMALL_FONT_SIZE)


def _to_panel_array(
    array: xr.DataArray, facet_dims: Sequence[Hashable], x_dim: str, fill_value: float
) -> Array:
    """Return the values of `array` with the axes (panel, algorithm, x, repeat).

    If `x_dim` is "algorithm", each algorithm has values only at its own x position, and
    `fill_value` at the others.
    """
    panel_count = prod(array.sizes[dim] for dim in facet_dims)
    algorithm_count = array.sizes["algorithm"]
    if x_dim != "algorithm":
        values = array.transpose(*facet_dims, "algorithm", x_dim, ...).values
        return values.reshape(panel_count, algorithm_count, array.sizes[x_dim], -1)
    values = array.transpose(*facet_dims, "algorithm", ...).values
    values = values.reshape(panel_count, algorithm_count, 1, -1)
    is_diagonal: Array = np.eye(algorithm_count, dtype=bool)[..., None]
    return np.where(is_diagonal, values, fill_value)


def _choose_column_count(facet_sizes: Sequence[int]) -> int:
    """Return the default number of columns. With several facet dims, the last spans a row."""
    panel_count = prod(facet_sizes)
    if panel_count == 4:
        return 2
    if len(facet_sizes) > 1:
        return facet_sizes[-1]
    return min(panel_count, _MAX_DEFAULT_COLUMNS)


def plot_benchmark_metric(
    metric_values: xr.DataArray,
    imputed_mask: xr.DataArray,
    failure_label: str,
    x_dim: str,
    baseline_names: Collection[Hashable],
    y_label: str,
    bounds: tuple[float, float],
    figure_options: FigureOptions,
) -> Figure:
    """Plot the mean of a metric over the repeats, with its 95% confidence interval.

    Parameters
    ----------
    metric_values : DataArray
        The metric of each run, with the dims "algorithm" and "repeat" among others. If it is
        named "seconds", the y axis is logarithmic.
    imputed_mask : DataArray of bool
        The runs without a result, for which `metric_values` has the worst case or NaN. A ring
        marks each mean that includes one.
    failure_label : str
        The description of those runs, such as "failed".
    x_dim : str
        The dim on the x axis.
    baseline_names : collection
        The algorithms to draw in gray.
    y_label : str
    bounds : (float, float)
        The range of the metric, to which the intervals are clipped.
    figure_options : FigureOptions
        Its `ax` and `figure` are not used.
    """
    figure_options.check_values()
    facet_dims = [
        dim
        for dim in metric_values.dims
        if dim not in ("algorithm", x_dim, "repeat") and metric_values.sizes[dim] > 1
    ]
    panel_keys = list(product(*(metric_values.get_index(dim) for dim in facet_dims)))
    panel_count = len(panel_keys)
    if panel_count > _MAX_PANELS:
        raise GraphError(
            f"this figure would have {panel_count} panels, and the limit is {_MAX_PANELS}. "
            "Use summary(by=)."
        )
    values = _to_panel_array(metric_values, facet_dims, x_dim, fill_value=np.nan)
    is_imputed = _to_panel_array(imputed_mask, facet_dims, x_dim, fill_value=False)

    facet_sizes = [metric_values.sizes[dim] for dim in facet_dims]
    column_count = figure_options.column_count or _choose_column_count(facet_sizes)
    row_count = ceil(panel_count / column_count)
    width = max(_PANEL_WIDTH_INCHES * column_count + _HORIZONTAL_MARGIN_INCHES, _MIN_WIDTH_INCHES)
    height = _PANEL_HEIGHT_INCHES * row_count + _VERTICAL_MARGIN_INCHES
    if figure_options.title:
        height += TITLE_HEIGHT_INCHES
    figure = prepare_figure(None, (width, height), "constrained")

    is_log_scale = metric_values.name == "seconds"
    x_index = metric_values.get_index(x_dim)
    styles = _build_series_styles(metric_values.get_index("algorithm"), baseline_names, x_index)
    for i, key in enumerate(panel_keys):
        row, column = divmod(i, column_count)
        # The panels of a row share their y limits, and only the first shows y labels.
        row_slice = slice(row * column_count, (row + 1) * column_count)
        y_limits = _compute_y_limits(values[row_slice], is_imputed[row_slice], bounds, is_log_scale)
        ax = figure.add_subplot(row_count, column_count, i + 1)
        apply_chart_style(ax)
        _draw_panel(ax, values[i], is_imputed[i], x_index, styles, bounds=bounds, y_limits=y_limits)
        if is_log_scale:  # after drawing, since seaborn would otherwise average the logarithms
            ax.set_yscale("log")
        _set_panel_title(ax, facet_dims, key)
        has_x_label = i + column_count >= panel_count and x_dim != "algorithm"
        ax.set_xlabel(x_dim if has_x_label else "", fontsize=FONT_SIZE, color=TEXT_COLOR)
        ax.set_ylabel(y_label if column == 0 else "", fontsize=FONT_SIZE, color=TEXT_COLOR)
        ax.tick_params(labelleft=column == 0, which="both")

    legend = _add_algorithm_legend(figure, imputed_mask, failure_label, styles, x_dim)
    _add_caption(figure, legend, values, is_imputed, failure_label)
    if figure_options.title:
        title = wrap_title(figure_options.title, width * POINTS_PER_INCH)
        figure.suptitle(title, fontsize=TITLE_FONT_SIZE, color=TEXT_COLOR, **LITERAL_TEXT_OPTIONS)
    save_figure(figure, figure_options.save_path)
    return figure
