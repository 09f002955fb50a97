"""Every function that takes data gives the same result for each container."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr

import graph_accessor as ga
from graph_accessor.benchmarking.problem import UserProblem
from graph_accessor.observations.data_input import validate_data

CHAIN = ga.graph([("x", "y"), ("y", "z")])
DATA = CHAIN.causal.sample(80)
CONVERTERS = [pl.from_pandas, pa.Table.from_pandas, xr.Dataset.from_dataframe]


def discover_by_correlation(data):
    return (data.corr().abs() > 0.75) & np.triu(np.ones((data.shape[1],) * 2, bool), 1)


CALLS = {
    "fit": lambda data: CHAIN.causal.fit(data).compare({"same": CHAIN}),
    "compare": lambda data: CHAIN.causal.fit(DATA).compare({"same": CHAIN}, new=data),
    "falsify": lambda data: (0 * CHAIN).causal.falsify(data, permutations=0).violations,
    "effect": lambda data: CHAIN.causal.effect(data, "y", "z", model="linear").ate,
    "possible_effects": lambda data: CHAIN.causal.possible_effects(data, "y", "z", model="linear"),
    "sortability": CHAIN.causal.sortability,
    "resample": lambda data: ga.resample(data, discover_by_correlation, runs=3).values.tolist(),
    "incompatibility": lambda data: ga.incompatibility(data, {"cor": discover_by_correlation}),
    "benchmark": lambda data: UserProblem("chain", (CHAIN, data)).data.to_numpy().tolist(),
}


@pytest.mark.parametrize("name", CALLS)
def test_result_does_not_depend_on_container(name):
    expected = repr(CALLS[name](DATA))
    for convert in CONVERTERS:
        assert repr(CALLS[name](convert(DATA))) == expected
    with pytest.raises(ga.GraphError, match=r"must be a DataFrame .* got ndarray"):
        CALLS[name](DATA.to_numpy())


def test_report_accepts_polars_table(tmp_path):
    expected = ga.report(CHAIN, tmp_path / "pandas.html", data=DATA).read_bytes()
    assert (
        ga.report(CHAIN, tmp_path / "polars.html", data=pl.from_pandas(DATA)).read_bytes()
        == expected
    )


def test_groups_accepts_polars_series():
    table = pl.from_pandas(DATA).with_columns(person=np.arange(80) // 4)
    fitted = CHAIN.causal.fit(table, groups=table["person"])
    np.testing.assert_array_equal(fitted.design.group_codes, np.arange(80) // 4)


def test_dataset_has_row_for_each_element_of_node_variables():
    values = np.arange(6.0).reshape(2, 3)
    dataset = xr.Dataset(
        {
            "pain": (("patient", "dose"), values),
            "sleep": (("dose", "patient"), -values.T),
            "sex": ("patient", ["f", "m"]),
            "spectrum": (("patient", "band"), np.zeros((2, 7))),
        },
        coords={"patient": [7, 8], "dose": [1, 2, 4], "study": "a"},
    )
    expected = pd.DataFrame(
        {
            "pain": values.ravel(),
            "sleep": -values.ravel(),
            "sex": list("fffmmm"),
            "dose": [1, 2, 4] * 2,
        },
        pd.MultiIndex.from_product([[7, 8], [1, 2, 4]], names=["patient", "dose"]),
    )
    pd.testing.assert_frame_equal(validate_data(dataset, expected.columns), expected)


def test_dataset_with_unrelated_dims_is_rejected():
    dataset = xr.Dataset({"x": ("a", DATA["x"]), "y": ("b", DATA["y"]), "z": ("a", DATA["z"])})
    with pytest.raises(ga.GraphError, match="'y' has the dims 'b', and another has 'a'"):
        CHAIN.causal.sortability(dataset)
    dataset["y"] = dataset["y"].rename(b="a")
    assert CHAIN.causal.sortability(dataset) == CHAIN.causal.sortability(DATA)


def test_data_array_error_suggests_to_dataset():
    array = xr.DataArray(DATA, dims=["row", "variable"])
    with pytest.raises(ga.GraphError, match="to_dataset"):
        CHAIN.causal.sortability(array)
    assert CHAIN.causal.sortability(array.to_dataset("variable")) == CHAIN.causal.sortability(DATA)
