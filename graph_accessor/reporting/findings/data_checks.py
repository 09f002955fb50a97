"""Test the independences of each graph on the data, and fit all graphs on the same folds."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from graph_accessor.algorithms.transforms import compute_consistent_extensions
from graph_accessor.core.batch import GraphBatch
from graph_accessor.core.latent_labels import compute_latent_mask
from graph_accessor.core.preconditions import raise_first_failure
from graph_accessor.diagnostics.falsify import falsify_graph
from graph_accessor.mechanisms.cross_validation import CrossValidationContext, Family, FoldFit
from graph_accessor.mechanisms.edge_support import EdgeSupport, assess_edge_support
from graph_accessor.mechanisms.estimators.estimator_spec import EstimatorSpec
from graph_accessor.mechanisms.fitted import Fitted
from graph_accessor.mechanisms.held_out_fit import compute_likelihood_gain
from graph_accessor.mechanisms.parent_sets import ParentSets
from graph_accessor.observations.encoding import Observations, get_column_labels
from graph_accessor.observations.folds import Fold
from graph_accessor.observations.lagged_variable import LaggedVariable
from graph_accessor.observations.summary_graph import check_not_summary_batch
from graph_accessor.reporting.error_handling import summarize_error, suppress_graph_warnings
from graph_accessor.reporting.findings.data_check_records import (
    MAX_DATA_CHECK_NODES,
    REPORT_FOLD_COUNT,
    REPORT_N_JOBS,
    DataCheckFindings,
    DataCheckResult,
    EdgeStrengthRecord,
    IndependenceViolation,
    NodeFitRecord,
    ReportData,
)
from graph_accessor.reporting.findings.graphs import classify_graph, normalize_marks
from graph_accessor.reporting.findings.records import SIGNIFICANCE_LEVEL, EdgeRecord
from graph_accessor.reporting.inputs import ReportInputs
from graph_accessor.reporting.report_graph import batch_to_labeled_graph
from graph_accessor.utils.errors import GraphError

# The graph types that are fitted as one of their consistent extensions.
_PARTIALLY_DIRECTED_KINDS = ("CPDAG", "partly directed")


@dataclass
class _CachingContext(CrossValidationContext):
    """A cross-validation context that fits each family (a node and its parents) once per fold.

    All families of a node use the same rows, so the model without one edge can reuse the fit of
    another graph that lacks that edge. `cache` is indexed by the family and the index of the fold.
    """

    cache: dict[tuple[Family, int], FoldFit] = field(default_factory=dict, init=False)

    def fit_fold(self, family: Family, fold_index: int, fold: Fold) -> FoldFit:
        if (family, fold_index) not in self.cache:
            self.cache[family, fold_index] = super().fit_fold(family, fold_index, fold)
        return self.cache[family, fold_index]


def compute_data_check_findings(inputs: ReportInputs, data: ReportData) -> DataCheckFindings:
    """Test and fit the truth and each displayed estimate on `data`.

    A graph that cannot be tested or fitted gets the reason in its result, and does not affect the
    others. Raise GraphError if `data` has no column for an observed node.
    """
    columns = get_column_labels(data.frame)
    is_observed = ~compute_latent_mask(inputs.nodes) | inputs.nodes.isin(columns)
    observations = Observations(
        data.frame,
        inputs.nodes[is_observed].tolist(),
        discrete=data.discrete,
        design_options=data.design_options,
        is_lagged=any(graph.runs.is_lagged for graph in inputs.displayed_graphs.values()),
    )
    if len(observations.columns) > MAX_DATA_CHECK_NODES and not data.is_strict:
        return DataCheckFindings(
            len(observations),
            complete_row_count=0,
            fitted_row_count=0,
            design_summary=str(observations.design),
            results_by_graph={},
        )

    batches = {}
    results = {}
    for name, graph in inputs.displayed_graphs.items():
        try:
            check_not_summary_batch(graph.representative_batch, observations.design)
        except GraphError as error:
            if data.is_strict:
                raise
            reason = summarize_error(error)
            results[name] = DataCheckResult(untested_reason=reason, unfitted_reason=reason)
        else:
            batches[name] = graph.representative_batch
            results[name] = _run_independence_tests(batches[name], data, inputs.seed)
    parent_sets_by_graph = {}
    for name, batch in batches.items():
        try:
            parent_sets_by_graph[name] = _build_parent_sets(batch, columns)
        except GraphError as error:
            results[name] = results[name]._replace(unfitted_reason=summarize_error(error))

    families = [
        family
        for parent_sets in parent_sets_by_graph.values()
        for family in _list_child_families(parent_sets) + _list_likelihood_families(parent_sets)
    ]
    context = _build_shared_context(families, observations, inputs.seed)
    for name, parent_sets in parent_sets_by_graph.items():
        is_extension = classify_graph(batches[name]) in _PARTIALLY_DIRECTED_KINDS
        try:
            fit_result = _add_fit_results(results[name], parent_sets, context)
        except GraphError as error:
            results[name] = results[name]._replace(unfitted_reason=summarize_error(error))
        else:
            results[name] = fit_result._replace(is_consistent_extension=is_extension)
    complete_row_count = _count_complete_rows(context, families)
    return DataCheckFindings(
        row_count=len(observations),
        complete_row_count=complete_row_count,
        fitted_row_count=_count_fitted_rows(context, families),
        design_summary=observations.design.format_summary(complete_row_count),
        results_by_graph=results,
    )


def _run_independence_tests(batch: GraphBatch, data: ReportData, seed: int) -> DataCheckResult:
    """Test the independences that the graph in `batch` implies. The fit fields stay unset."""
    try:
        falsification = falsify_graph(
            batch_to_labeled_graph(normalize_marks(batch)),
            data.frame,
            alpha=SIGNIFICANCE_LEVEL,
            permutations=0,
            design_options=data.design_options,
            discrete=data.discrete,
            seed=seed,
            n_jobs=REPORT_N_JOBS,
            test=data.test,
        )
    except GraphError as error:
        if data.is_strict:
            raise
        return DataCheckResult(untested_reason=summarize_error(error))
    violations = falsification.violations.sort_values("effect_size", ascending=False, kind="stable")
    return DataCheckResult(
        test_count=int(falsification.table["p_value"].count()),
        rejected_count=int(falsification.table["violated"].sum()),
        violations=[_build_violation(row) for row in violations.to_dict("records")],
    )


def _build_violation(row: dict[str, Any]) -> IndependenceViolation:
    """Convert a row of `Falsification.violations`, which has lags only for a lagged graph."""
    variables = row["given"] if "lag" in row else [(node, 0) for node in row["given"]]
    return IndependenceViolation(
        node=str(row["node"]),
        other_node=str(row["other"]),
        lag=row.get("lag", 0),
        conditioning_set=[(str(node), int(lag)) for node, lag in variables],
        effect_size=row["effect_size"],
        p_adjusted=row["p_adjusted"],
    )


def _build_parent_sets(batch: GraphBatch, columns: pd.Index) -> ParentSets:
    """Return the parents of each observed node, in a consistent extension if one is needed.

    `columns` are the column labels of the data. Raise GraphError if the graph cannot be fitted.
    """
    graph_kind = classify_graph(batch)
    if graph_kind == "PAG":
        # This text is a result: the report and `check --format json` print it.
        raise GraphError("its edges may stand for hidden common causes, so none can be fitted.")
    batch = normalize_marks(batch)
    if graph_kind in _PARTIALLY_DIRECTED_KINDS:
        batch, failures = compute_consistent_extensions(batch)
        raise_first_failure(failures)
    return ParentSets.from_observed_nodes(batch_to_labeled_graph(batch), columns, "a fit")


def _build_shared_context(
    families: list[Family], observations: Observations, seed: int
) -> CrossValidationContext:
    """Build a context in which each node uses the same rows in every graph."""
    context = _CachingContext(
        data=observations,
        estimator_spec=EstimatorSpec.from_model("network"),
        cv=REPORT_FOLD_COUNT,
        seed=seed,
        n_jobs=REPORT_N_JOBS,
        lags=frozenset(parent.lag for family in families for parent in family.parents) - {0},
    )
    roots = [Family(node, ()) for node in observations.columns]
    return context.adapt_to_design([*roots, *families]).share_rows_by_node(families)


def _list_child_families(parent_sets: ParentSets) -> list[Family]:
    return [Family(node, parents) for node, parents in parent_sets.parents.items() if parents]


def _list_likelihood_families(parent_sets: ParentSets) -> list[Family]:
    """Return the factors of the joint distribution; none if the graph has a cycle."""
    if not parent_sets.adjacency.is_acyclic:
        return []
    return [Family(*family) for family in parent_sets.factorize("a fit")]


def _count_complete_rows(context: CrossValidationContext, families: list[Family]) -> int:
    """Count the rows that have a value for every node, and for every parent in `families`."""
    parents = {parent for family in families for parent in family.parents}
    variables = parents.union(map(LaggedVariable, context.data.columns))
    return int(context.data.compute_complete_mask(variables).sum())


def _count_fitted_rows(context: CrossValidationContext, families: list[Family]) -> int:
    """Count the rows that are complete for one of `families` with parents, or else for a root."""
    is_fitted = np.zeros(len(context.data), dtype=bool)
    for family in [family for family in families if family.parents] or families:
        is_fitted |= context.data.compute_complete_mask(context.get_required_variables(family))
    return int(is_fitted.sum())


def _add_fit_results(
    result: DataCheckResult, parent_sets: ParentSets, context: CrossValidationContext
) -> DataCheckResult:
    """Return `result` with node fits, edge strengths and, if acyclic, the likelihood gain."""
    # A confounded edge, or one into a node with too few rows, has a NaN gain and is "unclear".
    with suppress_graph_warnings():
        fitted = Fitted(parent_sets, context)
        strength_table = fitted.edge_strength()
    supports = assess_edge_support(
        context, _list_child_families(parent_sets), strength_table, SIGNIFICANCE_LEVEL
    )
    node_fits = {
        str(row.Index): NodeFitRecord(
            value=row.xent_gain if row.discrete_child else row.r2, is_discrete=row.discrete_child
        )
        for row in fitted.cross_validate().itertuples()
    }
    edge_strengths = _list_edge_strengths(strength_table, supports)
    result = result._replace(node_fits=node_fits, edge_strengths=edge_strengths)
    if not parent_sets.adjacency.is_acyclic:
        return result
    families = _list_likelihood_families(parent_sets)
    return result._replace(likelihood_gain=compute_likelihood_gain(context, families))


def _list_edge_strengths(
    table: pd.DataFrame, supports: list[EdgeSupport]
) -> list[EdgeStrengthRecord]:
    """Convert the `table` of `Fitted.edge_strength` to records, with the largest gain first."""
    strengths = [
        EdgeStrengthRecord(
            edge=EdgeRecord(str(row["cause"]), str(row["effect"]), row.get("lag", 0), "-->"),
            support=support.level,
            gain=row["partial_xent"] if row["discrete_child"] else row["partial_r2"],
            ci_low=row["ci_low"],
            ci_high=row["ci_high"],
            is_discrete=row["discrete_child"],
            slope=row["marginal_effect_std"],
            has_sign_change=row["non_monotone"] and support.level == "supported",
            redundant_with=[(str(node), lag) for node, lag in support.redundant_parents],
        )
        for row, support in zip(table.reset_index().to_dict("records"), supports, strict=True)
    ]
    return sorted(strengths, key=lambda strength: -np.nan_to_num(strength.gain))
