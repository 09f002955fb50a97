"""Write graphs and result tables as CSV or TSV."""

import csv
import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from graph_accessor.io.tabular.output_tables import (
    escape_formula,
    format_corner_label,
    format_edge_labels,
    format_matrix_labels,
    format_table_labels,
)
from graph_accessor.labeled.graph import LabeledGraph
from graph_accessor.utils.types import Array

# Unquoted, these characters could be read as a separator or as the start of a comment.
_AMBIGUOUS_CHARACTER = re.compile("[;,|#]")
# pandas has an overhead for each column of each chunk, and a chunk needs 8 bytes for each entry.
_CHUNK_ENTRIES = 1 << 20


def format_result_csv(table: pd.DataFrame) -> str:
    """Return a table of results as CSV, with its index and with formulas escaped."""
    escaped = table.map(escape_formula).rename(index=escape_formula, columns=escape_formula)
    escaped = escaped.rename_axis(index=list(map(escape_formula, table.index.names)))
    return str(escaped.to_csv(lineterminator="\n"))


def write_csv_matrix(matrix: pd.DataFrame, path: Path, separator: str = ",") -> None:
    """Write an adjacency matrix with its row and column labels."""
    matrix = format_matrix_labels(matrix, _format_labels)
    quoting = _select_quoting([*matrix.index, *matrix.columns])
    adjacency = matrix.to_numpy()
    chunk_rows = max(1, _CHUNK_ENTRIES // max(1, len(matrix.columns)))
    with path.open("w", encoding="utf-8", newline="") as file:
        # A matrix without rows still has a header.
        for start in range(0, max(1, len(matrix)), chunk_rows):
            rows = slice(start, start + chunk_rows)
            fields = _format_entries(adjacency[rows], quoting)
            chunk = pd.DataFrame(fields, matrix.index[rows], matrix.columns, dtype=object)
            chunk.to_csv(
                file,
                sep=separator,
                header=start == 0,
                index_label=format_corner_label(matrix),
                # An empty field would mean that there is no edge.
                na_rep="NaN",
                quoting=quoting,
                lineterminator="\n",
                chunksize=chunk_rows,
            )


def _format_entries(entries: Array, quoting: int) -> Array:
    """Return `entries` as an object array, in which each distinct number is formatted only once."""
    if entries.dtype.kind not in "iuf" or entries.itemsize > 8:
        return entries.astype(object)
    # Comparing bit patterns distinguishes -0.0 from 0.0.
    codes, unique_bits = pd.factorize(entries.view(f"i{entries.itemsize}").ravel())
    numbers = unique_bits.view(entries.dtype)
    fields: Array = numbers.astype(object)
    # With QUOTE_NONNUMERIC, a number that is passed as a string would be quoted.
    if quoting == csv.QUOTE_MINIMAL:
        is_present = ~np.isnan(numbers)
        fields[is_present] = list(map(str, fields[is_present]))
    formatted_entries: Array = fields.take(codes).reshape(entries.shape)
    return formatted_entries


def write_csv_edges(
    table: pd.DataFrame, graph: LabeledGraph, path: Path, separator: str = ","
) -> None:
    """Write `table`, the edge table of `graph`."""
    table, labels = format_edge_labels(table, graph, _format_labels)
    # The shortest decimal form of a float32 would be read back as a different float64.
    narrow_floats = table.select_dtypes([np.float16, np.float32]).columns
    if len(narrow_floats):
        table = table.astype(dict.fromkeys(narrow_floats, float))
    table.to_csv(
        path,
        sep=separator,
        index=False,
        quoting=_select_quoting(labels),
        lineterminator="\n",
        compression=None,
    )


def _format_labels(labels: Iterable[object]) -> list[str]:
    return list(map(escape_formula, format_table_labels(labels)))


def _select_quoting(labels: list[str]) -> int:
    """Return the `csv` quoting mode that keeps all `labels` unambiguous."""
    needs_quotes = _AMBIGUOUS_CHARACTER.search("".join(labels))
    return csv.QUOTE_NONNUMERIC if needs_quotes else csv.QUOTE_MINIMAL
