"""Read and write GraphML, through networkx."""

import re
import warnings
from pathlib import Path

lazy import networkx as nx

from graph_accessor.io.edge_attributes import resolve_node_labels
from graph_accessor.io.graph_formats.xml_parsing import check_no_xml_entities
from graph_accessor.io.interop.networkx_graphs import build_output_network, parse_networkx_graph
from graph_accessor.io.parsed_edges import ParsedEdgeList
from graph_accessor.io.text import build_syntax_error
from graph_accessor.labeled.graph import Graph, LabeledGraph
from graph_accessor.utils.errors import GraphError

# The root of Tetrad's XML for a graph, a Bayesian network or a structural equation model.
_TETRAD_ROOT = re.compile(
    r"\s*+(?:<\?xml[^>]*+>)?\s*+<(?:graph>\s*+<variables\b|bayesNet\b|semIm\b)"
)


def read_graphml(text: str) -> ParsedEdgeList:
    """Parse GraphML `text`, which must contain exactly one graph."""
    if _TETRAD_ROOT.match(text):
        raise GraphError(
            "the text is Tetrad's XML export, which is not supported. In Tetrad, save the graph as "
            "text, JSON or DOT."
        )
    check_no_xml_entities(text)
    # networkx would read only the first graph, and skip the edges of most nested ones.
    graph_tags = list(re.finditer(r"<graph[\s>/]", text))
    if len(graph_tags) > 1:
        raise build_syntax_error(
            text, graph_tags[1].start(), "starts a second or nested graph. Save one flat graph."
        )
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="networkx")
            network = nx.parse_graphml(text.lstrip(), force_multigraph=True)
    except (nx.NetworkXError, SyntaxError, ValueError, TypeError, LookupError) as error:
        raise GraphError(f"the GraphML is malformed or truncated: {error}.") from None
    # networkx turns a missing id, source or target into the node "None".
    if "None" in network and not re.search("[\"']None[\"']", text):
        raise GraphError(
            "a node has no id, or an edge has no source or target. Save the file again."
        )
    label_by_node = resolve_node_labels(dict(network.nodes(data=True)))
    return parse_networkx_graph(network, label_by_node)


def write_graphml(graph: LabeledGraph, weights: Graph | None, path: Path) -> None:
    """Write the graph of `to_networkx`."""
    # networkx writes the keys of a multigraph as edge ids, which must be unique in the file.
    network = build_output_network(graph, weights, "GraphML", lambda edge_index, _: edge_index)
    # Given a path, networkx would compress according to its suffix.
    with path.open("wb") as file:
        nx.write_graphml_xml(network, file, named_key_ids=True)
