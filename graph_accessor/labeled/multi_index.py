"""Interpret the levels of a MultiIndex, as `groupby(...).apply` and `pd.concat` create them.

The outer levels identify the graphs of a stack. The innermost level holds the nodes of a matrix, or
the row labels of an edge table.
"""

from collections.abc import Collection, Hashable, Sequence
from math import prod

import numpy as np
import pandas as pd
import xarray as xr

from graph_accessor.core.dense_conversion import check_dense_size
from graph_accessor.core.score_detection import P_VALUE_NAME
from graph_accessor.labeled import labels
from graph_accessor.labeled.edge_schema import find_endpoint_columns, infer_role_from_header
from graph_accessor.labeled.graph import NODE_DIMS, Graph
from graph_accessor.utils.errors import GraphError, NodeMismatchError
from graph_accessor.utils.messages import format_labels, format_value
from graph_accessor.utils.types import Array


def _name_outer_levels(names: Sequence[Hashable], display_name: str) -> list[Hashable]:
    """Return a dim for each of the level `names`. An unnamed level is "run", or "level_<i>"."""
    dims = [
        ("run" if len(names) == 1 else f"level_{level}") if name is None else name
        for level, name in enumerate(names)
    ]
    if len(set(dims)) < len(dims):
        raise GraphError(
            f"the {display_name} has the index levels {format_labels(dims)}. Give each a unique "
            "name with .rename_axis."
        )
    return dims


# ---- Matrices


def _flatten_axis(axis: pd.Index) -> pd.Index:
    return labels.to_label_index(axis) if isinstance(axis, pd.MultiIndex) else axis


def unstack_matrices(
    frame: pd.DataFrame, display_name: str = "graph", *, rows_are_effects: bool = False
) -> Graph:
    """Convert a matrix with a MultiIndex to a stack, or to a frame whose labels are tuples.

    The levels that one axis has in excess of the other are stack dims. `rows_are_effects` applies
    if the names of the axes do not decide it. A frame without a MultiIndex is returned unchanged.
    """
    rows, columns = frame.axes
    if rows.nlevels == columns.nlevels == 1:
        return frame
    flat_frame = frame.set_axis(_flatten_axis(rows)).set_axis(_flatten_axis(columns), axis=1)
    if rows.nlevels == columns.nlevels or labels.compute_membership_mask(*flat_frame.axes).any():
        return flat_frame
    is_transposed = columns.nlevels > rows.nlevels
    stacked_axis, other_axis = (columns, rows) if is_transposed else (rows, columns)
    dim_count = stacked_axis.nlevels - other_axis.nlevels
    node_level = _flatten_axis(stacked_axis.droplevel(list(range(dim_count))))
    other_axis = _flatten_axis(other_axis)
    shares_labels = (labels.get_indexer(node_level.unique(), other_axis.unique()) >= 0).any()
    if not shares_labels and labels.are_rows_effects(node_level.name, None) is None:
        if labels.are_rows_effects(None, other_axis.name) is not None:
            return flat_frame
        raise GraphError(
            f"the {display_name} has a MultiIndex, but its innermost level "
            f"({format_labels(node_level.unique(), 3)}) has none of the nodes "
            f"({format_labels(other_axis, 3)}). In a stack of matrices, the outer levels identify "
            "the graph and the innermost holds the nodes: reorder them with .swaplevel, or label "
            "the rows of each matrix with ga.graph."
        )
    axis_names = node_level.name, other_axis.name
    are_stacked_effects = labels.are_rows_effects(*axis_names)
    if are_stacked_effects is None:
        are_stacked_effects = rows_are_effects != is_transposed
    node_dims = NODE_DIMS[::-1] if are_stacked_effects else NODE_DIMS
    dims = _name_outer_levels([*stacked_axis.names[:dim_count]], display_name)
    if not set(dims).isdisjoint(NODE_DIMS):
        raise GraphError(
            f"the {display_name} has the outer levels {format_labels(dims)}, but only the "
            "innermost may hold causes or effects. Reorder them with .swaplevel."
        )
    levels = [*map(stacked_axis.get_level_values, range(dim_count)), node_level]
    values = frame.to_numpy()
    array = _scatter_rows(
        values.T if is_transposed else values,
        dict(zip([*dims, node_dims[0]], levels, strict=True)),
        node_dims[1],
        display_name,
    )
    array = array.assign_coords({node_dims[1]: labels.to_label_index(other_axis)})
    if is_transposed:
        array = array.transpose(..., *node_dims[::-1])
    return array.rename(P_VALUE_NAME) if P_VALUE_NAME in axis_names else array


def _scatter_rows(
    values: Array, level_by_dim: dict[Hashable, pd.Index], column_dim: str, display_name: str
) -> xr.DataArray:
    """Reshape the rows of `values` by their levels, of which the last holds the nodes.

    A combination of the other levels that has no row is a missing run.
    """
    coords = {}
    codes_by_level = []
    for dim, level in level_by_dim.items():
        codes, unique_labels = level.factorize(use_na_sentinel=False)
        coords[dim] = labels.validate_labels(unique_labels, f"the level {format_value(dim)}")
        codes_by_level.append(codes)
    *stack_indexes, row_nodes = coords.values()
    stack_shape = [len(index) for index in stack_indexes]
    check_dense_size(min(len(row_nodes), values.shape[1]), prod(stack_shape))
    row_counts = np.zeros((*stack_shape, len(row_nodes)), np.intp)
    np.add.at(row_counts, tuple(codes_by_level), 1)
    has_graph = row_counts.any(axis=-1, keepdims=True)
    invalid_positions = np.argwhere((row_counts != 1) & has_graph)
    if len(invalid_positions):
        position = tuple(invalid_positions[0])
        *key, node = (index[i] for index, i in zip(coords.values(), position, strict=True))
        raise NodeMismatchError(
            f"in the {display_name}, the matrix at {format_labels(key)} has the node "
            f"{format_value(node)} {row_counts[position]} times. Give every matrix each node "
            "once, as ga.graph(result, nodes=...) does."
        )
    shape = (*row_counts.shape, values.shape[1])
    if has_graph.all():
        adjacency = np.empty(shape, values.dtype)
    else:
        adjacency = np.full(shape, np.nan, np.result_type(values.dtype, np.float32))
    adjacency[tuple(codes_by_level)] = values
    return xr.DataArray(adjacency, coords, [*coords, column_dim])


# ---- Edge tables


def move_levels_to_columns(
    table: pd.DataFrame, assigned_headers: Collection[Hashable], display_name: str
) -> tuple[pd.DataFrame, list[Hashable]]:
    """Return an edge table with its informative index levels as columns, and the implied dims.

    `assigned_headers` are those that the user has named in `dims=` or `columns=`. Such a level is
    moved but implies no dim, and neither does one that holds endpoints or lags.
    """
    index = table.index
    headers = list(table.columns)
    endpoints = find_endpoint_columns(headers) or find_endpoint_columns([*index.names, *headers])
    has_role = [
        name is not None and (name in assigned_headers or name in (endpoints or ()))
        for name in index.names
    ]
    if not isinstance(index, pd.MultiIndex):
        is_moved = has_role[0] and index.name not in headers
        return (table.reset_index() if is_moved else table), []
    names = list(index.names)
    # A named innermost level labels the rows only if it tells them apart and has no other use.
    is_row_label = names[-1] is None or (
        index.is_unique
        and not has_role[-1]
        and infer_role_from_header(names[-1]) is None
        and not (endpoints and set(names).issuperset(endpoints))
    )
    level_count = len(names) - is_row_label
    names = _name_outer_levels(names[:level_count], display_name)
    dims = [
        name
        for name, is_assigned in zip(names, has_role, strict=False)
        if not is_assigned and infer_role_from_header(name) is None
    ]
    table = table.copy(deep=False)
    for level, name in enumerate(names):
        level_values = index.get_level_values(level)
        if name not in headers:
            table[name] = level_values
        elif not level_values.equals(pd.Index(table[name])):
            raise GraphError(
                f"the {display_name} has both an index level and a column {format_value(name)}, "
                "which differ. Rename one."
            )
    _check_no_absent_graph(index, [names.index(dim) for dim in dims], dims, display_name)
    return table.reset_index(drop=True), dims


def _check_no_absent_graph(
    index: pd.MultiIndex, levels: list[int], dims: list[Hashable], display_name: str
) -> None:
    """Raise GraphError if a combination of the labels of `levels` has no row.

    It may be a graph without edges, which a stack must count, or one that was filtered out.
    """
    if not levels:
        return
    graph_count = len(pd.MultiIndex.from_arrays([index.codes[level] for level in levels]).unique())
    label_counts = [len(index.levels[level]) for level in levels]
    if graph_count < prod(label_counts):
        example = ", ".join(f"{format_value(dim)}: [...]" for dim in dims)
        raise GraphError(
            f"the index of the {display_name} has {prod(label_counts):,} labels for "
            f"{format_labels(dims)}, but only {graph_count:,} have rows. The others may be graphs "
            "without edges, or not part of the stack. List the labels of the stack: "
            f"ga.from_edges(table, dims={{{example}}})."
        )
