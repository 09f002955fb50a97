"""Transforms of graphs, such as thresholds and skeletons, and random DAGs."""

import dask
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import graph_accessor as ga
from tests.graphs import (
    EXAMPLE_DATA_DIRECTORY,
    reverse_mark,
    sample_dag,
    sample_marked_graph,
    shuffle_axes,
    to_data_array,
    to_labeled_frame,
)
from tests.metrics.test_invariance import raise_on_compute

# The entries of a thresholded matrix that have an edge from the row to the column.
ARC_VALUES = [1, "-->", "<=>"]


def test_threshold_keeps_entries_according_to_evidence():
    weights = np.random.default_rng(0).normal(size=(6, 6))
    is_off_diagonal = ~np.eye(6, dtype=bool)
    for evidence, is_kept in (
        ("magnitude", abs(weights) > 0.4),
        ("high", weights > 0.4),
        ("low", weights < 0.4),
    ):
        graph = to_labeled_frame(weights).causal.threshold(0.4, evidence=evidence)
        np.testing.assert_array_equal(graph.isin(ARC_VALUES), is_kept)
        np.testing.assert_array_equal(graph == "<=>", is_kept & is_kept.T & is_off_diagonal)
        weighted = to_labeled_frame(weights).causal.threshold(
            0.4, evidence=evidence, keep_weights=True
        )
        np.testing.assert_array_equal(weighted, weights * is_kept)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_threshold_is_strict_in_any_precision(dtype):
    scores = ga.graph([("a", "b", 0.3), ("b", "c", 0.4)]).astype(dtype)
    assert scores.causal.threshold(0.3).causal.directed_pairs() == [("b", "c")]


def test_threshold_ignores_zero_diagonal_of_p_values():
    p_values = to_labeled_frame(np.array([[0, 0.01], [0.9, 0]]))
    assert p_values.causal.threshold(0.05, evidence="low").values.tolist() == [[0, 1], [0, 0]]


def test_threshold_top_keeps_ties_and_counts_undirected_edge_once():
    scores = ga.graph([("a", "b", 0.9), ("b", "a", 0.9), ("b", "c", -0.5), ("c", "d", 0.5)])
    edge_counts = [
        scores.causal.threshold(top=top).causal.summary()["edges"] for top in (0, 1, 2, 3, 99)
    ]
    assert edge_counts == [0, 1, 3, 3, 3]


@pytest.mark.parametrize("evidence", ["magnitude", "high", "low"])
def test_threshold_top_keeps_entries_down_to_kth_strongest(evidence):
    rng = np.random.default_rng(5)
    is_off_diagonal = ~np.eye(6, dtype=bool)
    for is_symmetric in (False, True):
        # The offset gives both signs, and keeps all magnitudes distinct.
        values = rng.permutation(36).reshape(6, 6) - 12.25
        upper = np.triu(values, 1)
        scores = upper + (upper.T if is_symmetric else np.tril(values, -1))
        strengths = {"magnitude": abs(scores), "high": scores, "low": -scores}[evidence]
        for top, kth_strength in enumerate(np.unique(strengths[is_off_diagonal])[::-1], 1):
            graph = to_labeled_frame(scores).causal.threshold(top=top, evidence=evidence)
            expected = (strengths >= kth_strength) & is_off_diagonal
            np.testing.assert_array_equal(graph.isin(ARC_VALUES), expected)


def test_collapse_lags_combines_marks_of_all_lags():
    edges = [
        ("a", "a", 1, "-->"),
        ("b", "a", 2, "-->"),
        ("a", "b", 0, "o-o"),
        ("b", "c", 1, "-->"),
        ("c", "b", 0, "-->"),
        ("d", "c", 1, "o->"),
    ]
    graph = ga.from_edges(pd.DataFrame(edges, columns=["cause", "effect", "lag", "mark"]))
    expected = [("a", "a"), ("b", "a"), ("b", "c", "<=>"), ("d", "c", "o->")]
    np.testing.assert_array_equal(graph.causal.collapse_lags(), ga.graph(expected))
    assert not ga.graph([], nodes=["a", "b"]).causal.collapse_lags().any(axis=None)


def test_threshold_of_notears_weights_matches_gcastle():
    weights = ga.read(EXAMPLE_DATA_DIRECTORY / "gcastle_notears.weights.csv")
    assert len(weights.causal.threshold(0.3).causal.directed_pairs()) == 6


def test_skeleton_reverse_and_subgraph_match_nodes_by_label():
    rng = np.random.default_rng(1)
    graph = sample_marked_graph(rng, 7)
    permuted = shuffle_axes(rng, graph)
    nodes = graph.index
    np.testing.assert_array_equal(permuted.causal.skeleton().loc[nodes, nodes], graph != "")
    np.testing.assert_array_equal(
        permuted.causal.reverse().loc[nodes, nodes], graph.map(reverse_mark)
    )
    indices = [4, 1, 2]
    subgraph = permuted.causal.subgraph(nodes[indices])
    np.testing.assert_array_equal(subgraph, graph.iloc[indices, indices])


@pytest.mark.parametrize(
    "transform",
    [
        pytest.param(lambda graph: graph.causal.threshold(0.5), id="threshold"),
        pytest.param(lambda graph: graph.causal.threshold(top=3, keep_weights=True), id="top"),
        pytest.param(lambda graph: graph.causal.skeleton(), id="skeleton"),
        pytest.param(lambda graph: graph.causal.reverse(), id="reverse"),
        pytest.param(lambda graph: graph.causal.subgraph(["n3", "n1"]), id="subgraph"),
        pytest.param(lambda graph: graph.causal.cpdag(), id="cpdag"),
        pytest.param(lambda graph: graph.causal.dag(), id="dag"),
        pytest.param(lambda graph: graph.causal.acyclic(), id="acyclic"),
    ],
)
def test_transform_of_stack_is_lazy_and_equals_transform_of_each_graph(transform):
    rng = np.random.default_rng(2)
    graphs = [sample_dag(rng, 6) * rng.normal(size=(6, 6)) for _ in range(3)]
    stack = ga.stack([*graphs, None])
    expected = ga.stack([*map(transform, graphs), None])
    xr.testing.assert_equal(transform(stack), expected)
    with dask.config.set(scheduler=raise_on_compute):
        lazy_result = transform(stack.chunk(run=3, cause=2))
    assert lazy_result.compute().dtype == lazy_result.dtype
    xr.testing.assert_equal(lazy_result.compute(), expected)


def test_is_dag_and_summary_accept_single_lazy_graph():
    graph = to_data_array(sample_dag(np.random.default_rng(3), 5))
    assert graph.chunk().causal.is_dag() is True
    assert graph.chunk().causal.summary().equals(graph.causal.summary())


@pytest.mark.parametrize("kind", ["er", "scale-free"])
def test_random_dag_is_acyclic_reproducible_and_has_requested_edge_count(kind):
    for node_count, edge_count in ((1, 0), (6, 15), (40, 80), (40, 5)):
        graph = ga.random_dag(node_count, edge_count, kind=kind, seed=node_count)
        network = nx.from_pandas_adjacency(graph, create_using=nx.DiGraph)
        assert nx.is_directed_acyclic_graph(network)
        assert network.number_of_edges() == edge_count
        repeated = ga.random_dag(node_count, edge_count, kind=kind, seed=node_count)
        pd.testing.assert_frame_equal(graph, repeated)


def test_random_dag_samples_edges_uniformly():
    frequencies = np.mean([ga.random_dag(4, 3, seed=seed) for seed in range(600)], axis=0)
    # Each graph has 3 of the 12 ordered pairs.
    np.testing.assert_allclose(frequencies[~np.eye(4, dtype=bool)], 0.25, atol=0.06)


def test_random_dag_has_hubs_when_scale_free():
    scale_free_out_degrees = ga.random_dag(400, 800, kind="scale-free").sum(axis=1)
    uniform_out_degrees = ga.random_dag(400, 800, kind="er").sum(axis=1)
    assert scale_free_out_degrees.max() > 2 * uniform_out_degrees.max()
