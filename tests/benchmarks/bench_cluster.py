"""A stack larger than a cluster's memory, evaluated and reduced with the results of memory."""

import time

import dask
import dask.array
import numpy as np
import xarray as xr
from distributed import Client, LocalCluster

from tests.benchmarks.bench_runs import build_noisy_runs
from tests.ensemble.stacks import LOOPBACK_CLUSTER_OPTIONS, as_stack

WORKER_COUNT = 2
MEMORY_LIMIT = 600e6
CHUNK_COUNT = 120
RUNS_PER_CHUNK = 1000


def compute_results(truth, runs):
    return truth.causal.evaluate(runs), runs.causal.frequency("run"), runs.causal.consensus("run")


def build_chunk(chunk_index):
    """Return the same runs for every chunk, with a different random tenth of the entries zeroed."""
    return build_noisy_runs(RUNS_PER_CHUNK) * (
        np.random.default_rng(chunk_index).random((RUNS_PER_CHUNK, 50, 50)) < 0.9
    )


def main():
    truth = as_stack(build_noisy_runs(1))[0]
    delayed_chunks = (
        dask.delayed(build_chunk)(chunk_index).astype(float) for chunk_index in range(CHUNK_COUNT)
    )
    dask_chunks = [
        dask.array.from_delayed(delayed_chunk, (RUNS_PER_CHUNK, 50, 50), float)
        for delayed_chunk in delayed_chunks
    ]
    lazy_stack = as_stack(dask.array.concatenate(dask_chunks))
    assert lazy_stack.nbytes > WORKER_COUNT * MEMORY_LIMIT
    cluster_options = {
        "n_workers": WORKER_COUNT,
        "threads_per_worker": 1,
        "memory_limit": MEMORY_LIMIT,
    }
    with (
        LocalCluster(**cluster_options, **LOOPBACK_CLUSTER_OPTIONS) as cluster,
        Client(cluster) as client,
    ):
        start = time.perf_counter()
        actual_results = dask.compute(*compute_results(truth, lazy_stack))
        elapsed = time.perf_counter() - start
        peaks = client.run(lambda dask_worker: max(dask_worker.monitor.quantities["memory"]))

    # One byte for each entry lets the same graphs fit in this process.
    eager_stack = as_stack(
        np.concatenate([build_chunk(chunk_index) for chunk_index in range(CHUNK_COUNT)])
    )
    for actual, expected in zip(actual_results, compute_results(truth, eager_stack), strict=True):
        xr.testing.assert_equal(actual, expected)
    np.testing.assert_allclose(actual_results[1], eager_stack.mean("run"))
    print(
        f"{CHUNK_COUNT * RUNS_PER_CHUNK:,} graphs of 50 nodes ({lazy_stack.nbytes / 1e9:.1f} GB) "
        f"on {WORKER_COUNT} workers "
        f"of {MEMORY_LIMIT / 1e6:.0f} MB: made, scored and reduced in {elapsed:.1f} s, at most "
        f"{max(peaks.values()) / 1e6:.0f} MB a worker (sampled), the same numbers as in memory"
    )
