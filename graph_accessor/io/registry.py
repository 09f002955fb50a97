"""The registry of file formats, with one row for each value of `format=`.

Reading, writing, detection and the command line all consult `FORMATS`. To add a format, write
its module and add a row. Detectors of equal priority are tried in the order of the rows.
"""

import re
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from graph_accessor.io.format_types import (
    ArrayFormat,
    Format,
    GraphWriter,
    Priority,
    TableFormat,
    TableLayout,
    TextFormat,
)
from graph_accessor.io.graph_formats import (
    arrows,
    bif,
    cytoscape,
    dagitty,
    dot,
    gml,
    graphml,
    hugin,
    json_graphs,
    lavaan,
    matrix_market,
    mermaid,
    modelstring,
    netcdf,
    npy,
    sif,
    tetrad,
    tetrad_knowledge,
    xdsl,
    xmlbif,
)
from graph_accessor.io.tabular import adjacency_table, csv_writer, dream, edge_table, excel, parquet
from graph_accessor.io.tabular.delimited import DelimitedTable
from graph_accessor.io.tabular.output_tables import build_matrix_frame
from graph_accessor.io.text import write_lines
from graph_accessor.labeled.edge_weights import graph_to_edge_table
from graph_accessor.labeled.graph import Graph, LabeledGraph
from graph_accessor.labeled.parse_edge_table import normalize_dims
from graph_accessor.utils.errors import GraphError

_OPTIONAL_NAME = r'\s*+(?:"[^"]*"|[\w.-]+)?\s*+'
_XML_PROLOG = r"(?:\s|<\?.*?\?>|<!--.*?-->)*+<(?:!DOCTYPE\s+)?"


def _has_prefix(pattern: str, text: str) -> bool:
    """Return whether `pattern` matches `text` after any leading whitespace and comments."""
    return bool(re.match(rf"(?:\s|{dot.COMMENT_PATTERN})*+(?:{pattern})", text, re.I | re.S | re.M))


def _match_prefix(pattern: str) -> dict[Priority, Callable[[str], bool]]:
    """Return the `text_detectors` of a format whose text starts with `pattern`."""
    return {Priority.NORMAL: partial(_has_prefix, pattern)}


def _match_signature(*signatures: bytes) -> Callable[[bytes], bool]:
    """Return the `binary_detector` of a format whose files start with one of `signatures`."""
    return lambda data: data.startswith(signatures)


def _detect_tetrad_graph(text: str) -> bool:
    """Return whether `text` has Tetrad's node heading. Raise for a Tetrad knowledge file."""
    if _has_prefix(tetrad_knowledge.FIRST_LINE_PATTERN, text):
        raise GraphError(
            "the text is Tetrad background knowledge, which requires and forbids edges but is not "
            "a graph. Read it with ga.Knowledge.read."
        )
    return tetrad.has_node_heading(text)


def _build_line_writer(
    generate_lines: Callable[[LabeledGraph, Graph | None], Iterable[str]],
) -> GraphWriter:
    """Return a writer that saves the lines of `generate_lines(graph, weights)`."""
    return lambda graph, weights, path: write_lines(generate_lines(graph, weights), path)


def _write_matrix_layout(
    graph: LabeledGraph,
    _weights: Graph | None,
    convention: str | None,
    table_format: TableFormat,
    path: Path,
) -> None:
    table_format.matrix_writer(build_matrix_frame(graph, convention or "row-to-column"), path)


def _write_edge_layout(
    graph: LabeledGraph,
    weights: Graph | None,
    _convention: str | None,
    table_format: TableFormat,
    path: Path,
) -> None:
    table = graph_to_edge_table(graph, weights, include_isolated=True)
    table_format.edge_writer(table, graph, path)


_ROWS = (
    TableLayout(
        name="matrix",
        reader=lambda table, options, _: adjacency_table.read_adjacency_table(table, options),
        writer=_write_matrix_layout,
        supports_convention=True,
        supports_weights=False,
    ),
    TableLayout(
        name="edges",
        reader=lambda table, options, _: edge_table.read_edge_table(
            table, normalize_dims(options.dims), options.columns
        ),
        writer=_write_edge_layout,
    ),
    TableLayout(
        name="pairs",
        reader=lambda table, options, _: edge_table.read_pairs_table(table, options.columns),
    ),
    TableLayout(
        name="dream",
        reader=lambda table, options, is_explicit: dream.read_dream_table(
            table, options, is_explicit=is_explicit
        ),
    ),
    TableLayout(
        name="tigramite",
        reader=lambda table, options, _: edge_table.read_tigramite_table(table, options.values),
    ),
    TableFormat(
        name="csv",
        suffixes=(".csv",),
        suffix_priority=Priority.NORMAL,
        reader=DelimitedTable.from_source,
        matrix_writer=csv_writer.write_csv_matrix,
        edge_writer=csv_writer.write_csv_edges,
    ),
    TableFormat(
        name="tsv",
        suffixes=(".tsv", ".tab"),
        suffix_priority=Priority.NORMAL,
        reader=partial(DelimitedTable.from_source, separator="\t"),
        matrix_writer=partial(csv_writer.write_csv_matrix, separator="\t"),
        edge_writer=partial(csv_writer.write_csv_edges, separator="\t"),
    ),
    # Precedes Excel: both are zip archives, and this detector checks their uncompressed size.
    ArrayFormat(
        name="numpy",
        binary_detector=npy.is_numpy_file,
        reader=lambda data, _, options: npy.read_numpy(data, options.convention),
    ),
    TableFormat(
        name="excel",
        suffixes=(".xlsx",),
        # The second signature is that of .xls, so that it is not mistaken for text.
        binary_detector=_match_signature(b"PK\3\4", b"\xd0\xcf\x11\xe0"),
        reader=excel.read_excel,
        matrix_writer=excel.write_excel_matrix,
        edge_writer=excel.write_excel_edges,
    ),
    TableFormat(
        name="parquet",
        suffixes=(".parquet", ".pq"),
        binary_detector=_match_signature(b"PAR1"),
        reader=parquet.read_parquet,
        matrix_writer=parquet.write_parquet_matrix,
        edge_writer=parquet.write_parquet_edges,
    ),
    ArrayFormat(
        name="netcdf",
        suffixes=(".nc",),
        binary_detector=_match_signature(b"CDF\1", b"CDF\2", b"\x89HDF"),
        reader=lambda _data, path, _options: netcdf.read_netcdf(path),
        writer=lambda graph, _, path: netcdf.write_netcdf(graph, path),
        supports_weights=False,
    ),
    TextFormat(
        name="tetrad",
        suffixes=(".txt",),
        # A .txt file may hold any format.
        suffix_priority=None,
        text_detectors={Priority.HIGH: _detect_tetrad_graph, Priority.LOW: tetrad.starts_with_edge},
        reader=tetrad.read_tetrad,
        writer=_build_line_writer(tetrad.generate_tetrad_lines),
    ),
    TextFormat(
        name="dagitty",
        suffixes=(".dagitty",),
        # dagitty also accepts DOT's keywords 'graph' and 'digraph'.
        suffix_priority=Priority.NORMAL,
        text_detectors=_match_prefix(rf"(?:strict\s+)?(?:dag|pdag|mag|pag)\b{_OPTIONAL_NAME}\{{"),
        reader=dagitty.read_dagitty,
        writer=_build_line_writer(dagitty.generate_dagitty_lines),
    ),
    TextFormat(
        name="dot",
        suffixes=(".dot", ".gv"),
        text_detectors=_match_prefix(rf"(?:strict\s+)?(?:di)?graph\b{_OPTIONAL_NAME}\{{"),
        reader=dot.read_dot,
        writer=_build_line_writer(dot.generate_dot_lines),
    ),
    TextFormat(
        name="gml",
        suffixes=(".gml",),
        text_detectors=_match_prefix(r"(?:(?:Creator|Version)\s[^\n]*\n\s*)*graph\s*\["),
        reader=gml.read_gml,
        writer=gml.write_gml,
    ),
    TextFormat(
        name="xmlbif",
        suffixes=(".xmlbif",),
        text_detectors=_match_prefix(rf"{_XML_PROLOG}BIF\b"),
        reader=xmlbif.read_xmlbif,
    ),
    TextFormat(
        name="xdsl",
        suffixes=(".xdsl",),
        text_detectors=_match_prefix(rf"{_XML_PROLOG}smile\b"),
        reader=xdsl.read_xdsl,
    ),
    # Follows the other XML formats, because its detector matches any XML prolog.
    TextFormat(
        name="graphml",
        suffixes=(".graphml",),
        text_detectors=_match_prefix(r"<(?:\?xml|graphml|!--|!DOCTYPE)"),
        reader=graphml.read_graphml,
        writer=graphml.write_graphml,
    ),
    TextFormat(
        name="sif",
        suffixes=(".sif",),
        # SIF has no keywords, so its first line may resemble any other format.
        suffix_priority=Priority.HIGH,
        reader=sif.read_sif,
        writer=_build_line_writer(sif.generate_sif_lines),
    ),
    TextFormat(
        name="bif",
        suffixes=(".bif",),
        text_detectors=_match_prefix(rf"(?:network|variable)\b{_OPTIONAL_NAME}\{{"),
        reader=bif.read_bif,
    ),
    TextFormat(
        name="mtx",
        suffixes=(".mtx",),
        text_detectors=_match_prefix(r"%%MatrixMarket\b"),
        reader=matrix_market.read_matrix_market,
    ),
    TextFormat(
        name="hugin",
        suffixes=(".net",),
        text_detectors=_match_prefix(r"(?:\s|%[^\n]*)*+(?:net|(?:class|node)\s+\w+)\s*\{"),
        reader=hugin.read_hugin,
    ),
    TextFormat(
        name="json",
        text_detectors=_match_prefix(
            rf'(?:{json_graphs.OPENING_FENCE_PATTERN}\s*)?(?:\{{\s*"[^"]*"\s*:|\[\s*[{{["])'
        ),
        reader=json_graphs.read_json_graph,
    ),
    TextFormat(
        name="cytoscape",
        suffixes=(".cyjs", ".json"),
        reader=json_graphs.read_json_graph,
        writer=cytoscape.write_cytoscape,
    ),
    TextFormat(
        name="modelstring",
        text_detectors=_match_prefix(r'(?:\[1\] +)?"?\[[^][\n]+\]\s*\['),
        reader=modelstring.read_modelstring,
    ),
    TextFormat(
        name="mermaid",
        suffixes=(".mmd", ".mermaid"),
        text_detectors={Priority.NORMAL: mermaid.is_flowchart},
        reader=mermaid.read_mermaid,
        writer=_build_line_writer(mermaid.generate_mermaid_lines),
    ),
    # Precedes the arrows, because R's assignment operator is one.
    TextFormat(
        name="lavaan",
        suffixes=(".lav",),
        text_detectors={Priority.LOW: lavaan.is_model_syntax},
        reader=lavaan.read_lavaan,
    ),
    TextFormat(
        name="arrows",
        text_detectors={Priority.LOW: arrows.is_arrow_list},
        reader=arrows.read_arrows,
    ),
)
FORMATS: frozendict[str, Format] = frozendict({row.name: row for row in _ROWS})


def select_formats[T: Format](row_type: type[T]) -> dict[str, T]:
    """Return the rows of type `row_type` by name, in registry order."""
    return {name: row for name, row in FORMATS.items() if isinstance(row, row_type)}


def list_writable_formats() -> list[str]:
    """Return the names of the formats that `.causal.write` accepts."""
    return [name for name, row in FORMATS.items() if row.is_writable]


def get_suffix_format(suffix: str) -> Format | None:
    """Return the format that has the file name suffix `suffix`, ignoring case."""
    return next((row for row in FORMATS.values() if suffix.lower() in row.suffixes), None)
