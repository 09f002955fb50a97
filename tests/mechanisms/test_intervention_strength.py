"""Intervention strength against closed forms."""

import numpy as np
import pytest
from scipy.special import expit

from tests.mechanisms.models import COLLIDER_GRAPH, sample_collider_data, sample_logistic_data

X_EDGE = ("x", "y")
W_EDGE = ("w", "y")


def test_intervention_strength_matches_the_gaussian_closed_form():
    data = sample_collider_data(lambda x, w, e: 2 * x + w + e, 6000)
    table = COLLIDER_GRAPH.causal.fit(data).intervention_strength().loc[[X_EDGE, W_EDGE]]
    assert table["variance_diff"].tolist() == pytest.approx([4, 1], rel=0.06)
    assert table["variance_diff_frac"].tolist() == pytest.approx([4 / 6, 1 / 6], rel=0.06)
    # Var(y) is 6, so the mean kernel of a Gaussian difference D is (1 + Var(D) / 6) ** -0.5. Var(D)
    # is 2 between two intact draws, and 2 + 2 * slope² if either has the edge cut.
    expected = [(1 + 2 / 6) ** -0.5 - (1 + (2 + 2 * slope**2) / 6) ** -0.5 for slope in (2, 1)]
    assert table["mmd2"].tolist() == pytest.approx(expected, rel=0.1)
    assert table["above_noise"].all()
    assert table["kl_bits"].isna().all()


def test_intervention_strength_kl_is_the_mutual_information_for_a_single_cause():
    table = (
        COLLIDER_GRAPH.causal.fit(sample_logistic_data(5000))
        .intervention_strength()
        .loc[[X_EDGE, W_EDGE]]
    )
    assert table["kl_bits"].tolist() == pytest.approx([0.231 / np.log(2), 0], abs=0.03)
    probabilities = expit(2 * np.random.default_rng(0).normal(size=100_000))
    assert table.loc[X_EDGE, "mmd2"] == pytest.approx(2 * probabilities.var(), rel=0.1)
    assert table["above_noise"].tolist() == [True, False]


def test_intervention_strength_is_large_for_redundant_parents():
    data = sample_collider_data(lambda x, w, e: 2 * x + 0.05 * w + e, 20_000).eval(
        "w = x + 0.05 * w"
    )
    table = COLLIDER_GRAPH.causal.fit(data, model="linear").intervention_strength()
    assert (table["variance_diff"] > 0.4).all()
