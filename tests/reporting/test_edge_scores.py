"""Reports on edge scores, on candidate pairs and on transposed estimates."""

import numpy as np
import pandas as pd
import pytest

import graph_accessor as ga

GENES = [f"g{i}" for i in range(60)]
REGULATORS = GENES[:4]
# Each regulator has 10 of the targets g10 to g49. The other genes are not nodes of the truth.
TRUTH_TABLE = pd.DataFrame({"cause": np.repeat(REGULATORS, 10), "effect": GENES[10:50]})


def build_score_table(signal):
    """Score each regulator and other gene with uniform noise, plus `signal` for a true edge."""
    causes = pd.Series(REGULATORS, name="cause")
    effects = pd.Series(GENES[4:], name="effect")
    pairs = pd.merge(causes, effects, how="cross")
    is_true = pairs.merge(TRUTH_TABLE, how="left", indicator=True)["_merge"] == "both"
    noise = np.random.default_rng(0).random(len(pairs))
    return pairs.assign(score=noise + signal * is_true)


@pytest.mark.parametrize(
    ("among", "expected_pair_count"), [("regulators", 160), (REGULATORS[:2], 80), (None, 160)]
)
def test_report_ranking_metrics_match_evaluate(build_report, among, expected_pair_count):
    estimates = {"good": build_score_table(0.5), "noise": build_score_table(0)}
    truth = TRUTH_TABLE
    if among is None:
        # A rectangular truth defines the candidate pairs by its shape.
        truth = pd.crosstab(TRUTH_TABLE["cause"], TRUTH_TABLE["effect"])
    report = build_report(estimates, truth=truth, among=among)
    column_by_metric = {"auroc": "AUROC", "early_precision_ratio": "Early precision ratio"}
    expected = truth.causal.evaluate(estimates, list(column_by_metric), among=among)
    for metric_name, column in column_by_metric.items():
        actual = report.get_values("Ranked pairs", column)
        assert actual == pytest.approx(expected[metric_name].to_dict())
    assert "good ranks pairs best" in report.verdict
    assert "Only some pairs are judged" in report.findings
    assert len(report.get_layer_edges("good, scores")) == expected_pair_count
    assert {"Precision and recall", "ROC"} <= set(report.parse_figures())


def test_report_warns_and_omits_metrics_when_partial_ranking_lacks_among(build_report):
    with pytest.warns(ga.GraphWarning, match="among='regulators'"):
        report = build_report(build_score_table(0), truth=TRUTH_TABLE)
    assert report.verdict.startswith("No estimate can be scored")
    assert "among=" not in report.soup.main.text


def test_report_ignores_edges_outside_candidate_pairs(build_report):
    # g20 is not a regulator, and g59 is not a node of the truth.
    extra_edges = pd.DataFrame({"cause": ["g20", "g0", "g0"], "effect": ["g21", "g59", "g30"]})
    estimate = pd.concat([TRUTH_TABLE, extra_edges])
    report = build_report(estimate, truth=TRUTH_TABLE, among="regulators")
    assert report.get_values("Errors", "SHD") == {"estimate": 1}
    wrong_pairs = [(row["From"].text, row["To"].text) for row in report.get_rows("Wrong edges")]
    assert wrong_pairs == [("g0", "g30")]


def test_report_names_transposed_estimate_once(build_report):
    truth = ga.random_dag(20, 40)
    report = build_report({"transposed": truth.T, "correct": truth}, truth=truth)
    assert "transposed scores far better with causes and effects swapped" in report.verdict
    assert report.soup.body.text.count("swapped") == 1
