"""Accessor methods that derive one graph from another."""

from collections.abc import Hashable, Iterable

from graph_accessor.accessor.base import AccessorBase
from graph_accessor.core.options import Evidence
from graph_accessor.labeled.graph import Graph
from graph_accessor.labeled.labels import NodeSelection
from graph_accessor.structure.transforms import (
    collapse_graph_lags,
    expand_graph_lags,
    reverse_graph,
    select_subgraph,
    threshold_graph,
    to_skeleton,
)


class TransformMethods(AccessorBase):
    """Transforms. Each applies to every graph of a stack, and stays lazy on dask."""

    def threshold(
        self,
        value: float | None = None,
        *,
        top: int | None = None,
        evidence: Evidence | None = None,
        keep_weights: bool = False,
    ) -> Graph:
        """Keep the edges whose score is strictly beyond `value`, or the `top` strongest.

        A pair without a score is never kept, and a 0 on the diagonal is never a self-loop. A pair
        that is kept in both directions is ``---`` if its two values are equal, and otherwise
        feedback, ``<=>``.

        Parameters
        ----------
        value : float, optional
            The threshold. Give either `value` or `top`.
        top : int, optional
            The number of edges to keep. A two-way pair with equal values counts once, ties with the
            last edge are kept, and self-loops are dropped.
        evidence : {"magnitude", "high", "low"}, optional
            Which edge scores are strong: those of large absolute value, high ones, or low ones such
            as p-values. The default is "low" for a `p_value` column, and otherwise "magnitude". A
            matrix that is named "p_value" or is antisymmetric has no default.
        keep_weights : bool, default False
            Keep the values as edge weights rather than replace them by 1.

        Returns
        -------
        DataFrame or DataArray
            The thresholded graph.

        Examples
        --------
        >>> scores = ga.graph([("x", "y", -0.9), ("y", "x", 0.1)])
        >>> scores.causal.threshold(0.3).causal.directed_pairs()
        [('x', 'y')]
        """
        return threshold_graph(self._graph, value, top, evidence, keep_weights)

    def skeleton(self) -> Graph:
        """Return the adjacencies as an undirected, unweighted graph.

        Lagged edges keep their time order.

        Returns
        -------
        DataFrame or DataArray
            The skeleton.

        Examples
        --------
        >>> ga.graph([("x", "y")]).causal.skeleton()
           x  y
        x  0  1
        y  1  0
        """
        return to_skeleton(self._graph)

    def reverse(self) -> Graph:
        """Reverse every edge, with its weight and its mark.

        Returns
        -------
        DataFrame or DataArray
            The transposed graph.

        Examples
        --------
        >>> ga.graph([("x", "y")]).causal.reverse().causal.directed_pairs()
        [('y', 'x')]
        """
        return reverse_graph(self._graph)

    def subgraph(self, nodes: Iterable[Hashable]) -> Graph:
        """Return the subgraph induced by `nodes`. Paths through other nodes are not kept.

        Parameters
        ----------
        nodes : list
            The nodes to keep, in the order of the result.

        Returns
        -------
        DataFrame or DataArray
            The edges among `nodes`.

        Examples
        --------
        >>> ga.graph([("x", "y"), ("y", "z")]).causal.subgraph(["z", "y"]).causal.directed_pairs()
        [('y', 'z')]
        """
        return select_subgraph(self._graph, nodes)

    def collapse_lags(self, *, evidence: Evidence | None = None) -> Graph:
        """Compute the summary graph of a lagged graph, with an edge wherever any lag has one.

        Opposite directed edges become feedback, and an edge from a variable's own past becomes a
        self-loop. A directed edge takes precedence over an unoriented one on the same pair, and
        unoriented marks that disagree give ``o-o``.

        Parameters
        ----------
        evidence : {"magnitude", "high", "low"}, optional
            Which edge scores are strong: those of large absolute value, high ones, or low ones such
            as p-values. The default is "low" for a `p_value` column, and otherwise "magnitude". A
            matrix that is named "p_value" or is antisymmetric has no default. Each edge keeps the
            weight or score of its strongest lag.

        Returns
        -------
        DataFrame or DataArray
            The summary graph, without lags.

        Examples
        --------
        >>> links = pd.DataFrame({"cause": ["x", "y"], "effect": ["y", "x"], "lag": [1, 2]})
        >>> ga.from_edges(links).causal.collapse_lags().causal.edges()
          cause effect mark
        0     x      y  <=>
        """
        return collapse_graph_lags(self._graph, evidence)

    def expand_lags(
        self, lags: int | Iterable[int] = 1, *, self_lags: bool = True, static: NodeSelection = ()
    ) -> Graph:
        """Expand a summary graph, such as a Granger graph, into a lagged graph.

        It is the inverse of `collapse_lags`. Each edge appears at each of `lags`, with its weight.
        A two-way pair (``---`` or ``<=>``) becomes two lagged edges, and a self-loop becomes an
        edge from the node's own past.

        Parameters
        ----------
        lags : int or list of int, default 1
            The lags of each edge. An integer k means 1 to k. If a list includes 0, each edge
            between two nodes also stays at lag 0, with its mark.
        self_lags : bool, default True
            Whether every node depends on its own past, at each of `lags` above 0. If False, only
            the nodes with a self-loop do. The added edges have no weight.
        static : label or list, default ()
            The nodes that are constant in time, such as a patient's sex. Their edges stay at lag 0,
            and they have no edge from their own past.

        Returns
        -------
        DataArray or DataFrame
            The graph with a `lag` dim from 0 to the greatest lag, or an edge table with a `lag`
            column if the input is an edge table.

        Raises
        ------
        GraphError
            If the graph has lags, edge scores, one of the marks ``x-x`` and ``o--``, or an edge
            from a time-varying node into a static one.

        Examples
        --------
        >>> summary = ga.graph([("x", "y", "<=>"), ("sex", "y", "-->")])
        >>> summary.causal.expand_lags(1, static=["sex"]).causal.edges()
          cause effect  lag mark
        0   sex      y    0  -->
        1     x      x    1  -->
        2     x      y    1  -->
        3     y      x    1  -->
        4     y      y    1  -->
        """
        return expand_graph_lags(self._graph, lags, self_lags, static)
