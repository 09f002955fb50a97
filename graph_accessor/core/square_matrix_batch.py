"""Batches that store square numeric matrices, and read them in their own memory order."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from graph_accessor.core import marks, score_detection
from graph_accessor.core.batch import GraphBatch
from graph_accessor.core.candidate_pairs import CandidatePairs
from graph_accessor.core.edge_array import CanonicalEdges, EdgeArray
from graph_accessor.core.matrix_batch import BLOCK_ENTRY_COUNT, MatrixBatch
from graph_accessor.core.preconditions import PreconditionFailure
from graph_accessor.core.score_detection import GRAPH_AXES, EntryCounts
from graph_accessor.utils.arrays import find_nonzero, is_not_close, reorder_matrices
from graph_accessor.utils.types import Array

# Ranking metrics search each block for every true edge, so a huge matrix gets larger blocks.
_MAX_BLOCKS_PER_LAG = 64
# A matrix is ranked as an edge list if it has this many nodes and this many entries per edge.
_MIN_NODES_FOR_SPARSE_RANKING = 500
_MIN_ENTRIES_PER_SPARSE_EDGE = 50
# In a matrix with more nodes, `count_values_per_cause` first probes a few columns.
_MAX_NODES_FOR_EXACT_COUNT = 200
_PROBE_COLUMN_COUNT = 8


class _RowBlock(NamedTuple):
    """Consecutive rows of all matrices at one lag. Column-major matrices are read transposed.

    Attributes
    ----------
    lag
        The lag of the rows.
    values
        A float copy of the rows, shaped (graphs, rows, nodes), with NaN in place of self-loops.
    self_loops
        The values of the self-loops, shaped (graphs, rows) at lag 0 and (graphs, 0) otherwise.
    reverse_values
        If requested, the value in the opposite direction of each element of `values`.
    is_first_of_pair
        With `reverse_values`: a mask, shaped (rows, nodes), that over all blocks of a lag selects
        one of the two entries of each pair.
    """

    lag: int
    values: Array
    self_loops: Array
    reverse_values: Array | None = None
    is_first_of_pair: Array | None = None


class SquareMatrixBatch(MatrixBatch):
    """Graphs stored as numbers shaped (graphs, lags, nodes, nodes). A nonzero entry is an arc.

    The rows and the columns may each be in any order, so that aligning the nodes of two graphs
    never copies a matrix. `MatrixBatch` and `GraphBatch` document the other attributes and the
    inherited methods.

    Attributes
    ----------
    row_indices, column_indices
        Node i is row `row_indices[i]` and column `column_indices[i]` of `adjacency`. None means
        that the axis is in the order of `nodes`.
    """

    has_implicit_zeros = False

    def __init__(
        self,
        adjacency: Array,
        nodes: Any,
        lags: Array | None = None,
        row_indices: Array | None = None,
        column_indices: Array | None = None,
        display_name: str = "graph",
        is_single_graph: bool = False,
    ) -> None:
        super().__init__(adjacency, nodes, lags, display_name, is_single_graph)
        self.row_indices = row_indices
        self.column_indices = column_indices

    @property
    def node_positions(self) -> tuple[Array, Array]:
        """The row index and the column index of each node, as arrays even if they are None."""
        identity = np.arange(self.node_count)
        row_indices = identity if self.row_indices is None else self.row_indices
        column_indices = identity if self.column_indices is None else self.column_indices
        return row_indices, column_indices

    def get_ordered_adjacency(self) -> Array:
        """Return `adjacency` in the order of `nodes`. It may be the user's array: do not write."""
        return reorder_matrices(self.adjacency, self.row_indices, self.column_indices)

    def build_empty_adjacency(self, graph_shape: tuple[int, ...]) -> Array:
        """Return an array shaped (graphs, *graph_shape) with each graph's value for absent pairs.

        That value is NaN in a graph of scores, and 0 otherwise.
        """
        is_unscored = self.is_absent_pair_unscored
        shape = (self.graph_count, *graph_shape)
        if not is_unscored.any():
            return np.zeros(shape, self.adjacency.dtype)
        adjacency = np.zeros(shape, np.result_type(self.adjacency, np.float32))
        adjacency[is_unscored] = np.nan
        return adjacency

    # ---- Derived batches

    def reindex_nodes(self, new_indices: Array, nodes: Any) -> GraphBatch:
        self.check_values()
        kept_nodes = (new_indices >= 0).nonzero()[0]
        kept_nodes = kept_nodes[new_indices[kept_nodes].argsort()]
        adjacency = reorder_matrices(self.get_ordered_adjacency(), kept_nodes, kept_nodes)
        if len(kept_nodes) < len(nodes):
            padded = self.build_empty_adjacency((len(self.lag_values), len(nodes), len(nodes)))
            padded[..., new_indices[kept_nodes, None], new_indices[kept_nodes]] = adjacency
            adjacency = padded
        reindexed = SquareMatrixBatch(
            adjacency,
            nodes,
            self.lags,
            display_name=self.display_name,
            is_single_graph=self.is_single_graph,
        )
        return self.copy_declarations_to(reindexed)

    def select_graph(self, graph_index: int) -> GraphBatch:
        if self.graph_count == 1:
            return self
        graph = SquareMatrixBatch(
            self.adjacency[[graph_index]],
            self.nodes,
            self.lags,
            row_indices=self.row_indices,
            column_indices=self.column_indices,
            display_name=self.display_name,
        )
        graph.is_mag = self.is_mag
        return self.copy_declarations_to(graph)

    def gather_first_entries(self, node_count: int) -> Array:
        """Return the entries between the first `node_count` nodes, in node order."""
        rows, columns = self.node_positions
        entries: Array = self.adjacency[..., rows[:node_count, None], columns[:node_count]]
        return entries

    def select_first_nodes(self, node_count: int) -> SquareMatrixBatch:
        """Return the subgraphs on the first `node_count` nodes."""
        return SquareMatrixBatch(
            self.gather_first_entries(node_count),
            self.nodes[:node_count],
            self.lags,
            display_name=self.display_name,
        )

    def reverse_edges(self) -> GraphBatch:
        reversed_batch = SquareMatrixBatch(
            self.adjacency.mT,
            self.nodes,
            self.lags,
            row_indices=self.column_indices,
            column_indices=self.row_indices,
            display_name=self.display_name,
            is_single_graph=self.is_single_graph,
        )
        return self.copy_declarations_to(reversed_batch)

    def prepare_for_counting(self) -> GraphBatch:
        # `canonical_edges` probes for scores, and `has_explicit_scores` would read all entries.
        return self

    def prepare_for_ranking(self) -> GraphBatch:
        if self.node_count < _MIN_NODES_FOR_SPARSE_RANKING:
            return self
        # The steps are different primes, so that the sample does not follow a diagonal.
        sample = self.adjacency[..., ::31, ::29]
        is_sparse = _MIN_ENTRIES_PER_SPARSE_EDGE * np.count_nonzero(sample) < sample.size
        return self.to_edge_list() if is_sparse and not self.has_explicit_scores.any() else self

    # ---- Edges

    @property
    def has_non_numeric_marks(self) -> bool:
        return False

    def find_nonzero_entries(self, mask: Array) -> tuple[EdgeArray, Array]:
        """Return an UNMARKED edge for each nonzero element of `mask`, and the entries there.

        `mask` is shaped like `adjacency`, and may be `adjacency` itself.
        """
        # A DataFrame's values are column-major, and scanning in memory order is much faster.
        is_transposed = mask.strides[-1] > mask.strides[-2]
        flat_mask = (mask.mT if is_transposed else mask).ravel()
        flat_indices = find_nonzero(flat_mask)
        # This is np.unravel_index, without the divisions for axes of length 1.
        row_length = self.node_count or 1
        rows = flat_indices // row_length
        columns = flat_indices - rows * row_length
        graph_indices = lag_indices = np.zeros(len(flat_indices), np.intp)
        if len(flat_mask) > row_length * row_length:
            graph_indices = rows // row_length
            rows -= graph_indices * row_length
            if mask.shape[1] > 1:
                graph_indices, lag_indices = np.divmod(graph_indices, mask.shape[1])
        if is_transposed:
            rows, columns = columns, rows
        if mask is self.adjacency:
            values = flat_mask[flat_indices]
        else:
            values = self.adjacency[graph_indices, lag_indices, rows, columns]
        # Convert rows and columns to node indices.
        if self.row_indices is not None:
            rows = self.row_indices.argsort()[rows]
        if self.column_indices is not None:
            columns = self.column_indices.argsort()[columns]
        lags = lag_indices if self.lags is None else self.lags[lag_indices]
        mark_codes = np.empty(len(flat_indices), np.uint8)
        mark_codes.fill(marks.UNMARKED)
        return EdgeArray(graph_indices, lags, rows, columns, mark_codes), values

    @cached_property
    def raw_edges(self) -> EdgeArray:
        """One UNMARKED row for each entry other than 0 and NaN. A 0/1 matrix has no values."""
        is_float = self.adjacency.dtype.kind == "f"
        has_missing_runs = is_float and not self.is_single_graph and self.is_missing.any()
        # NaN is nonzero, so without a mask every entry of a missing run would be listed.
        edges, values = self.find_nonzero_entries(
            abs(self.adjacency) > 0 if has_missing_runs else self.adjacency
        )
        if has_missing_runs or (is_float and np.count_nonzero(np.isfinite(values)) < len(values)):
            self.check_values()
            return edges.replace_values(values).take(~np.isnan(values))
        # No entry is NaN, so filling this cached property saves it a pass over the matrices.
        self.has_explicit_scores = np.zeros(self.graph_count, bool)
        is_binary = np.count_nonzero(values == 1) == len(values)
        return edges if is_binary else edges.replace_values(values)

    @cached_property
    def canonical_edges(self) -> CanonicalEdges:
        """The merged edges. A large matrix of scores has none, since they cannot be counted."""
        edges = EdgeArray.create_empty() if self.probed_score_failures else self.raw_edges
        return self.replace_edges(edges).canonical_edges

    @cached_property
    def is_missing(self) -> Array:
        """A mask of the graphs of a stack whose entries are all NaN."""
        is_missing = np.zeros(self.graph_count, bool)
        if self.adjacency.dtype.kind == "f" and self.node_count and not self.is_single_graph:
            # Only the graphs whose first entry is NaN are read in full.
            graph_indices = np.isnan(self.adjacency[:, 0, 0, 0]).nonzero()[0]
            is_missing[graph_indices] = np.isnan(self.adjacency[graph_indices]).all(axis=GRAPH_AXES)
        return is_missing

    # ---- Measurements for `score_detection`

    @cached_property
    def has_explicit_scores(self) -> Array:
        return score_detection.detect_square_matrix_scores(self)

    @cached_property
    def probed_score_failures(self) -> list[PreconditionFailure]:
        """The failure for edge scores that the first nodes of one large matrix show, if any."""
        return score_detection.probe_for_scores(self)

    def _find_edge_scores(self) -> list[PreconditionFailure]:
        format_message = partial(score_detection.format_nan_entries, self)
        return self.probed_score_failures or score_detection.find_edge_scores(self, format_message)

    @cached_property
    def entry_counts(self) -> EntryCounts:
        """The counts from which `score_detection` classifies each matrix."""
        totals = np.zeros((len(EntryCounts._fields), self.graph_count), np.intp)
        for block in self._iter_row_blocks(include_reverse=True):
            values = block.values
            reverse_values = block.reverse_values
            assert reverse_values is not None
            is_zero = values == 0
            is_nonzero = abs(values) > 0  # false for NaN
            is_two_way = is_nonzero & (abs(reverse_values) > 0) & (block.lag == self.lag_values[0])
            masks = EntryCounts(
                zero=is_zero,
                weight=is_nonzero & (values != 1),
                two_way=is_two_way,
                unequal=is_two_way & is_not_close(values, reverse_values),
                no_edge=is_zero & ~np.isnan(reverse_values),
            )
            totals += [np.count_nonzero(mask, axis=(1, 2)) for mask in masks]
        return EntryCounts(*totals)

    def classify_zeros(self) -> tuple[Array, list[PreconditionFailure]]:
        return score_detection.classify_matrix_zeros(self)

    @property
    def is_absent_pair_unscored(self) -> Array:
        return score_detection.detect_scores_or_probabilities(self)

    def find_endpoint_codes(self) -> list[PreconditionFailure]:
        return score_detection.find_matrix_endpoint_codes(self)

    def format_first_entry(self, graph_index: int, predicate: Callable[[Array], Array]) -> str:
        """Describe the first entry of one graph that satisfies `predicate`, and count the rest."""
        adjacency = reorder_matrices(
            self.adjacency[graph_index], self.row_indices, self.column_indices
        )
        is_match = predicate(adjacency)
        lag_index, source, target = np.unravel_index([is_match.argmax()], is_match.shape)
        edge = EdgeArray.from_endpoints(source, target)._replace(lag=self.lag_values[lag_index])
        entry_text = self.format_entry(edge, 0, adjacency[lag_index, source, target][0])
        return f"the {self.display_name} has {entry_text}{format_other_entries(is_match)}"

    # ---- Values

    def list_edges_with_zero_scores(self) -> EdgeArray:
        if self.raw_edges.value is None and not self.has_explicit_scores.any():
            return self.raw_edges
        is_zero_scored, _ = self.classify_zeros()
        zeros, values = self.find_nonzero_entries(
            (self.adjacency == 0) & is_zero_scored[:, None, None, None]
        )
        zeros = zeros._replace(mark=np.full_like(zeros.mark, marks.NONE), value=values)
        zeros = zeros.take(~zeros.is_self_loop)
        return EdgeArray.concat([self.raw_edges.fill_default_weights(), zeros])

    def lookup_values(self, query_edges: EdgeArray, *, require_weights: bool = True) -> Array:
        lag_indices = self._find_lag_indices(query_edges.lag)
        rows, columns = self.node_positions
        values: Array = self.adjacency[
            query_edges.graph_index,
            lag_indices,
            rows[query_edges.source],
            columns[query_edges.target],
        ].astype(float)
        values[self.lag_values[lag_indices] != query_edges.lag] = np.nan
        # A 0 on the diagonal is the absence of a self-loop, never a score.
        values[(values == 0) & query_edges.is_self_loop] = np.nan
        return values

    def select_outside_range(self, lower_bounds: Array, upper_bounds: Array) -> EdgeArray:
        edges, values = self.find_nonzero_entries(
            self._compute_outside_mask(lower_bounds, upper_bounds)
        )
        return edges.replace_values(values.astype(float)).take((values != 0) | ~edges.is_self_loop)

    def read_block(self, lag_index: int, sources: Array, targets: Array) -> Array:
        rows, columns = self.node_positions
        values = self.adjacency[:, lag_index, rows[sources, None], columns[targets]]
        return values.astype(float, copy=False)

    def _iter_row_blocks(self, *, include_reverse: bool) -> Iterator[_RowBlock]:
        """Yield all entries in blocks of rows, in memory order."""
        adjacency = self.adjacency
        node_rows, node_columns = self.node_positions
        if adjacency.strides[-1] > adjacency.strides[-2]:
            adjacency = adjacency.mT
            node_rows, node_columns = node_columns, node_rows
        # For each row the column of the same node, and for each column the row of the same node.
        column_by_row = node_columns[node_rows.argsort()]
        row_by_column = node_rows[node_columns.argsort()]
        rows_per_block = max(
            1,
            BLOCK_ENTRY_COUNT // max(1, self.graph_count * self.node_count),
            self.node_count // _MAX_BLOCKS_PER_LAG,
        )
        for lag_index, lag in enumerate(self.lag_values.tolist()):
            for start in range(0, self.node_count, rows_per_block):
                stop = min(start + rows_per_block, self.node_count)
                rows = np.arange(start, stop)
                values = adjacency[:, lag_index, start:stop].astype(float, order="C")
                loop_rows = rows if lag == 0 else rows[:0]
                diagonal = slice(None), loop_rows - start, column_by_row[loop_rows]
                self_loops = values[diagonal]
                values[diagonal] = np.nan
                if not include_reverse:
                    yield _RowBlock(lag, values, self_loops)
                    continue
                reverse_values = adjacency[
                    :, lag_index, row_by_column[:, None], column_by_row[rows]
                ].mT.astype(float)
                is_first_of_pair = row_by_column > rows[:, None]
                yield _RowBlock(lag, values, self_loops, reverse_values, is_first_of_pair)

    def iter_value_blocks(
        self, view: str, candidates: CandidatePairs | None = None
    ) -> Iterator[tuple[Array, Array | None]]:
        if candidates is not None:
            yield from self._iter_candidate_blocks(view, candidates)
            return
        for block in self._iter_row_blocks(include_reverse=view == "skeleton"):
            if block.reverse_values is None or block.lag > 0:
                yield block.values.reshape(self.graph_count, -1), None
            else:
                mask = block.is_first_of_pair
                yield block.values[:, mask], block.reverse_values[:, mask]
            if view == "cells":
                yield np.where(block.self_loops == 0, np.nan, block.self_loops), None

    def count_values_per_cause(self) -> Array:
        adjacency = self.adjacency
        result_shape = (self.graph_count, self.node_count)
        if adjacency.dtype.kind != "f" and not self.is_weighted.any():
            return np.zeros(result_shape, np.intp)
        if self.node_count > _MAX_NODES_FOR_EXACT_COUNT:
            # If most causes have a value in the first columns, the others need not be read.
            is_nonzero: Array = abs(adjacency[..., :_PROBE_COLUMN_COUNT]) > 0
            cause_counts = np.count_nonzero(is_nonzero.any(axis=(1, 3)), axis=1)
            if np.all(2 * cause_counts > self.node_count):
                return np.ones(result_shape, np.intp)
        lag_zero = slice(1 if self.lag_values[0] == 0 else 0)
        self_loops = (slice(None), lag_zero, *self.node_positions)
        is_nan: Array = adjacency != adjacency
        is_nan[self_loops] = False
        # In a graph in which NaN is a pair without a score, 0 is a score.
        has_nan = is_nan.any(axis=GRAPH_AXES, keepdims=True)
        has_value: Array = ((adjacency != 0) | has_nan) & ~is_nan
        has_value[self_loops] = False
        is_weighted: Array = (has_value & (adjacency != 1)).any(axis=GRAPH_AXES)
        value_counts: Array = has_value.sum(axis=(1, 3))
        value_counts[~is_weighted] = 0
        return value_counts


def format_other_entries(is_invalid: Array) -> str:
    """Return the suffix that counts the invalid entries after the first, or "" if there is none."""
    other_count = np.count_nonzero(is_invalid) - 1
    return f" (and {other_count:,} more such entries)" if other_count > 0 else ""
