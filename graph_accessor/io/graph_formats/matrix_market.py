"""Read the Matrix Market format, through SciPy."""

import io
from typing import Any

lazy import scipy.io

from graph_accessor.core.dense_conversion import check_dense_size
from graph_accessor.utils.errors import GraphError

# A dense file has one value on each line. A symmetric or skew-symmetric one stores only a
# triangle, which is at least a quarter of the entries.
_MAX_DENSE_ENTRIES_PER_LINE = 4


def read_matrix_market(text: str) -> Any:
    """Return the matrix in `text` as a NumPy array or a SciPy sparse array. It has no labels."""
    data = f"{text.strip()}\n".encode()
    try:
        row_count, column_count, entry_count, storage, *_ = scipy.io.mminfo(io.BytesIO(data))
        check_dense_size(max(row_count, column_count))
        # SciPy allocates memory for the `entry_count` of the header before it reads any entry.
        max_entries_per_line = 1 if storage == "coordinate" else _MAX_DENSE_ENTRIES_PER_LINE
        if entry_count > data.count(b"\n") * max_entries_per_line:
            raise ValueError(f"it has fewer lines than its {entry_count:,} entries")
        return scipy.io.mmread(io.BytesIO(data), spmatrix=False)
    except GraphError:  # a subclass of ValueError
        raise
    except (ValueError, OverflowError, RuntimeError) as error:
        raise GraphError(f"the Matrix Market file is malformed or truncated: {error}") from None
