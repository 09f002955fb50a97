"""Lags in node labels, as DYNOTEARS and Tetrad write them."""

import json

import networkx as nx
import pytest

import graph_accessor as ga
from tests.io.helpers import list_edge_tuples, read_text


def test_dynotears_convention_converts_label_suffixes_to_lags(tmp_path):
    nodes = [f"{name}_lag{lag}" for lag in range(4) for name in ("a", "b_lag1")]
    network = nx.empty_graph(nodes, nx.DiGraph)
    network.add_weighted_edges_from([("a_lag2", "b_lag1_lag0", 0.5), ("a_lag1", "a_lag0", -1)])
    frame = nx.to_pandas_adjacency(network)
    frame.to_csv(tmp_path / "g.csv")
    for graph in (
        ga.graph(network, convention="dynotears", nodes=["b_lag1", "a"]),
        ga.graph(frame.to_numpy(), convention="dynotears", nodes=nodes),
        ga.read(tmp_path / "g.csv", convention="dynotears"),
    ):
        assert list_edge_tuples(graph) == [("a", "a", 1, -1), ("a", "b_lag1", 2, 0.5)]
        assert graph.shape == (2, 2, 4)
    for edge, message in ((("a", "b_lag0"), "nodes are 'a'"), (("a_lag0", "b_lag1"), "no lag k")):
        with pytest.raises(ga.GraphError, match=message):
            ga.graph([edge], convention="dynotears")


TETRAD_NODES = ["P", "Q", "P:1", "Q:1", "P:2", "Q:2"]
# Each edge at lag 0 or 1 is repeated one time step earlier, once with another mark.
TETRAD_EDGES = [
    "P:1 --> P",
    "P:2 --> P:1",
    "P --> Q",
    "P:1 o-o Q:1",
    "Q <-o P:2",
    "P <-> Q:1",
]
LAGGED_EDGES = {
    ("P", "-->", "P", 1),
    ("P", "-->", "Q", 0),
    ("P", "o->", "Q", 2),
    ("Q", "<->", "P", 1),
}


def build_tetrad_text(edges=TETRAD_EDGES, nodes=TETRAD_NODES):
    lines = "".join(f"{number}. {edge}\n" for number, edge in enumerate(edges, start=1))
    return f"Graph Nodes:\n{';'.join(nodes)}\n\nGraph Edges:\n{lines}\n[P, Q]\n"


def build_tetrad_json():
    endpoint_by_symbol = {"-": "TAIL", "o": "CIRCLE", "<": "ARROW", ">": "ARROW"}
    edges = [
        {
            "node1": {"name": first},
            "node2": {"name": second},
            "endpoint1": endpoint_by_symbol[mark[0]],
            "endpoint2": endpoint_by_symbol[mark[2]],
        }
        for first, mark, second in map(str.split, TETRAD_EDGES)
    ]
    nodes = [{"name": node} for node in TETRAD_NODES]
    return json.dumps({"graph": {"nodes": nodes, "edgesSet": edges}, "maxLag": 2})


def get_lagged_edge_set(graph):
    table = graph.causal.edges()[["cause", "mark", "effect", "lag"]]
    return set(table.itertuples(index=False, name=None))


@pytest.mark.parametrize(
    "text",
    [build_tetrad_text(), build_tetrad_json(), "\n".join(TETRAD_EDGES)],
    ids=["text", "json", "lines"],
)
def test_read_converts_tetrad_labels_to_lags_by_default(tmp_path, text):
    assert get_lagged_edge_set(read_text(tmp_path, text, "g.txt")) == LAGGED_EDGES
    assert ga.graph(text, nodes=["Q", "P", "R"]).shape == (3, 3, 3)
    assert ga.graph(text, nodes=TETRAD_NODES).shape == (2, 2, 3)
    assert len(ga.graph(text, convention="row-to-column").causal.edges()) == len(TETRAD_EDGES)


@pytest.mark.parametrize("name", ["g.dot", "g.csv"])
def test_read_converts_labels_to_lags_in_other_formats_only_with_convention(tmp_path, name):
    path = tmp_path / name
    ga.graph(build_tetrad_text(), convention="row-to-column").causal.write(path)
    assert list(ga.read(path)) == TETRAD_NODES
    assert get_lagged_edge_set(ga.read(path, convention="tetrad")) == LAGGED_EDGES


def test_graph_keeps_tetrad_labels_when_lag_zero_node_is_absent():
    assert list(ga.graph("chr1:100 --> gene")) == ["chr1:100", "gene"]
    graph = ga.graph("X:1 --> Y", convention="tetrad")
    assert get_lagged_edge_set(graph) == {("X", "-->", "Y", 1)}


def test_graph_keeps_latent_variable_of_tetrad_time_series():
    graph = ga.graph(build_tetrad_text(["L:1 --> P"], ["P", "(L)", "P:1", "(L:1)"]))
    assert get_lagged_edge_set(graph) == {("(L)", "-->", "P", 1)}


@pytest.mark.parametrize("edge", ["P --> Q:1", "P:1 o-o Q", "P --- Q:1"])
def test_graph_raises_when_tetrad_edge_does_not_point_forward_in_time(edge):
    text = build_tetrad_text([edge])
    with pytest.raises(ga.GraphError, match=r"forward in time.*convention='row-to-column'"):
        ga.graph(text)
    assert len(ga.graph(text, convention="row-to-column").causal.edges()) == 1


def test_graph_warns_when_tetrad_edge_has_no_copy_at_lag_zero():
    with pytest.warns(ga.GraphWarning, match="omitted P:2 --> Q:1:"):
        graph = ga.graph(build_tetrad_text(["P:2 --> Q:1", "Q:1 --> P"]))
    assert get_lagged_edge_set(graph) == {("Q", "-->", "P", 1)}


def test_graph_raises_when_matrix_has_no_tetrad_lags():
    with pytest.raises(ga.GraphError, match="requires nodes such as 'X' and 'X:1'"):
        ga.graph(ga.graph([("a", "b")]), convention="tetrad")
