"""Read bnlearn's model strings, such as ``[a][b|a][c|a:b]``: each node, then its parents."""

import re

from graph_accessor.io.parsed_edges import ParsedEdgeList, build_line_indexed_table
from graph_accessor.io.text import build_syntax_error
from graph_accessor.utils.messages import format_value

# R prints a string as [1] "...".
_R_OUTPUT_PREFIX = re.compile(r'\s*(?:\[1\] +(?="))?"?\s*')
_FAMILY = re.compile(r"\[(?P<node>[^][|:\n]+)(?:\|(?P<parents>[^][|]+))?\]\s*")


def read_modelstring(text: str) -> ParsedEdgeList:
    """Parse a model string. As in bnlearn, every parent must also be declared as a node."""
    prefix = _R_OUTPUT_PREFIX.match(text)
    position = prefix.end() if prefix else 0
    end = len(text.rstrip().removesuffix('"'))
    line_number = text.count("\n", 0, position) + 1
    position_by_node: dict[str, int] = {}
    edges = []
    # The loop runs at least once, so an empty string is an error.
    while position < end or not position_by_node:
        family = _FAMILY.match(text, position, end)
        if family is None or not family["node"].strip():
            raise build_syntax_error(
                text,
                position,
                "does not continue with a node such as [a] or [c|a:b]. If the file is truncated, "
                "save it again.",
            )
        node = family["node"].strip()
        if node in position_by_node:
            raise build_syntax_error(
                text, position, f"declares {format_value(node)} twice. Keep one."
            )
        position_by_node[node] = position
        if family["parents"]:
            edges += [
                (line_number, parent.strip(), node) for parent in family["parents"].split(":")
            ]
        line_number += family[0].count("\n")
        position = family.end()

    for _, parent, node in edges:
        if parent not in position_by_node:
            raise build_syntax_error(
                text,
                position_by_node[node],
                f"refers to the parent {format_value(parent)}, which is not declared as a node. "
                "Add it in its own brackets.",
            )
    return ParsedEdgeList(build_line_indexed_table(edges), list(position_by_node))
