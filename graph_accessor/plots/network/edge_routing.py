"""Route edges between positioned nodes, as cubic Bézier curves that avoid the other nodes.

Lengths are in points. `geometry` describes how nodes and paths are represented.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import product

import numpy as np

from graph_accessor.plots.network.geometry import (
    EDGE_CLEARANCE,
    build_bezier_basis,
    compute_distance_to_node,
    mask_nearby_nodes,
)
from graph_accessor.utils.types import Array

_POINTS_PER_CURVE = 65
_CURVE_BASIS = build_bezier_basis(_POINTS_PER_CURVE)

# A bend is a pair of these: the offsets of the two inner control points from the straight line.
_CONTROL_POINT_OFFSETS = (0, 14, -14, 28, -28, 45, -45, 65, -65, 90, -90, 125, -125, 170, -170)
# Bends are tried in three rounds that start at these ranks: none, small ones, and all others.
_BEND_ROUND_STARTS = (1, 40)
# The cost of each rank of a bend. A curve point near an earlier edge costs 1.
_BEND_RANK_COST = 0.3
_MIN_PARALLEL_EDGE_SPACING = 18  # between the midpoints of edges with the same two nodes

# The occupancy grid records where earlier edges run. It has this many cells on a side, each of
# size `EDGE_CLEARANCE`, and wraps around.
_OCCUPANCY_GRID_SIZE = 512

# The control points of a self-loop: the first and last are just inside the node's border, and the
# other two, at its top, are outside. Each further loop on the node adds the increments.
_LOOP_BASE_INSET = 1
_LOOP_BASE_HALF_WIDTH = 3.5
_LOOP_BASE_HALF_WIDTH_INCREMENT = 2.5
_LOOP_HEIGHT = 28.0
_LOOP_HEIGHT_INCREMENT = 24
_LOOP_TOP_HALF_WIDTH = 16
_LOOP_TOP_HALF_WIDTH_INCREMENT = 12


def _compute_bend_penalty(bend: tuple[int, int]) -> float:
    """Return a sort key that prefers small, symmetric bends to lopsided or S-shaped ones."""
    first_offset, second_offset = bend
    return float(np.hypot(first_offset, second_offset)) + abs(first_offset - second_offset)


# Shape (bend_count, 2), in order of preference. The first bend is the straight line.
_BENDS = np.array(
    sorted(product(_CONTROL_POINT_OFFSETS, _CONTROL_POINT_OFFSETS), key=_compute_bend_penalty)
)


def _route_self_loop(center: Array, half_size: Array, direction: Array, loop_index: int) -> Array:
    """Return a self-loop on the side of a node that faces `direction`.

    `loop_index` is the number of earlier loops on the node, which this one surrounds.
    """
    axis = int(abs(direction[1]) > abs(direction[0]))
    normal: Array = np.eye(2)[axis] * (-1 if direction[axis] < 0 else 1)
    tangent = normal[::-1]
    base = center + normal * (half_size[axis] - _LOOP_BASE_INSET)
    top = base + normal * (_LOOP_HEIGHT + _LOOP_HEIGHT_INCREMENT * loop_index)
    base_offset = tangent * (_LOOP_BASE_HALF_WIDTH + _LOOP_BASE_HALF_WIDTH_INCREMENT * loop_index)
    top_offset = tangent * (_LOOP_TOP_HALF_WIDTH + _LOOP_TOP_HALF_WIDTH_INCREMENT * loop_index)
    control_points = [base + base_offset, top + top_offset, top - top_offset, base - base_offset]
    return np.asarray(_CURVE_BASIS @ np.array(control_points))


def _to_occupancy_indices(points: Array) -> tuple[Array, Array]:
    """Return the index into the occupancy grid for `points`, which have shape (..., 2)."""
    indices = (points // EDGE_CLEARANCE).astype(int) % _OCCUPANCY_GRID_SIZE
    return indices[..., 0], indices[..., 1]


def _compute_clearances(
    curves: Array, centers: Array, half_sizes: Array, parallel_paths: Sequence[Array]
) -> Array:
    """Return the distance from each curve to the nearest node, up to `EDGE_CLEARANCE`.

    `curves` has shape (curve_count, point_count, 2). The result is -inf for a curve that is too
    close to one of `parallel_paths`.
    """
    is_nearby = mask_nearby_nodes(curves.reshape(-1, 2), centers, half_sizes)
    distances = compute_distance_to_node(
        curves[:, :, None], centers[is_nearby], half_sizes[is_nearby]
    )
    clearances: Array = distances.min(axis=(1, 2), initial=EDGE_CLEARANCE)
    middle = _POINTS_PER_CURVE // 2
    for path in parallel_paths:
        offsets = curves[:, middle] - path[middle]
        spacings: Array = np.hypot(offsets[:, 0], offsets[:, 1])
        clearances[spacings < _MIN_PARALLEL_EDGE_SPACING] = -np.inf
    return clearances


def _route_edge(
    edge: Array,
    centers: Array,
    half_sizes: Array,
    parallel_paths: Sequence[Array],
    is_occupied: Array,
) -> Array:
    """Return a curve between the centers of the two distinct nodes of `edge`.

    The curve has the greatest clearance from the other nodes and avoids `parallel_paths`, the
    earlier paths between the same nodes. It is straight if possible. Otherwise, ties go to a
    small bend that crosses few cells of the occupancy grid `is_occupied`.
    """
    start, end = centers[edge]
    chord = end - start
    normal: Array = np.array([-chord[1], chord[0]]) / np.hypot(chord[0], chord[1])
    straight_control_points: Array = np.linspace(start, end, 4)
    other_centers = np.delete(centers, edge, axis=0)
    other_half_sizes = np.delete(half_sizes, edge, axis=0)

    best_curve: Array = _CURVE_BASIS @ straight_control_points
    best_clearance = -np.inf
    for bend_ranks in np.split(np.arange(len(_BENDS)), _BEND_ROUND_STARTS):
        # The first and last control points have no offset.
        offsets: Array = np.pad(_BENDS[bend_ranks], ((0, 0), (1, 1)))
        curves = _CURVE_BASIS @ (straight_control_points + offsets[..., None] * normal)
        clearances = _compute_clearances(curves, other_centers, other_half_sizes, parallel_paths)
        if clearances.max() > best_clearance:
            overlap_counts = is_occupied[_to_occupancy_indices(curves)].sum(axis=1)
            costs = overlap_counts + _BEND_RANK_COST * bend_ranks
            best_curve = curves[np.lexsort((costs, -clearances))[0]]
            best_clearance = clearances.max()
        if best_clearance >= EDGE_CLEARANCE:
            break
    return best_curve


def route_edges(edges: Array, centers: Array, half_sizes: Array) -> list[Array]:
    """Return a path for each row (source, target) of `edges`. Paths end inside their nodes."""
    centroid = centers.mean(axis=0) if len(centers) else np.zeros(2)
    is_occupied = np.zeros((_OCCUPANCY_GRID_SIZE, _OCCUPANCY_GRID_SIZE), bool)
    paths_by_pair: dict[frozenset[int], list[Array]] = defaultdict(list)
    paths = []
    for edge in edges:
        source, target = edge.tolist()
        parallel_paths = paths_by_pair[frozenset((source, target))]
        if source == target:
            outward = centers[source] - centroid
            loop_index = len(parallel_paths)
            path = _route_self_loop(centers[source], half_sizes[source], outward, loop_index)
        else:
            path = _route_edge(edge, centers, half_sizes, parallel_paths, is_occupied)
        paths.append(path)
        parallel_paths.append(path)
        is_occupied[_to_occupancy_indices(path)] = True
    return paths
