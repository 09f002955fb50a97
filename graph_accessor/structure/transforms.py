"""Transform a labeled graph or stack into another one in the same kind of container."""

from collections.abc import Callable, Hashable, Iterable
from functools import partial
from math import prod
from numbers import Integral, Real

import numpy as np

from graph_accessor.algorithms.equivalence.mag import compute_pags, project_latent_nodes
from graph_accessor.algorithms.lag_expansion import expand_summary_graphs
from graph_accessor.algorithms.thresholding import (
    NormalizedEdgeScores,
    apply_threshold,
    check_evidence,
)
from graph_accessor.algorithms.transforms import (
    TransformResult,
    compute_consistent_extensions,
    compute_cpdags,
    compute_skeletons,
    compute_summary_graphs,
    reverse_graphs,
)
from graph_accessor.algorithms.transforms import remove_cycles as remove_batch_cycles
from graph_accessor.core.batch import GraphBatch
from graph_accessor.core.dense_conversion import check_dense_size, to_dense, to_weight_matrix
from graph_accessor.core.latent_labels import compute_latent_mask
from graph_accessor.core.options import Evidence
from graph_accessor.labeled.alignment import align_nodes
from graph_accessor.labeled.apply import get_nullable_dtype, transform_graph, wrap_unary_kernel
from graph_accessor.labeled.graph import Graph, LabeledGraph
from graph_accessor.labeled.labels import (
    NodeSelection,
    get_indexer_or_raise,
    resolve_node_set,
    validate_labels,
    validate_lags,
)
from graph_accessor.labeled.parse_edge_table import MAX_LAG
from graph_accessor.labeled.parse_matrix import parse_graph
from graph_accessor.labeled.reindex import reindex_graph
from graph_accessor.labeled.undefined import UndefinedResult
from graph_accessor.utils.arrays import indices_to_mask
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_value
from graph_accessor.utils.types import Array
from graph_accessor.utils.validation import check_option


def threshold_graph(
    graph: LabeledGraph,
    value: float | None,
    top: int | None,
    evidence: Evidence | None,
    keep_weights: bool,
) -> Graph:
    """Keep the entries strictly beyond `value`, or the `top` strongest. Exactly one is None."""
    check_evidence(evidence)
    is_by_value = top is None and isinstance(value, Real) and not np.isnan(float(value))
    is_by_count = value is None and isinstance(top, Integral) and top >= 0
    if not (is_by_value or is_by_count):
        raise GraphError(
            "threshold takes either a number, as in threshold(0.3), or a count of edges, as in "
            f"threshold(top=20), got value={format_value(value)} and top={format_value(top)}."
        )
    kernel = wrap_unary_kernel(
        "threshold", partial(apply_threshold, value, top, evidence, keep_weights)
    )
    if keep_weights:
        return transform_graph(
            kernel, [graph], float, to_weight_matrix, rectangle_axes=graph.rectangle_axes
        )
    return transform_graph(kernel, [graph], object, to_dense, rectangle_axes=graph.rectangle_axes)


def to_skeleton(graph: LabeledGraph) -> Graph:
    """Return the adjacencies as undirected, unweighted edges."""
    return transform_graph(wrap_unary_kernel("skeleton", compute_skeletons), [graph])


def reverse_graph(graph: LabeledGraph) -> Graph:
    """Reverse every edge. A rectangular matrix is transposed."""
    axes = None if graph.rectangle_axes is None else graph.rectangle_axes[::-1]
    kernel = wrap_unary_kernel("reverse", reverse_graphs)
    return transform_graph(
        kernel,
        [graph],
        get_nullable_dtype(graph),
        rectangle_axes=axes,
        score_declaration=graph.score_declaration,
    )


def select_subgraph(graph: LabeledGraph, nodes: Iterable[Hashable]) -> Graph:
    """Return the subgraph induced by `nodes`, in their order."""
    node_indices = get_indexer_or_raise(validate_labels(nodes, "nodes"), graph.nodes)
    return reindex_graph(graph, graph.nodes[node_indices])


def collapse_graph_lags(graph: LabeledGraph, evidence: Evidence | None) -> Graph:
    """Return the summary graph, which has an edge wherever any lag has one."""
    check_evidence(evidence)
    coords = {name: coord for name, coord in graph.coords.items() if name != "lag"}
    kernel = wrap_unary_kernel("collapse_lags", partial(compute_summary_graphs, evidence))
    return transform_graph(
        kernel,
        [graph],
        object,
        lags=None,
        coords=coords,
        rectangle_axes=graph.rectangle_axes,
        score_declaration=graph.score_declaration,
    )


def _validate_edge_lags(lags: int | Iterable[int]) -> Array:
    """Return the sorted, distinct lags that the argument `lags` of `expand_lags` denotes."""
    if isinstance(lags, Integral) and 1 <= int(lags) <= MAX_LAG:
        return np.arange(1, int(lags) + 1)
    if isinstance(lags, Iterable) and not isinstance(lags, str):
        edge_lags = np.unique(validate_lags(list(lags), "lags="))
        if len(edge_lags) and 1 <= edge_lags[-1] <= MAX_LAG:
            return edge_lags
    raise GraphError(
        f"lags must be an integer from 1 to {MAX_LAG:,}, or a list of lags whose maximum is in "
        f"that range, got {format_value(lags)}."
    )


def expand_graph_lags(
    graph: LabeledGraph, lags: int | Iterable[int], self_lags: bool, static: NodeSelection
) -> Graph:
    """Return the lagged graph that has each edge of the summary `graph` at each of `lags`."""
    if graph.is_lagged:
        raise GraphError(
            f"expand_lags takes a graph without lags, but the {graph.display_name} already has "
            "lags. Use it as it is."
        )
    edge_lags = _validate_edge_lags(lags)
    check_option("self_lags", self_lags, (True, False))
    is_static = indices_to_mask(resolve_node_set(static, graph.nodes), len(graph.nodes))
    all_lags = np.arange(edge_lags[-1] + 1)
    if not (graph.is_edge_table or graph.is_lazy):
        check_dense_size(len(graph.nodes), prod(graph.sizes.values()) * len(all_lags))
    coords = {name: coord for name, coord in graph.coords.items() if name != "lag"}
    kernel = partial(expand_summary_graphs, edge_lags, bool(self_lags), is_static)
    return transform_graph(
        wrap_unary_kernel("expand_lags", kernel), [graph], object, lags=all_lags, coords=coords
    )


def to_cpdag(graph: LabeledGraph) -> Graph:
    """Return the CPDAG of a DAG or of a partially directed graph."""
    return transform_graph(wrap_unary_kernel("cpdag", compute_cpdags), [graph])


def to_dag(graph: LabeledGraph) -> Graph:
    """Return a consistent extension of a partially directed graph, with its weights."""
    return transform_graph(wrap_unary_kernel("dag", compute_consistent_extensions), [graph], float)


def _run_acyclic_kernel(
    evidence: Evidence | None, batches: list[GraphBatch], weight_index: Array
) -> tuple[GraphBatch, list[UndefinedResult]]:
    """Break the cycles of the last of `batches`, by the values of the first.

    Graph i uses the values of graph `weight_index[i]`. With one batch, both are the same.
    """
    scores = NormalizedEdgeScores(batches[0], evidence)
    undefined_results = [
        UndefinedResult("acyclic", failure.select_graphs(weight_index))
        for failure in scores.failures
    ]
    acyclic_batch = remove_batch_cycles(batches[-1], scores.lookup_strengths, weight_index)
    return acyclic_batch, undefined_results


def remove_cycles(graph: LabeledGraph, weights: Graph | None, evidence: Evidence | None) -> Graph:
    """Remove the weakest edges of each cycle, by the values of `weights` or else of `graph`."""
    inputs = [graph]
    if weights is not None:
        aligned_graph, weight_graph = align_nodes(graph, parse_graph(weights, "weights"))
        lacks_lag_zero = weight_graph.lags is not None and weight_graph.lags[0] != 0
        if lacks_lag_zero or not set(weight_graph.dims).issubset(graph.dims):
            raise GraphError(
                "weights= must include lag 0, and must not have a stack dim that the graph lacks."
            )
        inputs = [weight_graph, aligned_graph]
    return transform_graph(
        partial(_run_acyclic_kernel, evidence),
        inputs,
        get_nullable_dtype(graph),
        rectangle_axes=inputs[-1].rectangle_axes,
    )


def _transform_to_observed(
    result_name: str, kernel: Callable[[GraphBatch], TransformResult], graph: LabeledGraph
) -> Graph:
    """Apply a kernel whose result has only the observed nodes."""
    observed_nodes = graph.nodes[~compute_latent_mask(graph.nodes)]
    return transform_graph(
        wrap_unary_kernel(result_name, kernel), [graph], np.object_, nodes=observed_nodes
    )


def to_latent_projection(graph: LabeledGraph) -> Graph:
    """Replace the paths through latent nodes with edges between observed nodes."""
    return _transform_to_observed("project", project_latent_nodes, graph)


def to_pag(graph: LabeledGraph) -> Graph:
    """Return the complete PAG over the observed nodes."""
    return _transform_to_observed("pag", compute_pags, graph)
