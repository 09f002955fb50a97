"""Read the JSON in which Tetrad saves a graph."""

from collections.abc import Mapping
from typing import Any

from graph_accessor.io.declarations import raise_selection_error
from graph_accessor.io.edge_attributes import parse_edge_attributes
from graph_accessor.io.interop.lag_suffixes import infer_tetrad_convention
from graph_accessor.io.parsed_edges import ParsedEdgeList
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_labels

# The constants of two of Tetrad's Java enums, by ordinal. Only the supported node types are here.
_ENDPOINT_BY_ORDINAL = frozendict(enumerate(("TAIL", "ARROW", "CIRCLE", "STAR", "NULL")))
_NODE_TYPE_BY_ORDINAL = frozendict(enumerate(("MEASURED", "LATENT")))

_LEFT_SYMBOL_BY_ENDPOINT = frozendict(TAIL="-", ARROW="<", CIRCLE="o", STAR="*")
_RIGHT_SYMBOL_BY_ENDPOINT = frozendict(TAIL="-", ARROW=">", CIRCLE="o", STAR="*")


def _parse_enum(value: Any, name_by_ordinal: frozendict[int, str]) -> str:
    """Return the name of an enum constant, or "" for an unknown ordinal.

    `value` is the name itself or, in older files, an object such as ``{"ordinal": 1}``.
    """
    if isinstance(value, dict):
        return name_by_ordinal.get(value["ordinal"], "")
    return str(value)


def read_tetrad_json(document: Mapping[str, Any]) -> ParsedEdgeList:
    """Parse a decoded JSON `document` with the keys "nodes" and "edgesSet"."""
    nodes = document["nodes"]
    type_by_node = {
        node["name"]: _parse_enum(node.get("nodeType", "MEASURED"), _NODE_TYPE_BY_ORDINAL)
        for node in nodes
    }
    selection_nodes = [name for name, node_type in type_by_node.items() if node_type == "SELECTION"]
    if selection_nodes:
        raise_selection_error(selection_nodes)
    unsupported_nodes = [
        name
        for name, node_type in type_by_node.items()
        if node_type not in _NODE_TYPE_BY_ORDINAL.values()
    ]
    if unsupported_nodes:
        raise GraphError(
            f"{format_labels(unsupported_nodes)} is neither measured nor latent, but an error or "
            "selection node. Remove it in Tetrad."
        )

    edges = []
    for edge in document["edgesSet"]:
        left_endpoint = _parse_enum(edge["endpoint1"], _ENDPOINT_BY_ORDINAL)
        right_endpoint = _parse_enum(edge["endpoint2"], _ENDPOINT_BY_ORDINAL)
        if "NULL" in (left_endpoint, right_endpoint):
            continue  # a nonadjacent pair, listed for its bootstrap frequencies
        left_symbol = _LEFT_SYMBOL_BY_ENDPOINT[left_endpoint]
        right_symbol = _RIGHT_SYMBOL_BY_ENDPOINT[right_endpoint]
        attributes = {"mark": f"{left_symbol}-{right_symbol}"}
        edges.append((edge["node1"]["name"], edge["node2"]["name"], attributes))
    parsed_edges = parse_edge_attributes(edges, [node["name"] for node in nodes])
    return parsed_edges._replace(
        latent_nodes=[name for name, node_type in type_by_node.items() if node_type == "LATENT"],
        is_ancestral=document.get("pag") is True,
        default_convention=infer_tetrad_convention(type_by_node),
    )
