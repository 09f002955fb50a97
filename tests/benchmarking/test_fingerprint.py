"""The fingerprints by which a store detects a changed algorithm."""

import os
import subprocess
import sys

import numpy as np
import pytest

import graph_accessor as ga
from graph_accessor.benchmarking.fingerprint import compute_fingerprint
from tests.support import ROOT


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (ga.graph, "5bf4ee070cd0413e"),
        (ga.from_edges, "9e56d89f7f226c30"),
        (ga.GraphError, "e89164dbf17b34e4"),
        (ga.Knowledge(tiers=[["a"], ["b"]]), "e7f7898aceb5683d"),
    ],
    ids=["graph", "from_edges", "GraphError", "Knowledge"],
)
def test_fingerprint_of_public_object_matches_release(value, expected):
    """A change invalidates the stored runs of every algorithm that refers to `value`."""
    assert compute_fingerprint(value) == expected


# A user's program, which reaches code and parameters through two modules.
SOURCE_BY_MODULE = {
    "user_module": """
import functools
lazy import statistics
LEVEL = 0.5
NAMES = {"a", "b", "c"}

@functools.cache
def add_one(x):
    return x + 1

class Learner:
    def __init__(self, depth):
        self.depth = depth
    def __call__(self, data):
        from inner_module import get_value
        return [add_one(LEVEL) * 2 for name in NAMES], get_value(), statistics.mean, (lambda: 7)()
""",
    "inner_module": """
def get_value():
    return 4
""",
    "program": """
import sys, user_module
from graph_accessor.benchmarking.fingerprint import compute_fingerprint
learner = user_module.Learner(3)
print(compute_fingerprint(lambda data: (user_module.add_one, learner(data))))
""",
}
# Text replacements in those sources that change the program's behavior.
BEHAVIOR_EDITS = [
    ("0.5", "0.6"),
    ("x + 1", "x - 1"),
    ("(3)", "(4)"),
    ("* 2", "* 3"),
    ('"c"', '"d"'),
    ("return 4", "return 5"),
    ("lambda: 7", "lambda: 8"),
    ("import statistics", "import numpy as statistics"),
]


def write_program(directory, old_text="", new_text=""):
    """Write the modules with `old_text` replaced by `new_text`, and return the program's path."""
    for name, source in SOURCE_BY_MODULE.items():
        (directory / f"{name}.py").write_text(source.replace(old_text, new_text))
    return directory / "program.py"


@pytest.fixture
def run_edited_program(tmp_path_factory, monkeypatch, capsys):
    """A function that runs the program after a text replacement, and returns its output."""

    def run_program(old_text="", new_text=""):
        path = write_program(tmp_path_factory.mktemp("program"), old_text, new_text)
        monkeypatch.syspath_prepend(path.parent)
        exec(path.read_text(), {"__name__": "__main__"})
        del sys.modules["user_module"], sys.modules["inner_module"]
        return capsys.readouterr().out

    return run_program


def test_fingerprint_changes_with_code_and_parameters_across_modules(run_edited_program):
    edited_fingerprints = [run_edited_program(*edit) for edit in BEHAVIOR_EDITS]
    assert len({run_edited_program(), *edited_fingerprints}) == len(BEHAVIOR_EDITS) + 1


def test_fingerprint_ignores_comments_line_numbers_and_unused_globals(run_edited_program):
    edited_fingerprint = run_edited_program("\nclass", "\n# A comment.\nUNUSED = 1\n\nclass")
    assert edited_fingerprint == run_edited_program()


def test_fingerprint_is_equal_in_process_with_other_hash_seed(run_edited_program, tmp_path):
    environment = os.environ | {"PYTHONHASHSEED": "5", "PYTHONPATH": str(ROOT)}
    command = [sys.executable, write_program(tmp_path)]
    assert subprocess.check_output(command, env=environment, text=True) == run_edited_program()


def test_fingerprint_depends_on_every_element_of_array_in_closure():
    def compute_closure_fingerprint(value):
        return compute_fingerprint(lambda: value)

    # The array is long enough that its repr omits the changed element.
    array = np.zeros(5000)
    changed_array = array.copy()
    changed_array[2500] = 1
    assert compute_closure_fingerprint(array) == compute_closure_fingerprint(array.copy())
    assert compute_closure_fingerprint(array) != compute_closure_fingerprint(changed_array)
