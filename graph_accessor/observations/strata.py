"""Condition on strata: two to four groups, which are too few to be independent units."""

import numpy as np
import pandas as pd

from graph_accessor.observations.array_math import FloatArray, IndexArray
from graph_accessor.observations.encoding import FeatureType, Observations, TrainingInputs
from graph_accessor.observations.sampling_design import SamplingDesign

# The `seed_key` of the strata as an input of a mechanism. That of a node is a hash of its label.
STRATUM_SEED_KEY = 0


def get_conditioning_strata(data: Observations) -> IndexArray | None:
    """Return the strata, or None if they are a node, since the graph then says what they affect."""
    stratum_codes = data.design.stratum_codes
    if stratum_codes is None:
        return None
    canonical_codes = pd.factorize(stratum_codes)[0]
    for column in data.columns.values():
        if np.array_equal(pd.factorize(column.values)[0], canonical_codes):
            return None
    return stratum_codes


def match_strata(design: SamplingDesign, reference: SamplingDesign) -> IndexArray | None:
    """Return the code in `reference` of each row's stratum in `design`; None if any has none."""
    labels = design.stratum_labels
    if not labels or not set(labels) <= set(reference.stratum_labels):
        return None
    reference_codes = np.array([reference.stratum_labels.index(label) for label in labels])
    if design.stratum_codes is None:
        return np.repeat(reference_codes, len(design.series_codes))
    return np.asarray(reference_codes[design.stratum_codes])


def append_strata(
    inputs: TrainingInputs, stratum_codes: IndexArray | None, rows: IndexArray
) -> TrainingInputs:
    """Return the `inputs` of `rows`, with their strata, if any, as a last discrete input."""
    if stratum_codes is None:
        return inputs
    feature_type = FeatureType(STRATUM_SEED_KEY, level_count=int(stratum_codes.max()) + 1)
    return inputs._replace(
        x=np.column_stack([inputs.x, stratum_codes[rows]]),
        feature_types=[*inputs.feature_types, feature_type],
    )


def draw_rows_within_strata(
    stratum_codes: IndexArray, requested_codes: IndexArray, rng: np.random.Generator
) -> IndexArray:
    """Return, for each of `requested_codes`, a random index at which `stratum_codes` equals it.

    For a stratum that does not occur, the index is that of any row.
    """
    indices = rng.integers(len(stratum_codes), size=len(requested_codes))
    for code in np.unique(stratum_codes):
        is_requested = requested_codes == code
        indices[is_requested] = rng.choice(
            np.flatnonzero(stratum_codes == code), is_requested.sum()
        )
    return indices


def subtract_stratum_means(
    values: FloatArray, stratum_codes: IndexArray | None, weights: FloatArray | None = None
) -> FloatArray:
    """Return `values` minus their mean in each stratum; exactly 0 where they are constant in it.

    The first axis of `values` has the rows. Without `stratum_codes`, all rows are one stratum.
    """
    if stratum_codes is None:
        stratum_codes = np.zeros(len(values), np.intp)
    deviations = np.empty_like(values)
    for code in range(stratum_codes.max() + 1):
        is_member = stratum_codes == code
        if is_member.any():
            # The mean of a constant may differ from it by a rounding error, but not that of 0.
            shifted = values[is_member] - values[is_member.argmax()]
            member_weights = None if weights is None else weights[is_member]
            deviations[is_member] = shifted - np.average(shifted, axis=0, weights=member_weights)
    return deviations
