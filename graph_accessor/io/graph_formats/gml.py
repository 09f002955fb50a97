"""Read and write the Graph Modeling Language (GML), through networkx."""

import re
from pathlib import Path

lazy import networkx as nx

from graph_accessor.io.interop.networkx_graphs import build_output_network, parse_networkx_graph
from graph_accessor.io.parsed_edges import ParsedEdgeList
from graph_accessor.io.text import MAX_NESTING_DEPTH, build_syntax_error, write_lines
from graph_accessor.labeled.graph import Graph, LabeledGraph
from graph_accessor.utils.errors import GraphError

# It also matches strings and comments, so that brackets inside them are skipped.
_BRACKET = re.compile(r'"[^"]*"|#.*|[][]')


def _check_nesting_depth(text: str) -> None:
    """Raise GraphError if lists are nested too deeply for networkx's recursive parser."""
    depth = 0
    for match in _BRACKET.finditer(text):
        if match[0] == "[":
            depth += 1
        elif match[0] == "]":
            depth -= 1
        if depth > MAX_NESTING_DEPTH:
            raise build_syntax_error(
                text, match.start(), f"nests lists deeper than the limit of {MAX_NESTING_DEPTH}."
            )


def read_gml(text: str) -> ParsedEdgeList:
    """Parse GML `text`. A node's label is its `label`, or else igraph's `name`, or else its id."""
    _check_nesting_depth(text)
    try:
        network = nx.parse_gml(text, label=None)
    except (nx.NetworkXError, ValueError, TypeError, AttributeError, LookupError) as error:
        # networkx gives the location as "at (line, column)".
        problem = re.sub(r"at \((\d+), \d+\)", r"on line \1", str(error))
        raise GraphError(f"the GML is malformed or truncated: {problem}.") from None
    label_by_node = {
        node: str(attributes.get("label", attributes.get("name", node)))
        for node, attributes in network.nodes(data=True)
    }
    return parse_networkx_graph(network, label_by_node)


def write_gml(graph: LabeledGraph, weights: Graph | None, path: Path) -> None:
    """Write the graph of `to_networkx`."""
    lines = nx.generate_gml(build_output_network(graph, weights, "GML"))
    write_lines(map(_pad_mantissa, lines), path)


def _pad_mantissa(line: str) -> str:
    """Rewrite networkx's weight 1.E-05, which igraph cannot parse, as 1.0E-05."""
    return line.replace(".E", ".0E") if line.lstrip().startswith("weight ") else line
