"""The data classes of a report section, its tables and its galleries, and builders of cells."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import isfinite, isnan
from typing import Literal, NamedTuple

from graph_accessor.reporting.findings.records import EdgeRecord
from graph_accessor.reporting.sections.formatting import (
    format_count,
    format_number,
    format_p_value,
    format_percentage,
)

# The definition of each term. The page shows a term only at its first occurrence.
type Glossary = Mapping[str, str]


class TableCell(NamedTuple):
    """One cell of a table.

    Attributes
    ----------
    text
        The displayed text.
    kind
        The CSS class, which also sets the behavior. A "number" is exported as its `value`. A
        "figure" is numeric text, such as "3 of 5", and is exported as its `text`. A "mark" is an
        edge mark. Clicking a "node" filters the tables by that node.
    value
        The sort key. A column without values is sorted by `text`.
    note
        Smaller text below `text`.
    tag
        A category, such as "reversed". It colors the cell, and the table can be filtered by it.
    is_best
        Whether the cell is starred as the best of its column.
    """

    text: str
    kind: Literal["", "number", "figure", "mark", "node"] = ""
    value: float | None = None
    note: str = ""
    tag: str = ""
    is_best: bool = False


NOT_APPLICABLE_CELL = TableCell("–", "number")


@dataclass
class ReportTable:
    """A table with its surrounding text.

    Attributes
    ----------
    title, columns
        The heading of the table, and of each column.
    rows
        A cell for each column. The first cell of a row is its header.
    description, terms
        A paragraph and definitions above the table.
    notes
        Paragraphs below the table.
    """

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[TableCell]]
    description: str = ""
    notes: Sequence[str] = ()
    terms: Glossary = frozendict()


class SvgImage(NamedTuple):
    """An SVG file as a `data_uri`, with its `caption` and its intrinsic `width` in CSS pixels."""

    caption: str
    data_uri: str
    width: int


@dataclass
class ImageGallery:
    """Several `images` side by side. The other fields are as in `ReportTable`."""

    title: str
    images: list[SvgImage]
    description: str = ""
    notes: Sequence[str] = ()
    terms: Glossary = frozendict()


type SectionElement = ReportTable | ImageGallery


@dataclass
class ReportSection:
    """One section of the page.

    Attributes
    ----------
    title
        The heading.
    verdict
        Candidate sentences for the verdict that opens the page. Those that are not used there
        precede the `findings`.
    findings
        Sentences for the summary below the verdict.
    elements
        The tables and galleries. A section without any appears only in the summary.
    """

    title: str
    verdict: list[str] = field(default_factory=list)
    findings: list[str] = field(default_factory=list)
    elements: list[SectionElement] = field(default_factory=list)


def build_number_cell(value: float, *, is_count: bool = False, note: str = "") -> TableCell:
    """Build the cell of a ratio or a count. `value` may be NaN or infinite."""
    if isnan(value):
        return NOT_APPLICABLE_CELL
    if not isfinite(value):
        return TableCell("∞", "figure", note=note)
    return TableCell(format_number(value, is_count=is_count), "number", float(value), note)


def build_percentage_cell(fraction: float, note: str = "") -> TableCell:
    return TableCell(format_percentage(fraction), "number", fraction, note)


def build_p_value_cell(p_value: float) -> TableCell:
    return TableCell(format_p_value(p_value), "number", p_value)


def build_fraction_cell(count: int, total_count: int, noun: str = "") -> TableCell:
    """Build a cell such as "3 of 5 runs", which is sorted by `count`."""
    total_text = format_count(total_count, noun) if noun else f"{total_count:,}"
    return TableCell(f"{count:,} of {total_text}", "figure", count)


def get_edge_column_names(is_lagged: bool) -> list[str]:
    """Return the column headings of the cells from `build_edge_cells`."""
    return ["From", "Mark", "To", "Lag"] if is_lagged else ["From", "Mark", "To"]


def build_edge_cells(edge: EdgeRecord, is_lagged: bool) -> list[TableCell]:
    """Build the cells of the cause, the mark and the effect, and of the lag if `is_lagged`."""
    cells = [
        TableCell(edge.cause, "node"),
        TableCell(edge.mark, "mark"),
        TableCell(edge.effect, "node"),
    ]
    if is_lagged:
        cells.append(build_number_cell(edge.lag, is_count=True))
    return cells
