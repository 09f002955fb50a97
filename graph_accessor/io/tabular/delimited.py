"""Parse delimited text as spreadsheets, R and pandas save it.

Reading has two steps. `DelimitedTable.from_source` detects the separator and the header from the
first lines. The reader of a layout (adjacency matrix, edge table or data table) then decides which
columns hold labels, and `DelimitedTable.read_frame` parses the body. Rows are indexed by their line
number, so that every later error can name its line.
"""

import io
import re
import warnings
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from graph_accessor.io.label_text import normalize_unicode
from graph_accessor.io.tabular.comments import strip_comments
from graph_accessor.io.tabular.header_detection import (
    build_unclosed_quote_error,
    detect_separator,
    find_header_index,
    iter_records,
)
from graph_accessor.io.tabular.number_parsing import has_comma_number, parse_fields
from graph_accessor.io.text_source import TextSource
from graph_accessor.utils.arrays import find_first_true
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.types import Array

# A spreadsheet evaluates a cell with this prefix as a formula, unless an apostrophe precedes it.
FORMULA_PREFIX = re.compile(r"'*[=+\-@]")
_SAMPLE_ROW_COUNT = 30
# From this width on, pandas' overhead for each column makes `np.loadtxt` the faster parser.
_MIN_COLUMNS_FOR_LOADTXT = 100
# The entries of binary matrices, and the endpoint codes of causal-learn and pcalg.
_SMALL_INTEGERS = frozenset({"0", "1", "-1", "2", "3"})
# The start of a word or an edge mark, which pandas parses as neither a number nor a boolean.
_NON_NUMERIC_PREFIX = re.compile(r"(?!inf|nan|true|false)[^\W\d]|[-<o]-", re.I)


def clean_label(field: str) -> str:
    """Strip whitespace from `field`, and the apostrophe that escapes a formula."""
    field = field.strip()
    return field[1:] if field.startswith("'") and FORMULA_PREFIX.match(field) else field


@dataclass
class DelimitedTable:
    """A delimited table whose separator and header are known, but whose body is not yet parsed.

    Attributes
    ----------
    source
        The text, with empty lines in place of comments.
    separator
        The character between fields.
    header
        The cleaned fields of the first row below any title. It starts with None if the body has
        row names without a header field, as R's `write.table` saves them.
    sample_rows
        The stripped fields of the first non-empty rows of the body.
    header_line, body_line
        The line numbers of the header and of the first row of the body, counted from 1.
    leading_empty_columns
        The number of empty columns to the left of the table. They are not part of `header` or
        `sample_rows`, and column indices do not count them.
    """

    source: TextSource
    separator: str
    header: list[Any]
    sample_rows: list[list[str]]
    header_line: int
    body_line: int
    leading_empty_columns: int

    @classmethod
    def from_text(cls, text: str, separator: str | None = None) -> DelimitedTable:
        """Detect the separator, unless it is given, and the header of `text`."""
        return cls.from_source(TextSource(text), separator)

    @classmethod
    def from_source(cls, source: TextSource, separator: str | None = None) -> DelimitedTable:
        """Detect the separator, unless it is given, and the header of `source`."""
        lines = (line for line in source.iter_lines() if line.strip() and not line.startswith("# "))
        sample_lines = list(islice(lines, _SAMPLE_ROW_COUNT)) or [source.head]
        separator = separator or detect_separator(sample_lines)
        source = strip_comments(source, separator, sample_lines)
        line_numbers, rows = _read_first_rows(source, separator)
        header_index = find_header_index(line_numbers, rows)
        line_numbers = line_numbers[header_index:]
        rows = rows[header_index:]
        empty_column_count = min(next(i for i, field in enumerate(row) if field) for row in rows)
        header_row, *sample_rows = (row[empty_column_count:] for row in rows)
        return cls(
            source=source,
            separator=separator,
            header=_parse_header(header_row, sample_rows),
            sample_rows=sample_rows,
            header_line=line_numbers[0],
            # An empty body starts after the last line.
            body_line=line_numbers[1] if sample_rows else source.data.count(b"\n") + 2,
            leading_empty_columns=empty_column_count,
        )

    def to_headerless_table(self) -> DelimitedTable:
        """Return the table whose body includes the header row, and whose column names are empty."""
        records = iter_records(self.source.iter_lines(), self.separator)
        header_row = next(row for line_number, row in records if line_number == self.header_line)
        first_row = [field.strip() for field in header_row[self.leading_empty_columns :]]
        rows = [first_row, *self.sample_rows]
        column_count = max(i + 1 for row in rows for i, field in enumerate(row) if field)
        return replace(
            self, header=[""] * column_count, sample_rows=rows, body_line=self.header_line
        )

    def read_frame(
        self,
        text_columns: Collection[int],
        min_field_count: int | None = None,
        *,
        is_ranking: bool = False,
    ) -> pd.DataFrame:
        """Return the non-empty rows of the body, indexed by line number and by column index.

        Parameters
        ----------
        text_columns
            The indices of the columns that hold labels. They become categorical, and the dtype of
            the other columns is inferred. An empty field is NaN in both.
        min_field_count
            The number of fields that each row must have, by default that of the header. A last row
            without a line ending must have all fields, because the file may be truncated.
        is_ranking
            Whether the table is a ranked list of edges, which may have millions of rows. If its
            labels need no cleaning, a large one is parsed from disk, and its `text_columns` have
            the string dtype, because hashing every label would take longer than parsing it.
        """
        frame = self._parse_from_disk(text_columns) if is_ranking else None
        has_clean_labels = frame is not None
        if frame is None:
            frame = self._parse_wide_matrix(text_columns)
        if frame is None:
            frame = self._parse_from_memory(text_columns)
        frame = self._convert_non_numeric_columns(frame, text_columns)
        if not has_clean_labels:
            spellings = {normalize_unicode(name): name for name in reversed(self.header) if name}
            for i in text_columns:
                frame[i] = self._build_label_column(frame[i], spellings)
        if min_field_count is None:
            min_field_count = len(self.header)
        return self._drop_empty_rows(frame, min_field_count)

    @cached_property
    def _body_offset(self) -> int:
        """The offset of the body in `source.data`."""
        preceding_lines = islice(io.BytesIO(self.source.data), self.body_line - 1)
        return sum(map(len, preceding_lines))

    @cached_property
    def _body_line_numbers(self) -> Array:
        """The number of each line of the body."""
        body = np.frombuffer(self.source.data, np.uint8, offset=self._body_offset)
        line_count = int(np.count_nonzero(body == ord("\n")))
        if not self.source.data.endswith(b"\n"):
            line_count += 1
        return np.arange(self.body_line, self.body_line + line_count)

    def _open_body(self) -> io.BytesIO:
        stream = io.BytesIO(self.source.data)
        stream.seek(self._body_offset)
        return stream

    def _read_csv(
        self, field_count: int, dtypes: dict[int, Any], path: Path | None = None
    ) -> pd.DataFrame:
        """Parse the body with pandas, as `field_count` columns after the leading empty ones.

        Those get negative indices. With `path`, pandas reads that file in parallel chunks.
        """
        offset = self.leading_empty_columns
        frame = pd.read_csv(
            self._open_body() if path is None else path,
            skiprows=0 if path is None else self.body_line - 1,
            skipinitialspace=path is None and b" " in self.source.data,
            low_memory=path is not None,
            sep=self.separator,
            header=None,
            names=range(offset + field_count),
            dtype={offset + i: dtype for i, dtype in dtypes.items()} or None,
            keep_default_na=False,
            na_values=[""],
            skip_blank_lines=False,
            compression=None,
        )
        frame.columns = pd.RangeIndex(-offset, field_count)
        return frame

    def _find_ambiguous_columns(self, text_columns: Collection[int]) -> set[int]:
        """Return the `text_columns` that need an explicit dtype to remain text.

        One word makes pandas keep a column as text, and that is faster than an explicit dtype.
        """
        first_row = self.sample_rows[0] if self.sample_rows else []
        word_columns = {i for i, field in enumerate(first_row) if _NON_NUMERIC_PREFIX.match(field)}
        return set(text_columns) - word_columns

    def _parse_from_disk(self, text_columns: Collection[int]) -> pd.DataFrame | None:
        """Parse the body without loading its text. Return None if it is irregular in any way."""
        file = self.source.file
        if file is None or self.leading_empty_columns or self.separator == " ":
            return None
        if file.find_special_characters(self.body_line) - {self.separator}:
            return None
        if any(len(row) > len(self.header) for row in self.sample_rows):
            return None
        dtypes = dict.fromkeys(self._find_ambiguous_columns(text_columns), "str")
        try:
            with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
                frame = self._read_csv(len(self.header), dtypes, file.path)
        except pd.errors.ParserError:
            return None
        # Each chunk is typed separately, so the label '01' may have become 1 in an object column.
        if any(dtype == "object" for dtype in frame.dtypes):
            return None
        line_numbers = pd.RangeIndex(self.body_line, file.line_count + 1, name="line")
        # The lengths differ if a quoted field spans several lines.
        return frame.set_axis(line_numbers) if len(frame) == len(line_numbers) else None

    def _parse_wide_matrix(self, text_columns: Collection[int]) -> pd.DataFrame | None:
        """Parse a wide table of numbers, with optional row labels. Return None for any other."""
        if (
            len(self.header) < _MIN_COLUMNS_FOR_LOADTXT
            or self.leading_empty_columns
            or not self.sample_rows
            or set(text_columns) - {0}
        ):
            return None
        row_labels: list[str | None] = []

        def collect_label(field: str) -> int:
            row_labels.append(field or None)
            return 0

        # A first row of small integers is rarely followed by anything else.
        dtype = np.int8 if _SMALL_INTEGERS.issuperset(self.sample_rows[0][1:]) else float
        try:
            with warnings.catch_warnings(action="error", category=DeprecationWarning):
                values = np.loadtxt(
                    self._open_body(),
                    dtype,
                    comments=None,
                    delimiter=self.separator,
                    converters=dict.fromkeys(text_columns, collect_label),
                    ndmin=2,
                    encoding="utf-8",
                    quotechar='"',
                )
        except ValueError:
            return None
        if values.shape != (len(self._body_line_numbers), len(self.header)):
            return None
        # NumPy does not recognize a quote that follows a space.
        if any('"' in label for label in row_labels if label):
            return None
        first_column = len(text_columns)
        frame = pd.DataFrame(
            values[:, first_column:],
            index=pd.Index(self._body_line_numbers, name="line"),
            columns=range(first_column, len(self.header)),
            copy=False,
        )
        if text_columns:
            frame.insert(0, 0, np.array(row_labels, object))
        return frame

    def _parse_from_memory(self, text_columns: Collection[int]) -> pd.DataFrame:
        """Parse every row of the body, including empty ones. Raise for one that is too long."""
        column_count = len(self.header)
        if self._body_offset == len(self.source.data):
            empty_frame = pd.DataFrame(np.empty((0, column_count)), pd.RangeIndex(0, name="line"))
            return empty_frame.astype(dict.fromkeys(text_columns, object))
        dtypes = dict.fromkeys(self._find_ambiguous_columns(text_columns), object)
        field_count = max(column_count, *map(len, self.sample_rows))
        if self.separator == " ":
            field_count += 1  # pandas reads a space at the end of a line as one more field.
        try:
            frame = self._read_csv(field_count, dtypes)
        except pd.errors.ParserError:
            # A row below the sample has more fields, which is valid if those are empty.
            line_numbers, field_counts = self._measure_rows()
            self._check_no_extra_fields()
            try:
                frame = self._read_csv(max(field_count, field_counts.max() + 1), dtypes)
            except pd.errors.ParserError:
                raise build_unclosed_quote_error(line_numbers[-1]) from None
        line_numbers = self._body_line_numbers
        if len(line_numbers) != len(frame):
            # A quoted field spans several lines.
            line_numbers, _ = self._measure_rows()
        if len(line_numbers) != len(frame):
            raise GraphError("the table has unbalanced quotes. Quote only entire cells.")
        frame.index = pd.Index(line_numbers, name="line")
        if len(frame.columns) == column_count:
            return frame
        extra_columns = frame.columns.difference(range(column_count))
        if frame[extra_columns].notna().any(axis=None):
            self._check_no_extra_fields()
        return frame.drop(columns=extra_columns)

    def _measure_rows(self, *, ignore_trailing_empty: bool = False) -> tuple[Array, Array]:
        """Return the line number and the field count of each row of the body.

        This loops in Python, so it is called only for irregular tables.
        """
        line_numbers = []
        field_counts = []
        for line_number, row in iter_records(self.source.iter_lines(), self.separator):
            if line_number < self.body_line:
                continue
            while ignore_trailing_empty and row and not row[-1].strip():
                row.pop()
            if any(map(str.strip, row[: self.leading_empty_columns])):
                raise GraphError(
                    f"line {line_number} has text to the left of the table. Remove it."
                )
            line_numbers.append(line_number)
            field_counts.append(len(row) - self.leading_empty_columns)
        return np.array(line_numbers, np.intp), np.array(field_counts, np.intp)

    def _check_no_extra_fields(self) -> None:
        """Raise if a row has a non-empty field outside the columns of the header."""
        line_numbers, field_counts = self._measure_rows(ignore_trailing_empty=True)
        row = find_first_true(field_counts > len(self.header))
        if row is not None:
            hint = f"Name every column, and quote a cell that contains {self.separator!r}."
            raise self._build_field_count_error(line_numbers[row], field_counts[row], hint)

    def _build_field_count_error(self, line_number: int, field_count: int, hint: str) -> GraphError:
        noun = "cell" if field_count == 1 else "cells"
        return GraphError(
            f"line {line_number} has {field_count:,} {noun}, but the table that starts on line "
            f"{self.header_line} has {len(self.header):,} columns. {hint}"
        )

    def _convert_non_numeric_columns(
        self, frame: pd.DataFrame, text_columns: Collection[int]
    ) -> pd.DataFrame:
        """Parse the value columns that pandas left as text, such as those with decimal commas."""
        columns = [
            i
            for i, dtype in zip(frame.columns, frame.dtypes, strict=True)
            if dtype.kind not in "iufb" and i not in text_columns
        ]
        if not columns:
            return frame
        fields = frame[columns].to_numpy(object)
        codes, unique_fields = pd.factorize(fields.ravel())
        is_partly_parsed = any(not isinstance(field, str) for field in unique_fields)
        if is_partly_parsed or has_comma_number(unique_fields):
            # What pandas read as a decimal point in other columns may separate thousands.
            columns = [i for i in frame if i not in text_columns]
            fields = self._parse_from_memory(frame.columns)[columns].to_numpy(object)
            codes, unique_fields = pd.factorize(fields.ravel())

        def find_line_number(field: str) -> int:
            row_has_field = (fields == field).any(axis=1)
            return int(frame.index[row_has_field.argmax()])

        value_by_field = parse_fields(unique_fields, self.separator, find_line_number)
        # An empty field has the code -1, which selects the NaN.
        unique_values = np.array([*value_by_field.values(), np.nan], object)
        values = unique_values[codes].reshape(fields.shape)
        converted = pd.DataFrame(values, frame.index, columns, dtype=object).infer_objects()
        return pd.concat([frame.drop(columns=columns), converted], axis=1).sort_index(axis=1)

    def _build_label_column(self, column: pd.Series, spellings: dict[str, str]) -> pd.Categorical:
        """Return the cleaned labels of `column`, merging those that differ only in Unicode form.

        `spellings` maps each normalized label to its first spelling, and is updated in place.
        """
        codes, unique_fields = pd.factorize(column)
        categories = unique_fields.tolist()
        if not self.source.data.isascii() or re.search(r"[\s']", "".join(categories)):
            cleaned_labels = [
                spellings.setdefault(normalize_unicode(label), label) or None
                for label in map(clean_label, categories)
            ]
            merged_codes, unique_labels = pd.factorize(np.array(cleaned_labels, object))
            # The appended element preserves the code -1 of an empty field.
            codes = np.append(merged_codes, -1)[codes]
            categories = unique_labels.tolist()
        return pd.Categorical.from_codes(codes, pd.Index(categories, object), validate=False)

    def _drop_empty_rows(self, frame: pd.DataFrame, min_field_count: int) -> pd.DataFrame:
        """Drop the empty rows of `frame`. Raise if another row has too few fields."""
        lacks_last_field = frame.iloc[:, -1].isna().to_numpy()
        if not lacks_last_field.any():
            return frame
        is_empty = lacks_last_field & frame.isna().all(axis=1).to_numpy()
        if (lacks_last_field & ~is_empty).any():
            line_numbers, field_counts = self._measure_rows()
            required_counts = np.full(len(line_numbers), min_field_count)
            if not self.source.data.endswith(b"\n"):
                required_counts[-1] = len(self.header)
            row = find_first_true((field_counts < required_counts) & ~is_empty)
            if row is not None:
                hint = "If the file is cut off, save it again; if the line is a note, remove it."
                raise self._build_field_count_error(line_numbers[row], field_counts[row], hint)
        return frame[~is_empty] if is_empty.any() else frame


def _read_first_rows(source: TextSource, separator: str) -> tuple[list[int], list[list[str]]]:
    """Return the line numbers and the stripped fields of the first non-empty rows."""
    line_numbers = []
    rows = []
    for line_number, raw_row in iter_records(source.iter_lines(), separator):
        row = list(map(str.strip, raw_row))
        if any(row):
            line_numbers.append(line_number)
            rows.append(row)
        if len(rows) == _SAMPLE_ROW_COUNT:
            break
    if not rows:
        raise GraphError("the table is empty.")
    return line_numbers, rows


def _parse_header(header_row: list[str], sample_rows: list[list[str]]) -> list[Any]:
    """Return the value of `DelimitedTable.header` for the fields `header_row`."""
    header: list[Any] = [clean_label(field) for field in header_row]
    # pandas gives this name to an empty corner, and writes it when the table is saved again.
    if header[0] == "Unnamed: 0":
        header[0] = ""
    longer_rows = [row for row in sample_rows if len(row) == len(header) + 1]
    has_row_names = 2 * len(longer_rows) > len(sample_rows) and any(row[-1] for row in longer_rows)
    if header[0] and has_row_names:
        header.insert(0, None)
    while header and header[-1] == "":
        header.pop()
    return header
