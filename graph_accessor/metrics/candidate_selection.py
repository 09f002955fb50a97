"""Resolve `among=` to the candidate pairs on which an estimate is evaluated.

There are three steps, each with its own type: `validate_among` checks the user's argument,
`align_on_candidates` converts labels to node indices, and `resolve_candidates` evaluates a keyword
on the edges of a truth, which in a lazy stack are known only when its chunk is computed.
"""

from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import Literal, cast

import numpy as np
import pandas as pd
import xarray as xr

from graph_accessor.core import marks
from graph_accessor.core.batch import GraphBatch
from graph_accessor.core.candidate_pairs import CandidatePairs
from graph_accessor.labeled import labels
from graph_accessor.labeled.alignment import (
    add_isolated_nodes,
    check_lags_compatible,
    reindex_nodes,
)
from graph_accessor.labeled.graph import Graph, LabeledGraph
from graph_accessor.labeled.parse_matrix import parse_graph
from graph_accessor.utils.arrays import indices_to_mask
from graph_accessor.utils.errors import GraphError, NodeMismatchError
from graph_accessor.utils.messages import format_labels, format_value
from graph_accessor.utils.validation import check_option

type CandidateKeyword = Literal["all", "regulators"]
# The `among=` argument as users pass it.
type AmongOption = CandidateKeyword | Iterable[Hashable] | Graph | None
# The validated argument, which can be read more than once. An index holds the labels of causes.
type CandidateSelection = CandidateKeyword | pd.Index | Graph | None
# The selection by node index. None selects all pairs of graphs that have the same nodes.
type AlignedCandidates = CandidateKeyword | CandidatePairs | None


def validate_among(among: AmongOption) -> CandidateSelection:
    """Check a keyword, and convert an iterable of causes to an index of unique labels."""
    if among is None:
        return None
    if isinstance(among, str):
        check_option("among", among, ("all", "regulators"))
        return cast("CandidateKeyword", among)
    if isinstance(among, pd.DataFrame | xr.DataArray) and among.ndim != 1:
        return among
    return labels.to_label_index(among).unique()


def resolve_candidates(candidates: AlignedCandidates, truth: GraphBatch) -> CandidatePairs | None:
    """Return the candidate pairs for `truth`, which must be one graph if they are a keyword."""
    if candidates is None or isinstance(candidates, CandidatePairs):
        return candidates
    all_nodes = np.ones(truth.node_count, bool)
    if candidates == "all":
        return CandidatePairs(all_nodes, all_nodes)
    arcs = truth.edges.to_arcs(marks.ARC_BITS)
    is_regulator = indices_to_mask(arcs.source[arcs.source != arcs.target], truth.node_count)
    return CandidatePairs(is_regulator, all_nodes)


def _add_selected_nodes(
    truth: LabeledGraph, estimate: LabeledGraph, selected_nodes: pd.Index
) -> LabeledGraph:
    """Return `truth` with all `selected_nodes`, or raise GraphError if it lacks one.

    An edge table need not name an isolated node if `estimate` has it.
    """
    absent_nodes = selected_nodes[labels.get_indexer(selected_nodes, truth.nodes) < 0]
    if truth.allows_implicit_nodes:
        is_in_estimate = labels.get_indexer(absent_nodes, estimate.nodes) >= 0
        truth = add_isolated_nodes(truth, absent_nodes[is_in_estimate])
    labels.get_indexer_or_raise(
        absent_nodes, truth.nodes, "among= must name nodes of the truth, but it"
    )
    return truth


def _index_candidates(
    truth: LabeledGraph, estimate: LabeledGraph, among: CandidateSelection
) -> tuple[LabeledGraph, CandidateKeyword | CandidatePairs]:
    """Return the truth with any isolated nodes that `among` adds, and `among` by node index."""
    if among is None:
        assert truth.rectangle_axes is not None
        return truth, CandidatePairs.from_axes(truth.rectangle_axes, len(truth.nodes))
    if isinstance(among, str):
        if among == "all" and truth.allows_implicit_nodes:
            is_new = labels.get_indexer(estimate.nodes, truth.nodes) < 0
            truth = add_isolated_nodes(truth, estimate.nodes[is_new])
        return truth, cast("CandidateKeyword", among)
    if isinstance(among, pd.Index):
        truth = _add_selected_nodes(truth, estimate, among)
        is_cause = indices_to_mask(labels.get_indexer(among, truth.nodes), len(truth.nodes))
        return truth, CandidatePairs(is_cause, np.ones_like(is_cause))
    return _index_candidate_graph(truth, estimate, among)


def _index_candidate_graph(
    truth: LabeledGraph, estimate: LabeledGraph, among: Graph
) -> tuple[LabeledGraph, CandidatePairs]:
    """Return the result of `_index_candidates` for a graph whose arcs are the candidate pairs."""
    graph = parse_graph(among, "graph in among=")
    batch = graph.to_single_batch("among=")
    if graph.is_lagged or batch.is_weighted[0] or batch.has_explicit_scores[0]:
        raise GraphError("among= takes a graph of True and False, without weights or lags.")
    arcs = batch.get_edge_values()
    is_endpoint = indices_to_mask(np.concatenate((arcs.source, arcs.target)), batch.node_count)
    truth = _add_selected_nodes(truth, estimate, graph.nodes[is_endpoint])
    arcs = arcs.map_nodes(labels.get_indexer(graph.nodes, truth.nodes))
    return truth, CandidatePairs.from_pairs(arcs.source, arcs.target, len(truth.nodes))


def align_on_candidates(
    truth: LabeledGraph, estimate: LabeledGraph, among: CandidateSelection
) -> tuple[LabeledGraph, LabeledGraph, AlignedCandidates]:
    """Return the truth, the estimate reindexed to the truth's nodes, and the candidate pairs.

    If `among` is None, the truth must be rectangular, and its entries are the candidate pairs.
    """
    check_lags_compatible(truth, estimate)
    indices = labels.get_indexer(estimate.nodes, truth.nodes)
    is_shared = indices >= 0
    only_in_estimate = estimate.nodes[~is_shared]
    only_in_truth = truth.nodes[~indices_to_mask(indices[is_shared], len(truth.nodes))]
    if collision := labels.find_case_collision(only_in_truth, only_in_estimate):
        truth_label, estimate_label = collision
        raise NodeMismatchError(
            f"the {estimate.display_name} has the node {format_value(estimate_label)}, and the "
            f"truth {format_value(truth_label)}. If they are the same node, use one spelling; "
            "otherwise name both in both graphs, as ga.align does."
        )
    if len(only_in_estimate) and not is_shared.any():
        raise NodeMismatchError(
            f"the truth ({format_labels(truth.nodes, 3)}) and the {estimate.display_name} "
            f"({format_labels(only_in_estimate, 3)}) share no node. Give both the same labels."
        )
    truth, candidates = _index_candidates(truth, estimate, among)
    has_all_true_nodes = estimate.allows_implicit_nodes or only_in_truth.empty
    if among is None and has_all_true_nodes and only_in_estimate.empty:
        assert isinstance(candidates, CandidatePairs)
        candidates = candidates._replace(is_from_shape=True)
    truth = replace(truth, allows_implicit_nodes=False)
    return truth, reindex_nodes(estimate, truth.nodes), candidates
