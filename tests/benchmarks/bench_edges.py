"""Stacks and tables, whose cost should be proportional to their edge counts."""

from functools import partial

import numpy as np
import pandas as pd

import graph_accessor as ga
from tests.benchmarks.inputs import perturb_dag
from tests.benchmarks.timing import compare_timings, measure_peak_bytes
from tests.graphs import EXAMPLE_DATA_DIRECTORY


def measure_alarm_runs():
    truth = ga.read(EXAMPLE_DATA_DIRECTORY / "alarm.csv")
    runs = ga.stack([perturb_dag(truth, 0.8, seed) for seed in range(1000)])
    weighted = runs * np.random.default_rng(0).random(runs.shape)
    accessor = truth.causal
    cpdags = runs.causal.cpdag()
    workloads = {
        "shd on cpdag": lambda: accessor.shd(runs, on="cpdag"),
        "cpdag": runs.causal.cpdag,
        "diff": lambda: accessor.diff(runs),
        "by_node": lambda: accessor.by_node(runs),
        "sid_bounds": lambda: accessor.sid_bounds(runs),
        "sid_bounds of CPDAGs": lambda: accessor.sid_bounds(cpdags),
        "sweep": lambda: accessor.sweep(weighted),
        "baseline": lambda: accessor.baseline(runs),
    }
    for name, workload in workloads.items():
        compare_timings(f"{name}, 1,000 runs of ALARM", workload)


def measure_marks():
    truth = ga.random_dag(1041, 1397)
    estimate = ga.graph(perturb_dag(truth).causal.cpdag(), two_way="feedback")
    for name, graph in (("categorical", estimate), ("as objects", estimate.astype(object))):
        compare_timings(f"f1, marks of MUNIN's size, {name}", partial(truth.causal.f1, graph))


def build_edge_table(rng, names, edge_count):
    keys = rng.choice(len(names) ** 2, 2 * edge_count + edge_count // 10, replace=False)
    source, target = np.divmod(keys, len(names))
    return pd.DataFrame(
        {
            "cause": names[source[source < target][:edge_count]],
            "effect": names[target[source < target][:edge_count]],
        }
    )


def measure_tables():
    rng = np.random.default_rng(0)
    for node_count in (20_000, 200_000):
        names = pd.Index([f"gene{i}" for i in range(node_count)])
        truth, other = (build_edge_table(rng, names, 1_000_000) for _ in range(2))
        estimate = pd.concat([truth[:500_000], other[:500_000]]).drop_duplicates().sample(frac=1)
        subject = partial(truth.causal.evaluate, estimate)
        peer = partial(truth.merge, estimate, how="outer", indicator=True)
        compare_timings(
            f"evaluate, 1,000,000 edges of {node_count:,} nodes; outer merge",
            subject,
            peer,
            target=1,
        )
        compare_timings("  beside an inner merge", subject, partial(truth.merge, estimate))
    print(f"extra memory for that: {measure_peak_bytes(subject) / 1e6:.0f} MB")


def measure_large_score_matrix():
    truth = ga.random_dag(20_000, 40_000)
    edge_scores = np.random.default_rng(0).random(truth.shape, np.float32)
    subject = partial(
        truth.causal.auroc, pd.DataFrame(edge_scores, truth.index, truth.index, copy=False)
    )
    compare_timings("auroc, 20,000 nodes", subject)
    print(
        f"extra memory / the scores' size: {measure_peak_bytes(subject) / edge_scores.nbytes:.2f}"
    )


def main():
    measure_alarm_runs()
    measure_marks()
    measure_tables()
    measure_large_score_matrix()
