"""Draw one matrix of a heatmap: its cells, their annotations and its axes.

In data coordinates, the cell in row i and column j is the unit square from (j, i) to
(j + 1, i + 1), and y points down. Other lengths are in points.
"""

from collections.abc import Sequence
from math import ceil
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.path import Path
lazy import seaborn as sns

from graph_accessor.plots.figure import POINTS_PER_INCH, get_root_figure
from graph_accessor.plots.palette import (
    BACKGROUND_COLOR,
    FONT_SIZE,
    GRAY,
    GRID_COLOR,
    SMALL_FONT_SIZE,
    TEXT_COLOR,
    EdgeStyle,
)
from graph_accessor.plots.text import (
    LITERAL_TEXT_OPTIONS,
    measure_max_text_width,
    measure_text_sizes,
)
from graph_accessor.utils.arrays import reorder_matrices
from graph_accessor.utils.types import Array

# Up to this many rows and columns, each cell is a vector shape. A larger matrix is a raster image.
_MAX_NODES_FOR_VECTOR_CELLS = 50
# Up to this many, cells are large enough for grid lines and annotations.
MAX_NODES_WITH_GRID_LINES = 100
# In an image with more cells on a side, single cells would be smaller than a displayed pixel.
_MAX_IMAGE_SIDE_CELLS = 400

_ANNOTATION_FONT_SIZE = 7.0
_MIN_FONT_SIZE = 5.0
_ANNOTATION_PADDING = 1
# Narrower text is treated as this wide, in multiples of the font size, so that its height fits.
_MIN_ANNOTATION_WIDTH_EM = 1.3

# The luma coefficients of ITU-R BT.601, and the luma below which a cell gets light text.
_LUMA_COEFFICIENTS = (0.299, 0.587, 0.114)
_DARK_LUMA_THRESHOLD = 0.56

_MIN_CELL_SIZE_FOR_SYMBOLS = 4
_MAX_SYMBOL_SIZE = 8
_LEGEND_SYMBOL_SIZE = 5.5
_SYMBOL_SIZE_FRACTION = 0.55  # of the cell size
_SYMBOL_SIZE_PER_LINE_WIDTH = 7

_TICK_FONT_SIZE_FRACTION = 0.86  # of the cell size
_THINNED_TICK_SPACING = 16  # for each line of a label, when only some nodes have a label
_MIN_TICK_LABEL_GAP = 2  # between horizontal labels
_AXIS_LABEL_MARGIN = 22  # for the word "cause" or "effect" and the tick padding


def _build_polyline_path(*polylines: Sequence[tuple[float, float]]) -> Path:
    return Path.make_compound_path(*(Path(vertices) for vertices in polylines))


# The markers for the values of `EdgeStyle.symbol`, within the square [-1, 1] x [-1, 1].
_SYMBOL_PATHS = {
    "tick": _build_polyline_path([(-1, 0), (-0.35, -0.7), (1, 0.8)]),
    "back": _build_polyline_path([(1, 0), (-1, 0)], [(-0.25, 0.7), (-1, 0), (-0.25, -0.7)]),
    "ring": Path.unit_circle(),
    "plus": _build_polyline_path([(-1, 0), (1, 0)], [(0, -1), (0, 1)]),
    "minus": _build_polyline_path([(-1, 0), (1, 0)]),
}


class HeatmapMatrix(NamedTuple):
    """The cells of one panel, as arrays of shape (row_count, column_count).

    Attributes
    ----------
    values : Array
        The values that select the colors. A cell with 0 stays blank.
    marks : Array or None
        The codes of the marks to write in the cells, if any.
    """

    values: Array
    marks: Array | None = None

    def reorder_axes(self, rows: Array | None, columns: Array | None) -> HeatmapMatrix:
        """Return the cells at the indices `rows` and `columns`. None leaves an axis unchanged."""
        marks = None if self.marks is None else reorder_matrices(self.marks, rows, columns)
        return HeatmapMatrix(reorder_matrices(self.values, rows, columns), marks)


def compute_cell_size(ax: Axes, row_count: float, column_count: float) -> float:
    """Return the side of the largest square cells at which a matrix fits in `ax`."""
    width_pixels, height_pixels = ax.bbox.size
    side_pixels = min(width_pixels / max(column_count, 1), height_pixels / max(row_count, 1))
    return float(side_pixels * POINTS_PER_INCH / ax.figure.dpi)


def compute_pooling_factor(node_count: int) -> int:
    """Return how many nodes share one pixel of the raster image, on an axis of `node_count`."""
    return max(1, ceil(node_count / _MAX_IMAGE_SIDE_CELLS))


def _apply_max_pooling(values: Array, block_height: int, block_width: int) -> Array:
    """Return the value of the largest magnitude in each block. The last blocks may be partial."""
    if block_height == block_width == 1:
        return values
    pooled = np.zeros(values[::block_height, ::block_width].shape, values.dtype)
    for row_offset, column_offset in np.ndindex(block_height, block_width):
        candidates = values[row_offset::block_height, column_offset::block_width]
        maxima = pooled[: candidates.shape[0], : candidates.shape[1]]
        np.copyto(maxima, candidates, where=abs(candidates) > abs(maxima))
    return pooled


def _draw_raster_cells(ax: Axes, values: Array, color_scale: ScalarMappable) -> None:
    block_height = compute_pooling_factor(values.shape[0])
    block_width = compute_pooling_factor(values.shape[1])
    image = np.ma.masked_equal(_apply_max_pooling(values, block_height, block_width), 0)
    extent = (0, image.shape[1] * block_width, image.shape[0] * block_height, 0)
    ax.imshow(color_scale.to_rgba(image, bytes=True), extent=extent, interpolation="none")


def _draw_vector_cells(ax: Axes, values: Array, color_scale: ScalarMappable) -> None:
    # seaborn renders the whole figure to measure tick labels, unless the figure is invisible.
    figure = get_root_figure(ax)
    was_visible = figure.get_visible()
    figure.set_visible(False)
    try:
        min_value, max_value = color_scale.get_clim()
        sns.heatmap(
            values,
            mask=values == 0,
            ax=ax,
            vmin=min_value,
            vmax=max_value,
            cmap=color_scale.get_cmap(),
            norm=color_scale.norm,
            cbar=False,
            xticklabels=False,
            yticklabels=False,
        )
    finally:
        figure.set_visible(was_visible)


def draw_cells(ax: Axes, values: Array, color_scale: ScalarMappable) -> None:
    """Color the nonzero cells of `values`, and draw grid lines if the matrix is small."""
    row_count, column_count = values.shape
    max_axis_length = max(row_count, column_count)
    if max_axis_length > _MAX_NODES_FOR_VECTOR_CELLS:
        _draw_raster_cells(ax, values, color_scale)
    elif max_axis_length:
        _draw_vector_cells(ax, values, color_scale)
    if max_axis_length <= MAX_NODES_WITH_GRID_LINES:
        segments = [[(x, 0), (x, row_count)] for x in range(1, column_count)]
        segments += [[(0, y), (column_count, y)] for y in range(1, row_count)]
        ax.add_collection(LineCollection(segments, colors=GRID_COLOR, linewidths=0.5, zorder=1.5))


def _choose_text_colors(cell_colors: Any) -> Array:
    """Return a contrasting text color for each of one or several matplotlib colors."""
    luma: Array = to_rgba_array(cell_colors)[:, :3] @ _LUMA_COEFFICIENTS
    return np.where(luma < _DARK_LUMA_THRESHOLD, BACKGROUND_COLOR, TEXT_COLOR)


def format_cell_values(values: Array, max_value: float) -> list[str]:
    """Format nonzero `values` in a few characters, for a color scale that ends at `max_value`."""
    if not 0.1 <= max_value < 1e5:
        format_spec = ".2g"
    elif max_value >= 100 or (values == values.round()).all():
        format_spec = ".0f"
    elif max_value >= 10:
        format_spec = ".1f"
    else:
        format_spec = ".2f"
    texts = [format(value, format_spec) for value in values.tolist()]
    return [text.replace("-", "−") if float(text) else "≈0" for text in texts]


def draw_cell_annotations(
    ax: Axes,
    rows: Array,
    columns: Array,
    texts: Sequence[str],
    cell_colors: Array,
    cell_size: float,
) -> None:
    """Write `texts[i]` in the cell (`rows[i]`, `columns[i]`), whose color is `cell_colors[i]`.

    Nothing is written unless all texts fit at a legible font size.
    """
    text_width_em = measure_max_text_width(list(set(texts)), font_size=1)
    max_font_size = (cell_size - _ANNOTATION_PADDING) / max(text_width_em, _MIN_ANNOTATION_WIDTH_EM)
    font_size = min(_ANNOTATION_FONT_SIZE, max_font_size)
    if font_size < _MIN_FONT_SIZE:
        return
    text_colors = _choose_text_colors(cell_colors)
    for row, column, text, color in zip(rows, columns, texts, text_colors, strict=True):
        ax.text(
            column + 0.5,
            row + 0.5,
            text,
            ha="center",
            va="center_baseline",
            size=font_size,
            color=color,
            in_layout=False,
            **LITERAL_TEXT_OPTIONS,
        )


def _build_symbol_markers(x: Array, y: Array, style: EdgeStyle, symbol_size: float) -> Line2D:
    """Return an artist that draws the symbol of `style` at each point (`x`, `y`)."""
    return Line2D(
        x,
        y,
        linestyle="none",
        marker=_SYMBOL_PATHS[style.symbol],
        markersize=symbol_size,
        markerfacecolor="none",
        markeredgecolor=_choose_text_colors(style.color)[0],
        markeredgewidth=symbol_size / _SYMBOL_SIZE_PER_LINE_WIDTH,
    )


def draw_cell_symbols(ax: Axes, cell_mask: Array, style: EdgeStyle, cell_size: float) -> None:
    """Draw the symbol of `style`, if any, in the cells of `cell_mask`, if they are large enough."""
    rows, columns = cell_mask.nonzero()
    if style.symbol and cell_size >= _MIN_CELL_SIZE_FOR_SYMBOLS and len(rows):
        symbol_size = min(_SYMBOL_SIZE_FRACTION * cell_size, _MAX_SYMBOL_SIZE)
        ax.add_line(_build_symbol_markers(columns + 0.5, rows + 0.5, style, symbol_size))


def build_legend_handle(style: EdgeStyle) -> Patch | tuple[Patch, Line2D]:
    """Return a legend handle that looks like a cell of `style`."""
    patch = Patch(facecolor=style.color, edgecolor="none")
    if not style.symbol:
        return patch
    no_points = np.empty(0)
    return patch, _build_symbol_markers(no_points, no_points, style, _LEGEND_SYMBOL_SIZE)


class TickLabels(NamedTuple):
    """The node labels along one axis of a heatmap.

    Attributes
    ----------
    labels : sequence of str
        One label for each row or column.
    step : int
        Only `labels[::step]` are drawn.
    font_size : float
    is_horizontal : bool
        Whether the labels fit side by side on the x axis. Otherwise they are rotated there.
    """

    labels: Sequence[str]
    step: int
    font_size: float
    is_horizontal: bool

    @classmethod
    def from_labels(cls, labels: Sequence[str], cell_size: float) -> TickLabels:
        """Show every label if that is legible at `cell_size`, and otherwise a regular subset."""
        line_count = max((label.count("\n") + 1 for label in labels), default=1)
        font_size = min(SMALL_FONT_SIZE, _TICK_FONT_SIZE_FRACTION * cell_size / line_count)
        step = 1
        if font_size < _MIN_FONT_SIZE:
            font_size = _ANNOTATION_FONT_SIZE
            step = ceil(_THINNED_TICK_SPACING * line_count / cell_size)
        label_width = measure_max_text_width(labels[::step], font_size)
        is_horizontal = label_width < step * cell_size - _MIN_TICK_LABEL_GAP
        return cls(labels, step, font_size, is_horizontal)

    @property
    def visible_labels(self) -> Sequence[str]:
        """The labels that are drawn."""
        return self.labels[:: self.step]

    @property
    def left_margin(self) -> float:
        """The width that the labels and the axis label occupy on the y axis."""
        return measure_max_text_width(self.visible_labels, self.font_size) + _AXIS_LABEL_MARGIN

    @property
    def bottom_margin(self) -> float:
        """The height that the labels and the axis label occupy on the x axis."""
        if not self.is_horizontal:
            return self.left_margin
        sizes = measure_text_sizes(self.visible_labels, self.font_size)
        return max((height for _, height in sizes), default=0) + _AXIS_LABEL_MARGIN


def _configure_axis(
    axis: Axis, axis_label: str, ticks: TickLabels, *, rotation_degrees: int, show_labels: bool
) -> None:
    # Tick marks are needed only to show which rows or columns a subset of the labels refers to.
    tick_length = 2 if ticks.step > 1 else 0
    axis.set_tick_params(length=tick_length, pad=3, color=GRAY, labelcolor=TEXT_COLOR)
    if not show_labels:
        axis.set_ticks([])
        return
    cell_centers = np.arange(0, len(ticks.labels), ticks.step) + 0.5
    axis.set_ticks(cell_centers, ticks.visible_labels, size=ticks.font_size, **LITERAL_TEXT_OPTIONS)
    axis.set_tick_params(labelrotation=rotation_degrees)
    axis.set_label_text(axis_label, size=FONT_SIZE, color=TEXT_COLOR)


def configure_heatmap_axes(
    ax: Axes,
    row_ticks: TickLabels,
    column_ticks: TickLabels,
    *,
    aspect: float,
    show_row_labels: bool,
    show_column_labels: bool,
) -> None:
    """Set the limits, frame and labels of a panel. `aspect` is cell height over cell width."""
    row_count = max(len(row_ticks.labels), 1)
    column_count = max(len(column_ticks.labels), 1)
    ax.set(xlim=(0, column_count), ylim=(row_count, 0), aspect=aspect)
    ax.grid(False)
    ax.spines[:].set(visible=True, color=GRAY, linewidth=0.6)
    _configure_axis(ax.yaxis, "cause", row_ticks, rotation_degrees=0, show_labels=show_row_labels)
    _configure_axis(
        ax.xaxis,
        "effect",
        column_ticks,
        rotation_degrees=0 if column_ticks.is_horizontal else 90,
        show_labels=show_column_labels,
    )
