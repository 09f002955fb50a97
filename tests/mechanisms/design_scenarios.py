"""Dependent and incomplete rows for `COLLIDER_GRAPH`, in which x → y is real and w → y is not."""

import numpy as np
import pandas as pd
from scipy.special import expit

from tests.mechanisms.models import (
    COLLIDER_GRAPH,
    assess_fitted_edges,
    sample_autoregressive_noise,
    sample_collider_data,
)

# In every scenario, y = x + noise, and both terms have the variance 1.
TRUE_STRENGTH = 0.5


def sample_serial_data(seed, *, row_count, has_dates=False):
    """Return x, w and noise that are each AR(0.9)."""
    x, w, noise = sample_autoregressive_noise(row_count, 3, seed).T
    index = pd.date_range("2020", periods=row_count) if has_dates else None
    return pd.DataFrame({"x": x, "w": w, "y": x + noise}, index)


def sample_visit_data(seed, *, subject_column):
    """Return 10 visits of 60 patients, whose intercepts are half of each variance."""
    rng = np.random.default_rng(seed)
    patients = np.repeat(np.arange(60), 10)
    x, w, noise = (rng.normal(size=(3, 60))[:, patients] + rng.normal(size=(3, 600))) / 2**0.5
    return pd.DataFrame({"x": x, "w": w, "y": x + noise, subject_column: patients})


def sample_incomplete_data(seed, *, row_count=1000):
    """Return data in which 21% of x is missing at random, given w and y."""
    data = sample_collider_data(lambda x, w, e: x + e, row_count, seed)
    uniform_draws = np.random.default_rng([seed, 1]).random(row_count)
    return data.assign(x=data["x"].mask(uniform_draws < expit(data["w"] + data["y"] - 2)))


def sample_sorted_data(seed):
    """Return independent rows that are sorted by y."""
    data = sample_collider_data(lambda x, w, e: x + e, 200, seed)
    return data.sort_values("y", ignore_index=True)


def sample_site_data(seed):
    """Return rows from two sites, which shift x, w and y."""
    data = sample_collider_data(lambda x, w, e: x + e, 400, seed)
    sites = np.arange(400) // 200
    return (data + 10 * sites[:, None] * [1, 1, -1]).assign(site=np.array(["b", "a"])[sites])


def run_strength_trial(sample_data, seed, **options):
    """Return whether the interval of x → y covers the truth, and whether w → y is supported."""
    fitted = COLLIDER_GRAPH.causal.fit(sample_data(seed), seed=seed, n_jobs=1, **options)
    edge = fitted.edge_strength("x", "y")
    supports = assess_fitted_edges(fitted)
    return {
        "covered": edge.ci_low < TRUE_STRENGTH < edge.ci_high,
        "null supported": supports["w"].level == "supported",
        "true supported": supports["x"].level == "supported",
        "estimate": edge.partial_r2,
        "width": edge.ci_high - edge.ci_low,
    }
