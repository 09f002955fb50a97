"""Convert graphs to and from networkx."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

lazy import networkx as nx

from graph_accessor.core.edge_array import EdgeArray
from graph_accessor.io.declarations import is_declared_latent
from graph_accessor.io.edge_attributes import parse_edge_attributes
from graph_accessor.io.label_text import labels_to_strings
from graph_accessor.io.parsed_edges import ParsedEdgeList
from graph_accessor.io.writable_edges import get_writable_edges, iter_edge_records, symmetrize_edges
from graph_accessor.labeled.graph import Graph, LabeledGraph

type KeyFunction = Callable[[int, int], int]


def parse_networkx_graph(network: Any, names: Mapping[Any, Any] | None = None) -> ParsedEdgeList:
    """Return the edges and latent nodes of `network`. `names` maps each node to its label."""
    names = names or {node: node for node in network}
    # networkx keeps the default values of GraphML's keys in graph attributes.
    edge_defaults = network.graph.get("edge_default")
    node_defaults = network.graph.get("node_default", {})
    edges = (
        (names[source], names[target], edge_defaults | attributes if edge_defaults else attributes)
        for source, target, attributes in network.edges(data=True)
    )
    nodes = [names[node] for node in network]
    parsed = parse_edge_attributes(
        edges, nodes, is_directed=network.is_directed(), graph_attributes=network.graph
    )
    latent_nodes = [
        names[node]
        for node, attributes in network.nodes(data=True)
        if is_declared_latent(node_defaults | attributes)
    ]
    return parsed._replace(latent_nodes=latent_nodes)


def graph_to_networkx(graph: LabeledGraph, weights: Graph | None) -> Any:
    """Return a DiGraph, or a MultiDiGraph for lags, with symmetric edges in both directions."""
    edges = get_writable_edges(graph, weights, "to_networkx")
    return _build_network(graph, edges, graph.nodes.tolist())


def build_output_network(
    graph: LabeledGraph, weights: Graph | None, format_name: str, get_key: KeyFunction | None = None
) -> Any:
    """Return the graph of `to_networkx` with string labels, for one of networkx's writers.

    In a lagged graph, `get_key(edge_index, lag)` returns the key of each edge. By default
    networkx numbers the edges of each pair from 0.
    """
    edges = get_writable_edges(graph, weights, format_name)
    return _build_network(graph, edges, labels_to_strings(graph.nodes, format_name), get_key)


def _build_network(
    graph: LabeledGraph,
    edges: EdgeArray,
    nodes: Sequence[Hashable],
    get_key: KeyFunction | None = None,
) -> Any:
    """Return the networkx graph of `edges`, in which node index i has the label `nodes[i]`."""
    is_lagged = graph.lags is not None
    network = nx.DiGraph() if graph.lags is None else nx.MultiDiGraph(max_lag=int(graph.lags.max()))
    network.add_nodes_from(nodes)
    edge_records = iter_edge_records(symmetrize_edges(edges), is_lagged)
    if is_lagged and get_key is not None:
        network.add_edges_from(
            (nodes[source], nodes[target], get_key(index, attributes["lag"]), attributes)
            for index, (source, target, attributes) in enumerate(edge_records)
        )
    else:
        network.add_edges_from(
            (nodes[source], nodes[target], attributes)
            for source, target, attributes in edge_records
        )
    return network
