"""`effect` on serially correlated, grouped, stratified, incomplete and lagged rows."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import graph_accessor as ga
from tests.effects import scenarios
from tests.mechanisms.models import build_lagged_graph, sample_binary_treatment_data


def estimate_effect(data, **options):
    graph = scenarios.build_confounded_graph(data)
    return graph.causal.effect(data, "t", "y", n_jobs=1, **options)


@pytest.mark.parametrize("has_dates", [True, False])
def test_effect_standard_error_allows_for_serial_correlation(has_dates):
    results = [
        estimate_effect(scenarios.sample_autocorrelated_rows(seed, 2000, has_dates), model="linear")
        for seed in range(10)
    ]
    # The variance of a slope between two AR(ρ) series is (1 + ρ²) / (1 − ρ²) / n.
    expected_se = np.sqrt(1.81 / 0.19 / 2000)
    assert np.mean([result.se for result in results]) == pytest.approx(expected_se, rel=0.15)
    assert sum(result.ci_low < 1 < result.ci_high for result in results) >= 9
    assert "serial correlation" in results[0].note


def test_effect_standard_error_is_not_too_small_for_a_short_series():
    results = [
        estimate_effect(scenarios.sample_autocorrelated_rows(seed, 200), model="linear")
        for seed in range(40)
    ]
    assert np.mean([result.se for result in results]) > 0.95 * np.sqrt(1.81 / 0.19 / 200)
    assert sum(result.ci_low < 1 < result.ci_high for result in results) >= 36


def test_effect_ignores_row_order_when_rows_have_dates():
    data = scenarios.sample_autocorrelated_rows(0, 300, has_dates=True)
    expected = estimate_effect(data, model="linear")
    actual = estimate_effect(data.sample(frac=1, random_state=0), model="linear")
    assert (actual.ate, actual.se) == pytest.approx((expected.ate, expected.se))


@pytest.mark.parametrize("sort_column", ["z", "t", "y"])
def test_effect_interval_is_unchanged_when_independent_rows_are_sorted(sort_column):
    z, *noises = np.random.default_rng(0).normal(size=(3, 1000))
    data = scenarios.build_frame({"z": z}, z, *noises).sort_values(sort_column, ignore_index=True)
    result = estimate_effect(data)
    assert result.se == pytest.approx(1000**-0.5, rel=0.1)
    assert result.note == ""


def test_effect_interval_is_unchanged_when_rows_are_sorted_by_arm_and_outcome():
    data = sample_binary_treatment_data(600)
    expected = estimate_effect(data, model="linear")
    actual = estimate_effect(data.sort_values(["t", "y"], ignore_index=True), model="linear")
    assert (actual.ate, actual.se) == pytest.approx((expected.ate, expected.se), rel=0.05)


def test_effect_clusters_by_a_patient_column():
    data = scenarios.sample_patient_visits(0)
    result = estimate_effect(data, model="linear")
    assert result.se == estimate_effect(data, model="linear", groups=data["patient"].to_numpy()).se
    assert str(pickle.loads(pickle.dumps(result))).endswith("\n600 rows; 60 groups ('patient')")


def test_effect_conditions_on_strata():
    z, *noises = np.random.default_rng(0).normal(size=(3, 600))
    site = np.arange(600) % 3
    data = scenarios.build_frame({"z": z}, z + 3 * (site == 1), *noises)
    for model in ("linear", "network"):
        result = estimate_effect(data, model=model, groups=site)
        assert result.ate == pytest.approx(1, abs=0.1)
    assert "3 strata" in str(result.design)


def test_effect_raises_when_strata_determine_the_treatment():
    z, noise = np.random.default_rng(0).normal(size=(2, 400))
    t = np.arange(400) % 2
    data = pd.DataFrame({"z": z, "t": t, "y": t + z + noise})
    with pytest.raises(ga.GraphError, match=r"constant within each of the 2 groups.*groups=False"):
        estimate_effect(data, groups=t)
    assert estimate_effect(data, groups=False, model="linear").ate == pytest.approx(1, abs=0.3)


@pytest.mark.parametrize("missing_outcome_count", [0, 3, 300])
def test_effect_weights_rows_when_a_confounder_is_missing_at_random(missing_outcome_count):
    data = scenarios.sample_incomplete_rows(0, row_count=5000)
    data.loc[: missing_outcome_count - 1, "y"] = np.nan
    result = estimate_effect(data, model="linear", cv=2)
    assert result.ate == pytest.approx(-3, abs=0.3)
    assert estimate_effect(data.dropna(), model="linear", cv=2).ate < -3.8
    assert f"{len(data.dropna()):,} of 5,000 rows" in str(result)
    assert "missing at random" in result.note
    assert result.cate.isna().equals(data.isna().any(axis=1))


def test_effect_slope_is_weighted_when_a_confounder_is_missing_at_random():
    rng = np.random.default_rng(0)
    z, *noises = rng.normal(size=(3, 4000))
    data = scenarios.build_frame({"z": z}, z, noises[0], 2 * noises[1])
    is_missing = rng.random(4000) < 0.7 * expit(data["t"] * (data["y"] - 1.5 * data["t"]) - 1)
    data.loc[is_missing, "z"] = np.nan
    assert estimate_effect(data, model="linear", cv=2).ate == pytest.approx(1, abs=0.08)
    assert estimate_effect(data.dropna(), model="linear", cv=2).ate < 0.8


def test_effect_warns_when_some_rows_are_never_complete():
    data = scenarios.sample_threshold_confounder(0)
    data["age"] = data["age"].mask(data["y"] > 5)
    with pytest.warns(ga.GraphWarning, match="probability of being complete"):
        estimate_effect(data, model="linear", cv=2)


LAGGED_GRAPH = build_lagged_graph(
    ("x", "x", 1), ("y", "y", 1), ("w", "w", 1), ("x", "y", 1), ("w", "x", 0), ("w", "y", 1)
)


def sample_lagged_panel(series_count, step_count):
    """Follow `LAGGED_GRAPH`, with the coefficient 0.5 on each node's own past and 1 elsewhere."""
    w, x, y = np.random.default_rng(0).normal(size=(3, step_count, series_count))
    for step in range(1, step_count):
        w[step] += 0.5 * w[step - 1]
        x[step] += 0.5 * x[step - 1] + w[step]
        y[step] += 0.5 * y[step - 1] + x[step - 1] + w[step - 1]
    index = pd.MultiIndex.from_product(
        [range(series_count), range(step_count)], names=["patient", "visit"]
    )
    return pd.DataFrame({"w": w.T.ravel(), "x": x.T.ravel(), "y": y.T.ravel()}, index)


# The effect of x at lag 3 is the sum over three paths, each with two coefficients of 0.5.
@pytest.mark.parametrize(
    ("treatment", "expected"), [(("x", 1), 1), (("x", 3), 0.75), (("y", 2), 0.25)]
)
@pytest.mark.parametrize("series_count", [1, 300])
def test_effect_in_lagged_graph_equals_sum_over_paths(treatment, expected, series_count):
    data = sample_lagged_panel(series_count, 3000 // series_count)
    result = LAGGED_GRAPH.causal.effect(data, treatment, "y", model="linear")
    assert result.ate == pytest.approx(expected, abs=3 * result.se)
    assert result.se < 0.05
    assert (result.treatment, result.outcome) == (treatment, "y")
    max_lag = max(lag for _, lag in [treatment, *result.adjustment_set])
    assert result.rows == 3000 - max_lag * series_count
    assert "missing" not in result.note


def test_effect_validates_adjust_for_in_lagged_graph():
    data = sample_lagged_panel(200, 10)
    result = LAGGED_GRAPH.causal.effect(data, ("x", 1), "y", adjust_for=[("w", 1), ("x", 2)])
    assert result.ate == pytest.approx(1, abs=0.07)
    with pytest.raises(ga.GraphError, match=r"\('x', 2\) --> \('y', 1\).*One valid set"):
        LAGGED_GRAPH.causal.effect(data, ("x", 1), "y", adjust_for=("w", 1))
    assert LAGGED_GRAPH.causal.effect(data, ("y", 1), "x").ate == 0


def test_effect_requires_adjusting_for_a_static_confounder():
    graph = build_lagged_graph(("w", "x", 0), ("w", "y", 0), ("x", "y", 1))
    with pytest.raises(ga.GraphError, match="earlier time steps"):
        graph.causal.effect(sample_lagged_panel(20, 5), ("x", 1), "y", adjust_for=[])


@pytest.mark.parametrize(
    ("treatment", "message"),
    [
        ("x", r"\(node, lag\).*such as \('x', 1\)"),
        (("x", -1), "at least 0"),
        (("y", 0), "positive lag"),
        (("x", 10**9), "the limit is"),
    ],
)
def test_effect_raises_for_invalid_lagged_treatment(treatment, message):
    with pytest.raises(ga.GraphError, match=message):
        LAGGED_GRAPH.causal.effect(sample_lagged_panel(20, 5), treatment, "y")
