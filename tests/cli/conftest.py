"""Fixtures for the tests of the command line."""

import shlex
import shutil

import pytest

from graph_accessor.cli import main
from tests.graphs import EXAMPLE_DATA_DIRECTORY


@pytest.fixture
def run_command(tmp_path, monkeypatch, capsys):
    """Return a function that runs a command beside the example data, and checks its status."""
    shutil.copytree(EXAMPLE_DATA_DIRECTORY, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)

    def run_command(line, expected_status=0):
        exit_status = main(shlex.split(line))
        output = capsys.readouterr()
        assert exit_status == expected_status, output.err
        return output

    return run_command
