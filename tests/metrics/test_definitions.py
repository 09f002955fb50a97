"""Each view and metric, compared with its definition in terms of sets or with scikit-learn."""

import itertools
import math

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import sklearn.metrics
import xarray as xr

import graph_accessor as ga
from tests.graphs import MARKS, reverse_mark, sample_dag, sample_marked_graph, to_labeled_frame

ARC_MARKS = ("-->", "o->", "+->", "--o", "---", "o-o", "x-x", "<=>")
ARROWHEAD_MARKS = ("-->", "o->", "<->", "<=>", "+->", "<-+")
# For the views of ordered pairs: the marks from a to b that make (a, b) an item.
MARKS_BY_VIEW = {
    "directed": ("-->", "+->", "<=>"),
    "arcs": ARC_MARKS,
    "cells": ARC_MARKS,
    "arrowheads": ARROWHEAD_MARKS,
}


def list_items(graph, view):
    """Return the set of items that `view` counts in a matrix of marks without self-loops."""
    marks = graph.to_numpy()
    nodes = range(len(marks))
    if view == "skeleton":
        return {pair for pair in itertools.combinations(nodes, 2) if marks[pair]}
    if view == "edges":
        return {(pair, marks[pair]) for pair in list_items(graph, "skeleton")}
    if view == "colliders":
        return {
            (left, collider, right)
            for left, collider, right in itertools.permutations(nodes, 3)
            if left < right
            and not marks[left, right]
            and marks[left, collider] in ARROWHEAD_MARKS
            and marks[right, collider] in ARROWHEAD_MARKS
        }
    if view == "ancestors":
        network = nx.DiGraph(list(list_items(graph, "directed")))
        return {
            (node, descendant) for node in network for descendant in nx.descendants(network, node)
        }
    return {pair for pair in itertools.permutations(nodes, 2) if marks[pair] in MARKS_BY_VIEW[view]}


def classify_pair(true_mark, estimated_mark):
    """Return the status that `diff` must give a pair."""
    if not true_mark:
        return "extra"
    if not estimated_mark:
        return "missing"
    if true_mark == estimated_mark:
        return "correct"
    if reverse_mark(true_mark) == estimated_mark:
        return "reversed"
    return "other_mark"


def to_lagged_graph(adjacency, lags=None):
    """Label an array shaped (causes, effects, lags). The lags default to 0, 1 and so on."""
    nodes = [f"n{i}" for i in range(len(adjacency))]
    if lags is None:
        lags = list(range(adjacency.shape[2]))
    return xr.DataArray(adjacency, {"cause": nodes, "effect": nodes, "lag": lags})


@pytest.mark.parametrize(
    ("view", "possible_item_count"),
    [
        ("directed", 42),
        ("skeleton", 21),
        ("edges", np.nan),
        ("arrowheads", 42),
        ("arcs", 42),
        ("cells", 49),
        ("colliders", 105),
        ("ancestors", 42),
    ],
)
def test_confusion_matches_set_operations(view, possible_item_count):
    rng = np.random.default_rng(0)
    true_marks = ("-->", "<--", "<=>") if view == "directed" else MARKS
    for _ in range(40):
        truth = sample_marked_graph(rng, 7, true_marks)
        estimate = sample_marked_graph(rng, 7)
        true_items = list_items(truth, view)
        estimated_items = list_items(estimate, view)
        if not true_items:
            continue
        expected = [
            len(true_items & estimated_items),
            len(estimated_items - true_items),
            len(true_items - estimated_items),
            possible_item_count - len(true_items | estimated_items),
        ]
        np.testing.assert_array_equal(truth.causal.confusion(estimate, on=view), expected)


def test_orientations_view_counts_arrowheads_on_shared_adjacencies():
    rng = np.random.default_rng(0)
    for _ in range(40):
        truth = sample_marked_graph(rng, 7)
        estimate = sample_marked_graph(rng, 7)
        shared_pairs = list_items(truth, "skeleton") & list_items(estimate, "skeleton")
        possible_items = shared_pairs | {pair[::-1] for pair in shared_pairs}
        true_items = list_items(truth, "arrowheads") & possible_items
        estimated_items = list_items(estimate, "arrowheads") & possible_items
        assert truth.causal.confusion(estimate, on="orientations").tolist() == [
            len(true_items & estimated_items),
            len(estimated_items - true_items),
            len(true_items - estimated_items),
            len(possible_items - true_items - estimated_items),
        ]


def test_orientation_metrics_are_zero_without_a_shared_adjacency():
    chain = to_labeled_frame(np.eye(3, k=1))
    metrics = ["precision", "recall", "f1", "jaccard", "specificity", "npv"]
    assert not chain.causal.evaluate(chain * 0, metrics, on="orientations").any()
    assert chain.causal.evaluate(chain, metrics, on="orientations").eq(1).all()


def test_orientations_view_keeps_a_reversed_edge_on_a_one_way_candidate_pair():
    truth = ga.graph([("a", "b"), ("a", "c"), ("b", "c")])
    estimate = ga.graph([("b", "a"), ("a", "c"), ("b", "c")])
    counts = truth.causal.confusion(estimate, on="orientations", among=["a"])
    assert counts.tolist() == [1, 1, 1, 1]


def test_by_node_and_sweep_support_the_orientations_view():
    truth = ga.graph([("a", "b"), ("b", "c")])
    weights = ga.graph([("a", "b", 0.9), ("c", "b", 0.5), ("a", "c", 0.2)])
    by_node = truth.causal.by_node(weights, "orientations_f1")["orientations_f1"]
    assert by_node.to_dict() == {"a": 1, "b": 0.5, "c": 0}
    sweep = truth.causal.sweep(weights, "orientations_f1")
    assert sweep.set_index("edges")["orientations_f1"].loc[1:].tolist() == [1, 0.5, 0.5]


def test_cells_view_matches_scikit_learn_on_flattened_matrices():
    rng = np.random.default_rng(1)
    for _ in range(15):
        truth = to_labeled_frame((rng.random((6, 6)) < 0.4).astype(int))
        estimate = to_labeled_frame((rng.random((6, 6)) < 0.4).astype(int))
        y_true = truth.to_numpy().ravel()
        y_pred = estimate.to_numpy().ravel()
        tn, fp, fn, tp = sklearn.metrics.confusion_matrix(y_true, y_pred).ravel()
        expected_by_metric = {
            "precision": sklearn.metrics.precision_score(y_true, y_pred),
            "recall": sklearn.metrics.recall_score(y_true, y_pred),
            "tpr": sklearn.metrics.recall_score(y_true, y_pred),
            "f1": sklearn.metrics.f1_score(y_true, y_pred),
            "mcc": sklearn.metrics.matthews_corrcoef(y_true, y_pred),
            "fpr": fp / (fp + tn),
            "specificity": sklearn.metrics.recall_score(y_true, y_pred, pos_label=0),
            "npv": sklearn.metrics.precision_score(y_true, y_pred, pos_label=0),
            "fdr": fp / (fp + tp),
            "shd": fp + fn,
        }
        for metric, expected in expected_by_metric.items():
            assert getattr(truth.causal, metric)(estimate, on="cells") == pytest.approx(expected)


def test_evaluate_defines_ratios_when_graph_is_empty():
    empty = to_labeled_frame(np.zeros((3, 3)))
    chain = to_labeled_frame(np.eye(3, k=1))
    metrics = ["precision", "recall", "f1", "fpr", "fdr", "mcc"]
    assert empty.causal.evaluate(empty, metrics).tolist() == [1, 1, 1, 0, 0, 0]
    assert chain.causal.evaluate(empty, metrics).tolist() == [0, 0, 0, 0, 0, 0]
    assert empty.causal.evaluate(chain, metrics).tolist() == [0, 1, 0, 2 / 6, 1, 0]


@pytest.mark.parametrize("node_count", [0, 1])
def test_evaluate_handles_graphs_without_pairs(node_count):
    graph = to_labeled_frame(np.zeros((node_count, node_count)))
    distances = ["shd", "sid", "oset_aid", "ancestor_aid", "sid_upper", "cpdag_shd", "mse"]
    assert not graph.causal.evaluate(graph, distances).any()
    assert graph.causal.f1(graph) == 1


def test_evaluate_counts_self_loops_only_in_cells_view():
    truth = to_labeled_frame(np.eye(3, k=1))
    estimate = truth + np.eye(3)
    assert truth.causal.evaluate(estimate, ["shd", "sid", "cells_shd"]).tolist() == [0, 0, 3]


def test_diff_and_shd_agree_with_marks():
    rng = np.random.default_rng(2)
    for _ in range(20):
        truth = sample_marked_graph(rng, 7)
        estimate = sample_marked_graph(rng, 7)
        diff = truth.causal.diff(estimate)
        assert len(diff) == len(list_items(truth, "skeleton") | list_items(estimate, "skeleton"))
        for cause, effect, true_mark, estimated_mark, status in diff.itertuples(index=False):
            assert true_mark == truth.loc[cause, effect]
            assert estimated_mark == estimate.loc[cause, effect]
            assert status == classify_pair(true_mark, estimated_mark)
        statuses = diff["status"].tolist()
        missing = statuses.count("missing")
        extra = statuses.count("extra")
        misoriented = statuses.count("reversed") + statuses.count("other_mark")
        actual = truth.causal.evaluate(estimate, ["shd", "missing", "extra", "misoriented"])
        assert actual.tolist() == [missing + extra + misoriented, missing, extra, misoriented]


def test_by_node_evaluates_incident_edges():
    rng = np.random.default_rng(3)
    truth = sample_dag(rng, 7)
    estimate = sample_marked_graph(rng, 7)
    metrics = ["precision", "recall", "skeleton_f1", "shd", "arrowheads_fp"]
    for node, row in truth.causal.by_node(estimate, metrics).iterrows():
        is_node = truth.index == node
        is_incident = is_node[:, None] | is_node
        incident_truth = truth.where(is_incident, 0)
        expected = incident_truth.causal.evaluate(estimate.where(is_incident, ""), metrics)
        assert row.tolist() == pytest.approx(expected.tolist())


def test_frobenius_and_mse_match_matrix_norm():
    rng = np.random.default_rng(4)
    true_weights, estimated_weights = rng.normal(size=(2, 70, 70))
    norm = np.linalg.norm(true_weights - estimated_weights)
    truth = to_labeled_frame(true_weights)
    estimate = to_labeled_frame(estimated_weights)
    assert truth.causal.frobenius(estimate) == pytest.approx(norm)
    assert truth.causal.mse(estimate) == pytest.approx(norm**2 / 70)


def test_frobenius_does_not_overflow_when_dtype_is_unsigned():
    small = to_labeled_frame(np.full((2, 2), 1, np.uint8))
    large = to_labeled_frame(np.full((2, 2), 200, np.uint8))
    assert large.causal.frobenius(small) == small.causal.frobenius(large) == 398


def test_frobenius_converts_marks_to_arcs():
    assert ga.graph([("a", "b", "o-o")]).causal.frobenius(ga.graph([("a", "b")])) == 1


@pytest.mark.parametrize("evidence", ["magnitude", "high", "low"])
@pytest.mark.parametrize("view", ["arcs", "skeleton"])
def test_ranking_metrics_match_scikit_learn(view, evidence):
    rng = np.random.default_rng(5)
    for _ in range(10):
        truth = sample_dag(rng, 9)
        scores = rng.normal(size=(9, 9)).round(1)
        is_true = truth.to_numpy()
        strengths = {"magnitude": abs(scores), "high": scores, "low": -scores}[evidence]
        is_item = ~np.eye(9, dtype=bool)
        if view == "skeleton":
            is_true = is_true | is_true.T
            strengths = np.maximum(strengths, strengths.T)
            is_item = np.triu(is_item)
        for metric, compute_expected in (
            ("auroc", sklearn.metrics.roc_auc_score),
            ("average_precision", sklearn.metrics.average_precision_score),
        ):
            actual = getattr(truth.causal, metric)(
                to_labeled_frame(scores), on=view, evidence=evidence
            )
            assert actual == pytest.approx(compute_expected(is_true[is_item], strengths[is_item]))


def test_auroc_handles_truth_with_marks_and_skipped_lag():
    rng = np.random.default_rng(9)
    lag_zero_marks = sample_marked_graph(rng, 7)
    scores = rng.random((7, 7, 3))
    has_lag_two_edge = rng.random((7, 7)) < 0.3
    marks = np.dstack([lag_zero_marks, np.where(has_lag_two_edge, "o->", "")])
    is_true = np.dstack([lag_zero_marks.isin(ARC_MARKS), np.zeros((7, 7)), has_lag_two_edge])
    is_item = np.dstack([~np.eye(7, dtype=bool), np.ones((7, 7, 2), bool)])
    actual = to_lagged_graph(marks, [0, 2]).causal.auroc(to_lagged_graph(scores))
    assert actual == pytest.approx(sklearn.metrics.roc_auc_score(is_true[is_item], scores[is_item]))


@pytest.mark.parametrize("evidence", ["magnitude", "high", "low"])
@pytest.mark.parametrize("has_lags", [False, True])
def test_sweep_equals_threshold_followed_by_evaluate(evidence, has_lags):
    rng = np.random.default_rng(6)
    truth = sample_dag(rng, 5)
    scores = to_labeled_frame(rng.normal(size=(5, 5)).round(1))
    if has_lags:
        truth = to_lagged_graph(np.dstack([truth, rng.random((5, 5)) < 0.3]))
        scores = to_lagged_graph(rng.normal(size=(5, 5, 3)).round(1))
    metrics = ["f1", "shd", "skeleton_recall", "arcs_fpr", "cells_mcc", "arrowheads_precision"]
    sweep = truth.causal.sweep(scores, metrics, evidence=evidence)
    assert len(sweep) > 10
    for threshold, row in sweep.iterrows():
        estimate = scores.causal.threshold(threshold, evidence=evidence)
        result = truth.causal.evaluate(estimate, metrics)
        expected = [float(result[metric]) for metric in metrics]
        assert row[metrics].tolist() == pytest.approx(expected)


def test_confusion_counts_each_lag_separately():
    rng = np.random.default_rng(7)
    is_true, is_estimated = rng.random((2, 4, 4, 3)) < 0.3
    is_true[..., 0] = sample_dag(rng, 4)
    is_estimated[..., 0] = sample_dag(rng, 4)
    # The truth omits lag 2, which then counts as empty.
    is_true[..., 2] = False
    estimate = to_lagged_graph(is_estimated)
    counts = to_lagged_graph(is_true[..., :2]).causal.confusion(estimate)
    tp = (is_true & is_estimated).sum()
    fp = (is_estimated & ~is_true).sum()
    fn = (is_true & ~is_estimated).sum()
    # There are 12 ordered pairs at lag 0, and 16 at each other lag.
    item_count = 12 + 2 * 16
    assert counts.to_pandas().tolist() == [tp, fp, fn, item_count - tp - fp - fn]

    lag_one_counts = to_lagged_graph(is_true).sel(lag=1).causal.confusion(estimate.sel(lag=1))
    assert lag_one_counts["tp"] == (is_true & is_estimated)[..., 1].sum()
    assert math.isclose(lag_one_counts.to_dataarray().sum(), 16)


def test_evaluate_returns_row_for_each_estimate_of_dict():
    rng = np.random.default_rng(8)
    truth = sample_dag(rng, 6)
    estimates = {name: sample_dag(rng, 6) for name in "ab"}
    results = {name: truth.causal.evaluate(estimate) for name, estimate in estimates.items()}
    expected = pd.DataFrame(results).T
    pd.testing.assert_frame_equal(truth.causal.evaluate(estimates), expected, check_dtype=False)
    assert truth.causal.shd(estimates).to_dict() == expected["shd"].to_dict()
