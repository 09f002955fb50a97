"""Decide whether the data support each edge, from its partial strength.

An edge is "supported" if its gain is significantly above 0. It is "not supported" if its gain is
significantly below `MIN_RELEVANT_GAIN`, and its confidence interval includes 0. Both tests are
one-sided t-tests, Holm-adjusted over the edges. Every other edge is "unclear".

A small gain is evidence against an edge only if the cause varies apart from the other parents. So
the edges of a constant column are "unclear". So is an edge whose cause is redundant, that is,
nearly a linear or monotone function of other parents, unless their joint gain is negligible too.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtridf

from graph_accessor.mechanisms.cross_validation import (
    CrossValidationContext,
    Family,
    concatenate_held_out_rows,
)
from graph_accessor.mechanisms.edge_strength import compute_held_out_gain, compute_variance_terms
from graph_accessor.mechanisms.support_levels import MIN_RELEVANT_GAIN, SupportLevel
from graph_accessor.observations.array_math import BoolArray, FloatArray
from graph_accessor.observations.lagged_variable import LaggedVariable
from graph_accessor.observations.linear_residuals import compute_linear_residuals, encode_variable
from graph_accessor.observations.strata import subtract_stratum_means
from graph_accessor.rank_tests.multiple_testing import apply_holm_correction

# A cause is redundant if other parents leave at most this fraction of its variance unexplained.
# That is a variance inflation factor of 20, or a correlation of 0.975 with one parent.
_MAX_REDUNDANT_VARIANCE_FRACTION = 0.05
# The quantile of the upper bound of a two-sided 95% confidence interval.
_UPPER_BOUND_QUANTILE = 0.975


class EdgeSupport(NamedTuple):
    """The verdict on one edge.

    Attributes
    ----------
    level
        Whether the data support the edge.
    redundant_parents
        The other parents that nearly determine the cause, if `level` is "unclear".
    """

    level: SupportLevel
    redundant_parents: tuple[LaggedVariable, ...] = ()


def assess_edge_support(
    context: CrossValidationContext,
    families: Sequence[Family],
    strengths: pd.DataFrame,
    alpha: float,
) -> list[EdgeSupport]:
    """Return the verdict, at level `alpha`, on each parent of each of `families`, in order.

    `strengths` is the table of `Fitted.edge_strength` for the same edges and `context`.
    """
    edges = [(family, cause) for family in families for cause in family.parents]
    columns = ["partial_r2", "partial_xent", "se", "ci_low", "ci_high", "reduced_mse"]
    r2_gains, xent_gains, standard_errors, ci_lows, ci_highs, reduced_mses = (
        strengths[columns].to_numpy(float).T
    )
    # Only the gain that matches the type of the effect is defined, and `fmax` ignores NaN.
    gains = np.fmax(r2_gains, xent_gains)
    min_relevant_gains = np.array(
        [
            np.nan if np.isnan(gain) else _compute_min_relevant_gain(context, family, reduced_mse)
            for (family, _), gain, reduced_mse in zip(edges, gains, reduced_mses, strict=True)
        ]
    )
    levels = classify_gains(gains, standard_errors, ci_highs, min_relevant_gains, alpha)

    def assess_edge(index: int) -> EdgeSupport:
        if levels[index] == "supported" or np.isnan(gains[index]):
            return EdgeSupport(levels[index])
        level = "unclear" if ci_lows[index] > 0 else levels[index]
        return _review_small_gain(context, *edges[index], level)

    return context.map_tasks(assess_edge, range(len(edges)), "Assessing edges")


def classify_gains(
    gains: FloatArray,
    standard_errors: FloatArray,
    ci_highs: FloatArray,
    min_relevant_gains: FloatArray | float,
    alpha: float,
) -> list[SupportLevel]:
    """Test each gain against 0 and against its minimum relevant gain, with Holm's adjustment.

    `ci_highs` are the upper bounds of the 95% confidence intervals.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        # The interval's width gives the degrees of freedom, which are small with few groups. With
        # a standard error of 0 they are irrelevant, and 2 is an arbitrary valid critical value.
        critical_values = np.where(standard_errors > 0, (ci_highs - gains) / standard_errors, 2)
        degrees_of_freedom = stdtridf(_UPPER_BOUND_QUANTILE, critical_values)

        def is_significantly_negative(differences: FloatArray) -> BoolArray:
            p_values = stdtr(degrees_of_freedom, differences / standard_errors)
            return np.asarray(apply_holm_correction(np.nan_to_num(p_values, nan=1)) <= alpha)

        is_positive = is_significantly_negative(-gains)
        is_negligible = is_significantly_negative(gains - min_relevant_gains)
    levels = np.select([is_positive, is_negligible], ["supported", "not supported"], "unclear")
    return list(levels.tolist())


def _compute_min_relevant_gain(
    context: CrossValidationContext, family: Family, reduced_mse: float
) -> float:
    """Return `MIN_RELEVANT_GAIN` in the unit of the partial strengths of `family`."""
    if context.get_class_count(family.node):
        return MIN_RELEVANT_GAIN
    rows = concatenate_held_out_rows(context.fit_folds([family])[family])
    effect_variance = float(compute_variance_terms(context, family, rows).mean())
    return MIN_RELEVANT_GAIN * reduced_mse / effect_variance


def _review_small_gain(
    context: CrossValidationContext, family: Family, cause: LaggedVariable, level: SupportLevel
) -> EdgeSupport:
    """Return `level`, or "unclear" if a constant or redundant column can explain the small gain."""
    rows = context.find_complete_rows(family)
    codes = None if context.stratum_codes is None else context.stratum_codes[rows]
    columns = {
        variable: subtract_stratum_means(encode_variable(context.data, variable, rows), codes)
        for variable in family.variables
    }
    effect_columns = columns.pop(LaggedVariable(family.node))
    if not (effect_columns.any() and columns[cause].any()):
        return EdgeSupport("unclear")

    ranks = {parent: pd.DataFrame(values).rank().to_numpy() for parent, values in columns.items()}
    redundant_parents = _select_redundant_parents(cause, columns) or _select_redundant_parents(
        cause, ranks
    )
    if not redundant_parents:
        return EdgeSupport(level)
    if level == "not supported":
        fits = context.fit_folds([family])[family]
        joint_gain = compute_held_out_gain(context, family, {cause, *redundant_parents}, fits)
        min_relevant_gain = _compute_min_relevant_gain(context, family, joint_gain.reduced_loss)
        if joint_gain.ci_high < min_relevant_gain:
            return EdgeSupport(level)
    return EdgeSupport("unclear", redundant_parents)


def _select_redundant_parents(
    cause: LaggedVariable, columns: dict[LaggedVariable, FloatArray]
) -> tuple[LaggedVariable, ...]:
    """Return a minimal set of the other parents in `columns` that nearly determine `cause`.

    The result is empty if all of them together do not.
    """
    target = columns[cause]

    def compute_unexplained_fraction(parents: Sequence[LaggedVariable]) -> float:
        regressors = np.hstack([target[:, :0], *(columns[parent] for parent in parents)])
        residuals = compute_linear_residuals(target, regressors)
        return float(residuals.var(axis=0).sum() / target.var(axis=0).sum())

    selected = [parent for parent in columns if parent != cause]
    if compute_unexplained_fraction(selected) > _MAX_REDUNDANT_VARIANCE_FRACTION:
        return ()
    # Backward elimination starts with the parent that alone explains the least.
    for parent in sorted(selected, key=lambda parent: -compute_unexplained_fraction([parent])):
        remaining = [other for other in selected if other != parent]
        if compute_unexplained_fraction(remaining) <= _MAX_REDUNDANT_VARIANCE_FRACTION:
            selected = remaining
    return tuple(selected)
