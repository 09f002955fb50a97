"""Prepare the adjacency matrices and edge tables that the CSV, Excel and Parquet writers save."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from graph_accessor.core.score_detection import P_VALUE_NAME, is_p_value_declaration
from graph_accessor.io.interop import conventions
from graph_accessor.io.label_text import labels_to_strings
from graph_accessor.io.tabular.delimited import FORMULA_PREFIX
from graph_accessor.io.tabular.number_parsing import is_number
from graph_accessor.labeled.graph import LabeledGraph
from graph_accessor.utils.errors import GraphError

type LabelFormatter = Callable[[Iterable[object]], list[str]]

# Readers trim fields, and Excel truncates them at 32,767 characters.
_UNWRITABLE_LABEL = r"^\s|\s$|^.{32767}"


def build_matrix_frame(graph: LabeledGraph, convention: str) -> pd.DataFrame:
    """Return the adjacency matrix of a single graph without lags, encoded in `convention`."""
    if graph.dims or graph.lags is not None:
        raise GraphError("a matrix holds only one graph without lags. Use format='edges'.")
    if graph.is_rectangular and convention in ("row-to-column", "column-to-row"):
        graph.to_batch().check_values()
        frame = replace(graph, node_dims=None).to_container()
        frame = frame.T if convention == "column-to-row" else frame
        adjacency = frame.to_numpy()
        rows, columns = frame.axes
    else:
        adjacency = conventions.graph_to_numpy(graph, convention)
        rows = columns = graph.nodes.rename(None)
        if is_p_value_declaration(graph.score_declaration):
            rows = rows.rename(P_VALUE_NAME)
    if adjacency.ndim != 2:
        raise GraphError(f"convention={convention!r} describes an array with lags, not a matrix.")
    if adjacency.dtype == bool:
        adjacency = adjacency.view(np.int8)
    dtype = object if adjacency.dtype.kind == "U" else adjacency.dtype
    return pd.DataFrame(adjacency, rows, columns, dtype=dtype, copy=False)


def escape_formula(value: Any) -> Any:
    """Prefix an apostrophe to a string that a spreadsheet would evaluate as a formula."""
    is_formula = isinstance(value, str) and FORMULA_PREFIX.match(value) and not is_number(value)
    return f"'{value}" if is_formula else value


def format_table_labels(labels: Iterable[object]) -> list[str]:
    """Return `labels` as strings. Raise for one that CSV or Excel would not preserve."""
    return labels_to_strings(labels, "a table", _UNWRITABLE_LABEL)


def format_matrix_labels(matrix: pd.DataFrame, format_labels: LabelFormatter) -> pd.DataFrame:
    """Return `matrix` with `format_labels` applied to both axes."""
    rows = pd.Index(format_labels(matrix.index), name=matrix.index.name)
    columns = pd.Index(format_labels(matrix.columns), name=matrix.columns.name)
    return matrix.set_axis(rows).set_axis(columns, axis=1)


def format_corner_label(matrix: pd.DataFrame) -> str | None:
    """Return the axis names, which declare p-values and tell a rectangle from a truncated file."""
    return "\\".join(str(axis.name) for axis in matrix.axes if axis.name) or None


def replace_labels(column: pd.Series, labels: pd.Index, texts: list[str]) -> pd.Series:
    """Replace each of `labels` in `column` by the string at the same index of `texts`."""
    # A missing label has the index -1, which selects the None.
    values = np.array([*texts, None], object)[labels.get_indexer(column)]
    return pd.Series(values, column.index)


def format_edge_labels(
    table: pd.DataFrame, graph: LabeledGraph, format_labels: LabelFormatter
) -> tuple[pd.DataFrame, list[str]]:
    """Apply `format_labels` to the nodes, non-numeric stack labels and header of an edge table.

    Return the formatted table, and all formatted node and stack labels.
    """
    table = table.copy(deep=False)
    all_texts = format_labels(graph.nodes)
    for endpoint in ("cause", "effect"):
        table[endpoint] = replace_labels(table[endpoint], graph.nodes, all_texts)
    for dim, index in graph.indexes.items():
        if index.dtype.kind not in "iuf":
            texts = format_labels(index)
            table[dim] = replace_labels(table[dim], index, texts)
            all_texts += texts
    return table.set_axis(format_labels(table.columns), axis=1), all_texts
