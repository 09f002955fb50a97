"""`ga.stack`: combine graphs, or stacks of them, along another dim."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from graph_accessor.core.batch import GraphBatch
from graph_accessor.core.dense_conversion import decode_marks
from graph_accessor.core.edge_array import RectangleAxes
from graph_accessor.core.preconditions import PreconditionFailure
from graph_accessor.core.score_detection import merge_score_declarations
from graph_accessor.labeled import labels
from graph_accessor.labeled.alignment import align_all_nodes, align_stacks, merge_coords
from graph_accessor.labeled.apply import get_nullable_dtype, transform_graph, wrap_unary_kernel
from graph_accessor.labeled.graph import NODE_DIMS, Graph, LabeledGraph
from graph_accessor.labeled.parse_matrix import parse_graph
from graph_accessor.utils.arrays import invert_indices
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_value
from graph_accessor.utils.types import Array


def stack(
    graphs: Mapping[Any, Graph | None] | Sequence[Graph | None], dim: Hashable = "run"
) -> xr.DataArray:
    """Combine graphs, or stacks of them, along an additional dim.

    Nodes, lags and existing stack dims are matched by label. At a lag that it lacks, a graph has no
    edges, or NaN if it holds edge scores.

    Parameters
    ----------
    graphs : dict or sequence of DataFrame, DataArray or None
        The graphs. The keys of a dict label `dim`; a sequence is labeled 0, 1, 2, ... None is a
        missing run. All must have the same nodes, but an edge table may omit isolated ones.
    dim : label, default "run"
        The name of the additional dim.

    Returns
    -------
    DataArray
        The stack over `dim`, the stack dims of the inputs, "cause", "effect" and "lag" if there are
        lags. The nodes have the order of the first graph, and a missing run is entirely NaN. If
        a name declares that any graph holds edge scores or p-values, the stack has such a name.

    Raises
    ------
    NodeMismatchError
        If the graphs have different nodes. `ga.align` gives them the same ones.
    GraphError
        If there is no graph, the graphs have different stack dims, or `dim` is already in use.

    Examples
    --------
    >>> one, other = ga.graph([("x", "y")]), ga.graph([("y", "x")])
    >>> ga.stack({"pc": one, "ges": other}, "algorithm").dims
    ('algorithm', 'cause', 'effect')
    """
    if isinstance(graphs, pd.DataFrame | xr.DataArray | np.ndarray):
        raise GraphError("ga.stack takes a dict or a list of graphs, such as ga.stack([a, b]).")
    graph_by_key = dict(graphs if isinstance(graphs, Mapping) else enumerate(graphs))
    return stack_graphs(graph_by_key, dim).to_container()


def stack_graphs(graph_by_key: Mapping[Any, object], dim: Hashable) -> LabeledGraph:
    """Return the result of `stack` before its conversion to a DataArray."""
    parsed_by_key = {
        key: parse_graph(graph, f"graph {format_value(key)}")
        for key, graph in graph_by_key.items()
        if graph is not None
    }
    if not parsed_by_key:
        raise GraphError("there is no graph to stack. Pass at least one.")
    aligned = _align_graphs(list(parsed_by_key.values()), dim)
    first = aligned[0]
    axes = _find_common_axes(aligned)
    adjacencies = [_get_adjacency(graph, first.dims, axes) for graph in aligned]
    if any(adjacency.dtype.kind not in "biuf" for adjacency in adjacencies):
        adjacencies = [adjacency.astype(object) for adjacency in adjacencies]
    adjacency_by_key = dict(zip(parsed_by_key, adjacencies, strict=True))
    missing_run = np.broadcast_to(np.float32(np.nan), adjacencies[0].shape)
    stacked = np.stack([adjacency_by_key.get(key, missing_run) for key in graph_by_key])
    coords = merge_coords(aligned)
    coords[dim] = xr.Variable((dim,), labels.to_label_index(graph_by_key))
    declarations = [graph.score_declaration for graph in parsed_by_key.values()]
    return first.replace_adjacency(
        stacked,
        dims=(dim, *first.dims),
        coords=coords,
        node_dims=NODE_DIMS,
        rectangle_axes=axes,
        score_declaration=merge_score_declarations(declarations),
    )


def _align_graphs(graphs: list[LabeledGraph], new_dim: Hashable) -> list[LabeledGraph]:
    """Return `graphs` as matrices with the same nodes, lags and order along their stack dims."""
    graphs = [graph.to_matrix_form(prefer_weights=True) for graph in align_all_nodes(graphs)]
    first = graphs[0]
    if new_dim in (*first.dims, *NODE_DIMS, "lag"):
        raise GraphError(
            f"the dim {format_value(new_dim)} is already in use. Pass another name as dim=."
        )
    for graph in graphs:
        if set(graph.dims) != set(first.dims):
            raise GraphError(
                f"the {first.display_name} is stacked over {first.dims} but the "
                f"{graph.display_name} over {graph.dims}. Give all the same stack dims."
            )
    lag_arrays = [graph.lags for graph in graphs if graph.lags is not None]
    if lag_arrays:
        all_lags = np.unique(np.concatenate(lag_arrays))
        graphs = [_reindex_lags(graph, all_lags) for graph in graphs]
    return align_stacks(graphs)


def _run_identity_kernel(batch: GraphBatch) -> tuple[GraphBatch, list[PreconditionFailure]]:
    return batch, []


def _reindex_lags(graph: LabeledGraph, lags: Array) -> LabeledGraph:
    """Return `graph` with a lag dim over `lags`, which include its own."""
    coords = {name: coord for name, coord in graph.coords.items() if name != "lag"}
    if graph.lags is not None and len(graph.lags) == len(lags):
        return replace(graph, coords=coords)
    kernel = wrap_unary_kernel("stack", _run_identity_kernel)
    padded = transform_graph(kernel, [graph], get_nullable_dtype(graph), lags=lags, coords=coords)
    return parse_graph(padded)


def _find_common_axes(graphs: list[LabeledGraph]) -> RectangleAxes | None:
    """Return the axes of the first graph if all are rectangles of the same causes and effects."""
    common_axes = graphs[0].rectangle_axes
    if common_axes is None:
        return None
    for graph in graphs[1:]:
        if graph.rectangle_axes is None:
            return None
        for common_axis, axis in zip(common_axes, graph.rectangle_axes, strict=True):
            if not np.array_equal(np.sort(common_axis), np.sort(axis)):
                return None
    return common_axes


def _get_adjacency(
    graph: LabeledGraph, dims: tuple[Hashable, ...], axes: RectangleAxes | None
) -> Any:
    """Return the entries as (*dims, lags, cause, effect): on `axes`, or square if that is None."""
    if axes is None or graph.rectangle_axes is None:
        adjacency = graph.get_ordered_adjacency()
    else:
        row_nodes, column_nodes = graph.rectangle_axes
        row_order = invert_indices(row_nodes, len(graph.nodes))[axes[0]]
        column_order = invert_indices(column_nodes, len(graph.nodes))[axes[1]]
        adjacency = graph.reorder_axes(row_order, column_order).stored_adjacency
    stack_axes = [graph.dims.index(dim) for dim in dims]
    return decode_marks(adjacency).transpose(*stack_axes, -3, -2, -1)
