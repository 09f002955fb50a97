"""Read and write Graphviz's DOT language. Graphviz itself parses it, through pygraphviz.

The attributes `dir`, `arrowtail` and `arrowhead` give the mark of an edge, unless it has a `mark`
attribute. Without `dir`, each arrow shape that is set applies, although Graphviz would not draw it:
tsFCI and older Tetrad releases write their marks that way.
"""

import os
import re
import tempfile
import threading
from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any

lazy import pygraphviz

from graph_accessor.core import marks
from graph_accessor.io.declarations import is_declared_latent
from graph_accessor.io.edge_attributes import parse_edge_attributes, resolve_node_labels
from graph_accessor.io.label_text import labels_to_strings, quote_string
from graph_accessor.io.parsed_edges import ParsedEdgeList
from graph_accessor.io.text import MAX_NESTING_DEPTH, build_syntax_error, build_unquoted_name_error
from graph_accessor.io.writable_edges import (
    get_writable_edges,
    iter_edge_records,
    split_compound_marks,
)
from graph_accessor.labeled.graph import Graph, LabeledGraph
from graph_accessor.utils.errors import GraphError

# It needs the flags DOTALL and MULTILINE.
COMMENT_PATTERN = r"//[^\n]*|/\*.*?\*/|^#[^\n]*"
_STRING_PATTERN = r'"(?:[^"\\]|\\.)*+"'
_FLAGS = re.DOTALL | re.MULTILINE
# The next two also match strings and comments, so that their contents are skipped.
_BRACE = re.compile(rf"{_STRING_PATTERN}|{COMMENT_PATTERN}|[{{}}]", _FLAGS)
_CHARSET_OR_NO_BREAK_SPACE = re.compile(
    r'(?:"charset"|\bcharset)(?=\s*=)|\xa0'
    rf"|(?P<verbatim>{_STRING_PATTERN}|<[^<>]*>|{COMMENT_PATTERN})",
    _FLAGS,
)
_HTML_PATTERN = r"<(?:[^<>]|<[^<>]*+>)*+>"
_NAME_CHARACTER = r"[\w\xa1-\U0010ffff]"
# Graphviz starts a numeral at "-" or ".", and so splits IL-6 and x.1 into two nodes each.
_SPLIT_POINT = re.compile(rf"[-.](?<={_NAME_CHARACTER}.)\.?\d")
_SPLIT_NAME = re.compile(
    rf"{_STRING_PATTERN}|{COMMENT_PATTERN}|{_HTML_PATTERN}"
    rf"|(?P<name>(?:[\d.]++(?=-)|(?!\d){_NAME_CHARACTER}++)(?=[-.]\.?\d)"
    rf"(?:[-.]\.?{_NAME_CHARACTER}++)++)|{_NAME_CHARACTER}++",
    _FLAGS,
)
_IGNORABLE_TEXT = re.compile(rf"(?:[\s;]|{COMMENT_PATTERN})*+", _FLAGS)
# A label with a backslash at its end or before a quote, a reserved name, or a very long one.
_UNWRITABLE_LABEL_PATTERN = r'\\$|\\"|^%|^.{4000}'

_ARROW_SHAPE_BY_ENDPOINT = {"-": "none", "o": "odot", "<": "normal", ">": "normal", "x": "box"}

_STDERR_DESCRIPTOR = 2
# Parsing redirects standard error, which all threads share.
_PARSE_LOCK = threading.Lock()


def _check_braces(text: str) -> None:
    """Raise GraphError unless `text` is exactly one graph, within the nesting limit.

    Graphviz would ignore the text after the first graph, and return part of a deeply nested one.
    """
    depth = 0
    for match in _BRACE.finditer(text):
        if match[0] == "{":
            depth += 1
            if depth > MAX_NESTING_DEPTH:
                raise build_syntax_error(
                    text,
                    match.start(),
                    f"nests groups deeper than the limit of {MAX_NESTING_DEPTH}.",
                )
        elif match[0] == "}":
            depth -= 1
            if depth == 0:
                trailer = _IGNORABLE_TEXT.match(text, match.end())
                if trailer and trailer.end() < len(text):
                    raise build_syntax_error(
                        text, trailer.end(), "has text after the end of the graph. Remove it."
                    )
                return
    raise build_syntax_error(
        text, len(text), "ends the file before the graph's '}'. Save it again."
    )


def _check_unquoted_names(text: str) -> None:
    """Raise GraphError for an unquoted name that Graphviz would split without a warning."""
    if not _SPLIT_POINT.search(text):
        return
    for match in _SPLIT_NAME.finditer(text):
        if match["name"]:
            raise build_unquoted_name_error(text, match.start(), match["name"])


def _check_port(node: str, node_attributes: dict[str, str], port: str) -> None:
    """Raise GraphError if `port` is a number that `node` does not define, as in an unquoted X:1."""
    if port.isdecimal() and port not in node_attributes.get("label", ""):
        raise GraphError(
            f"an edge ends at the unquoted name {node}:{port}, in which Graphviz reads {port} as a "
            f'port of {node}. Quote it: "{node}:{port}".'
        )


def _replace_misparsed_token(match: re.Match[str]) -> str:
    """Return the replacement for a match of `_CHARSET_OR_NO_BREAK_SPACE`.

    pygraphviz would decode the text a second time according to the attribute `charset`, and
    Graphviz treats a no-break space as a letter.
    """
    if match["verbatim"]:
        return match["verbatim"]
    return " " if match[0] == "\xa0" else "_charset"


def _parse_with_graphviz(text: str) -> Any:
    """Return `text` as a `pygraphviz.AGraph`. Raise GraphError even for Graphviz's warnings."""
    if find_spec("pygraphviz") is None:
        raise ImportError(
            "Reading DOT needs pygraphviz, which has no wheel for some platforms. Install Graphviz "
            "and run pip install pygraphviz, or save the graph as GML, GraphML or an edge list."
        )
    if "charset" in text or "\xa0" in text:
        text = _CHARSET_OR_NO_BREAK_SPACE.sub(_replace_misparsed_token, text)
    network = pygraphviz.AGraph()
    # Graphviz reports the line of an error only on the standard error of the process.
    with _PARSE_LOCK, tempfile.TemporaryFile() as log_file:
        original_stderr = os.dup(_STDERR_DESCRIPTOR)
        os.dup2(log_file.fileno(), _STDERR_DESCRIPTOR)
        try:
            network.from_string(text.rstrip("; \t\n"))
        except pygraphviz.DotError:
            network = None
        finally:
            os.dup2(original_stderr, _STDERR_DESCRIPTOR)
            os.close(original_stderr)
        log_file.seek(0)
        log = log_file.read().decode(errors="replace")
    diagnostic = re.search(r"(?:Error|Warning): (.*line.*)", log)
    if network is None or diagnostic:
        raise GraphError(
            f"Graphviz reports: {diagnostic[1] if diagnostic else 'no graph'}. Quote a name that "
            "contains punctuation or spaces, or starts with a digit."
        )
    return network


def _parse_arrow_shape(shape: str | None, arrowhead: str) -> str:
    """Return the endpoint for a Graphviz arrow `shape`: "-", "o", or by default `arrowhead`."""
    if shape == "none":
        return "-"
    return "o" if shape in ("odot", "dot") else arrowhead


def _infer_edge_mark(attributes: dict[str, str], is_directed: bool) -> str:
    """Return the mark of an edge with `attributes`, in a digraph if `is_directed`."""
    direction = attributes.get("dir")
    if direction and direction not in ("forward", "back", "both", "none"):
        raise GraphError(
            f"the edge attribute dir must be forward, back, both or none, got {direction!r}."
        )
    if direction:
        has_tail_shape = direction in ("back", "both")
        has_head_shape = direction in ("forward", "both")
    else:
        has_tail_shape = bool(attributes.get("arrowtail"))
        has_head_shape = is_directed or bool(attributes.get("arrowhead"))
    tail = "-"
    head = "-"
    if has_tail_shape:
        tail = _parse_arrow_shape(attributes.get("arrowtail"), "<")
    if has_head_shape:
        head = _parse_arrow_shape(attributes.get("arrowhead"), ">")
    return attributes.get("mark") or f"{tail}-{head}"


def read_dot(text: str) -> ParsedEdgeList:
    """Parse DOT `text`. Invisible edges are omitted, since they only control the layout."""
    _check_braces(text)
    _check_unquoted_names(text)
    network = _parse_with_graphviz(text)
    try:
        # Unlike dict(), to_dict() includes the values that come from default attributes.
        attributes_by_node = {str(node): node.attr.to_dict() for node in network}
        edges = [(str(edge[0]), str(edge[1]), edge.attr.to_dict()) for edge in network.edges_iter()]
    except TypeError:
        raise GraphError("Graphviz reserves names that start with '%'. Rename the node.") from None
    for source, target, attributes in edges:
        for node, port_name in ((source, "tailport"), (target, "headport")):
            if port := attributes.get(port_name):
                _check_port(node, attributes_by_node[node], port)
    label_by_node = resolve_node_labels(
        {
            node: {"label": attributes.get("label")}
            for node, attributes in attributes_by_node.items()
        }
    )
    visible_edges = [
        (label_by_node[source], label_by_node[target], attributes)
        for source, target, attributes in edges
        if "invis" not in attributes.get("style", "")
    ]

    is_directed = network.is_directed()
    default_mark = "-->" if is_directed else "---"
    # Gene regulatory networks draw repression with a bar, which is the shape "tee".
    is_signed = any(attributes.get("arrowhead") == "tee" for _, _, attributes in visible_edges)
    for _, _, attributes in visible_edges:
        mark = _infer_edge_mark(attributes, is_directed)
        if mark != default_mark:
            attributes["mark"] = mark
        if is_signed:
            attributes.setdefault("sign", "-" if attributes.get("arrowhead") == "tee" else "+")
    parsed_edges = parse_edge_attributes(
        visible_edges,
        list(label_by_node.values()),
        is_directed=is_directed,
        graph_attributes=network.graph_attr,
    )
    latent_nodes = [
        label_by_node[node]
        for node, attributes in attributes_by_node.items()
        if is_declared_latent(attributes)
    ]
    return parsed_edges._replace(latent_nodes=latent_nodes)


def generate_dot_lines(graph: LabeledGraph, weights: Graph | None) -> Iterator[str]:
    """Yield the lines of a digraph whose arrow shapes show the marks."""
    edges = split_compound_marks(get_writable_edges(graph, weights, "DOT"))
    labels = labels_to_strings(graph.nodes, "DOT", _UNWRITABLE_LABEL_PATTERN)
    quoted_names = [quote_string(label) for label in labels]
    yield "digraph {"
    if graph.lags is not None:
        yield f"  max_lag={graph.lags.max()};"
    for quoted_name in quoted_names:
        yield f"  {quoted_name};"
    for source, target, attributes in iter_edge_records(edges, graph.lags is not None):
        mark = attributes.pop("mark")
        if mark != "-->":
            attributes["dir"] = "both"
            attributes["arrowtail"] = _ARROW_SHAPE_BY_ENDPOINT[mark[0]]
            attributes["arrowhead"] = _ARROW_SHAPE_BY_ENDPOINT[mark[2]]
        if marks.CODE_BY_STRING[mark] == marks.CONFLICT:  # a box is read back as an arrowhead
            attributes["mark"] = mark
        statement = f"  {quoted_names[source]} -> {quoted_names[target]}"
        if attributes:
            assignments = ", ".join(f'{name}="{value}"' for name, value in attributes.items())
            statement += f" [{assignments}]"
        yield f"{statement};"
    yield "}"
