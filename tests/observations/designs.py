"""Series and patient visits from the chain x → y → z, in which each edge has lag 1."""

import numpy as np
import pandas as pd

from tests.mechanisms.models import build_lagged_graph

LAGGED_CHAIN = build_lagged_graph(("x", "x", 1), ("x", "y", 1), ("y", "z", 1))
CHAIN_SLOPE = 0.8
# The entry [a, b] is the coefficient of a(t − 1) in b(t).
CHAIN_COEFFICIENTS = np.array([[0.7, CHAIN_SLOPE, 0], [0, 0, CHAIN_SLOPE], [0, 0, 0]])
_BURN_IN_STEP_COUNT = 20


def sample_panel(series_count, step_count, seed=0, coefficients=CHAIN_COEFFICIENTS):
    """Return the columns x, y and z of a vector autoregression, sorted by series and time."""
    shape = (_BURN_IN_STEP_COUNT + step_count, series_count, 3)
    values = np.random.default_rng(seed).normal(size=shape)
    for step in range(1, len(values)):
        values[step] += values[step - 1] @ coefficients
    rows = values[_BURN_IN_STEP_COUNT:].swapaxes(0, 1).reshape(-1, 3)
    return pd.DataFrame(rows, columns=["x", "y", "z"])


def sample_dated_series(row_count=400, seed=0):
    """Return one daily series, with its dates in the column `observation_date`."""
    dates = pd.date_range("2020-01-01", periods=row_count)
    return sample_panel(1, row_count, seed).assign(observation_date=dates)


def sample_visits(patient_count=150, missed_fraction=0.3, seed=0, coefficients=CHAIN_COEFFICIENTS):
    """Return up to 10 visits of each `patient`, in the `month` 0, 6, 12 and so on."""
    visits = sample_panel(patient_count, 10, seed, coefficients)
    visits["patient"] = visits.index // 10
    visits["month"] = visits.index % 10 * 6
    is_attended = np.random.default_rng([seed, 1]).random(len(visits)) >= missed_fraction
    return visits[is_attended].reset_index(drop=True)


def sample_jittered_visits(patient_count=150, seed=0):
    """Return visits every 6 months ± 60 days, half of them missed, with a column `date`."""
    visits = sample_visits(patient_count, missed_fraction=0.5, seed=seed)
    jitter_days = np.random.default_rng([seed, 2]).integers(-60, 61, len(visits))
    days = (visits.pop("month") * 30.44).round() + jitter_days
    return visits.assign(date=pd.Timestamp("2015-01-01") + pd.to_timedelta(days, unit="D"))
