"""Sample the edges of random graphs, as two arrays of node indices: causes and effects."""

import numpy as np

from graph_accessor.algorithms.adjacency import EdgeIndex


def sample_uniform_dag_edges(
    node_count: int, edge_count: int, rng: np.random.Generator
) -> EdgeIndex:
    """Sample an Erdős-Rényi DAG: distinct uniform pairs, directed along a random node order."""
    pair_count = node_count * (node_count - 1) // 2
    pair_indices = rng.choice(pair_count, edge_count, replace=False, shuffle=False)
    # The pair of positions i < j has the index j * (j - 1) / 2 + i.
    later_positions = ((1 + np.sqrt(1 + 8 * pair_indices)) // 2).astype(np.intp)
    earlier_positions = pair_indices - later_positions * (later_positions - 1) // 2
    order = rng.permutation(node_count)
    return order[earlier_positions], order[later_positions]


def sample_ordered_pairs(node_count: int, edge_count: int, rng: np.random.Generator) -> EdgeIndex:
    """Sample distinct ordered pairs of two different nodes, uniformly. They may form cycles."""
    pair_indices = rng.choice(node_count * (node_count - 1), edge_count, replace=False)
    causes, off_diagonal_columns = np.divmod(pair_indices, node_count - 1)
    return causes, off_diagonal_columns + (off_diagonal_columns >= causes)


def sample_self_loops(node_count: int, edge_count: int, rng: np.random.Generator) -> EdgeIndex:
    """Sample self-loops on distinct nodes, uniformly."""
    nodes = rng.choice(node_count, edge_count, replace=False)
    return nodes, nodes


def sample_scale_free_dag_edges(
    node_count: int, edge_count: int, rng: np.random.Generator
) -> EdgeIndex:
    """Sample a DAG by preferential attachment (Barabási and Albert, 1999).

    Nodes are added in a random order. Each draws its parents among the earlier nodes, with
    probabilities proportional to their degree + 1.
    """
    attachment_weights = np.ones(node_count)
    causes: list[int] = []
    effects: list[int] = []
    for node in range(1, node_count):
        # The remaining edges are divided evenly among the remaining nodes, rounding up.
        remaining_edge_count = edge_count - len(causes)
        remaining_node_count = node_count - node
        even_count = (remaining_edge_count + remaining_node_count - 1) // remaining_node_count
        parent_count = min(node, even_count)
        probabilities = attachment_weights[:node] / attachment_weights[:node].sum()
        parents = rng.choice(node, parent_count, replace=False, p=probabilities)
        attachment_weights[parents] += 1
        attachment_weights[node] += parent_count
        causes += parents.tolist()
        effects += [node] * parent_count
    order = rng.permutation(node_count)
    return order[causes], order[effects]
