"""Detect the separator and the header row of a delimited table from its first lines."""

import csv
import re
import statistics
from collections.abc import Iterable, Iterator, Sequence

from graph_accessor.io.tabular.comments import COLUMN_COUNT_ROWS
from graph_accessor.labeled import labels
from graph_accessor.labeled.edge_schema import ENDPOINT_HEADERS, find_endpoint_headers
from graph_accessor.utils.errors import GraphError

# In order of precedence, because a comma also occurs in numbers. A space, which also occurs in
# labels, is considered last.
_SEPARATORS = ("\t", ";", ",", "|")
_QUOTED_FIELD = re.compile(r'"[^"\n]*"')
_ENDPOINT_NAMES = frozenset(name for pair in ENDPOINT_HEADERS for name in pair)
# A longer line belongs to a matrix, so it is not searched for the header of an edge table.
_MAX_EDGE_HEADER_LENGTH = 1000


def has_endpoint_columns(header: Sequence[object]) -> bool:
    """Return whether `header` has a known pair of names for the cause and the effect."""
    return find_endpoint_headers(set(header)) is not None


def iter_records(lines: Iterable[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """Yield the number of the first line of each row, counted from 1, and its fields."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line_number = 1
    try:
        for row in reader:
            # Spaces at the end of a line do not start another field.
            if separator == " " and row and not row[-1]:
                row.pop()
            yield line_number, row
            line_number = reader.line_num + 1
    except csv.Error:
        raise build_unclosed_quote_error(line_number) from None


def build_unclosed_quote_error(line_number: int) -> GraphError:
    """Return the error for a quoted field that starts on `line_number` and never ends."""
    return GraphError(
        f"line {line_number} opens a quote that is never closed. Close it, or remove it."
    )


def detect_separator(lines: Sequence[str]) -> str:
    """Return the separator of a table whose first non-empty lines are `lines`.

    A separator that yields the header of an edge table takes precedence. Otherwise, it is the
    first one that occurs on more than half as many lines as the most frequent one.
    """
    for line in lines:
        if len(line) < _MAX_EDGE_HEADER_LENGTH:
            for separator in _SEPARATORS:
                if has_endpoint_columns(line.replace('"', "").split(separator)):
                    return separator
    unquoted_lines = [_QUOTED_FIELD.sub("", line).strip(" \n") for line in lines]
    line_counts = {
        separator: sum(separator in line for line in unquoted_lines) for separator in _SEPARATORS
    }
    line_counts[" "] = sum(" " in line.strip() for line in lines)
    max_count = max(line_counts.values())
    return next(
        (separator for separator, count in line_counts.items() if 2 * count > max_count), ","
    )


def find_header_index(line_numbers: Sequence[int], rows: Sequence[list[str]]) -> int:
    """Return the index of the header in `rows`, the first non-empty rows of a table.

    It is the first row that names the endpoints of an edge, or else the first that is about as
    wide as the body. Titles and notes above the header have fewer fields.
    """
    for index, row in enumerate(rows):
        if has_endpoint_columns(row):
            _check_no_edge_above_header(line_numbers, rows, index)
            return index
    column_count = max(statistics.multimode(len(row) for row in rows[-COLUMN_COUNT_ROWS:]))
    max_filled_count = max(_count_filled_fields(row) for row in rows if len(row) <= column_count)
    for index, row in enumerate(rows):
        filled_count = _count_filled_fields(row)
        # The header of a matrix may have an empty corner. A title fills only its first field.
        if filled_count >= max_filled_count - 1 and (filled_count > 1 or not row[0]):
            return index
    return 0


def _count_filled_fields(row: list[str]) -> int:
    return len(row) - row.count("")


def _check_no_edge_above_header(
    line_numbers: Sequence[int], rows: Sequence[list[str]], header_index: int
) -> None:
    """Raise if a row above the header has two endpoints, of which one recurs in the body."""
    endpoint_columns = [
        i
        for i, name in enumerate(rows[header_index])
        if labels.normalize_endpoint_name(name) in _ENDPOINT_NAMES
    ]
    body_fields = {field for row in rows[header_index + 1 :] for field in row} - {""}
    for line_number, row in zip(line_numbers[:header_index], rows, strict=False):
        endpoints = [field for i, field in enumerate(row) if field and i in endpoint_columns]
        if len(endpoints) > 1 and body_fields.intersection(endpoints):
            raise GraphError(
                f"line {line_number} lists an edge above the header on line "
                f"{line_numbers[header_index]}. Move the header to the top."
            )
