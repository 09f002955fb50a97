"""Compute every finding that the inputs of a report allow."""

from dataclasses import dataclass

from graph_accessor.reporting.findings.accuracy import AccuracyFindings, compute_accuracy_findings
from graph_accessor.reporting.findings.agreement import (
    AgreementFindings,
    compute_agreement_findings,
)
from graph_accessor.reporting.findings.data_check_records import DataCheckFindings, ReportData
from graph_accessor.reporting.findings.graphs import (
    EdgeDifference,
    EdgeListing,
    InputSummary,
    build_edge_listing,
    list_edge_differences,
    list_top_scored_edges,
    summarize_estimates,
    summarize_input,
)
from graph_accessor.reporting.findings.knowledge import (
    KnowledgeCheckResult,
    compute_knowledge_findings,
)
from graph_accessor.reporting.findings.ranking import RankingFindings, rank_estimates_by_shd
from graph_accessor.reporting.findings.records import nodes_to_strings
from graph_accessor.reporting.inputs import ReportInputs
from graph_accessor.reporting.report_graph import format_run_indexer
from graph_accessor.structure.knowledge import Knowledge
lazy from graph_accessor.reporting.findings.data_checks import compute_data_check_findings
lazy from graph_accessor.reporting.findings.effects import EffectFindings, compute_effect_findings


@dataclass(frozen=True)
class Findings:
    """All results of a report on graphs. A field is None or empty if its input is absent.

    Attributes
    ----------
    nodes
        The labels of all nodes.
    is_lagged
        Whether any graph has lags.
    candidate_kind
        The source of the candidate pairs: "regulators", "rectangle", "chosen", or "" for all.
    is_projected
        Whether latent nodes are projected out for some comparison with the truth.
    estimates, truth
        The graph type and the size of each input, including the estimates that are not usable.
    first_problem_label
        If the truth is a stack, the label of its first problem, such as "seed=0". All results
        about single edges describe that problem.
    edge_listings
        The edges of the truth and of each displayed estimate, by name.
    differences
        For each displayed estimate, the pairs that are adjacent in it or in the truth.
    top_scored_edges
        For each displayed estimate of edge scores, the pairs with the strongest scores.
    accuracy
        The metrics against the truth.
    ranking
        The rank tests between estimates with several runs.
    agreement
        The agreement between estimates and between runs.
    data_checks
        The independence tests and the held-out fit.
    knowledge_checks
        The violations of background knowledge, by graph.
    effects
        The effect of the treatment on the outcome under each graph.
    """

    nodes: list[str]
    is_lagged: bool
    candidate_kind: str
    is_projected: bool
    estimates: list[InputSummary]
    truth: InputSummary | None
    first_problem_label: str
    edge_listings: dict[str, EdgeListing]
    differences: dict[str, list[EdgeDifference]]
    top_scored_edges: dict[str, EdgeListing]
    accuracy: AccuracyFindings | None
    ranking: RankingFindings | None
    agreement: AgreementFindings | None
    data_checks: DataCheckFindings | None
    knowledge_checks: dict[str, KnowledgeCheckResult] | None
    effects: EffectFindings | None


def compute_findings(
    inputs: ReportInputs, data: ReportData | None, knowledge: Knowledge | None
) -> Findings:
    """Compute the findings on `inputs`, with those that need `data` or `knowledge` if passed."""
    # These three validate their arguments, so they run before the other computations.
    knowledge_checks = None if knowledge is None else compute_knowledge_findings(inputs, knowledge)
    data_checks = None if data is None else compute_data_check_findings(inputs, data)
    effects = compute_effect_findings(inputs, data) if data and data.treatment_and_outcome else None

    truth = inputs.truth
    return Findings(
        nodes=nodes_to_strings(inputs.nodes).tolist(),
        is_lagged=any(graph.runs.is_lagged for graph in (truth, *inputs.estimates) if graph),
        candidate_kind=inputs.candidate_kind,
        is_projected=inputs.is_projected,
        estimates=summarize_estimates(inputs),
        truth=summarize_input(truth) if truth else None,
        first_problem_label=(
            format_run_indexer(truth.runs, truth.first_problem_indexer) if truth else ""
        ),
        edge_listings={
            name: build_edge_listing(graph) for name, graph in inputs.displayed_graphs.items()
        },
        differences={
            name: list_edge_differences(aligned)
            for name, aligned in inputs.aligned_representatives.items()
        },
        top_scored_edges=list_top_scored_edges(inputs),
        accuracy=compute_accuracy_findings(inputs, truth) if truth else None,
        ranking=rank_estimates_by_shd(inputs) if truth else None,
        agreement=compute_agreement_findings(inputs),
        data_checks=data_checks,
        knowledge_checks=knowledge_checks,
        effects=effects,
    )
