"""Remove the comments of a delimited table.

A line that starts with '#' may be a comment, or a row whose first label starts with '#', such as
'# of kids'. It is classified by its field count and by the fields in the rest of the table.
"""

import csv
import re
import statistics
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial

from graph_accessor.io.text_source import TextSource
from graph_accessor.utils.errors import GraphError

_CANDIDATE_LINE = re.compile(r'^[ \t]*"?#.*', re.M)
_SPREADSHEET_ERROR = re.compile(r"#(?:N/A|[A-Z/0]+[!?])")
_PROSE_PREFIXES = ("# ", "##")
# The column count is that of the last rows of a sample, because the first ones may be titles.
COLUMN_COUNT_ROWS = 10


def strip_comments(source: TextSource, separator: str, sample_lines: Sequence[str]) -> TextSource:
    """Replace the comments in `source` by empty lines, which preserves the line numbers.

    `sample_lines` are the first lines of the table. Raise `GraphError` for an ambiguous line.
    """
    # A source has no '#' after its head.
    text = source.head
    if "#" not in text:
        return source
    field_counts = [
        len(_split_fields(line, separator))
        for line in sample_lines
        if not line.lstrip().startswith("#")
    ]
    column_count = max(statistics.multimode(field_counts[-COLUMN_COUNT_ROWS:]), default=0)
    get_known_fields = cache(partial(_collect_fields, source, separator))
    # The number of quotes before `offset`, outside of comments. It is odd within a quoted field.
    quote_count = 0
    offset = 0

    def replace_comment(match: re.Match[str]) -> str:
        nonlocal quote_count, offset
        line = match[0]
        quote_count += text.count('"', offset, match.start())
        offset = match.start()
        if quote_count % 2:
            return line
        is_comment = _is_comment(line, separator, column_count, get_known_fields)
        if is_comment is None:
            line_number = text.count("\n", 0, offset) + 1
            raise GraphError(
                f"line {line_number} ({line[:60]}) may be a comment or a row. Remove it, or put "
                "its first cell in double quotes."
            )
        if not is_comment:
            return line
        offset = match.end()
        return ""

    return replace(source, head=_CANDIDATE_LINE.sub(replace_comment, text))


def _split_fields(line: str, separator: str) -> list[str]:
    """Return the stripped fields of `line`, or `[line]` if it is not valid CSV."""
    try:
        row = next(csv.reader([line.strip(" \n")], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return [line]
    return [field.strip() for field in row]


def _collect_fields(source: TextSource, separator: str) -> set[str]:
    """Return the distinct fields of the table, except those that may be part of a comment."""

    def drop_comment_fields(match: re.Match[str]) -> str:
        line = match[0]
        return "" if line.lstrip().startswith(_PROSE_PREFIXES) else line.partition(separator)[2]

    text = _CANDIDATE_LINE.sub(drop_comment_fields, source.read_text())
    return {field.strip(' "') for field in text.replace(separator, "\n").split("\n")}


def _is_comment(
    line: str, separator: str, column_count: int, get_known_fields: Callable[[], set[str]]
) -> bool | None:
    """Return whether `line`, which starts with '#', is a comment, or None if that is ambiguous.

    `get_known_fields` returns the fields of the rest of the table. Its first call is expensive.
    """
    first_field, *other_fields = _split_fields(line, separator)
    is_prose = first_field.startswith(_PROSE_PREFIXES)
    is_only_prose = is_prose and not any(other_fields)
    has_all_columns = len(other_fields) + 1 == column_count
    if line.lstrip().startswith('"'):
        # A spreadsheet quotes a comment that contains the separator.
        return is_only_prose and separator in first_field and first_field not in get_known_fields()
    if first_field == "#":
        return separator == " " or not has_all_columns
    if is_prose and not 0 < len(other_fields) < column_count:
        return True
    if _SPREADSHEET_ERROR.fullmatch(first_field) or first_field in get_known_fields():
        return False
    if not has_all_columns or first_field.lstrip("# ") in get_known_fields() or is_only_prose:
        return column_count > 0
    if is_prose and f"{separator} " in line and get_known_fields().isdisjoint(other_fields):
        return True
    return None if is_prose and column_count == 2 else False
