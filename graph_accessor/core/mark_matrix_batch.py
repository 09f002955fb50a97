"""Batches that were read from matrices of edge marks."""

import numpy as np

from graph_accessor.core.batch import GraphBatch
from graph_accessor.core.edge_array import EdgeArray
from graph_accessor.core.edge_list_batch import EdgeListBatch
from graph_accessor.core.preconditions import PreconditionFailure
from graph_accessor.utils.arrays import indices_to_mask
from graph_accessor.utils.types import Array


class MarkMatrixBatch(EdgeListBatch):
    """Matrices of marks such as "-->", stored as the list of their nonempty entries.

    Parameters
    ----------
    edges
        The entries of the graphs that have marks.
    template
        The batch that provides the nodes, the number of graphs, the lags and the display name.
    numeric_batch
        The graphs whose entries are all numbers, which follow the rules of numeric matrices, or
        None if there are none. It has the shape of `template`, and its other graphs are empty.
    """

    # The two entries of a pair describe one edge, so --> opposite <-> is a contradiction.
    allows_parallel_edges = False

    def __init__(
        self, edges: EdgeArray, template: GraphBatch, numeric_batch: GraphBatch | None
    ) -> None:
        has_explicit_scores: Array | bool = False
        is_missing: Array | bool = False
        if numeric_batch is not None:
            if edges.value is None:
                edges = edges._replace(value=np.full(len(edges.mark), np.nan))
            numeric_edges = numeric_batch.list_edges_with_zero_scores().fill_default_weights()
            edges = EdgeArray.concat([edges, numeric_edges])
            has_explicit_scores = numeric_batch.has_explicit_scores
            is_missing = numeric_batch.is_missing
        super().__init__(
            edges,
            template.nodes,
            template.graph_count,
            template.lags,
            template.display_name,
            has_explicit_scores=has_explicit_scores,
            is_missing=is_missing,
        )
        self._numeric_batch = numeric_batch

    def classify_zeros(self) -> tuple[Array, list[PreconditionFailure]]:
        # Only the zeros that are scores were listed, but the ambiguous matrices must still fail.
        is_zero_scored, failures = super().classify_zeros()
        if self._numeric_batch is not None:
            _, failures = self._numeric_batch.classify_zeros()
        return is_zero_scored, failures

    def find_endpoint_codes(self) -> list[PreconditionFailure]:
        return [] if self._numeric_batch is None else self._numeric_batch.find_endpoint_codes()

    def compute_signed_mask(self, *, infer_from_dtype: bool) -> Array:
        has_signs = super().compute_signed_mask(infer_from_dtype=infer_from_dtype)
        edges = self.raw_edges
        if edges.value is not None:
            # An entry holds either a mark or a signed weight, so one mark makes signs incomplete.
            marked_graph_indices = edges.graph_index[np.isnan(edges.value)]
            has_signs &= ~indices_to_mask(marked_graph_indices, self.graph_count)
        return has_signs
