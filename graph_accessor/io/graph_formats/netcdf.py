"""Read and write netCDF, through xarray."""

from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from graph_accessor.core.dense_conversion import decode_marks
from graph_accessor.io.label_text import labels_to_strings
from graph_accessor.labeled.graph import NODE_DIMS, LabeledGraph
from graph_accessor.utils.errors import GraphError

# Values of `dtype.kind`: Boolean, integer and float, and in addition timedelta and datetime.
_NUMERIC_DTYPE_KINDS = "biuf"
_NUMERIC_OR_TIME_DTYPE_KINDS = "biufmM"


def read_netcdf(path: Path) -> xr.DataArray:
    """Return the only data variable of the file at `path`."""
    try:
        array = xr.load_dataarray(path)
    except Exception as error:  # each backend raises different exception types
        raise GraphError(f"xarray cannot read one array from the file: {error}") from None
    # Rebuild the indexes, so that labels have the same dtype as with any other reader.
    indexes = {dim: pd.Index(index.tolist()) for dim, index in array.indexes.items()}
    return array.assign_coords(indexes)


def write_netcdf(graph: LabeledGraph, path: Path) -> None:
    """Write a graph or a stack as one array.

    netCDF has no object dtype. An array with marks is therefore written as strings, including its
    numbers and the NaN of missing runs, and so are labels other than numbers and times.
    """
    graph.to_batch().check_values()
    graph = graph.to_matrix_form(prefer_weights=True)
    adjacency = decode_marks(np.asarray(graph.to_container_adjacency()))
    if adjacency.dtype.kind not in _NUMERIC_DTYPE_KINDS:
        adjacency = np.where(pd.isna(adjacency), np.nan, adjacency).astype(str)
    array = graph.replace_adjacency(
        adjacency,
        rectangle_axes=graph.rectangle_axes,
        node_dims=graph.node_dims or NODE_DIMS,
        score_declaration=graph.score_declaration,
    ).to_container()
    string_coords = {
        dim: labels_to_strings(array[dim].values, "netCDF")
        for dim in array.dims
        if dim in array.coords and array[dim].dtype.kind not in _NUMERIC_OR_TIME_DTYPE_KINDS
    }
    try:
        array.assign_coords(string_coords).to_netcdf(path)
    except (ValueError, TypeError) as error:
        raise GraphError(f"xarray cannot save this graph: {error}") from None
