"""Intervention strength: how a child changes when one edge is fed an independent draw.

Cutting the edge x → y replaces the input x of the mechanism f by an independent draw x′ from the
marginal distribution of x, within its stratum if there are strata. The other parents z keep their
observed values, and nothing is refitted. Each measure compares P(y | x, z) with the mixture
E_x′ P(y | x′, z), and is averaged over the observed (x, z) by Monte Carlo:

- The increase in the conditional variance of a continuous child, Var_x′ f(x′, z).
- The Kullback-Leibler divergence for a discrete child, in bits.
- The squared maximum mean discrepancy (MMD). The kernel is Gaussian with bandwidth SD(y) for a
  continuous child, and the indicator of equality for a discrete child.

The noise level of the MMD is its value between mechanisms that are refitted to bootstrap samples.

References
----------
Janzing, D., Balduzzi, D., Grosse-Wentrup, M. and Schölkopf, B. (2013). Quantifying causal
influences. The Annals of Statistics, 41(5), 2324-2358.
"""

from collections.abc import Callable, Sequence
from itertools import batched, combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from graph_accessor.mechanisms.cross_validation import (
    CrossValidationContext,
    Family,
    HeldOutResiduals,
)
from graph_accessor.mechanisms.estimators.estimator_spec import FittedMechanism
from graph_accessor.observations.array_math import FloatArray, IndexArray
from graph_accessor.observations.lagged_variable import LaggedVariable
from graph_accessor.observations.strata import draw_rows_within_strata

# Maps two arrays of predictions to the squared MMD, in each row, between the conditional
# distributions of the child that they imply.
type _Mmd2Function = Callable[[FloatArray, FloatArray], FloatArray]

INTERVENTION_STRENGTH_COLUMNS = (
    "variance_diff",
    "variance_diff_sd",
    "variance_diff_frac",
    "variance_diff_frac_sd",
    "kl_bits",
    "kl_bits_sd",
    "mmd2",
    "mmd2_sd",
    "noise_mmd2",
    "noise_mmd2_sd",
    "above_noise",
    "discrete_child",
    "rows",
)

# One repeat samples this many observed rows, and this many values of the cut parent for each.
_SAMPLED_ROW_COUNT = 256
_DRAWS_PER_ROW = 48
# The noise level compares this many bootstrap refits, on this many rows.
_REFIT_COUNT = 5
_REFIT_EVALUATION_ROW_COUNT = 1024
# The number of pairs of residuals over which the Gaussian kernel is averaged.
_NOISE_PAIR_COUNT = 2000
# A smaller MMD is a rounding error, even if the noise level is 0.
_ROUNDING_TOLERANCE = 1e-12
# The random stream of a family's draws that belong to neither an edge nor a bootstrap sample.
_FAMILY_STREAM = 0


class _CutMeasures(NamedTuple):
    """The measures for one cut edge, named as in the result table. NaN if inapplicable."""

    variance_diff: float
    variance_diff_frac: float
    kl_bits: float
    mmd2: float


def compute_intervention_strengths(
    context: CrossValidationContext, families: Sequence[Family], repeats: int
) -> list[dict[str, object]]:
    """Return a record of `INTERVENTION_STRENGTH_COLUMNS` for each parent of each family, in order.

    The Monte Carlo estimate of each edge is repeated `repeats` times.
    """
    mechanisms = context.fit_full_mechanisms(families)
    residuals = context.compute_held_out_residuals(families)
    mmd2_functions = {
        family: _build_gaussian_mmd2_function(context, family, residuals[family])
        if family in residuals
        else _compute_discrete_mmd2
        for family in families
    }
    noise_mmd2s = _compute_noise_mmd2s(context, mmd2_functions)

    def compute_edge_record(edge: tuple[Family, LaggedVariable]) -> dict[str, object]:
        family, cause = edge
        rows = context.find_complete_rows(family)
        x = context.build_input_matrix(family, rows)
        child_variance = float(context.compute_squared_deviations(family, rows).mean())
        cut_column = family.parents.index(cause)
        strata = None if context.stratum_codes is None else context.stratum_codes[rows]
        rng = _create_rng(context, family, cause.seed_key)
        repeated_measures = [
            _measure_cut(
                mechanisms[family],
                x,
                strata,
                cut_column,
                child_variance,
                mmd2_functions[family],
                rng,
            )
            for _ in range(repeats)
        ]
        means = _CutMeasures(*np.mean(repeated_measures, axis=0))
        stds = _CutMeasures(*np.std(repeated_measures, axis=0, ddof=1))
        noise_mean = noise_mmd2s[family].mean()
        noise_std = noise_mmd2s[family].std(ddof=1)
        return {
            **means._asdict(),
            **{f"{name}_sd": std for name, std in stds._asdict().items()},
            "noise_mmd2": noise_mean,
            "noise_mmd2_sd": noise_std,
            "above_noise": bool(means.mmd2 > max(noise_mean + 2 * noise_std, _ROUNDING_TOLERANCE)),
            "discrete_child": bool(context.get_class_count(family.node)),
            "rows": len(rows),
        }

    edges = [(family, cause) for family in families for cause in family.parents]
    return context.map_tasks(compute_edge_record, edges, "Cutting edges")


def _create_rng(
    context: CrossValidationContext, family: Family, stream: int
) -> np.random.Generator:
    """Return a generator that depends only on the seed, the child's label and `stream`."""
    return np.random.default_rng([context.seed, LaggedVariable(family.node).seed_key, stream])


def _measure_cut(
    mechanism: FittedMechanism,
    x: FloatArray,
    stratum_codes: IndexArray | None,
    cut_column: int,
    child_variance: float,
    compute_mmd2: _Mmd2Function,
    rng: np.random.Generator,
) -> _CutMeasures:
    """Estimate the measures for the parent in `cut_column` from one sample of the rows of `x`."""
    intact_rows = rng.integers(len(x), size=_SAMPLED_ROW_COUNT)
    intact_inputs = x[intact_rows]
    cut_inputs = np.tile(intact_inputs, (_DRAWS_PER_ROW, 1))
    if stratum_codes is None:
        drawn_rows = rng.integers(len(x), size=len(cut_inputs))
    else:
        cut_codes = np.tile(stratum_codes[intact_rows], _DRAWS_PER_ROW)
        drawn_rows = draw_rows_within_strata(stratum_codes, cut_codes, rng)
    cut_inputs[:, cut_column] = x[drawn_rows, cut_column]
    intact_predictions = mechanism(intact_inputs)
    cut_predictions = mechanism(cut_inputs).reshape(_DRAWS_PER_ROW, *intact_predictions.shape)

    # The squared distance to a mixture is the mean squared distance to its components, minus half
    # the mean squared distance between two of them.
    to_components = compute_mmd2(intact_predictions, cut_predictions).mean()
    between_components = compute_mmd2(cut_predictions[1:], cut_predictions[:-1]).mean()
    mmd2 = to_components - between_components / 2

    is_discrete = intact_predictions.ndim == 2
    if is_discrete:
        log_ratios = np.log2(intact_predictions / cut_predictions.mean(axis=0))
        kl_bits = (intact_predictions * log_ratios).sum(axis=1).mean()
        return _CutMeasures(
            variance_diff=np.nan, variance_diff_frac=np.nan, kl_bits=kl_bits, mmd2=mmd2
        )
    variance_diff = cut_predictions.var(axis=0, ddof=1).mean()
    return _CutMeasures(
        variance_diff=variance_diff,
        variance_diff_frac=variance_diff / child_variance,
        kl_bits=np.nan,
        mmd2=mmd2,
    )


def _compute_discrete_mmd2(left: FloatArray, right: FloatArray) -> FloatArray:
    """Return the squared MMD between class probabilities, which are along the last axis."""
    return np.asarray(np.square(left - right).sum(axis=-1))


def _build_gaussian_mmd2_function(
    context: CrossValidationContext, family: Family, held_out: HeldOutResiduals
) -> _Mmd2Function:
    """Return the squared MMD of a continuous child as a function of two predictions.

    Both distributions are a prediction plus the same noise, so the MMD depends only on the shift δ
    between the predictions. It is 2 (K(0) − K(δ)), where K(δ) = E k(δ + ε − ε′). K is tabulated
    once from the `held_out` residuals, so that the noise adds no Monte Carlo error to an estimate.
    """
    y = context.get_node_values(family.node, context.find_complete_rows(family))
    bandwidth = y.std() or 1.0
    rng = _create_rng(context, family, _FAMILY_STREAM)
    noise, other_noise = rng.choice(held_out.residuals / bandwidth, (2, _NOISE_PAIR_COUNT))
    noise_differences = np.concatenate([noise - other_noise, other_noise - noise])
    shifts = np.append(0, np.geomspace(1e-3, 100, 150))
    mean_kernels = np.exp(-0.5 * (shifts[:, None] + noise_differences) ** 2).mean(axis=1)
    squared_shifts = shifts**2
    mmd2_by_shift = 2 * (mean_kernels[0] - mean_kernels)

    def interpolate_mmd2(left: FloatArray, right: FloatArray) -> FloatArray:
        return np.asarray(
            np.interp(((left - right) / bandwidth) ** 2, squared_shifts, mmd2_by_shift)
        )

    return interpolate_mmd2


def _compute_noise_mmd2s(
    context: CrossValidationContext, mmd2_functions: dict[Family, _Mmd2Function]
) -> dict[Family, FloatArray]:
    """Return, for each family, the mean squared MMD between each pair of bootstrap refits."""
    tasks = [(family, index) for family in mmd2_functions for index in range(_REFIT_COUNT)]
    predictions = context.map_tasks(
        lambda task: _predict_with_bootstrap_refit(context, *task), tasks, "Refitting"
    )
    predictions_by_family = batched(predictions, _REFIT_COUNT, strict=True)
    noise_mmd2s = {}
    for family, refit_predictions in zip(mmd2_functions, predictions_by_family, strict=True):
        compute_mmd2 = mmd2_functions[family]
        pairs = combinations(refit_predictions, 2)
        noise_mmd2s[family] = np.array([compute_mmd2(left, right).mean() for left, right in pairs])
    return noise_mmd2s


def _predict_with_bootstrap_refit(
    context: CrossValidationContext, family: Family, refit_index: int
) -> FloatArray:
    """Refit `family` to a bootstrap sample, and predict the rows that all its refits share."""
    rows = context.find_complete_rows(family)
    family_rng = _create_rng(context, family, _FAMILY_STREAM)
    evaluation_rows = family_rng.choice(rows, _REFIT_EVALUATION_ROW_COUNT)
    refit_rng = _create_rng(context, family, 1 + refit_index)
    mechanism = context.fit_mechanism(
        family, _resample_clusters(context, family, refit_rng), is_bootstrap=True
    )
    return mechanism(context.build_input_matrix(family, evaluation_rows))


def _resample_clusters(
    context: CrossValidationContext, family: Family, rng: np.random.Generator
) -> IndexArray:
    """Return a bootstrap sample of the rows of `family`, with dependent rows drawn together."""
    rows = context.find_complete_rows(family)
    y = context.get_node_values(family.node, rows)
    cluster_labels = context.assign_clusters(context.data, rows, y[:, None])
    cluster_codes, unique_labels = pd.factorize(cluster_labels)
    cluster_count = len(unique_labels)
    drawn_clusters = rng.integers(cluster_count, size=cluster_count)
    draw_counts = np.bincount(drawn_clusters, minlength=cluster_count)
    return np.repeat(rows, draw_counts[cluster_codes])
