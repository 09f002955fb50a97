"""Decide whether a word such as 'None' or 'NA' in a data table is a level or a missing value."""

from collections.abc import Collection

import pandas as pd

from graph_accessor.io.tabular.delimited import DelimitedTable
from graph_accessor.io.tabular.number_parsing import MISSING_VALUE_STRINGS
from graph_accessor.utils.errors import GraphError, emit_warning
from graph_accessor.utils.messages import format_labels, format_value

# Levels such as 0, 1, 2 and '3+' are categories. More distinct numbers than this are measurements.
MAX_NUMERIC_LEVELS = 10
# Programs write these for missing values, and they name no category.
_ALWAYS_MISSING = frozenset({"", "NaN", "nan", "#N/A", "<NA>"})
_AMBIGUOUS_WORDS = frozenset(MISSING_VALUE_STRINGS) - _ALWAYS_MISSING


def resolve_missing_words(
    frame: pd.DataFrame, table: DelimitedTable, missing_words: Collection[str] | None
) -> pd.DataFrame:
    """Return `frame` with the words that are levels in place of their missing values.

    `frame` is the parsed body of `table`, in which every word of `MISSING_VALUE_STRINGS` is NaN.
    `missing_words` are the cells that the user declared missing. If it is None, the file decides,
    and a word that has two possible meanings raises GraphError.
    """
    if not (missing_words or any(word.encode() in table.source.data for word in _AMBIGUOUS_WORDS)):
        return frame
    fields = table.read_frame(frame.columns.tolist())
    # A row that has only such words was dropped from `frame` as empty.
    is_word = fields.isin(_AMBIGUOUS_WORDS)
    has_only_words = (is_word | fields.isna()).all(axis=1)
    fields = fields[fields.index.isin(frame.index) | has_only_words]
    frame = frame.reindex(fields.index)
    if missing_words:
        frame = frame.mask(fields.isin(missing_words)).infer_objects()

    words_by_column = {
        i: _AMBIGUOUS_WORDS.intersection(fields[i].unique()).difference(missing_words or ())
        for i in frame.columns
        if table.header[i]
    }
    candidates_by_column = {
        i: _select_possible_levels(frame[i], words) for i, words in words_by_column.items() if words
    }
    # For each word that cannot be a level of some column, the name of that column.
    column_by_missing_word = {
        word: table.header[i]
        for i, candidates in candidates_by_column.items()
        for word in words_by_column[i] - candidates
    }
    for i, candidates in candidates_by_column.items():
        levels = [
            word
            for word in sorted(candidates)
            if missing_words is not None
            or _is_level(word, frame[i], table, column_by_missing_word.get(word))
        ]
        if levels:
            frame[i] = (
                frame[i].astype(object).mask(fields[i].isin(levels), fields[i].astype(object))
            )
    return frame


def _list_text_values(column: pd.Series) -> list[str]:
    return [value for value in column.unique() if isinstance(value, str)]


def _select_possible_levels(column: pd.Series, words: frozenset[str]) -> frozenset[str]:
    """Return the `words` that may be levels of `column`: any among text, 'None' among counts."""
    if _list_text_values(column):
        return words
    if column.dtype.kind != "f":
        return frozenset()
    numbers = column.dropna().unique()
    has_counts = 0 < len(numbers) <= MAX_NUMERIC_LEVELS and all(map(float.is_integer, numbers))
    return words & {"None"} if has_counts else frozenset()


def _is_unquoted_among_quoted(word: str, texts: list[str], table: DelimitedTable) -> bool:
    """Return whether the file quotes plain `texts` but never `word`, as R does."""
    data = table.source.data
    plain_text = next(
        (text for text in texts if not {table.separator, '"', "\n"} & set(text)), None
    )
    if plain_text is None:
        return False
    return f'"{plain_text}"'.encode() in data and f'"{word}"'.encode() not in data


def _is_level(
    word: str, column: pd.Series, table: DelimitedTable, numeric_column_name: str | None
) -> bool:
    """Return whether `word` is a level of `column`. Raise GraphError if the file does not decide.

    `numeric_column_name` names a column in which `word` is a missing number, if there is one.
    """
    name = format_value(table.header[column.name])
    texts = _list_text_values(column)
    if _is_unquoted_among_quoted(word, texts, table):
        return False
    if texts and numeric_column_name is None:
        if word != "None":
            emit_warning(
                f"{word!r} is read as a level of column {name}, like {format_labels(texts, 3)}. If "
                f"it denotes a missing value, pass --missing {word}."
            )
        return True
    if not texts and numeric_column_name is not None:
        return False
    reason = (
        f"it is a missing number in column {format_value(numeric_column_name)}"
        if texts
        else "the other values are a few integers"
    )
    raise GraphError(
        f"{word!r} in column {name} may be a level or a missing value, since {reason}. Pass "
        f'--missing {word} if it is missing, or --missing "" if it is a level.'
    )
