"""Convert each container that `data=` accepts to a pandas DataFrame."""

from collections.abc import Hashable, Iterable
from typing import Any

import pandas as pd
import xarray as xr

from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_labels
from graph_accessor.utils.tables import convert_foreign_table, is_foreign_table

# A pandas DataFrame, an xarray Dataset, or a table of another library, such as polars or Arrow.
type DataLike = pd.DataFrame | xr.Dataset | Any


def validate_data(
    data: DataLike, nodes: Iterable[Hashable] = (), parameter_name: str = "data"
) -> pd.DataFrame:
    """Return `data` as a pandas DataFrame. `nodes` select the dims of a Dataset that are rows."""
    if isinstance(data, pd.DataFrame):
        return data
    if isinstance(data, xr.Dataset):
        return _convert_dataset(data, nodes, parameter_name)
    if is_foreign_table(data):
        return convert_foreign_table(data, parameter_name)
    if isinstance(data, xr.DataArray):
        hint = "Use .to_dataset(dim), with the dim that lists the variables."
    else:
        hint = "Use pd.DataFrame(values, columns=nodes)."
    raise GraphError(
        f"{parameter_name} must be a DataFrame (pandas or polars), an Arrow table or an xarray "
        f"Dataset, with a column for each node, got {type(data).__name__}. {hint}"
    )


def _convert_dataset(
    dataset: xr.Dataset, nodes: Iterable[Hashable], parameter_name: str
) -> pd.DataFrame:
    """Return a row for each element of the node variable that has the most dims.

    A dim that only other variables have is dropped, because it would repeat every row. If no
    variable is a node, as before discovery, all data variables count as nodes.
    """
    # As in the alignment of graphs, the integer 1 matches the string '1'.
    node_names = set(map(str, nodes))
    names = [name for name in dataset.variables if str(name) in node_names]
    dims_by_name = {name: dataset[name].dims for name in names or dataset.data_vars}
    row_dims = max(dims_by_name.values(), key=len, default=())
    if not row_dims:
        raise GraphError(f"{parameter_name} is a Dataset without a variable that has a dim.")
    for name, dims in dims_by_name.items():
        if not set(dims).issubset(row_dims):
            raise GraphError(
                f"{parameter_name} is a Dataset whose variables do not share their rows: {name!r} "
                f"has the dims {format_labels(dims)}, and another has {format_labels(row_dims)}. "
                "Give them the same dims, as with .rename, or drop one with .drop_vars."
            )
    dataset = dataset.drop_dims(set(dataset.dims).difference(row_dims))
    # A scalar coordinate, as left by .sel, describes the whole table.
    scalar_names = [name for name, coord in dataset.coords.items() if not coord.dims]
    frame = dataset.drop_vars(set(scalar_names).difference(names)).to_dataframe(row_dims)
    # A node may be the coordinate of a dim, such as a dose.
    for name in names:
        if name not in frame.columns:
            frame[name] = frame.index.get_level_values(name)
    return frame
