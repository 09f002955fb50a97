"""Convert `run_weights=` to a weight for every graph of a stack."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from graph_accessor.labeled import labels
from graph_accessor.labeled.build_edge_table import StackIndexes
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_labels, format_value
from graph_accessor.utils.types import Array

# The weights of a group sum to about this. A float64 holds every integer up to twice as much.
_GROUP_TOTAL = 2.0**52


def compute_integer_weights(
    weights: object, indexes: StackIndexes, reduced_dims: tuple[Hashable, ...]
) -> Array:
    """Return a weight for every graph, in the shape of the stack.

    `weights` is a dict, a Series, a DataArray or a 1-D array. `indexes` has the labels along each
    stack dim, and `reduced_dims` are the last of these dims. The results are floats with integer
    values, so that their sums are exact in any order. NaN is kept, since a missing run may have it.
    """
    values = _broadcast_weights(_to_data_array(weights, indexes, reduced_dims), indexes)
    if np.isinf(values).any() or (values < 0).any() or not (values > 0).any():
        raise GraphError("run_weights= must be finite and not negative, with at least one above 0.")
    reduced_axes = tuple(range(values.ndim - len(reduced_dims), values.ndim))
    totals: Array = np.nansum(values, reduced_axes, keepdims=True)
    divisors: Array = np.where(totals > 0, totals, 1)
    scaled: Array = values / divisors * _GROUP_TOTAL
    integer_weights: Array = np.ceil(scaled)
    return integer_weights


def _to_data_array(
    weights: Any, indexes: StackIndexes, reduced_dims: tuple[Hashable, ...]
) -> xr.DataArray:
    """Name the dims of `weights`, by its index names, by its labels, or as the only reduced dim."""
    if isinstance(weights, xr.DataArray):
        return weights
    if isinstance(weights, Mapping):
        weights = pd.Series(list(weights.values()), labels.to_label_index(weights))
    if isinstance(weights, pd.Series):
        if set(weights.index.names) <= set(indexes):
            return xr.DataArray.from_series(weights)
        keys = labels.to_label_index(weights.index)
        matching_dims = [dim for dim in reduced_dims if indexes[dim].isin(keys).all()]
        dims = matching_dims or reduced_dims
        if len(dims) == 1:
            return xr.DataArray(weights.to_numpy(), {dims[0]: keys}, dims)
    elif len(reduced_dims) == 1 and np.ndim(weights) == 1:
        return xr.DataArray(np.asarray(weights), dims=reduced_dims)
    raise GraphError(
        f"run_weights= does not identify its dim among {format_labels(reduced_dims)}. Pass a dict "
        "with a weight for each label of one dim, or a DataArray."
    )


def _broadcast_weights(weights: xr.DataArray, indexes: StackIndexes) -> Array:
    """Match `weights` with the stack by label, and broadcast them to its shape as floats."""
    if weights.dtype.kind not in "biuf" or not set(weights.dims) <= set(indexes):
        raise GraphError(
            f"run_weights= must be numbers along the stack's dims, {format_labels(indexes)}, got "
            f"{weights.dtype} values along {format_labels(weights.dims)}."
        )
    variable: Any = weights.variable.compute()
    for dim in weights.dims:
        weight_index = weights.get_index(dim)
        stack_index = indexes[dim]
        is_labeled = dim in weights.coords
        is_matched_by_position = not is_labeled and len(weight_index) == len(stack_index)
        if is_matched_by_position or weight_index.equals(stack_index):
            continue
        if not is_labeled or not weight_index.is_unique:
            raise GraphError(
                f"run_weights= needs one weight for each of the {len(stack_index):,} labels of "
                f"{format_value(dim)}."
            )
        indices = labels.get_indexer(stack_index, weight_index)
        if (indices < 0).any():
            absent_labels = format_labels(stack_index[indices < 0])
            raise GraphError(f"run_weights= lacks {absent_labels} along {format_value(dim)}.")
        variable = variable.isel({dim: indices})
    sizes = {dim: len(index) for dim, index in indexes.items()}
    return np.asarray(variable.set_dims(sizes), float)
