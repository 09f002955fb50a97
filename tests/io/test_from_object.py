"""`ga.graph` and the conversion to networkx."""

from types import SimpleNamespace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import graph_accessor as ga
from tests.graphs import sample_marked_graph, to_data_array
from tests.io.helpers import assert_graphs_equal, get_edge_set, parse_edge_set

NODES = ["a", "b"]


def test_graph_interprets_two_way_pair_by_input_type_and_option():
    pairs = [("a", "b"), ("b", "a")]
    matrix = pd.DataFrame([[0, 1], [1, 0]], NODES, NODES)
    for obj, default_mark in (
        (pairs, "---"),
        (matrix, "---"),
        (to_data_array(matrix), "---"),
        (nx.DiGraph(pairs), "<=>"),
    ):
        for two_way, mark in ((None, default_mark), ("feedback", "<=>"), ("undirected", "---")):
            assert get_edge_set(ga.graph(obj, two_way=two_way)) == parse_edge_set(f"a {mark} b")


def test_graph_inverts_to_networkx():
    graph = sample_marked_graph(np.random.default_rng(1), 12)
    assert_graphs_equal(ga.graph(graph.causal.to_networkx()), graph)
    grid = nx.grid_2d_graph(2, 2)
    assert (ga.graph(grid).to_numpy() == nx.to_numpy_array(grid)).all()
    assert list(ga.graph(nx.empty_graph(NODES, nx.DiGraph))) == NODES


def test_graph_orders_and_extends_labeled_input_by_nodes():
    for obj in ([("a", "b")], ga.graph([("a", "b")]), nx.DiGraph([("a", "b")])):
        graph = ga.graph(obj, nodes=["c", "b", "a"])
        assert list(graph) == ["c", "b", "a"]
        assert get_edge_set(graph) == parse_edge_set("a --> b")
        with pytest.raises(ga.GraphError, match="has no node 'b'"):
            ga.graph(obj, nodes=["a", "B"])


def test_graph_does_not_share_memory_with_input():
    for convention, adjacency in (
        ("lingam", np.eye(2, k=-1)),
        ("varlingam", np.eye(2, k=-1)[None]),
    ):
        assert not np.shares_memory(
            ga.graph(adjacency, convention=convention).to_numpy(), adjacency
        )


class GeneralGraph:
    """A test double of causal-learn's class. The tests in tests/peers use the real one."""

    __module__ = "causallearn.graph.GeneralGraph"
    graph = np.array([[0, -1], [1, 0]])

    def __init__(self, *names):
        self.names = names

    def get_nodes(self):
        node_type = SimpleNamespace(name="MEASURED")
        return [
            SimpleNamespace(get_name=name.__str__, get_node_type=lambda: node_type)
            for name in self.names
        ]

    def is_pag(self):
        return False


def test_graph_replaces_placeholder_labels_and_matches_real_labels():
    for names, nodes, pair in [
        (("X1", "X2"), ["b", "a"], ("b", "a")),
        (("X1", "X2"), ["X0", "X1"], ("X0", "X1")),
        (("X1", "X2"), ["X1", "X2"], ("X1", "X2")),
        (("X2", "X1"), ["X1", "X2"], ("X2", "X1")),
        (("a", "b"), ["b", "a"], ("a", "b")),
    ]:
        result = GeneralGraph(*names)
        for obj in (result, {"G": result}, (result, [])):
            graph = ga.graph(obj, nodes=nodes)
            assert list(graph) == nodes
            assert graph.causal.directed_pairs() == [pair]
    with pytest.raises(ga.GraphError, match="placeholders or the real names"):
        ga.graph(GeneralGraph("X1", "X2"), nodes=["X2", "X1"])


@pytest.mark.parametrize(
    ("obj", "options", "message"),
    [
        (np.eye(2), {}, "Add convention="),
        ([[0, 1], [0, 0]], {}, "Add convention="),
        (np.eye(2), {"convention": "lingham"}, "did you mean 'lingam'"),
        (np.eye(2), {"convention": "lingam", "nodes": ["a"]}, "1 labels"),
        (np.ones((2, 3)), {"convention": "lingam"}, "not square"),
        (np.zeros(3), {"convention": "lingam"}, "has 2 dimensions"),
        (np.zeros((3, 2, 2)), {"convention": "tigramite"}, "Check which tool"),
        (np.eye(2, k=1), {"convention": "causal-learn"}, "is not a valid edge of"),
        (np.ma.masked_equal(np.eye(2), 1), {"convention": "lingam"}, "masked"),
        (scipy.sparse.coo_array((10**6, 10**6)), {"convention": "lingam"}, "limit of 25,000"),
        ([("a", "b")], {"convention": "lingam"}, "list of edges"),
        ([("a", ["b"])], {}, "is not a valid edge"),
        (["ab"], {}, "is not a valid edge"),
        ("truth.csv", {}, "ga.read"),
        ({"a": {"b": 1}}, {}, "does not support the type dict"),
        (GeneralGraph("a", "b"), {"convention": "lingam"}, "always read with"),
    ],
)
def test_graph_raises_with_hint_when_input_is_invalid(obj, options, message):
    with pytest.raises(ga.GraphError, match=message):
        ga.graph(obj, **options)


def test_shd_accepts_graph_text_as_estimate():
    assert ga.graph("dag { a -> b -> c }").causal.shd("[a][b|a][c]") == 1
