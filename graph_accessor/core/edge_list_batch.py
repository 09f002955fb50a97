"""Batches that store their graphs as a list of edges."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from graph_accessor.core.batch import GraphBatch
from graph_accessor.core.candidate_pairs import CandidatePairs
from graph_accessor.core.edge_array import ConflictErrorFactory, EdgeArray
from graph_accessor.core.options import TwoWay
from graph_accessor.utils.arrays import indices_to_mask, lookup_sorted
from graph_accessor.utils.types import Array


class EdgeListBatch(GraphBatch):
    """Graphs stored as raw edges: in any order, possibly with several rows for one pair.

    Nothing is merged or validated before it is needed. `GraphBatch` documents the attributes and
    methods. `has_explicit_scores` and `is_missing` take a mask of the graphs, or one value for all.
    """

    def __init__(
        self,
        edges: EdgeArray,
        nodes: Any,
        graph_count: int = 1,
        lags: Array | None = None,
        display_name: str = "graph",
        *,
        has_explicit_scores: Array | bool = False,
        is_missing: Array | bool = False,
        two_way: TwoWay | None = None,
        build_conflict_error: ConflictErrorFactory | None = None,
        is_mag: bool = False,
    ) -> None:
        super().__init__(nodes, graph_count, lags, display_name)
        self._raw_edges = edges
        self._has_explicit_scores = np.full(graph_count, has_explicit_scores)
        self._is_missing = np.full(graph_count, is_missing)
        self.two_way = two_way
        self.build_conflict_error = build_conflict_error
        self.is_mag = is_mag

    @property
    def raw_edges(self) -> EdgeArray:
        return self._raw_edges

    @property
    def has_explicit_scores(self) -> Array:
        return self._has_explicit_scores

    @property
    def is_missing(self) -> Array:
        return self._is_missing

    def check_values(self) -> None:
        # Unmarked scores conflict only if an ordered pair repeats, which is faster to rule out.
        _ = self._arc_index if self._has_only_unmarked_scores else self.canonical_edges

    def to_edge_list(self, nodes: Any = None) -> GraphBatch:
        return self if nodes is None else super().to_edge_list(nodes)

    def reindex_nodes(self, new_indices: Array, nodes: Any) -> GraphBatch:
        edges = self.raw_edges.map_nodes(new_indices)
        if (new_indices < 0).any():
            # `build_conflict_error` takes row indices, so conflicts must be raised before rows
            # are dropped.
            self.check_values()
            edges = edges.take((edges.source >= 0) & (edges.target >= 0))
        reindexed = self.replace_edges(
            edges,
            nodes=nodes,
            has_explicit_scores=self.has_explicit_scores,
            is_missing=self.is_missing,
            two_way=self.two_way,
            build_conflict_error=self.build_conflict_error,
        )
        return self.copy_declarations_to(reindexed)

    def select_graph(self, graph_index: int) -> GraphBatch:
        if self.graph_count == 1:
            return self
        self.check_values()
        edges = self.raw_edges.take(self.raw_edges.graph_index == graph_index)
        graph = self.replace_edges(
            edges._replace(graph_index=np.zeros_like(edges.graph_index)),
            graph_count=1,
            has_explicit_scores=bool(self.has_explicit_scores[graph_index]),
            is_missing=bool(self.is_missing[graph_index]),
            two_way=self.two_way,
            is_mag=self.is_mag,
        )
        return self.copy_declarations_to(graph)

    def reverse_edges(self) -> GraphBatch:
        reversed_batch = self.replace_edges(
            self.raw_edges.swap_endpoints(),
            has_explicit_scores=self.has_explicit_scores,
            two_way=self.two_way,
            build_conflict_error=self.build_conflict_error,
        )
        return self.copy_declarations_to(reversed_batch)

    def lookup_values(self, query_edges: EdgeArray, *, require_weights: bool = True) -> Array:
        arcs, keys, order = self._arc_index
        key_indices = lookup_sorted(keys, query_edges.to_flat_keys(self.node_count, self.lag_count))
        # The key of a query with a greater lag could equal that of an arc in the next graph.
        key_indices[query_edges.lag >= self.lag_count] = -1
        if require_weights and not self._has_only_unmarked_scores:
            arcs = self.get_edge_values()
            order = np.arange(len(keys))
        assert arcs.value is not None
        is_present = key_indices >= 0
        row_indices: Array = order[key_indices[is_present]]
        values = np.full(len(key_indices), np.nan)
        values[is_present] = arcs.value[row_indices]
        return values

    def select_outside_range(self, lower_bounds: Array, upper_bounds: Array) -> EdgeArray:
        # An unknown weight is nonzero, so bounds of 0 need no weights: NaN counts as outside.
        needs_weights = lower_bounds.any() or upper_bounds.any()
        arcs = self.get_edge_values() if needs_weights else self.valued_arcs
        assert arcs.value is not None
        is_inside = arcs.value >= lower_bounds[arcs.graph_index]
        is_inside &= arcs.value <= upper_bounds[arcs.graph_index]
        return arcs.take(~is_inside)

    def iter_value_blocks(
        self, view: str, candidates: CandidatePairs | None = None
    ) -> Iterator[tuple[Array, Array | None]]:
        if self.graph_count == 1 and self._has_only_unmarked_scores:
            # The arcs of one graph need not be sorted.
            arcs = self._arc_index.arcs
        else:
            arcs = self.get_edge_values()
        if view != "cells":
            arcs = arcs.take(~arcs.is_self_loop)
        if candidates is not None:
            arcs = arcs.take(candidates.contains_edges(arcs, view))
        if view != "skeleton":
            yield self._pad_by_graph(arcs.value, arcs.graph_index), None
            return
        reverse_values = self.lookup_values(arcs.swap_endpoints())
        reverse_values[arcs.lag > 0] = np.nan
        is_first_of_pair = np.isnan(reverse_values) | (arcs.source < arcs.target)
        arcs = arcs.take(is_first_of_pair)
        reverse_values = reverse_values[is_first_of_pair]
        yield (
            self._pad_by_graph(arcs.value, arcs.graph_index),
            self._pad_by_graph(reverse_values, arcs.graph_index),
        )

    def _pad_by_graph(self, values: Array | None, graph_indices: Array) -> Array:
        """Copy `values`, which are sorted by graph, into one NaN-padded row for each graph."""
        assert values is not None
        if self.graph_count == 1:
            return np.array(values[None], float)
        graph_starts = graph_indices.searchsorted(np.arange(self.graph_count + 1))
        max_length = np.diff(graph_starts).max(initial=0)
        block = np.full((self.graph_count, max_length), np.nan)
        block[graph_indices, np.arange(len(values)) - graph_starts[graph_indices]] = values
        return block

    def compute_signed_mask(self, *, infer_from_dtype: bool) -> Array:
        edges = self.raw_edges
        if edges.value is None:
            return np.zeros(self.graph_count, bool)
        return indices_to_mask(edges.graph_index[abs(edges.value) > 0], self.graph_count)
