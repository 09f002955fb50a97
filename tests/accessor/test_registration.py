"""The accessor on pandas and xarray, beside another library's."""

import inspect

import pandas as pd
import pytest

import graph_accessor as ga
from tests.graphs import to_data_array

CHAIN = ga.graph([("a", "b"), ("b", "c")])


def test_causal_returns_accessor():
    assert type(ga.causal(CHAIN)) is type(CHAIN.causal) is type(to_data_array(CHAIN).causal)
    with pytest.raises(ga.GraphError, match="not a DataFrame or DataArray"):
        ga.causal([("a", "b")])
    with pytest.raises(AttributeError, match="did you mean 'precision'"):
        _ = CHAIN.causal.precison


def test_cached_accessor_reflects_later_changes():
    graph = to_data_array(CHAIN).copy()
    assert graph.causal.shd(CHAIN) == 0
    graph[0, 2] = 1
    assert graph.causal.shd(CHAIN) == 1


def test_register_keeps_methods_of_displaced_accessor(monkeypatch):
    class OtherAccessor:
        def __init__(self, frame):
            self.frame = frame

        def count_rows(self):
            return len(self.frame)

    monkeypatch.setattr(ga.CausalAccessor, "_displaced_class", None)
    with pytest.warns(UserWarning, match="registration of accessor"):
        pd.api.extensions.register_dataframe_accessor("causal")(OtherAccessor)
    ga.register()
    ga.register()
    graph = CHAIN.copy()
    assert (graph.causal.count_rows(), graph.causal.shd(graph)) == (3, 0)


def test_every_public_function_has_an_example():
    public_objects = [getattr(ga, name) for name in ga.__all__]
    classes = [
        obj for obj in public_objects if inspect.isclass(obj) and not issubclass(obj, Exception)
    ]
    for cls in classes:
        public_objects += [member for name, member in inspect.getmembers(cls) if name[0] != "_"]
    functions = list(filter(inspect.isfunction, public_objects))
    assert len(functions) > 70
    assert [
        function.__qualname__ for function in functions if ">>>" not in (function.__doc__ or "")
    ] == []
