"""Inverse-probability weights for the complete rows, if values are missing at random.

Complete rows are a biased sample if completeness depends on the outcome. The columns are ordered by
their number of missing values, and each one is a *stage*: among the rows that have all earlier
columns, the probability of having this one is modeled from those columns. The weight of a complete
row is the inverse of the product of its probabilities.

The weighted scores are augmented, for the stage that loses the most rows, by their expectation
given the earlier columns. That removes the first-order effect of an error in the probabilities.

References
----------
Robins, Rotnitzky and Zhao (1994). Estimation of regression coefficients when some regressors are
    not always observed. Journal of the American Statistical Association 89.
"""

from typing import NamedTuple

import numpy as np

from graph_accessor.mechanisms.estimators.estimator_spec import EstimatorSpec
from graph_accessor.observations.array_math import FloatArray, IndexArray
from graph_accessor.observations.encoding import TrainingInputs
from graph_accessor.observations.folds import Fold

# A stage is modeled if it loses more than this number, or more than this fraction, of the rows.
_MAX_IGNORED_ROW_COUNT = 10
_MAX_IGNORED_ROW_FRACTION = 0.05
_MIN_PROBABILITY = 0.02
_NETWORK = EstimatorSpec("network", "network")


def select_input_rows(inputs: TrainingInputs, row_indices: IndexArray) -> TrainingInputs:
    """Return the rows of `inputs` at `row_indices`, which may repeat."""
    return inputs._replace(
        x=np.asfortranarray(inputs.x[row_indices]),
        groups=None if inputs.groups is None else inputs.groups[row_indices],
    )


class _Stage(NamedTuple):
    """The rows `row_indices` that have all `predictors`, and whether each has the next column."""

    predictors: TrainingInputs
    row_indices: IndexArray
    is_observed: FloatArray


class CompletenessWeights(NamedTuple):
    """The fitted weights. Each array has an entry for each row of the data.

    Attributes
    ----------
    weights
        The inverse probability of being complete; 0 for an incomplete row.
    augmentation_weights
        The change of each row's weight in the stage that loses the most rows. Its mean is 0.
    min_probabilities
        Each row's lowest probability of passing a stage.
    """

    weights: FloatArray
    augmentation_weights: FloatArray
    min_probabilities: FloatArray


class MissingnessModel:
    """The pattern of missing values in `columns`, within the population `row_indices`.

    `columns` has the variables of one model, including its outcome, in all rows of the data.
    """

    def __init__(self, columns: TrainingInputs, row_indices: IndexArray) -> None:
        self.row_indices = row_indices
        self._row_count = len(columns.x)
        self._stages: list[_Stage] = []
        column_order = np.isnan(columns.x[row_indices]).sum(axis=0).argsort(kind="stable")
        for position, column_index in enumerate(column_order):
            is_observed = ~np.isnan(columns.x[row_indices, column_index])
            max_ignored = min(_MAX_IGNORED_ROW_COUNT, _MAX_IGNORED_ROW_FRACTION * len(row_indices))
            if position and (~is_observed).sum() > max_ignored:
                earlier_columns = np.sort(column_order[:position])
                predictors = columns._replace(
                    x=columns.x[:, earlier_columns],
                    feature_types=[columns.feature_types[index] for index in earlier_columns],
                )
                self._stages.append(_Stage(predictors, row_indices, is_observed.astype(np.float64)))
            row_indices = row_indices[is_observed]
        self._complete_rows = row_indices

    @property
    def needs_weights(self) -> bool:
        """Whether enough values are missing for their probability to be modeled."""
        return bool(self._stages)

    @property
    def _largest_stage(self) -> _Stage:
        return max(self._stages, key=lambda stage: (1 - stage.is_observed).sum())

    def fit_weights(self, seed: int) -> CompletenessWeights:
        """Fit the probability of each stage."""
        running_weights = np.ones(self._row_count)
        augmentation_weights = np.zeros(self._row_count)
        min_probabilities = np.ones(self._row_count)
        for stage in self._stages:
            rows = stage.row_indices
            inputs = select_input_rows(stage.predictors, rows)
            classifier = _NETWORK.fit_mechanism(inputs, stage.is_observed, 2, seed)
            probabilities = classifier(inputs.x)[:, 1]
            min_probabilities[rows] = np.minimum(min_probabilities[rows], probabilities)
            factors = stage.is_observed / np.maximum(probabilities, _MIN_PROBABILITY)
            if stage is self._largest_stage:
                augmentation_weights[rows] = running_weights[rows] * (factors - 1)
            running_weights[rows] *= factors
        weights = np.zeros(self._row_count)
        weights[self._complete_rows] = running_weights[self._complete_rows]
        return CompletenessWeights(weights, augmentation_weights, min_probabilities)

    def predict_scores(self, scores: FloatArray, folds: list[Fold], seed: int) -> FloatArray:
        """Return the held-out expectation of `scores`, given the predictors of the largest stage.

        `scores` and the result have an entry for each row of the data. Only complete rows are read.
        """
        stage = self._largest_stage
        predictions = np.zeros(self._row_count)
        for fold in folds:
            training_rows = np.intersect1d(fold.train, self._complete_rows, assume_unique=True)
            test_rows = np.intersect1d(fold.test, stage.row_indices, assume_unique=True)
            inputs = select_input_rows(stage.predictors, training_rows)
            regressor = _NETWORK.fit_mechanism(inputs, scores[training_rows], 0, seed)
            predictions[test_rows] = regressor(stage.predictors.x[test_rows])
        return predictions


def resample_by_weight(row_indices: IndexArray, weights: FloatArray, seed: int) -> IndexArray:
    """Repeat each row as often as its weight, rounded at random (systematic resampling).

    This lets any estimator fit weighted rows. `weights` are at least 1, so every row occurs.
    """
    offset = np.random.default_rng(seed).random()
    boundaries = np.floor(np.append(0, weights[row_indices].cumsum()) + offset).astype(np.intp)
    return row_indices.repeat(np.diff(boundaries))
