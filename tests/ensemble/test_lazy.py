"""Ensemble methods on dask-backed stacks and on a dask cluster."""

import dask
import numpy as np
import pytest
import xarray as xr
from distributed import Client, LocalCluster
from joblib import parallel_config

import graph_accessor as ga
from tests.ensemble.stacks import LOOPBACK_CLUSTER_OPTIONS, draw_binary_stack, draw_mark_stack

REDUCTIONS = {
    "frequency": lambda runs: runs.causal.frequency("run"),
    "pooled": lambda runs: runs.causal.frequency(on="skeleton"),
    "consensus": lambda runs: runs.causal.consensus("run", acyclic=True),
    "weighted": lambda runs: runs.causal.consensus("run", run_weights=np.arange(20) / 7),
    "stability": lambda runs: runs.causal.stability("run"),
    "agreement": lambda runs: runs.causal.agreement("method"),
}


def fail_on_compute(*_, **__):
    """Act as a dask scheduler that must not be called."""
    raise AssertionError("the stack was computed")


@pytest.mark.parametrize("reduce_stack", REDUCTIONS.values(), ids=list(REDUCTIONS))
@pytest.mark.parametrize("draw_stack", [draw_binary_stack, draw_mark_stack])
def test_reduction_stays_lazy_and_matches_eager_result(reduce_stack, draw_stack):
    runs = ga.stack({"a": draw_stack(20, 6, 1), "b": draw_stack(20, 6, 2)}, "method")
    with dask.config.set(scheduler=fail_on_compute):
        lazy_result = reduce_stack(runs.chunk(method=1, run=7, cause=4))
    assert dask.is_dask_collection(lazy_result)
    computed = lazy_result.compute()
    xr.testing.assert_equal(computed, reduce_stack(runs))
    # `stability` returns a Dataset, which has no dtype.
    assert getattr(computed, "dtype", None) == getattr(lazy_result, "dtype", None)


def test_frequency_error_names_invalid_run_in_later_chunk():
    runs = draw_binary_stack(10, 4).astype(float)
    runs[7, 0, 1] = np.inf
    with pytest.raises(ga.GraphError, match="run=7"):
        runs.chunk(run=3).causal.frequency().compute()


def test_consensus_and_resample_run_on_dask_cluster():
    runs = draw_binary_stack(40, 5)
    data = ga.random_dag(4, 4).causal.sample(50)

    def discover_graph(sample):
        return sample.corr() > 0.5

    with (
        LocalCluster(n_workers=1, processes=False, **LOOPBACK_CLUSTER_OPTIONS) as cluster,
        Client(cluster),
    ):
        consensus = runs.chunk(run=9).causal.consensus().compute()
        with parallel_config("dask"):
            resampled = ga.resample(data, discover_graph, runs=6, n_jobs=-1)
    xr.testing.assert_equal(consensus, runs.causal.consensus())
    xr.testing.assert_equal(resampled, ga.resample(data, discover_graph, runs=6))
