"""The command `plot`, and `compare --heatmap`."""

from pathlib import Path

import pytest

from tests.cli.helpers import GES


@pytest.mark.parametrize(
    "line",
    [
        "plot asia.csv --title Asia -o out.png",
        f"plot sachs_truth.csv {GES} --kind heatmap -o out.png",
        f"compare sachs_truth.csv {GES} sachs_truth.csv --heatmap out.png",
    ],
)
def test_command_writes_png(run_command, line):
    run_command(line)
    assert Path("out.png").read_bytes().startswith(b"\x89PNG")
