"""Simulation beside DoWhy's, effects beside DoubleML's, and how they scale.

To time only one effect: python -m tests.benchmarks.bench_effects continuous --seeds 1
"""

import argparse
import warnings
from functools import partial
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy.special import expit

import graph_accessor as ga
from graph_accessor.effects import cross_fit
from tests.benchmarks.timing import compare_timings, measure_cpu_seconds
from tests.mechanisms.models import CONFOUNDED_GRAPH, sample_binary_treatment_data
from tests.mechanisms.references import fit_dowhy_model, load_sachs

ROW_COUNT = 1_000_000


def compare_with_dowhy_sampling(model, peer_name):
    from dowhy import gcm

    graph, data = load_sachs()
    fitted = graph.causal.fit(data, model=model)
    peer = fit_dowhy_model(graph, data, linear=model == "linear")
    fitted.simulate(1)  # both sides are timed after fitting
    compare_timings(
        f"simulate, Sachs, {ROW_COUNT:,} rows, {model} (peer: {peer_name})",
        lambda: fitted.simulate(ROW_COUNT, do={"pip3": 50.0}),
        lambda: gcm.interventional_samples(
            peer, {"pip3": lambda _: 50.0}, num_samples_to_draw=ROW_COUNT
        ),
        target=2,
    )


def simulate_ten_covariates(seed, *, continuous):
    """The effect is 1, and both the treatment and the outcome are nonlinear in the covariates."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(10, 10_000))
    treatment_noise, outcome_noise = rng.normal(size=(2, 10_000))
    treatment_signal = 0.6 * x[0] + 0.5 * np.sin(2 * x[1]) + 0.4 * np.abs(x[2]) - 0.3 * x[3]
    t = (
        treatment_signal + treatment_noise
        if continuous
        else 1.0 * (rng.random(10_000) < expit(treatment_signal))
    )
    y = (
        t
        + x[0]
        + np.sin(2 * x[1])
        + 0.5 * x[2] ** 2
        + 0.5 * x[3] * x[4]
        + 0.3 * x[5:].sum(0)
        + outcome_noise
    )
    return pd.DataFrame(x.T).add_prefix("x").assign(t=t, y=y)


def compare_with_double_ml(*, continuous, seed_count=4):
    import doubleml
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    trees = HistGradientBoostingRegressor(random_state=0)
    records = []
    model = doubleml.DoubleMLPLR if continuous else doubleml.DoubleMLIRM
    treatment_model = trees if continuous else HistGradientBoostingClassifier(random_state=0)
    graph = ga.graph([("t", "y"), *((f"x{i}", node) for i in range(10) for node in "ty")])
    for seed in range(seed_count):
        data = simulate_ten_covariates(seed, continuous=continuous)
        with patch.object(
            cross_fit, "compute_split_scores", wraps=cross_fit.compute_split_scores
        ) as splits:
            subject_seconds, result = measure_cpu_seconds(
                partial(graph.causal.effect, data, "t", "y", n_jobs=1)
            )
        np.random.seed(seed)  # noqa: NPY002  # the peer's folds
        # The peer gets as many splits. The estimator computes the first one outside `cross_fit`.
        peer = model(
            doubleml.DoubleMLData(data, "y", "t"),
            trees,
            treatment_model,
            n_rep=splits.call_count + 1,
        )
        peer_seconds = measure_cpu_seconds(peer.fit)[0]
        records.append((subject_seconds, peer_seconds, result.ate - 1, peer.coef[0] - 1))
    subject_seconds, peer_seconds, *errors = np.array(records).T
    name = f"effect, {'continuous' if continuous else 'two-valued'}, 10,000 rows, 10 covariates"
    compare_timings(name, subject_seconds.mean(), peer_seconds.mean(), target=3)
    print("  RMSE {:.4f}, peer {:.4f}".format(*np.sqrt(np.square(errors).mean(axis=1))))


def discover_by_regression(order, data):
    """Discover each node's significant predictors among its predecessors in `order`."""
    inverse_cholesky = np.linalg.inv(np.linalg.cholesky(data[order].cov()))
    partial_correlations = np.abs(inverse_cholesky) / np.sqrt(
        np.cumsum(inverse_cholesky**2, axis=0) + np.triu(np.ones_like(inverse_cholesky))
    )
    return pd.DataFrame(np.tril(partial_correlations, -1).T * len(data) ** 0.5 > 2.6, order, order)


def compare_with_effect_loop(*, continuous):
    truth = ga.random_dag(20, 40, weight_range=(0.3, 0.8), random_sign=True)
    data = truth.causal.sample(1000)
    order = truth.causal.topological_order()
    treatment = max(order[5:], key=lambda node: len(truth.causal.descendants(node)))
    outcome = max(truth.causal.children(treatment), key=order.index)
    samples = (data.sample(frac=1, replace=True, random_state=seed) for seed in range(1000))
    graphs = [discover_by_regression(order, sample) for sample in samples]
    runs = ga.stack(graphs)
    if not continuous:
        data[treatment] = data[treatment] > 0
    arguments = (data, treatment, outcome)
    options = {"model": "linear", "n_jobs": 1}
    with warnings.catch_warnings(action="ignore", category=ga.GraphWarning):
        loop_seconds = measure_cpu_seconds(
            lambda: [graph.causal.effect(*arguments, **options) for graph in graphs]
        )[0]
        subject_seconds, result = measure_cpu_seconds(
            partial(runs.causal.possible_effects, *arguments, **options)
        )
    kind = "continuous" if continuous else "two-valued"
    compare_timings(
        f"possible_effects, 1,000 graphs, {len(result.table)} adjustments, {kind}",
        subject_seconds,
        loop_seconds,
        target=30,
    )


def main():
    for continuous in (True, False):
        compare_with_double_ml(continuous=continuous)
        compare_with_effect_loop(continuous=continuous)
    compare_with_dowhy_sampling("network", "automatic")
    compare_with_dowhy_sampling("linear", "linear")
    for node_count, rows in ((20, 100_000), (20, ROW_COUNT), (200, 100_000)):
        graph = ga.random_dag(node_count, 2 * node_count, weight_range=(0.5, 1))
        compare_timings(
            f"sample, {2 * node_count} edges, {rows:,} rows", partial(graph.causal.sample, rows)
        )
    for rows in (10_000, 100_000):
        compare_timings(
            f"effect, {rows:,} rows",
            partial(CONFOUNDED_GRAPH.causal.effect, sample_binary_treatment_data(rows), "t", "y"),
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("treatment", choices=["continuous", "binary"])
    parser.add_argument("--seeds", type=int, default=4)
    options = parser.parse_args()
    compare_with_double_ml(continuous=options.treatment == "continuous", seed_count=options.seeds)
