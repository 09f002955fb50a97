"""Build a graph from an array, a sparse matrix or a labeled matrix in any convention."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from math import prod
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from graph_accessor.core.batch import GraphBatch
from graph_accessor.core.dense_conversion import (
    check_dense_size,
    decode_marks,
    to_dense,
    to_weight_matrix,
)
from graph_accessor.core.options import TwoWay, Values
from graph_accessor.core.preconditions import PreconditionFailure
from graph_accessor.io.interop.conventions import decode_matrix, get_convention, require_convention
from graph_accessor.io.rectangular_matrices import (
    assign_axis_names,
    copy_rectangular_matrix,
    label_rectangular_array,
)
from graph_accessor.labeled import labels
from graph_accessor.labeled.apply import get_nullable_dtype, transform_graph, wrap_unary_kernel
from graph_accessor.labeled.graph import NODE_DIMS, Graph, LabeledGraph
from graph_accessor.labeled.labels import are_rows_effects
from graph_accessor.labeled.multi_index import unstack_matrices
from graph_accessor.labeled.parse_matrix import parse_graph
from graph_accessor.labeled.reindex import reindex_graph
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_labels
from graph_accessor.utils.types import Array


def build_graph_from_matrix(
    matrix: Any,
    nodes: Iterable[Hashable] | None = None,
    convention: str | None = None,
    two_way: TwoWay | None = None,
    values: Values = "mark",
) -> Graph:
    """Return a validated row-to-column copy of `matrix`. The options are those of `ga.graph`."""
    if not isinstance(matrix, pd.DataFrame | xr.DataArray):
        matrix = _label_array(matrix, nodes, convention)
        # The axis names of a rectangular or lagged array already express the convention.
        if isinstance(nodes, Mapping):
            nodes = None
            convention = None
        if isinstance(matrix, xr.DataArray) and "lag" in matrix.dims:
            convention = None
    if isinstance(matrix, pd.DataFrame):
        rows_are_effects = bool(convention and get_convention(convention).rows_are_effects)
        matrix = unstack_matrices(matrix, rows_are_effects=rows_are_effects)
    if isinstance(matrix, pd.DataFrame):
        matrix = assign_axis_names(_fill_row_labels(matrix), convention)
    graph = parse_graph(matrix).to_matrix_form()
    node_order = None if nodes is None else labels.validate_labels(nodes, "nodes=")
    if graph.is_rectangular:
        return copy_rectangular_matrix(graph, node_order, convention, two_way)
    if node_order is not None and labels.is_default_index(graph.nodes):
        # For a matrix without labels, nodes= provides the labels instead of an order.
        if len(node_order) != len(graph.nodes):
            raise GraphError(
                f"nodes= has {len(node_order):,} labels, but the matrix has {len(graph.nodes):,} "
                "rows. Give one label for each."
            )
        graph = replace(graph, nodes=node_order)
        node_order = None
    if convention is not None:
        graph = _decode_convention(graph, matrix, convention, values)
    result = _normalize_entries(graph, two_way, values)
    if node_order is None:
        return result
    labels.get_indexer_or_raise(graph.nodes, node_order, "nodes=")
    return reindex_graph(parse_graph(result), node_order)


def _label_array(array: Any, nodes: Any, convention: str | None) -> Graph:
    """Wrap an array, a sparse matrix or nested lists in a DataFrame if 2-D, or else a DataArray.

    The node axes get a default index, unless `nodes` is a dict with the labels of both.
    """
    if not hasattr(array, "shape") and not isinstance(array, list | tuple):
        raise GraphError(
            f"ga.graph does not support the type {type(array).__name__}. Pass an array, a "
            "DataFrame, a sparse matrix, a networkx graph, a list of (cause, effect) pairs or a "
            "tool's result."
        )
    convention = require_convention(convention)
    try:
        shape = np.shape(array)
    except ValueError:
        raise GraphError("the rows of the matrix differ in length. Make it square.") from None
    if len(shape) < 2:
        raise GraphError(
            f"the array has the shape {shape}, but an adjacency matrix has 2 dimensions."
        )
    if np.ma.is_masked(array):
        raise GraphError("the array has masked entries. If they mean no edge, use .filled(0).")
    if len(shape) > 2:
        if isinstance(nodes, Mapping):
            raise GraphError(
                f"nodes= can be a dict only for a 2-D array, got the shape {shape}. Pass a "
                "DataArray with coordinates for the dims 'cause' and 'effect'."
            )
        return _label_stacked_array(array, shape, convention)
    if get_convention(convention).first_lag:
        raise GraphError(
            f"convention={convention!r} requires the axes (lag, effect, cause), got the shape "
            f"{shape}. For the matrix of lag 1 alone, pass array[None]."
        )
    check_dense_size(max(shape))
    adjacency = array.toarray() if hasattr(array, "toarray") else np.asarray(array)
    if shape[0] != shape[1] or isinstance(nodes, Mapping):
        return label_rectangular_array(adjacency, nodes, convention)
    dtype = object if adjacency.dtype.kind == "U" else adjacency.dtype
    return pd.DataFrame(adjacency, dtype=dtype, copy=False)


def _label_stacked_array(array: Any, shape: tuple[int, ...], convention_name: str) -> xr.DataArray:
    """Wrap an `array` with 3 or more axes in a DataArray with the dims of its convention.

    One more axis than the convention has is the stack dim "run", which comes first.
    """
    convention = get_convention(convention_name)
    dims: list[str] = list(NODE_DIMS[::-1] if convention.rows_are_effects else NODE_DIMS)
    if convention.lag_axis is not None:
        dims.insert(convention.lag_axis, "lag")
    if len(shape) > len(dims) + 1:
        raise GraphError(
            f"the array has the shape {shape}, but convention={convention_name!r} has only the "
            f"axes {format_labels(['run', *dims])}. For more stack dims, pass a DataArray with "
            "the dims 'cause' and 'effect'."
        )
    if len(shape) > len(dims):
        dims.insert(0, "run")
    sizes = dict(zip(dims, shape, strict=True))
    node_count = sizes.pop("cause")
    if sizes.pop("effect") != node_count or 0 in sizes.values():
        raise GraphError(
            f"the array has the shape {shape}, but the axes of convention={convention_name!r} are "
            f"{format_labels(dims)}. Check which tool wrote it: arrays with lags have the "
            "convention 'tigramite', 'varlingam' or 'statsmodels'."
        )
    check_dense_size(node_count, prod(sizes.values()))
    coords = {dim: np.arange(size) for dim, size in sizes.items()}
    if "lag" in coords:
        coords["lag"] += convention.first_lag
    adjacency = array.toarray() if hasattr(array, "toarray") else np.asarray(array)
    if convention_name == "varlingam":
        _check_no_instantaneous_loops(adjacency)
    return xr.DataArray(adjacency, coords=coords, dims=dims)


def _check_no_instantaneous_loops(adjacency: Array) -> None:
    """Raise if the first matrix of a "varlingam" array has a self-loop, so is not that of lag 0."""
    diagonal = adjacency[..., 0, :, :].diagonal(axis1=-2, axis2=-1)
    if diagonal.dtype.kind in "biuf" and np.nan_to_num(diagonal).any():
        raise GraphError(
            "the first matrix has a nonzero diagonal, but under convention='varlingam' it holds "
            "lag 0, at which no variable causes itself. If it holds lag 1, as in the coefs of a "
            "VAR, use convention='statsmodels'. Otherwise set that diagonal to 0."
        )


def _fill_row_labels(matrix: pd.DataFrame) -> pd.DataFrame:
    """Give the column labels to the rows of a square `matrix` that has a default index."""
    rows, columns = matrix.axes
    if len(rows) != len(columns) or not labels.is_default_index(rows) or not columns.is_unique:
        return matrix
    # If the columns are the same integers in another order, the rows are labeled already.
    if labels.find_permutation(rows, labels.to_label_index(columns)) is not None:
        return matrix
    return matrix.set_axis(columns.rename(rows.name))


def _decode_convention(
    graph: LabeledGraph, matrix: Graph, convention_name: str, values: Values
) -> LabeledGraph:
    """Decode the entries of `graph`, which was parsed from `matrix`, by the named convention."""
    if isinstance(matrix, xr.DataArray):
        axis_names = list(matrix.dims)
    else:
        axis_names = [axis.name for axis in matrix.axes]
    node_axes = [name for name in axis_names if graph.node_dims is None or name in graph.node_dims]
    is_transposed = are_rows_effects(*node_axes)
    convention = get_convention(convention_name)
    if {is_transposed, convention.rows_are_effects} == {True, False}:
        raise GraphError(
            f"the axes are named {format_labels(node_axes)}, which contradicts "
            f"convention={convention_name!r}. Omit the convention, or rename the axes."
        )
    adjacency = decode_marks(np.asarray(graph.get_ordered_adjacency()))
    if is_transposed:
        # Parsing has transposed the matrix because of its axis names. Decoding needs the original.
        adjacency = adjacency.swapaxes(-1, -2)
    if graph.lags is not None and convention.codes:
        raise GraphError(
            f"convention={convention_name!r} does not apply to a labeled array with lags. Omit it."
        )
    adjacency = decode_matrix(adjacency, graph.nodes, convention_name, values)
    return graph.replace_adjacency(adjacency, score_declaration=graph.score_declaration)


def _normalize_entries(graph: LabeledGraph, two_way: TwoWay | None, values: Values) -> Graph:
    """Validate `graph`, and return it as a container whose entries reflect the two options."""
    if values == "weight":
        two_way = None
    build_matrix = (
        to_weight_matrix
        if values == "weight"
        else partial(to_dense, prefer_weights=two_way is None)
    )
    kernel = wrap_unary_kernel("graph", partial(_apply_two_way, two_way))
    lazy_dtype = object if two_way else get_nullable_dtype(graph)
    return transform_graph(
        kernel, [graph], lazy_dtype, build_matrix, score_declaration=graph.score_declaration
    )


def _apply_two_way(
    two_way: TwoWay | None, batch: GraphBatch
) -> tuple[GraphBatch, list[PreconditionFailure]]:
    """Validate `batch`, and interpret its opposite edges as `two_way` if that is given."""
    batch.check_values()
    if two_way is None:
        return batch, []
    return batch.replace_edges(batch.raw_edges, two_way=two_way, is_missing=batch.is_missing), []
