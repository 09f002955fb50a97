"""The structural intervention distance (SID) and the adjustment identification distances (AIDs).

Each counts the ordered pairs (treatment t, outcome y) for which the estimate's way to identify the
effect of t on y is incorrect in the true graph. For each pair, the estimate makes one of three
claims: there is no effect, the effect is not identifiable (the pair is not *amenable*), or
adjusting for a set Z identifies it. The distances differ in Z:

    "parent"     the parents of t. On DAGs, this is SID.
    "ancestor"   the ancestors of t.
    "oset"       the optimal adjustment set of (t, y).

Algorithm
---------
A *query* is a treatment t with a set Z. One search from t in the true graph verifies Z for all
outcomes (Henckel, Würtzen and Weichwald, 2024): Z is invalid for y if it blocks a causal walk to y,
or leaves a non-causal walk to y d-connecting. So there is one query for each treatment, except that
"oset" needs one for each pair.

Data layout
-----------
All queries are searched at once. A `Bitsets` has one integer for each node, with one bit for each
query: bit q of `treated[v]` says that v is the treatment of query q, and bit q of `adjusted[v]`
that v is in its Z. The graphs of a batch form a disjoint union, in which node i of graph g has the
index `g * node_count + i`. All estimates of one truth are searched together, in the bitsets of that
truth's nodes; see `QueryBitLayout`.

References
----------
Peters and Bühlmann (2015). Structural intervention distance for evaluating causal graphs. Neural
    Computation 27.
Henckel, Würtzen and Weichwald (2024). Adjustment identification distance: a gadjid for causal
    structure learning. UAI.
"""

from typing import NamedTuple

import numpy as np

from graph_accessor.algorithms.adjacency import AdjacencyLists, EdgeIndex, find_components
from graph_accessor.algorithms.bitsets import (
    MAX_CHUNK_BITS,
    Bitsets,
    bitsets_to_bytes,
    bitsets_to_matrix,
    build_identity_bitsets,
    bytes_to_bitsets,
    count_bytes,
    indices_to_bitsets,
    iter_query_chunks,
)
from graph_accessor.algorithms.equivalence.pdag import PdagBatch
from graph_accessor.algorithms.reachability import (
    ADJUSTMENT_TRANSITIONS,
    compute_reachability,
    find_ancestors,
    find_descendants,
)
from graph_accessor.utils.arrays import compute_cumcount
from graph_accessor.utils.types import Array

# The (treatment, outcome) pairs that are listed at once, each as two indices of 8 bytes.
_MAX_CHUNK_PAIRS = MAX_CHUNK_BITS // 16


class QueryBitLayout:
    """The bit positions of each estimate's queries in the bitsets of its true graph.

    The bitset of a true graph's node is a sequence of *slots* of `byte_count` bytes, one for each
    estimate of that truth. Query q of the estimate in slot s has bit `8 * byte_count * s + q`.

    Attributes
    ----------
    truth_index
        The true graph of each estimate, in ascending order.
    truth_count
        The number of true graphs.
    node_count
        The number of nodes of each graph.
    byte_count
        The number of bytes of a slot, which holds `query_count` bits.
    slot_index
        The slot of each estimate.
    slot_count
        The greatest number of estimates of one truth.
    is_single_comparison
        Whether there is only one estimate.
    """

    def __init__(self, truth_index: Array, node_count: int, query_count: int) -> None:
        self.truth_index = truth_index
        self.truth_count = int(truth_index[-1]) + 1
        self.node_count = node_count
        self.byte_count = count_bytes(query_count)
        self.is_single_comparison = len(truth_index) == 1
        if self.is_single_comparison:
            self.slot_index = truth_index  # Both are [0].
            self.slot_count = 1
        else:
            self.slot_index = compute_cumcount(truth_index)
            self.slot_count = int(self.slot_index.max()) + 1

    def arrange_packed(self, packed: Array) -> Bitsets:
        """Convert packed bits shaped (estimates, nodes, bytes) to bitsets of the truths' nodes."""
        shape = (self.truth_count, self.node_count, self.slot_count, self.byte_count)
        slots = np.zeros(shape, np.uint8)
        slots[self.truth_index, :, self.slot_index] = packed
        return bytes_to_bitsets(slots.reshape(self.truth_count * self.node_count, -1))

    def arrange_bitsets(self, estimate_bitsets: Bitsets) -> Bitsets:
        """Convert bitsets of the estimates' nodes to bitsets of the truths' nodes."""
        if self.slot_count == 1:
            return estimate_bitsets
        packed = bitsets_to_bytes(estimate_bitsets, self.byte_count)
        return self.arrange_packed(packed.reshape(-1, self.node_count, self.byte_count))

    def arrange_parent_sets(self, directed: EdgeIndex) -> Bitsets:
        """Return bitsets of the truths' nodes, with each estimate's query t at the parents of t.

        `directed` has the edges of the disjoint union of the estimates.
        """
        nodes, bits = directed
        if not self.is_single_comparison:
            estimate_index = nodes // self.node_count
            nodes = nodes + (self.truth_index[estimate_index] - estimate_index) * self.node_count
            slot_offsets = self.slot_index[estimate_index] * (8 * self.byte_count)
            bits = bits - estimate_index * self.node_count + slot_offsets
        return indices_to_bitsets(nodes, bits, self.truth_count * self.node_count)

    def build_treatment_bitsets(self) -> Bitsets:
        """Return bitsets of the truths' nodes, with query t of every slot at node t."""
        slot_with_first_bit = b"\1".ljust(self.byte_count, b"\0")
        first_bits = int.from_bytes(slot_with_first_bit * self.slot_count, "little")
        return [first_bits << node for node in range(self.node_count)] * self.truth_count

    def to_packed(self, truth_bitsets: Bitsets) -> Array:
        """Convert bitsets of the truths' nodes to packed bits shaped (estimates, nodes, bytes)."""
        packed = bitsets_to_bytes(truth_bitsets, self.slot_count * self.byte_count)
        slots = packed.reshape(self.truth_count, self.node_count, self.slot_count, -1)
        return slots[self.truth_index, :, self.slot_index]

    def count_bits(self, truth_bitsets: Bitsets) -> Array | int:
        """Return the number of set bits in each estimate's slot, as an int for a single one."""
        if self.is_single_comparison:
            return sum(map(int.bit_count, truth_bitsets))
        counts: Array = np.bitwise_count(
            bitsets_to_bytes(truth_bitsets, self.slot_count * self.byte_count)
        )
        # Sum over the nodes, and then over the bytes of each slot.
        counts = counts.reshape(self.truth_count, self.node_count, -1).sum(axis=1, dtype=np.uint32)
        counts = counts.reshape(self.truth_count, self.slot_count, -1) @ np.ones(self.byte_count)
        return counts[self.truth_index, self.slot_index]


class AdjustmentQueries(NamedTuple):
    """The claims of estimates. Each field has a bitset of queries for each node.

    For an outcome that is neither in `no_effect` nor in `non_amenable`, a query claims that its
    adjustment set is valid.

    Attributes
    ----------
    treated
        The queries whose treatment is the node.
    adjusted
        The queries whose adjustment set contains the node.
    no_effect
        The queries that claim that their treatment has no effect on the node.
    non_amenable
        The queries that claim that the effect on the node is not identifiable. None if none does.
    """

    treated: Bitsets
    adjusted: Bitsets
    no_effect: Bitsets
    non_amenable: Bitsets | None = None


def _find_non_amenable_pairs(cpdag: AdjacencyLists, treated: Bitsets) -> Bitsets:
    """Return, for each outcome, the queries whose effect on it is not identifiable in `cpdag`.

    That is so if a possibly directed path from the treatment to the outcome starts with an
    undirected edge. In a CPDAG, the nodes of an undirected component share their parents, so such a
    path leads to another node of the treatment's component, and then along directed edges only.
    """
    start = [0] * cpdag.node_count
    for component in find_components(cpdag.neighbors):
        component_queries = 0
        for node in component:
            component_queries |= treated[node]
        for node in component:
            start[node] = component_queries ^ treated[node]
    return find_descendants(cpdag, start)


def _find_optimal_sets(graph: AdjacencyLists, treated: Bitsets, outcomes: Bitsets) -> Bitsets:
    """Return the optimal adjustment set of each query, which has one treatment and one outcome.

    The *causal nodes* are those after the treatment on its directed paths to the outcome. The set
    has their parents, except for the treatment and its descendants.
    """
    descendants = find_descendants(graph, treated)
    ancestors = find_ancestors(graph, outcomes)
    causal_nodes = [
        (descendant_bits ^ treated_bits) & ancestor_bits
        for descendant_bits, treated_bits, ancestor_bits in zip(
            descendants, treated, ancestors, strict=True
        )
    ]
    adjusted = []
    for children, forbidden_bits in zip(graph.children, descendants, strict=True):
        parent_bits = 0
        for child in children:
            parent_bits |= causal_nodes[child]
        # This is `parent_bits & ~forbidden_bits`, without a slow negative integer.
        adjusted.append((parent_bits | forbidden_bits) ^ forbidden_bits)
    return adjusted


def find_incorrect_pairs(
    dag: AdjacencyLists, queries: AdjustmentQueries, cpdag: AdjacencyLists | None = None
) -> Bitsets:
    """Return, for each outcome, the `queries` whose claim about it is incorrect.

    The true graph is `dag`, or else `cpdag`, of which `dag` must be a consistent extension. For an
    amenable pair, a set is valid in a CPDAG if it is valid in any one of its DAGs. Without `cpdag`,
    `queries.non_amenable` is ignored.
    """
    reached = compute_reachability(
        dag, ADJUSTMENT_TRANSITIONS, ("causal", "up"), queries.treated, queries.adjusted
    )
    # Both loops use `a ^ ((a ^ b) & mask)`, which is b within the mask and a outside it.
    # Every step has the bits of the queries that start at the node, which the last XOR clears.
    walks = (reached["causal"], reached["blocked"], reached["up"], reached["down"])
    nodes = range(dag.node_count)
    incorrect = [0] * dag.node_count
    if cpdag is None:
        for node, causal, blocked, up, down, no_effect, treated in zip(
            nodes, *walks, queries.no_effect, queries.treated, strict=True
        ):
            # A non-causal walk refutes a set, a causal walk "no effect", and a blocked walk both.
            refuted = up | down
            if no_effect:
                refuted ^= (refuted ^ causal) & no_effect
            incorrect[node] = (refuted | blocked) ^ treated
        return incorrect

    for node, causal, blocked, up, down, no_effect, treated, non_amenable, claimed in zip(
        nodes,
        *walks,
        queries.no_effect,
        queries.treated,
        _find_non_amenable_pairs(cpdag, queries.treated),
        queries.non_amenable or [0] * dag.node_count,
        strict=True,
    ):
        # If either graph calls the pair non-amenable, the claim is correct exactly if both do.
        refuted = (blocked | up | down | non_amenable | claimed) ^ (non_amenable & claimed)
        possible_effect = causal | blocked | non_amenable
        refuted ^= (refuted ^ possible_effect) & no_effect
        incorrect[node] = (refuted | treated) ^ treated
    return incorrect


def _build_queries(estimates: PdagBatch, kind: str) -> AdjustmentQueries:
    """Return one query for each treatment, as bitsets of the estimates' nodes.

    For kind="oset", the adjustment sets are empty, because they depend on the outcome.
    """
    graph = estimates.adjacency_lists
    node_count = estimates.batch.node_count
    treated = build_identity_bitsets(node_count, estimates.batch.graph_count)
    non_amenable = _find_non_amenable_pairs(graph, treated)
    if kind == "parent":
        causes, effects = graph.directed
        parents = indices_to_bitsets(causes, effects % node_count, graph.node_count)
        return AdjustmentQueries(
            treated, adjusted=parents, no_effect=parents, non_amenable=non_amenable
        )

    all_queries = (1 << node_count) - 1
    no_effect = [
        all_queries ^ (descendant_bits | non_amenable_bits)
        for descendant_bits, non_amenable_bits in zip(
            find_descendants(graph, treated), non_amenable, strict=True
        )
    ]
    if kind == "oset":
        adjusted = [0] * graph.node_count
    else:
        adjusted = [
            ancestor_bits ^ treated_bits
            for ancestor_bits, treated_bits in zip(
                find_ancestors(graph, treated), treated, strict=True
            )
        ]
    return AdjustmentQueries(treated, adjusted, no_effect, non_amenable)


def compute_aid(
    truths: PdagBatch, estimates: PdagBatch, truth_index: Array, kind: str
) -> Array | int:
    """Return the "parent", "ancestor" or "oset" distance of each estimate, as `kind` selects.

    All graphs must be DAGs or CPDAGs. Estimate i is compared with the truth `truth_index[i]`.
    """
    node_count = truths.batch.node_count
    queries = _build_queries(estimates, kind)
    non_amenable = queries.non_amenable or []
    layout = QueryBitLayout(truth_index, node_count, query_count=node_count)
    arranged_queries = AdjustmentQueries(
        treated=layout.build_treatment_bitsets(),
        adjusted=layout.arrange_bitsets(queries.adjusted),
        no_effect=layout.arrange_bitsets(queries.no_effect),
        non_amenable=layout.arrange_bitsets(non_amenable),
    )
    incorrect = find_incorrect_pairs(
        truths.extension_lists, arranged_queries, truths.adjacency_lists
    )
    if kind != "oset":
        return layout.count_bits(incorrect)

    # That search verified the pairs that need no adjustment set. Each other pair is its own query.
    all_queries = (1 << node_count) - 1
    needs_set = [
        all_queries ^ (no_effect_bits | non_amenable_bits | treated_bits)
        for no_effect_bits, non_amenable_bits, treated_bits in zip(
            queries.no_effect, non_amenable, queries.treated, strict=True
        )
    ]
    distances = layout.count_bits(
        [
            incorrect_bits & ~needs_set_bits
            for incorrect_bits, needs_set_bits in zip(
                incorrect, layout.arrange_bitsets(needs_set), strict=True
            )
        ]
    )
    chunk_size = max(1, _MAX_CHUNK_PAIRS // max(node_count, 1))
    for start in range(0, len(needs_set), chunk_size):
        chunk = needs_set[start : start + chunk_size]
        outcomes, treatments = bitsets_to_matrix(chunk, node_count).nonzero()
        distances = distances + _count_invalid_optimal_sets(
            truths, estimates.adjacency_lists, truth_index, outcomes + start, treatments
        )
    return distances


def _count_invalid_optimal_sets(
    truths: PdagBatch,
    estimates: AdjacencyLists,
    truth_index: Array,
    outcomes: Array,
    treatments: Array,
) -> Array:
    """Return, for each estimate, the number of pairs whose optimal set is invalid in its truth.

    Pair i has the outcome `outcomes[i]`, which is a node of the union `estimates`, and the
    treatment `treatments[i]`, which is an index within that estimate. `outcomes` must be sorted.
    """
    node_count = truths.batch.node_count
    true_cpdags = truths.adjacency_lists if truths.is_undirected.any() else None
    estimate_index = outcomes // node_count
    query_numbers = compute_cumcount(estimate_index)
    counts = np.zeros(len(truth_index))
    for pair_indices, query_bits in iter_query_chunks(query_numbers, estimates.node_count):
        treatment_nodes = estimate_index[pair_indices] * node_count + treatments[pair_indices]
        treated = indices_to_bitsets(treatment_nodes, query_bits, estimates.node_count)
        outcome_bits = indices_to_bitsets(outcomes[pair_indices], query_bits, estimates.node_count)
        layout = QueryBitLayout(truth_index, node_count, query_count=int(query_bits.max()) + 1)
        adjusted = layout.arrange_bitsets(_find_optimal_sets(estimates, treated, outcome_bits))
        queries = AdjustmentQueries(
            layout.arrange_bitsets(treated), adjusted, no_effect=[0] * len(adjusted)
        )
        incorrect = find_incorrect_pairs(truths.extension_lists, queries, true_cpdags)
        # Each query counts only at its own outcome.
        counts += layout.count_bits(
            list(map(int.__and__, incorrect, layout.arrange_bitsets(outcome_bits), strict=True))
        )
    return counts


def compute_parent_set_costs(
    dags: AdjacencyLists, node_count: int, treatments: Array, parents: tuple[Array, Array]
) -> Array:
    """Return what each query adds to SID: the number of outcomes for which it is incorrect.

    Parameters
    ----------
    dags
        The disjoint union of the true DAGs.
    node_count
        The number of nodes of each DAG.
    treatments
        The treatment of each query, as a node of `dags`.
    parents
        The estimated parents of the treatments, as (query indices, node indices within a DAG).
    """
    parent_queries, parent_nodes = parents
    truth_index = treatments // node_count
    order = truth_index.argsort(kind="stable")
    query_numbers = np.empty_like(truth_index)
    query_numbers[order] = compute_cumcount(truth_index[order])
    costs = np.zeros(len(treatments))
    for query_indices, query_bits in iter_query_chunks(query_numbers, dags.node_count):
        bit_by_query = np.full(len(treatments), -1)
        bit_by_query[query_indices] = query_bits
        is_in_chunk: Array = bit_by_query[parent_queries] >= 0
        chunk_queries: Array = parent_queries[is_in_chunk]
        adjusted_nodes: Array = truth_index[chunk_queries] * node_count + parent_nodes[is_in_chunk]
        adjusted = indices_to_bitsets(adjusted_nodes, bit_by_query[chunk_queries], dags.node_count)
        treated = indices_to_bitsets(treatments[query_indices], query_bits, dags.node_count)
        queries = AdjustmentQueries(treated, adjusted, no_effect=adjusted)
        query_count = int(query_bits.max()) + 1
        is_incorrect = bitsets_to_matrix(find_incorrect_pairs(dags, queries), query_count)
        is_incorrect = is_incorrect.reshape(-1, node_count, query_count)
        # uint16 suffices, as SID is limited to fewer nodes than that.
        counts: Array = is_incorrect.view(np.uint8).sum(axis=1, dtype=np.uint16)
        costs[query_indices] = counts[truth_index[query_indices], query_bits]
    return costs
