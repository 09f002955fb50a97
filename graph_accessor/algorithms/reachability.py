"""Bit-parallel reachability in a mixed graph, under the rules of a transition table.

This one search finds ancestors, districts, m-connected nodes and invalid adjustment sets. It
generalizes the Bayes-Ball algorithm (Shachter, 1998) as Henckel, Würtzen and Weichwald (2024) do: a
walk is in a state, here called its *step*, and a finite table says which steps may follow.

Transition tables
-----------------
A step moves along one type of edge. By convention, "down" moves to a child, "up" to a parent, and
"across" along a bidirected or an undirected edge. Which steps may follow depends on whether the
node just reached is in the conditioning set. For example, in

    down=Transition("children", ("down",), ("up",))

a walk that arrives at a child continues to that node's children if the node is not conditioned on,
and to its parents if it is.

Data layout
-----------
A *query* is a set of start nodes and a conditioning set. Each query has one bit position, and
every argument and result is a list with one integer for each node: bit q of `start[v]` says that
query q starts at v. Moving all queries along an edge is then a single OR.

Algorithm
---------
The steps take turns until none has walks left to advance. A step along directed edges visits the
nodes in topological order, or its reverse, so that it completes any number of repetitions in one
pass. Other steps, and those that start from few nodes, use a queue. A query continues from a node
at most once for each step by which it arrives, so the search also terminates on cyclic graphs.

References
----------
Shachter (1998). Bayes-Ball: the rational pastime. UAI.
Henckel, Würtzen and Weichwald (2024). Adjustment identification distance: a gadjid for causal
    structure learning. UAI.
"""

from collections.abc import Mapping
from itertools import compress
from operator import or_
from typing import NamedTuple

from graph_accessor.algorithms.adjacency import AdjacencyLists
from graph_accessor.algorithms.bitsets import Bitsets

# From at most this many nodes, a queue is faster than a pass over all nodes in topological order.
_MAX_NODES_FOR_QUEUE = 8


class Transition(NamedTuple):
    """One step of a walk.

    Attributes
    ----------
    relation
        The attribute of `AdjacencyLists` along which the step moves: "children", "parents",
        "neighbors" or "spouses".
    next_if_unconditioned
        The names of the steps that may follow at a node outside the conditioning set.
    next_if_conditioned
        The names of the steps that may follow at a node in the conditioning set.
    """

    relation: str
    next_if_unconditioned: tuple[str, ...] = ()
    next_if_conditioned: tuple[str, ...] = ()


type TransitionTable = Mapping[str, Transition]

DESCENDANT_TRANSITIONS: TransitionTable = frozendict(down=Transition("children", ("down",)))
ANCESTOR_TRANSITIONS: TransitionTable = frozendict(up=Transition("parents", ("up",)))

# Walks from a treatment in a DAG (Henckel, Würtzen and Weichwald, 2024). A directed walk is
# "causal" until it passes a conditioned node, and "blocked" afterwards. "up" and "down" are the
# walks that are d-connecting and not causal.
ADJUSTMENT_TRANSITIONS: TransitionTable = frozendict(
    causal=Transition("children", ("causal",), ("blocked", "up")),
    blocked=Transition("children", ("blocked",), ("blocked",)),
    up=Transition("parents", ("up", "down")),
    down=Transition("children", ("down",), ("up",)),
)

# Walks against directed edges and along undirected ones.
POSSIBLE_ANCESTOR_TRANSITIONS: TransitionTable = frozendict(
    up=Transition("parents", ("up", "across")), across=Transition("neighbors", ("up", "across"))
)
BIDIRECTED_TRANSITIONS: TransitionTable = frozendict(across=Transition("spouses", ("across",)))
# Walks along bidirected edges, which may end with one step to a parent.
DISTRICT_TRANSITIONS: TransitionTable = frozendict(
    across=Transition("spouses", ("across", "up")), up=Transition("parents")
)

# m-connecting walks: every collider is conditioned on, and no other inner node is.
M_CONNECTION_TRANSITIONS: TransitionTable = frozendict(
    up=Transition("parents", ("up", "across", "down")),
    across=Transition("spouses", ("down",), ("up", "across")),
    down=Transition("children", ("down",), ("up", "across")),
)
# The same, except that a collider need not be conditioned on. Among the ancestors of a walk's two
# ends, these are the walks of the moral graph.
MORAL_TRANSITIONS: TransitionTable = frozendict(
    {
        name: transition._replace(next_if_unconditioned=("up", "across", "down"))
        for name, transition in M_CONNECTION_TRANSITIONS.items()
    }
)


class _StepState:
    """The progress of all queries in one step of the transition table.

    Attributes
    ----------
    reached
        For each node, the queries that have reached it by this step, or may not enter it.
    arriving
        For each node, the queries that this step has moved to it, and that are not yet processed.
    departing
        For each node, the queries that have yet to take this step from it.
    pending_nodes
        The nodes with departing or arriving queries, possibly with duplicates.
    """

    def __init__(self, reached: Bitsets) -> None:
        self.reached = reached
        self.arriving = [0] * len(reached)
        self.departing = self.arriving.copy()
        self.pending_nodes: list[int] = []


def compute_reachability(
    graph: AdjacencyLists,
    transitions: TransitionTable,
    initial_steps: tuple[str, ...],
    start: Bitsets,
    conditioned: Bitsets | None = None,
    excluded: Mapping[str, Bitsets] = frozendict(),
) -> dict[str, Bitsets]:
    """Find the nodes that each query reaches by the walks that `transitions` allows.

    Parameters
    ----------
    graph
        The graph to search.
    transitions
        The steps, by name.
    initial_steps
        The names of the steps with which a walk may begin.
    start
        For each node, the queries that start at it. No walk returns to a start node of its query.
    conditioned
        For each node, the queries whose conditioning set contains it.
    excluded
        For some steps and each node, the queries that may not enter the node by that step.

    Returns
    -------
    dict
        For each step, in the order of `transitions`, and each node, the queries that reach the node
        by that step. The bits of `start` and of the step's `excluded` are set as well.
    """
    start_nodes = list(compress(range(graph.node_count), start))
    states = {}
    for name in transitions:
        if name in excluded:
            state = _StepState(list(map(or_, start, excluded[name], strict=True)))
        else:
            state = _StepState(start.copy())
        if name in initial_steps:
            state.departing = start.copy()
            state.pending_nodes = start_nodes.copy()
        states[name] = state

    # Most graphs have only directed edges, and need no step along the other types.
    optional_edges = {"neighbors": graph.undirected, "spouses": graph.bidirected}
    active_transitions = {
        name: transition
        for name, transition in transitions.items()
        if transition.relation not in optional_edges or len(optional_edges[transition.relation][0])
    }
    unconditioned = [0] * graph.node_count
    has_advanced = True
    while has_advanced:
        has_advanced = False
        for name, (relation, if_unconditioned, if_conditioned) in active_transitions.items():
            if not states[name].pending_nodes:
                continue
            if conditioned is None or if_unconditioned == if_conditioned:
                step_conditioned = unconditioned
            else:
                step_conditioned = conditioned
            _advance_step(
                graph,
                relation,
                states[name],
                step_conditioned,
                is_repeatable=name in if_unconditioned,
                states_if_unconditioned=[
                    states[other]
                    for other in if_unconditioned
                    if other != name and other in active_transitions
                ],
                states_if_conditioned=[
                    states[other] for other in if_conditioned if other in active_transitions
                ],
            )
            has_advanced = True
    return {name: state.reached for name, state in states.items()}


def _advance_step(
    graph: AdjacencyLists,
    relation: str,
    state: _StepState,
    conditioned: Bitsets,
    is_repeatable: bool,
    states_if_unconditioned: list[_StepState],
    states_if_conditioned: list[_StepState],
) -> None:
    """Advance the pending walks of one step, repeating it as often as possible.

    This is the innermost loop of every search: a function call in it would double the run time.

    Parameters
    ----------
    graph, conditioned
        As in `compute_reachability`.
    relation
        The attribute of `graph` along which the step moves.
    state
        The progress of the step, which is updated.
    is_repeatable
        Whether the step may follow itself at a node outside the conditioning set.
    states_if_unconditioned
        The other steps that may follow at such a node. They receive the queries that arrive there.
    states_if_conditioned
        The steps that may follow at a node in the conditioning set.
    """
    successors = getattr(graph, relation)
    reached = state.reached
    arriving = state.arriving
    departing = state.departing
    nodes_to_visit = state.pending_nodes
    state.pending_nodes = []
    is_sparse = len(nodes_to_visit) <= _MAX_NODES_FOR_QUEUE < graph.node_count
    uses_queue = is_sparse or relation not in ("children", "parents")
    if not uses_queue:
        order = graph.traversal_order
        nodes_to_visit = order if relation == "children" else order[::-1]

    for node in nodes_to_visit:
        bits = arriving[node]
        if bits:
            arriving[node] = 0
            # Keep only the queries that reach the node for the first time.
            previous_bits = reached[node]
            bits |= previous_bits
            reached[node] = bits
            bits ^= previous_bits
            conditioned_bits = bits & conditioned[node]
            if conditioned_bits:
                bits ^= conditioned_bits
                for next_state in states_if_conditioned:
                    next_state.departing[node] |= conditioned_bits
                    next_state.pending_nodes.append(node)
            if bits:
                for next_state in states_if_unconditioned:
                    next_state.departing[node] |= bits
                    next_state.pending_nodes.append(node)
        outgoing_bits = (departing[node] | bits) if is_repeatable else departing[node]
        if outgoing_bits:
            departing[node] = 0
            for successor in successors[node]:
                arriving[successor] |= outgoing_bits
            if uses_queue:
                nodes_to_visit += successors[node]

    if not (uses_queue or graph.is_acyclic):
        # An edge of a cycle has moved queries to a node that this pass had already visited.
        state.pending_nodes += compress(range(graph.node_count), arriving)


def find_descendants(graph: AdjacencyLists, start: Bitsets) -> Bitsets:
    """Return, for each node, the queries that start at it or at one of its ancestors.

    Bit q therefore marks the descendants of the start nodes of query q, including themselves.
    """
    return compute_reachability(graph, DESCENDANT_TRANSITIONS, ("down",), start)["down"]


def find_ancestors(graph: AdjacencyLists, start: Bitsets) -> Bitsets:
    """Return, for each node, the queries that start at it or at one of its descendants.

    Bit q therefore marks the ancestors of the start nodes of query q, including themselves.
    """
    return compute_reachability(graph, ANCESTOR_TRANSITIONS, ("up",), start)["up"]
