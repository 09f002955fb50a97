"""C-XGBoost: one gradient-boosted model of both potential outcomes.

Each leaf holds both outcomes, and a row contributes to the loss only in its observed arm
(Kiriakidou, Livieris and Diou, 2024).
"""

from typing import Any

import numpy as np
lazy import xgboost

from graph_accessor.mechanisms.estimators.estimator_spec import FittedMechanism
from graph_accessor.mechanisms.estimators.user_estimators import FeatureEncoder
from graph_accessor.observations.array_math import FloatArray, compute_scale, encode_one_hot
from graph_accessor.observations.encoding import TrainingInputs

_BOOSTING_ROUNDS = 500


def fit_c_xgboost(
    inputs: TrainingInputs, outcome_values: FloatArray, is_treated: FloatArray, seed: int
) -> FittedMechanism:
    """Fit the trees. The returned function predicts (control, treated) outcomes for each row."""
    encode_features = FeatureEncoder(inputs)
    outcome_mean = outcome_values.mean()
    outcome_scale = compute_scale(outcome_values)
    targets = ((outcome_values - outcome_mean) / outcome_scale)[:, None]
    arm_mask = encode_one_hot(is_treated, 2)

    def compute_loss_derivatives(predictions: FloatArray, _: Any) -> tuple[FloatArray, FloatArray]:
        """Return the gradient and Hessian of the squared error in each row's observed arm."""
        errors = predictions.reshape(arm_mask.shape) - targets
        return 2 * arm_mask * errors, 2 * arm_mask

    parameters = {
        "multi_strategy": "multi_output_tree",
        "max_depth": 4,
        "eta": 0.01,
        "base_score": 0.0,
        "nthread": 1,
        "seed": seed,
    }
    training_data = xgboost.DMatrix(encode_features(inputs.x), np.tile(targets, 2), nthread=1)
    trees = xgboost.train(parameters, training_data, _BOOSTING_ROUNDS, obj=compute_loss_derivatives)

    def predict_outcomes(x: FloatArray) -> FloatArray:
        predictions: FloatArray = trees.inplace_predict(encode_features(x)).astype(np.float64)
        return outcome_mean + outcome_scale * predictions

    return predict_outcomes
