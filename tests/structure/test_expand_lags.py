"""`expand_lags`, the inverse of `collapse_lags`."""

import numpy as np
import pandas as pd
import pytest

import graph_accessor as ga
from tests.graphs import sample_marked_graph, shuffle_axes

SUMMARY = ga.graph([("x", "y", "<=>"), ("sex", "y", "-->")])


def list_links(graph):
    edges = graph.causal.edges()
    return set(edges[["cause", "mark", "effect", "lag"]].itertuples(index=False, name=None))


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("lags", [1, 3, [2, 5], [0, 1]])
def test_collapse_lags_inverts_expand_lags(seed, lags):
    rng = np.random.default_rng(seed)
    summary = sample_marked_graph(rng, 6, ["-->", "<--", "<=>", "<->", "o->", "o-o", "+->"])
    summary.iloc[0, 0] = "-->"
    lagged = shuffle_axes(rng, summary).causal.expand_lags(lags, self_lags=False)
    collapsed = lagged.causal.collapse_lags().causal.subgraph(summary.index)
    pd.testing.assert_frame_equal(collapsed.causal.edges(), summary.causal.edges())


@pytest.mark.parametrize("self_lags", [False, True])
def test_expand_lags_repeats_adjacency_matrix_at_each_lag(self_lags):
    adjacency = np.random.default_rng(0).random((6, 6)) < 0.4
    lagged = pd.DataFrame(adjacency).causal.expand_lags([3, 1], self_lags=self_lags)
    expected = np.zeros((6, 6, 4), bool)
    expected[..., 1] = expected[..., 3] = adjacency | (np.eye(6, dtype=bool) & self_lags)
    assert lagged["lag"].values.tolist() == [0, 1, 2, 3]
    np.testing.assert_array_equal(lagged.transpose("cause", "effect", "lag"), expected)


def test_expand_lags_keeps_edges_of_static_nodes_at_lag_zero():
    summary = ga.graph([("sex", "y"), ("sex", "height"), ("sex", "sex")])
    lagged = summary.causal.expand_lags(2, static=["sex", "height"])
    assert list_links(lagged) == {
        ("sex", "-->", "y", 0),
        ("sex", "-->", "height", 0),
        ("y", "-->", "y", 1),
        ("y", "-->", "y", 2),
    }


def test_expand_lags_keeps_weights_and_invents_none():
    links = pd.DataFrame(
        {"cause": list("xyxy"), "effect": list("yxxz"), "lag": 1, "weight": [0.5, -0.3, 0.8, 2]}
    )
    summary = ga.from_edges(links).causal.collapse_lags()
    lagged = summary.causal.expand_lags(self_lags=False)
    np.testing.assert_array_equal(lagged, ga.from_edges(links))
    weights = summary.causal.expand_lags().causal.edges().set_index(["cause", "effect"])["weight"]
    assert weights.dropna().to_dict() == links.set_index(["cause", "effect"])["weight"].to_dict()
    assert len(weights) == 6


def test_expand_lags_agrees_across_containers():
    expected = list_links(SUMMARY.causal.expand_lags(2, static="sex"))
    table = SUMMARY.causal.edges().causal.expand_lags(2, static="sex")
    assert isinstance(table, pd.DataFrame)
    assert list_links(table) == expected

    stack = ga.stack([SUMMARY, None, SUMMARY], "run")
    lazy = stack.chunk(run=1).causal.expand_lags(2, static="sex")
    assert lazy.chunks
    for result in (stack.causal.expand_lags(2, static="sex"), lazy.compute()):
        assert list_links(result.isel(run=2)) == expected
        assert result.isel(run=1).isnull().all()


def test_expand_lags_accepts_rectangular_matrix_and_slice_at_lag_zero():
    expected = {("a", "-->", "b", 1)}
    rectangle = pd.DataFrame([[1, 0]], ["a"], ["b", "c"]).rename_axis(
        index="cause", columns="effect"
    )
    assert list_links(rectangle.causal.expand_lags(self_lags=False)) == expected
    lag_zero = ga.graph([("a", "b")]).causal.expand_lags([0, 1]).sel(lag=0)
    assert list_links(lag_zero.causal.expand_lags(self_lags=False)) == expected


def test_expand_lags_is_nan_for_invalid_graph_of_stack():
    stack = ga.stack([SUMMARY, SUMMARY.causal.reverse()], "run")
    with pytest.warns(ga.GraphWarning, match="static="):
        result = stack.causal.expand_lags(static="sex")
    assert result.isnull().all(["cause", "effect", "lag"]).values.tolist() == [False, True]


@pytest.mark.parametrize(
    ("graph", "options", "message"),
    [
        *((SUMMARY, {"lags": lags}, "lags must be") for lags in (0, [], [0], 1.5, "1", 10**9)),
        (SUMMARY, {"lags": [-1]}, "lags= has the lag -1"),
        (SUMMARY, {"self_lags": ["x"]}, "self_lags="),
        (SUMMARY, {"static": ["Sex"]}, "did you mean 'sex'"),
        (SUMMARY, {"static": ["x"]}, "cannot cause a node in static="),
        (ga.graph([("a", "b", "x-x")]), {}, "no lagged edge can express"),
        (ga.graph([("a", "b", 0.9), ("b", "a", 0.1)]), {}, "threshold"),
        (SUMMARY.causal.expand_lags(), {}, "already has lags"),
    ],
)
def test_expand_lags_rejects_invalid_input(graph, options, message):
    with pytest.raises(ga.GraphError, match=message):
        graph.causal.expand_lags(**options)
