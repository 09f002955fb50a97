"""Invalid input raises an error, rather than giving a plausible but wrong number."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import graph_accessor as ga
from tests.graphs import to_data_array, to_labeled_frame

CHAIN = to_labeled_frame(np.eye(3, k=1))
CYCLE = to_labeled_frame(np.roll(np.eye(3), 1, axis=1))
LAGGED = to_data_array(CHAIN).expand_dims(lag=[0, 1])


def build_chain_with(forward_entry, backward_entry=0):
    """Return a copy of CHAIN with the given entries from n0 to n2 and from n2 to n0."""
    graph = CHAIN.astype(object if isinstance(forward_entry, str) else float)
    graph.loc["n0", "n2"] = forward_entry
    graph.loc["n2", "n0"] = backward_entry
    return graph


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (CHAIN.iloc[:2].rename({"n1": "x"}), "not square: it has 2 rows and 3 columns"),
        (CHAIN.rename({"n1": "n0"}), "duplicate labels: 'n0'"),
        (CHAIN.rename({"n1": np.nan}), "missing label"),
        (CHAIN.rename({"n1": "x"}), "different labels on its two axes"),
        (CHAIN.reset_index(drop=True), r"no row labels.*ga\.graph"),
        (build_chain_with(np.nan), r"NaN at \['n0', 'n2'\].*fillna"),
        (build_chain_with(np.nan).astype("Float64"), r"NaN at \['n0', 'n2'\]"),
        (build_chain_with(np.inf), r"inf at \['n0', 'n2'\]"),
        (build_chain_with("=>"), r"'=>' at \['n0', 'n2'\]"),
        (build_chain_with("-->", "-->"), "contradict each other"),
        (
            build_chain_with(0.2, 0.7),
            "threshold.*auroc.*evidence=.*convention=.*two_way='feedback'",
        ),
        (build_chain_with(-1, 1), "cannot be counted"),
        (to_labeled_frame(np.add.outer([1, 2, 4], [1, 2, 4])), "joins every pair"),
        (CHAIN * np.nan, "NaN throughout"),
        (CHAIN * 1j, "complex128 values"),
        (xr.DataArray(np.zeros((2, 3, 3))), "rename.*'dim_1': 'cause', 'dim_2': 'effect'"),
        (to_data_array(CHAIN).expand_dims(lag=2), "lag dim has no coordinate"),
        (to_data_array(CHAIN).expand_dims(lag=[-1]), "the lag -1"),
        (LAGGED, "collapse_lags"),
    ],
)
def test_shd_raises_when_truth_or_estimate_is_invalid(graph, message):
    with pytest.raises(ga.GraphError, match=message):
        CHAIN.causal.shd(graph)
    with pytest.raises(ga.GraphError, match=message):
        graph.causal.shd(CHAIN)
    # Validation happens in the methods, so the accessor itself stays available.
    assert hasattr(graph, "causal")


def test_f1_accepts_numpy_array_only_when_truth_has_no_labels():
    with pytest.raises(ga.GraphError, match=r"ga\.graph\(array, nodes="):
        CHAIN.causal.f1(CHAIN.to_numpy())
    assert pd.DataFrame(CHAIN.to_numpy()).causal.f1(CHAIN.to_numpy()) == 1


def test_node_mismatch_error_lists_nodes_and_align_resolves_it():
    renamed = CHAIN.rename(index={"n2": "N2 "}, columns={"n2": "N2 "})
    with pytest.raises(ga.GraphError, match=r"'N2 ' \(did you mean 'n2'\?\)\n.*ga\.align"):
        CHAIN.causal.f1(renamed)
    for join, expected_shd in (("outer", 2), ("inner", 0)):
        truth, estimate = ga.align(CHAIN, renamed, join=join)
        assert truth.causal.shd(estimate) == expected_shd


def test_node_mismatch_error_omits_align_hint_when_no_node_is_shared():
    with pytest.raises(ga.GraphError, match=r"share none.*nodes=") as error_info:
        CHAIN.causal.f1(ga.graph([("X1", "X2"), ("X2", "X3")]))
    assert "align" not in str(error_info.value)
    # These graphs share a node, since 5 matches '5'.
    with pytest.raises(ga.GraphError, match=r"ga\.align"):
        ga.graph([(5, 7)]).causal.f1(ga.graph([("5", "8")]))


def test_shd_treats_pair_as_undirected_when_weights_differ_by_rounding():
    assert CHAIN.causal.shd(build_chain_with(0.1 + 0.2, 0.3)) == 1


@pytest.mark.parametrize(
    ("call_method", "message"),
    [
        (lambda: (CHAIN + CHAIN.T).causal.f1(CHAIN), "on='edges'.*on='skeleton'.*on='arcs'"),
        (lambda: CHAIN.causal.fpr(CHAIN, on="edges"), "no negatives"),
        (lambda: CHAIN.causal.f1(CHAIN, on="skelton"), "did you mean 'skeleton'"),
        (lambda: CHAIN.causal.evaluate(CHAIN, "skeleton_f2"), "did you mean 'skeleton_f"),
        (lambda: CHAIN.causal.auroc(CHAIN, evidence="p"), "'magnitude', 'high', 'low'"),
        (lambda: (CHAIN * 0).causal.auroc(CHAIN), "no ranking"),
        (lambda: CHAIN.causal.sid(CYCLE), "'n0' --> 'n1' --> 'n2' --> 'n0'.*acyclic"),
        (lambda: CYCLE.causal.sid(CHAIN), "the truth has the cycle"),
        (lambda: CHAIN.causal.sid(CHAIN + CHAIN.T), "sid_bounds.*aid"),
        (lambda: (CHAIN + CHAIN.T).causal.sid(CHAIN), "use aid"),
        (lambda: CHAIN.causal.aid(build_chain_with("<->")), "'n0' <-> 'n2'"),
        (lambda: CHAIN.causal.aid(build_chain_with(1, 1)), r"not a valid CPDAG.*\.cpdag\(\)"),
        (lambda: LAGGED.causal.sid(LAGGED), "has lags"),
        (lambda: CHAIN.causal.parents("N1"), "did you mean 'n1'"),
        (lambda: CHAIN.causal.threshold(), "either a number"),
        (lambda: CHAIN.causal.baseline(CHAIN, draws=0), "draws must .* got 0"),
        (lambda: ga.stack([CHAIN, CHAIN]).causal.parents(), "takes one graph"),
        (lambda: ga.stack([CHAIN]).causal.f1(ga.stack({7: CHAIN})), "differ along 'run'"),
        (lambda: CHAIN.causal.f1(ga.stack([CHAIN, build_chain_with(np.inf)])), "at run=1.*inf"),
    ],
)
def test_method_raises_when_precondition_fails(call_method, message):
    with pytest.raises(ga.GraphError, match=message):
        call_method()


@pytest.mark.parametrize(
    "combine_graphs", [dict, ga.stack, lambda graphs: ga.stack(graphs).chunk()]
)
def test_sid_returns_nan_with_one_warning_when_some_estimates_are_cyclic(combine_graphs):
    estimates = combine_graphs(
        {"valid": CHAIN, "forward": CYCLE, "failed": None, "backward": CYCLE.T}
    )
    with pytest.warns(ga.GraphWarning) as recorded_warnings:
        values = np.asarray(CHAIN.causal.sid(estimates))
    np.testing.assert_array_equal(values, [0, np.nan, np.nan, np.nan])
    (warning,) = recorded_warnings
    for fragment in ("2 graphs", "'forward'", "'backward'", "cycle"):
        assert fragment in str(warning.message)
