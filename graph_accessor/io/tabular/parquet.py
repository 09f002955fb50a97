"""Read and write Parquet files, whose columns are typed and need no parsing."""

import io
from collections.abc import Iterable
from pathlib import Path

import pandas as pd
lazy import pyarrow.parquet

from graph_accessor.core.dense_conversion import MAX_DENSE_ENTRIES
from graph_accessor.io.label_text import label_to_string
from graph_accessor.io.tabular.output_tables import format_matrix_labels, replace_labels
from graph_accessor.labeled.graph import LabeledGraph
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.validation import require_extra


def read_parquet(data: bytes) -> pd.DataFrame:
    """Return the table in the Parquet file `data`, after checking its uncompressed size."""
    require_extra("pyarrow", "parquet", "Reading Parquet")
    try:
        metadata = pyarrow.parquet.read_metadata(io.BytesIO(data))
        if metadata.num_rows * metadata.num_columns <= MAX_DENSE_ENTRIES:
            return pd.read_parquet(io.BytesIO(data))
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise GraphError(
            f"the file is not a valid Parquet file ({error}). Save it again."
        ) from None
    raise GraphError(
        f"the table exceeds the limit of {MAX_DENSE_ENTRIES:,} cells. Split it into several files."
    )


def write_parquet_matrix(matrix: pd.DataFrame, path: Path) -> None:
    """Write an adjacency matrix with its row and column labels."""
    matrix = format_matrix_labels(matrix, _format_labels)
    # The constructor infers the string dtype for columns of marks.
    _write_table(pd.DataFrame(matrix.to_numpy(), matrix.index, matrix.columns), path)


def write_parquet_edges(table: pd.DataFrame, graph: LabeledGraph, path: Path) -> None:
    """Write `table`, the edge table of `graph`. Labels keep their dtype unless it is object."""
    if graph.nodes.dtype == object:
        texts = _format_labels(graph.nodes)
        table = table.assign(
            cause=replace_labels(table["cause"], graph.nodes, texts),
            effect=replace_labels(table["effect"], graph.nodes, texts),
        )
    _write_table(table, path)


def _format_labels(labels: Iterable[object]) -> list[str]:
    return list(map(label_to_string, labels))


def _write_table(table: pd.DataFrame, path: Path) -> None:
    """Write `table`. A Parquet column has one type, so a mixed column is converted to text."""
    require_extra("pyarrow", "parquet", "Writing Parquet")
    mixed_columns = [
        name
        for name, dtype in table.dtypes.items()
        if dtype == "O" and pd.api.types.infer_dtype(table[name]).startswith("mixed")
    ]
    table = table.copy()
    for name in mixed_columns:
        table[name] = table[name].map(str, na_action="ignore")
    table.to_parquet(path)
