"""Fit scikit-learn estimators as mechanisms.

An estimator is cloned, and every `random_state` in it that is None is set to the seed. It is fitted
on standardized numeric parents, one-hot discrete parents and a standardized target, so that no
result depends on the units of a variable. Where it requires nonnegative inputs or targets, these
are scaled but not centered.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
lazy from sklearn.base import clone
lazy from sklearn.compose import TransformedTargetRegressor
lazy from sklearn.preprocessing import FunctionTransformer
lazy from sklearn.utils import get_tags

from graph_accessor.observations.array_math import (
    FloatArray,
    IndexArray,
    compute_scale,
    encode_one_hot,
)
from graph_accessor.observations.encoding import TrainingInputs
from graph_accessor.utils.errors import GraphError

# The losses of scikit-learn and XGBoost that require a nonnegative target.
_NONNEGATIVE_TARGET_LOSSES = {"poisson", "gamma", "tweedie", "squaredlogerror"}


class FeatureEncoder:
    """Standardize the numeric columns of `inputs`, and one-hot encode the discrete columns.

    If `is_nonnegative`, a numeric column is not centered. It is shifted only if its training
    minimum is negative, and encoded values are clipped at 0.
    """

    def __init__(self, inputs: TrainingInputs, *, is_nonnegative: bool = False) -> None:
        x = inputs.x
        self._level_counts = [feature_type.level_count for feature_type in inputs.feature_types]
        self._is_nonnegative = is_nonnegative
        self._offsets = np.minimum(x.min(axis=0), 0) if is_nonnegative else x.mean(axis=0)
        self._stds = compute_scale(x)
        # A model cannot learn from a constant column, and must not respond if it varies later.
        self._varying_columns = np.flatnonzero(np.ptp(x, axis=0) > 0).tolist()

    def __call__(self, x: FloatArray) -> FloatArray:
        """Return the design matrix of `x`, of shape (len(x), encoded_column_count)."""
        design = np.vstack([self._encode_column(x, j) for j in self._varying_columns]).T
        return np.maximum(design, 0) if self._is_nonnegative else design

    def _encode_column(self, x: FloatArray, column_index: int) -> FloatArray:
        """Return the standardized column, or its indicators with one row for each level."""
        values = x[:, column_index]
        if self._level_counts[column_index]:
            return encode_one_hot(values, self._level_counts[column_index]).T
        return np.asarray((values - self._offsets[column_index]) / self._stds[column_index])

    def apply_weights(self, x: FloatArray, slopes: FloatArray) -> FloatArray:
        """Return `self(x) @ slopes`, without building the design matrix if `x` is all numeric."""
        if any(self._level_counts):
            return np.asarray(self(x) @ slopes)
        unscaled_slopes = np.zeros(x.shape[1])
        unscaled_slopes[self._varying_columns] = slopes / self._stds[self._varying_columns]
        return np.asarray(np.dot(x, unscaled_slopes) - self._offsets @ unscaled_slopes)


class FittedRegressor:
    """A clone of the regressor `model`, fitted to `y`, that predicts in the units of `y`."""

    def __init__(self, model: Any, inputs: TrainingInputs, y: FloatArray, seed: int) -> None:
        if is_classifier(model):
            raise GraphError(
                f"{type(model).__name__} is a classifier, and cannot predict a continuous node. "
                "Pass model=(regressor, classifier), or name the node in discrete=."
            )
        is_nonnegative = y.min() >= 0 and any(
            map(_requires_nonnegative_target, _iter_components(model))
        )
        self._offset = 0.0 if is_nonnegative else y.mean()
        self._std = y.std()
        scaled_y = (y - self._offset) / self._std
        self._model, self._encoder = _fit_clone(model, inputs, scaled_y, seed)

    def __call__(self, x: FloatArray) -> FloatArray:
        """Return the conditional mean for each row of `x`."""
        scaled_predictions = np.ravel(self._model.predict(self._encoder(x))).astype(np.float64)
        return np.asarray(self._offset + self._std * scaled_predictions)


class FittedClassifier:
    """A clone of the classifier `model`, fitted to the class codes `y`."""

    def __init__(
        self, model: Any, inputs: TrainingInputs, y: FloatArray, class_count: int, seed: int
    ) -> None:
        training_classes, training_codes = np.unique(y, return_inverse=True)
        self._model, self._encoder = _fit_clone(model, inputs, training_codes, seed)
        self._class_mapping = encode_one_hot(training_classes, class_count)
        # A stacking or search estimator may expose this method only after it is fitted.
        if not hasattr(self._model, "predict_proba"):
            raise GraphError(
                f"{type(model).__name__} has no predict_proba, and a discrete node requires "
                "probabilities. Wrap it in sklearn.calibration.CalibratedClassifierCV."
            )

    def __call__(self, x: FloatArray) -> FloatArray:
        """Return probabilities of shape (len(x), class_count); 0 for a class absent in training."""
        return np.asarray(self._model.predict_proba(self._encoder(x)) @ self._class_mapping)


def is_classifier(model: Any) -> bool:
    """Return whether the scikit-learn estimator `model` is a classifier."""
    return bool(get_tags(model).estimator_type == "classifier")


def _fit_clone(
    model: Any, inputs: TrainingInputs, y: FloatArray | IndexArray, seed: int
) -> tuple[Any, FeatureEncoder]:
    """Return a seeded clone of `model`, fitted to `y`, and the encoder of its inputs."""
    model = clone(model)
    for component in _iter_components(model):
        if getattr(component, "random_state", seed) is None:
            component.random_state = seed
    is_nonnegative = any(map(_requires_nonnegative_inputs, _iter_components(model)))
    encoder = FeatureEncoder(inputs, is_nonnegative=is_nonnegative)
    try:
        model.fit(encoder(inputs.x), y)
    except ValueError as error:
        raise GraphError(f"{type(model).__name__} could not be fitted: {error}") from error
    return model, encoder


def _iter_components(component: Any) -> Iterator[Any]:
    """Yield `component` and, recursively, its parameters and the items of its containers.

    `get_params` alone does not descend into splitters and search grids.
    """
    yield component
    children = component
    if hasattr(component, "get_params") and not isinstance(component, type):
        children = component.get_params(deep=False)
    if isinstance(children, Mapping):
        children = list(children.values())
    if isinstance(children, list | tuple):
        for child in children:
            yield from _iter_components(child)


def _has_tags(component: Any) -> bool:
    return hasattr(component, "__sklearn_tags__") and not isinstance(component, type)


def _requires_nonnegative_target(component: Any) -> bool:
    """Return whether one component of an estimator implies that the target must be nonnegative.

    The tags of the outer estimator do not suffice: meta-estimators do not forward the tags of
    their components, and a loss such as "poisson" or "count:poisson" sets none.
    """
    if isinstance(component, str):
        return component.rpartition(":")[2] in _NONNEGATIVE_TARGET_LOSSES
    if isinstance(component, TransformedTargetRegressor):
        return component.func is not None or any(
            map(_requires_nonnegative_inputs, _iter_components(component.transformer))
        )
    return _has_tags(component) and get_tags(component).target_tags.positive_only


def _requires_nonnegative_inputs(component: Any) -> bool:
    """Return whether one component of an estimator implies that the inputs must be nonnegative."""
    if isinstance(component, FunctionTransformer):
        # A user-defined transformation is most often a logarithm or a root.
        return component.func is not None
    if isinstance(component, str):
        return component == "box-cox"
    return _has_tags(component) and get_tags(component).input_tags.positive_only
