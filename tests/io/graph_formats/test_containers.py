"""Graphs in plain dicts and lists, in memory and as JSON."""

import copy
import json

import networkx as nx
import pytest

import graph_accessor as ga
from tests.io.helpers import list_edge_tuples, read_text

PAIRS = [["a", "b"], ["c", "b"]]
NODES = ["a", "b", "c", "isolated"]
NODE_ELEMENTS = [{"data": {"id": node}} for node in NODES]
EDGE_ELEMENTS = [{"data": {"source": cause, "target": effect}} for cause, effect in PAIRS]
NETWORK = nx.DiGraph({"a": ["b"], "b": [], "c": ["b"], "isolated": []})


def build_records(*keys):
    return [dict(zip(keys, pair, strict=True)) for pair in PAIRS]


CONTAINERS_WITH_NODES = {
    "pairs": {"nodes": NODES, "edges": PAIRS},
    "source": {"nodes": [{"id": n} for n in NODES], "edges": build_records("source", "target")},
    "from": {"nodes": [{"name": n} for n in NODES], "edges": build_records("From", "To")},
    "serial": {
        "nodes": [{"id": index, "label": node} for index, node in enumerate(NODES, start=1)],
        "edges": [{"from": 1, "to": 2, "color": "red"}, {"from": 3, "to": 2}],
    },
    "index": {"nodes": [{"name": node} for node in NODES], "edges": [[0, 1], [2, 1]]},
    "nested": {"graph": {"nodes": {node: {} for node in NODES}, "edges": PAIRS}},
    "element-dict": {"nodes": NODE_ELEMENTS, "edges": EDGE_ELEMENTS},
    "element-list": NODE_ELEMENTS + EDGE_ELEMENTS,
    "node-link": nx.node_link_data(NETWORK),
    "cytoscape": nx.cytoscape_data(NETWORK),
    "children": nx.to_dict_of_lists(NETWORK),
}
CONTAINERS_WITHOUT_NODES = {
    "edges": {"edges": PAIRS},
    "records": build_records("cause", "effect"),
    "drawn-records": [
        {"source": cause, "target": effect, "label": cause, "color": cause}
        for cause, effect in PAIRS
    ],
    "edge-elements": EDGE_ELEMENTS,
    "columns": {"source": ["a", "c"], "target": ["b", "b"]},
    "list": [tuple(pair) for pair in PAIRS],
    "children-of-causes": {"a": ["b"], "c": ["b"]},
}
CONTAINERS = CONTAINERS_WITH_NODES | CONTAINERS_WITHOUT_NODES


@pytest.mark.parametrize("name", CONTAINERS)
def test_container_gives_same_graph_in_memory_and_as_json(tmp_path, name):
    container = copy.deepcopy(CONTAINERS[name])
    for graph in (ga.graph(container), read_text(tmp_path, json.dumps(container), "g.json")):
        assert sorted(graph.causal.directed_pairs()) == [("a", "b"), ("c", "b")]
        assert sorted(graph) == (NODES if name in CONTAINERS_WITH_NODES else NODES[:3])
    assert container == CONTAINERS[name]


@pytest.mark.parametrize(
    "container", [{1: [2]}, {"nodes": [1, 2], "edges": [[1, 2]]}, [{"from": 1, "to": 2}]]
)
def test_integer_labels_are_strings_only_in_json(container):
    assert list(ga.graph(container)) == [1, 2]
    assert list(ga.graph(json.dumps(container))) == ["1", "2"]


@pytest.mark.parametrize(
    ("container", "options"),
    [
        ({"edges": [["a", "b", 0.5]]}, {}),
        ({"edges": [["a", "b", {"weight": 0.5}]]}, {}),
        ({"edges": [{"from": "a", "to": "b", "beta": 0.5}]}, {"weight": "beta"}),
        ([{"u": "a", "v": "b", "weight": 0.5}], {"columns": {"cause": "u", "effect": "v"}}),
    ],
)
def test_graph_reads_weights_of_container(container, options):
    assert list_edge_tuples(ga.graph(container, **options)) == [("a", "b", 0.5)]


def test_two_way_pair_is_undirected_only_in_list_of_dicts():
    records = [{"from": "a", "to": "b"}, {"from": "b", "to": "a"}]
    assert ga.graph(records).causal.edges()["mark"].tolist() == ["---"]
    for container in ({"edges": records}, {"a": ["b"], "b": ["a"]}):
        assert ga.graph(container).causal.edges()["mark"].tolist() == ["<=>"]


def test_dict_of_estimates_stays_dict_of_named_graphs():
    estimates = {"a": [("a", "b")], "edges": [("b", "a")], "c": {"a": ["b"]}}
    assert ga.graph({"a": ["b"]}).causal.f1(estimates).to_dict() == {"a": 1, "edges": 0, "c": 1}


@pytest.mark.parametrize(
    ("container", "message"),
    [
        ({"nodes": ["a", "b"], "edges": [["a", "B"]]}, "'B'.*did you mean 'b'"),
        ({"nodes": ["a", "b"], "edges": [[0, 1]]}, "ends at 0"),
        ({"nodes": ["a", "a"], "edges": []}, "'a' twice"),
        ({"nodes": ["a", "b"], "edges": ["a -> b"]}, "not a valid edge"),
        ({"nodes": ["a", "b"], "arcs": [["a", "b"]]}, 'no "edges"'),
        ({"nodes": "ab", "edges": []}, "must be a list"),
        ({"edges": [{"u": "a", "v": "b"}]}, "source and target"),
        ({"edges": [["a", None]]}, "null"),
        ([{"from": "a", "to": "b"}, ["b", "c"]], "not a dict"),
        ({"a": [0, 1], "b": [0, 0]}, "children of each node"),
        ({"a": [0.5]}, "children of each node"),
        ({"y": [("x", -1)]}, "children of each node"),
        ({0: [0, 1], 1: [0, 0]}, "child twice"),
    ],
)
def test_container_raises_when_malformed_or_ambiguous(container, message):
    for source in (container, json.dumps(container)):
        with pytest.raises(ga.GraphError, match=message):
            ga.graph(source)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"a": ["b"], "a": ["c"]}', "key 'a' twice"),
        ('{"a": {"b": 1}, "b": {"a": 0}}', "not a graph"),
        ("[[0, 1], [0, 0]]", "not a graph"),
        ('[["", "-->"], ["<--", ""]]', "not a graph"),
    ],
)
def test_read_json_raises_when_ambiguous(text, message):
    with pytest.raises(ga.GraphError, match=message):
        ga.graph(text)


def test_read_json_accepts_markdown_fence():
    assert ga.graph('```json\n{"a": ["b"]}\n```\n').causal.directed_pairs() == [("a", "b")]


@pytest.mark.parametrize(("cause_key", "effect_key"), [("From", "To"), ("exposure", "outcome")])
def test_graph_reads_endpoint_keys_like_table_headers(cause_key, effect_key):
    document = {"nodes": ["a", "b"], "edges": [{effect_key: "b", cause_key: "a"}]}
    assert ga.graph(document).causal.directed_pairs() == [("a", "b")]
