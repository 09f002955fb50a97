"""Read the structure of a Bayesian network in the Bayesian Interchange Format (BIF).

A file is a sequence of blocks. Only their headers are parsed, not the probabilities::

    network name { ... }
    variable child { ... }
    probability ( child | parent, parent ) { ... }
"""

import re

from graph_accessor.io.parsed_edges import ParsedEdgeList, build_line_indexed_table
from graph_accessor.io.text import build_syntax_error
from graph_accessor.utils.messages import format_value

# State names may contain "/", so a comment starts only after whitespace, ";" or a brace.
_STRING_OR_COMMENT = re.compile(
    r'(?P<string>"[^"\n]*")|(?<![^\s;{}])(?://[^\n]*|/\*.*?\*/)', re.DOTALL
)
_BODY_TOKEN_PATTERN = r'"[^"\n]*"|[^{}]'
# The body may contain one level of nested braces.
_BLOCK = re.compile(
    r"(?P<keyword>network|variable|probability)\b(?P<header>[^{}]*+)"
    rf"\{{(?:{_BODY_TOKEN_PATTERN}|\{{(?:{_BODY_TOKEN_PATTERN})*+\}})*+\}}\s*",
    re.IGNORECASE,
)
_QUOTED_OR_BARE_NAME = re.compile(r'"([^"\n]+)"|([^\s"(),|]+)')


def _remove_comments(text: str) -> str:
    """Replace each comment by its line breaks, which preserves line numbers."""
    return _STRING_OR_COMMENT.sub(
        lambda match: match["string"] or "\n" * match[0].count("\n"), text
    )


def _parse_block(text: str, position: int) -> tuple[str, list[str], int]:
    """Return the lowercase keyword, the header's names and the end of the block at `position`."""
    block = _BLOCK.match(text, position)
    if block is not None:
        keyword = block["keyword"].lower()
        names = [quoted or bare for quoted, bare in _QUOTED_OR_BARE_NAME.findall(block["header"])]
        if keyword == "network" or len(names) == 1 or (keyword == "probability" and names):
            return keyword, names, block.end()
    raise build_syntax_error(
        text,
        position,
        "does not start a complete network, variable or probability block. If the file is "
        "truncated, save it again.",
    )


def read_bif(text: str) -> ParsedEdgeList:
    """Parse BIF `text`. Every variable must have both of its blocks, which detects truncation."""
    text = _remove_comments(text)
    # The values are unused: each dict is an ordered set of the variables that have such a block.
    variables_by_keyword: dict[str, dict[str, None]] = {"variable": {}, "probability": {}}
    last_position_by_name: dict[str, int] = {}
    edges = []
    position = len(text) - len(text.lstrip())
    line_number = 1 + text.count("\n", 0, position)
    while position < len(text):
        keyword, names, block_end = _parse_block(text, position)
        if keyword != "network":
            variable, *parents = names
            if variable in variables_by_keyword[keyword]:
                raise build_syntax_error(
                    text, position, f"is a second {keyword} block for {format_value(variable)}."
                )
            variables_by_keyword[keyword][variable] = None
            last_position_by_name.update(dict.fromkeys(names, position))
            edges += [(line_number, parent, variable) for parent in parents]
        line_number += text.count("\n", position, block_end)
        position = block_end

    if not last_position_by_name:
        raise build_syntax_error(
            text, position, "ends the file before any variable. Save it again."
        )
    for name, name_position in last_position_by_name.items():
        for keyword, variables in variables_by_keyword.items():
            if name not in variables:
                raise build_syntax_error(
                    text,
                    name_position,
                    f"refers to {format_value(name)}, which has no {keyword} block. If the file "
                    "is truncated, save it again.",
                )
    return ParsedEdgeList(build_line_indexed_table(edges), list(variables_by_keyword["variable"]))
