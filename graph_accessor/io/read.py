"""`ga.read`: read a graph from a file of any format.

Reading has two steps. `_read_content` detects the format and calls its reader, which returns a
`ParsedEdgeList` or a matrix. `from_object.extract_graph` converts that to a graph, as it does for
the argument of `ga.graph`.
"""

from collections.abc import Collection, Hashable, Iterable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, Literal, NamedTuple

import pandas as pd

from graph_accessor.core.options import TwoWay, Values
from graph_accessor.core.score_detection import has_only_explicit_scores
from graph_accessor.io.compression import decompress_gzip
from graph_accessor.io.detect import detect_binary_format, detect_table_layout, detect_text_format
from graph_accessor.io.edge_ranking import build_ranking_table
from graph_accessor.io.format_types import ArrayFormat, Format, TableFormat, TableLayout, TextFormat
from graph_accessor.io.from_object import extract_graph, to_output_matrix
from graph_accessor.io.options import AncestralKind, ReadOptions
from graph_accessor.io.parsed_edges import ParsedEdgeList
from graph_accessor.io.registry import FORMATS, get_suffix_format, select_formats
from graph_accessor.io.tabular.data_table import read_data_table
from graph_accessor.io.tabular.delimited import DelimitedTable
from graph_accessor.io.tabular.header_detection import has_endpoint_columns
from graph_accessor.io.text import decode_text
from graph_accessor.io.text_source import TextSource, scan_ascii_file
from graph_accessor.labeled.edge_schema import ColumnRoles
from graph_accessor.labeled.edge_weights import graph_to_edge_table
from graph_accessor.labeled.from_edges import edge_list_to_matrix
from graph_accessor.labeled.graph import Graph, LabeledGraph
from graph_accessor.labeled.parse_edge_table import StackDimsOption
from graph_accessor.labeled.parse_matrix import parse_graph
from graph_accessor.utils.errors import GraphError, GraphReadError
from graph_accessor.utils.validation import check_option

# From this length on, a ranking is not validated on reading, since its first use does so anyway.
_MIN_ROWS_FOR_DEFERRED_VALIDATION = 50_000
_HEADERLESS_FORMAT_NAMES = frozenset({"csv", "tsv", "pairs", "sif"})


def read(
    path: str | PathLike[str],
    *,
    form: Literal["matrix", "table"] = "matrix",
    format: str | None = None,
    convention: str | None = None,
    nodes: Iterable[Hashable] | None = None,
    dims: StackDimsOption = None,
    columns: ColumnRoles = None,
    weight: Hashable | None = None,
    two_way: TwoWay | None = None,
    values: Values = "mark",
    kind: AncestralKind | None = None,
    encoding: str | None = None,
) -> Graph:
    """Read a graph from a file, detecting the format from its name and content.

    Labels such as 'NA' and '01' remain strings. A text file may be compressed with gzip.

    Parameters
    ----------
    path : str or path-like
        The file to read. A leading ``~`` is expanded.
    form : {"matrix", "table"}, default "matrix"
        Whether to return an adjacency matrix or an edge table. A table holds marks and weights
        together, and has no limit on the number of nodes.
    format : str, optional
        The format, instead of the detected one. A table is stored as "csv", "tsv", "excel" or
        "parquet", and has the layout "matrix", "edges" (with a header), "pairs" (without one),
        "dream" or "tigramite"; either the storage or the layout can be named. The other formats are
        "tetrad", "dagitty", "arrows" (lines such as ``a -> b``), "mermaid", "lavaan", "dot", "gml",
        "graphml", "sif", "json", "cytoscape", "bif", "xmlbif", "xdsl", "hugin", "modelstring",
        "mtx", "numpy" and "netcdf". JSON may hold any dict or list of edges that `ga.graph` takes.
    convention : str, optional
        How a matrix encodes edges, as in `ga.graph`. It is required for a matrix without labels.
        "tetrad" reads labels such as 'X:1' as lags. That is the default in Tetrad's text and JSON
        if each 'X:1' has its 'X', and "row-to-column" keeps them as nodes.
    nodes : iterable of hashable, optional
        All nodes in the order of the result, including isolated ones, or the labels of a matrix
        that has none.
    dims : str, list or dict, optional
        The columns of an edge table that identify the graph of each row, as in `ga.from_edges`.
        They become the dimensions of a stack.
    columns : dict or list, optional
        The roles of the columns whose headers are not recognized, as in `ga.from_edges`. A list
        has a role or None for each column, and implies that there is no header unless the first
        row has known endpoint names. Edge attributes in DOT, GML and GraphML count as columns.
    weight : hashable, optional
        The column that holds the weights.
    two_way : {"undirected", "feedback"}, optional
        The meaning of a pair with an edge in both directions. By default it is undirected in a
        table without signs or a header of regulators, and feedback in DREAM files and in formats
        that have undirected edges.
    values : {"mark", "weight"}, default "mark"
        What the matrix holds if the graph has both marks and weights, since an entry cannot hold
        both.
    kind : {"pag", "marks"}, optional
        How to read a maximal ancestral graph (MAG), or a partial ancestral graph (PAG) without
        circles, in which a directed edge may be confounded. "pag" converts it to its PAG. "marks"
        keeps its marks, which are valid for comparing edges but not for causal effects.
    encoding : str, optional
        The encoding of a text file that is in neither Unicode nor Windows-1252, such as "cp1251".

    Returns
    -------
    DataFrame or DataArray
        With ``form="matrix"``, the adjacency matrix, in which ``.loc[a, b]`` describes the edge
        from a to b. It is a DataArray for a stack, a graph with lags or a netCDF file. With
        ``form="table"``, a DataFrame with a row for each edge. A list of scored pairs keeps the
        row order of its file.

    Raises
    ------
    GraphReadError
        If the content is malformed or ambiguous, or if an option does not apply to it. The message
        names the file and, where possible, the line.
    GraphError
        If the file cannot be opened, or if `form`, `two_way`, `values` or `kind` is invalid.
    ImportError
        If the format needs an optional dependency that is not installed.

    See Also
    --------
    graph : Convert an object in memory to a graph.
    from_edges : Convert an edge table to a graph.

    Examples
    --------
    >>> path = getfixture("tmp_path") / "truth.txt"
    >>> _ = path.write_text("dag { smoke -> tar -> cancer }")
    >>> ga.read(path).causal.directed_pairs()
    [('smoke', 'tar'), ('tar', 'cancer')]
    """
    check_option("form", form, ("matrix", "table"))
    options = ReadOptions(
        nodes=nodes,
        convention=convention,
        dims=dims,
        columns=columns,
        weight=weight,
        two_way=two_way,
        values=values,
        kind=kind,
    )
    with wrap_read_errors(path) as file_path:
        content = _read_content(file_path, format, encoding, options)
        if form == "table":
            return _build_edge_table(content, options)
        return to_output_matrix(extract_graph(content, options), options)


def _build_edge_table(content: Any, options: ReadOptions) -> pd.DataFrame:
    """Return the result of `read` with `form="table"` for the `content` of a file."""
    ranking = build_ranking_table(content, options) if isinstance(content, ParsedEdgeList) else None
    if ranking is not None:
        if len(ranking) < _MIN_ROWS_FOR_DEFERRED_VALIDATION:
            content.build_graph(options).to_batch().check_values()
        return ranking
    graph = parse_graph(extract_graph(content, options))
    if graph.is_rectangular and not has_only_explicit_scores(graph.to_batch()):
        raise GraphError(
            "the graph covers only the pairs of some causes and effects, which an edge table "
            "cannot represent. Omit form=."
        )
    return graph_to_edge_table(graph, include_isolated=True)


class GraphFileContent(NamedTuple):
    """The graph in a file, before any conversion to a matrix.

    Attributes
    ----------
    graph
        The graph, which is stored as an edge list if the file lists edges.
    two_way
        The `two_way` option with which it was read.
    """

    graph: LabeledGraph
    two_way: TwoWay | None = None

    def to_matrix(self, values: Values) -> LabeledGraph:
        """Return the graph as a matrix, in which `values` selects marks or weights."""
        return edge_list_to_matrix(self.graph, values, self.two_way)


def read_graph_file(
    path: str | PathLike[str],
    format: str | None = None,
    encoding: str | None = None,
    **read_options: Any,
) -> GraphFileContent:
    """Read and validate a graph without building a matrix. The arguments are those of `read`."""
    options = ReadOptions(**read_options)
    with wrap_read_errors(path) as file_path:
        content = _read_content(file_path, format, encoding, options)
        graph = parse_graph(extract_graph(content, options))
        graph.to_batch().check_values()
        return GraphFileContent(graph, options.two_way)


def read_observations(
    path: str | PathLike[str],
    encoding: str | None = None,
    missing_words: Collection[str] | None = None,
) -> pd.DataFrame:
    """Read a table of observations from CSV, TSV, Excel or Parquet, without any row names.

    `missing_words` are the cells that denote missing values; see `resolve_missing_words`.
    """
    with wrap_read_errors(path) as file_path:
        data = decompress_gzip(file_path.read_bytes())
        binary_format = detect_binary_format(data)
        if isinstance(binary_format, TableFormat):
            table = binary_format.reader(data)
        else:
            table = DelimitedTable.from_text(decode_text(data, encoding))
        if isinstance(table, DelimitedTable):
            return read_data_table(table, missing_words)
        if missing_words:
            raise GraphError("--missing does not apply to Parquet, which stores missing values.")
        return table


@contextmanager
def wrap_read_errors(path: str | PathLike[str]) -> Iterator[Path]:
    """Yield the expanded `path`, and add it to the message of any `OSError` or `GraphError`."""
    if not isinstance(path, str | PathLike):
        raise GraphError(
            f"path must be a str or a path-like object, got {type(path).__name__}. For an object "
            "in memory, use ga.graph."
        )
    try:
        yield Path(path).expanduser()
    except OSError as error:
        raise GraphError(f"cannot read {path}: {error.strerror or error}.") from None
    except GraphError as error:
        raise GraphReadError(f"{path}: {error}") from None


def _read_content(
    path: Path, format: str | None, encoding: str | None, options: ReadOptions
) -> Any:
    """Return what the reader of the file's format returns: a `ParsedEdgeList` or a matrix."""
    check_option("format", format, (None, *FORMATS))
    requested_format = None if format is None else FORMATS[format]
    layout = requested_format.name if isinstance(requested_format, TableLayout) else None
    source = _open_ascii_text(path, requested_format) if encoding is None else None
    if source is None:
        data = decompress_gzip(path.read_bytes())
        if not data.strip() and _may_list_no_edges(path, requested_format, options):
            return ParsedEdgeList(pd.DataFrame())
        binary_format = _resolve_binary_format(data, requested_format)
        if isinstance(binary_format, ArrayFormat):
            return binary_format.reader(data, path, options)
        if isinstance(binary_format, TableFormat):
            return _parse_table(binary_format.reader(data), layout, options)
        source = TextSource(decode_text(data, encoding))
        del data  # Parsing would otherwise keep another copy of the file in memory.
    text_format = requested_format or detect_text_format(source.head, path)
    # With columns=, lines such as "a -> b" are the rows of a table that has a column of marks.
    if requested_format is None and text_format is FORMATS["arrows"] and options.columns:
        text_format = None
    if isinstance(text_format, TextFormat):
        return text_format.reader(source.read_text())
    # Only format= fixes the separator, because a suffix such as .tsv is often wrong about it.
    if isinstance(requested_format, TableFormat):
        return _parse_table(requested_format.reader(source), layout, options)
    return _parse_table(DelimitedTable.from_source(source), layout, options)


def _may_list_no_edges(path: Path, requested_format: Format | None, options: ReadOptions) -> bool:
    """Return whether an empty file is a list of no edges on `options.nodes`, rather than cut off.

    Only a list without a header can be empty.
    """
    suffix = path.suffix.lower()
    # Tetrad's files end in .txt, but so do most edge lists.
    file_format = requested_format or (None if suffix == ".txt" else get_suffix_format(suffix))
    is_edge_list = file_format is None or file_format.name in _HEADERLESS_FORMAT_NAMES
    return is_edge_list and options.nodes is not None and options.convention is None


def _open_ascii_text(path: Path, requested_format: Format | None) -> TextSource | None:
    """Return the text of a large ASCII file without loading it, or None for any other file."""
    file = scan_ascii_file(path)
    if file is None or _resolve_binary_format(file.head.encode(), requested_format) is not None:
        return None
    return TextSource(file.head, file)


def _resolve_binary_format(data: bytes, requested_format: Format | None) -> Format | None:
    """Return the binary format of `data`, or None for text. Raise if another one is requested."""
    detected_format = detect_binary_format(data)
    if requested_format is None:
        return detected_format
    if detected_format is None:
        return requested_format if requested_format.binary_detector else None
    if requested_format is detected_format or isinstance(requested_format, TableLayout):
        return detected_format
    raise GraphError(
        f"the content is that of format={detected_format.name!r}, not {requested_format.name!r}."
    )


def _parse_table(
    table: DelimitedTable | pd.DataFrame, layout: str | None, options: ReadOptions
) -> Any:
    """Interpret `table` in the layout named `layout`, or else in the detected layout."""
    if isinstance(table, pd.DataFrame):
        return _parse_typed_frame(table, layout, options)
    name = layout or detect_table_layout(table, options.columns)
    return select_formats(TableLayout)[name].reader(table, options, layout is not None)


def _parse_typed_frame(
    frame: pd.DataFrame, layout: str | None, options: ReadOptions
) -> ParsedEdgeList | pd.DataFrame:
    """Interpret the table of a Parquet file as an edge table or a matrix."""
    if layout not in (None, "matrix", "edges"):
        raise GraphError(f"format={layout!r} applies only to text and Excel files. Omit it.")
    if layout is None:
        has_endpoints = options.columns or has_endpoint_columns([*frame.index.names, *frame])
        # The nodes of a matrix may be named 'source' and 'target'.
        layout = "edges" if has_endpoints and set(frame.index) != set(frame) else "matrix"
    return ParsedEdgeList(frame, two_way=None) if layout == "edges" else frame
