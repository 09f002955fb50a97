"""ParentSets: its views by index and by label, and its orders."""

import numpy as np
import pandas as pd
import pytest

import graph_accessor as ga
from graph_accessor.mechanisms.parent_sets import Parent, ParentSets
from graph_accessor.observations.lagged_variable import LaggedVariable, sort_variables

EDGES = [("z", "y", 0, 2.0), ("x", "y", 1, 3.0), ("x", "y", 0, -1.0), ("y", "y", 2, 0.5)]
GRAPH = ga.from_edges(pd.DataFrame(EDGES, columns=["cause", "effect", "lag", "weight"]))


def test_from_graph_sorts_parents_by_name_and_lag():
    parent_sets = ParentSets.from_graph(GRAPH, "fit")
    expected = (
        LaggedVariable("x"),
        LaggedVariable("x", 1),
        LaggedVariable("y", 2),
        LaggedVariable("z"),
    )
    assert parent_sets.parents == {"x": (), "y": expected, "z": ()}
    assert sort_variables(reversed(expected)) == expected
    assert (parent_sets.lags, parent_sets.max_lag) == ({1, 2}, 2)


def test_to_weighted_dag_sorts_nodes_and_reads_weights():
    dag = ParentSets.from_graph(GRAPH, "sample").to_weighted_dag("sample")
    expected = [Parent(0, 0, -1.0), Parent(0, 1, 3.0), Parent(1, 2, 0.5), Parent(2, 0, 2.0)]
    assert dag.nodes == ["x", "y", "z"]
    assert dag.indexed_parents == [[], expected, []]
    assert dag.sampling_order == [0, 2, 1]


@pytest.mark.parametrize("seed", range(5))
def test_factorize_follows_the_public_topological_order(seed):
    rng = np.random.default_rng(seed)
    graph = ga.random_dag(30, 70, seed=seed).iloc[rng.permutation(30), rng.permutation(30)]
    factors = ParentSets.from_graph(graph, "fit").factorize("fit")
    assert [node for node, _ in factors] == graph.causal.topological_order()
