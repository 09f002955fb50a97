"""Read edges that are written with arrows, without a header::

    smoking -> tar -> lung cancer
    genes <-> smoking; age

Unlike in dagitty, a name may contain spaces and hyphens, so statements are separated by line
breaks, ";" or ",". Text with dagitty's groups or attributes is read as the body of a dagitty graph.
"""

import re
from functools import cache

from graph_accessor.core import marks
from graph_accessor.io.graph_formats.dagitty import read_dagitty
from graph_accessor.io.parsed_edges import ParsedEdgeList, build_line_indexed_table
from graph_accessor.io.text import MAX_EDGES, NAME_CHARACTERS, build_line_error
from graph_accessor.labeled.edge_schema import parse_mark_code
from graph_accessor.utils.errors import GraphError

_STRING_PATTERN = r'"[^"\n]*+"'
# An arrow that starts or ends with a letter, or has only hyphens, could be part of a name unless
# it has whitespace on that side.
_ARROW_PATTERN = (
    r"<->|<=>|<-@|@->|@-@|@--|--@|<-[o+](?!\S)|<--?(?![->])|(?<![-<])--?>|[→←↔]"
    r"|(?<!\S)(?:[o+]->|(?:[-o]-[-o]|x-x|--)(?!\S))"
)
# The lookahead makes the search several times faster.
_TOKEN = re.compile(rf"""(?=[-<@+ox→←↔;,#"])({_STRING_PATTERN}|{_ARROW_PATTERN}|[;,]|(?<!\S)#.*)""")
_LIST_MARKER = re.compile(r"(?:[-*•]|\d++[.)])\s++(?![-<→←↔])")
_WORD_PATTERN = rf"[\w.](?:[{NAME_CHARACTERS}.'’/+%]|[-:](?=\w))*+"
_UNQUOTED_NAME = re.compile(rf"{_WORD_PATTERN}(?: {_WORD_PATTERN})*+|\({_WORD_PATTERN}\)")
# Such a word may be a weight or a lag.
_TRAILING_NUMBER = re.compile(r" [\d.]++(?:e-?\d++)?$")
_DAGITTY_SYMBOL = re.compile(rf"{_STRING_PATTERN}|(?<!\S)#.*|(?P<symbol>[\[{{])")

# The next three are for detecting the format.
_EDGE_LINE = re.compile(rf"""[{NAME_CHARACTERS}"'.)}}+%]\s*+(?:{_ARROW_PATTERN})\s*+[\w"'.({{]""")
# Without a space after each ";", the line may be the header of a table.
_DECLARATION_LINE = re.compile(
    rf"(?:(?:{_WORD_PATTERN}|{_STRING_PATTERN})"
    rf"(?:\s*+\[[^][]*+\]|={_STRING_PATTERN})?+\s*+(?:;\s++|;?$))++"
)
_NONEMPTY_LINE = re.compile(r"^[^\S\n]*+([^\s#].*)", re.MULTILINE)
_INSPECTED_EDGE_LINE_COUNT = 10


def is_arrow_list(text: str) -> bool:
    """Return whether `text` starts with edges, after any nodes, rather than with a table.

    The title or the corner cell of a table may have an arrow, but then most other lines have none.
    """
    if not any(symbol in text for symbol in "<>@→←↔") and not re.search(r"\s[-ox]-", text):
        return False
    edge_line_count = 0
    other_line_count = 0
    for match in _NONEMPTY_LINE.finditer(text):
        if _EDGE_LINE.search(match[1]):
            edge_line_count += 1
        elif not _DECLARATION_LINE.fullmatch(match[1]):
            other_line_count += 1
        if other_line_count > edge_line_count or edge_line_count == _INSPECTED_EDGE_LINE_COUNT:
            break
    return edge_line_count > other_line_count


def _parse_name(text: str, is_after_arrow: bool, is_before_arrow: bool) -> str:
    """Return the name in `text`, unless it may also be several names or a name and a number."""
    if len(text) > 2 and text[0] == text[-1] == '"' and text.count('"') == 2:
        return text[1:-1]
    if not text:
        raise GraphError("has an arrow without a name. If the file is truncated, save it again.")
    # A final period may end a sentence.
    if not _UNQUOTED_NAME.fullmatch(text) or text.endswith("."):
        raise GraphError(
            f"has {text!r} where a name is expected. Put a name with punctuation in double quotes, "
            "and start any other text with #."
        )
    if " " in text and is_after_arrow == is_before_arrow:
        raise GraphError(
            f"has {text!r}, which may be one name or several. Put one name in double quotes, "
            "separate several with ';', and start any other text with #."
        )
    if is_after_arrow and _TRAILING_NUMBER.search(text):
        raise GraphError(
            f"has {text!r}, whose number may be a weight. Put the name in double quotes, or write "
            "a table with the columns cause, effect and weight."
        )
    return text


class _LineParser:
    """A parser of lines.

    Attributes
    ----------
    nodes : dict of str to None
        The nodes, in the order in which they first occur.
    edges : list of tuple
        The line number, the cause, the effect and the mark.
    """

    def __init__(self) -> None:
        self.nodes: dict[str, None] = {}
        self.edges: list[tuple[int, str, str, str]] = []
        self._parse_name = cache(_parse_name)
        self._parse_mark = cache(lambda arrow: marks.MARK_STRINGS[parse_mark_code(arrow)])

    def parse_line(self, line_number: int, line: str) -> None:
        """Record the nodes and edges of a stripped `line`. The caller adds it to an error."""
        list_marker = _LIST_MARKER.match(line)
        parts = _TOKEN.split(line[list_marker.end() :] if list_marker else line)
        parts.append(";")
        name_text = ""
        previous_token = ";"
        cause = ""
        # The parts alternate between text and a token.
        for text, token in zip(parts[::2], parts[1::2], strict=True):
            name_text += text
            if token[0] == '"':
                name_text += token
                continue
            name_text = name_text.strip()
            is_after_arrow = previous_token[0] not in ";,#"
            is_before_arrow = token[0] not in ";,#"
            if name_text or is_after_arrow or is_before_arrow:
                if not (is_after_arrow or is_before_arrow) and "," in (previous_token, token):
                    raise GraphError("lists names with commas. Write each edge with its own arrow.")
                name = self._parse_name(name_text, is_after_arrow, is_before_arrow)
                self.nodes[name] = None
                if is_after_arrow:
                    self.edges.append((line_number, cause, name, self._parse_mark(previous_token)))
                cause = name
            name_text = ""
            previous_token = token
        if len(self.edges) > MAX_EDGES:
            raise GraphError(f"exceeds the limit of {MAX_EDGES:,} edges.")


def read_arrows(text: str) -> ParsedEdgeList:
    """Parse `text` with edges such as ``a -> b``. A name on its own is an isolated node."""
    has_bracket = "[" in text or "{" in text
    if has_bracket and any(match["symbol"] for match in _DAGITTY_SYMBOL.finditer(text)):
        return read_dagitty(text, requires_separators=True)
    parser = _LineParser()
    for line_number, line in enumerate(text.replace("\xa0", " ").split("\n"), start=1):
        try:
            parser.parse_line(line_number, line.strip())
        except GraphError as error:
            raise build_line_error(line_number, line, str(error)) from None
    return ParsedEdgeList(build_line_indexed_table(parser.edges, "mark"), list(parser.nodes))
