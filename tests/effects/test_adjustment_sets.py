"""Adjustment sets against every subset of nodes, in every DAG of a class."""

from itertools import combinations, permutations, product

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import graph_accessor as ga

NODE_COUNT = 6
NODES = range(NODE_COUNT)


def build_random_dag(seed):
    adjacency = ga.random_dag(NODE_COUNT, 5 + seed % 4, seed=seed).to_numpy()
    return nx.from_numpy_array(adjacency, create_using=nx.DiGraph)


def find_colliders(dag):
    triples = ((a, b, c) for c in dag for a, b in combinations(sorted(dag.pred[c]), 2))
    return {(a, b, c) for a, b, c in triples if not (dag.has_edge(a, b) or dag.has_edge(b, a))}


def iter_equivalent_dags(dag):
    for edges in product(*((edge, edge[::-1]) for edge in dag.edges)):
        candidate = nx.DiGraph(edges)
        candidate.add_nodes_from(dag)
        if find_colliders(candidate) == find_colliders(dag) and nx.is_directed_acyclic_graph(
            candidate
        ):
            yield candidate


def is_valid_set(dag, treatment, outcome, adjustment_set):
    """The adjustment criterion (Shpitser, VanderWeele and Robins, 2010)."""
    causal_nodes = nx.descendants(dag, treatment) & (nx.ancestors(dag, outcome) | {outcome})
    forbidden = causal_nodes.union(*(nx.descendants(dag, node) for node in causal_nodes))
    back_door = nx.restricted_view(dag, [], [(treatment, node) for node in causal_nodes])
    return not adjustment_set & forbidden and nx.is_d_separator(
        back_door, treatment, outcome, adjustment_set
    )


def list_valid_sets(dags, treatment, outcome):
    others = set(NODES) - {treatment, outcome}
    subsets = (set(subset) for k in NODES for subset in combinations(others, k))
    return [
        subset
        for subset in subsets
        if all(is_valid_set(dag, treatment, outcome, subset) for dag in dags)
    ]


def draw_covariance(dag, rng):
    weights = nx.to_numpy_array(dag, NODES, weight=None) * rng.uniform(
        -2, 2, (NODE_COUNT, NODE_COUNT)
    )
    total_effects = np.linalg.inv(np.eye(NODE_COUNT) - weights)
    return total_effects.T @ np.diag(rng.uniform(0.5, 2, NODE_COUNT)) @ total_effects


def compute_asymptotic_variance(covariance, treatment, outcome, adjustment_set):
    """Var(outcome | treatment, set) / Var(treatment | set), for least squares."""

    def compute_residual_variance(node, given):
        return 1 / np.linalg.inv(covariance[np.ix_([node, *given], [node, *given])])[0, 0]

    return compute_residual_variance(
        outcome, [treatment, *adjustment_set]
    ) / compute_residual_variance(treatment, adjustment_set)


@pytest.mark.parametrize("use_cpdag", [False, True], ids=["dag", "cpdag"])
@pytest.mark.parametrize("seed", range(12))
def test_adjustment_set_is_valid_and_optimal_or_raises(seed, use_cpdag):
    dag = build_random_dag(seed)
    rng = np.random.default_rng(seed)
    dags = list(iter_equivalent_dags(dag)) if use_cpdag else [dag]
    graph = pd.DataFrame(
        np.any([nx.to_numpy_array(equivalent_dag, NODES) for equivalent_dag in dags], axis=0)
    )
    for treatment, outcome in permutations(NODES, 2):
        valid_sets = list_valid_sets(dags, treatment, outcome)
        if not valid_sets:
            with pytest.raises(ga.GraphError, match=r"not identifiable|no causal path leads"):
                graph.causal.adjustment_set(treatment, outcome)
            continue
        actual = set(graph.causal.adjustment_set(treatment, outcome))
        assert actual in valid_sets
        if nx.has_path(dag, treatment, outcome):
            covariance = draw_covariance(dags[rng.integers(len(dags))], rng)
            variances = [
                compute_asymptotic_variance(covariance, treatment, outcome, subset)
                for subset in valid_sets
            ]
            assert variances[valid_sets.index(actual)] == pytest.approx(min(variances))
