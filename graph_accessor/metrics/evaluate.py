"""Evaluate metrics on a graph, a dict or a stack of estimates, and build the result.

The type of the result follows the inputs:

==================  =================  ===============
Estimates           One metric         Several metrics
==================  =================  ===============
One DataFrame       number             Series
A dict of graphs    Series             DataFrame
A DataArray         DataArray          Dataset
==================  =================  ===============

A dict is stacked, and so gives the last row, if the truth or one of its values is a stack.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from graph_accessor.algorithms.thresholding import check_evidence
from graph_accessor.core.batch import GraphBatch
from graph_accessor.core.candidate_pairs import CandidatePairs
from graph_accessor.core.options import Evidence
from graph_accessor.core.preconditions import raise_first_failure
from graph_accessor.labeled import labels
from graph_accessor.labeled.apply import (
    SINGLE_GRAPH_INDEX,
    BatchChunk,
    KernelResult,
    apply_kernel,
    run_kernel_on_chunk,
)
from graph_accessor.labeled.build_edge_table import check_no_name_collision
from graph_accessor.labeled.graph import Graph, LabeledGraph
from graph_accessor.labeled.parse_matrix import parse_graph
from graph_accessor.labeled.stacking import stack_graphs
from graph_accessor.labeled.undefined import UndefinedResult, UndefinedResultCollector
from graph_accessor.metrics.alignment import (
    Estimates,
    align_truth_and_estimate,
    is_estimate_dict,
    iter_aligned_estimates,
)
from graph_accessor.metrics.candidate_selection import (
    AlignedCandidates,
    AmongOption,
    CandidateSelection,
    resolve_candidates,
    validate_among,
)
from graph_accessor.metrics.causal_distances import compute_sid_pair_mask
from graph_accessor.metrics.class_detection import ClassMetricDetector
from graph_accessor.metrics.comparison import Comparison
from graph_accessor.metrics.registry import (
    CLASS_METRICS,
    DEFAULT_METRICS,
    VIEWS,
    Metric,
    get_metrics,
)
from graph_accessor.utils.messages import format_value
from graph_accessor.utils.types import Array

# The result of one metric, and that of several.
type MetricResult = float | pd.Series | xr.DataArray
type MetricTable = pd.Series | pd.DataFrame | xr.Dataset
# Called with the comparison of each chunk, after its metrics are computed.
type ComparisonCallback = Callable[[Comparison], None]
# A value for each metric: a list for two frames, a table for a dict, or a stack of such rows.
type _MetricValues = list[float] | pd.DataFrame | KernelResult


# ---- Computing the values


def _build_comparison(
    candidates: AlignedCandidates,
    batches: list[GraphBatch],
    truth_index: Array,
    evidence: Evidence | None,
) -> Comparison:
    truth, estimate = batches
    return Comparison(truth, estimate, truth_index, resolve_candidates(candidates, truth), evidence)


def compute_metric_values(
    metrics: Sequence[Metric],
    evidence: Evidence | None,
    candidates: AlignedCandidates,
    batches: list[GraphBatch],
    truth_index: Array,
    *,
    callback: ComparisonCallback | None = None,
) -> tuple[Array, list[UndefinedResult]]:
    """Return an array of shape (comparisons, metrics), and the results that are undefined.

    With the first three arguments bound, this is the `Kernel` of every evaluation. `batches` are
    the truths and the estimates, and `truth_index` has the truth of each comparison.
    """
    comparison = _build_comparison(candidates, batches, truth_index, evidence)
    values = np.empty((len(truth_index), len(metrics)))
    undefined_results = []
    for column, metric in enumerate(metrics):
        values[:, column], failures = metric.compute_values(comparison)
        undefined_results += [UndefinedResult(metric.name, failure, column) for failure in failures]
    if callback is not None:
        callback(comparison)
    return values, undefined_results


def _dispatch_evaluation(
    truth: Graph,
    estimates: Estimates,
    metrics: Sequence[Metric],
    evidence: Evidence | None,
    among: CandidateSelection,
    *,
    strict: bool,
    callback: ComparisonCallback | None = None,
) -> _MetricValues:
    """Parse and align the inputs, and compute `metrics` in the way that suits their form.

    If `strict`, a metric that is undefined for a single pair of graphs raises instead of warning.
    """
    if evidence is not None:
        # A metric of counts would otherwise ignore an invalid value.
        check_evidence(evidence)
    parsed_truth = parse_graph(truth, "truth")
    if is_estimate_dict(estimates):
        if not parsed_truth.dims and not any(map(_is_stack, estimates.values())):
            return _evaluate_dict(parsed_truth, estimates, metrics, evidence, among, callback)
        estimates = _stack_estimates(parsed_truth, estimates, among)
    aligned = align_truth_and_estimate(parsed_truth, estimates, among)
    are_frames = aligned.truth.node_dims is None and aligned.estimate.node_dims is None
    if are_frames and strict and len(metrics) == 1 and callback is None:
        # The most common call. For small graphs, each further function call is measurable.
        truth_batch = aligned.truth.to_batch()
        candidates = resolve_candidates(aligned.candidates, truth_batch)
        estimate_batch = aligned.estimate.to_batch()
        comparison = Comparison(
            truth_batch, estimate_batch, SINGLE_GRAPH_INDEX, candidates, evidence
        )
        value, failures = metrics[0].compute_values(comparison)
        raise_first_failure(failures)
        return [value.item() if isinstance(value, np.ndarray | np.generic) else value]
    result = apply_kernel(
        partial(compute_metric_values, metrics, evidence, aligned.candidates, callback=callback),
        aligned.graphs,
        output_core_shape=[len(metrics)],
        strict=strict,
        chunk_size=aligned.chunk_size,
    )
    if are_frames:
        return list(result.values.tolist())
    return result._replace(values=result.values.astype(float, copy=False))


def _is_stack(estimate: object) -> bool:
    return isinstance(estimate, xr.DataArray | LabeledGraph) and bool(parse_graph(estimate).dims)


def _stack_estimates(
    truth: LabeledGraph, estimates: Mapping[Any, Any], among: CandidateSelection
) -> LabeledGraph:
    """Align each value of `estimates` with `truth`, and stack them along the dim "estimate"."""
    check_no_name_collision(truth.dims, ["estimate"])
    aligned_estimates = {
        key["estimate"]: None if aligned is None else aligned.estimate
        for key, aligned in iter_aligned_estimates(truth, estimates, among)
    }
    return stack_graphs(aligned_estimates, "estimate")


def _evaluate_dict(
    truth: LabeledGraph,
    estimates: Mapping[Any, Any],
    metrics: Sequence[Metric],
    evidence: Evidence | None,
    among: CandidateSelection,
    callback: ComparisonCallback | None,
) -> pd.DataFrame:
    """Return a row for each single graph in `estimates`, and a column for each metric."""
    collector = UndefinedResultCollector()
    values = np.full((len(estimates), len(metrics)), np.nan)

    def evaluate_chunk(chunk: BatchChunk, candidates: CandidatePairs | None) -> Array:
        kernel = partial(compute_metric_values, metrics, evidence, candidates, callback=callback)
        return run_kernel_on_chunk(kernel, collector, chunk)

    for row, (key, aligned) in enumerate(iter_aligned_estimates(truth, estimates, among)):
        if aligned is not None:
            values[row] = aligned.map_chunks(evaluate_chunk, format_value(key["estimate"]))[0]
    collector.emit_warning()
    index = pd.Index(list(estimates)) if estimates else labels.to_label_index([])
    table = pd.DataFrame(values, index, [metric.name for metric in metrics])
    return cast_counts_to_int(table, metrics)


# ---- Building the result


def cast_counts_to_int(table: pd.DataFrame, metrics: Sequence[Metric]) -> pd.DataFrame:
    """Convert the column of each of `metrics` that is a count to integers, unless it has NaN."""
    count_names = [
        metric.name
        for metric in metrics
        if metric.definition.is_count and not table[metric.name].hasnans
    ]
    return table.astype(dict.fromkeys(count_names, int))


@lru_cache(maxsize=64)
def _build_name_index(names: tuple[str, ...]) -> pd.Index:
    """Return a cached index, because building one of strings takes longer than most metrics."""
    return pd.Index(names)


def _to_metric_table(values: _MetricValues, metrics: Sequence[Metric]) -> MetricTable:
    """Label `values` with the names of `metrics`, as a Series, a DataFrame or a Dataset."""
    if isinstance(values, pd.DataFrame):
        return values
    names = tuple(metric.name for metric in metrics)
    if isinstance(values, KernelResult):
        check_no_name_collision([*values.dims, *values.coords], names)
        variables = {
            name: (values.dims, values.values[..., column]) for column, name in enumerate(names)
        }
        return xr.Dataset(variables, values.coords)
    are_counts = all(metric.definition.is_count for metric in metrics)
    dtype = int if are_counts and not np.isnan(values).any() else float
    # The copy keeps a caller who names the index from changing the cached one.
    return pd.Series(np.array(values, dtype), _build_name_index(names).copy(), copy=False)


# ---- Entry points


def evaluate_each_metric(
    truth: Graph,
    estimates: Estimates,
    metrics: Sequence[Metric],
    evidence: Evidence | None = None,
    *,
    among: AmongOption = None,
) -> list[MetricResult]:
    """Return a separate result for each metric. Raise if one is undefined for a single pair."""
    selection = validate_among(among)
    values = _dispatch_evaluation(truth, estimates, metrics, evidence, selection, strict=True)
    if isinstance(values, list):
        return [
            int(value) if metric.definition.is_count else value
            for metric, value in zip(metrics, values, strict=True)
        ]
    if isinstance(values, KernelResult):
        return [values.to_data_array(metric.name, column) for column, metric in enumerate(metrics)]
    return [values[metric.name] for metric in metrics]


def evaluate_metric(
    truth: Graph,
    estimates: Estimates,
    metric: Metric,
    evidence: Evidence | None = None,
    *,
    among: AmongOption = None,
) -> MetricResult:
    """Evaluate one metric. Raise if it is undefined for a single pair of graphs."""
    return evaluate_each_metric(truth, estimates, (metric,), evidence, among=among)[0]


def evaluate_metrics(
    truth: Graph,
    estimates: Estimates,
    metrics: Sequence[Metric],
    evidence: Evidence | None = None,
    *,
    among: AmongOption = None,
    strict: bool = False,
) -> MetricTable:
    """Evaluate several metrics, which share their intermediate results, into one table.

    An undefined value is NaN with a warning. If `strict`, it raises for a single pair of graphs.
    """
    selection = validate_among(among)
    values = _dispatch_evaluation(truth, estimates, metrics, evidence, selection, strict=strict)
    return _to_metric_table(values, metrics)


def evaluate_by_name(
    truth: Graph,
    estimates: Estimates,
    names: str | Iterable[str] | None,
    on: str | None,
    evidence: Evidence | None,
    *,
    among: AmongOption = None,
) -> MetricTable:
    """Evaluate the metrics called `names`, or the default metrics if `names` is None."""
    if names is None:
        return _evaluate_default_metrics(truth, estimates, on, evidence, validate_among(among))
    return evaluate_metrics(truth, estimates, get_metrics(names, on), evidence, among=among)


def evaluate_confusion_counts(
    truth: Graph, estimates: Estimates, view: str, *, among: AmongOption = None
) -> MetricTable:
    """Evaluate tp, fp, fn and tn. For a view without negatives, tn is NaN rather than an error."""
    tp, fp, fn, tn = get_metrics(("tp", "fp", "fn", "tn"), view)
    tn = tn._replace(definition=replace(tn.definition, views=VIEWS))
    return evaluate_metrics(truth, estimates, [tp, fp, fn, tn], among=among, strict=True)


# ---- The default metrics


def select_default_metrics(
    truth: Graph, estimates: Estimates, on: str | None = None, *, among: AmongOption = None
) -> list[Metric]:
    """Return `DEFAULT_METRICS`, and `CLASS_METRICS` if a CPDAG or PAG is compared with a DAG."""
    _, needs_class_metrics = _evaluate_and_detect_classes(
        truth, estimates, [], "magnitude", validate_among(among)
    )
    class_metrics = CLASS_METRICS if needs_class_metrics else ()
    return get_metrics([*DEFAULT_METRICS, *class_metrics], on)


def _evaluate_default_metrics(
    truth: Graph,
    estimates: Estimates,
    on: str | None,
    evidence: Evidence | None,
    among: CandidateSelection,
) -> MetricTable:
    """Evaluate the metrics of `select_default_metrics`, usually in one pass over the graphs."""
    metrics = get_metrics(DEFAULT_METRICS, on)
    values, needs_class_metrics = _evaluate_and_detect_classes(
        truth, estimates, metrics, evidence, among
    )
    table = _to_metric_table(values, metrics)
    if not needs_class_metrics:
        return table
    class_table = evaluate_metrics(truth, estimates, get_metrics(CLASS_METRICS), among=among)
    if isinstance(table, xr.Dataset):
        return table.assign(class_table)
    return pd.concat([table, class_table], axis=table.ndim - 1)


def _evaluate_and_detect_classes(
    truth: Graph,
    estimates: Estimates,
    metrics: Sequence[Metric],
    evidence: Evidence | None,
    among: CandidateSelection,
) -> tuple[_MetricValues, bool]:
    """Return the values of `metrics`, and whether any estimate needs `CLASS_METRICS`.

    A lazy stack is assumed to need them, since its edges are unknown until it is computed.
    """
    detector = ClassMetricDetector()
    values = _dispatch_evaluation(
        truth,
        estimates,
        metrics,
        evidence,
        among,
        strict=False,
        callback=detector.inspect_comparison,
    )
    is_lazy = isinstance(values, KernelResult) and hasattr(values.values, "dask")
    return values, is_lazy or detector.needs_class_metrics


# ---- The pairs that SID counts


def _run_sid_pair_kernel(
    candidates: AlignedCandidates, batches: list[GraphBatch], truth_index: Array
) -> tuple[Array, list[UndefinedResult]]:
    comparison = _build_comparison(candidates, batches, truth_index, "magnitude")
    is_incorrect, failures = compute_sid_pair_mask(comparison)
    return is_incorrect, [UndefinedResult("sid", failure) for failure in failures]


def build_sid_pair_matrix(truth: Graph, estimates: Estimates) -> Graph:
    """Return the (treatment, outcome) pairs that SID counts, as a matrix or a stack of them."""
    parsed_truth = parse_graph(truth, "truth")
    if is_estimate_dict(estimates):
        estimates = _stack_estimates(parsed_truth, estimates, among=None)
    aligned = align_truth_and_estimate(parsed_truth, estimates, among=None)
    node_count = len(aligned.truth.nodes)
    kernel = partial(_run_sid_pair_kernel, aligned.candidates)
    result = apply_kernel(kernel, aligned.graphs, (1, node_count, node_count), np.float32)
    pair_graph = aligned.truth.replace_adjacency(
        result.values,
        lags=None,
        dims=result.dims,
        coords=result.coords,
        node_dims=aligned.truth.node_dims or aligned.estimate.node_dims,
    )
    return pair_graph.to_container()
