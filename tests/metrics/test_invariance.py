"""Invariants of all metrics in the registry, such as independence of dtype and node order."""

import warnings

import dask
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import graph_accessor as ga
from graph_accessor.metrics.registry import METRIC_REGISTRY
from tests.graphs import (
    sample_dag,
    sample_marked_graph,
    shuffle_axes,
    to_data_array,
    to_labeled_frame,
)

ALL_METRICS = [
    f"{view}_{definition.name}" if view else definition.name
    for definition in METRIC_REGISTRY.values()
    for view in definition.views or [""]
]
VALUE_METRICS = tuple(
    name for name, definition in METRIC_REGISTRY.items() if definition.uses_edge_values
)
STRUCTURAL_METRICS = [
    name for name in ALL_METRICS if not name.endswith(VALUE_METRICS) and "signs" not in name
]
RATE_METRICS = ("precision", "recall", "f1", "tpr", "fpr", "fdr", "auroc")

pytestmark = pytest.mark.filterwarnings("ignore::graph_accessor.GraphWarning")


def evaluate_to_array(truth, estimate, metrics=ALL_METRICS):
    result = truth.causal.evaluate(estimate, metrics)
    return result.to_dataarray().to_numpy() if isinstance(result, xr.Dataset) else result.to_numpy()


def iter_graph_pairs(rng, repeat_count):
    """Yield (truth, estimate): two DAGs, a DAG and a CPDAG, and a CPDAG and any 0/1 matrix."""
    for _ in range(repeat_count):
        truth = sample_dag(rng, 7)
        estimate = sample_dag(rng, 7)
        yield truth, estimate
        yield truth, estimate.causal.cpdag()
        yield truth.causal.cpdag(), to_labeled_frame((rng.random((7, 7)) < 0.3).astype(np.int8))


def to_mark_frame(graph):
    """Return a 0/1 matrix as the equivalent matrix of marks."""
    adjacency = graph.to_numpy()
    return to_labeled_frame(
        np.array(["", "-->", "<--", "---"], object)[adjacency + 2 * adjacency.T]
    )


def raise_on_compute(*args, **kwargs):
    """Act as a dask scheduler that fails the test if anything is computed."""
    raise AssertionError("a dask array was computed")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_all_metrics_are_defined_for_two_dags():
    truth = ga.graph([("a", "c", 2), ("b", "c", -1), ("c", "d", 1)])
    assert np.isfinite(evaluate_to_array(truth, truth.T)).all()


def test_metrics_ignore_order_of_rows_and_columns(rng):
    for truth, numeric_estimate in iter_graph_pairs(rng, 4):
        for estimate in (numeric_estimate, sample_marked_graph(rng, 7)):
            actual = evaluate_to_array(shuffle_axes(rng, truth), shuffle_axes(rng, estimate))
            np.testing.assert_allclose(actual, evaluate_to_array(truth, estimate))


@pytest.mark.parametrize(
    "dtype",
    [
        bool,
        np.uint8,
        np.float16,
        np.float32,
        object,
        str,
        "category",
        "Int64",
        "boolean",
        "Float32",
        "int8[pyarrow]",
        "double[pyarrow]",
        pd.SparseDtype(float, 0.0),
    ],
    ids=str,
)
def test_metrics_ignore_dtype(rng, dtype):
    for truth, estimate in iter_graph_pairs(rng, 1):
        actual = evaluate_to_array(truth.astype(dtype), estimate.astype(dtype))
        np.testing.assert_allclose(actual, evaluate_to_array(truth, estimate))


def test_structural_metrics_ignore_sign_and_magnitude_of_weights(rng):
    for truth, estimate in iter_graph_pairs(rng, 3):
        weights = rng.normal(size=(7, 7)) * 10.0 ** rng.integers(-200, 200, (7, 7))
        # Symmetric weights keep two-way pairs undirected.
        weights = np.triu(weights) + np.triu(weights, 1).T
        actual = evaluate_to_array(truth * weights, estimate * -weights, STRUCTURAL_METRICS)
        np.testing.assert_allclose(actual, evaluate_to_array(truth, estimate, STRUCTURAL_METRICS))


@pytest.mark.parametrize("dtype", [object, "string", "string[pyarrow]", "category"])
def test_metrics_are_equal_for_numbers_and_marks(rng, dtype):
    for truth, estimate in iter_graph_pairs(rng, 2):
        expected = evaluate_to_array(truth, estimate)
        true_marks = to_mark_frame(truth).astype(dtype)
        estimated_marks = to_mark_frame(estimate)
        np.testing.assert_allclose(evaluate_to_array(true_marks, estimated_marks), expected)
        upper_triangle = estimated_marks.where(~np.tri(7, k=-1, dtype=bool)).astype(dtype)
        np.testing.assert_allclose(evaluate_to_array(truth, upper_triangle), expected)


def test_metrics_ignore_container(rng):
    for truth, estimate in iter_graph_pairs(rng, 2):
        expected = evaluate_to_array(truth, estimate)
        for container in (
            to_data_array(estimate),
            to_data_array(estimate).T,
            to_data_array(estimate).rename(cause="from", effect="to").chunk(3),
            xr.DataArray(estimate),
            estimate.T.rename_axis(index="effect", columns="cause"),
        ):
            np.testing.assert_allclose(evaluate_to_array(truth, container), expected)
        np.testing.assert_allclose(evaluate_to_array(to_data_array(truth), estimate), expected)
        np.testing.assert_allclose(evaluate_to_array(truth, {"one": estimate})[0], expected)


def test_metrics_match_integer_index_with_string_columns(rng):
    truth = sample_dag(rng, 7)
    estimate = sample_dag(rng, 7)
    numbered_truth = pd.DataFrame(truth.to_numpy(), range(7), list("0123456"))
    numbered_estimate = pd.DataFrame(estimate.to_numpy(), range(7), list("0123456"))
    actual = evaluate_to_array(numbered_truth, numbered_estimate.iloc[::-1])
    np.testing.assert_allclose(actual, evaluate_to_array(truth, estimate))


@pytest.mark.parametrize("has_marks", [False, True])
@pytest.mark.parametrize("chunks", [None, {"seed": 2}, {"method": 2, "cause": 3, "effect": 4}])
def test_metrics_of_stack_equal_those_of_its_graphs(chunks, has_marks):
    rng = np.random.default_rng(1)
    truths = [sample_dag(rng, 7) for _ in range(3)]
    runs_by_method = {
        "dag": [sample_dag(rng, 7) for _ in truths],
        "cpdag": [sample_dag(rng, 7).causal.cpdag() for _ in truths],
        "scores": [to_labeled_frame(rng.random((7, 7))) for _ in truths],
        "cyclic": [to_labeled_frame((rng.random((7, 7)) < 0.4).astype(int)) for _ in truths],
        "failed": [to_labeled_frame(np.full((7, 7), np.nan)) for _ in truths],
    }
    if has_marks:
        runs_by_method["marks"] = [sample_marked_graph(rng, 7) for _ in truths]
    stack_by_method = {method: ga.stack(runs, "seed") for method, runs in runs_by_method.items()}
    stack = ga.stack(stack_by_method, "method")
    stack = stack.isel(seed=[2, 0, 1]).transpose("effect", "seed", "cause", "method")
    with dask.config.set(scheduler=raise_on_compute):
        if chunks:
            stack = stack.chunk(chunks)
        result = ga.stack(truths, "seed").causal.evaluate(stack, ALL_METRICS)
    assert bool(result.chunks) == bool(chunks)
    result = result.compute().to_dataarray()
    for seed, truth in enumerate(truths):
        estimates = {method: runs[seed] for method, runs in runs_by_method.items()}
        actual = result.sel(seed=seed).transpose("method", ...)
        np.testing.assert_allclose(actual, evaluate_to_array(truth, estimates))
    assert result.sel({"method": "failed"}).isnull().all()


def test_metrics_ignore_splitting_of_stack_into_chunks(monkeypatch):
    # A chunk holds 20 of the 50 graphs.
    monkeypatch.setattr("graph_accessor.labeled.apply.MAX_CHUNK_ENTRIES", 20 * 7 * 7)
    rng = np.random.default_rng(2)
    truth = sample_dag(rng, 7)
    runs = {i: to_labeled_frame((rng.random((7, 7)) < 0.15).astype(int)) for i in range(50)}
    metrics = ["f1", "shd", "sid", "ancestor_aid", "cpdag_shd"]
    expected = evaluate_to_array(truth, runs, metrics)
    assert 0 < np.isnan(expected[:, metrics.index("sid")]).sum() < 50
    np.testing.assert_allclose(evaluate_to_array(truth, ga.stack(runs), metrics).T, expected)


def test_rates_are_in_unit_interval_and_inputs_are_unchanged():
    rng = np.random.default_rng(3)
    metrics = [name for name in ALL_METRICS if name.endswith(RATE_METRICS)]
    for density in (0, 0.2, 0.6, 1):
        truth = sample_marked_graph(rng, 6, density=density)
        estimate = sample_marked_graph(rng, 6)
        original_truth = truth.copy()
        original_estimate = estimate.copy()
        rates = evaluate_to_array(truth, estimate, metrics)
        assert 0 <= np.nanmin(rates) <= np.nanmax(rates) <= 1
        assert truth.equals(original_truth)
        assert estimate.equals(original_estimate)


def test_methods_neither_modify_nor_alias_input():
    rng = np.random.default_rng(4)
    truth = to_data_array(sample_dag(rng, 6) * 0.5)
    estimate = to_data_array(sample_dag(rng, 6) * -2.0)
    expected = evaluate_to_array(truth.copy(), estimate.copy())
    truth.values.flags.writeable = False
    estimate.values.flags.writeable = False
    np.testing.assert_array_equal(evaluate_to_array(truth, estimate), expected)
    for method_name in ("skeleton", "reverse", "cpdag", "dag", "acyclic", "collapse_lags"):
        result = getattr(truth.causal, method_name)()
        assert not np.shares_memory(result.values, truth.values)


def test_metric_methods_agree_with_evaluate(rng):
    truth = sample_dag(rng, 7)
    estimate = sample_dag(rng, 7)
    metrics_without_method = {"tp", "fp", "fn", "tn", "missing", "extra", "misoriented"}
    metrics_without_method |= {
        name for name in METRIC_REGISTRY if name.endswith(("ratio", "auprc", "aupr"))
    }
    with warnings.catch_warnings(action="error"):
        expected = truth.causal.evaluate(estimate, METRIC_REGISTRY)
    sid_lower, sid_upper = truth.causal.sid_bounds(estimate)
    actual = {"sid_lower": sid_lower, "sid_upper": sid_upper}
    for kind in ("parent", "ancestor", "oset"):
        actual[f"{kind}_aid"] = truth.causal.aid(estimate, kind=kind)
    for kind in ("parent", "ancestor"):
        distance = truth.causal.separation_distance(estimate, kind=kind)
        actual[f"{kind}_separation_distance"] = distance
    for name in METRIC_REGISTRY.keys() - actual.keys() - metrics_without_method:
        actual[name] = getattr(truth.causal, name)(estimate)
    for name, value in actual.items():
        assert value == expected[name]
        assert type(value) is (int if METRIC_REGISTRY[name].is_count else float)
