"""Partial edge strength: what a parent adds to the held-out prediction of its child.

The mechanism of the child y is refitted without the parent x, on the same folds and rows, as in
Tetrad's NNEstimator. With the mean held-out losses of the full and the reduced mechanism f,

    partial R² = (MSE_reduced − MSE_full) / Var(y)             for a continuous child,
    partial cross-entropy = CE_reduced − CE_full, in nats      for a discrete child.

With strata, Var(y) is the variance within them. All means use the weights of the rows, if any. With
serial correlation, the mean of a held-out block differs from that of the training rows. That
inflates MSE_reduced, so Var(y) is measured in the same way, as the held-out MSE without parents.

The standard error and the confidence interval are a jackknife over clusters of held-out rows, which
treats the fitted mechanisms as fixed. The marginal effect is the mean over the held-out rows of the
central difference (f(x + h) − f(x − h)) / 2h, where h is 5% of the standard deviation of x. For a
binary x, it is the mean of f(second level) − f(first level). For a binary y, f is the probability
of its second level.
"""

from collections.abc import Container, Hashable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from graph_accessor.mechanisms.cross_validation import (
    CrossValidationContext,
    Family,
    FoldFit,
    concatenate_held_out_rows,
)
from graph_accessor.observations.array_math import FloatArray, IndexArray, compute_scale
from graph_accessor.observations.lagged_variable import LaggedVariable
from graph_accessor.observations.serial_correlation import RowSequence, compute_autocorrelation_time
from graph_accessor.observations.standard_errors import (
    compute_jackknife_interval,
)
from graph_accessor.observations.strata import subtract_stratum_means
from graph_accessor.utils.repr_html import format_html_repr

# The step of the central difference, in standard deviations of the parent.
_RELATIVE_STEP = 0.05
# The same for the sign of an edge, which must also exist for a piecewise constant mechanism.
_RELATIVE_SIGN_STEP = 0.5
# With this many effectively independent rows or fewer, the fitted mechanisms double the variance of
# a gain. The value matches simulations of AR(0.9) noise with 200 to 2,000 rows.
_REFIT_VARIANCE_ROW_COUNT = 25
# Smaller gains are rounding errors, which must not count as evidence however consistent they are.
_ROUNDING_TOLERANCE = 1e-12
# An effect is non-monotone if the fraction of positive slopes is strictly between these bounds.
_MIN_NON_MONOTONE_FRACTION = 0.1
_MAX_NON_MONOTONE_FRACTION = 0.9
# A piecewise constant estimator is detected by a perturbation of this many standard deviations.
_PROBE_PERTURBATION = 1e-9
_PROBE_ROW_COUNT = 64


@dataclass(frozen=True)
class EdgeStrength:
    """The partial strength of one edge, as returned by `Fitted.edge_strength(cause, effect)`.

    The full mechanism predicts the effect from all its parents, and the reduced mechanism from all
    but the cause. Both are evaluated on the same held-out rows.

    Attributes
    ----------
    cause : hashable
        The label of the parent.
    effect : hashable
        The label of the child.
    lag : int
        The number of time steps by which the cause precedes the effect.
    partial_r2 : float
        (reduced MSE − full MSE) / Var(effect). It may be slightly negative. NaN for a discrete or
        constant effect.
    partial_xent : float
        The reduced minus the full cross-entropy, in nats. NaN for a continuous effect.
    se : float
        The jackknife standard error of `partial_r2` or `partial_xent`, whichever is defined.
    ci_low, ci_high : float
        The bounds of its 95% confidence interval, without a correction for multiple edges.
    reduced_mse : float
        The held-out mean squared error of the reduced mechanism. NaN for a discrete effect.
    marginal_effect : float
        The mean slope of the full mechanism with respect to the cause. A binary node counts as 0
        and 1, in the order of its sorted levels or its categories. NaN if either node has more
        than two classes or is constant, or if the cause is continuous and the model is piecewise
        constant, as trees are.
    marginal_effect_std : float
        `marginal_effect` with both variables in standard deviations.
    frac_positive : float
        The fraction of held-out rows with a positive slope. NaN if `marginal_effect` is.
    non_monotone : bool
        Whether `frac_positive` is strictly between 0.1 and 0.9. It is meaningful only if `ci_low`
        is positive, since the slopes of an irrelevant parent are noise.
    discrete_child : bool
        Whether the effect is discrete.
    folds : int
        The number of folds in which complete rows were held out.
    rows : int
        The number of rows that are complete in the effect and all its parents.

    Examples
    --------
    >>> graph = ga.graph([("x", "y")])
    >>> edge = graph.causal.fit(graph.causal.sample(2000)).edge_strength("x", "y")
    >>> round(edge.partial_r2, 1), edge.ci_low > 0
    (0.5, True)
    """

    cause: Hashable
    effect: Hashable
    lag: int
    partial_r2: float
    partial_xent: float
    se: float
    ci_low: float
    ci_high: float
    reduced_mse: float
    marginal_effect: float
    marginal_effect_std: float
    frac_positive: float
    non_monotone: bool
    discrete_child: bool
    folds: int
    rows: int

    def __str__(self) -> str:
        interval = f"[{self.ci_low:.3f}, {self.ci_high:.3f}]"
        if self.discrete_child:
            items = [f"cross-entropy gain {self.partial_xent:.3f} {interval} nats"]
        else:
            items = [f"ΔR² {self.partial_r2:.3f} {interval}", f"reduced MSE {self.reduced_mse:.4g}"]
        items.append(f"{self.folds} folds")
        if not np.isnan(self.marginal_effect):
            items.append(f"marginal effect {self.marginal_effect:+.3g}")
        if self.non_monotone and self.ci_low > 0:
            items.append("non-monotone")
        lag_suffix = f"(t-{self.lag})" if self.lag else ""
        return f"{self.cause}{lag_suffix} → {self.effect}: {', '.join(items)}"

    def _repr_html_(self) -> str:
        return format_html_repr(str(self))


class HeldOutGain(NamedTuple):
    """What some parents add to the held-out prediction of their child.

    Attributes
    ----------
    estimate, se, ci_low, ci_high
        The partial R² or partial cross-entropy, its standard error and its confidence interval.
    reduced_loss
        The mean held-out loss without those parents.
    """

    estimate: float
    se: float
    ci_low: float
    ci_high: float
    reduced_loss: float


def compute_held_out_gain(
    context: CrossValidationContext,
    family: Family,
    causes: Container[LaggedVariable],
    fits: list[FoldFit],
) -> HeldOutGain:
    """Return the joint gain of the parents in `causes`, given the `fits` of the full `family`."""
    rows = concatenate_held_out_rows(fits)
    other_parents = tuple(parent for parent in family.parents if parent not in causes)
    reduced_fits = context.fit_reduced_folds(family, other_parents)
    reduced_errors = np.concatenate([fit.errors for fit in reduced_fits])
    reduced_losses = context.errors_to_losses(family.node, reduced_errors)
    weights = context.get_row_weights(family, rows)
    gains = weights * (reduced_losses - context.compute_losses(family.node, fits))
    if context.get_class_count(family.node):
        denominators = weights
    else:
        squared_deviations = compute_variance_terms(context, family, rows)
        effect_variance = squared_deviations.mean()
        gains /= effect_variance
        # Var(y) is estimated from the same rows as the gain, and so adds to the uncertainty.
        denominators = squared_deviations / effect_variance
    gains[np.abs(gains) < _ROUNDING_TOLERANCE] = 0
    estimate = float(gains.mean())
    # Autocorrelated errors also make the fitted mechanisms, and thus distant gains, dependent.
    errors = np.column_stack([np.concatenate([fit.errors for fit in fits]), reduced_errors])
    terms = np.nan_to_num(np.column_stack([errors, gains, gains - estimate * denominators]))
    cluster_labels = context.assign_clusters(context.data, rows, terms)
    se, ci_low, ci_high = compute_jackknife_interval(estimate, gains, denominators, cluster_labels)
    if context.is_serially_correlated:
        scale = _compute_refit_scale(context, rows, errors)
        se *= scale
        ci_low = estimate - scale * (estimate - ci_low)
        ci_high = estimate + scale * (ci_high - estimate)
    return HeldOutGain(estimate, se, ci_low, ci_high, float((weights * reduced_losses).mean()))


def _compute_refit_scale(
    context: CrossValidationContext, rows: IndexArray, errors: FloatArray
) -> float:
    """Return the factor by which the variation of the fitted mechanisms widens an interval.

    The jackknife omits that variation. It is of second order, and so matters only if the serial
    correlation of a column of the held-out `errors` leaves few effectively independent rows.
    """
    sequence = RowSequence.from_design(context.data.design, rows)
    excess_time = compute_autocorrelation_time(errors, sequence) - 1
    relative_variance = np.clip(_REFIT_VARIANCE_ROW_COUNT * excess_time / len(rows), 0, 1)
    return float(np.sqrt(1 + relative_variance))


def compute_variance_terms(
    context: CrossValidationContext, family: Family, rows: IndexArray
) -> FloatArray:
    """Return a term for each of the held-out `rows`, whose mean is the Var(y) of partial R²."""
    squared_deviations = context.compute_squared_deviations(family, rows)
    if not context.is_serially_correlated or np.isnan(squared_deviations).any():
        return squared_deviations
    return context.get_row_weights(family, rows) * context.compute_reduced_losses(family, ())


def compute_edge_strength(
    context: CrossValidationContext, family: Family, cause: LaggedVariable, fits: list[FoldFit]
) -> EdgeStrength:
    """Return the strength of the parent `cause`, given the `fits` of the full `family`."""
    is_discrete = bool(context.get_class_count(family.node))
    rows = concatenate_held_out_rows(fits)
    effect_variance = context.compute_squared_deviations(family, rows).mean()
    gain = compute_held_out_gain(context, family, [cause], fits)

    weights = context.get_row_weights(family, rows)
    cause_deviations = _compute_cause_deviations(context, cause, rows, weights)
    cause_std = np.sqrt((weights * cause_deviations**2).mean())
    slopes = np.full(len(rows), np.nan)
    if context.get_class_count(cause.node) or not _is_piecewise_constant(context, family, fits[0]):
        slopes = _compute_slopes(context, family, fits, cause, _RELATIVE_STEP)
    mean_slope = np.nan
    positive_fraction = np.nan
    if (is_finite := np.isfinite(slopes)).any():
        mean_slope = np.average(slopes[is_finite], weights=weights[is_finite])
        positive_fraction = float(np.average(slopes[is_finite] > 0, weights=weights[is_finite]))
    return EdgeStrength(
        cause=cause.node,
        effect=family.node,
        lag=cause.lag,
        partial_r2=np.nan if is_discrete else gain.estimate,
        partial_xent=gain.estimate if is_discrete else np.nan,
        se=gain.se,
        ci_low=gain.ci_low,
        ci_high=gain.ci_high,
        reduced_mse=np.nan if is_discrete else gain.reduced_loss,
        marginal_effect=float(mean_slope),
        marginal_effect_std=float(mean_slope * cause_std / np.sqrt(effect_variance)),
        frac_positive=positive_fraction,
        non_monotone=_MIN_NON_MONOTONE_FRACTION < positive_fraction < _MAX_NON_MONOTONE_FRACTION,
        discrete_child=is_discrete,
        folds=len(fits),
        rows=len(context.find_complete_rows(family)),
    )


def is_edge_negative(
    context: CrossValidationContext, family: Family, strength: EdgeStrength
) -> bool:
    """Return whether the child of `family` decreases, on average, with the cause in `strength`."""
    if not np.isnan(strength.marginal_effect):
        return strength.marginal_effect < 0
    cause = LaggedVariable(strength.cause, strength.lag)
    fits = context.fit_folds([family])[family]
    return bool(np.nansum(_compute_slopes(context, family, fits, cause, _RELATIVE_SIGN_STEP)) < 0)


def _compute_cause_deviations(
    context: CrossValidationContext,
    cause: LaggedVariable,
    rows: IndexArray,
    weights: FloatArray | None = None,
) -> FloatArray:
    """Return the values of `cause` in `rows`, minus their mean in each stratum."""
    codes = None if context.stratum_codes is None else context.stratum_codes[rows]
    return subtract_stratum_means(context.data.get_values(cause)[rows], codes, weights)


def _compute_slopes(
    context: CrossValidationContext,
    family: Family,
    fits: list[FoldFit],
    cause: LaggedVariable,
    relative_step: float,
) -> FloatArray:
    """Return the difference quotient with respect to `cause` in each held-out row.

    A continuous cause moves by `relative_step` standard deviations in each direction. The result
    is NaN if either node has more than two classes, or if the cause is constant.
    """
    cause_class_count = context.get_class_count(cause.node)
    effect_class_count = context.get_class_count(family.node)
    rows = concatenate_held_out_rows(fits)
    step = relative_step * _compute_cause_deviations(context, cause, rows).std()
    if not step or not {cause_class_count, effect_class_count} <= {0, 2}:
        return np.full(len(rows), np.nan)
    column = family.parents.index(cause)
    fold_slopes = []
    for fit in fits:
        lower_x = context.build_input_matrix(family, fit.row_indices)
        upper_x = lower_x.copy(order="K")
        if cause_class_count:
            lower_x[:, column] = 0
            upper_x[:, column] = 1
        else:
            lower_x[:, column] -= step
            upper_x[:, column] += step
        differences = fit.mechanism(upper_x) - fit.mechanism(lower_x)
        if effect_class_count:
            differences = differences[:, 1]
        fold_slopes.append(differences if cause_class_count else differences / (2 * step))
    return np.concatenate(fold_slopes)


def _is_piecewise_constant(context: CrossValidationContext, family: Family, fit: FoldFit) -> bool:
    """Return whether most predictions ignore a tiny perturbation, as for trees and neighbors."""
    spec = context.estimator_spec
    model = spec.classifier if context.get_class_count(family.node) else spec.regressor
    if isinstance(model, str):
        return model == "xgboost"
    probe_rows = context.find_complete_rows(family)[:_PROBE_ROW_COUNT]
    x, feature_types, _ = context.build_training_inputs(family, probe_rows)
    is_numeric = np.array([not feature_type.level_count for feature_type in feature_types])
    perturbation = _PROBE_PERTURBATION * compute_scale(x) * is_numeric
    is_unchanged = fit.mechanism(x + perturbation) == fit.mechanism(x)
    return bool(is_unchanged.mean() > 0.5)
