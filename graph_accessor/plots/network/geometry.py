"""Geometric primitives for nodes and edge paths. Lengths are in points.

A node is a rounded rectangle, given by its center and its half size (half the width and half the
height). A path is a polyline: an array of shape (point_count, 2).
"""

import numpy as np

from graph_accessor.utils.types import Array

# The minimum distance between an edge and the nodes that it passes.
EDGE_CLEARANCE = 5.0

_NODE_CORNER_RADIUS = 6.0
_POINTS_PER_CORNER = 7
_POINTS_PER_SPLINE_SEGMENT = 17
# A path segment that crosses a node's border is sampled at this many points to find the crossing.
_BORDER_SEARCH_POINT_COUNT = 33


def _build_corner_arcs() -> tuple[Array, Array]:
    """Return the quadrant signs of each outline point, and its offset from its corner's center."""
    quadrant_signs = np.repeat([(1, 1), (-1, 1), (-1, -1), (1, -1)], _POINTS_PER_CORNER, axis=0)
    quarter_turns: Array = np.arange(4)[:, None] + np.linspace(0, 1, _POINTS_PER_CORNER)
    angles = quarter_turns.ravel() * np.pi / 2
    directions: Array = np.column_stack((np.cos(angles), np.sin(angles)))
    return quadrant_signs, _NODE_CORNER_RADIUS * directions


_CORNER_SIGNS, _CORNER_OFFSETS = _build_corner_arcs()


def compute_node_outlines(centers: Array, half_sizes: Array) -> Array:
    """Return the counterclockwise outline of each node, with shape (..., point_count, 2)."""
    inner_half_sizes = half_sizes[..., None, :] - _NODE_CORNER_RADIUS
    outlines: Array = centers[..., None, :] + _CORNER_SIGNS * inner_half_sizes + _CORNER_OFFSETS
    return outlines


def compute_distance_to_node(points: Array, center: Array, half_size: Array) -> Array:
    """Return the signed distance from `points` to a node's border, which is negative inside.

    The arguments have shape (..., 2) and are broadcast, so there can be several nodes.
    """
    # The offset from the rectangle whose corners are the centers of the rounded corners.
    offset = abs(points - center) - half_size + _NODE_CORNER_RADIUS
    x = offset[..., 0]
    y = offset[..., 1]
    outside_x: Array = np.maximum(x, 0)
    outside_y: Array = np.maximum(y, 0)
    outside_distance: Array = np.hypot(outside_x, outside_y)
    max_offset: Array = np.maximum(x, y)
    inside_distance: Array = np.minimum(max_offset, 0)
    return np.asarray(outside_distance + inside_distance - _NODE_CORNER_RADIUS)


def mask_nearby_nodes(points: Array, centers: Array, half_sizes: Array) -> Array:
    """Return which nodes are within `EDGE_CLEARANCE` of the bounding box of `points`."""
    lower_bound = points.min(axis=0) - EDGE_CLEARANCE
    upper_bound = points.max(axis=0) + EDGE_CLEARANCE
    overlaps_by_axis = (centers + half_sizes > lower_bound) & (centers - half_sizes < upper_bound)
    return np.asarray(overlaps_by_axis.all(axis=1))


def build_bezier_basis(point_count: int) -> Array:
    """Return the cubic Bernstein polynomials at evenly spaced t, with shape (point_count, 4).

    Its product with four control points is the sampled Bézier curve.
    """
    t: Array = np.linspace(0, 1, point_count)[:, None]
    binomial_coefficients: Array = np.array([1, 3, 3, 1])
    exponents: Array = np.arange(4)
    reversed_exponents: Array = np.arange(3, -1, -1)
    basis: Array = binomial_coefficients * t**exponents * (1 - t) ** reversed_exponents
    return basis


_SPLINE_BASIS = build_bezier_basis(_POINTS_PER_SPLINE_SEGMENT)


def sample_bezier_spline(control_points: Array) -> Array:
    """Return the path of a spline of n cubic Bézier segments, given its 3n + 1 control points."""
    segment_starts: Array = np.arange(0, len(control_points) - 1, 3)
    segments = control_points[segment_starts[:, None] + np.arange(4)]
    # The first point of each segment is the last point of the previous one.
    points = (_SPLINE_BASIS[1:] @ segments).reshape(-1, 2)
    return np.concatenate((control_points[:1], points))


def compute_cumulative_lengths(path: Array) -> Array:
    """Return the length of `path` from its start to each of its points."""
    segments = path[1:] - path[:-1]
    x_steps: Array = segments[:, 0]
    y_steps: Array = segments[:, 1]
    segment_lengths: Array = np.hypot(x_steps, y_steps)
    return np.concatenate(([0], segment_lengths.cumsum()))


def interpolate_path(path: Array, cumulative_lengths: Array, distances: Array | float) -> Array:
    """Return the points at `distances` along `path`, given its `cumulative_lengths`."""
    coordinates = [np.interp(distances, cumulative_lengths, values) for values in path.T]
    return np.array(coordinates).T


def _clip_path_start(path: Array, center: Array, half_size: Array) -> Array:
    """Return `path` from the point where it first crosses the border of a node.

    A path that starts outside the node is extended toward the center. One that never leaves the
    node is returned unchanged.
    """
    path = np.concatenate((center[None], path))
    first_outside = int((compute_distance_to_node(path, center, half_size) > 0).argmax())
    if not first_outside:
        return path[1:]
    segment_start = path[first_outside - 1]
    fractions: Array = np.linspace(0, 1, _BORDER_SEARCH_POINT_COUNT)[:, None]
    samples = fractions * (path[first_outside] - segment_start) + segment_start
    distances = compute_distance_to_node(samples, center, half_size)
    # Interpolate linearly between the two samples on either side of the border.
    outer = int((distances > 0).argmax())
    inner = outer - 1
    inward_step = samples[inner] - samples[outer]
    distance_change = distances[outer] - distances[inner]
    crossing = samples[outer] + inward_step * distances[outer] / distance_change
    return np.concatenate((crossing[None], path[first_outside:]))


def clip_path_to_nodes(path: Array, edge: Array, centers: Array, half_sizes: Array) -> Array:
    """Return `path` from the border of the source node of `edge` to the border of its target."""
    source, target = edge
    path = _clip_path_start(path, centers[source], half_sizes[source])
    return _clip_path_start(path[::-1], centers[target], half_sizes[target])[::-1]
