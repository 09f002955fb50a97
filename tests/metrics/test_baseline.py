"""Random baselines, compared with closed forms and with published negative controls."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import hypergeom

import graph_accessor as ga
from tests.graphs import read_sachs_estimate, read_sachs_truth, to_labeled_frame
from tests.support import get_shared_path


def build_dag_from_pair_range(node_count, start, stop):
    """Return the DAG with the pairs from `start` to `stop` of the upper triangle."""
    rows, columns = np.triu_indices(node_count, 1)
    adjacency = np.zeros((node_count, node_count), int)
    adjacency[rows[start:stop], columns[start:stop]] = 1
    return to_labeled_frame(adjacency)


def test_baseline_matches_published_negative_controls():
    for row in pd.read_csv(get_shared_path("published/expected_negative_control.csv")).itertuples():
        # The graphs have `m_true` and `m_est` edges, and share `tp` of them.
        truth = build_dag_from_pair_range(row.nodes, 0, row.m_true)
        start = row.m_true - row.tp
        estimate = build_dag_from_pair_range(row.nodes, start, start + row.m_est)
        metrics = ["tp", "precision", "recall", "f1"]
        baseline = truth.causal.baseline(estimate, metrics, on="skeleton")
        assert baseline.loc["tp"].tolist() == pytest.approx(
            [row.tp, 0, row.mean_tp, row.tp_q025, row.tp_q975, row.p_at_least_tp]
        )
        expected_means = [row.mean_precision, row.mean_recall, row.mean_f1]
        assert baseline["chance"].iloc[1:].tolist() == pytest.approx(expected_means)
        assert baseline["p_value"].tolist() == pytest.approx([row.p_at_least_tp] * 4)


def test_baseline_matches_hypergeometric_distribution():
    truth = read_sachs_truth()
    estimate = read_sachs_estimate("lingam_directlingam")
    pair_count = 55
    true_edge_count = 20
    estimated_edge_count = 36
    baseline = truth.causal.baseline(estimate, draws=4000)

    # A random graph has the right direction on half of the pairs that it shares with the truth.
    mean_overlap = true_edge_count * estimated_edge_count / pair_count
    expected_recall = mean_overlap / 2 / true_edge_count
    expected_shd = true_edge_count + estimated_edge_count - 1.5 * mean_overlap
    assert baseline.loc["recall", "chance"] == pytest.approx(expected_recall, abs=0.01)
    assert baseline.loc["shd", "chance"] == pytest.approx(expected_shd, abs=0.2)
    assert baseline.loc["shd", "empty"] == true_edge_count

    overlap = truth.causal.confusion(estimate, on="skeleton")["tp"]
    exact_p_value = hypergeom(pair_count, true_edge_count, estimated_edge_count).sf(overlap - 1)
    assert baseline.loc["skeleton_f1", "p_value"] == pytest.approx(exact_p_value)
    assert baseline.loc["missing", "p_value"] == pytest.approx(exact_p_value, abs=0.03)


def test_baseline_gives_truth_minimal_p_value_and_depends_on_seed():
    truth = read_sachs_truth()
    metrics = ["sid", "f1", "auroc"]
    baseline = truth.causal.baseline(truth, metrics, draws=99, seed=3)
    assert baseline["p_value"].tolist() == [0.01] * 3
    assert baseline.equals(truth.causal.baseline(truth, metrics, draws=99, seed=3))
    assert not baseline.equals(truth.causal.baseline(truth, metrics, draws=99))


def test_baseline_samples_cpdags_when_estimate_is_cpdag():
    # Every complete DAG has the same CPDAG, whose 6 edges are all undirected.
    complete_dag = ga.random_dag(4, 6)
    baseline = complete_dag.causal.baseline(complete_dag.causal.cpdag(), "shd", draws=20)
    assert baseline.loc["shd", ["chance", "p_value"]].tolist() == [6, 1]


def test_baseline_has_nan_only_in_row_of_undefined_metric():
    with pytest.warns(ga.GraphWarning, match="sid_bounds"):
        baseline = read_sachs_truth().causal.baseline(
            read_sachs_estimate("causallearn_ges"), ["sid", "shd"]
        )
    assert baseline.loc["sid"].drop("empty").isna().all()
    assert baseline.loc["shd"].notna().all()
