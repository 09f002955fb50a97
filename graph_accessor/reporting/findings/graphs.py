"""Describe each input graph: its type, its edges, and its differences from the truth."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from graph_accessor.algorithms.properties import classify_graphs
from graph_accessor.algorithms.thresholding import NormalizedEdgeScores, find_kth_strongest
from graph_accessor.core import marks
from graph_accessor.core.batch import GraphBatch
from graph_accessor.core.preconditions import raise_first_failure
from graph_accessor.labeled.build_edge_table import list_table_edges
from graph_accessor.metrics.alignment import AlignedGraphs
from graph_accessor.metrics.breakdown import build_aligned_diff_table
from graph_accessor.metrics.candidate_selection import resolve_candidates
from graph_accessor.reporting.error_handling import summarize_error
from graph_accessor.reporting.findings.records import (
    EdgeRecord,
    build_edge_records,
    nodes_to_strings,
)
from graph_accessor.reporting.inputs import ReportInputs
from graph_accessor.reporting.report_graph import ReportGraph, RunIndexer
from graph_accessor.utils.errors import GraphError

# The number of edge scores that a heatmap shows.
MAX_SCORED_PAIRS = 10_000

# Lookup tables indexed by mark code.
_ALLOWS_LATENT_CONFOUNDER = marks.build_mark_mask("<-> o-> <-o")
_CIRCLES_TO_UNDIRECTED = marks.build_mark_mapping({"o-o": "---"})


class InputSummary(NamedTuple):
    """The type and the size of the truth or of one estimate.

    Attributes
    ----------
    name
        The name on the page.
    kind
        The graph type as in `summary`, such as "DAG", or "scores", "runs" or "unusable".
    is_lagged
        Whether the input has lags.
    has_self_loops
        Whether the input is a single graph with a self-loop.
    run_count, missing_run_count
        The number of runs that are present, and that are missing.
    mean_edge_count
        The mean over the runs that are present. NaN for edge scores.
    error_message
        Why an "unusable" estimate cannot be used.
    """

    name: str
    kind: str
    is_lagged: bool = False
    has_self_loops: bool = False
    run_count: int = 0
    missing_run_count: int = 0
    mean_edge_count: float = np.nan
    error_message: str = ""


class EdgeDifference(NamedTuple):
    """A pair that is adjacent in the truth or in an estimate, which is a row of `diff`.

    `true_mark` and `estimated_mark` read from `cause` to `effect` at `lag`, and are "" for no edge.
    `status` is "correct", "reversed", "other_mark", "extra" or "missing".
    """

    cause: str
    effect: str
    lag: int
    true_mark: str
    estimated_mark: str
    status: str


class EdgeListing(NamedTuple):
    """The edges of a graph, or the pairs with the strongest edge scores.

    Attributes
    ----------
    edges
        The edges or the pairs.
    values
        The weight or the score of each. Empty for an unweighted graph.
    is_truncated
        Whether pairs with weaker scores are omitted.
    """

    edges: list[EdgeRecord]
    values: list[float]
    is_truncated: bool = False


def normalize_marks(batch: GraphBatch) -> GraphBatch:
    """Drop self-loops and weights, and replace "o-o" by "---" where it only means unoriented.

    PCMCI+ writes "o-o" for an unoriented edge, although it assumes no latent confounders. The mark
    is replaced in a lagged graph that has no other mark that allows a latent confounder.
    """
    batch = batch.replace_edges(batch.edges.take(batch.edges.mark != marks.SELF_LOOP))
    edges = batch.edges
    if batch.lags is None or _ALLOWS_LATENT_CONFOUNDER.take(edges.mark).any():
        return batch
    return batch.replace_edges(edges._replace(mark=_CIRCLES_TO_UNDIRECTED.take(edges.mark)))


def classify_graph(batch: GraphBatch) -> str:
    """Return the type of the only graph in `batch`, such as "CPDAG". Self-loops are ignored."""
    return str(classify_graphs(normalize_marks(batch))[0])


def summarize_input(graph: ReportGraph) -> InputSummary:
    """Summarize the truth or a usable estimate."""
    has_self_loops = False
    if graph.has_edge_scores:
        kind = "scores"
    elif graph.runs.dims:
        kind = "runs"
    else:
        kind = classify_graph(graph.representative_batch)
        has_self_loops = bool(graph.representative_batch.edges.is_self_loop.any())
    run_count = len(graph.run_indexers)
    return InputSummary(
        name=graph.name,
        kind=kind,
        is_lagged=graph.runs.is_lagged,
        has_self_loops=has_self_loops,
        run_count=run_count,
        missing_run_count=graph.edge_counts.size - run_count,
        mean_edge_count=np.nan if graph.has_edge_scores else float(np.nanmean(graph.edge_counts)),
    )


def summarize_estimates(inputs: ReportInputs) -> list[InputSummary]:
    """Summarize all estimates, usable or not, in the user's order."""
    summaries = {estimate.name: summarize_input(estimate) for estimate in inputs.estimates}
    for name, message in inputs.errors_by_estimate.items():
        summaries[name] = InputSummary(name, "unusable", error_message=summarize_error(message))
    return [summaries[name] for name in inputs.estimate_names]


def build_edge_listing(graph: ReportGraph) -> EdgeListing:
    """List the edges of the representative of `graph`, with their weights if it has any."""
    batch = graph.representative_batch
    if not batch.is_weighted.any():
        return EdgeListing(build_edge_records(batch.edges, batch.nodes), [])
    edges = list_table_edges(batch)
    weights = np.asarray(edges.value, float).tolist()
    return EdgeListing(build_edge_records(edges, batch.nodes), weights)


def list_edge_differences(aligned: AlignedGraphs) -> list[EdgeDifference]:
    """List the pairs that are adjacent in the truth or in the estimate."""
    table = build_aligned_diff_table(aligned)
    differences = map(
        EdgeDifference,
        nodes_to_strings(table["cause"]).tolist(),
        nodes_to_strings(table["effect"]).tolist(),
        table["lag"].tolist() if "lag" in table else [0] * len(table),
        table["truth"].tolist(),
        table["estimate"].tolist(),
        table["status"].tolist(),
        strict=True,
    )
    return list(differences)


def list_top_scored_edges(inputs: ReportInputs) -> dict[str, EdgeListing]:
    """List the strongest scores of the first run of each displayed estimate of edge scores."""
    listings = {}
    for estimate in inputs.displayed_score_estimates:
        run_name, indexer = estimate.first_run
        with suppress(GraphError):  # The ranking metrics report the same error.
            listings[run_name] = _list_strongest_pairs(inputs, estimate, indexer)
    return listings


def _list_strongest_pairs(
    inputs: ReportInputs, estimate: ReportGraph, indexer: RunIndexer
) -> EdgeListing:
    """List up to `MAX_SCORED_PAIRS` candidate pairs of the run at `indexer`, strongest first."""
    if inputs.truth:
        aligned = inputs.select_aligned_run(estimate, indexer)
        run = aligned.estimate
        candidates = resolve_candidates(aligned.candidates, aligned.truth.to_batch())
    else:
        run = estimate.runs.select_indices(indexer)
        candidates = None
    batch = run.to_batch()
    edge_scores = NormalizedEdgeScores(batch, inputs.evidence, candidates)
    raise_first_failure(edge_scores.failures)

    threshold = find_kth_strongest(edge_scores, MAX_SCORED_PAIRS + 1)
    edges, strengths = edge_scores.select_above(threshold)
    edges = edges.take(np.argsort(-strengths, kind="stable"))
    is_listed = ~edges.is_self_loop
    if candidates is not None:
        is_listed &= candidates.contains_pairs(edges.source, edges.target)
    edges = edges.take(is_listed)
    directed_edges = edges._replace(mark=np.full(len(edges.source), marks.FORWARD, np.uint8))
    return EdgeListing(
        edges=build_edge_records(directed_edges, batch.nodes),
        values=np.asarray(edges.value, float).tolist(),
        is_truncated=bool(threshold[0] > edge_scores.minimum_strength),
    )
