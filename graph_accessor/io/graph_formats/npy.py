"""Read NumPy's .npy and .npz files, including the .npz files of `scipy.sparse.save_npz`."""

import io
from typing import Any

import numpy as np
import pandas as pd
lazy import scipy.sparse

from graph_accessor.io.compression import list_zip_members
from graph_accessor.io.interop.conventions import require_convention
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_labels
from graph_accessor.utils.types import Array

# The names of the arrays that identify the content of a .npz file.
_SPARSE_MATRIX_KEYS = frozenset({"format", "shape", "data"})
_TIGRAMITE_KEYS = frozenset({"graph", "val_matrix"})


def is_numpy_file(data: bytes) -> bool:
    """Return whether `data` is a .npy file, or a zip archive that contains one."""
    if data.startswith(b"PK"):
        return any(name.endswith(".npy") for name in list_zip_members(data))
    return data.startswith(b"\x93NUM")


def _select_matrix(array_by_name: dict[str, Array], convention: str | None) -> Array | pd.DataFrame:
    """Return the only array of a .npz file, or a DataFrame if it has a matrix and its labels."""
    arrays = list(array_by_name.values())
    matrices = [array for array in arrays if array.ndim > 1]
    label_arrays = [array for array in arrays if array.ndim == 1 and array.dtype.kind == "U"]
    if len(arrays) == 1 and len(matrices) == 1:
        return matrices[0]
    if len(arrays) == 2 and len(matrices) == 1 and len(label_arrays) == 1:
        require_convention(convention)
        labels = label_arrays[0].tolist()
        if matrices[0].shape == (len(labels), len(labels)):
            return pd.DataFrame(matrices[0], index=labels, columns=labels)
    raise GraphError(
        f"the file holds the arrays {format_labels(array_by_name)}, but must hold one matrix and "
        "optionally its labels. Pass the matrix to ga.graph, as np.load(path)[name]."
    )


def read_numpy(data: bytes, convention: str | None) -> Any:
    """Return the content of a .npy or .npz file.

    That is an array, a sparse matrix, a DataFrame if the file also has labels, or a dict of
    tigramite's results. A matrix with labels requires `convention`, as one without does later.
    """
    try:
        content = np.load(io.BytesIO(data), allow_pickle=False)
        if isinstance(content, np.ndarray):
            return content
        if _SPARSE_MATRIX_KEYS.issubset(content):
            return scipy.sparse.load_npz(io.BytesIO(data))
        array_by_name = {name: np.asarray(array) for name, array in content.items()}
    except Exception as error:  # NumPy propagates the exceptions of its zip and header parsers
        if "pickle" in str(error):
            raise GraphError(
                "the file holds pickled objects, which are not read because they could execute "
                "code. Save numbers, or strings with .astype(str)."
            ) from None
        raise GraphError(f"the file is not a valid NumPy file ({error}). Save it again.") from None
    if _TIGRAMITE_KEYS.issubset(array_by_name):
        return array_by_name
    return _select_matrix(array_by_name, convention)
