"""Metric values and precondition failures of aligned graphs."""

import numpy as np

import graph_accessor as ga
from graph_accessor.labeled.parse_matrix import parse_graph
from graph_accessor.metrics import registry
from graph_accessor.metrics.aligned_evaluation import evaluate_aligned_graphs
from graph_accessor.metrics.alignment import align_truth_and_estimate


def test_evaluate_aligned_graphs_returns_first_failure_that_is_not_a_missing_run():
    truth = ga.graph([("a", "b"), ("b", "c")])
    cycle = ga.graph([("a", "b"), ("b", "c"), ("c", "a")])
    runs = ga.stack({0: truth, 1: None, 2: cycle, 3: cycle})
    aligned = align_truth_and_estimate(parse_graph(truth, "truth"), runs, None)

    values, failures = evaluate_aligned_graphs(
        aligned, registry.get_metrics(["shd", "sid"]), "magnitude"
    )

    np.testing.assert_array_equal(values, [[0, 0], [np.nan, np.nan], [1, np.nan], [1, np.nan]])
    assert list(failures) == ["sid"]
    assert failures["sid"].graph_index == 2
    assert "cycle" in str(failures["sid"].error)
