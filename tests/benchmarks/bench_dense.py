"""Each dense kernel beside the equivalent edge-list computation, to justify keeping it."""

from functools import partial
from unittest.mock import patch

import graph_accessor as ga
from graph_accessor.core import dense_kernels
from tests.benchmarks.inputs import build_dag_stack, perturb_dag
from tests.benchmarks.timing import compare_timings, measure_seconds


def main():
    truth = ga.random_dag(20, 40)
    runs = build_dag_stack(truth, 40, run=10_000)
    large = ga.random_dag(1000, 2000)
    workloads = {
        "shd, 20 nodes": partial(truth.causal.shd, perturb_dag(truth)),
        "shd, 1,000 nodes": partial(large.causal.shd, perturb_dag(large)),
        "shd, 10,000 x 20 nodes": partial(truth.causal.shd, runs),
        "sid, the same": partial(truth.causal.sid, runs),
        "frequency, the same": runs.causal.frequency,
    }
    for name, workload in workloads.items():
        with patch.object(dense_kernels, "_as_plain_batch", return_value=None):
            edge_list_seconds = measure_seconds(workload)
        compare_timings(name, workload, edge_list_seconds)
