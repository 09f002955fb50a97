"""Read the structure of a Bayesian network in XDSL, the XML format of GeNIe and SMILE."""

from graph_accessor.io.graph_formats.bayesian_networks import parse_parent_sets
from graph_accessor.io.graph_formats.xml_parsing import parse_xml
from graph_accessor.io.parsed_edges import ParsedEdgeList
from graph_accessor.utils.errors import GraphError


def read_xdsl(text: str) -> ParsedEdgeList:
    """Parse XDSL `text`. Each child of `<nodes>`, of any type, is a node labeled by its id."""
    root = parse_xml(text)
    if root.find("dynamic") is not None:
        raise GraphError(
            "the network is dynamic, and temporal arcs are not supported. Unroll it in GeNIe, or "
            "list its edges in a table with a lag column."
        )
    families = [
        (element.get("id", ""), element.findtext("parents", "").split())
        for element in root.findall("nodes/*")
    ]
    return parse_parent_sets([child for child, _ in families], families)
