"""The held-out MMD, and the held-out fit of candidate graphs."""

from itertools import permutations

import numpy as np
import pytest

import graph_accessor as ga
from graph_accessor.mechanisms.held_out_fit import compute_mmd2
from tests.mechanisms.models import build_lagged_graph, sample_time_series

CHAIN = ga.graph([("a", "b"), ("b", "c")])
FORK = ga.graph([("a", "b"), ("a", "c")])


def test_compute_mmd2_matches_its_definition():
    rng = np.random.default_rng(0)
    left = np.column_stack([rng.normal(size=6), rng.integers(3, size=6)])
    right = np.column_stack([rng.normal(size=6), rng.integers(3, size=6)])

    def evaluate_kernel(row, other_row):
        distance = (row[0] - other_row[0]) ** 2 + 2 * (row[1] != other_row[1])
        return np.mean([np.exp(-scale * distance / 4) for scale in (1, 4, 16)])

    terms = [
        evaluate_kernel(left[i], left[j])
        + evaluate_kernel(right[i], right[j])
        - 2 * evaluate_kernel(left[i], right[j])
        for i, j in permutations(range(6), 2)
    ]
    actual = compute_mmd2(left, right, is_discrete=np.array([False, True]))
    assert actual == pytest.approx(np.mean(terms))


def test_compare_ranks_the_true_graph_first():
    data = CHAIN.causal.sample(2000)
    fitted = CHAIN.causal.fit(data.sort_values("c"))
    table = fitted.compare({"chain": CHAIN, "fork": FORK, "empty": 0 * CHAIN})
    # Var(b) is 2 and Var(c) is 3. Their residual variances are 1 and 1 in the chain, and 1 and 2
    # in the fork.
    assert table["likelihood_gain"].tolist() == pytest.approx(np.log([6, 3, 1]) / 2, abs=0.05)
    expected_r2 = [(1 / 2 + 2 / 3) / 3, (1 / 2 + 1 / 3) / 3, 0]
    assert table["r2"].tolist() == pytest.approx(expected_r2, abs=0.02)
    assert table["mmd2"].is_monotonic_increasing
    assert table.loc["chain", "mmd2"] == fitted.mmd2() == pytest.approx(0, abs=0.002)
    assert table.loc["empty", "mmd2"] > 0.01


def test_compare_scores_a_node_only_on_rows_that_have_its_parents_in_all_graphs():
    data = CHAIN.causal.sample(300)
    data.loc[:99, "a"] = np.nan
    # In the chain alone, c would also be scored where a is missing.
    corrupted_data = data.assign(c=data["c"].where(data["a"].notna(), 50))
    graphs = {"chain": CHAIN, "fork": FORK}
    table = CHAIN.causal.fit(data).compare(graphs)
    assert table.equals(CHAIN.causal.fit(corrupted_data).compare(graphs))
    assert table["rows"].tolist() == [200, 200]


def test_compare_prefers_the_correct_lag():
    self_lags = [("x", "x", 1), ("w", "w", 1)]
    graphs = {
        "correct": build_lagged_graph(*self_lags, ("x", "y", 2)),
        "incorrect": build_lagged_graph(*self_lags, ("x", "y", 1)),
    }
    table = graphs["incorrect"].causal.fit(sample_time_series(), model="linear").compare(graphs)
    assert table["mmd2"].idxmin() == table["likelihood_gain"].idxmax() == "correct"
    # The second row has the parents of x and w, though not those of y.
    assert table["rows"].tolist() == [1499, 1499]


def test_compare_returns_nan_for_joint_scores_when_graph_is_cyclic():
    cycle = ga.graph([("a", "b"), ("b", "c"), ("c", "a")])
    with pytest.warns(ga.GraphWarning, match="cycle: 'loop'"):
        table = CHAIN.causal.fit(CHAIN.causal.sample(200)).compare({"loop": cycle})
    is_nan = table.loc["loop", ["r2", "likelihood_gain", "mmd2"]].isna()
    assert is_nan.tolist() == [False, True, True]
