"""The weights of a family's complete rows, if completeness depends on its observed values."""

from collections.abc import Sequence

import numpy as np
from scipy.special import chdtri

from graph_accessor.mechanisms.missing_values import MissingnessModel
from graph_accessor.observations.array_math import FloatArray, IndexArray
from graph_accessor.observations.encoding import Observations
from graph_accessor.observations.lagged_variable import LaggedVariable
from graph_accessor.observations.strata import append_strata

# Weights add variance, so they are used only if they vary significantly at this level.
_WEIGHTING_ALPHA = 0.01


def fit_row_weights(
    data: Observations,
    variables: Sequence[LaggedVariable],
    stratum_codes: IndexArray | None,
    seed: int,
) -> FloatArray | None:
    """Return each row's inverse probability of being complete in `variables`; 0 if it is not.

    Return None if the values appear to be missing completely at random.
    """
    # A row at the start of a series has no past, which is not a missing value.
    has_past = np.ones(len(data), dtype=bool)
    for lag in {variable.lag for variable in variables} - {0}:
        has_past &= data.design.get_lagged_row_indices(lag) >= 0
    is_complete = data.compute_complete_mask(variables)
    complete_count = int(is_complete.sum())
    incomplete_fraction = 1 - complete_count / has_past.sum()
    if not incomplete_fraction:
        return None
    all_rows = np.arange(len(data))
    columns = append_strata(
        data.build_training_inputs(variables, all_rows), stratum_codes, all_rows
    )
    missingness = MissingnessModel(columns, np.flatnonzero(has_past))
    if not missingness.needs_weights:
        return None
    weights = missingness.fit_weights(seed).weights
    # If completeness is random, this is about χ², with a degree of freedom for each predictor.
    relative_weights = weights[is_complete] / weights[is_complete].mean()
    statistic = complete_count * relative_weights.var() / incomplete_fraction
    predictor_count = sum(feature.encoded_width for feature in columns.feature_types) - 1
    return weights if statistic > chdtri(predictor_count, _WEIGHTING_ALPHA) else None
