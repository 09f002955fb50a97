"""Error rates over many seeds: the figures in docs/data.md and docs/effects.md."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.special import expit

import graph_accessor as ga
from tests.mechanisms import models, references
from tests.mechanisms.models import COLLIDER_GRAPH, CONFOUNDED_GRAPH, sample_collider_data

SEED_COUNT = 2000
FALSIFY_SEED_COUNT = 500


def simulate_heavy_tails(seed):
    return sample_collider_data(lambda x, w, e: np.exp(x) + e, seed=seed).eval(
        "x = exp(x)\nw = exp(2 * w)"
    )


def run_strength_trial(simulate_data, true_strength, seed, **options):
    """Check the edge from x, of partial strength `true_strength`, and the null edge from w."""
    fitted = COLLIDER_GRAPH.causal.fit(simulate_data(seed=seed), seed=seed, n_jobs=1, **options)
    x = fitted.edge_strength("x", "y")
    w = fitted.edge_strength("w", "y")
    return {
        "x covered": x.ci_low < true_strength < x.ci_high,
        "x non-monotone": x.non_monotone,
        "w above zero": w.ci_low > 0,
        "w tagged": "non-monotone" in str(w),
    }


def run_granger_trial(seed):
    graph = models.build_lagged_graph(("x", "y", 2), ("w", "y", 1))
    fitted = graph.causal.fit(models.sample_time_series(seed=seed), seed=seed, n_jobs=1)
    x = fitted.edge_strength("x", "y")
    w = fitted.edge_strength("w", "y")
    return {"x covered": x.ci_low < 4 / 7 < x.ci_high, "w above zero": w.ci_low > 0}


def run_nonlinear_falsify_trial(seed, **options):
    return falsify_graph_pair(*models.sample_nonlinear_problem(seed=seed, **options), seed)


def falsify_graph_pair(graph, data, incomplete_graph, seed):
    return {
        name: candidate.causal.falsify(data, permutations=0, seed=seed, n_jobs=1).falsified
        for name, candidate in (
            ("true graph falsified", graph),
            ("missing edge found", incomplete_graph),
        )
    }


def run_linear_falsify_trial(seed):
    graph = ga.random_dag(20, 80, weight_range=(0.5, 2), random_sign=True, seed=seed)
    data = graph.causal.sample(1000, noise="uniform", seed=seed)
    return falsify_graph_pair(
        graph, data, models.drop_random_edge(graph, np.random.default_rng(seed)), seed
    )


def run_graph_class_trial(kind, seed, *, linear=False):
    """Falsify a true and an incomplete graph, as CPDAGs or with the two largest hubs latent."""
    graph, data, incomplete_graph = models.sample_nonlinear_problem(seed=seed)
    if linear:
        graph = ga.random_dag(8, 12, weight_range=(0.5, 2), random_sign=True, seed=seed)
        data = graph.causal.sample(1000, noise="uniform", seed=seed)
        incomplete_graph = models.drop_random_edge(graph, np.random.default_rng(seed))
    latent_nodes = [] if kind == "cpdag" else list((graph != 0).sum(axis=1).nlargest(2).index)
    candidates = [candidate.causal.hide(latent_nodes) for candidate in (graph, incomplete_graph)]
    if kind != "hidden":
        candidates = [getattr(candidate.causal, kind)() for candidate in candidates]
    return falsify_graph_pair(candidates[0], data.drop(columns=latent_nodes), candidates[1], seed)


def run_att_and_slope_trial(seed):
    data = models.sample_binary_treatment_data(seed=seed)
    rng = np.random.default_rng([seed, 1])
    data["y"] += data["t"] * data["z"]
    # The mean of z among the treated, whose propensity is expit(z).
    z = rng.normal(size=100_000)
    true_effect = 2 + np.average(z, weights=expit(z))
    options = {"seed": seed, "n_jobs": 1}
    with warnings.catch_warnings(action="ignore", category=ga.GraphWarning):
        treated = CONFOUNDED_GRAPH.causal.effect(data, "t", "y", target="treated", **options)
        slope = CONFOUNDED_GRAPH.causal.effect(
            models.sample_continuous_treatment_data(seed=seed), "t", "y", **options
        )
    return {
        "treated covered": treated.ci_low < true_effect < treated.ci_high,
        "treated bias": treated.ate - true_effect,
        "slope covered": slope.ci_low < 2 < slope.ci_high,
        "slope bias": slope.ate - 2,
    }


def run_ate_trial(rows, seed, graph=CONFOUNDED_GRAPH):
    with warnings.catch_warnings(action="ignore", category=ga.GraphWarning):
        result = graph.causal.effect(
            models.sample_binary_treatment_data(rows, seed), "t", "y", seed=seed, n_jobs=1
        )
    return {"covered": result.ci_low < 2 < result.ci_high, "bias": result.ate - 2}


SIMULATE_LINEAR = partial(sample_collider_data, lambda x, w, e: x + e)
TRIALS = {
    "y = x + e, 1,500 rows": partial(run_strength_trial, SIMULATE_LINEAR, 1 / 2),
    "y = x + e, 200 rows": partial(run_strength_trial, partial(SIMULATE_LINEAR, rows=200), 1 / 2),
    "y = 0.3x + e": partial(
        run_strength_trial, partial(sample_collider_data, lambda x, w, e: 0.3 * x + e), 0.09 / 1.09
    ),
    "log-normal parents": partial(
        run_strength_trial, simulate_heavy_tails, 1 - 1 / (np.e**2 - np.e + 1)
    ),
    "P(y) = logistic(2x)": partial(run_strength_trial, models.sample_logistic_data, 0.231),
    "30 subjects, 20 visits": partial(
        run_strength_trial, models.sample_grouped_data, 1 / 3, groups="subject"
    ),
    "lagged, autocorrelated": run_granger_trial,
    "falsify, 200 rows": partial(run_nonlinear_falsify_trial, rows=200),
    "falsify, 1,000 rows": run_nonlinear_falsify_trial,
    "falsify, 5,000 rows": partial(run_nonlinear_falsify_trial, rows=5000),
    "falsify, half two-valued": partial(run_nonlinear_falsify_trial, mixed=True),
    "falsify, noise 0.1": partial(run_nonlinear_falsify_trial, noise=0.1),
    "falsify, dense and linear": run_linear_falsify_trial,
    **{
        f"falsify, {kind}{', linear' if linear else ''}": partial(
            run_graph_class_trial, kind, linear=linear
        )
        for linear in (False, True)
        for kind in ("cpdag", "hidden", "pag")
    },
    "treated and slope": run_att_and_slope_trial,
    "effect, 300 rows": partial(run_ate_trial, 300),
    "effect, 2,000 rows": partial(run_ate_trial, 2000),
    "effect, confounder omitted": partial(
        run_ate_trial, 2000, graph=ga.graph([("t", "y"), ("w", "y")])
    ),
}


def report_lalonde():
    """Print the variation of `effect` over seeds, and the zero earnings that `simulate` draws."""
    graph, data = references.load_lalonde()
    results = [
        graph.causal.effect(data, "treat", "re78", seed=seed, n_jobs=1) for seed in range(100)
    ]
    ate, se = np.array([(result.ate, result.se) for result in results]).T
    print(f"LaLonde: {ate.min():.0f} to {ate.max():.0f}, SD {ate.std(ddof=1) / se.mean():.3f} se")
    earnings = ["re74", "re75", "re78"]
    rows = graph.causal.fit(data).simulate(100_000)[earnings]
    observed = data[earnings]
    masks = {"real zeros": observed == 0, "simulated zeros": rows == 0, "negative": rows < 0}
    print(pd.DataFrame({name: mask.mean() for name, mask in masks.items()}).round(3), flush=True)


def main():
    report_lalonde()
    for name, trial in TRIALS.items():
        seed_count = FALSIFY_SEED_COUNT if name.startswith("falsify") else SEED_COUNT
        if trial is run_att_and_slope_trial:
            seed_count = 200
        outcomes = Parallel(-1)(delayed(trial)(seed) for seed in range(seed_count))
        means = pd.DataFrame(outcomes).mean()
        print(
            f"{name:<28}",
            ", ".join(f"{label} {mean:.3f}" for label, mean in means.items()),
            flush=True,
        )
