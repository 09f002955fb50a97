"""Edge tables as GENIE3, DoWhy and bnlearn save them."""

import numpy as np
import pandas as pd

import graph_accessor as ga
from tests.io.helpers import list_edge_tuples, read_text
from tests.support import DATA_DIRECTORY


def test_read_recognizes_headers_of_genie3_and_dowhy(tmp_path):
    text = "regulatoryGene,targetGene,weight\na,b,0.5\nb,a,0.25\n"
    assert list_edge_tuples(read_text(tmp_path, text)) == [("a", "b", 0.5), ("b", "a", 0.25)]
    text = "node1,node2,time_lag\na,b,1\na,b,3\n"
    assert list_edge_tuples(read_text(tmp_path, text)) == [("a", "b", 1), ("a", "b", 3)]


def test_boot_strength_table_gives_frequency_of_each_arc():
    path = DATA_DIRECTORY / "bootstrap/bnlearn_boot_strength.csv"
    table = pd.read_csv(path)
    for scores in (ga.read(path), ga.from_edges(table), ga.graph(ga.read(path, form="table"))):
        pairs = zip(table["from"], table["to"], strict=True)
        actual = [scores.loc[cause, effect] for cause, effect in pairs]
        # `strength` is the frequency of the adjacency, and `direction` the fraction of each arc.
        np.testing.assert_allclose(actual, table["strength"] * table["direction"])
        assert (scores.loc["raf", "mek"], scores.loc["mek", "raf"]) == (0.425, 0.575)
    pd.testing.assert_frame_equal(table, pd.read_csv(path))
