"""Decode and write text files, and report syntax errors by line."""

import codecs
import re
from collections.abc import Iterable
from pathlib import Path

lazy from bs4 import UnicodeDammit

from graph_accessor.utils.errors import GraphError

# The limit on nested blocks in a graph language, which protects recursive parsers.
MAX_NESTING_DEPTH = 100
# Edges between groups of nodes multiply, so a small file could otherwise exhaust the memory.
MAX_EDGES = 5_000_000
# For a character class. \w excludes combining accents and the vowel signs of Indic scripts.
NAME_CHARACTERS = r"\w\u0300-\u1fff\u3099\u309a"
# Any byte that is not whitespace, NUL or part of a byte order mark.
_CONTENT_BYTE = re.compile(rb"[^\xef\xbb\xbf\xff\xfe\0\s]")
_MAX_EXCERPT_LENGTH = 60


def decode_text(data: bytes, encoding: str | None = None) -> str:
    """Return the text of the file content `data`, with "\\n" as the line ending.

    The encoding is that of a byte order mark, or else `encoding`, UTF-8 or Windows-1252.
    """
    if not _CONTENT_BYTE.search(data):
        raise GraphError("the file is empty.")
    try:
        user_encodings = [] if encoding is None else [codecs.lookup(encoding).name]
    except LookupError, TypeError:
        raise GraphError(f"encoding={encoding!r} is unknown. Name one such as 'cp1251'.") from None
    decoded = UnicodeDammit(data, user_encodings=[*user_encodings, "utf-8", "windows-1252"])
    # Only a byte order mark may override an explicit encoding.
    allowed_encodings = (*user_encodings, decoded.detector.sniffed_encoding)
    if user_encodings and decoded.original_encoding not in allowed_encodings:
        raise GraphError(f"the file is not in encoding={encoding!r}. Pass its actual encoding.")
    text = decoded.unicode_markup or ""
    if "\0" in text:
        raise GraphError("the file is not plain text. Decompress it, or save it as UTF-8.")
    return normalize_newlines(text)


def normalize_newlines(text: str) -> str:
    """Replace each CRLF and each lone carriage return by a line feed."""
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def write_lines(lines: Iterable[str], path: Path) -> None:
    """Write `lines` as UTF-8, each followed by a line feed on every platform."""
    with path.open("w", encoding="utf-8", newline="") as file:
        file.writelines(f"{line}\n" for line in lines)


def build_syntax_error(text: str, position: int, problem: str) -> GraphError:
    """Return the error "line N (excerpt) `problem`" for the offset `position` in `text`."""
    position = min(position, len(text.rstrip()))
    line_start = text.rfind("\n", 0, position) + 1
    start = max(line_start, position - _MAX_EXCERPT_LENGTH // 2)
    excerpt = text[start : start + _MAX_EXCERPT_LENGTH].partition("\n")[0]
    return build_line_error(text.count("\n", 0, position) + 1, excerpt, problem)


def build_line_error(line_number: int, line: str, problem: str) -> GraphError:
    """Return the error "line N (excerpt) `problem`", with the start of `line` as the excerpt."""
    return GraphError(f"line {line_number} ({line.strip()[:_MAX_EXCERPT_LENGTH]}) {problem}")


def build_unquoted_name_error(text: str, position: int, name: str) -> GraphError:
    """Return the error for the `name` at `position`, which the format would split in two."""
    return build_syntax_error(
        text, position, f'has the unquoted name {name}, which would be split. Quote it: "{name}".'
    )
