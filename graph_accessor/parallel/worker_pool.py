"""A process pool for user functions, in which a crash or a hang fails only one task.

joblib's pool is unsuitable: one crash breaks all its workers, it cannot stop a single task, and a
dask worker is not allowed to start one.

Each worker is a pair of processes. The worker itself reads pickled requests from standard input:
first `(sys.path, pickled_function)`, and then one task at a time. It answers each on standard
output with `_RESPONSE_PREFIX` and a pickled `(error, result)`. If a task times out, faulthandler
writes a stack trace to the same pipe instead. The watchdog kills the worker and its descendants
when the parent process asks it to or exits.

This file is also the script that both processes run, so it imports nothing from the package.
"""

import faulthandler
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from threading import Lock
from typing import IO, Any
lazy from traceback import format_exc

lazy import cloudpickle
lazy import psutil

_RESPONSE_PREFIX = b"\0"
_SINGLE_THREAD_ENVIRONMENT = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
_STDIN_FD = 0
_STDOUT_FD = 1
_STDERR_FD = 2
# In a worker process: the pipe to the parent.
_response_pipe: IO[bytes] | None = None


class WorkerCrashError(Exception):
    """The worker process exited during a task. The message is its signal or exit code."""


class TaskTimeoutError(Exception):
    """A task exceeded the limit of `enforce_timeout`. The message is its stack trace."""


def _start_process(*arguments: str, **popen_options: Any) -> subprocess.Popen[bytes]:
    """Run this file with `arguments`.

    The process gets its own process group, so that Ctrl-C reaches only the parent, which cleans up.
    """
    if sys.platform == "win32":
        popen_options["creationflags"] = subprocess.CREATE_NEW_PROCESS_GROUP
    else:
        popen_options["process_group"] = 0
    command = [sys.executable, "-P", "-u", __file__, *arguments]
    return subprocess.Popen(command, stdin=subprocess.PIPE, **popen_options)


class _WorkerProcess:
    """The parent's handle on a worker process and its watchdog."""

    def __init__(self) -> None:
        self._worker = _start_process(
            stdout=subprocess.PIPE, env=os.environ | _SINGLE_THREAD_ENVIRONMENT
        )
        self._watchdog = _start_process(str(self._worker.pid))
        self._kill_lock = Lock()

    def send_request(self, request: Any) -> Any:
        """Send `request`, and wait for the response `(error, result)`.

        If there is none, kill the worker and raise TaskTimeoutError or WorkerCrashError.
        """
        request_pipe = self._worker.stdin
        response_pipe = self._worker.stdout
        assert request_pipe
        assert response_pipe
        try:
            pickle.dump(request, request_pipe)
            request_pipe.flush()
            first_byte = response_pipe.read(1)
            if first_byte == _RESPONSE_PREFIX:
                return pickle.load(response_pipe)
        except OSError, EOFError, pickle.UnpicklingError:
            first_byte = b""
        return_code = self.kill_processes()
        if first_byte:
            # The task may have finished, and responded, between the timeout and the kill.
            stack_trace, _, _ = (first_byte + response_pipe.read()).partition(_RESPONSE_PREFIX)
            raise TaskTimeoutError(stack_trace.decode(errors="replace"))
        if -return_code in signal.Signals:
            raise WorkerCrashError(f"signal {signal.Signals(-return_code).name}")
        raise WorkerCrashError(f"exit code {return_code}")

    def kill_processes(self) -> int:
        """Kill the worker and its descendants, from any thread. Return the worker's exit code."""
        with self._kill_lock:
            if self._watchdog.returncode is None:
                self._watchdog.communicate(b"!")
                self._worker.kill()
            return self._worker.wait()

    def close(self) -> None:
        """Kill the processes, and close the pipes."""
        self.kill_processes()
        # Popen closes its pipes when its context exits.
        with suppress(OSError), self._worker:
            pass


class WorkerPool:
    """Worker processes that all run the same function, one for each thread in `run_task`.

    Workers are started on demand and reused. A worker that crashes or times out is discarded.
    """

    def __init__(self) -> None:
        self._lock = Lock()
        self._is_closed = False
        self._idle_workers: list[_WorkerProcess] = []
        self._busy_workers: set[_WorkerProcess] = set()

    def run_task(self, pickled_function: bytes, task: Any) -> Any:
        """Call the function on `task` in a worker, and return its result or raise its exception.

        Raises TaskTimeoutError or WorkerCrashError if the worker does not respond, and
        CancelledError if the pool is closed.
        """
        with self._lock:
            if self._is_closed:
                raise CancelledError
            is_new_worker = not self._idle_workers
            worker = _WorkerProcess() if is_new_worker else self._idle_workers.pop()
            self._busy_workers.add(worker)
        try:
            if is_new_worker:
                error, _ = worker.send_request((sys.path, pickled_function))
                if error is not None:
                    raise error
            error, result = worker.send_request(task)
        except BaseException:
            worker.close()
            with self._lock:
                self._busy_workers.discard(worker)
            if self._is_closed:  # `close` killed the worker, so the task did not fail.
                raise CancelledError from None
            raise
        with self._lock:
            self._busy_workers.discard(worker)
            self._idle_workers.append(worker)
        if error is not None:
            raise error
        return result

    def close(self) -> None:
        """Kill all workers, including the busy ones."""
        with self._lock:
            self._is_closed = True
            for worker in self._busy_workers:
                worker.kill_processes()
            while self._idle_workers:
                self._idle_workers.pop().close()


@contextmanager
def enforce_timeout(seconds: float | None) -> Iterator[None]:
    """In a worker process, make the parent kill it if the block takes more than `seconds`.

    faulthandler's timer fires even in compiled code that holds the GIL. None sets no limit, and is
    allowed in any process.
    """
    if seconds is None:
        yield
        return
    assert _response_pipe
    faulthandler.dump_traceback_later(seconds, file=_response_pipe)
    try:
        yield
    finally:
        faulthandler.cancel_dump_traceback_later()


def _run_worker() -> None:
    """Answer the parent's requests until it closes the pipe."""
    global _response_pipe
    request_pipe = os.fdopen(os.dup(_STDIN_FD), "rb")
    response_pipe = os.fdopen(os.dup(_STDOUT_FD), "wb")
    # Redirect the standard streams, so that the user's function cannot corrupt these pipes.
    null_fd = os.open(os.devnull, os.O_RDWR)
    os.dup2(null_fd, _STDIN_FD)
    os.dup2(_STDERR_FD, _STDOUT_FD)
    if sys.platform != "win32":
        # If a forked child kept the pipe open, the parent would not notice a crash of this process.
        os.register_at_fork(after_in_child=lambda: os.dup2(null_fd, response_pipe.fileno()))
    parent_sys_path, pickled_function = pickle.load(request_pipe)
    sys.path[:] = parent_sys_path
    # The package must import this running module, whose `_response_pipe` is set, not a second copy.
    sys.modules["graph_accessor.parallel.worker_pool"] = sys.modules[__name__]
    _response_pipe = response_pipe
    function = None
    while True:
        # The first iteration answers the first request, by unpickling the function.
        task = pickle.load(request_pipe) if function else None
        try:
            if function:
                response = cloudpickle.dumps((None, function(task)))
            else:
                function = pickle.loads(pickled_function)
                response = pickle.dumps((None, None))
        except Exception as error:
            error.add_note(f"In a worker process:\n{format_exc()}")
            response = cloudpickle.dumps((error, None))
        response_pipe.write(_RESPONSE_PREFIX + response)
        response_pipe.flush()


def _run_watchdog(worker_pid: int) -> None:
    """Wait until the parent writes to standard input or exits, then kill the worker's processes."""
    processes = []
    with suppress(psutil.Error):
        worker = psutil.Process(worker_pid)
        os.read(_STDIN_FD, 1)
        processes = [worker, *worker.children(recursive=True)]
    for process in processes:
        with suppress(psutil.Error):
            process.kill()
    if sys.platform != "win32":
        # The children of a crashed worker are orphans, but remain in its process group.
        with suppress(OSError):
            os.killpg(worker_pid, signal.SIGKILL)


if __name__ == "__main__":
    with suppress(EOFError, BrokenPipeError):
        if len(sys.argv) > 1:
            _run_watchdog(int(sys.argv[1]))
        else:
            _run_worker()
