"""The metric kernels of the causal distances.

These are the structural intervention distance (SID) and its bounds, the adjustment identification
distances (AID), the order divergence and the separation distances. A kernel checks the
preconditions of its distance and calls `algorithms`. Like every metric kernel it receives a view,
which no distance uses.
"""

import numpy as np

from graph_accessor.algorithms.adjacency import IS_UNDIRECTED, AdjacencyLists
from graph_accessor.algorithms.bitsets import Bitsets
from graph_accessor.algorithms.comparison import sid_bounds
from graph_accessor.algorithms.comparison.aid import (
    AdjustmentQueries,
    QueryBitLayout,
    compute_aid,
    find_incorrect_pairs,
)
from graph_accessor.algorithms.comparison.structure_counts import count_order_violations
from graph_accessor.algorithms.cycles import find_cyclic_graphs, is_acyclic
from graph_accessor.algorithms.equivalence.equivalence_class import marginalize_latent_nodes
from graph_accessor.algorithms.equivalence.mag import RepresentativeAdmgs
from graph_accessor.algorithms.equivalence.pdag import (
    PdagBatch,
    find_pdag_mark_failures,
    find_static_graph_failures,
)
from graph_accessor.algorithms.identification.separation import count_failed_separators
from graph_accessor.core import marks
from graph_accessor.core.batch import GraphBatch, check_dense_node_limit
from graph_accessor.core.dense_kernels import find_unmerged_arcs, pack_dag_children
from graph_accessor.core.preconditions import PreconditionFailure, compute_valid_mask
from graph_accessor.metrics.comparison import Comparison, MetricOutcome
from graph_accessor.utils.types import Array

# ---- SID


def _build_true_dags(comparison: Comparison) -> tuple[AdjacencyLists, list[PreconditionFailure]]:
    """Return the adjacency lists of the truths, and failures for those that are not DAGs."""
    truth = comparison.truth
    check_dense_node_limit(truth.node_count, "SID")
    # If the nonzero entries of numeric matrices are acyclic, their pairs need not be merged.
    arcs = find_unmerged_arcs(truth)
    if arcs is not None:
        dags = AdjacencyLists(truth.graph_count * truth.node_count, arcs)
        if dags.is_acyclic:
            return dags, comparison.mag_failures
    dags = AdjacencyLists.from_batch(truth)
    undirected_failures = truth.find_unsupported_marks(
        IS_UNDIRECTED,
        "but SID needs a true DAG. For a true CPDAG use aid, which is SID on DAGs with "
        "kind='parent'.",
    )
    failures = [
        *find_pdag_mark_failures(truth),
        *undirected_failures,
        find_cyclic_graphs(truth, dags),
    ]
    return dags, comparison.mag_failures + comparison.broadcast_truth_failures(failures)


def _build_estimated_children(
    estimate: GraphBatch, layout: QueryBitLayout
) -> tuple[Bitsets, list[PreconditionFailure]]:
    """Return each node's children as bitsets, and failures for estimates that are not DAGs.

    The children of a node are the treatments whose adjustment set contains it.
    """
    packed_children = pack_dag_children(estimate)
    if packed_children is not None:
        return layout.arrange_packed(packed_children), []
    arcs = find_unmerged_arcs(estimate)
    if arcs is not None and is_acyclic(estimate.graph_count * estimate.node_count, arcs):
        return layout.arrange_parent_sets(arcs), []
    adjacency_lists = AdjacencyLists.from_batch(estimate)
    undirected_failures = estimate.find_unsupported_marks(
        IS_UNDIRECTED,
        "but SID needs a DAG. Use sid_bounds for the range over its consistent extensions, or aid "
        "for a CPDAG.",
    )
    failures = [
        *find_pdag_mark_failures(estimate),
        find_cyclic_graphs(estimate, adjacency_lists),
        *undirected_failures,
    ]
    return layout.arrange_parent_sets(adjacency_lists.directed), failures


def _find_sid_pairs(
    comparison: Comparison,
) -> tuple[QueryBitLayout, Bitsets, list[PreconditionFailure]]:
    """Return the bit layout, the (treatment, outcome) pairs that SID counts, and the failures."""
    true_dags, truth_failures = _build_true_dags(comparison)
    node_count = comparison.truth.node_count
    layout = QueryBitLayout(comparison.truth_index, node_count, node_count)
    children, estimate_failures = _build_estimated_children(comparison.estimate, layout)
    # SID adjusts for the treatment's parents, and claims that it has no effect on them.
    queries = AdjustmentQueries(layout.build_treatment_bitsets(), children, children)
    return layout, find_incorrect_pairs(true_dags, queries), truth_failures + estimate_failures


def run_sid_kernel(comparison: Comparison, _view: str) -> MetricOutcome:
    """Compute the SID of DAGs."""
    layout, incorrect_pairs, failures = _find_sid_pairs(comparison)
    return layout.count_bits(incorrect_pairs), failures


def compute_sid_pair_mask(comparison: Comparison) -> tuple[Array, list[PreconditionFailure]]:
    """Return the pairs that SID counts, as a mask of shape (estimates, 1, treatment, outcome)."""
    layout, incorrect_pairs, failures = _find_sid_pairs(comparison)
    packed = layout.to_packed(incorrect_pairs)
    bits = np.unpackbits(packed, axis=2, count=layout.node_count, bitorder="little")
    return bits.view(bool).mT[:, None], failures


def _compute_sid_bounds(comparison: Comparison) -> MetricOutcome:
    """Return the lower and the upper bounds, in an array of shape (2, estimates)."""
    true_dags, truth_failures = _build_true_dags(comparison)
    estimates = PdagBatch(comparison.estimate)
    failures = truth_failures + estimates.find_extension_failures()
    is_valid = compute_valid_mask(failures, len(comparison.truth_index))
    if not is_valid.any():
        return np.full((2, len(is_valid)), np.nan), failures
    bounds = sid_bounds.compute_sid_bounds(true_dags, estimates, comparison.truth_index, is_valid)

    def format_message(graph_index: int) -> str:
        is_in_graph = estimates.edges.graph_index == graph_index
        undirected_edges = estimates.edges.take(estimates.is_undirected & is_in_graph)
        return (
            "exact SID bounds would take more than the limit of "
            f"{sid_bounds.MAX_SEARCH_STEPS:,} steps: the estimate has "
            f"{estimates.batch.format_edges(undirected_edges, 3)}. Use aid, or the SID of one "
            "member of the class, .causal.dag()."
        )

    return bounds, [*failures, PreconditionFailure(np.isnan(bounds[0]), format_message)]


def run_sid_bound_kernel(bound_index: int, comparison: Comparison, _view: str) -> MetricOutcome:
    """Compute the lower (`bound_index` 0) or upper (1) SID bound. One search finds both."""
    if "sid_bounds" not in comparison.cache:
        comparison.cache["sid_bounds"] = _compute_sid_bounds(comparison)
    bounds, failures = comparison.cache["sid_bounds"]
    return bounds[bound_index], failures


# ---- AID


def run_aid_kernel(kind: str, comparison: Comparison, view: str) -> MetricOutcome:
    """Compute the AID of DAGs and CPDAGs for the `kind` "parent", "ancestor" or "oset"."""
    truth = comparison.truth
    estimate = comparison.estimate
    check_dense_node_limit(truth.node_count, "an AID")
    # On DAGs the parent AID equals SID, whose kernel is faster.
    if kind == "parent" and not (_has_undirected_edges(truth) or _has_undirected_edges(estimate)):
        return run_sid_kernel(comparison, view)
    truths = PdagBatch(truth)
    estimates = PdagBatch(estimate)
    failures = [
        *comparison.mag_failures,
        *comparison.broadcast_truth_failures(truths.find_dag_or_cpdag_failures()),
        *estimates.find_dag_or_cpdag_failures(),
    ]
    if not compute_valid_mask(failures, len(comparison.truth_index)).any():
        return np.nan, failures
    return compute_aid(truths, estimates, comparison.truth_index, kind), failures


def _has_undirected_edges(batch: GraphBatch) -> bool:
    return bool(batch.find_unsupported_marks(IS_UNDIRECTED, ""))


# ---- Order divergence


def run_order_divergence_kernel(comparison: Comparison, _view: str) -> MetricOutcome:
    """Count the true edges that point against the order of the estimate's directed paths."""
    truth = comparison.truth
    truth_failures = find_static_graph_failures(truth) + truth.find_unsupported_marks(
        marks.IS_UNORIENTED & ~marks.IS_CONFOUNDED,
        "but order_divergence needs the direction of every true edge. Use the true DAG, or "
        "class_shd for an equivalence class.",
    )
    failures = [
        *comparison.mag_failures,
        *comparison.broadcast_truth_failures(truth_failures),
        *find_static_graph_failures(comparison.estimate),
    ]
    if not compute_valid_mask(failures, len(comparison.truth_index)).any():
        return np.nan, failures
    return count_order_violations(truth, comparison.estimate, comparison.truth_index), failures


# ---- Separation distances


def _build_representatives(
    batch: GraphBatch, truth_index: Array, separator_kind: str | None
) -> tuple[RepresentativeAdmgs, list[PreconditionFailure]]:
    """Return a representative ADMG for each comparison, and failures with masks over `batch`.

    `separator_kind` is the kind of separators that are taken from `batch`, or None if none are.
    """
    batch, failures = marginalize_latent_nodes(batch)
    representatives = RepresentativeAdmgs(batch)
    failures = failures + representatives.find_failures()
    if separator_kind not in (None, "zl"):
        failures += batch.find_unsupported_marks(
            marks.HAS_CIRCLE | marks.IS_CONFOUNDED,
            f"but only DAGs and CPDAGs are separated by kind={separator_kind!r}. Use kind='zl'.",
        )
    comparison_count = len(truth_index)
    if batch.graph_count < comparison_count:
        edges = batch.edges.select_graphs(truth_index)
        repeated = batch.replace_edges(edges, graph_count=comparison_count)
        representatives = RepresentativeAdmgs(repeated)
    return representatives, failures


def run_separation_distance_kernel(
    kind: str, symmetric: bool, comparison: Comparison, _view: str
) -> MetricOutcome:
    """Count the ordered pairs whose separator in the estimate does not separate them in the truth.

    `kind` is "zl", "parent" or "ancestor". If `symmetric`, return the mean of that count and the
    count with the two graphs exchanged.
    """
    truth_index = comparison.truth_index
    truths, truth_failures = _build_representatives(
        comparison.truth, truth_index, kind if symmetric else None
    )
    estimates, estimate_failures = _build_representatives(comparison.estimate, truth_index, kind)
    failures = comparison.broadcast_truth_failures(truth_failures) + estimate_failures
    if not compute_valid_mask(failures, len(truth_index)).any():
        return np.nan, failures
    failed_in_truth = count_failed_separators(estimates, truths.adjacency_lists, kind)
    if not symmetric:
        return failed_in_truth, failures
    failed_in_estimate = count_failed_separators(truths, estimates.adjacency_lists, kind)
    return (failed_in_truth + failed_in_estimate) / 2, failures
