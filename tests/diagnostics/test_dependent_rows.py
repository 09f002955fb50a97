"""`falsify` on series, visits, strata, sorted rows, incomplete rows and small samples."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

import graph_accessor as ga
from tests.diagnostics.models import (
    FORK_GRAPH,
    STATIC_GRAPH,
    TREATMENT_GRAPH,
    VISIT_GRAPH,
    discretize_fork_data,
    sample_fork_panel,
    sample_fork_series,
    sample_incomplete_rows,
    sample_visits,
)
from tests.mechanisms.models import build_lagged_graph, sample_nonlinear_problem

TEST_NAMES = ["gcm", "fisher-z", "chi-square"]
EMPTY_GRAPH = 0 * ga.graph([("x", "y")])


def count_rejections(graph, sample_data, seed_count=6, **options):
    return sum(
        graph.causal.falsify(sample_data(seed), n_jobs=1, **options).falsified
        for seed in range(seed_count)
    )


@pytest.mark.parametrize("test", TEST_NAMES)
@pytest.mark.parametrize(
    "sample_data",
    [
        pytest.param(partial(sample_fork_series, rows=400), id="series"),
        pytest.param(partial(sample_fork_series, is_dated=True), id="dated-series"),
        pytest.param(sample_fork_panel, id="panel"),
    ],
)
def test_falsify_accepts_true_graph_when_rows_are_dependent(sample_data, test):
    convert = discretize_fork_data if test == "chi-square" else pd.DataFrame
    assert count_rejections(FORK_GRAPH, lambda seed: convert(sample_data(seed)), test=test) <= 1


@pytest.mark.parametrize("test", TEST_NAMES)
@pytest.mark.parametrize("sample_data", [partial(sample_fork_series, rows=2000), sample_fork_panel])
def test_falsify_finds_missing_edge_when_rows_are_dependent(sample_data, test):
    data = sample_data(0, 0.5)
    if test == "chi-square":
        data = discretize_fork_data(data)
    strongest = FORK_GRAPH.causal.falsify(data, test=test).violations.iloc[0]
    assert {strongest["node"], strongest["other"]} == {"x", "y"}


def test_falsify_measures_serial_correlation_in_time_order():
    data = sample_fork_series(0, is_dated=True)
    actual = FORK_GRAPH.causal.falsify(data.sample(frac=1, random_state=0), test="fisher-z")
    expected = FORK_GRAPH.causal.falsify(data, test="fisher-z")
    pd.testing.assert_frame_equal(actual.table, expected.table)


@pytest.mark.parametrize("test", TEST_NAMES)
@pytest.mark.parametrize("sort_keys", ["x", "y", ["x", "y"], ["z", "y", "x"]], ids=str)
def test_p_value_is_unchanged_when_independent_rows_are_sorted(sort_keys, test):
    data = sample_fork_series(0, 0.2, rows=600, autocorrelation=0)
    if test == "chi-square" or len(sort_keys) > 1:
        data = discretize_fork_data(data).astype(int if test == "fisher-z" else "category")
    actual = EMPTY_GRAPH.causal.falsify(data.sort_values(sort_keys), test=test).table
    expected = EMPTY_GRAPH.causal.falsify(data, test=test).table
    assert np.log(actual["p_value"][0]) == pytest.approx(np.log(expected["p_value"][0]), rel=1e-3)


@pytest.mark.parametrize(
    ("data_options", "options"),
    [
        ({"missed_fraction": 0.3}, {"time": "month"}),
        ({"missed_fraction": 0.5, "jitter_days": 60}, {"time": "date", "time_step": "182D"}),
    ],
)
def test_falsify_tells_true_from_false_graph_when_visits_are_missed(data_options, options):
    sample_data = partial(sample_visits, **data_options)
    assert count_rejections(VISIT_GRAPH, sample_data, **options) <= 1
    strongest = VISIT_GRAPH.causal.falsify(sample_data(0, 0.5), **options).violations.iloc[0]
    assert "sleep" in (strongest["node"], strongest["other"])


@pytest.mark.parametrize("weight_edges", [[("drug", 0)], [("drug", 1), ("weight", 1)]])
def test_falsify_does_not_test_static_column_against_its_past(weight_edges):
    graph = build_lagged_graph(
        *(("weight", effect, lag) for effect, lag in weight_edges),
        ("drug", "pain", 1),
        ("pain", "pain", 1),
        ("sleep", "sleep", 1),
    )
    result = graph.causal.falsify(sample_visits(0, is_static=True), time="month")
    assert not result.falsified
    assert result.table["p_value"].notna().all()
    assert set(result.table.query("node == 'weight'")["other"]) <= {"sleep"}
    assert result.table.query("other == 'weight'")["lag"].tolist() == [0, 0]


def test_falsify_finds_missing_edge_from_static_column():
    result = STATIC_GRAPH.causal.falsify(sample_visits(0, 1, is_static=True), time="month")
    assert {"sleep", "weight"} in map(set, result.violations[["node", "other"]].to_numpy())


@pytest.mark.parametrize("test", ["gcm", "fisher-z"])
@pytest.mark.parametrize("site_count", [2, 4])
def test_falsify_treats_few_groups_as_strata(site_count, test):
    x, noise = np.random.default_rng(0).normal(size=(2, 300))
    site = np.arange(300) % site_count
    correlated = pd.DataFrame({"x": x, "y": x + 0.14 * noise, "site": site})
    result = EMPTY_GRAPH.causal.falsify(correlated, groups="site", test=test)
    assert str(result).startswith("Falsified")
    assert str(result).endswith(f"\n300 rows; {site_count} strata ('site')")
    confounded = pd.DataFrame({"x": x + 3 * site, "y": noise + 3 * site, "site": site})
    assert not EMPTY_GRAPH.causal.falsify(confounded, groups="site", test=test).falsified


def test_falsify_does_not_condition_on_strata_that_are_a_node():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 2)), columns=["x", "y"])
    data["ward"] = data["x"] + data["y"] > 0
    graph = ga.graph([("x", "ward"), ("y", "ward")])
    assert graph.causal.falsify(data, groups="ward").verdict.startswith("Not falsified")


@pytest.mark.parametrize(
    ("predictor", "test"), [("outcome", "gcm"), ("outcome", "fisher-z"), ("confounder", "gcm")]
)
def test_falsify_allows_for_selection_of_complete_rows(predictor, test):
    graph = TREATMENT_GRAPH
    options = {"test": test, "discrete": {"t": test == "gcm"}}
    data = sample_incomplete_rows(0, predictor=predictor)
    assert graph.causal.falsify(data, **options).verdict.startswith("Not falsified")
    assert graph.causal.falsify(data.dropna(), **options).falsified == (predictor == "outcome")
    assert graph.causal.falsify(
        sample_incomplete_rows(0, 0.3, 2000, predictor), **options
    ).falsified


def test_chi_square_allows_for_selection_of_complete_rows():
    x, y, draws = np.random.default_rng(0).random((3, 2000))
    data = pd.DataFrame({"x": x < 0.5, "y": y < 0.5, "both": (x < 0.5) & (y < 0.5)}, dtype=float)
    data.loc[draws < 0.1 + 0.6 * data["both"], "x"] = np.nan
    graph = ga.graph([("x", "both"), ("y", "both")])
    assert graph.causal.falsify(data, test="chi-square").verdict.startswith("Not falsified")
    assert graph.causal.falsify(data.dropna(), test="chi-square").falsified


def test_p_value_is_nan_when_some_rows_are_never_complete():
    data = sample_incomplete_rows(0, rows=1000, predictor="nothing")
    data.loc[data["y"] > 0, "z"] = np.nan
    result = TREATMENT_GRAPH.causal.falsify(data)
    assert not result.falsified
    assert result.table.query("node == 'z' and other == 'w' or node == 'w' and other == 'z'")[
        "p_value"
    ].isna().tolist() == [True]


def test_falsify_finds_missing_edge_in_50_rows():
    sample_data = partial(sample_fork_series, coefficient=0.75, rows=50, autocorrelation=0)
    assert count_rejections(FORK_GRAPH, sample_data, 30) >= 24


def test_falsify_accepts_true_graph_in_50_serially_correlated_rows():
    assert count_rejections(FORK_GRAPH, partial(sample_fork_series, rows=50), 20) <= 2


def test_falsify_accepts_true_graph_in_50_nonlinear_rows():
    problems = [sample_nonlinear_problem(50, seed, noise=0.1) for seed in range(15)]
    assert sum(graph.causal.falsify(data, n_jobs=1).falsified for graph, data, _ in problems) <= 1
