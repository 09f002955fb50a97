"""A Granger summary graph with feedback, checked against a panel of visits."""

import json

import numpy as np
import pandas as pd
import pytest

import graph_accessor as ga
from graph_accessor.cli import main

DESIGN = {"groups": "patient", "time": "month"}
TRUE_EDGES = [("stress", "sleep", "<=>"), ("drug", "pain", "-->"), ("sex", "pain", "-->")]
TRUE_PAIRS = {("stress", "sleep"), ("sleep", "stress"), ("drug", "pain"), ("sex", "pain")}
FALSE_PAIRS = {("sleep", "drug"), ("stress", "pain")}
GRANGER = ga.graph([*TRUE_EDGES, *((*pair, "-->") for pair in sorted(FALSE_PAIRS))])


def simulate_visits(seed, patient_count=400, visit_count=6):
    """Return shuffled visits of a vector autoregression with the true edges at lag 1."""
    rng = np.random.default_rng(seed)
    sex = rng.integers(2, size=patient_count)
    stress = sleep = drug = pain = np.zeros(patient_count)
    visits = []
    for visit in range(-10, visit_count):
        noise = rng.normal(size=(4, patient_count))
        stress, sleep, drug, pain = noise + np.array(
            [
                0.4 * stress - 0.5 * sleep,
                0.4 * sleep - 0.5 * stress,
                0.4 * drug,
                0.4 * pain - 0.6 * drug + 1.5 * sex,
            ]
        )
        columns = {"stress": stress, "sleep": sleep, "drug": drug, "pain": pain, "sex": sex}
        if visit >= 0:
            visits.append(
                pd.DataFrame(columns).assign(patient=range(patient_count), month=6 * visit)
            )
    return pd.concat(visits).sample(frac=1, random_state=seed, ignore_index=True)


VISITS = simulate_visits(seed=0)


@pytest.mark.parametrize("method_name", ["fit", "falsify"])
def test_summary_graph_on_panel_raises_and_names_expand_lags(method_name):
    with pytest.raises(ga.GraphError, match="expand_lags"):
        getattr(GRANGER.causal, method_name)(VISITS, **DESIGN)


@pytest.mark.parametrize("method_name", ["effect", "possible_effects"])
def test_effect_in_summary_graph_raises_and_names_expand_lags(method_name):
    with pytest.raises(ga.GraphError, match="expand_lags"):
        getattr(GRANGER.causal, method_name)(VISITS, "drug", "pain", **DESIGN)


def test_fit_reads_feedback_within_one_visit_if_time_is_false():
    strengths = GRANGER.causal.fit(VISITS, groups="patient", time=False).edge_strength()
    assert set(strengths.index) == TRUE_PAIRS | FALSE_PAIRS


def test_expanded_graph_is_falsified_only_without_true_edge():
    def find_violations(edges):
        lagged = ga.graph(edges, nodes=GRANGER.index).causal.expand_lags(static=["sex"])
        return lagged.causal.falsify(VISITS, **DESIGN).violations

    assert find_violations(TRUE_EDGES).empty
    assert not find_violations([("stress", "sleep", "-->"), *TRUE_EDGES[1:]]).empty


def test_check_supports_only_true_edges_after_expand_lags(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    VISITS.to_csv("visits.csv", index=False)
    arguments = ["check", "graph.csv", "visits.csv", "--groups=patient", "--time=month"]
    GRANGER.causal.write("graph.csv")
    assert main(arguments) == 2
    assert "expand_lags" in capsys.readouterr().err

    GRANGER.causal.expand_lags(static=["sex"]).causal.write("graph.csv")
    assert main([*arguments, "--format=json"]) == 0
    support_by_pair = {
        (record["edge"]["cause"], record["edge"]["effect"]): record["support"]
        for record in json.loads(capsys.readouterr().out)["data"]["edges"]
    }
    own_past_pairs = {(node, node) for node in ("stress", "sleep", "drug", "pain")}
    assert support_by_pair == {
        **dict.fromkeys(TRUE_PAIRS | own_past_pairs, "supported"),
        **dict.fromkeys(FALSE_PAIRS, "not supported"),
    }


@pytest.mark.parametrize("method_name", ["fit", "falsify"])
def test_binary_matrix_with_two_way_pairs_on_panel_raises(method_name):
    matrix = ga.graph([("stress", "sleep"), ("sleep", "stress"), ("sleep", "pain")])
    with pytest.raises(ga.SamplingDesignError, match="expand_lags"):
        getattr(matrix.causal, method_name)(VISITS, **DESIGN)


def test_falsify_tests_a_cpdag_on_a_panel():
    cpdag = ga.graph([("stress", "sleep"), ("sleep", "pain")]).causal.cpdag()
    assert len(cpdag.causal.falsify(VISITS, **DESIGN).table) == 1
