"""Test doubles of pyAgrum, igraph and rustworkx graphs. tests/peers uses the real classes."""

from types import SimpleNamespace

import pytest

import graph_accessor as ga
from tests.io.helpers import create_test_double, get_edge_set, parse_edge_set


def create_pyagrum_graph(class_name, names, **methods):
    return create_test_double(
        f"pyagrum.pyagrumcpp.{class_name}",
        nodes=lambda: set(range(len(names))),
        hasName=lambda node_id: names[node_id] is not None,
        nameFromId=names.__getitem__,
        __iter__=lambda _: enumerate(names),
        **methods,
    )


def test_graph_reads_pyagrum_arcs_and_edges():
    pdag = create_pyagrum_graph("PDAG", "abcd", arcs=lambda: {(1, 0)}, edges=lambda: {(1, 2)})
    graph = ga.graph(create_test_double("pyagrum.pyagrumcpp.EssentialGraph", pdag=lambda: pdag))
    assert list(graph) == list("abcd")
    assert get_edge_set(graph) == parse_edge_set("b --> a", "b --- c")
    with pytest.raises(ga.GraphError, match="CliqueGraph is not supported"):
        ga.graph(create_pyagrum_graph("CliqueGraph", "ab"))


def test_graph_labels_unnamed_nodes_by_id():
    unnamed = create_pyagrum_graph("DiGraph", [None, None], arcs=lambda: {(1, 0)})
    assert ga.graph(unnamed).causal.directed_pairs() == [(1, 0)]
    assert ga.graph(unnamed, nodes=iter("ab")).causal.directed_pairs() == [("b", "a")]
    with pytest.raises(ga.GraphError, match="Give one label for each ID"):
        ga.graph(unnamed, nodes=list("abc"))


@pytest.mark.parametrize(("is_directed", "mark"), [(True, "-->"), (False, "---")])
def test_graph_reads_igraph_and_rustworkx(is_directed, mark):
    igraph_graph = create_test_double(
        "igraph.Graph",
        vs=[SimpleNamespace(attributes={"name": name}.copy) for name in "abc"],
        es=[SimpleNamespace(source=1, target=0, attributes={"weight": 0.5}.copy)],
        is_directed=lambda: is_directed,
    )
    # The indices of rustworkx have gaps after a node is removed.
    payload_by_index = {0: "a", 2: "b", 3: "c"}
    rustworkx_graph = create_test_double(
        "rustworkx.PyDiGraph" if is_directed else "rustworkx.PyGraph",
        node_indices=payload_by_index.keys,
        weighted_edge_list=lambda: [(2, 0, 0.5)],
        __getitem__=lambda _, index: payload_by_index[index],
    )
    for obj in (igraph_graph, rustworkx_graph):
        assert list(ga.graph(obj)) == list("abc")
        assert get_edge_set(ga.graph(obj)) == parse_edge_set(f"b {mark} a")
        assert ga.graph(obj, values="weight").loc["b", "a"] == 0.5
    payload_by_index[0] = {"name": "a"}
    with pytest.raises(ga.GraphError, match="Replace each payload with its label"):
        ga.graph(rustworkx_graph)
