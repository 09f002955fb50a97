"""Read and write Mermaid flowcharts::

    flowchart LR
        A[Smoking] --> B[Tar] -->|weight=0.5| C
        A & B <--> D

The label of a node is its text, or else its ID. The ends of a link give the mark, and its stroke
(normal, dotted or thick) has no meaning. The flowchart may be in a fenced block of a Markdown file.
"""

import html
import re
import sys
from collections.abc import Iterator
from functools import cache

from graph_accessor.core import marks
from graph_accessor.io.edge_attributes import parse_edge_attributes
from graph_accessor.io.label_text import labels_to_strings
from graph_accessor.io.parsed_edges import ParsedEdgeList
from graph_accessor.io.text import MAX_EDGES, MAX_NESTING_DEPTH, NAME_CHARACTERS, build_syntax_error
from graph_accessor.io.writable_edges import (
    get_writable_edges,
    iter_edge_records,
    split_compound_marks,
)
from graph_accessor.labeled.edge_schema import UNKNOWN_MARK_CODE, parse_mark_code
from graph_accessor.labeled.graph import Graph, LabeledGraph
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_value

_FENCE = re.compile(r"^[ \t]*+(?P<fence>`{3,}+|~{3,}+)[ \t]*mermaid\b.*", re.MULTILINE)
# Whitespace, comments, and directives such as %%{init: ...}%%, which may span lines.
_BLANK_PATTERN = r"(?:[\s;]++|%%\{(?:[^%]|%(?!%))*+%%|%%.*+)*+"
_FRONT_MATTER_PATTERN = r"\s*+(?:---[ \t]*\n(?s:.*?)\n[ \t]*---)?+"
_HEADER = re.compile(
    rf"{_FRONT_MATTER_PATTERN}{_BLANK_PATTERN}(?P<keyword>flowchart(?:-elk)?|graph)"
    r"(?:[^\S\n]++(?P<direction>TB|TD|BT|LR|RL|BR|[<>^v]))?[^\S\n]*+(?=[;\n]|%%|\Z)"
)
# A comment that preserves a maximum lag without edges.
_MAX_LAG_COMMENT = re.compile(r"%% max_lag=(\d+)")

# A statement that declares no node or link. The lookahead excludes a node with a keyword's name.
_KEYWORD_STATEMENT_PATTERN = (
    r"(?P<end>end)(?=[^\S\n]*+(?:[;\n]|%%|\Z))"
    r'|(?P<subgraph>subgraph)(?![^\s;])[^\S\n]*+(?P<id>[^\s;["]*+)(?:"[^"]*+"|[^\n;"])*+'
    r"|(?:style|linkStyle|classDef|class|click|direction)[^\S\n]++(?=\w\w|[^-=~<&ox]|[ox][^-=])"
    r'(?:"[^"]*+"|[^\n;"])*+'
    r"|acc(?:Title|Descr)\s*+:.*|accDescr\s*+\{[^}]*+\}"
)
_STATEMENT_START = re.compile(rf"{_BLANK_PATTERN}(?P<keyword>{_KEYWORD_STATEMENT_PATTERN})?+")
_ID_PATTERN = rf"(?:[{NAME_CHARACTERS}!#$'*+.?/]++|-(?=\w)|(?<=\w)[&:](?=\w))++"
# Every shape is text between runs of brackets, as in [a], ((a)), [(a)], {{a}}, [/a/] and >a].
_SHAPE_PATTERN = (
    r'(?P<opening>[\[({>][\[({]{0,2}+[/\\]?+)[^\S\n]*+(?:"(?P<quoted>[^"]*+)"[^\S\n]*+[/\\]?+'
    r'|(?P<unquoted>[^][(){}"\n]*+))(?P<closing>[])}]{1,3}+)'
)
_NODE = re.compile(
    rf"(?P<id>{_ID_PATTERN})(?:{_SHAPE_PATTERN})?+(?::::\w++(?:-\w++)*+)?+"
    r'(?:@\{(?P<properties>(?:"[^"]*+"|[^"}])*+)\})?+'
    r"[^\S\n]*+(?:(?P<ampersand>&)\s*+|(?P<terminator>[;\n]|(?=%%)|\Z))?+"
)
_LABEL_PROPERTY = re.compile(r"""\blabel\s*:\s*(?:"([^"]*)"|'([^']*)'|([^,\n]*))""")
_LINK = re.compile(
    r"\s*+(?:(?P<id>\w++)@)?+(?:(?P<invisible>~{3,}+)|(?P<tail>[<ox]?)(?:"
    r"(?P<line>--+[->ox]|==+[=>ox]|-?\.++-[>ox]?)"
    # The text may interrupt the line, as in "-- text -->".
    r'|(?:--|==|-\.)(?P<inner_text>[^\S\n]*+"[^"]*+"[^\S\n]*+|(?:(?!--|==|\.-)[^\n])++)'
    r"(?P<line_end>--+[->ox]|==+[=>ox]|\.-[>ox]?)"
    r'))\s*+(?:\|(?P<text>"[^"]*+"|[^|\n]*+)\|\s*+)?+'
)
# The most common statement: one arrow between two nodes, and then a line that starts with a node.
_SIMPLE_NODE_PATTERN = r"(\w++)(?:\[(\w++(?: \w++)*+)\])?+"
_SIMPLE_EDGE = re.compile(
    rf"\s*+{_SIMPLE_NODE_PATTERN} ?--> ?{_SIMPLE_NODE_PATTERN}\n(?=\s*+\w++(?!@))"
)
_CLOSING_BY_OPENING = str.maketrans("[({>", "])}]", "/\\")
_LINE_BREAK = re.compile(r"[^\S\n]*+(?:<br\s*+/?>|\n)\s*+", re.IGNORECASE)
# Mermaid writes an entity as #quot; or #34;, and also passes HTML's own to the browser.
_ENTITY = re.compile(r"(?:&#|[&#])(?:(?P<code>[0-9]{1,7})|(?P<name>[A-Za-z]\w*+));")
_ASSIGNMENT = re.compile(r"(mark|weight|lag)=([^\s,]+)")
_ASSIGNMENT_LIST = re.compile(rf"{_ASSIGNMENT.pattern}(?:, *{_ASSIGNMENT.pattern})*")
# Mermaid renders a label as Markdown and HTML, so ASCII punctuation is safe only inside a word.
# It also reads "direction LR" as a statement, even between quotes.
_UNSAFE_CHARACTER = re.compile(
    r"(?<![^\W_])[ _.-]|[ _.-](?![^\W_])|(?<=direction) |[^\S ]|[!-,/:-@\[-^`{-~]"
)
# Mermaid draws the ends of these as they are written. The text of any other link states its mark.
_DRAWN_MARKS = frozenset({"-->", "---", "<->", "o-o", "--o", "x-x"})


def is_flowchart(text: str) -> bool:
    """Return whether `text` starts with the header of a flowchart, or has a ```mermaid block."""
    header = _HEADER.match(text)
    # The word "graph" alone may be the title or the first column of a table.
    if header and (header["direction"] or header["keyword"] != "graph"):
        return True
    return "mermaid" in text and bool(_FENCE.search(text))


def _find_diagram(text: str) -> tuple[int, int]:
    """Return the start and the end of the only ```mermaid block, or else those of `text`."""
    fence = _FENCE.search(text) if "mermaid" in text else None
    if fence is None:
        return 0, len(text)
    closing_fence = re.compile(rf"^[ \t]*{fence['fence']}", re.MULTILINE).search(text, fence.end())
    if closing_fence is None:
        raise build_syntax_error(
            text, len(text), f"ends the file before the closing {fence['fence']}. Save it again."
        )
    if second_fence := _FENCE.search(text, closing_fence.start()):
        raise build_syntax_error(
            text, second_fence.end(), "starts a second diagram. Save each one in its own file."
        )
    return fence.end(), closing_fence.start()


def _decode_entity(match: re.Match[str]) -> str:
    if match["code"]:
        code = int(match["code"])
        return chr(code) if code <= sys.maxunicode else match[0]
    entity = f"&{match['name']};"
    character = html.unescape(entity)
    return match[0] if character.endswith(";") and len(character) > 1 else character


def _decode_text(text: str) -> str:
    """Return the text of a node or a link on one line, without Markdown's backticks or entities."""
    text = text.strip()
    if len(text) > 1 and text[0] == text[-1] == "`":
        text = text[1:-1].strip()
    if "<" in text or "\n" in text:
        text = _LINE_BREAK.sub(" ", text)
    return _ENTITY.sub(_decode_entity, text) if ";" in text else text


def _parse_label(
    opening: str | None,
    quoted: str | None,
    unquoted: str | None,
    closing: str | None,
    properties: str | None,
) -> str:
    """Return the label of a node, or "" if it has none. The arguments are groups of `_NODE`."""
    text = quoted or unquoted or ""
    if opening and closing:
        if opening.translate(_CLOSING_BY_OPENING) != closing[::-1]:
            raise GraphError(
                'has unbalanced brackets. Write a name that contains punctuation as id["name"].'
            )
        if unquoted and opening[-1] in "/\\":
            text = unquoted.rstrip("/\\")
    if properties and (label_property := _LABEL_PROPERTY.search(properties)):
        text = "".join(label_property.groups(""))
    return _decode_text(text)


def _parse_link_attributes(tail: str, line_end: str, raw_text: str | None) -> frozendict[str, str]:
    """Return the edge attributes of a link, whose first character is `tail` or else its line."""
    head = line_end[-1] if line_end[-1] in ">ox" else "-"
    mark = f"{tail or '-'}-{head}"
    if mark not in marks.CODE_BY_STRING:
        raise GraphError(
            "has a cross at only one end of a link, which is not an edge mark. Write -->, or "
            "-->|-| for an inhibition."
        )
    attributes = {} if mark == "-->" else {"mark": mark}
    text = _decode_text((raw_text or "").strip().strip('"'))
    if _ASSIGNMENT_LIST.fullmatch(text):
        attributes.update(_ASSIGNMENT.findall(text))
    elif marks.NONE < parse_mark_code(text) < UNKNOWN_MARK_CODE:
        attributes["mark"] = text
    elif text:
        attributes["label"] = text
    return frozendict(attributes)


class _FlowchartParser:
    """A parser of the statements in `text[position:]`.

    Attributes
    ----------
    label_by_id : dict of str to str
        The label of each node, in the order in which nodes first occur.
    edges : list of tuple
        The ID of the cause, the ID of the effect, and the attributes.
    link_ids, subgraph_ids : set of str
        The IDs that name no node.
    """

    def __init__(self, text: str, position: int) -> None:
        self.text = text
        self.position = position
        self.label_by_id: dict[str, str] = {}
        self.edges: list[tuple[str, str, frozendict[str, str]]] = []
        self.link_ids: set[str] = set()
        self.subgraph_ids: set[str] = set()
        self._parse_label = cache(_parse_label)
        self._parse_link_attributes = cache(_parse_link_attributes)

    def _build_error(self, problem: str) -> GraphError:
        return build_syntax_error(self.text, self.position, problem)

    def parse_statements(self) -> None:
        """Parse the rest of the text. A subgraph only groups the nodes in the drawing."""
        depth = 0
        while True:
            self._parse_simple_edges()
            statement = _STATEMENT_START.match(self.text, self.position)
            assert statement is not None  # The pattern matches the empty string.
            self.position = statement.end()
            if statement["keyword"] is None:
                if self.position == len(self.text):
                    break
                self._parse_chain()
                continue
            if statement["subgraph"]:
                self.subgraph_ids.add(statement["id"])
                depth += 1
            elif statement["end"]:
                depth -= 1
            if depth < 0:
                raise self._build_error("has 'end' without a subgraph. Remove it.")
            if depth > MAX_NESTING_DEPTH:
                raise self._build_error(
                    f"nests subgraphs deeper than the limit of {MAX_NESTING_DEPTH}. Flatten them."
                )
        if depth:
            raise self._build_error("ends the diagram before a subgraph's 'end'. Save it again.")

    def _parse_simple_edges(self) -> None:
        """Parse any statements such as ``a[text] --> b``, several times faster than a chain."""
        attributes: frozendict[str, str] = frozendict()
        label_by_id = self.label_by_id
        while len(self.edges) < MAX_EDGES and (
            edge := _SIMPLE_EDGE.match(self.text, self.position)
        ):
            cause, cause_label, effect, effect_label = edge.groups()
            label_by_id[cause] = cause_label or label_by_id.get(cause, cause)
            label_by_id[effect] = effect_label or label_by_id.get(effect, effect)
            self.edges.append((cause, effect, attributes))
            self.position = edge.end()

    def _parse_chain(self) -> None:
        """Parse groups of nodes with a link between each two, such as ``a & b --> c --> d``."""
        causes, is_terminated = self._parse_node_group()
        while True:
            link = _LINK.match(self.text, self.position)
            # A link may start the next line, but there the x of "x-->y" is a node, not a cross.
            if is_terminated and (link is None or link["tail"] in ("o", "x")):
                return
            if link is None:
                raise self._build_error(
                    "does not continue with a link such as -->. Write a name that contains "
                    'punctuation or spaces as id["name"].'
                )
            link_id, invisible, tail, line, inner_text, line_end, text = link.groups()
            if link_id:
                self.link_ids.add(link_id)
            self.position = link.end()
            effects, is_terminated = self._parse_node_group()
            if not invisible:
                try:
                    attributes = self._parse_link_attributes(
                        tail, line or line_end, text or inner_text
                    )
                except GraphError as error:
                    raise build_syntax_error(self.text, link.end(), str(error)) from None
                if len(self.edges) + len(causes) * len(effects) > MAX_EDGES:
                    raise self._build_error(f"exceeds the limit of {MAX_EDGES:,} edges.")
                for cause in causes:
                    for effect in effects:
                        self.edges.append((cause, effect, attributes))
            causes = effects

    def _parse_node_group(self) -> tuple[list[str], bool]:
        """Parse nodes joined by "&". Return their IDs, and whether a statement may end there."""
        node_ids = []
        while True:
            node = _NODE.match(self.text, self.position)
            if node is None:
                raise self._build_error(
                    'lacks a node such as id or id["name"]. If the file is truncated, save it '
                    "again."
                )
            node_id, opening, quoted, unquoted, closing, properties, ampersand, terminator = (
                node.groups()
            )
            label = ""
            if opening or properties:
                try:
                    label = self._parse_label(opening, quoted, unquoted, closing, properties)
                except GraphError as error:
                    raise self._build_error(str(error)) from None
            if label:  # As in Mermaid, the last text of an ID applies.
                self.label_by_id[node_id] = label
            elif node_id not in self.label_by_id:
                self.label_by_id[node_id] = node_id
            node_ids.append(node_id)
            self.position = node.end()
            if not ampersand:
                return node_ids, terminator is not None


def read_mermaid(text: str) -> ParsedEdgeList:
    """Parse the flowchart in `text`. The text of a link is the edge attribute `label`."""
    start, end = _find_diagram(text)
    text = text[:end]
    header = _HEADER.match(text, start)
    if header is None:
        raise build_syntax_error(
            text,
            end - len(text[start:].lstrip()),
            "does not start a Mermaid flowchart. Write a header such as 'flowchart LR'.",
        )
    parser = _FlowchartParser(text, header.end())
    parser.parse_statements()
    label_by_id = parser.label_by_id
    # A statement that names a link or a subgraph only sets its style or its position.
    for other_id in parser.link_ids | parser.subgraph_ids:
        label_by_id.pop(other_id, None)
    try:
        edges = [
            (label_by_id[cause], label_by_id[effect], attributes)
            for cause, effect, attributes in parser.edges
        ]
    except KeyError as error:
        raise GraphError(
            f"a link ends at {format_value(error.args[0])}, which is a subgraph or a link. Link "
            "the nodes themselves."
        ) from None
    max_lag = _MAX_LAG_COMMENT.search(text, start)
    return parse_edge_attributes(
        edges,
        list(label_by_id.values()),
        graph_attributes={"max_lag": max_lag[1] if max_lag else None},
    )


def _escape_text(text: str) -> str:
    return _UNSAFE_CHARACTER.sub(lambda match: f"#{ord(match[0])};", text)


def generate_mermaid_lines(graph: LabeledGraph, weights: Graph | None) -> Iterator[str]:
    """Yield the lines of a flowchart, in which the text of a link holds its weight and its lag."""
    edges = split_compound_marks(get_writable_edges(graph, weights, "Mermaid"))
    labels = labels_to_strings(graph.nodes, "Mermaid")
    yield "flowchart LR"
    if graph.lags is not None:
        yield f"    %% max_lag={graph.lags.max()}"
    for index, label in enumerate(labels):
        yield f'    n{index}["{_escape_text(label)}"]'
    for source, target, attributes in iter_edge_records(edges, graph.lags is not None):
        mark = attributes["mark"]
        link = f"{mark[0].strip('-')}--{mark[2]}"
        if mark in _DRAWN_MARKS:
            del attributes["mark"]
        if attributes:
            text = ", ".join(f"{name}={value}" for name, value in attributes.items())
            link += f'|"{text.replace("<", "#60;").replace(">", "#62;")}"|'
        yield f"    n{source} {link} n{target}"
