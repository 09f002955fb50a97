"""Run every algorithm on every problem, except for the runs that a store already holds."""

import os
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import pandas as pd

from graph_accessor.benchmarking.baselines import (
    BASELINE_CRITERIA,
    import_baseline_libraries,
    run_baseline_algorithm,
)
from graph_accessor.benchmarking.fingerprint import compute_fingerprint
from graph_accessor.benchmarking.hashing import compute_digest
from graph_accessor.benchmarking.problem import Problem
from graph_accessor.benchmarking.problem_grid import Problems
from graph_accessor.benchmarking.store import CompletedRun, RunOutcome, RunStore
from graph_accessor.core.score_detection import is_p_value_declaration
from graph_accessor.ensemble.matrix_coercion import pad_to_square
from graph_accessor.ensemble.run_algorithms import (
    AlgorithmConventions,
    DiscoveryAlgorithm,
    DiscoveryResult,
    RunInputs,
    parse_algorithms,
    run_algorithms,
)
from graph_accessor.labeled.matrix_entries import matrix_to_edges
from graph_accessor.labeled.parse_matrix import parse_graph
from graph_accessor.parallel.failures import TaskFailure
from graph_accessor.utils.errors import GraphError, emit_warning
from graph_accessor.utils.messages import format_labels
from graph_accessor.utils.validation import check_names

# A baseline is None, because its function depends on the lags of each problem.
type AlgorithmsByName = Mapping[Hashable, DiscoveryAlgorithm | None]

# Change this whenever a baseline's results change, so that its stored runs are repeated.
_BASELINE_FINGERPRINT = "1"


class _RunKey(NamedTuple):
    """Identifies the run of one algorithm on one problem."""

    problem_index: int
    algorithm_name: Hashable


def collect_algorithms(
    algorithms: Any, convention: AlgorithmConventions, include_baselines: bool
) -> AlgorithmsByName:
    """Return the user's `algorithms` by name, followed by the baselines if `include_baselines`."""
    if callable(algorithms):
        name = getattr(algorithms, "__name__", "algorithm").strip("<>")  # As in "<lambda>".
        algorithms = {name: algorithms}
    parsed_algorithms = parse_algorithms(algorithms, convention, "algorithms")
    algorithms_by_name = dict(zip(algorithms, parsed_algorithms, strict=True))
    if not include_baselines:
        return algorithms_by_name
    reserved_names = algorithms_by_name.keys() & BASELINE_CRITERIA
    if reserved_names:
        raise GraphError(
            f"{format_labels(reserved_names)} is the name of a reference algorithm. Rename your "
            "algorithm, or pass references=False."
        )
    return {**algorithms_by_name, **dict.fromkeys(BASELINE_CRITERIA)}


class _BenchmarkWorker:
    """The state of a worker process.

    Runs are ordered by problem, so it caches the data of the most recent problem.
    """

    def __init__(self, algorithms: AlgorithmsByName, problems: list[Problem], seed: int) -> None:
        self._algorithms = algorithms
        self._problems = problems
        self._seed = int(seed)
        self._cache: tuple[int, pd.DataFrame] | None = None

    def _get_data(self, problem_index: int) -> pd.DataFrame:
        """Return the data of a problem, as a copy that the algorithm may modify."""
        if len(self._algorithms) == 1:
            return self._problems[problem_index].data
        # With a threading backend, another thread can replace the attribute at any time.
        cache = self._cache
        if cache is None or cache[0] != problem_index:
            cache = (problem_index, self._problems[problem_index].data)
            self._cache = cache
        _, data = cache
        return data.copy()

    def prepare_run(self, run: _RunKey) -> RunInputs:
        """Return the algorithm, the data and the seed of `run`."""
        problem = self._problems[run.problem_index]
        algorithm = self._algorithms[run.algorithm_name]
        if algorithm is None:
            algorithm = _build_baseline(str(run.algorithm_name), problem.ground_truth.max_lag)
        try:
            data = self._get_data(run.problem_index)
        except GraphError as error:
            error.add_note(f"The error occurred while generating the data of {problem}.")
            raise
        # Eight hex digits are the 32 bits that NumPy's global generator accepts.
        run_seed = int(compute_digest(problem.key, self._seed)[:8], 16)
        return RunInputs(algorithm, data, run_seed)

    def convert_result(self, run: _RunKey, result: DiscoveryResult) -> RunOutcome:
        """Reduce the matrix of `result` to its edges. It must have lags if the truth has."""
        problem = self._problems[run.problem_index]
        if _needs_score_declaration(result.graph):
            return TaskFailure(
                "only its name declares that it holds p-values or edge scores, and a study stores "
                "no names. Apply .causal.threshold, or return an edge table with a column 'score' "
                "in which higher is stronger."
            )
        edges = matrix_to_edges(pad_to_square(result.graph, problem.ground_truth.observed_labels))
        if problem.ground_truth.max_lag and len(edges.mark) and result.graph.ndim == 2:
            return TaskFailure("its graph has no lags, and the truth has. Give it a lag dim.")
        return CompletedRun(edges, result.seconds)


def _needs_score_declaration(matrix: Any) -> bool:
    """Return whether the entries of `matrix` would be misread without its name."""
    graph = parse_graph(matrix)
    if graph.score_declaration is None:
        return False
    batch = graph.to_batch()
    if not batch.has_edge_scores.any():
        return False
    if is_p_value_declaration(graph.score_declaration):
        return True
    if batch.has_explicit_scores.any():
        return False
    return not replace(graph, score_declaration=None).to_batch().has_edge_scores.any()


def _build_baseline(name: str, max_lag: int) -> DiscoveryAlgorithm:
    """Return the baseline `name` for a problem with `max_lag`, with its libraries imported."""
    criterion = BASELINE_CRITERIA[name]
    if criterion is not None:
        import_baseline_libraries()
    return DiscoveryAlgorithm(name, partial(run_baseline_algorithm, criterion, max_lag))


def _compute_fingerprints(algorithms: AlgorithmsByName) -> dict[Hashable, str]:
    fingerprints = {}
    for name, algorithm in algorithms.items():
        if algorithm is None:
            fingerprints[name] = _BASELINE_FINGERPRINT
        else:
            fingerprints[name] = compute_fingerprint((algorithm.function, algorithm.convention))
    return fingerprints


def _validate_rerun(rerun: Any, algorithm_names: list[Hashable]) -> list[Hashable]:
    """Return the option `rerun` as a list of algorithm names and "failures"."""
    if rerun is None:
        return []
    is_list_like = isinstance(rerun, Iterable) and not isinstance(rerun, str)
    rerun_names = list(rerun) if is_list_like else [rerun]
    check_names(
        rerun_names,
        [*algorithm_names, "failures"],
        "rerun= accepts only algorithm names and 'failures', got",
    )
    return rerun_names


def _should_reuse_run(
    outcome: RunOutcome,
    algorithm_name: Hashable,
    rerun_names: list[Hashable],
    timeout: float | None,
) -> bool:
    """Return whether a stored `outcome` is valid, given the current `rerun_names` and `timeout`."""
    if algorithm_name in rerun_names:
        return False
    if isinstance(outcome, CompletedRun):
        return True
    if "failures" in rerun_names:
        return False
    has_more_time = outcome.timeout is not None and (timeout is None or timeout > outcome.timeout)
    return not has_more_time


def _resume_from_store(
    store: RunStore,
    problems: list[Problem],
    algorithm_names: list[Hashable],
    rerun: Any,
    timeout: float | None,
) -> dict[_RunKey, RunOutcome]:
    """Return the stored runs that can be reused, and delete those that must be repeated."""
    rerun_names = _validate_rerun(rerun, algorithm_names)
    store.check_problems(problems)
    store.write_manifest()
    changed_names = [
        name
        for name in algorithm_names
        if store.has_algorithm_changed(name) and name not in rerun_names
    ]
    if changed_names:
        emit_warning(
            f"the code, parameters or packages of {format_labels(changed_names)} have changed "
            "since their runs were stored, so those runs are repeated."
        )
    reused_outcomes = {}
    for (problem_index, problem), name in product(enumerate(problems), algorithm_names):
        outcome = store.load_run(problem, name)
        if outcome is None:
            continue
        if _should_reuse_run(outcome, name, rerun_names, timeout):
            reused_outcomes[_RunKey(problem_index, name)] = outcome
        else:
            # Deleting first ensures that an interruption leaves no outdated run in the store.
            store.delete_run(problem, name)
    return reused_outcomes


def _apply_timeout(outcome: RunOutcome, timeout: float | None) -> RunOutcome:
    """Fail a run that took more than `timeout`, as a stored run with a longer limit can have."""
    if timeout is not None and isinstance(outcome, CompletedRun) and outcome.seconds > timeout:
        return TaskFailure.from_timeout(timeout)
    return outcome


def run_benchmark(
    algorithms: AlgorithmsByName,
    grid: Problems,
    problems: list[Problem],
    *,
    timeout: float | None,
    store_directory: str | os.PathLike[str] | None,
    rerun: Any,
    n_jobs: int | None,
    seed: int,
) -> dict[Hashable, list[RunOutcome]]:
    """Return, for each algorithm name, its outcome on each of `problems`.

    `problems` lists the problems of `grid`. The keyword options are those of `ga.benchmark`.
    """
    outcomes: dict[_RunKey, RunOutcome] = {}
    store = None
    if store_directory is not None:
        store = RunStore(store_directory, grid, seed, _compute_fingerprints(algorithms))
        outcomes = _resume_from_store(store, problems, list(algorithms), rerun, timeout)
    elif rerun is not None:
        raise GraphError("rerun= selects stored runs to repeat, so it requires store=.")

    def save_outcome(run: _RunKey, outcome: RunOutcome) -> None:
        if store is not None:
            store.save_run(problems[run.problem_index], run.algorithm_name, outcome)

    all_runs = [_RunKey(index, name) for index in range(len(problems)) for name in algorithms]
    pending_runs = [run for run in all_runs if run not in outcomes]
    if pending_runs:
        worker = _BenchmarkWorker(algorithms, problems, seed)
        pending_outcomes = run_algorithms(
            pending_runs,
            worker.prepare_run,
            worker.convert_result,
            progress_label="benchmark",
            n_jobs=n_jobs,
            timeout=timeout,
            isolate=True,
            on_result=save_outcome,
        )
        outcomes.update(zip(pending_runs, pending_outcomes, strict=True))
    outcomes_by_algorithm: dict[Hashable, list[RunOutcome]] = {name: [] for name in algorithms}
    for run in all_runs:
        outcomes_by_algorithm[run.algorithm_name].append(_apply_timeout(outcomes[run], timeout))
    return outcomes_by_algorithm
