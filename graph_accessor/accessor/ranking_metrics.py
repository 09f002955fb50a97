"""Accessor methods that evaluate edge scores against the ground truth."""

from collections.abc import Iterable

import pandas as pd

from graph_accessor.accessor.base import AccessorBase
from graph_accessor.core.options import Evidence, View
from graph_accessor.metrics.alignment import Estimates
from graph_accessor.metrics.breakdown import evaluate_thresholds
from graph_accessor.metrics.candidate_selection import AmongOption
from graph_accessor.metrics.evaluate import MetricResult, evaluate_metric
from graph_accessor.metrics.registry import get_metric, get_metrics


class RankingMetricMethods(AccessorBase):
    """Metrics of a ranking of pairs, with this graph as the ground truth."""

    def auroc(
        self,
        estimate: Estimates,
        *,
        on: View = "arcs",
        evidence: Evidence | None = None,
        among: AmongOption = None,
    ) -> MetricResult:
        """Compute the area under the ROC curve of the edge scores in `estimate`.

        It is the probability that a true item has a stronger score than a false one, with ties
        counting half. This graph must have both an edge and a non-edge.

        Parameters
        ----------
        estimate : DataFrame, DataArray or dict
            The edge scores, a stack of them, or edge scores by name. Nodes are matched by label.
        on : {"arcs", "skeleton", "cells"}, default "arcs"
            The items to rank: ordered pairs, unordered pairs with the stronger of their two scores,
            or ordered pairs including self-loops.
        evidence : {"magnitude", "high", "low"}, optional
            Which edge scores are strong: those of large absolute value, high ones, or low ones such
            as p-values. The default is "low" for a `p_value` column, and otherwise "magnitude". A
            matrix that is named "p_value" or is antisymmetric has no default.
        among : {"all", "regulators"}, list or DataFrame, optional
            The ordered pairs to evaluate: all pairs, those whose cause has a child in this graph,
            those with a listed cause, or the edges of a boolean graph. By default all pairs, or
            this graph's rows × columns if it is rectangular. Required if the edge scores cover only
            a few causes.

        Returns
        -------
        float, Series or DataArray
            The area, in [0, 1]. A dict of estimates gives a Series, and a DataArray on either side
            gives a DataArray.

        Raises
        ------
        CandidatePairsRequiredError
            If `estimate` scores the pairs of only a few causes and `among` is not given.

        Examples
        --------
        >>> truth = ga.graph([("smoke", "tar"), ("tar", "cancer")])
        >>> scores = truth * 0.5
        >>> scores.loc["smoke", "cancer"] = 0.9
        >>> truth.causal.auroc(scores)
        0.75
        """
        return evaluate_metric(self._obj, estimate, get_metric("auroc", on), evidence, among=among)

    def average_precision(
        self,
        estimate: Estimates,
        *,
        on: View = "arcs",
        evidence: Evidence | None = None,
        among: AmongOption = None,
    ) -> MetricResult:
        """Compute the mean precision at the rank of each true edge.

        It is the area under the stepwise precision-recall curve. This graph must have an edge.

        Parameters
        ----------
        estimate : DataFrame, DataArray or dict
            The edge scores, a stack of them, or edge scores by name. Nodes are matched by label.
        on : {"arcs", "skeleton", "cells"}, default "arcs"
            The items to rank: ordered pairs, unordered pairs with the stronger of their two scores,
            or ordered pairs including self-loops.
        evidence : {"magnitude", "high", "low"}, optional
            Which edge scores are strong: those of large absolute value, high ones, or low ones such
            as p-values. The default is "low" for a `p_value` column, and otherwise "magnitude". A
            matrix that is named "p_value" or is antisymmetric has no default.
        among : {"all", "regulators"}, list or DataFrame, optional
            The ordered pairs to evaluate: all pairs, those whose cause has a child in this graph,
            those with a listed cause, or the edges of a boolean graph. By default all pairs, or
            this graph's rows × columns if it is rectangular. Required if the edge scores cover only
            a few causes.

        Returns
        -------
        float, Series or DataArray
            The average precision, in [0, 1]. A dict of estimates gives a Series, and a DataArray on
            either side gives a DataArray.

        Raises
        ------
        CandidatePairsRequiredError
            If `estimate` scores the pairs of only a few causes and `among` is not given.

        Examples
        --------
        >>> truth = ga.graph([("smoke", "tar"), ("tar", "cancer")])
        >>> scores = truth * 0.5
        >>> scores.loc["smoke", "cancer"] = 0.9
        >>> truth.causal.average_precision(scores)
        0.666...
        """
        return evaluate_metric(
            self._obj, estimate, get_metric("average_precision", on), evidence, among=among
        )

    def early_precision(
        self,
        estimate: Estimates,
        *,
        on: View = "arcs",
        evidence: Evidence | None = None,
        among: AmongOption = None,
    ) -> MetricResult:
        """Compute the precision of the k strongest pairs, where k is the number of true edges.

        Pairs that tie with the k-th are included, and pairs without evidence never are. For the
        ratio to a random ranking, pass "early_precision_ratio" to `evaluate`.

        Parameters
        ----------
        estimate : DataFrame, DataArray or dict
            The edge scores, a stack of them, or edge scores by name. Nodes are matched by label.
        on : {"arcs", "skeleton", "cells"}, default "arcs"
            The items to rank: ordered pairs, unordered pairs with the stronger of their two scores,
            or ordered pairs including self-loops.
        evidence : {"magnitude", "high", "low"}, optional
            Which edge scores are strong: those of large absolute value, high ones, or low ones such
            as p-values. The default is "low" for a `p_value` column, and otherwise "magnitude". A
            matrix that is named "p_value" or is antisymmetric has no default.
        among : {"all", "regulators"}, list or DataFrame, optional
            The ordered pairs to evaluate: all pairs, those whose cause has a child in this graph,
            those with a listed cause, or the edges of a boolean graph. By default all pairs, or
            this graph's rows × columns if it is rectangular. Required if the edge scores cover only
            a few causes.

        Returns
        -------
        float, Series or DataArray
            The early precision, in [0, 1]. A dict of estimates gives a Series, and a DataArray on
            either side gives a DataArray.

        Raises
        ------
        CandidatePairsRequiredError
            If `estimate` scores the pairs of only a few causes and `among` is not given.

        Examples
        --------
        >>> truth = ga.graph([("smoke", "tar"), ("tar", "cancer")])
        >>> scores = truth * 0.5
        >>> scores.loc["smoke", "cancer"], scores.loc["smoke", "tar"] = 0.9, 0.1
        >>> truth.causal.early_precision(scores)
        0.5
        """
        metric = get_metric("early_precision", on)
        return evaluate_metric(self._obj, estimate, metric, evidence, among=among)

    def sweep(
        self,
        scores: Estimates,
        metrics: str | Iterable[str] | None = None,
        *,
        on: View | None = None,
        evidence: Evidence | None = None,
        among: AmongOption = None,
    ) -> pd.DataFrame:
        """Compute edge-count metrics at every threshold that gives a different graph.

        A threshold that is chosen from this table has seen the truth, so its metrics are
        optimistic.

        Parameters
        ----------
        scores : DataFrame, DataArray or dict
            The edge scores, a stack of them, or edge scores by name. Nodes are matched by label.
        metrics : str or list of str, optional
            Metric names, such as "f1" or "skeleton_f1". By default: precision, recall and F1 of the
            directed edges and of the skeleton, and SHD with its three terms.
        on : str, optional
            The view of the metrics whose names state none, as in `f1`. By default each metric uses
            its own default view.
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
            A row for each threshold t, from the empty graph to the densest, with the number of
            `edges` and the metrics of ``scores.causal.threshold(t, evidence=evidence)``.

        Examples
        --------
        >>> truth = ga.graph([("smoke", "tar"), ("tar", "cancer")])
        >>> scores = truth * 0.5
        >>> scores.loc["smoke", "cancer"] = 0.1
        >>> truth.causal.sweep(scores, "f1")["f1"].to_dict()
        {0.5: 0.0, 0.1: 1.0, 0.0: 0.8}
        """
        return evaluate_thresholds(
            self._obj, scores, get_metrics(metrics, on), evidence, among=among
        )
