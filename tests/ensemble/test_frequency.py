"""Edge frequencies over the runs of a stack."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import graph_accessor as ga
from tests.ensemble.stacks import as_stack, draw_binary_stack, read_sachs_runs


@pytest.mark.parametrize("seed", range(3))
def test_frequency_equals_mean_of_edge_masks(seed):
    runs = draw_binary_stack(37, 6, seed)
    has_arc = runs.to_numpy() != 0
    has_opposite_arc = has_arc.swapaxes(1, 2)
    mask_by_view = {
        "directed": has_arc & ~has_opposite_arc,
        "skeleton": has_arc | has_opposite_arc,
        "arcs": has_arc,
    }
    for view, mask in mask_by_view.items():
        np.testing.assert_allclose(runs.causal.frequency("run", on=view), mask.mean(axis=0))


@pytest.mark.parametrize("scale", [True, 1, -0.5])
def test_frequency_table_of_large_stack_matches_small_chunks(scale):
    """A large batch is counted by the dense kernel, and a small chunk from its edge list."""
    runs = as_stack(np.random.default_rng(0).random((203, 5, 5)) < 0.3) * scale
    with_missing_runs = runs.where(runs["run"] % 9 > 0).isel(effect=[3, 0, 4, 1, 2])
    for stack in (runs, with_missing_runs):
        expected = stack.chunk(run=30).causal.frequency_table()
        pd.testing.assert_frame_equal(stack.causal.frequency_table(), expected)
    with pytest.raises(ga.GraphError, match="cannot be counted"):
        (runs * np.arange(1, 6)).causal.frequency()


def test_frequency_pools_several_dims():
    runs = read_sachs_runs()
    pooled = runs.causal.frequency(["method", "run"])
    xr.testing.assert_allclose(pooled, runs.causal.frequency("run").mean("method"))
    xr.testing.assert_equal(pooled, runs.causal.frequency())
