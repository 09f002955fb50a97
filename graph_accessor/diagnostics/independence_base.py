"""What all conditional independence tests share: their rows, and the dependence between rows.

Each test of y ⊥ x | z uses the rows that are complete in its variables, and is based on sums of
products of residuals. The sampling design changes it as follows:

- Strata are an additional conditioning variable.
- With groups, the variance of each sum is cluster-robust. Otherwise it is inflated if both
  residuals are serially correlated.
- If missingness depends on variables that can make x and y dependent in the complete rows, the test
  is repeated with inverse-probability weights, and the larger p-value counts. The weighted test is
  valid if values are missing at random, and the unweighted test if a variable is missing because
  of its own value.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from graph_accessor.observations.array_math import BoolArray, FloatArray, IndexArray, sum_by_group
from graph_accessor.observations.encoding import Observations
from graph_accessor.observations.lagged_variable import LaggedVariable, sort_variables
from graph_accessor.observations.serial_correlation import (
    SERIAL_CORRELATION_ALPHA,
    RowSequence,
    VarianceInflation,
    compute_variance_inflation,
    detect_serial_correlation,
)
from graph_accessor.observations.standard_errors import compute_cluster_degrees_of_freedom
from graph_accessor.observations.strata import get_conditioning_strata
from graph_accessor.utils.types import Array
lazy from graph_accessor.diagnostics.missingness import MissingnessWeights

MIN_TEST_ROW_COUNT = 20
MIN_DEGREES_OF_FREEDOM = 10


@dataclass(frozen=True)
class RowSample:
    """The rows on which a test is computed. Each array has an entry for each of them.

    Attributes
    ----------
    rows
        The row indices in the data.
    group_codes
        The independent unit of each row, or None.
    stratum_codes
        The stratum of each row, or None.
    sequence
        The order of the rows in time. None if they are known to have no serial correlation, or if
        `group_codes` allow for it.
    weights
        Inverse-probability weights with mean 1, or None.
    """

    rows: IndexArray
    group_codes: IndexArray | None
    stratum_codes: IndexArray | None
    sequence: RowSequence | None
    weights: FloatArray | None = None

    def has_serial_correlation(
        self, columns: FloatArray, alpha: float = SERIAL_CORRELATION_ALPHA
    ) -> bool:
        """Return whether any of `columns` is serially correlated, at level `alpha`."""
        if self.sequence is None:
            return False
        return bool(detect_serial_correlation(columns, self.sequence, alpha=alpha).any())

    def needs_design_effects(self, y_residuals: FloatArray) -> bool:
        """Return whether products with `y_residuals` can have a design effect other than 1."""
        is_unweighted_and_ungrouped = self.group_codes is None and self.weights is None
        return not is_unweighted_and_ungrouped or self.has_serial_correlation(y_residuals)

    def compute_design_effects(
        self, x_residuals: FloatArray, y_residuals: FloatArray
    ) -> VarianceInflation:
        """Return the variance of Σ ab over its value for independent rows, Σ a² · Σ b² / n.

        There is one for each column a of `x_residuals` and b of `y_residuals`. With weights, both
        must be scaled by the square root of the weights.
        """
        shape = (x_residuals.shape[1], y_residuals.shape[1])
        factors = np.ones(shape)
        degrees_of_freedom = np.full(shape, np.inf)
        variances = None
        if self.group_codes is not None:
            variances = sum_squared_group_products(x_residuals, y_residuals, self.group_codes)
        elif self.weights is not None:
            variances = np.square(x_residuals).T @ np.square(y_residuals)
        if variances is not None:
            norm_products = np.outer(sum_squares(x_residuals), sum_squares(y_residuals))
            np.divide(variances * len(self.rows), norm_products, factors, where=norm_products > 0)
            factors = np.maximum(factors, 1)
        if self.sequence is not None:
            inflation = compute_variance_inflation(x_residuals, y_residuals, self.sequence)
            factors *= inflation.factors
            degrees_of_freedom = inflation.degrees_of_freedom
        return VarianceInflation(factors, degrees_of_freedom.clip(max=self.max_degrees_of_freedom))

    @property
    def max_degrees_of_freedom(self) -> float:
        """The limit that groups or weights set on the degrees of freedom of a variance."""
        if self.group_codes is not None:
            return compute_cluster_degrees_of_freedom(np.bincount(self.group_codes))
        if self.weights is not None:
            return max(float(self.weights.sum() ** 2 / (self.weights @ self.weights)) - 1, 1)
        return np.inf


class TestedData(NamedTuple):
    """The `observations` of the nodes, which are tested at the lags up to `max_lag`.

    The rows are sorted by the nodes `sort_keys`, whose slow change is not serial correlation.
    """

    observations: Observations
    max_lag: int = 0
    sort_keys: Collection[Hashable] = ()


class IndependenceTest(ABC):
    """Tests on the `rows` of `tested_data`, which are in increasing order.

    Attributes
    ----------
    is_symmetric
        Whether exchanging x and y leaves the p-value unchanged on independent rows.
    """

    is_symmetric: ClassVar[bool]

    def __init__(self, tested_data: TestedData, rows: IndexArray, seed: int) -> None:
        data, max_lag, self._sort_keys = tested_data
        self._data = data
        self._rows = rows
        self._seed = seed
        self._variables = sort_variables(
            LaggedVariable(node, lag) for node in data.columns for lag in range(max_lag + 1)
        )
        self._stratum_codes = get_conditioning_strata(data)
        self._full_sample = self._build_sample(rows)
        # Only variables with missing values have an entry. Those with equal masks share a pattern.
        self._missing_masks: dict[LaggedVariable, BoolArray] = {}
        self._missing_patterns: dict[LaggedVariable, bytes] = {}
        for variable in self._variables:
            is_missing = np.isnan(data.get_values(variable))
            if is_missing.any():
                self._missing_masks[variable] = is_missing[rows]
                self._missing_patterns[variable] = np.packbits(is_missing[rows]).tobytes()

    @staticmethod  # noqa: B027  # A test that takes any column needs no check.
    def check_column_types(data: Observations) -> None:
        """Raise GraphError if the test does not apply to a column of `data`."""

    @abstractmethod
    def _run_complete_tests(
        self,
        variable: LaggedVariable,
        given: Sequence[LaggedVariable],
        others: Sequence[LaggedVariable],
        sample: RowSample,
    ) -> FloatArray:
        """Return the effect size and the p-value for each of `others`, of shape (len(others), 2).

        No variable is missing in `sample`.
        """

    def run_tests(
        self,
        variable: LaggedVariable,
        given: Sequence[LaggedVariable],
        others: Sequence[LaggedVariable],
    ) -> FloatArray:
        """Test whether `variable` (y) is independent of each of `others` (x), given `given` (z).

        Return an array of shape (len(others), 3) with the effect size, the p-value and the number
        of complete rows. The first two are NaN if the test cannot be computed.
        """
        sort_keys = self._sort_keys if variable.node in self._sort_keys else ()
        # Variables that are tested on the same rows share the regression on `given`.
        indices_by_sample: dict[tuple[bytes | None, bool], list[int]] = {}
        for index, other in enumerate(others):
            key = (self._missing_patterns.get(other), other.node in sort_keys)
            indices_by_sample.setdefault(key, []).append(index)

        results = np.full((len(others), 3), np.nan)
        for (_, are_both_sort_keys), index_list in indices_by_sample.items():
            tested = [others[index] for index in index_list]
            indices = np.array(index_list)
            required = [variable, *given, tested[0]]
            sample = self._select_complete_sample(required)
            results[indices, 2] = len(sample.rows)
            if len(sample.rows) < MIN_TEST_ROW_COUNT:
                continue
            if are_both_sort_keys:
                sample = replace(sample, sequence=None)
            statistics = self._run_complete_tests(variable, given, tested, sample)
            if self._can_selection_bias(required, variable, given, others):
                weights = self._missingness.compute_weights(required)
                if weights is None:
                    continue
                weighted_statistics = self._run_complete_tests(
                    variable, given, tested, replace(sample, weights=weights)
                )
                is_replaced = ~(weighted_statistics[:, 1] <= statistics[:, 1])
                statistics[is_replaced] = weighted_statistics[is_replaced]
            results[indices, :2] = statistics
        return results

    @cached_property
    def _missingness(self) -> MissingnessWeights:
        return MissingnessWeights(self._data, self._rows, self._variables, self._seed)

    def _build_sample(self, rows: IndexArray) -> RowSample:
        design = self._data.design
        return RowSample(
            rows=rows,
            group_codes=None if design.group_codes is None else design.group_codes[rows],
            stratum_codes=None if self._stratum_codes is None else self._stratum_codes[rows],
            sequence=RowSequence.from_design(design, rows) if design.group_codes is None else None,
        )

    def _select_complete_sample(self, variables: Sequence[LaggedVariable]) -> RowSample:
        """Return the rows in which none of `variables` is missing."""
        masks = [self._missing_masks[key] for key in variables if key in self._missing_masks]
        if not masks:
            return self._full_sample
        return self._build_sample(self._rows[~np.any(masks, axis=0)])

    def _can_selection_bias(
        self,
        required: Sequence[LaggedVariable],
        variable: LaggedVariable,
        given: Sequence[LaggedVariable],
        others: Sequence[LaggedVariable],
    ) -> bool:
        """Return whether selecting the rows complete in `required` can break an independence.

        `variable` is independent of all `others` jointly, given `given`. That survives a selection
        that depends only on `given` and on one of the two sides.
        """
        incomplete = [key for key in required if key in self._missing_masks]
        if not incomplete:
            return False
        predictors = self._missingness.find_predictors(incomplete).difference(given)
        return not (predictors <= {variable} or predictors.issubset(others))


def sum_squares(columns: Array) -> FloatArray:
    """Return the sum of squares of each column."""
    return np.asarray(np.einsum("ij,ij->j", columns, columns))


def sum_squared_group_products(
    x_features: Array, y_features: FloatArray, groups: IndexArray
) -> FloatArray:
    """Return the cluster-robust counterpart of Σ a²b² for each pair of columns a and b.

    It is the sum of the squared group totals of ab, with a small-sample correction. The products
    are centered first, since t could otherwise never exceed the square root of the group count.
    """
    sums_of_squares = []
    for y_feature in y_features.T:
        products = x_features * y_feature[:, None]
        group_totals = sum_by_group(products - products.mean(axis=0), groups)
        sums_of_squares.append(sum_squares(group_totals))
    correction = 1 + 1 / compute_cluster_degrees_of_freedom(np.bincount(groups))
    return np.column_stack(sums_of_squares) * correction
