"""Handle the levels of a text column that are different spellings of the same text."""

from collections import defaultdict
from collections.abc import Iterable

import pandas as pd

from graph_accessor.io.label_text import normalize_unicode
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_labels, format_value


def _list_text_levels(values: Iterable[object]) -> list[str]:
    """Return the strings among `values`, with those in normal form first, and otherwise sorted."""
    texts = [value for value in values if isinstance(value, str)]
    return sorted(texts, key=lambda text: (text != normalize_unicode(text), text))


def merge_unicode_forms(series: pd.Series, known_levels: Iterable[object] = ()) -> pd.Series:
    """Give one spelling to the strings in `series` that differ only in Unicode form.

    It is the spelling in `known_levels` if there is one, and otherwise one that `series` has.
    """
    if series.dtype.kind != "O":
        return series
    levels = _list_text_levels(series.unique())
    spelling_by_normal_form: dict[str, str] = {}
    for level in [*_list_text_levels(known_levels), *levels]:
        spelling_by_normal_form.setdefault(normalize_unicode(level), level)
    replacements = {
        level: spelling
        for level in levels
        if (spelling := spelling_by_normal_form[normalize_unicode(level)]) != level
    }
    if not replacements:
        return series
    merged = series.astype(object).replace(replacements)
    is_categorical = isinstance(series.dtype, pd.CategoricalDtype)
    if is_categorical and not set(replacements.values()).issubset(series.dtype.categories):
        return merged
    return merged.astype(series.dtype)


def check_distinct_spellings(series: pd.Series) -> None:
    """Raise GraphError if levels differ only in letter case or outer spaces.

    They may be distinct, as the genotypes 'AA' and 'aa' are. A categorical dtype declares that.
    """
    if series.dtype.kind != "O" or isinstance(series.dtype, pd.CategoricalDtype):
        return
    spellings_by_key = defaultdict(list)
    for level in _list_text_levels(series.unique()):
        spellings_by_key[normalize_unicode(level.strip().casefold())].append(level)
    for spellings in spellings_by_key.values():
        if len(spellings) > 1:
            raise GraphError(
                f"column {format_value(series.name)} has the levels {format_labels(spellings)}, "
                "which differ only in letter case or outer spaces. If they are one level, merge "
                "them with .str.strip().str.casefold(). If they are distinct, declare that with "
                ".astype('category'), or with the option --discrete of the command check."
            )
