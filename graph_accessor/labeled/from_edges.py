"""`ga.from_edges`: convert an edge table to an adjacency matrix or a stack."""

from collections.abc import Hashable, Iterable

import pandas as pd

from graph_accessor.core import marks
from graph_accessor.core.options import TwoWay, Values
from graph_accessor.labeled.edge_schema import ColumnRoles
from graph_accessor.labeled.graph import Graph, LabeledGraph
from graph_accessor.labeled.parse_edge_table import StackDimsOption, parse_edge_table
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.tables import convert_foreign_table, is_foreign_table
from graph_accessor.utils.validation import check_option, get_literal_values

# Indexed by mark code: the marks other than feedback that numbers cannot express.
_OVERRIDES_WEIGHTS = marks.REQUIRES_MARK_STRING & ~marks.build_mark_mask("<=>")


def check_edge_options(two_way: TwoWay | None, values: Values) -> None:
    """Validate the two options that `ga.from_edges`, `ga.graph` and `ga.read` share."""
    check_option("two_way", two_way, (None, *get_literal_values(TwoWay)))
    check_option("values", values, get_literal_values(Values))


def edge_list_to_matrix(
    graph: LabeledGraph, values: Values, two_way: TwoWay | None
) -> LabeledGraph:
    """Convert an edge table to matrices, given the user's `values` and `two_way`.

    Marks take precedence over weights. The exception is a graph whose only such mark is feedback
    that was inferred from the table rather than requested with `two_way`: it keeps its weights.
    """
    batch = graph.stored_batch
    if batch is None:
        return graph
    is_feedback_inferred = batch.two_way == "feedback" and two_way is None
    prefer_weights = (
        is_feedback_inferred
        and not batch.has_explicit_scores.all()
        and not _OVERRIDES_WEIGHTS.take(batch.edges.mark).any()
    )
    return graph.to_matrix_form(values, prefer_weights=prefer_weights)


def from_edges(
    table: pd.DataFrame,
    *,
    nodes: Iterable[Hashable] | None = None,
    dims: StackDimsOption = None,
    columns: ColumnRoles = None,
    weight: Hashable | None = None,
    two_way: TwoWay | None = None,
    values: Values = "mark",
) -> Graph:
    """Convert a table with one row for each edge to an adjacency matrix or a stack.

    This is the inverse of `.causal.edges()`. A row with the weight 0 and no mark is not an edge, a
    pair without an edge score is NaN, and a row without an effect only names a node.

    Parameters
    ----------
    table : DataFrame of pandas or polars, or Arrow table
        The edges. The columns are `cause` and `effect` (or source and target, TF and target and
        similar pairs, in any letter case), and optionally `mark`, `sign`, `lag` and one of
        `weight`, `score` and `p_value`. A column that holds only marks, or only + and -, has that
        role under any header.
    nodes : iterable of labels, default None
        All nodes in the order of the result, including isolated ones. By default, the nodes of
        `table` in order of appearance.
    dims : str, iterable or dict, default None
        The columns that identify the graph of each row. They become the stack dims. A graph without
        edges has no rows, so pass a dict such as ``{"algorithm": None, "run": range(100)}`` to list
        all labels of a dim. The key "lag" lists all lags. The outer levels of a MultiIndex are
        stack dims too.
    columns : dict or sequence, default None
        The header of each role that has an unrecognized one, as in
        ``{"cause": "TF", "score": "MI"}``, with a list of columns to skip under "ignore".
        Alternatively a role, or None, for each column.
    weight : label, default None
        Short for ``columns={"weight": weight}``. A column whose header denotes p-values holds
        those instead.
    two_way : {"undirected", "feedback"}, default None
        The meaning of a pair that is listed in both directions. By default it is feedback in a
        table with signs or with headers of regulators, such as TF and target. Otherwise it is
        undirected, or an error if both rows have the mark ``-->``.
    values : {"mark", "weight"}, default "mark"
        What the entries hold if the table has both weights and marks that numbers cannot express,
        since an entry cannot hold both.

    Returns
    -------
    DataFrame or DataArray
        A square DataFrame with causes as rows and effects as columns. With `dims` or lags, a
        DataArray over those dims, "cause", "effect" and "lag" if there are lags. For p-values, the
        index of the DataFrame, or the DataArray, is named "p_value".

    Raises
    ------
    GraphError
        If the endpoint columns cannot be identified, another column might need a role, a row is
        invalid, or two rows contradict each other. The message names the column or the rows.

    Examples
    --------
    >>> table = pd.DataFrame({"run": [0, 1], "cause": ["x", "y"], "effect": ["y", "x"]})
    >>> ga.from_edges(table, dims="run").shape
    (2, 2, 2)
    """
    check_edge_options(two_way, values)
    if is_foreign_table(table):
        table = convert_foreign_table(table, "table")
    if not isinstance(table, pd.DataFrame):
        raise GraphError(
            f"ga.from_edges takes a DataFrame, not a {type(table).__name__}. "
            "For a list of pairs use ga.graph, and for a file ga.read."
        )
    graph = parse_edge_table(
        table, nodes=nodes, dims=dims, columns=columns, weight=weight, two_way=two_way
    )
    return edge_list_to_matrix(graph, values, two_way).to_container()
