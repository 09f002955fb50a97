"""Data with a known effect of t on y, which every other column except `patient` confounds."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import expit

import graph_accessor as ga


def build_confounded_graph(data):
    confounders = data.columns.drop(["t", "y", "patient"], errors="ignore")
    return ga.graph([("t", "y"), *((node, child) for node in confounders for child in "ty")])


def build_frame(covariates, confounding, treatment_noise, outcome_noise):
    """Return a continuous t with the effect 1. `confounding` is added to both t and y."""
    t = confounding + treatment_noise
    return pd.DataFrame({**covariates, "t": t, "y": t + confounding + outcome_noise})


def sample_autocorrelated_rows(seed, row_count, has_dates=False):
    """Every node has AR(0.9) noise."""
    burn_in_count = 100
    innovations = np.random.default_rng(seed).normal(size=(3, row_count + burn_in_count))
    z, *noises = lfilter([1], [1, -0.9], innovations)[:, burn_in_count:]
    data = build_frame({"z": z}, z, *noises)
    return data.set_axis(pd.date_range("2020-01-01", periods=row_count)) if has_dates else data


def sample_patient_visits(seed):
    """60 patients have 10 visits each. Half of the variance of each noise is between patients."""
    rng = np.random.default_rng(seed)
    patient = np.arange(60).repeat(10)
    z, *noises = rng.normal(size=(3, 60))[:, patient] + rng.normal(size=(3, 600))
    return build_frame({"patient": patient, "z": z}, z, *noises)


def sample_incomplete_rows(seed, row_count=1000):
    """The effect of a binary t is -3. z is missing in 21% of rows, mostly treated with a high y."""
    rng = np.random.default_rng(seed)
    z, noise = rng.normal(size=(2, row_count))
    t = rng.random(row_count) < expit(z)
    y = -3 * t + 2 * z + 3 * noise
    missing_probability = np.where(t, 0.05 + 0.75 * expit(y + 1.5), 0.02)
    is_missing = rng.random(row_count) < missing_probability
    return pd.DataFrame({"z": np.where(is_missing, np.nan, z), "t": t, "y": y})


def sample_threshold_confounder(seed, row_count=1000):
    rng = np.random.default_rng(seed)
    age = rng.uniform(20, 90, row_count)
    return build_frame({"age": age}, 3.0 * (age >= 65), *rng.normal(size=(2, row_count)))


def sample_skewed_confounder(seed, row_count=1000):
    z, *noises = np.random.default_rng(seed).normal(size=(3, row_count))
    return build_frame({"income": np.exp(2.5 * z)}, 2 * z, *noises)


def sample_sign_confounder(seed, row_count=1000):
    a, b, *noises = np.random.default_rng(seed).normal(size=(4, row_count))
    return build_frame({"a": a, "b": b}, 1.5 * np.sign(a * b), *noises)
