"""Metrics compared with the stored results of other libraries and with published values."""

import json

import numpy as np
import pandas as pd
import pytest

import graph_accessor as ga
from tests.graphs import read_sachs_estimate, read_sachs_truth
from tests.support import DATA_DIRECTORY, get_shared_path

# For the (library, metric) of a row of peer_scores.csv: the equivalent metric of this package.
METRIC_BY_PEER_METRIC = {
    ("gcastle", "F1"): "arcs_f1",
    ("gcastle", "precision"): "arcs_precision",
    ("gcastle", "recall"): "arcs_recall",
    ("cdt", "SHD"): "arcs_shd",
    ("cdt", "SHD(double_for_anticausal=False)"): "shd",
    ("causal-learn", "SHD"): "shd",
    ("causal-learn", "arrow_f1"): "arrowheads_f1",
    ("causal-learn", "adjacency_f1"): "skeleton_f1",
    ("pgmpy", "SHD"): "shd",
    ("gadjid", "shd"): "shd",
    ("gadjid", "sid"): "sid",
    ("bnmetrics", "shd"): "shd",
    ("bnmetrics", "f1"): "edges_f1",
    ("cadimulc", "f1_score_pairwise"): "f1",
    ("bnlearn", "shd(cpdag=FALSE)"): "shd",
    ("bnlearn", "shd"): "cpdag_shd",
    ("bnlearn", "hamming"): "skeleton_shd",
    ("bnlearn", "f1_from_compare"): "edges_f1",
}


def parse_digit_rows(rows):
    """Convert strings such as "010" to the rows of an integer matrix."""
    return np.array([[int(digit) for digit in row] for row in rows])


def test_evaluate_gives_reference_values_for_ges_on_sachs():
    expected = {
        "f1": 0.24,
        "edges_f1": 0.222,
        "arcs_f1": 0.276,
        "skeleton_f1": 0.63,
        "shd": 31,
        "arcs_shd": 42,
        "skeleton_shd": 20,
        "cpdag_shd": 37,
        "sid_lower": 78,
        "sid_upper": 89,
        "parent_aid": 91,
        "ancestor_aid": 84,
        "oset_aid": 83,
    }
    actual = read_sachs_truth().causal.evaluate(read_sachs_estimate("causallearn_ges"), expected)
    assert actual.round(3).to_dict() == expected


def test_shd_is_zero_when_only_label_order_differs():
    truth = read_sachs_truth()
    assert truth.causal.shd(truth.sort_index().sort_index(axis=1)) == 0


def test_evaluate_matches_peer_libraries():
    truth = read_sachs_truth()
    derived_estimates = {"empty": truth * 0, "truth_cpdag": truth.causal.cpdag()}
    checked_peer_metrics = set()
    for name, rows in pd.read_csv(DATA_DIRECTORY / "metrics/peer_scores.csv").groupby("estimate"):
        estimate = (
            derived_estimates[name] if name in derived_estimates else read_sachs_estimate(name)
        )
        for row in rows.dropna(subset="value").itertuples():
            peer_metric = row.library, row.metric
            if peer_metric not in METRIC_BY_PEER_METRIC:
                continue
            metric = METRIC_BY_PEER_METRIC[peer_metric]
            actual = truth.causal.evaluate(estimate, metric)[metric]
            assert actual == pytest.approx(row.value, abs=6e-4), row
            checked_peer_metrics.add(peer_metric)
    assert checked_peer_metrics == set(METRIC_BY_PEER_METRIC)


def test_evaluate_matches_cadimulc():
    cases = [
        json.loads(line)
        for line in (DATA_DIRECTORY / "cadimulc/cases.jsonl").read_text().splitlines()
    ]
    assert len(cases) == 40
    for case in cases:
        truth = ga.graph(parse_digit_rows(case["truth"]), convention="cadimulc", two_way="feedback")
        estimate = ga.graph(parse_digit_rows(case["estimate"]), convention="cadimulc")
        for metric, actual in truth.causal.evaluate(estimate).iloc[:6].items():
            assert actual == pytest.approx(case[metric], abs=1.5e-3), (metric, case)
        skeleton_f1 = truth.causal.evaluate_skeleton(estimate, metric="F1-score")
        assert skeleton_f1 == pytest.approx(case["skeleton_f1"], abs=1.5e-3)
        expected_pairs = [(truth.index[i], truth.index[j]) for i, j in case["estimate_pairs"]]
        assert sorted(estimate.causal.directed_pairs()) == sorted(expected_pairs)


def test_sid_bounds_match_reference_values_on_sachs():
    for row in pd.read_csv(DATA_DIRECTORY / "metrics/sid_reference.csv").itertuples():
        bounds = read_sachs_truth().causal.sid_bounds(read_sachs_estimate(row.estimate))
        assert bounds == (row.sid_min, row.sid_max), row


def test_sid_bounds_match_example_of_sid_paper():
    for row in pd.read_csv(get_shared_path("published/expected_sid.csv")).itertuples():
        truth = ga.read(get_shared_path(f"published/sid_{row.truth}.csv"))
        estimate = ga.read(get_shared_path(f"published/sid_{row.estimate}.csv"))
        assert truth.causal.shd(estimate) == row.shd
        assert truth.causal.sid_bounds(estimate) == (row.sid_lower, row.sid_upper)
