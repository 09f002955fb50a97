"""Plot graphs and comparisons as node-link diagrams, with a subplot for each graph.

`network_data` computes the lines and the layout, and `draw_network` draws one subplot. This module
chooses the edge styles, the legend and the figure size. Lengths are in points.
"""

from collections.abc import Hashable, Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from graph_accessor.labeled.graph import Graph, LabeledGraph
from graph_accessor.metrics.alignment import Estimates
from graph_accessor.plots.figure import POINTS_PER_INCH, FigureOptions
from graph_accessor.plots.network.draw_network import (
    EDGE_LABEL_FONT_SIZE,
    StyledEdge,
    draw_nodes_and_edges,
)
from graph_accessor.plots.network.layout import LayoutOption
from graph_accessor.plots.network.network_data import NetworkData, RoutedLine, build_network_data
from graph_accessor.plots.palette import NAVY, STATUS_STYLES, EdgeStyle, build_weight_color_scale
from graph_accessor.plots.panel_grid import LegendSpec, PanelGrid, PanelTitle
from graph_accessor.plots.panel_labels import (
    NodeLabels,
    format_panel_key,
    format_panel_subtitle,
    format_status_labels,
)
from graph_accessor.plots.panels import (
    Panel,
    build_panels,
    infer_grid_column_count,
    is_panel_grid,
    list_compared_edges,
)
from graph_accessor.plots.text import measure_text_sizes
from graph_accessor.utils.types import Array

_UNWEIGHTED_EDGE_STYLE = EdgeStyle("", NAVY)
# The line width grows linearly with the absolute weight, from the minimum and by the range.
_MIN_LINE_WIDTH = 0.6
_LINE_WIDTH_RANGE = 1.8
_NEGATIVE_LINE_STYLE = (0, (4, 1.5))
_MIN_LINE_COLOR_INTENSITY = 0.3  # a fraction of the color gradient

_PANEL_PADDING = 6
_MIN_PANEL_SIDE = 60
# A larger network is scaled down, which limits the size of its file.
_MAX_PANEL_SIDE = 1500.0
# A network in large Axes is enlarged by at most this factor.
_MAX_MAGNIFICATION = 1.3


def _build_status_legend(panels: Sequence[Panel]) -> LegendSpec:
    """Return the legend of edge statuses, with their counts if there is only one panel."""
    statuses_by_panel = [
        list_compared_edges(panel.comparison).status for panel in panels if panel.comparison
    ]
    label_by_status = format_status_labels(statuses_by_panel, include_counts=len(panels) == 1)
    styles = [STATUS_STYLES[status] for status in label_by_status]
    handles = [
        Line2D([], [], color=style.color, linestyle=style.line_style, linewidth=style.line_width)
        for style in styles
    ]
    return LegendSpec(handles, list(label_by_status.values()))


def _build_weight_legend(
    data: NetworkData, panels: Sequence[Panel], weight_label: str
) -> LegendSpec:
    """Return a colorbar for the weights of all panels, or no legend if they are unweighted."""
    weights: Array = np.array(
        [routed.line.value for lines in data.lines_by_panel for routed in lines]
    )
    has_separate_weights = any(panel.weights is not None for panel in panels)
    if (weights == 1).all() and not has_separate_weights:
        return LegendSpec()
    if (weights < 0).any():
        weight_label += " (dashed if negative)"
    color_scale = build_weight_color_scale(weights, min_intensity=_MIN_LINE_COLOR_INTENSITY)
    return LegendSpec(color_scale=color_scale, colorbar_label=weight_label)


def _build_weight_style(weight: float, color_scale: ScalarMappable) -> EdgeStyle:
    """Return the style of an edge whose color, width and dashes show its `weight`."""
    _, max_weight = color_scale.get_clim()
    relative_weight = abs(weight) / max_weight
    return EdgeStyle(
        name="",
        color=tuple(color_scale.to_rgba(np.array(weight))),
        line_style=_NEGATIVE_LINE_STYLE if weight < 0 else "solid",
        line_width=_MIN_LINE_WIDTH + _LINE_WIDTH_RANGE * relative_weight,
    )


def _build_styled_edges(
    lines: Sequence[RoutedLine], is_comparison: bool, color_scale: ScalarMappable | None
) -> list[StyledEdge]:
    """Return `lines` with their styles, ordered so that correct or strong edges are drawn last."""
    if is_comparison:
        lines = sorted(lines, key=lambda routed: -routed.line.value)
    else:
        lines = sorted(lines, key=lambda routed: abs(routed.line.value))
    edges = []
    for line, label, path in lines:
        if is_comparison:
            style = STATUS_STYLES[int(line.value)]
        elif color_scale is None:
            style = _UNWEIGHTED_EDGE_STYLE
        else:
            style = _build_weight_style(line.value, color_scale)
        edges.append(StyledEdge(path, line.endpoint_marks, style, label))
    return edges


def _compute_padded_bounds(data: NetworkData) -> Array:
    """Return the bounding box of the layout, with a margin that fits any edge label."""
    labels = [routed.label for lines in data.lines_by_panel for routed in lines if routed.label]
    label_sizes: Array = np.array([(0, 0), *measure_text_sizes(labels, EDGE_LABEL_FONT_SIZE)])
    margin = label_sizes.max(axis=0) + _PANEL_PADDING
    lower_left, upper_right = data.layout.bounds
    return np.array([lower_left - margin, upper_right + margin])


def _compute_panel_size(bounds: Array) -> tuple[float, float]:
    """Return the width and height of Axes for a network with the bounding box `bounds`."""
    width, height = (bounds[1] - bounds[0]).tolist()
    width = max(width, _MIN_PANEL_SIDE)
    height = max(height, _MIN_PANEL_SIDE)
    scale = min(1, _MAX_PANEL_SIDE / max(width, height))
    return width * scale, height * scale


def _configure_network_axes(ax: Axes, bounds: Array) -> None:
    """Center the bounding box `bounds` in `ax`, scale it to fit, and hide the frame."""
    axes_size: Array = np.array(ax.bbox.size) * POINTS_PER_INCH / ax.figure.dpi
    network_size = bounds[1] - bounds[0]
    scale = min((axes_size / network_size).min(), _MAX_MAGNIFICATION)
    half_extent = axes_size / scale / 2
    center = bounds.mean(axis=0)
    left, bottom = center - half_extent
    right, top = center + half_extent
    ax.set(xlim=(left, right), ylim=(bottom, top), aspect="equal", xticks=[], yticks=[])
    ax.set_axis_off()


def _draw_network_grid(
    data: NetworkData,
    panels: Sequence[Panel],
    titles: Sequence[PanelTitle],
    figure_options: FigureOptions,
    *,
    weight_label: str,
    is_comparison: bool,
    is_grid: bool,
) -> Axes | Figure:
    """Draw a subplot for each panel. Return the Figure if `is_grid`, and otherwise the Axes."""
    if is_comparison:
        legend = _build_status_legend(panels)
    else:
        legend = _build_weight_legend(data, panels, weight_label)
    bounds = _compute_padded_bounds(data)
    grid = PanelGrid(
        figure_options=figure_options,
        titles=titles,
        legend=legend,
        panel_size=_compute_panel_size(bounds),
        is_grid=is_grid,
        default_column_count=infer_grid_column_count(panels),
    )
    for ax, panel, lines in zip(grid.axes, panels, data.lines_by_panel, strict=True):
        _configure_network_axes(ax, bounds)
        if panel.batch is not None:
            edges = _build_styled_edges(lines, is_comparison, legend.color_scale)
            draw_nodes_and_edges(ax, data.layout, data.node_labels, data.latent_mask, edges)
    return grid.finalize_figure()


def plot_network(
    source: Graph,
    estimates: Estimates | None,
    figure_options: FigureOptions,
    *,
    layout: LayoutOption = "layered",
    labels: NodeLabels = None,
    weights: Graph | None = None,
    weight_label: str = "weight",
    directed: bool = False,
    seed: int = 0,
) -> Axes | Figure:
    """Plot the graph `source`, or its comparison with `estimates`, as a network.

    The keywords are those of `.causal.plot`. All panels have the same node positions. Return the
    Figure for a dict or a stack, and otherwise the Axes.
    """
    graph, panels = build_panels(source, estimates, weights)
    data = build_network_data(
        graph.nodes, panels, layout=layout, labels=labels, directed=directed, seed=seed
    )
    is_grid = is_panel_grid(panels)
    titles = [
        PanelTitle(format_panel_key(panel.key), format_panel_subtitle(panel, is_grid))
        for panel in panels
    ]
    return _draw_network_grid(
        data,
        panels,
        titles,
        figure_options,
        weight_label=weight_label,
        is_comparison=estimates is not None,
        is_grid=is_grid,
    )


def compute_node_positions(
    source: Graph, estimates: Estimates | None, layout: LayoutOption, labels: NodeLabels, seed: int
) -> dict[Hashable, tuple[float, float]]:
    """Return the center (x, y) of each node in `plot_network` with the same arguments."""
    graph, panels = build_panels(source, estimates, weights=None)
    data = build_network_data(graph.nodes, panels, layout=layout, labels=labels, seed=seed)
    centers = data.layout.centers.tolist()
    return {node: (x, y) for node, (x, y) in zip(graph.nodes, centers, strict=True)}


def iter_network_figures(
    graph: LabeledGraph, panels: Sequence[Panel], labels: NodeLabels
) -> Iterator[Figure]:
    """Yield an untitled figure for each panel, all with the same node positions.

    `graph` provides the nodes. The figures are not registered with pyplot.
    """
    data = build_network_data(graph.nodes, panels, labels=labels)
    for panel, lines in zip(panels, data.lines_by_panel, strict=True):
        figure = Figure()
        _draw_network_grid(
            data._replace(lines_by_panel=[lines]),
            [panel],
            [PanelTitle("")],
            FigureOptions(figure=figure),
            weight_label="weight",
            is_comparison=panel.comparison is not None,
            is_grid=True,
        )
        yield figure
