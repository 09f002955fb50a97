"""Real graphs, arrays and tables of pyAgrum, igraph, rustworkx, torch, JAX and polars."""

import numpy as np
import pandas as pd
import pytest

import graph_accessor as ga
from tests.io.helpers import get_edge_set, parse_edge_set

DATA = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 3)), columns=list("ABC"))
CHAIN_EDGES = parse_edge_set("A --> B", "B --> C")
# Each float dtype holds these weights exactly.
CHAIN_WEIGHTS = [[0, 0.5, 0], [0, 0, -2], [0, 0, 0]]
ARRAY_OPTIONS = {"nodes": list("ABC"), "convention": "row-to-column"}


def test_graph_reads_pyagrum_models():
    import pyagrum

    network = pyagrum.fastBN("A->B->C")
    for obj in (
        network,
        network.dag(),
        pyagrum.MarkovBlanket(network, "B"),
        pyagrum.fastID("A->*B->$C"),
    ):
        assert list(ga.graph(obj)) == list("ABC")
        assert get_edge_set(ga.graph(obj)) == CHAIN_EDGES
    for obj in (pyagrum.fastMRF("A--B;B--C"), network.moralGraph()):
        assert get_edge_set(ga.graph(obj)) == parse_edge_set("A --- B", "B --- C")
    confounded = ga.graph(pyagrum.CausalModel(network, [("U", ["A", "C"])]), nodes=DATA.columns)
    assert get_edge_set(confounded) == CHAIN_EDGES | parse_edge_set("(U) --> A", "(U) --> C")
    runs = ga.resample(DATA, lambda _: network, runs=2, n_jobs=1)
    assert get_edge_set(runs.sel(run=1)) == CHAIN_EDGES
    with pytest.raises(ga.GraphError, match="not supported"):
        ga.graph(pyagrum.JunctionTreeGenerator().junctionTree(network))


def test_graph_reads_pyagrum_equivalence_classes():
    import pyagrum

    essential_graph = pyagrum.EssentialGraph(pyagrum.fastBN("A->B->C<-D"))
    for obj in (essential_graph, essential_graph.pdag()):
        assert get_edge_set(ga.graph(obj)) == parse_edge_set("A --- B", "B --> C", "D --> C")
    pag = pyagrum.PAG()
    pag.addNodes(4)
    pag.addEdge(0, 1, pyagrum.EdgeMark_Circle, pyagrum.EdgeMark_Arrowhead)
    pag.addEdge(2, 1, pyagrum.EdgeMark_Tail, pyagrum.EdgeMark_Arrowhead)
    pag.addEdge(2, 3, pyagrum.EdgeMark_Arrowhead, pyagrum.EdgeMark_Arrowhead)
    assert pag.isDefinitelyDirected(2, 1)
    actual = get_edge_set(ga.graph(pag, nodes=list("ABCD")))
    assert actual == parse_edge_set("A o-> B", "C --> B", "C <-> D")


def test_graph_reads_igraph():
    import igraph

    edges = [("A", "B", 0.5), ("B", "C", -2)]
    named = igraph.Graph.TupleList(edges, directed=True, weights=True)
    np.testing.assert_array_equal(ga.graph(named).loc[list("ABC"), list("ABC")], CHAIN_WEIGHTS)
    unnamed = igraph.Graph(3, [(1, 0)])
    assert get_edge_set(ga.graph(unnamed, nodes=list("ABC"))) == parse_edge_set("A --- B")


def test_graph_reads_rustworkx():
    import rustworkx

    directed = rustworkx.PyDAG()
    directed.add_nodes_from(["A", "removed", "B", "C"])
    directed.remove_node(1)
    directed.add_edges_from([(0, 2, 0.5), (2, 3, {"weight": -2})])
    np.testing.assert_array_equal(ga.graph(directed), CHAIN_WEIGHTS)
    directed[0] = {"name": "A"}
    with pytest.raises(ga.GraphError, match="Replace each payload"):
        ga.graph(directed)
    directed[0] = "A"
    assert get_edge_set(ga.graph(directed)) == CHAIN_EDGES
    path = ga.graph(rustworkx.generators.path_graph(3), nodes=list("ABC"))
    assert get_edge_set(path) == parse_edge_set("A --- B", "B --- C")


def test_graph_reads_torch_tensors():
    import torch

    weights = torch.tensor(CHAIN_WEIGHTS, requires_grad=True)
    for tensor in (
        weights,
        weights.bfloat16(),
        weights.half(),
        weights.to_sparse(),
        torch.nn.Parameter(weights),
    ):
        np.testing.assert_array_equal(ga.graph(tensor, **ARRAY_OPTIONS), CHAIN_WEIGHTS)
    for samples in (torch.stack([weights, 0 * weights]).bfloat16(), [weights, 0 * weights]):
        assert ga.graph(samples, **ARRAY_OPTIONS).causal.frequency().loc["A", "B"] == 0.5
    runs = ga.resample(DATA, lambda _: weights, convention="row-to-column", runs=2, n_jobs=1)
    assert get_edge_set(runs.sel(run=0)) == CHAIN_EDGES


def test_graph_reads_jax_arrays():
    import jax.numpy as jnp

    for dtype in (jnp.float32, jnp.bfloat16, jnp.float8_e4m3fn):
        weights = jnp.array(CHAIN_WEIGHTS, dtype)
        for array in (weights, np.asarray(weights)):
            np.testing.assert_array_equal(ga.graph(array, **ARRAY_OPTIONS), CHAIN_WEIGHTS)
        assert ga.graph(jnp.stack([weights] * 4), **ARRAY_OPTIONS).sizes["run"] == 4


def test_polars_edge_table_is_a_graph_and_an_estimate():
    import polars as pl

    table = pl.DataFrame({"cause": ["A", "B"], "effect": ["B", "C"], "weight": [0.5, -2]})
    np.testing.assert_array_equal(ga.graph(table), CHAIN_WEIGHTS)
    np.testing.assert_array_equal(ga.from_edges(table), CHAIN_WEIGHTS)
    assert ga.graph("dag { A -> B -> C; D }").causal.shd({"polars": table}).item() == 0
    with pytest.raises(ga.GraphError, match="collect"):
        ga.graph(table.lazy())
