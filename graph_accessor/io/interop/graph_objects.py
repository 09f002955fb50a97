"""List the edges of the graph classes of networkx, pgmpy, pyAgrum, igraph and rustworkx."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

import pandas as pd

from graph_accessor.io.edge_attributes import parse_edge_attributes
from graph_accessor.io.interop.networkx_graphs import parse_networkx_graph
from graph_accessor.io.interop.packages import is_from_package, is_instance_of
from graph_accessor.io.parsed_edges import ParsedEdgeList
from graph_accessor.labeled import labels
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_value


def parse_graph_object(obj: Any, user_nodes: Any) -> ParsedEdgeList | None:
    """Return the edges of `obj`, or None if it is not a graph of one of these libraries.

    `user_nodes` is the option `nodes`, which labels a graph whose nodes have only indices.
    """
    if is_from_package(obj, "networkx") and hasattr(obj, "is_directed"):
        if is_from_package(obj, "pgmpy"):
            return _parse_pgmpy_graph(obj)
        return parse_networkx_graph(obj)
    if is_from_package(obj, "pyagrum"):
        return _parse_pyagrum_object(obj, user_nodes)
    if is_from_package(obj, "igraph") and is_instance_of(obj, "Graph"):
        return _parse_igraph_graph(obj, user_nodes)
    if is_from_package(obj, "rustworkx") and is_instance_of(obj, "PyGraph", "PyDiGraph"):
        return _parse_rustworkx_graph(obj, user_nodes)
    return None


def _resolve_node_labels(
    node_ids: Sequence[int], names: Sequence[Any], user_nodes: Any
) -> dict[int, Hashable]:
    """Return the label of each of the sorted `node_ids`, whose `names` are None where absent.

    The nodes of a graph without names are labeled by `user_nodes`, or else by their IDs.
    """
    node_labels: Sequence[Hashable]
    if any(name is not None for name in names):
        node_labels = [
            node_id if name is None else name for node_id, name in zip(node_ids, names, strict=True)
        ]
    elif user_nodes is None:
        node_labels = node_ids
    else:
        node_labels = labels.validate_labels(user_nodes, "nodes=")
        if list(node_ids) != list(range(len(node_labels))):
            raise GraphError(
                f"nodes= has {len(node_labels):,} labels, but the IDs of the graph's "
                f"{len(node_ids):,} unnamed nodes are not range({len(node_labels)}). Give one "
                "label for each ID, or name the nodes in the graph."
            )
    return dict(zip(node_ids, node_labels, strict=True))


def _parse_indexed_edges(
    edges: Iterable[tuple[int, int, Mapping[Any, Any]]],
    label_by_id: Mapping[int, Hashable],
    *,
    is_directed: bool = True,
) -> ParsedEdgeList:
    """Return the edge list of `edges`, which are (source ID, target ID, attributes)."""
    labeled_edges = (
        (label_by_id[source], label_by_id[target], attributes)
        for source, target, attributes in edges
    )
    return parse_edge_attributes(labeled_edges, list(label_by_id.values()), is_directed=is_directed)


# ---- pgmpy


def _parse_pgmpy_graph(network: Any) -> ParsedEdgeList:
    """Return the edges of one of pgmpy's subclasses of a networkx graph."""
    if is_instance_of(network, "DynamicBayesianNetwork"):
        return _parse_dynamic_network(network)
    if network.is_multigraph() and not is_instance_of(network, "ADMG"):
        raise GraphError(
            f"pgmpy's {type(network).__name__} is not supported. Pass a list of its edges instead."
        )
    parsed = parse_networkx_graph(network)
    if is_instance_of(network, "AncestralBase"):
        # The attribute maps each of the two nodes to its endpoint: '-', '>' or 'o'.
        parsed.edges["marks"] = [
            _format_mark(endpoints[source], endpoints[target])
            for source, target, endpoints in network.edges(data="marks")
        ]
        return parsed._replace(is_ancestral=True)
    return parsed._replace(two_way="undirected") if is_instance_of(network, "PDAG") else parsed


def _format_mark(source_endpoint: str, target_endpoint: str) -> str:
    """Return the mark of an edge whose two endpoints are each '-', '>' or 'o'."""
    return f"{source_endpoint.replace('>', '<')}-{target_endpoint}"


def _parse_dynamic_network(network: Any) -> ParsedEdgeList:
    """Return the lagged edges of a pgmpy network whose nodes are (variable, time slice) pairs."""
    # A contemporaneous edge occurs in each time slice.
    links = dict.fromkeys(
        (source.node, target.node, target.time_slice - source.time_slice)
        for source, target in network.edges
    )
    variables = list(dict.fromkeys(dynamic_node.node for dynamic_node in network))
    edges = ((cause, effect, {"lag": lag}) for cause, effect, lag in links)
    return parse_edge_attributes(edges, variables)


# ---- pyAgrum


def _parse_pyagrum_object(obj: Any, user_nodes: Any) -> ParsedEdgeList:
    """Return the edges of a graph or a graphical model of pyAgrum."""
    if is_instance_of(obj, "CausalModel"):
        parsed = _parse_pyagrum_graph(obj.causalDAG(), user_nodes)
        return parsed._replace(latent_nodes=sorted(obj.latentVariablesNames()))
    if is_instance_of(obj, "MarkovBlanket"):
        return _parse_pyagrum_graph(obj.dag(), user_nodes)
    if is_instance_of(obj, "EssentialGraph"):
        # Its own nameFromId crashes if its network was garbage collected. The PDAG has the names.
        return _parse_pyagrum_graph(obj.pdag(), user_nodes)
    is_graph = is_instance_of(obj, "DAGmodel", "UGmodel", "DiGraph", "UndiGraph")
    # The nodes of a clique graph are sets of variables.
    if not is_graph or is_instance_of(obj, "CliqueGraph"):
        raise GraphError(
            f"pyAgrum's {type(obj).__name__} is not supported. Pass a BayesNet, a CausalModel, or "
            "a graph such as the result of learnDAG(), learnPDAG() or learnPAG()."
        )
    return _parse_pyagrum_graph(obj, user_nodes)


def _parse_pyagrum_graph(graph: Any, user_nodes: Any) -> ParsedEdgeList:
    """Return the arcs of `graph`, which are directed, and its edges, which are not."""
    node_ids = sorted(graph.nodes())
    names = [_get_pyagrum_name(graph, node_id) for node_id in node_ids]
    is_pag = is_instance_of(graph, "PAG")
    edges = []
    if hasattr(graph, "arcs"):
        edges += [(source, target, {"mark": "-->"}) for source, target in sorted(graph.arcs())]
    if hasattr(graph, "edges"):
        edges += [
            (source, target, {"mark": _get_pag_mark(graph, source, target) if is_pag else "---"})
            for source, target in sorted(graph.edges())
        ]
    parsed = _parse_indexed_edges(edges, _resolve_node_labels(node_ids, names, user_nodes))
    return parsed._replace(is_ancestral=is_pag)


def _get_pyagrum_name(graph: Any, node_id: int) -> Any:
    """Return the name of a node, or None if it has none."""
    if is_instance_of(graph, "GraphicalModel"):
        return graph.variable(node_id).name()
    return graph.nameFromId(node_id) if graph.hasName(node_id) else None


def _get_pag_mark(pag: Any, source: int, target: int) -> str:
    """Return the mark of the edge from `source` to `target` in a pyAgrum PAG."""
    # markAt returns the endpoint at its second argument: 0 (circle), 1 (tail) or 2 (arrowhead).
    endpoints = "o->"
    return _format_mark(
        endpoints[pag.markAt(target, source)], endpoints[pag.markAt(source, target)]
    )


# ---- igraph and rustworkx


def _parse_igraph_graph(graph: Any, user_nodes: Any) -> ParsedEdgeList:
    """Return the edges of an igraph graph, whose vertex attribute "name" holds the labels."""
    names = [vertex.attributes().get("name") for vertex in graph.vs]
    label_by_id = _resolve_node_labels(range(len(names)), names, user_nodes)
    edges = ((edge.source, edge.target, edge.attributes()) for edge in graph.es)
    return _parse_indexed_edges(edges, label_by_id, is_directed=graph.is_directed())


def _parse_rustworkx_graph(graph: Any, user_nodes: Any) -> ParsedEdgeList:
    """Return the edges of a rustworkx graph, whose node payloads are the labels."""
    node_ids = sorted(graph.node_indices())
    payloads = [graph[node_id] for node_id in node_ids]
    for payload in payloads:
        if not pd.api.types.is_hashable(payload):
            raise GraphError(
                f"the node payload {format_value(payload)} is not hashable, so it cannot be a "
                "label. Replace each payload with its label: graph[index] = label."
            )
    edges = (
        (source, target, _payload_to_attributes(payload))
        for source, target, payload in graph.weighted_edge_list()
    )
    label_by_id = _resolve_node_labels(node_ids, payloads, user_nodes)
    return _parse_indexed_edges(edges, label_by_id, is_directed=is_instance_of(graph, "PyDiGraph"))


def _payload_to_attributes(payload: Any) -> Mapping[Any, Any]:
    """Return the payload of a rustworkx edge as attributes. A number is the weight."""
    if isinstance(payload, Mapping):
        return payload
    return {"weight" if isinstance(payload, Real) else "payload": payload}
