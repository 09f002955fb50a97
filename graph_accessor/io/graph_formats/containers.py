"""Read graphs from plain dicts and lists, which are in memory or decoded from JSON."""

from collections.abc import Hashable, Mapping, Sequence
from numbers import Integral
from typing import Any

import pandas as pd

from graph_accessor.io.edge_attributes import parse_edge_attributes, should_ignore_attribute
from graph_accessor.io.graph_formats.cytoscape import is_element_list, read_cytoscape
from graph_accessor.io.graph_formats.node_link import read_node_link
from graph_accessor.io.graph_formats.tetrad_json import read_tetrad_json
from graph_accessor.io.parsed_edges import ParsedEdgeList
from graph_accessor.labeled.edge_schema import ENDPOINT_HEADERS, find_endpoint_headers
from graph_accessor.labeled.labels import normalize_name
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_labels, format_value

_EDGE_KEYS = frozenset({"edges", "links", "edgesSet", "elements"})
_ENDPOINT_NAMES = frozenset(name for names in ENDPOINT_HEADERS for name in names)


def parse_container(container: object, *, is_text: bool = False) -> ParsedEdgeList | None:
    """Return the edges in a dict or in a list of dicts, or None if it has no known schema.

    If `is_text`, the container comes from JSON, and its labels become strings as in other files.
    """
    try:
        if isinstance(container, Mapping):
            return _parse_mapping(container, is_text)
        if isinstance(container, list | tuple) and container and isinstance(container[0], Mapping):
            if is_element_list(container):
                return read_cytoscape({"elements": container})
            return _parse_records(container, is_text)
    except GraphError:  # a subclass of ValueError
        raise
    except (KeyError, TypeError, AttributeError, ValueError) as error:
        problem = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise GraphError(f"a node or an edge is malformed: {problem}. Correct it.") from None
    return None


def _parse_mapping(document: Mapping[Any, Any], is_text: bool) -> ParsedEdgeList | None:
    nested_graph = document.get("graph")
    if isinstance(nested_graph, Mapping) and (
        "edgesSet" in nested_graph or ("edges" in nested_graph and _EDGE_KEYS.isdisjoint(document))
    ):
        document = nested_graph
    if "edgesSet" in document:
        return read_tetrad_json(document)
    if "elements" in document:
        return read_cytoscape(document)
    if is_element_list(document.get("edges")) or is_element_list(document.get("nodes")):
        return read_cytoscape({"elements": document})
    if "edges" in document or "links" in document:
        return read_node_link(document, is_text=is_text)
    if "nodes" in document:
        raise GraphError(
            f'the graph has "nodes" but no "edges": its keys are {format_labels(document)}. Put '
            'its edges under "edges".'
        )
    is_list = [isinstance(value, list | tuple | set | frozenset) for value in document.values()]
    if not is_list or not all(is_list):
        return None
    if find_endpoint_headers(document) and len(set(map(len, document.values()))) == 1:
        rows = zip(*document.values(), strict=True)
        return _build_table(pd.DataFrame(rows, columns=list(document), dtype=object), is_text)
    return _parse_children(document, is_text)


def _parse_records(records: Sequence[Any], is_text: bool) -> ParsedEdgeList:
    """Parse the rows of an edge table, as `DataFrame.to_dict("records")` returns them."""
    for record in records:
        if not isinstance(record, dict | Mapping):
            raise GraphError(
                f"{format_value(record)} is not a dict, unlike the first edge. Write all edges in "
                'one form, such as {"source": "a", "target": "b"}.'
            )
    return _build_table(pd.DataFrame(list(records), dtype=object), is_text)


def _build_table(table: pd.DataFrame, is_text: bool) -> ParsedEdgeList:
    """Return `table` as an edge table. If `is_text`, integer endpoints become strings."""
    ignored_columns = []
    for header in table.columns:
        if normalize_name(header) not in _ENDPOINT_NAMES:
            if should_ignore_attribute(table, header):
                ignored_columns.append(header)
        elif is_text:
            labels = [str(label) if type(label) is int else label for label in table[header].values]
            table[header] = pd.Series(labels, dtype=object)
    return ParsedEdgeList(table.rename_axis("edge"), two_way=None, ignored_columns=ignored_columns)


def _parse_children(children_by_node: Mapping[Any, Any], is_text: bool) -> ParsedEdgeList:
    """Parse a dict from each node to its children, which need not be keys themselves."""
    has_integer_keys = any(
        isinstance(node, Integral) or (is_text and node.isdecimal()) for node in children_by_node
    )
    nodes: dict[Hashable, None] = dict.fromkeys(children_by_node)
    no_attributes: dict[str, Any] = {}
    edges = []
    for node, children in children_by_node.items():
        for child in children:
            if type(child) is not str:
                _check_child(child, node, children_by_node, has_integer_keys)
        if len(set(children)) < len(children):
            raise GraphError(
                f"{format_value(node)} lists a child twice. List each child once, or pass a "
                "matrix as a DataFrame."
            )
        # The order of a set of strings differs between processes.
        is_set = isinstance(children, set | frozenset)
        for child in sorted(children, key=str) if is_set else children:
            label = str(child) if is_text else child
            nodes[label] = None
            edges.append((node, label, no_attributes))
    return parse_edge_attributes(edges, list(nodes))


def _check_child(
    child: object, node: Hashable, children_by_node: Mapping[Any, Any], has_integer_keys: bool
) -> None:
    """Raise GraphError if `child` may be an entry of a matrix or a lagged parent, not a label."""
    if isinstance(child, bool | float):
        is_label = False
    elif isinstance(child, Integral):
        is_label = has_integer_keys
    else:
        is_label = isinstance(child, str) or (
            isinstance(child, Hashable) and child in children_by_node
        )
    if not is_label:
        raise GraphError(
            f"a dict must list the children of each node, but {format_value(node)} has "
            f"{format_value(child)}, which is neither a string nor one of its keys. For weights or "
            "lags, pass a list of edges or a DataFrame."
        )
