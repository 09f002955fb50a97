"""Convert between a matrix and the `EdgeArray` that holds its nonzero entries.

The entries are copied without interpretation: pairs are not merged, and edge scores are not
detected. So the rebuilt matrix is evaluated as the original is, and needs memory only while in use.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from graph_accessor.core import marks
from graph_accessor.core.dense_conversion import scatter_edges
from graph_accessor.core.edge_array import EdgeArray
from graph_accessor.labeled.graph import NODE_DIMS, Graph, LabeledGraph
from graph_accessor.utils.types import Array


def entries_to_edges(lags: Any, sources: Any, targets: Any, entries: Sequence[Any]) -> EdgeArray:
    """Build the edges of one graph from matrix `entries`, each a number or a mark string."""
    codes = [
        marks.CODE_BY_STRING[entry] if isinstance(entry, str) else marks.UNMARKED
        for entry in entries
    ]
    values = [np.nan if isinstance(entry, str) else entry for entry in entries]
    return EdgeArray(
        graph_index=np.zeros(len(entries), np.intp),
        lag=np.asarray(lags, np.intp),
        source=np.asarray(sources, np.intp),
        target=np.asarray(targets, np.intp),
        mark=np.array(codes, np.uint8),
        value=np.array(values),
    )


def _decode_entries(edges: EdgeArray) -> Array:
    """Return the matrix entry of each edge. The dtype is object if any entry is a mark string."""
    assert edges.value is not None
    is_number = edges.mark == marks.UNMARKED
    if is_number.all():
        return edges.value
    numbers: Array = edges.value.astype(object)
    mark_strings: Array = marks.STRING_BY_CODE[edges.mark]
    return np.where(is_number, numbers, mark_strings)


def edges_to_entries(edges: EdgeArray) -> tuple[list[int], list[int], list[int], list[Any]]:
    """Invert `entries_to_edges`: return lags, sources, targets and entries as Python lists."""
    return (
        edges.lag.tolist(),
        edges.source.tolist(),
        edges.target.tolist(),
        _decode_entries(edges).tolist(),
    )


def matrix_to_edges(matrix: Graph) -> EdgeArray:
    """Return the nonzero entries of one square matrix, in the form that `ga.graph` returns."""
    lags = np.zeros(1, np.intp)
    if isinstance(matrix, xr.DataArray) and "lag" in matrix.dims:
        lags = matrix.get_index("lag").to_numpy()
        matrix = matrix.transpose("lag", ...)
    adjacency = matrix.to_numpy().reshape(len(lags), *matrix.shape[-2:])
    lag_indices, sources, targets = adjacency.nonzero()
    entries = adjacency[lag_indices, sources, targets].tolist()
    return entries_to_edges(lags[lag_indices], sources, targets, entries)


def compute_max_lag(edges: EdgeArray) -> int:
    """Return the greatest lag of `edges`, or 0 if there are none."""
    return int(edges.lag.max(initial=0))


def _build_adjacency(edges: EdgeArray, graph_count: int, max_lag: int, node_count: int) -> Array:
    """Return the entries in an array of shape (graphs, lags, cause, effect)."""
    entries = _decode_entries(edges)
    has_marks = entries.dtype == object
    shape = graph_count, max_lag + 1, node_count, node_count
    adjacency = np.zeros(shape, object if has_marks else float)
    if has_marks:
        # In a graph of marks, the absence of an edge is "" rather than 0.
        marked_graphs = np.unique(edges.graph_index[edges.mark != marks.UNMARKED])
        adjacency[marked_graphs] = ""
    return scatter_edges(adjacency, np.arange(max_lag + 1), edges, entries)


def adjacency_to_matrix(adjacency: Array, nodes: pd.Index) -> Any:
    """Label an array of shape (lags, cause, effect): a DataFrame for one lag, else a DataArray."""
    if len(adjacency) == 1:
        return pd.DataFrame(adjacency[0], nodes, nodes, copy=False)
    coords = {"lag": range(len(adjacency)), "cause": nodes, "effect": nodes}
    return xr.DataArray(adjacency, coords, list(coords))


def edges_to_matrix(edges: EdgeArray, nodes: pd.Index, max_lag: int) -> Any:
    """Invert `matrix_to_edges`. The matrix has the lags 0 to `max_lag`, or more if `edges` do."""
    max_lag = max(max_lag, compute_max_lag(edges))
    return adjacency_to_matrix(_build_adjacency(edges, 1, max_lag, len(nodes))[0], nodes)


def edges_to_stack(
    graphs: Sequence[EdgeArray], nodes: pd.Index, max_lag: int, run_labels: Sequence[str]
) -> LabeledGraph:
    """Rebuild the matrices of `graphs`, which share `nodes`, as one stack over the dim `run`."""
    graph_indices = np.arange(len(graphs)).repeat([len(edges.mark) for edges in graphs])
    all_edges = EdgeArray.concat(graphs)._replace(graph_index=graph_indices)
    return LabeledGraph(
        stored_adjacency=_build_adjacency(all_edges, len(graphs), max_lag, len(nodes)),
        nodes=nodes,
        lags=np.arange(max_lag + 1) if max_lag else None,
        dims=("run",),
        coords={"run": xr.Variable(("run",), list(run_labels))},
        node_dims=NODE_DIMS,
    )
