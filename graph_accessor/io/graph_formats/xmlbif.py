"""Read the structure of a Bayesian network in XMLBIF, the XML version of BIF."""

from graph_accessor.io.graph_formats.bayesian_networks import ChildAndParents, parse_parent_sets
from graph_accessor.io.graph_formats.xml_parsing import parse_xml
from graph_accessor.io.parsed_edges import ParsedEdgeList
from graph_accessor.utils.errors import GraphError

# Older files use PROBABILITY instead of DEFINITION.
_FAMILY_TAGS = ("definition", "probability")


def read_xmlbif(text: str) -> ParsedEdgeList:
    """Parse XMLBIF `text`. Each DEFINITION has a child in FOR, and a GIVEN for each parent."""
    networks = list(parse_xml(text).iter("network"))
    if len(networks) != 1:
        raise GraphError(f"the file has {len(networks)} NETWORK elements. Save one network.")
    (network,) = networks
    nodes = [variable.findtext("name", "").strip() for variable in network.findall("variable")]
    families: list[ChildAndParents] = []
    for element in network:
        if element.tag in _FAMILY_TAGS:
            child = element.findtext("for", "").strip()
            parents = [(parent.text or "").strip() for parent in element.findall("given")]
            families.append((child, parents))
    return parse_parent_sets(nodes, families)
