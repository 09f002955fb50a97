"""The agreement, data checks, knowledge checks and effects of a report without a true graph."""

import numpy as np
import pandas as pd
import pytest

import graph_accessor as ga
from tests.ensemble import stacks
from tests.reporting.example_graphs import CHAIN, CYCLE

EMPTY_GRAPH = 0 * CHAIN


def test_report_shows_agreement_and_consensus_of_estimates(build_report):
    collider = ga.graph([("a", "b"), ("c", "b"), ("a", "d")])
    report = build_report(ga.stack({"chain": CHAIN, "cycle": CYCLE, "collider": collider}))
    assert report.get_values("Agreement", "collider") == {"chain": 3, "cycle": 4, "collider": 0}
    assert "closer than chain and cycle, which differ on 1 pair " in report.findings
    assert "join 5 pairs of nodes between them; more than half join 3" in report.findings
    assert "all join 2." in report.findings
    expected_row = ["c", "-->", "b", "33%", "100%", "no", "no", "yes"]
    assert expected_row in report.get_row_texts("Edge frequencies")
    assert "No true graph was given" in report.findings


def test_report_stability_matches_accessor_when_run_is_missing(build_report):
    runs = ga.stack([CHAIN, None, CYCLE, CHAIN])
    report = build_report(runs)
    expected = runs.causal.stability(on="skeleton")["stability"].item()
    assert report.get_values("Stability across runs", "Of pairs") == {"estimate": expected}
    assert "The 3 runs join 4 pairs" in report.findings
    assert "1 of 4 for estimate" in report.findings


def test_report_shows_stability_interval_of_four_runs(build_report):
    runs = ga.stack([CHAIN, CHAIN, CYCLE, CYCLE])
    _, ci_low, ci_high = runs.causal.stability(on="skeleton").to_dataarray().values
    cell = build_report(runs).get_cells("Stability across runs", "Of pairs")["estimate"]
    limits = [float(text) for text in cell.note.replace("−", "-").split(" to ")]
    assert limits == pytest.approx([ci_low, ci_high], abs=0.005)
    assert ci_high - ci_low > 0.3


def test_report_omits_stability_finding_when_all_runs_are_empty(build_report):
    report = build_report(ga.stack([EMPTY_GRAPH] * 2), data=CHAIN.causal.sample(200))
    assert "stability" not in report.findings
    assert report.get_values("Each graph", "Likelihood gain") == {"estimate (consensus)": 0}


def test_report_rejects_only_graphs_that_contradict_data(build_report):
    estimates = {
        "class": CHAIN.causal.cpdag(),
        "fork": ga.graph([("a", "b"), ("a", "c"), ("a", "d")]),
        "cycle": CYCLE,
        "hidden": ga.graph([("a", "b", "<->"), ("c", "d", "o->")]),
        "looped": CHAIN + np.eye(4),
    }
    report = build_report(estimates, data=CHAIN.causal.sample(2000))
    assert report.verdict.startswith("The data contradict fork and hidden, but not class")
    assert report.get_cells("Each graph", "Violated independences")["fork"].text == "3 of 3"
    assert "do not apply to cycle and hidden" in report.findings
    assert "For class, undirected edges were given directions" in report.get_notes("Each graph")
    # The nodes have the variances 1, 2, 3 and 4, of which 1 is noise. So R² is 1 - 1 / variance,
    # and the likelihood gain is half the logarithm of the product of the variances.
    r2_by_node = report.get_values("Fit of each node", "looped")
    assert [r2_by_node[node] for node in "bcd"] == pytest.approx([1 / 2, 2 / 3, 3 / 4], abs=0.04)
    gain_by_graph = report.get_values("Each graph", "Likelihood gain")
    assert gain_by_graph["looped"] == pytest.approx(np.log(24) / 2, abs=0.1)
    assert np.isnan(gain_by_graph["cycle"])
    rejected_names = {row["Graph"].text for row in report.get_rows("Violated independences")}
    assert rejected_names == {"fork", "hidden"}


def test_report_uses_nats_for_discrete_node_and_drops_incomplete_rows(build_report):
    data = CHAIN.causal.sample(300)
    data["d"] = np.where(data["d"] > 0, "yes", "no")
    data.loc[:9, "a"] = np.nan
    report = build_report(CHAIN, data=data)
    gain_notes = [
        row["Gain"].note for row in report.get_rows("Edge strength") if row["To"].text == "d"
    ]
    assert gain_notes == ["nats"]
    assert "The fits use 300 rows" in report.articles["Each graph"].text


def test_report_edge_frequencies_count_runs_rather_than_consensus(build_report):
    runs = ga.stack([CHAIN] * 14 + [EMPTY_GRAPH] * 6)
    report = build_report(ga.stack({"pc": runs, "ges": runs, "fci": runs}, "algorithm"))
    first_row = report.get_rows("Edge frequencies")[0]
    assert first_row["This mark"].text == "70%"
    assert first_row["This mark"].note == "42 of 60"
    assert first_row["pc"].note == "14 of 20"
    assert {edge.note for edge in report.get_layer_edges("pc, across runs")} == {"in 14 of 20 runs"}


def test_report_consensus_matches_accessor(build_report):
    runs = stacks.read_sachs_runs().sel(method=["pc"]).isel(method=0, drop=True)
    report = build_report(runs)
    nodes = report.payload["nodes"]
    edges = [
        (nodes[edge.source], nodes[edge.target], edge.mark)
        for edge in report.get_layer_edges("estimate (consensus)")
    ]
    assert runs.causal.consensus().causal.shd(ga.graph(edges, nodes=nodes)) == 0


def test_report_supports_reversed_edge_but_not_extra_edge(build_report):
    estimate = ga.graph([("b", "a"), ("b", "c"), ("c", "d"), ("b", "d")])
    report = build_report(estimate, data=CHAIN.causal.sample(2000))
    support_by_edge = {
        (row["From"].text, row["To"].text): row["estimate"].text
        for row in report.get_rows("Support for each edge")
    }
    assert support_by_edge == {
        ("b", "a"): "supported",
        ("b", "c"): "supported",
        ("b", "d"): "not supported",
        ("c", "d"): "supported",
    }
    assert "no proof of direction" in report.findings


def test_report_names_redundant_causes_and_fits_each_node_to_its_own_rows(build_report):
    x, noise, e, other_e = np.random.default_rng(0).normal(size=(4, 400))
    w = 0.99 * x + 0.141 * noise
    data = pd.DataFrame({"x": x, "w": w, "y": x + w + 3 * e, "v": x + other_e, "z": x + e})
    data.loc[100:, "v"] = np.nan
    data.loc[2:, "z"] = np.nan
    estimate = ga.graph([("x", "y"), ("w", "y"), ("x", "w"), ("x", "v"), ("x", "z")])
    report = build_report(estimate, data=data)
    cells = {
        (row["From"].text, row["To"].text): row["estimate"]
        for row in report.get_rows("Support for each edge")
    }
    assert {edge: cell.text for edge, cell in cells.items()} == {
        ("x", "y"): "unclear",
        ("w", "y"): "unclear",
        ("x", "w"): "supported",
        ("x", "v"): "supported",
        ("x", "z"): "unclear",
    }
    assert cells["x", "y"].note.endswith("redundant with w")
    assert cells["w", "y"].note.endswith("redundant with x")


def test_report_treats_circle_marks_as_unoriented_when_graph_is_lagged(build_report):
    edges = {"cause": ["x", "x"], "effect": ["y", "y"], "lag": [0, 1], "mark": ["o-o", "-->"]}
    report = build_report(pd.DataFrame(edges))
    assert report.get_row_texts("What was given") == [["estimate", "partly directed, lagged", "2"]]
    assert "the direction is open" in report.soup.main.text
    assert "hidden" not in report.soup.main.text


def test_report_counts_runs_that_violate_knowledge(build_report):
    knowledge = ga.Knowledge(tiers=[["a"], ["b", "c", "d"]], required=[("a", "b")])
    estimates = {"chain": CHAIN, "runs": ga.stack([CHAIN, CYCLE, CYCLE])}
    report = build_report(estimates, knowledge=knowledge)
    assert report.get_row_texts("Broken knowledge") == [
        ["runs", "c", "-->", "a", "leads into an earlier tier", "2 of 3"]
    ]
    assert report.verdict.startswith(
        "The background knowledge contradicts some runs of runs (1 edge)"
    )


def test_report_tests_latent_dag_and_pag_on_observed_nodes(build_report):
    dag = ga.graph([("a", "b"), ("u", "b"), ("u", "c"), ("d", "c")]).causal.hide(["u"])
    estimates = {"dag": dag, "pag": dag.causal.pag(), "chain": CHAIN}
    report = build_report(estimates, data=dag.causal.sample(1000))
    assert report.verdict.startswith("The data contradict chain, but not dag and pag.")
    # A PAG is not fitted, so it has no column.
    columns = list(report.get_rows("Support for each edge")[0])
    assert columns == ["From", "Mark", "To", "dag", "chain"]


def test_report_effects_match_possible_effects(build_report):
    data = CHAIN.causal.sample(300)
    runs = ga.stack([CHAIN, CHAIN, CHAIN, CHAIN.T])
    report = build_report({"runs": runs, "cycle": CYCLE}, data=data, treatment="b", outcome="d")
    expected = runs.causal.possible_effects(data, "b", "d").table
    effects = report.get_values("Possible effects", "Effect")
    assert effects["adjusting for nothing"] == pytest.approx(expected["ate"][0])
    # Each estimate has half of the weight, which "runs" divides among its four graphs.
    assert report.get_values("Possible effects", "Share") == {
        "invalid graph": 0.5,
        "adjusting for nothing": 0.375,
        "no causal path": 0.125,
    }
    assert report.verdict.startswith("The effect of b on d hangs on the graph")
    assert "b on d" in report.parse_figures()
