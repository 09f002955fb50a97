"""The stability index of Nogueira, Sechidis and Brown (2018)."""

import numpy as np
import pytest

import graph_accessor as ga
from tests.ensemble.stacks import as_stack, build_pair_stack, draw_binary_stack

NORMAL_QUANTILE_975 = 1.959963984540054


def compute_reference_interval(selections):
    """Apply Definition 4 and Theorem 7 of the paper to a 0/1 matrix of shape (runs, items).

    The symbols are the paper's: m runs, d items, item frequencies p and run sizes k.
    """
    m, d = selections.shape
    p = selections.mean(axis=0)
    k = selections.sum(axis=1)
    k_mean = k.mean()
    null_variance = k_mean / d * (1 - k_mean / d)
    stability = 1 - selections.var(axis=0, ddof=1).mean() / null_variance
    terms = selections @ p / d - k * k_mean / d**2
    terms += stability / 2 * (2 * k_mean * k / d**2 - k / d - k_mean / d + 1)
    variance = 4 / m**2 * (((terms - terms.mean()) / null_variance) ** 2).sum()
    half_width = NORMAL_QUANTILE_975 * np.sqrt(variance)
    return np.array([stability, stability - half_width, stability + half_width])


def draw_noisy_copies(run_count, seed, flip_probability=0.1):
    """Return copies of one fixed graph on 7 nodes, in which random entries are flipped."""
    base_adjacency = np.random.default_rng(99).random((7, 7)) < 0.3
    is_flipped = np.random.default_rng(seed).random((run_count, 7, 7)) < flip_probability
    return as_stack((base_adjacency ^ is_flipped) & ~np.eye(7, dtype=bool))


@pytest.mark.parametrize("view", ["arcs", "directed", "skeleton"])
def test_stability_matches_published_formulas(view):
    runs = draw_noisy_copies(3000, seed=1)
    has_arc = runs.to_numpy()
    has_opposite_arc = has_arc.swapaxes(1, 2)
    is_off_diagonal = ~np.eye(7, dtype=bool)
    selections_by_view = {
        "arcs": has_arc[:, is_off_diagonal],
        "directed": (has_arc & ~has_opposite_arc)[:, is_off_diagonal],
        "skeleton": (has_arc | has_opposite_arc)[:, np.triu(is_off_diagonal)],
    }
    expected = compute_reference_interval(selections_by_view[view].astype(float))
    stability, *limits = runs.causal.stability("run", on=view).to_dataarray().values
    assert stability == pytest.approx(expected[0])
    # The paper's interval is the limit for many runs.
    np.testing.assert_allclose(limits - stability, expected[1:] - expected[0], rtol=0.02)


def test_stability_interval_covers_population_value():
    population_value = draw_noisy_copies(20_000, seed=0).causal.stability()["stability"]
    studies = ga.stack([draw_noisy_copies(60, seed) for seed in range(1, 201)], "study")
    result = studies.causal.stability("run")
    is_covered = (result["ci_low"] <= population_value) & (population_value <= result["ci_high"])
    assert 0.89 <= is_covered.mean() <= 0.99


@pytest.mark.parametrize("run_count", [3, 4, 10, 50])
@pytest.mark.parametrize("flip_probability", [0.01, 0.1])
def test_stability_interval_covers_closed_form_with_few_runs(run_count, flip_probability):
    base_density = draw_noisy_copies(1, seed=0, flip_probability=0).sum().item() / 42
    density = base_density + flip_probability * (1 - 2 * base_density)
    expected = 1 - flip_probability * (1 - flip_probability) / (density * (1 - density))
    runs = draw_noisy_copies(200 * run_count, 0, flip_probability)
    studies = (
        runs.drop_vars("run", errors="ignore")
        .coarsen(run=run_count)
        .construct(run=("study", "repeat"))
    )
    result = studies.causal.stability("repeat")
    assert ((result["ci_low"] <= expected) & (expected <= result["ci_high"])).mean() >= 0.92
    # At most three times the width of a normal interval with the true standard deviation.
    max_width = 3 * 2 * NORMAL_QUANTILE_975 * result["stability"].std()
    assert (result["ci_high"] - result["ci_low"]).mean() < max_width


@pytest.mark.parametrize("run_counts", [(2, 2), (1, 1)])
def test_stability_interval_is_wide_for_runs_at_equal_distances(run_counts):
    chain = ga.graph([(node, node + 1) for node in range(30)])
    other = chain.copy()
    other.iloc[:16, :16] = chain.iloc[:16, :16].to_numpy().T
    runs = ga.stack([chain] * run_counts[0] + [other] * run_counts[1])
    stability, ci_low, ci_high = runs.causal.stability().to_dataarray().values
    assert ci_low < stability - 0.15
    assert ci_high > stability + 0.15


def test_stability_is_one_for_identical_runs_and_zero_for_random_runs():
    stability, ci_low, ci_high = build_pair_stack(forward=4).causal.stability().to_dataarray()
    assert ci_low < stability == ci_high == 1
    assert abs(draw_binary_stack(500, 10).causal.stability()["stability"]) < 0.01


@pytest.mark.parametrize(
    ("run_counts", "message"), [({"forward": 1}, "two runs"), ({"empty": 3}, "empty")]
)
def test_stability_warns_and_is_nan_when_undefined(run_counts, message):
    with pytest.warns(ga.GraphWarning, match=message):
        assert np.isnan(build_pair_stack(**run_counts).causal.stability()["stability"])
