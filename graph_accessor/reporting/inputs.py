"""Validate and align the truth and the estimates of a report.

Each input becomes a `ReportGraph`: a graph or a stack of runs, with one representative graph. If
the truth is a stack of problems, the representative covers only the first problem.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from graph_accessor.core.batch import GraphBatch
from graph_accessor.core.edge_array import EdgeArray
from graph_accessor.core.latent_labels import compute_latent_mask
from graph_accessor.core.options import Evidence
from graph_accessor.ensemble.consensus import build_consensus_batch
from graph_accessor.ensemble.frequency import MarkCounts
from graph_accessor.io.from_object import to_labeled_graph
from graph_accessor.labeled.alignment import align_nodes, align_stacks
from graph_accessor.labeled.graph import LabeledGraph
from graph_accessor.labeled.labels import are_labels_equal, get_indexer
from graph_accessor.labeled.parse_matrix import parse_graph
from graph_accessor.metrics.alignment import AlignedGraphs, align_truth_and_estimate
from graph_accessor.metrics.candidate_selection import CandidateSelection
from graph_accessor.reporting.estimate_names import TRUTH_NAME, split_estimates
from graph_accessor.reporting.report_graph import MISSING_GRAPH_MESSAGE, ReportGraph, RunIndexer
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_value

# The number of estimates that get figures, a list of wrong edges and checks on data.
MAX_DISPLAYED_ESTIMATES = 12
_MAX_LISTED_ERRORS = 8


@dataclass
class ReportInputs:
    """The aligned graphs of a report, with the options that apply to all findings.

    Attributes
    ----------
    estimate_names
        The names of all estimates, usable or not, in the user's order.
    estimates
        The usable estimates. There is at least one.
    errors_by_estimate
        The error message of each estimate that is not usable.
    truth
        The true graph or stack, if any.
    evidence, seed, among
        The validated arguments of `ga.report`.
    """

    estimate_names: list[str]
    estimates: list[ReportGraph]
    errors_by_estimate: dict[str, str]
    truth: ReportGraph | None
    evidence: Evidence | None
    seed: int
    among: CandidateSelection

    @cached_property
    def nodes(self) -> pd.Index:
        """The nodes of the truth, followed by any other nodes of the estimates.

        With candidate pairs, estimates of edge scores add no nodes, because only their scores of
        candidate pairs are shown.
        """
        nodes = (self.truth or self.estimates[0]).runs.nodes
        for estimate in self.graph_estimates if self.candidate_kind else self.estimates:
            estimate_nodes = estimate.runs.nodes
            if not are_labels_equal(estimate_nodes, nodes):
                nodes = nodes.append(estimate_nodes[get_indexer(estimate_nodes, nodes) < 0])
        return nodes

    @property
    def candidate_kind(self) -> str:
        """The source of the candidate pairs: "regulators", "rectangle", "chosen", or "" for all."""
        if self.truth is None or not _has_candidate_pairs(self.truth.runs, self.among):
            return ""
        if isinstance(self.among, str):
            return "" if self.among == "all" else self.among
        return "rectangle" if self.among is None else "chosen"

    @property
    def is_projected(self) -> bool:
        """Whether some estimate has other latent nodes than the truth, which are projected out."""
        if self.truth is None:
            return False
        true_latent_nodes = _find_latent_nodes(self.truth.runs)
        return any(
            _find_latent_nodes(estimate.runs) != true_latent_nodes for estimate in self.estimates
        )

    @property
    def graph_estimates(self) -> list[ReportGraph]:
        """The estimates that contain edges rather than edge scores."""
        return [estimate for estimate in self.estimates if not estimate.has_edge_scores]

    @property
    def first_problem_estimates(self) -> list[ReportGraph]:
        """The `graph_estimates` that have a run on the first problem, and so a representative."""
        return [estimate for estimate in self.graph_estimates if estimate.first_problem_run_count]

    @property
    def first_problem_graphs(self) -> list[ReportGraph]:
        """The truth, if any, followed by the `first_problem_estimates`."""
        return [graph for graph in (self.truth, *self.first_problem_estimates) if graph]

    @property
    def displayed_estimates(self) -> list[ReportGraph]:
        """The `first_problem_estimates` that get their own figures and checks."""
        return self.first_problem_estimates[:MAX_DISPLAYED_ESTIMATES]

    @property
    def displayed_score_estimates(self) -> list[ReportGraph]:
        """The estimates of edge scores that get their own figures."""
        score_estimates = [
            estimate
            for estimate in self.estimates
            if estimate.has_edge_scores and estimate.first_problem_run_count
        ]
        return score_estimates[:MAX_DISPLAYED_ESTIMATES]

    @property
    def displayed_graphs(self) -> dict[str, ReportGraph]:
        """The truth, if any, and the `displayed_estimates`, by the name of the representative."""
        graphs = (self.truth, *self.displayed_estimates)
        return {graph.representative_name: graph for graph in graphs if graph}

    @cached_property
    def combined_batch(self) -> GraphBatch:
        """The representatives of the `first_problem_estimates`, as one batch on `nodes`."""
        edge_arrays = []
        lag_arrays = []
        for graph_index, estimate in enumerate(self.first_problem_estimates):
            edges = estimate.reindex_edges(self.nodes, estimate.representative_batch.edges)
            edge_arrays.append(edges._replace(graph_index=edges.graph_index + graph_index))
            lag_arrays.append(estimate.representative_batch.lag_values)
        lags = np.unique(np.concatenate(lag_arrays))
        return GraphBatch.from_edges(
            EdgeArray.concat(edge_arrays),
            self.nodes,
            len(edge_arrays),
            lags if lags.any() else None,
        )

    @cached_property
    def consensus(self) -> GraphBatch:
        """The consensus of the graphs in `combined_batch`."""
        mark_counts = MarkCounts.from_batch(self.combined_batch, None)
        return build_consensus_batch(mark_counts, self.nodes, self.combined_batch.lags)

    @cached_property
    def aligned_representatives(self) -> dict[str, AlignedGraphs]:
        """Each displayed estimate's representative, aligned with the truth. Empty without one."""
        if self.truth is None:
            return {}
        aligned_by_name = {}
        for estimate in self.displayed_estimates:
            if estimate.first_problem_runs.dims:
                # The consensus is formed before latent projection, so it has its own alignment.
                aligned = align_truth_and_estimate(
                    self.truth.representative_graph, estimate.representative_graph, self.among
                )
            else:
                aligned = self.select_aligned_run(estimate, estimate.first_problem_indexer)
            aligned_by_name[estimate.representative_name] = aligned
        return aligned_by_name

    def select_aligned_run(self, estimate: ReportGraph, indexer: RunIndexer) -> AlignedGraphs:
        """Return the run of `estimate` at `indexer`, aligned with its truth.

        Raise GraphError if the comparison needs maximal ancestral graphs (MAGs) and either graph
        has none.
        """
        aligned = estimate.aligned_runs
        assert self.truth is not None
        assert aligned is not None
        if any(graph.is_mag and graph.dims for graph in aligned.graphs):
            # In a stack, a run without a MAG becomes a missing run. Aligning the run separately
            # raises the error that explains why.
            return align_truth_and_estimate(
                self.truth.runs.select_indices(indexer),
                estimate.runs.select_indices(indexer),
                self.among,
            )
        return AlignedGraphs(
            aligned.truth.select_indices(indexer),
            aligned.estimate.select_indices(indexer),
            aligned.candidates,
        )


def prepare_report_inputs(
    estimates: Any,
    truth: Any,
    dim: Hashable,
    evidence: Evidence | None,
    seed: int,
    among: CandidateSelection = None,
) -> ReportInputs:
    """Parse, name and align the arguments of `ga.report`.

    An invalid estimate is recorded in `errors_by_estimate`. Raise GraphError if `truth` is
    invalid, if no estimate is usable, or if the graphs have no nodes.
    """
    parsed_truth = None if truth is None else parse_graph(truth, "truth")
    parsed_truth, estimates_by_name = split_estimates(estimates, parsed_truth, dim)
    valid_graphs = [
        estimate for estimate in estimates_by_name.values() if isinstance(estimate, LabeledGraph)
    ]
    # Every estimate is aligned with the reference graph.
    reference = _select_reference_graph(valid_graphs) if parsed_truth is None else parsed_truth
    if reference is not None and among is None:
        reference = _add_implicit_nodes(reference, valid_graphs)
    report_truth = None if parsed_truth is None else _prepare_truth(reference)

    usable_estimates = []
    errors_by_estimate = {}
    for name, estimate in estimates_by_name.items():
        if estimate is None:
            errors_by_estimate[name] = MISSING_GRAPH_MESSAGE
            continue
        try:
            if report_truth is None:
                prepared = _prepare_estimate_without_truth(name, estimate, reference)
            else:
                prepared = _prepare_estimate_with_truth(name, estimate, report_truth, among)
        except GraphError as error:
            errors_by_estimate[name] = str(error)
        else:
            usable_estimates.append(prepared)

    if not usable_estimates:
        error_lines = format_estimate_errors(islice(errors_by_estimate.items(), _MAX_LISTED_ERRORS))
        ending = f":{error_lines}" if error_lines else "."
        raise GraphError(f"there is no estimate to report on{ending}")
    if not len(usable_estimates[0].runs.nodes):
        raise GraphError("the graphs have no nodes, so there is nothing to report.")
    return ReportInputs(
        estimate_names=list(estimates_by_name),
        estimates=usable_estimates,
        errors_by_estimate=errors_by_estimate,
        truth=report_truth,
        evidence=evidence,
        seed=seed,
        among=among,
    )


def format_estimate_errors(names_and_messages: Iterable[tuple[str, str]]) -> str:
    """Format an indented "name: message" line for each estimate, each preceded by a newline."""
    return "".join(f"\n  {name}: {message}" for name, message in names_and_messages)


def _has_candidate_pairs(truth: LabeledGraph, among: CandidateSelection) -> bool:
    """Return whether `among` or the shape of `truth` fixes the pairs, for any estimate's nodes."""
    return among is not None or truth.is_rectangular


def _find_latent_nodes(graph: LabeledGraph) -> set[Hashable]:
    return set(graph.nodes[compute_latent_mask(graph.nodes)])


def _select_reference_graph(graphs: Sequence[LabeledGraph]) -> LabeledGraph | None:
    """Return the first graph with the most common node set and lag status, or None without one.

    With the first graph as the reference, a mistake in its labels would make all others unusable.
    """
    if not graphs:
        return None
    signatures = [(frozenset(map(str, graph.nodes)), graph.is_lagged) for graph in graphs]
    most_common_signature, _ = Counter(signatures).most_common(1)[0]
    return graphs[signatures.index(most_common_signature)]


def _add_implicit_nodes(reference: LabeledGraph, estimates: Sequence[LabeledGraph]) -> LabeledGraph:
    """Return `reference` with a fixed node set.

    An edge table may omit isolated nodes, so it first gains the nodes of each of the `estimates`
    that can be aligned with it and has no additional latent nodes.
    """
    if reference.allows_implicit_nodes:
        for estimate in estimates:
            with suppress(GraphError):
                if _find_latent_nodes(estimate) <= _find_latent_nodes(reference):
                    reference = align_nodes(reference, estimate)[0]
    return replace(reference, allows_implicit_nodes=False)


def _prepare_truth(truth: Any) -> ReportGraph:
    """Wrap `truth`. Raise GraphError if any of its graphs is missing or contains edge scores."""
    graph = parse_graph(truth, "truth")
    if not graph.dims:
        graph.to_thresholded_batch("a report")  # Raises a specific error for edge scores.
    report_truth = ReportGraph.from_runs(TRUTH_NAME, graph, dict.fromkeys(graph.dims, 0))
    if report_truth.has_edge_scores or np.isnan(report_truth.edge_counts).any():
        raise GraphError(
            "some graphs in the truth stack are missing or contain edge scores. Pass a graph for "
            "each problem."
        )
    return report_truth


def _prepare_estimate_without_truth(
    name: str, estimate: Any, reference: LabeledGraph | None
) -> ReportGraph:
    """Reindex `estimate` to the nodes of `reference`, unless that would drop nodes."""
    if reference is not None and not reference.is_rectangular:
        runs = align_truth_and_estimate(reference, estimate, None).estimate
        if not runs.is_mag:
            return ReportGraph.from_runs(name, runs, {})
    return ReportGraph.from_runs(name, to_labeled_graph(estimate, "estimate"), {})


def _prepare_estimate_with_truth(
    name: str, estimate: Any, truth: ReportGraph, among: CandidateSelection
) -> ReportGraph:
    """Align `estimate` with `truth`. Every finding that compares the two uses this alignment."""
    aligned = align_truth_and_estimate(truth.runs, estimate, among)
    for dim in truth.runs.dims:
        if dim not in aligned.estimate.dims:
            raise GraphError(
                f"the truth is a stack over {format_value(dim)}, and the estimate is not. Pass an "
                "estimate for each true graph, or select one true graph."
            )
    aligned.estimate = align_stacks(aligned.graphs)[1]
    runs = aligned.estimate
    if runs.is_mag or _has_candidate_pairs(truth.runs, among):
        # Data checks and agreement also need the nodes and edges that the alignment drops.
        runs = align_stacks([truth.runs, to_labeled_graph(estimate, "estimate")])[1]
    report_graph = ReportGraph.from_runs(name, runs, truth.first_problem_indexer)
    return replace(report_graph, aligned_runs=aligned)
