"""Metrics between every two graphs of a stack."""

import gadjid
import numpy as np
import pytest

import graph_accessor as ga
from tests.ensemble.stacks import build_pair_stack, draw_binary_stack, draw_mark_stack


@pytest.mark.parametrize("metric", ["shd", "sid"])
def test_agreement_matches_gadjid(metric):
    runs = ga.stack([ga.random_dag(9, 12, seed=seed) for seed in range(7)])
    options = {"edge_direction": "from row to column"} if metric == "sid" else {}
    compute_distance = getattr(gadjid, metric)
    matrices = runs.to_numpy().astype(np.int8)
    # gadjid returns the normalized distance and the count.
    expected = [
        [compute_distance(truth, estimate, **options)[1] for estimate in matrices]
        for truth in matrices
    ]
    actual = runs.causal.agreement("run", metric=metric)
    assert actual.dims == ("run", "other_run")
    np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize(
    "metric", ["shd", "arcs_shd", "skeleton_mcc", "arrowheads_recall", "edges_f1", "frobenius"]
)
def test_agreement_matches_evaluate_on_each_pair(metric):
    runs = draw_mark_stack(5, 7)
    graphs = [run.to_pandas() for run in runs]
    expected = [
        [truth.causal.evaluate(estimate, metrics=[metric]).item() for estimate in graphs]
        for truth in graphs
    ]
    np.testing.assert_allclose(runs.causal.agreement("run", metric=metric), expected)


def test_agreement_keeps_other_dims_and_is_nan_for_missing_runs():
    forward = ga.graph([("x", "y")])
    backward = ga.graph([("y", "x")])
    runs = ga.stack(
        {"a": ga.stack([forward, backward, None]), "b": ga.stack([forward] * 3)}, "method"
    )
    actual = runs.causal.agreement("run")
    np.testing.assert_array_equal(actual.loc["a"], [[0, 1, np.nan], [1, 0, np.nan], [np.nan] * 3])
    assert (actual.loc["b"] == 0).all()
    with pytest.raises(ga.GraphError, match="one dim"):
        runs.causal.agreement()


def test_agreement_warns_and_is_nan_when_metric_is_undefined():
    with pytest.warns(ga.GraphWarning, match="on='edges'"):
        actual = build_pair_stack(forward=1, undirected=1).causal.agreement(metric="f1")
    np.testing.assert_array_equal(actual, [[1, 0], [np.nan, np.nan]])


def test_agreement_raises_when_comparison_limit_is_exceeded():
    with pytest.raises(ga.GraphError, match="limit"):
        draw_binary_stack(20_001, 2).causal.agreement()
