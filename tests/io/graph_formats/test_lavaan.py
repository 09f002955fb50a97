"""Reading lavaan's model syntax."""

import pytest

import graph_accessor as ga
from tests.io.helpers import get_edge_set, list_edge_tuples, parse_edge_set, read_text


@pytest.mark.parametrize(
    ("text", "edges"),
    [
        ("y ~ x + m", ["x --> y", "m --> y"]),
        ("y1 + y2 ~ x; y1 ~~ y2 + y1", ["x --> y1", "x --> y2", "y1 <-> y2"]),
        ("y ~ x\nx ~~ y\ny ~~ x", ["x +-> y"]),
        (
            "y ~ f\nf =~ NA*a +\n  1*b # c\n + d.1",
            ["(f) --> y", "(f) --> a", "(f) --> b", "(f) --> d.1"],
        ),
        ("f <~ a + b", ["a --> (f)", "b --> (f)"]),
        ("y ~ 1 + c*x + b*m\nm ~ a*x\nab := a*b\na > 0", ["x --> y", "m --> y", "x --> m"]),
        ('y ~ start(1e+3)*a + c(p, q)*b + equal("y~a")*c', ["a --> y", "b --> y", "c --> y"]),
        ("y ~ 0*a + c(0, 0)*b + c(0, NA)*c + 0?d + p*e\np == 0", ["c --> y", "d --> y"]),
        ("y ~ x\nx ~~ 0*y\ny | t1 + t2\ny ~*~ y", ["x --> y"]),
        ("y ~ x + x:z\nx:z ~~ x", ["x --> y", "z --> y"]),
        ("# model\nmodel <- ' ! paths\n y ~ x\n'\n", ["x --> y"]),
    ],
)
def test_read_lavaan_returns_stated_paths(tmp_path, text, edges):
    assert get_edge_set(read_text(tmp_path, text, "model.txt")) == parse_edge_set(*edges)


def test_read_lavaan_keeps_variables_without_paths():
    assert list(ga.graph("y ~ x + 0*a\nb ~~ b\nc ~ 1\ny | t1")) == ["y", "x", "a", "b", "c"]


def test_read_lavaan_uses_fixed_values_as_weights_only_when_all_paths_have_one():
    graph = ga.graph("y ~ 0.5*x + -.3*m + 0*z\ny ~~ 2*y")
    assert list_edge_tuples(graph) == [("m", "y", -0.3), ("x", "y", 0.5)]
    assert list_edge_tuples(ga.graph("y ~ 0.5*x + m")) == [("m", "y"), ("x", "y")]


LARGE_SUM = " + ".join(f"x{index}" for index in range(3000))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("y ~ x\nz ~ x +", "line 2 .*not a formula"),
        ("y ~ x\nz ~ x - m", "line 2 .*not a formula"),
        ("y ~ lung cancer", "line 1 .*not a formula"),
        ("y ~ x\nm", "line 1 .*not a formula"),
        ("y ~ x +\nz ~ x", "line 1 .*not a formula"),
        ("level: 1\ny ~ x\nlevel: 2\nx ~ y", "line 1 .*group or level"),
        ("m <- 'y ~ x'\nfit <- sem(m)", "R code"),
        (f"{LARGE_SUM} ~ {LARGE_SUM}", "limit of 5,000,000"),
    ],
    ids=lambda value: value[:30],
)
def test_read_lavaan_raises_when_malformed(tmp_path, text, message):
    with pytest.raises(ga.GraphError, match=message):
        read_text(tmp_path, text, "model.lav")


def test_read_does_not_mistake_title_of_table_for_formula(tmp_path):
    graph = read_text(tmp_path, "y ~ x\ncause,effect\na,b\n", "g.txt")
    assert graph.causal.directed_pairs() == [("a", "b")]
