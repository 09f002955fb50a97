"""Lags follow each series through time, for every supported layout of the data."""

import numpy as np
import pandas as pd
import pytest

import graph_accessor as ga
from tests.mechanisms.models import COLLIDER_GRAPH, build_lagged_graph, sample_grouped_data

GRAPH = build_lagged_graph(("x", "y", 1))


def build_panel(subject_count=12, year_count=10):
    """Return a panel in which y is exactly the previous year's x, so one wrong lag lowers R²."""
    index = pd.MultiIndex.from_product(
        [range(subject_count), range(2001, 2001 + year_count)], names=["subject", "year"]
    )
    x = pd.Series(np.random.default_rng(0).normal(size=len(index)), index)
    return pd.DataFrame({"x": x, "y": x.groupby("subject").shift(fill_value=9.0)})


def cross_validate_child(data, **options):
    return GRAPH.causal.fit(data, model="linear", **options).cross_validate().loc["y"]


def assert_exact_fit(data, row_count, **options):
    node_fit = cross_validate_child(data, **options)
    assert node_fit[["r2", "rows"]].tolist() == pytest.approx([1, row_count])


PANEL = build_panel()
DATED_PANEL = PANEL.rename(lambda year: pd.Timestamp(year, 1, 1), level="year")
NUMBERED_PANEL = PANEL.rename(lambda year: year - 2000, level="year")
SINGLE_SERIES = build_panel(subject_count=1, year_count=60).droplevel("subject")
DECREASING_DATES = [f"31/01/{year}" for year in SINGLE_SERIES.index[::-1]]


@pytest.mark.parametrize(
    "data",
    [
        PANEL,
        PANEL[::-1],
        PANEL.sample(frac=1, random_state=0).reset_index(),
        PANEL.swaplevel().sort_index(),
        DATED_PANEL.rename_axis(["firm", "when"]),
        NUMBERED_PANEL.rename_axis(["id", "visit_no"]),
        PANEL[::-1].rename(lambda year: f"{year}Q1", level="year"),
        PANEL.rename(lambda year: f"V{year}", level="year").rename_axis(["id", "visit"]),
        PANEL.rename(str, level="subject").rename_axis(["firm", "year"]).swaplevel(),
        PANEL.reset_index("year"),
        PANEL.droplevel("year"),
        PANEL.reset_index(),
        PANEL.reset_index().drop(columns="year"),
        PANEL.rename_axis(["time_zone", "year"]),
        pd.concat({key: rows.reset_index(drop=True) for key, rows in PANEL.groupby("subject")}),
    ],
)
def test_lags_stay_within_each_subject(data):
    assert_exact_fit(data, 12 * 9)


def test_lags_stay_within_each_subject_when_groups_are_coarser():
    assert_exact_fit(PANEL, 12 * 9, groups=PANEL.index.get_level_values("subject") // 2)


def test_lags_stay_within_each_subject_when_subjects_are_fewer_than_folds():
    assert_exact_fit(build_panel(subject_count=2, year_count=30), 2 * 29)


def test_fit_infers_groups_from_a_panel_index_without_lags():
    data = sample_grouped_data().assign(visit=np.tile(range(20), 30))
    expected = COLLIDER_GRAPH.causal.fit(data, model="linear", groups="subject").edge_strength()
    panel = data.set_index(["subject", "visit"])
    assert COLLIDER_GRAPH.causal.fit(panel, model="linear").edge_strength().equals(expected)


@pytest.mark.parametrize(
    ("data", "message", "options"),
    [
        (PANEL.rename_axis(["firm", "year"]).reset_index(), "'year' repeats", {"groups": "firm"}),
        (
            PANEL.rename_axis(["firm", "year"]).swaplevel(),
            "'firm' could identify the series",
            {"groups": "firm"},
        ),
        (
            NUMBERED_PANEL.rename(str, level="subject").rename_axis(["land", "runde"]),
            "could be 'runde'.*time=",
            {"time": "runde"},
        ),
        (NUMBERED_PANEL.rename_axis(["a", "b"]), "could be 'a', 'b'", {"time": "b"}),
        (
            PANEL.reset_index().assign(visit=np.tile(range(10), 12)),
            "'year', 'visit' do not combine",
            {"time": "visit"},
        ),
        (
            NUMBERED_PANEL.reset_index(names=["id", "visit"]).eval("month = 6 * visit"),
            "'visit', 'month' do not combine",
            {"time": "month"},
        ),
        (
            PANEL.reset_index().eval("id = year % 7"),
            "'subject', 'id' could identify the subjects",
            {"groups": "subject"},
        ),
    ],
)
def test_fit_raises_with_a_working_hint_when_design_is_ambiguous(data, message, options):
    with pytest.raises(ga.GraphError, match=message):
        cross_validate_child(data)
    assert_exact_fit(data, 12 * 9, **options)


@pytest.mark.parametrize(
    "data",
    [
        PANEL.swaplevel().rename_axis([None, None]),
        PANEL.swaplevel().sort_index().rename_axis([None, None]),
        PANEL[::-1].rename(lambda key: key % 100).rename_axis([None, None]),
        SINGLE_SERIES[::-1].rename_axis(None),
    ],
)
def test_fit_raises_when_an_unnamed_index_level_could_be_time(data):
    with pytest.raises(ga.GraphError, match=r"could be index level.*rename_axis"):
        cross_validate_child(data)


def test_lags_follow_time_when_rows_are_reversed():
    assert_exact_fit(SINGLE_SERIES[::-1], 59)
    assert_exact_fit(SINGLE_SERIES[::-1].assign(Date=DECREASING_DATES).reset_index(drop=True), 59)


@pytest.mark.parametrize(
    "index",
    [
        SINGLE_SERIES.index,
        pd.date_range("2020", periods=60, freq="ME"),
        pd.bdate_range("2020", periods=60),
        pd.period_range("2020", periods=60, freq="Q"),
        pd.date_range("2020-03-28", periods=60, freq="h", tz="Europe/Paris"),
        pd.timedelta_range(0, periods=60, freq="ms"),
    ],
)
def test_lags_do_not_cross_a_missing_time_step(index):
    data = SINGLE_SERIES.set_axis(index)
    assert_exact_fit(data, 59)
    # Three rows are dropped, and the row after each of the two gaps has no predecessor.
    assert_exact_fit(data.drop(index[[10, 30, 31]]), 59 - 3 - 2)


@pytest.mark.parametrize(
    ("index", "options"),
    [
        (pd.RangeIndex(60)[::-1], {"time": False}),
        (
            pd.MultiIndex.from_product([range(2001, 2006), range(1, 13)], names=["year", "month"]),
            {},
        ),
        (
            pd.Index(np.random.default_rng(0).exponential(size=60).cumsum(), name="time"),
            {"time_step": "row"},
        ),
    ],
)
def test_lags_join_consecutive_rows(index, options):
    assert_exact_fit(SINGLE_SERIES.set_axis(index), 59, **options)
    assert_exact_fit(SINGLE_SERIES.set_axis(index).reset_index(), 59, **options)
