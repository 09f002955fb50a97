"""Count how many runs of a stack give each mark to each pair of nodes, and derive frequencies."""

from dataclasses import dataclass
from functools import partial
from math import prod
from typing import Literal

import numpy as np
import pandas as pd
import xarray as xr

from graph_accessor.algorithms.comparison.structure_counts import compute_transitive_closure
from graph_accessor.algorithms.equivalence.pdag import find_static_graph_failures
from graph_accessor.core import marks
from graph_accessor.core.batch import GraphBatch
from graph_accessor.core.confusion import VIEW_ITEM_BITS
from graph_accessor.core.dense_kernels import count_dense_marks
from graph_accessor.core.preconditions import raise_first_failure
from graph_accessor.core.score_detection import ScoreDeclaration
from graph_accessor.labeled.graph import LabeledGraph
from graph_accessor.labeled.reduce import (
    ReductionDims,
    RunWeights,
    StackReduction,
    get_thresholded_edges,
)
from graph_accessor.labeled.table_results import TableRows, build_stack_table
from graph_accessor.utils.arrays import mark_run_starts, sort_keys
from graph_accessor.utils.types import Array
from graph_accessor.utils.validation import check_option, get_literal_values

type CountedView = Literal["directed", "skeleton", "arcs"]


def _sum_by_key(keys: Array, weights: Array | None) -> tuple[Array, Array]:
    """Return the sorted distinct `keys` and the sum of `weights` (by default 1) for each."""
    keys, order = sort_keys(keys)
    starts = mark_run_starts(keys).nonzero()[0]
    sorted_weights: Array = np.ones(len(keys)) if weights is None else weights[order]
    return keys[starts], np.add.reduceat(sorted_weights, starts)


@dataclass
class MarkCounts:
    """Sparse counts of the runs that give each mark to each pair of nodes.

    Run weights are integer-valued floats, so the counts of chunks can be added in any order
    without rounding error.

    Attributes
    ----------
    flat_keys
        The sorted keys `entry_index * marks.CODE_COUNT + mark_code`, where `entry_index` is a flat
        index into `shape`. A pair at lag 0 occurs once, with source <= target.
    counts
        The total weight of the runs that have each key.
    total_weight
        The total weight of the runs that are not missing.
    shape
        The shape (lags, nodes, nodes) of one graph's adjacency array.
    lags
        The lag at each index of the first axis of `shape`.
    """

    flat_keys: Array
    counts: Array
    total_weight: float
    shape: tuple[int, ...]
    lags: Array

    @classmethod
    def from_batch(cls, batch: GraphBatch, weights: Array | None) -> MarkCounts:
        """Count the marks of `batch`. `weights` has one value per graph; None weights all by 1."""
        node_count = batch.node_count
        lags = batch.lag_values
        dense_counts = count_dense_marks(batch) if weights is None else None
        if dense_counts is not None:
            sources, targets, counts_by_code = dense_counts
            pair_indices, codes = counts_by_code.nonzero()
            flat_keys = (sources * node_count + targets)[pair_indices] * marks.CODE_COUNT + codes
            counts = counts_by_code[pair_indices, codes]
        else:
            edges = get_thresholded_edges(batch)
            entry_indices = (
                lags.searchsorted(edges.lag) * node_count + edges.source
            ) * node_count + edges.target
            edge_weights = None if weights is None else weights[edges.graph_index]
            flat_keys, counts = _sum_by_key(
                entry_indices * marks.CODE_COUNT + edges.mark, edge_weights
            )
        run_weights = ~batch.is_missing if weights is None else weights
        return cls(
            flat_keys=flat_keys,
            counts=counts,
            total_weight=float(run_weights.sum()),
            shape=(len(lags), node_count, node_count),
            lags=lags,
        )

    def __add__(self, other: MarkCounts) -> MarkCounts:
        flat_keys, counts = _sum_by_key(
            np.r_[self.flat_keys, other.flat_keys], np.r_[self.counts, other.counts]
        )
        return MarkCounts(
            flat_keys=flat_keys,
            counts=counts,
            total_weight=self.total_weight + other.total_weight,
            shape=self.shape,
            lags=self.lags,
        )

    def group_by_pair(self) -> tuple[Array, Array, Array, Array]:
        """Return the lag indices, sources, targets and counts of the pairs that have any mark.

        The lag indices refer to `lags`, and the counts have shape (pairs, mark codes).
        """
        entry_indices, codes = np.divmod(self.flat_keys, marks.CODE_COUNT)
        unique_entry_indices, pair_indices = np.unique(entry_indices, return_inverse=True)
        counts_by_code = np.zeros((len(unique_entry_indices), marks.CODE_COUNT))
        counts_by_code[pair_indices, codes] = self.counts
        lag_indices, sources, targets = np.unravel_index(unique_entry_indices, self.shape)
        return lag_indices, sources, targets, counts_by_code


def _count_directed_paths(batch: GraphBatch, weights: Array | None) -> MarkCounts:
    """Count the marks of the transitive closures, in which each directed path is an edge."""
    get_thresholded_edges(batch)  # Raises if the values are edge scores.
    raise_first_failure(find_static_graph_failures(batch, suggest_summary_graph=True))
    closures = batch.replace_edges(
        compute_transitive_closure(batch), two_way="feedback", is_missing=batch.is_missing
    )
    return MarkCounts.from_batch(closures, weights)


def _build_frequency_matrix(view: str, mark_counts: MarkCounts) -> Array:
    """Return the frequency of each item of `view`, with shape (lags, cause, effect)."""
    total_weight = mark_counts.total_weight
    if not total_weight:
        return np.full(mark_counts.shape, np.nan)
    lag_indices, sources, targets, counts_by_code = mark_counts.group_by_pair()
    # Indexed by mark code: 1 if the mark has the item from source to target, or the opposite one.
    has_forward_item = VIEW_ITEM_BITS[view] & 1
    has_forward_item[marks.SELF_LOOP] = 1
    has_backward_item = has_forward_item[marks.REVERSED_MARK % marks.CODE_COUNT]

    frequencies = np.zeros(mark_counts.shape)
    is_lag_zero = mark_counts.lags[lag_indices] == 0
    frequencies[lag_indices[is_lag_zero], targets[is_lag_zero], sources[is_lag_zero]] = (
        counts_by_code[is_lag_zero] @ has_backward_item / total_weight
    )
    frequencies[lag_indices, sources, targets] = counts_by_code @ has_forward_item / total_weight
    return frequencies


def compute_edge_frequency(
    graph: LabeledGraph, dims: ReductionDims, on: str, weights: RunWeights
) -> xr.DataArray:
    """Return the weighted fraction of the runs along `dims` that have each item of the view `on`.

    With `on="ancestors"`, the items are the pairs that a directed path connects.
    """
    check_option("on", on, (*get_literal_values(CountedView), "ancestors"))
    reduction = StackReduction.from_stack(graph, dims, "frequency")
    counts_paths = on == "ancestors"
    frequencies = reduction.reduce_groups(
        "frequency",
        _count_directed_paths if counts_paths else MarkCounts.from_batch,
        partial(_build_frequency_matrix, "directed" if counts_paths else on),
        graph.matrix_shape,
        weights=weights,
    )
    result = reduction.result_template.replace_adjacency(
        frequencies.values, score_declaration=ScoreDeclaration("frequency")
    )
    return result.to_container()


def _tabulate_mark_counts(nodes: pd.Index, mark_counts: MarkCounts) -> pd.DataFrame:
    """Return a row for each pair and mark, with the most frequent mark of a pair first."""
    lag_indices, sources, targets, counts_by_code = mark_counts.group_by_pair()
    pair_indices, codes = counts_by_code.nonzero()
    negated_counts: Array = -counts_by_code[pair_indices, codes]
    row_order: Array = np.lexsort((negated_counts, pair_indices))
    pair_indices = pair_indices[row_order]
    codes = codes[row_order]

    # The table shows a <-- b as b --> a.
    is_backward: Array = marks.IS_BACKWARD[codes]
    row_sources: Array = sources[pair_indices]
    row_targets: Array = targets[pair_indices]
    reversed_codes: Array = marks.REVERSED_MARK[codes]
    causes: Array = np.where(is_backward, row_targets, row_sources)
    effects: Array = np.where(is_backward, row_sources, row_targets)
    forward_codes: Array = np.where(is_backward, reversed_codes, codes)

    row_counts: Array = counts_by_code[pair_indices, codes]
    adjacency_counts: Array = counts_by_code.sum(axis=1)
    columns: dict[str, object] = {
        "cause": nodes[causes],
        "effect": nodes[effects],
        "lag": mark_counts.lags[lag_indices[pair_indices]],
        "mark": marks.STRING_BY_CODE[forward_codes],
        "count": row_counts.astype(int),
        "frequency": row_counts / mark_counts.total_weight,
        "adjacency": adjacency_counts[pair_indices] / mark_counts.total_weight,
    }
    return pd.DataFrame(columns)


def build_frequency_table(graph: LabeledGraph, dims: ReductionDims) -> pd.DataFrame:
    """Return a row for each pair and each mark that some run along `dims` gives it."""
    reduction = StackReduction.from_stack(graph, dims, "frequency_table")
    template = reduction.result_template
    counts_by_group = np.asarray(reduction.aggregate_groups(MarkCounts.from_batch))
    group_tables = [
        _tabulate_mark_counts(graph.nodes, mark_counts) for mark_counts in counts_by_group.flat
    ]
    # Empty tables would change the dtypes, so one is used only if there is no other.
    nonempty_tables = [table for table in group_tables if len(table)]
    all_rows = pd.concat(nonempty_tables or group_tables[:1], ignore_index=True)
    row_counts = [len(table) for table in group_tables]
    group_indices = np.arange(prod(template.sizes.values())).repeat(row_counts)
    table = build_stack_table(TableRows(group_indices, dict(all_rows.items())), template.indexes)
    return table.drop(columns="lag") if graph.lags is None else table
