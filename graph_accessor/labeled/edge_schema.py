"""Infer the schema of an edge table: which column has which role.

The roles are `COLUMN_ROLES`. A column gets its role from `columns=` or `weight=`, else from a
recognized header, else from its values if they are all marks or all signs. Any other column is
ignored only if that cannot change the graph; otherwise it is an error that names the fix.
"""

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass
from typing import Any

import pandas as pd

from graph_accessor.core import marks
from graph_accessor.labeled import labels
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_labels, format_suggestion, format_value
from graph_accessor.utils.types import Array
from graph_accessor.utils.validation import check_option

# The `columns=` argument: the header of each role, or a role or None for each column.
type ColumnRoles = Mapping[str, Any] | Sequence[str | None] | None

COLUMN_ROLES = ("cause", "effect", "mark", "weight", "score", "p_value", "sign", "lag")
NUMERIC_ROLES = frozenset({"weight", "score", "p_value"})

# ---- Headers, as `labels.normalize_name` returns them

# The (cause, effect) headers of gene networks, in which a pair listed both ways is feedback.
REGULATOR_HEADERS = (
    ("tf", "target"),
    ("regulator", "target"),
    ("gene1", "gene2"),
    ("regulatorygene", "targetgene"),
    ("from.gene", "to.gene"),
)
ENDPOINT_HEADERS = (*REGULATOR_HEADERS, *labels.AXIS_NAMES, ("node1", "node2"))
_P_VALUE_HEADERS = frozenset(
    f"{letter}{suffix}"
    for letter in "pq"
    for suffix in ("", "val", "value", "_val", "_value", "-value", ".value", " value")
) | {"padj", "p_adj", "p_adjusted", "fdr"}
# These headers may also denote probabilities, so an explicit role or a matrix overrides them.
_ONE_LETTER_P_VALUE_HEADERS = frozenset({"p", "q"})
_HEADERS_BY_ROLE = frozendict(
    mark=frozenset({"mark"}),
    weight=frozenset({"weight"}),
    score=frozenset({"score", "importance", "edgeweight", "im"}) | _P_VALUE_HEADERS,
    sign=frozenset({"sign"}),
    lag=frozenset({"lag", "time_lag"}),
)
_COMMENT_HEADERS = frozenset(
    {"comment", "comments", "description", "note", "notes", "reference", "references"}
)
_ROW_ID_HEADERS = frozenset({"id", "unnamed: 0"})
# Under these headers, even a constant value may mean that the edges are not directed ones.
_EDGE_TYPE_HEADERS = frozenset(
    {"type", "edge_type", "kind", "direction", "orientation", "interaction"}
)

# ---- Values, as `normalize_field` returns them

_DIRECTED_EDGE_TYPES = frozenset({"causal", "causes", "regulates", "regulation", "forward", "edge"})
MISSING_RUN_MARK = "missing"
# Two codes outside the range of `core.marks`.
UNKNOWN_MARK_CODE = 254
MISSING_RUN_CODE = 255
# Other tools' notations. A column of them would otherwise be ignored, and all its edges directed.
_MARK_BY_SYNONYM = {
    "->": "-->",
    "→": "-->",
    "directed": "-->",
    "<-": "<--",
    "←": "<--",
    "--": "---",
    "undirected": "---",
    "↔": "<->",
    "bidirected": "<->",
    "@->": "o->",
    "<-@": "<-o",
    "@-@": "o-o",
    "--@": "--o",
    "@--": "o--",
}
_MARK_CODE_BY_TEXT = {
    **marks.CODE_BY_STRING,
    **{synonym: marks.CODE_BY_STRING[mark] for synonym, mark in _MARK_BY_SYNONYM.items()},
    MISSING_RUN_MARK: MISSING_RUN_CODE,
}
SIGN_BY_TEXT = frozendict(
    dict.fromkeys(("+", "activation", "activates", "positive"), 1.0)
    | dict.fromkeys(
        ("-", "−", "repression", "represses", "inhibition", "inhibits", "negative"), -1.0
    )
    | dict.fromkeys(("", "?", "+-", "+/-", "unknown"), float("nan"))
)

# A square frame with more rows is a matrix, whatever its column labels are.
_MAX_SQUARE_TABLE_ROWS = 20
# Methods such as shd take a table but none of these keywords, and ga.graph has no dims=.
_KEYWORD_HINT = "ga.from_edges and ga.read take all of these keywords."
# The role of a column is inferred from at most this many of its unique values.
_MAX_SAMPLED_VALUES = 1000
# A column with up to this many values may identify graphs even if no value is repeated.
_MAX_SINGLE_ROW_GROUPS = 8


def normalize_field(value: object) -> str:
    """Return a field in lowercase and stripped, without the ' that escapes a formula in Excel."""
    return str(value).strip().lower().removeprefix("'")


def parse_mark_code(value: object) -> int:
    """Return the code of a mark in any supported notation, or `UNKNOWN_MARK_CODE`."""
    return _MARK_CODE_BY_TEXT.get(normalize_field(value), UNKNOWN_MARK_CODE)


def format_valid_marks() -> str:
    """List the marks of an edge for an error message."""
    return format_labels(marks.MARK_STRINGS[1:], len(marks.MARK_STRINGS))


def infer_role_from_header(header: object) -> str | None:
    """Return the default role of a column, or None. "cause" and "effect" are never returned."""
    name = labels.normalize_name(header)
    return next((role for role, names in _HEADERS_BY_ROLE.items() if name in names), None)


def is_p_value_header(header: object) -> bool:
    """Return whether `header`, such as 'p_value' or 'padj', can denote nothing but p-values."""
    name = labels.normalize_name(header)
    return name in _P_VALUE_HEADERS and name not in _ONE_LETTER_P_VALUE_HEADERS


def is_sign_column(values: Iterable[object]) -> bool:
    """Return whether all `values` are signs, and at least one is a known sign."""
    signs = [SIGN_BY_TEXT.get(normalize_field(value), 0) for value in values]
    return 0 not in signs and any(abs(sign) == 1 for sign in signs)


def find_endpoint_headers[Header](headers: Collection[Header]) -> tuple[Header, Header] | None:
    """Return the headers of the cause and the effect by `ENDPOINT_HEADERS`, or None."""
    return labels.find_name_pair(headers, ENDPOINT_HEADERS)


def find_endpoint_columns[Header](headers: Collection[Header]) -> tuple[Header, Header] | None:
    """Return `find_endpoint_headers(headers)`, or else a pair such as 'exposure' and 'outcome'.

    Those are also common labels of nodes, so they alone do not show that a table lists edges.
    """
    return find_endpoint_headers(headers) or labels.find_name_pair(
        headers, labels.VARIABLE_ROLE_NAMES
    )


def is_edge_table(frame: pd.DataFrame) -> bool:
    """Return whether `frame` lists edges, rather than being an adjacency matrix."""
    if frame.columns.nlevels > 1:
        return False
    headers = frame.columns.tolist()

    def compute_header_mask() -> Array:
        """Return a mask of the rows whose innermost label is also a header."""
        return labels.compute_membership_mask(frame.index.get_level_values(-1), frame.columns)

    if frame.index.nlevels > 1:
        if find_endpoint_columns(frame.index.names):
            return True
        if len(frame) and compute_header_mask().all():
            return False
        headers += frame.index.names
    # Two nodes of a matrix may be called 'source' and 'target'.
    elif len(headers) == len(frame) and (
        len(frame) > _MAX_SQUARE_TABLE_ROWS or compute_header_mask().all()
    ):
        return False
    if find_endpoint_headers(headers):
        return True
    if not find_endpoint_columns(headers) or compute_header_mask().any():
        return False
    # A square table of numbers may be a matrix without row labels.
    is_numeric = all(dtype.kind in "biuf" for dtype in frame.dtypes)
    return not (is_numeric and len(frame) == len(frame.columns))


def resolve_column_roles(
    columns: ColumnRoles, weight: Hashable | None, headers: Sequence[Hashable]
) -> dict[str, Any]:
    """Convert the arguments `columns=` and `weight=` to a dict from role to header.

    The key "ignore" is always present, and holds a list of headers. A header that differs from one
    of `headers` only in case or surrounding whitespace is replaced by that one.
    """
    header_by_role = _normalize_columns(columns, headers)
    for role, header in header_by_role.items():
        check_option("a role in columns", role, (*COLUMN_ROLES, "ignore"))
        if role != "ignore" and not isinstance(header, Hashable):
            raise GraphError(f"columns= takes one header for the role {role!r}, got {header!r}.")
    if weight is not None:
        # An unlisted pair has the weight 0, which must never be read as a p-value.
        role = "p_value" if labels.normalize_name(weight) in _P_VALUE_HEADERS else "weight"
        if header_by_role.setdefault(role, weight) != weight:
            raise GraphError("weight= and columns= name different columns. Pass only one of them.")
    ignored = header_by_role.pop("ignore", [])
    # A tuple may be one header.
    is_collection = isinstance(ignored, list | set) or (
        type(ignored) is tuple and ignored not in headers
    )
    if not is_collection:
        ignored = [ignored]
    header_by_name = {labels.normalize_name(header): header for header in headers}
    # Headers that are not strings all normalize to "".
    header_by_name.pop("", None)

    def match_header(header: Any) -> Any:
        if header in headers:
            return header
        return header_by_name.get(labels.normalize_name(header), header)

    resolved = {role: match_header(header) for role, header in header_by_role.items()}
    resolved["ignore"] = [match_header(header) for header in ignored]
    return resolved


def _normalize_columns(columns: ColumnRoles, headers: Sequence[Hashable]) -> dict[str, Any]:
    """Convert `columns=` to a dict. In a sequence, None and "ignore" both ignore a column."""
    if columns is None or isinstance(columns, Mapping):
        return dict(columns or {})
    if isinstance(columns, str) or not isinstance(columns, Sized) or len(columns) != len(headers):
        raise GraphError(
            "columns= must be a dict such as {'cause': 'TF'}, or have a role or None for each of "
            f"the {len(headers)} columns, got {columns!r}."
        )
    header_by_role: dict[str, Any] = {}
    ignored = []
    for role, header in zip(columns, headers, strict=True):
        if role is None or role == "ignore":
            ignored.append(header)
        elif role in header_by_role:
            raise GraphError(
                f"columns={list(columns)!r} has a role twice. Replace one occurrence with None."
            )
        else:
            header_by_role[role] = header
    return header_by_role | {"ignore": ignored}


def resolve_endpoint_columns(
    unassigned: Sequence[Hashable],
    header_by_role: Mapping[str, Hashable],
    headers: Sequence[Hashable],
) -> dict[str, Hashable]:
    """Return the header of "cause" and of "effect", unless `header_by_role` already has it.

    They are searched among `unassigned`. If there are none, the error lists all `headers`.
    """
    roles = ("cause", "effect")
    if header_by_role.keys().isdisjoint(roles):
        if endpoints := find_endpoint_columns(unassigned):
            return dict(zip(roles, endpoints, strict=True))
    else:
        # Reversed, so that the first of several headers with the same normalized name is used.
        header_by_name = {labels.normalize_name(header): header for header in reversed(unassigned)}
        for names in (*ENDPOINT_HEADERS, *labels.VARIABLE_ROLE_NAMES):
            name_by_role = {
                role: name
                for role, name in zip(roles, names, strict=True)
                if role not in header_by_role
            }
            if all(name in header_by_name for name in name_by_role.values()):
                return {role: header_by_name[name] for role, name in name_by_role.items()}
    example = format_value(headers[0]) if headers else "..."
    raise GraphError(
        f"the table's columns are {format_labels(headers)}. Name two of them 'cause' and 'effect' "
        "(or source and target, parent and child, from and to), or declare them, as with "
        f"columns={{'cause': {example}, 'effect': ...}}."
    )


@dataclass
class EdgeTableSchema:
    """An edge table with the roles of its columns.

    Attributes
    ----------
    table
        The table. Messages call a row by the name of its index, which a reader can set to "line"
        or "edge".
    header_by_role
        The header of each role that the table has. "cause" and "effect" are always present. A
        column of p-values has the role "score".
    has_p_values
        Whether the edge scores are p-values.
    """

    table: pd.DataFrame
    header_by_role: dict[str, Hashable]
    has_p_values: bool = False

    @classmethod
    def from_table(
        cls, table: pd.DataFrame, dims: Sequence[Hashable], user_roles: dict[str, Any]
    ) -> EdgeTableSchema:
        """Infer the roles of the columns that neither `dims` nor `user_roles` names.

        `user_roles` is the result of `resolve_column_roles`. Raise GraphError for a column that
        gets no role but might need one.
        """
        headers = labels.validate_labels(table.columns, "the table's header").tolist()
        ignored = user_roles["ignore"]
        header_by_role = {role: header for role, header in user_roles.items() if role != "ignore"}
        assigned = [*dims, *header_by_role.values()]
        schema = cls(table, header_by_role)
        schema._check_assigned_headers(assigned, ignored, headers)
        unassigned = [header for header in headers if header not in (*assigned, *ignored)]
        schema._infer_roles(unassigned, headers)
        schema._check_one_numeric_role()
        schema._classify_score_column(is_inferred="score" not in user_roles)
        return schema

    @property
    def has_feedback(self) -> bool:
        """Whether a pair that is listed both ways is two directed edges, as in a gene network."""
        cause_name = labels.normalize_name(self.header_by_role["cause"])
        has_regulator_header = any(cause_name == name for name, _ in REGULATOR_HEADERS)
        return has_regulator_header or "sign" in self.header_by_role

    @property
    def has_numeric_column(self) -> bool:
        """Whether a column holds weights or edge scores."""
        return not NUMERIC_ROLES.isdisjoint(self.header_by_role)

    def get_column(self, role: str) -> pd.Series | None:
        """Return the column that has `role`, or None."""
        return self.table[self.header_by_role[role]] if role in self.header_by_role else None

    def format_row(self, row_index: int) -> str:
        """Return the label and the fields of a row, such as "row 3 (a, b, 0.5)"."""
        # The object dtype keeps integers from becoming floats in one Series.
        row = self.table.iloc[[row_index]].astype(object).iloc[0]
        fields = ", ".join(map(str, row.dropna()))
        label = format_value(self.table.index[row_index])
        return f"{self.table.index.name or 'row'} {label} ({fields})"

    def raise_if_any_row(self, is_invalid: Array, problem: str) -> None:
        """Raise GraphError for the first row in the mask `is_invalid`, followed by `problem`."""
        if is_invalid.any():
            raise GraphError(f"{self.format_row(int(is_invalid.argmax()))} {problem}")

    @property
    def _column_noun(self) -> str:
        """The word for a column in messages."""
        return "edge attribute" if self.table.index.name == "edge" else "column"

    def _check_assigned_headers(
        self, assigned: list[Hashable], ignored: list[Hashable], headers: list[Hashable]
    ) -> None:
        """Raise GraphError if a header that the user `assigned` is absent or used twice."""
        noun = self._column_noun
        for header in assigned:
            if header not in headers:
                raise GraphError(
                    f"the table has no {noun} {format_value(header)}"
                    f"{format_suggestion(header, headers)}. Its {noun}s are "
                    f"{format_labels(headers)}."
                )
            if assigned.count(header) > 1 or header in ignored:
                raise GraphError(f"the {noun} {format_value(header)} is given two roles. Keep one.")

    def _check_one_numeric_role(self) -> None:
        if "p_value" in self.header_by_role and len(NUMERIC_ROLES & set(self.header_by_role)) > 1:
            raise GraphError(
                "a graph has one number for each edge. Pass only one of the roles 'weight', "
                "'score' and 'p_value'."
            )
        if self.header_by_role.keys() >= {"weight", "score"}:
            weight = format_value(self.header_by_role["weight"])
            score = format_value(self.header_by_role["score"])
            raise GraphError(
                f"the table has both weights, {weight}, and scores, {score}, but a graph has one "
                f"number for each edge. Pass columns={{'weight': {weight}}} or "
                f"columns={{'score': {score}}}."
            )

    def _classify_score_column(self, *, is_inferred: bool) -> None:
        """Set `has_p_values`, and give the role "weight" to scores that only flag edges.

        `is_inferred` is whether the role "score" comes from the header rather than from the user.
        """
        header_by_role = self.header_by_role
        if "p_value" in header_by_role:
            header_by_role["score"] = header_by_role.pop("p_value")
            self.has_p_values = True
        elif "score" in header_by_role:
            header = header_by_role["score"]
            is_default = is_inferred and labels.normalize_name(header) in _P_VALUE_HEADERS
            self.has_p_values = is_default or is_p_value_header(header)
        else:
            return
        scores = self.table[header_by_role["score"]]
        # P-values of exactly 0 are the strongest evidence, so they never mean "no edge".
        if self.has_p_values and pd.api.types.infer_dtype(scores) != "boolean":
            return
        if _is_binary_column(scores, self.table[header_by_role["effect"]]):
            header_by_role["weight"] = header_by_role.pop("score")
            self.has_p_values = False

    def _infer_roles(self, unassigned: list[Hashable], headers: list[Hashable]) -> None:
        """Add the roles of the `unassigned` columns, first by header and then by values."""
        header_by_role = self.header_by_role
        if self.has_numeric_column:
            # The user chose the edges' values, so other weight and score columns are ignored.
            unassigned = [
                header
                for header in unassigned
                if infer_role_from_header(header) not in NUMERIC_ROLES
            ]
        header_by_role |= resolve_endpoint_columns(unassigned, header_by_role, headers)
        unassigned = [header for header in unassigned if header not in header_by_role.values()]
        if not self.has_numeric_column:
            unassigned = self._convert_arc_strengths(unassigned)
        for header in unassigned:
            if role := infer_role_from_header(header):
                header_by_role.setdefault(role, header)
        message_by_header = {}
        for header in unassigned:
            if header not in header_by_role.values():
                message = self._infer_role_from_values(self.table[header])
                if message is not None:
                    message_by_header[header] = message
        if message_by_header:
            raise self._build_missing_role_error(message_by_header)

    def _build_missing_role_error(self, message_by_header: Mapping[Hashable, str]) -> GraphError:
        """Return one error for all the columns that need a role, given the message of each."""
        if len(message_by_header) == 1:
            return GraphError(*message_by_header.values())
        names = format_labels(message_by_header, len(message_by_header))
        return GraphError(
            f"the {self._column_noun}s {names} have no role. If they only describe the edges, pass "
            f"columns={{'ignore': [{names}]}}. Leave out of that list any that holds weights "
            "(weight=), identifies the graph (dims=), or has one of the roles "
            f"{format_labels(COLUMN_ROLES[2:])} (columns=). {_KEYWORD_HINT}"
        )

    def _convert_arc_strengths(self, unassigned: list[Hashable]) -> list[Hashable]:
        """Combine bnlearn's `strength` and `direction` to edge scores; return the other headers.

        `strength` is the fraction of runs in which a pair is adjacent, and `direction` the fraction
        of those with the row's orientation. Their product is the frequency of the arc.
        """
        header_by_name = {labels.normalize_name(header): header for header in unassigned}
        if "strength" not in header_by_name or "direction" not in header_by_name:
            return unassigned
        strength = header_by_name["strength"]
        direction = header_by_name["direction"]
        fractions = self.table[[strength, direction]].apply(pd.to_numeric, errors="coerce")
        is_valid = ((fractions >= 0) & (fractions <= 1)).all(axis=1).to_numpy()
        # In other tables, the direction is a sign or a word.
        if 2 * is_valid.sum() < len(is_valid) or (fractions[direction] < 0).any():
            return unassigned
        self.raise_if_any_row(
            ~is_valid, "has a strength or direction that is not from 0 to 1. Correct it."
        )
        self.table = self.table.copy(deep=False)
        self.table[strength] = fractions.prod(axis=1)
        self.header_by_role["score"] = strength
        return [header for header in unassigned if header not in (strength, direction)]

    def _infer_role_from_values(self, column: pd.Series) -> str | None:
        """Assign a column of marks or signs its role.

        For any other column that cannot be ignored, return the message that asks for its role.
        """
        values = column.dropna()
        normalized_name = labels.normalize_name(column.name)
        if values.empty or normalized_name in _COMMENT_HEADERS:
            return None
        unique_values = _list_unique_values(values)
        if normalized_name in _ROW_ID_HEADERS and len(unique_values) == len(values):
            return None
        sample = list(unique_values[:_MAX_SAMPLED_VALUES])
        # Cytoscape exports "-" as the interaction of an edge without a type.
        if normalized_name == "interaction" and set(map(normalize_field, sample)) == {"-"}:
            return None
        name = format_value(column.name)
        noun = self._column_noun
        ignore_hint = f"otherwise drop it, or pass columns={{'ignore': [{name}]}}."
        if pd.to_numeric(pd.Series(sample, dtype=object), errors="coerce").notna().any():
            return (
                f"the numeric {noun} {name} has no role. Pass weight={name} if it holds weights, "
                f"columns={{'score': {name}}} for scores, columns={{'p_value': {name}}} for "
                f"p-values, columns={{'lag': {name}}} for lags, "
                f"or dims=[{name}] if it identifies the graph; {ignore_hint} {_KEYWORD_HINT}"
            )
        if any(marks.NONE < parse_mark_code(value) < UNKNOWN_MARK_CODE for value in sample):
            self._check_marks(name, unique_values)
            self._assign_role("mark", column.name)
        elif is_sign_column(sample):
            self._assign_role("sign", column.name)
        elif self._is_grouping_column(column, len(unique_values)):
            return (
                f"the {noun} {name} ({format_labels(sample, 3)}) has no role, and may identify the "
                f"graph. If so, pass dims=[{name}] to ga.read or ga.from_edges; {ignore_hint}"
            )
        elif (
            normalized_name in _EDGE_TYPE_HEADERS
            and normalize_field(sample[0]) not in _DIRECTED_EDGE_TYPES
        ):
            return (
                f"the {noun} {name} ({format_labels(sample, 3)}) has no role, and may specify what "
                "kind of edge each row is. If so, write marks such as '<->' or the signs + and -; "
                f"{ignore_hint}"
            )
        return None

    def _check_marks(self, column_name: str, values: Iterable[object]) -> None:
        """Raise GraphError if one of the `values` of a column of marks is not a mark."""
        invalid_values = [value for value in values if parse_mark_code(value) == UNKNOWN_MARK_CODE]
        if invalid_values:
            noun = self._column_noun
            raise GraphError(
                f"the {noun} {column_name} holds marks, but also {format_labels(invalid_values)}. "
                f"The marks are {format_valid_marks()}; correct the others, or drop the {noun}."
            )

    def _is_grouping_column(self, column: pd.Series, unique_count: int) -> bool:
        """Return whether `column` splits the edges into groups. Missing values form one group."""
        is_edge = self.table[self.header_by_role["effect"]].notna().to_numpy()
        edge_values = column[is_edge]
        group_count = unique_count + edge_values.hasnans
        return bool(1 < group_count <= max(len(edge_values) - 1, _MAX_SINGLE_ROW_GROUPS))

    def _assign_role(self, role: str, header: Hashable) -> None:
        """Give `role` to the column `header`. Raise GraphError if another column has it."""
        if self.header_by_role.setdefault(role, header) != header:
            headers = format_labels([self.header_by_role[role], header])
            raise GraphError(
                f"several {self._column_noun}s hold {role}s: {headers}. Drop all but one, or pass "
                f"columns={{'ignore': [{format_value(header)}]}}."
            )


def _is_binary_column(scores: pd.Series, effects: pd.Series) -> bool:
    """Return whether some rows list a pair, and all of those have the score 0 or 1."""
    # The first rows rule out almost every long table.
    for rows in (slice(_MAX_SAMPLED_VALUES), slice(None)):
        values = scores.iloc[rows][effects.iloc[rows].notna().to_numpy()]
        if not pd.to_numeric(values, errors="coerce").astype(float).isin((0, 1)).all():
            return False
    return not values.empty


def _list_unique_values(column: pd.Series) -> Any:
    try:
        return column.unique()
    except TypeError:
        # Lists and dicts are not hashable.
        return column.astype(str).unique()
