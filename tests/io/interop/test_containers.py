"""Collections of edges, stacked arrays, and the arrays and tables of other libraries."""

from collections import deque

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import xarray as xr

import graph_accessor as ga
from tests.io.helpers import create_test_double, get_edge_set, parse_edge_set

NODES = ["a", "b", "c"]
PAIRS = [("a", "b"), ("b", "c")]
CHAIN_EDGES = parse_edge_set("a --> b", "b --> c")
DATA = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 4)), columns=[*NODES, "isolated"])
EDGE_CONTAINER_FACTORIES = {
    "list": lambda: PAIRS,
    "tuple": lambda: tuple(PAIRS),
    "set": lambda: set(PAIRS),
    "deque": lambda: deque(PAIRS),
    "generator": lambda: (pair for pair in PAIRS),
    "zip": lambda: zip("ab", "bc", strict=True),
    "dict_items": lambda: dict(PAIRS).items(),
    "dict_keys": lambda: dict.fromkeys(PAIRS).keys(),
    "dict_values": lambda: dict(enumerate(PAIRS)).values(),
    "edge_view": lambda: nx.DiGraph(PAIRS).edges,
    "in_edge_view": lambda: nx.DiGraph(PAIRS).in_edges,
    "edge_data_view": lambda: nx.DiGraph(PAIRS).edges(data="weight", default=2),
    "multigraph_view": lambda: nx.MultiDiGraph(PAIRS).edges(),
    "arrow": lambda: pa.table({"cause": ["a", "b"], "effect": ["b", "c"]}),
}


@pytest.mark.parametrize("name", EDGE_CONTAINER_FACTORIES)
def test_edge_container_is_a_graph_an_estimate_and_a_result(name):
    create_container = EDGE_CONTAINER_FACTORIES[name]
    assert get_edge_set(ga.graph(create_container())) == CHAIN_EDGES
    assert ga.graph(PAIRS, nodes=DATA.columns).causal.shd(create_container()) == 0
    runs = ga.resample(DATA, lambda _: create_container(), runs=2, n_jobs=1)
    assert get_edge_set(runs.sel(run=0)) == CHAIN_EDGES


def test_graph_reads_undirected_edge_view_as_undirected():
    network = nx.Graph([("a", "b", {"weight": 0.5})])
    for view in (network.edges, network.edges(data="weight"), nx.MultiGraph(network).edges()):
        assert get_edge_set(ga.graph(view)) == parse_edge_set("a --- b")


def test_graph_rejects_edge_view_with_keys():
    network = nx.MultiDiGraph(PAIRS)
    for view in (network.edges, network.edges(["a", "b"], keys=True)):
        with pytest.raises(ga.GraphError, match="Pass the graph itself"):
            ga.graph(view)
    assert get_edge_set(ga.graph(network)) == CHAIN_EDGES


def test_unknown_iterable_is_rejected():
    model = create_test_double("other_library.Model", __iter__=lambda _: iter(PAIRS))
    truth = ga.graph(PAIRS, nodes=DATA.columns)
    message = "does not support the type Model"
    with pytest.raises(ga.GraphError, match=message):
        ga.graph(model)
    with pytest.raises(ga.GraphError, match=message):
        truth.causal.shd(model)
    with pytest.raises(ga.GraphError, match=message):
        ga.resample(DATA, lambda _: model, runs=2, n_jobs=1)
    with pytest.warns(ga.GraphWarning, match=message):
        ga.benchmark({"model": lambda _: model}, (truth, DATA), n_jobs=1)


def test_from_edges_reads_arrow_table():
    table = pa.table({"run": [0, 1], "cause": ["a", "b"], "effect": ["b", "a"]})
    expected = ga.from_edges(table.to_pandas(), dims="run")
    xr.testing.assert_identical(ga.from_edges(table, dims="run"), expected)


def test_graph_reads_jax_array():
    adjacency = np.eye(3, k=1)
    array = create_test_double("jaxlib._jax.ArrayImpl", __array__=lambda *_, **__: adjacency)
    assert get_edge_set(ga.graph(array, nodes=NODES, convention="row-to-column")) == CHAIN_EDGES


@pytest.mark.parametrize(
    "convention",
    ["row-to-column", "column-to-row", "lingam", "causal-learn", "pcalg-cpdag", "varlingam"],
)
@pytest.mark.parametrize("sample_count", [1, 3, 4])
def test_graph_reads_array_of_samples_as_stack(convention, sample_count):
    edge_lists = [PAIRS, [("c", "a")], [], [("b", "a")]][:sample_count]
    graphs = [ga.graph(edges, nodes=NODES) for edges in edge_lists]
    matrices = [graph.causal.to_numpy(convention=convention) for graph in graphs]
    for samples in (np.stack(matrices), matrices, np.stack(matrices).tolist()):
        stack = ga.graph(samples, nodes=NODES, convention=convention)
        assert stack.dims[:3] == ("run", "cause", "effect")
        for run, graph in enumerate(graphs):
            assert get_edge_set(stack.sel(run=run)) == get_edge_set(graph)


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        ((4, 2, 2), {}, "Add convention="),
        ((2, 2, 4), {"convention": "row-to-column"}, "arrays with lags have the convention"),
        ((0, 2, 2), {"convention": "row-to-column"}, "Check which tool"),
        ((2, 4, 2, 2), {"convention": "lingam"}, "For more stack dims"),
        ((4, 2, 2), {"convention": "lingam", "nodes": {"cause": "ab"}}, "only for a 2-D array"),
        ((10**6, 100, 100), {"convention": "lingam"}, "exceed the limit"),
    ],
)
def test_graph_raises_when_stacked_array_is_invalid(shape, options, message):
    with pytest.raises(ga.GraphError, match=message):
        ga.graph(np.broadcast_to(0, shape), **options)
