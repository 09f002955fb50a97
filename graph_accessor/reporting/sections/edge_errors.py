"""The section "Where they are wrong": the pairs on which an estimate differs from the truth."""

from functools import cache

from graph_accessor.core import marks
from graph_accessor.reporting.findings.collect import Findings
from graph_accessor.reporting.findings.graphs import EdgeDifference
from graph_accessor.reporting.sections.elements import (
    ReportSection,
    ReportTable,
    TableCell,
    build_number_cell,
)

# The cause, the effect and the lag.
type _PairKey = tuple[str, str, int]

# Each mark as it reads from the other endpoint, such as "<-o" for "o->".
REVERSED_MARK_STRINGS = {
    mark: marks.STRING_BY_CODE[marks.REVERSED_MARK[code]]
    for mark, code in marks.CODE_BY_STRING.items()
}
_NO_EDGE_CELL = TableCell("none", "mark")


def build_edge_error_section(findings: Findings) -> ReportSection:
    """Build a row for each pair that is wrong in some estimate, most often wrong first."""
    cells_by_pair = _build_mark_cells_by_pair(list(findings.differences.values()))
    # Only the cell of a wrong mark has a tag.
    error_counts = {
        pair: sum(bool(cell.tag) for cell in cells) for pair, cells in cells_by_pair.items()
    }
    wrong_pairs = [pair for pair, error_count in error_counts.items() if error_count]
    wrong_pairs.sort(key=error_counts.__getitem__, reverse=True)
    rows = []
    for cause, effect, lag in wrong_pairs:
        row = [TableCell(cause, "node"), TableCell(effect, "node")]
        if findings.is_lagged:
            row.append(build_number_cell(lag, is_count=True))
        rows.append(row + cells_by_pair[cause, effect, lag])

    lag_columns = ["Lag"] if findings.is_lagged else []
    columns = ["From", "To", *lag_columns, "Truth", *findings.differences]
    description = "There are none."
    if rows:
        description = (
            "Each mark reads from the first node to the second. The pairs that most estimates have "
            "wrong come first."
        )
    table = ReportTable("Wrong edges", columns, rows, description)
    return ReportSection("Where they are wrong", elements=[table])


@cache
def _build_mark_cell(mark: str, status: str) -> TableCell:
    """Build the cell of `mark`, with `status` as its note and its tag unless it is "correct"."""
    error_label = "" if status == "correct" else status.replace("_", " ")
    return TableCell(mark or "none", "mark", note=error_label, tag=error_label)


def _build_mark_cells_by_pair(
    differences_by_estimate: list[list[EdgeDifference]],
) -> dict[_PairKey, list[TableCell]]:
    """Return, for each pair, the cell of the true mark followed by a cell for each estimate.

    A pair at lag 0 can occur in either order. All its marks read in the order that occurs first.
    """
    estimate_count = len(differences_by_estimate)
    cells_by_pair: dict[_PairKey, list[TableCell]] = {}
    for column_index, differences in enumerate(differences_by_estimate, 1):
        for cause, effect, lag, true_mark, estimated_mark, status in differences:
            pair = (cause, effect, lag)
            if lag == 0 and (effect, cause, lag) in cells_by_pair:
                pair = (effect, cause, lag)
                estimated_mark = REVERSED_MARK_STRINGS[estimated_mark]
            elif pair not in cells_by_pair:
                true_cell = _build_mark_cell(true_mark, "correct")
                cells_by_pair[pair] = [true_cell] + [_NO_EDGE_CELL] * estimate_count
            cells_by_pair[pair][column_index] = _build_mark_cell(estimated_mark, status)
    return cells_by_pair
