"""Reference implementations of Markov equivalence, which enumerate every orientation.

A graph is an adjacency matrix, in which an undirected edge is nonzero in both directions.
"""

import itertools

import numpy as np


def _find_unshielded_colliders(adjacency):
    """Return each a --> collider <-- b with non-adjacent a < b, as (a, collider, b)."""
    is_directed = adjacency & ~adjacency.T
    is_adjacent = adjacency | adjacency.T
    return {
        (a, collider, b)
        for collider in range(len(adjacency))
        for a, b in itertools.combinations(is_directed[:, collider].nonzero()[0], 2)
        if not is_adjacent[a, b]
    }


def _list_acyclic_orientations(adjacency):
    """Return the DAGs that orient the undirected edges. Each follows some order of the nodes."""
    dag_by_bytes = {}
    for order in itertools.permutations(range(len(adjacency))):
        dag = adjacency & np.less.outer(order, order)
        dag_by_bytes[dag.tobytes()] = dag
    skeleton = adjacency | adjacency.T
    return [dag for dag in dag_by_bytes.values() if np.array_equal(dag | dag.T, skeleton)]


def _select_equivalent_dags(dags, adjacency):
    """Return the `dags` that have the same unshielded colliders as `adjacency`."""
    colliders = _find_unshielded_colliders(adjacency)
    return [dag for dag in dags if _find_unshielded_colliders(dag) == colliders]


def list_consistent_extensions(adjacency):
    """Return the consistent extensions of a partially directed graph."""
    adjacency = adjacency != 0
    return _select_equivalent_dags(_list_acyclic_orientations(adjacency), adjacency)


def compute_reference_cpdag(dag):
    """Return the union of the DAGs with the same skeleton and unshielded colliders as `dag`."""
    dag = dag != 0
    return np.any(_select_equivalent_dags(_list_acyclic_orientations(dag | dag.T), dag), axis=0)
