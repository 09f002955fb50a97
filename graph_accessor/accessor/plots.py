"""Accessor methods that plot graphs and metrics. matplotlib is imported on first use."""

from collections.abc import Hashable, Iterable

lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from graph_accessor.accessor.base import AccessorBase
from graph_accessor.core.options import Evidence, View
from graph_accessor.labeled.graph import Graph
from graph_accessor.metrics.alignment import Estimates
from graph_accessor.metrics.candidate_selection import AmongOption
lazy from graph_accessor.plots.charts.baseline_chart import plot_baseline_table
lazy from graph_accessor.plots.charts.metric_charts import (
    plot_precision_recall_curves,
    plot_roc_curves,
    plot_threshold_sweep,
)
lazy from graph_accessor.plots.figure import SavePath, build_figure_options
lazy from graph_accessor.plots.heatmap.build_heatmap import plot_heatmap
lazy from graph_accessor.plots.network.build_network import compute_node_positions, plot_network
lazy from graph_accessor.plots.network.layout import LayoutOption
lazy from graph_accessor.plots.node_order import NodeOrder
lazy from graph_accessor.plots.panel_labels import NodeLabels


class PlotMethods(AccessorBase):
    """Network plots, heatmaps and charts."""

    def plot(
        self,
        estimate: Estimates | None = None,
        *,
        layout: LayoutOption = "layered",
        labels: NodeLabels = None,
        weights: Graph | None = None,
        weight_label: str = "weight",
        directed: bool = False,
        seed: int = 0,
        columns: int | None = None,
        ax: Axes | None = None,
        title: str | None = None,
        save: SavePath = None,
    ) -> Axes | Figure:
        """Draw this graph as a network, or its comparison with `estimate`.

        The limits are 300 nodes, 800 edges and 48 panels.

        Parameters
        ----------
        estimate : DataFrame, DataArray or dict, optional
            Estimates to compare with this graph. Their edges are drawn with their own marks and
            styled by their `diff` status, together with the true edges that are missing.
        layout : {"layered", "circular", "spring"} or dict, default "layered"
            The layout algorithm, or the (x, y) position of each node.
        labels : dict or list, optional
            Display names: a dict for some nodes, or a list for all. Nodes without labels are shown
            as X1 to Xn.
        weights : DataFrame or DataArray, optional
            A second graph, such as edge frequencies, that sets each edge's width and color in place
            of this graph's weights.
        weight_label : str, default "weight"
            The label of the color bar.
        directed : bool, default False
            Draw a two-way pair as two arrows rather than one undirected edge.
        seed : int, default 0
            The seed of the "spring" layout.
        columns : int, optional
            The number of panels in a row.
        ax : matplotlib.axes.Axes, optional
            The Axes to draw on; by default a new figure is created.
        title : str, optional
            The title, as plain text.
        save : str or path, optional
            A file to write, whose name ends in .png, .svg or .pdf.

        Returns
        -------
        matplotlib.axes.Axes or matplotlib.figure.Figure
            The Axes of one graph. A dict or a stack gives a Figure whose panels share the node
            positions.

        Examples
        --------
        >>> truth = ga.graph([("smoke", "tar"), ("tar", "cancer")])
        >>> ax = truth.causal.plot(ga.graph([("smoke", "tar"), ("cancer", "tar")]))
        >>> [text.get_text() for text in ax.get_legend().get_texts()]
        ['correct (1)', 'reversed (1)', 'extra (0)', 'missing (0)']
        """
        return plot_network(
            self._obj,
            estimate,
            build_figure_options(ax, title, save, columns),
            layout=layout,
            labels=labels,
            weights=weights,
            weight_label=weight_label,
            directed=directed,
            seed=seed,
        )

    def layout(
        self,
        estimate: Estimates | None = None,
        *,
        layout: LayoutOption = "layered",
        labels: NodeLabels = None,
        seed: int = 0,
    ) -> dict[Hashable, tuple[float, float]]:
        """Compute the node positions that `plot` uses.

        Parameters
        ----------
        estimate : DataFrame, DataArray or dict, optional
            The estimates that the plot compares with this graph.
        layout : {"layered", "circular", "spring"} or dict, default "layered"
            The layout algorithm, or the (x, y) position of each node.
        labels : dict or list, optional
            Display names: a dict for some nodes, or a list for all. Nodes without labels are shown
            as X1 to Xn.
        seed : int, default 0
            The seed of the "spring" layout.

        Returns
        -------
        dict
            The (x, y) position of each node in points, which `plot` accepts as `layout`.

        Examples
        --------
        >>> positions = ga.graph([("smoke", "tar"), ("tar", "cancer")]).causal.layout()
        >>> positions["smoke"][1] > positions["cancer"][1]
        True
        """
        return compute_node_positions(self._obj, estimate, layout, labels, seed)

    def heatmap(
        self,
        estimate: Estimates | None = None,
        *,
        order: NodeOrder = None,
        labels: NodeLabels = None,
        weights: Graph | None = None,
        weight_label: str = "weight",
        annotate: bool = True,
        columns: int | None = None,
        ax: Axes | None = None,
        title: str | None = None,
        save: SavePath = None,
    ) -> Axes | Figure:
        """Draw the adjacency matrix with causes in rows, or its comparison with `estimate`.

        The limit is 48 panels.

        Parameters
        ----------
        estimate : DataFrame, DataArray or dict, optional
            Estimates to compare with this graph. The `diff` status of each pair colors the cell of
            the true edge, or of the estimated edge if it is extra. An edge without a direction
            colors both cells.
        order : {"topological", "cluster"} or list, optional
            The node order: causes first, similar nodes together, or as listed. By default that of
            the graph.
        labels : dict or list, optional
            Display names: a dict for some nodes, or a list for all. Nodes without labels are shown
            as X1 to Xn.
        weights : DataFrame or DataArray, optional
            A second graph, such as edge frequencies, that sets each edge's color in place of this
            graph's weights.
        weight_label : str, default "weight"
            The label of the color bar.
        annotate : bool, default True
            Write weights, marks and symbols in the cells, if they fit.
        columns : int, optional
            The number of panels in a row.
        ax : matplotlib.axes.Axes, optional
            The Axes to draw on; by default a new figure is created.
        title : str, optional
            The title, as plain text.
        save : str or path, optional
            A file to write, whose name ends in .png, .svg or .pdf.

        Returns
        -------
        matplotlib.axes.Axes or matplotlib.figure.Figure
            The Axes of one matrix. A dict, a stack or several lags give a Figure with one legend or
            color bar.

        Examples
        --------
        >>> ax = ga.graph([("tar", "cancer"), ("smoke", "tar")]).causal.heatmap(order="topological")
        >>> ax.get_ylabel(), [label.get_text() for label in ax.get_yticklabels()]
        ('cause', ['smoke', 'tar', 'cancer'])
        """
        return plot_heatmap(
            self._obj,
            estimate,
            build_figure_options(ax, title, save, columns),
            order=order,
            labels=labels,
            weights=weights,
            weight_label=weight_label,
            annotate=annotate,
        )

    def plot_roc(
        self,
        scores: Estimates,
        *,
        on: View = "arcs",
        evidence: Evidence | None = None,
        ax: Axes | None = None,
        title: str | None = None,
        save: SavePath = None,
        among: AmongOption = None,
    ) -> Axes:
        """Plot the receiver operating characteristic (ROC) curve, whose area is `auroc`.

        Each set of edge scores gets one curve. The diagonal is the random baseline.

        Parameters
        ----------
        scores : DataFrame, DataArray or dict
            The edge scores, a stack of them, or edge scores by name. Nodes are matched by label.
        on : {"arcs", "skeleton", "cells"}, default "arcs"
            The items to rank: ordered pairs, unordered pairs with the stronger of their two scores,
            or ordered pairs including self-loops.
        evidence : {"magnitude", "high", "low"}, optional
            Which edge scores are strong: those of large absolute value, high ones, or low ones such
            as p-values. The default is "low" for a `p_value` column, and otherwise "magnitude". A
            matrix that is named "p_value" or is antisymmetric has no default.
        ax : matplotlib.axes.Axes, optional
            The Axes to draw on; by default a new figure is created.
        title : str, optional
            The title, as plain text.
        save : str or path, optional
            A file to write, whose name ends in .png, .svg or .pdf.
        among : {"all", "regulators"}, list or DataFrame, optional
            The ordered pairs to evaluate: all pairs, those whose cause has a child in this graph,
            those with a listed cause, or the edges of a boolean graph. By default all pairs, or
            this graph's rows × columns if it is rectangular. Required if the edge scores cover only
            a few causes.

        Returns
        -------
        matplotlib.axes.Axes
            The Axes with the chart.

        Examples
        --------
        >>> truth = ga.graph([("smoke", "tar"), ("tar", "cancer")])
        >>> truth.causal.plot_roc({"exact": truth}).get_legend().get_texts()[0].get_text()
        'exact, AUROC 1.00'
        """
        return plot_roc_curves(
            self._obj, scores, build_figure_options(ax, title, save), on, evidence, among=among
        )

    def plot_precision_recall(
        self,
        scores: Estimates,
        *,
        on: View = "arcs",
        evidence: Evidence | None = None,
        ax: Axes | None = None,
        title: str | None = None,
        save: SavePath = None,
        among: AmongOption = None,
    ) -> Axes:
        """Plot the precision-recall curve, whose area is `average_precision`.

        Each set of edge scores gets one step curve. The random baseline is the fraction of items
        that are true.

        Parameters
        ----------
        scores : DataFrame, DataArray or dict
            The edge scores, a stack of them, or edge scores by name. Nodes are matched by label.
        on : {"arcs", "skeleton", "cells"}, default "arcs"
            The items to rank: ordered pairs, unordered pairs with the stronger of their two scores,
            or ordered pairs including self-loops.
        evidence : {"magnitude", "high", "low"}, optional
            Which edge scores are strong: those of large absolute value, high ones, or low ones such
            as p-values. The default is "low" for a `p_value` column, and otherwise "magnitude". A
            matrix that is named "p_value" or is antisymmetric has no default.
        ax : matplotlib.axes.Axes, optional
            The Axes to draw on; by default a new figure is created.
        title : str, optional
            The title, as plain text.
        save : str or path, optional
            A file to write, whose name ends in .png, .svg or .pdf.
        among : {"all", "regulators"}, list or DataFrame, optional
            The ordered pairs to evaluate: all pairs, those whose cause has a child in this graph,
            those with a listed cause, or the edges of a boolean graph. By default all pairs, or
            this graph's rows × columns if it is rectangular. Required if the edge scores cover only
            a few causes.

        Returns
        -------
        matplotlib.axes.Axes
            The Axes with the chart.

        Examples
        --------
        >>> truth = ga.graph([("smoke", "tar"), ("tar", "cancer")])
        >>> [t.get_text() for t in truth.causal.plot_precision_recall(truth).get_legend().texts]
        ['AP 1.00', 'chance, 0.33']
        """
        return plot_precision_recall_curves(
            self._obj, scores, build_figure_options(ax, title, save), on, evidence, among=among
        )

    def plot_sweep(
        self,
        scores: Estimates,
        metrics: str | Iterable[str] | None = None,
        *,
        on: View | None = None,
        evidence: Evidence | None = None,
        ax: Axes | None = None,
        title: str | None = None,
        save: SavePath = None,
        among: AmongOption = None,
    ) -> Axes:
        """Plot the metrics of `sweep` against the threshold.

        Parameters
        ----------
        scores : DataFrame, DataArray or dict
            The edge scores, a stack of them, or edge scores by name. Nodes are matched by label.
        metrics : str or list of str, optional
            Edge-count metrics. By default precision, recall and F1 for one set of edge scores, and
            F1 for several.
        on : str, optional
            The view of the metrics whose names state none, as in `f1`. By default each metric uses
            its own default view.
        evidence : {"magnitude", "high", "low"}, optional
            Which edge scores are strong: those of large absolute value, high ones, or low ones such
            as p-values. The default is "low" for a `p_value` column, and otherwise "magnitude". A
            matrix that is named "p_value" or is antisymmetric has no default.
        ax : matplotlib.axes.Axes, optional
            The Axes to draw on; by default a new figure is created.
        title : str, optional
            The title, as plain text.
        save : str or path, optional
            A file to write, whose name ends in .png, .svg or .pdf.
        among : {"all", "regulators"}, list or DataFrame, optional
            The ordered pairs to evaluate: all pairs, those whose cause has a child in this graph,
            those with a listed cause, or the edges of a boolean graph. By default all pairs, or
            this graph's rows × columns if it is rectangular.

        Returns
        -------
        matplotlib.axes.Axes
            The Axes with the chart.

        Examples
        --------
        >>> truth = ga.graph([("smoke", "tar"), ("tar", "cancer")])
        >>> truth.causal.plot_sweep(truth * 0.5, "shd").get_ylabel()
        'SHD'
        """
        return plot_threshold_sweep(
            self._obj,
            scores,
            metrics,
            build_figure_options(ax, title, save),
            on,
            evidence,
            among=among,
        )

    def plot_baseline(
        self,
        estimate: Estimates,
        metrics: str | Iterable[str] = ("f1", "skeleton_f1", "shd"),
        *,
        on: View | None = None,
        draws: int = 1000,
        seed: int = 0,
        evidence: Evidence | None = None,
        ax: Axes | None = None,
        title: str | None = None,
        save: SavePath = None,
        among: AmongOption = None,
    ) -> Axes | Figure:
        """Plot the results of `baseline`: each metric beside the empty and the random graphs.

        Parameters
        ----------
        estimate : DataFrame, DataArray or dict
            The estimated graph, a stack of graphs, or graphs by name. Nodes are matched by label.
        metrics : str or list of str, default ("f1", "skeleton_f1", "shd")
            Metric names, as in `evaluate`.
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
        ax : matplotlib.axes.Axes, optional
            The Axes to draw on; by default a new figure is created.
        title : str, optional
            The title, as plain text.
        save : str or path, optional
            A file to write, whose name ends in .png, .svg or .pdf.
        among : {"all", "regulators"}, list or DataFrame, optional
            The ordered pairs to evaluate: all pairs, those whose cause has a child in this graph,
            those with a listed cause, or the edges of a boolean graph. By default all pairs, or
            this graph's rows × columns if it is rectangular.

        Returns
        -------
        matplotlib.axes.Axes or matplotlib.figure.Figure
            The Axes of one metric, or a Figure with a panel for each metric.

        Examples
        --------
        >>> truth = ga.random_dag(10, 9)
        >>> truth.causal.plot_baseline(truth, "skeleton_f1").get_xlabel()
        'skeleton F1 (higher is better)'
        """
        return plot_baseline_table(
            self._obj,
            estimate,
            metrics,
            build_figure_options(ax, title, save),
            on,
            draws,
            seed,
            evidence,
            among=among,
        )
