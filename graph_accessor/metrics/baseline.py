"""Compare each metric with its distribution under random guessing, after Petersen (2025).

The null distribution of a metric depends on what the metric uses:

- For the skeleton of graphs without lags, the number of true positives is hypergeometric, so the
  distribution is exact.
- For other counts and for distances, it is sampled from random graphs with the edge types of the
  estimate (see `null_models`). If the estimate has unoriented edges and the metric treats it as an
  equivalence class, the samples are equivalence classes too.
- For a metric of weights or edge scores, it is sampled by permuting the nodes of the truth.

Every sampling starts from the same seed, so a result does not depend on the other estimates.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import partial
from math import lgamma
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from graph_accessor.core import marks
from graph_accessor.core.batch import GraphBatch
from graph_accessor.core.candidate_pairs import CandidatePairs
from graph_accessor.core.confusion import ConfusionCounts
from graph_accessor.core.edge_array import EdgeArray
from graph_accessor.core.options import Evidence
from graph_accessor.core.preconditions import PreconditionFailure
from graph_accessor.labeled.apply import (
    MAX_CHUNK_ENTRIES,
    SINGLE_GRAPH_INDEX,
    BatchChunk,
    run_kernel_on_chunk,
)
from graph_accessor.labeled.graph import Graph
from graph_accessor.labeled.table_results import TableRows
from graph_accessor.labeled.undefined import UndefinedResult, UndefinedResultCollector
from graph_accessor.metrics.alignment import AlignedGraphs, Estimates
from graph_accessor.metrics.candidate_selection import AmongOption
from graph_accessor.metrics.comparison import Comparison, get_view_cache_key
from graph_accessor.metrics.comparison_table import build_aligned_table, build_comparison_table
from graph_accessor.metrics.evaluate import compute_metric_values
from graph_accessor.metrics.null_models import (
    assign_random_signs,
    decode_edge_marks,
    encode_edge_types,
    sample_equivalence_classes,
    sample_graphs_on_candidates,
    sample_permuted_truths,
    sample_random_graphs,
)
from graph_accessor.metrics.registry import Metric
from graph_accessor.utils.types import Array
from graph_accessor.utils.validation import check_count, check_seed

# The estimate's value, the empty graph's, the null distribution's mean and central 95% interval,
# and the probability of a random value that is at least as good as the estimate's.
COLUMNS = ("score", "empty", "chance", "low", "high", "p_value")
_SCORE = COLUMNS.index("score")
_EMPTY = COLUMNS.index("empty")
_CHANCE = COLUMNS.index("chance")
_NULL_COLUMNS = slice(_CHANCE, None)

_INTERVAL_QUANTILES = np.array([0.025, 0.975])
# A cumulative probability that misses a quantile by rounding error still reaches it.
_QUANTILE_TOLERANCE = 1e-12
# Two values of a metric are tied within this tolerance, which is relative for values above 1.
_TIE_TOLERANCE = 1e-9
# The memory of a sampled graph for each node and edge, in matrix entries. These determine the
# chunk size, and so the order of the random draws.
_ENTRIES_PER_RANDOM_GRAPH_ELEMENT = 100
_ENTRIES_PER_PERMUTED_TRUTH_ELEMENT = 8

# Takes a number of samples and a generator. Returns truths and estimates, of which one batch has
# that many graphs, and the other has one.
type _ComparisonSampler = Callable[[int, np.random.Generator], tuple[GraphBatch, GraphBatch]]


class _NullDistribution(NamedTuple):
    """The `values` of a metric under random guessing, and their `probabilities` if it is exact."""

    values: Array
    probabilities: Array | None = None


type _NullByMetric = dict[Metric, _NullDistribution]


def _compute_skeleton_distribution(
    pair_count: int, true_count: int, estimated_count: int
) -> tuple[ConfusionCounts, Array]:
    """Return the counts for each possible number of true positives, and its probability.

    The probability is hypergeometric, and so proportional to 1 / (tp! fp! fn! tn!).
    """
    min_tp = max(0, true_count + estimated_count - pair_count)
    max_tp = min(true_count, estimated_count)
    tp = np.arange(min_tp, max_tp + 1.0)
    fp = estimated_count - tp
    fn = true_count - tp
    tn = pair_count - true_count - estimated_count + tp
    log_factorials: Array = np.vectorize(lgamma)(np.array([tp, fp, fn, tn]) + 1)
    log_weights: Array = -log_factorials.sum(axis=0)
    weights: Array = np.exp(log_weights - log_weights.max())
    counts = ConfusionCounts(
        tp=tp, fp=fp, fn=fn, missing=fn, extra=fp, misoriented=np.zeros_like(tp), tn=tn
    )
    return counts, weights / weights.sum()


def _compute_exact_nulls(
    metrics: Sequence[Metric], comparison: Comparison, edge_types: Array
) -> _NullByMetric:
    """Return the distributions of skeleton `metrics`, for one truth and estimated `edge_types`."""
    true_edges = comparison.restrict_to_candidates(comparison.truth, "skeleton").edges
    counts, probabilities = _compute_skeleton_distribution(
        pair_count=int(comparison.pair_counts.contemporaneous),
        true_count=marks.IS_ADJACENT[true_edges.mark].sum(),
        estimated_count=marks.IS_ADJACENT[decode_edge_marks(edge_types)].sum(),
    )
    return {
        metric: _NullDistribution(metric.definition.formula(counts), probabilities)
        for metric in metrics
        if metric.definition.formula
    }


def _compare_with_null(metric: Metric, observed: Array, null: _NullDistribution) -> Array:
    """Return the columns "chance", "low", "high" and "p_value" for each `observed` value.

    A row is NaN if its value is, and all rows are NaN if `metric` is undefined for any sample.
    """
    values = null.values
    result = np.full((len(observed), len(COLUMNS[_NULL_COLUMNS])), np.nan)
    if np.isnan(values).any():
        return result
    weights: Array = np.ones(len(values)) if null.probabilities is None else null.probabilities
    total_weight = float(weights.sum())
    mean = values @ weights / total_weight
    order: Array = values.argsort()
    cumulative_weights: Array = weights[order].cumsum()
    cumulative_probabilities: Array = cumulative_weights / total_weight
    levels: Array = _INTERVAL_QUANTILES - _QUANTILE_TOLERANCE
    quantile_indices: Array = cumulative_probabilities.searchsorted(levels)
    low, high = values[order[quantile_indices]]

    observed_column: Array = observed[:, None]
    sign = 1 if metric.definition.better_direction == "higher" else -1
    advantage: Array = (values - observed_column) * sign
    magnitude: Array = np.abs(observed_column)
    scale: Array = np.maximum(1, magnitude)
    is_as_good: Array = advantage >= -_TIE_TOLERANCE * scale
    tail_weight: Array = is_as_good @ weights
    if null.probabilities is None:
        # The observed value counts as a sample, so that a Monte Carlo p-value is never 0.
        p_values = (1 + tail_weight) / (1 + len(values))
    else:
        p_values = tail_weight.clip(max=1)
    result[:, :-1] = mean, low, high
    result[:, -1] = p_values
    result[np.isnan(observed)] = np.nan
    return result


def _group_by_edge_types(estimates: GraphBatch, graph_indices: Array) -> dict[bytes, list[int]]:
    """Group `graph_indices` by the bytes of the sorted edge types of those graphs."""
    edges = estimates.edges
    edge_types = encode_edge_types(edges)
    edge_types = edge_types[np.lexsort((edge_types, edges.graph_index))]
    starts = edges.graph_index.searchsorted(graph_indices, "left").tolist()
    stops = edges.graph_index.searchsorted(graph_indices, "right").tolist()
    groups: dict[bytes, list[int]] = {}
    for graph_index, start, stop in zip(graph_indices.tolist(), starts, stops, strict=True):
        groups.setdefault(edge_types[start:stop].tobytes(), []).append(graph_index)
    return groups


@dataclass
class _BaselineEvaluator:
    """Computes the rows of the baseline table, one chunk at a time.

    The methods fill in `table`, an array of shape (estimates of the chunk, metrics, `COLUMNS`).

    Attributes
    ----------
    metrics, evidence
        What to evaluate.
    draws, seed
        The number of samples of each null distribution, and their seed.
    null_cache
        The null distributions by truth, edge types and metric, which estimates share.
    """

    metrics: Sequence[Metric]
    draws: int
    seed: int
    evidence: Evidence | None
    null_cache: dict[tuple[Hashable, bytes, Metric], _NullDistribution] = field(
        default_factory=dict
    )

    def compute_rows(
        self,
        collector: UndefinedResultCollector,
        chunk: BatchChunk,
        candidates: CandidatePairs | None,
    ) -> TableRows:
        """Return a row for each estimate of `chunk` and each metric."""
        truths, estimates = chunk.batches
        names = [metric.name for metric in self.metrics]
        table = np.full((estimates.graph_count, len(names), len(COLUMNS)), np.nan)
        kernel = partial(compute_metric_values, self.metrics, self.evidence, candidates)
        table[..., _SCORE] = run_kernel_on_chunk(kernel, collector, chunk)
        empty_graphs = estimates.replace_edges(
            EdgeArray.create_empty(), graph_count=truths.graph_count
        )
        empty_values = self._compute_values(self.metrics, truths, empty_graphs, candidates)
        table[..., _EMPTY] = empty_values[chunk.truth_index]

        is_defined: Array = ~np.isnan(table[..., _SCORE])
        has_value = is_defined.any(axis=1)
        for truth_index in np.unique(chunk.truth_index[has_value]).tolist():
            graph_indices = np.flatnonzero((chunk.truth_index == truth_index) & has_value)
            truth = truths.select_graph(truth_index)
            self._fill_structural_metrics(table, truth, estimates, graph_indices, candidates)
            self._fill_edge_value_metrics(table, truth, estimates, graph_indices, candidates)

        message = "it is undefined for some random graphs, so it has no baseline."
        lacks_null: Array = is_defined & np.isnan(table[..., _CHANCE])
        undefined_results = [
            UndefinedResult(name, PreconditionFailure(lacks_null[:, column], lambda _: message))
            for column, name in enumerate(names)
        ]
        collector.record_results(undefined_results, chunk.is_missing, chunk.format_graph_name)

        graph_index, metric_index = np.divmod(np.arange(is_defined.size), len(names))
        columns: dict[Hashable, Any] = {"metric": pd.Index(names).take(metric_index)}
        columns.update(zip(COLUMNS, table.reshape(-1, len(COLUMNS)).T, strict=True))
        return TableRows(graph_index, columns)

    def _fill_structural_metrics(
        self,
        table: Array,
        truth: GraphBatch,
        estimates: GraphBatch,
        graph_indices: Array,
        candidates: CandidatePairs | None,
    ) -> None:
        """Fill in the metrics that ignore edge values, for the estimates at `graph_indices`."""
        metrics_by_view: dict[str, list[Metric]] = {}
        for metric in self.metrics:
            if not metric.definition.uses_edge_values:
                view = get_view_cache_key(metric.view, candidates)
                metrics_by_view.setdefault(view, []).append(metric)
        if not metrics_by_view:
            return
        comparison = Comparison(truth, estimates, SINGLE_GRAPH_INDEX, candidates)
        truth_arrays = truth.label_ranks, truth.canonical_edges.keys, truth.edges.mark
        truth_key = tuple(array.tobytes() for array in truth_arrays)
        for view, metrics in metrics_by_view.items():
            restricted = comparison.restrict_to_candidates(estimates, view)
            for type_bytes, group in _group_by_edge_types(restricted, graph_indices).items():
                is_undefined = np.isnan(table[group, :, _SCORE]).all(axis=0)
                defined_metrics = [
                    metric for metric in metrics if not is_undefined[self.metrics.index(metric)]
                ]
                nulls = self._get_structural_nulls(
                    defined_metrics, truth, truth_key, restricted, type_bytes, candidates
                )
                self._fill_null_columns(table, group, nulls)

    def _fill_edge_value_metrics(
        self,
        table: Array,
        truth: GraphBatch,
        estimates: GraphBatch,
        graph_indices: Array,
        candidates: CandidatePairs | None,
    ) -> None:
        """Fill in the metrics that use edge values, for the estimates at `graph_indices`."""
        metrics = [metric for metric in self.metrics if metric.definition.uses_edge_values]
        if not metrics:
            return

        def sample_comparisons(
            estimate: GraphBatch, sample_count: int, rng: np.random.Generator
        ) -> tuple[GraphBatch, GraphBatch]:
            return sample_permuted_truths(truth, candidates, sample_count, rng), estimate

        element_count = truth.node_count + len(truth.raw_edges.source)
        entry_count = _ENTRIES_PER_PERMUTED_TRUTH_ELEMENT * element_count
        for graph_index in graph_indices.tolist():
            sampler = partial(sample_comparisons, estimates.select_graph(graph_index))
            nulls = self._sample_nulls(metrics, sampler, entry_count, candidates)
            self._fill_null_columns(table, [graph_index], nulls)

    def _fill_null_columns(
        self, table: Array, graph_indices: list[int], nulls: _NullByMetric
    ) -> None:
        for metric, null in nulls.items():
            column = self.metrics.index(metric)
            observed = table[graph_indices, column, _SCORE]
            table[graph_indices, column, _NULL_COLUMNS] = _compare_with_null(metric, observed, null)

    def _get_structural_nulls(
        self,
        metrics: Sequence[Metric],
        truth: GraphBatch,
        truth_key: Hashable,
        template: GraphBatch,
        type_bytes: bytes,
        candidates: CandidatePairs | None,
    ) -> _NullByMetric:
        """Return `_compute_structural_nulls` for the edge types in `type_bytes`, with a cache.

        `truth_key` identifies the edges of `truth` and the order of its labels.
        """
        # The key omits the truth's signs, so a metric of signs is always computed.
        uncached_metrics = [
            metric
            for metric in metrics
            if metric.view == "signs" or (truth_key, type_bytes, metric) not in self.null_cache
        ]
        edge_types = np.frombuffer(type_bytes, np.intp)
        nulls = self._compute_structural_nulls(
            uncached_metrics, truth, template, edge_types, candidates
        )
        for metric, null in nulls.items():
            self.null_cache[truth_key, type_bytes, metric] = null
        return {metric: self.null_cache[truth_key, type_bytes, metric] for metric in metrics}

    def _compute_structural_nulls(
        self,
        metrics: Sequence[Metric],
        truth: GraphBatch,
        template: GraphBatch,
        edge_types: Array,
        candidates: CandidatePairs | None,
    ) -> _NullByMetric:
        """Return the null distributions for graphs with `edge_types` on the nodes of `template`."""
        is_static = truth.lag_count == template.lag_count == 1
        has_unoriented_edges = marks.IS_UNORIENTED[decode_edge_marks(edge_types)].any()
        exact_metrics = []
        class_metrics = []
        sign_metrics = []
        other_metrics = []
        for metric in metrics:
            if is_static and metric.view == "skeleton":
                exact_metrics.append(metric)
            elif has_unoriented_edges and metric.uses_equivalence_class:
                class_metrics.append(metric)
            elif metric.view == "signs":
                sign_metrics.append(metric)
            else:
                other_metrics.append(metric)

        def sample_graphs(count: int, rng: np.random.Generator) -> tuple[GraphBatch, GraphBatch]:
            if candidates is None:
                return truth, sample_random_graphs(template, edge_types, count, rng)
            return truth, sample_graphs_on_candidates(candidates, template, edge_types, count, rng)

        def sample_signs(count: int, rng: np.random.Generator) -> tuple[GraphBatch, GraphBatch]:
            _, graphs = sample_graphs(count, rng)
            return truth, assign_random_signs(graphs, rng)

        def sample_classes(count: int, rng: np.random.Generator) -> tuple[GraphBatch, GraphBatch]:
            return truth, sample_equivalence_classes(template, edge_types, count, rng)

        dense_entry_count = truth.node_count**2
        element_count = truth.node_count + len(edge_types)
        entry_count = min(dense_entry_count, _ENTRIES_PER_RANDOM_GRAPH_ELEMENT * element_count)
        nulls = self._sample_nulls(other_metrics, sample_graphs, entry_count, candidates)
        nulls |= self._sample_nulls(sign_metrics, sample_signs, entry_count, candidates)
        nulls |= self._sample_nulls(class_metrics, sample_classes, dense_entry_count, candidates)
        if exact_metrics:
            comparison = Comparison(truth, template, SINGLE_GRAPH_INDEX, candidates)
            nulls |= _compute_exact_nulls(exact_metrics, comparison, edge_types)
        return nulls

    def _sample_nulls(
        self,
        metrics: Sequence[Metric],
        sample_comparisons: _ComparisonSampler,
        entry_count: int,
        candidates: CandidatePairs | None,
    ) -> _NullByMetric:
        """Evaluate `metrics` on `draws` samples, each of the size of `entry_count` entries."""
        if not metrics:
            return {}
        rng = np.random.default_rng(self.seed)
        chunk_size = max(1, 2 * MAX_CHUNK_ENTRIES // max(1, entry_count))
        sample_counts = [
            min(chunk_size, self.draws - start) for start in range(0, self.draws, chunk_size)
        ]
        chunks = [
            self._compute_values(metrics, *sample_comparisons(sample_count, rng), candidates)
            for sample_count in sample_counts
        ]
        return {
            metric: _NullDistribution(np.concatenate([chunk[:, column] for chunk in chunks]))
            for column, metric in enumerate(metrics)
        }

    def _compute_values(
        self,
        metrics: Sequence[Metric],
        truths: GraphBatch,
        estimates: GraphBatch,
        candidates: CandidatePairs | None,
    ) -> Array:
        """Return the values as (comparisons, metrics), with NaN and no warning where undefined.

        The batches have the same number of graphs, or one of them has a single graph.
        """
        comparison_count = max(truths.graph_count, estimates.graph_count)
        truth_index = np.arange(comparison_count) % truths.graph_count
        values, undefined_results = compute_metric_values(
            metrics, self.evidence, candidates, [truths, estimates], truth_index
        )
        for result in undefined_results:
            is_undefined = np.broadcast_to(result.failure.mask, comparison_count)
            values[is_undefined, result.column] = np.nan
        return values


def compute_baseline(
    truth: Graph,
    estimates: Estimates,
    metrics: Sequence[Metric],
    draws: int,
    seed: int,
    evidence: Evidence | None,
    *,
    among: AmongOption = None,
) -> pd.DataFrame:
    """Return the table of `.causal.baseline`: `COLUMNS` for each estimate and metric."""
    check_count("draws", draws, minimum=1)
    check_seed(seed)
    compute_rows = _BaselineEvaluator(metrics, draws, seed, evidence).compute_rows
    return build_comparison_table(compute_rows, truth, estimates, among, index_column="metric")


def compute_aligned_baseline(
    aligned: AlignedGraphs,
    metrics: Sequence[Metric],
    draws: int,
    seed: int,
    evidence: Evidence | None,
) -> pd.DataFrame:
    """Return the table of `compute_baseline` for graphs that are already aligned."""
    compute_rows = _BaselineEvaluator(metrics, draws, seed, evidence).compute_rows
    return build_aligned_table(compute_rows, [({}, aligned)], index_column="metric")
