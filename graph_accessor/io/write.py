"""`.causal.write`: write a graph to a file of any writable format."""

from os import PathLike
from pathlib import Path

from graph_accessor.io.format_types import GraphFormat, TableFormat, TableLayout
from graph_accessor.io.registry import (
    FORMATS,
    get_suffix_format,
    list_writable_formats,
    select_formats,
)
from graph_accessor.labeled.graph import Graph, LabeledGraph
from graph_accessor.utils.atomic_write import validate_output_path, write_atomically
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_labels
from graph_accessor.utils.validation import check_option


def write_graph(
    graph: LabeledGraph,
    path: str | PathLike[str],
    format: str | None,
    convention: str | None,
    weights: Graph | None,
) -> None:
    """Write `graph` atomically. The other arguments are those of `.causal.write`."""
    check_option("format", format, (None, *list_writable_formats()))
    validate_output_path(path)
    if graph.nodes.empty:
        raise GraphError("the graph has no nodes, so there is nothing to write. Pass nodes=.")
    suffix_format = get_suffix_format(Path(path).suffix)
    output_format = FORMATS[format] if format else suffix_format
    if output_format is None or not output_format.is_writable:
        suffixes = [
            suffix for row in FORMATS.values() if row.is_writable for suffix in row.suffixes
        ]
        raise GraphError(
            f"cannot tell a format to write from the name {path}. Use one of the suffixes "
            f"{format_labels(suffixes, len(suffixes))}, or pass format=."
        )
    if isinstance(output_format, TableFormat):
        table_format = output_format
        output_format = FORMATS[_select_default_layout(graph, convention, weights)]
    elif isinstance(suffix_format, TableFormat):
        table_format = suffix_format
    else:
        table_format = select_formats(TableFormat)["csv"]
    if not output_format.supports_convention and convention not in (None, "row-to-column"):
        raise GraphError(
            f"convention= describes a matrix, but the format is {output_format.name!r}. Omit it."
        )
    if not output_format.supports_weights and weights is not None:
        raise GraphError("a cell cannot hold both a mark and a weight. Use format='edges'.")
    with write_atomically(path) as temporary_path:
        if isinstance(output_format, TableLayout):
            assert output_format.writer is not None
            output_format.writer(graph, weights, convention, table_format, temporary_path)
        else:
            assert isinstance(output_format, GraphFormat)
            assert output_format.writer is not None
            output_format.writer(graph, weights, temporary_path)


def _select_default_layout(
    graph: LabeledGraph, convention: str | None, weights: Graph | None
) -> str:
    """Return the table layout that preserves the form of `graph`: "matrix" or "edges"."""
    is_single_matrix = not graph.is_edge_table and not graph.dims and graph.lags is None
    return "matrix" if convention or (is_single_matrix and weights is None) else "edges"
