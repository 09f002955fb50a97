"""The hints for a hidden confounder name `effect` only where it gives the right result."""

import re

import pytest

import graph_accessor as ga

# The path t <-- (u) --> z --> y can be blocked at z, and t <-- (u) --> w cannot be blocked.
GRAPH = ga.graph([("(u)", "t"), ("(u)", "z"), ("(u)", "w"), ("z", "y"), ("t", "y"), ("t", "w")])
DATA = GRAPH.rename(index={"(u)": "u"}, columns={"(u)": "u"}).causal.sample(1000).drop(columns="u")
FITTED = GRAPH.causal.fit(DATA, model="linear")


def find_suggested_effects(message):
    return re.findall(r"\.causal\.effect\(data, '(\w)', '(\w)'\)", message)


def test_simulate_suggests_effect_only_for_identifiable_outcomes():
    with pytest.raises(ga.GraphError, match="identifies the effect of 't' on 'w',") as error:
        FITTED.simulate(10, do={"t": 1.0})
    assert find_suggested_effects(str(error.value)) == [("t", "y")]
    assert GRAPH.causal.effect(DATA, "t", "y", model="linear").ate == pytest.approx(1, abs=0.1)
    with pytest.raises(ga.GraphError, match="no adjustment set identifies"):
        GRAPH.causal.effect(DATA, "t", "w")


def test_simulate_says_to_omit_a_confounded_node_without_descendants():
    with pytest.raises(ga.GraphError, match=r"no descendants.*omit it from do="):
        FITTED.simulate(10, do={"w": 1.0})


def test_edge_strength_suggests_effect_only_for_identifiable_edges():
    graph = ga.graph([("t", "y"), ("t", "y", "<->"), ("x", "y")])
    data = DATA.rename(columns={"z": "x"})
    fitted = graph.causal.fit(data, model="linear")
    with pytest.raises(ga.GraphError, match="No adjustment set identifies") as error:
        fitted.edge_strength("t", "y")
    assert not find_suggested_effects(str(error.value))
    with pytest.warns(ga.GraphWarning, match="the effect of 't' on 'y'") as warnings:
        fitted.edge_strength()
    assert find_suggested_effects(str(warnings[0].message)) == [("x", "y")]
    assert graph.causal.effect(data, "x", "y", model="linear").se > 0
