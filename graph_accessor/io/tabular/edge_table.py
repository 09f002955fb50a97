"""Read a table with one row for each edge: with a header, without one, or in tigramite's layout.

These readers locate the label columns and handle what is specific to files, such as totals and row
numbers. `labeled.parse_edge_table` interprets the values afterward.
"""

import re
import unicodedata
from collections.abc import Collection, Hashable, Mapping

import pandas as pd

from graph_accessor.core.options import Values
from graph_accessor.io.parsed_edges import ParsedEdgeList
from graph_accessor.io.tabular.delimited import DelimitedTable
from graph_accessor.io.tabular.header_detection import has_endpoint_columns
from graph_accessor.io.tabular.totals import drop_edge_table_totals
from graph_accessor.labeled import labels
from graph_accessor.labeled.edge_schema import (
    ColumnRoles,
    infer_role_from_header,
    is_sign_column,
    resolve_column_roles,
    resolve_endpoint_columns,
)
from graph_accessor.utils.errors import GraphError, emit_warning
from graph_accessor.utils.messages import format_labels

# A program writes a large ranking, so only its first rows are checked for mistyped labels.
_MAX_CHECKED_RANKING_ROWS = 1000
# Shorter labels, such as x and X, differ by case on purpose.
_MIN_CHECKED_LABEL_LENGTH = 3
# Integers without leading zeros that fit into int64.
_CANONICAL_INTEGER = re.compile(r"-?[1-9]\d{0,17}|0")
_DECIMAL_NUMBER = re.compile(r"-?\d+(\.\d+)?(e[-+]\d+)?")
_ROLE_BY_TIGRAMITE_HEADER = {
    "variable i": "cause",
    "variable j": "effect",
    "time lag of i": "lag",
    "link type i --- j": "mark",
}


def read_edge_table(
    table: DelimitedTable, dims: Collection[Hashable], columns: ColumnRoles
) -> ParsedEdgeList:
    """Return the edges of a table with a header. `dims` and `columns` are those of `ga.read`."""
    header = table.header
    column_names = [name for name in header if name]
    header_by_role = resolve_column_roles(columns, None, column_names)
    endpoint_columns = _find_endpoint_columns(header, header_by_role)
    dim_columns = [i for i, name in enumerate(header) if name in dims and name != "lag"]
    mark_columns = [
        i
        for i, name in enumerate(header)
        if name and (name == header_by_role.get("mark") or infer_role_from_header(name) == "mark")
    ]
    frame = table.read_frame(
        {*endpoint_columns, *dim_columns, *mark_columns},
        min_field_count=max(endpoint_columns, default=0) + 1,
        is_ranking=not dim_columns and _is_ranking(column_names, header_by_role),
    )
    if endpoint_columns:
        _check_no_repeated_header(frame, header, cause_column=endpoint_columns[0])
        _warn_of_case_collision(frame, endpoint_columns)
        frame = drop_edge_table_totals(frame, endpoint_columns)
    for i in dim_columns:
        frame[i] = _parse_dim_labels(frame[i])
    unnamed_columns = [i for i, name in enumerate(header) if not name]
    for i in unnamed_columns:
        if frame[i].notna().any() and not (i == 0 and _is_row_number_column(frame[i], header[i])):
            raise GraphError(
                f"line {frame[i].first_valid_index()} has a cell in column {i + 1}, but the header "
                f"on line {table.header_line} has only {format_labels(column_names)}. Name every "
                "column."
            )
    frame = frame.drop(columns=unnamed_columns).set_axis(column_names, axis=1)
    return ParsedEdgeList(frame, two_way=None)


def _is_ranking(column_names: list[Hashable], header_by_role: Mapping[str, Hashable]) -> bool:
    """Return whether the columns give each edge a score and no other value.

    `header_by_role` has the roles that the user assigned. The others are inferred from the names.
    """
    inferred_roles = {
        infer_role_from_header(name) for name in column_names if name not in header_by_role.values()
    }
    if "score" in header_by_role:
        # An explicit score takes precedence over a column that is named as a weight.
        inferred_roles.discard("weight")
    return {*header_by_role, *inferred_roles} - {"cause", "effect", "ignore", None} == {"score"}


def _find_endpoint_columns(
    header: list[Hashable], header_by_role: Mapping[str, Hashable]
) -> list[int]:
    """Return the indices of the cause and effect columns.

    Return an empty list if there are none, for which `parse_edge_table` raises later.
    """
    unassigned_names = [name for name in header if name not in header_by_role.values()]
    try:
        endpoint_headers = resolve_endpoint_columns(unassigned_names, header_by_role, header)
        resolved = {**header_by_role, **endpoint_headers}
        return [header.index(resolved["cause"]), header.index(resolved["effect"])]
    except ValueError:
        return []


def _is_row_number_column(column: pd.Series, name: str | None) -> bool:
    """Return whether an unnamed first column is the index that pandas and R write."""
    if column.dtype.kind not in "iuf":
        return False
    # Under a header that lacks one field (`name` is None), the column could also hold the causes.
    return name == "" or column.tolist() == list(range(1, len(column) + 1))


def _check_no_repeated_header(frame: pd.DataFrame, header: list[str], cause_column: int) -> None:
    """Raise if a row equals `header`, as it does in concatenated files."""
    # A repeated header would have made every named column non-numeric.
    if any(name and dtype.kind in "iuf" for name, dtype in zip(header, frame.dtypes, strict=True)):
        return
    candidate_rows = frame[frame[cause_column] == header[cause_column]]
    for line_number, row in candidate_rows.iterrows():
        if all(field == name for field, name in zip(row, header, strict=True) if name):
            raise GraphError(
                f"line {line_number} repeats the header. Remove it; if several graphs were "
                "concatenated, add a column that identifies the graph and name it in dims=."
            )


def _normalize_label(label: str) -> str:
    return unicodedata.normalize("NFKC", label).casefold().rstrip(".")


def _list_checked_labels(column: pd.Series) -> list[str]:
    """Return the labels of a categorical column, or the first labels of a large ranking."""
    if column.dtype == "category":
        return list(column.dtype.categories.tolist())
    return list(column.head(_MAX_CHECKED_RANKING_ROWS).dropna().tolist())


def _warn_of_case_collision(frame: pd.DataFrame, endpoint_columns: list[int]) -> None:
    """Warn of a likely typo in a label, which an edge table cannot check against a node list."""
    all_labels = [label for i in endpoint_columns for label in _list_checked_labels(frame[i])]
    nodes = pd.Index(all_labels).unique()
    long_labels = [label for label in nodes.tolist() if len(label) >= _MIN_CHECKED_LABEL_LENGTH]
    if collision := labels.find_case_collision(pd.Index(long_labels), nodes, _normalize_label):
        label, other_label = collision
        line_number = frame[endpoint_columns].eq(label).any(axis=1).idxmax()
        emit_warning(
            f"{label!r} on line {line_number} and {other_label!r} are read as two nodes. If they "
            "are the same node, use one spelling."
        )


def _parse_dim_labels(column: pd.Series) -> pd.Series:
    """Convert the categories of a stack dim to integers, floats or booleans, if all of them are.

    They must be spelled as Python formats them, so that '01' remains text.
    """
    texts = column.cat.categories.tolist()
    if all(map(_CANONICAL_INTEGER.fullmatch, texts)):
        return column.cat.rename_categories(int)
    if all(map(_DECIMAL_NUMBER.fullmatch, texts)):
        numbers = list(map(float, texts))
        is_canonical = all(
            text in (repr(number), f"{number:.0f}")
            for text, number in zip(texts, numbers, strict=True)
        )
        if is_canonical and len(set(numbers)) == len(texts):
            return column.cat.rename_categories(numbers)
    if set(texts) <= {"True", "False"}:
        return column.cat.rename_categories(lambda text: text == "True")
    return column


def is_headerless(table: DelimitedTable, columns: ColumnRoles) -> bool:
    """Return whether `columns`, the argument of `ga.read`, implies that the first row is an edge.

    A dict does if it has a column index. A list does unless that row is a known header.
    """
    if isinstance(columns, Mapping):
        return any(isinstance(name, int) for name in columns.values())
    return columns is not None and not has_endpoint_columns(table.header)


def read_headerless_edges(table: DelimitedTable, columns: ColumnRoles) -> ParsedEdgeList:
    """Return all rows as edges, with integer column names. Columns 0 and 1 default to endpoints."""
    if has_endpoint_columns(table.header):
        raise GraphError(f"line {table.header_line} is a header, so omit format=.")
    table = table.to_headerless_table()
    column_count = len(table.header)
    default_roles = {"cause": 0, "effect": 1}
    index_by_role = default_roles | resolve_column_roles(columns, None, range(column_count))
    if column_count < 2 or (columns is None and column_count > 3):
        raise GraphError(
            f"the table that starts on line {table.header_line} has {column_count} columns. "
            "Without a header, they must be cause, effect and optionally a weight or a mark. "
            "Name any others, as in columns=['cause', 'effect', 'lag', 'weight']."
        )
    endpoint_columns = [
        i for i in range(column_count) if i in (index_by_role["cause"], index_by_role["effect"])
    ]
    frame = table.read_frame(
        endpoint_columns,
        min_field_count=max(endpoint_columns, default=0) + 1,
        is_ranking=_is_ranking([], index_by_role),
    )
    if len(endpoint_columns) == 2:
        _warn_of_case_collision(frame, endpoint_columns)
        frame = drop_edge_table_totals(frame, endpoint_columns)
    return ParsedEdgeList(frame, two_way=None, column_roles=default_roles)


def read_pairs_table(table: DelimitedTable, columns: ColumnRoles) -> ParsedEdgeList:
    """Return the edges of a table without a header, inferring the role of a third column."""
    parsed = read_headerless_edges(table, columns)
    if columns is not None or 2 not in parsed.edges:
        return parsed
    role = _infer_third_column_role(parsed.edges[2].dropna())
    return parsed._replace(column_roles={**parsed.column_roles, role: 2})


def _infer_third_column_role(values: pd.Series) -> str:
    """Return "weight", "sign" or "mark" for the non-missing `values`. Raise if they may be lags."""
    if values.dtype.kind not in "iufb":
        unique_values = values.unique()
        if any(isinstance(value, float) for value in unique_values):
            return "weight"
        return "sign" if is_sign_column(unique_values) else "mark"
    if values.dtype.kind != "b":
        is_valid_lag = values.mod(1).eq(0) & values.ge(0)
        if is_valid_lag.all() and values.ne(1).any():
            raise GraphError(
                f"the third column has only integers ({format_labels(values.unique(), 3)}), which "
                "may be lags or weights. Pass columns=['cause', 'effect', 'lag'], or use 'weight' "
                "or 'score' as the last role."
            )
    return "weight"


def is_tigramite_table(table: DelimitedTable) -> bool:
    """Return whether the header is that of `tigramite.plotting.write_csv`."""
    return set(_ROLE_BY_TIGRAMITE_HEADER) <= set(map(labels.normalize_name, table.header))


def read_tigramite_table(table: DelimitedTable, values: Values) -> ParsedEdgeList:
    """Return the links that `tigramite.plotting.write_csv` saved.

    Their values are test statistics, so they are read as weights only if `values` is "weight".
    """
    if not is_tigramite_table(table):
        raise GraphError(
            f"line {table.header_line} must have tigramite's columns "
            f"{format_labels(_ROLE_BY_TIGRAMITE_HEADER)}."
        )
    role_by_name = dict(_ROLE_BY_TIGRAMITE_HEADER)
    if values == "weight":
        role_by_name["link value"] = "weight"
    column_names = list(dict.fromkeys(name for name in table.header if name))
    header_by_role = {}
    for name in column_names:
        if role := role_by_name.get(labels.normalize_name(name)):
            header_by_role[role] = name
    text_columns = [
        table.header.index(header_by_role[role]) for role in ("cause", "effect", "mark")
    ]
    frame = table.read_frame(text_columns).set_axis(table.header, axis=1)[column_names]
    is_incomplete = frame[list(header_by_role.values())].isna().any(axis=1)
    if is_incomplete.any():
        raise GraphError(
            f"line {is_incomplete.idxmax()} is an incomplete link. Complete it, or remove it."
        )
    return ParsedEdgeList(
        frame, two_way=None, column_roles=header_by_role, ignored_columns=column_names
    )
