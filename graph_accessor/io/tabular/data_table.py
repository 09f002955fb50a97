"""Read a table of observations, which has a column for each variable."""

from collections.abc import Collection

import pandas as pd

from graph_accessor.io.tabular.delimited import DelimitedTable
from graph_accessor.io.tabular.missing_words import MAX_NUMERIC_LEVELS, resolve_missing_words
from graph_accessor.io.tabular.number_parsing import cast_integral_floats
from graph_accessor.io.tabular.totals import drop_summary_rows
from graph_accessor.labeled import labels
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_value


def read_data_table(table: DelimitedTable, missing_words: Collection[str] | None) -> pd.DataFrame:
    """Return the named columns of `table` with inferred dtypes, without row names or totals.

    `missing_words` is as in `resolve_missing_words`.
    """
    frame = drop_summary_rows(table.read_frame([]))
    name_by_index = {i: name for i, name in enumerate(table.header) if name}
    # Only the first column may lack a name, in which case it holds row names.
    for i in frame.columns.difference([0, *name_by_index]):
        if frame[i].notna().any():
            raise GraphError(f"line {table.header_line} has no name for column {i + 1}. Name it.")
    labels.validate_labels(name_by_index.values(), f"line {table.header_line}")
    frame = resolve_missing_words(frame, table, missing_words)
    return pd.DataFrame(
        {name: _convert_column(frame[i], name) for i, name in name_by_index.items()}
    )


def _convert_column(column: pd.Series, name: str) -> pd.Series:
    """Return `column` with a default index, and as int64 if all its values are integers."""
    if column.dtype == object:
        column = _convert_mixed_column(column, name)
    values = column.to_numpy()
    return pd.Series(values.astype(int) if values.dtype == "int8" else cast_integral_floats(values))


def _convert_mixed_column(column: pd.Series, name: str) -> pd.Series:
    """Convert a mix of text and a few integers to text. Raise for text among measurements."""
    is_text = column.map(lambda value: isinstance(value, str)).astype(bool)
    if not is_text.any():
        return column
    numbers = {value for value in column.dropna() if isinstance(value, float)}
    if len(numbers) > MAX_NUMERIC_LEVELS or not all(map(float.is_integer, numbers)):
        line_number = is_text.idxmax()
        raise GraphError(
            f"line {line_number} has {format_value(column[line_number])} among the numbers of "
            f"{format_value(name)}. Correct it, or leave the cell empty."
        )
    return column.map(
        lambda value: str(int(value) if value in numbers else value), na_action="ignore"
    )
