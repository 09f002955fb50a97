"""Read an adjacency matrix from a delimited table.

The table may have row and column labels, only column labels, or none. This module determines its
axes, and `adjacency_entries` converts its entries.
"""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from graph_accessor.core import marks
from graph_accessor.core.dense_conversion import check_dense_size
from graph_accessor.core.score_detection import P_VALUE_NAME
from graph_accessor.io.options import ReadOptions
from graph_accessor.io.tabular.adjacency_entries import DASHES, EntryParser
from graph_accessor.io.tabular.delimited import DelimitedTable, clean_label
from graph_accessor.io.tabular.number_parsing import MISSING_VALUE_STRINGS, is_number
from graph_accessor.io.tabular.totals import drop_matrix_totals
from graph_accessor.labeled import labels
from graph_accessor.labeled.labels import are_rows_effects
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_labels, format_value
from graph_accessor.utils.types import Array

# A table is read as a matrix if no other layout matches, so its errors also address edge tables.
_EDGE_TABLE_HINT = (
    "If it lists edges, name the endpoint columns, as in columns={'cause': 'A', 'effect': 'B'}. "
    "Without a header, pass format='pairs', or columns=['cause', 'effect', 'score'] for a ranking."
)
_MAX_HEADERLESS_EDGE_COLUMNS = 3


def has_row_labels(table: DelimitedTable) -> bool:
    """Return whether each sample row of `table` starts with one of the column labels."""
    column_labels = set(table.header[1:])
    return bool(table.sample_rows) and all(
        clean_label(row[0]) in column_labels for row in table.sample_rows
    )


def read_adjacency_table(table: DelimitedTable, options: ReadOptions) -> pd.DataFrame | Array:
    """Return the matrix in `table`: a DataFrame, or an array if the file has no labels at all."""
    options.check_matrix_options()
    header = table.header
    check_dense_size(len(header) - 1)
    if not table.sample_rows and not all(map(is_number, header)):
        raise GraphError(
            f"the file contains only line {table.header_line} "
            f"({table.separator.join(header)[:60]}), which is not a graph. If a program wrote it, "
            f"check that it finished. An edge in text is 'a --> b'. {_EDGE_TABLE_HINT}"
        )
    entry_count = sum(_is_entry(row[0]) for row in table.sample_rows)
    has_label_column = not header[0] or 2 * entry_count < len(table.sample_rows)
    may_lack_header = not has_label_column and all(map(_is_entry, header))
    if not has_label_column and not may_lack_header:
        has_label_column = has_row_labels(table)
    frame = table.read_frame([0] if has_label_column else [])
    if not has_label_column and len(frame) == len(header) - 1:
        # The table is square if its first row holds entries, or if its first column holds labels.
        if may_lack_header:
            return _read_unlabeled_matrix(table, options)
        if all(map(is_number, header[1:])):
            has_label_column = True
            frame = table.read_frame([0])
    if has_label_column:
        return _build_matrix_with_row_labels(table, frame, options)
    _check_square(table, frame, header)
    is_narrow = len(header) <= _MAX_HEADERLESS_EDGE_COLUMNS
    if may_lack_header and is_narrow and options.convention is None:
        raise GraphError(
            f"line {table.header_line} may be an edge or the labels of a matrix. If it is a "
            f"matrix, pass convention=. {_EDGE_TABLE_HINT}"
        )
    _check_column_labels(table, header)
    entries = _parse_labeled_entries(table, frame, header, header, options)
    return pd.DataFrame(
        entries, _build_axis(header), _build_axis(header), dtype=entries.dtype, copy=False
    )


def _is_entry(field: str) -> bool:
    """Return whether `field` is a valid entry of a matrix, as opposed to only a valid label."""
    return (
        is_number(field)
        or field in marks.CODE_BY_STRING
        or field in MISSING_VALUE_STRINGS
        or field in DASHES
        or field.lower() in ("true", "false")
    )


def _read_unlabeled_matrix(table: DelimitedTable, options: ReadOptions) -> Array:
    """Return the entries of a square table whose first row is not a header."""
    frame = table.to_headerless_table().read_frame([])
    parser = EntryParser(
        table=table,
        frame=frame,
        column_names=[str(i + 1) for i in frame],
        diagonal_columns=np.arange(len(frame)),
        options=options,
    )
    return parser.parse_entries()


def _build_matrix_with_row_labels(
    table: DelimitedTable, frame: pd.DataFrame, options: ReadOptions
) -> pd.DataFrame:
    """Return the matrix in `frame`, the body of `table`, whose column 0 holds the row labels."""
    frame, column_labels = drop_matrix_totals(frame, table.header[1:])
    # A corner such as "from\to" names the row axis and the column axis.
    corner = table.header[0]
    axis_names: Sequence[str | None] = re.split(r"[\\/]", corner) if corner else [None]
    is_rectangular = _is_rectangular(
        frame[0].tolist(), column_labels, axis_names, options.convention
    )
    if not is_rectangular:
        _check_square(table, frame, column_labels)
    _check_column_labels(table, column_labels)
    row_labels = _resolve_row_labels(frame.pop(0), column_labels, is_rectangular)
    entries = _parse_labeled_entries(table, frame, row_labels, column_labels, options)
    build_axis = pd.Index if is_rectangular else _build_axis
    return pd.DataFrame(
        entries,
        index=build_axis(row_labels).rename(axis_names[0]),
        columns=build_axis(column_labels).rename(_select_column_axis_name(axis_names)),
        dtype=entries.dtype,
        copy=False,
    )


def _select_column_axis_name(axis_names: Sequence[str | None]) -> str | None:
    """Return the second name in the corner, or None if it adds nothing to the first."""
    if len(axis_names) != 2:
        return None
    row_name, column_name = axis_names
    adds_direction = are_rows_effects(row_name, column_name) != are_rows_effects(row_name, None)
    return column_name if adds_direction or column_name == P_VALUE_NAME else None


def _check_square(table: DelimitedTable, frame: pd.DataFrame, column_labels: list[str]) -> None:
    if len(frame) != len(column_labels):
        last_line = frame.index[-1] if len(frame) else table.header_line
        raise GraphError(
            f"line {table.header_line} has {len(column_labels):,} column labels "
            f"({format_labels(column_labels, 4)}), but {len(frame):,} rows follow, up to line "
            f"{last_line}, so the table is not a square matrix. If it is cut off, save it again. "
            f"If it is regulators × genes, pass convention='row-to-column'. {_EDGE_TABLE_HINT}"
        )


def _check_column_labels(table: DelimitedTable, column_labels: list[str]) -> None:
    if "" in column_labels:
        raise GraphError(f"line {table.header_line} has a column without a label. Name it.")


def _parse_labeled_entries(
    table: DelimitedTable,
    frame: pd.DataFrame,
    row_labels: list[str],
    column_labels: list[str],
    options: ReadOptions,
) -> Array:
    """Return the entries in `frame`, the body of `table` without its row labels."""
    columns = labels.validate_labels(column_labels, f"line {table.header_line}")
    parser = EntryParser(
        table=table,
        frame=frame,
        column_names=list(map(format_value, column_labels)),
        diagonal_columns=columns.get_indexer(row_labels),
        options=options,
    )
    return parser.parse_entries()


def _is_rectangular(
    row_labels: list[str],
    column_labels: list[str],
    axis_names: Sequence[str | None],
    convention: str | None,
) -> bool:
    """Return whether the row and column labels differ by intent, and not by typo or truncation."""
    row_set = set(row_labels)
    column_set = set(column_labels)
    if row_set == column_set or not row_set or not column_set:
        return False
    if labels.find_case_collision(pd.Index(row_set - column_set), pd.Index(column_set - row_set)):
        return False
    if len(axis_names) == 2 and are_rows_effects(*axis_names) is not None:
        return True
    if len(row_labels) == len(column_labels):
        return False
    if convention is not None:
        return convention in ("row-to-column", "column-to-row")
    if row_set > column_set:
        return len(column_set) > 1
    # The rows of a truncated square matrix are a prefix of its columns.
    return row_set < column_set and row_labels != column_labels[: len(row_labels)]


def _is_consecutive(texts: list[str], start: int) -> bool:
    """Return whether `texts` are the integers `start`, `start + 1` and so on."""
    return all(text == str(i) for i, text in enumerate(texts, start))


def _build_axis(texts: list[str]) -> pd.Index:
    """Return `texts` as an index. The labels '0', '1', ... become a default index."""
    return pd.RangeIndex(len(texts)) if _is_consecutive(texts, 0) else pd.Index(texts)


def _resolve_row_labels(
    column: pd.Series, column_labels: list[str], is_rectangular: bool
) -> list[str]:
    """Return the validated row labels in `column`, or `column_labels` if it holds row numbers."""
    is_missing = column.isna()
    if is_missing.any():
        raise GraphError(
            f"line {is_missing.idxmax()} has no row label. Name it. {_EDGE_TABLE_HINT}"
        )
    row_labels: list[str] = column.tolist()
    column_set = set(column_labels)
    if set(row_labels) == column_set:
        return row_labels
    if (
        len(row_labels) == len(column_labels)
        and column_set.isdisjoint(row_labels)
        and (_is_consecutive(row_labels, 0) or _is_consecutive(row_labels, 1))
    ):
        return column_labels
    duplicates = column[column.duplicated()]
    if len(duplicates):
        raise GraphError(
            f"line {duplicates.index[0]} repeats the row label {format_value(duplicates.iat[0])}. "
            f"{_EDGE_TABLE_HINT}"
        )
    # Duplicate column labels get their own error later.
    if is_rectangular or len(column_set) < len(column_labels):
        return row_labels
    line_number = next(line for line, label in column.items() if label not in column_set)
    difference = labels.format_label_difference(
        pd.Index(row_labels), pd.Index(column_labels), ("the rows", "the columns")
    )
    raise GraphError(
        f"the row label on line {line_number} is not in the header.\n{difference}Give both the "
        "same labels. R's read.csv changes those of the columns unless check.names=FALSE. "
        f"{_EDGE_TABLE_HINT}"
    )
