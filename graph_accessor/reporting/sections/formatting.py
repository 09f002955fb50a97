"""Format numbers and names for the report. All results are plain text, not HTML."""

from collections.abc import Iterable
from math import ceil, isfinite

from graph_accessor.utils.messages import join_truncated
lazy from graph_accessor.plots.charts.forest import format_nonzero_percentage

_MAX_LISTED_NAMES = 8
_MIN_PRINTED_P_VALUE = 0.001
# A ratio that is this close to 1 differs from it only by floating-point error.
_PERFECT_RATIO_TOLERANCE = 1e-12


def format_number(value: float, *, is_count: bool = False) -> str:
    """Format a ratio with three decimals, or a count or mean count with at most one.

    A value never rounds to a perfect result: the text is "> 0.999" or "< 0.1" instead.
    """
    if is_count:
        if not isfinite(value) or value == round(value):
            return f"{value:,.0f}"
        return "< 0.1" if 0 < value < 0.05 else f"{value:,.1f}"
    if 0.9995 <= value < 1 - _PERFECT_RATIO_TOLERANCE:
        return "> 0.999"
    return f"{round(value, 3) + 0:.3f}"  # Adding 0 turns -0.0 into 0.0.


def format_percentage(fraction: float) -> str:
    """Format `fraction` as a percentage that is "0%" or "100%" only if that is exact."""
    return format_nonzero_percentage(fraction) if fraction else "0%"


def format_p_value(p_value: float) -> str:
    """Format `p_value` with three decimals, rounded up so that it never looks more significant."""
    if p_value < _MIN_PRINTED_P_VALUE:
        return f"< {_MIN_PRINTED_P_VALUE}"
    # Rounding first keeps floating-point error from raising an exact multiple of 0.001.
    thousandths = ceil(round(p_value * 1000, 9))
    return f"{thousandths / 1000:.3f}"


def format_p_value_clause(p_value: float) -> str:
    """Return a text such as "p = 0.012" or "p < 0.001"."""
    text = format_p_value(p_value)
    return f"p {text}" if p_value < _MIN_PRINTED_P_VALUE else f"p = {text}"


def format_count(count: int, noun: str) -> str:
    """Return a text such as "1 edge" or "2 edges"."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def join_names(names: Iterable[str]) -> str:
    """Return a text such as "a, b and c". A long list ends with the number of omitted names."""
    texts = list(names)
    if not 1 < len(texts) <= _MAX_LISTED_NAMES:
        return join_truncated(texts, _MAX_LISTED_NAMES)
    return f"{', '.join(texts[:-1])} and {texts[-1]}"


def format_subject_and_verb(names: list[str], singular_verb: str, plural_verb: str) -> str:
    """Return a text such as "a is" or "a and b are"."""
    return f"{join_names(names)} {singular_verb if len(names) == 1 else plural_verb}"


def format_lagged_node(node: str, lag: int) -> str:
    """Return a text such as "x (lag 2)", or "x" at lag 0."""
    return f"{node} (lag {lag})" if lag else node
