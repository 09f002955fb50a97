"""Dependent and incomplete rows from known graphs, shared by the tests and the benchmarks.

Each function takes the coefficient of one edge that its graph lacks. With 0, the graph is true.
"""

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import expit

import graph_accessor as ga
from tests.mechanisms.models import build_lagged_graph

# It lacks the edge x -> y.
FORK_GRAPH = ga.graph([("z", "x"), ("z", "y"), ("y", "w")])
# It lacks the edge drug -> sleep at lag 1.
VISIT_GRAPH = build_lagged_graph(
    ("drug", "drug", 1), ("drug", "pain", 1), ("pain", "pain", 1), ("sleep", "sleep", 1)
)
# It lacks the edge weight -> sleep.
STATIC_GRAPH = build_lagged_graph(
    ("weight", "drug", 0), ("drug", "pain", 1), ("pain", "pain", 1), ("sleep", "sleep", 1)
)
# It lacks the edge z -> w.
TREATMENT_GRAPH = ga.graph([("z", "t"), ("z", "y"), ("t", "y"), ("w", "y"), ("y", "v")])


def apply_autoregression(innovations, coefficient):
    """Return an AR(1) process along the last axis, stationary if `innovations` are white noise."""
    scaled = innovations.copy()
    scaled[..., 0] /= np.sqrt(1 - coefficient**2)
    return lfilter([1], [1, -coefficient], scaled)


def build_fork_data(noise, coefficient):
    """Return the columns of `FORK_GRAPH` from four rows of `noise`."""
    z, x_noise, y_noise, w_noise = noise
    x = 0.8 * z + x_noise
    y = 0.8 * z + coefficient * x + y_noise
    return pd.DataFrame({"z": z, "x": x, "y": y, "w": 0.8 * y + w_noise})


def sample_fork_series(seed, coefficient=0, rows=200, autocorrelation=0.9, is_dated=False):
    """Return a series with AR(1) noise. A `coefficient` of 0.75 is a partial correlation of 0.6."""
    innovations = np.random.default_rng(seed).normal(size=(4, rows))
    data = build_fork_data(apply_autoregression(innovations, autocorrelation), coefficient)
    return data.set_axis(pd.date_range("2020-01-01", periods=rows)) if is_dated else data


def sample_fork_panel(seed, coefficient=0, group_count=60, visit_count=10, group_name="patient"):
    """Return visits in which half of the variance of each noise term is a group's intercept."""
    rng = np.random.default_rng(seed)
    noise = rng.normal(size=(4, group_count, 1)) + rng.normal(size=(4, group_count, visit_count))
    data = build_fork_data(noise.reshape(4, -1), coefficient)
    return data.assign(**{group_name: np.repeat(np.arange(group_count), visit_count)})


def discretize_fork_data(data):
    """Return three classes for each node of a true `FORK_GRAPH`, with the noise of `data`."""
    noise = {
        "x": data["x"] - 0.8 * data["z"],
        "y": data["y"] - 0.8 * data["z"],
        "w": data["w"] - 0.8 * data["y"],
    }
    codes = {"z": np.digitize(data["z"], [-0.7, 0.7])}
    for child, parent in (("x", "z"), ("y", "z"), ("w", "y")):
        codes[child] = np.digitize(codes[parent] - 1 + noise[child], [-0.7, 0.7])
    return data.assign(**{node: pd.Categorical(values) for node, values in codes.items()})


def sample_visits(seed, coefficient=0, *, missed_fraction=0.0, jitter_days=0, is_static=False):
    """Return up to 10 visits of 100 patients, 6 months apart, for `VISIT_GRAPH`.

    The time is a column `month`, or a `date` if there is jitter. If `is_static`, the graph is
    `STATIC_GRAPH`.
    """
    rng = np.random.default_rng(seed)
    shape = (100, 30)
    drug_noise, pain_noise, sleep_noise = rng.normal(size=(3, *shape))
    weight = np.broadcast_to(rng.normal(size=(shape[0], 1)), shape)
    drug = weight + drug_noise if is_static else apply_autoregression(drug_noise, 0.7)
    previous_drug = np.roll(drug, 1, axis=1)
    sleep_cause = weight if is_static else previous_drug
    patient, visit = np.indices(shape)
    columns = {
        "patient": patient,
        "month": 6 * visit,
        "weight": weight,
        "drug": drug,
        "pain": apply_autoregression(pain_noise - 0.8 * previous_drug, 0.5),
        "sleep": apply_autoregression(sleep_noise + coefficient * sleep_cause, 0.6),
    }
    # The first 20 visits are a burn-in.
    data = pd.DataFrame({name: values[:, 20:].ravel() for name, values in columns.items()})
    if jitter_days:
        days = data.pop("month") // 6 * 182 + rng.integers(-jitter_days, jitter_days + 1, len(data))
        data["date"] = pd.Timestamp("2000-01-01") + pd.to_timedelta(days, unit="D")
    return data[rng.random(len(data)) >= missed_fraction].reset_index(drop=True)


def sample_incomplete_rows(seed, coefficient=0, rows=2000, predictor="outcome"):
    """Return data for `TREATMENT_GRAPH` in which about 21% of the confounder z is missing.

    That depends on the treatment and the "outcome", on the "confounder" itself, or on "nothing".
    """
    rng = np.random.default_rng(seed)
    z, w_noise, y_noise, v_noise = rng.normal(size=(4, rows))
    w = coefficient * z + w_noise
    t = rng.random(rows) < expit(z)
    y = -3 * t + 2 * z + 2 * w + y_noise
    log_odds = {"outcome": -1.85 + 1.5 * t + 0.5 * y, "confounder": -1.8 + 1.5 * z, "nothing": -1.3}
    is_missing = rng.random(rows) < expit(log_odds[predictor])
    return pd.DataFrame(
        {"z": np.where(is_missing, np.nan, z), "w": w, "t": t, "y": y, "v": y + v_noise}
    )
