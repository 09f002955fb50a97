"""Run user functions reproducibly and with fault isolation, on any joblib backend."""

import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from io import BytesIO
from numbers import Real
from operator import getitem
from time import perf_counter
from types import LazyImportType
from typing import Any

import numpy as np
lazy import cloudpickle
lazy from joblib import effective_n_jobs
lazy from joblib.parallel import get_active_backend

from graph_accessor.parallel.dask_backend import DaskBackend
from graph_accessor.parallel.failures import TaskFailure, call_in_pool
from graph_accessor.parallel.threads import limit_native_threads, map_with_progress
from graph_accessor.parallel.worker_pool import WorkerPool, enforce_timeout
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_value

# faulthandler, which enforces timeouts, counts them in microseconds and rejects huge values.
_MIN_TIMEOUT_SECONDS = 1e-6
_MAX_TIMEOUT_SECONDS = 1e9


def check_timeout(timeout: object) -> None:
    """Raise GraphError unless `timeout` is None or a positive number of seconds."""
    if timeout is None:
        return
    if not (
        isinstance(timeout, Real) and _MIN_TIMEOUT_SECONDS < float(timeout) < _MAX_TIMEOUT_SECONDS
    ):
        raise GraphError(
            f"timeout must be a positive number of seconds, got {format_value(timeout)}."
        )


@contextmanager
def _seed_global_rngs(seed: int) -> Iterator[None]:
    """Seed the global random generators, which many libraries use, and restore them on exit.

    BLAS and OpenMP are limited to one thread, so that floating-point sums are reproducible too.
    """
    python_state = random.getstate()
    numpy_state = np.random.get_state()  # noqa: NPY002
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    try:
        with limit_native_threads():
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002


def call_with_timeout(
    function: Callable[[], Any], seed: int, timeout: float | None
) -> tuple[Any, float]:
    """Call a user's `function` with seeded global generators, in a task of `map_in_workers`.

    Return its result, or a `TaskFailure` if it raises, and the elapsed seconds. If it exceeds
    `timeout`, the worker process is killed and this function does not return.
    """
    with _seed_global_rngs(seed), enforce_timeout(timeout):
        start_time = perf_counter()
        try:
            return function(), perf_counter() - start_time
        except (Exception, SystemExit) as error:
            return TaskFailure.from_exception(error), perf_counter() - start_time


def _reduce_lazy_import(lazy_import: Any) -> tuple[Any, ...]:
    """Pickle an unresolved `lazy import` as the object that it imports."""
    # A reducer must return a call, and `getitem([x], 0)` is an identity that pickle can import.
    return getitem, ([lazy_import.resolve()], 0)


def _pickle_function(function: object) -> bytes:
    """Serialize `function` with cloudpickle, or raise GraphError if that is impossible."""

    class LazyImportPickler(cloudpickle.Pickler):  # type: ignore[misc]
        # cloudpickle cannot pickle the placeholders that `lazy import` leaves in script globals.
        dispatch_table = cloudpickle.Pickler.dispatch_table.new_child(
            {LazyImportType: _reduce_lazy_import}
        )

    buffer = BytesIO()
    try:
        LazyImportPickler(buffer).dump(function)
        return buffer.getvalue()
    except Exception as error:
        raise GraphError(
            f"the functions cannot be sent to another process ({error}). Create unpicklable "
            "objects inside the functions, or run them without timeout= under "
            "joblib.parallel_config('threading')."
        ) from error


def map_in_workers[Task, Result](
    function: Callable[[Task], Result],
    tasks: Sequence[Task],
    progress_label: str,
    n_jobs: int | None,
    timeout: float | None,
    *,
    isolate: bool = False,
    on_result: Callable[[Task, Result | TaskFailure], object] = lambda *_: None,
) -> list[Result | TaskFailure]:
    """Apply `function` to each task, and return the results in the order of `tasks`.

    Tasks run on dask if that is joblib's active backend. Otherwise they run in worker processes,
    unless there is no timeout and the backend is threaded or has one job.

    Parameters
    ----------
    function
        Runs one task, and calls the user's code through `call_with_timeout`. An exception that
        `function` itself raises cancels all tasks and propagates.
    tasks
        The argument of each call.
    progress_label
        The label of the progress bar.
    n_jobs
        The number of concurrent tasks, as in joblib.
    timeout
        The limit in seconds that `function` passes to `call_with_timeout`.
    isolate
        Whether to use a worker process even for one job.
    on_result
        Called with each task and its result as soon as it completes, on any thread.

    Returns
    -------
    list
        The results, with a `TaskFailure` for each task that timed out or crashed its process.
    """
    backend, _ = get_active_backend()
    thread_count = effective_n_jobs(n_jobs)
    shares_memory = getattr(backend, "supports_sharedmem", False)
    run_task: Callable[[Task], Result | TaskFailure]
    close_workers: Callable[[], None] | None
    if hasattr(backend, "client"):
        dask_backend = DaskBackend(backend, timeout, _pickle_function(function))
        run_task = dask_backend.run_task
        close_workers = dask_backend.close
        # Each thread submits one task at a time, so this keeps a task queued for every worker.
        thread_count *= 2
    elif timeout is None and (shares_memory or (thread_count == 1 and not isolate)):
        run_task = function
        close_workers = None
    else:
        pool = WorkerPool()
        run_task = partial(call_in_pool, pool, timeout, _pickle_function(function))
        close_workers = pool.close

    def run_and_report(task: Task) -> Result | TaskFailure:
        result = run_task(task)
        on_result(task, result)
        return result

    # Tasks in threads share the global generators and may restore them in any order, so the
    # caller's state is saved and restored around all of them.
    with _seed_global_rngs(0):
        return map_with_progress(run_and_report, tasks, progress_label, thread_count, close_workers)
