"""Text and HTML representations of result objects: a heading above the first rows of a table."""

from html import escape

import pandas as pd

MAX_DISPLAYED_ROWS = 10
_format_float = "{:.3g}".format


def _format_omitted_rows(table: pd.DataFrame) -> str:
    return f"{len(table) - MAX_DISPLAYED_ROWS:,} more rows are left out."


def format_text_repr(heading: str, table: pd.DataFrame) -> str:
    """Return `heading` followed by the first rows of `table`, for `__repr__`."""
    lines = [heading]
    if len(table):
        displayed_rows = table.head(MAX_DISPLAYED_ROWS)
        lines.append(displayed_rows.to_string(index=False, float_format=_format_float))
    if len(table) > MAX_DISPLAYED_ROWS:
        lines.append(_format_omitted_rows(table))
    return "\n".join(lines)


def format_html_repr(text: str, table: pd.DataFrame | None = None) -> str:
    """Return escaped `text` followed by the first rows of `table`, for `_repr_html_`.

    Without a table, `text` is preformatted, so that its columns stay aligned.
    """
    if table is None:
        return f'<pre style="white-space: pre-wrap">{escape(text)}</pre>'
    elements = [f"<p>{escape(line)}</p>" for line in text.splitlines()]
    if len(table):
        displayed_rows = table.head(MAX_DISPLAYED_ROWS)
        elements.append(displayed_rows.to_html(index=False, float_format=_format_float, border=0))
    if len(table) > MAX_DISPLAYED_ROWS:
        elements.append(f"<p>{_format_omitted_rows(table)}</p>")
    return "\n".join(["<div>", *elements, "</div>"])
