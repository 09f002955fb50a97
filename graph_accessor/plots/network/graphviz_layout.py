"""The layered layout, computed by the Graphviz program dot, which pygraphviz bundles.

The depth of a layout is its extent across the layers, and its breadth is its extent along them.
Lengths are in points, except in dot's input and output, which use inches.
"""

from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

from graph_accessor.plots.figure import POINTS_PER_INCH
from graph_accessor.plots.network.edge_routing import route_edges
from graph_accessor.plots.network.geometry import compute_distance_to_node, sample_bezier_spline
from graph_accessor.plots.network.layout_types import MAX_PRINT_SIZE, LayoutInput, NetworkLayout
from graph_accessor.plots.node_order import compute_causal_order
from graph_accessor.utils.errors import emit_warning
from graph_accessor.utils.types import Array

# Beyond either limit, dot gets fewer iterations, and only one direction is tried.
_MAX_NODES_FOR_FULL_LAYOUT = 100
_MAX_EDGES_FOR_FULL_LAYOUT = 200
# Beyond both limits, dot is not used.
_MAX_EDGES_AT_ANY_DENSITY = 150
_MAX_EDGES_PER_NODE = 4

# The distance between layers (dot's ranksep) and between the nodes of a layer (nodesep).
_LAYER_SPACING = 24.0
_NODE_SPACING = 5.0
_LAYER_SPACING_WITH_LABELS = 45.0
_NODE_SPACING_WITH_LABELS = 30.0
_EXTRA_HORIZONTAL_LAYER_SPACING = 8
# dot applies nodesep to edges too. A small nodesep and this padding (width, height) of the nodes
# let edges run closer together than nodes.
_NODE_PADDING_IN_VERTICAL_LAYOUT = (10, 0)
_NODE_PADDING_IN_HORIZONTAL_LAYOUT = (0, 5)
# dot's weight for edges with a positive rank weight, which it keeps short and straight.
_RANKED_EDGE_DOT_WEIGHT = 4

# A horizontal layout is preferred if its size is less than this fraction of the vertical one's.
_MAX_HORIZONTAL_SIZE_FRACTION = 0.9
# If the breadth exceeds both limits, the layers are moved apart to this ratio of depth to breadth.
_MAX_UNSTRETCHED_BREADTH = 1.2 * MAX_PRINT_SIZE
_MAX_BREADTH_PER_DEPTH = 1.8
_STRETCHED_DEPTH_PER_BREADTH = 0.65
# A lower bound on the breadth of a large layout, for each of its nodes.
_MIN_BREADTH_PER_NODE = 12

_ISOLATED_NODE_SPACING = 12.0
_MIN_ISOLATED_ROW_WIDTH = 150
_ISOLATED_ROW_WIDTH_FACTOR = 1.3  # times the side of a square with the area of those nodes


@cache
def load_pygraphviz() -> Any:
    """Return the pygraphviz module. If it cannot be imported, warn once and return None."""
    try:
        return import_module("pygraphviz")
    except (ImportError, OSError) as error:
        emit_warning(
            f"networks use the circular layout, since pygraphviz could not be loaded ({error}). "
            "For the layered layout, pip install 'pygraphviz>=2'."
        )
        return None


def _is_large_network(network: LayoutInput) -> bool:
    return (
        network.node_count > _MAX_NODES_FOR_FULL_LAYOUT
        or len(network.edges) > _MAX_EDGES_FOR_FULL_LAYOUT
    )


def is_too_dense_for_dot(network: LayoutInput) -> bool:
    """Return whether so many edges would span layers that dot is slow and its result illegible."""
    max_edge_count = max(_MAX_EDGES_AT_ANY_DENSITY, _MAX_EDGES_PER_NODE * network.node_count)
    return len(network.edges) > max_edge_count


def compute_layer_order(network: LayoutInput) -> Array:
    """Return the node indices in the causal order of the edges with a positive rank weight."""
    is_ranked = network.rank_weights > 0
    return compute_causal_order(
        network.node_count, network.edges[is_ranked], network.rank_weights[is_ranked]
    )


def _format_dot_source(network: LayoutInput, *, is_horizontal: bool, stretch: bool) -> str:
    """Return the DOT source. Nodes are empty boxes, so the layout depends on no label or font."""
    if network.has_edge_labels:
        layer_spacing = _LAYER_SPACING_WITH_LABELS
        node_spacing = _NODE_SPACING_WITH_LABELS
    else:
        layer_spacing = _LAYER_SPACING
        node_spacing = _NODE_SPACING
    if is_horizontal:
        layer_spacing += _EXTRA_HORIZONTAL_LAYER_SPACING
        node_padding = _NODE_PADDING_IN_HORIZONTAL_LAYOUT
        stretched_height_per_width = 1 / _STRETCHED_DEPTH_PER_BREADTH
    else:
        node_padding = _NODE_PADDING_IN_VERTICAL_LAYOUT
        stretched_height_per_width = _STRETCHED_DEPTH_PER_BREADTH

    lines = [
        "digraph {",
        "rankdir=LR;" if is_horizontal else "rankdir=TB;",
        f"ranksep={layer_spacing / POINTS_PER_INCH:.3f};",
        f"nodesep={node_spacing / POINTS_PER_INCH:.3f};",
        # These scale the iterations of network simplex and of crossing minimization.
        "nslimit=2; mclimit=0.5;" if _is_large_network(network) else "mclimit=4;",
        'node [shape=box, fixedsize=true, label=""];',
        "edge [dir=none];",
    ]
    if stretch:
        lines.append(f"ratio={stretched_height_per_width:.3f};")
    node_sizes_inches = (2 * network.half_sizes + node_padding) / POINTS_PER_INCH
    for node, (width, height) in enumerate(node_sizes_inches):
        lines.append(f"{node} [width={width:.3f}, height={height:.3f}];")
    for edge_index, (source, target) in enumerate(network.edges):
        weight = _RANKED_EDGE_DOT_WEIGHT if network.rank_weights[edge_index] > 0 else 1
        # dot's output has the edges in a different order, so the color encodes the index.
        lines.append(f'{source} -> {target} [weight={weight}, color="#{edge_index:06d}"];')
    lines.append("}")
    return "\n".join(lines)


def _run_dot(network: LayoutInput, *, is_horizontal: bool, stretch: bool = False) -> NetworkLayout:
    """Return dot's layout, from left to right if `is_horizontal` and otherwise from the top.

    `stretch` moves the layers apart to `_STRETCHED_DEPTH_PER_BREADTH`.
    """
    source = _format_dot_source(network, is_horizontal=is_horizontal, stretch=stretch)
    output = load_pygraphviz().AGraph(string=source).draw(format="plain", prog="dot")
    centers = np.zeros_like(network.half_sizes)
    path_by_edge = {}
    # The format is documented at https://graphviz.org/docs/outputs/plain/.
    for line in output.decode().splitlines():
        match line.split():
            case ["node", name, x, y, *_]:
                centers[int(name)] = (float(x) * POINTS_PER_INCH, float(y) * POINTS_PER_INCH)
            case ["edge", _tail, _head, _point_count, *coordinates, _style, color]:
                control_points = np.array(coordinates, float).reshape(-1, 2) * POINTS_PER_INCH
                path_by_edge[int(color.strip('"#'))] = sample_bezier_spline(control_points)
    paths = []
    for edge_index, edge in enumerate(network.edges):
        if edge_index in path_by_edge:
            paths.append(path_by_edge[edge_index])
        else:  # dot occasionally fails to route an edge
            paths += route_edges(edge[None], centers, network.half_sizes)
    return NetworkLayout(centers, network.half_sizes, paths)


def _compute_longest_path_length(edges: Array, node_order: Array) -> int:
    """Return the edge count of the longest path, given that `edges` follow `node_order`."""
    source_ranks = node_order.argsort()[edges[:, 0]]
    depths = np.zeros(len(node_order), int)
    for source, target in edges[source_ranks.argsort()].tolist():
        if source != target:
            depths[target] = max(depths[target], depths[source] + 1)
    return int(depths.max())


def _compute_best_fitting_layout(network: LayoutInput, node_order: Array) -> NetworkLayout:
    """Return a vertical layout, or a horizontal one if that fits a page clearly better.

    `network` has no isolated nodes, and all of its edges follow `node_order`.
    """
    is_large = _is_large_network(network)
    if is_large:
        # Estimate the shape of the horizontal layout, which saves a run of dot.
        mean_node_width = 2 * network.half_sizes[:, 0].mean()
        layer_pitch = mean_node_width + (_LAYER_SPACING + _EXTRA_HORIZONTAL_LAYER_SPACING)
        estimated_depth = _compute_longest_path_length(network.edges, node_order) * layer_pitch
        min_depth = _STRETCHED_DEPTH_PER_BREADTH * _MIN_BREADTH_PER_NODE * network.node_count
        if estimated_depth < min_depth:
            return _run_dot(network, is_horizontal=True, stretch=True)

    is_horizontal = False
    layout = _run_dot(network, is_horizontal=False)
    if layout.size.max() > MAX_PRINT_SIZE and not is_large:
        horizontal_layout = _run_dot(network, is_horizontal=True)
        if horizontal_layout.size.max() < _MAX_HORIZONTAL_SIZE_FRACTION * layout.size.max():
            is_horizontal = True
            layout = horizontal_layout
    # Between the closely spaced layers of a broad layout, edges would run in bundles.
    breadth, depth = layout.size[::-1] if is_horizontal else layout.size
    if breadth > max(_MAX_UNSTRETCHED_BREADTH, _MAX_BREADTH_PER_DEPTH * depth):
        return _run_dot(network, is_horizontal=is_horizontal, stretch=True)
    return layout


def _arrange_isolated_nodes(half_sizes: Array, bounds: Array) -> Array:
    """Return centers for nodes of `half_sizes`, in rows below the bounding box `bounds`."""
    (left, bottom), (right, _) = bounds
    cell_sizes = 2 * half_sizes + _ISOLATED_NODE_SPACING
    total_area = cell_sizes.prod(axis=1).sum()
    row_width = max(
        right - left, _ISOLATED_ROW_WIDTH_FACTOR * total_area**0.5, _MIN_ISOLATED_ROW_WIDTH
    )
    row_height = cell_sizes[:, 1].max(initial=0)
    row_top = bottom - _ISOLATED_NODE_SPACING / 2
    used_width = 0.0
    centers = []
    for cell_width in cell_sizes[:, 0]:
        if used_width and used_width + cell_width > row_width:
            used_width = 0.0
            row_top -= row_height
        x = left + used_width + (cell_width - _ISOLATED_NODE_SPACING) / 2
        centers.append((x, row_top - row_height / 2))
        used_width += cell_width
    return np.array(centers).reshape(-1, 2)


def _compute_connected_layout(network: LayoutInput) -> NetworkLayout:
    """Return the layout of a network without isolated nodes. Paths may have either direction."""
    if not network.node_count:
        return NetworkLayout(np.zeros_like(network.half_sizes), network.half_sizes, [])
    # Make every edge follow the layer order, so that dot does not choose how to break cycles.
    node_order = compute_layer_order(network)
    endpoint_ranks = node_order.argsort()[network.edges]
    is_backward = endpoint_ranks[:, :1] > endpoint_ranks[:, 1:]
    forward_edges = np.where(is_backward, network.edges[:, ::-1], network.edges)
    return _compute_best_fitting_layout(network._replace(edges=forward_edges), node_order)


def compute_layered_layout(network: LayoutInput) -> NetworkLayout:
    """Return a layout with causes in earlier layers than their effects, and isolated nodes below.

    The edge paths avoid other nodes, but are not yet attached to the borders of their own.
    """
    half_sizes = network.half_sizes
    connected_nodes, endpoints = np.unique(network.edges.ravel(), return_inverse=True)
    connected_layout = _compute_connected_layout(
        network._replace(half_sizes=half_sizes[connected_nodes], edges=endpoints.reshape(-1, 2))
    )
    isolated_nodes = np.setdiff1d(np.arange(network.node_count), connected_nodes)
    centers = np.zeros_like(half_sizes)
    centers[connected_nodes] = connected_layout.centers
    centers[isolated_nodes] = _arrange_isolated_nodes(
        half_sizes[isolated_nodes], connected_layout.bounds
    )
    paths = []
    for path, edge in zip(connected_layout.edge_paths, network.edges, strict=True):
        source_distance, target_distance = compute_distance_to_node(
            path[0], centers[edge], half_sizes[edge]
        )
        paths.append(path[::-1] if source_distance > target_distance else path)
    return NetworkLayout(centers, half_sizes, paths)
