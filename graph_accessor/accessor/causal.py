"""The accessor class, and its registration on pandas and xarray."""

import warnings
from typing import TYPE_CHECKING, Any, ClassVar

import pandas as pd
import xarray as xr

from graph_accessor.accessor.convert import ConversionMethods
from graph_accessor.accessor.data import DataMethods
from graph_accessor.accessor.distances import DistanceMethods
from graph_accessor.accessor.ensemble import EnsembleMethods
from graph_accessor.accessor.files import FileMethods
from graph_accessor.accessor.metrics import MetricMethods
from graph_accessor.accessor.plots import PlotMethods
from graph_accessor.accessor.ranking_metrics import RankingMetricMethods
from graph_accessor.accessor.separation import SeparationMethods
from graph_accessor.accessor.simulation import SimulationMethods
from graph_accessor.accessor.structure import StructureMethods
from graph_accessor.accessor.transform import TransformMethods
from graph_accessor.labeled.graph import Graph
from graph_accessor.labeled.parse_matrix import parse_graph
from graph_accessor.utils.messages import format_suggestion


class CausalAccessor(
    MetricMethods,
    RankingMetricMethods,
    DistanceMethods,
    StructureMethods,
    TransformMethods,
    SeparationMethods,
    ConversionMethods,
    FileMethods,
    EnsembleMethods,
    DataMethods,
    SimulationMethods,
    PlotMethods,
):
    """The ``.causal`` accessor of a graph held in a DataFrame or DataArray.

    The graph is an adjacency matrix whose entry [a, b] describes the edge from a to b, or an edge
    table. Further dims of a DataArray make a stack of graphs. In a comparison, this graph is the
    ground truth. A metric that does not apply raises `GraphError` for a single pair of graphs; in
    a dict or a stack it is NaN, with one warning.
    """

    # Another library's DataFrame.causal that this class replaced, such as DoWhy's.
    _displaced_class: ClassVar[type | None] = None

    if not TYPE_CHECKING:  # so that type checkers still catch a misspelled method

        def __getattr__(self, name: str) -> Any:
            if name.startswith("_"):
                raise AttributeError(name)
            if isinstance(self._obj, pd.DataFrame) and hasattr(self._displaced_class, name):
                # DoWhy keeps its sampler on the accessor between calls.
                if "_displaced_accessor" not in vars(self):
                    self._displaced_accessor = self._displaced_class(self._obj)
                return getattr(self._displaced_accessor, name)
            methods = [method for method in dir(self) if not method.startswith("_")]
            raise AttributeError(f".causal has no {name!r}{format_suggestion(name, methods)}")


def causal(obj: Graph) -> CausalAccessor:
    """Return ``obj.causal`` with its static type, for editors and type checkers.

    Parameters
    ----------
    obj : DataFrame or DataArray
        A graph or a stack of graphs.

    Returns
    -------
    CausalAccessor
        The accessor of `obj`.

    Examples
    --------
    >>> truth = ga.graph([("x", "y")])
    >>> ga.causal(truth).shd(truth.T)
    1
    """
    if not isinstance(obj, pd.DataFrame | xr.DataArray):
        parse_graph(obj)  # raises an error that explains how to convert obj
    return CausalAccessor(obj)


def register() -> None:
    """Register ``.causal`` on DataFrames and DataArrays, as importing this package does.

    Call it if ``dowhy.api`` was imported afterwards. DoWhy's methods remain available through this
    accessor.

    Examples
    --------
    >>> ga.register()
    >>> pd.DataFrame.causal.__name__
    'CausalAccessor'
    """
    registered_class = getattr(pd.DataFrame, "causal", None)
    if isinstance(registered_class, type) and registered_class.__module__ != __name__:
        CausalAccessor._displaced_class = registered_class
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "registration of accessor")
        pd.api.extensions.register_dataframe_accessor("causal")(CausalAccessor)
        xr.register_dataarray_accessor("causal")(CausalAccessor)  # type: ignore[no-untyped-call]
