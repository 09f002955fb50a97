"""Accessor methods for latent nodes, separation, adjustment and background knowledge."""

from collections.abc import Hashable
from typing import Any

import pandas as pd

from graph_accessor.accessor.base import AccessorBase
from graph_accessor.effects.adjustment_sets import (
    find_minimal_adjustment_sets,
    find_optimal_adjustment_set,
    is_valid_adjustment_set,
)
from graph_accessor.labeled.graph import Graph
from graph_accessor.labeled.hide_nodes import hide_nodes
from graph_accessor.labeled.labels import NodeSelection
from graph_accessor.structure.independence_queries import build_implication_table, query_separation
from graph_accessor.structure.knowledge import (
    Knowledge,
    build_violation_table,
    orient_with_knowledge,
)
from graph_accessor.structure.transforms import to_latent_projection, to_pag

# A Python value for one graph. For a stack, a DataArray with NaN where the query does not apply.
type QueryResult = Any


class SeparationMethods(AccessorBase):
    """Independence and adjustment queries.

    A graph with circle marks is interpreted as a PAG. In any other, a directed edge is not
    confounded unless its mark says so. Separation and adjustment are undefined in a graph with
    lags or self-loops.
    """

    def hide(self, nodes: NodeSelection) -> Graph:
        """Mark `nodes` as latent, by enclosing their labels in parentheses.

        Parameters
        ----------
        nodes : label or list
            The nodes that are not observed.

        Returns
        -------
        DataFrame or DataArray
            The same graph with the new labels.

        Examples
        --------
        >>> ga.graph([("u", "x"), ("u", "y")]).causal.hide("u").causal.parents("x")
        ['(u)']
        """
        return hide_nodes(self._graph, nodes)

    def project(self) -> Graph:
        """Compute the latent projection onto the observed nodes.

        A directed path through latent nodes becomes an edge. A latent common cause becomes ``<->``,
        or ``+->`` together with a directed edge.

        Returns
        -------
        DataFrame or DataArray
            The acyclic directed mixed graph (ADMG) over the observed nodes.

        Raises
        ------
        GraphError
            If more than 10,000,000 edges would replace the latent nodes.

        Examples
        --------
        >>> ga.graph([("(u)", "x"), ("(u)", "y")]).causal.project().causal.edges()
          cause effect mark
        0     x      y  <->
        """
        return to_latent_projection(self._graph)

    def pag(self) -> Graph:
        """Compute the partial ancestral graph (PAG) over the observed nodes.

        It is the result of FCI with an independence oracle, without selection bias.

        Returns
        -------
        DataFrame or DataArray
            The complete PAG.

        Examples
        --------
        >>> ga.graph([("x", "y"), ("(u)", "y"), ("(u)", "z")]).causal.pag().causal.edges()
          cause effect mark
        0     x      y  o->
        1     z      y  o->
        """
        return to_pag(self._graph)

    def is_separated(
        self, a: NodeSelection | pd.DataFrame, b: NodeSelection = None, given: NodeSelection = ()
    ) -> QueryResult:
        """Test whether `given` d-separates `a` from `b` (m-separation in a mixed graph).

        Parameters
        ----------
        a : label, list or DataFrame
            The first set of nodes, or a table of queries with the columns `a`, `b` and `given`.
        b : label or list, optional
            The second set of nodes. Omit it with a table of queries.
        given : label or list, default ()
            The conditioning set.

        Returns
        -------
        bool, Series or DataArray
            Whether `given` blocks every path between `a` and `b`. A table of queries gives a
            Series. A stack gives a DataArray, with NaN for the graphs to which the query does not
            apply.

        Examples
        --------
        >>> ga.graph([("x", "y"), ("y", "z")]).causal.is_separated("x", "z", given="y")
        True
        """
        return query_separation(self._graph, a, b, given)

    def implications(self) -> pd.DataFrame:
        """List the testable conditional independences, with a minimal separator for each pair.

        The limit is 2,000 nodes.

        Returns
        -------
        DataFrame
            A row for each separable pair of observed nodes, with the columns `a`, `b` and `given`.
            A stack adds a column for each dim.

        Examples
        --------
        >>> ga.graph([("x", "y"), ("y", "z")]).causal.implications()
           a  b given
        0  x  z   [y]
        """
        return build_implication_table(self._graph)

    def adjustment_set(
        self, treatment: NodeSelection, outcome: NodeSelection
    ) -> list[Hashable] | QueryResult:
        """Find the valid adjustment set with the smallest asymptotic variance.

        This is the optimal set of Henckel et al. (2022), or of Runge (2021) with latent nodes. If
        no set is always optimal, a valid one is returned. Without a causal path, the set separates
        the treatment from the outcome.

        Parameters
        ----------
        treatment : label or list
            The treatment nodes.
        outcome : label or list
            The outcome nodes.

        Returns
        -------
        list or DataArray
            The nodes to adjust for. A stack gives a DataArray, with NaN for the graphs to which the
            query does not apply.

        Raises
        ------
        GraphError
            If no set is valid. The message names a path that cannot be blocked.

        Examples
        --------
        >>> graph = ga.graph([("age", "drug"), ("age", "pain"), ("drug", "pain")])
        >>> graph.causal.adjustment_set("drug", "pain")
        ['age']
        """
        return find_optimal_adjustment_set(self._graph, treatment, outcome)

    def adjustment_sets(
        self, treatments: NodeSelection, outcomes: NodeSelection, *, limit: int = 1000
    ) -> list[list[Hashable]] | QueryResult:
        """List all minimal valid adjustment sets, smallest first.

        Parameters
        ----------
        treatments : label or list
            The treatment nodes.
        outcomes : label or list
            The outcome nodes.
        limit : int, default 1000
            The maximum number of sets.

        Returns
        -------
        list of list, or DataArray
            The sets. ``[]`` means that no set is valid, and ``[[]]`` that no adjustment is needed.
            A stack gives a DataArray, with NaN for the graphs to which the query does not apply.

        Raises
        ------
        GraphError
            If there are more than `limit` sets.

        Examples
        --------
        >>> graph = ga.graph([("a", "x"), ("a", "b"), ("b", "y"), ("x", "y")])
        >>> graph.causal.adjustment_sets("x", "y")
        [['a'], ['b']]
        """
        return find_minimal_adjustment_sets(self._graph, treatments, outcomes, limit)

    def is_adjustment_set(
        self, treatments: NodeSelection, outcomes: NodeSelection, given: NodeSelection = ()
    ) -> QueryResult:
        """Test whether `given` is a valid adjustment set in every graph that this one represents.

        The criterion is that of Perković et al. (2018).

        Parameters
        ----------
        treatments : label or list
            The treatment nodes.
        outcomes : label or list
            The outcome nodes.
        given : label or list, default ()
            The candidate adjustment set.

        Returns
        -------
        bool or DataArray
            Whether adjusting for `given` identifies the effect. A stack gives a DataArray, with NaN
            for the graphs to which the query does not apply.

        Examples
        --------
        >>> ga.graph([("x", "m"), ("m", "y")]).causal.is_adjustment_set("x", "y", ["m"])
        False
        """
        return is_valid_adjustment_set(self._graph, treatments, outcomes, given)

    def violations(self, knowledge: Knowledge) -> pd.DataFrame:
        """List the edges that violate `knowledge`, and the required edges that are ruled out.

        An unoriented edge violates a rule only if it does so in every orientation.

        Parameters
        ----------
        knowledge : Knowledge
            The background knowledge.

        Returns
        -------
        DataFrame
            The columns `cause`, `effect`, `mark` and `rule`, which is "tiers", "forbidden" or
            "required". A stack adds a column for each dim.

        Examples
        --------
        >>> ga.graph([("pain", "age")]).causal.violations(ga.Knowledge(tiers=[["age"], ["pain"]]))
          cause effect mark   rule
        0  pain    age  -->  tiers
        """
        return build_violation_table(self._graph, knowledge)

    def orient(self, knowledge: Knowledge | None = None) -> Graph:
        """Orient the edges of a CPDAG by background knowledge and Meek's rules.

        Parameters
        ----------
        knowledge : Knowledge, optional
            The background knowledge. Without it, only Meek's rules are applied.

        Returns
        -------
        DataFrame or DataArray
            The graph with every implied orientation.

        Raises
        ------
        GraphError
            If none of the graph's DAGs agrees with `knowledge`.

        Examples
        --------
        >>> chain = ga.graph([("x", "y", "---"), ("y", "z", "---")])
        >>> chain.causal.orient(ga.Knowledge(required=[("x", "y")])).causal.directed_pairs()
        [('x', 'y'), ('y', 'z')]
        """
        return orient_with_knowledge(self._graph, knowledge)
