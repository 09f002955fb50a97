"""Find the variables on which missingness depends, and weight the complete rows for them.

Using only complete rows conditions on being complete. If that depends on a common effect of two
independent variables, they are dependent in those rows. If values are missing at random, weighting
each row by 1 / P(complete | predictors) restores the distribution of all rows.

The predictors of each incomplete variable are found by forward selection with score tests.
"""

from collections.abc import Collection, Sequence

import numpy as np
from scipy.special import chdtrc
from scipy.stats import rankdata

from graph_accessor.mechanisms.estimators.estimator_spec import EstimatorSpec
from graph_accessor.observations.array_math import (
    BoolArray,
    FloatArray,
    IndexArray,
    encode_frequent_classes,
)
from graph_accessor.observations.encoding import Observations
from graph_accessor.observations.lagged_variable import LaggedVariable, sort_variables

# A variable is treated as missing completely at random unless it is both missing and observed in
# this many rows.
_MIN_CLASS_ROW_COUNT = 10
# The family-wise significance level of each step of the forward selection.
_SELECTION_ALPHA = 0.01
_MAX_PREDICTOR_COUNT = 6
_MAX_INDICATOR_COUNT = 6
# Weights are capped at this multiple of their mean. They cannot represent the data if more than
# `_MAX_CAPPED_FRACTION` of all rows would need a larger one.
_MAX_RELATIVE_WEIGHT = 50
_MAX_CAPPED_FRACTION = 0.02
_CLASSIFIER = EstimatorSpec("network", "network")


class MissingnessWeights:
    """Models of missingness in the `rows` of `data`, with predictors from among `variables`.

    A row without a predecessor at some lag has no missing value there: it is outside the population
    of the tests that use that lag.
    """

    def __init__(
        self, data: Observations, rows: IndexArray, variables: Sequence[LaggedVariable], seed: int
    ) -> None:
        self._data = data
        self._rows = rows
        self._variables = variables
        self._seed = seed
        self._predictors: dict[LaggedVariable, list[LaggedVariable]] = {}
        self._features: dict[LaggedVariable, FloatArray] = {}

    def find_predictors(self, variables: Collection[LaggedVariable]) -> set[LaggedVariable]:
        """Return the variables that predict whether any of `variables` is missing."""
        for variable in variables:
            if variable not in self._predictors:
                self._predictors[variable] = self._select_predictors(variable)
        return {predictor for variable in variables for predictor in self._predictors[variable]}

    def compute_weights(self, variables: Collection[LaggedVariable]) -> FloatArray | None:
        """Return a weight for each row that is complete in `variables`. Their mean is 1.

        Return None if some rows are almost never complete, so that no weights can represent them.
        """
        predictors = self.find_predictors(variables)
        rows = self._select_population(variables)
        weights = np.ones(len(rows))
        # A variable can predict the missingness of others only in the rows in which it is observed.
        for required in (predictors.intersection(variables), set(variables)):
            is_complete = self._data.compute_complete_mask(required)[rows]
            stage_predictors = self.find_predictors(required)
            stage_predictors -= {
                variable for variable in required if np.isnan(self._get(variable, rows)).any()
            }
            if stage_predictors and (~is_complete).sum() >= _MIN_CLASS_ROW_COUNT:
                probabilities = self._fit_probabilities(
                    sort_variables(stage_predictors), rows, is_complete
                )
                min_probability = is_complete.mean() / _MAX_RELATIVE_WEIGHT
                if (probabilities < min_probability).mean() > _MAX_CAPPED_FRACTION:
                    return None
                weights /= np.maximum(probabilities, min_probability)
            rows = rows[is_complete]
            weights = weights[is_complete]
        return np.asarray(weights / weights.mean())

    def _get(self, variable: LaggedVariable, rows: IndexArray) -> FloatArray:
        return self._data.get_values(variable)[rows]

    def _select_population(self, variables: Collection[LaggedVariable]) -> IndexArray:
        """Return the rows that have a predecessor at the lag of each of `variables`."""
        rows = self._rows
        for lag in {variable.lag for variable in variables} - {0}:
            rows = rows[self._data.design.get_lagged_row_indices(lag)[rows] >= 0]
        return rows

    def _select_predictors(self, variable: LaggedVariable) -> list[LaggedVariable]:
        """Return the variables that predict whether `variable` is missing."""
        rows = self._select_population([variable])
        is_observed = ~np.isnan(self._get(variable, rows))
        if min(is_observed.sum(), (~is_observed).sum()) < _MIN_CLASS_ROW_COUNT:
            return []
        # A variable that is missing together with `variable` says nothing about those rows.
        candidates = [
            candidate
            for candidate in self._variables
            if np.isnan(self._get(candidate, rows[~is_observed])).mean() < 0.5
        ]
        predictors: list[LaggedVariable] = []
        probabilities = np.full(len(rows), is_observed.mean())
        while candidates and len(predictors) < _MAX_PREDICTOR_COUNT:
            # Scaled by the Bernoulli standard deviation, the score test is a least-squares problem.
            scales = np.sqrt(probabilities * (1 - probabilities))[:, None]
            errors = (is_observed - probabilities) / scales[:, 0]
            selected_features = [self._encode_features(predictor)[rows] for predictor in predictors]
            basis = np.linalg.qr(scales * np.hstack([np.ones_like(scales), *selected_features])).Q
            statistics, ranks = np.transpose(
                [
                    _compute_score_statistic(
                        errors, scales * self._encode_features(candidate)[rows], basis
                    )
                    for candidate in candidates
                ]
            )
            p_values = chdtrc(np.maximum(ranks, 1), statistics)
            # The statistic decides between p-values that underflow to 0.
            best_index = np.lexsort([-statistics, p_values])[0]
            if p_values[best_index] * len(candidates) > _SELECTION_ALPHA:
                break
            predictors.append(candidates.pop(best_index))
            probabilities = self._fit_probabilities(predictors, rows, is_observed).clip(0.01, 0.99)
        return predictors

    def _encode_features(self, variable: LaggedVariable) -> FloatArray:
        """Return centered class indicators or powers of the rank, for all rows; 0 where missing."""
        if variable not in self._features:
            values = self._data.get_values(variable)
            is_observed = ~np.isnan(values)
            observed_values = values[is_observed]
            if self._data.columns[variable.node].class_count:
                columns = encode_frequent_classes(
                    observed_values.astype(np.intp), _MAX_INDICATOR_COUNT
                )
            else:
                centered_quantiles = rankdata(observed_values) / len(observed_values) - 0.5
                columns = centered_quantiles[:, None] ** np.arange(1, 4)
            features = np.zeros((len(values), columns.shape[1]))
            features[is_observed] = columns - columns.mean(axis=0)
            self._features[variable] = features
        return self._features[variable]

    def _fit_probabilities(
        self, predictors: Sequence[LaggedVariable], rows: IndexArray, is_complete: BoolArray
    ) -> FloatArray:
        """Return the probability of `is_complete` in each of `rows`, given `predictors`."""
        inputs = self._data.build_training_inputs(predictors, rows)
        for column, predictor in zip(inputs.x.T, predictors, strict=True):
            # The lower median is an observed value, and so also a valid class code.
            median = np.nanquantile(self._data.get_values(predictor), 0.5, method="lower")
            column[np.isnan(column)] = median
        classifier = _CLASSIFIER.fit_mechanism(
            inputs, is_complete.astype(np.float64), 2, self._seed
        )
        return np.asarray(classifier(inputs.x)[:, 1])


def _compute_score_statistic(
    errors: FloatArray, features: FloatArray, basis: FloatArray
) -> tuple[float, int]:
    """Return the sum of squares of `errors` that `features` add to `basis`, and their rank."""
    residuals = features - basis @ (basis.T @ features)
    eigenvalues, eigenvectors = np.linalg.eigh(residuals.T @ residuals)
    is_independent = eigenvalues > 1e-9 * len(errors)
    scores = (errors @ residuals @ eigenvectors)[is_independent]
    return float((scores**2 / eigenvalues[is_independent]).sum()), int(is_independent.sum())
