"""One input of a report: an estimate or the truth, as a single graph or a stack of runs.

A *run* is one graph of a stack. If the truth is a stack, each of its graphs defines a *problem*,
and results about single edges describe only the first problem. The *representative* of an input
is the graph that those results use: its only run on the first problem, or the consensus of its
runs on that problem.
"""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from graph_accessor.core import marks
from graph_accessor.core.batch import GraphBatch
from graph_accessor.core.edge_array import EdgeArray
from graph_accessor.core.preconditions import PreconditionFailure
from graph_accessor.ensemble.consensus import build_consensus_batch
from graph_accessor.ensemble.frequency import MarkCounts
from graph_accessor.labeled.apply import apply_kernel, wrap_unary_kernel
from graph_accessor.labeled.graph import NODE_DIMS, LabeledGraph
from graph_accessor.labeled.labels import get_indexer
from graph_accessor.labeled.reduce import StackReduction
from graph_accessor.metrics.alignment import AlignedGraphs
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_value
from graph_accessor.utils.types import Array

MISSING_GRAPH_MESSAGE = "it is missing."
_EDGE_STATISTIC_COUNT = 3

# An integer index for each of some stack dims, as in xarray's `isel`.
RunIndexer = Mapping[Hashable, int]


def format_run_indexer(graph: LabeledGraph, indexer: RunIndexer) -> str:
    """Format the coordinate labels that `indexer` selects in `graph`, such as "seed=3"."""
    return " ".join(
        f"{dim}={format_value(graph.indexes[dim][index])}" for dim, index in indexer.items()
    )


def batch_to_labeled_graph(batch: GraphBatch) -> LabeledGraph:
    """Wrap one graph as an unweighted edge list, so that no later step scans a matrix again."""
    return LabeledGraph.from_batch(batch.replace_edges(batch.edges))


def build_empty_graph(nodes: pd.Index, lags: Array | None = None) -> LabeledGraph:
    """Build the graph on `nodes` and `lags` that has no edges."""
    return batch_to_labeled_graph(GraphBatch.from_edges(EdgeArray.create_empty(), nodes, 1, lags))


def _compute_edge_statistics(batch: GraphBatch) -> tuple[Array, list[PreconditionFailure]]:
    """Return a row for each graph: its edge count, unoriented edge count and edge-score flag."""
    edges = batch.edges
    is_adjacent: Array = marks.IS_ADJACENT.take(edges.mark)
    is_unoriented: Array = marks.IS_UNORIENTED.take(edges.mark)
    edge_counts = np.bincount(edges.graph_index, is_adjacent, batch.graph_count)
    unoriented_counts = np.bincount(edges.graph_index, is_unoriented, batch.graph_count)
    return np.array([edge_counts, unoriented_counts, batch.has_edge_scores], float).T, []


@dataclass(eq=False)
class ReportGraph:
    """The truth or a usable estimate.

    Attributes
    ----------
    name
        The name on the page, which is unique within a report.
    runs
        A single graph or a stack of runs.
    edge_counts
        The number of edges of each run, with the shape of the stack. NaN marks a missing run.
    has_unoriented_edges
        Whether any run has an edge that is not directed.
    has_edge_scores
        Whether any run contains edge scores rather than edges.
    first_problem_indexer
        Selects the first problem. It is empty unless the truth is a stack.
    aligned_runs
        The truth and the runs as metrics compare them: on the same nodes, and as maximal
        ancestral graphs (MAGs) if their latent nodes differ. None for the truth itself, and
        without a truth.
    """

    name: str
    runs: LabeledGraph
    edge_counts: Array
    has_unoriented_edges: bool
    has_edge_scores: bool
    first_problem_indexer: RunIndexer
    aligned_runs: AlignedGraphs | None = None

    @classmethod
    def from_runs(
        cls, name: str, runs: LabeledGraph, first_problem_indexer: RunIndexer
    ) -> ReportGraph:
        """Count the edges of `runs`. Raise GraphError if every run is missing."""
        stack_coords = {dim: coord for dim, coord in runs.coords.items() if dim in runs.dims}
        runs = replace(runs, coords=stack_coords, node_dims=NODE_DIMS)
        if runs.is_missing_run:
            raise GraphError(MISSING_GRAPH_MESSAGE)
        kernel = wrap_unary_kernel("", _compute_edge_statistics)
        statistics = np.asarray(apply_kernel(kernel, [runs], [_EDGE_STATISTIC_COUNT]).values)
        edge_counts, unoriented_counts, score_flags = np.moveaxis(statistics, -1, 0)
        if np.isnan(edge_counts).all():
            raise GraphError("every run is missing.")
        return cls(
            name=name,
            runs=runs,
            edge_counts=edge_counts,
            has_unoriented_edges=bool((unoriented_counts > 0).any()),
            has_edge_scores=bool((score_flags > 0).any()),
            first_problem_indexer=first_problem_indexer,
        )

    @cached_property
    def run_indexers(self) -> list[RunIndexer]:
        """The indexer of each run that is not missing, in the flat order of the stack."""
        run_indices = np.argwhere(~np.isnan(self.edge_counts)).tolist()
        return [dict(zip(self.runs.dims, indices, strict=True)) for indices in run_indices]

    @cached_property
    def first_problem_runs(self) -> LabeledGraph:
        """The graph or the stack of runs on the first problem."""
        return self.runs.select_indices(self.first_problem_indexer)

    @cached_property
    def _first_problem_run_indexers(self) -> list[RunIndexer]:
        """The items of `run_indexers` that belong to the first problem."""
        problem_items = self.first_problem_indexer.items()
        return [indexer for indexer in self.run_indexers if problem_items <= indexer.items()]

    @property
    def first_problem_run_count(self) -> int:
        """The number of runs on the first problem that are not missing."""
        return len(self._first_problem_run_indexers)

    @property
    def first_run(self) -> tuple[str, RunIndexer]:
        """The name and the indexer of the first run on the first problem that is not missing."""
        indexer = self._first_problem_run_indexers[0]
        return f"{self.name} {format_run_indexer(self.runs, indexer)}".strip(), indexer

    @cached_property
    def mark_counts(self) -> MarkCounts:
        """The number of runs on the first problem that have each mark on each pair."""
        if not self.first_problem_runs.dims:
            return MarkCounts.from_batch(self.representative_batch, None)
        reduction = StackReduction.from_stack(self.first_problem_runs, None, "a report")
        mark_counts: MarkCounts = reduction.aggregate_groups(MarkCounts.from_batch).item()
        return mark_counts

    @cached_property
    def representative_batch(self) -> GraphBatch:
        """The only run on the first problem, or the consensus of those runs, as a batch of one."""
        runs = self.first_problem_runs
        if not runs.dims:
            return runs.to_batch()
        return build_consensus_batch(self.mark_counts, runs.nodes, runs.lags)

    @property
    def representative_graph(self) -> LabeledGraph:
        """The representative as a labeled graph."""
        if not self.first_problem_runs.dims:
            return self.first_problem_runs
        return batch_to_labeled_graph(self.representative_batch)

    @property
    def representative_name(self) -> str:
        """The name of the representative on the page."""
        return f"{self.name} (consensus)" if self.first_problem_runs.dims else self.name

    def reindex_edges(self, nodes: pd.Index, edges: EdgeArray) -> EdgeArray:
        """Map `edges` from this graph's nodes to `nodes`, with source <= target at lag 0."""
        edges = edges.map_nodes(get_indexer(self.runs.nodes, nodes))
        return edges.flip_edges((edges.source > edges.target) & (edges.lag == 0))
