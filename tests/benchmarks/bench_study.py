"""Synthetic data and the benchmark runner. The peer is gCastle."""

import logging
from tempfile import TemporaryDirectory

import numpy as np
from castle.datasets import DAG, IIDSimulation
from castle.metrics import MetricsDAG
from joblib import parallel_config

import graph_accessor as ga
from tests.benchmarks.timing import compare_timings, measure_seconds

FIXED_ESTIMATE = np.eye(20, k=1)


def run_study(repeats, algorithm_count=1, **options):
    algorithms = dict.fromkeys(range(algorithm_count), lambda _, estimate=FIXED_ESTIMATE: estimate)
    problems = ga.problems(nodes=20, rows=1000, repeats=repeats)
    return ga.benchmark(algorithms, problems, convention="gcastle", references=False, **options)


def simulate_peer_data(nodes, edges, rows, seed=0, **options):
    weights = DAG.erdos_renyi(nodes, edges, weight_range=(0.5, 2), seed=seed)
    return IIDSimulation(weights, rows, **options)


def run_peer_loop():
    for seed in range(1000):
        MetricsDAG(FIXED_ESTIMATE, simulate_peer_data(20, 20, 1000, seed).B)


def main():
    logging.disable(logging.INFO)
    name = "1,000 problems of 20 nodes, made and scored"
    peer = measure_seconds(run_peer_loop)
    compare_timings(f"{name} / gCastle", lambda: run_study(1000), peer, target=5)
    with parallel_config("threading"):
        compare_timings(f"{name}, no worker process", lambda: run_study(1000), peer)

    graph = ga.random_dag(100, 200, weight_range=(0.5, 2), random_sign=True)
    compare_timings(
        "network data, 100 nodes x 100,000 rows / gCastle's mlp",
        lambda: graph.causal.sample(100_000, mechanism="network", scale="internal"),
        lambda: simulate_peer_data(100, 200, 100_000, method="nonlinear", sem_type="mlp"),
        target=2,
    )
    with TemporaryDirectory() as directory:
        first_seconds = measure_seconds(lambda: run_study(2000, 5, timeout=60, store=directory), 0)
        compare_timings(
            "all the cost of a run with timeout and store / 10 ms",
            first_seconds / 10_000,
            0.01,
            target=1,
        )
        resume_seconds = measure_seconds(lambda: run_study(2000, 5, timeout=60, store=directory))
        compare_timings("resuming 10,000 finished runs / 3 s", resume_seconds, 3.0, target=1)
