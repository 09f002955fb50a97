"""Batches that store rectangular numeric matrices of possible causes by possible effects."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from graph_accessor.core import marks, score_detection
from graph_accessor.core.batch import GraphBatch
from graph_accessor.core.candidate_pairs import CandidatePairs
from graph_accessor.core.edge_array import EdgeArray, RectangleAxes
from graph_accessor.core.matrix_batch import BLOCK_ENTRY_COUNT, MatrixBatch
from graph_accessor.core.score_detection import GRAPH_AXES, MagnitudeStatistics
from graph_accessor.utils.arrays import find_nonzero, invert_indices
from graph_accessor.utils.types import Array


class RectangularMatrixBatch(MatrixBatch):
    """Graphs stored as numbers shaped (graphs, lags, rows, columns), such as regulators by genes.

    The batch behaves like the edge list of its entries, which it builds only on demand. A pair with
    a value in both directions is feedback. `MatrixBatch` and `GraphBatch` document the other
    attributes and the inherited methods.

    Attributes
    ----------
    axes
        The node index of each row and of each column, or -1 where the node was dropped.
    row_indices, column_indices
        The inverse: the row and the column of each node, or -1 if it has none.
    """

    two_way = "feedback"
    is_rectangular = True

    def __init__(
        self,
        adjacency: Array,
        axes: RectangleAxes,
        nodes: Any,
        lags: Array | None,
        display_name: str,
        is_single_graph: bool,
    ) -> None:
        super().__init__(adjacency, nodes, lags, display_name, is_single_graph)
        self.axes = axes
        row_nodes, column_nodes = axes
        self.row_indices = invert_indices(row_nodes, self.node_count)
        self.column_indices = invert_indices(column_nodes, self.node_count)

    @classmethod
    def from_scores(
        cls, scores: Array, axes: RectangleAxes, nodes: Any, display_name: str
    ) -> RectangularMatrixBatch:
        """Build one graph without lags from a 2-D array that is known to hold edge scores."""
        batch = cls(scores[None, None], axes, nodes, None, display_name, is_single_graph=True)
        batch.has_explicit_scores = np.ones(1, bool)
        return batch

    # ---- Derived batches

    def _replace_adjacency(
        self,
        adjacency: Array,
        axes: RectangleAxes,
        nodes: Any,
        graph_indexer: list[int] | slice = slice(None),
    ) -> GraphBatch:
        """Return a batch of `adjacency`, which holds the graphs that `graph_indexer` selects.

        Each graph keeps its classification as scores or as a missing run.
        """
        batch = RectangularMatrixBatch(
            adjacency, axes, nodes, self.lags, self.display_name, self.is_single_graph
        )
        batch.has_explicit_scores = self.has_explicit_scores[graph_indexer]
        batch.is_missing = self.is_missing[graph_indexer]
        return self.copy_declarations_to(batch)

    def reindex_nodes(self, new_indices: Array, nodes: Any) -> GraphBatch:
        row_nodes, column_nodes = self.axes
        # The extra element maps the index -1 of an already dropped node to itself.
        new_indices = np.append(new_indices, -1)
        axes = new_indices[row_nodes], new_indices[column_nodes]
        return self._replace_adjacency(self.adjacency, axes, nodes)

    def select_graph(self, graph_index: int) -> GraphBatch:
        adjacency = self.adjacency[graph_index, None]
        graph = self._replace_adjacency(adjacency, self.axes, self.nodes, [graph_index])
        graph.is_mag = self.is_mag
        return graph

    def reverse_edges(self) -> GraphBatch:
        row_nodes, column_nodes = self.axes
        return self._replace_adjacency(self.adjacency.mT, (column_nodes, row_nodes), self.nodes)

    # ---- Edges

    @cached_property
    def is_missing(self) -> Array:
        """A mask of the graphs of a stack whose entries are all NaN."""
        if self.is_single_graph or self.adjacency.dtype.kind != "f":
            return np.zeros(self.graph_count, bool)
        return np.asarray(np.isnan(self.adjacency).all(axis=GRAPH_AXES))

    def _list_entries(self, mask: Array) -> EdgeArray:
        """Return an UNMARKED edge for each entry in `mask`, which is shaped like `adjacency`.

        The entries of dropped nodes are omitted, and so are the zeros that are not scores.
        """
        indexer = np.unravel_index(find_nonzero(mask.ravel()), mask.shape)
        graph_indices, lag_indices, rows, columns = indexer
        row_nodes, column_nodes = self.axes
        values = self.adjacency[indexer].astype(float)
        edges = EdgeArray(
            graph_index=graph_indices,
            lag=self.lag_values[lag_indices],
            source=row_nodes[rows],
            target=column_nodes[columns],
            mark=np.full(len(rows), marks.UNMARKED, np.uint8),
            value=values,
        )
        is_score = self.has_explicit_scores[graph_indices] & ~edges.is_self_loop
        return edges.take((edges.source >= 0) & (edges.target >= 0) & ((values != 0) | is_score))

    @cached_property
    def raw_edges(self) -> EdgeArray:
        """One UNMARKED row for each score or nonzero weight. A 0/1 matrix has no values."""
        has_value = self.adjacency != 0
        if self.adjacency.dtype.kind == "f":
            has_value = has_value | self.has_explicit_scores[:, None, None, None]
            has_value &= ~np.isnan(self.adjacency)
        edges = self._list_entries(has_value)
        if self.has_explicit_scores.any() or np.any(edges.value != 1):
            return edges
        return edges.drop_values()

    # ---- Measurements for `score_detection`

    @cached_property
    def has_explicit_scores(self) -> Array:
        return score_detection.detect_rectangular_matrix_scores(self)

    def compute_magnitude_statistics(self) -> MagnitudeStatistics:
        """Summarize the absolute values of each matrix, reading a block of rows at a time."""
        entry_count, nan_count, nonzero_count = np.zeros((3, self.graph_count), np.intp)
        minimum: Array = np.full(self.graph_count, np.inf)
        maximum: Array = np.zeros(self.graph_count)
        row_nodes, column_nodes = self.axes
        is_lagged = self.lag_values[:, None, None] > 0
        entries_per_row = max(1, self.adjacency[:, :, :1].size)
        rows_per_block = max(1, BLOCK_ENTRY_COUNT // entries_per_row)
        for start in range(0, len(row_nodes), rows_per_block):
            rows = slice(start, start + rows_per_block)
            is_not_loop = (row_nodes[rows, None] != column_nodes) | is_lagged
            magnitudes = abs(self.adjacency[:, :, rows][:, is_not_loop].astype(float))
            is_nonzero = magnitudes > 0
            entry_count += magnitudes.shape[1]
            nan_count += np.isnan(magnitudes).sum(axis=1)
            nonzero_count += is_nonzero.sum(axis=1)
            block_minimum: Array = magnitudes.min(axis=1, where=is_nonzero, initial=np.inf)
            block_maximum: Array = magnitudes.max(axis=1, where=is_nonzero, initial=0)
            minimum = np.minimum(minimum, block_minimum)
            maximum = np.maximum(maximum, block_maximum)
        return MagnitudeStatistics(entry_count, nan_count, nonzero_count, minimum, maximum)

    # ---- Values

    def select_outside_range(self, lower_bounds: Array, upper_bounds: Array) -> EdgeArray:
        return self._list_entries(self._compute_outside_mask(lower_bounds, upper_bounds))

    def _mask_unscored_zeros(
        self, values: Array, graph_indices: Array, is_self_loop: Array | bool
    ) -> None:
        """Replace the zeros that are not scores by NaN, in place, as an edge list omits them.

        `graph_indices` and `is_self_loop` broadcast against `values`.
        """
        if not self.has_explicit_scores.all() or np.any(is_self_loop):
            is_unscored = is_self_loop | ~self.has_explicit_scores[graph_indices]
            values[(values == 0) & is_unscored] = np.nan

    def lookup_values(self, query_edges: EdgeArray, *, require_weights: bool = True) -> Array:
        graph_indices = query_edges.graph_index
        lag_indices = self._find_lag_indices(query_edges.lag)
        rows = self.row_indices[query_edges.source]
        columns = self.column_indices[query_edges.target]
        is_stored = (rows >= 0) & (columns >= 0) & (self.lag_values[lag_indices] == query_edges.lag)
        values = np.full(len(rows), np.nan)
        values[is_stored] = self.adjacency[
            graph_indices[is_stored], lag_indices[is_stored], rows[is_stored], columns[is_stored]
        ]
        self._mask_unscored_zeros(values, graph_indices, query_edges.is_self_loop)
        return values

    def read_block(self, lag_index: int, sources: Array, targets: Array) -> Array:
        rows = self.row_indices[sources]
        columns = self.column_indices[targets]
        values: Array = self.adjacency[:, lag_index].take(rows, axis=1).take(columns, axis=2)
        values = values.astype(float, copy=False)
        values[:, rows < 0] = np.nan
        values[:, :, columns < 0] = np.nan
        graph_indices = np.arange(self.graph_count)[:, None, None]
        self._mask_unscored_zeros(values, graph_indices, is_self_loop=False)
        return values

    def iter_value_blocks(
        self, view: str, candidates: CandidatePairs | None = None
    ) -> Iterator[tuple[Array, Array | None]]:
        if not self.adjacency.size:
            return self.to_edge_list().iter_value_blocks(view, candidates)
        if candidates is None:
            candidates = CandidatePairs.from_axes(self.axes, self.node_count)
        return self._iter_candidate_blocks(view, candidates)

    def count_values_per_cause(self) -> Array:
        if not self.has_explicit_scores.all():
            return super().count_values_per_cause()
        row_nodes, column_nodes = self.axes
        is_kept_column = column_nodes >= 0
        has_score: Array = ~np.isnan(self.adjacency) & is_kept_column
        # The extra column receives the rows of dropped nodes.
        value_counts = np.zeros((self.graph_count, self.node_count + 1), np.intp)
        value_counts[:, row_nodes] = has_score.sum(axis=(1, 3))
        value_counts = value_counts[:, :-1]
        # A row that scores all its possible effects, except perhaps itself, counts as complete.
        is_complete = (value_counts >= np.count_nonzero(is_kept_column) - 1) & (value_counts > 0)
        return np.where(is_complete, self.node_count * len(self.lag_values), value_counts)
