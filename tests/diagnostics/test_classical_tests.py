"""`falsify` with Fisher's z and the chi-square test, against closed forms and SciPy."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import graph_accessor as ga
from tests.diagnostics.models import (
    FORK_GRAPH,
    discretize_fork_data,
    sample_fork_panel,
    sample_fork_series,
)

CONTINUOUS_DATA = sample_fork_series(0, 0.15, rows=300, autocorrelation=0)


def compute_fisher_z_result(data, node, other, given):
    """Return |r| and the p-value, from the inverse of the covariance matrix."""
    complete = data[[node, other, *given]].dropna()
    precision = np.linalg.inv(complete.cov())
    correlation = abs(precision[0, 1]) / np.sqrt(precision[0, 0] * precision[1, 1])
    z_score = np.arctanh(correlation) * np.sqrt(len(complete) - len(given) - 3)
    return correlation, 2 * stats.norm.sf(z_score)


@pytest.mark.parametrize("missing_count", [0, 40])
def test_fisher_z_equals_closed_form(missing_count):
    data = 1e6 + CONTINUOUS_DATA * [1, 1e3, 1e-2, 1]
    data.loc[data.index < missing_count, "z"] = np.nan
    table = FORK_GRAPH.causal.falsify(data, test="fisher-z").table
    assert len(table) == 4
    for row in table.itertuples():
        expected = compute_fisher_z_result(data, row.node, row.other, row.given)
        assert (row.effect_size, row.p_value) == pytest.approx(expected, rel=1e-6)


def test_fisher_z_conditions_on_strata():
    data = sample_fork_panel(0, group_count=2, visit_count=100, group_name="site")
    table = FORK_GRAPH.causal.falsify(data, test="fisher-z", groups="site").table
    for row in table.itertuples():
        expected = compute_fisher_z_result(data, row.node, row.other, (*row.given, "site"))
        assert (row.effect_size, row.p_value) == pytest.approx(expected)


@pytest.mark.parametrize("formula", ["x = 0.1", "x = 3 * z + 1"])
def test_fisher_z_is_nan_when_conditioning_set_determines_a_column(formula):
    graph = ga.graph([("z", "x"), ("z", "y")])
    result = graph.causal.falsify(CONTINUOUS_DATA.eval(formula), test="fisher-z")
    assert result.verdict.startswith("Untestable")


@pytest.mark.parametrize(("class_count", "row_count"), [(2, 25), (2, 300), (4, 40), (4, 300)])
def test_chi_square_equals_scipy_summed_over_tables(class_count, row_count):
    codes = np.random.default_rng(0).integers(class_count, size=(row_count, 4))
    data = pd.DataFrame(codes, columns=list("zwxy"))
    graph = ga.graph([(cause, effect) for cause in "zw" for effect in "xy"] + [("z", "w")])
    tables = [
        stats.chi2_contingency(pd.crosstab(rows["x"], rows["y"]))
        for _, rows in data.groupby(["z", "w"])
    ]
    statistic = sum(table.statistic for table in tables)
    (row,) = graph.causal.falsify(data, test="chi-square", discrete=list(data)).table.itertuples()
    assert row.p_value == pytest.approx(
        stats.chi2.sf(statistic, sum(table.dof for table in tables))
    )
    assert row.effect_size == pytest.approx(np.sqrt(statistic / row_count / (class_count - 1)))


def test_fisher_z_raises_for_discrete_columns_and_accepts_both_hints():
    data = CONTINUOUS_DATA.eval("w = 1 * (w > 0)")
    with pytest.raises(ga.GraphError, match=r"discrete: 'w'\. Use test='gcm'.*column: False"):
        FORK_GRAPH.causal.falsify(data, test="fisher-z")
    for options in ({"test": "gcm"}, {"test": "fisher-z", "discrete": {"w": False}}):
        assert FORK_GRAPH.causal.falsify(data, **options).table["p_value"].count() == 4


def test_chi_square_raises_for_continuous_columns_and_accepts_the_hint():
    classes = discretize_fork_data(CONTINUOUS_DATA)
    data = classes.astype({"x": int})
    with pytest.raises(ga.GraphError, match=r"continuous: 'x'\..*discrete="):
        FORK_GRAPH.causal.falsify(data, test="chi-square")
    actual = FORK_GRAPH.causal.falsify(data, test="chi-square", discrete=["x"])
    assert actual.table.equals(FORK_GRAPH.causal.falsify(classes, test="chi-square").table)


def test_falsify_raises_for_unknown_test():
    with pytest.raises(ga.GraphError, match=r"fisher_z.*'fisher-z'"):
        FORK_GRAPH.causal.falsify(CONTINUOUS_DATA, test="fisher_z")
