"""Convert graphs to their Markov equivalence classes, for the views "cpdag" and "class".

The class is a CPDAG, or a PAG if there may be latent confounders. Real output of PC and FCI is
often not a valid CPDAG or PAG. Omitting such an estimate would favor its algorithm, so it is
compared without conversion, with its marks translated to those of the class.
"""

import numpy as np

from graph_accessor.algorithms.equivalence.mag import RepresentativeAdmgs, compute_mags, has_mark
from graph_accessor.algorithms.equivalence.pag import mag_to_pag
from graph_accessor.algorithms.equivalence.pdag import IS_NON_PDAG_MARK, PdagBatch
from graph_accessor.core import marks
from graph_accessor.core.batch import GraphBatch
from graph_accessor.core.edge_array import EdgeArray
from graph_accessor.core.latent_labels import check_observed_node_count
from graph_accessor.core.preconditions import PreconditionFailure, compute_valid_mask
from graph_accessor.utils.types import Array

_TO_CPDAG_MARK = marks.build_mark_mapping({"o-o": "---", "o->": "-->", "o--": "---"})
_TO_PAG_MARK = marks.build_mark_mapping({"---": "o-o"})
_IS_DIRECTED = marks.build_mark_mask("--> <--")
_IS_PAG_ONLY_MARK = (marks.HAS_CIRCLE & ~marks.build_mark_mask("o-o")) | marks.IS_CONFOUNDED


def _merge_converted_graphs(
    batch: GraphBatch, is_converted: Array, converted_edges: EdgeArray, mark_mapping: Array
) -> GraphBatch:
    """Return `batch` with `converted_edges` in the graphs where `is_converted`.

    The other graphs keep their edges, with marks translated by `mark_mapping`.
    """
    converted_edges = converted_edges.take(is_converted[converted_edges.graph_index])
    kept_edges = batch.edges.take(~is_converted[batch.edges.graph_index])
    kept_edges = kept_edges._replace(mark=mark_mapping.take(kept_edges.mark))
    return batch.replace_edges(EdgeArray.concat([converted_edges, kept_edges]))


def _unroll_lags(batch: GraphBatch) -> GraphBatch:
    """Return graphs without lags, in which each lagged cause is two additional nodes.

    The two copies form an unshielded collider at each of their effects. So lagged edges are
    compelled, as the order of time requires, and can orient contemporaneous edges.
    """
    edges = batch.edges
    contemporaneous_edges = edges.take(edges.lag == 0)
    lagged_edges = edges.take(edges.lag > 0)
    cause_keys: Array = lagged_edges.lag * batch.node_count + lagged_edges.source
    lagged_causes, cause_indices = np.unique(cause_keys, return_inverse=True)
    copied_edges = [
        EdgeArray.from_endpoints(
            batch.node_count + 2 * cause_indices + copy_index,
            lagged_edges.target,
            graph_index=lagged_edges.graph_index,
        )
        for copy_index in (0, 1)
    ]
    placeholder_labels = [""] * (2 * len(lagged_causes))
    nodes = np.append(np.asarray(batch.nodes, object), placeholder_labels)
    unrolled_edges = EdgeArray.concat([contemporaneous_edges, *copied_edges])
    return batch.replace_edges(unrolled_edges, nodes=nodes, drop_lags=True)


def _replace_unoriented_circles(batch: GraphBatch) -> GraphBatch:
    """Replace o-o by --- in the graphs at lag 0 whose marks are not those of a PAG.

    PCMCI+ writes o-o for an unoriented edge. Every PAG that has a directed edge also has an
    unshielded collider with o-> or <->, so a graph with --> and neither of those is a PDAG.
    """
    if batch.lags is None or batch.lag_count > 1:
        return batch
    is_pdag = has_mark(batch, _IS_DIRECTED) & ~has_mark(batch, _IS_PAG_ONLY_MARK)
    edges = batch.edges
    is_replaced = is_pdag[edges.graph_index] & (edges.mark == marks.CIRCLES)
    if not is_replaced.any():
        return batch
    mark_codes = np.where(is_replaced, _TO_CPDAG_MARK.take(edges.mark), edges.mark)
    return batch.replace_edges(edges._replace(mark=mark_codes))


def compute_comparable_cpdags(batch: GraphBatch) -> tuple[GraphBatch, list[PreconditionFailure]]:
    """Return each graph's CPDAG, and failures for the graphs that have none and are not converted.

    Lagged edges keep their direction.
    """
    batch = _replace_unoriented_circles(batch)
    edges = batch.edges
    circle_free_batch = batch
    if marks.HAS_CIRCLE.take(edges.mark).any():
        edges = edges._replace(mark=_TO_CPDAG_MARK.take(edges.mark))
        circle_free_batch = batch.replace_edges(edges)

    if batch.lag_count == 1:
        pdags = PdagBatch(circle_free_batch)
        cpdag_edges = pdags.cpdag_edges
        is_unsupported_mark = IS_NON_PDAG_MARK
    else:
        pdags = PdagBatch(_unroll_lags(circle_free_batch))
        contemporaneous_edges = pdags.cpdag_edges.take(pdags.cpdag_edges.source < batch.node_count)
        cpdag_edges = EdgeArray.concat([contemporaneous_edges, edges.take(edges.lag > 0)])
        # In a lagged graph, o-o only means that an edge is not oriented.
        is_unsupported_mark = IS_NON_PDAG_MARK & ~marks.build_mark_mask("o-o")

    failures = batch.find_unsupported_marks(
        is_unsupported_mark,
        "which no CPDAG has. For a graph with latent confounders and no lags, use on='class'.",
    ) + pdags.find_extension_failures(check_marks=False)
    is_converted = pdags.is_extendable & ~has_mark(circle_free_batch, marks.REQUIRES_MARK_STRING)
    return _merge_converted_graphs(batch, is_converted, cpdag_edges, _TO_CPDAG_MARK), failures


def compute_comparable_pags(
    batch: GraphBatch, graph_mask: Array
) -> tuple[GraphBatch, list[PreconditionFailure]]:
    """Return the PAGs of the graphs in `graph_mask`, and failures for those that have none.

    A graph with circles is taken to be a PAG already. Like a graph that fails or is outside
    `graph_mask`, it is not converted.
    """
    needs_conversion = graph_mask & ~has_mark(batch, marks.HAS_CIRCLE)
    if not needs_conversion.any():
        return _merge_converted_graphs(batch, needs_conversion, batch.edges, _TO_PAG_MARK), []
    selected_edges = batch.edges.take(needs_conversion[batch.edges.graph_index])
    representatives = RepresentativeAdmgs(batch.replace_edges(selected_edges))
    failures = representatives.find_failures()
    is_converted = needs_conversion & compute_valid_mask(failures, batch.graph_count)
    pag_edges = mag_to_pag(representatives.to_mags(is_converted))
    return _merge_converted_graphs(batch, is_converted, pag_edges, _TO_PAG_MARK), failures


def needs_pag(truth: GraphBatch, estimate: GraphBatch, truth_index: Array) -> Array:
    """Return a mask of the comparisons whose equivalence class is a PAG, and not a CPDAG.

    Comparison i is between estimate i and the true graph `truth_index[i]`.
    """
    if truth.lag_count > 1 or estimate.lag_count > 1:
        return np.zeros(len(truth_index), bool)
    is_marginalized = truth.is_mag or estimate.is_mag
    truth = _replace_unoriented_circles(truth)
    estimate = _replace_unoriented_circles(estimate)
    truth_needs_pag = has_mark(truth, marks.HAS_CIRCLE | marks.IS_CONFOUNDED) | is_marginalized
    # In the output of PC, <-> together with --- is an orientation conflict, and not a confounder.
    has_undirected_edges = has_mark(estimate, marks.build_mark_mask("---"))
    is_confounded = has_mark(estimate, marks.IS_CONFOUNDED) & ~has_undirected_edges
    estimate_needs_pag = has_mark(estimate, marks.HAS_CIRCLE) | is_confounded
    return np.asarray(truth_needs_pag[truth_index] | estimate_needs_pag)


def marginalize_latent_nodes(batch: GraphBatch) -> tuple[GraphBatch, list[PreconditionFailure]]:
    """Return the MAGs over the observed nodes, or `batch` itself if no node is latent."""
    if not batch.is_latent.any():
        return batch, []
    check_observed_node_count(batch.nodes)
    mags, failures = compute_mags(batch)
    mags.is_mag = True
    return mags, failures
