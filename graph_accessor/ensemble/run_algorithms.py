"""Run the user's discovery algorithms, and report the runs that fail.

`resample`, `incompatibility` and `benchmark` share this driver. Each defines its tasks, how a task
gets its data, and what to keep of the resulting graph.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import pandas as pd
import xarray as xr

from graph_accessor.ensemble.matrix_coercion import (
    coerce_to_single_matrix,
    get_matrix_nodes,
    is_edge_list_like,
)
from graph_accessor.io.interop.containers import convert_foreign_container
from graph_accessor.io.interop.conventions import CONVENTIONS, get_convention
from graph_accessor.labeled.labels import get_indexer
from graph_accessor.observations.data_input import DataLike, validate_data
from graph_accessor.parallel.failures import TaskFailure
from graph_accessor.parallel.tasks import call_with_timeout, map_in_workers
from graph_accessor.utils.errors import GraphError, emit_warning
from graph_accessor.utils.messages import format_labels, format_value, join_truncated

type DiscoveryFunction = Callable[[pd.DataFrame], Any]
type AlgorithmConventions = str | Mapping[Any, str | None] | None

_MAX_ERROR_LINES = 8


def validate_discovery_data(data: DataLike) -> pd.DataFrame:
    """Return `data` as a DataFrame. Raise GraphError if it has no row or no column."""
    frame = validate_data(data)
    if frame.empty:
        raise GraphError(
            f"data must have at least one row and one column, got shape {frame.shape}."
        )
    return frame


class DiscoveryResult(NamedTuple):
    """The result of a successful run.

    Attributes
    ----------
    graph
        A DataFrame or DataArray whose nodes are the columns of the data.
    seconds
        The run time of the discovery function.
    """

    graph: Any
    seconds: float


@dataclass(frozen=True)
class DiscoveryAlgorithm:
    """A user's discovery function, and the convention of the matrices that it returns.

    Attributes
    ----------
    display_name
        The name of the algorithm in messages.
    function
        The function from a DataFrame to a graph.
    convention
        The `convention` of `ga.graph`, or None.
    is_convention_shared
        Whether the user gave one convention for several algorithms.
    """

    display_name: str
    function: DiscoveryFunction
    convention: str | None = None
    is_convention_shared: bool = False

    def discover_graph(
        self, data: pd.DataFrame, seed: int, timeout: float | None
    ) -> DiscoveryResult | TaskFailure:
        """Call the function on `data`, which it may modify, with the global RNGs set to `seed`.

        `timeout` is enforced only inside a task of `map_in_workers`.
        """
        columns = data.columns
        result, seconds = call_with_timeout(partial(self.function, data), seed, timeout)
        if isinstance(result, TaskFailure):
            return result
        # An unusable container or a missing convention would make every run fail, so their errors
        # are not caught.
        result = convert_foreign_container(result)
        convention = self._resolve_convention(result)
        try:
            return DiscoveryResult(_convert_to_matrix(result, columns, convention), seconds)
        except Exception as error:
            return TaskFailure.from_exception(error)

    def _resolve_convention(self, result: Any) -> str | None:
        """Return the convention for `result`, or raise GraphError if it is missing or ambiguous."""
        if isinstance(result, pd.DataFrame | xr.DataArray):
            if self.is_convention_shared and self.convention != "row-to-column":
                raise GraphError(
                    f"{self.display_name} returns a labeled graph, to which the shared "
                    f"convention={self.convention!r} may not apply. Pass a dict with the "
                    "convention of each algorithm that needs one."
                )
            return self.convention
        if not _is_unlabeled_matrix(result):
            return None
        if self.convention is None:
            raise GraphError(
                f"{self.display_name} returns an unlabeled array, in which either the rows or the "
                f"columns could be the causes. Pass convention=, one of "
                f"{format_labels(CONVENTIONS, 20)}, or a dict of them by algorithm."
            )
        return self.convention


def _is_unlabeled_matrix(result: Any) -> bool:
    """Return whether `result` is an array with two or more axes, or a square nested list."""
    if isinstance(result, list) and result:
        return all(
            isinstance(row, list) and len(row) == len(result) and not isinstance(row[0], str)
            for row in result
        )
    return len(getattr(result, "shape", ())) >= 2


def _convert_to_matrix(result: Any, columns: pd.Index, convention: str | None) -> Any:
    """Convert an algorithm's `result` to a matrix whose nodes are `columns`.

    Only an edge list may omit a column. Any other graph that does raises GraphError, as does a
    graph with latent nodes, whose labels do not identify the same variable in different runs.
    """
    matrix = coerce_to_single_matrix(result, columns, convention)
    matrix_nodes = get_matrix_nodes(matrix)
    if len(matrix_nodes) > len(columns):
        latent_nodes = matrix_nodes[get_indexer(matrix_nodes, columns) < 0]
        raise GraphError(
            f"its graph has the latent nodes {format_labels(latent_nodes)}, which are not columns. "
            "Return its projection: ga.graph(result, nodes=data.columns).causal.project()."
        )
    has_full_shape = getattr(result, "shape", None) == (len(columns), len(columns))
    if has_full_shape or is_edge_list_like(result):
        return matrix
    result_nodes = get_matrix_nodes(coerce_to_single_matrix(result, None, convention))
    if len(result_nodes) < len(columns):
        omitted_columns = columns[get_indexer(columns, result_nodes) < 0]
        raise GraphError(
            f"its graph leaves out {format_labels(omitted_columns)}. If a node has no edges, add "
            "it: ga.graph(result, nodes=data.columns)."
        )
    return matrix


def parse_algorithms(
    functions: Any, convention: AlgorithmConventions, parameter_name: str
) -> list[DiscoveryAlgorithm]:
    """Validate a function or a dict of `functions`, and pair each with its `convention`.

    `parameter_name` is the public name of `functions`, for messages.
    """
    function_by_name = dict(functions) if isinstance(functions, Mapping) else {None: functions}
    if not function_by_name or not all(map(callable, function_by_name.values())):
        raise GraphError(
            f"{parameter_name} must be a function from a DataFrame to a graph, or a non-empty dict "
            "of such functions."
        )
    if isinstance(convention, Mapping):
        convention_by_name = convention
    else:
        convention_by_name = dict.fromkeys(function_by_name, convention)
    unknown_names = [name for name in convention_by_name if name not in function_by_name]
    if unknown_names:
        raise GraphError(
            f"convention= has keys that are not in {parameter_name}: "
            f"{format_labels(unknown_names)}."
        )
    for convention_name in convention_by_name.values():
        if convention_name is not None:
            get_convention(convention_name)  # Raises for an unknown name, before any run starts.
    is_convention_shared = isinstance(convention, str) and len(function_by_name) > 1
    return [
        DiscoveryAlgorithm(
            display_name=parameter_name if name is None else format_value(name),
            function=function,
            convention=convention_by_name.get(name),
            is_convention_shared=is_convention_shared,
        )
        for name, function in function_by_name.items()
    ]


class RunInputs(NamedTuple):
    """The inputs of one run. The algorithm may modify `data`; `seed` seeds the global RNGs."""

    algorithm: DiscoveryAlgorithm
    data: pd.DataFrame
    seed: int


def _run_task[Task, Result](
    prepare_run: Callable[[Task], RunInputs],
    convert_result: Callable[[Task, DiscoveryResult], Result | TaskFailure],
    timeout: float | None,
    task: Task,
) -> Result | TaskFailure:
    """Prepare, run and convert one `task` of `run_algorithms`, in the worker."""
    inputs = prepare_run(task)
    result = inputs.algorithm.discover_graph(inputs.data, inputs.seed, timeout)
    return result if isinstance(result, TaskFailure) else convert_result(task, result)


def run_algorithms[Task, Result](
    tasks: Sequence[Task],
    prepare_run: Callable[[Task], RunInputs],
    convert_result: Callable[[Task, DiscoveryResult], Result | TaskFailure],
    *,
    progress_label: str,
    n_jobs: int | None,
    timeout: float | None = None,
    isolate: bool = False,
    on_result: Callable[[Task, Result | TaskFailure], object] = lambda *_: None,
) -> list[Result | TaskFailure]:
    """Run one algorithm for each task, and return the results in the order of `tasks`.

    A run that raises, crashes or exceeds `timeout` gives a `TaskFailure`. `prepare_run` and
    `convert_result` execute in the worker, and an exception in either aborts all runs. `on_result`
    is called in this process as each run ends. `isolate` uses a worker process even for one job.
    """
    run_task = partial(_run_task, prepare_run, convert_result, timeout)
    return map_in_workers(
        run_task, tasks, progress_label, n_jobs, timeout, isolate=isolate, on_result=on_result
    )


def report_failures(
    results: Sequence[object],
    describe_run: Callable[[int], tuple[str, object]],
    consequence: str,
    *,
    raise_if_all_failed: bool = True,
    max_runs_per_line: int = 8,
) -> None:
    """Issue one warning that lists every failure in `results`, grouped by heading and error.

    `describe_run` maps an index of `results` to a heading and the run's label under that heading.
    `consequence` is appended to "3 of 10 runs failed". If `raise_if_all_failed` and no run
    succeeded, raise GraphError with the first traceback instead.
    """
    failures = {
        index: result for index, result in enumerate(results) if isinstance(result, TaskFailure)
    }
    if not failures:
        return
    labels_by_error: dict[tuple[str, str], list[str]] = {}
    for index, failure in failures.items():
        heading, label = describe_run(index)
        labels_by_error.setdefault((heading, failure.summary), []).append(str(label))
    lines = [
        f"  {heading}{join_truncated(run_labels, max_runs_per_line)}: {error}"
        for (heading, error), run_labels in labels_by_error.items()
    ]
    if len(lines) > _MAX_ERROR_LINES:
        lines[_MAX_ERROR_LINES:] = [f"  and {len(lines) - _MAX_ERROR_LINES:,} other errors"]
    details = "\n".join(lines)
    if raise_if_all_failed and len(failures) == len(results):
        raise GraphError(f"every run failed:\n{details}\n{failures[0].traceback}".rstrip())
    emit_warning(f"{len(failures):,} of {len(results):,} runs failed{consequence}:\n{details}")
