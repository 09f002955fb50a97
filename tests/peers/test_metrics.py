"""Metrics, compared with pgmpy and sep-distances through the calls in docs/other-tools.md."""

import pytest

import graph_accessor as ga

CONFUSION_METRICS = ["precision", "recall", "f1", "npv", "specificity"]


@pytest.mark.parametrize("seed", range(20))
def test_skeleton_and_orientation_metrics_equal_those_of_pgmpy(seed):
    from pgmpy.base import DAG
    from pgmpy.metrics import AdjacencyConfusionMatrix, OrientationConfusionMatrix

    graphs = [ga.random_dag(8, 3 + seed, seed=seed + offset) for offset in (0, 100)]
    peer_graphs = [DAG(graph.causal.directed_pairs()) for graph in graphs]
    for peer_graph in peer_graphs:
        peer_graph.add_nodes_from(graphs[0].index)
    for view, peer_metric in (
        ("skeleton", AdjacencyConfusionMatrix),
        ("orientations", OrientationConfusionMatrix),
    ):
        expected = peer_metric(CONFUSION_METRICS).evaluate(*peer_graphs)
        actual = graphs[0].causal.evaluate(graphs[1], CONFUSION_METRICS, on=view)
        assert actual.to_dict() == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(5))
def test_parent_separation_distance_is_twice_that_of_sep_distances(seed):
    from sep_distances import metrics, mixed_graph

    truth, estimate = (ga.random_dag(10, 15, seed=seed + offset) for offset in (0, 100))
    peer_graphs = [
        mixed_graph.LabelledMixedGraph(set(dag.index), dict.fromkeys(dag.causal.directed_pairs()))
        for dag in (truth, estimate)
    ]
    options = {"kind": "parent", "symmetric": False}
    distance = truth.causal.separation_distance(estimate, **options)
    assert distance / 2 == metrics.SD_DAGs(*peer_graphs, type="parent", normalized=False)
    normalized_distance = truth.causal.separation_distance(estimate, **options, normalize=True)
    assert normalized_distance == pytest.approx(metrics.SD_DAGs(*peer_graphs, type="parent"))
