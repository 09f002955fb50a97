"""is_separated and implications, compared with networkx on the DAG that underlies each graph."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import graph_accessor as ga
from graph_accessor.algorithms import bitsets
from tests.structure.latent_cases import (
    is_d_separated,
    iter_subsets,
    list_observed_nodes,
    sample_latent_dag,
    to_digraph,
)

CHAIN = ga.graph([("x", "y"), ("y", "z")])


def list_equivalent_graphs(dag):
    """Return graphs that have the same separations among the observed nodes as `dag`."""
    graphs = [dag, dag.causal.project(), dag.causal.pag()]
    if len(list_observed_nodes(dag)) == len(dag):
        graphs.append(dag.causal.cpdag())
    return graphs


def sample_query(rng, nodes):
    """Sample disjoint a, b and given, as three different types of collection."""
    a, b, given, _ = np.split(rng.permutation(nodes), rng.integers(1, 3, 3).cumsum())
    return a.tolist(), tuple(b), set(given[: rng.integers(3)])


@pytest.mark.parametrize(("latent_count", "density"), [(0, 0.3), (3, 0.3), (10, 0.1)])
def test_is_separated_matches_d_separation_in_underlying_dag(latent_count, density, monkeypatch):
    # The queries are then split into several chunks.
    monkeypatch.setattr(bitsets, "MAX_CHUNK_BITS", 200)
    rng = np.random.default_rng(latent_count)
    for _ in range(25):
        dag = sample_latent_dag(rng, 7, latent_count, density)
        queries = [sample_query(rng, list_observed_nodes(dag)) for _ in range(40)]
        table = pd.DataFrame(queries, index=range(40, 0, -1), columns=["a", "b", "given"])
        network = to_digraph(dag)
        expected = [is_d_separated(network, *query) for query in queries]
        for graph in list_equivalent_graphs(dag):
            result = graph.causal.is_separated(table)
            assert result.tolist() == expected
            assert result.index.equals(table.index)
            assert graph.causal.is_separated(*queries[0]) is expected[0]


@pytest.mark.parametrize(("latent_count", "density"), [(0, 0.4), (2, 0.4), (8, 0.1)])
def test_implications_has_minimal_separator_for_each_separable_pair(
    latent_count, density, monkeypatch
):
    # The pairs are then split into several chunks.
    monkeypatch.setattr(bitsets, "MAX_CHUNK_BITS", 64)
    rng = np.random.default_rng(latent_count)
    for _ in range(25):
        dag = sample_latent_dag(rng, 6, latent_count, density)
        observed_nodes = list_observed_nodes(dag)
        network = to_digraph(dag)
        separable_pairs = [
            (a, b)
            for a, b in combinations(observed_nodes, 2)
            if any(
                is_d_separated(network, [a], [b], given)
                for given in iter_subsets(set(observed_nodes) - {a, b})
            )
        ]
        for graph in list_equivalent_graphs(dag):
            table = graph.causal.implications()
            assert sorted(zip(table["a"], table["b"], strict=True)) == sorted(separable_pairs)
            assert graph.causal.is_separated(table).all()
            for a, b, given in table.to_numpy():
                assert set(given) <= set(observed_nodes)
                separating_subsets = [
                    subset
                    for subset in iter_subsets(given)
                    if is_d_separated(network, [a], [b], subset)
                ]
                assert separating_subsets == [tuple(given)]


def test_is_separated_and_implications_of_stack_skip_cyclic_graph_with_warning():
    graphs = {
        "chain": CHAIN,
        "ring": ga.graph([("x", "y"), ("y", "z"), ("z", "x")]),
        "collider": ga.graph([("x", "y"), ("z", "y")]),
    }
    eager_stack = ga.stack(graphs, dim="run")
    for stack in (eager_stack, eager_stack.chunk(run=2)):
        with pytest.warns(ga.GraphWarning, match="ring"):
            is_separated = stack.causal.is_separated("x", "z", "y").to_numpy()
        np.testing.assert_array_equal(is_separated, [1, np.nan, 0])
        with pytest.warns(ga.GraphWarning, match="ring"):
            table = stack.causal.implications()
        assert table.to_numpy().tolist() == [["chain", "x", "z", ["y"]], ["collider", "x", "z", []]]
    result = eager_stack.sel(run=["chain", "collider"]).causal.is_separated(table)
    assert result.to_numpy().tolist() == [[True, False], [False, True]]


def test_is_separated_accepts_tuple_labels():
    graph = ga.graph([(("x", 0), ("x", 1)), (("x", 1), ("x", 2))])
    assert graph.causal.is_separated(("x", 0), ("x", 2), ("x", 1))
    assert graph.causal.is_separated(graph.causal.implications()).tolist() == [True]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        (("x", "x"), "more than one"),
        (("x", "z", ["x"]), "more than one"),
        (("x", []), "b must have at least one node"),
        (("x", "z", "yy"), "no node 'yy'"),
        ((pd.DataFrame({"a": ["x"], "b": ["z"]}),), "columns"),
        ((pd.DataFrame({"a": ["x", None], "b": "z", "given": "y"}),), "in row 1"),
    ],
)
def test_is_separated_raises_when_query_is_invalid(query, message):
    with pytest.raises(ga.GraphError, match=message):
        CHAIN.causal.is_separated(*query)


def test_is_separated_raises_when_circles_form_chordless_cycle():
    ring = ga.graph([(source, target, "o-o") for source, target in ("ab", "bc", "cd", "da")])
    with pytest.raises(ga.GraphError, match="has no consistent extension"):
        ring.causal.is_separated("a", "c")
