"""Boolean matrices stored as one Python integer for each row.

Bit j of `bitsets[i]` is the element (i, j). Rows are usually nodes and columns are queries, so that
one OR of two integers advances thousands of searches along an edge. A negative integer has
infinitely many bits set: -1 means "every query", and `~bits` is a complement. The conversions in
this module accept only non-negative integers.

The *packed* form is a uint8 array shaped (rows, bytes), as `np.packbits(..., bitorder="little")`
returns it: column j is bit `j & 7` of byte `j >> 3`.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from graph_accessor.utils.types import Array

type Bitsets = list[int]

# A chunk of queries has about this many bits in the bitsets of all nodes together.
MAX_CHUNK_BITS = 1 << 26
_MIN_CHUNK_QUERIES = 8
_MAX_CHUNK_QUERIES = 1 << 14
# The limit for graphs of at most _MAX_SMALL_GRAPH_NODES nodes.
_MAX_SMALL_GRAPH_CHUNK_QUERIES = 1 << 20
_MAX_SMALL_GRAPH_NODES = 100

# Rows that fit in a uint64 are converted by NumPy, without a Python loop.
_WORD_BYTES = 8
_BYTE_MASK_BY_BIT = (1 << np.arange(8)).astype(np.uint8)


def count_bytes(bit_count: int) -> int:
    """Return the number of bytes that hold `bit_count` bits."""
    return (bit_count + 7) // 8


def bytes_to_bitsets(packed: Array) -> Bitsets:
    """Convert a packed array shaped (rows, bytes) to one integer for each row."""
    row_count, byte_count = packed.shape
    if byte_count <= _WORD_BYTES:
        words = np.zeros((row_count, _WORD_BYTES), np.uint8)
        words[:, :byte_count] = packed
        return list(words.view("<u8").ravel().tolist())
    buffer = packed.tobytes()
    return [
        int.from_bytes(buffer[offset : offset + byte_count], "little")
        for offset in range(0, len(buffer), byte_count)
    ]


def bitsets_to_bytes(bitsets: Sequence[int], byte_count: int) -> Array:
    """Convert `bitsets` to a packed array shaped (rows, byte_count), which may be read-only."""
    if byte_count <= _WORD_BYTES:
        words = np.array(bitsets, "<u8")
        return words.view(np.uint8).reshape(len(bitsets), _WORD_BYTES)[:, :byte_count]
    buffer = b"".join([bits.to_bytes(byte_count, "little") for bits in bitsets])
    return np.frombuffer(buffer, np.uint8).reshape(len(bitsets), byte_count)


def bitsets_to_matrix(bitsets: Sequence[int], column_count: int) -> Array:
    """Convert `bitsets` to a boolean matrix shaped (rows, column_count)."""
    packed = bitsets_to_bytes(bitsets, count_bytes(column_count))
    return np.unpackbits(packed, axis=1, count=column_count, bitorder="little").view(bool)


def indices_to_bitsets(rows: Array, columns: Array, row_count: int) -> Bitsets:
    """Return `row_count` bitsets with a bit at each of the distinct (rows[i], columns[i])."""
    # A Python loop is faster than NumPy for few bits.
    if len(rows) <= min(row_count + 64, 4096):
        bitsets = [0] * row_count
        for row, column in zip(rows.tolist(), columns.tolist(), strict=True):
            bitsets[row] |= 1 << column
        return bitsets
    byte_count = count_bytes(int(columns.max()) + 1)
    packed = np.zeros(row_count * byte_count, np.uint8)
    # Adding distinct bits equals their OR.
    np.add.at(packed, rows * byte_count + (columns >> 3), _BYTE_MASK_BY_BIT[columns & 7])
    return bytes_to_bitsets(packed.reshape(row_count, byte_count))


def bitsets_to_indices(bitsets: Sequence[int]) -> tuple[Array, Array]:
    """Return the rows and the columns of the set bits, sorted by row and then by column."""
    nonzero_rows = np.array([row for row, bits in enumerate(bitsets) if bits], np.intp)
    byte_count = count_bytes(max(bitsets, default=0).bit_length())
    packed = bitsets_to_bytes([bits for bits in bitsets if bits], byte_count)
    byte_rows, byte_columns = packed.nonzero()
    byte_indices, bit_offsets = (
        packed[byte_rows, byte_columns, None] & _BYTE_MASK_BY_BIT
    ).nonzero()
    return nonzero_rows[byte_rows[byte_indices]], byte_columns[byte_indices] * 8 + bit_offsets


def lookup_bits(bitsets: Sequence[int], rows: Array, columns: Array) -> Array:
    """Return whether each bit (rows[i], columns[i]) is set. No bit may exceed `columns.max()`."""
    packed = bitsets_to_bytes(bitsets, count_bytes(int(columns.max(initial=0)) + 1))
    return lookup_packed_bits(packed, rows, columns)


def lookup_packed_bits(packed: Array, rows: Array, columns: Array) -> Array:
    """Return whether each bit (rows[i], columns[i]) is set in a result of `bitsets_to_bytes`."""
    return np.asarray((packed[rows, columns >> 3] & _BYTE_MASK_BY_BIT[columns & 7]) > 0)


def iter_query_chunks(query_numbers: Array, node_count: int) -> Iterator[tuple[Array, Array]]:
    """Split queries into chunks whose bitsets have about MAX_CHUNK_BITS bits at most.

    `query_numbers` numbers the queries 0, 1, 2, ... within each graph of a disjoint union that has
    `node_count` nodes in total. Queries of different graphs never meet, so they share bits. Yield
    the indices of the queries of each chunk, and the bit position of each of them.
    """
    if node_count > _MAX_SMALL_GRAPH_NODES:
        max_queries = _MAX_CHUNK_QUERIES
    else:
        max_queries = _MAX_SMALL_GRAPH_CHUNK_QUERIES
    chunk_size = max(_MIN_CHUNK_QUERIES, min(MAX_CHUNK_BITS // max(node_count, 1), max_queries))
    for start in range(0, query_numbers.max(initial=-1) + 1, chunk_size):
        query_indices = ((query_numbers >= start) & (query_numbers < start + chunk_size)).nonzero()[
            0
        ]
        yield query_indices, query_numbers[query_indices] - start


def build_identity_bitsets(node_count: int, graph_count: int = 1) -> Bitsets:
    """Return bitsets for `graph_count` graphs in sequence, in which node i of each has bit i."""
    return [1 << node for node in range(node_count)] * graph_count


def iter_set_bits(bits: int) -> Iterator[int]:
    """Yield the positions of the set bits of a non-negative integer, highest first."""
    while bits:
        position = bits.bit_length() - 1
        yield position
        bits ^= 1 << position
