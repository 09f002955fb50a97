"""The least and greatest SID among the consistent extensions of a PDAG, without listing them.

Peters and Bühlmann (2015) define the bounds by enumerating the DAGs of a CPDAG. This module gets
exact bounds by dynamic programming instead.

Algorithm
---------
SID is a sum over nodes of a cost that depends only on the node's parents. So each undirected
component of the CPDAG is solved separately. A component is chordal, and an orientation of it is an
order of its nodes that creates no unshielded collider.

A *subproblem* is a connected set K of nodes whose outside neighbors P all come earlier in the
order. The first node of K, its *root*, must be adjacent to all of P, or else an unshielded collider
would appear. P is then the root's set of parents within the component. The rest of K splits into
smaller subproblems. Because the component is chordal, these can be found from the neighbors of the
root alone, and a subproblem is identified by P and its root candidates, without listing K:

    bound(K) = min or max over the roots r of: cost(r, P) + the sum of bound(K') over the parts K'

The work has three phases:

1. `_SubproblemSearch` lists the subproblems of each component. That depends only on the structure
   of the component, so components of the same structure share one search.
2. `compute_parent_set_costs` computes all costs (r, P) of all graphs in one bit-parallel search.
3. `_solve_bounds` evaluates the recurrence.

Within a component, a node is its position in the component's list, and a set of nodes is an integer
with one bit for each position.

References
----------
Peters and Bühlmann (2015). Structural intervention distance for evaluating causal graphs. Neural
    Computation 27.
"""

from collections.abc import Iterator
from functools import cache
from math import inf
from typing import NamedTuple

import numpy as np

from graph_accessor.algorithms.adjacency import (
    AdjacencyLists,
    EdgeIndex,
    find_components,
    group_by_index,
)
from graph_accessor.algorithms.bitsets import iter_set_bits
from graph_accessor.algorithms.comparison.aid import compute_parent_set_costs
from graph_accessor.algorithms.equivalence.pdag import PdagBatch
from graph_accessor.utils.arrays import expand_ranges
from graph_accessor.utils.types import Array

# The limit for each component. A step is one node that is examined when a set is split.
MAX_SEARCH_STEPS = 1_000_000
# The root, and the query, of an option that only splits a `_BranchRange`.
_NO_ROOT = -1
_NO_QUERY = -1


class _Subproblem(NamedTuple):
    """A connected set of nodes to order.

    Attributes
    ----------
    earlier_neighbors
        The nodes outside the set that are adjacent to it. They are the parents of its root.
    root_candidates
        The nodes of the set that are adjacent to all of those.
    """

    earlier_neighbors: int
    root_candidates: int


class _BranchRange(NamedTuple):
    """The branches `start` to `stop` (exclusive) of `node`, which are a prefix or a suffix of all.

    The *branches* of a node are the subproblems that remain if it comes first in its component.
    Whichever branch holds a hub's parents, the others are one prefix and one suffix. Their sums are
    thus computed once, and not again for each set of parents.
    """

    node: int
    start: int
    stop: int


type _State = _Subproblem | _BranchRange


class _ComponentStructure(NamedTuple):
    """The neighbors of each node of a component, and the parents among them that it must have."""

    neighbors: tuple[int, ...]
    required_parents: tuple[int, ...]


class _SubproblemDag(NamedTuple):
    """The states of one component's dynamic program, and the queries whose costs it needs.

    Attributes
    ----------
    options
        For each state, its alternatives as (query index or _NO_QUERY, indices of the states that
        remain). A state comes after those that it refers to, so the whole component is last.
    treatments
        The root of each query.
    parents
        The parents of those roots within the component, as (query index, parent).
    """

    options: list[list[tuple[int, list[int]]]]
    treatments: list[int]
    parents: list[tuple[int, int]]


class _SubproblemSearch:
    """The enumeration of the states of one component.

    Attributes
    ----------
    neighbors, required_parents
        As in `_ComponentStructure`.
    step_count
        The work done so far, which MAX_SEARCH_STEPS limits.
    """

    def __init__(self, structure: _ComponentStructure) -> None:
        self.neighbors = structure.neighbors
        self.required_parents = structure.required_parents
        self.step_count = 0
        self._get_branches = cache(self._find_branches)
        self._get_branch_indices = cache(self._find_branch_indices)

    def _find_branches(self, node: int) -> list[tuple[int, _Subproblem]]:
        """Return the branches of `node`, each with the neighbors of `node` that it contains."""
        return list(self._split_neighbors(node, self.neighbors[node], 0))

    def _find_branch_indices(self, node: int) -> dict[int, int]:
        """Return the index of the branch of `node` that contains each of its neighbors."""
        return {
            neighbor: branch_index
            for branch_index, (branch_nodes, _) in enumerate(self._get_branches(node))
            for neighbor in iter_set_bits(branch_nodes)
        }

    def _split_neighbors(
        self, root: int, children: int, parents: int
    ) -> Iterator[tuple[int, _Subproblem]]:
        """Yield each connected component of the `children` of `root`, and its subproblem."""
        self.step_count += (children | parents).bit_count()
        while children:
            frontier = 1 << (children.bit_length() - 1)
            connected = frontier
            adjacent = 0
            while frontier:
                for node in iter_set_bits(frontier):
                    adjacent |= self.neighbors[node]
                frontier = adjacent & children & ~connected
                connected |= frontier
            children ^= connected
            adjacent_parents = adjacent & parents
            root_candidates = connected
            for parent in iter_set_bits(adjacent_parents):
                root_candidates &= self.neighbors[parent]
            yield connected, _Subproblem(adjacent_parents | (1 << root), root_candidates)

    def _list_remaining_states(self, root: int, parents: int) -> list[_State]:
        """Return the states that remain after `root` is placed, with `parents` before it."""
        branches = self._get_branches(root)
        if not parents:
            return [_BranchRange(root, 0, len(branches))]
        # The parents form a clique, so they lie in one branch, and the others are unaffected.
        branch_index = self._get_branch_indices(root)[parents.bit_length() - 1]
        branch_nodes, _ = branches[branch_index]
        parts = self._split_neighbors(root, branch_nodes & ~parents, parents)
        states: list[_State] = [subproblem for _, subproblem in parts]
        if branch_index > 0:
            states.append(_BranchRange(root, 0, branch_index))
        if branch_index + 1 < len(branches):
            states.append(_BranchRange(root, branch_index + 1, len(branches)))
        return states

    def _list_options(self, state: _State) -> list[tuple[int, list[_State]]]:
        """Return the alternatives of `state`, as (root or _NO_ROOT, remaining states)."""
        if isinstance(state, _Subproblem):
            parents = state.earlier_neighbors
            return [
                (root, self._list_remaining_states(root, parents))
                for root in iter_set_bits(state.root_candidates)
                if not self.required_parents[root] & ~parents
            ]
        # Split off the first branch of a suffix, or the last branch of a prefix.
        node, start, stop = state
        if start:
            branch_index = start
            shorter_range = _BranchRange(node, start + 1, stop)
        else:
            branch_index = stop - 1
            shorter_range = _BranchRange(node, 0, stop - 1)
        _, branch = self._get_branches(node)[branch_index]
        return [(_NO_ROOT, [branch, shorter_range] if stop - start > 1 else [branch])]

    def build_dag(self) -> _SubproblemDag | None:
        """List the states depth-first. Return None if that takes more than MAX_SEARCH_STEPS."""
        dag = _SubproblemDag(options=[], treatments=[], parents=[])
        # A state is pending from its first visit until all states that it refers to have an index.
        pending_options: dict[_State, list[tuple[int, list[_State]]]] = {}
        index_by_state: dict[_State, int] = {}
        all_nodes = (1 << len(self.neighbors)) - 1
        stack: list[_State] = [_Subproblem(earlier_neighbors=0, root_candidates=all_nodes)]
        while stack and self.step_count <= MAX_SEARCH_STEPS:
            state = stack[-1]
            if state in index_by_state:
                stack.pop()
            elif state not in pending_options:
                pending_options[state] = self._list_options(state)
                stack += [
                    successor
                    for _, successors in pending_options[state]
                    for successor in successors
                    if successor not in index_by_state
                ]
            else:
                stack.pop()
                parents = state.earlier_neighbors if isinstance(state, _Subproblem) else 0
                options = []
                for root, successors in pending_options.pop(state):
                    query = _NO_QUERY
                    if root != _NO_ROOT:
                        query = len(dag.treatments)
                        dag.treatments.append(root)
                        dag.parents.extend((query, parent) for parent in iter_set_bits(parents))
                    options.append((query, [index_by_state[successor] for successor in successors]))
                index_by_state[state] = len(dag.options)
                dag.options.append(options)
        return None if stack else dag


def _solve_bounds(dag: _SubproblemDag, costs: list[float]) -> tuple[float, float]:
    """Return the least and the greatest total cost of a component, given each query's cost."""
    lower_bounds: list[float] = []
    upper_bounds: list[float] = []
    for options in dag.options:
        lower = inf
        upper = -inf
        for query, successors in options:
            cost = 0 if query == _NO_QUERY else costs[query]
            lower = min(lower, cost + sum(map(lower_bounds.__getitem__, successors)))
            upper = max(upper, cost + sum(map(upper_bounds.__getitem__, successors)))
        lower_bounds.append(lower)
        upper_bounds.append(upper)
    return lower_bounds[-1], upper_bounds[-1]


def _group_components(
    cpdags: AdjacencyLists, required_edges: EdgeIndex
) -> dict[_ComponentStructure, list[list[int]]]:
    """Return the node lists of the undirected components of `cpdags`, grouped by structure.

    `required_edges` are the undirected edges that must have a direction, as (causes, effects).
    """
    components_by_structure: dict[_ComponentStructure, list[list[int]]] = {}
    if not len(cpdags.undirected[0]):
        return components_by_structure
    causes, effects = required_edges
    required_parents = group_by_index(effects, causes, cpdags.node_count)
    neighbors = cpdags.neighbors
    for nodes in find_components(neighbors):
        get_bit = {node: 1 << position for position, node in enumerate(nodes)}.__getitem__
        structure = _ComponentStructure(
            tuple([sum(map(get_bit, neighbors[node])) for node in nodes]),
            tuple([sum(map(get_bit, required_parents[node])) for node in nodes]),
        )
        components_by_structure.setdefault(structure, []).append(nodes)
    return components_by_structure


def _build_cpdags(estimates: PdagBatch, graph_mask: Array) -> tuple[AdjacencyLists, EdgeIndex]:
    """Return the union of the CPDAGs, and the reversible edges that the estimates direct.

    A DAG, or a graph outside `graph_mask`, is given as one DAG instead of its CPDAG.
    """
    causes, effects = estimates.extension_edges.to_union_indices(estimates.batch.node_count)
    is_reversible = (estimates.has_undirected_edges & graph_mask)[estimates.edges.graph_index]
    if is_reversible.any():
        is_reversible &= ~estimates.is_compelled
    cpdags = AdjacencyLists(
        estimates.union_node_count,
        directed=(causes[~is_reversible], effects[~is_reversible]),
        undirected=(causes[is_reversible], effects[is_reversible]),
    )
    is_required = is_reversible & ~estimates.is_undirected
    return cpdags, (causes[is_required], effects[is_required])


def _list_compelled_parents(cpdags: AdjacencyLists, treatments: Array) -> tuple[Array, Array]:
    """Return the parents in `cpdags` of all `treatments`, as (indices in treatments, parents)."""
    causes, effects = cpdags.directed
    edge_order = effects.argsort(kind="stable")
    parent_counts = np.bincount(effects, minlength=cpdags.node_count)
    parent_starts: Array = parent_counts.cumsum() - parent_counts
    queries, positions = expand_ranges(parent_starts[treatments], parent_counts[treatments])
    return queries, causes[edge_order[positions]]


def compute_sid_bounds(
    true_dags: AdjacencyLists, estimates: PdagBatch, truth_index: Array, graph_mask: Array
) -> Array:
    """Return the lower and the upper bound of each estimate's SID, shaped (2, estimates).

    Parameters
    ----------
    true_dags
        The disjoint union of the true DAGs.
    estimates
        The estimated PDAGs. Their directed edges keep their direction, even if not compelled.
    truth_index
        The true graph of each estimate.
    graph_mask
        The estimates to evaluate. The bounds of the others are undefined.

    Returns
    -------
    ndarray
        The bounds, which are NaN for an estimate with a component that exceeds MAX_SEARCH_STEPS.
    """
    node_count = estimates.batch.node_count
    cpdags, required_edges = _build_cpdags(estimates, graph_mask)
    bounds = np.zeros((len(truth_index), 2))

    # A node without a reversible edge is one query. The queries of the components follow those.
    fixed_nodes = np.setdiff1d(np.arange(cpdags.node_count), cpdags.undirected)
    treatment_chunks = [fixed_nodes]
    parent_chunks = []
    programs = []
    query_count = len(fixed_nodes)
    for structure, components in _group_components(cpdags, required_edges).items():
        component_nodes = np.array(components)  # shaped (components, positions)
        estimate_indices: Array = component_nodes[:, 0] // node_count
        dag = _SubproblemSearch(structure).build_dag()
        if dag is None:
            bounds[estimate_indices] = np.nan
            continue
        local_queries, local_parents = np.array(dag.parents).T
        query_offsets: Array = query_count + len(dag.treatments) * np.arange(len(components))
        query_indices: Array = query_offsets[:, None] + local_queries
        treatment_chunks.append(component_nodes[:, dag.treatments].ravel())
        parent_chunks.append((query_indices.ravel(), component_nodes[:, local_parents].ravel()))
        query_stop = query_count + len(dag.treatments) * len(components)
        programs.append((dag, estimate_indices, slice(query_count, query_stop)))
        query_count = query_stop

    treatments: Array = np.concatenate(treatment_chunks)
    parent_chunks.insert(0, _list_compelled_parents(cpdags, treatments))
    parent_queries, parents = np.concatenate(parent_chunks, axis=1)
    true_offsets: Array = truth_index[treatments // node_count] * node_count
    true_treatments: Array = true_offsets + treatments % node_count
    costs = compute_parent_set_costs(
        true_dags, node_count, true_treatments, (parent_queries, parents % node_count)
    )

    fixed_costs = np.bincount(
        fixed_nodes // node_count, costs[: len(fixed_nodes)], len(truth_index)
    )
    bounds += fixed_costs[:, None]
    for dag, estimate_indices, query_slice in programs:
        component_costs = costs[query_slice].reshape(len(estimate_indices), -1).tolist()
        np.add.at(bounds, estimate_indices, [_solve_bounds(dag, row) for row in component_costs])
    return bounds.T
