"""The conversion of polars and Arrow tables to pandas."""

from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import graph_accessor as ga
from graph_accessor.utils.tables import convert_foreign_table, is_foreign_table

COLUMNS = {
    "day": [date(2024, 1, 1), date(2024, 1, 2)],
    "price": [Decimal("1.5"), None],
    "count": [3, None],
    "diet": ["None", None],
}


@pytest.mark.parametrize("build_table", [pl.DataFrame, pa.table])
def test_convert_foreign_table_keeps_dates_numbers_and_missing_values(build_table):
    table = build_table(COLUMNS)
    assert is_foreign_table(table)
    frame = convert_foreign_table(table, "data")
    assert [dtype.kind for dtype in frame.dtypes] == ["M", "f", "f", "O"]
    assert frame.iloc[0].tolist() == [pd.Timestamp("2024-01-01"), 1.5, 3, "None"]
    assert frame.iloc[1].isna().tolist() == [False, True, True, True]


@pytest.mark.parametrize(
    "value", [pd.DataFrame(COLUMNS), COLUMNS, [("a", "b")], np.eye(2), pl.Series([1]), None]
)
def test_is_foreign_table_is_false_for_other_objects(value):
    assert not is_foreign_table(value)


def test_convert_foreign_table_rejects_lazy_table():
    table = pl.LazyFrame(COLUMNS)
    with pytest.raises(ga.GraphError, match=r"data must be a table in memory.*\.collect\(\)"):
        convert_foreign_table(table, "data")
    assert len(convert_foreign_table(table.collect(), "data")) == 2
