"""The metrics, findings and figures of a report that has a true graph."""

import re

import gadjid
import numpy as np
import pandas as pd
import pytest
from scipy.stats import hypergeom

import graph_accessor as ga
from graph_accessor.reporting.sections.formatting import format_p_value
from tests.ensemble import stacks
from tests.graphs import EXAMPLE_DATA_DIRECTORY, reverse_mark
from tests.reporting.example_graphs import CHAIN, CYCLE
from tests.reporting.parsed_report import ParsedReport
from tests.support import DATA_DIRECTORY


@pytest.fixture(scope="module")
def sachs_truth():
    return ga.read(EXAMPLE_DATA_DIRECTORY / "sachs_truth.csv")


@pytest.fixture(scope="module")
def sachs_estimates():
    return {
        "pc": ga.read(EXAMPLE_DATA_DIRECTORY / "causallearn_pc.csv", convention="causal-learn"),
        "ges": ga.read(EXAMPLE_DATA_DIRECTORY / "causallearn_ges.csv", convention="causal-learn"),
        "fci": ga.read(EXAMPLE_DATA_DIRECTORY / "causallearn_fci.csv", convention="causal-learn"),
        "lingam": ga.read(EXAMPLE_DATA_DIRECTORY / "lingam_directlingam.csv", convention="lingam"),
        "notears": ga.read(EXAMPLE_DATA_DIRECTORY / "gcastle_notears.weights.csv"),
    }


@pytest.fixture(scope="module")
def sachs_report(tmp_path_factory, sachs_truth, sachs_estimates):
    path = tmp_path_factory.mktemp("sachs") / "report.html"
    return ParsedReport(ga.report(sachs_estimates, path, truth=sachs_truth))


def build_mark_lookup(graph):
    """Return the mark of each adjacent pair of `graph`, with both orders of the pair as keys."""
    mark_by_pair = {}
    for cause, effect, mark in graph.causal.edges()[["cause", "effect", "mark"]].values:
        mark_by_pair[cause, effect] = mark
        mark_by_pair[effect, cause] = reverse_mark(mark)
    return mark_by_pair


def compute_relative_positions(text_elements, nodes):
    """Return the (x, y) of each node's label in an SVG image, relative to the first node's."""
    position_by_label = {
        element.text: (float(element.get("x")), float(element.get("y")))
        for element in text_elements
    }
    positions = np.array([position_by_label[node] for node in nodes])
    return positions - positions[0]


def test_sachs_report_distances_match_gadjid(sachs_report, sachs_truth, sachs_estimates):
    true_matrix = sachs_truth.to_numpy(np.int8)
    lingam_matrix = (sachs_estimates["lingam"].reindex_like(sachs_truth) != 0).to_numpy(np.int8)
    _, expected_shd = gadjid.shd(true_matrix, lingam_matrix)
    _, expected_sid = gadjid.sid(true_matrix, lingam_matrix, edge_direction="from row to column")
    assert sachs_report.get_values("Errors", "SHD")["lingam"] == expected_shd
    assert f"{expected_sid} for lingam" in sachs_report.findings


def test_sachs_report_names_best_estimates_and_undefined_metrics(sachs_report):
    assert sachs_report.get_best_names("Errors", "SHD") == ["pc"]
    assert sachs_report.get_best_names("Errors", "Missing") == ["ges", "lingam"]
    assert sachs_report.verdict == (
        "pc is closest to the truth, and wrong on 22 pairs of nodes. But a graph with no edges "
        "does at least as well, with 20 wrong."
    )
    assert "It does not apply to fci" in sachs_report.findings
    assert "<->" in sachs_report.get_notes("Wrong effects")
    assert list(sachs_report.get_values("Ranked pairs", "AUROC")) == ["notears"]
    assert sachs_report.path.stat().st_size < 2e6


def test_sachs_report_skeleton_baseline_is_hypergeometric(sachs_report):
    # GES has 34 of the 55 pairs, 17 of them among the 20 true ones.
    p_value = sachs_report.get_values("Against guessing", "Skeleton F1")["ges"]
    assert p_value == pytest.approx(hypergeom.sf(16, 55, 20, 34))
    precision_cell = sachs_report.get_cells("Edges found", "Skeleton precision")["ges"]
    assert f"chance {20 / 55:.3f}" in precision_cell.note
    assert "ges and lingam did better than guessing; pc and fci did not" in sachs_report.findings


def test_sachs_report_sid_bounds_match_reference(sachs_report):
    reference = pd.read_csv(DATA_DIRECTORY / "metrics/sid_reference.csv", index_col=0).loc[
        "causallearn_ges"
    ]
    assert f"{reference['sid_min']} to {reference['sid_max']} for ges" in sachs_report.findings


def test_sachs_report_has_one_row_for_each_wrong_pair(sachs_report, sachs_truth, sachs_estimates):
    rows = sachs_report.get_rows("Wrong edges")
    pairs = [(row["From"].text, row["To"].text) for row in rows]
    assert len({frozenset(pair) for pair in pairs}) == len(rows)
    graph_by_column = {"Truth": sachs_truth}
    for name, shd in sachs_report.get_values("Errors", "SHD").items():
        assert sum(bool(row[name].tag) for row in rows) == shd
        graph_by_column[name] = sachs_estimates[name]
    for column, graph in graph_by_column.items():
        mark_by_pair = build_mark_lookup(graph)
        expected_marks = [mark_by_pair.get(pair, "none") for pair in pairs]
        assert [row[column].text for row in rows] == expected_marks


def test_sachs_report_html_tables_match_payload(sachs_report):
    for table in sachs_report.payload["tables"]:
        html_rows = sachs_report.articles[table["title"]].select("tbody tr")
        html_texts = [[cell.text.removeprefix("★ ") for cell in row.children] for row in html_rows]
        payload_rows = sachs_report.get_rows(table["title"])
        payload_texts = [[cell.text + cell.note for cell in row.values()] for row in payload_rows]
        assert html_texts == payload_texts


def test_sachs_report_lists_package_versions(sachs_report):
    assert f"numpy {np.__version__}" in sachs_report.soup.footer.text


def test_sachs_report_defines_each_term_once_before_its_table(sachs_report):
    for term in ("Precision", "F1", "Skeleton", "SHD", "Class", "SID", "AUROC"):
        (term_element,) = sachs_report.soup.find_all("dt", string=term)
        assert not term_element.find_previous("th", string=re.compile(term))


def test_sachs_report_omits_python_hints(sachs_report):
    assert not re.search(r"\.causal|ga\.|\w=\S|\bUse ", sachs_report.soup.main.text)


def test_sachs_report_networks_share_layout(sachs_report):
    figures = sachs_report.parse_figures()
    network_captions = ["the truth", "pc", "ges", "fci", "lingam"]
    assert list(figures) == ["Precision and recall", "ROC", *network_captions]
    nodes = sachs_report.payload["nodes"]
    expected_positions = compute_relative_positions(figures["the truth"], nodes)
    for caption in network_captions:
        positions = compute_relative_positions(figures[caption], nodes)
        assert positions == pytest.approx(expected_positions, abs=0.01)


def test_report_keeps_default_integer_labels(build_report):
    report = build_report(pd.DataFrame(np.eye(3, k=-1)), truth=pd.DataFrame(np.eye(3, k=1)))
    assert report.payload["nodes"] == ["0", "1", "2"]
    assert [element.text for element in report.parse_figures()["the truth"]] == ["0", "1", "2"]


def test_report_does_not_round_imperfect_ratio_to_one(build_report):
    truth = ga.random_dag(60, 1500).causal.edges()
    report = build_report(truth.iloc[1:], truth=truth)
    assert report.get_cells("Edges found", "F1")["estimate"].text == "> 0.999"
    assert report.get_cells("Edges found", "Precision")["estimate"].text == "1.000"


def test_format_p_value_rounds_up():
    texts = [format_p_value(p_value) for p_value in (0.0004, 0.002, 0.05, 0.0501, 1)]
    assert texts == ["< 0.001", "0.002", "0.050", "0.051", "1.000"]


def test_report_gives_true_pag_zero_class_shd_when_truth_has_latent_node(build_report):
    truth = ga.graph([("a", "b"), ("u", "b"), ("u", "c"), ("d", "c")]).causal.hide(["u"])
    report = build_report({"fci": truth.causal.pag(), "chain": CHAIN}, truth=truth)
    assert report.get_values("Class scores", "Class SHD") == {"fci": 0, "chain": 3}
    assert "can show, fci is closest to the truth, and right on every pair" in report.verdict
    assert list(report.parse_figures()) == ["the truth", "fci", "chain"]


def test_report_omits_sid_of_cyclic_estimate_and_stars_no_overlapping_range(build_report):
    near = ga.graph([("a", "b"), ("b", "c"), ("d", "c")])
    estimates = {"cyclic": CYCLE, "class": CHAIN.causal.cpdag(), "near": near}
    report = build_report(estimates, truth=CHAIN)
    assert report.get_values("Errors", "SHD") == {"cyclic": 1, "class": 3, "near": 1}
    assert "cyclic and near are closest" in report.findings
    assert "class is closest to the truth, and right on every pair" in report.verdict
    assert "'a' --> 'b' --> 'c' --> 'a'" in report.get_notes("Wrong effects")
    assert report.get_best_names("Wrong effects", "SID") == []


def test_report_stars_no_cell_when_all_estimates_tie(build_report):
    report = build_report({"one": CHAIN, "two": CHAIN}, truth=CHAIN)
    assert "one and two are right on every pair" in report.findings
    assert "★" not in report.soup.main.text
    assert report.articles["Wrong edges"].table is None


@pytest.mark.parametrize("mark", ["---", "o->"])
def test_report_compares_marks_when_truth_has_unoriented_edge(build_report, mark):
    truth = ga.graph([("a", "b", mark), ("b", "c", "-->"), ("c", "d", "-->")])
    report = build_report({"same": truth, "chain": CHAIN}, truth=truth)
    f1_by_estimate = report.get_values("Edges found", "Edges F1")
    assert f1_by_estimate == pytest.approx({"same": 1, "chain": 2 / 3})
    assert "only if it has the same mark" in report.findings
    assert "SID" not in report.findings
    assert "the truth has" in report.get_notes("Wrong effects")


def test_report_omits_baseline_findings_when_truth_is_empty(build_report):
    empty_graph = 0 * CHAIN
    report = build_report({"empty": empty_graph, "chain": CHAIN}, truth=empty_graph)
    assert "empty is closest to the truth, and right on every pair" in report.findings
    assert "guessing" not in report.findings


def test_report_omits_sid_when_truth_is_cyclic(build_report):
    report = build_report(CHAIN, truth=CYCLE)
    assert "wrong on 1 pair of nodes" in report.verdict
    assert "the truth has the cycle" in report.get_notes("Wrong effects")


def test_report_ranks_lowest_scores_first_when_evidence_is_low(build_report):
    # True edges have p-values near 0.01, and other pairs near 0.9. The last term breaks ties.
    p_values = 0.9 - 0.89 * CHAIN + np.arange(4) / 1000
    report = build_report(p_values, truth=CHAIN, evidence="low")
    assert "estimate ranks a true edge above a false one with a chance of 1.000" in report.verdict
    strongest_edges = report.get_layer_edges("estimate, scores")[:3]
    assert [(edge.source, edge.target) for edge in strongest_edges] == [(0, 1), (1, 2), (2, 3)]
    assert "Errors" not in report.articles


def test_report_compares_lagged_graphs_by_lag(build_report):
    truth = ga.read(EXAMPLE_DATA_DIRECTORY / "series_truth.csv")
    lag_2_edge_count = int((truth.sel(lag=2) != 0).sum())
    assert lag_2_edge_count > 0
    estimates = {
        "truncated": truth.sel(lag=[0, 1]),
        "complete": truth,
        "collapsed": truth.causal.collapse_lags(),
    }
    data = pd.read_csv(EXAMPLE_DATA_DIRECTORY / "series.csv")
    with pytest.warns(ga.GraphWarning, match="collapsed: the truth has lags"):
        report = build_report(estimates, truth=truth, data=data)
    assert report.get_values("Errors", "SHD") == {"truncated": lag_2_edge_count, "complete": 0}
    assert [row["Lag"].text for row in report.get_rows("Wrong edges")] == ["2"] * lag_2_edge_count
    assert "lag" in report.get_notes("Wrong effects")
    assert report.get_values("Each graph", "Violated independences")["complete"] == 0


def test_report_averages_runs_and_matches_rank_when_run_is_missing(build_report, sachs_truth):
    runs = stacks.read_sachs_runs().astype(object)
    runs.loc["ges", 3] = np.nan
    report = build_report(runs, truth=sachs_truth)
    shd = sachs_truth.causal.shd(runs)
    expected_means = shd.mean("run").to_series().to_dict()
    assert report.get_values("Errors", "SHD") == pytest.approx(expected_means)
    assert "1 of 20 for ges" in report.findings
    expected_tests = ga.rank(shd, better="lower", missing="drop").pairs
    p_values = [row["Adjusted p"].value for row in report.get_rows("Pairs")]
    assert p_values == pytest.approx(expected_tests["p_adjusted"].tolist())
    assert "on the 19 runs that directlingam, ges and pc share, pc beats" in report.findings
    assert "some runs of pc" in report.findings
    assert "of 20 runs" in report.get_cells("Wrong effects", "SID")["pc"].note


@pytest.mark.parametrize(
    ("problem_count", "expected_finding"),
    [(4, "no algorithm clearly"), (12, "correct beats reversed")],
)
def test_report_matches_runs_to_truths_by_label(build_report, problem_count, expected_finding):
    truth_by_label = {10 + seed: ga.random_dag(5, 4, seed=seed) for seed in range(problem_count)}
    truths = ga.stack(truth_by_label, "seed")
    runs = ga.stack({"correct": truths, "reversed": truths.causal.reverse()}, "method")
    reordered_runs = runs.isel(seed=slice(None, None, -1)).chunk(seed=5)
    report = build_report(reordered_runs, truth=truths)
    assert report.get_values("Errors", "SHD") == {"correct": 0, "reversed": 4}
    assert expected_finding in report.findings
    assert "the first, seed=10" in report.findings
    assert "Stability across runs" not in report.articles
