"""Plot graphs and comparisons as heatmaps, with a subplot for each graph and lag.

`heatmap_data` computes the cell values, and `draw_matrix` draws one subplot. This module chooses
their order, size and titles. Lengths are in points.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from graph_accessor.core import marks
from graph_accessor.core.batch import LAG_ZERO_ONLY, check_dense_node_limit
from graph_accessor.labeled.graph import Graph, LabeledGraph
from graph_accessor.metrics.alignment import Estimates
from graph_accessor.metrics.candidate_selection import AmongOption
from graph_accessor.plots.figure import FigureOptions
from graph_accessor.plots.heatmap.draw_matrix import (
    MAX_NODES_WITH_GRID_LINES,
    HeatmapMatrix,
    TickLabels,
    compute_cell_size,
    compute_pooling_factor,
    configure_heatmap_axes,
    draw_cell_annotations,
    draw_cell_symbols,
    draw_cells,
    format_cell_values,
)
from graph_accessor.plots.heatmap.heatmap_data import (
    HeatmapData,
    build_comparison_data,
    build_graph_data,
)
from graph_accessor.plots.node_order import NodeOrder, resolve_node_order
from graph_accessor.plots.panel_grid import PanelGrid, PanelTitle
from graph_accessor.plots.panel_labels import (
    NodeLabels,
    format_node_labels,
    format_panel_key,
    format_panel_subtitle,
    format_status_counts,
)
from graph_accessor.plots.panels import (
    Panel,
    build_panels,
    check_panel_count,
    infer_grid_column_count,
    is_panel_grid,
    list_compared_edges,
)
from graph_accessor.utils.types import Array


class _PanelSizing(NamedTuple):
    """The rules for the longer side of a subplot, in points.

    Attributes
    ----------
    preferred_side : float
        The side, if that gives cells between `min_cell_size` and `max_cell_size`.
    min_cell_size : float
        The size at which every node label is legible.
    max_cell_size : float
    large_matrix_side : float
        The side for more than `MAX_NODES_WITH_GRID_LINES` nodes, whatever the cell size.
    """

    preferred_side: float
    min_cell_size: float
    max_cell_size: float
    large_matrix_side: float


_SINGLE_SIZING = _PanelSizing(
    preferred_side=260.0, min_cell_size=9.5, max_cell_size=22.0, large_matrix_side=380.0
)
_GRID_SIZING = _PanelSizing(
    preferred_side=190.0, min_cell_size=7.0, max_cell_size=17.0, large_matrix_side=300.0
)
# Cells with text are larger.
_SINGLE_TEXT_SIZING = _SINGLE_SIZING._replace(preferred_side=300.0, max_cell_size=26.0)
_GRID_TEXT_SIZING = _GRID_SIZING._replace(preferred_side=220.0, max_cell_size=26.0)
_MIN_PANEL_SIDE = 70.0
_MAX_PANEL_SIDE = 600.0

# The cells of a rectangle are stretched along its shorter side to this size, so that their labels
# are legible, but only until that side reaches this fraction of the longer one.
_STRETCHED_CELL_SIZE = 9
_MAX_STRETCHED_SIDE_FRACTION = 0.5


def _collect_lags(graph: LabeledGraph, panels: Sequence[Panel]) -> Array | None:
    """Return the sorted lags of `graph` and of all estimates, or None if none of them has lags."""
    lags_by_graph = [graph.lags]
    lags_by_graph += [panel.comparison.estimate.lags for panel in panels if panel.comparison]
    lag_arrays = [lags for lags in lags_by_graph if lags is not None]
    if not lag_arrays:
        return None
    all_lags: Array = np.concatenate(lag_arrays)
    return np.unique(all_lags)


def _order_axis(
    axis_nodes: Array, node_order: Array | None, node_labels: Sequence[str]
) -> tuple[Array | None, list[str]]:
    """Return the permutation that sorts one axis by `node_order`, and its sorted labels.

    `axis_nodes` has the node index of each row or column. Without an order, the permutation is
    None.
    """
    if node_order is None:
        return None, [node_labels[node] for node in axis_nodes]
    rank_by_node = node_order.argsort()
    permutation = rank_by_node[axis_nodes].argsort()
    return permutation, [node_labels[node] for node in axis_nodes[permutation]]


def _choose_panel_side(node_count: int, is_grid: bool, has_cell_text: bool) -> float:
    """Return the length of the longer side of a subplot, along which it has `node_count` cells."""
    if is_grid:
        sizing = _GRID_TEXT_SIZING if has_cell_text else _GRID_SIZING
    else:
        sizing = _SINGLE_TEXT_SIZING if has_cell_text else _SINGLE_SIZING
    if node_count > MAX_NODES_WITH_GRID_LINES:
        return sizing.large_matrix_side
    side = max(sizing.preferred_side, node_count * sizing.min_cell_size)
    side = min(side, node_count * sizing.max_cell_size, _MAX_PANEL_SIDE)
    return max(side, _MIN_PANEL_SIDE)


def _compute_cell_extent(axis_length: int, max_axis_length: int, panel_side: float) -> float:
    """Return the size of a cell along an axis of `axis_length` nodes.

    The longer axis has `max_axis_length` nodes and a length of `panel_side`.
    """
    square_size = panel_side / max(max_axis_length, 1)
    if axis_length == max_axis_length:
        return square_size
    max_stretched_size = _MAX_STRETCHED_SIDE_FRACTION * square_size * max_axis_length / axis_length
    return max(square_size, min(_STRETCHED_CELL_SIZE, max_stretched_size))


def _build_lag_titles(panel: Panel, lags: Array | None, is_grid: bool) -> list[PanelTitle]:
    """Return the title of each subplot of `panel`: one for each lag, or one if `lags` is None."""
    if lags is None:
        return [PanelTitle(format_panel_key(panel.key), format_panel_subtitle(panel, is_grid))]
    if panel.comparison is not None and len(lags) > 1:
        # Metrics describe the whole graph, so each lag shows only its status counts.
        edges = list_compared_edges(panel.comparison)
        subtitles = [[format_status_counts(edges.status[edges.lag == lag])] for lag in lags]
    else:
        subtitles = [format_panel_subtitle(panel, is_grid) for _ in lags]
    return [
        PanelTitle(format_panel_key({**panel.key, "lag": lag}), subtitle)
        for lag, subtitle in zip(lags.tolist(), subtitles, strict=True)
    ]


def _build_titles(
    panels: Sequence[Panel], lags: Array | None, is_grid: bool, row_count: int, column_count: int
) -> list[PanelTitle]:
    """Return the titles of all subplots, with a note if several cells share a pixel."""
    titles = [title for panel in panels for title in _build_lag_titles(panel, lags, is_grid)]
    block_height = compute_pooling_factor(row_count)
    block_width = compute_pooling_factor(column_count)
    if block_height == block_width == 1:
        return titles
    note = f"a dot stands for {block_height} × {block_width} cells"
    return [PanelTitle(title.name, [*title.subtitle_rows, [note]]) for title in titles]


def _annotate_cells(ax: Axes, matrix: HeatmapMatrix, data: HeatmapData) -> None:
    """Draw the status symbols, marks or weights in the nonblank cells, if they fit."""
    row_count, column_count = matrix.values.shape
    cell_size = compute_cell_size(ax, row_count, column_count)
    if data.style_by_value is not None:
        for value, style in data.style_by_value.items():
            draw_cell_symbols(ax, matrix.values == value, style, cell_size)

    rows, columns = matrix.values.nonzero()
    values = matrix.values[rows, columns]
    if matrix.marks is not None:
        texts = marks.STRING_BY_CODE[matrix.marks[rows, columns]].tolist()
    elif data.style_by_value is None:
        _, max_value = data.color_scale.get_clim()
        texts = format_cell_values(values, max_value)
    else:
        return
    if texts:
        cell_colors = data.color_scale.to_rgba(values)
        draw_cell_annotations(ax, rows, columns, texts, cell_colors, cell_size)


def _flatten_matrices(data: HeatmapData, lag_count: int) -> list[HeatmapMatrix | None]:
    """Return the matrix of each subplot. A missing run has None for each lag."""
    subplot_matrices: list[HeatmapMatrix | None] = []
    for matrices in data.matrices_by_panel:
        if matrices is None:
            subplot_matrices += [None] * lag_count
        else:
            subplot_matrices += matrices
    return subplot_matrices


def plot_heatmap(
    source: Graph,
    estimates: Estimates | None,
    figure_options: FigureOptions,
    *,
    order: NodeOrder = None,
    labels: NodeLabels = None,
    weights: Graph | None = None,
    weight_label: str = "weight",
    annotate: bool = True,
    among: AmongOption = None,
) -> Axes | Figure:
    """Plot the graph `source`, or its comparison with `estimates`, as a heatmap.

    The keywords are those of `.causal.heatmap`. Return the Figure for a dict, a stack or several
    lags, and otherwise the Axes.
    """
    graph, panels = build_panels(source, estimates, weights, among)
    all_nodes = np.arange(len(graph.nodes))
    row_nodes, column_nodes = graph.rectangle_axes or (all_nodes, all_nodes)
    row_count = len(row_nodes)
    column_count = len(column_nodes)
    check_dense_node_limit(min(row_count, column_count), "a heatmap")
    lags = _collect_lags(graph, panels)
    lag_values = LAG_ZERO_ONLY if lags is None else lags
    lag_count = len(lag_values)
    check_panel_count(len(panels) * lag_count)
    is_grid = is_panel_grid(panels) or lag_count > 1

    if estimates is None:
        data = build_graph_data(panels, weight_label, graph.rectangle_axes)
    else:
        data = build_comparison_data(panels, lag_values, (row_nodes, column_nodes))
    matrices = _flatten_matrices(data, lag_count)
    node_order = resolve_node_order(order, graph.nodes, panels)
    node_labels = format_node_labels(graph.nodes, labels)
    row_order, row_labels = _order_axis(row_nodes, node_order, node_labels)
    column_order, column_labels = _order_axis(column_nodes, node_order, node_labels)

    max_axis_length = max(row_count, column_count)
    annotate &= max_axis_length <= MAX_NODES_WITH_GRID_LINES
    has_marks = any(matrix is not None and matrix.marks is not None for matrix in matrices)
    has_cell_text = annotate and (data.style_by_value is None or has_marks)
    panel_side = _choose_panel_side(max_axis_length, is_grid, has_cell_text)
    cell_height = _compute_cell_extent(row_count, max_axis_length, panel_side)
    cell_width = _compute_cell_extent(column_count, max_axis_length, panel_side)
    panel_height = cell_height * max(row_count, 1)
    panel_width = cell_width * max(column_count, 1)
    row_ticks = TickLabels.from_labels(row_labels, cell_height)
    column_ticks = TickLabels.from_labels(column_labels, cell_width)

    has_row_per_graph = len(panels) > 1 and lag_count > 1
    grid = PanelGrid(
        figure_options=figure_options,
        titles=_build_titles(panels, lags, is_grid, row_count, column_count),
        legend=data.legend,
        panel_size=(panel_width, panel_height),
        is_grid=is_grid,
        default_column_count=lag_count if has_row_per_graph else infer_grid_column_count(panels),
        left_margin=row_ticks.left_margin,
        bottom_margin=column_ticks.bottom_margin,
    )
    if figure_options.ax is not None:
        # The user's Axes have a different size. With one cell for each point of the planned size,
        # the cell size is the scale factor between the two.
        scale = compute_cell_size(figure_options.ax, panel_height, panel_width)
        row_ticks = TickLabels.from_labels(row_labels, scale * cell_height)
        column_ticks = TickLabels.from_labels(column_labels, scale * cell_width)

    for subplot_index, (ax, matrix) in enumerate(zip(grid.axes, matrices, strict=True)):
        if matrix is not None:
            ordered_matrix = matrix.reorder_axes(row_order, column_order)
            draw_cells(ax, ordered_matrix.values, data.color_scale)
            if annotate:
                _annotate_cells(ax, ordered_matrix, data)
        configure_heatmap_axes(
            ax,
            row_ticks,
            column_ticks,
            aspect=cell_height / cell_width,
            show_row_labels=grid.is_first_in_row(subplot_index),
            show_column_labels=grid.is_last_in_column(subplot_index),
        )
    return grid.finalize_figure()
