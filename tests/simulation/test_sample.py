"""The distribution and reproducibility of the data from `.causal.sample`."""

import numpy as np
import pandas as pd
import pytest
from scipy import linalg, stats

import graph_accessor as ga
from tests.simulation.graphs import LAGGED_GRAPH, WEIGHTED_DAG, build_lagged_graph

CONTINUOUS_MECHANISMS = ["linear", "additive", "network"]
MECHANISMS = [*CONTINUOUS_MECHANISMS, "discrete"]


def test_sample_reproduces_values_of_first_release():
    data = ga.random_dag(3, 3, weight_range=(0.5, 2), seed=1).causal.sample(2, seed=4)
    expected = [
        [0.6709225540851936, 0.24120779076779472, 1.5684181144395817],
        [-1.2636672942233291, 0.614676537861385, -2.7241425795412235],
    ]
    np.testing.assert_allclose(data, expected, rtol=1e-12)


def test_sample_internal_scaling_matches_its_definition():
    graph = ga.graph([("a", "b", 2.0), ("a", "c", -1.0), ("b", "c", 0.5)])
    # Row i expresses node i as a linear combination of the three noise terms.
    mixing = np.eye(3)
    for node, weights in enumerate(graph.to_numpy().T):
        mixing[node] += weights @ mixing
        mixing[node] /= np.linalg.norm(mixing[node])
    noise = (0 * graph).causal.sample(20)
    np.testing.assert_allclose(graph.causal.sample(20, scale="internal"), noise @ mixing.T)


@pytest.mark.parametrize("mechanism", CONTINUOUS_MECHANISMS)
@pytest.mark.parametrize("graph", [WEIGHTED_DAG, 2 * LAGGED_GRAPH], ids=["static", "lagged"])
def test_sample_internal_scaling_standardizes_columns(graph, mechanism):
    data = graph.causal.sample(5000, mechanism=mechanism, noise="uniform", scale="internal")
    np.testing.assert_allclose(data.std(), 1, atol=0.08)
    np.testing.assert_allclose(data.mean(), 0, atol=0.15)


@pytest.mark.parametrize("mechanism", MECHANISMS)
def test_sample_is_independent_of_node_order_and_row_count(mechanism):
    options = {"mechanism": mechanism, "scale": "internal"}
    data = WEIGHTED_DAG.causal.sample(50, **options)
    reversed_order_data = WEIGHTED_DAG.iloc[::-1, ::-1].causal.sample(50, **options)
    pd.testing.assert_frame_equal(reversed_order_data[data.columns], data, check_exact=True)
    pd.testing.assert_frame_equal(WEIGHTED_DAG.causal.sample(20, **options), data[:20])


@pytest.mark.parametrize("mechanism", MECHANISMS)
def test_sample_intervention_changes_only_node_and_descendants(mechanism):
    options = {"mechanism": mechanism, "scale": "internal"}
    data = WEIGHTED_DAG.causal.sample(50, **options)
    node = WEIGHTED_DAG.causal.topological_order()[3]
    is_changed = (WEIGHTED_DAG.causal.sample(50, do={node: 2}, **options) != data).any()
    assert set(is_changed.index[is_changed]) == {node, *WEIGHTED_DAG.causal.descendants(node)}


def compute_spline_squared_error(predictors, target):
    """Return the residual sum of squares of a regression on a linear spline of each predictor."""
    knots = (-9, -1.5, -0.7, 0, 0.7, 1.5)
    hinges = [np.maximum(predictors.to_numpy() - knot, 0) for knot in knots]
    design = np.column_stack([np.ones(len(target)), *hinges])
    coefficients = np.linalg.lstsq(design.T @ design, design.T @ target)[0]
    return ((design @ coefficients - target) ** 2).sum()


@pytest.mark.parametrize("mechanism", MECHANISMS)
def test_sample_makes_every_edge_detectable_in_3000_rows(mechanism):
    row_count = 3000
    for problem in ga.problems(nodes=8, degree=4, rows=row_count, mechanism=mechanism, repeats=1):
        truth = problem.truth
        data = problem.data
        for cause, effect in truth.causal.directed_pairs():
            other_parents = [node for node in truth.causal.parents(effect) if node != cause]
            target = np.eye(3)[data[effect]] if mechanism == "discrete" else data[effect].to_numpy()
            reduced_error = compute_spline_squared_error(data[other_parents], target)
            full_error = compute_spline_squared_error(data[[*other_parents, cause]], target)
            likelihood_ratio_statistic = row_count * np.log(reduced_error / full_error)
            assert stats.chi2.sf(likelihood_ratio_statistic, 8) < 1e-3


@pytest.mark.parametrize(("mechanism", "has_interaction"), [("additive", False), ("network", True)])
def test_sample_smooth_mechanism_is_nonlinear_with_expected_interaction(mechanism, has_interaction):
    graph = ga.graph([("a", "y"), ("b", "y")])

    def compute_response(a, b):
        return graph.causal.sample(1, mechanism=mechanism, do={"a": a, "b": b})["y"].item()

    corner_responses = [compute_response(a, b) for a in (-1, 1) for b in (-1, 1)]
    interaction_contrast = np.dot(corner_responses, [1, -1, -1, 1])
    assert (abs(interaction_contrast) > 1e-9) == has_interaction
    second_differences = np.diff([compute_response(a, 0) for a in np.arange(-2, 3)], 2)
    assert abs(second_differences).max() > 0.3


def test_sample_time_series_has_stationary_covariance():
    # x(t) = 0.6 x(t-1) - 0.3 (0.8 x(t-2) + noise) + noise
    companion = np.array([[0.6, -0.24], [1, 0]])
    expected = linalg.solve_discrete_lyapunov(companion, np.diag([1.09, 0]))
    x = LAGGED_GRAPH.causal.sample(40_000)["x"]
    np.testing.assert_allclose(np.cov(x[1:], x[:-1]), expected, atol=0.05)


def test_sample_time_series_is_stationary_from_first_row():
    # 5,000 independent series estimate a variance with a standard error of 2%.
    graph = build_lagged_graph(*[(node, node, 1, 0.95) for node in range(100)])
    first_rows = pd.concat([graph.causal.sample(1, seed=seed) for seed in range(50)])
    assert first_rows.to_numpy().var() == pytest.approx(1 / (1 - 0.95**2), rel=0.06)


def test_sample_time_series_applies_intervention_at_every_step():
    data = LAGGED_GRAPH.causal.sample(2000, do={"x": 5})
    assert (data["x"] == 5).all()
    assert data["y"].mean() == pytest.approx(4, abs=0.1)


@pytest.mark.parametrize(
    ("graph", "options", "message"),
    [
        (build_lagged_graph(("x", "x", 1, 1.0)), {}, "not be stationary"),
        (build_lagged_graph(("x", "y", 0, 2.0), ("y", "x", 1, 0.6)), {}, "multiplied by 1.2 "),
        (WEIGHTED_DAG, {"mechanism": "mlp"}, "not one of"),
        (WEIGHTED_DAG, {"scale": True}, "not one of"),
        (WEIGHTED_DAG, {"mechanism": "discrete", "do": {"X1": 0.5}}, "0, 1 or 2"),
    ],
)
def test_sample_raises_on_invalid_input(graph, options, message):
    with pytest.raises(ga.GraphError, match=message):
        graph.causal.sample(10, **options)


def test_sample_latent_node_confounds_and_has_no_column():
    data = ga.graph([("(u)", "a"), ("(u)", "b")]).causal.sample(4000)
    assert data.columns.tolist() == ["a", "b"]
    assert data["a"].corr(data["b"]) == pytest.approx(0.5, abs=0.05)
