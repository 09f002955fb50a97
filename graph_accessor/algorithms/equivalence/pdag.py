"""Consistent extensions and CPDAGs of partially directed acyclic graphs (PDAGs).

A *consistent extension* of a PDAG orients its undirected edges without creating a directed cycle or
an additional unshielded collider. All consistent extensions are Markov equivalent. An edge is
*compelled* if it has the same direction in every DAG of that equivalence class, and the CPDAG has
exactly the compelled edges directed.

1. Dor and Tarsi (1992) find an extension by repeatedly removing a *potential sink*: a node without
   children, each of whose undirected neighbors is adjacent to all its other adjacent nodes. The
   undirected edges then point at the removed node. If nodes remain but no potential sink does,
   there is no extension.
2. Chickering (1995) labels the compelled edges of that DAG, from each node's last parent in a
   topological order. `PdagBatch.is_compelled` does so for most nodes at once, with NumPy.

The graphs of a batch are processed together as their disjoint union, in which node i of graph g has
the *union index* `g * node_count + i`.

References
----------
Dor and Tarsi (1992). A simple algorithm to construct a consistent extension of a partially oriented
    graph. Technical report R-185, UCLA.
Chickering (1995). A transformational characterization of equivalent Bayesian network structures.
    UAI.
"""

from functools import cached_property
from heapq import heapify, heappop, heappush

import numpy as np

from graph_accessor.algorithms.adjacency import AdjacencyLists
from graph_accessor.algorithms.cycles import (
    CYCLIC_LEVEL,
    compute_topological_levels,
    find_cyclic_graphs,
)
from graph_accessor.core import marks
from graph_accessor.core.batch import GraphBatch
from graph_accessor.core.edge_array import EdgeArray
from graph_accessor.core.preconditions import PreconditionFailure
from graph_accessor.utils.arrays import indices_to_mask, lookup_sorted, sort_keys
from graph_accessor.utils.types import Array

IS_NON_PDAG_MARK = marks.IS_UNORIENTED & ~marks.build_mark_mask("---")


def find_static_graph_failures(
    batch: GraphBatch, *, suggest_summary_graph: bool = False
) -> list[PreconditionFailure]:
    """Return failures for the graphs that have lags, or edge scores instead of edges.

    Pass `suggest_summary_graph` only if the operation depends on nothing but which node causes
    which. The summary graph preserves that, but not separations or the equivalence class.
    """
    if batch.lag_count == 1:
        return batch.edge_score_failures
    message = f"the {batch.display_name} has lags, and this needs a graph without lags. "
    if suggest_summary_graph:
        message += "Use its summary graph, .causal.collapse_lags()."
    else:
        message += (
            "Dropping the lags would omit the paths through earlier time steps. Metrics that count "
            "edges, such as shd, accept lags, and so does falsify."
        )
    return [PreconditionFailure(np.ones(batch.graph_count, bool), lambda _: message)]


def find_pdag_mark_failures(batch: GraphBatch) -> list[PreconditionFailure]:
    """Return failures for the graphs with lags, edge scores, or marks such as <-> and o->."""
    return find_static_graph_failures(batch) + batch.find_unsupported_marks(
        IS_NON_PDAG_MARK,
        "but this needs edges that are directed or undirected, as in a DAG or CPDAG. Use a metric "
        "that counts edges, on 'edges', 'arrowheads' or 'skeleton'.",
    )


def _eliminate_sinks(graph: AdjacencyLists) -> list[int]:
    """Remove potential sinks while there are any, and return them in order (Dor and Tarsi, 1992).

    Of several potential sinks, the one with the highest index is removed first.
    """
    parents = graph.parents
    neighbors = graph.neighbors
    child_counts = np.bincount(graph.directed[0], minlength=graph.node_count).tolist()
    # Each node that has an undirected edge, together with its remaining adjacent nodes.
    neighborhoods = {
        node: {node, *parents[node], *graph.children[node], *node_neighbors}
        for node, node_neighbors in enumerate(neighbors)
        if node_neighbors
    }
    # Once a neighbor's neighborhood contains the node's, it always will, so one check suffices.
    unchecked_neighbors = {node: neighbors[node].copy() for node in neighborhoods}
    # The nodes without children, negated so that the highest index is popped first.
    heap = [-node for node, child_count in enumerate(child_counts) if not child_count]
    heapify(heap)
    sinks = []
    is_removed = [False] * graph.node_count
    while heap:
        node = -heappop(heap)
        unchecked = unchecked_neighbors.get(node, ())
        while unchecked and (
            is_removed[unchecked[-1]] or neighborhoods[node] <= neighborhoods[unchecked[-1]]
        ):
            unchecked.pop()
        if unchecked or is_removed[node]:
            continue
        is_removed[node] = True
        sinks.append(node)
        for parent in parents[node]:
            child_counts[parent] -= 1
        for other in (*parents[node], *neighbors[node]):
            if other in neighborhoods:
                neighborhoods[other].discard(node)
            if not (child_counts[other] or is_removed[other]):
                heappush(heap, -other)
    return sinks


class PdagBatch:
    """A batch of PDAGs, with one consistent extension and the CPDAG of each.

    Only the directed and undirected edges at lag 0 are used. The extension and the CPDAG are
    undefined for a graph where `is_extendable` is False.

    Attributes
    ----------
    batch
        The input graphs.
    union_node_count
        The number of nodes of all graphs together.
    edges
        The directed and undirected edges at lag 0. A directed edge points from source to target.
    is_undirected
        A mask of the undirected `edges`.
    adjacency_lists
        The disjoint union of the PDAGs.
    """

    def __init__(self, batch: GraphBatch) -> None:
        self.batch = batch
        self.union_node_count = batch.graph_count * batch.node_count
        edges = batch.edges
        # The mark codes up to UNDIRECTED are those of -->, <-- and ---.
        is_pdag_edge = (edges.mark <= marks.UNDIRECTED) & (edges.lag == 0)
        self.edges = edges.take(is_pdag_edge).orient_forward()
        self.is_undirected: Array = self.edges.mark == marks.UNDIRECTED
        self._union_edges = self.edges.to_union_indices(batch.node_count)
        sources, targets = self._union_edges
        is_directed = ~self.is_undirected
        self.adjacency_lists = AdjacencyLists(
            self.union_node_count,
            directed=(sources[is_directed], targets[is_directed]),
            undirected=(sources[self.is_undirected], targets[self.is_undirected]),
        )

    @cached_property
    def _elimination_levels(self) -> Array:
        """For each node, when it is removed as a sink, or CYCLIC_LEVEL if it never is.

        The levels decrease along every edge of the consistent extension.
        """
        causes, effects = self.adjacency_lists.directed
        left, right = self.adjacency_lists.undirected
        if not len(left):
            return compute_topological_levels(self.union_node_count, (effects, causes))
        # A topological sort of the reversed graph removes the nodes that need no check. Self-loops
        # keep the nodes with an undirected edge, and so their ancestors, for `_eliminate_sinks`.
        reversed_sources: Array = np.concatenate((effects, left, right))
        reversed_targets: Array = np.concatenate((causes, left, right))
        levels = compute_topological_levels(
            self.union_node_count, (reversed_sources, reversed_targets)
        )
        # The remaining nodes are numbered by label, so that the order of nodes breaks no tie.
        remaining_nodes = (levels == CYCLIC_LEVEL).nonzero()[0]
        label_ranks = self.batch.label_ranks[remaining_nodes % self.batch.node_count]
        remaining_nodes = remaining_nodes[sort_keys(label_ranks)[1]]
        new_indices = np.zeros(self.union_node_count, np.intp)
        new_indices[remaining_nodes] = np.arange(len(remaining_nodes))
        is_remaining_edge = levels[effects] == CYCLIC_LEVEL
        remaining_graph = AdjacencyLists(
            len(remaining_nodes),
            (new_indices[causes[is_remaining_edge]], new_indices[effects[is_remaining_edge]]),
            undirected=(new_indices[left], new_indices[right]),
        )
        sinks = remaining_nodes[_eliminate_sinks(remaining_graph)]
        next_level = levels[levels < CYCLIC_LEVEL].max(initial=0) + 1
        levels[sinks] = np.arange(len(sinks)) + next_level
        return levels

    @cached_property
    def is_extendable(self) -> Array:
        """A mask of the graphs that have a consistent extension."""
        batch = self.batch
        is_remaining: Array = self._elimination_levels == CYCLIC_LEVEL
        has_remaining_nodes = is_remaining.reshape(batch.graph_count, batch.node_count).any(axis=1)
        has_feedback = batch.compute_graph_mask(batch.edges.mark == marks.FEEDBACK)
        return ~(has_remaining_nodes | has_feedback)

    @cached_property
    def extension_edges(self) -> EdgeArray:
        """`edges` in one consistent extension, which depends on labels but not on node order."""
        sources, targets = self._union_edges
        is_backward = self._elimination_levels[sources] < self._elimination_levels[targets]
        edges = self.edges.flip_edges(self.is_undirected & is_backward)
        return edges._replace(mark=np.full(len(sources), marks.FORWARD, np.uint8))

    @cached_property
    def extension_lists(self) -> AdjacencyLists:
        """The disjoint union of the consistent extensions."""
        if not self.is_undirected.any():
            return self.adjacency_lists
        directed = self.extension_edges.to_union_indices(self.batch.node_count)
        return AdjacencyLists(self.union_node_count, directed)

    @cached_property
    def is_compelled(self) -> Array:
        """A mask of the `extension_edges` that every equivalent DAG has (Chickering, 1995).

        The compelled parents of a node are all the parents of some node, its *origin*. A node
        inherits the origin of its last parent in topological order if that parent is a child of
        all its other parents, and that parent's compelled parents are also parents of the node.
        Any other node is its own origin.
        """
        node_count = self.union_node_count
        causes, effects = self.extension_edges.to_union_indices(self.batch.node_count)
        levels = self._elimination_levels
        edge_keys: Array = np.sort(effects * node_count + causes)

        # The last parent has the lowest level. The value is arbitrary for a node without parents.
        last_parents = np.full(node_count, np.iinfo(np.intp).max)
        np.minimum.at(last_parents, effects, levels[causes] * node_count + causes)
        last_parents %= max(node_count, 1)
        other_edges = (causes != last_parents[effects]).nonzero()[0]
        shield_keys: Array = last_parents[effects[other_edges]] * node_count + causes[other_edges]
        unshielded_edges = other_edges[lookup_sorted(edge_keys, shield_keys) < 0]
        is_unshielded_collider = indices_to_mask(effects[unshielded_edges], node_count)

        parent_counts = np.bincount(effects, minlength=node_count)
        can_inherit: Array = (parent_counts > 0) & ~is_unshielded_collider & (levels < CYCLIC_LEVEL)
        candidates = can_inherit.nonzero()[0]
        candidates = candidates[sort_keys(levels[candidates])[1][::-1]]
        origins = _find_origins(
            candidates, last_parents, parent_counts, edge_keys % max(node_count, 1)
        )

        is_compelled: Array = origins[effects] == effects
        inherited_edges = (~is_compelled & (parent_counts[origins[effects]] > 0)).nonzero()[0]
        origin_keys: Array = (
            origins[effects[inherited_edges]] * node_count + causes[inherited_edges]
        )
        is_compelled[inherited_edges] = lookup_sorted(edge_keys, origin_keys) >= 0
        return is_compelled

    @cached_property
    def cpdag_edges(self) -> EdgeArray:
        """`edges` with the marks that they have in the CPDAG."""
        mark_codes = np.where(
            self.is_compelled, np.uint8(marks.FORWARD), np.uint8(marks.UNDIRECTED)
        )
        return self.extension_edges._replace(mark=mark_codes)

    @property
    def is_cpdag(self) -> Array:
        """A mask of the graphs in which exactly the compelled edges are directed."""
        mismatched_graphs = self.edges.graph_index[self.is_compelled == self.is_undirected]
        has_mismatch = indices_to_mask(mismatched_graphs, self.batch.graph_count)
        return np.asarray(self.is_extendable & ~has_mismatch)

    @property
    def has_undirected_edges(self) -> Array:
        """A mask of the graphs that have an undirected edge."""
        return indices_to_mask(self.edges.graph_index[self.is_undirected], self.batch.graph_count)

    def find_extension_failures(self, *, check_marks: bool = True) -> list[PreconditionFailure]:
        """Return failures for the graphs without a consistent extension.

        If `check_marks`, those of `find_pdag_mark_failures` come first.
        """
        batch = self.batch
        failures = find_pdag_mark_failures(batch) if check_marks else []
        if self.is_extendable.all():
            return failures

        def format_message(graph_index: int) -> str:
            sources, targets = self._union_edges
            is_remaining = self._elimination_levels == CYCLIC_LEVEL
            is_unoriented = self.is_undirected & is_remaining[sources] & is_remaining[targets]
            edges = self.edges.take(is_unoriented & (self.edges.graph_index == graph_index))
            return (
                f"the {batch.display_name} has no consistent extension: every orientation of "
                f"{batch.format_edges(edges, 6)} creates a cycle or a new collider. Orient or drop "
                "some of them, or use a metric that counts edges, such as shd."
            )

        return [
            *failures,
            find_cyclic_graphs(batch),
            PreconditionFailure(~self.is_extendable, format_message),
        ]

    def find_dag_or_cpdag_failures(self) -> list[PreconditionFailure]:
        """Return failures for the graphs that are neither a DAG nor a CPDAG."""
        if not self.is_undirected.any():
            return self.find_extension_failures()

        def format_message(graph_index: int) -> str:
            is_mismatch = self.is_compelled == self.is_undirected
            is_mismatch &= self.edges.graph_index == graph_index
            actual = self.batch.format_edges(self.edges.take(is_mismatch), 4)
            expected = self.batch.format_edges(self.cpdag_edges.take(is_mismatch), 4)
            return (
                f"the {self.batch.display_name} is not a valid CPDAG: it has {actual}, where its "
                f"equivalence class has {expected}. Complete it with .causal.cpdag(), or use "
                "sid_bounds, which accepts any partially directed estimate."
            )

        return [
            *self.find_extension_failures(),
            PreconditionFailure(self.has_undirected_edges & ~self.is_cpdag, format_message),
        ]


def _find_origins(
    candidates: Array, last_parents: Array, parent_counts: Array, flat_parents: Array
) -> Array:
    """Return the origin of each node, as `PdagBatch.is_compelled` defines it.

    Parameters
    ----------
    candidates
        The nodes whose last parent is a child of all their other parents, in topological order.
    last_parents
        The last parent of each node.
    parent_counts
        The number of parents of each node.
    flat_parents
        The parents of node 0, then those of node 1, and so on.
    """
    origins = np.arange(len(parent_counts))
    # Most candidates need no set comparison, as their last parent is its own origin and either has
    # no parents, so the candidate inherits, or too many to be parents of the candidate too.
    candidate_parents: Array = last_parents[candidates]
    is_candidate = indices_to_mask(candidates, len(parent_counts))
    has_root_parent: Array = parent_counts[candidate_parents] == 0
    has_too_many: Array = parent_counts[candidate_parents] >= parent_counts[candidates]
    is_resolved: Array = ~is_candidate[candidate_parents] & (has_root_parent | has_too_many)
    inherits_root = is_resolved & has_root_parent
    origins[candidates[inherits_root]] = candidate_parents[inherits_root]

    nodes = candidates[~is_resolved]
    counts = parent_counts.tolist()
    parent_stops = parent_counts.cumsum()

    def get_parents(node: int) -> set[int]:
        return set(flat_parents[parent_stops[node] - counts[node] : parent_stops[node]].tolist())

    inherited_origins: dict[int, int] = {}
    for node, parent, initial_origin in zip(
        nodes.tolist(),
        last_parents[nodes].tolist(),
        origins[last_parents[nodes]].tolist(),
        strict=True,
    ):
        origin = inherited_origins.get(parent, initial_origin)
        if not counts[origin] or (
            counts[origin] < counts[node] and get_parents(origin) <= get_parents(node)
        ):
            inherited_origins[node] = origin
    origins[list(inherited_origins)] = list(inherited_origins.values())
    return origins
