"""Frequencies, consensus, agreement, stability and ranking."""

import gadjid
import numpy as np
import pandas as pd
from scipy import stats

import graph_accessor as ga
from tests.benchmarks.timing import compare_timings, measure_seconds
from tests.ensemble.stacks import as_stack


def build_noisy_runs(runs, node_count=50, seed=0):
    """Return DAGs that keep 80% of a truth's edges, and add 2% of the other forward pairs."""
    rng = np.random.default_rng(seed)
    rank = rng.permutation(node_count)
    edge_probability = np.where(
        rng.random((node_count, node_count)) < 4 / node_count, 0.8, 0.02
    ) * (rank[:, None] < rank)
    return (rng.random((runs, node_count, node_count), np.float32) < edge_probability).astype(
        np.int8
    )


def build_unrelated_runs(runs, node_count=50):
    """Return independent random graphs, which together use every pair in every direction."""
    adjacency = np.random.default_rng(0).random((runs, node_count, node_count), np.float32) < 0.1
    return (adjacency & ~np.eye(node_count, dtype=bool)).astype(np.int8)


def measure_reductions(name, adjacency):
    runs = as_stack(adjacency)
    mean_seconds = measure_seconds(lambda: adjacency.mean(axis=0), 0.5)
    for method in ("frequency", "consensus", "stability"):
        subject_seconds = measure_seconds(
            lambda method=method: getattr(runs.causal, method)("run"), 0.5
        )
        target = None if method == "stability" else 1 / 5
        compare_timings(
            f"{method}, 10,000 x 50 nodes, {name} / mean",
            subject_seconds,
            mean_seconds,
            target=target,
        )


def main():
    adjacency = build_noisy_runs(10_000)
    for dtype in (np.int8, bool, float):
        measure_reductions(np.dtype(dtype).name, adjacency.astype(dtype))
    measure_reductions("unrelated", build_unrelated_runs(10_000))

    graphs = adjacency[:1000]
    runs = as_stack(adjacency[:1000])
    peer_seconds = measure_seconds(lambda: [gadjid.shd(a, b) for a in graphs[:20] for b in graphs])
    name = "agreement, 1,000 x 50 nodes / gadjid loop (20 rows x 50)"
    compare_timings(name, lambda: runs.causal.agreement("run"), peer_seconds * 50, target=200)

    scores = pd.DataFrame(np.random.default_rng(0).random((1000, 9)))
    compare_timings(
        "rank, 1,000 x 9, all pairs / SciPy's Friedman test alone",
        lambda: ga.rank(scores, better="lower"),
        lambda: stats.friedmanchisquare(*scores.to_numpy().T),
    )
    compare_timings(
        "rank, Bergmann-Hommel", lambda: ga.rank(scores, better="lower", adjust="bergmann-hommel")
    )
    data = ga.random_dag(10, 10).causal.sample(1000)
    fixed_graph = ga.random_dag(10, 10)
    compare_timings(
        "resample, overhead of 100 runs", lambda: ga.resample(data, lambda _: fixed_graph)
    )
