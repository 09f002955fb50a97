"""Convert an algorithm's result or a user's ground truth to a single matrix."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from graph_accessor.io.from_object import graph
from graph_accessor.io.interop.containers import convert_foreign_container, is_edge_collection
from graph_accessor.labeled.alignment import reindex_nodes
from graph_accessor.labeled.edge_schema import is_edge_table
from graph_accessor.labeled.parse_matrix import parse_graph
from graph_accessor.utils.errors import GraphError


def is_edge_list_like(obj: Any) -> bool:
    """Return whether `obj` is a list or a table of edges, which may omit isolated nodes."""
    obj = convert_foreign_container(obj)
    if isinstance(obj, pd.DataFrame):
        return is_edge_table(obj)
    if isinstance(obj, tuple) and obj and not isinstance(obj[0], Iterable):
        return False  # causal-learn's FCI returns the tuple (graph, edges).
    return isinstance(obj, str) or is_edge_collection(obj)


def coerce_to_single_matrix(
    obj: Any, nodes: pd.Index | None = None, convention: str | None = None
) -> Any:
    """Convert `obj` to a DataFrame, or to a DataArray that has only dimension coordinates.

    `nodes` and `convention` are passed to `ga.graph`. A stack raises GraphError.
    """
    matrix = graph(obj, nodes=nodes, convention=convention, kind="marks")
    if isinstance(matrix, pd.DataFrame):
        return matrix
    single_graph_ndim = 3 if "lag" in matrix.dims else 2
    if matrix.ndim > single_graph_ndim:
        raise GraphError(f"it is a stack with the dims {matrix.dims}, not one graph.")
    # Other coordinates could collide with those of the resulting stack, such as `run` or `error`.
    return matrix.reset_coords(drop=True)


def pad_to_square(matrix: Any, nodes: pd.Index) -> Any:
    """Return a rectangular `matrix` with a row and a column for each of `nodes`, in their order.

    A pair without an entry has no edge. A square `matrix` is returned unchanged.
    """
    # The common case needs no parsing.
    if isinstance(matrix, pd.DataFrame) and matrix.index.equals(matrix.columns):
        return matrix
    parsed = parse_graph(matrix)
    if not parsed.is_rectangular:
        return matrix
    parsed = reindex_nodes(parsed, nodes)
    square = parsed.replace_adjacency(
        parsed.get_ordered_adjacency(), score_declaration=parsed.score_declaration
    )
    return square.to_container()


def get_matrix_nodes(matrix: Any) -> pd.Index:
    """Return the node labels of a matrix from `coerce_to_single_matrix`."""
    if isinstance(matrix, pd.DataFrame):
        return matrix.columns
    node_dim = next(dim for dim in matrix.dims if dim != "lag")
    return matrix.get_index(node_dim)
