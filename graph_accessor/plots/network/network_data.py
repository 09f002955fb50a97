"""Convert panels into the lines of a network plot, on one layout that all panels share.

A line is what is drawn for an edge. The marks "<=>", "+->" and "<-+" have two lines, and lagged
edges that differ only in their lag have one. The layout has a path for each slot: the first line
between two nodes uses the same path in every panel, the second line another, and so on.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from textwrap import fill
from typing import NamedTuple

import numpy as np
import pandas as pd

from graph_accessor.core import marks
from graph_accessor.core.batch import GraphBatch
from graph_accessor.core.edge_array import EdgeArray
from graph_accessor.core.latent_labels import is_latent_label
from graph_accessor.labeled.build_edge_table import list_table_edges
from graph_accessor.plots.network.layout import LayoutOption, compute_network_layout
from graph_accessor.plots.network.layout_types import LayoutInput, NetworkLayout
from graph_accessor.plots.panel_labels import NodeLabels, format_node_labels
from graph_accessor.plots.panels import EXTRA_STATUS, Panel, list_compared_edges
from graph_accessor.plots.text import measure_text_sizes
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.types import Array

MAX_NETWORK_NODES = 300
MAX_NETWORK_EDGES = 800

_MAX_LABEL_LINE_CHARACTERS = 24
# Each pair is (x, y). The factor allows for font hinting, and the others are in points.
_LABEL_SIZE_FACTOR = (1.04, 1)
_NODE_PADDING = (6, 3.5)
_MIN_NODE_HALF_SIZE = (12, 9)

# The value in `marks.ARC_BITS` of a mark that has an arc from source to target, and none back.
_FORWARD_ARC_ONLY = 1

type _NodePair = tuple[int, int]


class Line(NamedTuple):
    """One line between two nodes.

    Attributes
    ----------
    source, target : int
        Node indices.
    lag : int
    endpoint_marks : str
        The marks at the source and the target: each is "-" (none), ">", "o" or "x".
    value : float
        The status of the edge in a comparison, and otherwise its weight.
    ranked_pair : (int, int) or None
        The cause and the effect, if the edge constrains the order of the layers.
    """

    source: int
    target: int
    lag: int
    endpoint_marks: str
    value: float
    ranked_pair: _NodePair | None


class RoutedLine(NamedTuple):
    """A line with its `label`, such as "lag 1, 3" or "", and its `path` from source to target."""

    line: Line
    label: str
    path: Array


class NetworkData(NamedTuple):
    """The nodes that all panels share, and the lines of each panel.

    Attributes
    ----------
    node_labels : list of str
        The wrapped text of each node.
    latent_mask : list of bool
        Whether each node is latent.
    layout : NetworkLayout
    lines_by_panel : list of lists of RoutedLine
    """

    node_labels: list[str]
    latent_mask: list[bool]
    layout: NetworkLayout
    lines_by_panel: list[list[RoutedLine]]


class _Slot(NamedTuple):
    """The identifier of a path: a sorted pair of nodes, and an index among their lines."""

    nodes: _NodePair
    line_index: int


def _check_network_size(count: int, max_count: int, item_name: str) -> None:
    """Raise GraphError if the `count` of "nodes" or "edges" exceeds `max_count`."""
    if count <= max_count:
        return
    message = (
        f"a network plot of {count:,} {item_name} would be illegible, and the limit is "
        f"{max_count}. Plot the whole graph with .causal.heatmap(), or a subgraph with "
        ".causal.subgraph(nodes).causal.plot()."
    )
    if item_name == "edges":
        message += " Apply .causal.threshold to a matrix of edge scores first."
    raise GraphError(message)


def _split_into_lines(source: int, target: int, mark: int) -> list[tuple[int, int, str]]:
    """Return the source, the target and the endpoint marks of each line of an edge."""
    if mark == marks.FEEDBACK:
        return [(source, target, "->"), (target, source, "->")]
    if mark == marks.FORWARD_CONFOUNDED:
        return [(source, target, "->"), (source, target, ">>")]
    if mark == marks.BACKWARD_CONFOUNDED:
        return [(source, target, ">-"), (source, target, ">>")]
    source_mark, _, target_mark = marks.STRING_BY_CODE[mark].replace("<", ">")
    return [(source, target, source_mark + target_mark)]


def _lookup_line_weight(weights: GraphBatch, line: Line) -> float:
    """Return the value of `line` in the graph `weights`, or 0 if it has none.

    A symmetric line at lag 0 gets the value of its stronger direction.
    """
    pairs = [(line.source, line.target)]
    if line.endpoint_marks[0] == line.endpoint_marks[1] and not line.lag:
        pairs.append((line.target, line.source))
    sources, targets = np.array(pairs).T
    query_edges = EdgeArray.from_endpoints(sources, targets)
    query_edges = query_edges._replace(lag=np.full(len(pairs), line.lag))
    values: Array = np.nan_to_num(weights.lookup_values(query_edges))
    return float(values[abs(values).argmax()])


def _list_panel_edges(panel: Panel) -> tuple[EdgeArray, Array]:
    """Return the edges of a panel, and a mask of those that constrain the order of the layers.

    The value of an edge is its status in a comparison, and otherwise its weight.
    """
    if panel.comparison is None:
        assert panel.batch is not None
        edges = list_table_edges(panel.batch).fill_default_weights()
        weights: Array = np.asarray(edges.value)
        weights = np.nan_to_num(weights, nan=1)
        return edges.replace_values(weights), marks.ARC_BITS[edges.mark] == _FORWARD_ARC_ONLY
    compared = list_compared_edges(panel.comparison)
    edges = EdgeArray.from_endpoints(compared.source, compared.target, compared.displayed_mark)
    # Only the truth determines the layers of a comparison.
    is_directed = marks.ARC_BITS[compared.reference_mark] == _FORWARD_ARC_ONLY
    is_ranked = is_directed & (compared.status != EXTRA_STATUS)
    return edges._replace(lag=compared.lag, value=compared.status), is_ranked


def _iter_lines(panel: Panel, directed: bool) -> Iterator[Line]:
    """Yield the lines of `panel`. If `directed`, an undirected edge is two arrows."""
    if panel.batch is None:
        return
    edges, ranked_mask = _list_panel_edges(panel)
    _check_network_size(len(edges.mark), MAX_NETWORK_EDGES, "edges")
    assert edges.value is not None
    columns = (edges.source, edges.target, edges.lag, edges.mark, edges.value, ranked_mask)
    rows = zip(*(column.tolist() for column in columns), strict=True)
    for cause, effect, lag, mark, value, is_ranked in rows:
        if directed and mark == marks.UNDIRECTED:
            mark = marks.FEEDBACK
        ranked_pair = (cause, effect) if is_ranked else None
        for source, target, endpoint_marks in _split_into_lines(cause, effect, mark):
            line = Line(source, target, lag, endpoint_marks, value, ranked_pair)
            if panel.weights is not None:
                line = line._replace(value=_lookup_line_weight(panel.weights, line))
            yield line


def _merge_lagged_lines(lines: Iterator[Line]) -> dict[Line, str]:
    """Merge lines that differ only in a positive lag, and return the label of each result.

    A merged line has lag 1, and a label such as "lag 1, 3". At lag 0 the label is empty.
    """
    lags_by_line: dict[Line, list[int]] = defaultdict(list)
    for line in lines:
        lags_by_line[line._replace(lag=min(line.lag, 1))].append(line.lag)
    return {
        line: f"lag {', '.join(map(str, lags))}" if line.lag else ""
        for line, lags in lags_by_line.items()
    }


def _assign_slots(lines: Sequence[Line]) -> dict[_Slot, Line]:
    """Return the `lines` of one panel by slot, in their original order."""
    line_counts: Counter[_NodePair] = Counter()
    line_by_slot = {}
    for line in lines:
        nodes = (min(line.source, line.target), max(line.source, line.target))
        line_by_slot[_Slot(nodes, line_counts[nodes])] = line
        line_counts[nodes] += 1
    return line_by_slot


def _orient_slots(
    panels: Sequence[Panel], slots_by_panel: Sequence[dict[_Slot, Line]]
) -> tuple[dict[_Slot, _NodePair], list[float]]:
    """Return the (source, target) of each slot in sorted order, and the rank weights.

    Each line with a `ranked_pair` adds a weight to that direction of its slot: 1 in a comparison,
    and otherwise its absolute value. The direction with the greater sum is chosen.
    """
    weights_by_slot: dict[_Slot, dict[_NodePair, float]] = defaultdict(lambda: defaultdict(float))
    for panel, line_by_slot in zip(panels, slots_by_panel, strict=True):
        for slot, line in line_by_slot.items():
            if line.ranked_pair is None:
                weights_by_slot[slot].setdefault(slot.nodes, 0.0)
            else:
                weights_by_slot[slot][line.ranked_pair] += (
                    1 if panel.comparison else abs(line.value)
                )
    pair_by_slot = {}
    rank_weights = []
    for slot, weight_by_pair in sorted(weights_by_slot.items()):
        pair = max(weight_by_pair, key=weight_by_pair.__getitem__)
        pair_by_slot[slot] = pair
        rank_weights.append(weight_by_pair[pair])
    return pair_by_slot, rank_weights


def _wrap_node_label(label: str) -> str:
    """Wrap a long `label` between words, unless it already has line breaks."""
    if len(label) <= _MAX_LABEL_LINE_CHARACTERS or "\n" in label:
        return label
    return fill(label, _MAX_LABEL_LINE_CHARACTERS, break_long_words=False)


def _compute_node_half_sizes(node_labels: Sequence[str]) -> Array:
    """Return half the width and height of the node around each label."""
    text_sizes: Array = np.array(measure_text_sizes(node_labels)).reshape(-1, 2)
    half_sizes: Array = text_sizes * _LABEL_SIZE_FACTOR / 2 + _NODE_PADDING
    return half_sizes.clip(min=_MIN_NODE_HALF_SIZE)


def build_network_data(
    nodes: pd.Index,
    panels: Sequence[Panel],
    *,
    layout: LayoutOption = "layered",
    labels: NodeLabels = None,
    directed: bool = False,
    seed: int = 0,
) -> NetworkData:
    """Compute one layout for all `panels`, which are graphs on `nodes`, and route their lines.

    The keywords are those of `.causal.plot`.
    """
    _check_network_size(len(nodes), MAX_NETWORK_NODES, "nodes")
    node_labels = [_wrap_node_label(label) for label in format_node_labels(nodes, labels)]
    half_sizes = _compute_node_half_sizes(node_labels)
    labels_by_panel = [_merge_lagged_lines(_iter_lines(panel, directed)) for panel in panels]
    slots_by_panel = [_assign_slots(list(label_by_line)) for label_by_line in labels_by_panel]
    pair_by_slot, rank_weights = _orient_slots(panels, slots_by_panel)
    _check_network_size(len(pair_by_slot), MAX_NETWORK_EDGES, "edges")

    layout_input = LayoutInput(
        half_sizes=half_sizes,
        edges=np.array(list(pair_by_slot.values()), int).reshape(-1, 2),
        rank_weights=np.array(rank_weights, float),
        has_edge_labels=any(any(label_by_line.values()) for label_by_line in labels_by_panel),
    )
    network_layout = compute_network_layout(layout_input, layout, nodes, seed)
    path_by_slot = dict(zip(pair_by_slot, network_layout.edge_paths, strict=True))

    lines_by_panel = []
    for line_by_slot, label_by_line in zip(slots_by_panel, labels_by_panel, strict=True):
        routed_lines = []
        for slot, line in line_by_slot.items():
            path_source, _ = pair_by_slot[slot]
            path = path_by_slot[slot] if path_source == line.source else path_by_slot[slot][::-1]
            routed_lines.append(RoutedLine(line, label_by_line[line], path))
        lines_by_panel.append(routed_lines)
    latent_mask = [is_latent_label(node) for node in nodes]
    return NetworkData(node_labels, latent_mask, network_layout, lines_by_panel)
