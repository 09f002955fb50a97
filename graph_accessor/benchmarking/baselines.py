"""Baseline algorithms without causal reasoning. If one does well, the problem is too easy.

"empty" returns no edges. "var_sort" and "r2_sort" sort the variables by variance or by R², and
regress each on its predecessors (Reisach, Seiler and Weichwald, 2021; Reisach et al., 2023).
"""

import warnings
from typing import Any

import numpy as np
import pandas as pd
lazy from sklearn.linear_model import lars_path_gram

from graph_accessor.labeled.matrix_entries import adjacency_to_matrix
from graph_accessor.simulation.sortability import SortCriterion, compute_sort_criterion
from graph_accessor.utils.types import Array

BASELINE_CRITERIA: dict[str, SortCriterion | None] = {
    "empty": None,
    "var_sort": "variance",
    "r2_sort": "r2",
}

_MIN_NOISE_VARIANCE = 1e-12
_ZERO_COEFFICIENT_TOLERANCE = 1e-12


def _fit_adaptive_lasso(
    gram: Array, predictor_indices: Array, target_index: int, row_count: int
) -> Array:
    """Return the coefficients on the adaptive lasso path that have the lowest BIC.

    `gram` is the Gram matrix of `row_count` rows of standardized columns.
    """
    xx = gram[np.ix_(predictor_indices, predictor_indices)]
    xy = gram[predictor_indices, target_index]
    yy = gram[target_index, target_index]
    ols_coefficients = np.linalg.lstsq(xx, xy)[0]
    degrees_of_freedom = row_count - len(predictor_indices) - 1
    if degrees_of_freedom > 0:
        noise_variance = (yy - ols_coefficients @ xy) / degrees_of_freedom
    else:
        noise_variance = yy / row_count
    noise_variance = max(noise_variance, _MIN_NOISE_VARIANCE)

    # The adaptive lasso is the lasso on predictors that are scaled by their OLS coefficients.
    scales = abs(ols_coefficients)
    with warnings.catch_warnings(action="ignore"):  # scikit-learn warns about collinear columns.
        _, _, scaled_path = lars_path_gram(
            xy * scales, xx * np.outer(scales, scales), n_samples=row_count, method="lasso"
        )
    path = scaled_path * scales[:, None]  # The shape is (predictors, steps).
    squared_errors = yy - 2 * xy @ path + (path * (xx @ path)).sum(axis=0)
    is_selected = abs(path) > _ZERO_COEFFICIENT_TOLERANCE
    bic = squared_errors / noise_variance + np.log(row_count) * is_selected.sum(axis=0)
    return np.asarray((path * is_selected)[:, bic.argmin()])


def _to_centered_array(data: pd.DataFrame) -> Array:
    """Return `data` as centered floats, with categories as codes and missing values as the mean.

    That encoding is crude, which is acceptable for a baseline.
    """
    columns = []
    for _, column in data.items():
        if column.dtype.kind in "biuf":
            columns.append(column.to_numpy(float, na_value=np.nan))
        else:
            codes, _ = pd.factorize(column, sort=True)
            columns.append(codes.astype(float))
    masked_values = np.ma.masked_invalid(np.column_stack(columns))
    return np.asarray((masked_values - masked_values.mean(axis=0)).filled(0))


def _regress_in_sorted_order(values: Array, criterion: SortCriterion, max_lag: int) -> Array:
    """Regress each column on all lagged columns and on those that `criterion` sorts before it.

    Return the coefficients, with shape (lags * nodes, nodes) and the row `lag * node_count + node`.
    """
    node_count = values.shape[1]
    node_order = compute_sort_criterion(values, criterion).argsort(kind="stable")
    design: Array = np.hstack(
        [values[max_lag - lag : len(values) - lag] for lag in range(max_lag + 1)]
    )
    stds: Array = design.std(axis=0)
    stds = np.where(stds > 0, stds, 1)
    design = (design - design.mean(axis=0)) / stds
    gram = design.T @ design
    weights = np.zeros((len(gram), node_count))
    for position, node in enumerate(node_order.tolist()):
        predictor_indices = np.r_[node_order[:position], node_count : len(gram)]
        if len(predictor_indices):
            coefficients = _fit_adaptive_lasso(gram, predictor_indices, node, len(design))
            weights[predictor_indices, node] = coefficients * stds[node] / stds[predictor_indices]
    return weights


def import_baseline_libraries() -> None:
    """Resolve the lazy import of scikit-learn, so that it does not count as run time."""
    _ = lars_path_gram


def run_baseline_algorithm(
    criterion: SortCriterion | None, max_lag: int, data: pd.DataFrame
) -> Any:
    """Return the weighted graph from sorting by `criterion`, or the empty graph if it is None."""
    node_count = data.shape[1]
    shape = (max_lag + 1, node_count, node_count)
    if criterion is None:
        return adjacency_to_matrix(np.zeros(shape), data.columns)
    weights = _regress_in_sorted_order(_to_centered_array(data), criterion, max_lag)
    return adjacency_to_matrix(weights.reshape(shape), data.columns)
