"""Frames with a MultiIndex, which are stacks over their outer levels."""

import numpy as np
import pandas as pd
import pytest

import graph_accessor as ga

NODES = ["a", "b", "c", "d"]
PAIRS_BY_SITE = {"north": [("a", "b"), ("b", "c")], "south": [("b", "a")], "west": [("a", "b")]}
EXPECTED_SHD = {"north": 0, "south": 2, "west": 1}
TRUTH = ga.graph(PAIRS_BY_SITE["north"], nodes=NODES)
DATA = pd.DataFrame({"site": list(PAIRS_BY_SITE) * 2, "a": 0.0})


def discover_matrix(group):
    return ga.graph(PAIRS_BY_SITE[group.name], nodes=NODES)


def discover_table(group):
    return pd.DataFrame(PAIRS_BY_SITE[group.name], columns=["cause", "effect"])


def get_shd_by_site(stack):
    return TRUTH.causal.shd(stack).to_series().to_dict()


@pytest.mark.parametrize(
    "discover",
    [
        discover_matrix,
        discover_table,
        lambda group: discover_matrix(group).iloc[::-1] * 0.5,
        lambda group: discover_matrix(group).T.rename_axis("effect"),
        lambda group: discover_matrix(group).map(lambda entry: "-->" if entry else ""),
        lambda group: discover_table(group).rename_axis("edge"),
        lambda group: discover_table(group).set_index(["cause", "effect"]).assign(weight=2),
    ],
)
def test_groupby_apply_gives_a_stack(discover):
    stack = DATA.groupby("site").apply(discover)
    assert get_shd_by_site(stack) == EXPECTED_SHD
    assert get_shd_by_site(ga.graph(stack, nodes=NODES)) == EXPECTED_SHD
    assert stack.causal.frequency().sel(cause="a", effect="b") == pytest.approx(2 / 3)
    assert "a stack over (site: 3)" in repr(stack.causal)


def test_stack_of_matrices_takes_a_convention():
    stack = DATA.groupby("site").apply(lambda group: discover_matrix(group).T)
    assert get_shd_by_site(ga.graph(stack, convention="lingam")) == EXPECTED_SHD


@pytest.mark.parametrize("axis", [0, 1])
def test_concat_of_matrices_has_missing_runs_for_absent_keys(axis):
    matrices = {("pc", 0): TRUTH, ("pc", 1): TRUTH.T, ("ges", 1): TRUTH}
    stack = pd.concat(matrices, axis=axis, names=["algorithm", "seed"])
    distances = TRUTH.causal.shd(stack)
    assert distances.dims == ("algorithm", "seed")
    np.testing.assert_array_equal(distances, [[0, 2], [np.nan, 0]])


@pytest.mark.parametrize("graph", [TRUTH, TRUTH.causal.edges()])
def test_unnamed_level_is_run_and_a_level_may_hold_lags(graph):
    assert TRUTH.causal.shd(pd.concat({"pc": graph})).dims == ("run",)
    edges = pd.concat({1: graph, 2: graph}, names=["lag"]).causal.edges()
    assert edges["lag"].tolist() == [1, 1, 2, 2]


def test_stack_of_p_value_tables_ranks_low_values_first():
    table = TRUTH.causal.edges().drop(columns="mark").assign(p_value=0.01)
    table.loc[len(table)] = ["a", "c", 0.9]
    assert TRUTH.causal.auroc(pd.concat({"north": table})).item() == 1


def test_group_without_edges_is_never_dropped():
    stack = DATA.groupby("site").apply(lambda group: discover_table(group).iloc[1:])
    with pytest.raises(ga.GraphError, match=r"dims=\{'site': \[\.\.\.\]\}"):
        TRUTH.causal.shd(stack)
    stack = ga.from_edges(stack, dims={"site": list(PAIRS_BY_SITE)}, nodes=NODES)
    assert get_shd_by_site(stack) == {"north": 1, "south": 2, "west": 2}


def test_matrices_with_different_nodes_are_rejected():
    stack = pd.concat({"north": TRUTH, "south": TRUTH.iloc[:3, :3]})
    with pytest.raises(ga.NodeMismatchError, match="'south' has the node 'd' 0 times"):
        TRUTH.causal.shd(stack)


def test_nodes_must_be_the_innermost_level():
    stack = DATA.groupby("site").apply(discover_matrix).swaplevel()
    with pytest.raises(ga.GraphError, match="swaplevel"):
        TRUTH.causal.shd(stack)
    assert get_shd_by_site(stack.swaplevel()) == EXPECTED_SHD


@pytest.mark.parametrize(
    "frame",
    [
        DATA.set_index("site", append=True),
        DATA.groupby("site").agg(["mean", "std"]),
        pd.DataFrame(np.eye(2), pd.Index([[1], [2]]), pd.Index([[1], [2]])),
        pd.DataFrame(np.eye(2), pd.Index([{1}, {2}]), pd.Index([{1}, {2}])),
    ],
)
def test_repr_never_raises(frame):
    assert repr(frame.causal).startswith("<causal")
