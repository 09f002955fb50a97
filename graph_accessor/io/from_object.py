"""`ga.graph`: convert an object in memory to a graph."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import replace
from numbers import Real
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from graph_accessor.core.options import TwoWay, Values
from graph_accessor.io.declarations import resolve_ancestral_graph
from graph_accessor.io.detect import detect_text_format
from graph_accessor.io.from_matrix import build_graph_from_matrix
from graph_accessor.io.graph_formats.containers import parse_container
from graph_accessor.io.interop.containers import (
    convert_foreign_container,
    is_edge_collection,
    is_edge_view,
)
from graph_accessor.io.interop.conventions import get_convention
from graph_accessor.io.interop.external_results import (
    ExternalMatrix,
    find_external_matrix,
    is_tigramite_links,
    resolve_result_labels,
    unwrap_result,
)
from graph_accessor.io.interop.graph_objects import parse_graph_object
from graph_accessor.io.interop.lag_suffixes import (
    LAG_SUFFIX_CONVENTIONS,
    parse_lag_suffixes,
    split_read_options,
)
from graph_accessor.io.options import AncestralKind, ReadOptions
from graph_accessor.io.parsed_edges import ParsedEdgeList
from graph_accessor.io.rectangular_matrices import edges_to_rectangular_matrix
from graph_accessor.labeled import labels
from graph_accessor.labeled.edge_schema import ColumnRoles, is_edge_table
from graph_accessor.labeled.from_edges import edge_list_to_matrix
from graph_accessor.labeled.graph import Graph, LabeledGraph
from graph_accessor.labeled.parse_matrix import parse_graph
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_value


def graph(
    obj: Any,
    *,
    nodes: Iterable[Hashable] | None = None,
    convention: str | None = None,
    columns: ColumnRoles = None,
    weight: Hashable | None = None,
    two_way: TwoWay | None = None,
    values: Values = "mark",
    kind: AncestralKind | None = None,
) -> Graph:
    """Convert a matrix, a networkx graph, a list of edges, text or a tool's result to a graph.

    Parameters
    ----------
    obj : object
        One of the following:

        - an adjacency matrix: a DataFrame, DataArray, sparse matrix, nested list, or array of
          NumPy, torch or JAX;
        - an array or a list of such unlabeled matrices, such as posterior samples, which gives a
          stack over the dim "run";
        - an edge table of pandas, polars or Arrow;
        - a list, tuple, set, iterator, dict view or networkx edge view of ``(cause, effect)``,
          ``(cause, effect, weight)`` or ``(cause, effect, mark)``;
        - a list of dicts that are the rows of an edge table, a dict with "nodes" and "edges", or a
          dict from each node to a list of its children (not its parents);
        - a graph of networkx, igraph, rustworkx or pyAgrum;
        - a result of causal-learn, lingam, gCastle, pgmpy, CADIMULC or statsmodels' VAR, or
          tigramite's dict of results or of true links, none of which needs `convention`;
        - a string such as ``"a -> b"``, or one in dagitty's syntax, DOT, Mermaid, lavaan's syntax
          or another text format of `ga.read` that can be detected from its first words.
    nodes : iterable of hashable or dict, optional
        The labels of an unlabeled matrix or result, or those that replace causal-learn's X1, X2,
        ... For an input with labels, all nodes in the order of the result, including isolated ones.
        A rectangular array takes ``{"cause": [...], "effect": [...]}``.
    convention : str, optional
        How a matrix encodes edges. It is required for a matrix without labels, and defaults to
        "row-to-column" otherwise. The other values are "column-to-row" and the tool that wrote the
        matrix: "cadimulc", "lingam", "parce-lingam", "causal-learn", "gcastle", "bnlearn",
        "pcalg-cpdag", "pcalg-pag" or "gadjid". "tigramite", "varlingam" and "statsmodels" (the
        `coefs` of a VAR, which start at lag 1) describe arrays with lags, "dynotears" any graph
        with labels such as 'x_lag1', and "tetrad" one with labels such as 'X:1'.
    columns : dict or list, optional
        The roles of the columns of an edge table, or of the edge attributes of a networkx graph,
        as in `ga.from_edges`.
    weight : hashable, optional
        The column or edge attribute that holds the weights.
    two_way : {"undirected", "feedback"}, optional
        The meaning of a pair with an edge in both directions. By default it is feedback in a
        networkx DiGraph and in text, and undirected in a square matrix or a list of pairs.
    values : {"mark", "weight"}, default "mark"
        What the matrix holds if the graph has both marks and weights, since an entry cannot hold
        both. For a gCastle learner, "weight" selects its `weight_causal_matrix`.
    kind : {"pag", "marks"}, optional
        How to read a maximal ancestral graph (MAG), or a partial ancestral graph (PAG) without
        circles, in which a directed edge may be confounded. "pag" converts it to its PAG. "marks"
        keeps its marks, which are valid for comparing edges but not for causal effects.

    Returns
    -------
    DataFrame or DataArray
        The adjacency matrix, in which ``.loc[a, b]`` describes the edge from a to b. It is a
        DataArray for a graph with lags, a stack or a DataArray. An empty list gives a graph
        without edges on `nodes`.

    Raises
    ------
    GraphError
        If `obj` has an unsupported type or is not a valid graph, if an unlabeled matrix lacks
        `convention`, or if an option does not apply to `obj`.

    See Also
    --------
    read : Read a graph from a file.
    from_edges : Convert an edge table to a graph or a stack of graphs.

    Examples
    --------
    >>> ga.graph(np.array([[0, 0], [0.8, 0]]), nodes=["x", "y"], convention="lingam")
         x    y
    x  0.0  0.8
    y  0.0  0.0
    >>> ga.graph([("smoke", "tar"), ("tar", "cancer")]).causal.directed_pairs()
    [('smoke', 'tar'), ('tar', 'cancer')]
    """
    options = ReadOptions(
        nodes=nodes,
        convention=convention,
        columns=columns,
        weight=weight,
        two_way=two_way,
        values=values,
        kind=kind,
    )
    return to_output_matrix(extract_graph(obj, options), options)


def extract_graph(obj: Any, options: ReadOptions) -> Graph | LabeledGraph:
    """Return the graph in `obj`, which is an argument of `graph` or the result of a file reader.

    A list of edges gives a `LabeledGraph` that is stored as such, so no matrix is allocated.
    """
    if isinstance(obj, str | PurePath):
        obj = _parse_graph_text(obj)
    convention = options.convention
    if convention is None and isinstance(obj, ParsedEdgeList):
        convention = obj.default_convention
    if convention is not None and convention in LAG_SUFFIX_CONVENTIONS:
        unrolled_options, lagged_options = split_read_options(options, convention)
        unrolled_graph = parse_graph(extract_graph(obj, unrolled_options))
        return parse_lag_suffixes(unrolled_graph, convention, lagged_options)
    if isinstance(options.nodes, Iterator):
        options = replace(options, nodes=list(options.nodes))
    obj = unwrap_result(convert_foreign_container(obj))
    result: Graph | LabeledGraph
    if (external := find_external_matrix(obj, options.values)) is not None:
        options.check_matrix_options()
        result = _build_graph_from_external(external, options)
        is_ancestral = external.is_ancestral
    elif (parsed := _parse_edge_list(obj, options)) is not None:
        result = parsed.build_graph(options)
        if parsed.candidate_axes:
            result = edges_to_rectangular_matrix(result, *parsed.candidate_axes)
        is_ancestral = parsed.is_ancestral
    else:
        options.check_matrix_options()
        result = build_graph_from_matrix(
            obj, options.nodes, options.convention, options.two_way, options.values
        )
        is_ancestral = False
    if options.kind == "pag" or is_ancestral:
        return resolve_ancestral_graph(parse_graph(result), options.kind)
    return result


def to_output_matrix(extracted_graph: Graph | LabeledGraph, options: ReadOptions) -> Graph:
    """Return a result of `extract_graph` as a DataFrame or DataArray."""
    if isinstance(extracted_graph, LabeledGraph):
        return edge_list_to_matrix(extracted_graph, options.values, options.two_way).to_container()
    return extracted_graph


def is_external_result(obj: Mapping[Any, Any]) -> bool:
    """Return whether `obj` is one result of a tool such as GES, rather than a dict of graphs."""
    if is_edge_view(obj):
        return True
    if is_tigramite_links(obj):
        # Without a lag or a coefficient, the values may be lists of pairs under integer names.
        return any(
            link[1] or isinstance(link[0], tuple) for links in obj.values() for link in links
        )
    return unwrap_result(obj) is not obj or find_external_matrix(obj, "mark") is not None


def to_labeled_graph(obj: Any, display_name: str) -> LabeledGraph:
    """Parse any object that `graph` accepts without options, without building a matrix.

    `display_name` is the name of the graph in error messages.
    """
    if isinstance(obj, pd.DataFrame | xr.DataArray | LabeledGraph) or type(obj) is np.ndarray:
        return parse_graph(obj, display_name)
    # For a path, `parse_graph` raises an error that includes `display_name`.
    if isinstance(obj, PurePath) or (isinstance(obj, str) and not detect_text_format(obj)):
        return parse_graph(obj, display_name)
    return parse_graph(extract_graph(obj, ReadOptions()), display_name)


def _parse_graph_text(text: str | PurePath) -> Any:
    """Return the parsed edges or the matrix in `text`. Raise for a path or an unknown syntax."""
    text_format = detect_text_format(text) if isinstance(text, str) else None
    if text_format is None:
        raise GraphError(
            f"{str(text)[:60]!r} is not a graph in a text format, such as 'a -> b', dagitty, DOT, "
            "Mermaid or a model string. For a file, use ga.read."
        )
    return text_format.reader(str(text))


def _build_graph_from_external(external: ExternalMatrix, options: ReadOptions) -> Graph:
    """Return the graph of a tool's matrix, with `options.nodes` as its labels or its node order."""
    if options.convention not in (None, external.convention):
        raise GraphError(
            f"this result is always read with convention={external.convention!r}, not "
            f"{options.convention!r}. Omit it."
        )
    matrix_labels = external.node_labels
    node_order = None
    if options.nodes is not None:
        user_nodes = labels.validate_labels(options.nodes, "nodes=")
        matrix_labels, node_order = resolve_result_labels(external, user_nodes)
    result = build_graph_from_matrix(
        external.matrix,
        nodes=matrix_labels,
        convention=external.convention,
        two_way=options.two_way,
        values=options.values,
    )
    if node_order is None:
        return result
    return build_graph_from_matrix(result, nodes=node_order)


def _parse_edge_list(obj: Any, options: ReadOptions) -> ParsedEdgeList | None:
    """Return the edges of a graph object, an edge table or a list of pairs, or else None."""
    if isinstance(obj, ParsedEdgeList):
        return obj
    if (parsed := parse_graph_object(obj, options.nodes)) is not None:
        return parsed
    if isinstance(obj, pd.DataFrame):
        is_empty_list = obj.shape == (0, 0) and options.nodes is not None
        lists_edges = options.columns or is_empty_list or is_edge_table(obj)
        return ParsedEdgeList(obj, two_way=None) if lists_edges else None
    if (parsed_container := parse_container(obj)) is not None:
        return parsed_container
    if not _is_pair_list(obj, options.convention):
        return None
    if options.columns is not None or options.weight is not None:
        table = pd.DataFrame(list(obj), dtype=object)
        return ParsedEdgeList(table, two_way=None, column_roles={"cause": 0, "effect": 1})
    return ParsedEdgeList(_pairs_to_table(list(obj)), two_way=None)


def _is_pair_list(obj: Any, convention: str | None) -> bool:
    """Return whether `obj` is an iterable of edges, as opposed to a matrix of nested lists."""
    if not is_edge_collection(obj):
        return False
    if not isinstance(obj, list | tuple):
        return True
    if convention is not None and get_convention(convention).lag_axis is not None:
        return False
    if obj and all(map(_is_unlabeled_matrix, obj)):
        return False
    if not obj or not all(isinstance(row, list | tuple) and len(row) == len(obj) for row in obj):
        return True
    if convention is not None:
        return False
    # Both are square, but [[0, 1], [0, 0]] is a matrix and [(0, 1), (1, 2)] is a list of pairs.
    is_numeric = all(isinstance(entry, int | float) for row in obj for entry in row)
    return not (is_numeric and isinstance(obj[0], list))


def _is_unlabeled_matrix(item: Any) -> bool:
    """Return whether an `item` of a list is a NumPy matrix or a list of lists, so not an edge."""
    if type(item) is np.ndarray:
        return item.ndim == 2
    return isinstance(item, list) and bool(item) and all(isinstance(row, list) for row in item)


def _pairs_to_table(pairs: list[Any]) -> pd.DataFrame:
    """Return the edge table of `pairs`, each of which may have a weight or a mark as third item."""
    third_items = (pair[2] for pair in pairs if isinstance(pair, list | tuple) and len(pair) == 3)
    has_weights = any(isinstance(item, Real) and item not in (0, 1) for item in third_items)
    # Among weighted edges, a pair without a third item is an edge of unknown weight.
    default_value = "-->" if has_weights else 1
    rows: list[tuple[Any, ...]] = []
    for pair in pairs:
        has_valid_length = isinstance(pair, list | tuple) and len(pair) in (2, 3)
        if not has_valid_length or not all(isinstance(item, Hashable) for item in pair):
            raise GraphError(
                f"{format_value(pair)} is not a valid edge. Write (cause, effect), "
                "(cause, effect, weight) or (cause, effect, mark)."
            )
        value = pair[2] if len(pair) == 3 else default_value
        if isinstance(value, str):
            rows.append((pair[0], pair[1], value, None))
        else:
            rows.append((pair[0], pair[1], None, value))
    table = pd.DataFrame(rows, columns=["cause", "effect", "mark", "weight"], dtype=object)
    return table.rename_axis("edge")
