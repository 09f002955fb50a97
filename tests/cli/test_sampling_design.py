"""The options --groups, --time and --time-step, and the design that a report prints."""

import json
import shlex
from html import unescape
from pathlib import Path

import pytest

import graph_accessor as ga
from graph_accessor.cli import main
from tests.observations.designs import LAGGED_CHAIN, sample_jittered_visits, sample_visits

VISITS = sample_visits(patient_count=60)
PAIR_COUNT = (VISITS.groupby("patient")["month"].diff() == 6).sum()


@pytest.fixture
def run_command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    LAGGED_CHAIN.causal.write("lagged.csv")
    LAGGED_CHAIN.causal.collapse_lags().causal.write("summary.csv")
    VISITS.rename(columns={"patient": "case"}).to_csv("visits.csv", index=False)
    sample_jittered_visits(60).to_csv("dated.csv", index=False)
    return lambda line: (main(shlex.split(line)), *capsys.readouterr())


@pytest.mark.parametrize(
    ("line", "hint", "options", "design"),
    [
        (
            "check lagged.csv visits.csv --groups case",
            "could be 'month'",
            "--time month",
            "60 groups ('case'); time 'month', step 6",
        ),
        (
            "check lagged.csv dated.csv",
            "not multiples of one time step",
            "--time-step 6MS",
            "60 groups ('patient'); time 'date', step 6 months",
        ),
    ],
)
def test_check_names_the_option_that_resolves_the_design(run_command, line, hint, options, design):
    status, _, error = run_command(line)
    assert status == 2
    assert hint in error
    assert options.split()[0] in error

    status, output, _ = run_command(f"{line} {options}")
    assert status == 0
    assert design in output


def test_check_json_reports_a_disabled_design(run_command):
    _, output, _ = run_command("check lagged.csv dated.csv --no-groups --no-time --format json")
    assert json.loads(output)["design"].endswith("rows; lags follow row order")


def test_check_rejects_a_summary_graph(run_command):
    status, _, error = run_command("check summary.csv dated.csv")
    assert status == 2
    assert "expand_lags" in error


def test_compare_passes_the_design_to_the_report(run_command):
    line = "compare lagged.csv lagged.csv --groups case --time month --time-step 6"
    assert "Add --data" in run_command(line)[2]
    assert run_command(f"{line} --data visits.csv --report report.html")[0] == 0
    expected = f"{PAIR_COUNT} of {len(VISITS)} rows; 60 groups ('case'); time 'month', step 6"
    assert expected in unescape(Path("report.html").read_text(encoding="utf-8"))


def test_report_does_not_fit_a_summary_graph(tmp_path):
    summary = LAGGED_CHAIN.causal.collapse_lags()
    path = ga.report(summary, tmp_path / "report.html", data=VISITS, time="month")
    html = path.read_text(encoding="utf-8")
    assert "expand_lags" in html
    assert "An edge is supported if" not in html
