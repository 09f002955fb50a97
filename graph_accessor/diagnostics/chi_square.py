"""Pearson's chi-square test of conditional independence, for discrete columns.

The statistics and the degrees of freedom of the tables of x by y are summed over the observed
configurations of z. Empty rows and columns do not count, and a 2 × 2 table has Yates's continuity
correction, as in SciPy and pgmpy. The effect size is Cramér's V.

For dependent or weighted rows, the statistic is divided by the largest design effect of any pair of
class indicators, and by its degrees of freedom, and has an F distribution (Rao and Scott, 1984).
"""

from collections.abc import Sequence
from typing import override

import numpy as np
import pandas as pd
from scipy.special import chdtrc, fdtrc

from graph_accessor.diagnostics.independence_base import IndependenceTest, RowSample
from graph_accessor.observations.array_math import (
    FloatArray,
    IndexArray,
    encode_frequent_classes,
    sum_by_group,
)
from graph_accessor.observations.encoding import Observations
from graph_accessor.observations.lagged_variable import LaggedVariable
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_labels

# Design effects are estimated for this many of the most frequent classes of a variable.
_MAX_INDICATOR_COUNT = 4


class ChiSquareTest(IndependenceTest):
    """Pearson's chi-square test."""

    is_symmetric = True

    @override
    @staticmethod
    def check_column_types(data: Observations) -> None:
        """Raise GraphError if a node of `data` is continuous and not constant."""
        continuous_nodes = [
            node
            for node, column in data.columns.items()
            if not column.class_count and np.nanmin(column.values) < np.nanmax(column.values)
        ]
        if continuous_nodes:
            raise GraphError(
                "test='chi-square' needs discrete columns, and these are continuous: "
                f"{format_labels(continuous_nodes)}. Use test='gcm', which takes any column, or "
                "name them in discrete= if their numbers are class labels."
            )

    @override
    def _run_complete_tests(
        self,
        variable: LaggedVariable,
        given: Sequence[LaggedVariable],
        others: Sequence[LaggedVariable],
        sample: RowSample,
    ) -> FloatArray:
        row_count = len(sample.rows)
        weights = np.ones(row_count) if sample.weights is None else sample.weights
        z_codes = np.zeros(row_count, np.intp)
        if sample.stratum_codes is not None:
            z_codes = _combine_codes(z_codes, sample.stratum_codes)
        for condition in given:
            z_codes = _combine_codes(z_codes, self._encode_classes(condition, sample))
        y_codes = self._encode_classes(variable, sample)
        y_residuals = _compute_indicator_residuals(y_codes, z_codes, weights)
        needs_design_effects = sample.needs_design_effects(y_residuals)

        results = np.full((len(others), 2), np.nan)
        for index, other in enumerate(others):
            x_codes = self._encode_classes(other, sample)
            statistic, degrees_of_freedom = _compute_statistic(x_codes, y_codes, z_codes, weights)
            if not degrees_of_freedom:
                continue
            p_value = chdtrc(degrees_of_freedom, statistic)
            if needs_design_effects:
                x_residuals = _compute_indicator_residuals(x_codes, z_codes, weights)
                design_effects = sample.compute_design_effects(x_residuals, y_residuals)
                variance_degrees_of_freedom = design_effects.degrees_of_freedom.min()
                if np.isfinite(variance_degrees_of_freedom):
                    f_value = statistic / design_effects.factors.max() / degrees_of_freedom
                    p_value = fdtrc(degrees_of_freedom, variance_degrees_of_freedom, f_value)
            cramers_v = np.sqrt(statistic / (row_count * min(x_codes.max(), y_codes.max())))
            results[index] = cramers_v, p_value
        return results

    def _encode_classes(self, variable: LaggedVariable, sample: RowSample) -> IndexArray:
        """Return consecutive codes for the classes of `variable` that occur in `sample`."""
        return np.asarray(pd.factorize(self._data.get_values(variable)[sample.rows], sort=True)[0])


def _combine_codes(first: IndexArray, second: IndexArray) -> IndexArray:
    """Return consecutive codes for the pairs that occur in `first` and `second`."""
    return np.asarray(pd.factorize(first * (second.max() + 1) + second)[0])


def _compute_statistic(
    x_codes: IndexArray, y_codes: IndexArray, z_codes: IndexArray, weights: FloatArray
) -> tuple[float, int]:
    """Return Pearson's statistic and its degrees of freedom, in memory linear in the rows."""
    xz_codes = _combine_codes(z_codes, x_codes)
    yz_codes = _combine_codes(z_codes, y_codes)
    cell_codes = _combine_codes(xz_codes, y_codes)
    table_totals = np.bincount(z_codes, weights)
    table_row_counts = np.bincount(z_codes[_find_representatives(xz_codes)])
    table_column_counts = np.bincount(z_codes[_find_representatives(yz_codes)])
    table_degrees_of_freedom = (table_row_counts - 1) * (table_column_counts - 1)

    # Each of these arrays has an entry for each nonempty cell.
    cell_rows = _find_representatives(cell_codes)
    cell_tables = z_codes[cell_rows]
    row_totals = np.bincount(xz_codes, weights)[xz_codes[cell_rows]]
    column_totals = np.bincount(yz_codes, weights)[yz_codes[cell_rows]]
    expected = row_totals * column_totals / table_totals[cell_tables]
    deviations = np.abs(np.bincount(cell_codes, weights) - expected)
    # An empty cell contributes its expected count, and all expected counts sum to the total.
    statistics = table_totals + np.bincount(cell_tables, deviations**2 / expected - expected)

    # All four cells of a 2 × 2 table have the same deviation, which Yates's correction reduces.
    table_deviations = np.zeros(len(table_totals))
    table_deviations[cell_tables] = deviations
    shrinkage = np.square(1 - 0.5 / np.maximum(table_deviations, 0.5))
    statistics *= np.where(table_degrees_of_freedom == 1, shrinkage, table_degrees_of_freedom > 0)
    return max(float(statistics.sum()), 0), int(table_degrees_of_freedom.sum())


def _find_representatives(codes: IndexArray) -> IndexArray:
    """Return the index of one row with each of the consecutive `codes`."""
    row_indices = np.empty(codes.max() + 1, np.intp)
    row_indices[codes] = np.arange(len(codes))
    return row_indices


def _compute_indicator_residuals(
    codes: IndexArray, z_codes: IndexArray, weights: FloatArray
) -> FloatArray:
    """Return class indicators minus their weighted means given z, scaled by the root weights."""
    indicators = encode_frequent_classes(codes, _MAX_INDICATOR_COUNT)
    totals = sum_by_group(indicators * weights[:, None], z_codes)
    means = totals / np.bincount(z_codes, weights)[:, None]
    return np.asarray((indicators - means[z_codes]) * np.sqrt(weights)[:, None])
