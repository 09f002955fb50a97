"""Variance and R² sortability, compared with an enumeration of paths."""

import networkx as nx
import numpy as np
import pytest

import graph_accessor as ga
from tests.simulation.graphs import WEIGHTED_DAG


def compute_r_squared(data):
    """Return the R² of each column given all others, by name."""
    centered = data - data.mean()
    r_squared = {}
    for node in centered:
        squared_error = np.linalg.lstsq(centered.drop(columns=node), centered[node])[1].item()
        r_squared[node] = 1 - squared_error / (centered[node] ** 2).sum()
    return r_squared


@pytest.mark.parametrize("kind", ["variance", "r2"])
@pytest.mark.parametrize("latent_nodes", [[], ["X3"]])
def test_sortability_matches_path_enumeration(kind, latent_nodes):
    data = WEIGHTED_DAG.causal.sample(300, scale="internal").drop(columns=latent_nodes)
    criterion = data.var() if kind == "variance" else compute_r_squared(data)
    network = nx.from_pandas_adjacency(WEIGHTED_DAG, nx.DiGraph)
    # A pair of observed nodes counts once for each length of path.
    distinct_paths = {
        (start, path[-1], len(path))
        for start in data
        for path in nx.all_simple_paths(network, start, set(data) - {start})
    }
    expected = np.mean([criterion[start] < criterion[end] for start, end, _ in distinct_paths])
    latent_labels = {node: f"({node})" for node in latent_nodes}
    graph = WEIGHTED_DAG.rename(index=latent_labels, columns=latent_labels)
    assert graph.causal.sortability(data.iloc[:, ::-1], kind=kind) == pytest.approx(expected)


def test_sortability_counts_ties_as_half():
    data = WEIGHTED_DAG.causal.sample(100)
    assert WEIGHTED_DAG.causal.sortability(data / data.std()) == 0.5


def test_sortability_raises_when_paths_or_columns_are_missing():
    data = WEIGHTED_DAG.causal.sample(100)
    with pytest.raises(ga.GraphError, match="no directed path"):
        (0 * WEIGHTED_DAG).causal.sortability(data)
    with pytest.raises(ga.GraphError, match="'X2'"):
        WEIGHTED_DAG.causal.sortability(data.drop(columns="X2"))
