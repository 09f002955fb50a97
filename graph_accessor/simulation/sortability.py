"""Measure how well the variances or the R² values of the data reveal the causal order.

These are the varsortability of Reisach, Seiler and Weichwald (2021) and the R²-sortability of
Reisach et al. (2023).
"""

from typing import Literal

import numpy as np
import pandas as pd
lazy from scipy import sparse

from graph_accessor.core.latent_labels import is_latent_label
from graph_accessor.labeled.labels import (
    get_indexer,
    get_indexer_or_raise,
    to_label_index,
    validate_labels,
)
from graph_accessor.mechanisms.parent_sets import ParentSets
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_labels
from graph_accessor.utils.types import Array
from graph_accessor.utils.validation import check_option, get_literal_values

type SortCriterion = Literal["variance", "r2"]

# Keeps the correlation matrix invertible if a column is a linear function of the others.
_RIDGE_PENALTY = 1e-12
_TIE_RELATIVE_TOLERANCE = 1e-9


def compute_sort_criterion(values: Array, kind: SortCriterion) -> Array:
    """Return the variance of each column of `values`, or its variance inflation factor for "r2".

    That factor is 1 / (1 - R²), so it sorts the columns as their R² given all other columns does.
    """
    variances: Array = values.var(axis=0)
    if kind == "variance":
        return variances
    is_varying: Array = variances > 0
    nonzero_variances: Array = np.where(is_varying, variances, 1)
    standardized: Array = (values - values.mean(axis=0)) / np.sqrt(nonzero_variances)
    correlations: Array = standardized.T @ standardized / len(values)
    precision: Array = np.linalg.inv(correlations + _RIDGE_PENALTY * np.eye(len(variances)))
    inflation_factors: Array = precision.diagonal()
    return np.where(is_varying, inflation_factors, 1)


def _to_complete_float_rows(data: pd.DataFrame, kind: SortCriterion) -> Array:
    """Return the rows of `data` without missing values, which must suffice to compute `kind`."""
    try:
        values: Array = data.dropna().to_numpy(float)
    except TypeError, ValueError:
        non_numeric_columns = data.select_dtypes(exclude=["number", "bool"]).columns
        raise GraphError(
            "sortability requires numeric data, but these columns are not numeric: "
            f"{format_labels(non_numeric_columns)}."
        ) from None
    min_row_count = 2 if kind == "variance" else values.shape[1] + 1
    if len(values) < min_row_count or not np.isfinite(values).all():
        raise GraphError(
            f"kind={kind!r} requires finite values and at least {min_row_count} complete rows."
        )
    return values


def _compute_node_criteria(
    parent_sets: ParentSets, data: pd.DataFrame, kind: SortCriterion
) -> Array:
    """Return the sort criterion of each node; NaN for a latent node that has no column."""
    nodes = to_label_index(parent_sets.nodes)
    columns = validate_labels(data.columns, "the data")
    has_column = get_indexer(nodes, columns) >= 0
    is_observed = has_column | [not is_latent_label(node) for node in nodes]
    column_indices = get_indexer_or_raise(nodes[is_observed], columns, "the data")
    values = _to_complete_float_rows(data.iloc[:, column_indices], kind)
    criteria = np.full(len(nodes), np.nan)
    criteria[is_observed] = compute_sort_criterion(values, kind)
    return criteria


def _build_lag_zero_adjacency(parent_sets: ParentSets) -> sparse.csr_array:
    """Return the boolean adjacency matrix without lagged edges, which time already orders."""
    edges = [
        (parent.node_index, child)
        for child, parents in enumerate(parent_sets.indexed_parents)
        for parent in parents
        if not parent.lag
    ]
    sources, targets = np.array(edges, np.intp).reshape(-1, 2).T
    node_count = len(parent_sets.nodes)
    return sparse.csr_array(
        (np.ones(len(edges), bool), (sources, targets)), shape=(node_count, node_count)
    )


def compute_sortability(graph: ParentSets, data: pd.DataFrame, kind: SortCriterion) -> float:
    """Return the fraction of directed paths along which the criterion `kind` increases.

    A pair of observed nodes counts once for each length of path between them. A tie counts 0.5.
    """
    check_option("kind", kind, get_literal_values(SortCriterion))
    parent_sets = graph.to_weighted_dag("sortability")
    criteria = _compute_node_criteria(parent_sets, data, kind)
    adjacency = _build_lag_zero_adjacency(parent_sets)
    increasing_count = 0.0
    path_count = 0
    # The k-th power of the adjacency matrix has the pairs that a path of length k connects.
    has_path = adjacency
    while has_path.nnz:
        ancestors, descendants = has_path.nonzero()
        start_values: Array = criteria[ancestors]
        end_values: Array = criteria[descendants]
        is_tied: Array = np.isclose(start_values, end_values, rtol=_TIE_RELATIVE_TOLERANCE, atol=0)
        is_increasing: Array = end_values > start_values
        increasing_count += np.where(is_tied, 0.5, is_increasing).sum()
        path_count += int(np.count_nonzero(~np.isnan(start_values + end_values)))
        has_path = has_path @ adjacency
    if not path_count:
        raise GraphError(
            "sortability is undefined, because no directed path connects two observed nodes."
        )
    return float(increasing_count / path_count)
