"""Split graphs and comparisons into panels: one for each graph of a stack or dict."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import product
from math import prod
from typing import NamedTuple

import numpy as np

from graph_accessor.core import marks
from graph_accessor.core.batch import GraphBatch
from graph_accessor.core.candidate_pairs import CandidatePairs
from graph_accessor.core.confusion import STATUS_NAMES
from graph_accessor.core.preconditions import raise_first_failure
from graph_accessor.labeled.alignment import align_all_nodes, align_stacks
from graph_accessor.labeled.apply import SINGLE_GRAPH_INDEX, StackBroadcast
from graph_accessor.labeled.edge_weights import align_weights
from graph_accessor.labeled.graph import Graph, LabeledGraph
from graph_accessor.labeled.parse_matrix import parse_graph
from graph_accessor.metrics.alignment import (
    AlignedGraphs,
    EstimateKey,
    Estimates,
    iter_aligned_estimates,
)
from graph_accessor.metrics.breakdown import compute_edge_differences
from graph_accessor.metrics.candidate_selection import (
    AmongOption,
    resolve_candidates,
    validate_among,
)
from graph_accessor.metrics.comparison import Comparison
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.types import Array

MAX_PANELS = 48
_MAX_INFERRED_COLUMNS = 8

# An edge status is an index into `STATUS_NAMES`, or one past its end for a self-loop.
EXTRA_STATUS = STATUS_NAMES.index("extra")
MISSING_STATUS = STATUS_NAMES.index("missing")
OTHER_MARK_STATUS = STATUS_NAMES.index("other_mark")
SELF_LOOP_STATUS = len(STATUS_NAMES)

# The items of an `EstimateKey`, which is a dict and cannot be hashed itself.
type _KeyItems = tuple[tuple[Hashable, Hashable], ...]


class Panel(NamedTuple):
    """The content of one subplot: a graph, a comparison, or a missing run, which has only a key.

    Attributes
    ----------
    key : dict
        The label of the graph along each stack dim. It is empty for a single graph.
    batch : GraphBatch or None
        The graph, or the truth of a comparison, as a batch of one.
    weights : GraphBatch or None
        A second graph, whose values color the edges of `batch`.
    comparison : Comparison or None
        The comparison of one estimate with `batch`.
    """

    key: EstimateKey
    batch: GraphBatch | None = None
    weights: GraphBatch | None = None
    comparison: Comparison | None = None


class ComparedEdges(NamedTuple):
    """The edges of either graph of a comparison, as arrays of equal length.

    Attributes
    ----------
    source, target : Array
        Node indices, ordered so that `reference_mark` does not point backward.
    lag : Array
    status : Array
        An index into `STATUS_NAMES`, or `SELF_LOOP_STATUS`.
    displayed_mark : Array
        The mark code in the estimate, or in the truth if the edge is missing.
    reference_mark : Array
        The mark code in the truth, or in the estimate if the edge is extra. It determines the
        cell in a heatmap and the layers of a network.
    """

    source: Array
    target: Array
    lag: Array
    status: Array
    displayed_mark: Array
    reference_mark: Array


def list_compared_edges(comparison: Comparison) -> ComparedEdges:
    """Return the rows of `diff` for a comparison of two single graphs, followed by self-loops."""
    raise_first_failure(comparison.unthresholded_failures)
    edges, estimated_marks, statuses = compute_edge_differences(comparison)
    displayed_marks: Array = np.where(statuses == MISSING_STATUS, edges.mark, estimated_marks)
    reference_marks: Array = np.where(statuses == EXTRA_STATUS, estimated_marks, edges.mark)

    joined_edges = comparison.joined_edges
    loop_nodes = joined_edges.source[joined_edges.is_self_loop]
    loop_lags: Array = np.zeros_like(loop_nodes)
    loop_statuses: Array = np.full(len(loop_nodes), SELF_LOOP_STATUS)
    loop_marks: Array = np.full(len(loop_nodes), marks.SELF_LOOP)
    return ComparedEdges(
        source=np.append(edges.source, loop_nodes),
        target=np.append(edges.target, loop_nodes),
        lag=np.append(edges.lag, loop_lags),
        status=np.append(statuses, loop_statuses),
        displayed_mark=np.append(displayed_marks, loop_marks),
        reference_mark=np.append(reference_marks, loop_marks),
    )


def check_panel_count(panel_count: int) -> None:
    """Raise GraphError unless `panel_count` is between 1 and `MAX_PANELS`."""
    if not panel_count:
        raise GraphError("there is no graph to plot. Pass at least one.")
    if panel_count > MAX_PANELS:
        raise GraphError(
            f"this figure would have {panel_count:,} panels, and the limit is {MAX_PANELS}. Select "
            "graphs with .sel or .isel, or aggregate them with .causal.frequency or "
            ".causal.consensus."
        )


def _iter_broadcast_graphs(
    stacks: Sequence[LabeledGraph], key_prefix: EstimateKey
) -> Iterator[tuple[EstimateKey, list[GraphBatch]]]:
    """Broadcast `stacks`, and yield the key and the graph of each stack at every position."""
    index_by_dim = StackBroadcast(stacks).indexes
    for position in product(*(range(len(index)) for index in index_by_dim.values())):
        indexer = dict(zip(index_by_dim, position, strict=True))
        # `tolist` converts NumPy scalars to Python values.
        key = key_prefix | {dim: index_by_dim[dim][[i]].tolist()[0] for dim, i in indexer.items()}
        yield key, [stack.select_graph(indexer, allow_missing=bool(key)) for stack in stacks]


def _build_graph_panels(graph: LabeledGraph, weights: Graph | None) -> list[Panel]:
    """Return a panel for each graph of a stack, with its graph of `weights` if there are any."""
    check_panel_count(prod(graph.sizes.values()))
    aligned_weights = None if weights is None else align_weights(graph, weights)
    panels = []
    for graph_index, (key, (batch,)) in enumerate(_iter_broadcast_graphs([graph], {})):
        if batch.is_missing[0]:
            panels.append(Panel(key))
        elif aligned_weights is None:
            panels.append(Panel(key, batch))
        else:
            weight_batch, weight_indices = aligned_weights
            panel_weights = weight_batch.select_graph(int(weight_indices[graph_index]))
            panels.append(Panel(key, batch, weights=panel_weights))
    return panels


def build_comparison_panels(
    truth: LabeledGraph,
    estimates: Estimates,
    check_count: Callable[[int], None] = check_panel_count,
    *,
    among: AmongOption = None,
    share_nodes: bool = True,
) -> tuple[LabeledGraph, list[Panel]]:
    """Align `estimates` with `truth`, and return the result of `build_aligned_panels`."""
    comparisons = iter_aligned_estimates(truth, estimates, validate_among(among))
    return build_aligned_panels(truth, comparisons, check_count, share_nodes=share_nodes)


def _reindex_to_shared_nodes(
    truth: LabeledGraph, aligned_by_key: dict[_KeyItems, AlignedGraphs]
) -> tuple[LabeledGraph, dict[_KeyItems, AlignedGraphs]]:
    """Return `truth` and all comparisons on the union of their nodes."""
    for aligned in aligned_by_key.values():
        if isinstance(aligned.candidates, CandidatePairs):
            # `among` has already given every comparison the same nodes.
            return aligned.truth, aligned_by_key

    estimates = [aligned.estimate for aligned in aligned_by_key.values()]
    truth, *estimates = align_all_nodes([truth, *estimates])
    reindexed_by_key = {}
    for (key, aligned), estimate in zip(aligned_by_key.items(), estimates, strict=True):
        reindexed_by_key[key] = AlignedGraphs(truth, estimate, aligned.candidates)
    return truth, reindexed_by_key


def build_aligned_panels(
    truth: LabeledGraph,
    comparisons: Iterable[tuple[EstimateKey, AlignedGraphs | None]],
    check_count: Callable[[int], None] = check_panel_count,
    *,
    share_nodes: bool = True,
) -> tuple[LabeledGraph, list[Panel]]:
    """Return the truth and a panel for each estimate, including missing runs.

    Parameters
    ----------
    truth : LabeledGraph
    comparisons : iterable of (dict, AlignedGraphs or None)
        The key and the aligned graphs of each estimate or stack. None is a missing run.
    check_count : callable
        Validates the number of panels before they are built.
    share_nodes : bool
        Whether all panels, and the returned truth, must have the same nodes. They can differ
        only if `truth` is an edge table that may omit isolated nodes.
    """
    comparison_by_key = {tuple(key.items()): aligned for key, aligned in comparisons}
    aligned_by_key = {key: aligned for key, aligned in comparison_by_key.items() if aligned}
    if share_nodes and truth.allows_implicit_nodes:
        truth, aligned_by_key = _reindex_to_shared_nodes(truth, aligned_by_key)
    stacks_by_key = {
        key: align_stacks(aligned_by_key[key].graphs if key in aligned_by_key else [truth])
        for key in comparison_by_key
    }
    check_count(sum(prod(StackBroadcast(stacks).shape) for stacks in stacks_by_key.values()))

    panels = []
    for key_items, stacks in stacks_by_key.items():
        aligned = aligned_by_key.get(key_items)
        for key, batches in _iter_broadcast_graphs(stacks, dict(key_items)):
            if aligned is None or any(batch.is_missing[0] for batch in batches):
                panels.append(Panel(key))
                continue
            true_batch, estimated_batch = batches
            candidates = resolve_candidates(aligned.candidates, true_batch)
            comparison = Comparison(true_batch, estimated_batch, SINGLE_GRAPH_INDEX, candidates)
            panels.append(Panel(key, true_batch, comparison=comparison))
    return truth, panels


def build_panels(
    graph: Graph, estimates: Estimates | None, weights: Graph | None, among: AmongOption = None
) -> tuple[LabeledGraph, list[Panel]]:
    """Return the parsed `graph` and its panels. With `estimates`, `graph` is their truth."""
    if estimates is None:
        labeled_graph = parse_graph(graph, "graph")
        return labeled_graph, _build_graph_panels(labeled_graph, weights)
    truth = parse_graph(graph, "truth")
    if weights is not None:
        raise GraphError(
            "a comparison takes no weights=, since its colors show the status of each edge. "
            "Plot the weights in a separate figure."
        )
    return build_comparison_panels(truth, estimates, among=among)


def is_panel_grid(panels: Sequence[Panel]) -> bool:
    """Return whether the panels come from a dict or a stack, which may hold only one graph."""
    return bool(panels[0].key)


def infer_grid_column_count(panels: Sequence[Panel]) -> int | None:
    """Return the size of the last dim, if all panels share several dims and that size is small."""
    dims = list(panels[0].key)
    if len(dims) < 2 or any(list(panel.key) != dims for panel in panels):
        return None
    last_dim_size = len({panel.key[dims[-1]] for panel in panels})
    return last_dim_size if 1 < last_dim_size <= _MAX_INFERRED_COLUMNS else None
