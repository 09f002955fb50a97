"""Relatives, cycles, CPDAGs and summaries, compared with networkx and with brute force."""

from functools import partial

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import graph_accessor as ga
from tests.algorithms.brute_force import compute_reference_cpdag, list_consistent_extensions
from tests.graphs import (
    read_sachs_estimate,
    read_sachs_truth,
    sample_dag,
    shuffle_axes,
    to_labeled_frame,
)


def to_network(graph):
    return nx.from_pandas_adjacency(graph, create_using=nx.DiGraph)


def sample_directed_graph(rng, node_count, density):
    """Sample a weighted graph that may have cycles, but has at most one edge for each pair."""
    shape = (node_count, node_count)
    weights = np.triu(rng.random(shape) < density, 1) * rng.normal(size=shape)
    is_reversed = rng.random(shape) < 0.5
    return to_labeled_frame(weights * ~is_reversed + (weights * is_reversed).T)


def test_relatives_cycles_and_topological_order_match_networkx():
    rng = np.random.default_rng(0)
    cyclic_count = 0
    for _ in range(60):
        graph = shuffle_axes(rng, sample_directed_graph(rng, 9, rng.random() * 0.6))
        nodes = graph.index
        network = to_network(graph.loc[:, nodes])
        reference_by_relation = {
            "parents": network.predecessors,
            "children": network.successors,
            "ancestors": partial(nx.ancestors, network),
            "descendants": partial(nx.descendants, network),
            "markov_blanket": nx.moral_graph(network).neighbors,
        }
        for relation, find_reference in reference_by_relation.items():
            find_relatives = getattr(graph.causal, relation)
            expected = {node: sorted(find_reference(node), key=nodes.get_loc) for node in nodes}
            assert find_relatives() == expected
            assert find_relatives("n3") == expected["n3"]
        assert graph.causal.is_dag() == nx.is_directed_acyclic_graph(network)

        cycle = graph.causal.find_cycle()
        if cycle:
            cyclic_count += 1
            assert nx.is_path(network, [*cycle, cycle[0]])
            with pytest.raises(ga.GraphError, match=f"the cycle '{cycle[0]}' -->"):
                graph.causal.topological_order()
        else:
            order = graph.causal.topological_order()
            assert not np.tril(graph.loc[order, order]).any()
    # Both branches must be exercised.
    assert 10 < cyclic_count < 50


def test_is_dag_of_stack_matches_networkx():
    rng = np.random.default_rng(1)
    graphs = [sample_directed_graph(rng, 8, 0.4) for _ in range(45)]
    expected = [nx.is_directed_acyclic_graph(to_network(graph)) for graph in graphs]
    assert ga.stack(graphs).causal.is_dag().values.tolist() == expected


def test_cpdag_and_dag_match_brute_force():
    rng = np.random.default_rng(2)
    for _ in range(120):
        dag = sample_dag(rng, rng.integers(2, 6), rng.random())
        np.testing.assert_array_equal(dag.causal.cpdag(), compute_reference_cpdag(dag.to_numpy()))
        # Each edge becomes undirected with probability 0.5.
        pdag = dag | dag.T * (rng.random(dag.shape) < 0.5)
        extensions = list_consistent_extensions(pdag.to_numpy())
        if extensions:
            assert any(np.array_equal(pdag.causal.dag(), extension) for extension in extensions)
            expected_cpdag = compute_reference_cpdag(extensions[0])
            np.testing.assert_array_equal(pdag.causal.cpdag(), expected_cpdag)
        else:
            with pytest.raises(ga.GraphError, match="has no consistent extension"):
                pdag.causal.dag()


def test_cpdag_of_sachs_has_three_compelled_edges():
    summary = read_sachs_truth().causal.cpdag().causal.summary()
    assert summary[["kind", "directed", "undirected"]].tolist() == ["CPDAG", 3, 17]


def test_acyclic_drops_only_edges_that_close_a_cycle_of_stronger_edges():
    rng = np.random.default_rng(3)
    for _ in range(40):
        graph = sample_directed_graph(rng, 10, 0.5)
        expected = nx.empty_graph(graph.index, nx.DiGraph)
        edges = to_network(graph).edges(data="weight")
        for cause, effect, weight in sorted(edges, key=lambda edge: -abs(edge[2])):
            if not nx.has_path(expected, effect, cause):
                expected.add_edge(cause, effect, weight=weight)
        pd.testing.assert_frame_equal(graph.causal.acyclic(), nx.to_pandas_adjacency(expected))


def test_acyclic_breaks_ties_independently_of_node_order():
    rng = np.random.default_rng(4)
    graph = (sample_directed_graph(rng, 10, 0.6) != 0).astype(int)
    permuted_result = shuffle_axes(rng, graph).causal.acyclic()
    assert permuted_result.causal.is_dag()
    assert graph.causal.acyclic().causal.shd(permuted_result) == 0


def test_acyclic_resolves_feedback_by_separate_weights_and_keeps_circles():
    graph = ga.graph([("a", "b", "<=>"), ("b", "c", "o-o"), ("c", "c")])
    weights = ga.graph([("a", "b", 0.2), ("b", "a", 0.7)], nodes=["a", "b", "c"])
    edges = graph.causal.acyclic(weights=weights).causal.edges()
    assert sorted(edges.to_numpy().tolist()) == [["b", "a", "-->"], ["b", "c", "o-o"]]


@pytest.mark.parametrize(
    ("edges", "kind"),
    [
        ([("a", "b"), ("b", "c")], "DAG"),
        ([("a", "b", "---"), ("b", "c", "---")], "CPDAG"),
        ([("a", "b"), ("b", "c", "---")], "partly directed"),
        ([("a", "b", "o->"), ("b", "c")], "PAG"),
        ([("a", "b"), ("b", "c"), ("c", "a")], "cyclic"),
        ([("a", "b", "<=>")], "cyclic"),
        ([("a", "b", 0.1), ("b", "a", 0.2)], "scores"),
    ],
)
def test_summary_classifies_kind(edges, kind):
    assert ga.graph(edges).causal.summary()["kind"] == kind


def test_summary_and_repr_count_marks_of_fci_output():
    fci = read_sachs_estimate("causallearn_fci")
    counts = fci.causal.summary()[["nodes", "edges", "directed", "bidirected", "with_circle"]]
    assert counts.tolist() == [11, 24, 4, 13, 7]
    assert "24 edges (PAG): 4 directed, 13 bidirected, 7 with circle" in repr(fci.causal)
    assert "a stack over (run: 2)" in repr(ga.stack([fci, fci]).causal)
    assert "not square" in repr(fci.iloc[2:, :-1].causal)
