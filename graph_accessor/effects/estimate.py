"""Estimate a treatment effect, with an adjustment set from the graph."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from graph_accessor.effects.cross_fit import CATE, PROPENSITY
from graph_accessor.effects.effect_result import Effect
from graph_accessor.effects.estimator import EffectEstimator, EffectOptions
from graph_accessor.effects.identify import identify_effect
from graph_accessor.labeled.graph import LabeledGraph
from graph_accessor.labeled.labels import NodeSelection
from graph_accessor.observations.encoding import get_column_labels
from graph_accessor.observations.lagged_variable import LaggedVariable
from graph_accessor.utils.errors import emit_warning
from graph_accessor.utils.messages import format_value


def estimate_effect(
    graph: LabeledGraph,
    data: pd.DataFrame,
    treatment: Hashable,
    outcome: Hashable,
    adjust_for: NodeSelection,
    options: EffectOptions,
) -> Effect:
    """Identify the effect of `treatment` on `outcome` in `graph`, and estimate it from `data`."""
    treatment, outcome, adjustment_set = identify_effect(
        graph, get_column_labels(data), treatment, outcome, adjust_for
    )
    covariates = [_to_variable(label, graph) for label in adjustment_set or ()]
    estimator = EffectEstimator(
        data,
        _to_variable(treatment, graph),
        outcome,
        covariates,
        options,
        graph_nodes=graph.nodes,
        is_lagged=graph.is_lagged,
    )
    index = estimator.data.index
    row_indices = estimator.data.source_rows[estimator.find_complete_rows(covariates)]
    cate = np.full(len(index), np.nan)
    propensity = np.full(len(index), np.nan)
    if adjustment_set is None:
        cate[:] = 0.0
        ate = 0.0
        se = ci_low = ci_high = poor_overlap = np.nan
        note = (
            f"The graph has no directed path from {format_value(treatment)} to "
            f"{format_value(outcome)}; the data were not asked."
        )
    else:
        (estimate,) = estimator.estimate_effects([covariates])
        cate[row_indices] = estimate.row_scores[CATE]
        propensity[row_indices] = estimate.row_scores[PROPENSITY]
        ate, se, ci_low, ci_high = estimate.statistics
        poor_overlap = estimate.poor_overlap
        note = f"{estimator.outcome_note} {estimate.note}".strip()
        if estimate.warning_message:
            emit_warning(estimate.warning_message)
    return Effect(
        treatment=treatment,
        outcome=outcome,
        treated=estimator.treated,
        control=estimator.control,
        adjustment_set=adjustment_set or (),
        ate=ate,
        se=se,
        ci_low=ci_low,
        ci_high=ci_high,
        cate=pd.Series(cate, index=index, name="cate"),
        propensity=pd.Series(propensity, index=index, name="propensity"),
        poor_overlap=poor_overlap,
        rows=len(row_indices),
        note=note,
        target=options.target,
        design=estimator.data.source_design,
    )


def _to_variable(label: Hashable, graph: LabeledGraph) -> LaggedVariable:
    """Convert a label of `identify_effect`, which is a pair (node, lag) for a lagged graph."""
    if graph.is_lagged and isinstance(label, tuple):
        return LaggedVariable(*label)
    return LaggedVariable(label)
