"""Kernels that transform a batch of graphs into another batch.

Most return a `TransformResult`: the transformed batch, and failures for the graphs to which the
transform does not apply. *Direction bits* describe the directed edges of a pair: 1 for source to
target, 2 for target to source, and 3 for both. They equal the mark codes of -->, <-- and ---.
"""

from collections.abc import Callable

import numpy as np

from graph_accessor.algorithms.cycles import break_cycles, find_self_loop_graphs
from graph_accessor.algorithms.equivalence.pdag import PdagBatch
from graph_accessor.algorithms.thresholding import NormalizedEdgeScores
from graph_accessor.core import marks
from graph_accessor.core.batch import GraphBatch
from graph_accessor.core.edge_array import EdgeArray
from graph_accessor.core.options import Evidence
from graph_accessor.core.preconditions import PreconditionFailure
from graph_accessor.utils.arrays import indices_to_mask, mark_run_starts, sort_keys
from graph_accessor.utils.types import Array

type TransformResult = tuple[GraphBatch, list[PreconditionFailure]]

_BOTH_DIRECTIONS = 3


def compute_skeletons(batch: GraphBatch) -> TransformResult:
    """Make every edge undirected, except that lagged edges point forward in time."""
    edges = batch.edges
    mark_codes = np.where(edges.lag > 0, np.uint8(marks.FORWARD), np.uint8(marks.UNDIRECTED))
    return batch.replace_edges(edges._replace(mark=mark_codes)), batch.edge_score_failures


def reverse_graphs(batch: GraphBatch) -> TransformResult:
    """Swap causes and effects."""
    batch.check_values()
    return batch.reverse_edges(), []


def compute_cpdags(batch: GraphBatch) -> TransformResult:
    """Convert each DAG or PDAG to the CPDAG of its equivalence class."""
    pdags = PdagBatch(batch)
    cpdags = batch.replace_edges(pdags.cpdag_edges)
    return cpdags, [*pdags.find_extension_failures(), find_self_loop_graphs(batch)]


def copy_weights(batch: GraphBatch, edges: EdgeArray) -> EdgeArray:
    """Return `edges` with the weights that they have in `batch`, if it has any."""
    if not batch.is_weighted.any():
        return edges
    return edges._replace(value=batch.lookup_values(edges, require_weights=False))


def compute_consistent_extensions(batch: GraphBatch) -> TransformResult:
    """Convert each PDAG to one of its consistent extensions, keeping its weights."""
    pdags = PdagBatch(batch)
    failures = [*pdags.find_extension_failures(), find_self_loop_graphs(batch)]
    return batch.replace_edges(copy_weights(batch, pdags.extension_edges)), failures


def _merge_unequal_pairs_as_feedback(batch: GraphBatch) -> EdgeArray:
    """Return the merged edges, in which a pair with two unequal weights is a feedback edge.

    If the batch declares `two_way`, that decides instead.
    """
    edge_list = batch.replace_edges(
        batch.raw_edges, two_way=batch.two_way, build_conflict_error=batch.build_conflict_error
    )
    edges = edge_list.edges
    if edge_list.two_way:
        return edges
    canonical_edges = edge_list.canonical_edges
    unequal_pairs = edge_list.raw_edges.take(canonical_edges.unequal_rows[:, 0])
    unequal_pairs = unequal_pairs.flip_edges(unequal_pairs.source > unequal_pairs.target)
    keys = unequal_pairs.to_flat_keys(batch.node_count, batch.lag_count)
    is_feedback = indices_to_mask(canonical_edges.keys.searchsorted(keys), len(edges.source))
    return edges._replace(mark=np.where(is_feedback, marks.FEEDBACK, edges.mark))


def remove_cycles(
    batch: GraphBatch, lookup_strengths: Callable[[EdgeArray], Array], strength_index: Array
) -> GraphBatch:
    """Remove the self-loops, and the weakest directed edges that close cycles at lag 0.

    Parameters
    ----------
    batch
        The graphs. A pair with a different weight in each direction counts as two directed edges.
    lookup_strengths
        Returns the strength from the source to the target of each given edge. NaN is the weakest.
    strength_index
        For each graph, the `graph_index` under which `lookup_strengths` has its strengths.
    """
    batch.check_values()
    edges = _merge_unequal_pairs_as_feedback(batch)
    edges = edges.take(edges.mark != marks.SELF_LOOP)
    edge_count = len(edges.mark)
    direction_bits: Array = marks.DIRECTED_BITS.take(edges.mark) * (edges.lag == 0)
    # Each arc has the index of its edge as its value. The marks are direction bits already.
    indexed_edges = edges._replace(mark=direction_bits, value=np.arange(edge_count))
    arcs = indexed_edges.to_arcs(np.arange(_BOTH_DIRECTIONS + 1))
    # Ties are broken by label, so that the order of the nodes does not change the result.
    arcs = arcs.take(np.lexsort((batch.label_ranks[arcs.target], batch.label_ranks[arcs.source])))
    strengths = lookup_strengths(arcs._replace(graph_index=strength_index[arcs.graph_index]))
    is_kept = break_cycles(
        batch.graph_count * batch.node_count,
        arcs.to_union_indices(batch.node_count),
        np.nan_to_num(strengths, nan=-np.inf),
    )

    removed_arcs = arcs.take(~is_kept)
    arc_bits: Array = 1 + (removed_arcs.source > removed_arcs.target)
    edge_indices = np.asarray(removed_arcs.value)
    removed_bits: Array = np.bincount(edge_indices, arc_bits, edge_count).astype(np.uint8)
    # A confounded edge that loses its direction remains bidirected.
    is_confounded: Array = marks.IS_CONFOUNDED.take(edges.mark)
    remaining_marks: Array = np.where(
        is_confounded, marks.BIDIRECTED, direction_bits & ~removed_bits
    )
    mark_codes: Array = np.where(removed_bits > 0, remaining_marks, edges.mark).astype(np.uint8)
    edges = edges._replace(mark=mark_codes).take(mark_codes != marks.NONE).orient_forward()
    return batch.replace_edges(copy_weights(batch, edges))


def _combine_lagged_marks(codes: set[int]) -> int:
    """Return the mark of a pair in the summary graph, given its mark `codes` at all lags."""
    code_list = list(codes)
    direction_bits = int(np.bitwise_or.reduce(marks.DIRECTED_BITS[code_list]))
    if direction_bits == _BOTH_DIRECTIONS:
        return marks.FEEDBACK
    if not direction_bits:
        return code_list[0] if len(codes) == 1 else marks.CIRCLES
    if marks.IS_CONFOUNDED[code_list].any():
        return marks.add_confounding(direction_bits)
    return direction_bits


def _merge_edges_across_lags(edges: EdgeArray, node_count: int) -> EdgeArray:
    """Return one edge at lag 0 for each pair that `edges` connect at any lag."""
    edges = edges.flip_edges(edges.source > edges.target)._replace(lag=np.zeros_like(edges.lag))
    pair_keys, order = sort_keys(edges.to_flat_keys(node_count, 1))
    pair_starts = mark_run_starts(pair_keys).nonzero()[0]
    codes: Array = edges.mark[order]
    codes = np.where(codes == marks.SELF_LOOP, marks.FORWARD, codes)
    pair_marks = marks.combine_marks(codes, pair_starts, _combine_lagged_marks)
    return edges.take(order[pair_starts])._replace(mark=pair_marks).orient_forward()


def _select_strongest_lags(scores: NormalizedEdgeScores) -> EdgeArray:
    """Return one unmarked edge at lag 0 for each ordered pair, with its strongest lag's value."""
    batch = scores.batch
    arcs = batch.replace_edges(batch.list_edges_with_zero_scores()).get_edge_values()
    strengths = scores.normalize_values(np.array(arcs.value, float), arcs.graph_index)
    strengths = np.nan_to_num(strengths, nan=-np.inf)
    arcs = arcs.take(np.argsort(-strengths, kind="stable"))
    static_arcs = arcs._replace(lag=np.zeros_like(arcs.lag))
    # The sort is stable, so the first arc of each pair is its strongest.
    pair_keys, order = sort_keys(static_arcs.to_flat_keys(batch.node_count, 1))
    arcs = arcs.take(order[mark_run_starts(pair_keys)])
    edges = EdgeArray.from_endpoints(arcs.source, arcs.target, graph_index=arcs.graph_index)
    return edges.replace_values(arcs.value)


def compute_summary_graphs(evidence: Evidence | None, batch: GraphBatch) -> TransformResult:
    """Collapse the lags: a pair has an edge if it has one at any lag.

    Its weight or score is that of the lag which is strongest according to `evidence`.
    """
    edges = batch.edges
    has_scores = batch.has_edge_scores
    edges = _merge_edges_across_lags(edges.take(~has_scores[edges.graph_index]), batch.node_count)
    if not (batch.is_weighted.any() or has_scores.any()):
        return batch.replace_edges(edges, drop_lags=True), []

    scores = NormalizedEdgeScores(batch, evidence)
    strongest_arcs = _select_strongest_lags(scores)
    # A feedback edge has a weight in each direction, and any other edge has one weight.
    direction_bits = np.ones(marks.CODE_COUNT, np.intp)
    direction_bits[marks.FEEDBACK] = _BOTH_DIRECTIONS
    edges = edges.to_arcs(direction_bits)
    weights = batch.replace_edges(strongest_arcs, drop_lags=True).lookup_values(edges)
    scored_arcs = strongest_arcs.take(has_scores[strongest_arcs.graph_index])
    edges = EdgeArray.concat([edges._replace(value=weights), scored_arcs])
    result = batch.replace_edges(edges, drop_lags=True, has_explicit_scores=has_scores)
    result.score_declaration = batch.score_declaration
    return result, scores.failures
