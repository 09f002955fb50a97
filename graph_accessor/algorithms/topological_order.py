"""Topological sorting by Kahn's algorithm.

The rules that break ties are part of the contract: callers accumulate floating-point sums in these
orders, so a different valid order would change the last bits of their results.
"""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np

from graph_accessor.utils.types import Array


def compute_topological_order(children: Sequence[Sequence[int]], in_degrees: Array) -> list[int]:
    """Return the node indices, each after its parents. Nodes on or below a cycle are omitted.

    The roots come first, in ascending order. The others follow breadth-first, in the order of
    `children`.
    """
    unvisited_parent_counts = in_degrees.tolist()
    order: list[int] = (in_degrees == 0).nonzero()[0].tolist()
    for node in order:  # `order` is also the queue
        for child in children[node]:
            unvisited_parent_counts[child] -= 1
            if not unvisited_parent_counts[child]:
                order.append(child)
    return order


def sort_parents_first[Node: Hashable](parents: Mapping[Node, Sequence[Node]]) -> list[Node]:
    """Return the nodes of a DAG, given as a mapping from node to parents, in topological order.

    The roots come first, in the order in which `parents` first mentions them as a key or a value.
    """
    nodes = list(dict.fromkeys(node for child in parents for node in (child, *parents[child])))
    index_by_node = {node: index for index, node in enumerate(nodes)}
    children: list[list[int]] = [[] for _ in nodes]
    for child, child_parents in parents.items():
        for parent in child_parents:
            children[index_by_node[parent]].append(index_by_node[child])
    in_degrees = np.array([len(parents[node]) for node in nodes], np.intp)
    return [nodes[index] for index in compute_topological_order(children, in_degrees)]
