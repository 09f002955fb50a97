"""Treatments with several levels, and integers that may be amounts or codes."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import graph_accessor as ga

GRAPH = ga.graph([("z", "t"), ("z", "y"), ("t", "y")])
OPTIONS = {"model": "linear", "cv": 2, "n_jobs": 1}


def sample_four_drugs(row_count=3000):
    """Drugs 2 and 3 add 5, and drug 2 also adds 2z. Drugs 3 and 4 are given at a high z."""
    rng = np.random.default_rng(0)
    z, noise = rng.normal(size=(2, row_count))
    probabilities = softmax(np.outer(z, [0, 0, 0.8, 0.8]), axis=1)
    t = 1 + (rng.random((row_count, 1)) > probabilities.cumsum(axis=1)).sum(axis=1)
    return pd.DataFrame(
        {"z": z, "t": t, "y": 5 * np.isin(t, [2, 3]) + (t == 2) * 2 * z + z + noise}
    )


DATA = sample_four_drugs()


@pytest.mark.parametrize("method_name", ["effect", "possible_effects"])
@pytest.mark.parametrize("dtype", [int, float, "Int64"])
def test_effect_raises_when_treatment_has_few_integers(method_name, dtype):
    with pytest.raises(ga.GraphError, match=r"\{'t': False\}.*\['t'\], treated=4, control=1"):
        getattr(GRAPH.causal, method_name)(DATA.astype({"t": dtype}), "t", "y")


def test_effect_is_a_slope_when_integers_are_declared_continuous():
    data = DATA.eval("y = 2 * t + z + sin(100 * z)")
    result = GRAPH.causal.effect(data, "t", "y", discrete={"t": False}, **OPTIONS)
    assert (result.treated, result.ate) == (None, pytest.approx(2, abs=0.05))


@pytest.mark.parametrize(("treated", "control", "expected"), [(4, 1, 0), (2, 1, 5), (1, 3, -5)])
def test_effect_compares_two_levels_over_all_rows(treated, control, expected):
    options = OPTIONS | {"discrete": ["t"], "treated": treated, "control": control}
    result = GRAPH.causal.effect(DATA, "t", "y", **options)
    # Among only the rows with drug 1 or 2, the effect of drug 2 is about 4.3.
    assert result.ate == pytest.approx(expected, abs=0.2)
    assert (result.treated, result.control, result.rows) == (treated, control, len(DATA))
    possible = GRAPH.causal.possible_effects(DATA, "t", "y", **options)
    assert possible.table["ate"].item() == result.ate
    assert f"({treated} against {control})" in repr(possible)
    assert "\n3,000 rows\n" in repr(possible)


def test_effect_on_the_treated_compares_two_levels():
    data = DATA.astype({"t": str})
    result = GRAPH.causal.effect(data, "t", "y", treated="2", control="3", target="treated", cv=2)
    assert result.ate == pytest.approx(2 * DATA.query("t == 2")["z"].mean(), abs=0.2)


def test_control_determines_the_treated_level_of_two():
    data = DATA.query("t in (1, 3)")
    assert GRAPH.causal.effect(data, "t", "y", control=3, **OPTIONS).treated == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"treated": 2}, "the 4 levels.*treated=4, control=1"),
        ({"treated": 2, "control": 2}, "must differ"),
        ({"treated": 2, "control": 0}, "control=0 is not one of 1, 2, 3, 4"),
        ({"control": 1, "discrete": {"t": False}}, "control= needs a discrete treatment"),
    ],
)
def test_effect_raises_for_invalid_arms(options, message):
    with pytest.raises(ga.GraphError, match=message):
        GRAPH.causal.effect(DATA, "t", "y", **{"discrete": ["t"]} | options)


def test_report_compares_two_levels(tmp_path):
    path = tmp_path / "report.html"
    options = {"data": DATA[:400], "treatment": "t", "outcome": "y", "discrete": ["t"]}
    with pytest.raises(ga.GraphError, match="treated=4, control=1"):
        ga.report(GRAPH, path, **options)
    ga.report(GRAPH, path, treated=3, control=1, **options)
    expected = GRAPH.causal.effect(DATA[:400], "t", "y", discrete=["t"], treated=3, control=1)
    html = path.read_text(encoding="utf-8")
    assert "when t is 3 rather than 1" in html
    assert f">{expected.ate:.4g}<" in html
    with pytest.raises(ga.GraphError, match="treated= and control= require treatment="):
        ga.report(GRAPH, path, data=DATA, treated=3)
