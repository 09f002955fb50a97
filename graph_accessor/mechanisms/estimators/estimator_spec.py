"""Fit the mechanism of one node with the estimator that the option `model=` selects.

A mechanism estimates E[y | parents] for a continuous child, and P(y = k | parents) for a discrete
child:

- "network" is `RandomFeatureModel`.
- "linear" is ordinary least squares, or scikit-learn's logistic regression.
- "xgboost" and the user's scikit-learn estimators are wrapped by `user_estimators`.

If the child or all parents are constant in the training rows, the mechanism predicts the mean or
the class frequencies.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
lazy from sklearn.linear_model import LogisticRegression
lazy from xgboost import XGBClassifier, XGBRegressor

from graph_accessor.mechanisms.estimators.random_feature_model import RandomFeatureModel
from graph_accessor.mechanisms.estimators.user_estimators import (
    FeatureEncoder,
    FittedClassifier,
    FittedRegressor,
    is_classifier,
)
from graph_accessor.observations.array_math import FloatArray
from graph_accessor.observations.encoding import TrainingInputs
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.validation import check_option, require_extra

# Maps parent values of shape (row_count, parent_count) to the child's mean, of shape (row_count,),
# or to its class probabilities, of shape (row_count, class_count). A `Fitted` stores mechanisms
# and must be picklable, so they are instances or partial functions, never closures.
type FittedMechanism = Callable[[FloatArray], FloatArray]

MODEL_NAMES = ("network", "linear", "xgboost")


@dataclass(frozen=True)
class EstimatorSpec:
    """The estimators for the mechanisms, each one of `MODEL_NAMES` or a scikit-learn estimator.

    Attributes
    ----------
    regressor
        The estimator for continuous children.
    classifier
        The estimator for discrete children.
    """

    regressor: Any
    classifier: Any

    @classmethod
    def from_model(cls, model: Any) -> EstimatorSpec:
        """Validate the option `model=`: one estimator, or a pair (regressor, classifier)."""
        models = tuple(model) if isinstance(model, tuple | list) else (model, model)
        if len(models) != 2:
            raise GraphError(
                "model must be one model or a pair (regressor, classifier), got a sequence of "
                f"length {len(models)}."
            )
        regressor, classifier = models
        _check_model(regressor)
        _check_model(classifier)
        return cls(regressor, classifier)

    def fit_mechanism(
        self, inputs: TrainingInputs, y: FloatArray, class_count: int, seed: int
    ) -> FittedMechanism:
        """Fit the mechanism of `y`, which has class codes unless `class_count` is 0."""
        if not class_count:
            return _fit_conditional_mean(self.regressor, inputs, y, seed)
        mechanism = _fit_class_probabilities(self.classifier, inputs, y, class_count, seed)
        return partial(_predict_floored_probabilities, mechanism, len(y))


def _predict_floored_probabilities(
    mechanism: FittedMechanism, training_row_count: int, x: FloatArray
) -> FloatArray:
    """Return the probabilities of `mechanism`, raised to that of half a row and renormalized.

    A finite sample cannot show that a class is impossible, and the log loss of 0 is infinite.
    """
    probabilities = np.maximum(mechanism(x), 0.5 / training_row_count)
    return np.asarray(probabilities / probabilities.sum(axis=1, keepdims=True))


def _predict_constant(value: float | FloatArray, x: FloatArray) -> FloatArray:
    return np.full((len(x), *np.shape(value)), value)


def _predict_rescaled(
    standardized_mechanism: FittedMechanism, mean: float, std: float, x: FloatArray
) -> FloatArray:
    return mean + std * standardized_mechanism(x)


def _predict_linear(
    encoder: FeatureEncoder, slopes: FloatArray, intercept: float, x: FloatArray
) -> FloatArray:
    return encoder.apply_weights(x, slopes) + intercept


def _stack_predictions(mechanisms: list[FittedMechanism], x: FloatArray) -> FloatArray:
    return np.column_stack([mechanism(x) for mechanism in mechanisms])


def _check_model(model: Any) -> None:
    """Raise an error unless `model` is an available model name or an estimator instance."""
    if isinstance(model, str):
        check_option("model", model, MODEL_NAMES)
        if model == "xgboost":
            require_extra("xgboost", "xgboost", 'model="xgboost"')
    # The class is inspected, since an unfitted stacking estimator has no attribute `predict`.
    elif not all(hasattr(type(model), method) for method in ("fit", "predict", "get_params")):
        raise GraphError(
            f"model must be one of {MODEL_NAMES} or an instance of a scikit-learn estimator, such "
            f"as RandomForestRegressor(), got {model!r}."
        )


def _is_degenerate(x: FloatArray, y: FloatArray) -> bool:
    """Return whether `y`, or every column of `x`, is constant."""
    return not (np.ptp(y) and np.ptp(x, axis=0).any())


def _fit_conditional_mean(
    model: Any, inputs: TrainingInputs, y: FloatArray, seed: int
) -> FittedMechanism:
    """Return the mechanism of a continuous `y`."""
    mean = y.mean()
    if _is_degenerate(inputs.x, y):
        # The mean of a constant may differ from it by a rounding error.
        return partial(_predict_constant, mean if np.ptp(y) else y[0])
    if model == "network":
        std = y.std()
        network = RandomFeatureModel(inputs, (y - mean) / std, class_count=0, seed=seed)
        return partial(_predict_rescaled, network, mean, std)
    if model == "linear":
        encoder = FeatureEncoder(inputs)
        design = encoder(inputs.x)
        design_means = design.mean(axis=0)
        slopes = np.linalg.lstsq(design - design_means, y - mean, rcond=1e-9)[0]
        return partial(_predict_linear, encoder, slopes, mean - design_means @ slopes)
    return FittedRegressor(_build_estimator(model, is_discrete=False), inputs, y, seed)


def _fit_class_probabilities(
    model: Any, inputs: TrainingInputs, y: FloatArray, class_count: int, seed: int
) -> FittedMechanism:
    """Return the mechanism of the class codes `y`. Its output may need to be normalized."""
    if _is_degenerate(inputs.x, y):
        class_frequencies = np.bincount(y.astype(np.intp), minlength=class_count) / len(y)
        return partial(_predict_constant, class_frequencies)
    if model == "network":
        return RandomFeatureModel(inputs, y, class_count, seed)
    estimator = _build_estimator(model, is_discrete=True)
    if is_classifier(estimator):
        return FittedClassifier(estimator, inputs, y, class_count, seed)
    # The mean of a class indicator is the class probability, so a regressor can estimate it.
    indicator_mechanisms = [
        _fit_conditional_mean(model, inputs, (y == code).astype(np.float64), seed)
        for code in range(class_count)
    ]
    return partial(_stack_predictions, indicator_mechanisms)


def _build_estimator(model: Any, *, is_discrete: bool) -> Any:
    """Return the scikit-learn estimator for `model`. "linear" occurs only for a discrete child."""
    if model == "linear":
        return LogisticRegression(max_iter=1000)
    if model == "xgboost":
        estimator_class = XGBClassifier if is_discrete else XGBRegressor
        return estimator_class(
            n_estimators=100, max_depth=4, learning_rate=0.05, min_child_weight=5, n_jobs=1
        )
    return model
