"""Convert the tables of other libraries, such as polars and Arrow, to pandas."""

from typing import Any

import pandas as pd
lazy import narwhals as nw

from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.validation import require_extra


def is_foreign_table(value: object) -> bool:
    """Return whether `value` is an eager or lazy table of a library other than pandas."""
    if isinstance(value, pd.DataFrame):
        return False
    return isinstance(nw.from_native(value, pass_through=True), nw.DataFrame | nw.LazyFrame)


def convert_foreign_table(table: Any, parameter_name: str) -> pd.DataFrame:
    """Convert a `table` for which `is_foreign_table` is true. Raise GraphError if it is lazy.

    Dates become datetimes and decimals become floats, since pandas would store both as objects.
    """
    frame = nw.from_native(table)
    if isinstance(frame, nw.LazyFrame):
        raise GraphError(
            f"{parameter_name} must be a table in memory, got a lazy {type(table).__name__}. "
            "Evaluate it first, as with .collect() in polars or .compute() in dask."
        )
    require_extra("pyarrow", "parquet", f"Converting {parameter_name} to pandas")
    converted_columns = [
        frame[name].cast(nw.Datetime if dtype == nw.Date else nw.Float64)
        for name, dtype in frame.schema.items()
        if dtype in (nw.Date, nw.Decimal)
    ]
    if converted_columns:
        frame = frame.with_columns(converted_columns)
    return frame.to_pandas()
