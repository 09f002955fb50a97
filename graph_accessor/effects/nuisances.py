"""Held-out predictions of the nuisance functions: the expected outcome and treatment."""

from collections.abc import Callable, Hashable, Iterable
from functools import partial
from typing import NamedTuple

import numpy as np

from graph_accessor.effects.c_xgboost import fit_c_xgboost
from graph_accessor.effects.derived_features import append_logarithms, append_step, find_step
from graph_accessor.effects.treatment_encoding import CONTROL_ARM, OTHER_ARM, TREATED_ARM
from graph_accessor.mechanisms.cross_validation import CrossValidationContext, Family
from graph_accessor.mechanisms.missing_values import (
    MissingnessModel,
    resample_by_weight,
    select_input_rows,
)
from graph_accessor.observations.array_math import FloatArray, IndexArray, compute_scale
from graph_accessor.observations.encoding import TrainingInputs
from graph_accessor.observations.folds import Fold
from graph_accessor.utils.errors import GraphError

_MAX_STEP_COUNT = 8
# A step is kept if it lowers the held-out loss by this many standard errors.
_MIN_STEP_GAIN = 1.5

# `map`, or an equivalent that uses threads.
type FoldMapper = Callable[[Callable[[Fold], FloatArray], list[Fold]], Iterable[FloatArray]]


class CrossFitData(NamedTuple):
    """The inputs of one cross-fitted estimate. Arrays have an entry for each row of the data.

    Attributes
    ----------
    family
        The outcome, with the treatment and then the adjustment set as its parents.
    covariates
        The inputs of the nuisance models: the adjustment set, the strata and derived features.
    outcome_values, treatment_values
        The outcome, and a continuous treatment or the arm codes of a discrete one.
    arm_labels
        [control, treated] for a discrete treatment, and [] for a continuous one.
    uses_c_xgboost, is_att
        Whether `model` is "c-xgboost", and whether `target` is "treated".
    complete_rows
        The rows that have all variables of `family`.
    missingness
        The model of the incomplete rows, or None if the complete rows need no weights.
    """

    family: Family
    covariates: TrainingInputs
    outcome_values: FloatArray
    treatment_values: FloatArray
    arm_labels: list[Hashable]
    uses_c_xgboost: bool
    is_att: bool
    complete_rows: IndexArray
    missingness: MissingnessModel | None

    @property
    def scored_rows(self) -> IndexArray:
        """The rows that have a score. With weights, these include the incomplete rows."""
        return self.missingness.row_indices if self.missingness else self.complete_rows


def predict_held_out(
    context: CrossValidationContext,
    inputs: CrossFitData,
    map_folds: FoldMapper,
    weights: FloatArray | None = None,
) -> FloatArray:
    """Return the nuisance predictions of the complete rows, shaped (nuisances, rows).

    For a continuous treatment they are the outcome and the treatment. For a discrete one they are
    the outcome in the control and in the treated arm, and then the probabilities of these arms.
    """
    folds = list(context.get_family_folds(inputs.family).values())
    held_out_rows = np.concatenate([fold.test for fold in folds])
    row_order = held_out_rows.argsort()
    if not np.array_equal(held_out_rows[row_order], inputs.complete_rows):
        raise GraphError("cv= must hold out every row exactly once, as KFold and GroupKFold do.")
    if weights is not None:
        folds = [
            Fold(resample_by_weight(train, weights, context.seed), test) for train, test in folds
        ]
        if inputs.covariates.groups is None:
            # The copies of a row are a group, so that their common noise is not fitted.
            covariates = inputs.covariates._replace(groups=np.arange(len(weights)))
            inputs = inputs._replace(covariates=covariates)
    fold_predictions = list(map_folds(partial(_predict_fold, context, inputs), folds))
    return np.vstack(fold_predictions)[row_order].T


def _predict_fold(context: CrossValidationContext, inputs: CrossFitData, fold: Fold) -> FloatArray:
    """Predict the held-out rows of `fold`, shaped (rows, nuisances)."""
    fit_mechanism = context.estimator_spec.fit_mechanism
    training_inputs = select_input_rows(inputs.covariates, fold.train)
    test_matrix = select_input_rows(inputs.covariates, fold.test).x
    training_treatment = inputs.treatment_values[fold.train]

    arm_count = int(training_treatment.max()) + 1 if inputs.arm_labels else 0
    treatment_model = fit_mechanism(training_inputs, training_treatment, arm_count, context.seed)
    treatment_prediction = treatment_model(test_matrix)
    if arm_count:
        treatment_prediction = treatment_prediction[:, [CONTROL_ARM, TREATED_ARM]]
    if inputs.uses_c_xgboost and np.ptp(training_inputs.x, axis=0).any():
        rows = fold.train[training_treatment != OTHER_ARM]
        trees = fit_c_xgboost(
            select_input_rows(inputs.covariates, rows),
            inputs.outcome_values[rows],
            inputs.treatment_values[rows],
            context.seed,
        )
        return np.column_stack([trees(test_matrix), treatment_prediction])

    def predict_outcome(training_rows: IndexArray) -> FloatArray:
        arm_inputs = select_input_rows(inputs.covariates, training_rows)
        outcome = inputs.outcome_values[training_rows]
        if not context.get_class_count(inputs.family.node):
            return fit_mechanism(arm_inputs, outcome, 0, context.seed)(test_matrix)
        levels, codes = np.unique(outcome, return_inverse=True)
        classifier = fit_mechanism(arm_inputs, codes.astype(float), len(levels), context.seed)
        return np.asarray(classifier(test_matrix) @ levels)

    rows_by_arm = [fold.train]
    if arm_count:
        rows_by_arm = [fold.train[training_treatment == arm] for arm in (CONTROL_ARM, TREATED_ARM)]
    return np.column_stack([*map(predict_outcome, rows_by_arm), treatment_prediction])


def compute_residuals(inputs: CrossFitData, predictions: FloatArray) -> FloatArray:
    """Return the residuals of the treatment and of the outcome, shaped (complete rows, 2).

    That of the outcome is also given the treatment. It is 0 in an arm that is not compared.
    """
    outcome = inputs.outcome_values[inputs.complete_rows]
    treatment = inputs.treatment_values[inputs.complete_rows]
    if inputs.arm_labels:
        control_prediction, treated_prediction, control_propensity, propensity = predictions
        is_treated = treatment == TREATED_ARM
        is_control = treatment == CONTROL_ARM
        treatment_residuals = (is_treated - propensity) - (is_control - control_propensity)
        outcome_residuals = is_treated * (outcome - treated_prediction)
        outcome_residuals += is_control * (outcome - control_prediction)
        return np.column_stack([treatment_residuals, outcome_residuals])
    outcome_residuals, treatment_residuals = np.array([outcome, treatment]) - predictions
    slope = np.linalg.lstsq(treatment_residuals[:, None], outcome_residuals)[0]
    return np.column_stack([treatment_residuals, outcome_residuals - slope * treatment_residuals])


def add_derived_features(
    context: CrossValidationContext,
    inputs: CrossFitData,
    cluster_labels: IndexArray,
    map_folds: FoldMapper,
) -> tuple[CrossFitData, FloatArray]:
    """Add logarithms, and the steps that lower the held-out loss, to the covariates.

    Also return the held-out predictions with them. `cluster_labels` are those of the complete rows.
    The steps are selected once for all splits: their few thresholds cannot memorize the rows.
    """
    original_covariates = select_input_rows(inputs.covariates, inputs.complete_rows)
    inputs = inputs._replace(covariates=append_logarithms(inputs.covariates))
    predictions = predict_held_out(context, inputs, map_folds)
    for _ in range(_MAX_STEP_COUNT):
        thresholds = find_step(original_covariates, compute_residuals(inputs, predictions))
        if not thresholds:
            break
        extended_inputs = inputs._replace(covariates=append_step(inputs.covariates, thresholds))
        extended_predictions = predict_held_out(context, extended_inputs, map_folds)
        residuals = compute_residuals(inputs, predictions)
        extended_residuals = compute_residuals(inputs, extended_predictions)
        if not _has_lower_loss(extended_residuals, residuals, cluster_labels):
            break
        inputs = extended_inputs
        predictions = extended_predictions
    return inputs, predictions


def _has_lower_loss(
    residuals: FloatArray, baseline_residuals: FloatArray, cluster_labels: IndexArray
) -> bool:
    """Return whether the standardized squared `residuals` are significantly below the baseline."""
    square_differences = np.square(baseline_residuals) - np.square(residuals)
    gains = square_differences @ compute_scale(baseline_residuals) ** -2
    standard_error = np.linalg.norm(np.bincount(cluster_labels, gains - gains.mean()))
    return bool(gains.sum() > _MIN_STEP_GAIN * standard_error)
