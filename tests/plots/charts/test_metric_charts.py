"""ROC curves, precision-recall curves and threshold sweeps."""

from itertools import pairwise

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score, roc_curve

import graph_accessor as ga
from tests import graphs
from tests.plots.figure_inspection import assert_no_text_is_clipped_or_overlaps, get_legend_labels

# The function that makes edge scores higher for stronger evidence.
TRANSFORM_BY_EVIDENCE = {"magnitude": np.abs, "high": np.positive, "low": np.negative}


def make_truth_and_scores(seed, evidence="magnitude"):
    """Return a DAG and noisy edge scores for it, which are rounded to produce many ties."""
    rng = np.random.default_rng(seed)
    truth = graphs.sample_dag(rng, 8)
    if evidence == "low":
        scores = rng.uniform(0, 0.7, (8, 8)) + 0.3 * (1 - truth)
    else:
        scores = rng.normal(size=(8, 8)) + truth
    return truth, scores.round(1) * (1 - np.eye(8))


def get_off_diagonal(graph):
    return graph.to_numpy()[~np.eye(len(graph), dtype=bool)]


def get_step_height(line, x):
    """Return the y at which a step curve is drawn at `x`."""
    segments = pairwise(line.get_path().vertices)
    (y,) = {y0 for (x0, y0), (x1, _) in segments if min(x0, x1) < x < max(x0, x1)}
    return y


@pytest.mark.parametrize("evidence", TRANSFORM_BY_EVIDENCE)
def test_roc_and_precision_recall_curves_match_scikit_learn(evidence):
    truth, scores = make_truth_and_scores(0, evidence)
    y_true = get_off_diagonal(truth)
    y_score = TRANSFORM_BY_EVIDENCE[evidence](get_off_diagonal(scores))

    ax = truth.causal.plot_roc(scores, evidence=evidence)
    x, y = ax.lines[0].get_data()
    fpr, tpr, _ = roc_curve(y_true, y_score, drop_intermediate=False)
    assert set(zip(x, y, strict=True)) <= set(zip(fpr, tpr, strict=True))
    expected_area = roc_auc_score(y_true, y_score)
    assert np.trapezoid(y, x) == pytest.approx(expected_area)
    assert get_legend_labels(ax) == [f"AUROC {expected_area:.2f}", "chance"]

    ax = truth.causal.plot_precision_recall(scores, evidence=evidence)
    x, y = ax.lines[0].get_path().vertices.T
    expected_area = average_precision_score(y_true, y_score)
    assert np.trapezoid(y, x) == pytest.approx(expected_area)
    assert get_legend_labels(ax)[0] == f"AP {expected_area:.2f}"
    chance_line = ax.lines[1]
    assert get_step_height(chance_line, 0.5) == pytest.approx(y_true.mean())


@pytest.mark.parametrize("evidence", TRANSFORM_BY_EVIDENCE)
def test_plot_sweep_matches_evaluate_at_each_threshold(evidence):
    truth, scores = make_truth_and_scores(1, evidence)
    ax = truth.causal.plot_sweep(scores, evidence=evidence)
    assert get_legend_labels(ax) == ["precision", "recall", "F1"]
    for threshold in (0.05, 0.25, 0.55, 0.85):
        estimate = scores.causal.threshold(threshold, evidence=evidence)
        expected = truth.causal.evaluate(estimate, ["precision", "recall", "f1"])
        heights = [get_step_height(line, threshold) for line in ax.lines]
        assert heights == pytest.approx(expected.tolist())
    assert_no_text_is_clipped_or_overlaps(ax.figure)


@pytest.mark.parametrize("method_name", ["plot_roc", "plot_precision_recall", "plot_sweep"])
def test_curve_chart_labels_each_run_of_a_stack(method_name):
    truth, scores = make_truth_and_scores(2)
    stack = ga.stack({"_m": ga.stack([scores, None, scores * 0], "seed")}, "method")
    ax = getattr(truth.causal, method_name)(stack, on="skeleton", title="A title")
    first_label, second_label, *_ = get_legend_labels(ax)
    assert first_label.startswith("_m, seed 0")
    assert second_label.startswith("_m, seed 2")
    assert "skeleton" in ax.get_ylabel()
    assert_no_text_is_clipped_or_overlaps(ax.figure)


@pytest.mark.parametrize(
    ("plot_chart", "message"),
    [
        (lambda truth, scores: (truth * 0).causal.plot_roc(scores), "no ranking of edges"),
        (lambda truth, scores: truth.causal.plot_roc(scores, on="edges"), "does not apply"),
        (lambda truth, scores: truth.causal.plot_roc(scores, evidence="p"), "'magnitude'"),
        (lambda truth, scores: truth.causal.plot_roc({"failed": None}), "every run is missing"),
        (lambda truth, scores: truth.causal.plot_roc(ga.stack([scores] * 29)), "28 curves"),
        (lambda truth, scores: truth.causal.plot_sweep(scores, ["f1", "shd"]), "share an axis"),
    ],
)
def test_curve_chart_raises_when_arguments_are_invalid(plot_chart, message):
    truth, scores = make_truth_and_scores(3)
    with pytest.raises(ga.GraphError, match=message):
        plot_chart(truth, scores)
