"""Decode and encode the adjacency matrices of other tools.

A convention specifies whether the rows are the causes or the effects, and which pair of mirrored
entries represents each mark. The package's own convention is "row-to-column".
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from graph_accessor.core import marks
from graph_accessor.core.batch import GraphBatch
from graph_accessor.core.dense_conversion import (
    MARK_CODE_DTYPE,
    decode_marks,
    to_dense,
    to_mark_matrix,
    to_weight_matrix,
)
from graph_accessor.core.options import Values
from graph_accessor.core.preconditions import raise_first_failure
from graph_accessor.labeled.graph import LabeledGraph
from graph_accessor.utils.arrays import find_first_true
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_labels, format_value
from graph_accessor.utils.types import Array
from graph_accessor.utils.validation import check_option

_BINARY_CODES = {"-->": (1, 0), "---": (1, 1), "loop": (1, 1)}


@dataclass(frozen=True, kw_only=True)
class Convention:
    """How a tool represents a graph as a matrix.

    Attributes
    ----------
    rows_are_effects
        Whether the matrix is transposed. It is None if the entries are endpoint codes, so that
        neither axis holds the causes.
    codes
        For each mark of an edge from a to b, and for "loop", the entries [a, b] and [b, a] after
        any transposition. It is empty if the entries need no decoding.
    weight_support
        Whether other numbers are invalid ("no"), are read as weights ("read"), or are both read
        and written ("yes").
    alternative_code
        A mark with a second pair of entries, which is read but never written.
    lag_axis
        The axis of the lags in the tool's 3-D array, or None if it has no such array.
    first_lag
        The lag at index 0 of that axis.
    """

    rows_are_effects: bool | None
    codes: Mapping[str, tuple[float, float]] = frozendict()
    weight_support: Literal["no", "read", "yes"] = "no"
    alternative_code: tuple[str, tuple[int, int]] | None = None
    lag_axis: int | None = None
    first_lag: int = 0


CONVENTIONS = {
    "row-to-column": Convention(rows_are_effects=False, weight_support="yes"),
    "column-to-row": Convention(rows_are_effects=True, weight_support="yes"),
    "cadimulc": Convention(rows_are_effects=True, codes=_BINARY_CODES, weight_support="read"),
    "lingam": Convention(
        rows_are_effects=True,
        codes={"-->": (1, 0), "<->": (np.nan, np.nan), "loop": (1, 1)},
        weight_support="yes",
    ),
    "parce-lingam": Convention(
        rows_are_effects=True,
        codes={"-->": (1, 0), "o-o": (np.nan, np.nan), "loop": (1, 1)},
        weight_support="yes",
    ),
    "causal-learn": Convention(
        rows_are_effects=None,
        codes={
            "-->": (-1, 1),
            "---": (-1, -1),
            "<->": (1, 1),
            "o->": (2, 1),
            "o-o": (2, 2),
            "--o": (-1, 2),
            "+->": (4, 5),
        },
    ),
    "gcastle": Convention(
        rows_are_effects=False,
        codes=_BINARY_CODES,
        weight_support="read",
        alternative_code=("---", (-1, 0)),
    ),
    "bnlearn": Convention(rows_are_effects=False, codes=_BINARY_CODES),
    "pcalg-cpdag": Convention(rows_are_effects=True, codes=_BINARY_CODES),
    "pcalg-pag": Convention(
        rows_are_effects=None,
        codes={
            "-->": (2, 3),
            "---": (3, 3),
            "<->": (2, 2),
            "o->": (2, 1),
            "o-o": (1, 1),
            "--o": (1, 3),
        },
    ),
    "gadjid": Convention(
        rows_are_effects=False,
        codes={"-->": (1, 0), "---": (2, 2)},
        alternative_code=("---", (2, 0)),
    ),
    "dynotears": Convention(rows_are_effects=False, weight_support="yes"),
    "tigramite": Convention(rows_are_effects=False, lag_axis=2),
    "varlingam": Convention(
        rows_are_effects=True,
        codes={"-->": (1, 0), "loop": (1, 1)},
        weight_support="yes",
        lag_axis=0,
    ),
    "statsmodels": Convention(
        rows_are_effects=True,
        codes={"-->": (1, 0), "loop": (1, 1)},
        weight_support="yes",
        lag_axis=0,
        first_lag=1,
    ),
}


def get_convention(name: str) -> Convention:
    """Return the convention `name`. Raise `GraphError` if there is none."""
    check_option("convention", name, CONVENTIONS)
    return CONVENTIONS[name]


def require_convention(name: str | None) -> str:
    """Return `name`, the convention of an unlabeled array. Raise if it is None."""
    if name is None:
        raise GraphError(
            "an unlabeled array does not specify whether its rows or its columns are the causes. "
            f"Add convention=, one of {format_labels(CONVENTIONS, len(CONVENTIONS))}."
        )
    return name


def _get_mark_code(mark: str) -> int:
    """Return the internal code of a key of `Convention.codes`."""
    return marks.SELF_LOOP if mark == "loop" else marks.CODE_BY_STRING[mark]


def decode_matrix(matrix: Array, nodes: pd.Index, name: str, values: Values = "mark") -> Array:
    """Convert `matrix` from the convention `name` to "row-to-column".

    Both have the shape (..., node_count, node_count), and the result may be a view. `nodes` are the
    labels for error messages. `values` selects marks or weights if the matrix has both.
    """
    convention = get_convention(name)
    if convention.rows_are_effects:
        matrix = matrix.swapaxes(-1, -2)
    if not convention.codes:
        return matrix
    if matrix.dtype.kind not in "biuf":
        try:
            matrix = np.where(pd.isna(matrix), np.nan, matrix).astype(float)
        except (TypeError, ValueError) as error:
            raise GraphError(
                f"convention={name!r} requires a matrix of numbers ({error}). Marks such as '-->' "
                "need no convention, or 'row-to-column' in an unlabeled array."
            ) from None
    if convention.weight_support == "yes":
        return _decode_lingam(matrix, values, "o-o" if "o-o" in convention.codes else "<->")
    if convention.weight_support == "read":
        # The binary codes are those of "row-to-column", so only an alternative needs decoding.
        if convention.alternative_code is None:
            return matrix
        if not np.isin(matrix, (-1, 0, 1)).all():
            return matrix
    return _decode_codes(matrix, nodes, name)


def _decode_lingam(matrix: Array, values: Values, nan_mark: str) -> Array:
    """Decode a weight matrix in which NaN in both directions is an edge with the mark `nan_mark`.

    If there is such an edge, return mark strings, or with `values="weight"` the weights without it.
    """
    is_nan: Array = np.isnan(matrix)
    is_off_diagonal: Array = ~np.eye(matrix.shape[-1], dtype=bool)
    is_nan_pair: Array = is_nan & is_nan.swapaxes(-1, -2) & is_off_diagonal
    if not is_nan_pair.any():
        return matrix
    weights: Array = np.where(is_nan_pair, 0, matrix)
    if values == "weight" or not np.isfinite(weights).all():
        return weights
    is_edge: Array = weights != 0
    entries: Array = np.where(is_edge, weights.astype(object), "")
    # Weights in both directions remain numbers, so that they are edge scores as without the NaN.
    is_one_way: Array = is_edge & ~is_edge.swapaxes(-1, -2)
    entries[is_one_way] = "-->"
    entries[is_one_way.swapaxes(-1, -2)] = "<--"
    entries[is_nan_pair] = nan_mark
    return entries


def _decode_codes(matrix: Array, nodes: pd.Index, name: str) -> Array:
    """Decode each pair of mirrored entries by the codes of the convention `name`.

    Return a binary int8 matrix if that can represent all marks, and otherwise one of mark codes.
    """
    convention = CONVENTIONS[name]
    is_nonzero = matrix != 0
    *graph_indices, sources, targets = (is_nonzero | is_nonzero.swapaxes(-1, -2)).nonzero()
    forward = matrix[*graph_indices, sources, targets]
    backward = matrix[*graph_indices, targets, sources]
    is_loop = sources == targets
    readable_codes = list(convention.codes.items())
    if convention.alternative_code is not None:
        readable_codes.append(convention.alternative_code)
    edge_marks = np.zeros(len(sources), np.uint8)
    for mark, (forward_entry, backward_entry) in readable_codes:
        code = _get_mark_code(mark)
        is_eligible = is_loop if mark == "loop" else ~is_loop
        edge_marks[is_eligible & (forward == forward_entry) & (backward == backward_entry)] = code
        is_reversed = is_eligible & (forward == backward_entry) & (backward == forward_entry)
        edge_marks[is_reversed] = marks.REVERSED_MARK[code]
    if name == "gcastle":
        edge_marks[~is_loop & (forward == -1) & (backward == -1)] = marks.UNDIRECTED
    invalid_index = find_first_true(edge_marks == marks.NONE)
    if invalid_index is not None:
        row, column = sources[invalid_index], targets[invalid_index]
        if convention.rows_are_effects:
            row, column = column, row
        valid_codes = format_labels(
            f"{mark} is {entries[0]}/{entries[1]}" for mark, entries in convention.codes.items()
        )
        raise GraphError(
            f"{format_value(forward[invalid_index])} at [{format_value(nodes[row])}, "
            f"{format_value(nodes[column])}] with {format_value(backward[invalid_index])} in the "
            f"transposed entry is not a valid edge of convention={name!r}, where {valid_codes}. "
            "Check which tool wrote the matrix."
        )
    mark_matrix: Array = np.zeros(matrix.shape, np.uint8)
    mark_matrix[*graph_indices, sources, targets] = edge_marks
    is_self_loop: Array = mark_matrix == marks.SELF_LOOP
    if marks.REQUIRES_MARK_STRING[edge_marks].any():
        mark_matrix[is_self_loop] = marks.FORWARD
        return mark_matrix.view(MARK_CODE_DTYPE)
    # The lowest bit is set in the codes of --> and ---, but not in that of <--.
    adjacency: Array = (mark_matrix & 1) | is_self_loop
    return adjacency.view(np.int8)


def graph_to_numpy(graph: LabeledGraph, name: str) -> Array:
    """Return `graph` as an array in the convention `name`.

    Stack dims come first. A lag axis comes last, as in a DataArray, unless the convention specifies
    its position. Raise `GraphError` if the convention cannot represent the graph.
    """
    convention = get_convention(name)
    if name == "dynotears":
        raise GraphError("convention='dynotears' can only be read. Use 'tigramite' or 'varlingam'.")
    has_nonzero_lags = graph.lags is not None and graph.lags.any()
    if has_nonzero_lags and convention.codes and convention.lag_axis is None:
        raise GraphError(
            f"the graph has lags, which convention={name!r} cannot hold. Use "
            ".causal.collapse_lags() first, or 'tigramite', 'varlingam' or 'row-to-column'."
        )
    batch = graph.to_batch()
    if batch.is_missing.any():
        raise GraphError(
            "the stack has missing runs, which an array cannot represent. Drop them first."
        )
    # The shape is (*stack_shape, lag_count, node_count, node_count).
    array = encode_matrix(batch, name).reshape(*graph.sizes.values(), *graph.matrix_shape)
    if convention.lag_axis is not None:
        # These tools use the index along the axis as the lag, so absent lags need empty matrices.
        lags = batch.lag_values
        padded = np.zeros((*array.shape[:-3], lags.max() + 1, *array.shape[-2:]), array.dtype)
        padded[..., lags, :, :] = array
        if convention.first_lag and padded[..., 0, :, :].any():
            raise GraphError(
                f"the graph has edges at lag 0, which convention={name!r} cannot hold. Use "
                "'varlingam'."
            )
        return np.moveaxis(padded[..., convention.first_lag :, :, :], -3, convention.lag_axis - 3)
    has_lag_dim = graph.lags is not None and "lag" not in graph.coords
    return np.moveaxis(array, -3, -1) if has_lag_dim else array[..., 0, :, :]


def encode_matrix(batch: GraphBatch, name: str) -> Array:
    """Return `batch` in the convention `name`. Raise if that cannot represent it.

    The result is C-contiguous, with the shape (graph_count, lag_count, node_count, node_count).
    """
    convention = get_convention(name)
    if convention.codes:
        matrix = _encode_codes(batch, name)
    elif name == "tigramite":
        _check_supported_marks(batch, marks.build_mark_mask("<=> loop"), name)
        _check_unweighted(batch, name)
        matrix = marks.STRING_BY_CODE.astype("U3")[to_mark_matrix(batch)]
    else:
        matrix = decode_marks(to_dense(batch, prefer_weights=True))
    if convention.rows_are_effects:
        matrix = matrix.swapaxes(-1, -2)
    return np.array(matrix, order="C")


def _encode_codes(batch: GraphBatch, name: str) -> Array:
    """Return the entries of `batch` by the codes of the convention `name`, not yet transposed."""
    convention = CONVENTIONS[name]
    entry_by_code: Array = np.zeros(marks.CODE_COUNT)
    is_supported = np.arange(marks.CODE_COUNT) == marks.NONE
    for mark, (forward_entry, backward_entry) in convention.codes.items():
        code = _get_mark_code(mark)
        reversed_code = marks.REVERSED_MARK[code]
        entry_by_code[code] = forward_entry
        entry_by_code[reversed_code] = backward_entry
        is_supported[code] = True
        is_supported[reversed_code] = True
    _check_supported_marks(batch, ~is_supported, name)
    mark_matrix = to_mark_matrix(batch)
    if convention.weight_support == "yes":
        entries: Array = entry_by_code[mark_matrix]
        return np.where(entries == 1, to_weight_matrix(batch), entries)
    _check_unweighted(batch, name)
    # gadjid accepts only int8.
    entry_by_code = entry_by_code.astype(np.int8 if name == "gadjid" else int)
    return np.asarray(entry_by_code[mark_matrix])


def _check_supported_marks(batch: GraphBatch, is_unsupported: Array, name: str) -> None:
    """Raise if `batch` has edge scores, or a mark whose code is in the mask `is_unsupported`."""
    raise_first_failure(batch.edge_score_failures)
    failures = batch.find_unsupported_marks(
        is_unsupported,
        f"which convention={name!r} cannot hold. Use one that supports that edge, or "
        "'row-to-column' for marks as strings.",
    )
    raise_first_failure(failures)


def _check_unweighted(batch: GraphBatch, name: str) -> None:
    if batch.is_weighted.any():
        raise GraphError(
            f"the graph has weights, which convention={name!r} cannot hold. Drop them first "
            "with .causal.threshold(0), or use 'row-to-column'."
        )
