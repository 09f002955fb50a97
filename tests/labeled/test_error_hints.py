"""The call that an error message suggests works on each container that raises the error."""

import re

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import graph_accessor as ga

NODES = list("abcde")
TRUTH = ga.graph([("a", "b"), ("b", "c")], nodes=NODES)
EDGES = pd.DataFrame({"cause": ["a", "b"], "effect": ["b", "c"]})


def expect_hint(hint):
    return pytest.raises(ga.GraphError, match=re.escape(hint))


def build_data_array(values):
    return xr.DataArray(values, coords={"cause": NODES[: len(values)], "effect": NODES})


def build_data_frame(values):
    return build_data_array(values).to_pandas()


@pytest.mark.parametrize("build_matrix", [build_data_array, build_data_frame])
def test_nan_hint_excludes_pairs(build_matrix):
    values = TRUTH.to_numpy(dtype=float, copy=True)
    values[1, 2] = np.nan
    graph = build_matrix(values[:2])
    with expect_hint("among=~np.isnan(graph)"):
        TRUTH.causal.auroc(graph)
    assert TRUTH.causal.shd(graph.fillna(0)) == 1
    assert TRUTH.causal.shd(graph.fillna(0), among=~np.isnan(graph)) == 0


@pytest.mark.parametrize("build_matrix", [build_data_array, build_data_frame])
def test_zero_hint_selects_either_meaning(build_matrix):
    values = np.zeros((5, 5))
    values[0, 1], values[1, 2] = 0.001, 0.002
    graph = build_matrix(values + values.T)
    options = {"on": "skeleton", "evidence": "low"}
    with expect_hint("graph.where(graph != 0); if they are p-values, use .clip(1e-300)"):
        TRUTH.causal.auroc(graph, **options)
    assert TRUTH.causal.auroc(graph.where(graph != 0), **options) == 1
    assert TRUTH.causal.auroc(graph.clip(1e-300), **options) == 0


def test_p_value_hint_names_evidence_for_both_calls():
    graph = build_data_array(np.where(TRUTH, 0.001, 0.5)).rename("p_value")
    with expect_hint("evaluate it with auroc and evidence='low'"):
        TRUTH.causal.shd(graph)
    assert TRUTH.causal.shd(graph.causal.threshold(0.05, evidence="low")) == 0
    assert TRUTH.causal.auroc(graph, evidence="low") == 1


def test_lag_hint_converts_edge_table():
    truth = ga.graph(EDGES)
    table = EDGES.assign(lag=[1, 0])
    with expect_hint("ga.graph(table).sel(lag=0)"):
        truth.causal.shd(table)
    assert truth.causal.shd(ga.graph(table).sel(lag=0)) == 1


@pytest.mark.parametrize("graph", [ga.graph(EDGES), EDGES], ids=["matrix", "table"])
def test_stack_hint_converts_data_frame(graph):
    stack = pd.concat({"x": graph, "y": graph}, names=["site"])
    with expect_hint(".isel({'site': 0}), after converting a DataFrame with ga.graph"):
        stack.causal.topological_order()
    assert list(ga.graph(stack).isel({"site": 0}).causal.topological_order()) == ["a", "b", "c"]


@pytest.mark.parametrize("other_columns", [{}, {"note": ["u", "v"]}])
def test_column_hint_names_function_with_dims(other_columns):
    table = EDGES.assign(fold=[1, 2], **other_columns)
    with expect_hint("ga.from_edges and ga.read take all of these keywords"):
        ga.graph(table)
    stack = ga.from_edges(table, dims=["fold"], columns={"ignore": list(other_columns)})
    assert ga.graph(EDGES).causal.shd(stack).values.tolist() == [1, 1]
