"""Consensus graphs, and the handling of stacks that they share with edge frequencies."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import graph_accessor as ga
from tests.ensemble.stacks import (
    build_pair_stack,
    draw_binary_stack,
    draw_mark_stack,
    read_sachs_runs,
    read_sachs_table,
    to_edge_set,
)


def find_plurality(votes, tie_value):
    """Return the most common of `votes`, or `tie_value` if it is not unique."""
    counts = Counter(votes)
    winners = [vote for vote, count in counts.items() if count == max(counts.values())]
    return winners[0] if len(winners) == 1 else tie_value


def test_consensus_and_frequency_ignore_edge_weights_and_axis_order():
    runs = draw_binary_stack(9, 5)
    reordered = (runs * -2.5).isel(effect=[3, 0, 4, 1, 2]).transpose("effect", "run", "cause")
    xr.testing.assert_equal(reordered.causal.frequency("run"), runs.causal.frequency("run"))
    xr.testing.assert_equal(reordered.causal.consensus("run"), runs.causal.consensus("run"))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("threshold", [0, 0.5, 0.75])
@pytest.mark.parametrize("has_circles", [False, True])
def test_consensus_matches_explicit_vote_count(seed, threshold, has_circles):
    run_count = 8
    runs = draw_mark_stack(run_count, 6, seed)
    if not has_circles:
        runs = runs.where(runs.isin(["-->", "<--", "---"]), "")
    consensus = runs.causal.consensus("run", threshold=threshold).to_numpy()
    for source, target in np.ndindex(6, 6):
        pair_marks = [mark for mark in runs.to_numpy()[:, source, target] if mark]
        if len(pair_marks) <= threshold * run_count:
            expected = ""
        elif has_circles:
            source_endpoint = find_plurality([mark[0] for mark in pair_marks], "o")
            target_endpoint = find_plurality([mark[2] for mark in pair_marks], "o")
            expected = f"{source_endpoint}-{target_endpoint}"
        else:
            expected = find_plurality(pair_marks, "---")
        assert consensus[source, target] == expected


@pytest.mark.parametrize(
    ("run_counts", "expected"),
    [
        ({"forward": 9, "backward": 9, "empty": 2}, {("x", "---", "y")}),
        ({"forward": 8, "backward": 9, "empty": 3}, {("y", "-->", "x")}),
        ({"forward": 2, "undirected": 3}, {("x", "---", "y")}),
        ({"forward": 5, "empty": 5}, set()),
    ],
)
def test_consensus_decides_adjacency_before_direction(run_counts, expected):
    assert to_edge_set(build_pair_stack(**run_counts).causal.consensus("run")) == expected


def test_consensus_and_frequency_exclude_missing_runs():
    forward = ga.graph([("x", "y")])
    empty = ga.graph([], nodes=["x", "y"])
    runs = ga.stack([forward, None, forward, None, empty])
    assert runs.causal.frequency().sel(cause="x", effect="y") == pytest.approx(2 / 3)
    assert to_edge_set(runs.causal.consensus()) == {("x", "-->", "y")}

    methods = ga.stack({"works": runs, "fails": None}, "method")
    assert methods.causal.consensus("run").sel({"method": "fails"}).isnull().all()
    assert methods.causal.frequency("run").sel({"method": "fails"}).isnull().all()
    assert methods.causal.frequency_table("run")["method"].tolist() == ["works"]


def test_consensus_and_frequency_match_run_weights_by_label():
    forward = ga.graph([("x", "y")])
    backward = ga.graph([("y", "x")])
    runs = ga.stack({"a": forward, "b": forward, "c": backward}, "method")
    weight_by_method = {"c": 3, "b": 1, "a": 1}
    for weights in (
        weight_by_method,
        pd.Series(weight_by_method),
        [1, 1, 3],
        xr.DataArray([1, 1, 3], dims="method"),
    ):
        consensus = runs.causal.consensus("method", run_weights=weights)
        assert to_edge_set(consensus) == {("y", "-->", "x")}
    assert runs.causal.frequency(run_weights=weight_by_method).loc["y", "x"] == pytest.approx(0.6)
    # 0.1 + 0.2 must tie with 0.3, despite the rounding error.
    assert to_edge_set(runs.causal.consensus(run_weights=[0.1, 0.2, 0.3])) == {("x", "---", "y")}


def test_consensus_drops_least_frequent_edge_of_cycle_when_acyclic():
    a_to_b = ("a", "b")
    b_to_c = ("b", "c")
    c_to_a = ("c", "a")
    edge_lists = [[a_to_b, b_to_c]] * 3 + [[a_to_b, c_to_a]] * 2 + [[b_to_c, c_to_a]] * 2
    runs = ga.stack([ga.graph(edges) for edges in edge_lists])
    assert not runs.causal.consensus().causal.is_dag()
    assert set(runs.causal.consensus(acyclic=True).causal.directed_pairs()) == {a_to_b, b_to_c}


@pytest.mark.parametrize("seed", range(5))
def test_consensus_is_independent_of_node_order_when_acyclic(seed):
    runs = ga.stack([ga.random_dag(7, 18, seed=10 * seed + i) for i in range(5)])
    node_order = np.random.default_rng(seed).permutation(7)
    consensus = runs.causal.consensus(acyclic=True)
    shuffled = runs.isel(cause=node_order, effect=node_order).causal.consensus(acyclic=True)
    xr.testing.assert_equal(shuffled.reindex_like(consensus), consensus)
    assert ga.graph(consensus.causal.directed_pairs()).causal.is_dag()
    assert to_edge_set(consensus) <= to_edge_set(runs.causal.consensus())


def test_consensus_and_frequency_do_not_merge_opposite_lagged_edges():
    def build_lagged_graph(*rows):
        table = pd.DataFrame(rows, columns=["cause", "effect", "lag"])
        return ga.from_edges(table, nodes=["x", "y"])

    majority = build_lagged_graph(("x", "y", 1), ("y", "x", 1), ("x", "x", 1))
    minority = build_lagged_graph(("x", "y", 1), ("x", "y", 0))
    runs = ga.stack([majority, majority, minority])
    frequencies = runs.causal.frequency("run")
    np.testing.assert_allclose(frequencies.sel(lag=1), [[2 / 3, 1], [2 / 3, 0]])
    np.testing.assert_allclose(frequencies.sel(lag=0), [[0, 1 / 3], [0, 0]])
    assert majority.causal.shd(runs.causal.consensus("run", acyclic=True)) == 0
    assert sorted(runs.causal.frequency_table()["lag"]) == [0, 1, 1, 1]


def test_consensus_and_frequency_table_preserve_marks_of_sachs_bootstraps():
    table = read_sachs_table()
    runs = read_sachs_runs()
    table["pair"] = [frozenset(pair) for pair in table[["cause", "effect"]].to_numpy()]
    # A run votes for the cause of a directed edge, or for "---".
    table["vote"] = table["cause"].where(table["edge_type"] != "---", "---")
    consensus = runs.causal.consensus("run")
    for method, method_rows in table.groupby("method"):
        expected = {
            (pair, find_plurality(pair_rows["vote"], "---"))
            for pair, pair_rows in method_rows.groupby("pair", sort=False)
            if len(pair_rows) > 10  # Each method has 20 runs.
        }
        actual = {
            (frozenset((cause, effect)), cause if mark == "-->" else mark)
            for cause, mark, effect in to_edge_set(consensus.sel({"method": method}))
        }
        assert actual == expected
    assert "---" in {mark for _, mark, _ in to_edge_set(consensus)}

    mark_counts = runs.causal.frequency_table("run").groupby(["method", "mark"])["count"].sum()
    assert mark_counts.tolist() == table.groupby(["method", "edge_type"]).size().tolist()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda runs: runs.causal.consensus("runs"), "did you mean 'run'"),
        (lambda runs: runs.causal.consensus("cause"), "not a stack dim"),
        (lambda runs: runs.causal.consensus(threshold=50), "threshold must be in .* got 50"),
        (lambda runs: runs.causal.consensus(run_weights=[1, -1, 1]), "not negative"),
        (lambda runs: runs.causal.consensus(run_weights=[1, 1]), "one weight for each"),
        (lambda runs: runs.causal.consensus(run_weights={0: 1, 1: 1}), "lacks 2"),
        (
            lambda runs: runs.causal.consensus(run_weights=[1, np.nan, 1]),
            "run=1, the weight is NaN",
        ),
        (lambda runs: runs.causal.frequency(on="edges"), "not one of"),
        (lambda runs: runs.isel(run=0).causal.frequency(), "takes a stack"),
        (lambda runs: runs.isel(run=[]).causal.frequency(), "holds no graph"),
        (lambda runs: (runs + 0.1).causal.frequency(), "run=0.*threshold"),
    ],
)
def test_consensus_and_frequency_raise_on_invalid_input(call, message):
    with pytest.raises(ga.GraphError, match=message):
        call(build_pair_stack(forward=3))
