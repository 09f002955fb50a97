"""Run tasks in worker pools on the workers of a dask cluster."""

from concurrent.futures import CancelledError
from functools import partial
from secrets import token_hex
from threading import Event
from typing import Any

lazy from distributed import KilledWorker

from graph_accessor.parallel.failures import TaskFailure, call_in_pool
from graph_accessor.parallel.worker_pool import WorkerPool

_POLL_INTERVAL_SECONDS = 1
# After this many polls without a result, the client checks that the cluster still has workers.
_POLLS_PER_WORKER_CHECK = 60
# On a dask worker: the pool of each `DaskBackend`, by the backend's ID.
_worker_pools: dict[str, WorkerPool] = {}


def _call_on_dask_worker(
    pool_id: str, timeout: float | None, pickled_function: bytes, task: Any
) -> Any:
    pool = _worker_pools.setdefault(pool_id, WorkerPool())
    return call_in_pool(pool, timeout, pickled_function, task)


def _close_on_dask_worker(pool_id: str) -> None:
    # The closed pool stays registered, so that a task that arrives late starts no process.
    _worker_pools.setdefault(pool_id, WorkerPool()).close()


class DaskBackend:
    """Runs one pickled function on tasks, in a `WorkerPool` on each dask worker.

    `joblib_backend` is joblib's active dask backend. Tasks are submitted directly to its client,
    because the backend itself blocks forever if a worker dies.
    """

    def __init__(self, joblib_backend: Any, timeout: float | None, pickled_function: bytes) -> None:
        self._joblib_backend = joblib_backend
        self._pool_id = token_hex()
        self._timeout = timeout
        self._closed = Event()
        self._submit = partial(
            joblib_backend.client.submit, pure=False, **joblib_backend.submit_kwargs
        )
        # Scattered data would be lost with its worker, whereas dask recomputes a task's result.
        self._function_future = self._submit(bytes, pickled_function)

    def run_task(self, task: Any) -> Any:
        """Wait for the result of `task`, which is a `TaskFailure` if it kills its dask workers.

        Raises CancelledError if another thread calls `close` in the meantime.
        """
        future = self._submit(
            _call_on_dask_worker, self._pool_id, self._timeout, self._function_future, task
        )
        poll_count = 0
        while not self._closed.is_set():
            try:
                return future.result(timeout=_POLL_INTERVAL_SECONDS)
            except KilledWorker as error:
                return TaskFailure.from_exception(error)
            except TimeoutError:
                if future.status == "error":  # The task itself raised the TimeoutError.
                    raise
            poll_count += 1
            if poll_count % _POLLS_PER_WORKER_CHECK == 0:
                # This raises if the cluster has no workers and none reconnects.
                self._joblib_backend.effective_n_jobs(-1)
        future.cancel()
        raise CancelledError

    def close(self) -> None:
        """Cancel the pending tasks, and terminate the worker processes on every dask worker."""
        self._closed.set()
        self._joblib_backend.client.run(_close_on_dask_worker, self._pool_id, on_error="ignore")
