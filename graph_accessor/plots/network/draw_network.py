"""Draw one network: its nodes, edges, endpoint marks and labels.

Data coordinates are the points of the layout. The edges, marks and nodes are each one matplotlib
collection, with the gid "edges", "marks" or "nodes".
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import Collection, LineCollection, PolyCollection
from matplotlib.text import Text

from graph_accessor.plots.figure import POINTS_PER_INCH
from graph_accessor.plots.network.geometry import (
    compute_cumulative_lengths,
    compute_node_outlines,
    interpolate_path,
)
from graph_accessor.plots.network.layout_types import NetworkLayout
from graph_accessor.plots.palette import (
    BACKGROUND_COLOR,
    FONT_SIZE,
    MUTED_COLOR,
    NODE_FILL_COLOR,
    TEXT_COLOR,
    EdgeStyle,
)
from graph_accessor.plots.text import LITERAL_TEXT_OPTIONS, measure_text_sizes
from graph_accessor.utils.types import Array

EDGE_LABEL_FONT_SIZE = 7.0

# The stacking order, from back to front.
_EDGE_ZORDER = 1
_MARK_ZORDER = 2
_EDGE_LABEL_ZORDER = 2.5
_NODE_ZORDER = 3
_NODE_LABEL_ZORDER = 4

_NODE_LINE_WIDTH = 0.7
_CIRCLE_MARK_LINE_WIDTH = 0.9
_FILLED_MARK_LINE_WIDTH = 0.4
_LATENT_NODE_LINE_STYLE = (0, (4, 3))

# A mark is scaled by the base plus this factor times the line width in points: 1 at width 1.
_MARK_BASE_SCALE = 0.8
_MARK_SCALE_PER_LINE_WIDTH = 0.2
# The largest fraction of the remaining path that its first and its second mark may replace.
_MAX_FIRST_MARK_FRACTION = 0.45
_MAX_SECOND_MARK_FRACTION = 0.9

# The positions to try for an edge label, as fractions of the path, from the middle outward.
_LABEL_PATH_FRACTIONS = 0.5 + 0.05 * np.array([0, 1, -1, 2, -2, 3, -3, 4, -4, 5, -5, 6, -6])
_LABEL_PADDING = 1
_LABEL_NODE_CLEARANCE = 7
# A label that covers another edge costs as much as an overlap of this area, in square points.
_COVERED_EDGE_COST = 0.5
# A path is treated as a self-loop if it is this many times as long as its chord.
_MIN_LOOP_LENGTH_RATIO = 3

# Fonts and line widths are rescaled only if the scale changes by more than this fraction.
_RESCALE_TOLERANCE = 0.005


class _MarkShape(NamedTuple):
    """An endpoint mark whose edge starts at the origin and runs along the positive x axis.

    Attributes
    ----------
    vertices : Array of shape (vertex_count, 2)
    length : float
        The length of the edge that the mark replaces.
    """

    vertices: Array
    length: float


def _polar_to_vertices(radii: Array | float, angles: Array, center_x: float) -> Array:
    """Return the polygon with vertices at `radii` and `angles` around (`center_x`, 0)."""
    x: Array = radii * np.cos(angles)
    y: Array = radii * np.sin(angles)
    vertices: Array = np.column_stack((x.ravel(), y.ravel()))
    vertices += (center_x, 0)
    return vertices


def _build_mark_shapes() -> dict[str, _MarkShape]:
    """Return the shapes of the arrowhead ">", the circle "o" and the cross "x"."""
    arrowhead = np.array([(0.4, 0), (6.6, 2.5), (6.6, -2.5)])
    circle_angles = np.linspace(0, 2 * np.pi, 20, endpoint=False)
    circle = _polar_to_vertices(2.5, circle_angles, center_x=3)
    # Each diagonal arm of the cross has two outer vertices, followed by an inner one.
    arm_angles: Array = np.pi / 4 + np.pi / 2 * np.arange(4)
    cross_angles = arm_angles[:, None] + (-0.2, 0.2, np.pi / 4)
    cross = _polar_to_vertices(np.array([3.6, 3.6, 0.9]), cross_angles, center_x=3.8)
    return {
        ">": _MarkShape(arrowhead, length=6.0),
        "o": _MarkShape(circle, length=5.4),
        "x": _MarkShape(cross, length=3.8),
    }


_MARK_SHAPES = _build_mark_shapes()


class StyledEdge(NamedTuple):
    """One line to draw.

    Attributes
    ----------
    path : Array of shape (point_count, 2)
        The polyline between the borders of its nodes.
    endpoint_marks : str
        The marks at the start and the end of `path`: each is "-" (none), ">", "o" or "x".
    style : EdgeStyle
    label : str
        The text on the line, which may be empty.
    """

    path: Array
    endpoint_marks: str
    style: EdgeStyle
    label: str


class _MarkPolygon(NamedTuple):
    """An endpoint mark in data coordinates. A circle is hollow, and other marks are filled."""

    vertices: Array
    color: Any
    is_hollow: bool


class _ScaleSynchronizer(Artist):
    """An invisible artist that scales fonts and line widths with the size of its Axes.

    matplotlib keeps those constant in points, so in smaller Axes labels would overflow their
    nodes. The sizes at construction apply when one data unit is one point.
    """

    zorder = -np.inf  # so that `draw` runs before the other artists are drawn

    def __init__(self, texts: Sequence[Text], collections: Sequence[Collection]) -> None:
        super().__init__()
        self._font_sizes = [(text, float(text.get_fontsize())) for text in texts]
        self._line_widths = [
            (collection, np.array(collection.get_linewidth())) for collection in collections
        ]
        self._scale = 1.0
        self.set_in_layout(False)

    def draw(self, renderer: RendererBase) -> None:
        assert self.axes is not None
        pixels_per_unit = abs(self.axes.transData.get_matrix()[0, 0])
        scale = pixels_per_unit * POINTS_PER_INCH / self.axes.figure.dpi
        if abs(scale / self._scale - 1) > _RESCALE_TOLERANCE:
            self._scale = scale
            for text, font_size in self._font_sizes:
                text.set_fontsize(max(1.0, font_size * scale))  # the minimum of matplotlib
            for collection, line_widths in self._line_widths:
                collection.set_linewidth(line_widths * scale)


def _split_endpoint_marks(edge: StyledEdge) -> tuple[Array, list[_MarkPolygon]]:
    """Return the path of `edge` without the parts that its marks replace, and those marks."""
    path = edge.path
    scale = _MARK_BASE_SCALE + _MARK_SCALE_PER_LINE_WIDTH * edge.style.line_width
    polygons: list[_MarkPolygon] = []
    # Each of the two iterations handles the start of the path, and then reverses the path.
    for mark in edge.endpoint_marks:
        if mark in _MARK_SHAPES:
            shape = _MARK_SHAPES[mark]
            cumulative_lengths = compute_cumulative_lengths(path)
            max_fraction = _MAX_SECOND_MARK_FRACTION if polygons else _MAX_FIRST_MARK_FRACTION
            mark_length = min(shape.length * scale, max_fraction * cumulative_lengths[-1])
            line_start = interpolate_path(path, cumulative_lengths, mark_length)
            direction = line_start - path[0]
            cosine, sine = direction / (np.hypot(direction[0], direction[1]) or 1)
            rotation: Array = np.array([(cosine, sine), (-sine, cosine)])
            vertices = path[0] + (scale * shape.vertices) @ rotation
            polygons.append(_MarkPolygon(vertices, edge.style.color, is_hollow=mark == "o"))
            remaining_points = path[cumulative_lengths > mark_length]
            path = np.concatenate((line_start[None], remaining_points, path[-1:]))
        path = path[::-1]
    return path, polygons


def _build_edge_collections(edges: Sequence[StyledEdge]) -> tuple[LineCollection, PolyCollection]:
    """Return the lines of `edges` and their endpoint marks."""
    paths = []
    polygons = []
    for edge in edges:
        path, edge_polygons = _split_endpoint_marks(edge)
        paths.append(path)
        polygons += edge_polygons
    # A collection needs a line style and a line width even if it is empty.
    lines = LineCollection(
        paths,
        colors=[edge.style.color for edge in edges],
        linestyles=[edge.style.line_style for edge in edges] or "solid",
        linewidths=[edge.style.line_width for edge in edges] or [1.0],
        gid="edges",
        zorder=_EDGE_ZORDER,
    )
    mark_line_widths = [
        _CIRCLE_MARK_LINE_WIDTH if polygon.is_hollow else _FILLED_MARK_LINE_WIDTH
        for polygon in polygons
    ]
    endpoint_marks = PolyCollection(
        [polygon.vertices for polygon in polygons],
        facecolors=[
            BACKGROUND_COLOR if polygon.is_hollow else polygon.color for polygon in polygons
        ],
        edgecolors=[polygon.color for polygon in polygons],
        linewidths=mark_line_widths or [1.0],
        gid="marks",
        zorder=_MARK_ZORDER,
    )
    return lines, endpoint_marks


def _build_node_collection(layout: NetworkLayout, latent_mask: Sequence[bool]) -> PolyCollection:
    """Return the node outlines. Latent nodes are dashed and have the background color."""
    nodes = PolyCollection(
        list(compute_node_outlines(layout.centers, layout.half_sizes)),
        facecolor=NODE_FILL_COLOR,
        edgecolor=MUTED_COLOR,
        linewidths=_NODE_LINE_WIDTH,
        gid="nodes",
        zorder=_NODE_ZORDER,
    )
    if any(latent_mask):
        nodes.set_linestyle(
            [_LATENT_NODE_LINE_STYLE if is_latent else "solid" for is_latent in latent_mask]
        )
        nodes.set_facecolor(
            [BACKGROUND_COLOR if is_latent else NODE_FILL_COLOR for is_latent in latent_mask]
        )
    return nodes


def _list_label_candidates(path: Array, half_size: Array) -> Array:
    """Return the centers to try for a label of `half_size` on `path`, in order of preference."""
    cumulative_lengths = compute_cumulative_lengths(path)
    path_length = cumulative_lengths[-1]
    candidates = interpolate_path(path, cumulative_lengths, _LABEL_PATH_FRACTIONS * path_length)
    chord = path[0] - path[-1]
    if path_length > _MIN_LOOP_LENGTH_RATIO * np.hypot(chord[0], chord[1]):
        # A label would cover a self-loop, so the first candidate is just outside the loop.
        loop_top = candidates[0]
        outward = loop_top - (path[0] + path[-1]) / 2
        outside = loop_top + outward / abs(outward).max() * (half_size + _LABEL_PADDING)
        candidates = np.vstack((outside, candidates))
    return candidates


def _count_covered_points(centers: Array, half_size: Array, points: Array) -> Array:
    """Return the number of `points` inside a box of `half_size` around each of `centers`."""
    is_inside = (abs(centers[:, None] - points) < half_size).all(axis=2)
    return np.asarray(is_inside.sum(axis=1))


def _position_edge_labels(
    edges: Sequence[StyledEdge], layout: NetworkLayout
) -> list[tuple[str, Array]]:
    """Return the text and the center of each nonempty edge label.

    Labels are positioned one at a time, near the middle of their path, where they overlap least
    with nodes, earlier labels and other edges.
    """
    labeled_edges = [edge for edge in edges if edge.label]
    if not labeled_edges:
        return []
    label_sizes = measure_text_sizes([edge.label for edge in labeled_edges], EDGE_LABEL_FONT_SIZE)
    label_half_sizes: Array = np.array(label_sizes) / 2 + _LABEL_PADDING
    all_path_points: Array = np.concatenate([edge.path for edge in edges])
    box_centers = layout.centers
    box_half_sizes = layout.half_sizes + _LABEL_NODE_CLEARANCE
    positioned_labels = []
    for edge, half_size in zip(labeled_edges, label_half_sizes, strict=True):
        candidates = _list_label_candidates(edge.path, half_size)
        # This has the axes (candidate, box, x or y).
        overlaps: Array = box_half_sizes + half_size - abs(candidates[:, None] - box_centers)
        overlaps = np.maximum(overlaps, 0)
        overlap_areas = overlaps.prod(axis=2).sum(axis=1)
        covered_counts = _count_covered_points(candidates, half_size, all_path_points)
        covers_other_edge = covered_counts > _count_covered_points(candidates, half_size, edge.path)
        costs = overlap_areas + _COVERED_EDGE_COST * covers_other_edge
        center = candidates[costs.argmin()]
        positioned_labels.append((edge.label, center))
        box_centers = np.vstack((box_centers, center))
        box_half_sizes = np.vstack((box_half_sizes, half_size))
    return positioned_labels


def _draw_label(ax: Axes, center: Array, text: str, **text_options: Any) -> Text:
    x, y = center
    return ax.text(
        x,
        y,
        text,
        ha="center",
        va="center" if "\n" in text else "center_baseline",
        color=TEXT_COLOR,
        in_layout=False,
        clip_on=False,
        **text_options,
        **LITERAL_TEXT_OPTIONS,
    )


def draw_nodes_and_edges(
    ax: Axes,
    layout: NetworkLayout,
    node_labels: Sequence[str],
    latent_mask: Sequence[bool],
    edges: Sequence[StyledEdge],
) -> None:
    """Draw the nodes of `layout`, and `edges` in order from back to front."""
    collections = [*_build_edge_collections(edges), _build_node_collection(layout, latent_mask)]
    for collection in collections:
        collection.set_snap(False)
        ax.add_collection(collection, autolim=False)
    texts = [
        _draw_label(ax, center, label, size=FONT_SIZE, zorder=_NODE_LABEL_ZORDER)
        for center, label in zip(layout.centers, node_labels, strict=True)
    ]
    background = {"boxstyle": "round,pad=0.1", "facecolor": BACKGROUND_COLOR, "edgecolor": "none"}
    texts += [
        _draw_label(
            ax, center, label, size=EDGE_LABEL_FONT_SIZE, zorder=_EDGE_LABEL_ZORDER, bbox=background
        )
        for label, center in _position_edge_labels(edges, layout)
    ]
    ax.add_artist(_ScaleSynchronizer(texts, collections))
