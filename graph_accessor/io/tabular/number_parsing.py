"""Parse numbers that have a decimal point or a decimal comma, and thousands separators."""

import re
from collections.abc import Callable, Iterable

import numpy as np

from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.types import Array

MISSING_VALUE_STRINGS = (
    "",
    "NA",
    "NaN",
    "nan",
    "N/A",
    "n/a",
    "#N/A",
    "NULL",
    "null",
    "None",
    "<NA>",
)
_BOOLEAN_BY_STRING = {"true": True, "false": False}
# A float64 represents every integer below this exactly.
_MAX_EXACT_INTEGER = 2**53


def _compile_number_pattern(decimal_mark: str, group_mark: str) -> re.Pattern[str]:
    """Return the pattern of a number. Apostrophes and spaces also separate thousands."""
    integer = rf"(?:[1-9]\d{{0,2}}(?:[{group_mark}' \xa0\u202f]\d{{3}})+|\d+)"
    mantissa = rf"(?:{integer}(?:[{decimal_mark}]\d*)?|[{decimal_mark}]\d+)"
    return re.compile(rf"[-+−]?{mantissa}(?:[eE][-+−]?\d+)?")


_PATTERN_BY_DECIMAL_MARK = {
    ".": _compile_number_pattern(".", ","),
    ",": _compile_number_pattern(",", "."),
}


def _parse_candidates(text: str) -> dict[str, float]:
    """Return the value of `text` for each decimal mark under which it is a number."""
    candidates = {}
    for decimal_mark, pattern in _PATTERN_BY_DECIMAL_MARK.items():
        if pattern.fullmatch(text):
            ungrouped = re.sub(rf"[^-\deE{decimal_mark}]", "", text.replace("−", "-"))
            candidates[decimal_mark] = float(ungrouped.replace(",", "."))
    return candidates


def is_number(text: str) -> bool:
    """Return whether `text` is a number under either decimal mark."""
    return any(pattern.fullmatch(text) for pattern in _PATTERN_BY_DECIMAL_MARK.values())


def has_comma_number(texts: Iterable[str]) -> bool:
    """Return whether any of `texts` is a number that contains a comma."""
    return any("," in text and is_number(text.strip()) for text in texts)


def parse_fields(
    fields: Iterable[str], separator: str, find_line_number: Callable[[str], int]
) -> dict[str, object]:
    """Map each of the distinct `fields` of one table to a float, a boolean, NaN or stripped text.

    An ambiguous number, such as '1,234', takes the decimal mark of the unambiguous ones. If there
    are none, a point is a decimal mark, and so is a comma if `separator` is ';'. Otherwise, raise
    `GraphError` with the line that `find_line_number` returns for the field.
    """
    candidates_by_field = {field: _parse_candidates(field.strip()) for field in fields}
    decimal_marks = {
        next(iter(candidates))
        for candidates in candidates_by_field.values()
        if len(candidates) == 1
    }
    values: dict[str, object] = {}
    for field, candidates in candidates_by_field.items():
        text = field.strip()
        if text in MISSING_VALUE_STRINGS:
            values[field] = np.nan
        elif not candidates:
            values[field] = _BOOLEAN_BY_STRING.get(text.lower(), text)
        elif len(set(candidates.values())) == 1:
            values[field] = next(iter(candidates.values()))
        elif len(decimal_marks) == 1:
            values[field] = candidates[next(iter(decimal_marks))]
        elif not decimal_marks and ("." in text or separator == ";"):
            values[field] = candidates["." if "." in text else ","]
        else:
            raise GraphError(
                f"line {find_line_number(field)} has {text!r}, which may be {candidates['.']:g} or "
                f"{candidates[',']:g}. Save the file with decimal points and without thousands "
                "separators."
            )
    return values


def cast_integral_floats(values: Array) -> Array:
    """Return `values` as int64 if they are floats that all equal integers, or else unchanged."""
    if values.dtype.kind != "f":
        return values
    is_integral = (abs(values) < _MAX_EXACT_INTEGER).all() and (values == values.round()).all()
    return values.astype(np.int64) if is_integral else values
