"""The lags and degree distributions of `ga.random_dag`."""

import networkx as nx
import pytest

import graph_accessor as ga


@pytest.mark.parametrize("kind", ["er", "scale-free", "scale-free-in"])
def test_random_dag_has_edges_at_every_lag_and_is_acyclic_at_lag_zero(kind):
    graph = ga.random_dag(10, 40, kind=kind, lags=2)
    assert graph.sum() == 40
    assert graph.sum(["cause", "effect"]).values.all()
    assert nx.is_directed_acyclic_graph(nx.DiGraph(graph.sel(lag=0).to_numpy()))


@pytest.mark.parametrize(
    ("kind", "hub_axis", "other_axis"), [("scale-free", 1, 0), ("scale-free-in", 0, 1)]
)
def test_random_dag_scale_free_has_hubs_in_one_direction(kind, hub_axis, other_axis):
    """Sums along axis 1 are out-degrees, and sums along axis 0 are in-degrees."""
    graph = ga.random_dag(200, 400, kind=kind)
    assert graph.sum(axis=hub_axis).max() > 15
    assert graph.sum(axis=other_axis).max() <= 3
