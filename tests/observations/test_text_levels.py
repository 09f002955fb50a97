"""Levels of a text column that differ only in spelling."""

import unicodedata

import numpy as np
import pandas as pd
import pytest

import graph_accessor as ga

GRAPH = ga.graph([("diet", "weight")])
COMPOSED = "végan"
DECOMPOSED = unicodedata.normalize("NFD", COMPOSED)


def build_data(levels, dtype="str"):
    """Return rows in which the first of three `levels` adds 3 to the weight."""
    codes = np.arange(90) % 3
    weight = 3 * (codes == 0) + np.random.default_rng(0).normal(size=90)
    return pd.DataFrame({"diet": pd.Series(np.take(levels, codes), dtype=dtype), "weight": weight})


def fit_likelihood_gain(data, new=None):
    return GRAPH.causal.fit(data).compare({"same": GRAPH}, new=new)["likelihood_gain"].tolist()


@pytest.mark.parametrize("dtype", ["str", object, "category"])
def test_fit_merges_levels_that_differ_in_unicode_form(dtype):
    data = build_data(["meat", COMPOSED, DECOMPOSED], dtype)
    fitted = GRAPH.causal.fit(data)
    assert set(fitted.simulate(100)["diet"]) == {"meat", COMPOSED}
    assert fit_likelihood_gain(data) == fit_likelihood_gain(
        build_data(["meat", COMPOSED, COMPOSED])
    )
    assert data["diet"].nunique() == 3


@pytest.mark.parametrize("dtype", ["str", "category"])
@pytest.mark.parametrize(
    ("fitted_level", "new_level"), [(COMPOSED, DECOMPOSED), (DECOMPOSED, COMPOSED)]
)
def test_compare_matches_new_levels_by_unicode_form(fitted_level, new_level, dtype):
    data = build_data(["meat", fitted_level, "fish"])
    new = build_data(["meat", new_level, "fish"], dtype)
    assert fit_likelihood_gain(data, new) == fit_likelihood_gain(data, data)


@pytest.mark.parametrize("variant", ["VÉGAN", f" {COMPOSED}", f"{DECOMPOSED}\xa0"])
def test_fit_rejects_levels_that_differ_in_case_or_spaces(variant):
    data = build_data(["meat", COMPOSED, variant])
    with pytest.raises(ga.GraphError, match=r"column 'diet'.*letter case or outer spaces"):
        GRAPH.causal.fit(data)
    merged = data.assign(diet=data["diet"].str.strip().str.casefold())
    assert GRAPH.causal.fit(merged).simulate(100)["diet"].nunique() == 2
    assert GRAPH.causal.fit(data.astype({"diet": "category"})).simulate(100)["diet"].nunique() == 3
    with pytest.raises(ga.GraphError, match="in the new rows"):
        fit_likelihood_gain(merged, data)
