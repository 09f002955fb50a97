"""The time and size of reports. Each is the first of its process, and pays for its imports."""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import graph_accessor as ga
from tests.benchmarks.timing import format_target_status
from tests.support import ROOT, SHARED_DATA_DIRECTORY

EXAMPLES = ROOT / "examples" / "data"
MEASUREMENTS = SHARED_DATA_DIRECTORY / "sachs" / "sachs.2005.continuous.txt"
# Each case's description, and its target in seconds.
CASES = {
    "sachs": ("Sachs, 5 estimates", 1.5),
    "data": ("Sachs, 5 estimates, 7,466 rows", 5),
    "600": ("600 nodes, 3 estimates, as matrices", 3),
    "20000": ("20,000 nodes, 3 estimates, as tables", 15),
    "20000 dense": ("20,000 nodes, 3 estimates, as matrices", 15),
}


def read_sachs_graphs():
    files = {f"causallearn_{name}": "causal-learn" for name in ("pc", "ges", "fci")}
    files |= {"lingam_directlingam": "lingam", "gcastle_notears.weights": None}
    estimates = {
        name: ga.read(EXAMPLES / f"{name}.csv", convention=convention)
        for name, convention in files.items()
    }
    return estimates, ga.read(EXAMPLES / "sachs_truth.csv")


def build_large_graphs(node_count, as_matrices):
    """Return estimates with 90%, 70% and 50% correct edges, and a truth of two edges per node."""
    rng = np.random.default_rng(0)
    names = np.array([f"g{i}" for i in range(node_count)])
    pairs = np.unique(np.sort(rng.integers(node_count, size=(5 * node_count, 2))), axis=0)
    pairs = rng.permutation(pairs[pairs[:, 0] < pairs[:, 1]])

    def build_graph(error_fraction):
        start = int(2 * node_count * error_fraction)
        edges = pd.DataFrame(
            names[pairs[start : start + 2 * node_count]], columns=["cause", "effect"]
        )
        return ga.from_edges(edges, nodes=names) if as_matrices else edges

    return {
        f"{error_fraction:.0%} wrong": build_graph(error_fraction)
        for error_fraction in (0.1, 0.3, 0.5)
    }, build_graph(0)


def build_inputs(case):
    if case in ("sachs", "data"):
        estimates, truth = read_sachs_graphs()
    else:
        estimates, truth = build_large_graphs(int(case.split()[0]), as_matrices=case != "20000")
    data = pd.read_csv(MEASUREMENTS, sep="\t") if case == "data" else None
    return estimates, {"truth": truth, "data": data}


def measure_report(case):
    estimates, options = build_inputs(case)
    name, target_seconds = CASES[case]
    with TemporaryDirectory() as directory:
        start = time.perf_counter()
        cpu_start = time.process_time()
        path = ga.report(estimates, Path(directory, "report.html"), **options)
        elapsed = time.perf_counter() - start
        cpu_time = time.process_time() - cpu_start
        megabytes = path.stat().st_size / 1e6
    is_small = megabytes < 2 or case.startswith("20000")
    print(
        f"report, {name:<40} {elapsed:5.2f} s ({cpu_time:.2f} s of CPU), {megabytes:.2f} MB  "
        f"target {target_seconds} s {format_target_status(elapsed < target_seconds and is_small)}"
    )


def main():
    for case in CASES:
        if case != "data" or MEASUREMENTS.exists():
            code = f"import {__name__} as module; module.measure_report({case!r})"
            subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True)
