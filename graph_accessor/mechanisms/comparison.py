"""Score candidate graphs node by node, on held-out rows or on the rows of an experiment.

The score of a row is its log-likelihood under the graph minus that under the empty graph, which is
a sum over the nodes. A discrete node contributes log p̂(y | parents) − log p̂(y). A continuous node,
with Gaussian noise, contributes

    (log(σ₀² / σ²) + e₀² / σ₀² − e² / σ²) / 2,

where e is the row's residual given the parents, σ² is the mean held-out squared residual, and e₀
and σ₀² are the same without parents. A node contributes 0 in the rows that intervene on it (the
truncated factorization). An equivalence class gets the mean over its DAGs.

All graphs score a node on the same rows: those that are complete in it and in each parent that it
has in any graph. A graph's score is the sum of the nodes' means.

The difference from the best graph is paired by row, and its standard error is a jackknife over
clusters of rows, which treats the fitted mechanisms as fixed.
"""

from collections.abc import Container, Hashable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from graph_accessor.mechanisms.candidates import CandidateGraph
from graph_accessor.mechanisms.cross_validation import CrossValidationContext, Family
from graph_accessor.mechanisms.held_out_fit import (
    MIN_NOISE_FRACTION,
    build_joint_family,
    compute_held_out_mmd2,
)
from graph_accessor.observations.array_math import (
    BoolArray,
    FloatArray,
    IndexArray,
)
from graph_accessor.observations.encoding import Observations
from graph_accessor.observations.standard_errors import (
    compute_jackknife_interval,
)
from graph_accessor.observations.strata import append_strata
from graph_accessor.utils.errors import GraphError, emit_warning
from graph_accessor.utils.messages import format_labels


class ExperimentData(NamedTuple):
    """The rows of the option `new=`.

    Attributes
    ----------
    data
        The rows, encoded like the fitted data.
    intervention_masks
        For each node in `do=`, a mask of the rows that intervene on it.
    stratum_codes
        The stratum of the fitted data to which each row belongs. If it is None, the mechanisms
        do not condition on strata.
    """

    data: Observations
    intervention_masks: Mapping[Hashable, BoolArray]
    stratum_codes: IndexArray | None


class _FamilyScore(NamedTuple):
    """The score of one family, relative to the same node without parents.

    Attributes
    ----------
    likelihood_gains
        A term for each evaluated row, whose mean is the mean gain in log-likelihood over the
        node's complete rows. The gain is 0 in rows that intervene on the node.
    fit
        The R² of a continuous node, or the mean gain of a discrete node, over the other rows.
    """

    likelihood_gains: FloatArray
    fit: float


def compare_candidate_graphs(
    context: CrossValidationContext,
    candidates: Mapping[Any, CandidateGraph],
    experiment: ExperimentData | None,
) -> pd.DataFrame:
    """Return the table of `Fitted.compare`, with a row for each of `candidates`.

    The graphs are evaluated on `experiment`, or on the held-out rows if it is None.
    """
    all_families = _list_child_families(candidates)
    context = context.share_rows_by_node(all_families)
    if experiment is not None and experiment.stratum_codes is None:
        context = context if context.stratum_codes is None else replace(context, stratum_codes=None)
    evaluated_data = context.data if experiment is None else experiment.data
    rows, is_scored_by_family = _find_evaluated_rows(context, all_families, experiment)
    # For each node that is intervened on in any evaluated row, a mask with an entry for each.
    intervention_masks = {}
    if experiment is not None:
        intervention_masks = {
            node: mask[rows]
            for node, mask in experiment.intervention_masks.items()
            if mask[rows].any()
        }
    candidates = {
        name: _drop_scores_if_confounded(candidate, intervention_masks)
        for name, candidate in candidates.items()
    }
    candidates = {
        name: _drop_scores_if_too_few_rows(candidate, is_scored_by_family)
        for name, candidate in candidates.items()
    }
    _warn_of_undefined_scores(candidates)

    is_scored_by_family = {
        family: is_scored_by_family[family] for family in _list_child_families(candidates)
    }
    scores = _score_families(context, is_scored_by_family, experiment, rows, intervention_masks)
    evaluated_nodes = {
        node
        for node in context.data.columns
        if node not in intervention_masks or not intervention_masks[node].all()
    }
    discrete_nodes = {node for node in evaluated_nodes if context.get_class_count(node)}
    continuous_nodes = evaluated_nodes - discrete_nodes

    gains = np.zeros((len(candidates), len(rows)))
    for i, candidate in enumerate(candidates.values()):
        gains[i] += _sum_likelihood_gains(candidate, scores)
    best_index = np.nan_to_num(gains.mean(axis=1), nan=-np.inf).argmax()
    differences = gains - gains[best_index]
    mean_differences = differences.mean(axis=1)
    cluster_labels = context.assign_clusters(evaluated_data, rows, np.nan_to_num(differences.T))
    unique_row_count = len(np.unique(rows))

    records = []
    for i, candidate in enumerate(candidates.values()):
        record: dict[str, Any] = {
            "edges": candidate.edge_count,
            "r2": _compute_mean_fit(candidate, scores, continuous_nodes),
            "xent_gain": _compute_mean_fit(candidate, scores, discrete_nodes),
            "likelihood_gain": gains[i].mean(),
            "difference": mean_differences[i],
            "difference_se": _compute_mean_standard_error(differences[i], cluster_labels),
        }
        if experiment is None:
            record["mmd2"] = _compute_mean_mmd2(context, candidate)
        record["rows"] = unique_row_count
        record["dags"] = candidate.dag_count
        record["sampled"] = candidate.is_sampled
        records.append(record)
    return pd.DataFrame(records, pd.Index(list(candidates), name="graph", tupleize_cols=False))


def _list_child_families(candidates: Mapping[Any, CandidateGraph]) -> list[Family]:
    """Return the distinct families of all `candidates` that have parents."""
    families = (
        family for candidate in candidates.values() for family in candidate.family_fractions
    )
    return [family for family in dict.fromkeys(families) if family.parents]


def _find_evaluated_rows(
    context: CrossValidationContext, families: list[Family], experiment: ExperimentData | None
) -> tuple[IndexArray, dict[Family, BoolArray]]:
    """Return the rows in which any of `families` is scored, and a mask of them for each family.

    The rows are those of `experiment`, or else the held-out rows in fold order. A family that
    cannot be fitted, or has no complete row, has no mask.
    """
    if experiment is None:
        data = context.data
        rows = np.concatenate([fold.test for fold in context.folds])
    else:
        data = experiment.data
        rows = np.arange(len(data))
    masks = {
        family: data.compute_complete_mask(context.get_required_variables(family))[rows]
        for family in families
        if not context.find_fit_error(family)
    }
    nonempty_masks = {family: mask for family, mask in masks.items() if mask.any()}
    if masks and not nonempty_masks:
        raise GraphError(
            "no row of new= has a value for a node and all its parents. Impute the missing values."
        )
    if not masks:
        return rows, {}
    is_evaluated = np.any(list(nonempty_masks.values()), axis=0)
    return rows[is_evaluated], {
        family: mask[is_evaluated] for family, mask in nonempty_masks.items()
    }


def _drop_scores_if_too_few_rows(
    candidate: CandidateGraph, scored_families: Container[Family]
) -> CandidateGraph:
    """Return `candidate`, without any score if one of its nodes is not in `scored_families`."""
    unscored_nodes = dict.fromkeys(
        family.node
        for family in candidate.family_fractions
        if family.parents and family not in scored_families
    )
    if not unscored_nodes:
        return candidate
    reason = f"too few complete rows for {format_labels(unscored_nodes)}"
    return replace(candidate, family_fractions={}, simulated_dags=[], undefined_reason=reason)


def _drop_scores_if_confounded(
    candidate: CandidateGraph, intervention_masks: Mapping[Hashable, BoolArray]
) -> CandidateGraph:
    """Return `candidate`, without any score if an intervened node has a latent cause in it."""
    if candidate.confounded_nodes.isdisjoint(intervention_masks):
        return candidate
    return replace(
        candidate, family_fractions={}, undefined_reason="a hidden cause of a node in do="
    )


def _warn_of_undefined_scores(candidates: Mapping[Any, CandidateGraph]) -> None:
    """Emit one warning for each reason why the joint likelihood of a candidate is undefined."""
    names_by_reason: dict[str, list[Any]] = {}
    for name, candidate in candidates.items():
        if candidate.undefined_reason:
            names_by_reason.setdefault(candidate.undefined_reason, []).append(name)
    for reason, names in names_by_reason.items():
        emit_warning(
            f"the scores of the whole graph are NaN for graphs with {reason}: "
            f"{format_labels(names)}."
        )


def _score_families(
    context: CrossValidationContext,
    is_scored_by_family: Mapping[Family, BoolArray],
    experiment: ExperimentData | None,
    rows: IndexArray,
    intervention_masks: Mapping[Hashable, BoolArray],
) -> dict[Family, _FamilyScore]:
    """Return the score of each family, on those of the evaluated `rows` that its mask selects.

    The noise variances always come from the held-out rows of the fitted data. The rows of an
    `experiment` are predicted by mechanisms that are fitted to all rows of the fitted data.
    """
    families = list(is_scored_by_family)
    is_scored_by_node = {family.node: mask for family, mask in is_scored_by_family.items()}
    null_families = {node: Family(node, ()) for node in is_scored_by_node}
    fits_by_family = context.fit_folds([*families, *null_families.values()])
    losses_by_family = {
        family: context.compute_losses(family.node, fits) for family, fits in fits_by_family.items()
    }
    mean_held_out_losses = {
        family: context.compute_mean_loss(family, losses)
        for family, losses in losses_by_family.items()
    }
    if experiment is not None:
        stratum_codes = None if context.stratum_codes is None else experiment.stratum_codes
        for family, mechanism in context.fit_full_mechanisms(fits_by_family).items():
            node_rows = rows[is_scored_by_node[family.node]]
            inputs = experiment.data.build_training_inputs(family.parents, node_rows)
            x = append_strata(inputs, stratum_codes, node_rows).x
            y = experiment.data.columns[family.node].values[node_rows]
            errors = context.compute_errors(family.node, mechanism(x), y)
            losses_by_family[family] = context.errors_to_losses(family.node, errors)

    scores = {}
    for family in families:
        node = family.node
        is_discrete = bool(context.get_class_count(node))
        losses = losses_by_family[family]
        null_losses = losses_by_family[null_families[node]]
        if is_discrete:
            gains = null_losses - losses
        else:
            gains = _compute_gaussian_gains(
                losses,
                null_losses,
                noise_variance=mean_held_out_losses[family],
                null_variance=mean_held_out_losses[null_families[node]],
            )
        is_scored = is_scored_by_node[node]
        weights = np.ones(len(gains))
        if experiment is None:
            weights = context.get_row_weights(family, rows[is_scored])
        is_observational = np.ones(len(gains), bool)
        if node in intervention_masks:
            is_observational = ~intervention_masks[node][is_scored]

        if not is_observational.any():
            fit = 0.0
        elif is_discrete:
            fit = (weights * gains)[is_observational].mean()
        else:
            if experiment is None:
                total_variance = context.compute_squared_deviations(family, rows[is_scored]).mean()
            else:
                total_variance = null_losses[is_observational].mean()
            mse = (weights * losses)[is_observational].mean()
            fit = 1 - mse / total_variance if total_variance > 0 else 0.0
        terms = _linearize_mean(np.where(is_observational, gains, 0.0), weights, is_scored)
        scores[family] = _FamilyScore(terms, float(fit))
    return scores


def _linearize_mean(values: FloatArray, weights: FloatArray, is_scored: BoolArray) -> FloatArray:
    """Return a term for each row, whose mean has the value and the variance of that of `values`.

    `values` and their `weights`, whose mean is 1, have an entry for each row that `is_scored`. The
    terms of all nodes can be added.
    """
    mean = (weights * values).mean()
    terms = np.full(len(is_scored), mean)
    terms[is_scored] += weights * (values - mean) / is_scored.mean()
    return terms


def _compute_gaussian_gains(
    squared_errors: FloatArray,
    null_squared_errors: FloatArray,
    *,
    noise_variance: float,
    null_variance: float,
) -> FloatArray:
    """Return each row's Gaussian log-likelihood with parents minus that without (the null model).

    A constant node has a gain of 0.
    """
    if not null_variance > 0:
        return np.zeros(len(squared_errors))
    noise_variance = max(noise_variance, MIN_NOISE_FRACTION * null_variance)
    log_ratio = np.log(null_variance / noise_variance)
    return np.asarray(
        (log_ratio + null_squared_errors / null_variance - squared_errors / noise_variance) / 2
    )


def _sum_likelihood_gains(
    candidate: CandidateGraph, scores: Mapping[Family, _FamilyScore]
) -> FloatArray | float:
    """Return the gain of `candidate` in each row: a scalar 0 without edges, or NaN if undefined."""
    if candidate.undefined_reason:
        return np.nan
    return sum(
        fraction * scores[family].likelihood_gains
        for family, fraction in candidate.family_fractions.items()
        if family.parents
    )


def _compute_mean_fit(
    candidate: CandidateGraph, scores: Mapping[Family, _FamilyScore], nodes: set[Hashable]
) -> float:
    """Return the mean fit of `nodes` in `candidate`, in which a root counts as 0."""
    if not (nodes and candidate.family_fractions):
        return np.nan
    total = sum(
        fraction * scores[family].fit
        for family, fraction in candidate.family_fractions.items()
        if family.parents and family.node in nodes
    )
    return total / len(nodes)


def _compute_mean_standard_error(values: FloatArray, cluster_labels: IndexArray) -> float:
    """Return the jackknife standard error of the mean of `values`; NaN if they are NaN."""
    if np.isnan(values[0]):
        return np.nan
    se, _, _ = compute_jackknife_interval(0, values, np.ones(len(values)), cluster_labels)
    return se


def _compute_mean_mmd2(context: CrossValidationContext, candidate: CandidateGraph) -> float:
    """Return the mean squared MMD over the simulated DAGs of `candidate`.

    It is NaN if there are none, or if too few rows are complete in all variables.
    """
    dags = candidate.simulated_dags
    if not dags or context.find_fit_error(build_joint_family(context, dags[0])):
        return np.nan
    return float(np.mean([compute_held_out_mmd2(context, dag) for dag in dags]))
