"""Recognize collections of edges, and convert the arrays and tables of other libraries."""

from collections import deque
from collections.abc import Iterator, MappingView
from typing import Any

import numpy as np

from graph_accessor.core.dense_conversion import check_dense_size
from graph_accessor.io.interop.packages import is_from_package, is_instance_of
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.tables import convert_foreign_table, is_foreign_table


def convert_foreign_container(obj: Any) -> Any:
    """Convert a container of another library, and return any other `obj` unchanged.

    torch and JAX arrays become NumPy arrays, also in a list. polars and Arrow tables become
    DataFrames, and networkx edge views become lists.
    """
    if isinstance(obj, list | tuple) and obj and _is_foreign_array(obj[0]):
        return list(map(convert_foreign_container, obj))
    if is_edge_view(obj):
        return _edge_view_to_list(obj)
    # The attribute is checked first, so that other inputs do not import narwhals.
    if hasattr(type(obj), "columns") and is_foreign_table(obj):
        return convert_foreign_table(obj, "the graph")
    if _is_foreign_array(obj):
        obj = _tensor_to_numpy(obj) if is_from_package(obj, "torch") else np.asarray(obj)
    # JAX's bfloat16 and float8 are extension dtypes, which pandas does not treat as numbers.
    if isinstance(obj, np.ndarray) and obj.dtype.type.__module__ == "ml_dtypes":
        return obj.astype(np.float32)
    return obj


def _is_foreign_array(obj: object) -> bool:
    """Return whether `obj` is a torch tensor or a JAX array."""
    if is_instance_of(obj, "Tensor") and is_from_package(obj, "torch"):
        return True
    return is_from_package(obj, "jaxlib")


def _tensor_to_numpy(tensor: Any) -> Any:
    """Return the values of a torch tensor, which may be sparse, on a GPU or require gradients."""
    check_dense_size(max(tensor.shape[-2:], default=0))
    tensor = tensor.detach().to_dense()
    # NumPy has no bfloat16 or float8. float32 holds all their values exactly.
    if tensor.is_floating_point() and tensor.element_size() < 4:
        tensor = tensor.float()
    return tensor.numpy(force=True)


def is_edge_collection(obj: object) -> bool:
    """Return whether the type of `obj` is one whose items are read as edges.

    Being iterable is not enough: a pyAgrum network yields pairs of a node's ID and its name.
    """
    return isinstance(obj, list | tuple | set | frozenset | deque | MappingView | Iterator)


def is_edge_view(obj: object) -> bool:
    """Return whether `obj` is the `edges` of a networkx graph, or the result of calling that."""
    return is_instance_of(obj, "OutEdgeView", "OutEdgeDataView")


def _edge_view_to_list(view: Any) -> list[Any]:
    """Return the items of a networkx edge view, with each undirected edge in both directions."""
    has_keys = is_instance_of(view, "OutMultiEdgeView") or (
        is_instance_of(view, "OutMultiEdgeDataView") and view.keys
    )
    if has_keys:
        raise GraphError(
            "the edges of a networkx multigraph include their keys, which are not weights. Pass "
            "the graph itself."
        )
    edges = list(view)
    if is_instance_of(view, "EdgeView", "EdgeDataView", "MultiEdgeDataView"):
        edges += [(target, source, *data) for source, target, *data in edges if source != target]
    return edges
