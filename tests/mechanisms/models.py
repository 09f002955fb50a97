"""Data-generating models with known answers, shared by the tests and the benchmarks."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import expit

import graph_accessor as ga
from graph_accessor.mechanisms.edge_support import assess_edge_support

COLLIDER_GRAPH = ga.graph([("x", "y"), ("w", "y")])
CONFOUNDED_GRAPH = ga.graph([("z", "t"), ("z", "y"), ("w", "y"), ("t", "y")])
_NONLINEAR_FUNCTIONS = (np.tanh, np.sin, np.square, np.abs, lambda x: np.sin(2 * x))


def sample_collider_data(formula, rows=1500, seed=0):
    """Return x, w and y = formula(x, w, e), where x, w and e are independent standard normal."""
    x, w, e = np.random.default_rng(seed).normal(size=(3, rows))
    return pd.DataFrame({"x": x, "w": w, "y": formula(x, w, e)})


def sample_logistic_data(rows=1500, seed=0):
    """Return x, an irrelevant w, and a Boolean y with P(y) = expit(2x).

    The mutual information of x and y is 0.231 nats.
    """
    uniform_draws = np.random.default_rng([seed, 1]).random(rows)
    return sample_collider_data(lambda x, w, e: uniform_draws < expit(2 * x), rows, seed)


def sample_grouped_data(subject_count=30, visit_count=20, seed=0):
    """Return y = x + a subject's intercept + e, and an irrelevant w that is constant by subject."""
    rng = np.random.default_rng(seed)
    subject = np.repeat(np.arange(subject_count), visit_count)
    w, intercepts = rng.normal(size=(2, subject_count))
    x, e = rng.normal(size=(2, len(subject)))
    y = x + intercepts[subject] + e
    return pd.DataFrame({"x": x, "w": w[subject], "y": y, "subject": subject})


def sample_autoregressive_noise(row_count, column_count, seed, coefficient=0.9):
    """Return independent stationary AR(1) columns of variance 1, or random walks for 1."""
    innovations = np.random.default_rng(seed).normal(size=(row_count, column_count))
    innovations[1:] *= np.sqrt(1 - coefficient**2) or 1
    return lfilter([1], [1, -coefficient], innovations, axis=0)


def sample_time_series(rows=1500, seed=0):
    """Return autoregressive x and w, and a y that depends on x at lag 2."""
    x, w, y = np.random.default_rng(seed).normal(size=(3, rows))
    for t in range(2, rows):
        x[t] += 0.5 * x[t - 1]
        w[t] += 0.9 * w[t - 1]
        y[t] += x[t - 2]
    return pd.DataFrame({"x": x, "w": w, "y": y})


def compute_edge_supports(data, **options):
    """Return the support of each edge of `COLLIDER_GRAPH`, by cause."""
    return assess_fitted_edges(COLLIDER_GRAPH.causal.fit(data, n_jobs=1, **options))


def assess_fitted_edges(fitted):
    """Return the support of each edge, by cause."""
    table = fitted.edge_strength()
    supports = assess_edge_support(fitted._context, fitted._child_families, table, alpha=0.05)
    return dict(zip(table.index.get_level_values("cause"), supports, strict=True))


def build_lagged_graph(*edges):
    """Return the graph of the (cause, effect, lag) tuples in `edges`."""
    return ga.from_edges(pd.DataFrame(edges, columns=["cause", "effect", "lag"]))


def sample_nonlinear_problem(rows=1000, seed=0, noise=0.6, mixed=False):
    """Return a random DAG on 7 nodes, additive nonlinear data from it, and the DAG minus one edge.

    `noise` is the standard deviation of the noise. If `mixed`, every second node is binary.
    """
    rng = np.random.default_rng(seed)
    graph = ga.random_dag(7, 9, seed=seed)
    columns = {}
    while len(columns) < len(graph):
        for node in graph.columns.drop(list(columns)):
            parents = graph.index[graph[node] != 0]
            if not all(parent in columns for parent in parents):
                continue
            parent_values = [columns[parent] for parent in parents]
            columns[node] = _sample_nonlinear_node(parent_values, rows, noise, rng)
            if mixed and len(columns) % 2:
                columns[node] = np.where(columns[node] > np.median(columns[node]), 1.5, 0.5)
    return graph, pd.DataFrame(columns), drop_random_edge(graph, rng)


def drop_random_edge(graph, rng):
    """Return a copy of `graph` without one randomly selected edge."""
    source, target = rng.choice(np.argwhere(graph.to_numpy()))
    reduced_graph = graph.copy()
    reduced_graph.iloc[source, target] = 0
    return reduced_graph


def _sample_nonlinear_node(parent_values, row_count, noise_std, rng):
    """Return a sum of standardized random functions of the parents, plus Gaussian noise."""
    if not parent_values:
        return rng.normal(size=row_count)
    signal = 0
    for values in parent_values:
        term = _NONLINEAR_FUNCTIONS[rng.integers(len(_NONLINEAR_FUNCTIONS))](values)
        signal += (term - term.mean()) / term.std()
    return signal / np.sqrt(len(parent_values)) + noise_std * rng.normal(size=row_count)


def sample_binary_treatment_data(rows=1000, seed=0):
    """Return data in which z confounds a binary t and y. The effect is 2 + w, so the ATE is 2."""
    rng = np.random.default_rng(seed)
    z, w, e = rng.normal(size=(3, rows))
    t = (rng.random(rows) < expit(z)).astype(int)
    return pd.DataFrame({"z": z, "w": w, "t": t, "y": t * (2 + w) + 2 * z + np.sin(2 * z) + e})


def sample_continuous_treatment_data(rows=1000, seed=0):
    """Return data in which z nonlinearly confounds a continuous t and y. The slope of t is 2."""
    z, w, treatment_noise, e = np.random.default_rng(seed).normal(size=(4, rows))
    t = z + np.abs(z) + treatment_noise
    return pd.DataFrame({"z": z, "w": w, "t": t, "y": 2 * t + z**2 + np.sin(2 * w) + e})


def sample_job_training_problem(rows=445, seed=0):
    """Return a graph and data like LaLonde's: few rows, and skewed earnings that are often 0."""
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(
        {"age": 17 + rng.geometric(0.12, rows), "educ": rng.binomial(14, 0.75, rows)}
    )
    data["treat"] = (rng.random(rows) < 0.4).astype(int)
    # A person is unemployed in a year if the uniform draw is below the probability of that.
    uniform_draws = rng.random((3, rows))
    wages = np.exp(8 + 0.9 * rng.normal(size=(3, rows))).round(2)
    data["re74"] = wages[0] * (uniform_draws[0] > expit(3 - data["age"] / 12))
    data["re75"] = wages[1] * (uniform_draws[1] > np.where(data["re74"] > 0, 0.1, 0.85))
    data["re78"] = (wages[2] + data["re75"] / 5) * (uniform_draws[2] > 0.35 - 0.1 * data["treat"])
    return build_earnings_graph(data), data


def build_earnings_graph(data):
    """Return the graph in which the earnings and the treatment depend on all earlier columns."""
    children = ["re74", "re75", "treat", "re78"]
    nodes = [*data.columns.drop(children), *children]
    return ga.graph(
        [(cause, effect) for effect in children for cause in nodes[: nodes.index(effect)]]
    )
