"""Write sample reports, and run the tests of script/browser.js on them in headless browsers."""

import json
import os
import shutil
import subprocess
from itertools import pairwise

import pandas as pd
import pytest

import graph_accessor as ga
from tests.reporting.example_graphs import CHAIN
from tests.support import ROOT

SCRIPT_DIRECTORY = ROOT / "tests" / "reporting" / "script"
TIMEOUT_SECONDS = 300
# Labels with HTML, Jinja and mathtext syntax, a control character, and an excessive length.
SPECIAL_NODE_LABELS = [
    "</script><script>alert(1)",
    '"><img src=x>',
    "{{ 7*7 }} $x^$",
    "温度\x0b&amp;",
    "n" * 60,
]
SPECIAL_ESTIMATE_NAMES = ["<b>bold", "results/" + "long_" * 12 + "name.csv", "third"]


def build_chain_table(node_count, extra_edges=()):
    """Return the edge table of g0 --> g1 --> g2 and so on, followed by `extra_edges`."""
    edges = [*pairwise(f"g{i}" for i in range(node_count)), *extra_edges]
    return pd.DataFrame(edges, columns=["cause", "effect"])


def write_special_labels_report(path):
    truth = ga.random_dag(SPECIAL_NODE_LABELS, 5)
    estimates = {}
    for index, name in enumerate(SPECIAL_ESTIMATE_NAMES):
        edge_count = 4 + 3 * index
        runs = [ga.random_dag(SPECIAL_NODE_LABELS, edge_count, seed=seed) for seed in range(3)]
        estimates[name] = ga.stack(runs)
    data = truth.causal.sample(300)
    ga.report(estimates, path, truth=truth, data=data, title=SPECIAL_NODE_LABELS[0])


@pytest.fixture(scope="module")
def page_directory(tmp_path_factory):
    """Return a directory with the pages that script/browser.js opens by name."""
    if not (shutil.which("node") and (SCRIPT_DIRECTORY / "node_modules").exists()):
        pytest.skip("requires Node.js and `npm ci`")
    directory = tmp_path_factory.mktemp("pages")

    small_estimates = {
        "one": ga.graph([("a", "b"), ("c", "b"), ("c", "d"), ("a", "d")]),
        "two": ga.graph([("a", "b"), ("d", "c")]),
    }
    ga.report(small_estimates, directory / "small.html", truth=CHAIN)

    large_estimate = build_chain_table(2000, extra_edges=[("g1500", "g300")])
    ga.report(large_estimate, directory / "large.html", truth=build_chain_table(2000))

    long_chain = build_chain_table(2500)
    reversed_chain = long_chain.set_axis(["effect", "cause"], axis=1)
    ga.report(reversed_chain, directory / "above_heatmap_limit.html", truth=long_chain)

    lagged_estimate = pd.DataFrame({"cause": "x", "effect": "y", "lag": [1, 2]})
    ga.report(lagged_estimate, directory / "lagged.html")

    write_special_labels_report(directory / "special_labels.html")
    (directory / "labels.json").write_text(json.dumps(SPECIAL_NODE_LABELS))
    return directory


@pytest.mark.parametrize(
    ("browser", "executable"), [("chrome", "chromium"), ("firefox", "firefox")]
)
def test_report_interactions_work_in_browser(request, tmp_path, browser, executable):
    browser_path = shutil.which(executable)
    if not browser_path:
        pytest.skip(f"{executable} is not installed")
    environment = {
        **os.environ,
        # The fixture is requested here, so that a skipped test writes no pages.
        "PAGE_DIRECTORY": request.getfixturevalue("page_directory"),
        "DOWNLOAD_DIRECTORY": tmp_path,
        "BROWSER": browser,
        "BROWSER_PATH": browser_path,
    }
    process = subprocess.run(
        ["node", "--test", SCRIPT_DIRECTORY / "browser.js"],
        env=environment,
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
    )
    assert process.returncode == 0, process.stdout + process.stderr
