"""Accessor methods for synthetic data."""

from collections.abc import Hashable, Mapping

import pandas as pd

from graph_accessor.accessor.base import AccessorBase
from graph_accessor.mechanisms.parent_sets import ParentSets
from graph_accessor.observations.data_input import DataLike, validate_data
from graph_accessor.simulation.sample import (
    MechanismKind,
    NoiseKind,
    ScaleOption,
    sample_synthetic_data,
)
from graph_accessor.simulation.sortability import SortCriterion, compute_sortability


class SimulationMethods(AccessorBase):
    """Sampling from a DAG, and the sortability of data."""

    def sample(
        self,
        rows: int,
        *,
        mechanism: MechanismKind = "linear",
        noise: NoiseKind = "gaussian",
        scale: ScaleOption = None,
        do: Mapping[Hashable, float] | None = None,
        seed: int = 0,
    ) -> pd.DataFrame:
        """Draw synthetic data from this DAG. A lagged graph gives a stationary time series.

        Parameters
        ----------
        rows : int
            The number of rows.
        mechanism : {"linear", "additive", "network", "discrete"}, default "linear"
            "linear" uses the weights as coefficients. "additive" sums a random smooth function of
            each parent, whose standard deviation is the weight; in a "network" the parents also
            interact. "discrete" gives the classes 0, 1 and 2, whose log-odds grow with the weights,
            and does not use `noise` and `scale`.
        noise : {"gaussian", "uniform", "laplace", "exponential", "gumbel"}, default "gaussian"
            The distribution of each node's independent noise, which has mean 0 and variance 1.
        scale : {"internal"}, optional
            "internal" standardizes each node before its children use it (Ormaniec et al., 2024), so
            that neither variance nor R² grows along the causal order.
        do : dict, optional
            Nodes to set to constants. With the same `seed`, all noise values stay the same.
        seed : int, default 0
            The random seed.

        Returns
        -------
        DataFrame
            The data, with a column for each observed node.

        Raises
        ------
        GraphError
            If the graph is not a DAG, or its lagged process is not stationary.

        Examples
        --------
        >>> graph = 2 * ga.graph([("x", "y")])
        >>> graph.causal.sample(10_000, do={"x": 3}).mean().round(1).to_dict()
        {'x': 3.0, 'y': 6.0}
        """
        return sample_synthetic_data(
            ParentSets.from_graph(self._obj, "sample"), rows, mechanism, noise, scale, do, seed
        )

    def sortability(self, data: DataLike, *, kind: SortCriterion = "variance") -> float:
        """Measure how well sorting the columns by variance or R² recovers the causal order.

        It is the fraction of directed paths along which that statistic increases (Reisach et al.,
        2021, 2023). Ties count half, and a pair counts once for each path length. Only the complete
        rows and the edges at lag 0 are used.

        Parameters
        ----------
        data : DataFrame, Arrow table or Dataset
            The observations, with a column for each observed node.
        kind : {"variance", "r2"}, default "variance"
            The statistic: a node's variance, or its R² given all other nodes.

        Returns
        -------
        float
            The sortability, in [0, 1]. At 0.5 the statistic reveals nothing of the order, and at 0
            or 1 all of it.

        Raises
        ------
        GraphError
            If the graph has no directed path.

        Examples
        --------
        >>> chain = ga.graph([("x", "y"), ("y", "z")])
        >>> chain.causal.sortability(chain.causal.sample(1000))
        1.0
        """
        data = validate_data(data, self._graph.nodes)
        return compute_sortability(ParentSets.from_graph(self._obj, "sortability"), data, kind)
