"""Array types and numeric operations that the estimators and the independence tests share."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
lazy from scipy import sparse

type FloatArray = NDArray[np.float64]
type Float32Array = NDArray[np.float32]
type IndexArray = NDArray[np.intp]
type BoolArray = NDArray[np.bool_]

# The number of rows whose features are computed at once, so that they stay in the CPU cache.
BLOCK_ROW_COUNT = 2048


def encode_one_hot(codes: FloatArray | IndexArray, level_count: int) -> FloatArray:
    """Return the indicator matrix of `codes`, of shape (len(codes), level_count)."""
    levels: IndexArray = np.arange(level_count)
    is_level: BoolArray = codes[:, None] == levels
    return is_level.astype(np.float64)


def encode_frequent_classes(codes: IndexArray, max_class_count: int) -> FloatArray:
    """Return an indicator column for each of the `max_class_count` most frequent `codes`.

    Two classes get only one column, since the second would be redundant.
    """
    counts = np.bincount(codes)
    class_count = np.count_nonzero(counts)
    column_count = min(class_count, max_class_count) if class_count > 2 else 1
    is_class: BoolArray = codes[:, None] == np.argsort(-counts, kind="stable")[:column_count]
    return is_class.astype(np.float64)


def compute_scale(x: FloatArray) -> FloatArray:
    """Return the standard deviation of each column of `x`, or 1 for a constant column."""
    is_varying = np.ptp(x, axis=0) > 0
    return np.where(is_varying, x.std(axis=0), 1.0)


def compute_variance(values: FloatArray) -> float:
    """Return the variance with divisor n, or NaN if `values` is constant.

    Callers divide by it, and a fraction of a zero variance is undefined.
    """
    return float(values.var()) if np.ptp(values) > 0 else np.nan


def iter_row_blocks(row_count: int, block_size: int = BLOCK_ROW_COUNT) -> Iterator[slice]:
    """Yield consecutive slices of at most `block_size` rows that cover `row_count` rows."""
    return (slice(start, start + block_size) for start in range(0, row_count, block_size))


def sum_by_group(values: FloatArray, groups: IndexArray) -> FloatArray:
    """Return an array whose row g is the sum of the rows of `values` with `groups == g`."""
    row_indices = np.arange(len(groups))
    membership = sparse.csr_array((np.ones(len(groups)), (groups, row_indices)))
    return np.asarray(membership @ values)
