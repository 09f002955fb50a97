"""`resample` and `incompatibility` on rows that have groups or a time axis."""

import numpy as np
import pandas as pd
import pytest

import graph_accessor as ga
from tests.observations.designs import LAGGED_CHAIN, sample_dated_series, sample_visits


def discover_lagged_links(sample):
    """Regress each column on the previous row, which ignores the index as PCMCI does."""
    values = sample.to_numpy(float)
    coefficients = np.linalg.lstsq(values[:-1], values[1:])[0]
    causes, effects = np.nonzero(np.abs(coefficients) > 0.3)
    links = {"cause": sample.columns[causes], "effect": sample.columns[effects], "lag": 1}
    return ga.from_edges(pd.DataFrame(links), nodes=list(sample.columns))


def collect_samples(data, function=ga.resample, **options):
    samples = []

    def record_sample(sample):
        samples.append(sample)
        return []

    function(data, record_sample, **options)
    return samples


SERIES = sample_dated_series()
VISITS = sample_visits(patient_count=60, missed_fraction=0)


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (SERIES, {}),
        (SERIES.set_index("observation_date"), {}),
        (SERIES.rename(columns={"observation_date": "date"}).astype({"date": str}), {}),
        (VISITS.set_index(["patient", "month"]), {}),
        (VISITS, {"time": "month"}),
        (VISITS.rename(columns={"month": "visit"}), {}),
        (VISITS.rename(columns={"month": "visit"}), {"scheme": "subsample"}),
    ],
)
def test_resample_finds_every_true_link_in_shuffled_rows(data, options):
    shuffled = data.sample(frac=1, random_state=0)
    runs = ga.resample(shuffled, discover_lagged_links, runs=4, **options)
    assert runs.indexes["cause"].tolist() == ["x", "y", "z"]
    assert (LAGGED_CHAIN.causal.shd(runs) == 0).all()


def test_resample_does_not_depend_on_row_order():
    for data, options in ((SERIES, {}), (VISITS, {"time": "month"})):
        (expected,) = collect_samples(data, runs=1, **options)
        (actual,) = collect_samples(data.sample(frac=1, random_state=0), runs=1, **options)
        pd.testing.assert_frame_equal(actual, expected)


def test_resample_starts_a_block_at_each_gap():
    data = SERIES[np.arange(len(SERIES)) % 7 != 3]
    (sample,) = collect_samples(data, runs=1)
    steps = sample.reset_index().groupby("block")["observation_date"].diff().dropna()
    assert len(steps) > len(data) / 2
    assert (steps == pd.Timedelta(days=1)).all()


@pytest.mark.parametrize(
    ("scheme", "expected_counts"),
    [("bootstrap", [100, 300]), ("subsample", [50, 150]), ("kfold", [75, 225])],
)
def test_resample_draws_rows_within_each_stratum(scheme, expected_counts):
    data = SERIES[["x", "y"]].assign(site=np.repeat(["a", "b"], [100, 300]))
    samples = collect_samples(data, groups="site", scheme=scheme, runs=4)
    for sample in samples:
        assert sample.groupby(level="site").size().tolist() == expected_counts
    assert len({sample["x"].sum() for sample in samples}) == 4


def test_resample_keeps_design_columns_as_variables_when_disabled():
    data = VISITS.rename(columns={"month": "visit"})
    (sample,) = collect_samples(data, runs=1, groups=False, time=False)
    assert sample.columns.equals(data.columns)


def test_resample_keeps_a_survival_time_as_a_variable():
    data = VISITS[["x", "y"]].assign(time=np.exp(VISITS["z"]))
    assert list(collect_samples(data, runs=1)[0]) == ["x", "y", "time"]

    grouped = data.assign(patient=VISITS["patient"])
    with pytest.raises(ga.SamplingDesignError, match="'time' could be a variable or the time"):
        collect_samples(grouped, runs=1)
    assert list(collect_samples(grouped, runs=1, time=False)[0]) == ["x", "y", "time"]
    assert list(collect_samples(grouped, runs=1, time="time")[0]) == ["x", "y"]


def test_resample_raises_when_no_variable_remains():
    with pytest.raises(ga.GraphError, match="a variable besides"):
        collect_samples(VISITS[["patient", "month"]], time="month")


def test_incompatibility_passes_variables_in_time_order():
    shuffled = VISITS.sample(frac=1, random_state=0)
    full, *subsets = collect_samples(shuffled, ga.incompatibility, subsets=2, time="month")
    expected = VISITS.set_index(["patient", "month"], append=True)
    pd.testing.assert_frame_equal(full, expected)
    for subset in subsets:
        pd.testing.assert_frame_equal(subset, expected[subset.columns])
