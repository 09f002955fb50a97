"""Read a plot back from its matplotlib artists, independently of the package's geometry.

In a network plot, one data unit is one point of the layout.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from matplotlib.collections import QuadMesh
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.path import Path
from matplotlib.text import Text

# The largest distances, in data units, at which two shapes count as touching.
MAX_DISTANCE_TO_BORDER = 1.3
MAX_DISTANCE_TO_MARK = 4

MARK_BY_VERTEX_COUNT = {3: ">", 12: "x", 20: "o"}


class DrawnEdge(NamedTuple):
    """A line of a network: the labels of its nodes, a mark such as "o->", and its appearance."""

    source: str
    target: str
    mark: str
    color: str
    width: float
    is_dashed: bool
    points: np.ndarray


class DrawnCell(NamedTuple):
    """A colored cell of a heatmap."""

    value: float
    color: str


def get_collection(ax, gid):
    return next(collection for collection in ax.collections if collection.get_gid() == gid)


def get_texts(ax):
    return [text.get_text() for text in ax.texts]


def get_data_texts(ax):
    """Return the Text artists in data coordinates, which excludes subtitles."""
    return [text for text in ax.texts if text.get_transform() is ax.transData]


def get_row_labels(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def get_legend_labels(parent):
    """Return the labels of the legend of an Axes or a Figure."""
    legend = parent.legends[0] if isinstance(parent, Figure) else parent.get_legend()
    return [text.get_text() for text in legend.get_texts()]


def parse_status_label(label):
    """Return the `diff` status of a legend label: "other_mark" for "other mark (3)"."""
    return label.split(" (")[0].replace(" ", "_")


def read_node_outlines(ax):
    """Return the outline of each node, keyed by the only label inside it."""
    outlines = get_collection(ax, "nodes").get_paths()
    texts = get_data_texts(ax)
    outline_by_label = {}
    for outline in outlines:
        (text,) = (text for text in texts if outline.contains_point(text.get_position()))
        outline_by_label[text.get_text()] = outline
    assert len(outline_by_label) == len(outlines)
    return outline_by_label


def _resample_polyline(points, step=0.25):
    """Return points along a polyline at intervals of `step`, including both ends."""
    segment_lengths = np.hypot(*np.diff(points, axis=0).T)
    cumulative_lengths = np.append(0, segment_lengths.cumsum())
    total_length = cumulative_lengths[-1]
    distances = np.append(np.arange(0, total_length, step), total_length)
    return np.column_stack(
        [np.interp(distances, cumulative_lengths, coordinates) for coordinates in points.T]
    )


def _compute_min_distance(points, other_points):
    return np.hypot(*(points[:, None] - other_points).T).min()


def _find_touched_node(points, border_by_label):
    """Return the label of the first node whose border `points` touch, or None."""
    for label, border in border_by_label.items():
        # A coarse test first, for speed.
        is_near = _compute_min_distance(points[:1], border[::20]) < 16
        if is_near and _compute_min_distance(points, border) < MAX_DISTANCE_TO_BORDER:
            return label
    return None


def _read_endpoint(point, border_by_label, mark_polygons):
    """Return the node and the endpoint mark at the end `point` of a line.

    A line that does not touch a node must end at the first of `mark_polygons`, which is removed.
    """
    label = _find_touched_node(point[None], border_by_label)
    if label is not None:
        return label, "-"
    polygon = mark_polygons.pop(0)
    distance_to_mark = _compute_min_distance(point[None], polygon)
    assert distance_to_mark < MAX_DISTANCE_TO_MARK, "a line ends at neither a node nor a mark"
    closed_polygon = np.vstack((polygon, polygon[:1]))
    label = _find_touched_node(_resample_polyline(closed_polygon), border_by_label)
    assert label is not None, "a mark does not touch a node"
    return label, MARK_BY_VERTEX_COUNT[len(polygon)]


def read_edges(ax):
    """Return a `DrawnEdge` for each line of a network."""
    border_by_label = {
        label: _resample_polyline(outline.vertices)
        for label, outline in read_node_outlines(ax).items()
    }
    lines = get_collection(ax, "edges")
    # The last vertex of a closed path repeats the first.
    mark_polygons = [path.vertices[:-1] for path in get_collection(ax, "marks").get_paths()]
    # An empty collection has no colors, but still has a line width and a line style.
    styles = zip(lines.get_colors(), lines.get_linewidths(), lines.get_linestyles(), strict=False)
    edges = []
    for path, (color, width, (_, dashes)) in zip(lines.get_paths(), styles, strict=True):
        source, source_mark = _read_endpoint(path.vertices[0], border_by_label, mark_polygons)
        target, target_mark = _read_endpoint(path.vertices[-1], border_by_label, mark_polygons)
        edges.append(
            DrawnEdge(
                source=source,
                target=target,
                mark=f"{source_mark.replace('>', '<')}-{target_mark}",
                color=to_hex(color),
                width=width,
                is_dashed=bool(dashes),
                points=path.vertices,
            )
        )
    assert not mark_polygons
    return edges


def read_cells(ax):
    """Return a `DrawnCell` for each colored cell of a heatmap, keyed by (row, column) label."""
    (mesh,) = (collection for collection in ax.collections if isinstance(collection, QuadMesh))
    # Only the first column of a grid has row labels.
    row_labels = get_row_labels(ax) or get_row_labels(ax.figure.axes[0])
    column_labels = [label.get_text() for label in ax.get_xticklabels()]
    values = mesh.get_array().reshape(len(row_labels), -1)
    cell_by_pair = {}
    for i, j in np.argwhere(~np.ma.getmaskarray(values)):
        color = to_hex(mesh.to_rgba(values[i, j]))
        cell_by_pair[row_labels[i], column_labels[j]] = DrawnCell(values[i, j], color)
    return cell_by_pair


def _find_undrawn_tick_labels(figure):
    """Return the tick labels that are marked visible but are out of range or on hidden axes."""
    labels = set()
    for ax in figure.axes:
        for axis in (ax.xaxis, ax.yaxis):
            low, high = sorted(axis.get_view_interval())
            for tick in (*axis.majorTicks, *axis.minorTicks):
                location = tick.get_loc()
                if not (ax.axison and location is not None and low <= location <= high):
                    labels |= {tick.label1, tick.label2}
    return labels


def assert_no_text_is_clipped_or_overlaps(figure):
    """Assert that all text is inside `figure`, and that no two texts overlap."""
    figure.draw_without_rendering()
    undrawn_labels = _find_undrawn_tick_labels(figure)
    # Equal texts at the same position count once.
    box_by_key = {}
    for text in figure.findobj(Text):
        if text.get_visible() and text.get_text() and text not in undrawn_labels:
            box = text.get_window_extent()
            box_by_key[text.get_text(), box.bounds] = box
    text_boxes = [(text, box) for (text, _), box in box_by_key.items()]

    # The paddings are tolerances, in pixels.
    figure_box = figure.bbox.padded(0.5)
    for text, box in text_boxes:
        assert all(figure_box.contains(*corner) for corner in box.corners()), f"{text!r} is clipped"
    for (text, box), (other_text, other_box) in combinations(text_boxes, 2):
        is_overlapping = box.padded(-0.8).overlaps(other_box.padded(-0.8))
        assert not is_overlapping, f"{text!r} overlaps {other_text!r}"


def assert_network_is_legible(ax):
    """Assert that labels fit their nodes, nothing overlaps a node, and nothing is clipped."""
    assert_no_text_is_clipped_or_overlaps(ax.figure)
    outline_by_label = read_node_outlines(ax)
    for text in ax.texts:
        if text.get_text() in outline_by_label:
            text_box = text.get_window_extent().transformed(ax.transData.inverted())
            assert outline_by_label[text.get_text()].contains_points(text_box.corners()).all()

    box_by_label = {label: outline.get_extents() for label, outline in outline_by_label.items()}
    for (label, box), (other_label, other_box) in combinations(box_by_label.items(), 2):
        assert not box.overlaps(other_box), f"{label} overlaps {other_label}"

    for edge in read_edges(ax):
        interior_points = _resample_polyline(edge.points, step=1)[1:-1]
        for label, outline in outline_by_label.items():
            assert not outline.contains_points(interior_points).any(), (
                f"{edge.source} {edge.mark} {edge.target} crosses {label}"
            )

    view_polygon = Path(ax.viewLim.corners()[[0, 1, 3, 2]])
    for gid in ("nodes", "edges", "marks"):
        for path in get_collection(ax, gid).get_paths():
            assert view_polygon.contains_points(path.vertices).all()
