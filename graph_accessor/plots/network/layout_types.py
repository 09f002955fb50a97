"""The input and the output of a network layout. Lengths are in points, and y points up."""

from typing import NamedTuple

import numpy as np

from graph_accessor.utils.types import Array

# The largest width and height of a figure that fits on a printed page.
MAX_PRINT_SIZE = 470.0


class LayoutInput(NamedTuple):
    """The nodes to position and the edges to route.

    Attributes
    ----------
    half_sizes : Array of shape (node_count, 2)
        Half the width and half the height of each node.
    edges : Array of shape (edge_count, 2)
        The source and target node of each edge. Parallel edges and self-loops are allowed.
    rank_weights : Array of shape (edge_count,)
        The priority of each edge for pointing from an earlier layer to a later one. Edges with
        weight 0 do not affect the order of the nodes.
    has_edge_labels : bool
        Whether to leave space for text on the edges.
    """

    half_sizes: Array
    edges: Array
    rank_weights: Array
    has_edge_labels: bool

    @property
    def node_count(self) -> int:
        """The number of nodes, including isolated ones."""
        return len(self.half_sizes)


class NetworkLayout(NamedTuple):
    """The positions of the nodes and the paths of the edges.

    Attributes
    ----------
    centers, half_sizes : Array of shape (node_count, 2)
        The center of each node, and half its width and height.
    edge_paths : list of Array of shape (point_count, 2)
        The polyline of each edge, from its source to its target.
    """

    centers: Array
    half_sizes: Array
    edge_paths: list[Array]

    @property
    def bounds(self) -> Array:
        """The bounding box of nodes and edges, as `[[x_min, y_min], [x_max, y_max]]`."""
        if not len(self.centers):
            return np.zeros((2, 2))
        node_corners = [self.centers - self.half_sizes, self.centers + self.half_sizes]
        points: Array = np.concatenate([*node_corners, *self.edge_paths])
        return np.array([points.min(axis=0), points.max(axis=0)])

    @property
    def size(self) -> Array:
        """The width and height of the bounding box."""
        return np.asarray(np.ptp(self.bounds, axis=0))
