"""Least squares on encoded columns, for checks that must not depend on a fitted mechanism."""

import numpy as np

from graph_accessor.observations.array_math import (
    FloatArray,
    IndexArray,
    compute_scale,
    encode_one_hot,
)
from graph_accessor.observations.encoding import Observations
from graph_accessor.observations.lagged_variable import LaggedVariable

# Residuals with a smaller fraction of the response's standard deviation are rounding errors.
_RELATIVE_TOLERANCE = 1e-7


def encode_variable(data: Observations, variable: LaggedVariable, rows: IndexArray) -> FloatArray:
    """Return the values of `variable` in `rows` as one column, or one for each class if over 2."""
    values = data.get_values(variable)[rows]
    class_count = data.columns[variable.node].class_count
    return encode_one_hot(values, class_count) if class_count > 2 else values[:, None]


def compute_linear_residuals(responses: FloatArray, regressors: FloatArray) -> FloatArray:
    """Return the residuals of each column of `responses`, given `regressors` and an intercept.

    The residuals of a column that is constant, or determined by `regressors`, are exactly 0.
    """
    residuals = responses - responses.mean(axis=0)
    if regressors.shape[1]:
        standardized = (regressors - regressors.mean(axis=0)) / compute_scale(regressors)
        gram = standardized.T @ standardized
        slopes = np.linalg.lstsq(gram, standardized.T @ residuals, rcond=1e-12)[0]
        residuals -= standardized @ slopes
    is_determined = residuals.std(axis=0) <= _RELATIVE_TOLERANCE * compute_scale(responses)
    residuals[:, is_determined] = 0
    return np.asarray(residuals)
