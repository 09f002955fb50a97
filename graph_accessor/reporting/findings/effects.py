"""Estimate the effect of a treatment under every adjustment set that some graph allows."""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

import pandas as pd

from graph_accessor.effects.estimator import EffectOptions
from graph_accessor.effects.identify import locate_treatment_and_outcome
from graph_accessor.effects.possible_effects import (
    STATUS_INVALID_GRAPH,
    AdjustmentCounts,
    build_effect_table,
    build_shared_estimator,
    compute_sign_fractions,
    count_adjustment_sets,
)
from graph_accessor.reporting.error_handling import summarize_error, suppress_graph_warnings
from graph_accessor.reporting.findings.data_check_records import (
    REPORT_FOLD_COUNT,
    REPORT_N_JOBS,
    ReportData,
)
from graph_accessor.reporting.inputs import ReportInputs
from graph_accessor.reporting.report_graph import ReportGraph, build_empty_graph
from graph_accessor.utils.errors import GraphError


class EffectRecord(NamedTuple):
    """The effect under one adjustment, which is a row of `PossibleEffects.table`.

    Attributes
    ----------
    status
        Whether the effect is estimated, or why not, such as "no causal path".
    adjustment_set
        The labels of the covariates, or None if the effect is not estimated by adjustment.
    ate, ci_low, ci_high
        The average treatment effect and its 95% confidence interval.
    row_count
        The number of complete rows that the estimate used.
    fraction
        The fraction of the graphs that lead to this row. Each estimate has the same total weight,
        and the truth has none.
    fractions_by_graph
        The fraction within the truth and within each displayed estimate, by name.
    note
        A caveat about the estimated effect, or "".
    """

    status: str
    adjustment_set: list[str] | None
    ate: float
    ci_low: float
    ci_high: float
    row_count: int
    fraction: float
    fractions_by_graph: dict[str, float]
    note: str


class EffectFindings(NamedTuple):
    """The possible effects of a treatment on an outcome.

    Attributes
    ----------
    treatment, outcome
        The labels of the two nodes.
    treatment_levels
        The treated and the control value of a discrete treatment. Empty for a continuous one.
    records
        The effect under each distinct adjustment.
    sign_fractions
        The fraction of the graphs that lead to each conclusion, such as "positive".
    errors_by_graph
        Why some graphs allow no effect to be identified, by name.
    """

    treatment: str
    outcome: str
    treatment_levels: list[str]
    records: list[EffectRecord]
    sign_fractions: dict[str, float]
    errors_by_graph: dict[str, str]


def compute_effect_findings(inputs: ReportInputs, data: ReportData) -> EffectFindings:
    """Pool the adjustment sets of all graphs, and estimate the effect once for each."""
    assert data.treatment_and_outcome
    if not inputs.first_problem_estimates:
        raise GraphError(
            "an effect requires graphs, but the estimates contain only edge scores. Threshold them."
        )
    node_indices = locate_treatment_and_outcome(
        build_empty_graph(inputs.nodes), *data.treatment_and_outcome, "an effect"
    )
    treatment, outcome = inputs.nodes[node_indices].tolist()

    fractions_by_graph: dict[str, AdjustmentCounts] = {}
    errors_by_graph = {}
    pooled_weights: AdjustmentCounts = defaultdict(float)
    with suppress_graph_warnings():
        for graph in inputs.first_problem_graphs:
            try:
                fractions = _compute_adjustment_fractions(
                    graph, data.frame.columns, treatment, outcome
                )
            except GraphError as error:
                fractions = {(STATUS_INVALID_GRAPH, None): 1.0}
                errors_by_graph[graph.name] = summarize_error(error)
            fractions_by_graph[graph.name] = fractions
            for adjustment, fraction in fractions.items():
                # The truth's adjustment sets get a row, but no weight among the estimates.
                pooled_weights[adjustment] += 0.0 if graph is inputs.truth else fraction
        options = _build_effect_options(data, inputs.seed)
        estimator = build_shared_estimator(
            data.frame, inputs.nodes, [treatment, outcome], pooled_weights, options
        )
        table = build_effect_table(estimator, pooled_weights)

    displayed_fractions = {
        graph.name: fractions_by_graph[graph.name] for graph in inputs.displayed_graphs.values()
    }
    levels = (estimator.treated, estimator.control)
    return EffectFindings(
        treatment=str(treatment),
        outcome=str(outcome),
        treatment_levels=[str(level) for level in levels if level is not None],
        records=[_build_effect_record(row, displayed_fractions) for row in table.itertuples()],
        sign_fractions=compute_sign_fractions(table[table["share"] > 0]),
        errors_by_graph=errors_by_graph,
    )


def _compute_adjustment_fractions(
    graph: ReportGraph, columns: pd.Index, treatment: Hashable, outcome: Hashable
) -> AdjustmentCounts:
    """Return the fraction of the runs of `graph` that lead to each `(status, adjustment_set)`."""
    _, counts, _ = count_adjustment_sets(graph.first_problem_runs, columns, treatment, outcome)
    total_count = sum(counts.values())
    return {adjustment: count / total_count for adjustment, count in counts.items()}


def _build_effect_options(data: ReportData, seed: int) -> EffectOptions:
    return EffectOptions(
        treated=data.treated,
        control=data.control,
        target="all",
        model="network",
        cv=REPORT_FOLD_COUNT,
        design_options=data.design_options,
        discrete=data.discrete,
        seed=seed,
        n_jobs=REPORT_N_JOBS,
    )


def _build_effect_record(
    row: Any, fractions_by_graph: Mapping[str, AdjustmentCounts]
) -> EffectRecord:
    """Convert `row`, a named tuple with the columns of `PossibleEffects.table`."""
    adjustment = (row.status, row.adjustment_set)
    return EffectRecord(
        status=row.status,
        adjustment_set=None if row.adjustment_set is None else list(map(str, row.adjustment_set)),
        ate=row.ate,
        ci_low=row.ci_low,
        ci_high=row.ci_high,
        row_count=row.rows,
        fraction=row.share,
        fractions_by_graph={
            name: float(fractions.get(adjustment, 0))
            for name, fractions in fractions_by_graph.items()
        },
        note=summarize_error(row.note),
    )
