"""Find the columns by which the rows are sorted.

Two sort keys both change slowly from row to row, as in a frequency table that was expanded to rows.
Their values cannot tell this from serial correlation, but their exact order does.
"""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd

from graph_accessor.observations.array_math import BoolArray, FloatArray
from graph_accessor.observations.encoding import Observations, find_node_columns

# With fewer pairs of adjacent rows that are equal in all keys, a column may be sorted by chance.
_MIN_TIE_COUNT = 10


class _Candidate(NamedTuple):
    """The `values` of a column, which are class codes from -1 if it `is_discrete`."""

    values: FloatArray
    is_discrete: bool

    def mark_ties(self) -> BoolArray:
        """Return a mask of the rows that have the same value as the next row."""
        return np.asarray(self.values[1:] == self.values[:-1])

    def is_sorted_within(self, is_tied: BoolArray) -> bool:
        """Return whether the column is sorted in each run of rows that `is_tied` to the next row.

        Classes may be in any order, but each must be contiguous.
        """
        if not self.is_discrete:
            increases = (self.values[1:] > self.values[:-1])[is_tied]
            decreases = (self.values[1:] < self.values[:-1])[is_tied]
            return not (increases.any() and decreases.any())
        run_indices = np.append(0, np.cumsum(~is_tied))
        keys = run_indices * (self.values.max() + 2) + self.values
        return bool(np.count_nonzero(np.diff(keys)) + 1 == len(pd.unique(keys)))


def find_sort_keys(data: pd.DataFrame, observations: Observations) -> set[Hashable]:
    """Return the nodes among the columns by which `data` is sorted lexicographically.

    The result is empty unless a node has ties, without which no second node can be a sort key.
    """
    nodes = sorted(observations.columns, key=str)
    candidates = {}
    for index, node in enumerate(nodes):
        column = observations.columns[node]
        is_discrete = bool(column.class_count)
        values = np.nan_to_num(column.values, nan=-1) if is_discrete else column.values
        candidates[index] = _Candidate(values, is_discrete)
    if all(candidate.mark_ties().sum() < _MIN_TIE_COUNT for candidate in candidates.values()):
        return set()
    node_columns = set(find_node_columns(data, nodes))
    for index in range(data.shape[1]):
        if index not in node_columns:
            candidates[len(candidates)] = _encode_other_column(data.iloc[:, index])

    is_tied = np.ones(len(data) - 1, dtype=bool)
    while (tie_count := is_tied.sum()) >= _MIN_TIE_COUNT:
        remaining_tie_counts = {
            index: (is_tied & candidate.mark_ties()).sum()
            for index, candidate in candidates.items()
            if candidate.is_sorted_within(is_tied)
        }
        if not remaining_tie_counts:
            break
        # The coarsest key comes first, since a row number would leave no ties for any other.
        key_index = max(remaining_tie_counts, key=remaining_tie_counts.__getitem__)
        is_tied &= candidates[key_index].mark_ties()
        for index, remaining_tie_count in remaining_tie_counts.items():
            if index == key_index or remaining_tie_count == tie_count:
                del candidates[index]
    return {node for index, node in enumerate(nodes) if index not in candidates}


def _encode_other_column(series: pd.Series) -> _Candidate:
    """Encode a column that is not a node, and may hold any objects."""
    if pd.api.types.is_any_real_numeric_dtype(series):
        return _Candidate(series.to_numpy(np.float64, na_value=np.nan), is_discrete=False)
    return _Candidate(pd.factorize(series.map(str))[0].astype(np.float64), is_discrete=True)
