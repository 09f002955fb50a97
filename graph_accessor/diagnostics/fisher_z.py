"""Fisher's z test of a partial correlation, for linear relations between continuous columns.

With r the partial correlation of x and y given k regressors in n rows, the statistic

    z = √(n − k − 3) · artanh(r)

is standard normal under independence. For dependent or weighted rows it is divided by the square
root of the design effect, and has Student's distribution. The effect size is |r|.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, override

import numpy as np
from scipy.special import ndtr, stdtr

from graph_accessor.diagnostics.independence_base import (
    MIN_DEGREES_OF_FREEDOM,
    IndependenceTest,
    RowSample,
)
from graph_accessor.observations.array_math import (
    FloatArray,
    IndexArray,
    encode_one_hot,
    sum_by_group,
)
from graph_accessor.observations.encoding import Observations
from graph_accessor.observations.lagged_variable import LaggedVariable
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_labels

# A smaller fraction of a variance is a rounding error.
_MIN_VARIANCE_FRACTION = 1e-12
_MAX_CORRELATION = 1 - 1e-12


class _StandardizedColumns(NamedTuple):
    """Variables that are centered within strata, scaled by the root weights, and of unit norm.

    Attributes
    ----------
    index_by_variable
        The column of each variable in `values`.
    values
        An array of shape (row_count, variable_count). A constant variable is 0.
    correlations
        The Gram matrix of `values`.
    intercept_count
        The number of strata, or 1.
    """

    index_by_variable: dict[LaggedVariable, int]
    values: FloatArray
    correlations: FloatArray
    intercept_count: int


class FisherZTest(IndependenceTest):
    """Fisher's z test."""

    is_symmetric = True

    @override
    @staticmethod
    def check_column_types(data: Observations) -> None:
        """Raise GraphError if a node of `data` is discrete."""
        discrete_nodes = [node for node, column in data.columns.items() if column.class_count]
        if discrete_nodes:
            raise GraphError(
                "test='fisher-z' needs continuous columns, and these are discrete: "
                f"{format_labels(discrete_nodes)}. Use test='gcm', which takes any column, or "
                "treat a numeric column as continuous with discrete={column: False}."
            )

    @override
    def _run_complete_tests(
        self,
        variable: LaggedVariable,
        given: Sequence[LaggedVariable],
        others: Sequence[LaggedVariable],
        sample: RowSample,
    ) -> FloatArray:
        if sample is self._full_sample:
            columns = self._complete_columns
        else:
            columns = self._standardize([variable, *others, *given], sample)
        given_indices = np.array([columns.index_by_variable[key] for key in given], np.intp)
        tested_indices = np.array([columns.index_by_variable[key] for key in (variable, *others)])

        # The products of the residuals follow from the correlations, without a pass over the rows.
        given_correlations = columns.correlations[given_indices]
        cross_correlations = given_correlations[:, tested_indices]
        coefficients, _, rank, _ = np.linalg.lstsq(
            given_correlations[:, given_indices], cross_correlations, rcond=_MIN_VARIANCE_FRACTION
        )
        degrees_of_freedom = len(sample.rows) - columns.intercept_count - int(rank) - 2
        if degrees_of_freedom < MIN_DEGREES_OF_FREEDOM:
            return np.full((len(others), 2), np.nan)
        variances = columns.correlations[tested_indices, tested_indices]
        variances -= np.vecdot(cross_correlations, coefficients, axis=0)
        variances[variances < _MIN_VARIANCE_FRACTION] = np.nan
        covariances = columns.correlations[tested_indices[0], tested_indices[1:]]
        covariances -= coefficients[:, 0] @ cross_correlations[:, 1:]
        correlations = np.abs(covariances) / np.sqrt(variances[0] * variances[1:])
        correlations = np.minimum(correlations, _MAX_CORRELATION)
        z_scores = np.sqrt(degrees_of_freedom) * np.arctanh(correlations)
        p_values = 2 * ndtr(-z_scores)

        regressors = columns.values[:, given_indices]
        y_residuals = columns.values[:, tested_indices[:1]] - regressors @ coefficients[:, :1]
        if sample.needs_design_effects(y_residuals):
            x_residuals = columns.values[:, tested_indices[1:]] - regressors @ coefficients[:, 1:]
            design_effects = sample.compute_design_effects(x_residuals, y_residuals)
            t_values = z_scores / np.sqrt(design_effects.factors[:, 0])
            t_degrees_of_freedom = design_effects.degrees_of_freedom[:, 0]
            if sample.group_codes is not None:
                # A regressor that varies between groups uses up one of their degrees of freedom.
                used_count = _sum_between_group_fractions(regressors, sample.group_codes)
                remaining_counts = np.maximum(t_degrees_of_freedom - used_count, 1)
                t_values *= np.sqrt(remaining_counts / t_degrees_of_freedom)
                t_degrees_of_freedom = remaining_counts
            p_values = 2 * stdtr(t_degrees_of_freedom, -t_values)
        return np.column_stack([correlations, p_values])

    @cached_property
    def _complete_columns(self) -> _StandardizedColumns:
        """All variables without missing values, which all tests on the full sample share."""
        variables = [key for key in self._variables if key not in self._missing_masks]
        return self._standardize(variables, self._full_sample)

    def _standardize(
        self, variables: Sequence[LaggedVariable], sample: RowSample
    ) -> _StandardizedColumns:
        values = self._data.build_matrix(variables, sample.rows)
        # This makes a constant column exactly 0, which subtracting its mean might not.
        values -= values[0].copy()
        total_norms = np.sqrt(np.vecdot(values, values, axis=0))
        intercepts = np.ones((len(values), 1))
        if sample.stratum_codes is not None:
            strata, codes = np.unique(sample.stratum_codes, return_inverse=True)
            intercepts = encode_one_hot(codes, len(strata))
        if sample.weights is not None:
            root_weights = np.sqrt(sample.weights)[:, None]
            values *= root_weights
            intercepts *= root_weights
        intercepts /= np.linalg.norm(intercepts, axis=0)
        values -= np.dot(values.T @ intercepts, intercepts.T).T
        norms = np.sqrt(np.vecdot(values, values, axis=0))
        values /= np.where(norms > _MIN_VARIANCE_FRACTION * total_norms, norms, np.inf)
        return _StandardizedColumns(
            index_by_variable={variable: index for index, variable in enumerate(variables)},
            values=values,
            correlations=values.T @ values,
            intercept_count=intercepts.shape[1],
        )


def _sum_between_group_fractions(columns: FloatArray, group_codes: IndexArray) -> float:
    """Return the sum, over `columns` of unit norm, of the fraction of variance between groups."""
    group_sizes = np.maximum(np.bincount(group_codes), 1)
    return float((np.square(sum_by_group(columns, group_codes)) / group_sizes[:, None]).sum())
