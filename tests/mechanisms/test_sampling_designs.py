"""`fit` on serially correlated, stratified and incomplete rows."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, LeaveOneGroupOut, cross_val_predict

import graph_accessor as ga
from tests.mechanisms import design_scenarios as scenarios
from tests.mechanisms.models import (
    COLLIDER_GRAPH,
    build_lagged_graph,
    compute_edge_supports,
    sample_collider_data,
    sample_time_series,
)

SITE_DATA = scenarios.sample_site_data(0)


def fit_linear(data, graph=COLLIDER_GRAPH, **options):
    return graph.causal.fit(data, model="linear", n_jobs=1, **options)


@pytest.mark.parametrize(
    "sample_data",
    [
        partial(scenarios.sample_serial_data, row_count=1000),
        partial(scenarios.sample_visit_data, subject_column="chart"),
        scenarios.sample_incomplete_data,
    ],
    ids=["serial", "visits", "incomplete"],
)
def test_edge_strength_is_calibrated_when_rows_are_dependent_or_incomplete(sample_data):
    """If the rows are taken as independent and complete, the coverage is 50% to 80%."""
    trials = [scenarios.run_strength_trial(sample_data, seed, model="linear") for seed in range(30)]
    means = pd.DataFrame(trials).mean()
    assert means["covered"] >= 0.9
    assert means["null supported"] <= 0.05
    assert means["true supported"] >= 0.9


def test_folds_are_blocks_of_time_when_residuals_are_serially_correlated():
    data = scenarios.sample_serial_data(0, row_count=200, has_dates=True)
    shuffled = data.sample(frac=1, random_state=0)
    fitted = fit_linear(shuffled)
    assert "serially correlated" in repr(fitted)
    assert shuffled.index[fitted.folds[1].test].sort_values().equals(data.index[40:80])
    pd.testing.assert_frame_equal(fitted.edge_strength(), fit_linear(data).edge_strength())


@pytest.mark.parametrize("sort_key", ["x", "y"])
def test_edge_strength_is_unchanged_when_independent_rows_are_sorted(sort_key):
    data = sample_collider_data(lambda x, w, e: x + e, 500)
    fitted = fit_linear(data.sort_values(sort_key, ignore_index=True))
    expected_folds = KFold(5, shuffle=True, random_state=0).split(data)
    assert [fold.test.tolist() for fold in fitted.folds] == [
        test.tolist() for _, test in expected_folds
    ]
    expected_se = fit_linear(data).edge_strength("x", "y").se
    assert fitted.edge_strength("x", "y").se == pytest.approx(expected_se, rel=0.03)


def test_weights_remove_the_bias_of_values_that_are_missing_at_random():
    data = scenarios.sample_incomplete_data(0, row_count=10_000)
    fitted = fit_linear(data)
    slopes = fitted.edge_strength()["marginal_effect"].droplevel("effect")
    assert slopes.to_dict() == pytest.approx({"x": 1, "w": 0}, abs=0.04)
    assert fitted.cross_validate().loc["y", "r2"] == pytest.approx(0.5, abs=0.02)
    assert fit_linear(data.dropna()).edge_strength("w", "y").marginal_effect < -0.06


def test_rows_are_not_weighted_when_values_are_missing_completely_at_random():
    data = sample_collider_data(lambda x, w, e: x + e, 500)
    data.loc[:149, "x"] = np.nan
    complete_folds = list(KFold(5).split(data[150:]))
    folds = [(train + 150, test + 150) for train, test in complete_folds]
    expected = fit_linear(data[150:], cv=complete_folds).edge_strength()
    assert fit_linear(data, cv=folds).edge_strength().equals(expected)


def test_mechanisms_condition_on_strata():
    fitted = fit_linear(SITE_DATA, groups="site")
    x = pd.get_dummies(SITE_DATA[["x", "w", "site"]])
    y = SITE_DATA["y"]
    mse = ((y - cross_val_predict(LinearRegression(), x, y, cv=fitted.folds)) ** 2).mean()
    within_variance = y.groupby(SITE_DATA["site"]).var(ddof=0).mean()
    assert fitted.cross_validate().loc["y", "r2"] == pytest.approx(1 - mse / within_variance)
    # Within a site, x has the variance 1 and the slope 1.
    strengths = fitted.intervention_strength(repeats=2)
    assert strengths.loc[("x", "y"), "variance_diff"] == pytest.approx(1, abs=0.2)


def test_simulate_draws_rows_within_strata():
    fitted = fit_linear(SITE_DATA, groups="site")
    expected = SITE_DATA[["x", "w", "y"]].corr()
    assert (fitted.simulate(5000).corr() - expected).abs().max(axis=None) < 0.01
    means = [fitted.simulate(1000, do={"x": value})["y"].mean() for value in (0.0, 1.0)]
    assert means[1] - means[0] == pytest.approx(1, abs=0.1)
    assert abs(fitted.mmd2()) < 0.01


@pytest.mark.parametrize("sites", [["a"], ["a", "b"]])
def test_compare_matches_the_strata_of_new_rows_by_label(sites):
    new = scenarios.sample_site_data(1).query("site in @sites").sort_values("site")
    graphs = {"true": ga.graph([("x", "y")], nodes=["x", "w", "y"])}
    table = fit_linear(SITE_DATA, groups="site").compare(graphs, new=new, groups="site")
    # The R² of y is 0.5, and the two roots count as 0.
    assert 3 * table.loc["true", "r2"] == pytest.approx(0.5, abs=0.15)


def test_edge_of_a_node_that_equals_the_strata_keeps_its_strength():
    graph = ga.graph([("site", "y"), ("x", "y")])
    edge = fit_linear(SITE_DATA, graph, groups="site").edge_strength("site", "y")
    assert edge.marginal_effect == pytest.approx(20, abs=1)


def test_edge_is_unclear_when_its_cause_is_constant_within_strata():
    sites = np.arange(300) % 3
    data = sample_collider_data(lambda x, w, e: x + e + (sites > 0), 300).assign(w=sites > 0)
    assert compute_edge_supports(data, groups=sites)["w"].level == "unclear"


def test_mechanisms_do_not_condition_on_strata_that_are_held_out_whole():
    fitted = COLLIDER_GRAPH.causal.fit(SITE_DATA, groups="site", cv=LeaveOneGroupOut())
    mse, r2 = fitted.cross_validate().loc["y", ["mse", "r2"]]
    assert r2 == pytest.approx(1 - mse / SITE_DATA["y"].var(ddof=0))


@pytest.mark.parametrize("series_count", [2, 3])
def test_lagged_fit_makes_folds_within_few_series(series_count):
    all_series = {
        site: sample_time_series(200, seed=site) + 5 * site for site in range(series_count)
    }
    data = pd.concat(all_series, names=["site", "visit"])
    graph = build_lagged_graph(("x", "y", 2), ("w", "y", 1))
    fitted = graph.causal.fit(data, groups="site", n_jobs=1)
    expected_rows = [200 * site + row for site in all_series for row in range(40, 80)]
    assert fitted.folds[1].test.tolist() == expected_rows
    edge = fitted.edge_strength("x", "y")
    assert edge.ci_low < 4 / 7 < edge.ci_high
    assert fitted.edge_strength("w", "y").ci_low <= 0
