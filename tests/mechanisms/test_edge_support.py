"""The verdicts "supported", "not supported" and "unclear"."""

import numpy as np
import pytest
from scipy import stats

from graph_accessor.mechanisms.edge_support import classify_gains
from tests.mechanisms.models import compute_edge_supports, sample_collider_data


def compute_levels(data):
    return {cause: support.level for cause, support in compute_edge_supports(data).items()}


@pytest.mark.parametrize(
    ("edge_count", "degrees_of_freedom", "expected"),
    [(8, 1e5, "supported"), (9, 1e5, "unclear"), (1, 2, "unclear")],
)
def test_classify_gains_adjusts_for_edge_count_and_degrees_of_freedom(
    edge_count, degrees_of_freedom, expected
):
    # The first gain is 2.5 standard errors. Its one-sided p-value is 0.0062, which Holm's method
    # multiplies by the number of edges. With two degrees of freedom it is 0.065.
    gains = np.zeros(edge_count)
    gains[0] = 0.05
    standard_errors = np.full(edge_count, 0.02)
    ci_highs = gains + standard_errors * stats.t.ppf(0.975, degrees_of_freedom)
    assert classify_gains(gains, standard_errors, ci_highs, 0.01, alpha=0.05)[0] == expected


def test_classify_gains_handles_zero_and_nan_standard_error():
    values = np.array([0, np.nan])
    assert classify_gains(values, values, values, 0.01, alpha=0.05) == ["not supported", "unclear"]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("row_count", [200, 1000])
def test_true_parents_are_unclear_and_redundant_when_correlation_is_099(row_count, seed):
    data = sample_collider_data(lambda x, w, e: e, row_count, seed)
    supports = compute_edge_supports(data.eval("w = 0.99 * x + 0.141 * w\ny = x + w + 3 * y"))
    assert supports["x"] == ("unclear", (("w", 0),))
    assert supports["w"] == ("unclear", (("x", 0),))


def test_redundant_parents_are_not_supported_when_joint_gain_is_negligible():
    data = sample_collider_data(lambda x, w, e: e).eval("w = 0.99 * x + 0.141 * w")
    assert compute_levels(data) == {"x": "not supported", "w": "not supported"}


@pytest.mark.parametrize("constant", [0.1, "a"])
def test_edges_of_a_constant_column_are_unclear(constant):
    data = sample_collider_data(lambda x, w, e: x + e, 200)
    assert compute_levels(data.assign(w=constant)) == {"x": "supported", "w": "unclear"}
    assert compute_levels(data.assign(y=constant)) == {"x": "unclear", "w": "unclear"}


def test_edge_with_t_of_six_is_never_not_supported_when_another_parent_dominates():
    for seed in range(20):
        data = sample_collider_data(lambda x, w, e: 20 * x + 6 / 200**0.5 * w + e, 200, seed)
        assert compute_levels(data)["w"] != "not supported"
