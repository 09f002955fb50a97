"""Convert between batches and dense arrays shaped (graphs, lags, causes, effects).

A dense array has one of three kinds of entries:

Numbers
    Booleans, integers or floats. A nonzero entry is an arc, and NaN is a pair without a score.
Mark codes
    The codes of `marks`, viewed as `MARK_CODE_DTYPE` to distinguish them from numbers. They spare
    internal results the conversion to strings and back.
Strings or objects
    Mark strings such as "-->", with "" for no edge, possibly mixed with numbers.

A mark at lag 0 is written to both entries of its pair, reversed in the transposed one.
"""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from graph_accessor.core import marks
from graph_accessor.core.batch import GraphBatch, check_dense_node_limit
from graph_accessor.core.edge_array import EdgeArray, RectangleAxes
from graph_accessor.core.mark_matrix_batch import MarkMatrixBatch
from graph_accessor.core.preconditions import BatchGraphError
from graph_accessor.core.rectangular_matrix_batch import RectangularMatrixBatch
from graph_accessor.core.score_detection import is_fully_connected
from graph_accessor.core.square_matrix_batch import SquareMatrixBatch, format_other_entries
from graph_accessor.utils.arrays import indices_to_mask, invert_indices, is_not_close
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_labels
from graph_accessor.utils.types import Array

# One opaque byte, a dtype that no user's array has.
MARK_CODE_DTYPE = np.dtype("V1")
MAX_DENSE_ENTRIES = 1_000_000_000
# A matrix of up to this many nodes is small enough to pad, however few of them it had.
_MAX_NODES_TO_ALWAYS_PAD = 2000

_NUMERIC_DTYPE_KINDS = "biuf"
_STRING_OR_OBJECT_DTYPE_KINDS = "OUST"
# Results of `_parse_entry` that are not mark codes.
_INVALID_CODE = 254
_NAN_CODE = 255
_VALUE_BY_BOOLEAN_STRING = frozendict(true=1.0, false=0.0)
# The direction bits of the entries that are 1 in an unweighted adjacency matrix.
_NONZERO_ENTRY_BITS = marks.ARC_BITS | (np.arange(marks.CODE_COUNT) == marks.SELF_LOOP)


def check_dense_size(node_count: int, matrix_count: int = 1) -> None:
    """Raise GraphError if `matrix_count` square matrices would be too large to allocate."""
    check_dense_node_limit(node_count, "a matrix")
    if matrix_count > 1 and matrix_count * max(node_count, 1) ** 2 > MAX_DENSE_ENTRIES:
        raise GraphError(
            f"{matrix_count:,} graphs and lags of {node_count:,} nodes exceed the limit of "
            f"{MAX_DENSE_ENTRIES:,} entries. Check the lags and stack dims, or build the stack in "
            "chunks."
        )


# ---- From arrays to batches


def build_square_batch(
    adjacency: Array,
    nodes: Any,
    lags: Array | None,
    row_indices: Array | None,
    column_indices: Array | None,
    display_name: str,
    is_single_graph: bool,
) -> GraphBatch:
    """Build a batch from square matrices of numbers, mark codes, strings or objects.

    The parameters are those of `SquareMatrixBatch`.
    """
    batch = SquareMatrixBatch(
        adjacency, nodes, lags, row_indices, column_indices, display_name, is_single_graph
    )
    if adjacency.dtype.kind in _NUMERIC_DTYPE_KINDS:
        return batch
    # For other dtypes, `batch` serves only to locate entries and to provide the shape.
    if adjacency.dtype == MARK_CODE_DTYPE:
        batch.adjacency = adjacency.view(np.uint8)
        edges, mark_codes = batch.find_nonzero_entries(batch.adjacency)
        return _build_mark_batch(edges.replace_marks(mark_codes), batch, numeric_batch=None)
    return _parse_object_matrices(batch)


def build_rectangular_batch(
    adjacency: Array,
    axes: RectangleAxes,
    nodes: Any,
    lags: Array | None,
    display_name: str,
    is_single_graph: bool,
) -> GraphBatch:
    """Build a batch from rectangular matrices. Those with marks are padded to square ones.

    The parameters are those of `RectangularMatrixBatch`, but `adjacency` may have any dtype.
    """
    if adjacency.dtype.kind not in _NUMERIC_DTYPE_KINDS:
        try:
            adjacency = adjacency.astype(float)
        except TypeError, ValueError:
            return build_square_batch(
                _pad_marks_to_square(adjacency, axes, len(nodes)),
                nodes,
                lags,
                row_indices=None,
                column_indices=None,
                display_name=display_name,
                is_single_graph=is_single_graph,
            )
    return RectangularMatrixBatch(adjacency, axes, nodes, lags, display_name, is_single_graph)


def _pad_marks_to_square(adjacency: Array, axes: RectangleAxes, node_count: int) -> Array:
    """Return rectangular matrices of marks as square object matrices in node order."""
    check_dense_size(node_count, len(adjacency))
    row_nodes, column_nodes = axes
    # The extra row and column receive the entries of dropped nodes, whose index is -1.
    square = np.full((*adjacency.shape[:2], node_count + 1, node_count + 1), "", object)
    square[..., row_nodes[:, None], column_nodes] = decode_marks(adjacency)
    return square[..., :node_count, :node_count]


def _check_entries(
    template: GraphBatch, edges: EdgeArray, entries: Array, is_invalid: Array, hint: str
) -> None:
    """Raise GraphError for the first invalid one of `entries`, which are located at `edges`."""
    if not is_invalid.any():
        return
    # The first entry in node order, so that the message does not depend on the memory order.
    keys = edges.to_flat_keys(template.node_count, template.lag_count)
    invalid_rows = is_invalid.nonzero()[0]
    row_index = int(invalid_rows[keys[invalid_rows].argmin()])
    entry_text = template.format_entry(edges, row_index, entries[row_index])
    raise BatchGraphError(
        f"the {template.display_name} has {entry_text}{format_other_entries(is_invalid)}. {hint}",
        template.display_name,
        edges.graph_index[row_index],
    )


def _build_mark_batch(
    edges: EdgeArray, template: SquareMatrixBatch, numeric_batch: SquareMatrixBatch | None
) -> GraphBatch:
    """Check the marks of lagged edges, and build a `MarkMatrixBatch` from the same arguments."""
    if template.lag_count > 1:
        hint = "A lagged edge must point to the later node: use '-->', 'o->', '<->' or '+->'."
        is_invalid = (edges.lag > 0) & ~marks.IS_VALID_LAGGED.take(edges.mark)
        _check_entries(template, edges, marks.STRING_BY_CODE[edges.mark], is_invalid, hint)
    return MarkMatrixBatch(edges, template, numeric_batch)


def _parse_entry(entry: object) -> tuple[int, float]:
    """Return the code and the value of one entry. Only a number, which is UNMARKED, has a value."""
    if isinstance(entry, str):
        text = entry.strip()
        if text in marks.CODE_BY_STRING:
            return marks.CODE_BY_STRING[text], np.nan
        try:
            entry = _VALUE_BY_BOOLEAN_STRING[text.lower()] if text.isalpha() else float(text)
        except KeyError, ValueError:
            return (_NAN_CODE if text == "nan" else _INVALID_CODE), np.nan
    if not isinstance(entry, Real | np.bool_) or not np.isfinite(float(entry)):
        return _INVALID_CODE, np.nan
    return marks.UNMARKED, float(entry)


def _compute_nonempty_mask(adjacency: Array) -> Array:
    """Return a mask of the entries other than the empty string."""
    try:
        return np.asarray(adjacency != (b"" if adjacency.dtype.kind == "S" else ""))
    except TypeError:  # A comparison with pd.NA has no truth value.
        return _compute_nonempty_mask(np.where(pd.isna(adjacency), np.nan, adjacency))


def _parse_nonempty_entries(template: SquareMatrixBatch) -> EdgeArray:
    """Return a row for each nonempty entry of string or object matrices, with its code and value.

    A missing value has the code `_NAN_CODE`. An invalid entry raises GraphError.
    """
    if template.adjacency.dtype.kind not in _STRING_OR_OBJECT_DTYPE_KINDS:
        raise GraphError(
            f"the {template.display_name} holds {template.adjacency.dtype} values. Entries must be "
            "real numbers, booleans or marks such as '-->'."
        )
    try:
        edges, entries = template.find_nonzero_entries(_compute_nonempty_mask(template.adjacency))
        if entries.dtype.kind == "S":
            entries = entries.astype(str)
        unique_indices, unique_entries = pd.factorize(entries.astype(object, copy=False))
    except (TypeError, ValueError) as error:
        raise GraphError(
            f"the {template.display_name} has an entry that is not a number or a mark ({error})."
        ) from None
    # Each distinct entry is parsed once. The last row is for missing values, whose index is -1.
    parsed = np.array([*map(_parse_entry, unique_entries), (_NAN_CODE, np.nan)])
    codes = parsed[:, 0].astype(np.uint8)[unique_indices]
    values = parsed[:, 1][unique_indices]
    mark_listing = format_labels(marks.MARK_STRINGS, len(marks.MARK_STRINGS))
    hint = f"Entries must be finite numbers, booleans or the marks {mark_listing}."
    _check_entries(template, edges, entries, codes == _INVALID_CODE, hint)
    return edges._replace(mark=codes, value=values)


def _parse_object_matrices(template: SquareMatrixBatch) -> GraphBatch:
    """Build a batch from `template.adjacency`, which holds strings or objects.

    A graph whose entries are all numbers or NaN follows the rules of numeric matrices. In the other
    graphs, 0 and NaN are empty entries.
    """
    edges = _parse_nonempty_entries(template)
    assert edges.value is not None
    is_number_or_nan = (edges.mark == marks.UNMARKED) | (edges.mark == _NAN_CODE)
    number_counts = np.bincount(edges.graph_index[is_number_or_nan], minlength=template.graph_count)
    is_numeric_graph = number_counts == template.adjacency[:1].size
    numeric_batch = None
    if is_numeric_graph.any():
        numeric_edges = edges.take(is_numeric_graph[edges.graph_index])
        adjacency = np.zeros(template.adjacency.shape)
        scatter_edges(adjacency, template.lag_values, numeric_edges, numeric_edges.value)
        numeric_batch = SquareMatrixBatch(
            adjacency,
            template.nodes,
            template.lags,
            display_name=template.display_name,
            is_single_graph=template.is_single_graph,
        )
        if is_numeric_graph.all():
            return numeric_batch
    is_edge = (edges.mark != marks.NONE) & (edges.mark != _NAN_CODE) & (edges.value != 0)
    edges = edges.take(is_edge & ~is_numeric_graph[edges.graph_index])
    if marks.UNMARKED not in edges.mark:
        return _build_mark_batch(edges.drop_values(), template, numeric_batch)
    # In a matrix of marks, different numbers in the two directions are the weights of feedback.
    assert edges.value is not None
    weighted_batch = template.replace_edges(edges.take(edges.mark == marks.UNMARKED))
    reverse_values = weighted_batch.lookup_values(edges.swap_endpoints())
    is_feedback = is_not_close(edges.value, reverse_values) & (edges.lag == 0)
    edges = edges._replace(mark=np.where(is_feedback, marks.FEEDBACK, edges.mark))
    return _build_mark_batch(edges, template, numeric_batch)


# ---- Operations that depend on the storage


def reindex_batch(batch: GraphBatch, new_indices: Array, nodes: Any) -> GraphBatch:
    """Call `batch.reindex_nodes`, after converting a matrix that would grow a lot to edges."""
    max_padded_nodes = max(2 * batch.node_count, _MAX_NODES_TO_ALWAYS_PAD)
    if isinstance(batch, SquareMatrixBatch) and len(nodes) > max_padded_nodes:
        has_scores = batch.is_absent_pair_unscored
        edge_list = batch.replace_edges(
            batch.list_edges_with_zero_scores(),
            has_explicit_scores=has_scores,
            is_missing=batch.is_missing,
        )
        batch = batch.copy_declarations_to(edge_list)
    return batch.reindex_nodes(new_indices, nodes)


def get_rectangular_adjacency(batch: GraphBatch) -> Array:
    """Return the values of a rectangular batch, shaped (graphs, lags, causes, effects)."""
    assert isinstance(batch, RectangularMatrixBatch)
    return batch.adjacency


# ---- From batches to arrays
#
# The parameter `lags` gives the sorted lags of the result, which must include those of the batch.
# None stands for the lags of the batch.


def decode_marks(adjacency: Array) -> Array:
    """Convert an array of `MARK_CODE_DTYPE` to mark strings. Return any other array unchanged."""
    if adjacency.dtype != MARK_CODE_DTYPE:
        return adjacency
    return np.asarray(marks.STRING_BY_CODE[adjacency.view(np.uint8)])


def scatter_edges(adjacency: Array, lags: Array, edges: EdgeArray, values: Any) -> Array:
    """Write `values` at `edges` into `adjacency`, shaped (graphs, lags, causes, effects).

    `lags` holds the sorted lags along the second axis. Return `adjacency`.
    """
    adjacency[edges.graph_index, lags.searchsorted(edges.lag), edges.source, edges.target] = values
    return adjacency


def map_edges_to_axes(edges: EdgeArray, axes: RectangleAxes, node_count: int) -> EdgeArray:
    """Convert node indices to the rows and columns of a rectangle, dropping edges outside it."""
    row_nodes, column_nodes = axes
    row_indices = invert_indices(row_nodes, node_count)
    column_indices = invert_indices(column_nodes, node_count)
    edges = edges._replace(source=row_indices[edges.source], target=column_indices[edges.target])
    return edges.take((edges.source >= 0) & (edges.target >= 0))


def _validate_dense_shape(batch: GraphBatch, lags: Array) -> tuple[int, ...]:
    """Return the shape of `batch` as square matrices, or raise GraphError if it is too large."""
    check_dense_size(batch.node_count, batch.graph_count * len(lags))
    return batch.graph_count, len(lags), batch.node_count, batch.node_count


def to_mark_matrix(batch: GraphBatch, lags: Array | None = None) -> Array:
    """Return the marks of `batch` as square matrices of uint8 codes."""
    lags = batch.lag_values if lags is None else lags
    edges = batch.edges
    contemporaneous = edges.take(edges.lag == 0)
    mark_codes = np.zeros(_validate_dense_shape(batch, lags), np.uint8)
    reversed_marks = marks.REVERSED_MARK.take(contemporaneous.mark)
    scatter_edges(mark_codes, lags, contemporaneous.swap_endpoints(), reversed_marks)
    return scatter_edges(mark_codes, lags, edges, edges.mark)


def to_weight_matrix(batch: GraphBatch, lags: Array | None = None) -> Array:
    """Return the values of `batch` as square matrices, with NaN for a pair without a score.

    In an unweighted graph, each arc of a mark is 1. The result may be the user's array.
    """
    lags = batch.lag_values if lags is None else lags
    if isinstance(batch, SquareMatrixBatch):
        batch.check_values()
        if len(lags) == len(batch.lag_values):
            return batch.get_ordered_adjacency()
        adjacency = batch.build_empty_adjacency(_validate_dense_shape(batch, lags)[1:])
        adjacency[:, lags.searchsorted(batch.lag_values)] = batch.get_ordered_adjacency()
        return adjacency
    shape = _validate_dense_shape(batch, lags)
    is_unscored = batch.is_absent_pair_unscored
    if not (batch.is_weighted.any() or is_unscored.any()):
        arcs = batch.edges.to_arcs(_NONZERO_ENTRY_BITS)
        return scatter_edges(np.zeros(shape, np.int8), lags, arcs, 1)
    arcs = batch.get_edge_values()
    adjacency = np.zeros(shape)
    adjacency[is_unscored] = np.nan
    if lags[0] == 0:
        # Only explicit scores have NaN on the diagonal. einsum returns a writable view of it.
        diagonals = np.einsum("gii->gi", adjacency[:, 0])
        diagonals[~batch.has_explicit_scores] = 0
    return scatter_edges(adjacency, lags, arcs, arcs.value)


def to_rectangular_matrix(axes: RectangleAxes, batch: GraphBatch, lags: Array | None) -> Array:
    """Return the values within the rectangle `axes`, with marks converted to their arcs."""
    lags = batch.lag_values if lags is None else lags
    row_nodes, column_nodes = axes
    arcs = map_edges_to_axes(batch.get_edge_values(), axes, batch.node_count)
    shape = batch.graph_count, len(lags), len(row_nodes), len(column_nodes)
    if batch.is_weighted.any() or batch.has_explicit_scores.any():
        adjacency = np.zeros(shape)
        adjacency[batch.has_explicit_scores] = np.nan
    else:
        adjacency = np.zeros(shape, np.int8)
    return scatter_edges(adjacency, lags, arcs, arcs.value)


def _classify_entry_types(batch: GraphBatch, prefer_weights: bool) -> tuple[Array, Array]:
    """Return a mask of the graphs that need marks, and one of those that mix weights with marks."""
    needs_marks = batch.compute_graph_mask(marks.REQUIRES_MARK_STRING.take(batch.edges.mark))
    edges = batch.raw_edges
    if edges.value is None:
        return needs_marks, np.zeros(batch.graph_count, bool)
    # As a number, an edge of weight 0 would be lost.
    has_zero_weight = (edges.value == 0) & (edges.mark > marks.NONE)
    needs_marks |= indices_to_mask(edges.graph_index[has_zero_weight], batch.graph_count)
    lacks_weights = indices_to_mask(edges.graph_index[np.isnan(edges.value)], batch.graph_count)
    is_mixed = batch.is_weighted & np.where(needs_marks, prefer_weights, lacks_weights)
    if batch.two_way:
        # A matrix cannot declare `two_way`, so these weights would be read back as edge scores.
        unequal_rows = batch.canonical_edges.unequal_rows[:, 0]
        needs_marks |= indices_to_mask(edges.graph_index[unequal_rows], batch.graph_count)
        needs_marks |= is_fully_connected(batch)
    return needs_marks, is_mixed


def _insert_weights(adjacency: Array, lags: Array, batch: GraphBatch, edges: EdgeArray) -> None:
    """Replace the mark strings of `edges` by their weights, where those express the same marks."""
    reversed_edges = edges.swap_endpoints()
    forward_weights = np.nan_to_num(batch.lookup_values(edges, require_weights=False))
    backward_weights = np.nan_to_num(batch.lookup_values(reversed_edges, require_weights=False))
    backward_weights[edges.lag > 0] = 0
    has_weight = (forward_weights != 0) | (backward_weights != 0)
    has_two_weights = forward_weights * backward_weights != 0
    # Feedback needs two different weights, since equal ones would be read as an undirected edge.
    is_expressible = np.where(
        edges.mark == marks.FEEDBACK,
        has_two_weights & is_not_close(forward_weights, backward_weights),
        has_weight & ~marks.REQUIRES_MARK_STRING.take(edges.mark),
    )
    for arcs, weights, mask in (
        (reversed_edges, backward_weights, is_expressible & (edges.lag == 0)),
        (edges, forward_weights, is_expressible),
    ):
        entries = np.where(weights == 0, "", weights.astype(object))
        scatter_edges(adjacency, lags, arcs.take(mask), entries[mask])


def to_dense(
    batch: GraphBatch, lags: Array | None = None, *, prefer_weights: bool = False
) -> Array:
    """Return `batch` as square matrices: of numbers if those express it, and otherwise of marks.

    Marks alone have `MARK_CODE_DTYPE`. The result is an object array if it has both marks and
    numbers: if a stack also has graphs of scores, or if only some edges of a graph have weights.

    A graph that needs marks loses its weights. With `prefer_weights`, it keeps those that can
    replace the mark of their edge.
    """
    if isinstance(batch, SquareMatrixBatch) or batch.has_explicit_scores.all():
        return to_weight_matrix(batch, lags)
    lags = batch.lag_values if lags is None else lags
    needs_marks, is_mixed = _classify_entry_types(batch, prefer_weights)
    has_scores = batch.has_edge_scores
    needs_marks &= ~has_scores
    is_mixed &= ~has_scores
    if not (needs_marks | is_mixed).any():
        return to_weight_matrix(batch, lags)
    mark_codes = to_mark_matrix(batch, lags)
    # The result is read back as raw edges, in which SELF_LOOP does not occur.
    mark_codes[mark_codes == marks.SELF_LOOP] = marks.FORWARD
    if not (is_mixed | has_scores).any():
        return mark_codes.view(MARK_CODE_DTYPE)
    adjacency: Array = marks.STRING_BY_CODE[mark_codes]
    if has_scores.any():
        score_batch = batch.replace_edges(
            batch.raw_edges.take(has_scores[batch.raw_edges.graph_index]),
            has_explicit_scores=batch.has_explicit_scores,
            two_way=batch.two_way,
        )
        adjacency[has_scores] = to_weight_matrix(score_batch, lags)[has_scores]
    _insert_weights(adjacency, lags, batch, batch.edges.take(is_mixed[batch.edges.graph_index]))
    return adjacency
