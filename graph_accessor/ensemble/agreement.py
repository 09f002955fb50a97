"""Evaluate a metric between every two graphs along one dim of a stack.

A metric that is a formula of confusion counts has a fast path. For each mark, a 0/1 indicator
matrix of shape (graphs, pairs) says which graphs give that mark to which pair. The product of two
such matrices counts, for all combinations of graphs at once, the pairs that have one mark in the
truth and the other in the estimate. All other cases broadcast the stack against itself.
"""

from collections.abc import Hashable
from dataclasses import replace
from math import prod

import numpy as np
import pandas as pd
import xarray as xr

from graph_accessor.core import marks
from graph_accessor.core.confusion import VIEW_ITEM_BITS, MarkContingencyTable, PairCounts
from graph_accessor.core.preconditions import BatchGraphError
from graph_accessor.labeled.apply import MAX_CHUNK_ENTRIES, KernelResult
from graph_accessor.labeled.build_edge_table import check_no_name_collision
from graph_accessor.labeled.graph import LabeledGraph
from graph_accessor.labeled.reduce import StackReduction
from graph_accessor.metrics.comparison import find_unoriented_truths
from graph_accessor.metrics.evaluate import evaluate_metric
from graph_accessor.metrics.registry import Metric
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_labels
from graph_accessor.utils.types import Array

MAX_COMPARISONS = 400_000_000
# float32 represents every count below this limit exactly.
_FLOAT32_INTEGER_LIMIT = 2**24
# The indicator matrices of all marks together take at most 1 GiB.
_MAX_INDICATOR_ENTRIES = 2**28


def _build_contingency_table(
    indicator_by_code: dict[int, Array], truth_slice: slice, pair_counts: PairCounts
) -> MarkContingencyTable:
    """Count the mark pairs of the graphs in `truth_slice` as truths with all graphs as estimates.

    `indicator_by_code` maps each mark code that occurs to its indicator matrix.
    """
    codes = np.array([marks.NONE, *indicator_by_code])
    indicators = list(indicator_by_code.values())
    truth_indicators = [indicator[truth_slice] for indicator in indicators]
    truth_count = len(truth_indicators[0])
    estimate_count = len(indicators[0])
    # The first two axes follow `codes`, so index 0 means that the pair has no edge.
    counts: Array = np.zeros((len(codes), len(codes), truth_count, estimate_count), np.float32)
    for i, truth_indicator in enumerate(truth_indicators, 1):
        for j, estimate_indicator in enumerate(indicators, 1):
            output: Array = counts[i, j]
            np.matmul(truth_indicator, estimate_indicator.T, out=output)
    # The edges that the other graph lacks are the remainder of each graph's count of that mark.
    for i, indicator in enumerate(indicators, 1):
        edge_counts = indicator.sum(axis=1)
        counts[i, 0] = edge_counts[truth_slice, None] - counts[i, 1:].sum(axis=0)
        counts[0, i] = edge_counts - counts[1:, i].sum(axis=0)
    mark_pair_codes = (codes[:, None] * marks.CODE_COUNT + codes).ravel()
    return MarkContingencyTable(
        mark_pair_codes, counts.reshape(len(mark_pair_codes), -1), pair_counts
    )


def _compute_matrix_by_products(graph: LabeledGraph, metric: Metric) -> Array | None:
    """Return `metric` with shape (truths, estimates) for a stack with one dim.

    Return None if the fast path does not apply. That includes invalid input, for which the general
    path raises the error or issues the warning.
    """
    formula = metric.definition.formula
    if formula is None or metric.unsupported_view_message or metric.view not in VIEW_ITEM_BITS:
        return None
    try:
        batch = graph.to_batch()
        edges = batch.edges
    except BatchGraphError:
        return None
    if batch.has_edge_scores.any() or (metric.view == "directed" and find_unoriented_truths(batch)):
        return None

    graph_count = batch.graph_count
    node_count = batch.node_count
    pair_indices, pair_keys = pd.factorize(
        (edges.lag * node_count + edges.source) * node_count + edges.target
    )
    codes = np.bincount(edges.mark).nonzero()[0].tolist()
    if (
        not codes
        or len(pair_keys) >= _FLOAT32_INTEGER_LIMIT
        or graph_count * len(pair_keys) * len(codes) > _MAX_INDICATOR_ENTRIES
    ):
        return None
    indicator_by_code = {
        code: np.zeros((graph_count, len(pair_keys)), np.float32) for code in codes
    }
    for code, indicator in indicator_by_code.items():
        indicator[edges.graph_index, pair_indices] = edges.mark == code

    pair_counts = PairCounts.from_node_count(node_count, batch.lag_values.tolist())
    values = np.empty((graph_count, graph_count))
    counts_per_truth = graph_count * (len(codes) + 1) ** 2
    truths_per_chunk = max(1, 4 * MAX_CHUNK_ENTRIES // counts_per_truth)
    for start in range(0, graph_count, truths_per_chunk):
        truth_slice = slice(start, start + truths_per_chunk)
        confusion_counts = _build_contingency_table(
            indicator_by_code, truth_slice, pair_counts
        ).to_confusion_counts(metric.view)
        values[truth_slice] = np.reshape(formula(confusion_counts), (-1, graph_count))
    values[batch.is_missing] = np.nan
    values[:, batch.is_missing] = np.nan
    return values


def _compute_stack_by_products(graph: LabeledGraph, metric: Metric) -> Array | None:
    """Compare along the last dim of `graph`, or return None if the fast path does not apply.

    The result has shape (*other dims, truths, estimates).
    """
    *kept_shape, graph_count = graph.sizes.values()
    comparison_count = prod(kept_shape) * graph_count**2
    if comparison_count > MAX_COMPARISONS:
        raise GraphError(
            f"{comparison_count:,} comparisons exceed the limit of {MAX_COMPARISONS:,} for a stack "
            "in memory. Select fewer runs, or .chunk() the stack."
        )
    values = np.empty((*kept_shape, graph_count, graph_count))
    for kept_indices in np.ndindex(*kept_shape):
        indexer = dict(zip(graph.dims[:-1], kept_indices, strict=True))
        matrix = _compute_matrix_by_products(graph.select_indices(indexer), metric)
        if matrix is None:
            return None
        values[kept_indices] = matrix
    return values


def compute_agreement(graph: LabeledGraph, dim: Hashable, metric: Metric) -> xr.DataArray:
    """Evaluate `metric` with the truths along `dim` and the estimates along `other_<dim>`.

    `dim` may be None if the stack has only one dim.
    """
    reduction = StackReduction.from_stack(graph, dim, "agreement")
    graph = reduction.graph  # It has the compared dim last.
    *kept_dims, truth_dim = graph.dims
    if len(kept_dims) > reduction.kept_dim_count:
        raise GraphError(
            f"agreement compares along one dim. Pass one of {format_labels(graph.dims)} as dim=."
        )
    estimate_dim = f"other_{truth_dim}"
    check_no_name_collision([*graph.dims, *graph.coords], [estimate_dim])

    kept_coords = dict(reduction.result_template.coords)
    labels = graph.indexes[truth_dim].to_flat_index()
    truths = replace(graph, coords={**kept_coords, truth_dim: xr.Variable((truth_dim,), labels)})
    estimates = replace(
        graph,
        dims=(*kept_dims, estimate_dim),
        coords={**kept_coords, estimate_dim: xr.Variable(estimate_dim, labels)},
    )
    result_dims = (*kept_dims, truth_dim, estimate_dim)
    values = None if graph.is_lazy else _compute_stack_by_products(graph, metric)
    if values is not None:
        result_coords = {**truths.coords, **estimates.coords}
        return KernelResult(values, result_dims, result_coords).to_data_array(metric.name)
    result = evaluate_metric(truths.to_container(), estimates.to_container(), metric)
    assert isinstance(result, xr.DataArray)
    return result.transpose(*result_dims)
