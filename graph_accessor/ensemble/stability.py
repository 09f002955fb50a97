"""The stability index of the edge sets of a stack, with its confidence interval.

The source is Nogueira, Sechidis and Brown (2018), "On the stability of feature selection
algorithms", JMLR 18: Definition 4. The paper's features are the items of a view here, such as the
arcs. `stability_interval` has the formulas.
"""

from functools import partial
from numbers import Real
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from graph_accessor.core.batch import GraphBatch
from graph_accessor.core.confusion import VIEW_ITEM_BITS, PairCounts
from graph_accessor.ensemble.frequency import CountedView
from graph_accessor.ensemble.stability_interval import RunOverlaps, estimate_stability
from graph_accessor.labeled.build_edge_table import check_no_name_collision
from graph_accessor.labeled.graph import LabeledGraph
from graph_accessor.labeled.reduce import (
    ReductionDims,
    StackReduction,
    UndefinedResultError,
    get_thresholded_edges,
)
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_value
from graph_accessor.utils.types import Array
from graph_accessor.utils.validation import check_option, get_literal_values

_RESULT_NAMES = ("stability", "ci_low", "ci_high")
# The variance term that needs all pairs of runs decreases with the square of their number.
_MAX_RUNS_FOR_PAIRWISE_OVERLAPS = 100


class _EdgeBitsets(NamedTuple):
    """The edge sets of the runs in one chunk of a stack.

    Attributes
    ----------
    item_keys
        The flat key of each item that any of the runs has.
    packed_bits
        A row for each run that is not missing, with one bit for each of `item_keys`.
    """

    item_keys: Array
    packed_bits: Array

    def unpack_bits(self) -> Array:
        """Return the 0/1 matrix of shape (runs, items)."""
        return np.unpackbits(self.packed_bits, axis=1, count=len(self.item_keys))


def _collect_edge_bitsets(
    view: str, batch: GraphBatch, _weights: Array | None
) -> list[_EdgeBitsets]:
    """Return the edge sets of `batch` in a list, so that the reduction's `+` concatenates them."""
    items = get_thresholded_edges(batch).to_arcs(VIEW_ITEM_BITS[view])
    flat_keys = (items.lag * batch.node_count + items.source) * batch.node_count + items.target
    item_indices, item_keys = pd.factorize(flat_keys)
    has_item = np.zeros((batch.graph_count, len(item_keys)), bool)
    has_item[items.graph_index, item_indices] = True
    return [_EdgeBitsets(item_keys, np.packbits(has_item[~batch.is_missing], axis=1))]


def _count_pairwise_overlaps(
    chunks: list[_EdgeBitsets], indices_by_chunk: list[Array], item_count: int
) -> Array:
    """Return the number of items that each pair of runs shares, shaped (runs, runs)."""
    packed_chunks = []
    for chunk, item_indices in zip(chunks, indices_by_chunk, strict=True):
        has_item = np.zeros((len(chunk.packed_bits), item_count), bool)
        has_item[:, item_indices] = chunk.unpack_bits()
        packed_chunks.append(np.packbits(has_item, axis=1))
    packed_bits: Array = np.concatenate(packed_chunks)
    return np.array([np.bitwise_count(packed_bits & row).sum(axis=1) for row in packed_bits], float)


def _compute_stability_interval(
    possible_item_count: float, confidence: float, chunks: list[_EdgeBitsets]
) -> Array:
    """Return the stability of the runs in `chunks`, and its lower and upper confidence limits."""
    run_count = sum(len(chunk.packed_bits) for chunk in chunks)
    if run_count < 2:
        raise UndefinedResultError(f"it requires at least two runs, got {run_count}.")
    all_keys: Array = np.concatenate([chunk.item_keys for chunk in chunks])
    item_keys = np.unique(all_keys)
    indices_by_chunk = [item_keys.searchsorted(chunk.item_keys) for chunk in chunks]
    runs_per_item: Array = np.zeros(len(item_keys))
    for chunk, item_indices in zip(chunks, indices_by_chunk, strict=True):
        runs_per_item[item_indices] += chunk.unpack_bits().sum(axis=0)
    max_total_count = run_count * possible_item_count
    if runs_per_item.sum() in (0, max_total_count):
        raise UndefinedResultError(
            "every run is empty or every run is complete, so random edge sets of that size would "
            "be identical too."
        )

    run_sizes: list[Array] = [chunk.unpack_bits().sum(axis=1) for chunk in chunks]
    total_overlaps: list[Array] = [
        chunk.unpack_bits() @ runs_per_item[item_indices]
        for chunk, item_indices in zip(chunks, indices_by_chunk, strict=True)
    ]
    pairwise_overlaps = None
    if run_count <= _MAX_RUNS_FOR_PAIRWISE_OVERLAPS:
        pairwise_overlaps = _count_pairwise_overlaps(chunks, indices_by_chunk, len(item_keys))
    overlaps = RunOverlaps(
        possible_item_count,
        frequencies=runs_per_item / run_count,
        run_sizes=np.concatenate(run_sizes).astype(float),
        mean_overlaps=np.concatenate(total_overlaps) / run_count,
        pairwise_overlaps=pairwise_overlaps,
    )
    return np.array(estimate_stability(overlaps, confidence))


def compute_stability(
    graph: LabeledGraph, dims: ReductionDims, on: CountedView, confidence: float
) -> xr.Dataset:
    """Return `stability`, `ci_low` and `ci_high` for the items of the view `on` along `dims`."""
    check_option("on", on, get_literal_values(CountedView))
    if not (isinstance(confidence, Real) and 0 < confidence < 1):
        raise GraphError(f"confidence must be in (0, 1), got {format_value(confidence)}.")
    lags = [0] if graph.lags is None else graph.lags.tolist()
    pair_counts = PairCounts.from_node_count(len(graph.nodes), lags)
    possible_item_count = float(pair_counts.count_items(on))
    result = StackReduction.from_stack(graph, dims, "stability").reduce_groups(
        "stability",
        partial(_collect_edge_bitsets, on),
        partial(_compute_stability_interval, possible_item_count, confidence),
        (len(_RESULT_NAMES),),
    )
    check_no_name_collision([*result.dims, *result.coords], _RESULT_NAMES)
    return xr.Dataset(
        {name: result.to_data_array(name, index) for index, name in enumerate(_RESULT_NAMES)}
    )
