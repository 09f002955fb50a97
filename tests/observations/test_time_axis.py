"""The keywords `time` and `time_step`, and the time axes that are read without them."""

import pickle

import numpy as np
import pandas as pd
import pytest

import graph_accessor as ga
from tests.mechanisms.models import build_lagged_graph
from tests.observations.designs import (
    CHAIN_SLOPE,
    LAGGED_CHAIN,
    sample_dated_series,
    sample_jittered_visits,
    sample_panel,
    sample_visits,
)

STATIC_GRAPH = ga.graph([("x", "y")])
VISITS = sample_visits()


def fit_chain(data, **options):
    return LAGGED_CHAIN.causal.fit(data, model="linear", **options)


def count_pairs(data, **options):
    return fit_chain(data, **options).cross_validate().loc["y", "rows"]


def estimate_slope(data, **options):
    return fit_chain(data, **options).edge_strength("x", "y").marginal_effect


def count_falsified(sample_data, **options):
    results = (
        LAGGED_CHAIN.causal.falsify(sample_data(seed=seed), permutations=0, n_jobs=1, **options)
        for seed in range(10)
    )
    return sum(result.falsified for result in results)


def test_falsify_keeps_the_true_graph_on_visits_with_gaps():
    with pytest.raises(ga.SamplingDesignError, match=r"could be 'month'.*time="):
        LAGGED_CHAIN.causal.falsify(VISITS, groups="patient")
    assert count_falsified(sample_visits, groups="patient", time="month") <= 1
    assert LAGGED_CHAIN.causal.falsify(VISITS, time=False).falsified


def test_falsify_keeps_the_true_graph_on_irregular_visits():
    with pytest.raises(ga.SamplingDesignError, match="time_step="):
        LAGGED_CHAIN.causal.falsify(sample_jittered_visits())
    assert count_falsified(sample_jittered_visits, time_step="182D") <= 1
    assert LAGGED_CHAIN.causal.falsify(sample_jittered_visits(), time_step="row").falsified


def test_year_and_month_combine_into_a_date():
    dates = pd.date_range("1950", periods=70 * 12, freq="MS")
    data = sample_panel(1, len(dates)).assign(year=dates.year, month=dates.month)
    winters = data[data["month"].isin([12, 1, 2])]
    assert count_pairs(winters) == 139
    assert count_pairs(winters, time=["year", "month"]) == 139
    assert count_pairs(winters.set_index(["year", "month"])) == 139
    assert count_pairs(winters.set_index("year")) == 139


@pytest.mark.parametrize(
    ("frequency", "names"), [("QS", ["year", "quarter"]), ("D", ["year", "month", "day"])]
)
def test_other_calendar_parts_combine_into_a_date(frequency, names):
    dates = pd.date_range("2019-10-01", periods=120, freq=frequency)
    data = sample_panel(1, 120).assign(**{name: getattr(dates, name) for name in names})
    assert count_pairs(data.drop(index=50)) == 117


@pytest.mark.parametrize("name", ["date", "observation_date"])
def test_a_date_takes_precedence_over_its_parts(name):
    data = sample_dated_series().rename(columns={"observation_date": name})
    data["month"] = data[name].dt.month
    assert count_pairs(data) == 399
    assert count_pairs(data.assign(year=data[name].dt.year)) == 399


def test_slope_is_right_when_the_newest_row_is_first():
    data = sample_dated_series(2000)[::-1].reset_index(drop=True)
    assert estimate_slope(data) == pytest.approx(CHAIN_SLOPE, abs=0.04)


def test_lags_count_the_last_of_nested_times():
    levels = [range(20), range(1, 8), range(1, 7)]
    index = pd.MultiIndex.from_product(levels, names=["id", "day", "prompt"])
    data = sample_panel(20 * 7, 6).set_axis(index).sample(frac=1, random_state=0)
    with pytest.raises(ga.SamplingDesignError, match=r"time=\['day', 'prompt'\]"):
        fit_chain(data)
    assert estimate_slope(data, time=["day", "prompt"]) == pytest.approx(CHAIN_SLOPE, abs=0.06)
    assert count_pairs(data, time=["day", "prompt"]) == 20 * 7 * 5


@pytest.mark.parametrize("lag", [1, 2, 5])
def test_lagged_rows_match_a_brute_force_search(lag):
    rng = np.random.default_rng(lag)
    patients = rng.integers(6, size=200)
    times = rng.uniform(0, 100, size=200)
    times[:10] = np.nan
    data = sample_panel(1, 200).assign(patient=patients, age=times)
    design = STATIC_GRAPH.causal.fit(data, time="age", time_step=2.5).design

    errors = np.abs((times[:, None] - times) / 2.5 - lag)
    errors[(patients[:, None] != patients) | np.isnan(errors)] = np.inf
    expected = np.where(errors.min(axis=1) < 0.5, errors.argmin(axis=1), -1)
    assert (expected >= 0).sum() > 50
    assert design.get_lagged_row_indices(lag).tolist() == expected.tolist()


@pytest.mark.parametrize(
    "time_step",
    [
        "6MS",
        "6ME",
        "2QS",
        "26W",
        pd.DateOffset(months=6),
        pd.Timedelta(days=183),
        np.timedelta64(182, "D"),
    ],
)
def test_time_step_accepts_each_form_of_offset(time_step):
    dates = pd.Timestamp("2015-01-01") + pd.to_timedelta(VISITS["month"] * 30.4, unit="D")
    data = VISITS.assign(month=dates)
    assert count_pairs(data, time_step=time_step) == count_pairs(VISITS, time="month")


def test_ambiguous_date_strings_raise():
    dates = pd.date_range("2000", periods=60, freq="MS")
    data = sample_panel(1, 60).assign(date=dates.strftime("%d/%m/%Y"))
    with pytest.raises(ga.SamplingDesignError, match=r"pd\.to_datetime"):
        fit_chain(data)
    assert count_pairs(data.assign(date=pd.to_datetime(data["date"], dayfirst=True))) == 59
    assert count_pairs(data, time_step="row") == 59


def test_text_labels_with_gaps_need_an_order():
    labels = "M" + VISITS["month"].astype(str)
    data = VISITS.drop(columns="month").assign(visit=labels)
    with pytest.raises(ga.SamplingDesignError, match="ordered categorical"):
        fit_chain(data)
    data["visit"] = pd.Categorical(labels, [f"M{6 * i}" for i in range(10)], ordered=True)
    assert count_pairs(data) == count_pairs(VISITS, time="month")


def test_one_early_visit_does_not_define_the_time_step():
    data = VISITS.copy()
    data.loc[1, "month"] = data.loc[0, "month"] + 1
    with pytest.raises(ga.SamplingDesignError, match="time_step="):
        fit_chain(data, time="month")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": "monht"}, "time= names no column.*did you mean 'month'"),
        ({"time": []}, "time must be the name"),
        ({"time": True}, "time must be the name"),
        ({"time": VISITS["month"]}, "time must be the name"),
        ({"time": "month", "time_step": 0}, "time_step must be a positive"),
        ({"time": "month", "time_step": True}, "time_step must be a positive"),
        ({"time": "month", "time_step": "half a year"}, "time_step must be a positive"),
        ({"time": "month", "time_step": "-7D"}, "time_step must be a positive"),
        ({"time": "month", "time_step": "6MS"}, "must be a number, since 'month'"),
        ({"time": "day_of_visit", "time_step": 6}, "must be a pandas offset"),
        ({"time": False, "time_step": 6}, "requires a time axis"),
    ],
)
def test_invalid_time_option_raises(options, message):
    data = VISITS.assign(day_of_visit=pd.to_datetime(VISITS["month"], unit="D"))
    with pytest.raises(ga.GraphError, match=message):
        STATIC_GRAPH.causal.fit(data, **options)


@pytest.mark.parametrize(
    ("data", "options", "expected"),
    [
        (VISITS, {}, "{:,} rows; 150 groups ('patient')"),
        (VISITS, {"groups": False}, "{:,} rows"),
        (VISITS, {"time": "month"}, "{:,} rows; 150 groups ('patient'); time 'month', step 6"),
        (VISITS, {"groups": False, "time": "month"}, "{:,} rows; time 'month'"),
        (VISITS.eval("patient = patient % 3"), {}, "{:,} rows; 3 strata ('patient')"),
        (
            VISITS.eval("site = patient % 2"),
            {"groups": "site"},
            "{:,} rows; 2 strata ('site'); 150 series",
        ),
        (sample_jittered_visits(40), {"groups": False}, "{:,} rows; time 'date'"),
        (sample_dated_series(), {}, "{:,} rows; time 'observation_date', step 1 day"),
        (sample_dated_series().assign(id=range(400)), {"time": False}, "{:,} rows"),
    ],
)
def test_design_without_lags_prints_what_it_used(data, options, expected):
    design = pickle.loads(pickle.dumps(STATIC_GRAPH.causal.fit(data, **options).design))
    assert isinstance(design, ga.SamplingDesign)
    assert str(design) == expected.format(len(data))


def test_fitted_prints_the_rows_that_have_a_past():
    pair_count = (VISITS.groupby("patient")["month"].diff() == 6).sum()
    expected = (
        f"{pair_count:,} of {len(VISITS):,} rows; 150 groups ('patient'); time 'month', step 6"
    )
    assert expected in repr(fit_chain(VISITS, time="month"))
    assert "49 of 50 rows; lags follow row order" in repr(fit_chain(sample_panel(1, 50)))


def test_few_groups_are_strata():
    design = STATIC_GRAPH.causal.fit(VISITS, groups=VISITS["patient"].to_numpy() % 4).design
    assert design.group_codes is None
    assert design.stratum_codes.tolist() == (VISITS["patient"] % 4).tolist()


def test_compare_applies_the_fitted_time_axis_to_new_rows():
    graphs = {"true": LAGGED_CHAIN, "wrong": build_lagged_graph(("y", "x", 1), ("z", "y", 1))}
    fitted = fit_chain(VISITS, time="month")
    new = sample_visits(seed=1)
    expected_count = (new.groupby("patient")["month"].diff() == 6).sum()
    table = fitted.compare(graphs, new=new)
    assert table["rows"].tolist() == [expected_count] * 2
    assert table["likelihood_gain"].idxmax() == "true"

    in_years = new.assign(age=new["month"] / 12).drop(columns="month")
    pd.testing.assert_frame_equal(fitted.compare(graphs, new=in_years, time="age"), table)
    with pytest.raises(ga.GraphError, match="time= names no column"):
        fitted.compare(graphs, new=in_years)


def test_compare_raises_for_a_lagged_candidate_when_time_is_ambiguous():
    fitted = ga.graph([("x", "y"), ("y", "z")]).causal.fit(VISITS, model="linear")
    with pytest.raises(ga.SamplingDesignError, match="could be 'month'"):
        fitted.compare({"lagged": LAGGED_CHAIN})
