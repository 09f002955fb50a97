"""User functions run in worker processes, where a failure affects only its own task."""

import os
import re
import signal
import subprocess
import sys
import threading
import time
from functools import partial

import psutil
import pytest
from distributed import Client, LocalCluster
from joblib import parallel_config

from graph_accessor import GraphError
from graph_accessor.parallel.tasks import call_with_timeout, map_in_workers
from tests.ensemble.stacks import LOOPBACK_CLUSTER_OPTIONS
from tests.support import ROOT

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="requires POSIX signals")

POLL_INTERVAL_SECONDS = 0.01
MAX_POLL_COUNT = 3000


def run_user_function(pid_directory, task):
    """Start a child process, record both process IDs, and then behave as `task` says."""
    sleep_command = [sys.executable, "-c", "import time; time.sleep(99)"]
    child = subprocess.Popen(sleep_command, start_new_session=task == "hang")
    # The rename is atomic, so that the test never reads a partial file.
    temporary_path = pid_directory / f"{task}.tmp"
    temporary_path.write_text(f"{os.getpid()} {child.pid}")
    temporary_path.rename(pid_directory / f"{task}.pids")
    print("this output must not be parsed as a response")
    if task == "hang":
        re.match(r"(a+)+b", "a" * 99)  # Exponential backtracking, which holds the GIL.
    if task == "crash":
        os.kill(os.getpid(), signal.SIGKILL)
    if task == "exit":
        sys.exit(3)
    return task


def run_task(pid_directory, timeout, task):
    user_function = partial(run_user_function, pid_directory, task)
    result, _ = call_with_timeout(user_function, seed=0, timeout=timeout)
    return result


def wait_until(condition):
    """Poll `condition`, and return whether it became true before the timeout."""
    for _ in range(MAX_POLL_COUNT):
        if condition():
            return True
        time.sleep(POLL_INTERVAL_SECONDS)
    return False


def has_exited(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def assert_recorded_processes_exit(pid_directory):
    pids = [int(pid) for path in pid_directory.glob("*.pids") for pid in path.read_text().split()]
    assert pids
    assert wait_until(lambda: all(map(has_exited, pids)))


def assert_failures_are_isolated(pid_directory):
    tasks = ["hang", "first", "crash", "exit", "last"]
    timeout = 0.5
    function = partial(run_task, pid_directory, timeout)
    results = map_in_workers(function, tasks, progress_label="", n_jobs=2, timeout=timeout)
    result_by_task = dict(zip(tasks, results, strict=True))
    assert result_by_task["first"] == "first"
    assert result_by_task["last"] == "last"
    assert result_by_task["hang"].timeout == timeout
    assert "in run_user_function" in result_by_task["hang"].traceback
    assert result_by_task["crash"].summary == "its process died with signal SIGKILL."
    assert result_by_task["exit"].summary == "SystemExit: 3"
    assert_recorded_processes_exit(pid_directory)


def map_in_isolated_worker(function, tasks):
    return map_in_workers(function, tasks, progress_label="", n_jobs=1, timeout=None, isolate=True)


@pytest.fixture(autouse=True)
def _pickle_module_by_value():
    """Pickle this module's functions by value, so that workers do not import pytest and dask."""
    import cloudpickle

    cloudpickle.register_pickle_by_value(sys.modules[__name__])
    yield
    cloudpickle.unregister_pickle_by_value(sys.modules[__name__])


def test_map_in_workers_isolates_timeout_crash_and_exit(tmp_path):
    initial_children = set(psutil.Process().children())
    assert_failures_are_isolated(tmp_path)
    assert set(psutil.Process().children()) <= initial_children


def test_map_in_workers_isolates_failures_on_dask(tmp_path):
    cluster = LocalCluster(
        n_workers=1, threads_per_worker=2, processes=False, **LOOPBACK_CLUSTER_OPTIONS
    )
    with cluster, Client(cluster), parallel_config("dask"):
        assert_failures_are_isolated(tmp_path)


@pytest.mark.parametrize("signal_name", ["SIGINT", "SIGKILL"])
def test_map_in_workers_leaves_no_process_when_interrupted(tmp_path, signal_name):
    program = f"""
import functools, pathlib, signal
import cloudpickle
from graph_accessor.parallel.tasks import map_in_workers
from tests.parallel import test_tasks

signal.signal(signal.SIGINT, signal.default_int_handler)
cloudpickle.register_pickle_by_value(test_tasks)
pid_directory = pathlib.Path({str(tmp_path)!r})
map_in_workers(
    functools.partial(test_tasks.run_task, pid_directory, None),
    ["first", "hang"],
    progress_label="",
    n_jobs=2,
    timeout=None,
    on_result=lambda task, _: (pid_directory / task).touch(),
)
"""
    with subprocess.Popen([sys.executable, "-c", program], cwd=ROOT) as process:
        assert wait_until(
            lambda: (tmp_path / "hang.pids").exists() and (tmp_path / "first").exists()
        )
        process.send_signal(signal.Signals[signal_name])
    assert_recorded_processes_exit(tmp_path)
    # The interrupted task must not be reported as a result.
    assert not (tmp_path / "hang").exists()


def test_map_in_workers_pickles_lazy_imports_of_scripts():
    script = "lazy from colorsys import rgb_to_hsv\ncompute_hue = lambda rgb: rgb_to_hsv(*rgb)[0]"
    script_globals = {"__name__": "__main__"}
    exec(script, script_globals)
    assert map_in_isolated_worker(script_globals["compute_hue"], [(0, 1, 1)]) == [0.5]


def test_map_in_workers_runs_unpicklable_function_only_in_threads():
    lock = threading.Lock()
    with pytest.raises(GraphError, match="cannot be sent"):
        map_in_isolated_worker(lambda _: lock.locked(), [1])
    with parallel_config("threading"):
        assert map_in_isolated_worker(lambda _: lock.locked(), [1]) == [False]
