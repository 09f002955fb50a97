"""Parse a DataFrame or DataArray into a `LabeledGraph`.

Only the shape and the labels are validated here. The values are validated when a batch is built,
so that parsing takes no pass over them and computes no dask array.
"""

from collections.abc import Hashable
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
lazy import pyarrow

from graph_accessor.core import marks
from graph_accessor.core.dense_conversion import MARK_CODE_DTYPE, decode_marks
from graph_accessor.core.edge_array import RectangleAxes
from graph_accessor.core.score_detection import (
    P_VALUE_MATRIX,
    P_VALUE_NAME,
    SCORE_NAMES,
    ScoreDeclaration,
)
from graph_accessor.labeled import labels
from graph_accessor.labeled.edge_schema import is_edge_table, is_p_value_header
from graph_accessor.labeled.graph import MARK_DTYPE, MAX_OBJECT_DTYPE_NODES, NODE_DIMS, LabeledGraph
from graph_accessor.labeled.labels import are_rows_effects
from graph_accessor.labeled.multi_index import unstack_matrices
from graph_accessor.labeled.parse_edge_table import parse_edge_table
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_value
from graph_accessor.utils.types import Array

# The marks of a frame with more columns are read as codes, rather than as Python strings.
_MAX_COLUMNS_READ_AS_OBJECTS = MAX_OBJECT_DTYPE_NODES // 2


def parse_graph(graph: object, display_name: str = "graph") -> LabeledGraph:
    """Parse a matrix, a stack or an edge table, which messages call `display_name`.

    A `LabeledGraph` only takes that name.
    """
    if isinstance(graph, pd.DataFrame):
        return _parse_frame(graph, display_name)
    if isinstance(graph, xr.DataArray):
        return _parse_data_array(graph, display_name)
    if isinstance(graph, LabeledGraph):
        return graph.replace_display_name(display_name)
    if isinstance(graph, np.ndarray) and not hasattr(graph, "columns"):
        raise GraphError(
            f"the {display_name} is a NumPy array, which has neither node labels nor a direction "
            "convention. Write ga.graph(array, nodes=[...], convention='row-to-column'), or name "
            "the tool that produced it, such as convention='lingam'."
        )
    raise GraphError(
        f"the {display_name} is a {type(graph).__name__}, not a DataFrame or DataArray. Convert it "
        "with ga.graph, read a file with ga.read, or stack graphs with ga.stack."
    )


def _parse_score_declaration(
    array_name: object, axis_names: tuple[object, object], dtype: Any
) -> ScoreDeclaration | None:
    """Return what the name of a DataArray, or those of the node axes, say about the values."""
    if dtype.kind == "b":
        return None
    if is_p_value_header(array_name) or P_VALUE_NAME in map(labels.normalize_name, axis_names):
        return P_VALUE_MATRIX
    name = labels.normalize_name(array_name)
    return ScoreDeclaration(name) if name in SCORE_NAMES else None


# ---- DataFrames


def _parse_frame(frame: pd.DataFrame, display_name: str) -> LabeledGraph:
    """Parse a square matrix, a rectangular matrix or an edge table, or a stack of them."""
    rows = frame.index
    columns = frame.columns
    are_axes_equal = labels.are_labels_equal(rows, columns)
    if not are_axes_equal:
        if is_edge_table(frame):
            return _parse_edge_frame(frame, display_name)
        if rows.nlevels > 1 or columns.nlevels > 1:
            return parse_graph(unstack_matrices(frame, display_name), display_name)
    adjacency = _read_mark_codes(frame) if len(columns) > _MAX_COLUMNS_READ_AS_OBJECTS else None
    if adjacency is None:
        adjacency = frame.to_numpy()
    is_transposed = None
    score_declaration = None
    if rows.name is not None or columns.name is not None:
        is_transposed = are_rows_effects(rows.name, columns.name)
        axis_names = rows.name, columns.name
        score_declaration = _parse_score_declaration(None, axis_names, adjacency.dtype)
    if is_transposed:
        rows, columns = columns, rows
        adjacency = adjacency.T
    if not are_axes_equal:
        has_named_axes = is_transposed is not None
        rectangle = _parse_rectangle(rows, columns, display_name, has_named_axes=has_named_axes)
        if rectangle is not None:
            nodes, axes = rectangle
            return LabeledGraph(
                stored_adjacency=decode_marks(adjacency)[None],
                nodes=nodes,
                display_name=display_name,
                rectangle_axes=axes,
                score_declaration=score_declaration,
            )
    nodes, column_permutation = _parse_square(
        rows, columns, display_name, are_axes_equal=are_axes_equal
    )
    return LabeledGraph(
        stored_adjacency=adjacency[None],
        nodes=nodes,
        column_permutation=column_permutation,
        display_name=display_name,
        score_declaration=score_declaration,
    )


def _parse_edge_frame(table: pd.DataFrame, display_name: str) -> LabeledGraph:
    """Parse an edge table. A stack of them becomes matrices, as the stack driver requires."""
    graph = parse_edge_table(table, display_name=display_name)
    if not graph.dims:
        return graph
    matrices = graph.to_matrix_form(prefer_weights=True)
    return replace(matrices, node_dims=NODE_DIMS, allows_implicit_nodes=True)


def _read_mark_codes(frame: pd.DataFrame) -> Array | None:
    """Return the mark codes of categorical or Arrow string columns, without creating objects.

    Return None if the columns have other or mixed dtypes, or if a value is not a mark.
    """
    # One scalar is the cheapest public way to rule out a numeric frame.
    if not len(frame.index) or isinstance(frame.iat[0, 0], np.number | np.bool):
        return None
    # items() is the fastest public access to every column.
    columns = (column.array for _, column in frame.items())
    first = next(columns)
    if not isinstance(first, pd.Categorical | pd.arrays.ArrowStringArray):
        return None
    arrays = [first, *columns]
    if any(array.dtype is not first.dtype and array.dtype != first.dtype for array in arrays):
        return None
    if all(array.dtype is MARK_DTYPE for array in arrays):
        # The category codes are the mark codes, apart from -1 for a missing value.
        codes = np.concatenate([array.codes for array in arrays]).clip(marks.NONE)
    else:
        values = _concat_columns(arrays)
        is_filled = pd.array(values != "").to_numpy(bool, na_value=False) & ~values.isna()
        filled_indices = np.flatnonzero(is_filled)
        text_indices, texts = pd.factorize(values[filled_indices])
        if not len(texts) or not set(texts) <= set(marks.CODE_BY_STRING):
            return None
        text_codes = np.array([marks.CODE_BY_STRING[text] for text in texts])
        codes = np.zeros(len(values), np.int8)
        codes[filled_indices] = text_codes[text_indices]
    return np.asarray(codes.reshape(len(arrays), -1).T.view(MARK_CODE_DTYPE))


def _concat_columns(arrays: list[Any]) -> Any:
    """Concatenate categorical or Arrow string arrays that have the same dtype."""
    if isinstance(arrays[0], pd.Categorical):
        return pd.api.types.union_categoricals(arrays)
    # pd.concat takes 40 times as long. pyarrow is installed, since it holds these arrays.
    chunks = [chunk for array in arrays for chunk in array.__arrow_array__().chunks]
    return pd.arrays.ArrowStringArray(pyarrow.chunked_array(chunks), dtype=arrays[0].dtype)


# ---- DataArrays


def _parse_data_array(array: xr.DataArray, display_name: str) -> LabeledGraph:
    """Parse a matrix or a stack. Every dim other than the node dims and "lag" is a stack dim."""
    cause_dim, effect_dim = _find_node_dims(array, display_name)
    dims = tuple(dim for dim in array.dims if dim not in (cause_dim, effect_dim, "lag"))
    variables = array.coords.variables

    def get_labels(dim: Hashable) -> pd.Index:
        return variables[dim].to_index() if dim in variables else pd.RangeIndex(array.sizes[dim])

    rows = get_labels(cause_dim)
    columns = get_labels(effect_dim)
    has_named_axes = are_rows_effects(cause_dim, effect_dim) is not None
    rectangle = _parse_rectangle(rows, columns, display_name, has_named_axes=has_named_axes)
    rectangle_axes = None
    column_permutation = None
    if rectangle is None:
        nodes, column_permutation = _parse_square(rows, columns, display_name)
    else:
        nodes, rectangle_axes = rectangle

    lags = _parse_lag_coordinate(variables.get("lag"), display_name)
    if "lag" not in array.dims:
        adjacency = array.variable.transpose(*dims, cause_dim, effect_dim).data[..., None, :, :]
    elif lags is None:
        raise GraphError(
            f"the {display_name}'s lag dim has no coordinate, so its first lag could be 0 or 1. "
            f"Assign one, such as .assign_coords(lag=range({array.sizes['lag']}))."
        )
    else:
        adjacency = array.variable.transpose(*dims, "lag", cause_dim, effect_dim).data
        if (np.diff(lags) < 0).any():
            adjacency = adjacency[..., lags.argsort(), :, :]
            lags = np.sort(lags)
    if not hasattr(adjacency, "dask"):
        is_sparse = hasattr(adjacency, "todense")
        adjacency = adjacency.todense() if is_sparse else np.asarray(adjacency)
    node_dims = cause_dim, effect_dim
    score_declaration = _parse_score_declaration(array.name, node_dims, adjacency.dtype)
    if P_VALUE_NAME in map(labels.normalize_name, node_dims):
        # The dim would declare p-values in every result, such as a thresholded graph.
        node_dims = NODE_DIMS
    return LabeledGraph(
        stored_adjacency=adjacency,
        nodes=nodes,
        lags=lags,
        dims=dims,
        coords={name: coord for name, coord in variables.items() if set(coord.dims) <= set(dims)},
        node_dims=node_dims,
        column_permutation=column_permutation,
        display_name=display_name,
        rectangle_axes=rectangle_axes,
        score_declaration=score_declaration,
    )


def _find_node_dims(array: xr.DataArray, display_name: str) -> tuple[Hashable, Hashable]:
    """Return the cause and effect dims: a recognized pair, or the dims of a 2-D array."""
    if named_dims := labels.find_name_pair(array.dims, labels.ALL_AXIS_NAMES):
        return named_dims
    dims = [dim for dim in array.dims if dim != "lag"]
    if array.ndim == len(dims) == 2:
        row_dim, column_dim = dims
        if are_rows_effects(row_dim, column_dim):
            return column_dim, row_dim
        return row_dim, column_dim
    if len(dims) < 2:
        raise GraphError(
            f"the {display_name} has the dims {array.dims}, but a graph needs two node dims, "
            "such as 'cause' and 'effect'."
        )
    square_pairs = [
        (first, second)
        for first, second in combinations(dims, 2)
        if array.sizes[first] == array.sizes[second]
    ]
    cause_dim, effect_dim = square_pairs[-1] if square_pairs else dims[-2:]
    if are_rows_effects(cause_dim, effect_dim):
        cause_dim, effect_dim = effect_dim, cause_dim
    raise GraphError(
        f"the {display_name} has the dims {array.dims}, and none is named 'cause' and 'effect'. "
        f"Name the node dims, as with .rename({{{cause_dim!r}: 'cause', {effect_dim!r}: "
        "'effect'})."
    )


def _parse_lag_coordinate(coord: Any, display_name: str) -> Array | None:
    """Return the lags of a Variable that is scalar or along the dim "lag", and otherwise None."""
    if coord is None or coord.dims not in ((), ("lag",)):
        return None
    lags = labels.validate_lags(coord.values, f"the {display_name}")
    if not len(lags) or len(set(lags)) < len(lags):
        raise GraphError(f"the {display_name} has the lags {lags.tolist()}. List each lag once.")
    return lags


# ---- The labels of the two axes


def _parse_rectangle(
    rows: pd.Index, columns: pd.Index, display_name: str, *, has_named_axes: bool
) -> tuple[pd.Index, RectangleAxes] | None:
    """Return the nodes and axes of a matrix of possible causes by possible effects.

    Return None if the labels do not show that the matrix is one. `has_named_axes` is whether the
    axis names say which axis holds the causes.
    """
    is_square = len(rows) == len(columns)
    if is_square and (not has_named_axes or labels.are_labels_equal(rows, columns)):
        return None
    shorter, longer = sorted((rows, columns), key=len)
    if not len(shorter):
        return None
    has_default_index = labels.is_default_index(rows) or labels.is_default_index(columns)
    if is_square and (has_default_index or labels.find_permutation(rows, columns) is not None):
        return None
    # A table of observations has a default index, and perhaps default column labels.
    if not has_named_axes and (
        labels.is_default_index(longer) or not labels.compute_membership_mask(shorter, longer).all()
    ):
        return None
    if has_default_index and not rows.dtype.kind == columns.dtype.kind == "i":
        return None
    rows = labels.validate_labels(rows, f"the {display_name}")
    columns = labels.validate_labels(columns, f"the {display_name}")
    only_in_rows = rows[labels.get_indexer(rows, columns) < 0]
    # In a square matrix, a few labels on only one axis are more likely typos.
    if is_square and 2 * len(only_in_rows) <= len(rows):
        return None
    only_in_columns = columns[labels.get_indexer(columns, rows) < 0]
    if collision := labels.find_case_collision(only_in_rows, only_in_columns):
        row_label, column_label = collision
        raise GraphError(
            f"the {display_name} has {format_value(row_label)} and {format_value(column_label)}. "
            "Use one spelling for each node."
        )
    nodes = rows.append(only_in_columns) if len(only_in_rows) else columns
    return nodes, (labels.get_indexer(rows, nodes), labels.get_indexer(columns, nodes))


def _parse_square(
    rows: pd.Index, columns: pd.Index, display_name: str, *, are_axes_equal: bool = False
) -> tuple[pd.Index, Array | None]:
    """Return the nodes in row order, and the column of each, or None if the orders are equal.

    A caller that knows `are_axes_equal` saves their comparison.
    """
    if len(rows) != len(columns):
        raise GraphError(
            f"the {display_name} is not square: it has {len(rows):,} rows and {len(columns):,} "
            "columns. If its first column holds the labels, use read_csv(..., index_col=0) or "
            "ga.read; if it lists edges, name two columns 'cause' and 'effect', or use "
            "ga.from_edges; if it has possible causes by possible effects, declare that with "
            ".rename_axis(index='cause')."
        )
    nodes = labels.validate_labels(rows, f"the {display_name}")
    if are_axes_equal or labels.are_labels_equal(rows, columns):
        return nodes, None
    columns = labels.validate_labels(columns, f"the {display_name}")
    column_permutation = labels.find_permutation(nodes, columns)
    if column_permutation is not None:
        return nodes, column_permutation
    if labels.is_default_index(nodes):
        raise GraphError(
            f"the {display_name} has named columns but no row labels. If its rows are in the order "
            "of its columns, use ga.graph(table), or read the file with ga.read."
        )
    difference = labels.format_label_difference(nodes, columns, ("the rows", "the columns"))
    raise GraphError(
        f"the {display_name} has different labels on its two axes.\n{difference}"
        "Give both axes the same labels, in any order."
    )
