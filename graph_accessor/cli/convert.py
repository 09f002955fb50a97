"""The command `convert`: write a graph in another format."""

from argparse import Namespace

from graph_accessor.cli.inputs import FileArgument, apply_threshold_option
from graph_accessor.cli.outputs import check_output_paths
from graph_accessor.core.batch import MAX_DENSE_NODES
from graph_accessor.io.format_types import TableFormat
from graph_accessor.io.read import read_graph_file
from graph_accessor.io.registry import select_formats
from graph_accessor.io.write import write_graph
from graph_accessor.labeled.graph import LabeledGraph
from graph_accessor.utils.errors import GraphError


def _should_write_matrix(graph: LabeledGraph, format_name: str | None) -> bool:
    """Return whether an edge table is written as a matrix, which must be able to hold all of it."""
    if format_name not in (None, *select_formats(TableFormat)):
        return False
    if not graph.is_edge_table or graph.lags is not None or len(graph.nodes) > MAX_DENSE_NODES:
        return False
    batch = graph.to_batch()
    # A matrix entry cannot hold both a mark and a weight.
    return not (batch.has_non_numeric_marks and batch.is_weighted.any())


def run_convert_command(options: Namespace) -> None:
    """Write the input graph, or raise if the output format cannot represent it."""
    source = FileArgument.from_string(options.source).apply_command_options(options)
    output = FileArgument.from_string(options.output)
    check_output_paths([output.path], [options.source])
    if "two_way" in output.read_options:
        raise GraphError(
            f"{options.output}: :feedback and :undirected describe the input. Put them after IN, "
            "not OUT."
        )
    graph = apply_threshold_option(source.read_graph(), source.path, options)
    format_name = options.to or output.read_options.get("format")
    if _should_write_matrix(graph, format_name):
        graph = graph.to_matrix_form()
    elif graph.dims and options.values is None and options.threshold is None:
        # read_graph converts a stack to matrices, which drops the weights of marked edges.
        graph = read_graph_file(source.path, **source.read_options).graph
    write_graph(graph, output.path, format_name, output.read_options.get("convention"), None)
