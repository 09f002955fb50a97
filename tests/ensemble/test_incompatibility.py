"""The incompatibility of an algorithm's graphs on subsets of the variables."""

import numpy as np
import pandas as pd
import pytest

import graph_accessor as ga


@pytest.mark.parametrize("seed", range(4))
def test_incompatibility_is_zero_for_oracle_and_ignores_column_order(seed):
    dag = ga.random_dag(9, 13, seed=seed)
    # With an odd seed, the first two nodes are latent in the full data too.
    latent_count = 2 if seed % 2 else 0
    data = dag.causal.sample(20).iloc[:, latent_count:]

    def compute_true_pag(sample):
        return dag.causal.hide(list(dag.columns.drop(sample.columns))).causal.pag()

    def select_subgraph(sample):
        return dag.loc[sample.columns, sample.columns]

    algorithms = {"oracle": compute_true_pag, "subgraph": select_subgraph}
    table = ga.incompatibility(data, algorithms, subsets=10, fraction=0.6)
    assert table.loc["oracle", ["shd", "se", "valid"]].tolist() == [0, 0, True]
    assert table.loc["subgraph", "shd"] > 0
    reversed_data = data.iloc[:, ::-1]
    assert table.equals(ga.incompatibility(reversed_data, algorithms, subsets=10, fraction=0.6))


def test_incompatibility_handles_cycle_failed_run_and_parenthesized_column():
    data = pd.DataFrame(np.eye(3), columns=["a", "(b)", "c"])
    column_sets = []

    def discover_edge(sample):
        """Return one edge on all columns, and none on a subset. One subset fails."""
        column_sets.append(list(sample))
        if list(sample) == ["a", "c"]:
            raise ValueError("singular")
        return [("a", "(b)")] if sample.shape[1] == 3 else []

    def discover_cycle(sample):
        return [("a", "(b)"), ("(b)", "c"), ("c", "a")] if sample.shape[1] == 3 else []

    algorithms = {"edge": discover_edge, "cycle": discover_cycle}
    with pytest.warns(ga.GraphWarning, match="singular"):
        table = ga.incompatibility(data, algorithms, subsets=12)
    # The SHD is 1 on the subset that contains the edge of the full graph, and else 0.
    completed_subsets = [columns for columns in column_sets[1:] if columns != ["a", "c"]]
    distances = pd.Series([columns == ["a", "(b)"] for columns in completed_subsets])
    expected = [distances.mean(), distances.sem(), 1, True, 12 - len(completed_subsets)]
    assert table.loc["edge"].tolist() == pytest.approx(expected)
    assert table.loc["cycle"].tolist() == [1, 0, 3, False, 0]


def test_invalid_full_graph_keeps_the_arrows_that_are_not_on_a_cycle():
    collider = [("x", "z"), ("y", "z")]
    dag = ga.graph([*collider, ("a", "b"), ("b", "c"), ("a", "c")])
    cyclic_graph = ga.graph([*collider, ("a", "b"), ("b", "c"), ("c", "a")])
    data = dag.causal.sample(20)

    def discover(sample):
        omitted_nodes = list(dag.columns.drop(sample.columns))
        return dag.causal.hide(omitted_nodes).causal.pag() if omitted_nodes else cyclic_graph

    # Every acyclic orientation of the triangle is equivalent to that of `dag`.
    result = ga.incompatibility(data, discover, subsets=20, fraction=0.7).iloc[0]
    assert not result["valid"]
    assert result["shd"] == 0
