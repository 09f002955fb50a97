"""Read and write Excel workbooks.

A sheet is converted to CSV text for reading, so that it follows the rules of delimited tables.
"""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd
lazy import openpyxl
lazy from openpyxl.cell import WriteOnlyCell

from graph_accessor.io.tabular.delimited import DelimitedTable
from graph_accessor.io.tabular.output_tables import (
    escape_formula,
    format_corner_label,
    format_edge_labels,
    format_matrix_labels,
    format_table_labels,
)
from graph_accessor.labeled.graph import LabeledGraph
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_labels
from graph_accessor.utils.types import Array
from graph_accessor.utils.validation import require_extra

# The size of an .xlsx sheet.
MAX_ROWS = 1_048_576
MAX_COLUMNS = 16_384
_FORMULA_TAG = re.compile(rb"<(?:\w+:)?f[ >/]")


def read_excel(data: bytes) -> DelimitedTable:
    """Return the table in the workbook `data`. Raise unless exactly one visible sheet has one."""
    require_extra("openpyxl", "excel", "Reading Excel")
    try:
        text_by_sheet = _convert_sheets_to_csv(data)
    except GraphError:
        raise
    except Exception as error:  # openpyxl propagates any exception of its zip and XML readers.
        raise GraphError(
            f"the file is not a valid .xlsx workbook ({error}). Save it again."
        ) from None
    tables = {
        name: DelimitedTable.from_text(text, ",")
        for name, text in text_by_sheet.items()
        if text.strip(',\n "')
    }
    if len(tables) > 1:
        # A sheet with a single row or column holds notes.
        tables = {
            name: table
            for name, table in tables.items()
            if table.sample_rows and len(table.header) > 1
        }
    if len(tables) > 1:
        raise GraphError(
            f"the sheets {format_labels(tables)} each hold a table. Save one of them separately, "
            "or pass pd.read_excel(path, sheet_name=...) to ga.graph or ga.from_edges."
        )
    if not tables:
        raise GraphError("no sheet of the workbook holds a table.")
    return next(iter(tables.values()))


def _convert_sheets_to_csv(data: bytes) -> dict[str, str]:
    """Return the CSV text of each visible sheet of the workbook `data`, by title."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")
        workbook = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        _check_formula_values(data, workbook)
        return {
            sheet.title: _sheet_to_csv(sheet)
            for sheet in workbook.worksheets
            if sheet.sheet_state == "visible"
        }


def _sheet_to_csv(sheet: Any) -> str:
    # The dimensions that a sheet declares may be wrong, which would truncate it.
    sheet.reset_dimensions()
    rows = list(sheet.iter_rows(values_only=True))
    column_count = max(map(len, rows), default=0)
    padded_rows = ((*row, *[None] * (column_count - len(row))) if row else () for row in rows)
    stream = io.StringIO()
    csv.writer(stream, lineterminator="\n").writerows(padded_rows)
    return stream.getvalue()


def _check_formula_values(data: bytes, value_workbook: Any) -> None:
    """Raise for a formula without a saved value. `value_workbook` is `data` opened for its values.

    A program that evaluates no formulas saves no value, or it saves 0 and requests a recalculation.
    """
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        # The prefix selects xl/workbook.xml and xl/worksheets/.
        xml_by_name = {
            name: archive.read(name) for name in archive.namelist() if name.startswith("xl/work")
        }
    if not any(map(_FORMULA_TAG.search, xml_by_name.values())):
        return
    needs_recalculation = b'fullCalcOnLoad="1"' in xml_by_name.get("xl/workbook.xml", b"")
    for formula_sheet in openpyxl.load_workbook(io.BytesIO(data), read_only=True).worksheets:
        if formula_sheet.sheet_state != "visible":
            continue
        value_sheet = value_workbook[formula_sheet.title]
        formula_sheet.reset_dimensions()
        value_sheet.reset_dimensions()
        formula_cells = chain.from_iterable(formula_sheet.iter_rows())
        value_cells = chain.from_iterable(value_sheet.iter_rows())
        for cell, value_cell in zip(formula_cells, value_cells, strict=True):
            is_unsaved = value_cell.value is None or (needs_recalculation and value_cell.value == 0)
            # In openpyxl, the data type "f" is a formula and "n" is a number.
            if cell.data_type == "f" and value_cell.data_type == "n" and is_unsaved:
                raise GraphError(
                    f"the formula in cell {cell.coordinate} of the sheet {formula_sheet.title!r} "
                    "has no saved value. Open the workbook in a spreadsheet, and save it again."
                )


def write_excel_matrix(matrix: pd.DataFrame, path: Path) -> None:
    """Write an adjacency matrix with its row and column labels."""
    matrix = format_matrix_labels(matrix, _format_labels)
    header = [format_corner_label(matrix), *matrix.columns]
    # An empty cell would mean that there is no edge.
    rows = (
        [label, *_to_cell_values(row, missing="NaN")]
        for label, row in zip(matrix.index, matrix.to_numpy(), strict=True)
    )
    _write_sheet(chain([header], rows), (len(matrix) + 1, len(header)), path)


def write_excel_edges(table: pd.DataFrame, graph: LabeledGraph, path: Path) -> None:
    """Write `table`, the edge table of `graph`."""
    table, _ = format_edge_labels(table, graph, _format_labels)
    header = table.columns.tolist()
    rows = zip(*(_to_cell_values(table[name].to_numpy()) for name in header), strict=True)
    _write_sheet(chain([header], rows), (len(table) + 1, len(header)), path)


def _format_labels(labels: Iterable[object]) -> list[str]:
    """Text cells are never evaluated, so escape only where the reader strips an apostrophe."""
    texts = format_table_labels(labels)
    return [escape_formula(text) if text.startswith("'") else text for text in texts]


def _to_cell_values(values: Array, missing: str | None = None) -> list[Any]:
    """Return Python scalars, with None for an empty string and `missing` for NaN."""
    is_missing = pd.isna(values)
    values = values.astype(object)
    values[is_missing] = missing
    values[values == ""] = None
    return list(values)


def _write_sheet(rows: Iterable[Sequence[object]], shape: tuple[int, int], path: Path) -> None:
    """Write `rows`, which have `shape`, as one sheet in which no string is a formula."""
    require_extra("openpyxl", "excel", "Writing Excel")
    row_count, column_count = shape
    if row_count > MAX_ROWS or column_count > MAX_COLUMNS:
        raise GraphError(
            f"a sheet holds at most {MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns, but this table "
            f"has {row_count:,} rows and {column_count:,} columns. Write CSV or Parquet."
        )
    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet("graph")

    def build_cell(value: object) -> object:
        if not isinstance(value, str):
            return value
        cell = WriteOnlyCell(sheet, value)
        # The string type and the text format also keep it from being evaluated after an edit.
        cell.data_type = "s"
        cell.number_format = "@"
        return cell

    for row in rows:
        sheet.append(list(map(build_cell, row)))
    workbook.save(path)
