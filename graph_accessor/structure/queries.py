"""Queries about the structure of a labeled graph: relatives, cycles, order and summaries."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from graph_accessor.algorithms.adjacency import AdjacencyLists
from graph_accessor.algorithms.cycles import build_cycle_failure, find_cycle, find_self_loop_graphs
from graph_accessor.algorithms.properties import (
    EDGE_TYPE_MASKS,
    RELATED_NODE_FINDERS,
    compute_dag_mask,
    summarize_graphs,
)
from graph_accessor.core.preconditions import raise_first_failure
from graph_accessor.labeled.apply import BatchChunk, apply_kernel, wrap_unary_kernel
from graph_accessor.labeled.build_edge_table import build_stack_columns
from graph_accessor.labeled.graph import Graph, LabeledGraph
from graph_accessor.labeled.labels import get_indexer_or_raise
from graph_accessor.labeled.parse_matrix import parse_graph
from graph_accessor.labeled.table_results import TableRows, collect_graph_rows
from graph_accessor.utils.arrays import sort_unique
from graph_accessor.utils.messages import format_labels
from graph_accessor.utils.types import Array


def get_related_nodes(graph: LabeledGraph, relation: str, node: Hashable | None) -> Any:
    """Return the labels related to `node`, in node order, or a dict for all nodes if it is None.

    `relation` is a key of RELATED_NODE_FINDERS, such as "parents".
    """
    batch = graph.to_thresholded_batch(relation)
    labels = graph.nodes.tolist()
    node_indices: Sequence[int]
    if node is None:
        node_indices = range(len(labels))
    else:
        node_indices = get_indexer_or_raise([node], graph.nodes).tolist()
    related_labels = [
        [labels[index] for index in related_indices]
        for related_indices in RELATED_NODE_FINDERS[relation](batch, node_indices)
    ]
    return dict(zip(labels, related_labels, strict=True)) if node is None else related_labels[0]


def _compute_summary_rows(chunk: BatchChunk) -> TableRows:
    """Return one row of the summary for each graph of `chunk`."""
    batch = chunk.batches[0]
    columns = dict[Hashable, Any](summarize_graphs(batch).items())
    return TableRows(np.arange(batch.graph_count), columns)


def summarize_graph(graph: LabeledGraph) -> pd.Series | pd.DataFrame:
    """Return the kind and the edge counts: a Series for one graph, and a DataFrame for a stack."""
    graph_index, columns = collect_graph_rows(_compute_summary_rows, graph)
    if not graph.dims:
        return pd.Series({name: column.item() for name, column in columns.items()}, dtype=object)
    stack_columns = build_stack_columns(graph.indexes, graph_index)
    index = pd.DataFrame(stack_columns).set_index(list(stack_columns)).index
    return pd.DataFrame(columns, index=index)


def format_accessor_repr(obj: Graph) -> str:
    """Describe how `obj` is read as a graph. Never raise, and never compute a dask array."""
    try:
        graph = parse_graph(obj)
        lines = [f"{len(graph.nodes):,} nodes: {format_labels(graph.nodes)}"]
        if graph.lags is not None:
            lines.append(f"lags: {format_labels(graph.lags)}")
        if graph.dims:
            sizes = ", ".join(f"{dim}: {size:,}" for dim, size in graph.sizes.items())
            lines.append(f"a stack over ({sizes})")
        lines.append("edges not computed (dask)" if graph.is_lazy else _format_edge_counts(graph))
    except Exception as error:  # Editors and notebooks call repr on any frame.
        return f"<causal: not a graph>\n{error}"
    return "\n  ".join(["<causal graph>", *lines])


def _format_edge_counts(graph: LabeledGraph) -> str:
    """Return a line such as "3 edges (CPDAG): 2 directed, 1 undirected"."""
    summary = collect_graph_rows(_compute_summary_rows, graph).columns
    if "scores" in summary["kind"]:
        return "holds scores rather than edges: see .causal.threshold and .causal.auroc"
    counts = {name: int(np.nansum(summary[name])) for name in EDGE_TYPE_MASKS}
    qualifier = "in all" if graph.dims else f"({summary['kind'][0]})"
    total = f"{sum(counts.values()):,} edges {qualifier}"
    details = [f"{count:,} {name.replace('_', ' ')}" for name, count in counts.items() if count]
    return f"{total}: {', '.join(details)}" if details else total


def is_graph_dag(graph: LabeledGraph) -> bool | xr.DataArray:
    """Return a bool for one graph, and a DataArray for a stack, in which a missing run is False."""
    kernel = wrap_unary_kernel("is_dag", compute_dag_mask)
    result = apply_kernel(kernel, [graph], dtype=bool, fill_value=False)
    return result.to_data_array("is_dag") if graph.dims else bool(result.values)


def find_cycle_labels(graph: LabeledGraph) -> list[Hashable] | None:
    """Return the nodes of a directed cycle, or None if there is none."""
    cycle = find_cycle(graph.to_thresholded_batch("find_cycle"))
    return graph.nodes[cycle].tolist() or None


def sort_labels_topologically(graph: LabeledGraph) -> list[Hashable]:
    """Return the nodes, each after its parents. Raise GraphError for a cycle or a self-loop."""
    batch = graph.to_thresholded_batch("topological_order")
    adjacency_lists = AdjacencyLists.from_batch(batch)
    is_cyclic = np.array([not adjacency_lists.is_acyclic])
    raise_first_failure([build_cycle_failure(batch, is_cyclic), find_self_loop_graphs(batch)])
    return list(graph.nodes[adjacency_lists.topological_order].tolist())


def list_directed_pairs(graph: LabeledGraph) -> list[tuple[Hashable, Hashable]]:
    """Return each directed edge once as (parent, child), in node order and ignoring lags."""
    batch = graph.to_thresholded_batch("directed_pairs")
    arcs = batch.edges.to_arcs()
    keys: Array = sort_unique(arcs.source * batch.node_count + arcs.target)
    sources, targets = np.divmod(keys, max(batch.node_count, 1))
    return list(zip(batch.nodes[sources].tolist(), batch.nodes[targets].tolist(), strict=True))
