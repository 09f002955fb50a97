"""The outcomes of a benchmark's runs, their metric values, and worst-case imputation."""

import warnings
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import batched, chain, product
from math import comb
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from graph_accessor.benchmarking.ground_truth import GroundTruth
from graph_accessor.benchmarking.problem import Problem
from graph_accessor.benchmarking.store import CompletedRun, RunOutcome
from graph_accessor.core.edge_array import EdgeArray
from graph_accessor.labeled.graph import LabeledGraph
from graph_accessor.labeled.labels import to_label_index
from graph_accessor.labeled.matrix_entries import compute_max_lag, edges_to_matrix, edges_to_stack
from graph_accessor.labeled.stacking import stack
from graph_accessor.metrics.evaluate import evaluate_metrics
from graph_accessor.metrics.registry import Metric, get_metrics
from graph_accessor.parallel.failures import TaskFailure
from graph_accessor.utils.errors import GraphError, GraphWarning, emit_warning
from graph_accessor.utils.messages import format_value
from graph_accessor.utils.types import Array
from graph_accessor.utils.validation import check_names, check_option

MAIN_METRIC = "class_shd"
# Limits the memory of the dense adjacency arrays that are evaluated together.
_MAX_STACK_ENTRIES = 2**22
_MAX_LISTED_WARNINGS = 3


def get_better_direction(metric_name: str) -> Literal["higher", "lower"]:
    """Return whether higher or lower values of a metric, or of "seconds", are better."""
    if metric_name == "seconds":
        return "lower"
    return get_metrics(metric_name)[0].definition.better_direction


def _compute_worst_value(metric: Metric, truth: GroundTruth) -> float:
    """Return the worst value of `metric` for any estimate of `truth`; infinity if it is unknown."""
    definition = metric.definition
    if definition.better_direction == "higher":
        return -1 if definition.name == "mcc" else 0
    if not definition.is_count:
        # A formula of confusion counts that is not itself a count is a rate.
        return 1 if definition.formula else np.inf

    # The worst count is the number of items that the view can contain.
    node_count = truth.observed_count
    lagged_pair_count = truth.max_lag * node_count**2
    if metric.view in ("edges", "skeleton", "cpdag", "class"):
        return comb(node_count, 2) + lagged_pair_count
    if metric.view == "colliders":
        possible_parent_count = node_count * (truth.max_lag + 1) - 1
        return node_count * comb(possible_parent_count, 2)
    if metric.view == "cells":
        return node_count**2 + lagged_pair_count
    return node_count * (node_count - 1) + lagged_pair_count


class _RunGraphs(NamedTuple):
    """The truth and the estimate of one completed run."""

    problem_index: int
    truth: GroundTruth
    estimated_edges: EdgeArray


@dataclass(frozen=True, eq=False)
class BenchmarkRuns:
    """The outcome of every algorithm on every problem.

    Attributes
    ----------
    problem_coords
        The labels along each dim of the problem grid.
    problems
        The problems, in the row-major order of that grid.
    outcomes
        For each algorithm name, the outcome on each of `problems`.
    timeout
        The time limit of a run in seconds, or None.
    """

    problem_coords: dict[str, list[Any]]
    problems: list[Problem]
    outcomes: dict[Hashable, list[RunOutcome]]
    timeout: float | None

    @cached_property
    def coords(self) -> dict[str, list[Any]]:
        """The labels along the dim `algorithm` and along each dim of the problem grid."""
        return {"algorithm": list(self.outcomes), **self.problem_coords}

    def build_data_array(self, values: Array | list[list[float]]) -> xr.DataArray:
        """Reshape `values` of shape (algorithms, problems) to a DataArray with `coords`."""
        indexes = {dim: to_label_index(labels) for dim, labels in self.coords.items()}
        shape = [len(index) for index in indexes.values()]
        return xr.DataArray(np.reshape(values, shape), indexes, list(indexes))

    @cached_property
    def seconds(self) -> xr.DataArray:
        """The run time of each run; NaN for a failed run."""
        run_times = [
            [run.seconds if isinstance(run, CompletedRun) else np.nan for run in algorithm_outcomes]
            for algorithm_outcomes in self.outcomes.values()
        ]
        return self.build_data_array(run_times)

    def build_failure_table(self) -> pd.DataFrame:
        """Return a row for each failed run, with its labels, `reason` and `traceback`."""
        all_outcomes = chain.from_iterable(self.outcomes.values())
        rows = [
            (*labels, outcome.summary, outcome.traceback)
            for labels, outcome in zip(product(*self.coords.values()), all_outcomes, strict=True)
            if isinstance(outcome, TaskFailure)
        ]
        return pd.DataFrame(rows, columns=[*self.coords, "reason", "traceback"])

    def describe_problem(self, problem_index: int) -> str:
        """Return the grid labels of a problem as text, such as "nodes=10 repeat=0"."""
        settings = self.problems[problem_index].settings
        return " ".join(f"{dim}={format_value(settings[dim])}" for dim in self.problem_coords)

    def _iter_stackable_runs(
        self, algorithm_name: Hashable
    ) -> Iterator[tuple[Sequence[_RunGraphs], int]]:
        """Yield chunks of an algorithm's completed runs with equal nodes, and their maximum lag."""
        groups: dict[tuple[frozenset[Hashable], int, int], list[_RunGraphs]] = {}
        for problem_index, outcome in enumerate(self.outcomes[algorithm_name]):
            if isinstance(outcome, CompletedRun):
                truth = self.problems[problem_index].ground_truth
                max_lag = max(truth.max_lag, compute_max_lag(outcome.edges))
                key = (frozenset(truth.nodes), truth.observed_count, max_lag)
                groups.setdefault(key, []).append(_RunGraphs(problem_index, truth, outcome.edges))
        for (nodes, _, max_lag), runs in groups.items():
            entries_per_graph = len(nodes) ** 2 * (max_lag + 1)
            chunk_size = max(_MAX_STACK_ENTRIES // entries_per_graph, 1)
            for chunk in batched(runs, chunk_size, strict=False):
                yield chunk, max_lag

    def _stack_runs(
        self, algorithm_name: Hashable, runs: Sequence[_RunGraphs], max_lag: int
    ) -> tuple[LabeledGraph, LabeledGraph]:
        """Return the stack of truths and the stack of estimates of `runs`."""
        run_labels = [
            f"{algorithm_name} on {self.describe_problem(run.problem_index)}" for run in runs
        ]
        # Each problem can have a different node order, so all are mapped to that of the first.
        first_truth = runs[0].truth
        index_by_node = {node: index for index, node in enumerate(first_truth.nodes)}
        true_edges = []
        estimated_edges = []
        for run in runs:
            new_indices = np.array([index_by_node[node] for node in run.truth.nodes])
            true_edges.append(run.truth.edges.map_nodes(new_indices))
            estimated_edges.append(run.estimated_edges.map_nodes(new_indices))
        truths = edges_to_stack(true_edges, first_truth.node_labels, max_lag, run_labels)
        estimates = edges_to_stack(
            estimated_edges, first_truth.observed_labels, max_lag, run_labels
        )
        return truths, estimates

    def evaluate_metrics(self, metrics: Sequence[Metric]) -> xr.Dataset:
        """Evaluate `metrics` on every run.

        A failed run is NaN. So is a run for which a metric is undefined; the warnings about those
        are merged into one.
        """
        values = np.full((len(metrics), len(self.outcomes), len(self.problems)), np.nan)
        with warnings.catch_warnings(record=True) as caught_warnings:
            warnings.simplefilter("always", GraphWarning)
            for algorithm_index, algorithm_name in enumerate(self.outcomes):
                for runs, max_lag in self._iter_stackable_runs(algorithm_name):
                    truths, estimates = self._stack_runs(algorithm_name, runs, max_lag)
                    chunk_values = evaluate_metrics(truths, estimates, metrics)
                    problem_indices = [run.problem_index for run in runs]
                    values[:, algorithm_index, problem_indices] = [
                        chunk_values[metric.name] for metric in metrics
                    ]
        if caught_warnings:
            lines = [str(warning.message) for warning in caught_warnings[:_MAX_LISTED_WARNINGS]]
            omitted_count = len(caught_warnings) - len(lines)
            if omitted_count:
                lines.append(f"Warnings for {omitted_count:,} more groups of runs are omitted.")
            emit_warning("\n".join(lines))
        return xr.Dataset(
            {
                metric.name: self.build_data_array(metric_values)
                for metric, metric_values in zip(metrics, values, strict=True)
            }
        )

    def _compute_worst_values(self, metric_name: str) -> Array:
        """Return the worst possible value of a metric, or of "seconds", on each problem."""
        if metric_name == "seconds":
            return np.full(len(self.problems), self.timeout or np.inf)
        metric = get_metrics(metric_name)[0]
        bounds = [_compute_worst_value(metric, problem.ground_truth) for problem in self.problems]
        return np.array(bounds, float)

    def impute_worst_case(self, metric_values: xr.DataArray) -> xr.DataArray:
        """Replace NaN by the worst possible value, so that no algorithm benefits from failing.

        The name of `metric_values` identifies the metric. NaN remains where the metric is undefined
        for every run on a problem, or for every completed run of an algorithm.
        """
        metric_name = str(metric_values.name)
        shape = (len(self.outcomes), -1)
        values: Array = metric_values.to_numpy().reshape(shape)
        is_completed: Array = self.seconds.notnull().values.reshape(shape)
        has_value: Array = ~np.isnan(values)
        if has_value.all():
            return metric_values

        # An estimate with more lags than the truth can be worse than the theoretical bound.
        select_worse: np.ufunc = np.fmin
        if get_better_direction(metric_name) == "lower":
            select_worse = np.fmax
        worst_observed: Array = select_worse.reduce(values)
        worst_values: Array = select_worse(self._compute_worst_values(metric_name), worst_observed)
        imputed: Array = np.where(has_value, values, worst_values)

        is_undefined_on_problem = is_completed.all(axis=0) & ~has_value.any(axis=0)
        is_undefined_for_algorithm = is_completed.any(axis=1) & ~has_value.any(axis=1)
        imputed[:, is_undefined_on_problem] = np.nan
        imputed[is_undefined_for_algorithm] = np.nan
        return self.build_data_array(imputed).rename(metric_name)


class StudyGraphs(Mapping[tuple[Any, ...], Any]):
    """The estimated graphs of a study, which are converted to matrices on access.

    A key is the algorithm name followed by a label for each dim of the problems. The value of a
    failed run is None.
    """

    def __init__(self, runs: BenchmarkRuns) -> None:
        self._runs = runs
        self._problem_index_by_labels = {
            labels: index for index, labels in enumerate(product(*runs.problem_coords.values()))
        }

    def __getitem__(self, key: tuple[Any, ...]) -> Any:
        problem_index = self._problem_index_by_labels[key[1:]]
        outcome = self._runs.outcomes[key[0]][problem_index]
        if isinstance(outcome, TaskFailure):
            return None
        truth = self._runs.problems[problem_index].ground_truth
        return edges_to_matrix(outcome.edges, truth.observed_labels.copy(), truth.max_lag)

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        return product(*self._runs.coords.values())

    def __len__(self) -> int:
        return len(self._runs.outcomes) * len(self._problem_index_by_labels)

    def sel(self, **labels: Any) -> Any:
        """Select estimated graphs by label.

        Parameters
        ----------
        **labels : hashable
            One label for any of the study's dims, such as `algorithm="pc"` or `nodes=10`.

        Returns
        -------
        DataFrame, DataArray or None
            One graph if every dim has a label, or else a stack over the remaining dims. It is None
            if every selected run failed.

        Raises
        ------
        GraphError
            If a dim or a label is unknown, or the selected graphs have different nodes.
        """
        coords = self._runs.coords
        check_names(labels, coords, "the study has no such dim")
        for dim, label in labels.items():
            check_option(dim, label, coords[dim])
        remaining_dims = [dim for dim in coords if dim not in labels]
        if not remaining_dims:
            return self[tuple(labels[dim] for dim in coords)]

        stack_dim = remaining_dims[0]
        graphs = {label: self.sel(**labels, **{stack_dim: label}) for label in coords[stack_dim]}
        if all(graph is None for graph in graphs.values()):
            return None
        try:
            return stack(graphs, stack_dim)
        except GraphError as error:
            error.add_note(f"Select one value of {stack_dim}=.")
            raise

    def __repr__(self) -> str:
        return f"{len(self):,} graphs by ({', '.join(self._runs.coords)})"
