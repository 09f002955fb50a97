"""Read the model syntax of lavaan::

    f =~ x1 + x2    # the latent f causes x1 and x2
    y ~ b*f + m     # f and m cause y
    m ~~ y          # m <-> y

The graph has only the paths that the text states, without the covariances that lavaan's fitting
functions add by default.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from graph_accessor.io.parsed_edges import ParsedEdgeList, build_line_indexed_table
from graph_accessor.io.text import MAX_EDGES, NAME_CHARACTERS, build_line_error
from graph_accessor.utils.errors import GraphError

_COMMENT = re.compile(r"[#!].*")
# The model as a string in R code: model <- ' ... '
_R_ASSIGNMENT = re.compile(r"""\s*+[\w.]++\s*+(?:<-|=)\s*+(['"])""")
_OPERATOR = re.compile(r"(=~|<~|~\*~|~~|~|:=|==|<|>|\|)")
_BLOCK_HEADING = re.compile(r"(?:group|level|class|block)\s*:", re.IGNORECASE)
_CONSTRAINT_OPERATORS = frozenset({":=", "==", "<", ">"})
# Thresholds and scaling factors.
_PATHLESS_OPERATORS = frozenset({"|", "~*~"})

_NAME_PATTERN = rf"(?:[^\W\d]|\.(?!\d))[{NAME_CHARACTERS}.]*+"
_NUMBER_PATTERN = r"[-+]?\s*+(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?+"
_ARGUMENTS_PATTERN = r"\((?:[^()]|\([^()]*+\))*+\)"
# A fixed value, a label, or a call such as start(0.5) or c(a, b).
_MODIFIER_PATTERN = (
    rf"""{_NUMBER_PATTERN}|"[^"]*+"|(?:{_NAME_PATTERN})?+\s*+{_ARGUMENTS_PATTERN}|{_NAME_PATTERN}"""
)
_MODIFIER = re.compile(rf"({_MODIFIER_PATTERN})\s*+([*?])")
# The variables are a name, a product such as x:z, or the constant of an intercept.
_TERM = re.compile(
    rf"\s*+(?P<modifiers>(?:(?:{_MODIFIER_PATTERN})\s*+[*?]\s*+)*+)"
    rf"(?:(?P<variables>{_NAME_PATTERN}(?:\s*+:\s*+{_NAME_PATTERN})*+)|[01])\s*+(?:\+(?!\s*\Z)|\Z)"
)
_NUMBER = re.compile(_NUMBER_PATTERN)
_FIRST_STATEMENT = re.compile(
    rf"(?:\s*+{_BLOCK_HEADING.pattern}.*+)?\s*+{_NAME_PATTERN}(?:\s*+\+\s*+{_NAME_PATTERN})*+"
    r"\s*+(?:=~|<~|~)"
)
_INSPECTED_CHARACTER_COUNT = 20_000


class _Term(NamedTuple):
    """One summand of a formula.

    Attributes
    ----------
    variables
        Its variable, the factors of a product, or none for an intercept.
    value
        The value to which its coefficient is fixed, or None.
    labels
        The labels of its coefficient, by which a constraint may refer to it.
    """

    variables: tuple[str, ...]
    value: float | None = None
    labels: tuple[str, ...] = ()


def is_model_syntax(text: str) -> bool:
    """Return whether `text` starts with a formula such as ``y ~ x``, and is not a table's title."""
    head = _COMMENT.sub("", text[:_INSPECTED_CHARACTER_COUNT]) if "~" in text else ""
    assignment = _R_ASSIGNMENT.match(head)
    if not _FIRST_STATEMENT.match(head, assignment.end() if assignment else 0):
        return False
    return not any("," in line and "(" not in line for line in head.split("\n", 3)[:3])


def _extract_model(text: str) -> str:
    """Return `text` without comments and without an enclosing R assignment, on the same lines."""
    text = _COMMENT.sub("", text)
    assignment = _R_ASSIGNMENT.match(text)
    if assignment is None:
        return text
    # The closing quote may have been on the line of a comment.
    model, _, trailer = text[assignment.end() :].partition(assignment[1])
    if trailer.strip("; \t\n"):
        raise GraphError("the text has R code after the model's closing quote. Remove it.")
    return "\n" * assignment[0].count("\n") + model


def _iter_statements(model: str) -> Iterator[tuple[int, str]]:
    """Yield the first line number and the text of each statement, which may span lines."""
    first_line_number = 0
    parts: list[str] = []
    for line_number, line in enumerate(model.split("\n"), start=1):
        for raw_part in line.split(";"):
            part = raw_part.strip()
            if not part:
                continue
            operator = _OPERATOR.search(part)
            if operator is None and _BLOCK_HEADING.match(part):
                raise build_line_error(
                    line_number,
                    line,
                    "starts the model of one group or level. Save each model in its own file, "
                    "without that line.",
                )
            # A part continues the statement unless it has its own left side and operator.
            if parts and not parts[-1].endswith("+") and operator and operator.start() > 0:
                yield first_line_number, " ".join(parts)
                parts = []
            if not parts:
                first_line_number = line_number
            parts.append(part)
    if parts:
        yield first_line_number, " ".join(parts)


def _parse_fixed_value(modifier: str) -> float | None:
    """Return the value of a number, or the common value of a vector such as c(0, 0)."""
    items = modifier.removeprefix("c(").strip("() ").split(",")
    if not all(_NUMBER.fullmatch(item.strip()) for item in items):
        return None
    values = {float("".join(item.split())) for item in items}
    return values.pop() if len(values) == 1 else None


def _parse_term(modifiers: str, variables: str | None) -> _Term:
    """Return the term of the groups of `_TERM`."""
    names = tuple(map(str.strip, variables.split(":"))) if variables else ()
    if not modifiers:
        return _Term(names)
    # A modifier before "?" is a starting value.
    factors = [text for text, symbol in _MODIFIER.findall(modifiers) if symbol == "*"]
    values = [value for value in map(_parse_fixed_value, factors) if value is not None]
    labels = tuple(factor.removeprefix("label(").strip('")') for factor in factors)
    return _Term(names, values[-1] if values else None, labels)


class _ModelParser:
    """A parser of statements.

    Attributes
    ----------
    nodes, latent_nodes : dict of str to None
        All variables and the latent ones, in the order in which they first occur.
    paths : list of tuple
        The line number, the cause, the effect, the mark and the term of each path.
    zero_labels : set of str
        The labels of the coefficients that a constraint fixes to 0.
    """

    def __init__(self) -> None:
        self.nodes: dict[str, None] = {}
        self.latent_nodes: dict[str, None] = {}
        self.paths: list[tuple[int, str, str, str, _Term]] = []
        self.zero_labels: set[str] = set()
        self._terms_by_sum: dict[str, list[_Term]] = {}
        self._parse_term = cache(_parse_term)

    def _parse_sum(self, text: str) -> list[_Term]:
        """Return the terms in `text`, and declare their variables."""
        if text in self._terms_by_sum:
            return self._terms_by_sum[text]
        terms: list[_Term] = []
        position = 0
        while position < len(text) or not terms:
            match = _TERM.match(text, position)
            if match is None:
                raise GraphError(
                    "is not a formula such as 'y ~ x + 0.5*m'. Join the terms with +, and use only "
                    "letters, digits, '.' and '_' in names."
                )
            terms.append(self._parse_term(*match.groups()))
            position = match.end()
        for term in terms:
            for variable in term.variables:
                self.nodes[variable] = None
        self._terms_by_sum[text] = terms
        return terms

    def parse_statement(self, line_number: int, statement: str) -> None:
        """Record the nodes and paths of `statement`. The caller adds its line to an error."""
        parts = _OPERATOR.split(statement, maxsplit=1)
        if len(parts) == 1:
            raise GraphError("has no operator. Write a formula with ~, ~~ or =~.")
        left, operator, right = parts
        if operator in _CONSTRAINT_OPERATORS:
            sides = {left.strip(), right.strip()}
            if operator == "==" and any(_parse_fixed_value(side) == 0 for side in sides):
                self.zero_labels |= sides
            return
        left_terms = self._parse_sum(left)
        if operator in _PATHLESS_OPERATORS:
            return
        right_terms = self._parse_sum(right)
        if len(self.paths) + len(left_terms) * len(right_terms) > MAX_EDGES:
            raise GraphError(f"exceeds the limit of {MAX_EDGES:,} edges.")
        for left_term in left_terms:
            if len(left_term.variables) == 1:
                self._record_paths(line_number, left_term.variables[0], operator, right_terms)
            elif operator != "~~":  # A product is not a node, so its covariances are omitted.
                raise GraphError(
                    "has a product or a constant before its operator. Name a variable."
                )

    def _record_paths(self, line_number: int, node: str, operator: str, terms: list[_Term]) -> None:
        if operator in ("=~", "<~"):
            self.latent_nodes[node] = None
        for term in terms:
            for variable in term.variables:
                if operator == "=~":
                    self.paths.append((line_number, node, variable, "-->", term))
                elif operator != "~~":
                    self.paths.append((line_number, variable, node, "-->", term))
                elif variable != node and len(term.variables) == 1:
                    self.paths.append((line_number, node, variable, "<->", term))


def read_lavaan(text: str) -> ParsedEdgeList:
    """Parse lavaan's model syntax. A path that is fixed to 0 is no edge.

    The fixed values are the weights if every edge is directed and has one, as in a simulation.
    """
    parser = _ModelParser()
    for line_number, statement in _iter_statements(_extract_model(text)):
        try:
            parser.parse_statement(line_number, statement)
        except GraphError as error:
            raise build_line_error(line_number, statement, str(error)) from None
    if not parser.nodes:
        raise GraphError("the text has no formula such as 'y ~ x'. Save it again.")
    paths = [
        path
        for path in parser.paths
        if path[-1].value != 0 and parser.zero_labels.isdisjoint(path[-1].labels)
    ]
    is_weighted = all(
        mark == "-->" and term.value is not None and len(term.variables) == 1
        for *_, mark, term in paths
    )
    rows = [
        (line_number, cause, effect, mark, term.value if is_weighted else None)
        for line_number, cause, effect, mark, term in paths
    ]
    table = build_line_indexed_table(rows, "mark", "weight")
    return ParsedEdgeList(
        table if is_weighted and paths else table.drop(columns="weight"),
        list(parser.nodes),
        latent_nodes=list(parser.latent_nodes),
    )
