"""Saving, reusing and rejecting the runs in the store of `ga.benchmark`."""

import json
import runpy
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import graph_accessor as ga
from graph_accessor.benchmarking import run as run_module
from graph_accessor.benchmarking.problem import Problem
from tests.support import DATA_DIRECTORY

pytestmark = pytest.mark.usefixtures("threading_backend")

RELEASED_STUDY = DATA_DIRECTORY / "released" / "study-store-1"


def threshold_correlations(data, threshold=0.5):
    return data.corr().abs() > threshold


def raise_key_error(data):
    return data["absent"]


ONE_ALGORITHM = {"a": threshold_correlations}


@pytest.fixture
def store_directory(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def executed_runs(monkeypatch):
    """The algorithm name of each run that the last call of `run_study` executed."""
    algorithm_names = []
    prepare_run = run_module._BenchmarkWorker.prepare_run

    def record_run(worker, run):
        algorithm_names.append(run.algorithm_name)
        return prepare_run(worker, run)

    monkeypatch.setattr(run_module._BenchmarkWorker, "prepare_run", record_run)
    return algorithm_names


@pytest.fixture
def run_study(store_directory, executed_runs):
    """`ga.benchmark` with `store_directory`, by default on two small problems."""

    def run_benchmark(algorithms, problems=None, **options):
        executed_runs.clear()
        if problems is None:
            problems = ga.problems(nodes=4, rows=30, repeats=2)
        defaults = {"references": False, "metrics": "shd", "store": store_directory}
        return ga.benchmark(algorithms, problems, **(defaults | options))

    return run_benchmark


def update_json_file(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_benchmark_executes_only_missing_runs(run_study, executed_runs, store_directory):
    first_study = run_study(ONE_ALGORITHM)
    second_study = run_study(ONE_ALGORITHM, metrics=["shd", "f1"])
    assert executed_runs == []
    xr.testing.assert_identical(second_study.scores.drop_vars("f1"), first_study.scores)

    run_study({"b": threshold_correlations, "a": threshold_correlations})
    assert executed_runs == ["b", "b"]
    run_study(ONE_ALGORITHM, ga.problems(nodes=[5, 4], rows=30, repeats=3))
    assert executed_runs == ["a"] * 4
    run_study(ONE_ALGORITHM, ga.problems(nodes=5, rows=30, repeats=3))
    assert executed_runs == []

    # A truncated file counts as missing.
    for path in (store_directory / "runs").iterdir():
        path.write_text(path.read_text()[:40])
    run_study(ONE_ALGORITHM)
    assert executed_runs == ["a", "a"]


@pytest.mark.filterwarnings("ignore:2 of 4 runs failed")
def test_benchmark_reuses_failures_unless_named_in_rerun(run_study, executed_runs):
    algorithms = {"a": threshold_correlations, "b": raise_key_error}
    first_study = run_study(algorithms)
    second_study = run_study(algorithms)
    assert executed_runs == []
    assert second_study.failures.equals(first_study.failures)

    run_study(algorithms, rerun="failures")
    assert executed_runs == ["b", "b"]
    run_study(algorithms, rerun=["a"])
    assert executed_runs == ["a", "a"]
    with pytest.raises(ga.GraphError, match="did you mean 'failures'"):
        run_study(algorithms, rerun="failure")


def test_benchmark_applies_current_timeout_to_stored_runs(
    run_study, executed_runs, store_directory
):
    run_study(ONE_ALGORITHM)
    slow_run_path, timed_out_run_path = (store_directory / "runs").iterdir()
    update_json_file(slow_run_path, seconds=50)
    failure = {"summary": "too slow", "traceback": "", "timeout": 10}
    update_json_file(timed_out_run_path, failure=failure)
    with pytest.warns(ga.GraphWarning, match="2 of 2 runs failed"):
        run_study(ONE_ALGORITHM, timeout=10)
    # Without a timeout, the slow run is valid again and only the other one is repeated.
    run_study(ONE_ALGORITHM)
    assert executed_runs == ["a"]


def test_benchmark_reruns_changed_algorithm_and_keeps_its_earlier_runs(run_study, executed_runs):
    run_study({"a": partial(threshold_correlations, threshold=0.2)})
    with pytest.warns(ga.GraphWarning, match="of 'a' have changed"):
        run_study({"a": partial(threshold_correlations, threshold=0.9)})
    assert executed_runs == ["a", "a"]
    run_study({"a": partial(threshold_correlations, threshold=0.2)})
    assert executed_runs == []


def test_benchmark_raises_when_store_holds_another_study(run_study, store_directory, tmp_path):
    run_study(ONE_ALGORITHM)
    problem = ga.problems().sel(repeat=0)
    user_problems = {"p": (problem.truth, problem.data)}
    for problems, options, message in [
        (None, {"seed": 1}, r"benchmark\(seed=0\)"),
        (ga.problems(nodes=4, rows=30, seed=1), {}, r"problems\(seed=0\)"),
        (ga.problems(nodes=4, rows=30, noise="uniform"), {}, "noise is 'gaussian' in the store"),
        (user_problems, {}, "another kind"),
        (None, {"store": tmp_path}, "contains other files"),
    ]:
        with pytest.raises(ga.GraphError, match=message):
            run_study(ONE_ALGORITHM, problems, **options)

    user_store = tmp_path / "user_store"
    run_study(ONE_ALGORITHM, user_problems, store=user_store)
    changed_problems = {"p": (problem.truth, problem.data + 1)}
    with pytest.raises(ga.GraphError, match="other data"):
        run_study({"b": threshold_correlations}, changed_problems, store=user_store)

    update_json_file(store_directory / "study.json", version=2)
    with pytest.raises(ga.GraphError, match="has version 2"):
        run_study(ONE_ALGORITHM)


def test_benchmark_keeps_completed_runs_when_interrupted(run_study, executed_runs, monkeypatch):
    generate_data = Problem.data.fget

    def interrupt_second_problem(problem):
        if problem.settings["repeat"]:
            raise KeyboardInterrupt
        return generate_data(problem)

    algorithms = {"a": threshold_correlations, "b": threshold_correlations}
    with monkeypatch.context() as patch:
        patch.setattr(Problem, "data", property(interrupt_second_problem))
        with pytest.raises(KeyboardInterrupt):
            run_study(algorithms)
    run_study(algorithms)
    assert executed_runs == ["a", "b"]


def read_store_files(directory):
    return {path.name: path.read_text() for path in (directory / "store").rglob("*.json")}


def test_benchmark_reuses_every_run_of_released_store(tmp_path, monkeypatch):
    """Fingerprints hash bytecode, so each minor version of Python needs its own fixture."""
    monkeypatch.chdir(shutil.copytree(RELEASED_STUDY, tmp_path / "study"))
    Path("expected.csv").unlink()
    with pytest.warns(ga.GraphWarning) as caught:
        runpy.run_path("make_store.py", run_name="__main__")
    assert [str(warning.message).partition(";")[0] for warning in caught] == ["4 of 40 runs failed"]
    # Both comparisons include the measured seconds, which a repeated run would change.
    assert read_store_files(Path.cwd()) == read_store_files(RELEASED_STUDY)
    assert Path("expected.csv").read_text() == (RELEASED_STUDY / "expected.csv").read_text()


def test_benchmark_writes_store_in_released_format(tmp_path, monkeypatch):
    def read_records(directory):
        records = {name: json.loads(text) for name, text in read_store_files(directory).items()}
        for record in records.values():
            if "failure" in record:
                assert "row_count exceeds 100" in record["failure"].pop("traceback")
            elif "cells" in record:
                assert record.pop("seconds") >= 0
                # The last digits of a fitted weight depend on the BLAS build.
                record["cells"]["value"] = [f"{value!s:.8}" for value in record["cells"]["value"]]
        return records

    monkeypatch.chdir(tmp_path)
    with pytest.warns(ga.GraphWarning, match="4 of 40 runs failed"):
        runpy.run_path(str(RELEASED_STUDY / "make_store.py"), run_name="__main__")
    assert read_records(tmp_path) == read_records(RELEASED_STUDY)


def test_benchmark_loads_stored_marks_and_weights(
    run_study, executed_runs, store_directory, monkeypatch
):
    shutil.copytree(DATA_DIRECTORY / "store-with-marks", store_directory)
    monkeypatch.setattr(run_module, "compute_fingerprint", lambda _: "fixture")
    problems = ga.problems(nodes=3, rows=40, mechanism=["linear", "network"], repeats=1)
    with pytest.warns(ga.GraphWarning, match="1 of 4 runs failed"):
        study = run_study({"marks": raise_key_error, "weights": raise_key_error}, problems)
    assert executed_runs == []
    assert study.failures["reason"].tolist() == ["ValueError: no answer"]
    assert study.graphs["marks", "linear", 0].loc["X1", "X2"] == "o->"
    assert study.graphs["weights", "linear", 0].loc["X3", "X1"] == -0.5
    # If these sums must change, increment GENERATOR_VERSION: stored runs received other data.
    data_sums = [problem.data.to_numpy().sum() for problem in problems]
    np.testing.assert_allclose(data_sums, [-10.06021435, 6.66451422])
