"""Declared latents, selection nodes, MAGs and knowledge."""

import networkx as nx
import pytest

import graph_accessor as ga
from tests.io.helpers import assert_graphs_equal, get_edge_set, parse_edge_set, read_text

FORK = parse_edge_set("(u) --> a", "(u) --> b")
NETWORK = nx.DiGraph([("u", "a"), ("u", "b")])
nx.set_node_attributes(NETWORK, {"u": "no", "a": "yes"}, "observed")


@pytest.mark.parametrize(
    "text",
    [
        "Graph Nodes:\n(u);a;b\n\nGraph Edges:\n1. u --> a\n2. u --> b\n",
        "dag { u -> {a b} u [latent] a [exposure] }",
        'dag { u [pos="1,2",u] u -> a [latent] u -> b }',
        'digraph { u [observed="no"]; a [observed=yes]; u -> {a b} }',
        "digraph { a; b; node [observed=no]; u -> {a b} }",
        "\n".join(nx.generate_gml(NETWORK)),
        "\n".join(nx.generate_graphml(NETWORK)),
    ],
)
def test_read_puts_declared_latent_node_in_parentheses(tmp_path, text):
    for form in ("matrix", "table"):
        assert get_edge_set(read_text(tmp_path, text, "graph", form=form)) == FORK


def test_graph_accepts_nodes_with_either_latent_spelling_or_without_it():
    for nodes in (["b", "a"], ["b", "a", "u"], ["b", "a", "(u)"]):
        graph = ga.graph(NETWORK, nodes=nodes)
        assert list(graph) == ["b", "a", "(u)"]
        assert get_edge_set(graph) == FORK


@pytest.mark.parametrize(
    ("suffix", "expected_text"),
    [
        ("txt", "(u);a;b\n\nGraph Edges:\n1. u --> a"),
        ("dagitty", '"u" [latent]'),
        *((suffix, "(u)") for suffix in ("csv", "dot", "gml", "graphml")),
    ],
)
def test_write_preserves_latent_nodes(tmp_path, suffix, expected_text):
    path = tmp_path / f"graph.{suffix}"
    ga.graph(NETWORK).causal.write(path)
    assert expected_text in path.read_text()
    assert_graphs_equal(ga.read(path), ga.graph(NETWORK))


def test_write_neither_makes_tuple_label_latent_nor_merges_labels(tmp_path):
    for name in ("g.csv", "g.parquet", "g.dot"):
        ga.graph([((0, 1), "a")]).causal.write(tmp_path / name)
        assert list(ga.read(tmp_path / name)) == ["[0, 1]", "a"]
    with pytest.raises(ga.GraphError, match="look the same"):
        ga.graph([("(u)", "u")]).causal.write(tmp_path / "g.dagitty")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Graph Nodes:\na;[S1]\n\nGraph Edges:\n1. a --> S1\n", "selection node 'S1'"),
        ("dag { a -> S1 S1 [selected] }", "selection node 'S1'"),
        ("/knowledge\naddtemporal\n\n1 a b\n", r"ga\.Knowledge\.read"),
        ("// by hand\nrequiredirect\na b", r"ga\.Knowledge\.read"),
        ("mag { x -> y }", "'x' --> 'y' may be confounded.*kind='pag'.*kind='marks'"),
        ("pag { x -> y }", "may be confounded"),
        ("mag { x -- y }", "kind='marks'"),
    ],
)
def test_read_raises_for_selection_node_knowledge_or_ambiguous_mag(tmp_path, text, message):
    with pytest.raises(ga.GraphError, match=message):
        read_text(tmp_path, text, "graph.txt")


@pytest.mark.parametrize(
    ("text", "kind", "edges"),
    [
        ("mag { x -> y }", "marks", ["x --> y"]),
        ("mag { x -> y }", "pag", ["x o-o y"]),
        ("mag { a -> x <- b x -> y }", "pag", ["a o-> x", "b o-> x", "x --> y"]),
        ("mag { a <-> x -> y }", None, ["a <-> x", "x --> y"]),
        ("pag { a @-@ b x -> y }", None, ["a o-o b", "x --> y"]),
    ],
)
def test_read_converts_mag_according_to_kind(tmp_path, text, kind, edges):
    assert get_edge_set(read_text(tmp_path, text, "graph.txt", kind=kind)) == parse_edge_set(*edges)
