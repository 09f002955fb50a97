"""Accessor methods that compare the edges of an estimate with those of the ground truth."""

from collections.abc import Iterable

import pandas as pd

from graph_accessor.accessor.base import AccessorBase
from graph_accessor.core.options import Evidence, View
from graph_accessor.metrics.alignment import Estimates
from graph_accessor.metrics.breakdown import build_diff_table, evaluate_by_node
from graph_accessor.metrics.candidate_selection import AmongOption
from graph_accessor.metrics.evaluate import (
    MetricResult,
    MetricTable,
    evaluate_by_name,
    evaluate_confusion_counts,
    evaluate_metric,
)
from graph_accessor.metrics.evaluate_edges import evaluate_jaccard, evaluate_skeleton
from graph_accessor.metrics.registry import get_metric, get_metrics


class MetricMethods(AccessorBase):
    """Edge-count and weight metrics, with this graph as the ground truth."""

    def precision(
        self, estimate: Estimates, *, on: View = "directed", among: AmongOption = None
    ) -> MetricResult:
        """Compute the fraction of the edges of `estimate` that are true: TP / (TP + FP).

        If `estimate` has no edges it is 0, or 1 if this graph has none either.

        Parameters
        ----------
        estimate : DataFrame, DataArray or dict
            The estimated graph, a stack of graphs, or graphs by name. Nodes are matched by label.
        on : str, default "directed"
            The items to count: "directed" edges, adjacent pairs ("skeleton"), "edges" with their
            marks, "arrowheads", "orientations", "arcs", "cells", "signs", "colliders", "ancestors",
            or the edges of the "cpdag" or the equivalence "class".
        among : {"all", "regulators"}, list or DataFrame, optional
            The ordered pairs to evaluate: all pairs, those whose cause has a child in this graph,
            those with a listed cause, or the edges of a boolean graph. By default all pairs, or
            this graph's rows × columns if it is rectangular.

        Returns
        -------
        float, Series or DataArray
            The precision, in [0, 1]. A dict of estimates gives a Series, and a DataArray on either
            side gives a DataArray.

        Raises
        ------
        NodeMismatchError
            If the graphs have different nodes.
        UnthresholdedScoresError
            If a graph holds edge scores rather than edges.
        UnsupportedViewError
            If `on` is "directed" and this graph has an edge without a direction.

        Examples
        --------
        >>> truth = ga.graph([("smoke", "tar"), ("tar", "cancer")])
        >>> truth.causal.precision(ga.graph([("smoke", "tar"), ("cancer", "tar")]))
        0.5
        """
        return evaluate_metric(self._obj, estimate, get_metric("precision", on), among=among)

    def recall(
        self, estimate: Estimates, *, on: View = "directed", among: AmongOption = None
    ) -> MetricResult:
        """Compute the fraction of this graph's edges that `estimate` contains: TP / (TP + FN).

        It is 1 if this graph has no edges.

        Parameters
        ----------
        estimate : DataFrame, DataArray or dict
            The estimated graph, a stack of graphs, or graphs by name. Nodes are matched by label.
        on : str, default "directed"
            The items to count: "directed" edges, adjacent pairs ("skeleton"), "edges" with their
            marks, "arrowheads", "orientations", "arcs", "cells", "signs", "colliders", "ancestors",
            or the edges of the "cpdag" or the equivalence "class".
        among : {"all", "regulators"}, list or DataFrame, optional
            The ordered pairs to evaluate: all pairs, those whose cause has a child in this graph,
            those with a listed cause, or the edges of a boolean graph. By default all pairs, or
            this graph's rows × columns if it is rectangular.

        Returns
        -------
        float, Series or DataArray
            The recall, in [0, 1]. A dict of estimates gives a Series, and a DataArray on either
            side gives a DataArray.

        Raises
        ------
        NodeMismatchError
            If the graphs have different nodes.
        UnthresholdedScoresError
            If a graph holds edge scores rather than edges.
        UnsupportedViewError
            If `on` is "directed" and this graph has an edge without a direction.

        Examples
        --------
        >>> truth = ga.graph([("smoke", "tar"), ("tar", "cancer")])
        >>> truth.causal.recall(ga.graph([("smoke", "tar"), ("cancer", "tar")]))
        0.5
        """
        return evaluate_metric(self._obj, estimate, get_metric("recall", on), among=among)

    def f1(
        self, estimate: Estimates, *, on: View = "directed", among: AmongOption = None
    ) -> MetricResult:
        """Compute the harmonic mean of precision and recall: 2 TP / (2 TP + FP + FN).

        It is 1 if neither graph has edges.

        Parameters
        ----------
        estimate : DataFrame, DataArray or dict
            The estimated graph, a stack of graphs, or graphs by name. Nodes are matched by label.
        on : str, default "directed"
            The items to count: "directed" edges, adjacent pairs ("skeleton"), "edges" with their
            marks, "arrowheads", "orientations", "arcs", "cells", "signs", "colliders", "ancestors",
            or the edges of the "cpdag" or the equivalence "class".
        among : {"all", "regulators"}, list or DataFrame, optional
            The ordered pairs to evaluate: all pairs, those whose cause has a child in this graph,
            those with a listed cause, or the edges of a boolean graph. By default all pairs, or
            this graph's rows × columns if it is rectangular.

        Returns
        -------
        float, Series or DataArray
            The F1 score, in [0, 1]. A dict of estimates gives a Series, and a DataArray on either
            side gives a DataArray.

        Raises
        ------
        NodeMismatchError
            If the graphs have different nodes.
        UnthresholdedScoresError
            If a graph holds edge scores rather than edges.
        UnsupportedViewError
            If `on` is "directed" and this graph has an edge without a direction.

        Examples
        --------
        >>> truth = ga.graph([("smoke", "tar"), ("tar", "cancer")])
        >>> truth.causal.f1(ga.graph([("smoke", "tar"), ("cancer", "tar")]))
        0.5
        """
        return evaluate_metric(self._obj, estimate, get_metric("f1", on), among=among)

    def jaccard(
        self,
        estimate: Estimates,
        *,
        on: View | None = None,
        top: int | None = None,
        evidence: Evidence | None = None,
        among: AmongOption = None,
    ) -> MetricResult:
        """Compute the fraction of the edges of either graph that both have: TP / (TP + FP + FN).

        It is 1 if neither graph has edges.

        Parameters
        ----------
        estimate : DataFrame, DataArray or dict
            The estimated graph, a stack of graphs, or graphs by name. Nodes are matched by label.
        on : str, optional
            The view, as in `f1`. By default "directed", or "arcs" with `top`.
        top : int, optional
            First reduce both graphs to this number of strongest edges, as `threshold` does.
        evidence : {"magnitude", "high", "low"}, optional
            Which edge scores are strong: those of large absolute value, high ones, or low ones such
            as p-values. The default is "low" for a `p_value` column, and otherwise "magnitude". A
            matrix that is named "p_value" or is antisymmetric has no default. Used with `top`.
        among : {"all", "regulators"}, list or DataFrame, optional
            The ordered pairs to evaluate: all pairs, those whose cause has a child in this graph,
            those with a listed cause, or the edges of a boolean graph. By default all pairs, or
            this graph's rows × columns if it is rectangular.

        Returns
        -------
        float, Series or DataArray
            The Jaccard index, in [0, 1]. A dict of estimates gives a Series, and a DataArray on
            either side gives a DataArray.

        Examples
        --------
        >>> truth = ga.graph([("smoke", "tar"), ("tar", "cancer")])
        >>> truth.causal.jaccard(ga.graph([("smoke", "tar"), ("cancer", "tar")]))
        0.333...
        """
        return evaluate_jaccard(self._obj, estimate, on, top, evidence, among=among)

    def tpr(
        self, estimate: Estimates, *, on: View = "directed", among: AmongOption = None
    ) -> MetricResult:
        """Compute the true positive rate, which equals `recall`: TP / (TP + FN).

        It is 1 if this graph has no edges.

        Parameters
        ----------
        estimate : DataFrame, DataArray or dict
            The estimated graph, a stack of graphs, or graphs by name. Nodes are matched by label.
        on : str, default "directed"
            The items to count: "directed" edges, adjacent pairs ("skeleton"), "edges" with their
            marks, "arrowheads", "orientations", "arcs", "cells", "signs", "colliders", "ancestors",
            or the edges of the "cpdag" or the equivalence "class".
        among : {"all", "regulators"}, list or DataFrame, optional
            The ordered pairs to evaluate: all pairs, those whose cause has a child in this graph,
            those with a listed cause, or the edges of a boolean graph. By default all pairs, or
            this graph's rows × columns if it is rectangular.

        Returns
        -------
        float, Series or DataArray
            The true positive rate, in [0, 1]. A dict of estimates gives a Series, and a DataArray
            on either side gives a DataArray.

        Raises
        ------
        NodeMismatchError
            If the graphs have different nodes.
        UnthresholdedScoresError
            If a graph holds edge scores rather than edges.
        UnsupportedViewError
            If `on` is "directed" and this graph has an edge without a direction.

        Examples
        --------
        >>> truth = ga.graph([("smoke", "tar"), ("tar", "cancer")])
        >>> truth.causal.tpr(ga.graph([("smoke", "tar"), ("cancer", "tar")]))
        0.5
        """
        return evaluate_metric(self._obj, estimate, get_metric("tpr", on), among=among)

    def fpr(
        self, estimate: Estimates, *, on: View = "directed", among: AmongOption = None
    ) -> MetricResult:
        """Compute the false positive rate: FP / (FP + TN).

        The negatives are all possible items that this graph lacks. It is 0 if there are none.

        Parameters
        ----------
        estimate : DataFrame, DataArray or dict
            The estimated graph, a stack of graphs, or graphs by name. Nodes are matched by label.
        on : str, default "directed"
            The items to count: "directed" edges, adjacent pairs ("skeleton"), "arrowheads",
            "orientations", "arcs", "cells", "colliders" or "ancestors". The other views have no
            negatives.
        among : {"all", "regulators"}, list or DataFrame, optional
            The ordered pairs to evaluate: all pairs, those whose cause has a child in this graph,
            those with a listed cause, or the edges of a boolean graph. By default all pairs, or
            this graph's rows × columns if it is rectangular.

        Returns
        -------
        float, Series or DataArray
            The false positive rate, in [0, 1]. A dict of estimates gives a Series, and a DataArray
            on either side gives a DataArray.

        Raises
        ------
        NodeMismatchError
            If the graphs have different nodes.
        UnthresholdedScoresError
            If a graph holds edge scores rather than edges.
        UnsupportedViewError
            If `on` is "directed" and this graph has an edge without a direction.

        Examples
        --------
        >>> truth = ga.graph([("smoke", "tar"), ("tar", "cancer")])
        >>> truth.causal.fpr(ga.graph([("smoke", "tar"), ("cancer", "tar")]))
        0.25
        """
        return evaluate_metric(self._obj, estimate, get_metric("fpr", on), among=among)

    def specificity(
        self, estimate: Estimates, *, on: View = "directed", among: AmongOption = None
    ) -> MetricResult:
        """Compute the true negative rate, which is 1 - `fpr`: TN / (TN + FP).

        The negatives are all possible items that this graph lacks. It is 1 if there are none.

        Parameters
        ----------
        estimate : DataFrame, DataArray or dict
            The estimated graph, a stack of graphs, or graphs by name. Nodes are matched by label.
        on : str, default "directed"
            The items to count: "directed" edges, adjacent pairs ("skeleton"), "arrowheads",
            "orientations", "arcs", "cells", "colliders" or "ancestors". The other views have no
            negatives.
        among : {"all", "regulators"}, list or DataFrame, optional
            The ordered pairs to evaluate: all pairs, those whose cause has a child in this graph,
            those with a listed cause, or the edges of a boolean graph. By default all pairs, or
            this graph's rows × columns if it is rectangular.

        Returns
        -------
        float, Series or DataArray
            The specificity, in [0, 1]. A dict of estimates gives a Series, and a DataArray on
            either side gives a DataArray.

        Raises
        ------
        NodeMismatchError
            If the graphs have different nodes.
        UnthresholdedScoresError
            If a graph holds edge scores rather than edges.
        UnsupportedViewError
            If `on` is "directed" and this graph has an edge without a direction.

        Examples
        --------
        >>> truth = ga.graph([("smoke", "tar"), ("tar", "cancer")])
        >>> truth.causal.specificity(ga.graph([("smoke", "tar"), ("cancer", "tar")]))
        0.75
        """
        return evaluate_metric(self._obj, estimate, get_metric("specificity", on), among=among)

    def npv(
        self, estimate: Estimates, *, on: View = "directed", among: AmongOption = None
    ) -> MetricResult:
        """Compute the negative predictive value (NPV): TN / (TN + FN).

        If `estimate` has every possible item it is 0, or 1 if this graph has them too.

        Parameters
        ----------
        estimate : DataFrame, DataArray or dict
            The estimated graph, a stack of graphs, or graphs by name. Nodes are matched by label.
        on : str, default "directed"
            The items to count: "directed" edges, adjacent pairs ("skeleton"), "arrowheads",
            "orientations", "arcs", "cells", "colliders" or "ancestors". The other views have no
            negatives.
        among : {"all", "regulators"}, list or DataFrame, optional
            The ordered pairs to evaluate: all pairs, those whose cause has a child in this graph,
            those with a listed cause, or the edges of a boolean graph. By default all pairs, or
            this graph's rows × columns if it is rectangular.

        Returns
        -------
        float, Series or DataArray
            The NPV, in [0, 1]. A dict of estimates gives a Series, and a DataArray on either side
            gives a DataArray.

        Raises
        ------
        NodeMismatchError
            If the graphs have different nodes.
        UnthresholdedScoresError
            If a graph holds edge scores rather than edges.
        UnsupportedViewError
            If `on` is "directed" and this graph has an edge without a direction.

        Examples
        --------
        >>> truth = ga.graph([("smoke", "tar"), ("tar", "cancer")])
        >>> truth.causal.npv(ga.graph([("smoke", "tar"), ("cancer", "tar")]))
        0.75
        """
        return evaluate_metric(self._obj, estimate, get_metric("npv", on), among=among)

    def fdr(
        self, estimate: Estimates, *, on: View = "directed", among: AmongOption = None
    ) -> MetricResult:
        """Compute the false discovery rate: FP / (TP + FP).

        It is 0 if `estimate` has no edges.

        Parameters
        ----------
        estimate : DataFrame, DataArray or dict
            The estimated graph, a stack of graphs, or graphs by name. Nodes are matched by label.
        on : str, default "directed"
            The items to count: "directed" edges, adjacent pairs ("skeleton"), "edges" with their
            marks, "arrowheads", "orientations", "arcs", "cells", "signs", "colliders", "ancestors",
            or the edges of the "cpdag" or the equivalence "class".
        among : {"all", "regulators"}, list or DataFrame, optional
            The ordered pairs to evaluate: all pairs, those whose cause has a child in this graph,
            those with a listed cause, or the edges of a boolean graph. By default all pairs, or
            this graph's rows × columns if it is rectangular.

        Returns
        -------
        float, Series or DataArray
            The false discovery rate, in [0, 1]. A dict of estimates gives a Series, and a DataArray
            on either side gives a DataArray.

        Raises
        ------
        NodeMismatchError
            If the graphs have different nodes.
        UnthresholdedScoresError
            If a graph holds edge scores rather than edges.
        UnsupportedViewError
            If `on` is "directed" and this graph has an edge without a direction.

        Examples
        --------
        >>> truth = ga.graph([("smoke", "tar"), ("tar", "cancer")])
        >>> truth.causal.fdr(ga.graph([("smoke", "tar"), ("cancer", "tar")]))
        0.5
        """
        return evaluate_metric(self._obj, estimate, get_metric("fdr", on), among=among)

    def mcc(
        self, estimate: Estimates, *, on: View = "directed", among: AmongOption = None
    ) -> MetricResult:
        """Compute the Matthews correlation coefficient of the true and the estimated edges.

        It is 0 if either graph has no item or every possible item.

        Parameters
        ----------
        estimate : DataFrame, DataArray or dict
            The estimated graph, a stack of graphs, or graphs by name. Nodes are matched by label.
        on : str, default "directed"
            The items to count: "directed" edges, adjacent pairs ("skeleton"), "arrowheads",
            "orientations", "arcs", "cells", "colliders" or "ancestors". The other views have no
            negatives.
        among : {"all", "regulators"}, list or DataFrame, optional
            The ordered pairs to evaluate: all pairs, those whose cause has a child in this graph,
            those with a listed cause, or the edges of a boolean graph. By default all pairs, or
            this graph's rows × columns if it is rectangular.

        Returns
        -------
        float, Series or DataArray
            The coefficient, in [-1, 1]. A dict of estimates gives a Series, and a DataArray on
            either side gives a DataArray.

        Raises
        ------
        NodeMismatchError
            If the graphs have different nodes.
        UnthresholdedScoresError
            If a graph holds edge scores rather than edges.
        UnsupportedViewError
            If `on` is "directed" and this graph has an edge without a direction.

        Examples
        --------
        >>> truth = ga.graph([("smoke", "tar"), ("tar", "cancer")])
        >>> truth.causal.mcc(ga.graph([("smoke", "tar"), ("cancer", "tar")]))
        0.25
        """
        return evaluate_metric(self._obj, estimate, get_metric("mcc", on), among=among)

    def shd(
        self, estimate: Estimates, *, on: View = "edges", among: AmongOption = None
    ) -> MetricResult:
        """Compute the structural Hamming distance (SHD): missing + extra + misoriented edges.

        A reversed edge costs 1, or 2 if `on` is "arcs" or "cells".

        Parameters
        ----------
        estimate : DataFrame, DataArray or dict
            The estimated graph, a stack of graphs, or graphs by name. Nodes are matched by label.
        on : str, default "edges"
            The items to count: "directed" edges, adjacent pairs ("skeleton"), "edges" with their
            marks, "arrowheads", "orientations", "arcs", "cells", "signs", "colliders", "ancestors",
            or the edges of the "cpdag" or the equivalence "class".
        among : {"all", "regulators"}, list or DataFrame, optional
            The ordered pairs to evaluate: all pairs, those whose cause has a child in this graph,
            those with a listed cause, or the edges of a boolean graph. By default all pairs, or
            this graph's rows × columns if it is rectangular.

        Returns
        -------
        int, Series or DataArray
            The distance. A dict of estimates gives a Series, and a DataArray on either side gives a
            DataArray.

        Raises
        ------
        NodeMismatchError
            If the graphs have different nodes.
        UnthresholdedScoresError
            If a graph holds edge scores rather than edges.
        UnsupportedViewError
            If `on` is "directed" and this graph has an edge without a direction.

        Examples
        --------
        >>> truth = ga.graph([("smoke", "tar"), ("tar", "cancer")])
        >>> truth.causal.shd(ga.graph([("smoke", "tar"), ("cancer", "tar")]))
        1
        """
        return evaluate_metric(self._obj, estimate, get_metric("shd", on), among=among)

    def frobenius(self, estimate: Estimates) -> MetricResult:
        """Compute the Frobenius norm of the difference of the two weighted adjacency matrices.

        The diagonal is included, and a mark counts as its arcs.

        Parameters
        ----------
        estimate : DataFrame, DataArray or dict
            The estimated graph, a stack of graphs, or graphs by name. Nodes are matched by label.

        Returns
        -------
        float, Series or DataArray
            The square root of the sum of squared differences. A dict of estimates gives a Series,
            and a DataArray on either side gives a DataArray.

        Examples
        --------
        >>> truth = ga.graph([("smoke", "tar"), ("tar", "cancer")])
        >>> truth.causal.frobenius(truth * 0.5)
        0.707...
        """
        return evaluate_metric(self._obj, estimate, get_metric("frobenius"))

    def mse(self, estimate: Estimates) -> MetricResult:
        """Compute the squared `frobenius` distance divided by the number of nodes.

        Parameters
        ----------
        estimate : DataFrame, DataArray or dict
            The estimated graph, a stack of graphs, or graphs by name. Nodes are matched by label.

        Returns
        -------
        float, Series or DataArray
            The sum of squared differences per node. A dict of estimates gives a Series, and a
            DataArray on either side gives a DataArray.

        Examples
        --------
        >>> truth = ga.graph([("smoke", "tar"), ("tar", "cancer")])
        >>> truth.causal.mse(truth * 4)
        6.0
        """
        return evaluate_metric(self._obj, estimate, get_metric("mse"))

    def confusion(
        self, estimate: Estimates, *, on: View = "directed", among: AmongOption = None
    ) -> MetricTable:
        """Count the true and false positives and negatives.

        Parameters
        ----------
        estimate : DataFrame, DataArray or dict
            The estimated graph, a stack of graphs, or graphs by name. Nodes are matched by label.
        on : str, default "directed"
            The items to count: "directed" edges, adjacent pairs ("skeleton"), "edges" with their
            marks, "arrowheads", "orientations", "arcs", "cells", "signs", "colliders", "ancestors",
            or the edges of the "cpdag" or the equivalence "class".
        among : {"all", "regulators"}, list or DataFrame, optional
            The ordered pairs to evaluate: all pairs, those whose cause has a child in this graph,
            those with a listed cause, or the edges of a boolean graph. By default all pairs, or
            this graph's rows × columns if it is rectangular.

        Returns
        -------
        Series, DataFrame or Dataset
            `tp`, `fp`, `fn` and `tn`, in the form that `evaluate` returns. `tn` is NaN for a view
            without negatives.

        Raises
        ------
        NodeMismatchError
            If the graphs have different nodes.
        UnthresholdedScoresError
            If a graph holds edge scores rather than edges.
        UnsupportedViewError
            If `on` is "directed" and this graph has an edge without a direction.

        Examples
        --------
        >>> truth = ga.graph([("smoke", "tar"), ("tar", "cancer")])
        >>> truth.causal.confusion(ga.graph([("smoke", "tar"), ("cancer", "tar")])).to_dict()
        {'tp': 1, 'fp': 1, 'fn': 1, 'tn': 3}
        """
        return evaluate_confusion_counts(self._obj, estimate, on, among=among)

    def evaluate(
        self,
        estimate: Estimates,
        metrics: str | Iterable[str] | None = None,
        *,
        on: View | None = None,
        evidence: Evidence | None = None,
        among: AmongOption = None,
    ) -> MetricTable:
        """Compute several metrics at once.

        A metric that does not apply to an estimate is NaN, with one warning that gives the reason.

        Parameters
        ----------
        estimate : DataFrame, DataArray or dict
            The estimated graph, a stack of graphs, or graphs by name. Nodes are matched by label.
        metrics : str or list of str, optional
            Metric names, such as "sid", or "<view>_<metric>", such as "skeleton_f1". By default:
            precision, recall and F1 of the directed edges and of the skeleton, and SHD with its
            three terms. "class_shd" and "class_f1" are added where a CPDAG or PAG is compared with
            a DAG, and always on dask.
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
        Series, DataFrame or Dataset
            A Series by metric for two DataFrames, a DataFrame with a row for each estimate of a
            dict, and a Dataset if either side is a DataArray.

        Examples
        --------
        >>> truth = ga.graph([("smoke", "tar"), ("tar", "cancer")])
        >>> truth.causal.evaluate({"backwards": truth.T}, ["f1", "skeleton_f1", "shd"])
                    f1  skeleton_f1  shd
        backwards  0.0          1.0    2
        """
        return evaluate_by_name(self._obj, estimate, metrics, on, evidence, among=among)

    def evaluate_skeleton(
        self, estimate: Estimates, *, metric: str | None = None, among: AmongOption = None
    ) -> MetricResult | MetricTable:
        """Compute precision, recall and F1 of the skeleton, ignoring edge marks.

        Parameters
        ----------
        estimate : DataFrame, DataArray or dict
            The estimated graph, a stack of graphs, or graphs by name. Nodes are matched by label.
        metric : str, optional
            Compute only "precision", "recall" or "f1". CADIMULC's "Precision", "Recall" and
            "F1-score" are accepted too.
        among : {"all", "regulators"}, list or DataFrame, optional
            The ordered pairs to evaluate: all pairs, those whose cause has a child in this graph,
            those with a listed cause, or the edges of a boolean graph. By default all pairs, or
            this graph's rows × columns if it is rectangular.

        Returns
        -------
        float, Series, DataFrame, DataArray or Dataset
            All three metrics in the form that `evaluate` returns, or `metric` in the form that `f1`
            returns.

        Examples
        --------
        >>> truth = ga.graph([("smoke", "tar"), ("tar", "cancer")])
        >>> truth.causal.evaluate_skeleton(truth.T, metric="F1-score")
        1.0
        """
        return evaluate_skeleton(self._obj, estimate, metric, among=among)

    def diff(self, estimate: Estimates, *, among: AmongOption = None) -> pd.DataFrame:
        """List the pairs that are adjacent in either graph, with both marks and a status.

        Parameters
        ----------
        estimate : DataFrame, DataArray or dict
            The estimated graph, a stack of graphs, or graphs by name. Nodes are matched by label.
        among : {"all", "regulators"}, list or DataFrame, optional
            The ordered pairs to evaluate: all pairs, those whose cause has a child in this graph,
            those with a listed cause, or the edges of a boolean graph. By default all pairs, or
            this graph's rows × columns if it is rectangular.

        Returns
        -------
        DataFrame
            The columns `cause`, `effect`, `lag` (for lagged graphs), `truth`, `estimate` and
            `status`, which is "correct", "reversed", "other_mark", "extra" or "missing". A stack
            adds a column for each dim, and a dict the column `algorithm`.

        Examples
        --------
        >>> truth = ga.graph([("smoke", "tar"), ("tar", "cancer")])
        >>> truth.causal.diff(ga.graph([("smoke", "tar"), ("cancer", "tar")]))
           cause  effect truth estimate    status
        0  smoke     tar   -->      -->   correct
        1    tar  cancer   -->      <--  reversed
        """
        return build_diff_table(self._obj, estimate, among=among)

    def by_node(
        self,
        estimate: Estimates,
        metrics: str | Iterable[str] | None = None,
        *,
        on: View | None = None,
    ) -> pd.DataFrame:
        """Compute edge-count metrics for each node, among the edges incident to it.

        Each edge counts at both of its endpoints.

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

        Returns
        -------
        DataFrame
            A row for each node and estimate, and a column for each metric.

        Examples
        --------
        >>> truth = ga.graph([("smoke", "tar"), ("tar", "cancer")])
        >>> truth.causal.by_node(ga.graph([("smoke", "tar"), ("cancer", "tar")]))["shd"].to_dict()
        {'smoke': 0, 'tar': 1, 'cancer': 1}
        """
        return evaluate_by_node(self._obj, estimate, get_metrics(metrics, on))
