"""Read and write the graph syntax of dagitty.

The parser accepts this grammar, in which ";" and "," may separate statements and attributes::

    graph      = ["strict"] graph_type [name] group | statement*
    group      = "{" statement* "}"
    statement  = operand "=" name | operand (edge_operator operand)* attributes
    operand    = name | group
    attributes = ("[" (name ["=" name])* "]")*

An edge operator connects every node of its left operand to every node of its right one.
"""

import re
from collections.abc import Iterator

import numpy as np

from graph_accessor.core import marks
from graph_accessor.io.declarations import raise_selection_error, split_latent_labels
from graph_accessor.io.label_text import quote_string
from graph_accessor.io.parsed_edges import ParsedEdgeList, build_line_indexed_table
from graph_accessor.io.text import (
    MAX_EDGES,
    MAX_NESTING_DEPTH,
    build_syntax_error,
    build_unquoted_name_error,
)
from graph_accessor.io.writable_edges import (
    get_writable_edges,
    iter_edge_records,
    split_compound_marks,
)
from graph_accessor.labeled.graph import Graph, LabeledGraph
from graph_accessor.utils.errors import GraphError

# The tokenizer tries these in order, so longer operators precede their prefixes.
_MARK_BY_OPERATOR = {
    "@->": "o->",
    "<-@": "<-o",
    "<->": "<->",
    "@-@": "o-o",
    "--@": "--o",
    "@--": "o--",
    "->": "-->",
    "<-": "<--",
    "--": "---",
}
_OPERATOR_BY_MARK = {mark: operator for operator, mark in _MARK_BY_OPERATOR.items()}
_GRAPH_TYPES = ("dag", "pdag", "mag", "pag", "graph", "digraph")
_LATENT_ATTRIBUTES = frozenset({"latent", "l", "unobserved", "u"})
_SELECTION_ATTRIBUTES = frozenset({"selected", "s"})
_HEADER = re.compile(
    rf'\s*+(?:strict\s++)?(?:{"|".join(_GRAPH_TYPES)})\b\s*+(?:"[^"]*+"|[\w.-]++)?\s*+\{{',
    re.IGNORECASE,
)
_TOKEN = re.compile(
    rf"\s*+(?:(?P<operator>{'|'.join(_MARK_BY_OPERATOR)})"
    r"|(?P<word>(?:-?[\d.]++[eE][-+]\d++(?![\w.])|-?[\w.]++)(?!-[\w.]))"
    # dagitty would split HDL-C into the nodes HDL and -C.
    r"|(?P<hyphenated>-?[\w.]++(?:-[\w.]++)++)"
    r'|"(?P<string>(?:\\"|[^"\n])*+)"'
    r"|(?P<punctuation>[][{}=;,])|(?P<end>\Z)|(?P<invalid>.))"
)
# A label with a backslash at its end or before a quote, and two words that dagitty reserves even
# in quotes.
_UNWRITABLE_LABEL_PATTERN = r'\\$|\\"|^(?:graph|node)$'


class _DagittyParser:
    """A recursive-descent parser with one token of lookahead.

    Attributes
    ----------
    attributes_by_node : dict of str to set of str
        The names of the attributes of each node, in the order in which nodes first occur.
    edges : list of tuple
        The line number, the cause, the effect, the mark and the text of `beta` or None.
    token_type : str
        The type of the current token: "name", "operator", "end", "invalid", or the punctuation
        character itself.
    token_text : str
        Its text, without quotes.
    position, line_number : int
        Its offset in `text`, and its line.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        self.attributes_by_node: dict[str, set[str]] = {}
        self.edges: list[tuple[int, str, str, str, str | None]] = []
        self.token_type = ""
        self.token_text = ""
        self.position = 0
        self.line_number = 1
        self._token_matches = _TOKEN.finditer(text)
        self._consume_token()

    def _consume_token(self) -> str:
        """Advance to the next token, and return the text of the one that was current."""
        consumed_text = self.token_text
        match = next(self._token_matches)
        group_name = match.lastgroup or ""
        token_start = match.start(group_name)
        self.line_number += self.text.count("\n", self.position, token_start)
        self.position = token_start
        self.token_text = match[group_name]
        if group_name == "word":
            self.token_type = "name"
        elif group_name == "string":
            self.token_type = "name"
            self.token_text = self.token_text.replace('\\"', '"')
        elif group_name == "hyphenated":
            raise build_unquoted_name_error(self.text, token_start, self.token_text)
        elif group_name == "punctuation":
            self.token_type = self.token_text
        else:
            self.token_type = group_name
        return consumed_text

    def _skip_token(self, *token_types: str) -> bool:
        """Consume the current token if it has one of `token_types`, and return whether it did."""
        if self.token_type not in token_types:
            return False
        self._consume_token()
        return True

    def _require_token(self, token_type: str, description: str) -> str:
        """Consume and return a nonempty token of `token_type`, or raise with its `description`."""
        if self.token_type != token_type or not self.token_text:
            actual = "ends the file" if self.token_type == "end" else f"has {self.token_text!r}"
            raise self._build_error(
                f"{actual} where dagitty expects {description}. Quote a name that contains "
                "punctuation or spaces. If the file is truncated, save it again."
            )
        return self._consume_token()

    def _build_error(self, problem: str) -> GraphError:
        return build_syntax_error(self.text, self.position, problem)

    def parse_graph(self) -> str:
        """Parse the whole text, and return its graph type in lowercase, such as "dag"."""
        if self.token_text.lower() == "strict":
            self._consume_token()
        graph_type = self._consume_token().lower()
        self._skip_token("name")
        self._parse_group(depth=1)
        if self.token_type != "end":
            raise self._build_error("has text after the end of the graph. Remove it.")
        return graph_type

    def parse_body(self, requires_separators: bool) -> None:
        """Parse the whole text as statements without a header. As in dagitty, it needs an edge."""
        while self.token_type != "end":
            if self.token_type in (";", ","):
                self._consume_token()
                continue
            self._parse_statement(depth=1)
            if requires_separators and self.token_type == "name" and self._follows_word():
                raise self._build_error(
                    "has two words that may be one name or several. Put one name in double quotes, "
                    "or separate several with ';'."
                )
        if not self.edges:
            raise build_syntax_error(
                self.text, 0, "does not start a dagitty graph, such as 'dag {' or 'a -> b'."
            )

    def _follows_word(self) -> bool:
        """Return whether an unquoted word precedes the current token on the same line."""
        index = self.position - 1
        while self.text[index] in " \t\xa0":
            index -= 1
        return self.text[index] not in '\n"]}'

    def _parse_group(self, depth: int) -> list[str]:
        """Parse statements in braces, and return their distinct nodes."""
        if depth > MAX_NESTING_DEPTH:
            raise self._build_error(
                f"nests groups deeper than the limit of {MAX_NESTING_DEPTH}. Flatten them."
            )
        self._require_token("{", "'{'")
        nodes: dict[str, None] = {}
        while not self._skip_token("}"):
            if not self._skip_token(";", ","):
                nodes.update(dict.fromkeys(self._parse_statement(depth)))
        return list(nodes)

    def _parse_operand(self, depth: int) -> list[str]:
        """Parse a name or a group, and return its nodes."""
        if self.token_type == "{":
            return self._parse_group(depth + 1)
        return [self._require_token("name", "a name or '}'")]

    def _parse_statement(self, depth: int) -> list[str]:
        """Parse one statement, record its nodes and edges, and return its nodes."""
        causes = self._parse_operand(depth)
        if self.token_type == "=":  # a graph attribute, such as bb="0,0,1,1"
            self._consume_token()
            self._require_token("name", "a value")
            return []
        nodes = causes.copy()
        links = []
        while self.token_type == "operator":
            line_number = self.line_number
            mark = _MARK_BY_OPERATOR[self._consume_token()]
            effects = self._parse_operand(depth)
            links.append((line_number, causes, effects, mark))
            nodes += effects
            causes = effects
        attributes = self._parse_attributes() if self.token_type == "[" else {}
        if attributes and nodes == ["graph"]:  # graph attributes, such as graph [bb="..."]
            return []

        for node in nodes:
            if node not in self.attributes_by_node:
                self.attributes_by_node[node] = set()
            if not links:  # otherwise the attributes belong to the edges
                self.attributes_by_node[node].update(attributes)
        beta = attributes.get("beta")
        for line_number, causes, effects, mark in links:
            if len(self.edges) + len(causes) * len(effects) > MAX_EDGES:
                raise self._build_error(f"exceeds the limit of {MAX_EDGES:,} edges.")
            for cause in causes:
                for effect in effects:
                    self.edges.append((line_number, cause, effect, mark, beta))
        return nodes

    def _parse_attributes(self) -> dict[str, str]:
        """Parse any attribute lists in brackets. An attribute without a value maps to ""."""
        attributes = {}
        while self._skip_token("["):
            while not self._skip_token("]"):
                name = self._require_token("name", "an attribute or ']'")
                if not self._skip_token("="):
                    attributes[name] = ""
                elif self.token_type == "name":  # which, unlike a node, may be the empty string
                    attributes[name] = self._consume_token()
                else:
                    attributes[name] = self._require_token("name", "a value")
                self._skip_token(";", ",")
        return attributes

    def find_nodes(self, attribute_names: frozenset[str]) -> list[str]:
        """Return the parsed nodes that have any of `attribute_names`."""
        return [node for node, names in self.attributes_by_node.items() if names & attribute_names]


def read_dagitty(text: str, *, requires_separators: bool = False) -> ParsedEdgeList:
    """Parse dagitty `text`. The edge attribute `beta`, a path coefficient, is the weight.

    `requires_separators` is for text without a header that is not known to be dagitty's. Its author
    may mean ``lung cancer`` as one name, so two such words are an error.
    """
    parser = _DagittyParser(text)
    if _HEADER.match(text):
        graph_type = parser.parse_graph()
    else:
        parser.parse_body(requires_separators)
        graph_type = "dag"
    selection_nodes = parser.find_nodes(_SELECTION_ATTRIBUTES)
    if selection_nodes:
        raise_selection_error(selection_nodes)
    return ParsedEdgeList(
        build_line_indexed_table(parser.edges, "mark", "beta"),
        list(parser.attributes_by_node),
        column_roles={"weight": "beta"},
        latent_nodes=parser.find_nodes(_LATENT_ATTRIBUTES),
        is_ancestral=graph_type in ("mag", "pag"),
    )


def generate_dagitty_lines(graph: LabeledGraph, weights: Graph | None) -> Iterator[str]:
    """Yield the lines of a "dag", or of a "pdag" or "pag" if the marks require it."""
    edges = get_writable_edges(graph, weights, "dagitty", unsupported_features=("lag", "x-x"))
    edges = split_compound_marks(edges)
    nodes = split_latent_labels(graph.nodes, "dagitty", _UNWRITABLE_LABEL_PATTERN)
    if marks.HAS_CIRCLE.take(edges.mark).any():
        yield "pag {"
    elif marks.UNDIRECTED in edges.mark:
        yield "pdag {"
    else:
        yield "dag {"
    quoted_names = [quote_string(name) for name, _ in nodes]
    for quoted_name, (_, is_latent) in zip(quoted_names, nodes, strict=True):
        yield f"{quoted_name} [latent]" if is_latent else quoted_name
    for source, target, attributes in iter_edge_records(edges, False):
        operator = _OPERATOR_BY_MARK[attributes["mark"]]
        line = f"{quoted_names[source]} {operator} {quoted_names[target]}"
        if "weight" in attributes:
            # No exponent: dagitty parses one only in quotes, and pgmpy does not accept quotes.
            line += f" [beta={np.format_float_positional(attributes['weight'], trim='-')}]"
        yield line
    yield "}"
