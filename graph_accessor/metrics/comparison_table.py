"""Assemble one table from the comparisons of a truth with a graph, a stack or a dict of them."""

from collections.abc import Callable, Hashable, Iterable
from functools import partial

import pandas as pd

from graph_accessor.core.candidate_pairs import CandidatePairs
from graph_accessor.labeled.apply import BatchChunk
from graph_accessor.labeled.graph import Graph
from graph_accessor.labeled.parse_matrix import parse_graph
from graph_accessor.labeled.table_results import TableRows, build_stack_table, collect_rows
from graph_accessor.labeled.undefined import UndefinedResultCollector
from graph_accessor.metrics.alignment import (
    AlignedGraphs,
    EstimateKey,
    Estimates,
    iter_aligned_estimates,
)
from graph_accessor.metrics.candidate_selection import AmongOption, validate_among
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_value

# Takes the collector of undefined results, a chunk and its candidate pairs.
type RowFunction = Callable[
    [UndefinedResultCollector, BatchChunk, CandidatePairs | None], TableRows
]


def build_comparison_table(
    compute_rows: RowFunction,
    truth: Graph,
    estimates: Estimates,
    among: AmongOption,
    index_column: str | None,
    key_column: str = "estimate",
) -> pd.DataFrame:
    """Return the rows of all comparisons, except those with a missing run.

    `compute_rows` is called for each chunk. The keys of a dict of estimates go into `key_column`,
    and each stack dim has a column. These columns and `index_column` become the index, unless
    `index_column` is None.
    """
    selection = validate_among(among)
    comparisons = iter_aligned_estimates(
        parse_graph(truth, "truth"), estimates, selection, key_column
    )
    return build_aligned_table(compute_rows, comparisons, index_column)


def build_aligned_table(
    compute_rows: RowFunction,
    comparisons: Iterable[tuple[EstimateKey, AlignedGraphs | None]],
    index_column: str | None,
) -> pd.DataFrame:
    """Return the table of `build_comparison_table` for graphs that are already aligned."""
    collector = UndefinedResultCollector()

    def process_chunk(aligned: AlignedGraphs, chunk: BatchChunk) -> TableRows | None:
        rows = compute_rows(collector, chunk, aligned.resolve_candidates(chunk))
        is_missing = chunk.is_missing
        if is_missing.all():
            return None
        return rows.select_rows(~is_missing[rows.graph_index]) if is_missing.any() else rows

    tables = []
    label_columns: set[tuple[Hashable, ...]] = set()
    for key, aligned in comparisons:
        if aligned is None:
            continue
        name_prefix = " ".join(map(format_value, key.values()))
        indexes, rows = collect_rows(
            partial(process_chunk, aligned), aligned.graphs, name_prefix, aligned.chunk_size
        )
        if rows is not None:
            tables.append(build_stack_table(rows, indexes, key))
            label_columns.add((*key, *indexes))
    if not tables:
        raise GraphError("there is no estimate to compare: every run is missing.")
    if len(label_columns) > 1:
        raise GraphError("the estimates have different stack dims. Compare them one at a time.")
    collector.emit_warning()
    table = tables[0] if len(tables) == 1 else pd.concat(tables, ignore_index=True)
    if index_column is None:
        return table
    return table.set_index([*label_columns.pop(), index_column])
