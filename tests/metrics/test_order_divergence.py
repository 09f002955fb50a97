"""The topological order divergence, compared with its definition and with networkx's paths."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import graph_accessor as ga
from tests.graphs import sample_dag, to_labeled_frame

CHAIN = ga.graph([("a", "b"), ("b", "c")])


@pytest.mark.parametrize("container", [list, tuple, np.array, pd.Index])
def test_order_divergence_counts_the_edges_against_a_list_of_nodes(container):
    rng = np.random.default_rng(0)
    for _ in range(10):
        truth = sample_dag(rng, 9)
        order = rng.permutation(truth.index).tolist()
        expected = np.tril(truth.loc[order, order]).sum()
        assert truth.causal.order_divergence(container(order)) == expected
        assert truth.causal.edges().causal.order_divergence(container(order)) == expected


def test_order_divergence_of_a_graph_counts_unordered_nodes_half():
    rng = np.random.default_rng(1)
    for _ in range(30):
        truth = sample_dag(rng, 9)
        adjacency = rng.random((9, 9)) < 0.15
        # The graph has cycles, but no pair in both directions.
        estimate = to_labeled_frame(adjacency & ~adjacency.T)
        network = nx.from_pandas_adjacency(estimate, create_using=nx.DiGraph)
        expected = sum(
            (1 + nx.has_path(network, effect, cause) - nx.has_path(network, cause, effect)) / 2
            for cause, effect in truth.causal.directed_pairs()
        )
        assert truth.causal.order_divergence(estimate) == expected


def test_order_divergence_accepts_a_dict_of_orders_and_graphs():
    estimates = {"order": ["c", "b", "a"], "edges": [("a", "b"), ("c", "b")], "empty": CHAIN * 0}
    assert CHAIN.causal.order_divergence(estimates).tolist() == [2, 1, 1]


def test_order_divergence_accepts_tuple_labels():
    nodes = [("x", 1), ("x", 2), ("y", 1)]
    truth = ga.graph([(nodes[0], nodes[1]), (nodes[1], nodes[2])])
    assert truth.causal.order_divergence(nodes[::-1]) == 2


@pytest.mark.parametrize(
    ("order", "message"),
    [
        (["a", "b"], "only in truth: 'c'"),
        (["a", "b", "c", "d"], "only in order: 'd'"),
        (["a", "b", "c", "a"], "duplicate labels: 'a'"),
        ([2, 0, 1], r"data.columns\[order\]"),
    ],
)
def test_order_divergence_rejects_an_order_of_other_nodes(order, message):
    with pytest.raises(ga.GraphError, match=message):
        CHAIN.causal.order_divergence(order)


def test_order_divergence_rejects_a_truth_with_undirected_edges():
    with pytest.raises(ga.GraphError, match="direction of every true edge"):
        CHAIN.causal.cpdag().causal.order_divergence(["a", "b", "c"])
