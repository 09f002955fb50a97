"""Reading and writing matrices of regulators × genes, which remain rectangular."""

import numpy as np
import pandas as pd
import pytest

import graph_accessor as ga
from tests.io.helpers import get_edge_set, parse_edge_set, read_text

AXES = {"cause": ["a", "b"], "effect": ["a", "b", "c", "d"]}
ADJACENCY = np.array([[0, 1, 1, 0], [1, 0, 0, 0]])
GOLD_STANDARD = pd.DataFrame(
    ADJACENCY,
    index=pd.Index(AXES["cause"], name="cause"),
    columns=pd.Index(AXES["effect"], name="effect"),
)
DREAM = "a\tb\t1\na\tc\t1\nb\ta\t1\na\td\t0\nb\tc\t0\nb\td\t0\n"


def assert_equals_gold_standard(actual):
    pd.testing.assert_frame_equal(actual, GOLD_STANDARD, check_dtype=False)


def test_read_dream_returns_matrix_of_listed_causes_and_effects(tmp_path):
    gold = read_text(tmp_path, DREAM)
    assert_equals_gold_standard(gold)
    assert get_edge_set(gold) == parse_edge_set("a <=> b", "a --> c")
    inverted_scores = read_text(
        tmp_path, DREAM.replace("1", "-1"), columns=["cause", "effect", "score"]
    )
    assert gold.causal.auroc(inverted_scores, evidence="high") == 0
    with pytest.raises(ga.GraphError, match="Omit form="):
        read_text(tmp_path, DREAM, form="table")


@pytest.mark.parametrize("convention", [None, "column-to-row"])
@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_write_preserves_rectangular_matrix_in_tables(tmp_path, suffix, convention):
    path = tmp_path / f"gold.{suffix}"
    GOLD_STANDARD.causal.write(path, convention=convention)
    assert_equals_gold_standard(ga.read(path))
    assert_equals_gold_standard(ga.read(path, convention=convention))


def test_write_preserves_rectangular_matrix_in_netcdf(tmp_path):
    path = tmp_path / "gold.nc"
    GOLD_STANDARD.causal.write(path)
    assert_equals_gold_standard(ga.read(path).to_pandas())


def test_rectangular_matrix_is_distinguished_from_truncated_square(tmp_path):
    unnamed = GOLD_STANDARD.rename_axis(index=None, columns=None)
    assert_equals_gold_standard(ga.graph(unnamed))
    assert_equals_gold_standard(ga.graph(unnamed.T, convention="column-to-row"))
    assert_equals_gold_standard(read_text(tmp_path, unnamed[::-1].to_csv(), nodes=list("abcd")))
    assert_equals_gold_standard(read_text(tmp_path, unnamed.to_csv(), convention="row-to-column"))
    assert_equals_gold_standard(read_text(tmp_path, unnamed.T.to_csv(), convention="column-to-row"))
    with pytest.raises(ga.GraphError, match=r"cut off.*convention='row-to-column'"):
        read_text(tmp_path, unnamed.to_csv())
    with pytest.raises(ga.GraphError, match="not square"):
        ga.graph(unnamed, convention="bnlearn")


def test_read_keeps_last_column_named_like_total_unless_it_holds_sums(tmp_path):
    for name in ("MAX", "SUM"):
        assert name in read_text(tmp_path, GOLD_STANDARD.rename(columns={"d": name})[::-1].to_csv())


def test_read_requires_labels_of_both_axes_for_rectangular_array(tmp_path):
    path = tmp_path / "gold.npy"
    np.save(path, ADJACENCY.T)
    assert_equals_gold_standard(ga.read(path, convention="column-to-row", nodes=AXES))
    for nodes, message in ((AXES["effect"], r"nodes=\{'cause'"), (AXES, "2 causes and 4 effects")):
        with pytest.raises(ga.GraphError, match=message):
            ga.read(path, convention="row-to-column", nodes=nodes)
