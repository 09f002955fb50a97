"""Attach edge paths to the borders of their nodes, so that no endpoint mark hides another.

A port is the point where an edge meets a node's border. If the marks at a node would overlap,
their ports are moved along the border, and the ends of the paths are bent to follow. Lengths are
in points. `geometry` describes how nodes and paths are represented.
"""

from collections.abc import Sequence

import numpy as np

from graph_accessor.plots.network.geometry import (
    EDGE_CLEARANCE,
    clip_path_to_nodes,
    compute_cumulative_lengths,
    compute_distance_to_node,
    compute_node_outlines,
    interpolate_path,
    mask_nearby_nodes,
)
from graph_accessor.utils.types import Array

# The length of border that a mark occupies if its edge is perpendicular to the border. It grows
# with 1 / sin(angle), up to twice as much.
_PORT_WIDTH = 6.5
_MIN_PORT_ANGLE_SINE = 0.5
# An edge with a wider port almost runs along the border, and is bent away from it.
_GRAZING_PORT_WIDTH = 1.9 * _PORT_WIDTH
_MAX_PORT_COVERAGE = 0.7  # the fraction of a node's perimeter that all ports may occupy
_BORDER_SAMPLE_COUNT = 256

# The displacement of a port fades out over this length of the path, resampled at these fractions.
_BLEND_LENGTH = 45.0
_BLEND_SAMPLE_FRACTIONS = np.linspace(0, 1, 19)
# A bent path keeps this distance from other nodes. From its own nodes, the distance approaches
# `EDGE_CLEARANCE` exponentially with the length along the path, at this scale.
_MIN_CLEARANCE_AFTER_BENDING = 2.5
_CLEARANCE_RAMP_LENGTH = 7
_CLEARANCE_TOLERANCE = 0.01
_FINITE_DIFFERENCE_STEP = 0.01


def _compute_port_widths(
    ports: Array, next_points: Array, centers: Array, half_sizes: Array
) -> Array:
    """Return the length of border that the mark at each port occupies.

    `next_points` has the path point next to each port. All arguments have shape (..., 2).
    """
    directions = next_points - ports
    lengths: Array = np.linalg.norm(directions, axis=-1, keepdims=True)
    directions /= np.maximum(lengths, 1e-9)
    # After a unit step, the distance from the border is the sine of the angle with it.
    sines = compute_distance_to_node(ports + directions, centers, half_sizes)
    return np.asarray(_PORT_WIDTH / sines.clip(_MIN_PORT_ANGLE_SINE, 1))


def _has_overlapping_ports(ports: Array, widths: Array) -> bool:
    """Return whether two of the `ports` of one node are closer than the mean of their widths."""
    offsets = ports - ports[:, None]
    x_offsets: Array = offsets[..., 0]
    y_offsets: Array = offsets[..., 1]
    distances: Array = np.hypot(x_offsets, y_offsets)
    min_distances = (widths + widths[:, None]) / 2
    # Each port overlaps itself.
    return bool((distances < min_distances).sum() > len(ports))


def _separate_intervals(positions: Array, widths: Array) -> Array:
    """Return new centers at which intervals of `widths` do not overlap, near sorted `positions`.

    The intervals are disjoint if their offsets from a tight packing do not decrease. The mean of
    the two monotone envelopes of those offsets minimizes the largest displacement.
    """
    offsets = positions - (widths.cumsum() - widths / 2)
    lower_envelope: Array = np.minimum.accumulate(offsets[::-1])[::-1]
    upper_envelope: Array = np.maximum.accumulate(offsets)
    return np.asarray((lower_envelope + upper_envelope) / 2 + positions - offsets)


def _distribute_ports(ports: Array, widths: Array, center: Array, half_size: Array) -> Array:
    """Return points on a node's border near `ports`, with the space of `widths` for each."""
    outline = compute_node_outlines(center, half_size)
    border: Array = np.concatenate((outline, outline[:1]))
    cumulative_lengths = compute_cumulative_lengths(border)
    perimeter = cumulative_lengths[-1]

    # A position is a length along the border. Each port gets that of the nearest sample.
    sample_positions: Array = np.linspace(0, perimeter, _BORDER_SAMPLE_COUNT, endpoint=False)
    samples = interpolate_path(border, cumulative_lengths, sample_positions)
    squared_distances = ((samples - ports[:, None]) ** 2).sum(axis=2)
    positions = sample_positions[squared_distances.argmin(axis=1)]

    # Treat the closed border as a line that starts after the widest gap between ports.
    sorted_positions: Array = np.sort(positions)
    gaps: Array = np.diff(sorted_positions, prepend=sorted_positions[-1] - perimeter)
    origin = sorted_positions[gaps.argmax()]
    positions = (positions - origin) % perimeter

    order = positions.argsort(kind="stable")
    width_scale = min(1, _MAX_PORT_COVERAGE * perimeter / widths.sum())
    positions[order] = _separate_intervals(positions[order], widths[order] * width_scale)
    return interpolate_path(border, cumulative_lengths, (positions + origin) % perimeter)


def _shift_path_ends(path: Array, shifts: Array) -> tuple[Array, Array]:
    """Move the start and the end of `path` by the two rows of `shifts`, and blend them in.

    Return the resampled path, and the lengths from each of its points to the start and to the
    end, with shape (point_count, 2).
    """
    cumulative_lengths = compute_cumulative_lengths(path)
    path_length = cumulative_lengths[-1]
    blend_length = min(_BLEND_LENGTH, path_length) or 1.0
    blend_positions: Array = _BLEND_SAMPLE_FRACTIONS * blend_length
    blend_positions = blend_positions.clip(max=path_length)
    positions: Array = np.concatenate(
        (blend_positions, path_length - blend_positions, cumulative_lengths[1:-1])
    )
    positions.sort()
    lengths_to_ends: Array = np.column_stack((positions, path_length - positions))
    proximities: Array = np.clip(1 - lengths_to_ends / blend_length, 0, 1)
    blend_weights = proximities**2 * (3 - 2 * proximities)  # the smoothstep function
    shifted_path = interpolate_path(path, cumulative_lengths, positions) + blend_weights @ shifts
    return shifted_path, lengths_to_ends


def _push_path_from_nodes(
    path: Array, lengths_to_ends: Array, edge: Array, centers: Array, half_sizes: Array
) -> None:
    """Move the points of `path` that are too close to a node away from it, in place.

    The required distance from the two nodes of `edge` grows with `lengths_to_ends`, so the path
    leaves them at an angle.
    """
    nodes = np.flatnonzero(mask_nearby_nodes(path, centers, half_sizes))
    # The length along the path from each point to each node, which is infinite for other nodes.
    lengths_to_nodes: Array = np.full((len(path), len(nodes)), np.inf)
    for node, lengths in zip(edge, lengths_to_ends.T, strict=True):
        is_node: Array = nodes == node
        new_lengths: Array = lengths[:, None]
        # Both ends of a self-loop are at the same node, so keep the shorter length.
        shortest_lengths: Array = lengths_to_nodes[:, is_node]
        shortest_lengths = shortest_lengths.clip(max=new_lengths)
        lengths_to_nodes[:, is_node] = shortest_lengths
    decay: Array = np.exp(-lengths_to_nodes / _CLEARANCE_RAMP_LENGTH)
    required_distances: Array = EDGE_CLEARANCE * (1 - decay)
    required_distances[np.isinf(lengths_to_nodes)] = _MIN_CLEARANCE_AFTER_BENDING

    distances = compute_distance_to_node(path[:, None], centers[nodes], half_sizes[nodes])
    deficits = required_distances - distances
    point_indices, node_columns = (deficits > _CLEARANCE_TOLERANCE).nonzero()
    close_nodes = nodes[node_columns]

    # Move each point along the gradient of its distance, estimated by forward differences.
    probe_offsets: Array = _FINITE_DIFFERENCE_STEP * np.array([(1, 0), (0, 1), (0, 0)])
    probe_distances = compute_distance_to_node(
        path[point_indices, None] + probe_offsets,
        centers[close_nodes, None],
        half_sizes[close_nodes, None],
    )
    gradients = (probe_distances[:, :2] - probe_distances[:, 2:]) / _FINITE_DIFFERENCE_STEP
    np.add.at(path, point_indices, gradients * deficits[point_indices, node_columns, None])


def attach_paths_to_nodes(
    paths: Sequence[Array], edges: Array, centers: Array, half_sizes: Array
) -> list[Array]:
    """Return the `paths` of `edges`, ending at separate ports on the borders of their nodes."""
    attached_paths = [
        clip_path_to_nodes(path, edge, centers, half_sizes)
        for path, edge in zip(paths, edges, strict=True)
    ]
    # These have the axes (edge, source or target, x or y).
    ports: Array = np.array([path[[0, -1]] for path in attached_paths]).reshape(-1, 2, 2)
    next_points: Array = np.array([path[[1, -2]] for path in attached_paths]).reshape(-1, 2, 2)
    shifts: Array = np.zeros_like(ports)
    port_widths = _compute_port_widths(ports, next_points, centers[edges], half_sizes[edges])

    degrees: Array = np.bincount(edges.ravel())
    for node in np.flatnonzero(degrees > 1):
        is_at_node = edges == node
        node_ports = ports[is_at_node]
        widths = port_widths[is_at_node]
        if _has_overlapping_ports(node_ports, widths):
            new_ports = _distribute_ports(node_ports, widths, centers[node], half_sizes[node])
            shifts[is_at_node] = new_ports - node_ports

    is_shifted = shifts.any(axis=(1, 2))
    is_grazing = (port_widths > _GRAZING_PORT_WIDTH).any(axis=1)
    for edge_index in np.flatnonzero(is_shifted | is_grazing):
        path, lengths_to_ends = _shift_path_ends(attached_paths[edge_index], shifts[edge_index])
        _push_path_from_nodes(path, lengths_to_ends, edges[edge_index], centers, half_sizes)
        attached_paths[edge_index] = path
    return attached_paths
