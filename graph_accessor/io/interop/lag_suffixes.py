"""Read graphs whose lags are suffixes of the node labels.

Such a graph is unrolled: it has one node for each variable and lag. DYNOTEARS calls them x_lag0,
x_lag1, ..., and Tetrad X, X:1, ...
"""

import re
from collections.abc import Collection, Hashable, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from graph_accessor.core.latent_labels import is_latent_label, to_latent_label
from graph_accessor.io.options import ReadOptions
from graph_accessor.io.parsed_edges import ParsedEdgeList
from graph_accessor.labeled.edge_weights import graph_to_edge_table
from graph_accessor.labeled.graph import LabeledGraph
from graph_accessor.labeled.parse_edge_table import MAX_LAG
from graph_accessor.utils.errors import GraphError, emit_warning
from graph_accessor.utils.messages import MAX_LISTED_ITEMS, format_labels, join_truncated

TETRAD_CONVENTION = "tetrad"
_SUFFIXED_LABEL_BY_CONVENTION = frozendict(
    {
        "dynotears": re.compile(r"(?P<variable>.+)_lag(?P<lag>\d+)", re.S),
        TETRAD_CONVENTION: re.compile(r"(?P<variable>[^:]+):(?P<lag>[1-9]\d*)"),
    }
)
LAG_SUFFIX_CONVENTIONS = tuple(_SUFFIXED_LABEL_BY_CONVENTION)


def _split_label(node: object, convention: str) -> tuple[Hashable, int] | None:
    """Return the variable and the lag of `node`, or None if its label has no lag suffix."""
    is_latent = convention == TETRAD_CONVENTION and is_latent_label(node)
    label = str(node)[1:-1] if is_latent else str(node)
    match = _SUFFIXED_LABEL_BY_CONVENTION[convention].fullmatch(label)
    if match is None:
        return None
    variable = to_latent_label(match["variable"]) if is_latent else match["variable"]
    return variable, int(match["lag"])


def infer_tetrad_convention(nodes: Collection[Hashable]) -> str | None:
    """Return "tetrad" if `nodes` has a label such as X:1, and the X of each one. Else None."""
    suffixed_labels = [_split_label(node, TETRAD_CONVENTION) for node in nodes]
    variables = {variable for variable, _ in filter(None, suffixed_labels)}
    return TETRAD_CONVENTION if variables and variables.issubset(nodes) else None


def _parse_labels(graph: LabeledGraph, convention: str) -> dict[Hashable, tuple[Hashable, int]]:
    """Return the variable and the lag of each node of the unrolled `graph`."""
    parts_by_node = {
        node: parts for node in graph.nodes if (parts := _split_label(node, convention))
    }
    if convention == TETRAD_CONVENTION:
        example = "'X' and 'X:1'"
        # An edge list omits isolated nodes, which may be all those with a lag.
        is_valid = bool(parts_by_node) or graph.is_edge_table
    else:
        example = "'x_lag0' and 'x_lag1'"
        is_valid = len(parts_by_node) == len(graph.nodes)
    if graph.lags is not None or not is_valid:
        invalid_nodes_first = sorted(graph.nodes, key=lambda node: node in parts_by_node)
        raise GraphError(
            f"convention={convention!r} requires nodes such as {example} and no other lags, but "
            f"the nodes are {format_labels(invalid_nodes_first)}. Omit it, or pass such labels as "
            "nodes= for an unlabeled array."
        )
    return {node: parts_by_node.get(node, (node, 0)) for node in graph.nodes}


def _format_rows(table: pd.DataFrame) -> str:
    """Format the first edges of `table` for a message."""
    rows = table.head(MAX_LISTED_ITEMS).to_dict("records")
    texts = [f"{row['cause']} {row.get('mark', '-->')} {row['effect']}" for row in rows]
    return join_truncated(texts, total_count=len(table))


def _select_present_edges(
    table: pd.DataFrame, variable_by_node: Mapping[Any, Any], lag_by_node: Mapping[Any, int]
) -> pd.DataFrame:
    """Return the rows of Tetrad's edge `table` that end at lag 0, with the earlier node first.

    Tetrad repeats each edge between earlier time steps. A search sees only some parents of those
    nodes, so there it may find extra edges and other marks.
    """
    is_backward = table["cause"].map(lag_by_node) < table["effect"].map(lag_by_node)
    is_invalid = is_backward
    if "mark" in table:
        is_flipped = is_backward & (table["mark"] == "<->")
        table = table.assign(
            cause=table["cause"].mask(is_flipped, table["effect"]),
            effect=table["effect"].mask(is_flipped, table["cause"]),
        )
        is_lagged = table["cause"].map(lag_by_node) > table["effect"].map(lag_by_node)
        is_unoriented = is_lagged & ~table["mark"].isin(["-->", "o->", "<->", "+->"])
        is_invalid = (is_backward & ~is_flipped) | is_unoriented
    cause_lags = table["cause"].map(lag_by_node)
    effect_lags = table["effect"].map(lag_by_node)
    is_past = (cause_lags > 0) & (effect_lags > 0)
    if (is_invalid & ~is_past).any():
        raise GraphError(
            "an edge between time steps must point forward in time, unlike "
            f"{_format_rows(table[is_invalid & ~is_past])}. Search with Tetrad's temporal tiers, "
            "or pass convention='row-to-column' to read labels such as 'X:1' as ordinary nodes."
        )
    # The key of a pair is the same at every time step, and in both orders.
    pair_keys = pd.Series(
        [
            frozenset({(cause, max(lag, 0)), (effect, max(-lag, 0))})
            for cause, effect, lag in zip(
                table["cause"].map(variable_by_node),
                table["effect"].map(variable_by_node),
                (cause_lags - effect_lags).fillna(0),
                strict=True,
            )
        ],
        table.index,
        object,
    )
    is_lost = is_past & ~pair_keys.isin(set(pair_keys[~is_past]))
    if is_lost.any():
        emit_warning(
            f"omitted {_format_rows(table[is_lost])}: a graph with lags has only the edges that "
            "end at lag 0. Pass convention='row-to-column' to keep all edges, with labels such as "
            "'X:1' as ordinary nodes."
        )
    return table[~is_past]


def parse_lag_suffixes(graph: LabeledGraph, convention: str, options: ReadOptions) -> LabeledGraph:
    """Convert the unrolled `graph` to a graph with lags, whose nodes are the variables."""
    parts_by_node = _parse_labels(graph, convention)
    variable_by_node = {node: variable for node, (variable, _) in parts_by_node.items()}
    lag_by_node = {node: lag for node, (_, lag) in parts_by_node.items()}
    table = graph_to_edge_table(graph, include_isolated=True)
    table = table.astype({"cause": object, "effect": object})
    if convention == TETRAD_CONVENTION:
        table = _select_present_edges(table, variable_by_node, lag_by_node)
    table["lag"] = table["cause"].map(lag_by_node) - table["effect"].map(lag_by_node)
    for endpoint in ("cause", "effect"):
        table[endpoint] = table[endpoint].map(variable_by_node)
    max_lag = min(max(lag_by_node.values(), default=0), MAX_LAG)
    table_options = ReadOptions(
        nodes=options.nodes,
        dims=graph.indexes | {"lag": range(max_lag + 1)},
        two_way=options.two_way,
    )
    variables = list(dict.fromkeys(variable_by_node.values()))
    return ParsedEdgeList(table, variables).build_graph(table_options)


def split_read_options(options: ReadOptions, convention: str) -> tuple[ReadOptions, ReadOptions]:
    """Return the options for reading the unrolled graph, and those for `parse_lag_suffixes`.

    `options.nodes` goes to the first if its labels have lag suffixes, and otherwise to the second.
    """
    nodes = None if options.nodes is None else list(options.nodes)
    unrolled_options = replace(options, nodes=None, convention="row-to-column")
    is_suffixed = [_split_label(node, convention) is not None for node in nodes or ()]
    # In Tetrad, a node at lag 0 has no suffix.
    if any(is_suffixed) and (all(is_suffixed) or convention == TETRAD_CONVENTION):
        return replace(unrolled_options, nodes=nodes), replace(options, nodes=None)
    return unrolled_options, replace(options, nodes=nodes)
