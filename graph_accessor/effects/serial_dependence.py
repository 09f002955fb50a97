"""The confidence interval of an effect whose scores are serially correlated.

It is the jackknife interval over blocks of time, with two corrections for short series:

- A few blocks often underestimate the variance, so it is at least the variance for independent rows
  times the inflation that the autocorrelations of the residuals imply.
- The errors of the nuisance models are shared between blocks, and the jackknife treats them as
  fixed. With p coefficients and n / τ effective rows, they add a fraction of about p τ / n.
"""

from typing import NamedTuple

import numpy as np

from graph_accessor.effects.nuisances import CrossFitData
from graph_accessor.observations.array_math import FloatArray, IndexArray
from graph_accessor.observations.sampling_design import SamplingDesign
from graph_accessor.observations.serial_correlation import (
    RowSequence,
    assign_time_blocks,
    compute_autocorrelations,
    compute_variance_inflation,
    detect_serial_correlation,
)
from graph_accessor.observations.standard_errors import compute_jackknife_interval


class SerialDependence(NamedTuple):
    """The block of each scored row, and the variance factors of the two corrections."""

    time_blocks: IndexArray
    residual_inflation: float
    nuisance_inflation: float

    def compute_interval(
        self, estimate: float, numerators: FloatArray, denominators: FloatArray
    ) -> tuple[float, float, float]:
        """Return (se, lower bound, upper bound), like `compute_jackknife_interval`."""
        ratio_terms = (estimate, numerators, denominators)
        se, lower_bound, upper_bound = compute_jackknife_interval(*ratio_terms, self.time_blocks)
        independent_se, _, _ = compute_jackknife_interval(*ratio_terms, np.arange(len(numerators)))
        variance_ratio = self.residual_inflation * (independent_se / se) ** 2 if se > 0 else 1.0
        scale = (max(variance_ratio, 1.0) * self.nuisance_inflation) ** 0.5
        return (
            scale * se,
            estimate + scale * (lower_bound - estimate),
            estimate + scale * (upper_bound - estimate),
        )


def measure_serial_dependence(
    design: SamplingDesign, inputs: CrossFitData, residuals: FloatArray, scores: FloatArray
) -> SerialDependence | None:
    """Return None if `scores` are uncorrelated. `residuals` is the result of `compute_residuals`.

    A score is mainly the product of the two residuals, and it is correlated if both are. That is
    easier to detect in the residuals. An effect that varies over time shows only in the scores.
    """
    residual_sequence = RowSequence.from_design(design, inputs.complete_rows)
    score_sequence = RowSequence.from_design(design, inputs.scored_rows)
    inflation = compute_variance_inflation(residuals[:, :1], residuals[:, 1:], residual_sequence)
    is_product_correlated = np.isfinite(inflation.degrees_of_freedom.item())
    if not (is_product_correlated or detect_serial_correlation(scores[:, None], score_sequence)[0]):
        return None
    autocorrelations = compute_autocorrelations(residuals, residual_sequence)
    autocorrelation_time = max(1 + 2 * float(autocorrelations.sum(axis=0).mean()), 1.0)
    coefficient_count = len(inputs.family.parents) + 1
    return SerialDependence(
        time_blocks=assign_time_blocks(scores[:, None], score_sequence),
        residual_inflation=inflation.factors.item(),
        nuisance_inflation=1 + coefficient_count * autocorrelation_time / len(residuals),
    )
