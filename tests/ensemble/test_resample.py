"""The sampling schemes of `ga.resample`, and its handling of results and failed runs."""

import os
import time

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import graph_accessor as ga

X_TO_Y = ga.graph([("x", "y")])


@pytest.fixture
def data():
    """60 rows in which x is the row index, and y the index of one of 12 subjects."""
    return pd.DataFrame({"x": np.arange(60), "y": np.arange(60) % 12})


def collect_samples(data, **options):
    """Return the samples that `ga.resample` passes to the discovery function."""
    samples = []

    def record_sample(sample):
        samples.append(sample)
        return X_TO_Y

    ga.resample(data, record_sample, **options)
    return samples


def test_resample_bootstrap_draws_with_replacement(data):
    samples = collect_samples(data, runs=60)
    assert all(len(sample) == 60 and sample.index.is_unique for sample in samples)
    # The expected fraction of distinct rows is 1 - (1 - 1 / 60) ** 60.
    distinct_fractions = [sample["x"].nunique() / 60 for sample in samples]
    assert np.mean(distinct_fractions) == pytest.approx(0.635, abs=0.02)


def test_resample_subsample_draws_without_replacement(data):
    samples = collect_samples(data, scheme="subsample", fraction=0.25, runs=5)
    assert all(len(sample) == sample["x"].nunique() == 15 for sample in samples)
    assert len({tuple(sample["x"]) for sample in samples}) == 5


def test_resample_kfold_omits_each_row_once(data):
    runs_per_row = pd.concat(collect_samples(data, scheme="kfold"))["x"].value_counts()
    assert runs_per_row.tolist() == [4] * 60


@pytest.mark.parametrize("scheme", ["bootstrap", "subsample", "kfold"])
def test_resample_draws_entire_groups_and_drops_group_column(data, scheme):
    for sample in collect_samples(data.assign(id=data["y"]), scheme=scheme, groups="id", runs=4):
        assert list(sample.columns) == ["x", "y"]
        for _, group_rows in sample.groupby(level="id"):
            subject = group_rows["y"].iloc[0]
            assert group_rows["x"].tolist() == list(range(subject, 60, 12))


def test_resample_aligns_group_series_by_label(data):
    shuffled_groups = data["y"].rename("id").sample(frac=1, random_state=0)
    for sample in collect_samples(data, groups=shuffled_groups, runs=2):
        assert (sample.groupby(level="id")["y"].nunique() == 1).all()


def test_resample_blocks_hold_consecutive_rows_of_one_series(data):
    for options, row_step in (({"block_length": 7}, 1), ({"groups": data["y"].to_numpy()}, 12)):
        for sample in collect_samples(data, scheme="blocks", runs=3, **options):
            assert len(sample) == 60
            assert (sample.groupby(level="block")["x"].diff().dropna() == row_step).all()


def test_resample_gives_each_algorithm_a_copy_of_the_same_sample(data):
    original_data = data.copy()
    sampled_rows = []

    def overwrite_sample(sample):
        sampled_rows.append(sample["x"].tolist())
        sample.iloc[:] = 0
        return X_TO_Y

    runs = ga.resample(data, {"a": overwrite_sample, "b": overwrite_sample}, runs=3)
    assert runs.dims == ("run", "algorithm", "cause", "effect")
    assert sampled_rows[0::2] == sampled_rows[1::2]
    assert sampled_rows[0] != sampled_rows[2]
    pd.testing.assert_frame_equal(data, original_data)


def test_resample_depends_on_seed_but_not_on_n_jobs(data):
    def draw_random_weight(sample):
        return np.array([[0, sample["x"].mean() + np.random.rand()], [0, 0]])  # noqa: NPY002

    def run_resample(**options):
        return ga.resample(data, draw_random_weight, runs=4, convention="row-to-column", **options)

    global_rng_state = np.random.get_state()[1].copy()  # noqa: NPY002
    xr.testing.assert_identical(run_resample(), run_resample(n_jobs=2))
    assert not run_resample().equals(run_resample(seed=1))
    np.testing.assert_array_equal(np.random.get_state()[1], global_rng_state)  # noqa: NPY002


def test_resample_applies_convention_per_algorithm(data):
    algorithms = dict.fromkeys("ab", lambda _: np.array([[0, 1], [0, 0]]))
    runs = ga.resample(data, algorithms, runs=1, convention={"a": "gcastle", "b": "lingam"})
    assert runs.sel(run=0, cause="x", effect="y").values.tolist() == [1, 0]
    with pytest.raises(ga.GraphError, match="'b' returns an unlabeled array"):
        ga.resample(data, algorithms, convention={"a": "gcastle"})
    with pytest.raises(ga.GraphError, match="convention='lingam' may not apply"):
        ga.resample(data, {**algorithms, "c": lambda _: X_TO_Y}, convention="lingam")


@pytest.mark.parametrize("edges", [[("y", "x")], pd.DataFrame({"from": ["y"], "to": ["x"]})])
def test_resample_adds_isolated_columns_to_edge_list(data, edges):
    runs = ga.resample(data.assign(z=0), lambda _: edges, runs=2)
    assert runs["cause"].values.tolist() == ["x", "y", "z"]


@pytest.mark.parametrize(
    "partial_graph", [X_TO_Y, ga.stack([X_TO_Y]).isel(run=0), nx.DiGraph([("x", "y")])]
)
def test_resample_fails_run_when_graph_omits_column(data, partial_graph):
    algorithms = {"partial": lambda _: partial_graph, "empty": lambda _: []}
    with pytest.warns(ga.GraphWarning, match="'partial' run=0: .*leaves out 'z'"):
        runs = ga.resample(data.assign(z=0), algorithms, runs=1)
    assert runs.sel(algorithm="partial").isnull().all()
    assert (runs.sel(algorithm="empty") == 0).all()


def test_resample_drops_scalar_coordinates_of_result(data):
    graph = ga.stack([X_TO_Y]).isel(run=0).assign_coords(algorithm="old", error=0.1)
    runs = ga.resample(data, {"new": lambda _: graph}, runs=2)
    assert set(runs.coords) == {"run", "algorithm", "cause", "effect"}
    assert runs["run"].values.tolist() == [0, 1]


def test_resample_keeps_other_runs_when_one_times_out(data):
    algorithms = {"hangs": lambda _: time.sleep(999), "ends": lambda _: [("x", "y")]}
    with pytest.warns(ga.GraphWarning, match="'hangs' run=0: it took more than timeout=0.3 s"):
        runs = ga.resample(data, algorithms, runs=1, timeout=0.3)
    np.testing.assert_array_equal(X_TO_Y.causal.shd(runs), [[np.nan, 0]])


def test_resample_reports_failed_runs_and_keeps_the_others(data):
    call_indices = iter(range(9))

    def fail_second_call(_):
        if next(call_indices) == 1:
            raise np.linalg.LinAlgError("singular")
        return X_TO_Y

    algorithms = {"flaky": fail_second_call, "broken": lambda _: None}
    with pytest.warns(ga.GraphWarning, match="'flaky' run=1: LinAlgError: singular"):
        runs = ga.resample(data, algorithms, runs=3)
    np.testing.assert_array_equal(X_TO_Y.causal.shd(runs).T, [[0, np.nan, 0], [np.nan] * 3])
    assert runs["error"].loc[1, "flaky"] == "LinAlgError: singular"
    assert runs.causal.frequency().loc["x", "y"] == 1
    assert runs.causal.agreement("run").loc["flaky", 0, 2] == 0


def test_resample_keeps_other_runs_when_worker_crashes(data):
    rows_of_second_run = collect_samples(data, runs=3)[1]["x"].tolist()

    def exit_on_second_run(sample):
        if sample["x"].tolist() == rows_of_second_run:
            os._exit(1)
        return [("x", "y")]

    with pytest.warns(ga.GraphWarning, match="1 of 3 runs failed"):
        runs = ga.resample(data, exit_on_second_run, runs=3, n_jobs=2)
    np.testing.assert_array_equal(X_TO_Y.causal.shd(runs), [0, np.nan, 0])


def test_resample_raises_when_every_run_fails(data):
    with pytest.raises(ga.GraphError, match=r"every run failed:\n  run=0, 1: KeyError"):
        ga.resample(data, lambda sample: sample["z"], runs=2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scheme": "boot"}, "not one of"),
        ({"runs": 0}, "runs must be"),
        ({"groups": "subject"}, "no column"),
        ({"groups": [1, 2]}, "each of the 60 rows"),
        ({"groups": [None, *range(59)]}, "row 0 has no group"),
        ({"groups": [1] * 60}, "at least 2 groups"),
        ({"fraction": 0.5}, "requires scheme='subsample'"),
        ({"scheme": "blocks", "block_length": 60}, "every run gets the same sample"),
        ({"scheme": "kfold", "runs": 61}, "at least 61 rows"),
        ({"convention": "lingham"}, "lingam"),
        ({"timeout": 0}, "timeout must be"),
        ({"n_jobs": 0}, "n_jobs must be"),
    ],
)
def test_resample_raises_on_invalid_option(data, options, message):
    with pytest.raises(ga.GraphError, match=message):
        collect_samples(data, **options)
