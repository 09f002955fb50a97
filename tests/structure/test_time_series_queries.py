"""Separation and adjustment queries on lagged graphs and their summary graphs."""

import pandas as pd
import pytest

import graph_accessor as ga

CHAIN = ga.graph([("x", "y"), ("y", "z")])
# x(t) and z(t) are dependent given y(t), through the past of x and y.
LAGGED_CHAIN = CHAIN.causal.expand_lags()
SUMMARY = LAGGED_CHAIN.causal.collapse_lags()
QUERY_TABLE = pd.DataFrame({"a": ["x"], "b": ["z"], "given": [["y"]]})
QUERIES = {
    "is_separated": lambda graph: graph.causal.is_separated("x", "z", "y"),
    "is_separated_table": lambda graph: graph.causal.is_separated(QUERY_TABLE).tolist(),
    "implications": lambda graph: graph.causal.implications().to_dict(),
    "adjustment_set": lambda graph: graph.causal.adjustment_set("y", "z"),
    "adjustment_sets": lambda graph: graph.causal.adjustment_sets("y", "z"),
    "is_adjustment_set": lambda graph: graph.causal.is_adjustment_set("y", "z"),
}


@pytest.mark.parametrize("name", QUERIES)
def test_query_on_lagged_graph_does_not_suggest_removing_lags(name):
    with pytest.raises(ga.GraphError, match="lag") as error_info:
        QUERIES[name](LAGGED_CHAIN)
    assert "collapse_lags" not in str(error_info.value)
    assert "sel(" not in str(error_info.value)


@pytest.mark.parametrize("name", QUERIES)
def test_query_rejects_self_loops(name):
    query = QUERIES[name]
    for graph in (SUMMARY, SUMMARY.causal.edges()):
        with pytest.raises(ga.GraphError, match=r"'x' --> 'x'.*expand_lags.*acyclic"):
            query(graph)
    assert query(SUMMARY.causal.acyclic()) == query(CHAIN)


def test_is_separated_is_nan_for_graph_with_self_loops_in_stack():
    with pytest.warns(ga.GraphWarning, match="summary graph"):
        result = ga.stack([CHAIN, SUMMARY]).causal.is_separated("x", "z", "y")
    assert result.fillna(-1).values.tolist() == [1, -1]


def test_expanded_summary_graph_is_not_falsified():
    data = (0.5 * LAGGED_CHAIN).causal.sample(400)
    assert SUMMARY.causal.expand_lags().causal.falsify(data).violations.empty


@pytest.mark.parametrize("method_name", ["effect", "possible_effects"])
def test_effect_rejects_self_loops(method_name):
    with pytest.raises(ga.GraphError, match="expand_lags"):
        getattr(SUMMARY.causal, method_name)(CHAIN.causal.sample(100), "y", "z")


def test_ancestor_metric_suggests_summary_graph():
    with pytest.raises(ga.GraphError, match="collapse_lags"):
        LAGGED_CHAIN.causal.recall(LAGGED_CHAIN, on="ancestors")
    estimate = ga.graph([("x", "y")], nodes=list("xyz"))
    assert SUMMARY.causal.recall(estimate, on="ancestors") == 1 / 3
