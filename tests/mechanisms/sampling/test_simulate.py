"""`sample` from a linear model, and `Fitted.simulate` from fitted mechanisms."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.tree import DecisionTreeRegressor

import graph_accessor as ga
from tests.mechanisms.models import (
    COLLIDER_GRAPH,
    sample_collider_data,
    sample_job_training_problem,
    sample_logistic_data,
)
from tests.mechanisms.references import load_lalonde

DAG = ga.random_dag(6, 9, weight_range=(0.5, 1.0), random_sign=True, seed=4)
# The node with the largest total weight of outgoing edges.
HUB_NODE = DAG.abs().sum(axis=1).idxmax()


def compute_total_effects(graph):
    """Return (I − W)⁻¹: the effect of each row's node on each column's node."""
    return pd.DataFrame(np.linalg.inv(np.eye(len(graph)) - graph), graph.index, graph.columns)


def build_mixed_dtype_data():
    """Return a column x, and a function of x in each supported dtype."""
    x = sample_collider_data(lambda x, w, e: x + e, 300)["y"]
    grade_dtype = pd.CategoricalDtype(["unused", "low", "high"], ordered=True)
    return pd.DataFrame(
        {
            "x": x.astype("float32"),
            "count": (3 * x.abs()).astype("uint8"),
            "nullable": (3 * x).round().astype("Int64").mask(x > 2),
            "flag": x > 0,
            "maybe": (x > 0).astype("boolean").mask(x > 2),
            "pair": np.where(x > 1, 7, 3),
            "text": np.where(x > 0, "yes", "no"),
            "objects": pd.Series(np.where(x > 0, "yes", "no"), dtype=object),
            "grade": pd.Series(np.where(x > 0, "high", "low"), dtype=grade_dtype),
        }
    )


def test_sample_has_the_covariance_of_the_linear_model():
    total_effects = compute_total_effects(DAG).to_numpy()
    expected = total_effects.T @ total_effects
    assert DAG.causal.sample(200_000).cov().to_numpy() == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize(
    ("noise", "distribution"),
    [
        ("gaussian", stats.norm),
        ("uniform", stats.uniform),
        ("laplace", stats.laplace),
        ("exponential", stats.expon),
        ("gumbel", stats.gumbel_r),
    ],
)
def test_sample_standardizes_the_noise(noise, distribution):
    draws = COLLIDER_GRAPH.causal.sample(20_000, noise=noise)["x"]
    unstandardized = draws * distribution.std() + distribution.mean()
    assert stats.kstest(unstandardized, distribution.cdf).pvalue > 0.001


def test_sample_draws_the_same_noise_under_different_interventions():
    differences = DAG.causal.sample(10, do={HUB_NODE: 3}) - DAG.causal.sample(10, do={HUB_NODE: 2})
    expected = np.tile(compute_total_effects(DAG).loc[HUB_NODE], (10, 1))
    assert differences.to_numpy() == pytest.approx(expected)


@pytest.mark.parametrize("model", ["network", "linear"])
def test_simulate_matches_the_closed_form_of_interventional_means(model):
    fitted = DAG.causal.fit(DAG.causal.sample(10_000) + 5, model=model)
    means = fitted.simulate(40_000, do={HUB_NODE: 6.5}).mean()
    expected = 5 + 1.5 * compute_total_effects(DAG).loc[HUB_NODE]
    assert means.tolist() == pytest.approx(expected.tolist(), abs=0.08)


def test_simulate_changes_a_parent_under_conditioning_but_not_under_intervention():
    fitted = COLLIDER_GRAPH.causal.fit(sample_collider_data(lambda x, w, e: x + e, 5000))
    conditioned = fitted.simulate(5000, given={"y": (0, None)})
    assert len(conditioned) == 5000
    assert conditioned["y"].min() >= 0
    # E[x | y > 0] is half the mean of a half-normal with variance parameter 2.
    assert conditioned["x"].mean() == pytest.approx(np.pi**-0.5, abs=0.06)
    assert fitted.simulate(5000, do={"y": 2})["x"].mean() == pytest.approx(0, abs=0.06)


def test_simulate_draws_a_discrete_child_from_its_probabilities():
    fitted = COLLIDER_GRAPH.causal.fit(sample_logistic_data(4000))
    # expit(2 * 0.5) is 0.731.
    assert fitted.simulate(20_000, do={"x": 0.5})["y"].mean() == pytest.approx(0.731, abs=0.03)
    assert fitted.simulate(100, given={"y": True})["y"].all()


def test_simulate_keeps_the_noise_when_model_overfits():
    fitted = COLLIDER_GRAPH.causal.fit(
        sample_collider_data(lambda x, w, e: x + e), model=DecisionTreeRegressor()
    )
    assert fitted.simulate(2000, do={"x": 0, "w": 0})["y"].std() > 0.9


def test_simulate_reproduces_noise_that_grows_with_the_mean():
    x, y_noise, z_noise = np.random.default_rng(0).normal(size=(3, 4000))
    y = np.exp(x + y_noise / 2)
    data = pd.DataFrame({"x": x, "y": y, "z": np.log(y) + z_noise / 2})
    simulated = ga.graph([("x", "y"), ("y", "z")]).causal.fit(data).simulate(20_000)
    assert simulated["y"].min() > 0
    assert simulated.mean().tolist() == pytest.approx(data.mean().tolist(), abs=0.06)
    # Residuals drawn from all rows would make 12% of y negative, and double this SD.
    assert simulated["z"].std() == pytest.approx(data["z"].std(), rel=0.03)


def test_simulate_reproduces_the_noise_of_each_class_when_rows_are_sorted():
    data = sample_collider_data(lambda x, w, e: np.where(x > 0, 5 + 3 * e, e)).eval("x = x > 0")
    simulated = ga.graph([("x", "y")]).causal.fit(data.sort_values("y")).simulate(50_000)
    expected = data.groupby("x")["y"].std().tolist()
    assert simulated.groupby("x")["y"].std().tolist() == pytest.approx(expected, rel=0.02)


def test_simulate_preserves_dtypes_and_categories():
    data = build_mixed_dtype_data()
    fitted = ga.graph([("x", column) for column in data.columns[1:]]).causal.fit(data, cv=2)
    simulated = fitted.simulate(500)
    assert simulated.dtypes.equals(data.dtypes)
    assert fitted.simulate(0).dtypes.equals(data.dtypes)
    assert set(simulated["pair"]) == {3, 7}
    assert simulated["count"].max() < 30
    assert (simulated["grade"] == "high").equals(simulated["grade"] > "low")

    intervened = fitted.simulate(20, do={"count": 2.5, "grade": "low"}, given={"nullable": [1, 2]})
    assert intervened[["count", "grade"]].drop_duplicates().to_numpy().tolist() == [[2.5, "low"]]
    assert set(intervened["nullable"]) == {1, 2}


def test_simulate_warns_and_extrapolates_a_linear_trend():
    fitted = COLLIDER_GRAPH.causal.fit(sample_collider_data(lambda x, w, e: 2 * x + e))
    with pytest.warns(ga.GraphWarning, match="outside the observed"):
        assert fitted.simulate(1000, do={"x": 10})["y"].mean() == pytest.approx(20, rel=0.06)


@pytest.mark.parametrize("model", ["network", "linear"])
@pytest.mark.parametrize("load_problem", [sample_job_training_problem, load_lalonde])
def test_simulate_reproduces_zero_earnings(load_problem, model):
    graph, data = load_problem()
    earnings_columns = ["re74", "re75", "re78"]
    simulated = graph.causal.fit(data, model=model).simulate(20_000)[earnings_columns]
    observed = data[earnings_columns]
    assert simulated.min().tolist() == [0, 0, 0]
    zero_fractions = (observed == 0).mean().tolist()
    assert (simulated == 0).mean().tolist() == pytest.approx(zero_fractions, abs=0.02)
    assert simulated.mean().tolist() == pytest.approx(observed.mean().tolist(), rel=0.08)


def test_simulate_conditions_the_probability_of_a_point_mass_on_the_parents():
    graph, data = sample_job_training_problem(2000)
    fitted = graph.causal.fit(data, cv=2)
    after_unemployment = fitted.simulate(5000, given={"re74": 0})["re75"]
    after_employment = fitted.simulate(5000, do={"re74": 3000})["re75"]
    assert (after_unemployment == 0).mean() == pytest.approx(0.85, abs=0.05)
    assert (after_employment == 0).mean() == pytest.approx(0.1, abs=0.05)


@pytest.mark.parametrize("model", ["network", "linear"])
@pytest.mark.parametrize(
    ("formula", "lower_bound", "upper_bound"),
    [
        (lambda x, w, e: stats.norm.cdf(x + e), 0, 1),
        (lambda x, w, e: -np.exp(x + e), -np.inf, 0),
        (lambda x, w, e: np.clip(x + e, -1.3, 0.7), -1.3, 0.7),
        (lambda x, w, e: np.floor(np.exp(x + e / 2)), 0, np.inf),
        (lambda x, w, e: np.clip(np.rint(x + e + 3), 1, 5).astype(int), 1, 5),
        (lambda x, w, e: np.rint(2 * x + e) / 2, -np.inf, np.inf),
        (lambda x, w, e: np.where(w > 0.3, 40, 40 + 8 * (x + e)), -np.inf, np.inf),
        (lambda x, w, e: np.where(x > 2.3, 1 + e**2, 0), 0, np.inf),
    ],
)
def test_simulate_preserves_bounds_and_frequent_values(formula, lower_bound, upper_bound, model):
    data = sample_collider_data(formula, 800)
    observed = data["y"]
    simulated = COLLIDER_GRAPH.causal.fit(data, model=model, cv=2).simulate(20_000)["y"]
    assert simulated.between(lower_bound, upper_bound).all()
    assert (simulated % 1 == 0).all() == (observed % 1 == 0).all()
    simulated_frequencies = simulated.value_counts(normalize=True)
    observed_frequencies = observed.value_counts(normalize=True)
    assert simulated_frequencies.sub(observed_frequencies, fill_value=0).abs().max() < 0.03


def test_simulate_extrapolates_upward_when_column_has_a_lower_bound():
    data = sample_collider_data(lambda x, w, e: np.abs(2 * np.abs(x) + e / 2), 300).eval(
        "x = abs(x)"
    )
    simulated = COLLIDER_GRAPH.causal.fit(data, model="linear").simulate(5000, do={"x": 10})
    coefficients = np.polyfit(data["x"], data["y"], 1)
    assert simulated["y"].mean() == pytest.approx(np.polyval(coefficients, 10), abs=0.05)
