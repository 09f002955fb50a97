"""Accessor methods that aggregate the runs of a stack."""

from collections.abc import Hashable
from typing import Literal

import pandas as pd
import xarray as xr

from graph_accessor.accessor.base import AccessorBase
from graph_accessor.core.options import View
from graph_accessor.ensemble.agreement import compute_agreement
from graph_accessor.ensemble.consensus import compute_consensus
from graph_accessor.ensemble.frequency import (
    CountedView,
    build_frequency_table,
    compute_edge_frequency,
)
from graph_accessor.ensemble.stability import compute_stability
from graph_accessor.labeled.reduce import ReductionDims, RunWeights
from graph_accessor.metrics.registry import get_metric


class EnsembleMethods(AccessorBase):
    """Edge frequencies, consensus, agreement and stability."""

    def frequency(
        self,
        dim: ReductionDims = None,
        *,
        on: CountedView | Literal["ancestors"] = "directed",
        run_weights: RunWeights = None,
    ) -> xr.DataArray:
        """Compute the fraction of runs that contain each edge. Missing runs are excluded.

        Parameters
        ----------
        dim : str or list of str, optional
            The stack dims whose runs are aggregated; by default all.
        on : {"directed", "skeleton", "arcs", "ancestors"}, default "directed"
            What counts as a → b: a "directed" edge, any edge between a and b ("skeleton"), any edge
            that allows a → b ("arcs"), or a directed path ("ancestors").
        run_weights : dict, Series, list or DataArray, optional
            The weight of each run: by the labels of one dim, in the order of that dim, or as a
            DataArray. By default all runs have equal weight.

        Returns
        -------
        DataArray
            The edge frequencies over the remaining dims, named "frequency" to declare that they are
            edge scores. Lazy if the stack is.

        Examples
        --------
        >>> one, other = ga.graph([("x", "y")]), ga.graph([("y", "x")])
        >>> ga.stack([one, one, one, other]).causal.frequency("run").to_pandas()
        effect     x     y
        cause
        x       0.00  0.75
        y       0.25  0.00
        """
        return compute_edge_frequency(self._graph, dim, on, run_weights)

    def frequency_table(self, dim: ReductionDims = None) -> pd.DataFrame:
        """Count the runs that give each mark to each pair. Missing runs are excluded.

        Parameters
        ----------
        dim : str or list of str, optional
            The stack dims whose runs are aggregated; by default all.

        Returns
        -------
        DataFrame
            A row for each pair and each mark that occurs. `count` is the number of runs with that
            mark and `frequency` their fraction. `adjacency` is the fraction of runs in which the
            pair is adjacent.

        Examples
        --------
        >>> one, other = ga.graph([("x", "y")]), ga.graph([("y", "x")])
        >>> ga.stack([one, one, one, other]).causal.frequency_table("run")
          cause effect mark  count  frequency  adjacency
        0     x      y  -->      3       0.75        1.0
        1     y      x  -->      1       0.25        1.0
        """
        return build_frequency_table(self._graph, dim)

    def consensus(
        self,
        dim: ReductionDims = None,
        *,
        threshold: float = 0.5,
        run_weights: RunWeights = None,
        acyclic: bool = False,
    ) -> xr.DataArray:
        """Compute the graph on which the runs agree. Missing runs are excluded.

        An adjacent pair takes the most frequent mark. A tie gives ``---``, or ``o->`` on a lagged
        edge. If the runs have circles or ``<->``, each endpoint is voted on separately, and a tie
        gives a circle.

        Parameters
        ----------
        dim : str or list of str, optional
            The stack dims whose runs are aggregated; by default all.
        threshold : float, default 0.5
            A pair is adjacent if more than this fraction of the runs connect it, in any direction.
        run_weights : dict, Series, list or DataArray, optional
            The weight of each run: by the labels of one dim, in the order of that dim, or as a
            DataArray. By default all runs have equal weight.
        acyclic : bool, default False
            Drop the least supported edges of directed cycles, which a majority of DAGs can have.

        Returns
        -------
        DataArray
            The consensus graph, over the remaining dims. Lazy if the stack is.

        Examples
        --------
        >>> one, other = ga.graph([("x", "y")]), ga.graph([("y", "x")])
        >>> ga.stack([one, one, other]).causal.consensus("run").causal.directed_pairs()
        [('x', 'y')]
        """
        return compute_consensus(self._graph, dim, threshold, run_weights, acyclic)

    def agreement(
        self, dim: Hashable = None, *, metric: str = "shd", on: View | None = None
    ) -> xr.DataArray:
        """Evaluate every graph along `dim` against every other.

        Parameters
        ----------
        dim : str, optional
            The stack dim whose graphs are compared. It may be omitted if there is only one.
        metric : str, default "shd"
            Any metric name that `evaluate` accepts.
        on : str, optional
            The view, as in `f1`; by default that of `metric`.

        Returns
        -------
        DataArray
            The metric, with the graph along `dim` as the truth and that along ``other_<dim>`` as
            the estimate.

        Examples
        --------
        >>> one, other = ga.graph([("x", "y")]), ga.graph([("y", "x")])
        >>> both = ga.stack({"pc": one, "ges": other}, "algorithm")
        >>> both.causal.agreement("algorithm").to_pandas()
        other_algorithm   pc  ges
        algorithm
        pc            0.0  1.0
        ges           1.0  0.0
        """
        return compute_agreement(self._graph, dim, get_metric(metric, on))

    def stability(
        self, dim: ReductionDims = None, *, on: CountedView = "arcs", confidence: float = 0.95
    ) -> xr.Dataset:
        """Compute the stability index of the runs' edge sets.

        It is 1 if all runs have the same edges, and 0 if they overlap as random sets of their size
        would. Missing runs are excluded.

        Parameters
        ----------
        dim : str or list of str, optional
            The stack dims whose runs are aggregated; by default all.
        on : {"directed", "skeleton", "arcs"}, default "arcs"
            What counts as a → b: a "directed" edge, any edge between a and b ("skeleton"), or any
            edge that allows a → b ("arcs").
        confidence : float, default 0.95
            The confidence level of the interval.

        Returns
        -------
        Dataset
            `stability`, and its confidence interval `ci_low` to `ci_high`, which allows for a small
            number of runs. They are NaN with fewer than two runs, or if all runs are empty. With
            two runs, the interval is the whole range of the index.

        References
        ----------
        Nogueira, S., Sechidis, K. and Brown, G. (2018). On the stability of feature selection
        algorithms. JMLR.

        Examples
        --------
        >>> one, other = ga.graph([("x", "y"), ("y", "z")]), ga.graph([("x", "y"), ("x", "z")])
        >>> result = ga.stack([one, one, other]).causal.stability("run")
        >>> round(result["stability"].item(), 3)
        0.5
        """
        return compute_stability(self._graph, dim, on, confidence)
