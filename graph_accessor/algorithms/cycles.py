"""Detect, report and break directed cycles.

Detection is Kahn's topological sort, vectorized while many roots can be removed at once. Breaking
cycles is the greedy heuristic for a minimal feedback arc set: within each strongly connected
component, edges are added strongest first unless they would close a cycle.

The graphs of a batch are processed together as their disjoint union, in which node i of graph g has
the index `g * node_count + i`.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
lazy from scipy.sparse import coo_array
lazy from scipy.sparse.csgraph import connected_components

from graph_accessor.algorithms.adjacency import AdjacencyLists, EdgeIndex
from graph_accessor.algorithms.bitsets import bitsets_to_bytes, build_identity_bitsets, count_bytes
from graph_accessor.core import marks
from graph_accessor.core.batch import GraphBatch, check_dense_node_limit
from graph_accessor.core.preconditions import PreconditionFailure
from graph_accessor.utils.arrays import indices_to_mask, mark_run_starts, sort_keys
from graph_accessor.utils.messages import format_value
from graph_accessor.utils.types import Array

# The level of a node on or below a directed cycle, which exceeds every other level.
CYCLIC_LEVEL = 1 << 30
# Up to this many edges, a Python loop is faster than NumPy.
_MAX_EDGES_FOR_PYTHON = 100
# A vectorized round pays off if it removes at least one edge in this many.
_MAX_EDGES_PER_REMOVED_EDGE = 40
_MAX_DISPLAYED_CYCLE_NODES = 12


def compute_topological_levels(node_count: int, directed: EdgeIndex) -> Array:
    """Return an integer for each node that increases along every edge.

    Nodes on or below a directed cycle get CYCLIC_LEVEL. Levels need not be consecutive.
    """
    causes, effects = directed
    levels = np.zeros(node_count, np.intp)
    current_level = 0
    # Each round removes all roots with their edges, which is fast for a stack or a shallow graph.
    while len(causes) > _MAX_EDGES_FOR_PYTHON:
        edge_count = len(causes)
        current_level += 1
        levels[effects] = current_level
        remaining_edges = (levels[causes] == current_level).nonzero()[0]
        causes = causes[remaining_edges]
        effects = effects[remaining_edges]
        if (edge_count - len(remaining_edges)) * _MAX_EDGES_PER_REMOVED_EDGE < edge_count:
            break

    # The remaining nodes are sorted one at a time.
    is_remaining = levels == current_level
    remaining_nodes = is_remaining.nonzero()[0]
    new_indices = is_remaining.cumsum() - 1
    subgraph = AdjacencyLists(len(remaining_nodes), (new_indices[causes], new_indices[effects]))
    order = subgraph.topological_order
    levels[remaining_nodes] = CYCLIC_LEVEL
    levels[remaining_nodes[order]] = np.arange(current_level, current_level + len(order))
    return levels


def is_acyclic(node_count: int, directed: EdgeIndex) -> bool:
    """Return whether the edges have no directed cycle."""
    if len(directed[0]) <= _MAX_EDGES_FOR_PYTHON:
        return AdjacencyLists(node_count, directed).is_acyclic
    return bool(compute_topological_levels(node_count, directed).max(initial=0) < CYCLIC_LEVEL)


def _find_unsortable_nodes(graph: AdjacencyLists) -> Array:
    """Return the indices of the nodes on or below a directed cycle."""
    levels = compute_topological_levels(graph.node_count, graph.directed)
    return np.flatnonzero(levels == CYCLIC_LEVEL)


def find_cycle(batch: GraphBatch, graph_index: int = 0) -> list[int]:
    """Return the nodes of a short directed cycle at lag 0 in one graph, in the order of its edges.

    The cycle starts at its lowest node. It is a self-loop only if there is no other cycle, and
    empty if there is none.
    """
    edges = batch.edges.select_graphs(np.array([graph_index]))
    graph = AdjacencyLists.from_batch(batch.replace_edges(edges, graph_count=1))
    unsortable_nodes = set(_find_unsortable_nodes(graph).tolist())
    if not unsortable_nodes:
        self_loop_nodes = edges.source[edges.mark == marks.SELF_LOOP]
        return list(self_loop_nodes[:1].tolist())

    # Every unsortable node has an unsortable parent, so following those leads onto a cycle.
    start = min(unsortable_nodes)
    visited = set()
    while start not in visited:
        visited.add(start)
        start = next(parent for parent in graph.parents[start] if parent in unsortable_nodes)

    # A breadth-first search along parents finds a shortest cycle through `start`.
    successor_by_node = {}
    queue = [start]
    for node in queue:
        for parent in graph.parents[node]:
            if parent not in successor_by_node:
                successor_by_node[parent] = node
                queue.append(parent)
    cycle = [start]
    while successor_by_node[cycle[-1]] != start:
        cycle.append(successor_by_node[cycle[-1]])
    lowest_position = cycle.index(min(cycle))
    return cycle[lowest_position:] + cycle[:lowest_position]


def format_cycle(cycle: Sequence[int], nodes: Any) -> str:
    """Format a cycle of indices into the labels `nodes`, such as 'a' --> 'b' --> 'a'."""
    texts = [format_value(nodes[node]) for node in cycle[:_MAX_DISPLAYED_CYCLE_NODES]]
    if len(cycle) > _MAX_DISPLAYED_CYCLE_NODES:
        texts.append(f"({len(cycle) - _MAX_DISPLAYED_CYCLE_NODES:,} more)")
    return " --> ".join([*texts, texts[0]])


def build_cycle_failure(batch: GraphBatch, graph_mask: Array) -> PreconditionFailure:
    """Return a failure that names a cycle of each graph in `graph_mask`, which must have one."""

    def format_message(graph_index: int) -> str:
        cycle = format_cycle(find_cycle(batch, graph_index), batch.nodes)
        return (
            f"the {batch.display_name} has the cycle {cycle}. Break its cycles with "
            ".causal.acyclic(), or use a metric that allows them, such as shd."
        )

    return PreconditionFailure(graph_mask, format_message)


def find_cyclic_graphs(
    batch: GraphBatch, graph: AdjacencyLists | None = None
) -> PreconditionFailure:
    """Return a failure for the graphs with a directed cycle of two or more nodes at lag 0.

    `graph` is `AdjacencyLists.from_batch(batch)`, if the caller has built it already.
    """
    if graph is None:
        graph = AdjacencyLists.from_batch(batch)
    cyclic_graphs = _find_unsortable_nodes(graph) // max(batch.node_count, 1)
    return build_cycle_failure(batch, indices_to_mask(cyclic_graphs, batch.graph_count))


def find_self_loop_graphs(batch: GraphBatch) -> PreconditionFailure:
    """Return a failure for the graphs with a self-loop, which is reported as a cycle."""
    return build_cycle_failure(batch, batch.compute_graph_mask(batch.edges.mark == marks.SELF_LOOP))


def find_summary_graph_failures(batch: GraphBatch) -> list[PreconditionFailure]:
    """Return a failure for the graphs with self-loops, in which separation is undefined."""
    return batch.find_unsupported_marks(
        marks.build_mark_mask("loop"),
        "so it is a summary graph of a time series. Separation and adjustment are undefined in it, "
        "because the past of a node opens paths that it omits. To test it on data, use "
        ".causal.expand_lags().causal.falsify(data). If the variables have no past, remove the "
        "self-loops with .causal.acyclic().",
    )


def break_cycles(node_count: int, directed: EdgeIndex, strengths: Array) -> Array:
    """Return a mask of the `directed` edges to keep so that no cycle remains.

    Edges are added in descending order of `strengths`, with ties in the given order. One is dropped
    only if it would close a cycle, so no dropped edge can be restored.
    """
    is_kept = np.ones(len(strengths), bool)
    if is_acyclic(node_count, directed):
        return is_kept
    # Only an edge within a strongly connected component lies on a cycle.
    causes, effects = directed
    adjacency = coo_array((is_kept, directed), (node_count, node_count))
    component_labels = connected_components(adjacency, connection="strong")[1]
    cyclic_edges = (component_labels[causes] == component_labels[effects]).nonzero()[0]
    cyclic_edges = cyclic_edges[np.argsort(-strengths[cyclic_edges].astype(float), kind="stable")]
    sorted_labels, order = sort_keys(component_labels[causes[cyclic_edges]].astype(np.intp))
    component_starts = mark_run_starts(sorted_labels).nonzero()[0]
    for edge_indices in np.split(cyclic_edges[order], component_starts[1:]):
        nodes, local_endpoints = np.unique(
            [causes[edge_indices], effects[edge_indices]], return_inverse=True
        )
        check_dense_node_limit(len(nodes), "breaking the cycles that connect them")
        is_kept[edge_indices] = _select_acyclic_edges(len(nodes), local_endpoints.T.tolist())
    return is_kept


def _select_acyclic_edges(node_count: int, edges: list[list[int]]) -> list[bool]:
    """Add each [cause, effect] of `edges` unless it closes a cycle. Return which were added."""
    # The transitive closure as packed bits: u reaches v if `closure[u, v >> 3]` has bit `v & 7`.
    closure = bitsets_to_bytes(build_identity_bitsets(node_count), count_bytes(node_count)).copy()
    is_added = []
    for cause, effect in edges:
        closes_cycle = (closure[effect, cause >> 3] >> (cause & 7)) & 1
        is_added.append(not closes_cycle)
        if closes_cycle or (closure[cause, effect >> 3] >> (effect & 7)) & 1:
            continue
        # The nodes that reach the cause, but not yet the effect, gain the effect's descendants.
        reaches_cause = closure[:, cause >> 3] >> (cause & 7)
        misses_effect = ~closure[:, effect >> 3] >> (effect & 7)
        updated_nodes = (reaches_cause & misses_effect & 1).nonzero()[0]
        nonzero_bytes = closure[effect].nonzero()[0]
        start = nonzero_bytes[0]
        stop = nonzero_bytes[-1] + 1
        closure[updated_nodes, start:stop] |= closure[effect, start:stop]
    return is_added
