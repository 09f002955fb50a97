"""Convert panels into the matrices and the legend of a heatmap.

Causes are rows and effects are columns. A cell holds an edge status plus 1 in a comparison, a
weight in a weighted graph, and otherwise a mark code. In each case 0 is a blank cell.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize

from graph_accessor.core import marks
from graph_accessor.core.batch import GraphBatch
from graph_accessor.core.dense_conversion import (
    get_rectangular_adjacency,
    map_edges_to_axes,
    scatter_edges,
    to_mark_matrix,
    to_weight_matrix,
)
from graph_accessor.core.edge_array import EdgeArray, RectangleAxes
from graph_accessor.core.preconditions import raise_first_failure
from graph_accessor.plots import palette
from graph_accessor.plots.heatmap.draw_matrix import HeatmapMatrix, build_legend_handle
from graph_accessor.plots.palette import STATUS_STYLES, EdgeStyle, build_weight_color_scale
from graph_accessor.plots.panel_grid import LegendSpec
from graph_accessor.plots.panel_labels import format_status_labels
from graph_accessor.plots.panels import ComparedEdges, Panel, list_compared_edges
from graph_accessor.utils.types import Array

_STYLE_BY_MARK = {
    marks.FORWARD: EdgeStyle("directed", palette.NAVY),
    marks.UNDIRECTED: EdgeStyle("undirected", palette.LIGHT_BLUE),
    marks.BIDIRECTED: EdgeStyle("bidirected", palette.RED),
    marks.CIRCLE_ARROW: EdgeStyle("partly directed", palette.BLUE),
    marks.CIRCLES: EdgeStyle("not oriented", palette.AMBER),
    marks.TAIL_CIRCLE: EdgeStyle("partly undirected", palette.GREEN),
    marks.CONFLICT: EdgeStyle("conflict", palette.GRAY),
    marks.FEEDBACK: EdgeStyle("feedback", palette.PURPLE),
    marks.FORWARD_CONFOUNDED: EdgeStyle("directed and bidirected", palette.MUTED_COLOR),
}
# The cell value of each mark code. Backward marks map to 0, so an asymmetric edge fills only the
# cell from which it points forward.
_CELL_VALUE_BY_MARK = np.array(
    [code if code in _STYLE_BY_MARK else 0 for code in range(marks.CODE_COUNT)], np.uint8
)
_CELL_VALUE_BY_MARK[marks.SELF_LOOP] = marks.FORWARD

# Replaces a weight or edge score of 0 in a cell that must not be blank. As a NumPy scalar it
# promotes float32 arrays, in which it would underflow.
_VISIBLE_ZERO = np.finfo(np.float64).tiny
_LEGEND_HANDLE_LENGTH_EM = 1.4  # in multiples of the font size


class HeatmapData(NamedTuple):
    """The cells of all panels, and the meaning of their values.

    Attributes
    ----------
    matrices_by_panel : list of (list of HeatmapMatrix or None)
        For each panel, one matrix for each lag, or None for a missing run.
    legend : LegendSpec
    color_scale : ScalarMappable
        The mapping from cell values to colors.
    style_by_value : dict of int to EdgeStyle, or None
        The style of each categorical cell value, or None if the values are weights.
    """

    matrices_by_panel: list[list[HeatmapMatrix] | None]
    legend: LegendSpec
    color_scale: ScalarMappable
    style_by_value: dict[int, EdgeStyle] | None


def _build_categorical_data(
    matrices_by_panel: list[list[HeatmapMatrix] | None],
    style_by_value: dict[int, EdgeStyle],
    label_by_value: dict[int, str],
) -> HeatmapData:
    """Return the data for statuses or marks, with a legend entry for each of `label_by_value`."""
    legend = LegendSpec(
        handles=[build_legend_handle(style_by_value[value]) for value in label_by_value],
        labels=list(label_by_value.values()),
        handle_length=_LEGEND_HANDLE_LENGTH_EM,
    )
    colors = [
        style_by_value[value].color if value in style_by_value else "none"
        for value in range(marks.CODE_COUNT)
    ]
    color_scale = ScalarMappable(Normalize(-0.5, len(colors) - 0.5), ListedColormap(colors))
    return HeatmapData(matrices_by_panel, legend, color_scale, style_by_value)


def _build_status_matrices(
    edges: ComparedEdges, node_count: int, lags: Array, axis_nodes: RectangleAxes
) -> list[HeatmapMatrix]:
    """Return a matrix of status + 1 for each lag. A symmetric edge at lag 0 fills two cells."""
    entries = EdgeArray.from_endpoints(edges.source, edges.target, edges.reference_mark)
    entries = entries._replace(lag=edges.lag, value=edges.status + 1)
    is_symmetric = marks.IS_SYMMETRIC[entries.mark] & (entries.lag == 0)
    entries = EdgeArray.concat([entries, entries.take(is_symmetric).swap_endpoints()])
    entries = map_edges_to_axes(entries, axis_nodes, node_count)
    row_nodes, column_nodes = axis_nodes
    cell_values = np.zeros((1, len(lags), len(row_nodes), len(column_nodes)), np.uint8)
    scatter_edges(cell_values, lags, entries, entries.value)
    return [HeatmapMatrix(lag_values) for lag_values in cell_values[0]]


def build_comparison_data(
    panels: Sequence[Panel], lags: Array, axis_nodes: RectangleAxes
) -> HeatmapData:
    """Return the edge statuses of comparisons, with one matrix for each of `lags`.

    `axis_nodes` has the node index of each row and of each column.
    """
    matrices_by_panel: list[list[HeatmapMatrix] | None] = []
    statuses_by_panel = []
    for panel in panels:
        if panel.comparison is None:
            matrices_by_panel.append(None)
            continue
        edges = list_compared_edges(panel.comparison)
        node_count = panel.comparison.truth.node_count
        matrices_by_panel.append(_build_status_matrices(edges, node_count, lags, axis_nodes))
        statuses_by_panel.append(edges.status)
    label_by_status = format_status_labels(statuses_by_panel, include_counts=len(panels) == 1)
    return _build_categorical_data(
        matrices_by_panel,
        style_by_value=dict(enumerate(STATUS_STYLES, start=1)),
        label_by_value={status + 1: label for status, label in label_by_status.items()},
    )


def _has_weights(batch: GraphBatch) -> bool:
    """Return whether the single graph in `batch` has weights or edge scores, not only 0 and 1."""
    if batch.is_rectangular:
        return bool(batch.has_explicit_scores[0] or batch.is_weighted[0])
    weights = to_weight_matrix(batch)
    return not np.array_equal(weights, weights == 1)


def _to_cell_weights(batch: GraphBatch, lags: Array, *, show_zeros: bool) -> Array:
    """Return the weights or edge scores of one graph, with shape (lags, nodes, nodes).

    With `show_zeros`, a value of 0 is colored, and only a pair without a value (NaN) is blank.
    """
    weights: Array = to_weight_matrix(batch, lags)[0].astype(float, copy=False)
    if show_zeros:
        weights = np.where(weights == 0, _VISIBLE_ZERO, weights)
        weights = np.nan_to_num(weights)
    return weights


def _build_rectangular_matrices(batch: GraphBatch, is_weighted: bool) -> list[HeatmapMatrix]:
    """Return a matrix for each lag of a rectangular graph, without expanding it to a square."""
    values: Array = get_rectangular_adjacency(batch)[0]
    if not is_weighted:
        values = (values != 0) * np.uint8(marks.FORWARD)
    if batch.has_explicit_scores[0]:
        values = np.where(values == 0, _VISIBLE_ZERO, values)
    values = np.nan_to_num(values)
    return [HeatmapMatrix(lag_values) for lag_values in values]


def _lookup_edge_weights(batch: GraphBatch, weight_batch: GraphBatch, is_edge: Array) -> Array:
    """Return the values of `weight_batch` where `is_edge`, a mask over the cells of `batch`."""
    lags = np.union1d(batch.lag_values, weight_batch.lag_values)
    node_count = batch.node_count
    weights = _to_cell_weights(weight_batch, lags, show_zeros=True)[:, :node_count, :node_count]
    weights = weights[np.isin(lags, batch.lag_values)]
    # An edge without a weight is still an edge, and must not be blank.
    weights[weights == 0] = _VISIBLE_ZERO
    return np.where(is_edge, weights, 0)


def _build_square_matrices(
    batch: GraphBatch, weight_batch: GraphBatch | None, is_weighted: bool, has_marks: bool
) -> list[HeatmapMatrix]:
    """Return a matrix over all nodes for each lag of one graph."""
    if is_weighted and weight_batch is None:
        weights = _to_cell_weights(batch, batch.lag_values, show_zeros=batch.has_explicit_scores[0])
        return [HeatmapMatrix(lag_weights) for lag_weights in weights]
    raise_first_failure(batch.edge_score_failures)
    mark_codes: Array = _CELL_VALUE_BY_MARK[to_mark_matrix(batch)[0]]
    if weight_batch is None:
        values = mark_codes
    else:
        values = _lookup_edge_weights(batch, weight_batch, is_edge=mark_codes > 0)
    return [
        HeatmapMatrix(lag_values, lag_marks if has_marks else None)
        for lag_values, lag_marks in zip(values, mark_codes, strict=True)
    ]


def _build_graph_matrices(
    panel: Panel, is_weighted: bool, has_marks: bool, rectangle_axes: RectangleAxes | None
) -> list[HeatmapMatrix] | None:
    """Return a matrix for each lag of the graph of `panel`, or None for a missing run."""
    if panel.batch is None:
        return None
    # The batch of a long edge table can be rectangular too, but is drawn over all nodes.
    if rectangle_axes is not None and panel.batch.is_rectangular and panel.weights is None:
        return _build_rectangular_matrices(panel.batch, is_weighted)
    matrices = _build_square_matrices(panel.batch, panel.weights, is_weighted, has_marks)
    if rectangle_axes is None:
        return matrices
    return [matrix.reorder_axes(*rectangle_axes) for matrix in matrices]


def _format_mark_labels(cell_arrays: Sequence[Array], has_marks: bool) -> dict[int, str]:
    """Return the legend label of each mark code in `cell_arrays`, unless all edges are directed."""
    label_by_mark = {}
    for code, style in _STYLE_BY_MARK.items():
        if any((values == code).any() for values in cell_arrays):
            prefix = f"{marks.STRING_BY_CODE[code]}  " if has_marks else ""
            label_by_mark[code] = prefix + style.name
    return {} if list(label_by_mark) == [marks.FORWARD] else label_by_mark


def build_graph_data(
    panels: Sequence[Panel], weight_label: str, rectangle_axes: RectangleAxes | None
) -> HeatmapData:
    """Return the weights or marks of graphs. All panels show the same kind of value.

    Marks that numbers cannot express, such as "o->", take precedence over a graph's weights,
    but not over separate `Panel.weights`. `rectangle_axes` has the node index of each row and of
    each column if the graphs are rectangular.
    """
    batches = [panel.batch for panel in panels if panel.batch is not None]
    has_marks = any(
        batch.has_non_numeric_marks
        for batch in batches
        if not (batch.is_rectangular or batch.has_explicit_scores[0])
    )
    has_separate_weights = any(panel.weights is not None for panel in panels)
    is_weighted = has_separate_weights or (not has_marks and any(map(_has_weights, batches)))
    matrices_by_panel = [
        _build_graph_matrices(panel, is_weighted, has_marks, rectangle_axes) for panel in panels
    ]
    cell_arrays = [
        matrix.values
        for matrices in matrices_by_panel
        if matrices is not None
        for matrix in matrices
    ]
    if not is_weighted:
        label_by_mark = _format_mark_labels(cell_arrays, has_marks)
        return _build_categorical_data(matrices_by_panel, _STYLE_BY_MARK, label_by_mark)

    extrema: list[float] = []
    for values in cell_arrays:
        extrema += [values.min(initial=0), values.max(initial=0)]
    color_scale = build_weight_color_scale(np.array(extrema))
    legend = LegendSpec(color_scale=color_scale, colorbar_label=weight_label)
    return HeatmapData(matrices_by_panel, legend, color_scale, style_by_value=None)
