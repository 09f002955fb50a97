"""Read and write Tetrad's text format for graphs, which causal-learn also prints::

    Graph Nodes:
    a;b;(latent)

    Graph Edges:
    1. a --> b dd nl
    2. latent o-> b [latent o-> b]:0.9;[no edge]:0.1;

An edge may be followed by properties (dd, pd, nl, pl) and bootstrap frequencies, and the edges by
further sections. All of those are ignored. A node in square brackets is a selection node.

In a time series, X:1 is X at lag 1, and the last line lists the nodes at lag 0, as in ``[X, Y]``.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator

import pandas as pd

from graph_accessor.core.latent_labels import is_latent_label, to_latent_label
from graph_accessor.io.declarations import raise_selection_error, split_latent_labels
from graph_accessor.io.interop.lag_suffixes import infer_tetrad_convention
from graph_accessor.io.parsed_edges import ParsedEdgeList, build_line_indexed_table
from graph_accessor.io.text import build_syntax_error
from graph_accessor.io.writable_edges import (
    get_writable_edges,
    iter_edge_records,
    split_compound_marks,
)
from graph_accessor.labeled.graph import Graph, LabeledGraph
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_suggestion, format_value

_NODES_HEADING = re.compile(r"^[ \t]*Graph Nodes:", re.MULTILINE | re.IGNORECASE)
_EDGES_HEADING = re.compile(r"^[ \t]*Graph Edges:", re.MULTILINE | re.IGNORECASE)
# The sections after the edges hold attributes or triples.
_SECTION_HEADING = re.compile(r"\n[ \t]*(?:Graph [\w ]+|\w[\w ]* triples\b[^\n]*):", re.IGNORECASE)
_LAG_ZERO_NODE_LIST = re.compile(r"\s*+\[[^][]*+\]")

_MARKS = [f"{left}-{right}" for left in "-<o" for right in "->o"]
_NO_EDGE_MARK = "..."  # a nonadjacent pair, listed for its bootstrap frequencies

_EDGE_NUMBER_PATTERN = r"\s*+(?:\d++\.\s++)?+"
_MARK_PATTERN = r"([-<o]-[->o]|\.\.\.)"
_PROPERTIES_PATTERN = r"(?:\s++(?:dd|pd|nl|pl)\b)*+"
# Tetrad writes "[a --> b]:0.86;", and its older versions "ta:0.86".
_FREQUENCIES_PATTERN = r"(?:\s*+(?:\[.*?\]|[a-z]{2,3}):\s*+\d[-\d.,E]*+;?)*+"
_EDGE_SUFFIX = re.compile(rf"{_PROPERTIES_PATTERN}{_FREQUENCIES_PATTERN}{_PROPERTIES_PATTERN}\s*")
# The groups of these two are the cause, the mark and the effect.
_EDGE = re.compile(rf"{_EDGE_NUMBER_PATTERN}(\S++)\s++{_MARK_PATTERN}\s++(\S++)")
_EDGE_WITH_SPACES_IN_NAMES = re.compile(
    rf"{_EDGE_NUMBER_PATTERN}(.*?\S)\s++{_MARK_PATTERN}\s++(.*?\S){_PROPERTIES_PATTERN}\s*+$"
)
# For detecting the format. It is stricter, so that it does not match a delimited table.
_EDGE_LINE = re.compile(
    rf"{_EDGE_NUMBER_PATTERN}[^\s,;]+ +{_MARK_PATTERN} +[^\s,;]+{_EDGE_SUFFIX.pattern}$",
    re.MULTILINE,
)
# A label with a separator, or one that would be read as a selection node.
_UNWRITABLE_LABEL_PATTERN = r"[\s;,]|^\[.*\]$"


def has_node_heading(text: str) -> bool:
    """Return whether a line of `text` starts with 'Graph Nodes:'."""
    # The substring test is much faster than the pattern on text that lacks the heading.
    return "graph nodes:" in text.lower() and bool(_NODES_HEADING.search(text))


def starts_with_edge(text: str) -> bool:
    """Return whether `text` starts with a line such as ``a --> b``."""
    return bool(_EDGE_LINE.match(text))


def read_tetrad(text: str) -> ParsedEdgeList:
    """Parse a complete Tetrad file, or `text` that has only edge lines such as ``a --> b``."""
    nodes_heading = _NODES_HEADING.search(text)
    if nodes_heading is None:
        edges = _parse_edge_lines(text, 0, len(text), nodes=None)
        convention = infer_tetrad_convention({*edges["cause"].values, *edges["effect"].values})
        return ParsedEdgeList(edges, default_convention=convention)
    last_line_start = text.rstrip().rfind("\n") + 1
    if _LAG_ZERO_NODE_LIST.fullmatch(text[last_line_start:].rstrip()):
        text = text[:last_line_start]
    edges_heading = _EDGES_HEADING.search(text, nodes_heading.end())
    if edges_heading is None:
        raise build_syntax_error(
            text, len(text), "ends the file before 'Graph Edges:'. Save it again."
        )
    nodes, latent_nodes = _parse_nodes(text, nodes_heading.end(), edges_heading.start())
    edges_start = edges_heading.end()
    edges_end = _find_edges_end(text, edges_start)
    edge_table = _parse_uniform_edge_lines(text, edges_start, edges_end, nodes)
    if edge_table is None:
        edge_table = _parse_edge_lines(text, edges_start, edges_end, set(nodes))
    convention = infer_tetrad_convention(nodes)
    return ParsedEdgeList(
        edge_table, nodes, latent_nodes=latent_nodes, default_convention=convention
    )


def _parse_nodes(text: str, start: int, end: int) -> tuple[list[str], list[str]]:
    """Return all nodes in `text[start:end]` and the latent ones, without their parentheses."""
    section = text[start:end]
    if ";" in section:
        separator_pattern = "[;\n]"
    elif "," in section:
        separator_pattern = "[,\n]"
    else:
        separator_pattern = r"\s"
    labels = [label for label in map(str.strip, re.split(separator_pattern, section)) if label]
    selection_nodes = [
        label[1:-1] for label in labels if label.startswith("[") and label.endswith("]")
    ]
    if selection_nodes:
        raise_selection_error(selection_nodes)
    nodes = [label[1:-1] if is_latent_label(label) else label for label in labels]
    if len(set(nodes)) < len(nodes):
        duplicate, _ = Counter(nodes).most_common(1)[0]
        raise build_syntax_error(
            text, text.rfind(duplicate, 0, end), f"lists {format_value(duplicate)} twice."
        )
    return nodes, [label[1:-1] for label in labels if is_latent_label(label)]


def _find_edges_end(text: str, start: int) -> int:
    """Return the end of the edge section at `start`. Raise GraphError if another graph follows."""
    # Every heading has a colon, which is much faster to find than the pattern.
    if text.find(":", start) < 0:
        return len(text)
    next_heading = _SECTION_HEADING.search(text, start)
    if next_heading is None:
        return len(text)
    second_graph = _NODES_HEADING.search(text, next_heading.start())
    if second_graph is not None:
        raise build_syntax_error(
            text, second_graph.end(), "starts a second graph. Save each graph in its own file."
        )
    return next_heading.start()


def _parse_uniform_edge_lines(
    text: str, start: int, end: int, nodes: list[str]
) -> pd.DataFrame | None:
    """Return the edges in `text[start:end]`, or None unless every line is like ``1. a --> b``.

    This is the fast path of `_parse_edge_lines`, which handles all other cases and the errors.
    """
    section = text[start:end]
    first_line_number = text.count("\n", 0, end - len(section.lstrip())) + 1
    try:
        fields = pd.read_csv(
            io.BytesIO(section.strip().encode()),
            sep=" ",
            header=None,
            quoting=csv.QUOTE_NONE,
            na_filter=False,
            skip_blank_lines=False,
            low_memory=False,
        )
    except ValueError:
        return None
    # The first of the four fields is the edge number, such as "1.", which parses as a float.
    if fields.shape[1] != 4 or fields[0].dtype.kind != "f":
        return None
    valid_values_by_column = {"cause": nodes, "mark": _MARKS, "effect": nodes}
    columns = {}
    for field_index, (column, valid_values) in enumerate(valid_values_by_column.items(), start=1):
        codes, unique_values = pd.factorize(fields[field_index])
        categories = unique_values.tolist()
        if not set(valid_values).issuperset(categories) or codes.min() < 0:
            return None
        columns[column] = pd.Categorical.from_codes(
            codes, pd.Index(categories, dtype=object), validate=False
        )
    line_numbers = pd.RangeIndex(first_line_number, first_line_number + len(fields), name="line")
    return pd.DataFrame(columns, index=line_numbers)


def _parse_edge_lines(text: str, start: int, end: int, nodes: set[str] | None) -> pd.DataFrame:
    """Return the edges in `text[start:end]`, with their line numbers as the index.

    `nodes` has the declared nodes, or is None if the text has no node section.
    """
    edges = []
    position = start
    first_line_number = text.count("\n", 0, start) + 1
    for line_number, line in enumerate(text[start:end].split("\n"), start=first_line_number):
        if line.strip():
            try:
                cause, effect, mark = _parse_edge_line(line, nodes)
            except GraphError as error:
                raise build_syntax_error(text, position, str(error)) from None
            if mark != _NO_EDGE_MARK:
                edges.append((line_number, cause, effect, mark))
        position += len(line) + 1
    return build_line_indexed_table(edges, "mark")


def _parse_edge_line(line: str, nodes: set[str] | None) -> tuple[str, str, str]:
    """Return the cause, the effect and the mark. The caller adds the line number to an error."""
    match = _EDGE.match(line)
    if match and _EDGE_SUFFIX.fullmatch(line, match.end()):
        cause, mark, effect = match.groups()
        if nodes is None or (cause in nodes and effect in nodes):
            return cause, effect, mark
    # causal-learn allows spaces in names. Only `nodes` can distinguish those from a suffix.
    match = _EDGE_WITH_SPACES_IN_NAMES.match(line)
    if match is None or nodes is None:
        raise GraphError("is not an edge such as '1. a --> b'. Correct it, or save the file again.")
    cause, mark, effect = match.groups()
    for name in (cause, effect):
        if name not in nodes:
            raise GraphError(
                f"refers to {format_value(name)}, which is not under 'Graph Nodes:'"
                f"{format_suggestion(name, nodes)}. Add it there, or save the file again if it is "
                "truncated."
            )
    return cause, effect, mark


def generate_tetrad_lines(graph: LabeledGraph, weights: Graph | None) -> Iterator[str]:
    """Yield the lines of a file that Tetrad can load."""
    edges = get_writable_edges(
        graph, weights, "Tetrad text", unsupported_features=("weight", "lag", "x-x")
    )
    edges = split_compound_marks(edges)
    nodes = split_latent_labels(graph.nodes, "Tetrad text", _UNWRITABLE_LABEL_PATTERN)
    yield "Graph Nodes:"
    yield ";".join(to_latent_label(name) if is_latent else name for name, is_latent in nodes)
    yield ""
    yield "Graph Edges:"
    # In an edge, a latent node has no parentheses.
    names = [name for name, _ in nodes]
    records = iter_edge_records(edges, False)
    for edge_number, (source, target, attributes) in enumerate(records, start=1):
        yield f"{edge_number}. {names[source]} {attributes['mark']} {names[target]}"
