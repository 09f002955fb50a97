"""Compute the layout of a network: layered, circular, force-directed or given by the user.

Lengths are in points, and angles in radians, clockwise from the top. `spacing` is the preferred
gap between the borders of two nodes.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
lazy import networkx as nx

from graph_accessor.labeled.labels import get_indexer, to_label_index
from graph_accessor.plots.network.edge_ports import attach_paths_to_nodes
from graph_accessor.plots.network.edge_routing import route_edges
from graph_accessor.plots.network.graphviz_layout import (
    compute_layer_order,
    compute_layered_layout,
    is_too_dense_for_dot,
    load_pygraphviz,
)
from graph_accessor.plots.network.layout_types import MAX_PRINT_SIZE, LayoutInput, NetworkLayout
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_labels, format_value
from graph_accessor.utils.types import Array
from graph_accessor.utils.validation import check_option

# "layered", "circular", "spring", or the position (x, y) of each node by label.
type LayoutOption = str | Mapping[Any, Any]

_NODE_SPACING = 22.0
_NODE_SPACING_WITH_EDGE_LABELS = 44.0

# A circle's radius is at least the minimum, and grows with the node count up to the maximum. It
# is larger still if the nodes would overlap.
_MIN_RADIUS = 36
_DEFAULT_RADIUS_PER_NODE = 12.0
_MAX_DEFAULT_RADIUS = 140
# With more nodes, a circle has a smaller spacing, and its angles adapt to the node sizes.
_MAX_NODES_FOR_EQUAL_ANGLES = 20
_LARGE_CIRCLE_SPACING_FACTOR = 0.7
_ANGLE_ITERATIONS = 30

_SPRING_ITERATIONS = 100
_SPRING_LENGTH_FACTOR = 1.5  # times networkx's default, which is 1 / sqrt(node_count)
_MAX_SEPARATION_ITERATIONS = 200
_SEPARATION_STEP_SIZE = 0.4
_ACCEPTED_OVERLAP_RATIO = 1.05

# The user's positions are scaled to give each node a square of this side, on average.
_SIDE_PER_USER_NODE = 55
_MIN_USER_NODE_SPACING = 4
# Their extent is at most this factor times a page or, if greater, the extent that the minimum
# spacing requires. If that exceeds the maximum, two positions are considered equal.
_MAX_USER_EXTENT_FACTOR = 1.3
_MAX_USER_EXTENT = 8000.0


def _compute_overlap_ratios(centers: Array, half_sizes: Array, spacing: float) -> Array:
    """Return, for each pair of nodes, the factor by which their distance must grow for `spacing`.

    The result has shape (node_count, node_count). A ratio above 1 means that two nodes are too
    close, and scaling `centers` by the maximum separates all of them.
    """
    distances_by_axis = abs(centers - centers[:, None])
    required_by_axis = half_sizes + half_sizes[:, None] + spacing
    # A separation along either axis is sufficient.
    separation_ratios: Array = (distances_by_axis / required_by_axis).max(axis=2)
    np.fill_diagonal(separation_ratios, np.inf)
    separation_ratios = np.maximum(separation_ratios, 1e-9)
    return 1 / separation_ratios


def _to_unit_circle(angles: Array) -> Array:
    """Return the point (x, y) on the unit circle at each angle."""
    x: Array = np.sin(angles)
    y: Array = np.cos(angles)
    return np.column_stack((x, y))


def _fit_angles_to_nodes(angles: Array, half_sizes: Array, spacing: float) -> Array:
    """Return angles at which each node has an arc in proportion to its extent along the circle.

    Wide labels need a longer arc at the top and bottom than at the sides. The extents depend on
    the angles, so this is a damped fixed-point iteration.
    """
    padded_half_sizes = half_sizes + spacing / 2
    for _ in range(_ANGLE_ITERATIONS):
        # Up to their signs, the components of a tangent are those of the radius in reverse.
        tangents: Array = abs(_to_unit_circle(angles)[:, ::-1])
        tangents = np.maximum(tangents, 1e-9)
        extents: Array = (padded_half_sizes / tangents).min(axis=1)
        arc_positions = extents.cumsum() - (extents + extents[0]) / 2
        target_angles = 2 * np.pi * arc_positions / extents.sum()
        angles = (angles + target_angles) / 2
    return angles


def _compute_circular_centers(network: LayoutInput, spacing: float) -> Array:
    """Return centers on a circle that is large enough for the labels, in node order."""
    node_count = network.node_count
    angles: Array = 2 * np.pi * np.arange(node_count) / node_count
    if node_count > _MAX_NODES_FOR_EQUAL_ANGLES:
        spacing *= _LARGE_CIRCLE_SPACING_FACTOR
        angles = _fit_angles_to_nodes(angles, network.half_sizes, spacing)
    unit_centers = _to_unit_circle(angles)
    required_radius = _compute_overlap_ratios(unit_centers, network.half_sizes, spacing).max()
    default_radius = min(_DEFAULT_RADIUS_PER_NODE * node_count, _MAX_DEFAULT_RADIUS)
    radius: float = max(required_radius, default_radius, _MIN_RADIUS)
    return unit_centers * radius


def _compute_ordered_circle_centers(network: LayoutInput, spacing: float) -> Array:
    """Return centers on a circle with causes above their effects, alternating right and left."""
    node_order = compute_layer_order(network)
    right_side = node_order[1::2]
    left_side = node_order[2::2]
    clockwise_nodes: Array = np.concatenate((node_order[:1], right_side, left_side[::-1]))
    # Without the rotation by a quarter step, nodes on the two sides would have equal heights.
    angles: Array = 2 * np.pi * (np.arange(network.node_count) - 0.25) / network.node_count
    unit_centers = _to_unit_circle(angles)[clockwise_nodes.argsort()]
    radius = _compute_overlap_ratios(unit_centers, network.half_sizes, spacing).max()
    return np.asarray(unit_centers * radius)


def _compute_spring_centers(network: LayoutInput, spacing: float, seed: int) -> Array:
    """Return the centers of a force-directed layout, after moving overlapping nodes apart."""
    half_sizes = network.half_sizes
    node_count = network.node_count
    edges_per_node = len(network.edges) / node_count
    spacing *= min(max(edges_per_node, 1), 2)

    graph = nx.empty_graph(node_count)
    graph.add_edges_from(network.edges.tolist())
    spring_length = _SPRING_LENGTH_FACTOR / node_count**0.5
    positions = nx.spring_layout(graph, seed=seed, k=spring_length, iterations=_SPRING_ITERATIONS)
    # networkx returns positions in [-1, 1]. Scale that square to the area of the padded nodes.
    scale = (half_sizes + spacing).prod(axis=1).sum() ** 0.5
    centers: Array = np.array([positions[node] for node in range(node_count)]) * scale

    for _ in range(_MAX_SEPARATION_ITERATIONS):
        overlap_ratios = _compute_overlap_ratios(centers, half_sizes, spacing)
        if overlap_ratios.max() < _ACCEPTED_OVERLAP_RATIO:
            break
        offsets = centers[:, None] - centers
        excess_ratios: Array = np.maximum(overlap_ratios - 1, 0)
        repulsions: Array = (offsets * excess_ratios[..., None]).sum(axis=1)
        centers += _SEPARATION_STEP_SIZE * repulsions.clip(-spacing, spacing)
    # Guarantee half the spacing even if the iteration has not converged.
    remaining_overlap = _compute_overlap_ratios(centers, half_sizes, spacing / 2).max()
    return np.asarray(centers * max(1, remaining_overlap))


def _validate_positions(position_by_node: Mapping[Any, Any], nodes: pd.Index) -> Array:
    """Return the user's position of each of `nodes`, with shape (node_count, 2)."""
    indices = get_indexer(nodes, to_label_index(position_by_node))
    if (indices < 0).any():
        raise GraphError(
            f"layout= has no position for {format_labels(nodes[indices < 0])}. "
            "Give each node an (x, y)."
        )
    all_positions = list(position_by_node.values())
    positions = [all_positions[index] for index in indices]
    for node, position in zip(nodes, positions, strict=True):
        point = np.asarray(position, object)
        if point.shape != (2,) or not np.isfinite(pd.to_numeric(point, errors="coerce")).all():
            raise GraphError(
                f"the position of {format_value(node)} in layout= must be two finite numbers, "
                f"got {position!r}."
            )
    return np.array(positions, float)


def _scale_user_positions(
    position_by_node: Mapping[Any, Any], nodes: pd.Index, half_sizes: Array, spacing: float
) -> Array:
    """Return the user's positions, in any unit, scaled uniformly so that no nodes overlap."""
    positions = _validate_positions(position_by_node, nodes)
    extent = np.ptp(positions, axis=0).max()
    # These span 1 along the longer axis, so an overlap ratio is the extent that a pair requires.
    unit_centers = (positions - positions.min(axis=0)) / (extent or 1)
    required_extents = _compute_overlap_ratios(unit_centers, half_sizes, _MIN_USER_NODE_SPACING)
    min_extent = required_extents.max()
    if min_extent > _MAX_USER_EXTENT:
        closest_pair = np.unravel_index(required_extents.argmax(), required_extents.shape)
        raise GraphError(
            f"layout= puts {format_labels(nodes[list(closest_pair)])} on top of each other. "
            "Move them apart."
        )
    preferred_extent = max(
        _compute_overlap_ratios(unit_centers, half_sizes, spacing).max(),
        _SIDE_PER_USER_NODE * len(nodes) ** 0.5,
    )
    max_extent = _MAX_USER_EXTENT_FACTOR * max(min_extent, MAX_PRINT_SIZE)
    return np.asarray(unit_centers * min(preferred_extent, max_extent))


def _compute_unattached_layout(
    network: LayoutInput, layout: LayoutOption, nodes: pd.Index, seed: int
) -> NetworkLayout:
    """Return the layout with edge paths that do not yet end on the borders of their nodes."""
    spacing = _NODE_SPACING_WITH_EDGE_LABELS if network.has_edge_labels else _NODE_SPACING
    if isinstance(layout, Mapping):
        centers = _scale_user_positions(layout, nodes, network.half_sizes, spacing)
    elif layout == "layered" and is_too_dense_for_dot(network):
        centers = _compute_ordered_circle_centers(network, spacing / 2)
    elif layout == "layered" and load_pygraphviz():
        return compute_layered_layout(network)
    elif layout == "spring":
        centers = _compute_spring_centers(network, spacing, seed)
    else:  # "circular", or "layered" without pygraphviz
        centers = _compute_circular_centers(network, spacing)
    paths = route_edges(network.edges, centers, network.half_sizes)
    return NetworkLayout(centers, network.half_sizes, paths)


def compute_network_layout(
    network: LayoutInput, layout: LayoutOption, nodes: pd.Index, seed: int
) -> NetworkLayout:
    """Position the nodes of `network`, and route its edges from border to border.

    `nodes` has the labels by which a `layout` of positions is matched. `seed` is used only by
    the spring layout.
    """
    if not isinstance(layout, Mapping):
        check_option("layout", layout, ("layered", "circular", "spring"))
    if not network.node_count:
        return NetworkLayout(np.empty((0, 2)), network.half_sizes, [])
    unattached = _compute_unattached_layout(network, layout, nodes, seed)
    paths = attach_paths_to_nodes(
        unattached.edge_paths, network.edges, unattached.centers, network.half_sizes
    )
    return unattached._replace(edge_paths=paths)
