"""Detect the format of a file from its suffix and its content."""

from pathlib import Path

from graph_accessor.io.format_types import Format, Priority, TextFormat
from graph_accessor.io.registry import FORMATS, get_suffix_format
from graph_accessor.io.tabular import adjacency_table, dream, edge_table
from graph_accessor.io.tabular.delimited import DelimitedTable
from graph_accessor.io.tabular.header_detection import has_endpoint_columns
from graph_accessor.io.tabular.number_parsing import is_number
from graph_accessor.labeled.edge_schema import ColumnRoles, find_endpoint_columns

_MAX_INSPECTED_CHARACTERS = 100_000


def detect_binary_format(data: bytes) -> Format | None:
    """Return the binary format of `data`, or None if it has no known signature."""
    matches = (row for row in FORMATS.values() if row.binary_detector and row.binary_detector(data))
    return next(matches, None)


def detect_text_format(text: str, path: Path | None = None) -> TextFormat | None:
    """Return the graph language of `text`, or None if it is presumably a table.

    `path` is the file that `text` was read from. A final .gz in its name is ignored.
    """
    suffix = "" if path is None else Path(path.name.lower().removesuffix(".gz")).suffix
    detected_format = _find_first_match(text[:_MAX_INSPECTED_CHARACTERS], get_suffix_format(suffix))
    return detected_format if isinstance(detected_format, TextFormat) else None


def _find_first_match(head: str, suffix_format: Format | None) -> Format | None:
    """Return the first format that `head`, the start of a text, or the file suffix indicates."""
    for priority in Priority:
        if suffix_format is not None and suffix_format.suffix_priority is priority:
            return suffix_format
        for row in FORMATS.values():
            if priority in row.text_detectors and row.text_detectors[priority](head):
                return row
    return None


def _has_variable_role_columns(table: DelimitedTable) -> bool:
    """Return whether headers such as 'exposure' and 'outcome' name endpoints, rather than nodes."""
    endpoints = find_endpoint_columns(table.header)
    if endpoints is None:
        return False
    fields = {field for row in table.sample_rows for field in row}
    # A node recurs as a row label, or in a further edge of a list without a header.
    if adjacency_table.has_row_labels(table) or not fields.isdisjoint(endpoints):
        return False
    may_be_square = len(table.sample_rows) <= len(table.header)
    return not (may_be_square and all(map(is_number, fields)))


def detect_table_layout(table: DelimitedTable, columns: ColumnRoles) -> str:
    """Return the name of the layout of `table`. `columns` is the argument of `ga.read`."""
    if edge_table.is_tigramite_table(table):
        return "tigramite"
    if columns is not None:
        return "pairs" if edge_table.is_headerless(table, columns) else "edges"
    if has_endpoint_columns(table.header):
        # The nodes of a matrix may be named 'source' and 'target'.
        is_matrix = has_endpoint_columns(table.header[1:]) and adjacency_table.has_row_labels(table)
        return "matrix" if is_matrix else "edges"
    if _has_variable_role_columns(table):
        return "edges"
    return "dream" if dream.is_dream_table(table) else "matrix"
