"""The command `compare`."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import graph_accessor as ga
from tests.cli.helpers import GES, read_compare_table
from tests.graphs import read_sachs_estimate, read_sachs_truth


def test_compare_prints_table(run_command):
    header, row = run_command(f"compare sachs_truth.csv {GES}").out.splitlines()
    table = dict(zip(header.split(), row.split(), strict=True))
    assert (table["estimate"], table["f1"], table["shd"]) == ("causallearn_ges", "0.240", "31")


def test_compare_csv_has_full_precision_with_convention_per_file(run_command):
    actual = read_compare_table(
        run_command, f"sachs_truth.csv {GES} lingam_directlingam.csv:lingam"
    )
    expected = read_sachs_truth().causal.evaluate(
        {name: read_sachs_estimate(name) for name in actual.index}
    )
    pd.testing.assert_frame_equal(actual, expected.rename_axis("estimate"), rtol=1e-14)


def test_compare_json_has_null_when_metric_does_not_apply(run_command):
    output = run_command(f"compare sachs_truth.csv {GES} --metrics shd,sid --on arcs --format json")
    assert json.loads(output.out) == [{"estimate": "causallearn_ges", "shd": 42, "sid": None}]
    assert "sid_bounds" in output.err


def test_threshold_does_not_affect_ranking_metrics_or_binary_graphs(run_command):
    files = f"sachs_truth.csv gcastle_notears.weights.csv {GES}"
    actual = read_compare_table(run_command, f"{files} --threshold 0.3 --metrics auroc,shd")
    truth, weights = read_sachs_truth(), ga.read("gcastle_notears.weights.csv")
    expected = [truth.causal.auroc(weights), truth.causal.shd(weights.causal.threshold(0.3))]
    assert actual.iloc[0].tolist() == pytest.approx(expected)
    assert (
        read_compare_table(run_command, f"{files} --threshold 0.05 --evidence low")["shd"].iloc[1]
        == 31
    )


def test_compare_adds_isolated_nodes_of_truth_to_edge_list(run_command):
    Path("few.csv").write_text("cause,effect\nerk,akt\n")
    Path("scores.csv").write_text("cause,effect,weight\nerk,akt,0.9\nakt,erk,0.1\n")
    assert (
        read_compare_table(run_command, "sachs_truth.csv few.csv scores.csv --threshold 0.5")["shd"]
        .eq(19)
        .all()
    )


def test_compare_joins_different_node_sets(run_command):
    Path("other.csv").write_text("cause,effect\nerk,AKT\n")
    error = run_command("compare sachs_truth.csv other.csv", 2).err
    assert "'AKT' (did you mean 'akt'?)" in error
    assert "--join outer" in error
    assert (
        read_compare_table(run_command, "sachs_truth.csv other.csv --join outer")["shd"].item()
        == 21
    )
    assert (
        read_compare_table(run_command, "sachs_truth.csv other.csv --join inner")["shd"].item()
        == 20
    )


def test_compare_reads_feedback_suffix_of_truth(run_command):
    Path("loop.csv").write_text(",a,b\na,0,1\nb,1,0\n")
    Path("one.csv").write_text("cause,effect\na,b\n")
    assert read_compare_table(run_command, "loop.csv:feedback one.csv")["recall"].item() == 0.5


def test_compare_prints_row_for_each_run(run_command):
    actual = read_compare_table(
        run_command, "sachs_truth.csv sachs_bootstraps.csv --dims method,run --metrics shd"
    )
    runs = ga.from_edges(pd.read_csv("sachs_bootstraps.csv"), dims=["method", "run"])
    assert actual["shd"].tolist() == read_sachs_truth().causal.shd(runs).values.ravel().tolist()


def test_compare_csv_escapes_formula_in_file_name(run_command):
    shutil.copy("sachs_truth.csv", "=1+1.csv")
    assert "\n'=1+1," in run_command("compare sachs_truth.csv =1+1.csv --format csv").out


def test_compare_writes_report_with_data(run_command):
    truth = ga.read("asia.csv")
    truth.causal.sample(200).to_csv("rows.csv", sep=";", decimal=",")
    run_command("compare asia.csv asia.csv --report out.html --data rows.csv")
    assert "dysp" in Path("out.html").read_text(encoding="utf-8")
