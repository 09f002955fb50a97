"""m-separation, minimal separators, and the separation distances that compare two graphs.

m-separation extends d-separation to graphs with bidirected edges. Two sets of nodes are m-connected
given Z if there is a walk between them on which every collider is in Z and no other inner node is.

A minimal separator takes two searches in the moral graph of the ancestors of both ends (van der
Zander and Liśkiewicz, 2020). The candidates are all allowed ancestors. The first search keeps those
that it reaches from the start, and the second those of them that it reaches from the end.

All queries are searched at once. A `Bitsets` has one integer for each node, with one bit for each
query: bit q of `start[v]` says that v is a start node of query q. The graphs of a batch form a
disjoint union, in which node i of graph g has the *union index* `g * node_count + i`.

References
----------
van der Zander and Liśkiewicz (2020). Finding minimal d-separators in linear time and applications.
    UAI.
Wahl and Runge (2025). Separation-based distance measures for causal graphs. AISTATS.
"""

from collections.abc import Iterator
from functools import reduce
from itertools import batched
from operator import or_

import numpy as np

from graph_accessor.algorithms.adjacency import AdjacencyLists
from graph_accessor.algorithms.bitsets import (
    Bitsets,
    bitsets_to_indices,
    bitsets_to_matrix,
    indices_to_bitsets,
    iter_query_chunks,
    lookup_bits,
)
from graph_accessor.algorithms.equivalence.mag import RepresentativeAdmgs
from graph_accessor.algorithms.reachability import (
    M_CONNECTION_TRANSITIONS,
    MORAL_TRANSITIONS,
    POSSIBLE_ANCESTOR_TRANSITIONS,
    compute_reachability,
    find_ancestors,
)
from graph_accessor.core.batch import GraphBatch
from graph_accessor.utils.arrays import compute_cumcount
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.types import Array

# One set of nodes for each query, as (node indices, the sorted query index of each).
type NodeSets = tuple[Array, Array]

# The limit for work that runs one query for each pair of nodes.
MAX_PAIRWISE_NODES = 2000
_ALL_STEPS = ("up", "across", "down")
# A bitset with the bit of every query.
_ALL_QUERIES = -1


def _merge_steps(reached: dict[str, Bitsets]) -> Bitsets:
    """Return, for each node, the queries that reach it by any of the three steps."""
    return [up | across | down for up, across, down in zip(*reached.values(), strict=True)]


def find_m_connected(graph: AdjacencyLists, start: Bitsets, conditioned: Bitsets) -> Bitsets:
    """Return, for each node, the queries whose start nodes are m-connected to it, or include it."""
    return _merge_steps(
        compute_reachability(graph, M_CONNECTION_TRANSITIONS, _ALL_STEPS, start, conditioned)
    )


def _node_sets_to_bitsets(node_sets: NodeSets, query_indices: Array, batch: GraphBatch) -> Bitsets:
    """Convert the sets of consecutive `query_indices` to bitsets, repeated for each graph."""
    nodes, queries = node_sets
    first_query = query_indices[0]
    start, stop = queries.searchsorted([first_query, query_indices[-1] + 1])
    bitsets = indices_to_bitsets(
        nodes[start:stop], queries[start:stop] - first_query, batch.node_count
    )
    return bitsets * batch.graph_count


def are_m_separated(
    representatives: RepresentativeAdmgs, queries: list[NodeSets], query_count: int
) -> Array:
    """Return whether each query is an m-separation in each graph, shaped (graphs, queries).

    `queries` has three items: the start nodes, the end nodes and the conditioning sets.
    """
    batch = representatives.batch
    graph = representatives.adjacency_lists
    start_sets, end_sets, conditioning_sets = queries
    is_separated = np.zeros((batch.graph_count, query_count), bool)
    for query_indices, _ in iter_query_chunks(np.arange(query_count), graph.node_count):
        start = _node_sets_to_bitsets(start_sets, query_indices, batch)
        end = _node_sets_to_bitsets(end_sets, query_indices, batch)
        conditioned = _node_sets_to_bitsets(conditioning_sets, query_indices, batch)
        connected = find_m_connected(graph, start, conditioned)
        connected_ends = map(int.__and__, connected, end, strict=True)
        connected_by_graph = [
            reduce(or_, graph_bitsets)
            for graph_bitsets in batched(connected_ends, batch.node_count, strict=True)
        ]
        is_separated[:, query_indices] = ~bitsets_to_matrix(connected_by_graph, len(query_indices))
    return is_separated


def compute_moral_reachability(
    graph: AdjacencyLists, start: Bitsets, separators: Bitsets, ancestors: Bitsets
) -> Bitsets:
    """Return, for each node, the queries that reach it in the moral graph of their `ancestors`.

    A walk may end at one of its query's `separators`, but passes one only as a collider.
    """
    non_ancestors = [~bits for bits in ancestors]
    excluded = dict.fromkeys(_ALL_STEPS, non_ancestors)
    reached = _merge_steps(
        compute_reachability(graph, MORAL_TRANSITIONS, _ALL_STEPS, start, separators, excluded)
    )
    return list(map(int.__and__, reached, ancestors, strict=True))


def find_minimal_separators(
    graph: AdjacencyLists, start: Bitsets, end: Bitsets, allowed: Bitsets
) -> tuple[Bitsets, Bitsets]:
    """Find, for each query, the minimal separator of `allowed` nodes that is nearest to `start`.

    Returns
    -------
    separators
        For each node, the queries whose separator contains it.
    reached
        For each node, the queries that reach it from `start` despite all allowed nodes. A query
        that reaches one of its `end` nodes has no separator, and its `separators` are undefined.
    """
    endpoints = list(map(or_, start, end, strict=True))
    ancestors = find_ancestors(graph, endpoints)
    separators = [
        (ancestor_bits ^ endpoint_bits) & allowed_bits
        for ancestor_bits, endpoint_bits, allowed_bits in zip(
            ancestors, endpoints, allowed, strict=True
        )
    ]
    reached_from_start = compute_moral_reachability(graph, start, separators, ancestors)
    separators = list(map(int.__and__, separators, reached_from_start, strict=True))
    reached_from_end = compute_moral_reachability(graph, end, separators, ancestors)
    return list(map(int.__and__, separators, reached_from_end, strict=True)), reached_from_start


def _iter_non_adjacent_pairs(
    batch: GraphBatch, *, ordered: bool, operation: str
) -> Iterator[tuple[Array, Array, Array]]:
    """Yield chunks of the pairs of observed, non-adjacent nodes, as (starts, ends, query bits).

    Nodes are union indices. Unless `ordered`, each pair appears once, with the node whose label
    sorts first as its start. `operation` names the work in the error for too many nodes.
    """
    node_count = batch.node_count
    edges = batch.edges
    if node_count > MAX_PAIRWISE_NODES:
        raise GraphError(
            f"{node_count:,} nodes exceed the limit of {MAX_PAIRWISE_NODES:,} for {operation}, "
            "which runs a search for every pair of nodes. Reduce their number with .causal.hide "
            "and .causal.project."
        )
    label_ranks = batch.label_ranks
    is_observed = ~batch.is_latent
    is_pair = label_ranks[:, None] != label_ranks if ordered else label_ranks[:, None] < label_ranks
    is_pair &= is_observed[:, None] & is_observed
    is_query = np.tile(is_pair, (batch.graph_count, 1, 1))
    is_query[edges.graph_index, edges.source, edges.target] = False
    is_query[edges.graph_index, edges.target, edges.source] = False
    starts, local_ends = np.divmod(is_query.ravel().nonzero()[0], max(node_count, 1))
    graph_index = starts // max(node_count, 1)
    for pair_indices, query_bits in iter_query_chunks(
        compute_cumcount(graph_index), batch.graph_count * node_count
    ):
        ends = local_ends[pair_indices] + graph_index[pair_indices] * node_count
        yield starts[pair_indices], ends, query_bits


def find_separable_pairs(
    representatives: RepresentativeAdmgs, graph_mask: Array
) -> tuple[Array, Array, Array, Array]:
    """Find the pairs of observed nodes that observed nodes separate, with a minimal separator.

    The result is undefined for the graphs outside `graph_mask`. All nodes are union indices.

    Returns
    -------
    starts, ends
        The two nodes of each pair. The pairs of each graph are sorted.
    separator_pairs, separator_nodes
        For each node of each separator, the index of the pair and the node.
    """
    batch = representatives.batch
    graph = representatives.select_graphs(graph_mask)
    is_latent = np.tile(batch.is_latent, batch.graph_count)
    allowed = np.where(is_latent, 0, _ALL_QUERIES).tolist()
    empty: Array = np.zeros(0, np.intp)
    chunks = [(empty, empty, empty, empty)]
    pair_count = 0
    for starts, ends, query_bits in _iter_non_adjacent_pairs(
        batch, ordered=False, operation="implications"
    ):
        start = indices_to_bitsets(starts, query_bits, graph.node_count)
        end = indices_to_bitsets(ends, query_bits, graph.node_count)
        separators, reached = find_minimal_separators(graph, start, end, allowed)
        is_separable = ~lookup_bits(reached, ends, query_bits)

        # A query is identified by its graph and its bit.
        nodes, node_query_bits = bitsets_to_indices(separators)
        bit_count = int(query_bits.max()) + 1
        query_keys: Array = starts // batch.node_count * bit_count + query_bits
        node_keys: Array = nodes // batch.node_count * bit_count + node_query_bits
        node_queries: Array = query_keys.searchsorted(node_keys)
        is_kept: Array = is_separable[node_queries]
        pair_indices: Array = is_separable.cumsum() - 1 + pair_count
        node_pairs: Array = pair_indices[node_queries[is_kept]]
        chunks.append((starts[is_separable], ends[is_separable], node_pairs, nodes[is_kept]))
        pair_count += int(is_separable.sum())
    starts, ends, separator_pairs, separator_nodes = map(np.concatenate, zip(*chunks, strict=True))
    return starts, ends, separator_pairs, separator_nodes


def _find_possible_ancestors(pdag: AdjacencyLists, endpoints: Bitsets) -> Bitsets:
    """Return the possible ancestors of each query's `endpoints`, without those themselves."""
    reached = compute_reachability(pdag, POSSIBLE_ANCESTOR_TRANSITIONS, ("up", "across"), endpoints)
    return [
        (up | across) ^ endpoint_bits
        for up, across, endpoint_bits in zip(
            reached["up"], reached["across"], endpoints, strict=True
        )
    ]


def _find_possible_parents(pdag: AdjacencyLists, endpoints: Bitsets) -> Bitsets:
    """Return the parents and neighbors of each query's `endpoints`, without those themselves."""
    possible_parents = []
    for endpoint_bits, children, neighbors in zip(
        endpoints, pdag.children, pdag.neighbors, strict=True
    ):
        bits = endpoint_bits
        for possible_child in (*children, *neighbors):
            bits |= endpoints[possible_child]
        possible_parents.append(bits ^ endpoint_bits)
    return possible_parents


def count_failed_separators(
    representatives: RepresentativeAdmgs, reference: AdjacencyLists, kind: str
) -> Array:
    """Return the one-sided separation distance of each graph (Wahl and Runge, 2025).

    It is the number of ordered, non-adjacent pairs whose separator in the graph does not separate
    them in its reference graph.

    Parameters
    ----------
    representatives
        The graphs in which the separators are chosen.
    reference
        The disjoint union of the ADMGs in which they are tested, one for each graph.
    kind
        The separator of a pair: "parent" for the possible parents of both nodes, "ancestor" for
        their possible ancestors, or "zl" for the minimal separator nearest to the first node.
    """
    batch = representatives.batch
    node_count = reference.node_count
    # The other separators are the same for both orders of a pair.
    is_ordered = kind == "zl"
    counts = np.zeros(batch.graph_count)
    for starts, ends, query_bits in _iter_non_adjacent_pairs(
        batch, ordered=is_ordered, operation="a separation distance"
    ):
        start = indices_to_bitsets(starts, query_bits, node_count)
        end = indices_to_bitsets(ends, query_bits, node_count)
        if kind == "zl":
            separators, reached = find_minimal_separators(
                representatives.adjacency_lists, start, end, allowed=[_ALL_QUERIES] * node_count
            )
            # A pair without a separator is not tested.
            end = [
                end_bits & ~reached_bits
                for end_bits, reached_bits in zip(end, reached, strict=True)
            ]
        else:
            find_separators = (
                _find_possible_ancestors if kind == "ancestor" else _find_possible_parents
            )
            separators = find_separators(
                representatives.pdags.adjacency_lists, list(map(or_, start, end, strict=True))
            )
        failed = map(int.__and__, find_m_connected(reference, start, separators), end, strict=True)
        node_failure_counts = np.fromiter(map(int.bit_count, failed), float, node_count)
        counts += node_failure_counts.reshape(batch.graph_count, -1).sum(axis=1)
    return counts if is_ordered else 2 * counts
