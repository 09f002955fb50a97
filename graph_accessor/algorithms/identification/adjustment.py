"""Covariate adjustment in DAGs, CPDAGs, PDAGs with background knowledge, ADMGs and PAGs.

By the generalized adjustment criterion (Perković et al., 2017, 2018), a set Z is valid for the
effect of the treatments on the outcomes if:

1. The graph is *amenable*: every possibly causal path starts with an edge that is directed away
   from the treatment and, in a PAG, is visible (cannot be confounded).
2. Z contains no *forbidden* node: no treatment, no outcome, and no descendant of a *causal node*,
   which is a node after the treatment on a directed path to an outcome.
3. Z m-separates the treatments from the outcomes in the *proper back-door graph*, which lacks the
   first edge of each causal path.

Paths are *proper*: only their first node is a treatment. In an amenable graph, 2 and 3 hold if they
hold in any one graph of its equivalence class, so they are checked in a representative ADMG.

A set of nodes is a boolean mask over the disjoint union of the graphs of a batch, in which node i
of graph g has the index `g * node_count + i`. The searches take a `Bitsets`, which has one integer
for each node and one bit for each query. Except in `find_minimal_sets`, there is a single query.

References
----------
Perković, Kalisch and Maathuis (2017). Interpreting and using CPDAGs with background knowledge. UAI.
Perković, Textor, Kalisch and Maathuis (2018). Complete graphical characterization and construction
    of adjustment sets in Markov equivalence classes of ancestral graphs. JMLR 18.
Runge (2021). Necessary and sufficient graphical conditions for optimal adjustment sets in causal
    graphical models with hidden variables. NeurIPS.
"""

from functools import cached_property

import numpy as np

from graph_accessor.algorithms.adjacency import AdjacencyLists
from graph_accessor.algorithms.bitsets import Bitsets, bitsets_to_matrix, bytes_to_bitsets
from graph_accessor.algorithms.equivalence.mag import RepresentativeAdmgs, find_visible_edges
from graph_accessor.algorithms.equivalence.meek import apply_meek_rules
from graph_accessor.algorithms.identification.separation import (
    compute_moral_reachability,
    find_m_connected,
    find_minimal_separators,
)
from graph_accessor.algorithms.reachability import (
    ANCESTOR_TRANSITIONS,
    M_CONNECTION_TRANSITIONS,
    compute_reachability,
    find_ancestors,
    find_descendants,
)
from graph_accessor.core import marks
from graph_accessor.core.batch import GraphBatch
from graph_accessor.core.edge_array import EdgeArray
from graph_accessor.utils.arrays import find_first_true, indices_to_mask
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_labels, format_value
from graph_accessor.utils.types import Array

# The mark that each step of M_CONNECTION_TRANSITIONS follows.
_MARK_BY_STEP = frozendict(up="<--", across="<->", down="-->")


def _mask_to_bitsets(node_mask: Array, query_count: int = 1) -> Bitsets:
    """Return bitsets in which each of `query_count` queries has the nodes in `node_mask`."""
    bitsets: Bitsets = node_mask.astype(int).tolist()
    if query_count == 1:
        return bitsets
    all_queries = (1 << query_count) - 1
    return [all_queries if bit else 0 for bit in bitsets]


def _bitsets_to_mask(bitsets: Bitsets) -> Array:
    """Return a mask of the nodes that have any bit."""
    return np.array(bitsets, bool)


def _compute_descendant_mask(graph: AdjacencyLists, node_mask: Array) -> Array:
    """Return a mask of the nodes in `node_mask` and their descendants."""
    return _bitsets_to_mask(find_descendants(graph, _mask_to_bitsets(node_mask)))


def _compute_ancestor_mask(graph: AdjacencyLists, node_mask: Array) -> Array:
    """Return a mask of the nodes in `node_mask` and their ancestors."""
    return _bitsets_to_mask(find_ancestors(graph, _mask_to_bitsets(node_mask)))


class AdjustmentCriterion:
    """The adjustment criterion for one effect, in each graph of a batch.

    Parameters
    ----------
    batch
        The graphs.
    treatments, outcomes
        Node indices, which are the same in every graph.
    is_latent
        A mask over the nodes of one graph, of those that cannot be adjusted for. The default is
        `batch.is_latent`.

    Attributes
    ----------
    batch
        The graphs.
    representatives
        One ADMG of the equivalence class of each graph.
    failures
        The graphs that have no such ADMG. Every result is undefined for them.
    is_treatment, is_outcome, is_latent
        Masks over the nodes of all graphs. A treatment or an outcome is never latent.
    has_causal_path
        A mask of the graphs whose ADMG has a directed path from a treatment to an outcome.
    """

    def __init__(
        self, batch: GraphBatch, treatments: Array, outcomes: Array, is_latent: Array | None = None
    ) -> None:
        self.batch = batch
        self.representatives = RepresentativeAdmgs(batch)
        self.failures = self.representatives.find_query_failures(exact=True)

        is_treatment = indices_to_mask(treatments, batch.node_count)
        is_outcome = indices_to_mask(outcomes, batch.node_count)
        if is_latent is None:
            is_latent = batch.is_latent
        self.is_treatment: Array = np.tile(is_treatment, batch.graph_count)
        self.is_outcome: Array = np.tile(is_outcome, batch.graph_count)
        self.is_latent: Array = np.tile(is_latent & ~is_treatment & ~is_outcome, batch.graph_count)
        self._is_endpoint: Array = self.is_treatment | self.is_outcome

        graph = self.representatives.adjacency_lists
        is_descendant = _compute_descendant_mask(graph, self.is_treatment)
        self.has_causal_path = self._reduce_to_graphs(is_descendant & self.is_outcome)
        self._is_causal: Array = is_descendant & self._find_proper_outcome_ancestors(graph)
        self._is_forbidden = _compute_descendant_mask(graph, self._is_causal) | self._is_endpoint

        causes, effects = graph.directed
        is_kept = ~(self.is_treatment[causes] & self._is_causal[effects])
        self._backdoor_graph = AdjacencyLists(
            graph.node_count, (causes[is_kept], effects[is_kept]), bidirected=graph.bidirected
        )

    def _reduce_to_graphs(self, node_mask: Array) -> Array:
        """Return a mask of the graphs that have a node in `node_mask`."""
        return np.asarray(node_mask.reshape(self.batch.graph_count, -1).any(axis=1))

    def _broadcast_to_nodes(self, graph_mask: Array) -> Array:
        """Return a mask of the nodes of the graphs in `graph_mask`."""
        return graph_mask.repeat(self.batch.node_count)

    def _find_proper_outcome_ancestors(self, graph: AdjacencyLists) -> Array:
        """Return a mask of the nodes with a directed path to an outcome that has no treatment."""
        reached = compute_reachability(
            graph,
            ANCESTOR_TRANSITIONS,
            ("up",),
            start=_mask_to_bitsets(self.is_outcome),
            conditioned=_mask_to_bitsets(self.is_treatment),
        )
        return _bitsets_to_mask(reached["up"]) & ~self.is_treatment

    @cached_property
    def non_amenable_edges(self) -> EdgeArray:
        """The edges that start a possibly causal path, but may be reversed or confounded.

        The source of each is a treatment.
        """
        pdags = self.representatives.pdags
        if not (pdags.is_undirected.any() or self.representatives.is_pag.any()):
            return pdags.edges.take(slice(0))
        oriented_edges = apply_meek_rules(pdags)
        first_edges = self._find_ambiguous_first_edges(oriented_edges)
        graph = AdjacencyLists.from_batch(self.batch.replace_edges(oriented_edges))
        leads_to_outcome = self._find_proper_outcome_ancestors(graph).tolist()
        treatments, second_nodes = first_edges.to_union_indices(self.batch.node_count)
        starts_causal_path = [
            self._has_possibly_causal_path(graph, leads_to_outcome, treatment, second_node)
            for treatment, second_node in zip(
                treatments.tolist(), second_nodes.tolist(), strict=True
            )
        ]
        return first_edges.take(np.array(starts_causal_path, bool))

    def _find_ambiguous_first_edges(self, oriented_edges: EdgeArray) -> EdgeArray:
        """Return the edges that may point from a treatment to another node, but need not.

        They are the invisible edges of a PAG, and the edges of any other graph that are undirected
        in `oriented_edges`, the result of Meek's rules. The source of each is the treatment.
        """
        batch = self.batch
        is_pag = self.representatives.is_pag
        sources, targets = batch.edges.to_union_indices(batch.node_count)
        has_one_treatment: Array = self.is_treatment[sources] != self.is_treatment[targets]
        is_invisible: Array = is_pag[batch.edges.graph_index] & has_one_treatment
        if is_invisible.any():
            is_invisible &= ~find_visible_edges(batch, is_invisible)
        is_undirected: Array = oriented_edges.mark == marks.UNDIRECTED
        is_undirected &= ~is_pag[oriented_edges.graph_index]
        edges = EdgeArray.concat(
            [batch.edges.take(is_invisible), oriented_edges.take(is_undirected)]
        )

        _, targets = edges.to_union_indices(batch.node_count)
        edges = edges.flip_edges(self.is_treatment[targets])
        sources, targets = edges.to_union_indices(batch.node_count)
        can_point_forward: Array = (marks.ARC_BITS.take(edges.mark) & 1) > 0
        return edges.take(
            self.is_treatment[sources] & ~self.is_treatment[targets] & can_point_forward
        )

    def _has_possibly_causal_path(
        self, graph: AdjacencyLists, leads_to_outcome: list[bool], treatment: int, second_node: int
    ) -> bool:
        """Return whether a possibly causal path begins with `treatment` and `second_node`.

        The search follows undirected edges to a node with a directed path to an outcome, as
        `leads_to_outcome` marks them. It skips steps that have a shortcut from the previous node: a
        shortcut that points backward rules the path out, and any other gives a shorter path.
        """
        edge_queue = [(treatment, second_node)]
        visited_edges: set[tuple[int, int]] = set()
        for previous, node in edge_queue:
            if leads_to_outcome[node]:
                return True
            shortcuts = {previous, *graph.parents[previous]}
            # A shortcut from the treatment would bypass the first edge, which is being tested.
            if previous != treatment:
                shortcuts.update(graph.children[previous], graph.neighbors[previous])
            next_edges = {
                (node, neighbor)
                for neighbor in graph.neighbors[node]
                if neighbor not in shortcuts and not self.is_treatment[neighbor]
            }
            edge_queue += next_edges - visited_edges
            visited_edges |= next_edges
        return False

    @cached_property
    def is_amenable(self) -> Array:
        """A mask of the graphs without `non_amenable_edges`."""
        return ~indices_to_mask(self.non_amenable_edges.graph_index, self.batch.graph_count)

    def _find_backdoor_connected(self, adjustment_set: Array) -> Array:
        """Return a mask of the nodes that are m-connected to a treatment in the back-door graph."""
        start = _mask_to_bitsets(self.is_treatment)
        conditioned = _mask_to_bitsets(adjustment_set)
        return _bitsets_to_mask(find_m_connected(self._backdoor_graph, start, conditioned))

    def is_valid(self, adjustment_set: Array) -> Array:
        """Return a mask of the graphs in which the node mask `adjustment_set` is valid."""
        is_connected_outcome = self._find_backdoor_connected(adjustment_set) & self.is_outcome
        is_disallowed = adjustment_set & (self._is_forbidden | self.is_latent)
        return self.is_amenable & ~self._reduce_to_graphs(is_connected_outcome | is_disallowed)

    @cached_property
    def _canonical_set(self) -> Array:
        """The allowed ancestors of the treatments and outcomes, which are valid if any set is."""
        is_ancestor = _compute_ancestor_mask(
            self.representatives.adjacency_lists, self._is_endpoint
        )
        return is_ancestor & ~self._is_forbidden & ~self.is_latent

    def _find_optimal_set(self) -> Array:
        """Return the parents of the causal nodes, and what collider paths add (Runge, 2021).

        Without a causal path, the treatments take the place of the causal nodes if one descends
        from an outcome, and else the outcomes do. The set may be invalid.
        """
        graph = self.representatives.adjacency_lists
        is_observed = ~self.is_latent
        is_allowed: Array = ~self._is_forbidden & is_observed
        is_outcome_descendant = _compute_descendant_mask(graph, self.is_outcome)
        is_reversed = self._reduce_to_graphs(is_outcome_descendant & self.is_treatment)
        is_later_endpoint: Array = np.where(
            self._broadcast_to_nodes(is_reversed), self.is_treatment, self.is_outcome
        )
        has_causal_path = self._broadcast_to_nodes(self.has_causal_path)
        is_start: Array = np.where(
            has_causal_path, self._is_causal & is_observed, is_later_endpoint
        )

        # A collider may be added if it is in the canonical set, or if that set separates it from
        # the treatments.
        is_usable_collider = is_allowed
        if len(graph.bidirected[0]) or self.is_latent.any():
            is_separated = ~self._find_backdoor_connected(self._canonical_set)
            is_usable_collider = self._canonical_set | (is_allowed & is_separated)
        # Conditioning on every observed node leaves the walks whose observed inner nodes are all
        # colliders.
        unusable_colliders = _mask_to_bitsets(~is_usable_collider & is_observed)
        reached = compute_reachability(
            graph,
            M_CONNECTION_TRANSITIONS,
            ("up", "across"),
            start=_mask_to_bitsets(is_start),
            conditioned=_mask_to_bitsets(is_observed),
            excluded={"across": unusable_colliders, "down": unusable_colliders},
        )
        is_parent = _bitsets_to_mask(reached["up"])
        has_arrowhead = _bitsets_to_mask(reached["across"]) | _bitsets_to_mask(reached["down"])
        return is_allowed & (is_parent | (is_usable_collider & has_arrowhead))

    @cached_property
    def optimal_set(self) -> tuple[Array, Array]:
        """A node mask shaped (graphs, nodes), and a mask of the graphs in which it is valid.

        Where the optimal set is invalid, the canonical set replaces it, so the result is valid if
        any set is.
        """
        adjustment_set = self._find_optimal_set()
        is_valid = self.is_valid(adjustment_set)
        if not is_valid.all():
            is_kept = self._broadcast_to_nodes(is_valid)
            adjustment_set = np.where(is_kept, adjustment_set, self._canonical_set)
            is_valid = self.is_valid(adjustment_set)
        return adjustment_set.reshape(self.batch.graph_count, -1), is_valid

    def _find_nearest_separators(
        self, allowed_sets: Array, is_ancestor: Array
    ) -> tuple[Array, Array, Array]:
        """Find the minimal valid set nearest to the treatments within each of `allowed_sets`.

        `allowed_sets` is shaped (nodes, queries). `is_ancestor` marks the ancestors of the
        treatments and outcomes in the back-door graph.

        Returns
        -------
        separators
            The sets, shaped (nodes, queries).
        treatment_sides
            The ancestors that the treatments reach despite each set, in the same shape.
        has_separator
            A mask of the queries that have a valid set.
        """
        graph = self._backdoor_graph
        query_count = allowed_sets.shape[1]
        start = _mask_to_bitsets(self.is_treatment, query_count)
        end = _mask_to_bitsets(self.is_outcome, query_count)
        ancestors = _mask_to_bitsets(is_ancestor, query_count)
        allowed = bytes_to_bitsets(np.packbits(allowed_sets, axis=1, bitorder="little"))
        separators, reached = find_minimal_separators(graph, start, end, allowed)
        treatment_sides = compute_moral_reachability(graph, start, separators, ancestors)
        reaches_outcome: Array = bitsets_to_matrix(reached, query_count)[self.is_outcome]
        return (
            bitsets_to_matrix(separators, query_count),
            bitsets_to_matrix(treatment_sides, query_count),
            ~np.asarray(reaches_outcome.any(axis=0)),
        )

    def find_minimal_sets(self, limit: int) -> list[list[int]]:
        """Return the minimal valid sets of a batch of one graph, by size and then by label.

        The search starts from the set nearest to the treatments. Each node of a known set yields
        another query: find the nearest set without that node and without the nodes on the
        treatments' side of the known set. Raise GraphError if there are more than `limit` sets.
        """
        canonical_set = self._canonical_set
        if not self.is_valid(canonical_set)[0]:
            return []
        node_count = self._backdoor_graph.node_count
        is_ancestor = _compute_ancestor_mask(self._backdoor_graph, self._is_endpoint)
        minimal_sets: set[tuple[int, ...]] = set()
        allowed_sets = canonical_set[:, None]
        while allowed_sets.shape[1]:
            separators, treatment_sides, has_separator = self._find_nearest_separators(
                allowed_sets, is_ancestor
            )
            next_allowed_sets = []
            for query in has_separator.nonzero()[0]:
                separator: Array = separators[:, query]
                nodes = tuple(separator.nonzero()[0].tolist())
                if nodes not in minimal_sets:
                    minimal_sets.add(nodes)
                    is_outcome_side: Array = ~treatment_sides[:, query]
                    is_allowed: Array = canonical_set & (separator | is_outcome_side)
                    next_allowed_sets += [
                        is_allowed & ~indices_to_mask(np.array(node), node_count) for node in nodes
                    ]
                if len(minimal_sets) > limit:
                    raise GraphError(
                        f"there are more minimal adjustment sets than limit={limit:,}. Increase "
                        "limit, hide the nodes that you cannot measure, or use adjustment_set."
                    )
            allowed_sets = np.array(next_allowed_sets, bool).reshape(-1, node_count).T
        label_ranks = self.batch.label_ranks
        return sorted(
            map(list, minimal_sets), key=lambda nodes: (len(nodes), sorted(label_ranks[nodes]))
        )

    def explain_non_identifiability(self, graph_index: int) -> str:
        """Return the error message for a graph in which no adjustment set is valid."""
        batch = self.batch
        treatments = format_labels(batch.nodes[self.is_treatment[: batch.node_count]])
        outcomes = format_labels(batch.nodes[self.is_outcome[: batch.node_count]])
        effect = f"the effect of {treatments} on {outcomes}"
        if not self.is_amenable[graph_index]:
            is_in_graph = self.non_amenable_edges.graph_index == graph_index
            edges = batch.format_edges(self.non_amenable_edges.take(is_in_graph), 8)
            if self.representatives.is_pag[graph_index]:
                return (
                    f"{effect} is not identifiable by adjustment: a possibly causal path starts "
                    f"with {edges}, which in a PAG may have a latent confounder. If background "
                    "knowledge rules that out, pass the graph without circles."
                )
            return (
                f"{effect} is not identifiable: a possibly causal path starts with an undirected "
                f"edge (among {edges}), so the DAGs of this equivalence class disagree. Orient "
                "those edges with .causal.orient, or see .causal.possible_effects."
            )

        path = self._format_connecting_path(graph_index, self._canonical_set)
        if self.has_causal_path[graph_index]:
            return (
                f"no adjustment set identifies {effect}: a non-causal path remains d-connecting, "
                f"such as {path}. Measure a node on it, or use another study design."
            )
        message = (
            f"no causal path leads from {treatments} to {outcomes}, so the effect is 0, but no "
            f"adjustment set blocks the path {path}."
        )
        if path == f"{treatments} <-- {outcomes}":
            message += (
                f" {outcomes} is a parent of {treatments}: are the treatment and outcome swapped?"
            )
        return message

    def explain_invalid_set(self, graph_index: int, adjustment_set: Array) -> str:
        """Return the reason why the node mask `adjustment_set` is not valid in a graph."""
        if not self.is_amenable[graph_index]:
            return self.explain_non_identifiability(graph_index)
        node_count = self.batch.node_count
        graph_nodes = slice(graph_index * node_count, (graph_index + 1) * node_count)
        for is_disallowed, reason in (
            (self.is_latent, "is latent"),
            (self._is_forbidden, "lies on or below a causal path"),
        ):
            node = find_first_true((adjustment_set & is_disallowed)[graph_nodes])
            if node is not None:
                label = format_value(self.batch.nodes[node])
                return f"{label} {reason}, and cannot be adjusted for."
        return (
            f"it leaves the path {self._format_connecting_path(graph_index, adjustment_set)} open."
        )

    def _format_connecting_path(self, graph_index: int, adjustment_set: Array) -> str:
        """Format a shortest non-causal walk to an outcome that `adjustment_set` does not block.

        Return "" if there is none.
        """
        node_count = self.batch.node_count
        labels = self.batch.nodes
        treatments = (
            self.is_treatment[:node_count].nonzero()[0] + graph_index * node_count
        ).tolist()
        all_steps = tuple(_MARK_BY_STEP)
        # A breadth-first search over (node, the steps that may follow, the walk so far).
        queue = [(node, all_steps, format_value(labels[node % node_count])) for node in treatments]
        visited = {(node, step) for node in treatments for step in all_steps}
        for node, steps, walk in queue:
            if self.is_outcome[node]:
                return walk
            for step in steps:
                relation, if_unconditioned, if_conditioned = M_CONNECTION_TRANSITIONS[step]
                for successor in getattr(self._backdoor_graph, relation)[node]:
                    if (successor, step) not in visited:
                        visited.add((successor, step))
                        next_steps = (
                            if_conditioned if adjustment_set[successor] else if_unconditioned
                        )
                        label = format_value(labels[successor % node_count])
                        queue.append(
                            (successor, next_steps, f"{walk} {_MARK_BY_STEP[step]} {label}")
                        )
        return ""
