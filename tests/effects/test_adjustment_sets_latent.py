"""Adjustment against reference cases, and against exact regressions."""

import numpy as np
import pytest

import graph_accessor as ga
from tests.algorithms.brute_force import list_consistent_extensions
from tests.graphs import sample_dag, to_labeled_frame
from tests.structure.latent_cases import (
    build_case_graph,
    compute_population_regression,
    is_adjustment_unbiased,
    iter_subsets,
    list_observed_nodes,
    load_reference_cases,
    sample_latent_dag,
    to_digraph,
)


def to_frozensets(lists):
    return {frozenset(subset) for subset in lists}


def test_adjustment_sets_match_reference_cases():
    for case in load_reference_cases("adjustment"):
        latent_nodes = [node for node in case["hidden"] if node in case["nodes"]]
        graph = build_case_graph(case["graph"], case["nodes"], latent_nodes).causal
        endpoints = case["treatments"], case["outcomes"]
        valid_sets = to_frozensets(case["valid_sets"])
        assert to_frozensets(graph.adjustment_sets(*endpoints)) == to_frozensets(
            case["minimal_sets"]
        )
        for given in iter_subsets({*case["nodes"]} - {*latent_nodes, *endpoints[0], *endpoints[1]}):
            assert graph.is_adjustment_set(*endpoints, given) is (frozenset(given) in valid_sets)
        if valid_sets:
            assert frozenset(graph.adjustment_set(*endpoints)) in valid_sets
        else:
            with pytest.raises(ga.GraphError, match=r"'V\d' \S\S\S '"):
                graph.adjustment_set(*endpoints)


def test_adjustment_set_is_optimal_when_nodes_are_latent():
    rng = np.random.default_rng(0)
    optimal_case_count = 0
    for _ in range(150):
        dag = sample_latent_dag(rng, 6, 2, 0.35)
        x, y, *others = rng.permutation(list_observed_nodes(dag)).tolist()
        if y in dag.causal.ancestors(x):
            x, y = y, x
        valid_sets = [
            subset for subset in iter_subsets(others) if is_adjustment_unbiased(dag, x, y, subset)
        ]
        minimal_sets = [
            subset for subset in valid_sets if not any({*other} < {*subset} for other in valid_sets)
        ]
        for graph in (dag, dag.causal.project()):
            assert to_frozensets(graph.causal.adjustment_sets(x, y)) == to_frozensets(minimal_sets)
            if valid_sets:
                assert is_adjustment_unbiased(dag, x, y, graph.causal.adjustment_set(x, y))
        relevant = {*dag.causal.ancestors(x), *dag.causal.ancestors(y)}
        if valid_sets and x in to_digraph(dag).predecessors(y) and {*others} <= relevant:
            # Among ancestors an optimal set always exists (Smucler and others, 2022).
            min_variance = min(
                compute_population_regression(dag, [x], y, subset)[1][0] for subset in valid_sets
            )
            for graph in (dag, dag.causal.project()):
                actual = compute_population_regression(
                    dag, [x], y, graph.causal.adjustment_set(x, y)
                )[1][0]
                assert actual == pytest.approx(min_variance)
            optimal_case_count += 1
    assert optimal_case_count > 2


def test_adjustment_sets_are_valid_in_every_dag_of_a_pdag():
    rng = np.random.default_rng(1)
    for _ in range(60):
        dag = sample_dag(rng, 5, 0.6)
        is_known_direction = dag.to_numpy(bool) & (rng.random((5, 5)) < 0.3)
        adjacency = dag.causal.cpdag().to_numpy(bool) & ~is_known_direction.T
        dags = [to_labeled_frame(matrix) for matrix in list_consistent_extensions(adjacency)]
        x, y, *others = rng.permutation(dag.index).tolist()
        valid_sets = [
            subset
            for subset in iter_subsets(others)
            if all(is_adjustment_unbiased(d, x, y, subset) for d in dags)
        ]
        minimal_sets = [
            subset for subset in valid_sets if not any({*other} < {*subset} for other in valid_sets)
        ]
        assert to_frozensets(
            to_labeled_frame(adjacency).causal.adjustment_sets(x, y)
        ) == to_frozensets(minimal_sets)


def test_adjustment_set_uses_known_directions():
    graph = ga.graph([("a", "b", "-->"), ("a", "c", "-->"), ("b", "c", "---"), ("c", "d", "-->")])
    assert graph.causal.adjustment_set("a", "d") == []


def test_adjustment_sets_exclude_latent_confounder():
    graph = ga.graph([("(u)", "x"), ("(u)", "y"), ("x", "y")]).causal
    assert graph.adjustment_sets("x", "y") == []
    assert not graph.is_adjustment_set("x", "y", "(u)")
    with pytest.raises(ga.GraphError, match=r"'x' <-- '\(u\)' --> 'y'"):
        graph.adjustment_set("x", "y")


def test_adjustment_sets_raises_when_limit_is_exceeded():
    edges = [
        pair for i in range(12) for pair in ((f"a{i}", "x"), (f"a{i}", f"b{i}"), (f"b{i}", "y"))
    ]
    with pytest.raises(ga.GraphError, match="limit=1,000"):
        ga.graph(edges).causal.adjustment_sets("x", "y")
    assert len(ga.graph(edges[:18]).causal.adjustment_sets("x", "y")) == 2**6


def test_adjustment_queries_broadcast_over_stack():
    confounded = ga.graph([("z", "x"), ("z", "y"), ("x", "y")])
    graphs = [confounded, ga.graph([("x", "z"), ("z", "y")]), confounded.causal.cpdag()]
    stack = ga.stack(dict(enumerate(graphs)), dim="run")
    for accessor in (stack.causal, stack.chunk(run=2).causal):
        assert accessor.adjustment_sets("x", "y").to_numpy().tolist() == [[["z"]], [[]], []]
        assert accessor.is_adjustment_set("x", "y", "z").to_numpy().tolist() == [True, False, False]
        with pytest.warns(ga.GraphWarning, match="run=2"):
            actual = accessor.adjustment_set("x", "y").to_numpy()
        assert actual[:2].tolist() == [["z"], []]
        assert np.isnan(actual[2])
