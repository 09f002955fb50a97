"""Format labels, values and counts for error and warning messages."""

import difflib
from collections.abc import Iterable, Sequence

import numpy as np

MAX_LISTED_ITEMS = 8


def format_value(value: object) -> str:
    """Return the `repr` of `value`, with a NumPy scalar shown as the equivalent Python one."""
    return repr(value.item() if isinstance(value, np.generic) else value)


def join_truncated(
    texts: Sequence[str], max_count: int = MAX_LISTED_ITEMS, *, total_count: int | None = None
) -> str:
    """Join the first `max_count` texts with commas, and append the number of omitted ones.

    Pass `total_count` if `texts` holds only the first items of a longer sequence.
    """
    omitted_count = (len(texts) if total_count is None else total_count) - max_count
    suffix = f" and {omitted_count:,} more" if omitted_count > 0 else ""
    return ", ".join(texts[:max_count]) + suffix


def format_labels(labels: Iterable[object], max_count: int = MAX_LISTED_ITEMS) -> str:
    """Format the first `max_count` labels and count the others, as in "'a', 'b' and 3 more"."""
    return join_truncated([format_value(label) for label in labels], max_count)


def format_suggestion(label: object, candidates: Iterable[object]) -> str:
    """Return a suffix such as " (did you mean 'pkc'?)", or "" if no candidate resembles `label`."""
    candidate_by_key = {str(candidate).strip().casefold(): candidate for candidate in candidates}
    matches = difflib.get_close_matches(str(label).strip().casefold(), candidate_by_key, n=1)
    return f" (did you mean {format_value(candidate_by_key[matches[0]])}?)" if matches else ""
