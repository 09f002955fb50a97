"""Cross-fitted, doubly robust scores of a treatment effect.

The nuisance functions (expected outcome and expected treatment, given the covariates) are fitted
on training folds and evaluated on held-out rows. A discrete treatment uses augmented
inverse-probability weighting (AIPW), and a continuous one the partially linear model. The scores
are averaged over random splits until the seed has negligible influence on the estimate.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from graph_accessor.effects.nuisances import CrossFitData, FoldMapper, predict_held_out
from graph_accessor.effects.shared_least_squares import SharedLeastSquares
from graph_accessor.effects.treatment_encoding import CONTROL_ARM, TREATED_ARM
from graph_accessor.mechanisms.cross_validation import CrossValidationContext, Family
from graph_accessor.mechanisms.missing_values import MissingnessModel
from graph_accessor.observations.array_math import FloatArray, IndexArray
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_labels, format_value

_MIN_TRAINING_ROWS_PER_ARM = 5
# The SD of the estimate over seeds, in standard errors: where splitting stops, and above which it
# warns. The target is lower because that SD is itself an estimate.
TARGET_SEED_SD = 0.085
MAX_SEED_SD = 0.12
MAX_SPLIT_COUNT = 200

# The first axis of a score array, which is shaped (6, scored rows). The effect equals both
# sum(NUMERATOR) / sum(DENOMINATOR) and the mean of SCORE, the linearization of that ratio. The
# last three are NaN in incomplete rows and for a continuous treatment.
SCORE, NUMERATOR, DENOMINATOR, CATE, PROPENSITY, CONTROL_PROPENSITY = range(6)


class CrossFitSplit(NamedTuple):
    """One assignment of rows to folds. `least_squares` is a fast path for linear models."""

    context: CrossValidationContext
    least_squares: SharedLeastSquares | None


class _SplitAverage:
    """The running `mean` of the splits' score arrays (Welford's algorithm).

    `seed_sd` estimates the SD over seeds of the effect, in standard errors.
    """

    def __init__(self, first_scores: FloatArray, cluster_labels: IndexArray) -> None:
        self.mean = first_scores
        self.seed_sd = np.inf
        self._cluster_labels = cluster_labels
        self._estimates = [first_scores[SCORE].mean()]
        self._squared_deviation_sum = 0.0

    def _compute_clustered_variance(self, deviations: FloatArray) -> float:
        """Return the cluster-robust variance of the mean of `deviations`."""
        cluster_contributions = np.bincount(self._cluster_labels, deviations) / len(deviations)
        return float(np.square(cluster_contributions).sum())

    def add_split(self, scores: FloatArray) -> None:
        self._estimates.append(scores[SCORE].mean())
        split_count = len(self._estimates)
        deviations = scores - self.mean
        self.mean = self.mean + deviations / split_count
        squared_deviation = self._compute_clustered_variance(deviations[SCORE])
        self._squared_deviation_sum += squared_deviation * (split_count - 1) / split_count
        # A few splits estimate their own variance poorly, but the rows estimate half of it well.
        # The other half is a row's influence, through training, on the scores of other folds.
        row_based_variance = 2 * self._squared_deviation_sum / (split_count - 1)
        split_variance = max(row_based_variance, float(np.var(self._estimates, ddof=1)))
        mean_scores = self.mean[SCORE]
        # Keeps the ratio small when both variances are only rounding error.
        rounding_floor = 1e-20 * self._compute_clustered_variance(mean_scores)
        centered_scores = mean_scores - mean_scores.mean()
        sampling_variance = self._compute_clustered_variance(centered_scores) + rounding_floor
        if sampling_variance:
            self.seed_sd = np.sqrt(split_variance / split_count / sampling_variance)
        else:
            self.seed_sd = 0.0


def compute_cross_fitted_scores(
    get_split: Callable[[int], CrossFitSplit],
    inputs: CrossFitData,
    first_scores: FloatArray,
    cluster_labels: IndexArray,
    map_folds: FoldMapper,
) -> tuple[FloatArray, str]:
    """Average `first_scores`, those of `get_split(0)`, with the scores of the further splits.

    Also return a warning message if the estimate still depends on the seed, and otherwise "".
    """
    average = _SplitAverage(first_scores, cluster_labels)
    for split_index in range(1, MAX_SPLIT_COUNT):
        split = get_split(split_index)
        if not describe_small_arm(split.context, inputs):
            average.add_split(compute_split_scores(split, inputs, map_folds))
        if average.seed_sd <= TARGET_SEED_SD:
            break
    warning_message = ""
    if average.seed_sd > MAX_SEED_SD:
        warning_message = (
            f"After {MAX_SPLIT_COUNT} splits the estimate still moves with the seed, by "
            f"{average.seed_sd:.2f} standard errors. More rows or a simpler model= would steady it."
        )
    return average.mean, warning_message


def compute_split_scores(
    split: CrossFitSplit,
    inputs: CrossFitData,
    map_folds: FoldMapper,
    unweighted_predictions: FloatArray | None = None,
) -> FloatArray:
    """Return the score array of one split. `unweighted_predictions` saves fitting them again."""
    if inputs.missingness:
        terms = _compute_weighted_terms(split.context, inputs, inputs.missingness, map_folds)
    elif unweighted_predictions is None:
        terms = _compute_terms(inputs, predict_nuisances(split, inputs, map_folds))
    else:
        terms = _compute_terms(inputs, unweighted_predictions)
    numerator, denominator = terms[:2]
    effect = numerator.sum() / denominator.sum()
    score = effect + (numerator - effect * denominator) / denominator.mean()
    return np.vstack([score, terms])


def predict_nuisances(
    split: CrossFitSplit, inputs: CrossFitData, map_folds: FoldMapper
) -> FloatArray:
    """Return the result of `predict_held_out` without weights, by the fast path if it applies."""
    if split.least_squares:
        predictions = split.least_squares.predict_held_out(inputs.family.parents[1:])
        if predictions is not None:
            return predictions
    return predict_held_out(split.context, inputs, map_folds)


def _compute_weighted_terms(
    context: CrossValidationContext,
    inputs: CrossFitData,
    missingness: MissingnessModel,
    map_folds: FoldMapper,
) -> FloatArray:
    """Return the result of `_compute_terms` for all scored rows, with completeness weights."""
    weights, augmentation_weights, _ = missingness.fit_weights(context.seed)
    complete_terms = _compute_terms(inputs, predict_held_out(context, inputs, map_folds, weights))
    terms = np.full((len(complete_terms), len(weights)), np.nan)
    terms[:2] = 0
    terms[:, inputs.complete_rows] = complete_terms
    numerator, denominator = terms[:2]
    effect = (weights @ numerator) / (weights @ denominator)
    centered_scores = numerator - effect * denominator
    expected_scores = missingness.predict_scores(centered_scores, context.folds, context.seed)
    terms[0] = weights * numerator - augmentation_weights * expected_scores
    terms[1] = weights * denominator
    return terms[:, inputs.scored_rows]


def _compute_terms(inputs: CrossFitData, predictions: FloatArray) -> FloatArray:
    """Return a score array of the complete rows, without SCORE."""
    outcome = inputs.outcome_values[inputs.complete_rows]
    treatment = inputs.treatment_values[inputs.complete_rows]
    if inputs.arm_labels:
        return _compute_aipw_terms(predictions, outcome, treatment, is_att=inputs.is_att)
    return _compute_slope_terms(inputs.family, predictions, outcome, treatment)


def _compute_aipw_terms(
    predictions: FloatArray, outcome: FloatArray, arm_codes: FloatArray, *, is_att: bool
) -> FloatArray:
    """Correct the outcome models' bias by inverse-probability weighted residuals."""
    control_prediction, treated_prediction, control_propensity, propensity = predictions
    is_treated = arm_codes == TREATED_ARM
    is_control = arm_codes == CONTROL_ARM
    # A rare arm has small propensities throughout, which a fixed bound would distort.
    min_propensity = min(0.01, is_treated.mean() / 10, is_control.mean() / 10)
    treated_probability, control_probability = np.clip(
        [propensity, control_propensity], min_propensity, 1 - min_propensity
    )
    cate = treated_prediction - control_prediction
    if is_att:
        weights = is_treated - is_control * treated_probability / control_probability
        numerator = weights * (outcome - control_prediction)
        denominator = is_treated.astype(np.float64)
    else:
        treated_correction = is_treated * (outcome - treated_prediction) / treated_probability
        control_correction = is_control * (outcome - control_prediction) / control_probability
        numerator = cate + treated_correction - control_correction
        denominator = np.ones(len(outcome))
    return np.array([numerator, denominator, cate, propensity, control_propensity])


def _compute_slope_terms(
    family: Family, predictions: FloatArray, outcome: FloatArray, treatment: FloatArray
) -> FloatArray:
    """Regress the outcome's residuals on the treatment's."""
    outcome_prediction, treatment_prediction = predictions
    residuals = treatment - treatment_prediction
    if not np.ptp(treatment) or residuals @ residuals <= 1e-14 * len(treatment) * treatment.var():
        treatment_node, *covariates = (variable.node for variable in family.parents)
        condition = f" given {format_labels(covariates)}" if covariates else ""
        raise GraphError(
            f"{format_value(treatment_node)} does not vary{condition}, so its effect cannot be "
            "estimated from the data. Adjust for another valid set with adjust_for=."
        )
    undefined = np.full((3, len(outcome)), np.nan)
    return np.vstack([residuals * (outcome - outcome_prediction), residuals * residuals, undefined])


def describe_small_arm(context: CrossValidationContext, inputs: CrossFitData) -> str:
    """Return an error message if a fold has too few training rows in an arm, and otherwise ""."""
    for arm_code, arm_label in enumerate(inputs.arm_labels):
        folds = context.get_family_folds(inputs.family).values()
        row_count = min((inputs.treatment_values[fold.train] == arm_code).sum() for fold in folds)
        if row_count < _MIN_TRAINING_ROWS_PER_ARM:
            treatment_node = inputs.family.parents[0].node
            return (
                f"too few rows have {format_value(treatment_node)} = {format_value(arm_label)}: a "
                f"fold trains on {row_count}, and needs {_MIN_TRAINING_ROWS_PER_ARM}."
            )
    return ""
