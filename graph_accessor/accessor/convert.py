"""Accessor methods that convert a graph to another container."""

from collections.abc import Hashable
from typing import Any

import pandas as pd

from graph_accessor.accessor.base import AccessorBase
from graph_accessor.io.interop.conventions import graph_to_numpy
from graph_accessor.io.interop.networkx_graphs import graph_to_networkx
from graph_accessor.labeled.edge_weights import graph_to_edge_table
from graph_accessor.labeled.graph import Graph
from graph_accessor.structure.queries import list_directed_pairs
from graph_accessor.utils.types import Array


class ConversionMethods(AccessorBase):
    """Conversion to edge tables, lists, NumPy arrays and networkx graphs."""

    def edges(self, *, weights: Graph | None = None) -> pd.DataFrame:
        """Return the edge table of this graph, the inverse of `ga.from_edges`.

        A missing run is one row with the mark "missing". Isolated nodes and empty runs have no row,
        so pass ``nodes=`` and complete ``dims=`` to `ga.from_edges` to restore them.

        Parameters
        ----------
        weights : DataFrame or DataArray, optional
            A second graph on the same nodes that supplies the edge weights, such as for a graph of
            marks.

        Returns
        -------
        DataFrame
            A row for each edge, with the columns `cause`, `effect` and `mark`. Stack dims, `lag`,
            `weight`, `score`, `p_value` and `sign` are columns where the graph has them.

        Examples
        --------
        >>> ga.graph([("smoke", "tar"), ("tar", "cancer", "o->")]).causal.edges()
           cause  effect mark
        0  smoke     tar  -->
        1    tar  cancer  o->
        """
        return graph_to_edge_table(self._graph, weights)

    def directed_pairs(self) -> list[tuple[Hashable, Hashable]]:
        """List the directed edges as (parent, child) pairs.

        Feedback gives two pairs, and self-loops are omitted. In a lagged graph a pair is listed
        once if any lag connects it, including a variable and its own past.

        Returns
        -------
        list of tuple
            The (parent, child) labels.

        Examples
        --------
        >>> ga.graph([("smoke", "tar"), ("tar", "cancer", "---")]).causal.directed_pairs()
        [('smoke', 'tar')]
        """
        return list_directed_pairs(self._graph)

    def to_numpy(self, *, convention: str = "row-to-column") -> Array:
        """Return the adjacency matrix in another tool's convention.

        Parameters
        ----------
        convention : str, default "row-to-column"
            A convention of `ga.graph`, such as "causal-learn" or "lingam".

        Returns
        -------
        numpy.ndarray
            The matrix, with nodes in the order of this graph's rows.

        Raises
        ------
        GraphError
            If the convention cannot represent an edge mark or a weight.

        Examples
        --------
        >>> ga.graph([("x", "y")]).causal.to_numpy(convention="causal-learn")
        array([[ 0, -1],
               [ 1,  0]])
        """
        return graph_to_numpy(self._graph, convention)

    def to_networkx(self, *, weights: Graph | None = None) -> Any:
        """Convert this graph to networkx. `ga.graph` converts the result back.

        An edge with a symmetric mark, such as ``---``, is added in both directions.

        Parameters
        ----------
        weights : DataFrame or DataArray, optional
            A second graph on the same nodes that supplies the edge weights, such as for a graph of
            marks.

        Returns
        -------
        networkx.DiGraph or networkx.MultiDiGraph
            A graph whose edges have the attributes `mark` and, if weighted, `weight`. A lagged
            graph gives a MultiDiGraph whose edges also have `lag`.

        Examples
        --------
        >>> list(ga.graph([("x", "y", 0.5)]).causal.to_networkx().edges(data=True))
        [('x', 'y', {'mark': '-->', 'weight': 0.5})]
        """
        return graph_to_networkx(self._graph, weights)
