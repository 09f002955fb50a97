"""NumPy operations for sorting, searching and indexing, independent of graphs."""

import numpy as np

from graph_accessor.utils.types import Array

RELATIVE_TOLERANCE = 1e-6
# `find_nonzero` compares this many elements at a time, which keeps the mask in the CPU cache.
_NONZERO_CHUNK_SIZE = 1 << 18
_MIN_KEYS_FOR_PACKED_SORT = 512
# The bits of an int64, without its sign.
_MAX_PACKED_BITS = 63


def mark_run_starts(sorted_values: Array) -> Array:
    """Return a mask of the first element of each run of equal values."""
    is_start = np.empty(len(sorted_values), bool)
    is_start[:1] = True
    np.not_equal(sorted_values[1:], sorted_values[:-1], out=is_start[1:])
    return is_start


def sort_unique(values: Array) -> Array:
    """Return the sorted unique values, several times faster than np.unique on typical inputs."""
    sorted_values = np.sort(values)
    return np.asarray(sorted_values[mark_run_starts(sorted_values)])


def sort_keys(keys: Array) -> tuple[Array, Array]:
    """Sort nonnegative integers. Return the sorted keys and their stable `argsort`."""
    index_bits = len(keys).bit_length()
    if (
        len(keys) < _MIN_KEYS_FOR_PACKED_SORT
        or int(keys.max()).bit_length() + index_bits > _MAX_PACKED_BITS
    ):
        order = keys.argsort(kind="stable")
        return keys[order], order
    # `sort` is several times faster than `argsort`, so each key carries its index in the low bits.
    packed = keys << index_bits
    packed |= np.arange(len(keys))
    packed.sort()
    order = packed & ((1 << index_bits) - 1)
    packed >>= index_bits
    return packed, order


def lookup_sorted(sorted_keys: Array, query_keys: Array) -> Array:
    """Return the index of each of `query_keys` in `sorted_keys`, or -1 if it is absent."""
    if not len(sorted_keys):
        return np.full(len(query_keys), -1)
    indices = sorted_keys.searchsorted(query_keys)
    indices[sorted_keys.take(indices, mode="clip") != query_keys] = -1
    return indices


def expand_ranges(starts: Array, lengths: Array) -> tuple[Array, Array]:
    """Concatenate ranges of integers. Return the index of each element's range, and the elements.

    >>> expand_ranges(starts=np.array([5, 0]), lengths=np.array([2, 3]))
    (array([0, 0, 1, 1, 1]), array([5, 6, 0, 1, 2]))
    """
    range_indices = np.arange(len(lengths)).repeat(lengths)
    offsets = starts - lengths.cumsum() + lengths
    return range_indices, np.arange(len(range_indices)) + offsets[range_indices]


def compute_cumcount(sorted_groups: Array) -> Array:
    """Number the elements of each run of equal values from 0, like pandas' `cumcount`."""
    return np.arange(len(sorted_groups)) - sorted_groups.searchsorted(sorted_groups)


def indices_to_mask(indices: Array, length: int) -> Array:
    """Return a boolean array of `length` elements that is true at `indices`."""
    mask = np.zeros(length, bool)
    mask[indices] = True
    return mask


def invert_indices(indices: Array, length: int) -> Array:
    """Return the position in `indices` of each integer below `length`, or -1 if it is absent."""
    # The extra element receives the entries of `indices` that are -1.
    positions = np.full(length + 1, -1)
    positions[indices] = np.arange(len(indices))
    return positions[:length]


def find_first_true(mask: Array) -> int | None:
    """Return the index of the first true element of a 1-D mask, or None if there is none."""
    return int(mask.argmax()) if mask.any() else None


def is_not_close(left: Array, right: Array, tolerance: float = RELATIVE_TOLERANCE) -> Array:
    """Return a mask of the elements that differ by more than a relative `tolerance`.

    The mask is false where a float is NaN. If `left` does not hold floats, the comparison is exact.
    """
    if left.dtype.kind != "f":
        return np.asarray(left != right)
    return np.asarray(abs(left - right) > tolerance * np.maximum(abs(left), abs(right)))


def reorder_matrices(
    matrices: Array, row_indices: Array | None, column_indices: Array | None
) -> Array:
    """Select rows and columns along the last two axes. None leaves an axis unchanged."""
    if matrices.strides[-1] > matrices.strides[-2] and min(matrices.shape[-2:]) > 1:
        # `take` is faster on the row-major transpose of column-major matrices.
        return reorder_matrices(matrices.mT, column_indices, row_indices).mT
    if row_indices is not None:
        matrices = matrices.take(row_indices, axis=-2)
    if column_indices is not None:
        matrices = matrices.take(column_indices, axis=-1)
    return matrices


def find_nonzero(values: Array) -> Array:
    """Return the indices of the nonzero elements of a 1-D array, like np.flatnonzero but faster."""
    if values.itemsize == 1:
        return np.asarray(values.view(bool).nonzero()[0])
    if len(values) <= _NONZERO_CHUNK_SIZE:
        return np.asarray((values != 0).nonzero()[0])
    chunk_indices = [
        find_nonzero(values[start : start + _NONZERO_CHUNK_SIZE]) + start
        for start in range(0, len(values), _NONZERO_CHUNK_SIZE)
    ]
    return np.concatenate(chunk_indices)


def to_object_array(values: list[object]) -> Array:
    """Return a 1-D object array with one element per value, even if the values are sequences."""
    return np.fromiter(values, object, len(values))
