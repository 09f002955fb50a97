"""Convert the entries of an adjacency table to an array of numbers or mark strings.

A missing entry outside the diagonal is ambiguous. It is interpreted by the first rule that applies:

1. Among mark strings, it is no edge.
2. Under a LiNGAM convention with explicit zeros, it is a code of that convention and remains NaN.
3. Among edge scores, it is a pair without a score and remains NaN.
4. If the table also represents "no edge" in another way, it may be a lost value and is an error.
5. Otherwise, it is no edge and becomes 0.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from graph_accessor.core import marks
from graph_accessor.io.options import ReadOptions
from graph_accessor.io.tabular.delimited import DelimitedTable
from graph_accessor.io.tabular.number_parsing import cast_integral_floats
from graph_accessor.utils.arrays import is_not_close
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_labels, format_value
from graph_accessor.utils.types import Array

# On the diagonal, these denote a missing value.
DASHES = ("-", "–", "—")


@dataclass(frozen=True, kw_only=True)
class EntryParser:
    """The entries of an adjacency table, with the context that is needed to interpret them.

    Attributes
    ----------
    table
        The table, which is parsed again to distinguish an empty field from one such as 'NA'.
    frame
        The entries as `table.read_frame` returns them, without row labels or totals.
    column_names
        The name of each column of `frame` in error messages.
    diagonal_columns
        For each row, the index of the column of the same node, or -1 if there is none.
    options
        The arguments of `ga.read`.
    """

    table: DelimitedTable
    frame: pd.DataFrame
    column_names: list[str]
    diagonal_columns: Array
    options: ReadOptions

    @property
    def _diagonal(self) -> tuple[Array, Array]:
        """The row indices and the column indices of the entries that represent self-loops."""
        has_column = self.diagonal_columns >= 0
        return has_column.nonzero()[0], self.diagonal_columns[has_column]

    def parse_entries(self) -> Array:
        """Return an array with the shape of `frame`. It has the object dtype if there are marks."""
        dtype_kinds = {dtype.kind for dtype in set(self.frame.dtypes)}
        entries: Array
        if dtype_kinds <= set("ib"):
            entries = self.frame.to_numpy(np.int64 if "b" in dtype_kinds else None)
            return _normalize_integer_dtype(entries)
        if dtype_kinds <= set("iufb"):
            entries = self.frame.to_numpy(float)
        else:
            entries = self._parse_object_entries()
            if entries.dtype == object:
                return entries
        if np.isfinite(entries).all():
            # The first row is a cheap test of whether the matrix may be binary.
            if np.isin(entries[:1], (0, 1)).all():
                return _normalize_integer_dtype(cast_integral_floats(entries))
            return entries
        self._raise_if_any_entry(np.isinf(entries), ". Replace it by a finite number.")
        return self._resolve_missing_entries(entries)

    def _parse_object_entries(self) -> Array:
        """Return an object array if there are mark strings, and a float array otherwise."""
        entries: Array = self.frame.to_numpy(object, copy=True)
        diagonal = self._diagonal
        entries[diagonal] = [np.nan if entry in DASHES else entry for entry in entries[diagonal]]
        codes, unique_entries = pd.factorize(entries.ravel())
        codes = codes.reshape(entries.shape)
        is_unknown = [
            isinstance(entry, str) and entry not in marks.CODE_BY_STRING for entry in unique_entries
        ]
        valid_marks = format_labels(marks.MARK_STRINGS[1:], len(marks.MARK_STRINGS))
        # A missing entry has the code -1, which selects the appended element.
        self._raise_if_any_entry(
            np.array([*is_unknown, False])[codes],
            f", which is neither a number nor one of the marks {valid_marks}.",
        )
        if not any(isinstance(entry, str) for entry in unique_entries):
            return entries.astype(float)
        entries[codes < 0] = ""
        return entries

    def _resolve_missing_entries(self, entries: Array) -> Array:
        """Apply rules 2 to 5 of the module docstring to the NaNs in the float array `entries`."""
        diagonal = self._diagonal
        is_missing: Array = np.isnan(entries)
        is_missing[diagonal] = False
        is_zero: Array = entries == 0
        if "lingam" in (self.options.convention or "") and is_zero.any():
            filled_entries: Array = np.nan_to_num(entries)
            return np.where(is_missing, np.nan, filled_entries)
        if is_missing.any():
            is_zero[diagonal] = False
            has_zeros = bool(is_zero.any())
            is_explicit_na = is_missing & self._find_non_empty_fields()
            has_empty_fields = bool((is_explicit_na != is_missing).any())
            if self._are_edge_scores(entries, has_zeros, has_empty_fields):
                return entries
            if has_zeros or has_empty_fields:
                self._raise_if_any_entry(
                    is_missing if has_zeros else is_explicit_na,
                    f", while other cells are {'0' if has_zeros else 'empty'}, so it may be a lost "
                    "value. Write 0 for no edge. If the matrix is LiNGAM's, where a pair of "
                    "missing values denotes a latent common cause, pass convention='lingam'.",
                )
        return _normalize_integer_dtype(cast_integral_floats(np.nan_to_num(entries)))

    def _are_edge_scores(self, entries: Array, has_zeros: bool, has_empty_fields: bool) -> bool:
        """Return whether `entries`, of which some are missing, are edge scores.

        They are if a pair has two different nonzero values. Without zeros, they also are if the
        matrix is symmetric, or if every missing entry is explicit, such as 'NA'. `has_zeros` and
        `has_empty_fields` refer to the entries outside the diagonal.
        """
        is_weighted = ((abs(entries) > 0) & (entries != 1)).any()
        if not is_weighted or self.options.two_way is not None:
            return False
        square: Array = entries[np.ix_(*self._diagonal)]
        has_unequal_pair = is_not_close(square, square.T) & (square != 0) & (square.T != 0)
        if has_unequal_pair.any():
            return True
        if has_zeros:
            return False
        return not has_empty_fields or np.array_equal(square, square.T, equal_nan=True)

    def _find_non_empty_fields(self) -> Array:
        """Return a mask of the entries that have any text in the file, even if it is 'NA'."""
        table = self.table
        if self.frame.index[0] == table.header_line:
            table = table.to_headerless_table()
        fields = table.read_frame(range(len(table.header)))
        return np.asarray(fields.loc[self.frame.index, self.frame.columns].notna())

    def _raise_if_any_entry(self, is_invalid: Array, message_suffix: str) -> None:
        """Raise for the first entry in the mask `is_invalid`, with its line, value and column."""
        if not is_invalid.any():
            return
        row, column = np.unravel_index(is_invalid.argmax(), is_invalid.shape)
        entry = self.frame.iat[row, column]
        entry_text = "no value" if pd.isna(entry) else format_value(entry)
        raise GraphError(
            f"line {self.frame.index[row]} has {entry_text} in column "
            f"{self.column_names[column]}{message_suffix}"
        )


def _normalize_integer_dtype(entries: Array) -> Array:
    """Cast integers to the dtype of `ga.from_edges`: int8 if all are 0 or 1, or else int64."""
    if entries.dtype.kind != "i":
        return entries
    is_binary = entries.min(initial=0) == 0 and entries.max(initial=0) <= 1
    return entries.astype(np.int8 if is_binary else np.int64, copy=False)
