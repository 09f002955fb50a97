"""Map a function over tasks in a thread pool, with a progress bar."""

import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cache, lru_cache
from numbers import Integral
from threading import Lock, RLock
from typing import Any

lazy from joblib import effective_n_jobs
lazy from threadpoolctl import ThreadpoolController
lazy from tqdm import tqdm

from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_value

PROGRESS_DELAY_SECONDS = 2


def check_n_jobs(n_jobs: object) -> None:
    """Raise GraphError unless `n_jobs` is None or a nonzero integer, as joblib requires."""
    if n_jobs is not None and not (isinstance(n_jobs, Integral) and n_jobs):
        raise GraphError(
            f"n_jobs must be a number of workers, or -1 for all cores, got {format_value(n_jobs)}."
        )


@lru_cache(maxsize=1)
def _get_thread_controller(module_count: int) -> Any:
    """Return a controller of the loaded BLAS and OpenMP libraries.

    Finding them takes milliseconds. `module_count` is only the cache key, so that the search is
    repeated after an import.
    """
    return ThreadpoolController()


def limit_native_threads(user_api: str | None = None) -> Any:
    """Return a context manager that limits `user_api` (default: BLAS and OpenMP) to one thread."""
    return _get_thread_controller(len(sys.modules)).limit(limits=1, user_api=user_api)


@cache
def _get_progress_bar_class() -> Any:
    """Return a subclass of tqdm with a thread lock.

    tqdm's default is a multiprocessing lock, which starts a process that outlives the bar.
    """
    progress_bar_class: Any = type("ProgressBar", (tqdm,), {})
    progress_bar_class.set_lock(RLock())
    return progress_bar_class


def _is_interactive() -> bool:
    """Return whether standard error is a terminal or the output of a Jupyter kernel."""
    ipython = sys.modules.get("IPython")
    if ipython is not None and hasattr(ipython.get_ipython(), "kernel"):
        return True
    return hasattr(sys.stderr, "isatty") and sys.stderr.isatty()


def map_with_progress[Task, Result](
    function: Callable[[Task], Result],
    tasks: Sequence[Task],
    progress_label: str,
    thread_count: int,
    on_exit: Callable[[], object] | None = None,
) -> list[Result]:
    """Apply `function` to each task in `thread_count` threads, and return the results in order.

    `on_exit` is called before the threads are joined. It must unblock any thread that is still
    waiting for a result after another thread has raised.
    """
    progress_lock = Lock()
    # A log would get a line for each update. `disable=False` would override TQDM_DISABLE.
    progress_options = {} if _is_interactive() else {"disable": True}

    def run_task(task: Task) -> Result:
        result = function(task)
        with progress_lock:
            progress_bar.update()
        return result

    with ExitStack() as exit_stack:
        progress_bar = _get_progress_bar_class()(
            desc=progress_label,
            total=len(tasks),
            delay=PROGRESS_DELAY_SECONDS,
            leave=False,
            **progress_options,
        )
        exit_stack.enter_context(progress_bar)
        # On exit, in reverse order: cancel the pending tasks, call `on_exit`, join the threads.
        executor = exit_stack.enter_context(ThreadPoolExecutor(max(thread_count, 1)))
        if on_exit is not None:
            exit_stack.callback(on_exit)
        exit_stack.callback(executor.shutdown, wait=False, cancel_futures=True)
        if min(thread_count, len(tasks)) > 1:
            return list(executor.map(run_task, tasks))
        return [run_task(task) for task in tasks]


def map_in_threads[Task, Result](
    function: Callable[[Task], Result],
    tasks: Sequence[Task],
    progress_label: str,
    n_jobs: int | None,
) -> list[Result]:
    """Apply one of the package's own functions to each task, and return the results in order.

    BLAS is limited to one thread. On small matrices more threads only cause contention, and the
    limit makes the order of floating-point sums independent of `n_jobs`.
    """
    import scipy.linalg  # noqa: F401  # threadpoolctl finds SciPy's BLAS only once it is loaded.

    check_n_jobs(n_jobs)
    with limit_native_threads("blas"):
        return map_with_progress(function, tasks, progress_label, effective_n_jobs(n_jobs))
