"""Matrices, edge tables, DataArrays and dask arrays give the same results, in any node order."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import graph_accessor as ga
from graph_accessor.metrics.registry import METRIC_REGISTRY
from tests.graphs import (
    read_sachs_estimate,
    read_sachs_truth,
    sample_dag,
    sample_marked_graph,
    shuffle_axes,
    to_data_array,
)

ALL_METRICS = [
    f"{view}_{name}" if view else name
    for name, definition in METRIC_REGISTRY.items()
    for view in definition.views or [""]
]
ARGUMENTS_BY_METHOD = {
    "summary": (),
    "is_dag": (),
    "parents": (),
    "children": (),
    "ancestors": (),
    "descendants": (),
    "markov_blanket": (),
    "cpdag": (),
    "dag": (),
    "acyclic": (),
    "skeleton": (),
    "reverse": (),
    "project": (),
    "pag": (),
    "orient": (),
    "implications": (),
    "directed_pairs": (),
    "adjustment_set": ("n0", "n1"),
    "adjustment_sets": ("n0", "n1"),
    "is_adjustment_set": ("n0", "n1"),
    "is_separated": ("n0", "n1", "n2"),
    "violations": (ga.Knowledge(tiers=[["n0"], ["n1", "n2"]]),),
    "threshold": (0.7,),
    "subgraph": (["n3", "n1", "n0"],),
    "hide": ("n1",),
}
SYMMETRIC_MARKS = ("---", "o-o", "<->", "<=>", "x-x")
# Stands in for the result of a call that raises GraphError.
RAISED = "raised GraphError"

pytestmark = pytest.mark.filterwarnings("ignore::graph_accessor.GraphWarning")


def to_shuffled_table(rng, graph):
    """Return `graph` as an edge table in random order, with a row that declares each node."""
    node_rows = pd.DataFrame({"cause": graph.index})
    table = pd.concat([graph.causal.edges(), node_rows], ignore_index=True)
    return table.sample(frac=1, random_state=rng)


def build_forms(rng, graph):
    """Return `graph` as a matrix, an edge table, a DataArray and a dask-backed DataArray."""
    return (
        shuffle_axes(rng, graph),
        to_shuffled_table(rng, graph),
        to_data_array(shuffle_axes(rng, graph)),
        to_data_array(graph).chunk(),
    )


def sample_graphs(rng):
    """Return a DAG, a weighted DAG, a CPDAG, a PAG and a graph of random marks, on 6 nodes."""
    dag = sample_dag(rng, 6)
    pag = sample_dag(rng, 8).causal.hide(["n6", "n7"]).causal.pag()
    return (
        dag,
        dag * rng.normal(size=dag.shape),
        dag.causal.cpdag(),
        pag,
        sample_marked_graph(rng, 6),
    )


def evaluate_all_metrics(truth, estimate):
    result = truth.causal.evaluate(estimate, ALL_METRICS)
    if isinstance(result, xr.Dataset):
        result = result.compute().to_dataarray()
    return result.to_numpy()


def is_graph(result):
    """Return whether `result` is a graph, unlike the tables of `violations` and `implications`."""
    if isinstance(result, pd.DataFrame):
        return "rule" not in result.columns and "given" not in result.columns
    return isinstance(result, xr.DataArray)


def normalize_row(row):
    """Normalize a row that starts with two nodes, whose order is arbitrary for a symmetric mark."""
    if row[2] in SYMMETRIC_MARKS:
        return [set(row[:2]), *row[2:]]
    return tuple(map(normalize_result, row))


def normalize_result(result):
    """Convert `result` to plain containers that depend on neither its form nor the node order."""
    if is_graph(result):
        result = result.causal.edges()
    if isinstance(result, pd.DataFrame):
        result = [normalize_row(row) for row in result.to_numpy().tolist()]
    if isinstance(result, dict | pd.Series):
        return {key: normalize_result(value) for key, value in result.items()}
    if isinstance(result, list | set):
        return sorted(map(normalize_result, result), key=str)
    return result


def call_method(graph, method_name):
    """Return the normalized result of an accessor method, or RAISED."""
    try:
        method = getattr(graph.causal, method_name)
        return normalize_result(method(*ARGUMENTS_BY_METHOD[method_name]))
    except ga.GraphError:
        return RAISED


@pytest.mark.parametrize("seed", range(2))
def test_metrics_do_not_depend_on_form(seed):
    rng = np.random.default_rng(seed)
    # Each kind of truth except random marks meets an estimate of the next and of the same kind.
    truths = sample_graphs(rng)[:4] * 2
    estimates = sample_graphs(rng)[1:] + sample_graphs(rng)[:4]
    for truth, estimate in zip(truths, estimates, strict=True):
        expected = evaluate_all_metrics(truth, estimate)
        assert np.isfinite(expected).sum() > 50
        # The second seed pairs each form with a different one.
        estimate_forms = build_forms(rng, estimate)
        estimate_forms = estimate_forms[seed:] + estimate_forms[:seed]
        for truth_form, estimate_form in zip(build_forms(rng, truth), estimate_forms, strict=True):
            actual = evaluate_all_metrics(truth_form, estimate_form)
            is_different = ~np.isclose(actual, expected, equal_nan=True)
            assert np.compress(is_different, ALL_METRICS).tolist() == []


@pytest.mark.parametrize("method_name", ARGUMENTS_BY_METHOD)
def test_structure_method_does_not_depend_on_form(method_name):
    rng = np.random.default_rng(0)
    success_count = 0
    for graph in sample_graphs(rng):
        expected = call_method(graph, method_name)
        success_count += expected != RAISED
        for form in build_forms(rng, graph):
            assert call_method(form, method_name) == expected
    assert success_count > 0


def test_evaluate_gives_same_sachs_results_for_edge_tables():
    names = ("causallearn_pc", "causallearn_ges", "causallearn_fci", "lingam_directlingam")
    truth = read_sachs_truth()
    estimates = {name: read_sachs_estimate(name) for name in names}
    tables = {name: estimate.causal.edges() for name, estimate in estimates.items()}
    assert truth.causal.edges().causal.evaluate(tables).equals(truth.causal.evaluate(estimates))


def test_edge_table_is_not_converted_to_matrix():
    # A matrix of this many nodes would exceed the limit.
    nodes = np.arange(200_000)
    chain = pd.DataFrame({"cause": nodes[:-1], "effect": nodes[1:]})
    assert chain.causal.shd(chain[1:]) == 1
    assert chain.causal.cpdag()["mark"].eq("---").all()
    assert chain.causal.children(7) == [8]
    with pytest.raises(ga.GraphError, match="limit of 25,000"):
        chain.causal.sid(chain)


def test_edge_table_treats_absent_nodes_as_isolated_unless_misspelled():
    truth = ga.graph([("pkc", "tp53"), ("tp53", "tp63")])
    assert truth.causal.shd([("pkc", "tp53")]) == 1
    with pytest.raises(ga.GraphError, match="'PKC '"):
        truth.causal.edges().causal.shd(pd.DataFrame({"cause": ["PKC "], "effect": ["tp53"]}))
