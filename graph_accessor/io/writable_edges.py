"""Select and rearrange the edges of a graph for a writer."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from graph_accessor.core import marks
from graph_accessor.core.edge_array import EdgeArray
from graph_accessor.core.preconditions import raise_first_failure
from graph_accessor.labeled.edge_weights import list_weighted_edges
from graph_accessor.labeled.graph import Graph, LabeledGraph
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.types import Array

# The number of edges that are converted to Python objects at a time.
_CHUNK_SIZE = 1 << 16


def get_writable_edges(
    graph: LabeledGraph,
    weights: Graph | None,
    format_name: str,
    *,
    unsupported_features: Sequence[str] = (),
) -> EdgeArray:
    """Return the edges of a single graph, with its own weights or those of the graph `weights`.

    Raise `GraphError`, naming `format_name`, if the graph has any of the `unsupported_features`.
    Each of those is "weight", "lag" or a mark string.
    """
    batch = graph.to_thresholded_batch(format_name)
    edges = list_weighted_edges(graph, weights)
    for feature in unsupported_features:
        if feature == "weight":
            if edges.value is not None:
                raise GraphError(
                    f"{format_name} cannot hold weights. Drop them with .causal.threshold(0), or "
                    "write CSV."
                )
        elif feature == "lag":
            if graph.lags is not None:
                raise GraphError(
                    f"{format_name} cannot hold lags. Use .causal.collapse_lags(), or write CSV."
                )
        else:
            failures = batch.find_unsupported_marks(
                marks.build_mark_mask(feature),
                f"which {format_name} cannot hold. Write CSV or GraphML.",
            )
            raise_first_failure(failures)
    return edges


def _insert_edges(edges: EdgeArray, extra_edges: EdgeArray, has_extra: Array) -> EdgeArray:
    """Insert one of `extra_edges`, in order, after each of `edges` in the mask `has_extra`."""
    edge_indices: Array = np.arange(len(edges.source))
    sort_keys: Array = np.concatenate((edge_indices, has_extra.nonzero()[0]))
    return EdgeArray.concat([edges, extra_edges]).take(sort_keys.argsort(kind="stable"))


def symmetrize_edges(edges: EdgeArray) -> EdgeArray:
    """Add the reverse of each contemporaneous edge that has a symmetric mark."""
    needs_reverse = marks.IS_SYMMETRIC.take(edges.mark) & (edges.lag == 0)
    if edges.value is not None:
        # Weighted feedback already has a row for each direction.
        needs_reverse &= edges.mark != marks.FEEDBACK
    return _insert_edges(edges, edges.take(needs_reverse).swap_endpoints(), needs_reverse)


def split_compound_marks(edges: EdgeArray) -> EdgeArray:
    """Replace ``<=>`` by two edges ``-->``, and ``+->`` by the edges ``-->`` and ``<->``.

    A self-loop gets the mark ``-->``. If there are weights, the added ``<->`` has the weight 0.
    """
    # Weighted feedback already has a row for each direction.
    needs_reverse = (edges.mark == marks.FEEDBACK) & (edges.value is None)
    is_split = needs_reverse | (edges.mark == marks.FORWARD_CONFOUNDED)
    extra_edges = edges.flip_edges(needs_reverse).take(is_split)
    extra_edges = extra_edges._replace(
        mark=np.where(needs_reverse[is_split], marks.FORWARD, marks.BIDIRECTED),
        value=None if edges.value is None else np.zeros(len(extra_edges.source)),
    )
    simple_mark_by_code = marks.build_mark_mapping({"+->": "-->"})
    simple_mark_by_code[[marks.FEEDBACK, marks.SELF_LOOP]] = marks.FORWARD
    simple_edges = edges._replace(mark=simple_mark_by_code.take(edges.mark))
    return _insert_edges(simple_edges, extra_edges, is_split)


def iter_edge_records(
    edges: EdgeArray, is_lagged: bool
) -> Iterator[tuple[int, int, dict[str, Any]]]:
    """Yield the source index, the target index and the attributes of each edge.

    The attributes are `lag` if `is_lagged`, `mark`, and `weight` if the edge has one.
    """
    for start in range(0, len(edges.source), _CHUNK_SIZE):
        chunk = edges.take(slice(start, start + _CHUNK_SIZE))
        weights = np.full(len(chunk.source), np.nan) if chunk.value is None else chunk.value
        for source, target, lag, mark, weight in zip(
            chunk.source.tolist(),
            chunk.target.tolist(),
            chunk.lag.tolist(),
            marks.STRING_BY_CODE[chunk.mark].tolist(),
            weights.tolist(),
            strict=True,
        ):
            attributes = {"lag": lag, "mark": mark} if is_lagged else {"mark": mark}
            if weight == weight:  # False only for NaN.
                attributes["weight"] = weight
            yield source, target, attributes
