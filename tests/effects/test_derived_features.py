"""`effect` when a confounder acts through a step or a logarithm."""

import numpy as np
import pandas as pd
import pytest

from graph_accessor.effects.derived_features import find_step
from graph_accessor.observations.encoding import FeatureType, TrainingInputs
from tests.effects import scenarios


def sample_conjunction_confounder(seed):
    age, weight, *others = np.random.default_rng(seed).normal(size=(6, 1000))
    covariates = {"age": age, "weight": weight, "u": others[2], "v": others[3]}
    confounding = 4 * ((age > 0.6) & (weight > -0.5)) + np.sin(others[2])
    return scenarios.build_frame(covariates, confounding, *others[:2])


@pytest.mark.parametrize(
    "sample_data",
    [
        scenarios.sample_threshold_confounder,
        scenarios.sample_skewed_confounder,
        scenarios.sample_sign_confounder,
        sample_conjunction_confounder,
    ],
)
def test_effect_is_unbiased_when_confounding_is_not_smooth(sample_data):
    estimates = []
    for seed in range(4):
        data = sample_data(seed)
        graph = scenarios.build_confounded_graph(data)
        estimates.append(graph.causal.effect(data, "t", "y", n_jobs=1).ate)
    # The standard error of this mean is 0.016.
    assert np.mean(estimates) == pytest.approx(1, abs=0.045)


def test_effect_of_binary_treatment_is_unbiased_when_confounder_has_a_threshold():
    rng = np.random.default_rng(0)
    age = rng.integers(20, 90, 2000)
    t = rng.random(2000) < np.where(age >= 65, 0.85, 0.15)
    data = pd.DataFrame({"age": age, "t": t, "y": t + 10 * (age >= 65) + rng.normal(size=2000)})
    result = scenarios.build_confounded_graph(data).causal.effect(data, "t", "y", n_jobs=1)
    assert result.ate == pytest.approx(1, abs=0.15)
    assert result.se == pytest.approx((2000 * 0.85 * 0.15) ** -0.5, rel=0.15)


def test_find_step_locates_a_jump_and_ignores_noise():
    rng = np.random.default_rng(0)
    x = rng.integers(0, 200, (2000, 3)).astype(float)
    inputs = TrainingInputs(x, [FeatureType(index, 0) for index in range(3)], None)
    noise = rng.normal(size=(2000, 2))
    assert find_step(inputs, noise) == []
    distances = x[:, [1]] - 130.5
    assert find_step(inputs, noise + np.sign(distances) * np.exp(-abs(distances) / 10)) == [
        (1, 130)
    ]
