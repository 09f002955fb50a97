"""Sample random graphs that resemble an estimate but are independent of the truth.

A sample keeps the *edge type* of each estimated edge, and draws its endpoints. The type is the
integer ``pool * marks.CODE_COUNT + mark``. The *pool*, ``2 * lag + (source == target)``, identifies
the set of node pairs from which the endpoints are drawn.

Nodes are drawn by the rank of their label, so that the samples do not depend on the node order.
"""

import numpy as np
import pandas as pd

from graph_accessor.algorithms.equivalence.equivalence_class import compute_comparable_cpdags
from graph_accessor.algorithms.equivalence.pag import mag_to_pag
from graph_accessor.algorithms.random_edges import (
    sample_ordered_pairs,
    sample_self_loops,
    sample_uniform_dag_edges,
)
from graph_accessor.core import marks
from graph_accessor.core.batch import GraphBatch
from graph_accessor.core.candidate_pairs import CandidatePairs
from graph_accessor.core.edge_array import EdgeArray
from graph_accessor.utils.types import Array

# The pool of the edges between two nodes at lag 0.
_CONTEMPORANEOUS_POOL = 0
# The marks that need a pair that is a candidate in both directions.
_UNDIRECTED_MARKS = (marks.UNDIRECTED, marks.CIRCLES, marks.CONFLICT)


def encode_edge_types(edges: EdgeArray) -> Array:
    """Return the type of each edge. The mark is that of the edge when it points forward."""
    pools: Array = edges.lag * 2 + (edges.source == edges.target)
    edge_types: Array = pools * marks.CODE_COUNT + edges.orient_forward().mark
    return edge_types


def decode_edge_marks(edge_types: Array) -> Array:
    """Return the mark code of each edge type."""
    return edge_types % marks.CODE_COUNT


def sample_random_graphs(
    template: GraphBatch, edge_types: Array, graph_count: int, rng: np.random.Generator
) -> GraphBatch:
    """Sample graphs on the nodes of `template`, with the sorted `edge_types` on uniform pairs.

    The edges at lag 0 follow a random order of the nodes, so they form no cycle.
    """
    pools, mark_codes = np.divmod(edge_types, marks.CODE_COUNT)
    endpoints = np.empty((2, graph_count, len(edge_types)), np.intp)
    unique_pools, starts, edge_counts = np.unique(pools, return_index=True, return_counts=True)
    for pool, start, edge_count in zip(unique_pools, starts, edge_counts, strict=True):
        if pool % 2:
            sample_pairs = sample_self_loops
        elif pool == _CONTEMPORANEOUS_POOL:
            sample_pairs = sample_uniform_dag_edges
        else:
            sample_pairs = sample_ordered_pairs
        pool_slice = slice(start, start + edge_count)
        has_mixed_marks = mark_codes[start] != mark_codes[start + edge_count - 1]
        for i in range(graph_count):
            endpoints[:, i, pool_slice] = sample_pairs(template.node_count, int(edge_count), rng)
            # The marks are sorted, so they must not be related to the order of the sampled pairs.
            if has_mixed_marks:
                endpoints[:, i, pool_slice] = endpoints[:, i, start + rng.permutation(edge_count)]
    sources, targets = template.label_ranks.argsort()[endpoints.reshape(2, -1)]
    edges = EdgeArray(
        graph_index=np.arange(graph_count).repeat(len(edge_types)),
        lag=np.tile(pools // 2, graph_count),
        source=sources,
        target=targets,
        mark=np.tile(mark_codes, graph_count).astype(np.uint8),
    )
    return template.replace_edges(edges, graph_count=graph_count)


def sample_graphs_on_candidates(
    candidates: CandidatePairs,
    template: GraphBatch,
    edge_types: Array,
    graph_count: int,
    rng: np.random.Generator,
) -> GraphBatch:
    """Sample graphs on the nodes of `template`, with the sorted `edge_types` on candidate pairs.

    Undirected edges stay undirected, and all others become arcs. Feedback counts as two arcs, and
    two opposite sampled arcs are feedback.
    """
    node_by_rank = template.label_ranks.argsort()
    candidates = candidates.reorder_nodes(node_by_rank)
    arc_counts = 1 + (decode_edge_marks(edge_types) == marks.FEEDBACK)
    pools, mark_codes = np.divmod(edge_types.repeat(arc_counts), marks.CODE_COUNT)
    is_undirected = np.isin(mark_codes, _UNDIRECTED_MARKS) & (pools == _CONTEMPORANEOUS_POOL)
    symmetric_candidates = candidates.symmetric_part
    self_loop_nodes = candidates.has_self_loop.nonzero()[0]
    unique_pools = np.unique(pools).tolist()
    edge_arrays = [EdgeArray.create_empty()]
    for graph_index in range(graph_count):
        for pool in unique_pools:
            is_in_pool = pools == pool
            edge_count = int(is_in_pool.sum())
            undirected_marks = mark_codes[is_undirected & is_in_pool]
            if pool % 2:
                sources = targets = rng.choice(self_loop_nodes, edge_count, replace=False)
            else:
                sources, targets = _sample_pool_pairs(
                    candidates,
                    symmetric_candidates,
                    edge_count=edge_count,
                    undirected_count=len(undirected_marks),
                    self_loop_count=len(self_loop_nodes),
                    rng=rng,
                )
            edges = EdgeArray.from_endpoints(
                node_by_rank[sources],
                node_by_rank[targets],
                graph_index=np.full(len(sources), graph_index),
            )
            edges.mark[: len(undirected_marks)] = undirected_marks
            edge_arrays.append(edges._replace(lag=edges.lag + pool // 2))
    all_edges = EdgeArray.concat(edge_arrays)
    return template.replace_edges(all_edges, graph_count=graph_count, two_way="feedback")


def _sample_pool_pairs(
    candidates: CandidatePairs,
    symmetric_candidates: CandidatePairs,
    *,
    edge_count: int,
    undirected_count: int,
    self_loop_count: int,
    rng: np.random.Generator,
) -> tuple[Array, Array]:
    """Return the sources and targets of `edge_count` candidate pairs of two different nodes.

    The first `undirected_count` are unordered pairs from `symmetric_candidates`, which no other
    edge uses. Each draw includes enough spare pairs to replace those that are discarded, of which
    at most `self_loop_count` are self-loops.
    """
    node_count = len(candidates.is_cause)
    draw_count = 2 * undirected_count + self_loop_count
    _, _, keys = _draw_candidate_pairs(symmetric_candidates, draw_count, rng)
    undirected_keys: Array = pd.unique(keys)[:undirected_count]
    draw_count = edge_count + len(undirected_keys) + self_loop_count
    arc_sources, arc_targets, keys = _draw_candidate_pairs(candidates, draw_count, rng)
    is_unused: Array = ~np.isin(keys, undirected_keys)
    undirected_sources: Array = undirected_keys // node_count
    undirected_targets: Array = undirected_keys % node_count
    sources = np.concatenate((undirected_sources, arc_sources[is_unused]))
    targets = np.concatenate((undirected_targets, arc_targets[is_unused]))
    return sources[:edge_count], targets[:edge_count]


def _draw_candidate_pairs(
    candidates: CandidatePairs, draw_count: int, rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    """Draw up to `draw_count` candidate pairs without replacement, and discard the self-loops.

    Return the sources, the targets and a flat key that is equal for both directions of a pair.
    """
    pair_count = candidates.pair_count
    pair_indices = rng.choice(pair_count, min(draw_count, pair_count), replace=False)
    sources, targets = candidates.get_pairs(pair_indices)
    has_two_nodes = sources != targets
    sources = sources[has_two_nodes]
    targets = targets[has_two_nodes]
    lower: Array = np.minimum(sources, targets)
    upper: Array = np.maximum(sources, targets)
    return sources, targets, lower * len(candidates.is_cause) + upper


def sample_equivalence_classes(
    template: GraphBatch, edge_types: Array, graph_count: int, rng: np.random.Generator
) -> GraphBatch:
    """Sample DAGs with the pools of `edge_types`, and return their equivalence classes.

    These are PAGs if a mark has a circle and there are no lags, and otherwise CPDAGs.
    """
    mark_codes = decode_edge_marks(edge_types)
    directed_types = edge_types - mark_codes + marks.FORWARD
    dags = sample_random_graphs(template, directed_types, graph_count, rng)
    if dags.lag_count == 1 and marks.HAS_CIRCLE[mark_codes].any():
        return dags.replace_edges(mag_to_pag(dags))
    cpdags, _ = compute_comparable_cpdags(dags)
    return cpdags


def sample_permuted_truths(
    truth: GraphBatch, candidates: CandidatePairs | None, graph_count: int, rng: np.random.Generator
) -> GraphBatch:
    """Sample copies of `truth`, one graph, with randomly permuted nodes.

    Comparing an estimate with them is equivalent to permuting the estimate, which may be dense.
    No permutation preserves an arbitrary list of candidate pairs, so in that case the true edges
    are moved to random candidate pairs.
    """
    if candidates is not None and candidates.keys is not None:
        true_edges = candidates.restrict_edges(truth.edges, "edges")
        edge_types = np.sort(encode_edge_types(true_edges))
        return sample_graphs_on_candidates(candidates, truth, edge_types, graph_count, rng)
    node_by_rank = truth.label_ranks.argsort()
    # Nodes are permuted within strata: candidate causes, candidate effects, both, and neither.
    stratum_by_rank: Array = np.zeros(truth.node_count)
    if candidates is not None:
        stratum_by_rank = (2 * candidates.is_cause + candidates.is_effect)[node_by_rank]
    permutations = np.array([rng.permutation(truth.node_count) for _ in range(graph_count)])
    stratum_order = stratum_by_rank[permutations].argsort(kind="stable")
    shuffled_ranks = np.take_along_axis(permutations, stratum_order, axis=1)
    sorted_ranks = stratum_by_rank.argsort(kind="stable")
    new_indices = np.empty_like(permutations)
    new_indices[:, node_by_rank[sorted_ranks]] = node_by_rank[shuffled_ranks]
    edges = truth.raw_edges.select_graphs(np.zeros(graph_count, np.intp))
    edges = edges._replace(
        source=new_indices[edges.graph_index, edges.source],
        target=new_indices[edges.graph_index, edges.target],
    )
    return truth.replace_edges(edges, graph_count=graph_count, two_way=truth.two_way)


def assign_random_signs(batch: GraphBatch, rng: np.random.Generator) -> GraphBatch:
    """Give each edge the weight -1 or 1, with equal probability."""
    edges = batch.raw_edges
    signs = rng.choice([-1.0, 1.0], len(edges.source))
    return batch.replace_edges(edges._replace(value=signs), two_way=batch.two_way)
