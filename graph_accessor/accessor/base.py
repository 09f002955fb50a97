"""The base class of every group of accessor methods."""

from typing import Any

from graph_accessor.labeled.graph import Graph, LabeledGraph
from graph_accessor.labeled.parse_matrix import parse_graph


class AccessorBase:
    """Hold the user's DataFrame or DataArray, and no other state.

    Each method validates the graph itself. Raising in the constructor would break `hasattr`, and
    xarray caches the accessor although the array may change.
    """

    def __init__(self, obj: Graph | LabeledGraph) -> None:
        self._obj: Any = obj

    @property
    def _graph(self) -> LabeledGraph:
        return parse_graph(self._obj)
