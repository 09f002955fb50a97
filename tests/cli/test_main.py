"""Error messages and exit statuses of the entry point."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import graph_accessor as ga
from tests.cli.helpers import GES


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("compare sachs_truth.csv absent.csv", "cannot read absent.csv"),
        ("compare sachs_truth.csv causallearn_pc.csv", "FILE:CONVENTION"),
        ("compare sachs_truth.csv causallearn_pc.csv:causallearn", "did you mean 'causal-learn'"),
        (f"compare sachs_truth.csv {GES} --metrics f2", "there is no metric 'f2'"),
        (f"compare sachs_truth.csv {GES} --metrics sid", "SID needs a DAG"),
        (f"compare sachs_truth.csv {GES} {GES}", "named twice"),
        (f"compare sachs_truth.csv {GES} --data series.csv", "Add --report"),
        (f"compare sachs_truth.csv {GES} --heatmap nowhere/out.png", "does not exist"),
        (f"compare sachs_truth.csv {GES} --report sachs_truth.csv", "would be overwritten"),
        ("convert asia.csv asia.csv", "would be overwritten"),
        ("convert asia.csv asia.doc", "cannot tell a format"),
        ("plot asia.csv -o asia.doc", ".png"),
    ],
)
def test_main_prints_one_error_and_writes_nothing_when_input_is_invalid(run_command, line, message):
    original_files = {path: path.read_bytes() for path in Path().iterdir()}
    output = run_command(line, 2)
    assert (output.out, output.err.count("error: ")) == ("", 1)
    assert message in output.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == original_files


def test_module_runs_as_program():
    command = [sys.executable, "-m", "graph_accessor", "compare", "absent.csv", "absent.csv"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)


DESCRIBED_GML = """graph [ directed 1
node [ id 0 label "a" ] node [ id 1 label "b" ] node [ id 2 label "c" ]
edge [ source 0 target 1 year 2005 tissue "blood" assay "flow" ]
edge [ source 1 target 2 year 2011 tissue "liver" assay "blot" ] ]"""


@pytest.mark.parametrize(
    ("text", "expected_hint"),
    [
        ("dag { a -> ", None),
        ("mag { a -> b }", "kind= is FILE:pag or FILE:marks."),
        ("0,1\n0,0\n", "convention= is FILE:CONVENTION."),
    ],
)
def test_main_names_only_options_that_address_read_error(run_command, text, expected_hint):
    Path("input.txt").write_text(text)
    _, *hints = run_command("convert input.txt out.csv", 2).err.splitlines()
    assert hints == ([f"On the command line: {expected_hint}"] if expected_hint else [])


def test_main_gives_option_that_ignores_all_descriptive_attributes(run_command):
    Path("truth.gml").write_text(DESCRIBED_GML)
    error = run_command("compare truth.gml truth.gml", 2).err
    assert "graph-accessor convert FILE OUT.csv" in error
    option = re.search(r"--columns ignore=\S+\w", error)[0]
    run_command(f"convert truth.gml out.csv {option}")
    assert ga.read("out.csv").causal.directed_pairs() == [("a", "b"), ("b", "c")]


def test_main_reads_tetrad_lags_in_dot(run_command):
    Path("series.dot").write_text('digraph { "X:1" -> "Y" }')
    run_command("convert series.dot:tetrad-lags out.csv")
    assert ga.read("out.csv").causal.edges()["lag"].tolist() == [1]
