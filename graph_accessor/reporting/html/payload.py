"""Serialize tables and heatmap layers for the page's script.

assets/model.js reads these keys and array positions, so they do not depend on field names.
"""

import json
import zlib
from base64 import b64encode
from collections.abc import Sequence
from typing import Any

from graph_accessor.reporting.html.explorer import HeatmapLayer
from graph_accessor.reporting.sections.elements import ReportTable, TableCell

_COMPRESSION_LEVEL = 4


def encode_payload(
    tables: Sequence[ReportTable],
    nodes: Sequence[str],
    has_truth: bool,
    layers: Sequence[HeatmapLayer],
) -> str:
    """Encode the page's data as zlib-compressed JSON in Base64, which cannot contain markup."""
    payload = {
        "tables": [_serialize_table(table) for table in tables],
        "nodes": nodes,
        "hasTruth": has_truth,
        "layers": [_serialize_layer(layer) for layer in layers],
    }
    text = json.dumps(payload, separators=(",", ":"), allow_nan=False)
    return b64encode(zlib.compress(text.encode(), _COMPRESSION_LEVEL)).decode()


def _serialize_table(table: ReportTable) -> dict[str, Any]:
    """Store each distinct cell once, and each row as a list of indices into those cells."""
    index_by_cell: dict[TableCell, int] = {}
    rows = [
        [index_by_cell.setdefault(cell, len(index_by_cell)) for cell in row] for row in table.rows
    ]
    cells = [_serialize_cell(cell) for cell in index_by_cell]
    return {"title": table.title, "columns": table.columns, "cells": cells, "rows": rows}


def _serialize_cell(cell: TableCell) -> list[Any]:
    return [cell.text, cell.kind, cell.value, cell.note, cell.tag, cell.is_best]


def _serialize_layer(layer: HeatmapLayer) -> dict[str, Any]:
    return {
        "name": layer.name,
        "graph": layer.graph_name,
        "caption": layer.caption,
        "about": layer.description,
        "blank": layer.empty_cell_label,
        "styles": layer.styles,
        "rows": layer.rows,
    }
