"""Run a kernel over graphs or stacks, one chunk at a time, in memory or on dask.

A *kernel* is a function of batches that knows no labels. The inputs are one graph or stack, or a
truth and an estimate whose stack dims broadcast against each other as in xarray. A *chunk* is a set
of graphs of the broadcast stack that a kernel receives in one call. A dask *block* is split into
chunks in the same way as a stack in memory.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from math import prod
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import DTypeLike

from graph_accessor.core.batch import GraphBatch
from graph_accessor.core.dense_conversion import decode_marks, to_dense, to_rectangular_matrix
from graph_accessor.core.preconditions import BatchGraphError, PreconditionFailure
from graph_accessor.labeled.alignment import align_stacks, merge_coords
from graph_accessor.labeled.build_edge_table import StackIndexes
from graph_accessor.labeled.graph import Graph, LabeledGraph
from graph_accessor.labeled.undefined import UndefinedResult, UndefinedResultCollector
from graph_accessor.utils.arrays import mark_run_starts
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_value
from graph_accessor.utils.types import Array

# Takes the `batches` and the `truth_index` of a chunk. Returns a row of values, or a graph, for
# each graph of the last batch, and the results that are undefined.
type Kernel[Values] = Callable[[list[GraphBatch], Array], tuple[Values, list[UndefinedResult]]]
# Takes one batch. Returns its values and the preconditions that some of its graphs fail.
type UnaryKernel[Values] = Callable[[GraphBatch], tuple[Values, list[PreconditionFailure]]]
# Takes a batch and the lags to include. Returns an array of shape (graphs, lags, cause, effect).
type DenseConverter = Callable[[GraphBatch, Array | None], Array]

# A chunk has about this many matrix entries, which bounds memory and fits in the CPU's cache.
MAX_CHUNK_ENTRIES = 1 << 20
SINGLE_GRAPH_INDEX = np.zeros(1, np.intp)
_to_dense_with_weights = partial(to_dense, prefer_weights=True)


class BatchChunk(NamedTuple):
    """The graphs that a kernel receives in one call. The defaults describe a single graph.

    Attributes
    ----------
    batches
        A batch for each input: one batch, or the truths and the estimates.
    truth_index
        For each graph of the last batch, the index of its graph in the first batch.
    stack_indices
        For each graph of the last batch, its flat index in the broadcast stack or the dask block.
    format_graph_name
        Takes an index into the last batch, and returns a name for messages, such as "seed=3".
    """

    batches: list[GraphBatch]
    truth_index: Array = SINGLE_GRAPH_INDEX
    stack_indices: Array = SINGLE_GRAPH_INDEX
    format_graph_name: Callable[[int], str] = lambda _: ""

    @property
    def is_missing(self) -> Array:
        """A mask of the graphs of the last batch that are missing runs, or whose truth is."""
        is_truth_missing: Array = self.batches[0].is_missing[self.truth_index]
        is_missing: Array = self.batches[-1].is_missing | is_truth_missing
        return is_missing


class StackBroadcast:
    """The plan for iterating over aligned graphs or stacks that broadcast against each other.

    It holds no matrices, so it is cheap to send to dask workers.

    Attributes
    ----------
    graphs
        The template of each input, which builds batches from its matrices.
    indexes
        The labels along each dim of the broadcast stack. The dims of the last input come first.
    shape
        The length of each of those dims.
    name_prefix
        The start of the name of every graph in messages, such as its key in a dict of estimates.
    chunk_size
        The number of graphs in a chunk. None takes as many as fit into `MAX_CHUNK_ENTRIES`.
    """

    def __init__(
        self, graphs: Sequence[LabeledGraph], name_prefix: str = "", chunk_size: int | None = None
    ) -> None:
        self.graphs = [graph.to_template() for graph in graphs]
        self.indexes = _broadcast_indexes(graphs)
        self.shape = tuple(len(index) for index in self.indexes.values())
        self.name_prefix = name_prefix
        self.chunk_size = chunk_size

    def load_adjacencies(self, graphs: Sequence[LabeledGraph]) -> list[Array]:
        """Return the matrices of each of `graphs` in memory, as (*dims, lags, cause, effect).

        A dim that a graph lacks has length 1.
        """
        adjacencies = []
        for graph in graphs:
            stack_axes = [graph.dims.index(dim) for dim in self.indexes if dim in graph.dims]
            expander = tuple(slice(None) if dim in graph.dims else None for dim in self.indexes)
            adjacency = np.asarray(_get_kernel_input(graph))
            adjacencies.append(adjacency.transpose(*stack_axes, -3, -2, -1)[expander])
        return adjacencies

    def map_chunks[Result](
        self,
        function: Callable[[BatchChunk], Result],
        adjacencies: Sequence[Array],
        block_indices: Sequence[Array] | None = None,
        group_size: int | None = None,
    ) -> Iterator[Result]:
        """Yield the result of `function` for each chunk.

        Parameters
        ----------
        function
            Called with each chunk. A `BatchGraphError` is raised again with the graph's name.
        adjacencies
            The matrices of each input as from `load_adjacencies`, or one dask block of them.
        block_indices
            For a dask block, its indices in the broadcast stack along each dim.
        group_size
            If given, the graphs form consecutive groups of this size, and no chunk spans two.
        """
        if block_indices is None:
            block_indices = [np.arange(length) for length in self.shape]
        block_shape = tuple(indices.size for indices in block_indices)
        indices_by_input = [_broadcast_flat_indices(array, block_shape) for array in adjacencies]
        # The estimates of one truth are kept together, so that a chunk has few truths.
        order = indices_by_input[0].argsort(kind="stable")
        entry_count = max(1, *(prod(adjacency.shape[-3:]) for adjacency in adjacencies))
        chunk_size = self.chunk_size or max(1, MAX_CHUNK_ENTRIES // entry_count)
        single_graph_cache: dict[int, GraphBatch] = {}
        for chunk_slice in _iter_chunk_slices(len(order), chunk_size, group_size):
            stack_indices = order[chunk_slice]
            format_graph_name = partial(
                format_stack_position,
                self.indexes,
                block_indices,
                stack_indices,
                prefix=self.name_prefix,
            )
            graph_indices = [indices[stack_indices] for indices in indices_by_input]
            is_new_truth = mark_run_starts(graph_indices[0])
            graph_indices[0] = graph_indices[0][is_new_truth]
            truth_index = is_new_truth.cumsum() - 1
            try:
                # No variable holds the batches, so they are freed before the next ones are built.
                yield function(
                    BatchChunk(
                        self._build_batches(adjacencies, graph_indices, single_graph_cache),
                        truth_index,
                        stack_indices,
                        format_graph_name,
                    )
                )
            except BatchGraphError as error:
                raise self._add_graph_name(error, truth_index, format_graph_name) from None

    def _build_batches(
        self,
        adjacencies: Sequence[Array],
        graph_indices: list[Array],
        single_graph_cache: dict[int, GraphBatch],
    ) -> list[GraphBatch]:
        """Build a batch for each input from its graphs at the flat `graph_indices`.

        An input that is one graph in every chunk is built once, and kept in `single_graph_cache`.
        """
        batches = []
        inputs = zip(self.graphs, adjacencies, graph_indices, strict=True)
        for input_index, (graph, adjacency, indices) in enumerate(inputs):
            is_repeated = len(indices) > 1
            if graph.dims or (is_repeated and not graph.is_edge_table):
                batches.append(graph.build_batch(_take_matrices(adjacency, indices)))
            elif is_repeated:
                batches.append(graph.to_batch().repeat_graph(len(indices)))
            else:
                if input_index not in single_graph_cache:
                    # An estimate in a dict may be a missing run, as in a stack.
                    is_dict_value = input_index > 0 and bool(self.name_prefix)
                    single_graph_cache[input_index] = graph.build_batch(
                        _take_matrices(adjacency, indices), is_single_graph=not is_dict_value
                    )
                batches.append(single_graph_cache[input_index])
        return batches

    def _add_graph_name(
        self, error: BatchGraphError, truth_index: Array, format_graph_name: Callable[[int], str]
    ) -> GraphError:
        """Return `error` with the name of the invalid graph, if it is one of several."""
        first_input = self.graphs[0]
        if error.display_name != first_input.display_name:
            name = format_graph_name(error.graph_index)
        elif first_input.dims:
            name = format_graph_name(int(truth_index.searchsorted(error.graph_index)))
        else:
            name = ""
        return GraphError(f"at {name}, {error}" if name else str(error))


def _broadcast_indexes(graphs: Sequence[LabeledGraph]) -> dict[Hashable, Any]:
    """Return the labels along each dim of `graphs`. A coordinate overrides a default index."""
    indexes: dict[Hashable, Any] = {}
    labeled_dims = set()
    for graph in reversed(graphs):
        for dim, index in graph.indexes.items():
            if dim in graph.coords and dim not in labeled_dims:
                labeled_dims.add(dim)
                indexes[dim] = index
            else:
                indexes.setdefault(dim, index)
    return indexes


def _iter_chunk_slices(
    graph_count: int, chunk_size: int, group_size: int | None
) -> Iterator[slice]:
    """Split `graph_count` graphs into groups of `group_size`, and each group into chunks."""
    group_size = group_size or max(graph_count, 1)
    for group_start in range(0, graph_count, group_size):
        group_stop = group_start + group_size
        for start in range(group_start, group_stop, chunk_size):
            yield slice(start, min(start + chunk_size, group_stop))


def format_stack_position(
    indexes: StackIndexes,
    block_indices: Sequence[Array],
    stack_indices: Array,
    graph_index: int,
    prefix: str = "",
) -> str:
    """Return a name such as "seed=3" for the graph at `graph_index` of a chunk.

    `stack_indices` are the chunk's flat indices within a block, and `block_indices` are the
    indices of that block along each dim of `indexes`.
    """
    block_shape = [indices.size for indices in block_indices]
    offsets = np.unravel_index(stack_indices[graph_index], block_shape)
    names = [prefix] if prefix else []
    for (dim, index), indices, offset in zip(indexes.items(), block_indices, offsets, strict=True):
        label = index[indices.ravel()[offset]]
        names.append(f"{dim}={format_value(label)}")
    return " ".join(names)


def _get_kernel_input(graph: LabeledGraph) -> Any:
    """Return the stored matrices, none split between dask blocks; a dummy for an edge table."""
    if graph.stored_adjacency is None:
        return np.zeros((1, 1, 1), bool)
    if graph.is_lazy:
        return graph.stored_adjacency.rechunk({-3: -1, -2: -1, -1: -1})
    return graph.stored_adjacency


def _broadcast_flat_indices(adjacency: Array, shape: tuple[int, ...]) -> Array:
    """Return, for each element of a broadcast stack of `shape`, its flat index in `adjacency`."""
    stack_shape = adjacency.shape[:-3]
    flat_indices = np.arange(prod(stack_shape)).reshape(stack_shape)
    return np.broadcast_to(flat_indices, shape).ravel()


def _to_slice_if_consecutive(indices: Array) -> Array | slice:
    if (np.diff(indices) == 1).all():
        return slice(indices[0], indices[-1] + 1)
    return indices


def _take_matrices(adjacency: Array, flat_indices: Array) -> Array:
    """Return the graphs at `flat_indices` as (graphs, lags, cause, effect); a view if possible."""
    stack_shape = adjacency.shape[:-3]
    can_flatten_without_copy = (
        sum(length > 1 for length in stack_shape) <= 1 or adjacency.flags.c_contiguous
    )
    if can_flatten_without_copy:
        matrices = adjacency.reshape(prod(stack_shape), *adjacency.shape[-3:])
        return matrices[_to_slice_if_consecutive(flat_indices)]
    indices_by_dim = np.unravel_index(flat_indices, stack_shape)
    return np.asarray(adjacency[indices_by_dim])


def map_chunks[Result](
    function: Callable[[BatchChunk], Result],
    graphs: Sequence[LabeledGraph],
    name_prefix: str = "",
    chunk_size: int | None = None,
) -> tuple[StackBroadcast, list[Result]]:
    """Call `function` on each chunk of `graphs`, which have the same nodes. Computes a lazy stack.

    Return the `StackBroadcast`, which receives `name_prefix` and `chunk_size`, and the results.
    """
    graphs = align_stacks(graphs)
    broadcast = StackBroadcast(graphs, name_prefix, chunk_size)
    results = broadcast.map_chunks(function, broadcast.load_adjacencies(graphs))
    return broadcast, list(results)


class KernelResult(NamedTuple):
    """The output of a kernel for a graph or a stack.

    Attributes
    ----------
    values
        A NumPy or dask array of shape (*dims, *output_core_shape).
    dims, coords
        The stack dims and their coordinates.
    """

    values: Any
    dims: tuple[Hashable, ...]
    coords: dict[Hashable, Any]

    def to_data_array(self, name: str | None = None, column: int | None = None) -> xr.DataArray:
        """Return the values, or one `column` of their last axis, as a DataArray."""
        values = self.values if column is None else self.values[..., column]
        array = xr.DataArray(values, self.coords, self.dims)
        # Given name=None, the constructor would name a lazy array after its dask key.
        array.name = name
        return array


def run_kernel_on_chunk(
    kernel: Kernel[Array],
    collector: UndefinedResultCollector,
    chunk: BatchChunk,
    fill_value: object = np.nan,
) -> Array:
    """Return the values of `kernel`, with `fill_value` for missing runs and undefined results.

    The undefined results are recorded in `collector`, which raises if it is strict.
    """
    values, undefined_results = kernel(chunk.batches, chunk.truth_index)
    is_missing = chunk.is_missing
    if undefined_results:
        undefined_results = collector.record_results(
            undefined_results, is_missing, chunk.format_graph_name
        )
    if undefined_results or is_missing.any():
        fill_dtype = bool if fill_value is False else np.float32
        values = decode_marks(values)
        values = values.astype(np.result_type(values, fill_dtype))
        values[is_missing] = fill_value
        for result in undefined_results:
            mask = result.failure.mask
            values[mask if values.ndim == 1 else (mask, result.column)] = fill_value
    return values


def apply_kernel(
    kernel: Kernel[Array],
    graphs: Sequence[LabeledGraph],
    output_core_shape: Sequence[int] = (),
    dtype: DTypeLike = float,
    *,
    strict: bool = True,
    fill_value: object = np.nan,
    chunk_size: int | None = None,
) -> KernelResult:
    """Run `kernel` on every graph, like a generalized ufunc. The result is lazy if an input is.

    Parameters
    ----------
    kernel
        Returns an array of shape (graphs, *output_core_shape).
    graphs
        One graph or stack, or a truth and an estimate on the same nodes.
    output_core_shape
        The shape of the values of one graph.
    dtype
        The dtype of a lazy result. A result in memory has the dtype that `kernel` returns.
    strict
        Whether an undefined result raises if no input is a stack. Otherwise it warns.
    fill_value
        The value for missing runs and undefined results.
    chunk_size
        The number of graphs in a chunk; see `StackBroadcast`.
    """
    is_lazy = graphs[0].is_lazy or graphs[-1].is_lazy
    if not (graphs[0].dims or graphs[-1].dims or is_lazy):
        collector = UndefinedResultCollector(strict)
        chunk = BatchChunk([graph.to_batch() for graph in graphs])
        values = run_kernel_on_chunk(kernel, collector, chunk, fill_value)
        collector.emit_warning()
        return KernelResult(values[0], (), merge_coords(graphs))
    graphs = align_stacks(graphs)
    broadcast = StackBroadcast(graphs, chunk_size=chunk_size)
    dims = tuple(broadcast.indexes)
    process_block = partial(
        _run_kernel_on_block,
        broadcast=broadcast,
        kernel=kernel,
        output_core_shape=tuple(output_core_shape),
        output_dtype=dtype if is_lazy else None,
        strict=strict and not dims,
        fill_value=fill_value,
    )
    if is_lazy:
        values = _map_dask_blocks(process_block, broadcast, graphs, output_core_shape, dtype)
    else:
        block_indices = [np.arange(length) for length in broadcast.shape]
        values = process_block(*block_indices, *broadcast.load_adjacencies(graphs))
    return KernelResult(values, dims, merge_coords(graphs))


def _map_dask_blocks(
    process_block: Callable[..., Array],
    broadcast: StackBroadcast,
    graphs: Sequence[LabeledGraph],
    output_core_shape: Sequence[int],
    dtype: DTypeLike,
) -> Any:
    """Return the dask array that calls `process_block` on each block of the broadcast `graphs`."""
    # Each block receives its indices along each dim, so that a warning can name its graphs.
    index_variables = [
        xr.Variable((dim,), np.arange(len(index))) for dim, index in broadcast.indexes.items()
    ]
    input_core_dims: list[list[str]] = [[] for _ in index_variables]
    adjacency_variables = []
    for input_index, graph in enumerate(graphs):
        core_dims = [f"_{axis}{input_index}" for axis in ("lag", "cause", "effect")]
        variable = xr.Variable((*graph.dims, *core_dims), _get_kernel_input(graph))
        # dask cannot choose the chunks of an object array, such as marks that are in memory.
        adjacency_variables.append(variable if variable.chunks else variable.chunk(-1))
        input_core_dims.append(core_dims)
    output_sizes = {f"_out{axis}": length for axis, length in enumerate(output_core_shape)}
    result = xr.apply_ufunc(
        process_block,
        *index_variables,
        *adjacency_variables,
        input_core_dims=input_core_dims,
        output_core_dims=[list(output_sizes)],
        dask="parallelized",
        output_dtypes=[dtype],
        dask_gufunc_kwargs={"output_sizes": output_sizes, "allow_rechunk": True},
    )
    return result.data


def _run_kernel_on_block(
    *arrays: Array,
    broadcast: StackBroadcast,
    kernel: Kernel[Array],
    output_core_shape: tuple[int, ...],
    output_dtype: Any,
    strict: bool,
    fill_value: object,
) -> Array:
    """Run `kernel` on each chunk of a dask block or of a stack in memory, and warn at most once.

    `arrays` are the block's indices along each dim, and then the matrices of each input. If
    `output_dtype` is None, the result has the common dtype of the chunks.
    """
    dim_count = len(broadcast.shape)
    block_indices = arrays[:dim_count]
    adjacencies = arrays[dim_count:]
    block_shape = tuple(indices.size for indices in block_indices)
    collector = UndefinedResultCollector(strict)

    def process_chunk(chunk: BatchChunk) -> tuple[Array, Array]:
        values = run_kernel_on_chunk(kernel, collector, chunk, fill_value)
        return chunk.stack_indices, decode_marks(values)

    result: Array | None = None
    for stack_indices, values in broadcast.map_chunks(process_chunk, adjacencies, block_indices):
        if result is None:
            result = np.zeros((prod(block_shape), *output_core_shape), output_dtype or values.dtype)
        elif output_dtype is None:
            result = result.astype(np.result_type(result, values), copy=False)
        result[_to_slice_if_consecutive(stack_indices)] = values
    collector.emit_warning()
    if result is None:
        return np.zeros(block_shape + output_core_shape, output_dtype)
    return result.reshape(block_shape + output_core_shape)


def _run_unary_kernel[Values](
    result_name: str, kernel: UnaryKernel[Values], batches: list[GraphBatch], _truth_index: Array
) -> tuple[Values, list[UndefinedResult]]:
    values, failures = kernel(batches[0])
    return values, [UndefinedResult(result_name, failure) for failure in failures]


def wrap_unary_kernel[Values](result_name: str, kernel: UnaryKernel[Values]) -> Kernel[Values]:
    """Adapt a kernel of one batch to `apply_kernel` and `apply_graph_kernel`.

    A warning about undefined results calls them `result_name`.
    """
    return partial(_run_unary_kernel, result_name, kernel)


def apply_scalar_kernel(
    result_name: str, kernel: UnaryKernel[Array], graph: LabeledGraph, dtype: type
) -> Any:
    """Return the value of `kernel` for a single graph, or a DataArray of values for a stack.

    The single value is a Python object if `dtype` is `object`, and otherwise a bool.
    """
    result = apply_kernel(wrap_unary_kernel(result_name, kernel), [graph], dtype=dtype)
    if graph.dims:
        return result.to_data_array(result_name)
    value = result.values.compute()[()] if graph.is_lazy else result.values
    return value if dtype is object else bool(value)


def _run_graph_kernel(
    kernel: Kernel[GraphBatch],
    convert_to_dense: DenseConverter,
    lags: Array | None,
    batches: list[GraphBatch],
    truth_index: Array,
) -> tuple[Array, list[UndefinedResult]]:
    batch, undefined_results = kernel(batches, truth_index)
    return convert_to_dense(batch, lags), undefined_results


def apply_graph_kernel(
    kernel: Kernel[GraphBatch],
    graphs: Sequence[LabeledGraph],
    dtype: DTypeLike = np.float32,
    convert_to_dense: DenseConverter = _to_dense_with_weights,
    **changes: Any,
) -> LabeledGraph:
    """Run a kernel that returns graphs, and return them in the form of the last of `graphs`.

    Parameters
    ----------
    kernel, graphs
        As in `apply_kernel`.
    dtype
        The dtype of a lazy result. It must be able to hold NaN.
    convert_to_dense
        Converts the kernel's batch to square matrices.
    **changes
        The fields in which a resulting matrix differs from the input, such as `nodes`, `lags` or
        `rectangle_axes`, and `score_declaration` if the kernel preserves edge scores.
    """
    graph = graphs[-1]
    if graph.stored_batch is not None:
        batches = [input_graph.to_batch() for input_graph in graphs]
        batch, undefined_results = kernel(batches, SINGLE_GRAPH_INDEX)
        collector = UndefinedResultCollector(strict=True)
        collector.record_results(undefined_results, graph.stored_batch.is_missing, str)
        return graph.replace_batch(batch)
    template = graph.replace_adjacency(None, **changes)
    lag_count, row_count, column_count = template.matrix_shape
    # Marks need a square matrix.
    axes = template.rectangle_axes if graph.is_numeric_matrix else None
    if axes is not None:
        convert_to_dense = partial(to_rectangular_matrix, axes)
        row_count = len(axes[0])
        column_count = len(axes[1])
        dtype = float
    dense_kernel = partial(_run_graph_kernel, kernel, convert_to_dense, template.lags)
    matrix_shape = lag_count, row_count, column_count
    adjacency = apply_kernel(dense_kernel, graphs, matrix_shape, dtype).values
    # A kernel may return its input, which the caller must not be able to modify through the result.
    if not hasattr(adjacency, "dask") and np.may_share_memory(adjacency, graph.stored_adjacency):
        adjacency = adjacency.copy()
    return replace(template, stored_adjacency=adjacency, rectangle_axes=axes)


def transform_graph(
    kernel: Kernel[GraphBatch],
    graphs: Sequence[LabeledGraph],
    dtype: DTypeLike = np.float32,
    convert_to_dense: DenseConverter = _to_dense_with_weights,
    **changes: Any,
) -> Graph:
    """Return the result of `apply_graph_kernel` as a DataFrame or DataArray."""
    return apply_graph_kernel(kernel, graphs, dtype, convert_to_dense, **changes).to_container()


def get_nullable_dtype(graph: LabeledGraph) -> Any:
    """Return the smallest dtype that holds both the entries of `graph` and NaN."""
    if graph.is_numeric_matrix:
        return np.result_type(graph.stored_adjacency.dtype, np.float32)
    return object
