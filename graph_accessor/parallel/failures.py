"""Represent a failed task as a value, so that the other tasks continue."""

from traceback import format_exception
from typing import Any, NamedTuple, cast

from graph_accessor.parallel.worker_pool import TaskTimeoutError, WorkerCrashError, WorkerPool


class TaskFailure(NamedTuple):
    """The error of a task as strings, which unlike an exception can always be pickled.

    Attributes
    ----------
    summary
        The cause, such as "KeyError: 'x'". It appears in results and in benchmark stores.
    traceback
        The formatted traceback, or the stack at which a timeout stopped the task.
    timeout
        The limit in seconds that the task exceeded, or None if it failed for another reason.
    """

    summary: str
    traceback: str = ""
    timeout: float | None = None

    @classmethod
    def from_exception(cls, error: BaseException) -> TaskFailure:
        """Describe a task that raised `error`."""
        return cls(f"{type(error).__name__}: {error}", "".join(format_exception(error)))

    @classmethod
    def from_timeout(cls, timeout: float, stack_trace: str = "") -> TaskFailure:
        """Describe a task that exceeded `timeout` seconds."""
        return cls(f"it took more than timeout={timeout:g} seconds.", stack_trace, timeout)


def call_in_pool(
    pool: WorkerPool, timeout: float | None, pickled_function: bytes, task: Any
) -> Any:
    """Run `task` in a worker process. Return a `TaskFailure` if it times out or crashes.

    The function enforces its own timeout; `timeout` is only recorded in the failure.
    """
    try:
        return pool.run_task(pickled_function, task)
    except TaskTimeoutError as error:
        return TaskFailure.from_timeout(cast(float, timeout), str(error))
    except WorkerCrashError as error:
        return TaskFailure(f"its process died with {error}.")
