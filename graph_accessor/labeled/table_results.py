"""Run a kernel that returns table rows over a graph or a stack, and assemble one table."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from graph_accessor.core.batch import GraphBatch
from graph_accessor.core.preconditions import PreconditionFailure, compute_valid_mask
from graph_accessor.labeled import labels
from graph_accessor.labeled.apply import BatchChunk, map_chunks
from graph_accessor.labeled.build_edge_table import (
    StackIndexes,
    build_stack_columns,
    check_no_name_collision,
)
from graph_accessor.labeled.graph import LabeledGraph
from graph_accessor.labeled.undefined import UndefinedResult, UndefinedResultCollector
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.types import Array


class TableRows(NamedTuple):
    """The columns of a table, and the index of the graph that each row describes.

    A column is a NumPy array, a pandas Index or a Series with a default index.
    """

    graph_index: Array
    columns: dict[Hashable, Any]

    def select_rows(self, indexer: Array) -> TableRows:
        """Return the rows at a boolean mask or at integer indices."""
        columns = {name: _select_values(column, indexer) for name, column in self.columns.items()}
        return TableRows(self.graph_index[indexer], columns)


def _select_values(column: Any, indexer: Array) -> Any:
    """Index a column by position. A Series keeps a default index."""
    if isinstance(column, pd.Series):
        return column.iloc[indexer].reset_index(drop=True)
    return column[indexer]


def _concat_values(columns: list[Any]) -> Any:
    """Concatenate the chunks of one column, which all have the same type."""
    if isinstance(columns[0], pd.Series):
        return pd.concat(columns, ignore_index=True)
    if isinstance(columns[0], pd.Index):
        return columns[0].append(columns[1:])
    return np.concatenate(columns)


def collect_rows(
    compute_rows: Callable[[BatchChunk], TableRows | None],
    graphs: Sequence[LabeledGraph],
    name_prefix: str = "",
    chunk_size: int | None = None,
) -> tuple[StackIndexes, TableRows | None]:
    """Call `compute_rows` on each chunk of `graphs`, and concatenate the rows in stack order.

    `compute_rows` indexes the graphs within its chunk, and returns None to skip the chunk.
    `name_prefix` and `chunk_size` are passed to `StackBroadcast`. Computes a lazy stack.

    Returns
    -------
    indexes
        The labels along each dim of the broadcast stack.
    rows
        The rows, with flat indices into that stack. None if no chunk returned a table.
    """

    def process_chunk(chunk: BatchChunk) -> TableRows | None:
        rows = compute_rows(chunk)
        if rows is None:
            return None
        return TableRows(chunk.stack_indices[rows.graph_index], rows.columns)

    broadcast, results = map_chunks(process_chunk, graphs, name_prefix, chunk_size)
    chunks = [rows for rows in results if rows is not None]
    if not chunks:
        return broadcast.indexes, None
    graph_index = np.concatenate([chunk.graph_index for chunk in chunks])
    columns = {
        name: _concat_values([chunk.columns[name] for chunk in chunks])
        for name in chunks[0].columns
    }
    rows = TableRows(graph_index, columns)
    # Chunks are grouped by truth, which need not be the order of the stack.
    if (np.diff(graph_index) < 0).any():
        rows = rows.select_rows(graph_index.argsort(kind="stable"))
    return broadcast.indexes, rows


def collect_graph_rows(
    compute_rows: Callable[[BatchChunk], TableRows], graph: LabeledGraph
) -> TableRows:
    """Call `collect_rows` on one graph or stack. Raise GraphError if the stack is empty."""
    _, rows = collect_rows(compute_rows, [graph])
    if rows is None:
        raise GraphError(f"the stack has the sizes {graph.sizes}, so it holds no graph.")
    return rows


def build_stack_table(
    rows: TableRows, indexes: StackIndexes, key: Mapping[Hashable, Hashable] = frozendict()
) -> pd.DataFrame:
    """Return `rows` as a DataFrame whose first columns identify the graph of each row.

    These are a constant column for each item of `key`, and a column for each dim in `indexes`.
    """
    check_no_name_collision(indexes, [*key, *rows.columns])
    row_count = len(rows.graph_index)
    key_columns = {
        name: labels.to_label_index([label]).repeat(row_count) for name, label in key.items()
    }
    dim_columns = build_stack_columns(indexes, rows.graph_index)
    return pd.DataFrame(key_columns | dim_columns | rows.columns, copy=False)


def apply_table_kernel(
    result_name: str,
    kernel: Callable[[GraphBatch], tuple[Array, dict[Hashable, Any], list[PreconditionFailure]]],
    graph: LabeledGraph,
) -> pd.DataFrame:
    """Return one table for a graph or a stack.

    `kernel` returns the graph index of each row, the columns, and the failed preconditions. A
    failure raises for a single graph. In a stack, a missing run or a graph that fails has no rows,
    and one warning names `result_name` and these graphs.
    """
    collector = UndefinedResultCollector(strict=not graph.dims)

    def compute_rows(chunk: BatchChunk) -> TableRows:
        graph_index, columns, failures = kernel(chunk.batches[0])
        failures = [
            PreconditionFailure(chunk.is_missing, lambda _: "the run is missing."),
            *failures,
        ]
        collector.record_results(
            [UndefinedResult(result_name, failure) for failure in failures],
            np.zeros_like(chunk.is_missing),
            chunk.format_graph_name,
        )
        # Unlike Index.append, the concatenation of Series keeps the object dtype of node labels.
        rows = TableRows(graph_index, {name: pd.Series(values) for name, values in columns.items()})
        is_valid = compute_valid_mask(failures, len(chunk.is_missing))[graph_index]
        return rows if is_valid.all() else rows.select_rows(is_valid)

    if not graph.dims:
        return pd.DataFrame(compute_rows(BatchChunk([graph.to_batch()])).columns, copy=False)
    rows = collect_graph_rows(compute_rows, graph)
    collector.emit_warning("No rows")
    return build_stack_table(rows, graph.indexes)
