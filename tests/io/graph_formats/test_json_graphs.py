"""Reading and writing node-link and Cytoscape JSON."""

import json

import networkx as nx

import graph_accessor as ga
from tests.io.helpers import get_edge_set, list_edge_tuples, parse_edge_set, read_text


def test_json_round_trips_through_networkx(tmp_path):
    network = nx.DiGraph([(1, 2, {"weight": 0.5}), (3, 2, {"weight": -2})])
    for document in (nx.node_link_data(network), nx.cytoscape_data(network)):
        graph = read_text(tmp_path, json.dumps(document), "g.json")
        assert list_edge_tuples(graph) == [("1", "2", 0.5), ("3", "2", -2)]

    path = tmp_path / "g.cyjs"
    graph.causal.write(path)
    restored_network = nx.cytoscape_graph(json.loads(path.read_text()))
    assert sorted(restored_network.edges(data="weight")) == list_edge_tuples(graph)


def test_read_cytoscape_returns_undirected_edges_when_document_is_undirected():
    network = nx.Graph([(1, 2, {"weight": 0.5}), (3, 2, {"weight": -2})])
    text = json.dumps(nx.cytoscape_data(network))
    assert get_edge_set(ga.graph(text)) == parse_edge_set("1 --- 2", "2 --- 3")
