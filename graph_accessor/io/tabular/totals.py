"""Detect and drop the totals that spreadsheet users append to a table."""

import re

import numpy as np
import pandas as pd

from graph_accessor.utils.types import Array

_TOTAL_LABEL = re.compile(r"(?:grand |sub-? ?)?totals?|sum", re.I)
_AVERAGE_LABELS = frozenset({"mean", "average", "avg", "median"})
# These may also name a person or a gene, so they count only next to a total or an average.
_AMBIGUOUS_LABELS = frozenset({"sd", "std", "stdev", "min", "max", "count", "n"})
# In a smaller table, a row of counts may equal the column sums by chance.
_MIN_VALUES_FOR_UNLABELED_TOTALS = 10


def _is_total_label(value: object) -> bool:
    return isinstance(value, str) and bool(_TOTAL_LABEL.fullmatch(value.strip(" :")))


def _is_totals_row(values: Array, rtol: float = 1e-5) -> bool:
    """Return whether the last row of `values` holds the column sums of the other rows."""
    column_sums: Array = np.nansum(values[:-1], axis=0)
    return bool(np.allclose(values[-1], column_sums, rtol=rtol))


def drop_edge_table_totals(frame: pd.DataFrame, endpoint_columns: list[int]) -> pd.DataFrame:
    """Drop a last row labeled as a total that holds the edge count or the column sums."""
    if len(frame) < 3 or not _is_total_label(frame[min(endpoint_columns)].iat[-1]):
        return frame
    second_endpoint = frame[max(endpoint_columns)].iat[-1]
    if pd.notna(second_endpoint):
        is_total = second_endpoint == str(len(frame) - 1)
    else:
        numbers = frame.select_dtypes("number")
        numbers = numbers.loc[:, numbers.iloc[-1].notna()]
        # The row of an isolated node named 'total' may hold the maximum lag.
        differs_from_maximum = numbers.iloc[-1].ne(numbers.iloc[:-1].max()).any()
        is_total = differs_from_maximum and _is_totals_row(numbers.to_numpy(float))
    return frame.iloc[:-1] if is_total else frame


def drop_matrix_totals(
    frame: pd.DataFrame, column_labels: list[str]
) -> tuple[pd.DataFrame, list[str]]:
    """Drop a last row and column that are labeled as totals and hold the sums of the others.

    Column 0 of `frame` holds the row labels. Return the remaining frame and column labels.
    """
    has_total_row = len(frame) > 1 and _is_total_label(frame.iat[-1, 0])
    has_total_column = len(column_labels) > 1 and _is_total_label(column_labels[-1])
    if not (has_total_row or has_total_column):
        return frame, column_labels
    # A node named 'total' has both a row and a column, though only one of them may come last.
    if not has_total_column and frame.iat[-1, 0] in column_labels:
        return frame, column_labels
    if not has_total_row and frame[0].eq(column_labels[-1]).any():
        return frame, column_labels
    values = frame.iloc[:, 1:].apply(pd.to_numeric, errors="coerce").fillna(0).to_numpy(float)
    row_count = len(frame) - 1 if has_total_row else len(frame)
    column_count = len(column_labels) - 1 if has_total_column else len(column_labels)
    holds_sums = (
        values[:row_count, :column_count].any()
        and (not has_total_row or _is_totals_row(values[:, :column_count]))
        and (not has_total_column or _is_totals_row(values[:row_count].T))
    )
    if not holds_sums:
        return frame, column_labels
    return frame.iloc[:row_count, : column_count + 1].infer_objects(), column_labels[:column_count]


def drop_summary_rows(frame: pd.DataFrame) -> pd.DataFrame:
    """Drop the last rows of a data table if they are labeled statistics or unlabeled totals."""
    summary_count = _count_labeled_summary_rows(frame)
    if summary_count == 0 and _has_unlabeled_totals(frame):
        summary_count = 1
    return frame.iloc[:-summary_count].infer_objects() if summary_count else frame


def _count_labeled_summary_rows(frame: pd.DataFrame) -> int:
    """Return the number of last rows whose first value names a statistic, such as 'mean'."""
    labels: list[str] = []
    while len(frame) - len(labels) > 2:
        row = frame.iloc[-1 - len(labels)].dropna()
        label = str(row.iloc[0]).strip(" :").lower()
        is_statistic = _is_total_label(label) or label in _AVERAGE_LABELS | _AMBIGUOUS_LABELS
        # A label that occurs more than once in its column is a category.
        if not is_statistic or frame[row.index[0]].eq(row.iloc[0]).sum() > 1:
            break
        labels.append(label)
    return 0 if _AMBIGUOUS_LABELS.issuperset(labels) else len(labels)


def _has_unlabeled_totals(frame: pd.DataFrame) -> bool:
    """Return whether the last row holds the rounded column sums, and is an outlier otherwise."""
    if len(frame) < 3:
        return False
    filled_columns = frame.iloc[-1].dropna().index
    numeric_columns = [i for i in filled_columns if i > 0 and frame[i].dtype.kind in "iuf"]
    values = frame[numeric_columns].to_numpy(float)
    if values[:-1].size < _MIN_VALUES_FOR_UNLABELED_TOTALS:
        return False
    magnitudes: Array = abs(np.nan_to_num(values[:-1]))
    is_outlier = abs(values[-1]) > 2 * magnitudes.max(axis=0)
    return bool(is_outlier.any()) and _is_totals_row(values, rtol=1e-3)
