"""The detection of serial correlation, its variance inflation, and the folds that follow."""

import numpy as np
import pandas as pd
import pytest

from graph_accessor.observations.encoding import Observations
from graph_accessor.observations.folds import build_folds
from graph_accessor.observations.lagged_variable import LaggedVariable
from graph_accessor.observations.sampling_design import DesignOptions
from graph_accessor.observations.serial_correlation import (
    RowSequence,
    compute_autocorrelations,
    compute_variance_inflation,
    detect_serial_correlation,
    has_serial_correlation,
)
from tests.mechanisms.models import sample_autoregressive_noise, sample_collider_data

X, W, Y = map(LaggedVariable, "xwy")
COLLIDER_REGRESSIONS = [(X, []), (W, []), (Y, [X, W])]


def build_sequence(data, **options):
    design = Observations(data, [], design_options=DesignOptions(**options)).source_design
    return RowSequence.from_design(design, np.arange(len(data)))


def build_single_series(row_count):
    return build_sequence(pd.DataFrame(index=range(row_count)))


def test_compute_autocorrelations_pairs_rows_in_time_order_within_series():
    data = pd.DataFrame({"site": np.arange(400) // 200, "visit": np.arange(400) % 200})
    data["x"] = sample_autoregressive_noise(400, 1, seed=0)[:, 0]
    centered = data["x"] - data["x"].mean()
    expected = [
        (centered * centered.groupby(data["site"]).shift(lag)).sum() / (centered**2).sum()
        for lag in (1, 2, 3)
    ]
    shuffled = data.sample(frac=1, random_state=0)
    sequence = build_sequence(shuffled, groups="site", time="visit")
    actual = compute_autocorrelations(shuffled[["x"]].to_numpy(), sequence)
    assert actual[:3, 0].tolist() == pytest.approx(expected)


@pytest.mark.parametrize(("coefficient", "expected"), [(0, 0), (0.6, 1), (1, 1), (-0.6, 1)])
def test_detect_serial_correlation_of_autoregressive_columns(coefficient, expected):
    columns = sample_autoregressive_noise(300, 100, seed=0, coefficient=coefficient)
    assert detect_serial_correlation(columns, build_single_series(300)).mean() == expected


def test_compute_variance_inflation_matches_the_closed_form():
    columns = sample_autoregressive_noise(20_000, 6, seed=0)
    sequence = build_single_series(20_000)
    inflation = compute_variance_inflation(columns[:, :4], columns[:, 4:], sequence)
    assert inflation.factors.mean() == pytest.approx((1 + 0.81) / (1 - 0.81), rel=0.1)
    assert (inflation.degrees_of_freedom == int(0.4 * 20_000 ** (2 / 3))).all()


def test_compute_variance_inflation_is_one_unless_both_columns_are_correlated():
    white_noise = np.random.default_rng(1).normal(size=500)
    columns = np.column_stack([sample_autoregressive_noise(500, 1, seed=0), white_noise])
    inflation = compute_variance_inflation(columns, columns, build_single_series(500))
    assert (inflation.factors == 1).tolist() == [[False, True], [True, True]]
    assert np.isinf(inflation.degrees_of_freedom).tolist() == [[False, True], [True, True]]


@pytest.mark.parametrize("sort_key", ["x", "y", "unused", "is_high", ["is_high", "x"]])
@pytest.mark.parametrize("row_count", [100, 2000])
def test_has_serial_correlation_is_false_for_sorted_independent_rows(sort_key, row_count):
    for seed in range(5):
        data = sample_collider_data(lambda x, w, e: x + e, row_count, seed)
        data = data.eval("unused = y + w\nis_high = y > 1").sort_values(sort_key, kind="stable")
        observations = Observations(data.reset_index(drop=True), ["x", "w", "y", "is_high"])
        assert not has_serial_correlation(observations, COLLIDER_REGRESSIONS)


def test_has_serial_correlation_finds_small_noise_in_rows_that_are_sorted_by_a_node():
    data = sample_collider_data(lambda x, w, e: e, 300).assign(x=np.arange(300))
    data["y"] = data["x"] + data["w"] + sample_autoregressive_noise(300, 1, seed=1)[:, 0] / 100
    assert has_serial_correlation(Observations(data, data.columns), COLLIDER_REGRESSIONS)


@pytest.mark.parametrize("is_contiguous", [False, True])
def test_build_folds_splits_each_stratum(is_contiguous):
    data = pd.DataFrame({"site": np.arange(60) % 3})
    observations = Observations(data, [], design_options=DesignOptions("site"))
    folds = build_folds(5, observations, [], 0, [], is_contiguous=is_contiguous)
    assert [np.bincount(fold.test % 3).tolist() for fold in folds] == [[4, 4, 4]] * 5
    assert (folds[1].test.tolist() == list(range(12, 24))) == is_contiguous


def test_has_serial_correlation_is_false_for_rows_sorted_by_two_columns_with_few_values():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.integers(4, size=600), "w": rng.integers(5, size=600)})
    data["y"] = data["x"] + data["w"] + rng.normal(size=600)
    observations = Observations(data.sort_values(["x", "w"], ignore_index=True), "xwy")
    assert not has_serial_correlation(observations, [(X, []), (W, []), (Y, [X, W])])
