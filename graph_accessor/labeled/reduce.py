"""Reduce a stack along some of its dims by map-reduce, in memory or on dask.

The graphs that share their labels along the kept dims form a *group*. An `Aggregator` maps each
chunk of a group to an *aggregate*, such as edge counts. The aggregates of a group are added, and a
`finalize` function converts their sum to the result.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from math import prod
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import DTypeLike

from graph_accessor.core.batch import GraphBatch
from graph_accessor.core.dense_conversion import decode_marks
from graph_accessor.core.edge_array import EdgeArray
from graph_accessor.core.preconditions import BatchGraphError, PreconditionFailure
from graph_accessor.labeled.apply import (
    BatchChunk,
    KernelResult,
    StackBroadcast,
    format_stack_position,
)
from graph_accessor.labeled.build_edge_table import StackIndexes
from graph_accessor.labeled.graph import LabeledGraph
from graph_accessor.labeled.run_weights import compute_integer_weights
from graph_accessor.labeled.undefined import UndefinedResult, UndefinedResultCollector
from graph_accessor.utils.arrays import find_first_true
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_labels, format_suggestion, format_value
from graph_accessor.utils.types import Array

# One stack dim, several, or None for all.
type ReductionDims = Hashable | Iterable[Hashable] | None
# The `run_weights=` argument.
type RunWeights = Mapping[Any, float] | Iterable[float] | pd.Series | xr.DataArray | None
# Takes a batch and the weight of each graph (None if all are 1). Returns an aggregate with `+`.
type Aggregator = Callable[[GraphBatch, Array | None], Any]

# The axes of one graph: lags, cause and effect.
_MATRIX_NDIM = 3


class UndefinedResultError(Exception):
    """Raised by a `finalize` function whose result is undefined. The message is the reason."""


@dataclass
class StackReduction:
    """A stack that is prepared for a reduction.

    Attributes
    ----------
    graph
        The stack of square matrices, with the kept dims before the reduced ones.
    kept_dim_count
        The number of kept dims.
    """

    graph: LabeledGraph
    kept_dim_count: int

    @classmethod
    def from_stack(
        cls, graph: LabeledGraph, dims: ReductionDims, method_name: str
    ) -> StackReduction:
        """Prepare to reduce `graph` along `dims`. An error names the caller as `method_name`."""
        if not graph.dims:
            raise GraphError(f"{method_name} takes a stack of graphs. Build one with ga.stack.")
        reduced_dims = _validate_reduction_dims(dims, graph.dims)
        if 0 in graph.sizes.values():
            raise GraphError(f"the stack has the sizes {graph.sizes}, so it holds no graph.")
        kept_dims = [dim for dim in graph.dims if dim not in reduced_dims]
        # Chunks run along the last dim, so the longest goes there.
        ordered_dims = (*kept_dims, *sorted(reduced_dims, key=graph.sizes.__getitem__))
        if graph.is_rectangular:
            graph = graph.replace_adjacency(decode_marks(graph.get_ordered_adjacency()))
        stack_axes = [graph.dims.index(dim) for dim in ordered_dims]
        adjacency = graph.stored_adjacency.transpose(*stack_axes, -3, -2, -1)
        return cls(replace(graph, stored_adjacency=adjacency, dims=ordered_dims), len(kept_dims))

    @property
    def reduced_dims(self) -> tuple[Hashable, ...]:
        """The dims along which the graphs of one group lie."""
        return self.graph.dims[self.kept_dim_count :]

    @property
    def result_template(self) -> LabeledGraph:
        """The stack over the kept dims, with the first graph of each group."""
        return self.graph.select_indices(dict.fromkeys(self.reduced_dims, 0))

    def aggregate_groups(self, aggregate: Aggregator, weights: RunWeights = None) -> Any:
        """Return each group's aggregate, in an object array of shape (*kept dims, 1, 1, 1).

        The array is lazy if the stack is. `weights` is the user's `run_weights=`.
        """
        graph = self.graph
        integer_weights = None
        if weights is not None:
            integer_weights = compute_integer_weights(weights, graph.indexes, self.reduced_dims)
        process_block = partial(
            _aggregate_block,
            aggregate,
            StackBroadcast([graph]),
            self.kept_dim_count,
            integer_weights,
        )
        reduced_axes = tuple(range(self.kept_dim_count, len(graph.dims)))
        if not graph.is_lazy:
            return process_block(graph.stored_adjacency).squeeze(reduced_axes)
        adjacency = graph.stored_adjacency.rechunk({-3: -1, -2: -1, -1: -1})
        # Each block shrinks to length 1 along every axis other than the kept dims.
        kept_chunks = adjacency.chunks[: self.kept_dim_count]
        unit_chunks = [(1,) * count for count in adjacency.numblocks[self.kept_dim_count :]]
        block_aggregates = adjacency.map_blocks(
            process_block,
            chunks=(*kept_chunks, *unit_chunks),
            meta=np.empty((0,) * adjacency.ndim, object),
        )
        return block_aggregates.sum(reduced_axes)

    def reduce_groups(
        self,
        result_name: str,
        aggregate: Aggregator,
        finalize: Callable[[Any], Array],
        output_core_shape: tuple[int, ...],
        dtype: DTypeLike = float,
        weights: RunWeights = None,
    ) -> KernelResult:
        """Return the result of each group, along the kept dims. It is lazy if the stack is.

        Parameters
        ----------
        result_name
            The name of the result in a warning.
        aggregate, weights
            As in `aggregate_groups`.
        finalize
            Converts a group's aggregate to its result. If it raises `UndefinedResultError`, the
            result is NaN, with a warning.
        output_core_shape
            The shape of one result, with at most three axes.
        dtype
            The dtype of a lazy result. A result in memory has the dtype that `finalize` returns.
        """
        aggregates = self.aggregate_groups(aggregate, weights)
        # Keep one axis of length 1 for each axis of the result, as `map_blocks` requires.
        surplus_indices = (0,) * (_MATRIX_NDIM - len(output_core_shape))
        aggregates = aggregates[..., *surplus_indices]
        template = self.result_template
        indexes = {dim: self.graph.indexes[dim] for dim in template.dims}
        output_dtype = dtype if template.is_lazy else None
        process_block = partial(
            _finalize_block, result_name, finalize, indexes, output_core_shape, output_dtype
        )
        if template.is_lazy:
            values = aggregates.map_blocks(
                process_block,
                chunks=(*aggregates.chunks[: self.kept_dim_count], *output_core_shape),
                meta=np.empty((0,) * aggregates.ndim, dtype),
            )
        else:
            values = process_block(aggregates)
        return KernelResult(values, template.dims, dict(template.coords))


def _validate_reduction_dims(
    dims: ReductionDims, stack_dims: tuple[Hashable, ...]
) -> list[Hashable]:
    """Return `dims` as a nonempty list of unique elements of `stack_dims`."""
    if dims is None:
        return list(stack_dims)
    requested: list[Any] = [dims]
    if isinstance(dims, Iterable) and not isinstance(dims, str):
        requested = list(dict.fromkeys(dims))
    # An empty iterable is itself reported as the invalid dim.
    for dim in requested or [dims]:
        if dim not in stack_dims:
            raise GraphError(
                f"{format_value(dim)} is not a stack dim{format_suggestion(dim, stack_dims)}. "
                f"The stack dims are {format_labels(stack_dims)}."
            )
    return requested


def get_thresholded_edges(batch: GraphBatch) -> EdgeArray:
    """Return the edges of `batch` for an `Aggregator`.

    A graph with edge scores is an error, because skipping it would bias the result.
    """
    if failures := batch.edge_score_failures:
        graph_index = int(failures[0].mask.argmax())
        message = failures[0].format_message(graph_index)
        raise BatchGraphError(message, batch.display_name, graph_index)
    return batch.edges


def _compute_block_indices(block_info: Any, block_shape: tuple[int, ...]) -> list[Array]:
    """Return a block's indices along each stack dim. `block_info` is dask's, or None in memory."""
    if block_info is None:
        return [np.arange(length) for length in block_shape]
    bounds = block_info[0]["array-location"]
    return [
        start + np.arange(length) for (start, _), length in zip(bounds, block_shape, strict=False)
    ]


def _aggregate_block(
    aggregate: Aggregator,
    broadcast: StackBroadcast,
    kept_dim_count: int,
    weights: Array | None,
    adjacency: Array,
    block_info: Any = None,
) -> Array:
    """Return the aggregate of each group in a dask block, or in a whole stack in memory.

    The result is an object array with the axes of `adjacency`, all but the kept dims of length 1.
    `weights` has the shape of the whole stack.
    """
    block_shape = adjacency.shape[:-_MATRIX_NDIM]
    matrix_shape = adjacency.shape[-_MATRIX_NDIM:]
    block_indices = _compute_block_indices(block_info, block_shape)
    group_size = prod(block_shape[kept_dim_count:])
    block_weights = None if weights is None else weights[np.ix_(*block_indices)].ravel()
    unit_shape = (1,) * (adjacency.ndim - kept_dim_count)
    aggregates = np.empty(block_shape[:kept_dim_count] + unit_shape, object)
    # The aggregate of no graphs is the neutral element of `+`.
    empty_batch = broadcast.graphs[0].build_batch(np.zeros((0, *matrix_shape), bool))
    aggregates.fill(aggregate(empty_batch, None))

    def add_chunk(chunk: BatchChunk) -> None:
        (batch,) = chunk.batches
        chunk_weights = None
        if block_weights is not None:
            chunk_weights = _validate_chunk_weights(batch, block_weights[chunk.stack_indices])
        group_index = np.unravel_index(chunk.stack_indices[0] // group_size, aggregates.shape)
        aggregates[group_index] = aggregates[group_index] + aggregate(batch, chunk_weights)

    list(broadcast.map_chunks(add_chunk, [adjacency], block_indices, group_size))
    return aggregates


def _validate_chunk_weights(batch: GraphBatch, weights: Array) -> Array:
    """Return `weights` with 0 for the missing runs of `batch`. Raise if another weight is NaN."""
    weights = np.where(batch.is_missing, 0, weights)
    graph_index = find_first_true(np.isnan(weights))
    if graph_index is not None:
        message = "the weight is NaN. Use 0 to exclude the run."
        raise BatchGraphError(message, batch.display_name, graph_index)
    return weights


def _finalize_block(
    result_name: str,
    finalize: Callable[[Any], Array],
    indexes: StackIndexes,
    output_core_shape: tuple[int, ...],
    dtype: Any,
    aggregates: Array,
    block_info: Any = None,
) -> Array:
    """Apply `finalize` to each aggregate of a block, and warn once about undefined results."""
    block_shape = aggregates.shape[: len(indexes)]
    results = []
    reason_by_group: dict[int, str] = {}
    for group_index, group_aggregate in enumerate(aggregates.flat):
        try:
            results.append(finalize(group_aggregate))
        except UndefinedResultError as error:
            results.append(np.full(output_core_shape, np.nan))
            reason_by_group[group_index] = str(error)
    if reason_by_group:
        group_count = len(results)
        failure = PreconditionFailure.from_messages(reason_by_group, group_count)
        block_indices = _compute_block_indices(block_info, block_shape)
        format_group_name = partial(
            format_stack_position, indexes, block_indices, np.arange(group_count)
        )
        is_missing = np.zeros(group_count, bool)
        collector = UndefinedResultCollector()
        collector.record_results(
            [UndefinedResult(result_name, failure)], is_missing, format_group_name
        )
        collector.emit_warning()
    return np.array(results, dtype).reshape(*block_shape, *output_core_shape)
