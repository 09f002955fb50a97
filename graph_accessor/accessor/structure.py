"""Accessor methods that query the structure of a graph."""

from collections.abc import Hashable
from typing import Any

import pandas as pd
import xarray as xr

from graph_accessor.accessor.base import AccessorBase
from graph_accessor.core.options import Evidence
from graph_accessor.labeled.graph import Graph
from graph_accessor.structure.queries import (
    find_cycle_labels,
    format_accessor_repr,
    get_related_nodes,
    is_graph_dag,
    sort_labels_topologically,
    summarize_graph,
)
from graph_accessor.structure.transforms import remove_cycles, to_cpdag, to_dag

# A list of labels for one node, or a dict of such lists for all.
type RelatedNodes = Any


class StructureMethods(AccessorBase):
    """Structural queries. Paths follow directed edges only."""

    def __repr__(self) -> str:
        return format_accessor_repr(self._obj)

    def summary(self) -> pd.Series | pd.DataFrame:
        """Return the graph's class and its numbers of nodes and edges by type.

        Returns
        -------
        Series or DataFrame
            `kind` is "DAG", "CPDAG", "partly directed", "ADMG", "PAG", "cyclic" or "scores".
            `edges` counts adjacent pairs and lagged edges, without self-loops. A stack gives a row
            for each graph.

        Examples
        --------
        >>> ga.graph([("x", "y"), ("y", "x")]).causal.summary()[["kind", "undirected"]].tolist()
        ['CPDAG', 1]
        """
        return summarize_graph(self._graph)

    def parents(self, node: Hashable | None = None) -> RelatedNodes:
        """List the nodes with a directed edge into `node`, at any lag.

        Parameters
        ----------
        node : label, optional
            The node to query; by default every node.

        Returns
        -------
        list or dict
            The parents of `node` in the order of the graph, or a dict of such lists by node.

        Examples
        --------
        >>> ga.graph([("x", "y"), ("y", "z")]).causal.parents()
        {'x': [], 'y': ['x'], 'z': ['y']}
        """
        return get_related_nodes(self._graph, "parents", node)

    def children(self, node: Hashable | None = None) -> RelatedNodes:
        """List the nodes with a directed edge from `node`, at any lag.

        Parameters
        ----------
        node : label, optional
            The node to query; by default every node.

        Returns
        -------
        list or dict
            The children of `node` in the order of the graph, or a dict of such lists by node.

        Examples
        --------
        >>> ga.graph([("x", "y"), ("y", "z")]).causal.children("x")
        ['y']
        """
        return get_related_nodes(self._graph, "children", node)

    def ancestors(self, node: Hashable | None = None) -> RelatedNodes:
        """List the other nodes with a directed path to `node`.

        Parameters
        ----------
        node : label, optional
            The node to query; by default every node.

        Returns
        -------
        list or dict
            The ancestors of `node` in the order of the graph, or a dict of such lists by node.

        Examples
        --------
        >>> ga.graph([("x", "y"), ("y", "z")]).causal.ancestors("z")
        ['x', 'y']
        """
        return get_related_nodes(self._graph, "ancestors", node)

    def descendants(self, node: Hashable | None = None) -> RelatedNodes:
        """List the other nodes with a directed path from `node`.

        Parameters
        ----------
        node : label, optional
            The node to query; by default every node.

        Returns
        -------
        list or dict
            The descendants of `node` in the order of the graph, or a dict of such lists by node.

        Examples
        --------
        >>> ga.graph([("x", "y"), ("y", "z")]).causal.descendants("x")
        ['y', 'z']
        """
        return get_related_nodes(self._graph, "descendants", node)

    def markov_blanket(self, node: Hashable | None = None) -> RelatedNodes:
        """List the neighbors of `node` and the other parents of its children.

        With bidirected edges, it includes every node that is reachable through colliders alone.

        Parameters
        ----------
        node : label, optional
            The node to query; by default every node.

        Returns
        -------
        list or dict
            The Markov blanket of `node` in the order of the graph, or a dict of such lists by node.

        Examples
        --------
        >>> ga.graph([("x", "y"), ("z", "y"), ("y", "w")]).causal.markov_blanket("x")
        ['y', 'z']
        """
        return get_related_nodes(self._graph, "markov_blanket", node)

    def is_dag(self) -> bool | xr.DataArray:
        """Test whether this graph is a directed acyclic graph (DAG).

        Every edge must be directed, with no cycle or self-loop.

        Returns
        -------
        bool or DataArray
            A stack gives a DataArray, in which a missing run is False.

        Examples
        --------
        >>> ga.graph([("x", "y"), ("y", "z"), ("z", "x")]).causal.is_dag()
        False
        """
        return is_graph_dag(self._graph)

    def find_cycle(self) -> list[Hashable] | None:
        """Find one directed cycle. Feedback and self-loops are cycles.

        In a lagged graph only the edges at lag 0 are considered.

        Returns
        -------
        list or None
            The nodes along the cycle, or None if there is none.

        Examples
        --------
        >>> ga.graph([("x", "y"), ("y", "z"), ("z", "x")]).causal.find_cycle()
        ['x', 'y', 'z']
        """
        return find_cycle_labels(self._graph)

    def topological_order(self) -> list[Hashable]:
        """Sort the nodes so that each follows its parents.

        In a lagged graph only the edges at lag 0 are considered.

        Returns
        -------
        list
            The node labels.

        Raises
        ------
        GraphError
            If the graph has a cycle. The message names it.

        Examples
        --------
        >>> ga.graph([("y", "z"), ("x", "y")]).causal.topological_order()
        ['x', 'y', 'z']
        """
        return sort_labels_topologically(self._graph)

    def cpdag(self) -> Graph:
        """Compute the Markov equivalence class of a DAG or partially directed graph.

        An edge stays directed only if it has that direction in every DAG with the same skeleton and
        unshielded colliders.

        Returns
        -------
        DataFrame or DataArray
            The completed partially directed acyclic graph (CPDAG), without weights.

        Raises
        ------
        GraphError
            If the graph has no consistent extension to a DAG.

        Examples
        --------
        >>> ga.graph([("x", "y"), ("y", "z")]).causal.cpdag().causal.edges()["mark"].tolist()
        ['---', '---']
        """
        return to_cpdag(self._graph)

    def dag(self) -> Graph:
        """Extend this graph to a DAG without adding an unshielded collider.

        Directed edges and weights are kept. The directions given to undirected edges are arbitrary.
        They depend on the node labels, but not on their order.

        Returns
        -------
        DataFrame or DataArray
            One consistent extension.

        Raises
        ------
        GraphError
            If the graph has no consistent extension.

        Examples
        --------
        >>> ga.graph([("x", "y", "---"), ("y", "z", "---")]).causal.dag().causal.is_dag()
        True
        """
        return to_dag(self._graph)

    def acyclic(self, *, weights: Graph | None = None, evidence: Evidence | None = None) -> Graph:
        """Remove the self-loops and the weakest edges of the directed cycles.

        Edges are added from the strongest down unless they would close a cycle, so an edge on no
        cycle is always kept. Ties are broken by label. A two-way pair with unequal values is two
        directed edges.

        Parameters
        ----------
        weights : DataFrame or DataArray, optional
            A second graph, such as edge frequencies, that gives the edge strengths. By default this
            graph's own values.
        evidence : {"magnitude", "high", "low"}, optional
            Which edge scores are strong: those of large absolute value, high ones, or low ones such
            as p-values. The default is "low" for a `p_value` column, and otherwise "magnitude". A
            matrix that is named "p_value" or is antisymmetric has no default.

        Returns
        -------
        DataFrame or DataArray
            The graph without directed cycles.

        Examples
        --------
        >>> ring = ga.graph([("x", "y", 0.9), ("y", "z", 0.1), ("z", "x", -0.5)])
        >>> ring.causal.acyclic().causal.directed_pairs()
        [('x', 'y'), ('z', 'x')]
        """
        return remove_cycles(self._graph, weights, evidence)
