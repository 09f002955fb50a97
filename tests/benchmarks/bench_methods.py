"""Every method on every kind of input, in milliseconds, to find the slowest cases.

A dash means that the method does not apply to that input.
"""

import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import dask
import numpy as np
import pandas as pd
import xarray as xr

import graph_accessor as ga
from tests.benchmarks.inputs import build_dag_stack, perturb_dag
from tests.benchmarks.timing import compare_timings, measure_seconds
from tests.graphs import EXAMPLE_DATA_DIRECTORY, shuffle_axes, to_data_array
from tests.support import SHARED_DATA_DIRECTORY

COMPARISON_METHODS = [
    *("precision", "f1", "mcc", "shd", "frobenius", "auroc", "average_precision", "confusion"),
    *("evaluate", "evaluate_skeleton", "diff", "by_node", "sweep", "sid", "sid_bounds", "aid"),
    *("early_precision", "jaccard", "separation_distance"),
]
SINGLE_GRAPH_METHODS = [
    *("summary", "parents", "ancestors", "markov_blanket", "is_dag", "find_cycle"),
    *("topological_order", "cpdag", "dag", "acyclic", "skeleton", "reverse", "collapse_lags"),
    *("edges", "directed_pairs", "to_numpy", "to_networkx", "__repr__"),
    *("frequency", "frequency_table", "consensus", "stability"),
    *("project", "pag", "orient", "implications"),
]


def call_method(name, truth, estimate):
    return getattr(truth.causal, name)(estimate)


def get_first_and_last_node(graph):
    has_cause_labels = "cause" in getattr(graph, "coords", graph)
    nodes = pd.unique(np.asarray(graph["cause"] if has_cause_labels else graph.index))
    return nodes[0], nodes[-1]


def negate_signs(graph):
    return graph.assign(sign="-") if "mark" in getattr(graph, "columns", ()) else graph * -1


WORKLOADS = {
    **{name: partial(call_method, name) for name in COMPARISON_METHODS},
    **{
        name: lambda truth, estimate, name=name: truth.causal.evaluate(estimate, name)
        for name in (
            "cpdag_shd",
            "class_shd",
            "colliders_f1",
            "ancestors_f1",
            "ancestor_aid",
            "oset_aid",
        )
    },
    **{
        name: lambda _, estimate, name=name: getattr(estimate.causal, name)()
        for name in SINGLE_GRAPH_METHODS
    },
    "auroc among": lambda truth, estimate: truth.causal.auroc(estimate, among="regulators"),
    "f1 among": lambda truth, estimate: truth.causal.f1(estimate, among="regulators"),
    "signs_f1": lambda truth, estimate: truth.pipe(negate_signs).causal.f1(
        negate_signs(estimate), on="signs"
    ),
    "is_separated": lambda _, estimate: estimate.causal.is_separated(
        *get_first_and_last_node(estimate)
    ),
    "adjustment_sets": lambda _, estimate: estimate.causal.adjustment_sets(
        *get_first_and_last_node(estimate)
    ),
    "violations": lambda _, estimate: estimate.causal.violations(
        ga.Knowledge(required=[get_first_and_last_node(estimate)])
    ),
    "threshold": lambda _, estimate: estimate.causal.threshold(0.3),
    "threshold top": lambda _, estimate: estimate.causal.threshold(top=20),
    "ga.graph": lambda _, estimate: ga.graph(estimate),
    "ga.align": ga.align,
    "ga.stack": lambda _, estimate: ga.stack([estimate, estimate], "twice"),
    "baseline, 20 draws": lambda truth, estimate: truth.causal.baseline(estimate, draws=20),
}


def load_network(name, node_count):
    """Read a published network if the reference data are present, or else draw one of its size."""
    path = SHARED_DATA_DIRECTORY / f"benchmarks/{name}.edges.csv"
    return ga.read(path) if path.exists() else ga.random_dag(node_count, node_count * 4 // 3)


def add_lags(graph):
    return xr.concat(
        [to_data_array(graph), to_data_array(graph.T), to_data_array(graph)], "lag"
    ).assign_coords(lag=[0, 1, 2])


def build_inputs():
    rng = np.random.default_rng(0)
    alarm = ga.read(EXAMPLE_DATA_DIRECTORY / "alarm.csv")
    munin = load_network("munin", 1041)
    large = ga.random_dag(10_000, 14_000)
    munin_estimate = perturb_dag(munin)
    runs = build_dag_stack(alarm, 46, run=1000)
    lazy = to_data_array(munin_estimate).chunk(cause=500)
    return {
        "alarm": (alarm, perturb_dag(alarm)),
        "array": (to_data_array(alarm), to_data_array(perturb_dag(alarm))),
        "munin": (munin, munin_estimate * 0.5),
        "array ": (to_data_array(munin), to_data_array(munin_estimate)),
        "dask": (munin, lazy),
        "shuffled": (munin, shuffle_axes(rng, munin_estimate)),
        "marks": (munin, munin_estimate.map(lambda cell: "-->" if cell else "").astype(object)),
        "table": (munin.causal.edges(), munin_estimate.causal.edges()),
        "rectangle": (
            munin[munin_estimate.any(axis=1)],
            munin_estimate[munin_estimate.any(axis=1)],
        ),
        "lagged": (add_lags(munin), add_lags(munin_estimate)),
        "10,000": (large, perturb_dag(large)),
        "1000 runs": (alarm, runs),
        "dask ": (alarm, runs.chunk(run=250)),
    }


def compute_result(workload, truth, estimate):
    result = workload(truth, estimate)
    for output in result if isinstance(result, tuple) else [result]:
        if dask.is_dask_collection(output):
            output.compute()


def format_milliseconds(workload, truth, estimate):
    try:
        with warnings.catch_warnings(action="error", category=ga.GraphWarning):
            compute_result(workload, truth, estimate)
            seconds = measure_seconds(partial(compute_result, workload, truth, estimate), 0.02)
            return f"{seconds * 1e3:.1f}"
    except ga.GraphError, ga.GraphWarning:
        return "-"


def measure_command_line():
    with tempfile.TemporaryDirectory() as directory:
        for name, truth in (
            ("alarm", ga.read(EXAMPLE_DATA_DIRECTORY / "alarm.csv")),
            ("munin", load_network("munin", 1041)),
        ):
            truth.causal.write(Path(directory, "truth.txt"))
            perturb_dag(truth).causal.write(Path(directory, "estimate.csv"))
            for line in (
                "compare truth.txt estimate.csv --metrics f1,shd,sid",
                "convert estimate.csv estimate.graphml",
                "plot truth.txt estimate.csv --kind heatmap -o out.png",
            ):
                command = [sys.executable, "-m", "graph_accessor", *line.split()]
                run = partial(
                    subprocess.run, command, cwd=directory, check=True, capture_output=True
                )
                compare_timings(f"{line.split()[0]} on the command line, {name}", run)


def main(names=WORKLOADS):
    cases = build_inputs()
    print(" " * 20 + "".join(f"{name:>10}" for name in cases))
    for name in names:
        timings = (format_milliseconds(WORKLOADS[name], *pair) for pair in cases.values())
        print(f"{name:<20}" + "".join(f"{cell:>10}" for cell in timings), flush=True)
    if names is WORKLOADS:
        measure_command_line()
