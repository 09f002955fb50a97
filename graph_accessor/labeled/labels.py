"""Convert, validate and look up node labels.

Labels are held in a flat pandas Index, in which a tuple is one label. Lookups treat the integer 1
and the string '1' as the same label, since a file does not record which of them was meant.
"""

import re
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from contextlib import suppress
from itertools import chain
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from graph_accessor.utils.arrays import sort_unique
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import (
    format_labels,
    format_suggestion,
    format_value,
    join_truncated,
)
from graph_accessor.utils.types import Array

# One node label, or several.
type NodeSelection = Hashable | Iterable[Hashable]

# The recognized names of the cause axis and the effect axis.
AXIS_NAMES = (
    ("cause", "effect"),
    ("source", "target"),
    ("parent", "child"),
    ("from", "to"),
    ("regulator", "target"),
    ("tf", "target"),
)
# Further pairs, which are also common labels of nodes.
VARIABLE_ROLE_NAMES = (
    ("predictor", "response"),
    ("exposure", "outcome"),
    ("sender", "receiver"),
    ("independent", "dependent"),
)
ALL_AXIS_NAMES = (*AXIS_NAMES, *VARIABLE_ROLE_NAMES)
CAUSE_NAMES = frozenset(cause for cause, _ in ALL_AXIS_NAMES)
EFFECT_NAMES = frozenset(effect for _, effect in ALL_AXIS_NAMES)

# The qualifiers of a name, as in "region (to)" and "dependent variable".
_PARENTHESIZED_SUFFIX = re.compile(r"\((\w+)\)$")
_VARIABLE_SUFFIX = re.compile(r"[ _.]var(?:iable)?s?$")
# Punctuation within a label. Between digits it matters, since 'x1_1' is not 'x11'.
_SEPARATOR_BETWEEN_DIGITS = re.compile(r"(?<=\d)[\s_.-]+(?=\d)")
_SEPARATOR = re.compile(r"(?<=[^\W_])[\s_.-]+(?=[^\W_])")

# Every lag is below this bound, so that it fits in 32 bits.
LAG_BOUND = 2**31
_MAX_LABELS_IN_MESSAGE = 8


def normalize_name(name: object) -> str:
    """Return an axis or column name in lowercase and stripped, or "" if it is not a string."""
    return name.strip().lower() if isinstance(name, str) else ""


def normalize_endpoint_name(name: object) -> str:
    """Return `normalize_name(name)` without a qualifier: "Region (to)" gives "to"."""
    text = normalize_name(name)
    match = _PARENTHESIZED_SUFFIX.search(text)
    if match and match[1] in CAUSE_NAMES | EFFECT_NAMES:
        return match[1]
    return _VARIABLE_SUFFIX.sub("", text)


def find_name_pair[Name](
    names: Collection[Name], pairs: Sequence[tuple[str, str]]
) -> tuple[Name, Name] | None:
    """Return the cause and the effect among `names`, by the first of `pairs` that they contain.

    Names without a qualifier take precedence. Of several with the same meaning, the first is used.
    """
    for normalize in (normalize_name, normalize_endpoint_name):
        name_by_key: dict[str, Name] = {}
        for name in names:
            name_by_key.setdefault(normalize(name), name)
        for cause_key, effect_key in pairs:
            if cause_key in name_by_key and effect_key in name_by_key:
                return name_by_key[cause_key], name_by_key[effect_key]
    return None


def are_rows_effects(row_name: object, column_name: object) -> bool | None:
    """Return whether the axis names say that rows are effects; None if they do not decide it.

    One recognized name suffices. So do two names that differ only in a recognized pair of words,
    such as "to_node" and "from_node".
    """
    row_role = normalize_endpoint_name(row_name)
    column_role = normalize_endpoint_name(column_name)
    is_forward = row_role in CAUSE_NAMES or column_role in EFFECT_NAMES
    is_backward = row_role in EFFECT_NAMES or column_role in CAUSE_NAMES
    if is_forward != is_backward:
        return is_backward
    row_words = set(re.findall("[a-z]+", normalize_name(row_name)))
    column_words = set(re.findall("[a-z]+", normalize_name(column_name)))
    differing_words = (*(row_words - column_words), *(column_words - row_words))
    if len(row_words) == len(column_words) and differing_words in ALL_AXIS_NAMES:
        return False
    if len(row_words) == len(column_words) and differing_words[::-1] in ALL_AXIS_NAMES:
        return True
    return None


def to_label_index(labels: Any) -> pd.Index:
    """Convert an iterable of labels to a flat, unnamed index. A tuple stays one label."""
    if isinstance(labels, str) or not isinstance(labels, Iterable):
        raise GraphError(f"expected a list of labels, got {format_value(labels)}.")
    if isinstance(labels, pd.MultiIndex | pd.CategoricalIndex) or not isinstance(labels, pd.Index):
        values = labels.to_numpy() if isinstance(labels, xr.DataArray) else labels
        values = values.tolist() if hasattr(values, "tolist") else list(values)
        return pd.Index(values, tupleize_cols=False)
    return labels if labels.name is None else labels.rename(None)


def validate_labels(labels: Any, argument_name: str) -> pd.Index:
    """Return `labels` as an index. Raise GraphError if one is duplicated or missing.

    `argument_name`, such as "the truth" or "nodes=", is the subject of the error message.
    """
    index = to_label_index(labels)
    if not index.is_unique:
        duplicates = format_labels(index[index.duplicated()].unique())
        raise GraphError(
            f"{argument_name} has duplicate labels: {duplicates}. Give each node a unique label."
        )
    if index.hasnans:
        raise GraphError(
            f"{argument_name} has a missing label (NaN). If a node is called 'NA' or 'None', read "
            "the file with ga.read, which keeps labels as strings."
        )
    return index


def validate_lags(values: Any, argument_name: str) -> Array:
    """Return `values` as a 1-D integer array. Raise GraphError unless all are integers >= 0."""
    raw_lags = np.atleast_1d(values)
    lags = pd.to_numeric(raw_lags, errors="coerce") if raw_lags.dtype.kind in "OU" else raw_lags
    is_valid = np.zeros(len(lags), bool)
    if lags.dtype.kind in "iuf":
        is_valid = (lags >= 0) & (lags < LAG_BOUND) & (lags == np.round(lags))
    if not is_valid.all():
        raise GraphError(
            f"{argument_name} has the lag {format_value(raw_lags[~is_valid][0])}. A lag must be an "
            "integer k >= 0, for an edge from a(t-k) to b(t); negate lags that count backward."
        )
    return np.asarray(lags, np.intp)


def is_default_index(index: pd.Index) -> bool:
    """Return whether the labels are the integers 0, 1, 2, ... in order."""
    return bool(index.dtype.kind in "iu" and index.equals(pd.RangeIndex(len(index))))


def _convert_integers_to_strings(index: pd.Index) -> pd.Index:
    return to_label_index([str(label) if isinstance(label, Integral) else label for label in index])


def _to_list(index: pd.Index) -> list[Any]:
    """Return the labels as a list, without the overhead of `Index.tolist`."""
    values = index.array
    if isinstance(values, pd.arrays.ArrowStringArray):
        return list(values.__arrow_array__().to_pylist())
    return list(np.asarray(values).tolist())


def get_indexer(labels: pd.Index, within: pd.Index) -> Array:
    """Return the index of each of `labels` in the unique labels `within`, or -1 if it is absent.

    The integer 1 matches '1', unless `within` has both.
    """
    indices: Array = within.get_indexer(labels)
    is_absent = indices < 0
    if is_absent.any() and not labels.inferred_type == within.inferred_type == "string":
        within_strings = _convert_integers_to_strings(within)
        if within_strings.is_unique:
            string_indices = within_strings.get_indexer(_convert_integers_to_strings(labels))
            indices = np.where(is_absent, string_indices, indices)
    return indices


def compute_membership_mask(labels: pd.Index, within: pd.Index) -> Array:
    """Return `labels.isin(within)`, which pandas cannot compute for Arrow strings and tuples."""
    if within.dtype == object:
        labels = labels.astype(object)
    return np.asarray(labels.isin(within))


def get_indexer_or_raise(
    labels: Iterable[Hashable], nodes: pd.Index, argument_name: str = "the graph"
) -> Array:
    """Return the index of each of `labels` in `nodes`. Raise GraphError if one is absent."""
    index = to_label_index(labels)
    indices = get_indexer(index, nodes)
    if (indices < 0).any():
        unknown = _format_with_suggestions(index[indices < 0].unique(), nodes)
        raise GraphError(
            f"{argument_name} has no node {unknown}. Its nodes are {format_labels(nodes)}."
        )
    return indices


def find_permutation(labels: pd.Index, within: pd.Index) -> Array | None:
    """Return `get_indexer(labels, within)` if both hold the same labels, and otherwise None."""
    if len(labels) != len(within):
        return None
    # A dict is much faster than an Index for few labels, and no slower for many.
    index_by_label = dict(zip(_to_list(within), range(len(within)), strict=True))
    try:
        return np.fromiter(map(index_by_label.pop, _to_list(labels)), np.intp, len(labels))
    except KeyError:
        indices = get_indexer(labels, within)
    is_permutation = (indices >= 0).all() and np.bincount(indices).max(initial=0) <= 1
    return indices if is_permutation else None


def are_labels_equal(left: pd.Index, right: pd.Index) -> bool:
    """Return `left.equals(right)`, with shortcuts for shared arrays and for Arrow strings."""
    try:
        left_values = left.array
        right_values = right.array
    except ValueError:  # A MultiIndex has no single array.
        return bool(left.equals(right))
    if left_values is right_values:
        return True
    if type(left_values) is type(right_values) is pd.arrays.ArrowStringArray:
        return bool(left_values.equals(right_values))
    return bool(left.equals(right))


def _normalize_spelling(text: str) -> str:
    """Return `text` without case, outer whitespace and separators: "IL-6" gives "il6"."""
    text = text.strip().casefold()
    if text.isalnum():
        return text
    return _SEPARATOR.sub("", _SEPARATOR_BETWEEN_DIGITS.sub(":", text))


def find_case_collision(
    labels: pd.Index, other_labels: pd.Index, normalize: Callable[[str], str] = _normalize_spelling
) -> tuple[Hashable, Hashable] | None:
    """Return the first of `labels` that collides with one of `other_labels`, and that label.

    A label collides with the first of `other_labels` that has the same text after `normalize`,
    unless the two are equal. By default, case, outer whitespace and separators are ignored.
    """
    if labels.empty or other_labels.empty:
        return None

    def list_keys(index: pd.Index) -> list[str]:
        return [normalize(str(label)) for label in index.tolist()]

    other_by_key: dict[str, Hashable] = {}
    for key, other_label in zip(list_keys(other_labels), other_labels.tolist(), strict=True):
        other_by_key.setdefault(key, other_label)
    for key, label in zip(list_keys(labels), labels.tolist(), strict=True):
        if key in other_by_key and other_by_key[key] != label:
            return label, other_by_key[key]
    return None


def _format_with_suggestions(labels: pd.Index, candidates: pd.Index) -> str:
    """List the first `labels`, each with its closest match among `candidates` if there is one."""
    texts = [
        format_value(label) + format_suggestion(label, candidates)
        for label in labels[:_MAX_LABELS_IN_MESSAGE]
    ]
    return join_truncated(texts, _MAX_LABELS_IN_MESSAGE, total_count=len(labels))


def format_label_difference(left: pd.Index, right: pd.Index, names: tuple[str, str]) -> str:
    """Return two indented lines that list the labels that only `left` and only `right` have.

    `names` are the names of the two sides.
    """
    only_left = left[get_indexer(left, right) < 0]
    only_right = right[get_indexer(right, left) < 0]
    left_text = format_labels(only_left) or "none"
    right_text = _format_with_suggestions(only_right, only_left) or "none"
    left_heading = f"{names[0]}:"
    right_heading = f"{names[1]}:"
    width = max(len(left_heading), len(right_heading))
    return (
        f"  only in {left_heading:<{width}} {left_text}\n"
        f"  only in {right_heading:<{width}} {right_text}\n"
    )


def resolve_node_sets(selections: list[Any], nodes: pd.Index) -> tuple[Array, Array]:
    """Convert `selections`, each a label or an iterable of labels, to indices in `nodes`.

    A missing value selects no node, and so does "" unless it is a label.

    Returns
    -------
    node_indices
        The sorted, unique indices of each selection, concatenated.
    selection_indices
        For each of `node_indices`, the index of its selection.
    """
    index_by_label = dict(zip(_to_list(nodes), range(len(nodes)), strict=True))
    selection_count = len(selections)
    # In the most common case, every selection is one label.
    with suppress(KeyError, TypeError):
        indices = map(index_by_label.__getitem__, selections)
        return np.fromiter(indices, np.intp, selection_count), np.arange(selection_count)

    def to_label_list(selection: Any) -> list[Any]:
        if isinstance(selection, tuple) and selection in index_by_label:
            return [selection]
        if isinstance(selection, Iterable) and not isinstance(selection, str):
            return list(to_label_index(selection).tolist())
        is_empty = pd.isna(selection) or (selection == "" and selection not in index_by_label)
        return [] if is_empty else [selection]

    # Only an index of objects can have a tuple as a label.
    sequence_types = (list,) if nodes.dtype == object else (list, tuple)
    label_lists = [
        selection if type(selection) in sequence_types else to_label_list(selection)
        for selection in selections
    ]
    labels = list(chain.from_iterable(label_lists))
    try:
        node_indices = np.fromiter(map(index_by_label.__getitem__, labels), np.intp, len(labels))
    except KeyError, TypeError:
        node_indices = get_indexer_or_raise(labels, nodes)
    lengths = np.fromiter(map(len, label_lists), np.intp, selection_count)
    selection_indices = np.arange(selection_count).repeat(lengths)
    flat_keys = sort_unique(selection_indices * len(nodes) + node_indices)
    selection_indices, node_indices = np.divmod(flat_keys, max(len(nodes), 1))
    return node_indices, selection_indices


def resolve_node_set(selection: NodeSelection, nodes: pd.Index) -> Array:
    """Return the sorted, unique indices in `nodes` of one label or of several."""
    node_indices, _ = resolve_node_sets([selection], nodes)
    return node_indices
