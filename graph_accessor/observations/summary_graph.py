"""Reject a summary graph of a time series where its edges would be read within one time step."""

import pandas as pd

from graph_accessor.algorithms.adjacency import IS_UNDIRECTED
from graph_accessor.algorithms.cycles import find_cyclic_graphs, find_self_loop_graphs
from graph_accessor.algorithms.equivalence.pdag import IS_NON_PDAG_MARK, PdagBatch
from graph_accessor.core.batch import GraphBatch
from graph_accessor.labeled.graph import LabeledGraph
from graph_accessor.observations.encoding import find_node_columns
from graph_accessor.observations.sampling_design import (
    DesignOptions,
    SamplingDesign,
    build_sampling_design,
)
from graph_accessor.utils.errors import SamplingDesignError


def check_not_summary_graph(
    graph: LabeledGraph, data: pd.DataFrame, options: DesignOptions, method_name: str
) -> None:
    """Raise if a single `graph` is a summary graph, and `data` have a time axis."""
    if graph.dims:
        return
    batch = graph.to_thresholded_batch(method_name)
    if _has_summary_edges(batch):
        design = build_sampling_design(data, find_node_columns(data, graph.nodes), options)
        check_not_summary_batch(batch, design)


def check_not_summary_batch(batch: GraphBatch, design: SamplingDesign) -> None:
    """Raise if `design` has a time axis, and `batch` has feedback or self-loops but no lags."""
    if design.has_time_axis and _has_summary_edges(batch):
        raise SamplingDesignError(
            "the graph has no lags, but it has feedback or self-loops, or two-way pairs without "
            "being a CPDAG, and the data have a time axis, so give its edges lags with "
            ".causal.expand_lags(). That is the reading of a Granger graph. If its edges act "
            "within one time step, pass time=False."
        )


def _has_summary_edges(batch: GraphBatch) -> bool:
    if batch.lag_count > 1:
        return False
    failures = [find_self_loop_graphs(batch), find_cyclic_graphs(batch)]
    # A matrix of 0 and 1 has --- for feedback. Only in a CPDAG does that decide for no direction.
    edge_marks = batch.edges.mark
    if IS_UNDIRECTED[edge_marks].any() and not IS_NON_PDAG_MARK[edge_marks].any():
        failures += PdagBatch(batch).find_dag_or_cpdag_failures()
    return any(failure.mask.any() for failure in failures)
