"""Intervention strength and simulation against DoWhy."""

import pytest
from dowhy import gcm

from tests.mechanisms.models import COLLIDER_GRAPH, sample_collider_data
from tests.mechanisms.references import fit_dowhy_model

DATA = sample_collider_data(lambda x, w, e: 2 * x + w + e, 3000).eval("w = w + x")


def test_intervention_strength_equals_dowhy_arrow_strength():
    model = fit_dowhy_model(COLLIDER_GRAPH, DATA, linear=True)
    expected = gcm.arrow_strength(model, "y", tolerance=1e-4, max_num_runs=200, n_jobs=1)
    actual = COLLIDER_GRAPH.causal.fit(DATA, model="linear").intervention_strength()[
        "variance_diff"
    ]
    assert actual.to_dict() == pytest.approx(expected, rel=0.1)


def test_simulate_matches_dowhy_interventional_samples():
    model = fit_dowhy_model(COLLIDER_GRAPH, DATA, linear=True)
    expected = gcm.interventional_samples(model, {"x": lambda _: 1.5}, num_samples_to_draw=100_000)
    actual = COLLIDER_GRAPH.causal.fit(DATA, model="linear").simulate(100_000, do={"x": 1.5})
    for moment in ("mean", "std"):
        assert actual.agg(moment).to_dict() == pytest.approx(
            expected.agg(moment).to_dict(), abs=0.03
        )
