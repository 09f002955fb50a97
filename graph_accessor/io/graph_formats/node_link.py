"""Read a dict of "nodes" and "edges", such as the node-link JSON of networkx and D3.

A node is an ID, or a dict with an "id" or a "name". An edge is a pair, or a dict whose endpoints
have the names of an edge table's columns, such as "source" and "target" or "from" and "to".
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from graph_accessor.io.declarations import is_declared_latent
from graph_accessor.io.edge_attributes import parse_edge_attributes, resolve_node_labels
from graph_accessor.io.parsed_edges import ParsedEdgeList
from graph_accessor.labeled.edge_schema import find_endpoint_columns
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_labels, format_suggestion, format_value

type _Edge = tuple[Hashable, Hashable, Mapping[Any, Any]]


def read_node_link(document: Mapping[Any, Any], *, is_text: bool) -> ParsedEdgeList:
    """Parse a `document` with "edges" or "links". If `is_text`, the labels become strings."""
    edges_key = "edges" if "edges" in document else "links"
    # D3 and older networkx releases, which write "links", default to undirected edges.
    is_directed = document.get("directed", True if edges_key == "edges" else None)
    if not isinstance(is_directed, bool):
        raise GraphError(
            'the graph does not specify whether its edges are directed. Add "directed": true or '
            'false next to "nodes".'
        )
    edges = list(_iter_edges(_validate_list(document[edges_key], edges_key)))
    endpoints = dict.fromkeys(node for cause, effect, _ in edges for node in (cause, effect))
    attributes_by_id = _parse_nodes(document.get("nodes", list(endpoints)), endpoints)
    label_by_id: dict[Any, Hashable] = dict(resolve_node_labels(attributes_by_id))
    if not is_text and all(label == str(node_id) for node_id, label in label_by_id.items()):
        label_by_id = {node_id: node_id for node_id in label_by_id}
    for endpoint in endpoints:
        if endpoint not in label_by_id:
            raise GraphError(
                f"the graph lists {len(label_by_id):,} nodes, but an edge ends at "
                f"{format_value(endpoint)}, which is not the id of one"
                f'{format_suggestion(endpoint, label_by_id)}. Add it to "nodes", or use their ids: '
                f"{format_labels(label_by_id)}."
            )
    graph_attributes = document.get("graph")
    parsed_edges = parse_edge_attributes(
        [(label_by_id[cause], label_by_id[effect], values) for cause, effect, values in edges],
        list(label_by_id.values()),
        is_directed=is_directed,
        graph_attributes=graph_attributes if isinstance(graph_attributes, Mapping) else {},
    )
    latent_nodes = [
        label_by_id[node_id]
        for node_id, attributes in attributes_by_id.items()
        if is_declared_latent(attributes)
    ]
    # Without "nodes", the edges need not mention every node.
    nodes = parsed_edges.nodes if "nodes" in document else None
    return parsed_edges._replace(nodes=nodes, latent_nodes=latent_nodes)


def _validate_list(items: Any, key: str) -> Sequence[Any]:
    if isinstance(items, str | Mapping) or not isinstance(items, Iterable):
        raise GraphError(f'"{key}" must be a list, got {type(items).__name__}.')
    return list(items)


def _to_node_id(value: Any) -> Hashable:
    """Return `value` as an ID. JSON has a list in place of a tuple."""
    if type(value) is str:
        return value
    if value is None:
        raise GraphError("a node or an endpoint of an edge is null. Give it an id.")
    return tuple(value) if isinstance(value, list) else value


def _parse_nodes(nodes: Any, endpoints: Mapping[Hashable, None]) -> dict[Any, Mapping[str, Any]]:
    """Return the attributes of the `nodes` by ID, given the `endpoints` that the edges use."""
    if isinstance(nodes, dict):
        return {node_id: dict(attributes) for node_id, attributes in nodes.items()}
    nodes = _validate_list(nodes, "nodes")
    records = [node if isinstance(node, Mapping) else {"id": node} for node in nodes]
    id_key = next(
        (key for key in ("id", "name", "label") if all(key in record for record in records)), None
    )
    if id_key is None:
        raise GraphError('a node has no "id". Give each node a unique one.')
    node_ids = [_to_node_id(record[id_key]) for record in records]
    # In D3, edges refer to nodes without an id by their index.
    if id_key != "id" and endpoints.keys().isdisjoint(node_ids):
        node_ids = list(range(len(records)))
    attributes_by_id = dict(zip(node_ids, records, strict=True))
    if len(attributes_by_id) < len(records):
        duplicate, _ = Counter(node_ids).most_common(1)[0]
        raise GraphError(f'"nodes" lists {format_value(duplicate)} twice. List each node once.')
    return attributes_by_id


def _find_endpoint_keys(edge: Mapping[Any, Any]) -> tuple[Any, Any]:
    """Return the keys of the cause and of the effect in `edge`."""
    keys = find_endpoint_columns(edge)
    if keys is None:
        missing_key = "target" if "source" in edge else "source"
        raise GraphError(
            f"an edge lacks {missing_key!r}: its keys are {format_labels(edge)}. Name its "
            "endpoints source and target, from and to, or cause and effect."
        )
    return keys


def _iter_edges(edges: Sequence[Any]) -> Iterator[_Edge]:
    """Yield the cause, the effect and the attributes of each of `edges`."""
    endpoint_keys = None
    for edge in edges:
        if isinstance(edge, dict):
            endpoint_keys = endpoint_keys or _find_endpoint_keys(edge)
            attributes = dict(edge)
            cause = attributes.pop(endpoint_keys[0])
            effect = attributes.pop(endpoint_keys[1])
        elif isinstance(edge, list | tuple) and len(edge) in (2, 3):
            cause, effect, *values = edge
            attributes = _parse_third_item(values[0]) if values else {}
        else:
            raise GraphError(
                f"{format_value(edge)} is not a valid edge. Write a pair such as "
                '["a", "b"], or {"source": "a", "target": "b"}.'
            )
        yield _to_node_id(cause), _to_node_id(effect), attributes


def _parse_third_item(value: Any) -> dict[Any, Any]:
    """Return the attributes for the third item of an edge: a mark, a weight or the attributes."""
    if isinstance(value, dict):
        return value
    return {"mark": value} if isinstance(value, str) else {"weight": value}
