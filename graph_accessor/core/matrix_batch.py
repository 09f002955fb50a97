"""The base class of batches that store numeric matrices."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np

from graph_accessor.core import score_detection
from graph_accessor.core.batch import GraphBatch
from graph_accessor.core.candidate_pairs import CandidatePairs
from graph_accessor.utils.types import Array

# Large matrices are read in blocks of about this many entries, which bounds temporary memory.
BLOCK_ENTRY_COUNT = 1 << 19
_CANDIDATE_BLOCK_ENTRY_COUNT = 8 * BLOCK_ENTRY_COUNT


class MatrixBatch(GraphBatch):
    """Graphs stored as numeric adjacency matrices, whose edges are listed only on demand.

    Attributes
    ----------
    adjacency
        The user's array, shaped (graphs, lags, causes, effects), which is neither copied nor
        modified. Index i of the second axis holds the lag `lag_values[i]`.
    is_single_graph
        Whether the graph is not part of a stack, and so cannot be a missing run.
    """

    def __init__(
        self,
        adjacency: Array,
        nodes: Any,
        lags: Array | None,
        display_name: str,
        is_single_graph: bool,
    ) -> None:
        super().__init__(nodes, len(adjacency), lags, display_name)
        self.adjacency = adjacency
        self.is_single_graph = is_single_graph

    @abstractmethod
    def read_block(self, lag_index: int, sources: Array, targets: Array) -> Array:
        """Return a copy of the values between some nodes, shaped (graphs, sources, targets)."""

    def check_values(self) -> None:
        # Detecting scores reads every entry, and raises for the invalid ones.
        _ = self.has_explicit_scores

    def compute_signed_mask(self, *, infer_from_dtype: bool) -> Array:
        return self.is_weighted | (infer_from_dtype and self.adjacency.itemsize > 1)

    def compute_balanced_mask(self) -> Array:
        return score_detection.detect_balanced_matrices(self)

    def _find_lag_indices(self, lags: Array) -> Array:
        """Return the index of each lag on the lag axis. An absent lag gets another lag's index."""
        return self.lag_values.searchsorted(lags).clip(max=len(self.lag_values) - 1)

    def _compute_outside_mask(self, lower_bounds: Array, upper_bounds: Array) -> Array:
        """Return a mask, shaped like `adjacency`, of the entries outside their graph's bounds."""
        # A float32 0.3 does not exceed 0.3, although it does after conversion to float64.
        dtype = self.adjacency.dtype if self.adjacency.dtype.kind == "f" else float
        lower_bounds = lower_bounds.astype(dtype)[:, None, None, None]
        upper_bounds = upper_bounds.astype(dtype)[:, None, None, None]
        return np.asarray((self.adjacency < lower_bounds) | (self.adjacency > upper_bounds))

    def _iter_candidate_blocks(
        self, view: str, candidates: CandidatePairs
    ) -> Iterator[tuple[Array, Array | None]]:
        """Implement `iter_value_blocks` for `candidates`, reading a few causes at a time."""
        causes = candidates.is_cause.nonzero()[0]
        targets = candidates.is_effect.nonzero()[0]
        if not len(targets):
            return
        entries_per_cause = max(1, self.graph_count * len(targets))
        causes_per_block = max(1, _CANDIDATE_BLOCK_ENTRY_COUNT // entries_per_cause)
        for lag_index, lag in enumerate(self.lag_values.tolist()):
            for start in range(0, len(causes), causes_per_block):
                sources = causes[start : start + causes_per_block]
                values = self.read_block(lag_index, sources, targets)
                reverse_values = None
                if candidates.keys is not None:
                    values[:, ~candidates.contains_pairs(sources[:, None], targets)] = np.nan
                if lag == 0:
                    # Only the view "cells" has self-loops, and only the nonzero ones.
                    loop_rows = candidates.is_effect[sources].nonzero()[0]
                    loop_columns = targets.searchsorted(sources[loop_rows])
                    loop_values = values[:, loop_rows, loop_columns]
                    loop_values[(loop_values == 0) | (view != "cells")] = np.nan
                    values[:, loop_rows, loop_columns] = loop_values
                if view == "skeleton" and lag == 0:
                    # A pair that is a candidate in both directions is read from its lower node.
                    is_first_of_pair = sources[:, None] < targets
                    is_first_of_pair |= ~candidates.contains_pairs(targets, sources[:, None])
                    is_first_of_pair &= candidates.contains_pairs(sources[:, None], targets)
                    values = values[:, is_first_of_pair]
                    reverse_values = self.read_block(lag_index, targets, sources).mT
                    reverse_values = reverse_values[:, is_first_of_pair]
                yield values.reshape(self.graph_count, -1), reverse_values
