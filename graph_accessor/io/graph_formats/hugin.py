"""Read the structure of a Bayesian network in Hugin's NET language.

A file is a sequence of blocks. Only their headers are parsed, not the probabilities::

    net { ... }
    discrete node child { ... }
    potential ( child | parent parent ) { ... }

Besides chance nodes ("node"), there are "decision", "utility" and "function" nodes.
"""

import re

from graph_accessor.io.graph_formats.bayesian_networks import ChildAndParents, parse_parent_sets
from graph_accessor.io.parsed_edges import ParsedEdgeList
from graph_accessor.io.text import build_syntax_error
from graph_accessor.utils.messages import format_value

_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\]|\\.)*+"|%.*')
_NODE_HEADER_PATTERN = (
    r"(?:(?:discrete|continuous)\s+)?"
    r"(?P<node_type>node|decision|utility|function)\s+(?P<name>[^\s{}]++)"
)
_POTENTIAL_HEADER_PATTERN = (
    r"potential\s*\(\s*(?P<child>[^\s|()]++)\s*(?:\|(?P<parents>[^|()]*))?\)"
)
_BLOCK = re.compile(
    rf"\s*+(?:net|{_NODE_HEADER_PATTERN}|{_POTENTIAL_HEADER_PATTERN})\s*\{{[^{{}}]*\}}\s*"
)


def read_hugin(text: str) -> ParsedEdgeList:
    """Parse NET `text`. Every chance node must have a potential, which detects truncation."""
    # Strings and comments become spaces, so that positions stay valid in `text` for errors.
    code = _STRING_OR_COMMENT.sub(lambda match: " " * len(match[0]), text)
    nodes = []
    position_by_chance_node = {}
    families: list[ChildAndParents] = []
    position = 0
    while position < len(code):
        block = _BLOCK.match(code, position)
        if block is None:
            next_token_position = len(code) - len(code[position:].lstrip())
            raise build_syntax_error(
                text,
                next_token_position,
                "does not start a complete net, node or potential block of Hugin. If the file is "
                "truncated, save it again. Classes and Pajek's .net files are not supported.",
            )
        if block["name"]:
            nodes.append(block["name"])
        if block["node_type"] == "node":
            position_by_chance_node[block["name"]] = block.start("name")
        if block["child"]:
            families.append((block["child"], (block["parents"] or "").split()))
        position = block.end()

    nodes_with_potential = {child for child, _ in families}
    for node, node_position in position_by_chance_node.items():
        if node not in nodes_with_potential:
            raise build_syntax_error(
                text,
                node_position,
                f"declares {format_value(node)}, which has no potential. If the file is "
                "truncated, save it again.",
            )
    return parse_parent_sets(nodes, families)
