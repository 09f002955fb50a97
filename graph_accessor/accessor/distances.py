"""Accessor methods for causal distances and random baselines."""

from collections.abc import Iterable
from typing import Literal

import pandas as pd

from graph_accessor.accessor.base import AccessorBase
from graph_accessor.core.options import Evidence, View
from graph_accessor.labeled.graph import Graph
from graph_accessor.metrics.alignment import Estimates
from graph_accessor.metrics.baseline import compute_baseline
from graph_accessor.metrics.candidate_selection import AmongOption
from graph_accessor.metrics.evaluate import MetricResult
from graph_accessor.metrics.evaluate_distances import (
    evaluate_aid,
    evaluate_order_divergence,
    evaluate_separation_distance,
    evaluate_sid,
    evaluate_sid_bounds,
)
from graph_accessor.metrics.registry import get_metrics


class DistanceMethods(AccessorBase):
    """Distances that count ordered pairs of nodes, and the comparison with random graphs."""

    def sid(
        self, estimate: Estimates, *, normalize: bool = False, pairs: bool = False
    ) -> MetricResult | Graph:
        """Compute the structural intervention distance (SID) between two DAGs.

        It counts the ordered pairs (treatment, outcome) whose effect is wrong when adjusting for
        the treatment's parents in `estimate`. Extra edges alone cost nothing, so report it together
        with `shd`.

        Parameters
        ----------
        estimate : DataFrame, DataArray or dict
            The estimated graph, a stack of graphs, or graphs by name. Nodes are matched by label.
        normalize : bool, default False
            Divide by the number of ordered pairs, n (n - 1).
        pairs : bool, default False
            Return the counted pairs as a boolean matrix with a row for each treatment.

        Returns
        -------
        int, float, Series, DataFrame or DataArray
            The distance; with `pairs`, the boolean matrix. A dict of estimates gives a Series, and
            a DataArray on either side gives a DataArray.

        Raises
        ------
        GraphError
            If either graph is not a DAG. For a CPDAG, use `sid_bounds` or `aid`.

        References
        ----------
        Peters, J. and Bühlmann, P. (2015). Structural intervention distance for evaluating causal
        graphs. Neural Computation.

        Examples
        --------
        >>> truth = ga.graph([("smoke", "tar"), ("tar", "cancer")])
        >>> truth.causal.sid(ga.graph([("smoke", "tar"), ("cancer", "tar")]))
        3
        """
        return evaluate_sid(self._obj, estimate, normalize, pairs)

    def sid_bounds(
        self, estimate: Estimates, *, normalize: bool = False
    ) -> tuple[MetricResult, MetricResult]:
        """Compute the exact minimum and maximum SID over the DAGs that `estimate` represents.

        Those are its orientations without a cycle or a new unshielded collider. This graph must be
        a DAG.

        Parameters
        ----------
        estimate : DataFrame, DataArray or dict
            The estimated graph, a stack of graphs, or graphs by name. Nodes are matched by label.
        normalize : bool, default False
            Divide by the number of ordered pairs, n (n - 1).

        Returns
        -------
        lower, upper : int, float, Series or DataArray
            The two bounds, each in the form that `sid` returns.

        Raises
        ------
        GraphError
            If `estimate` has no such orientation, or the search needs more than 1,000,000 steps, as
            an undirected clique of 14 nodes does.

        References
        ----------
        Peters, J. and Bühlmann, P. (2015). Structural intervention distance for evaluating causal
        graphs. Neural Computation.

        Examples
        --------
        >>> truth = ga.graph([("smoke", "tar"), ("tar", "cancer")])
        >>> truth.causal.sid_bounds(truth.causal.cpdag())
        (0, 6)
        """
        return evaluate_sid_bounds(self._obj, estimate, normalize)

    def aid(
        self,
        estimate: Estimates,
        *,
        kind: Literal["parent", "ancestor", "oset"] = "parent",
        normalize: bool = False,
    ) -> MetricResult:
        """Compute the adjustment identification distance (AID) between DAGs or CPDAGs.

        It counts the ordered pairs (treatment, outcome) for which the adjustment set derived from
        `estimate` is invalid in this graph, or on whose identifiability the graphs disagree.

        Parameters
        ----------
        estimate : DataFrame, DataArray or dict
            The estimated graph, a stack of graphs, or graphs by name. Nodes are matched by label.
        kind : {"parent", "ancestor", "oset"}, default "parent"
            The adjustment set: the treatment's parents (SID, on DAGs), its ancestors (0 whenever
            the causal order is correct), or the optimal set.
        normalize : bool, default False
            Divide by the number of ordered pairs, n (n - 1).

        Returns
        -------
        int, float, Series or DataArray
            The distance. A dict of estimates gives a Series, and a DataArray on either side gives a
            DataArray.

        Raises
        ------
        GraphError
            If either graph is neither a DAG nor a CPDAG.

        References
        ----------
        Henckel, L., Würtzen, T. and Weichwald, S. (2024). Adjustment identification distance: a
        gadjid for causal structure learning. UAI.

        Examples
        --------
        >>> truth = ga.graph([("smoke", "tar"), ("tar", "cancer")])
        >>> truth.causal.aid(truth.causal.cpdag(), kind="ancestor")
        6
        """
        return evaluate_aid(self._obj, estimate, kind, normalize)

    def order_divergence(self, estimate: Estimates) -> MetricResult:
        """Count the true edges whose effect precedes their cause in an estimated causal order.

        A graph orders two nodes if it has a directed path from one to the other and none back. A
        true edge between nodes that it leaves unordered counts half, so the empty graph gets the
        mean value of a random order.

        Parameters
        ----------
        estimate : list, DataFrame, DataArray or dict
            Every node label once, causes first. Or the estimated graph, a stack of graphs, or
            orders and graphs by name.

        Returns
        -------
        float, Series or DataArray
            The divergence, from 0 to the number of true edges. A dict of estimates gives a Series,
            and a DataArray on either side gives a DataArray.

        Raises
        ------
        NodeMismatchError
            If `estimate` has other nodes than this graph.
        GraphError
            If this graph has an edge of unknown direction, or either graph has lags.

        References
        ----------
        Rolland, P. et al. (2022). Score matching enables causal discovery of nonlinear additive
        noise models. ICML.

        Examples
        --------
        >>> truth = ga.graph([("smoke", "tar"), ("tar", "cancer")])
        >>> truth.causal.order_divergence(["tar", "smoke", "cancer"])
        1.0
        """
        return evaluate_order_divergence(self._obj, estimate)

    def separation_distance(
        self,
        estimate: Estimates,
        *,
        kind: Literal["zl", "parent", "ancestor"] = "zl",
        symmetric: bool = True,
        normalize: bool = False,
    ) -> MetricResult:
        """Count the ordered pairs that one graph separates and the other does not.

        Each pair that `estimate` can separate is given one separator, and counts if that separator
        fails in this graph. The limit is 2,000 nodes.

        Parameters
        ----------
        estimate : DataFrame, DataArray or dict
            The estimated graph, a stack of graphs, or graphs by name. Nodes are matched by label.
        kind : {"zl", "parent", "ancestor"}, default "zl"
            The separator: the minimal one nearest to the first node, the parents of both nodes, or
            their ancestors. Only "zl" accepts ADMGs, PAGs and latent nodes.
        symmetric : bool, default True
            Return the mean of both directions. Otherwise a complete estimate has distance 0.
        normalize : bool, default False
            Divide by the number of ordered pairs, n (n - 1).

        Returns
        -------
        int, float, Series or DataArray
            The distance. A dict of estimates gives a Series, and a DataArray on either side gives a
            DataArray.

        References
        ----------
        Wahl, J. and Runge, J. (2025). Separation-based distance measures for causal graphs.
        AISTATS.

        Examples
        --------
        >>> truth = ga.graph([("smoke", "tar"), ("tar", "cancer")])
        >>> truth.causal.separation_distance(ga.graph([("smoke", "tar"), ("cancer", "tar")]))
        2.0
        """
        return evaluate_separation_distance(self._obj, estimate, kind, symmetric, normalize)

    def baseline(
        self,
        estimate: Estimates,
        metrics: str | Iterable[str] | None = None,
        *,
        on: View | None = None,
        draws: int = 1000,
        seed: int = 0,
        evidence: Evidence | None = None,
        among: AmongOption = None,
    ) -> pd.DataFrame:
        """Compare each metric with its value for the empty graph and for random graphs.

        The random graphs have the marks, lags and self-loops of `estimate`. For skeleton metrics
        without lags the null distribution is exact. Metrics that use edge values, such as `auroc`,
        are compared with the estimate under random node permutations.

        Parameters
        ----------
        estimate : DataFrame, DataArray or dict
            The estimated graph, a stack of graphs, or graphs by name. Nodes are matched by label.
        metrics : str or list of str, optional
            Metric names, such as "f1" or "skeleton_f1". By default: precision, recall and F1 of the
            directed edges and of the skeleton, and SHD with its three terms.
        on : str, optional
            The view of the metrics whose names state none, as in `f1`. By default each metric uses
            its own default view.
        draws : int, default 1000
            The number of random graphs.
        seed : int, default 0
            The random seed.
        evidence : {"magnitude", "high", "low"}, optional
            Which edge scores are strong: those of large absolute value, high ones, or low ones such
            as p-values. The default is "low" for a `p_value` column, and otherwise "magnitude". A
            matrix that is named "p_value" or is antisymmetric has no default.
        among : {"all", "regulators"}, list or DataFrame, optional
            The ordered pairs to evaluate: all pairs, those whose cause has a child in this graph,
            those with a listed cause, or the edges of a boolean graph. By default all pairs, or
            this graph's rows × columns if it is rectangular.

        Returns
        -------
        DataFrame
            A row for each metric and estimate. `score` is the estimate's value and `empty` that of
            the empty graph. `chance` is the mean over the random graphs, `low` to `high` their
            central 95%, and `p_value` the probability that one is at least as good.

        References
        ----------
        Petersen, A. H. (2025). Are you doing better than random guessing? A call for using negative
        controls when evaluating causal discovery algorithms. UAI.

        Examples
        --------
        >>> truth = ga.random_dag(10, 9)
        >>> truth.causal.baseline(truth, "skeleton_f1").round(2)
                     score  empty  chance  low  high  p_value
        metric
        skeleton_f1    1.0    0.0     0.2  0.0  0.44      0.0
        """
        return compute_baseline(
            self._obj, estimate, get_metrics(metrics, on), draws, seed, evidence, among=among
        )
