"""The command `check`."""

import json
import shlex
from pathlib import Path

import pytest

import graph_accessor as ga
from graph_accessor.cli import main
from tests.reporting.example_graphs import CHAIN, CYCLE

FORK = ga.graph([("a", "b"), ("a", "c"), ("a", "d")])
DATA = CHAIN.causal.sample(500)


@pytest.fixture
def run_check(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    graphs = {"chain": CHAIN, "fork": FORK, "cycle": CYCLE, "class": CHAIN.causal.cpdag()}
    for name, graph in graphs.items():
        graph.causal.write(f"{name}.csv")
    DATA.to_csv("data.csv", index=False)
    DATA[["a", "b"]].to_csv("short.csv", index=False)
    Path("tiers.txt").write_text("/knowledge\naddtemporal\n1 b\n2 a c d\n")
    return lambda line: (main(["check", *shlex.split(line)]), *capsys.readouterr())


@pytest.mark.parametrize(
    ("line", "status", "expected_text"),
    [
        ("chain.csv data.csv", 0, "The data do not contradict the graph"),
        ("fork.csv data.csv", 1, "The data contradict the graph"),
        ("chain.csv data.csv --knowledge tiers.txt", 1, "leads into an earlier tier"),
        ("class.csv data.csv --knowledge tiers.txt", 0, "keeps to the background knowledge"),
    ],
)
def test_check_exit_status_reports_consistency(run_check, line, status, expected_text):
    exit_status, output, _ = run_check(line)
    assert exit_status == status
    assert expected_text in output


def test_check_json_and_report_match_falsify(run_check):
    status, output, _ = run_check(
        "fork.csv data.csv --format json --report fork.html --knowledge tiers.txt"
    )
    result = json.loads(output)
    expected = FORK.causal.falsify(DATA, permutations=0).violations
    assert (status, result["stands"], result["rows"]) == (1, False, 500)
    effect_sizes = [record["effect_size"] for record in result["data"]["violations"]]
    assert effect_sizes == pytest.approx(sorted(expected["effect_size"], reverse=True))
    assert [record["support"] for record in result["data"]["edges"]] == ["supported"] * 3
    (violation,) = result["knowledge"]["edges"]
    assert violation["edge"] == {"cause": "a", "effect": "b", "lag": 0, "mark": "-->"}
    assert "The data contradict the graph" in Path("fork.html").read_text(encoding="utf-8")


def test_check_uses_the_requested_independence_test(run_check):
    _, output, _ = run_check("fork.csv data.csv --format json --test fisher-z")
    actual = [record["effect_size"] for record in json.loads(output)["data"]["violations"]]
    expected = FORK.causal.falsify(DATA, test="fisher-z").violations["effect_size"]
    assert actual == pytest.approx(sorted(expected, reverse=True))
    status, _, error = run_check("fork.csv data.csv --test chi-square")
    assert status == 2
    assert "needs discrete columns" in error


def test_check_json_has_released_keys(run_check):
    _, output, _ = run_check("fork.csv data.csv --format json --knowledge tiers.txt")
    result = json.loads(output)
    data_check, knowledge_check = result["data"], result["knowledge"]

    assert list(result) == [
        "stands",
        "graph",
        "rows",
        "complete_rows",
        "design",
        "data",
        "knowledge",
    ]
    assert result["graph"] == {
        "name": "the graph",
        "kind": "DAG",
        "lagged": False,
        "self_loops": False,
        "runs": 1,
        "missing_runs": 0,
        "edges": 3.0,
        "problem": "",
    }
    assert list(data_check) == [
        "tests",
        "rejected",
        "violations",
        "untested_because",
        "is_member",
        "likelihood_gain",
        "nodes",
        "edges",
        "unfitted_because",
    ]
    violation_keys = ["node", "other", "lag", "given", "effect_size", "p_adjusted"]
    assert list(data_check["violations"][0]) == violation_keys
    assert data_check["violations"][0]["given"] == [["a", 0]]
    assert list(data_check["nodes"]["b"]) == ["value", "discrete"]
    strength_keys = ["edge", "support", "gain", "low", "high", "discrete", "slope", "changes_sign"]
    assert list(data_check["edges"][0]) == [*strength_keys, "redundant_with"]
    assert list(data_check["edges"][0]["edge"]) == ["cause", "effect", "lag", "mark"]
    edge = {"cause": "a", "effect": "b", "lag": 0, "mark": "-->"}
    assert knowledge_check == {
        "runs": 1,
        "edges": [{"edge": edge, "rule": "tiers", "runs": 1}],
        "unchecked_because": "",
    }


def test_check_json_has_null_for_undefined_values(run_check):
    pag = ga.graph([("a", "b", "o->"), ("c", "b", "o->"), ("b", "d", "-->")])
    pag.causal.write("pag.csv")
    result = json.loads(run_check("pag.csv data.csv --format json")[1])
    assert result["knowledge"] is None
    assert result["data"]["likelihood_gain"] is None


def test_check_ignores_node_limit_of_report(run_check, monkeypatch):
    monkeypatch.setattr("graph_accessor.reporting.findings.data_checks.MAX_DATA_CHECK_NODES", 3)
    assert run_check("fork.csv data.csv")[0] == 1


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("absent.csv data.csv", "cannot read"),
        ("chain.csv short.csv", "no column"),
        ("cycle.csv data.csv --report out.html", "cycle"),
        ("chain.csv data.csv --knowledge data.csv", "Tetrad"),
        ("chain.csv data.csv --groups id", "id"),
        ("chain.csv data.csv --report out.pdf", ".html"),
        ("chain.csv data.csv --report data.csv", "overwritten"),
    ],
)
def test_check_exits_with_2_when_input_is_invalid(run_check, line, message):
    status, output, error = run_check(line)
    assert (status, output, list(Path().glob("out.*"))) == (2, "", [])
    assert message in error
