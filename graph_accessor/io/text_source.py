"""The text of a file, most of which may remain on disk until it is needed.

Loading and decoding a table of millions of rows takes as long as parsing it, and pandas parses in
parallel only if it is given a path. An ASCII file needs no decoding, so only the head of a large
one is loaded, from which its format, separator and header are detected.
"""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from pathlib import Path

import numpy as np

from graph_accessor.io.text import normalize_newlines

MIN_LARGE_FILE_BYTES = 1 << 21
# This fits in the CPU cache, and exceeds the number of characters that format detection inspects.
CHUNK_BYTES = 1 << 18
# Whitespace, the apostrophe that escapes a formula, and the start of a comment.
SPECIAL_CHARACTERS = frozenset(" \t'#")


@dataclass(frozen=True)
class AsciiFile:
    """A large ASCII file without NUL characters, and without '#' after its head.

    Attributes
    ----------
    path
        The path of the file.
    head
        The first lines, with "\\n" as the line ending.
    tail_offset
        The byte offset of the tail, which is the rest of the file.
    tail_characters
        The `SPECIAL_CHARACTERS` that occur in the tail.
    line_count
        The number of lines. A lone carriage return in the tail is not counted as a line ending.
    """

    path: Path
    head: str
    tail_offset: int
    tail_characters: frozenset[str]
    line_count: int

    def find_special_characters(self, first_line: int) -> frozenset[str]:
        """Return the `SPECIAL_CHARACTERS` that occur from line number `first_line` on."""
        head = "".join(islice(io.StringIO(self.head), first_line - 1, None))
        return self.tail_characters | {char for char in SPECIAL_CHARACTERS if char in head}


def scan_ascii_file(path: Path) -> AsciiFile | None:
    """Scan the file at `path` once. Return None unless it meets the conditions of `AsciiFile`."""
    if path.stat().st_size < MIN_LARGE_FILE_BYTES:
        return None
    with path.open("rb") as stream:
        raw_head = stream.read(CHUNK_BYTES) + stream.readline()
        if not raw_head.strip() or not _is_ascii_text(raw_head):
            return None
        head = normalize_newlines(raw_head.decode())
        line_count = head.count("\n")
        tail_characters: set[str] = set()
        chunk = raw_head
        for chunk in iter(partial(stream.read, CHUNK_BYTES), b""):
            unseen = SPECIAL_CHARACTERS - tail_characters
            tail_characters.update(char for char in unseen if char.encode() in chunk)
            if "#" in tail_characters or not _is_ascii_text(chunk):
                return None
            # NumPy counts several times faster than bytes.count.
            line_count += int(np.count_nonzero(np.frombuffer(chunk, np.uint8) == ord("\n")))
    if not chunk.endswith(b"\n"):
        line_count += 1
    return AsciiFile(path, head, len(raw_head), frozenset(tail_characters), line_count)


def _is_ascii_text(data: bytes) -> bool:
    return data.isascii() and b"\0" not in data


@dataclass(frozen=True)
class TextSource:
    """Decoded text with "\\n" as the line ending.

    Attributes
    ----------
    head
        The part of the text that is in memory. It is the entire text if `file` is None.
    file
        The file whose tail follows `head`.
    """

    head: str
    file: AsciiFile | None = None

    @cached_property
    def data(self) -> bytes:
        """The entire text in UTF-8."""
        return self.read_text().encode()

    def read_text(self) -> str:
        """Return the entire text."""
        if self.file is None:
            return self.head
        with self.file.path.open("rb") as stream:
            stream.seek(self.file.tail_offset)
            return self.head + normalize_newlines(stream.read().decode())

    def iter_lines(self) -> Iterator[str]:
        """Yield the lines with their line endings, without copying or loading the entire text."""
        start = 0
        while start < len(self.head):
            end = self.head.find("\n", start) + 1 or len(self.head)
            yield self.head[start:end]
            start = end
        if self.file is not None:
            with self.file.path.open("rb") as stream:
                stream.seek(self.file.tail_offset)
                with io.TextIOWrapper(stream, encoding="utf-8") as tail:
                    yield from tail
