"""Read and write the JSON of Cytoscape and Cytoscape.js.

`networkx.cytoscape_graph` reads only the dialect that networkx writes, so the reader converts the
elements to node-link JSON instead.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

lazy import networkx as nx

from graph_accessor.io.graph_formats.node_link import read_node_link
from graph_accessor.io.graph_formats.sif import parse_interaction_types
from graph_accessor.io.interop.networkx_graphs import build_output_network
from graph_accessor.io.parsed_edges import ParsedEdgeList
from graph_accessor.io.text import write_lines
from graph_accessor.labeled.edge_schema import find_endpoint_headers
from graph_accessor.labeled.graph import Graph, LabeledGraph


def is_element_list(items: object) -> bool:
    """Return whether `items` is a nonempty list that starts with a node or an edge of Cytoscape."""
    if not isinstance(items, list | tuple) or not items or not isinstance(items[0], Mapping):
        return False
    # A node or an edge of another schema may have an attribute "data" beside its identifiers.
    has_identifiers = "id" in items[0] or find_endpoint_headers(items[0]) is not None
    return isinstance(items[0].get("data"), Mapping) and not has_identifiers


def read_cytoscape(document: Mapping[str, Any]) -> ParsedEdgeList:
    """Parse a decoded JSON `document`, whose "elements" are one list or a dict of two.

    An edge is directed from its source to its target, unless the document has
    ``"directed": false`` or the edge's "interaction" gives another mark.
    """
    elements = document["elements"]
    if isinstance(elements, dict):
        elements = [*elements.get("nodes", ()), *elements.get("edges", ())]
    attributes_by_type = parse_interaction_types(
        element["data"].get("interaction") or "" for element in elements
    )
    nodes = []
    edges = []
    for element in elements:
        attributes = dict(element["data"])
        if "source" in attributes and "target" in attributes:
            implied_attributes = attributes_by_type[attributes.pop("interaction", None) or ""]
            endpoints = {"source": str(attributes["source"]), "target": str(attributes["target"])}
            edges.append(implied_attributes | attributes | endpoints)
        else:
            default_name = {"name": attributes.get("shared_name")}
            nodes.append(default_name | attributes | {"id": str(attributes["id"])})
    node_link = {
        "directed": document.get("directed", True),
        "graph": dict(document.get("data", {})),
        "edges": edges,
    }
    if nodes or not edges:
        node_link["nodes"] = nodes
    return read_node_link(node_link, is_text=True)


def write_cytoscape(graph: LabeledGraph, weights: Graph | None, path: Path) -> None:
    """Write the graph of `to_networkx`. In a lagged graph, the key of an edge is its lag."""
    network = build_output_network(graph, weights, "Cytoscape JSON", lambda _, lag: lag)
    # Cytoscape expects the graph attributes as an object, and networkx gives a list of pairs.
    document = nx.cytoscape_data(network) | {"data": network.graph}
    write_lines([json.dumps(document, ensure_ascii=False, indent=2)], path)
