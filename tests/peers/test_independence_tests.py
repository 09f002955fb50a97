"""The p-values of Fisher's z and the chi-square test against pgmpy."""

import pytest
from pgmpy.ci_tests import ChiSquare, FisherZ

import graph_accessor as ga

GRAPH = ga.random_dag(8, 12, seed=0)
DATA = ga.random_dag(8, 12, weight_range=(0.1, 0.4), seed=1).causal.sample(500)


@pytest.mark.parametrize(
    ("test", "peer_class", "data"),
    [
        pytest.param("fisher-z", FisherZ, DATA, id="fisher-z"),
        pytest.param("chi-square", ChiSquare, DATA > 0, id="two-classes"),
        pytest.param("chi-square", ChiSquare, DATA.round().astype(int).astype(str), id="sparse"),
    ],
)
def test_p_values_equal_pgmpy(test, peer_class, data):
    table = GRAPH.causal.falsify(data, test=test).table
    peer = peer_class(data=data)
    assert len(table) > 10
    for row in table.itertuples():
        peer.is_independent(X=row.node, Y=row.other, Z=list(row.given))
        assert row.p_value == pytest.approx(peer.p_value_, rel=1e-8)
        assert row.effect_size == pytest.approx(peer.effect_size_, abs=1e-7)
