"""Convert edges with attributes, as in networkx, DOT, GML, GraphML and JSON, to an edge table.

Each attribute becomes a column, so that its role is inferred by the same rules as in a CSV file.
"""

import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from graph_accessor.core import marks
from graph_accessor.io.parsed_edges import ParsedEdgeList
from graph_accessor.io.tabular.number_parsing import MISSING_VALUE_STRINGS, is_number
from graph_accessor.labeled import labels
from graph_accessor.labeled.edge_schema import infer_role_from_header

# These names do not collide with an attribute that is called 'effect' or 'source'.
_ENDPOINT_COLUMNS = frozendict(cause="(start)", effect="(end)")
# The attributes with which Graphviz, yEd, Gephi and Cytoscape draw or identify an edge.
_DRAWING_ATTRIBUTE = re.compile(
    r"(?:arrow|font|head|tail|label|same|_).+|.*(?:colou?r|graphics|href|style|tooltip|url|width)"
    r"|class|colorscheme|constraint|decorate|dir|edgetarget|id|key|layer|len|lhead|lp|ltail|minlen"
    r"|name|nojustify|pos|selected|shared.(?:name|interaction)|showboxes|suid|target|title|xlabel"
    r"|xlp"
)
# A tuple or list of integers as text, such as "(1, 2)".
_INTEGER_SEQUENCE = re.compile(r"[([] *\d+(?: *, *\d+)* *,? *[])]")


def parse_edge_attributes(
    edges: Iterable[tuple[Hashable, Hashable, Mapping[Any, Any]]],
    nodes: Sequence[Hashable],
    *,
    is_directed: bool = True,
    graph_attributes: Mapping[str, Any] = frozendict(),
) -> ParsedEdgeList:
    """Return the edge list of `edges`, which are (cause, effect, attributes), on `nodes`.

    An edge without a mark attribute is ``-->`` if `is_directed`, and ``---`` otherwise. Of the
    `graph_attributes` only `max_lag` is used, which preserves a maximum lag without edges.
    """
    # zip(*edges) would create an iterator for each edge, which takes several times longer.
    edge_list = list(edges)
    causes = [edge[0] for edge in edge_list]
    effects = [edge[1] for edge in edge_list]
    edge_attributes = [edge[2] for edge in edge_list]
    names = dict.fromkeys(name for attributes in edge_attributes for name in attributes)
    columns: dict[Hashable, Sequence[Any]] = {
        _ENDPOINT_COLUMNS["cause"]: causes,
        _ENDPOINT_COLUMNS["effect"]: effects,
    }
    for name in names:
        columns[name] = [_normalize_value(attributes.get(name)) for attributes in edge_attributes]
    table = pd.DataFrame(
        {name: pd.Series(values, dtype=object) for name, values in columns.items()}
    )
    ignored_names = [name for name in names if should_ignore_attribute(table, name)]
    for name in names:
        # DoWhy gives one edge a tuple of lags, which denotes an edge at each of them.
        if name not in ignored_names and any(type(value) is tuple for value in columns[name]):
            table = table.explode(name)
    if "lag" in names and "lag" not in ignored_names:
        table["lag"] = table["lag"].fillna(0)
    max_lag = None
    if graph_attributes.get("max_lag") not in (None, ""):
        max_lag = int(labels.validate_lags(graph_attributes["max_lag"], "max_lag")[0])
    return ParsedEdgeList(
        table.rename_axis("edge"),
        nodes,
        max_lag=max_lag,
        column_roles=_ENDPOINT_COLUMNS,
        ignored_columns=ignored_names,
        default_mark=marks.FORWARD if is_directed else marks.UNDIRECTED,
    )


def _normalize_value(value: Any) -> Any:
    """Return an attribute value as a scalar, a tuple of integers, or None if it is missing."""
    if isinstance(value, str):
        if _INTEGER_SEQUENCE.fullmatch(value):
            return tuple(map(int, re.findall(r"\d+", value)))
        return None if value in MISSING_VALUE_STRINGS else value
    if isinstance(value, float | int | None):
        return value
    if isinstance(value, list | tuple | set) and all(map(pd.api.types.is_integer, value)):
        return tuple(value)
    return value if pd.api.types.is_scalar(value) else str(value)


def should_ignore_attribute(table: pd.DataFrame, name: Hashable) -> bool:
    """Return whether the column `name` of `table` is empty or only affects the drawing."""
    normalized_name = labels.normalize_name(name)
    values = table[name].dropna()
    if values.empty:
        return True
    if normalized_name != "label":
        return bool(_DRAWING_ATTRIBUTE.fullmatch(normalized_name))
    # A label may be the only record of a weight, a lag or a sign, or it may merely display one.
    has_value_column = any(
        infer_role_from_header(other_name) in ("weight", "score", "lag", "sign")
        and table[other_name].notna().any()
        for other_name in table
    )
    return has_value_column or not all(map(_is_number_or_sign, values.unique()))


def _is_number_or_sign(value: object) -> bool:
    return not isinstance(value, str) or is_number(value.strip()) or value.strip() in "+-−"


def resolve_node_labels(nodes: Mapping[Any, Mapping[str, Any]]) -> dict[Any, str]:
    """Return the label of each node ID, given the attributes of the `nodes` by ID.

    The label is the ID itself, unless all IDs are serial numbers, such as 0 or 'n0', and all nodes
    have the attribute `name` or `label`.
    """
    if all(re.fullmatch(r"n?\d+", str(node_id)) for node_id in nodes):
        for key in ("name", "label"):
            label_by_id = {node_id: attributes.get(key) for node_id, attributes in nodes.items()}
            # Graphviz's default label \N is a placeholder for the ID.
            if all(label not in (None, "", r"\N") for label in label_by_id.values()):
                return {node_id: str(label) for node_id, label in label_by_id.items()}
    return {node_id: str(node_id) for node_id in nodes}
