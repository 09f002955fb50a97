"""The true graphs and data that `ga.problems` generates."""

import numpy as np
import pandas as pd
import pytest

import graph_accessor as ga

# The only common cause is b.
TREE = ga.graph([("a", "b"), ("b", "c"), ("c", "d"), ("b", "e")])


def test_problem_is_independent_of_other_problems_in_grid():
    expected = ga.problems(nodes=6, rows=50, repeats=2).sel(repeat=1)
    grid = ga.problems(nodes=np.array([9, 6]), rows=[20, 50], degree=[3, 2.0], repeats=4)
    actual = grid.sel(nodes=6, rows=50, degree=2, repeat=1)
    pd.testing.assert_frame_equal(actual.data, expected.data, check_exact=True)
    pd.testing.assert_frame_equal(actual.truth, expected.truth)
    assert len({problem.truth.to_numpy().tobytes() for problem in grid}) == len(grid) == 32
    assert not ga.problems(nodes=6, rows=50, seed=1).sel(repeat=1).truth.equals(expected.truth)


@pytest.mark.parametrize("options", [{"nodes": 6, "degree": 3}, {"graphs": TREE}])
def test_problem_truth_holds_coefficients_of_unscaled_data(options):
    problem = ga.problems(rows=20_000, scale=None, **options).sel(repeat=0)
    noise = problem.data - problem.data @ problem.truth
    np.testing.assert_allclose(noise.cov(), np.eye(noise.shape[1]), atol=0.04)


def build_problems_with_40_edges(**options):
    return ga.problems(nodes=20, degree=4, rows=300, repeats=25, **options)


@pytest.mark.parametrize("kind", ["variance", "r2"])
def test_problems_are_not_sortable_unless_scaling_is_disabled(kind):
    def compute_mean_sortability(problems):
        return np.mean(
            [problem.truth.causal.sortability(problem.data, kind=kind) for problem in problems]
        )

    assert compute_mean_sortability(build_problems_with_40_edges()) == pytest.approx(0.5, abs=0.08)
    assert compute_mean_sortability(build_problems_with_40_edges(scale=None)) > 0.8


def test_problems_column_order_does_not_reveal_causal_order():
    forward_edge_counts = []
    for problem in build_problems_with_40_edges():
        columns = problem.data.columns
        forward_edge_counts.append(np.triu(problem.truth.loc[columns, columns] != 0).sum())
    assert np.mean(forward_edge_counts) == pytest.approx(20, abs=3)


@pytest.mark.parametrize("labels", [list("abcde"), ["X1", "X2", "X3", "X4", "X5"]])
def test_problems_keep_edges_and_shuffle_nodes_of_user_graph(labels):
    graph = TREE.set_axis(labels, axis=0).set_axis(labels, axis=1)
    problems = list(ga.problems(graphs={"tree": graph}, rows=10))
    assert [graph.causal.shd(problem.truth) for problem in problems] == [0] * 10
    assert len({tuple(problem.data.columns) for problem in problems}) > 5


def test_problems_hide_common_causes_and_omit_their_columns():
    for problem in ga.problems(graphs=TREE, hidden=1, rows=10, repeats=3):
        assert sorted(problem.data) == ["a", "c", "d", "e"]
        assert sorted(problem.truth.columns[problem.truth.loc["(b)"] != 0]) == ["c", "e"]
    for problem in ga.problems(nodes=10, degree=3, hidden=2, rows=10, repeats=3):
        assert problem.truth.index.tolist() == [*problem.data.columns, "(X9)", "(X10)"]
        latent_child_counts = (problem.truth.iloc[-2:] != 0).sum(axis=1)
        assert (latent_child_counts >= 2).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"nodes": [5, 5]}, "distinct"),
        ({"nodes": []}, "distinct"),
        ({"nodes": [10, 3], "degree": 4}, "nodes=3 and degree=4"),
        ({"rows": 10.5}, "rows must be an integer"),
        ({"mechanism": ["linear", "netwrok"]}, "did you mean 'network'"),
        ({"hidden": 9}, "fewer than two"),
        ({"graphs": TREE, "nodes": 5}, "Omit it"),
        ({"graphs": ga.graph([("a", "b"), ("b", "c"), ("c", "a")])}, "cycle"),
    ],
)
def test_problems_raises_immediately_on_invalid_option(options, message):
    with pytest.raises(ga.GraphError, match=message):
        ga.problems(**options)
