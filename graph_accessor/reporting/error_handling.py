"""Shorten error messages for the page, and suppress warnings that the page replaces."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from graph_accessor.utils.errors import GraphWarning

# Quoted labels are matched as a unit, so a period inside one does not end the sentence.
_FIRST_SENTENCE = re.compile(r"""(?:(?<!\w)'[^'\n]*'|"[^"\n]*"|.)*?(?:\.(?=\s)|$)""")


def summarize_error(error: Exception | str) -> str:
    """Return the first sentence of an error message, followed by its indented detail lines.

    The other sentences are hints about the Python API, which a reader of the page cannot use.
    """
    first_line, *other_lines = str(error).split("\n")
    first_sentence = _FIRST_SENTENCE.match(first_line)
    assert first_sentence
    detail_lines = [line for line in other_lines if line.startswith("  ")]
    return "\n".join([first_sentence[0], *detail_lines])


@contextmanager
def suppress_graph_warnings() -> Iterator[None]:
    """Ignore GraphWarning, because the findings record why a result is undefined."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", GraphWarning)
        yield
