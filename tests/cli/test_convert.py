"""The command `convert`."""

from pathlib import Path

import pytest

import graph_accessor as ga
from tests.cli.helpers import read_compare_table


@pytest.mark.parametrize("name", ["g.txt", "g.dot", "g.xlsx", "g.graphml", "g.csv:pcalg-pag"])
def test_convert_preserves_graph(run_command, name):
    run_command(f"convert causallearn_fci.csv:causal-learn {name}")
    assert (
        read_compare_table(run_command, f"causallearn_fci.csv:causal-learn {name} --metrics shd")[
            "shd"
        ].item()
        == 0
    )


def test_convert_keeps_marks_and_weights_or_raises(run_command):
    Path("both.csv").write_text("cause,effect,mark,weight\na,b,o->,0.5\nb,c,-->,-2.0\n")
    run_command("convert both.csv both.gml")
    assert ga.read("both.gml").loc["a", "b"] == "o->"
    assert ga.read("both.gml", values="weight").loc["b", "c"] == -2
    assert "cannot hold weights" in run_command("convert both.csv both.txt", 2).err
    run_command("convert both.csv both.txt --values mark")
    assert "a o-> b" in Path("both.txt").read_text()
