"""The conversion between a matrix and its nonzero entries, which the benchmark stores."""

import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import graph_accessor as ga
from graph_accessor.labeled.matrix_entries import (
    edges_to_entries,
    edges_to_matrix,
    edges_to_stack,
    entries_to_edges,
    matrix_to_edges,
)

NODES = pd.Index(["a", "b", "c"])
MATRICES = {
    "empty": ga.graph([], nodes=NODES),
    "boolean": ga.graph([("a", "b")], nodes=NODES).astype(bool),
    "weights": ga.graph([("a", "b", 0.5), ("c", "b", -2.0)], nodes=NODES),
    "marks": ga.graph([("a", "b", "o->"), ("b", "c", "<->")], nodes=NODES),
    "weight_before_mark": pd.DataFrame(
        [["", 0.5, ""], ["", "", "o->"], ["", "<-o", ""]], NODES, NODES, dtype=object
    ),
    "scores": pd.DataFrame([[0, 0.9, np.nan], [0.2, 0, 0], [0.1, 0.3, 0]], NODES, NODES),
}


@pytest.mark.parametrize("name", MATRICES)
def test_edges_to_matrix_restores_matrix_after_json_round_trip(name):
    matrix = MATRICES[name]
    entries = json.loads(json.dumps(edges_to_entries(matrix_to_edges(matrix))))
    rebuilt = edges_to_matrix(entries_to_edges(*entries), NODES, max_lag=0)
    expected = matrix if matrix.to_numpy().dtype == object else matrix.astype(float)
    pd.testing.assert_frame_equal(rebuilt, expected, check_dtype=False)


@pytest.mark.parametrize("dtype", [bool, int, float])
def test_edges_to_entries_keeps_python_type(dtype):
    """The fingerprint of a user's problem hashes the repr of these values."""
    entries = edges_to_entries(matrix_to_edges(MATRICES["boolean"].astype(dtype)))
    assert repr(entries) == repr(([0], [0], [1], [dtype(1)]))


def test_edges_to_matrix_keeps_lags_above_max_lag():
    lagged = ga.random_dag(NODES, 12, lags=2, weight_range=(0.5, 2))
    edges = matrix_to_edges(lagged.transpose(..., "lag"))
    xr.testing.assert_identical(edges_to_matrix(edges, NODES, max_lag=0), lagged)


def test_edges_to_stack_is_evaluated_like_its_matrices():
    matrices = {name: matrix for name, matrix in MATRICES.items() if name != "scores"}
    graphs = [matrix_to_edges(matrix) for matrix in matrices.values()]
    stack = edges_to_stack(graphs, NODES, 0, list(matrices)).to_container()
    truth = ga.graph([("a", "b"), ("b", "c")])
    expected = {name: truth.causal.shd(matrix) for name, matrix in matrices.items()}
    assert truth.causal.shd(stack).to_series().to_dict() == expected
