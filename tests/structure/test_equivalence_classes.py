"""Latent projections, PAGs, the view "class" and separation distances.

The expected values in the reference cases were computed by brute force.
"""

import numpy as np
import pandas as pd
import pytest

import graph_accessor as ga
from tests.graphs import read_sachs_truth, shuffle_axes
from tests.structure.latent_cases import (
    build_case_graph,
    load_reference_cases,
    sample_latent_dag,
    to_edge_set,
)


@pytest.mark.parametrize("form", ["matrix", "table"])
def test_project_and_pag_match_reference_cases(form):
    for case in load_reference_cases("latent"):
        dag = build_case_graph(case["edges"], case["nodes"], case["hidden"], form)
        projection = dag.causal.project()
        assert to_edge_set(projection) == to_edge_set(case["projection"])
        for graph in (dag, projection, dag.causal.pag()):
            assert to_edge_set(graph.causal.pag()) == to_edge_set(case["pag"])


def test_metrics_compare_mag_or_pag_when_truth_has_latent_nodes():
    for case in load_reference_cases("latent"):
        dag = build_case_graph(case["edges"], case["nodes"], case["hidden"])
        observed_nodes = [node for node in case["nodes"] if node not in case["hidden"]]
        mag = build_case_graph(case["mag"], observed_nodes)
        pag = build_case_graph(case["pag"], observed_nodes)
        assert dag.causal.shd(mag) == 0
        assert dag.causal.shd(pag, on="skeleton") == 0
        for estimate in (pag, mag):
            assert dag.causal.shd(estimate, on="class") == 0
            assert dag.causal.f1(estimate, on="class") == 1
            assert dag.causal.separation_distance(estimate) == 0


@pytest.mark.parametrize("form", ["matrix", "table"])
def test_separation_distance_matches_reference_cases(form):
    for case in load_reference_cases("separation"):
        truth = build_case_graph(case["truth"], case["nodes"], form=form)
        estimate = build_case_graph(case["estimate"], case["nodes"], form=form)
        node_count = len(case["nodes"])
        for kind, failed_count in case["failed_ordered_pairs"].items():
            one_sided = truth.causal.separation_distance(estimate, kind=kind, symmetric=False)
            assert one_sided == failed_count
            mean_failed_count = (failed_count + case["failed_ordered_pairs_swapped"][kind]) / 2
            normalized = truth.causal.separation_distance(estimate, kind=kind, normalize=True)
            assert normalized == pytest.approx(mean_failed_count / node_count / (node_count - 1))


def test_class_shd_is_zero_for_true_cpdag_and_one_for_a_conflict():
    truth = read_sachs_truth()
    cpdag = truth.causal.cpdag()
    metrics = truth.causal.evaluate(cpdag)
    assert (metrics["shd"], metrics["class_shd"], metrics["class_f1"]) == (17, 0, 1)
    assert "class_shd" not in truth.causal.evaluate(truth)
    edges = cpdag.causal.edges()
    edges.loc[(edges["mark"] == "---").idxmax(), "mark"] = "<->"
    assert truth.causal.shd(edges, on="class") == 1


def test_class_shd_orients_contemporaneous_edges_from_lagged_edges():
    def build_autoregressive_graph(mark):
        """Return x --> x at lag 1, with x `mark` y and u o-o v at lag 0."""
        edges = [("x", "x", 1, "-->"), ("x", "y", 0, mark), ("u", "v", 0, "o-o")]
        return ga.from_edges(pd.DataFrame(edges, columns=["cause", "effect", "lag", "mark"]))

    truth = ga.from_edges(build_autoregressive_graph("-->").causal.edges().assign(mark="-->"))
    assert truth.causal.shd(build_autoregressive_graph("-->"), on="class") == 0
    assert truth.causal.shd(build_autoregressive_graph("<--"), on="class") == 1
    with pytest.raises(ga.GraphError, match="lags"):
        truth.causal.hide("u").causal.shd(truth.causal.subgraph(["x", "y", "v"]))


@pytest.mark.parametrize("is_lazy", [False, True])
def test_pag_project_and_distances_of_stack_equal_those_of_each_graph(is_lazy):
    rng = np.random.default_rng(1)
    dags = [sample_latent_dag(rng, 6, 2) for _ in range(12)]
    stack = ga.stack({run: shuffle_axes(rng, dag) for run, dag in enumerate(dags)}, dim="run")
    if is_lazy:
        stack = stack.chunk(run=5)
    truth = dags[0]
    pags = stack.causal.pag()
    projections = stack.causal.project()
    class_shds = truth.causal.shd(pags, on="class")
    separation_distances = truth.causal.separation_distance(pags)
    for run, dag in enumerate(dags):
        pag = dag.causal.pag()
        assert to_edge_set(pags[run]) == to_edge_set(pag)
        assert to_edge_set(projections[run]) == to_edge_set(dag.causal.project())
        assert class_shds[run] == truth.causal.shd(pag, on="class")
        assert class_shds[run] == stack[run].causal.shd(pags[0], on="class")
        assert separation_distances[run] == truth.causal.separation_distance(pag)


def test_summary_distinguishes_dag_admg_and_pag():
    dag = ga.graph([("(u)", "x"), ("(u)", "y"), ("x", "z")])
    graphs = (dag, dag.causal.project(), dag.causal.pag())
    assert [graph.causal.summary()["kind"] for graph in graphs] == ["DAG", "ADMG", "PAG"]


def test_shd_suggests_hide_when_estimate_lacks_nodes():
    truth = ga.graph([("u", "x"), ("u", "y")])
    with pytest.raises(ga.GraphError, match=r"(?s)hide.*align"):
        truth.causal.shd(ga.graph([("x", "y")]))


def test_hide_changes_only_labels_and_copies_values():
    graph = ga.graph([("u", "x", 0.5), ("(v)", "x", 2.0), ("v", "x", 1.0)])
    result = graph.causal.hide(["u", "(v)"])
    assert list(result.index) == ["(u)", "x", "(v)", "v"]
    assert (result.to_numpy() == graph.to_numpy()).all()
    assert not np.shares_memory(result.to_numpy(), graph.to_numpy())
    with pytest.raises(ga.GraphError, match="duplicate"):
        graph.causal.hide("v")
