"""The default options give the right result for common input that is easy to misinterpret."""

import numpy as np
import pandas as pd
import pytest

import graph_accessor as ga
from graph_accessor.cli import main
from tests.graphs import (
    EXAMPLE_DATA_DIRECTORY,
    sample_dag,
    shuffle_axes,
    to_data_array,
    to_labeled_frame,
)

CHAIN = ga.graph([("a", "b"), ("b", "c")])


def list_edges(graph):
    return graph.causal.edges()[["cause", "mark", "effect"]].to_numpy().tolist()


@pytest.mark.parametrize("form", ["matrix", "table"])
@pytest.mark.parametrize("min_p_value", [1e-30, 0])
def test_read_does_not_treat_omitted_p_values_as_zero(tmp_path, form, min_p_value):
    path = tmp_path / "p.csv"
    path.write_text(f"cause,effect,p\na,b,1e-5\nb,c,{min_p_value}\na,c,0.6\n")
    p_values = ga.read(path, weight="p", form=form)
    assert CHAIN.causal.auroc(p_values, evidence="low") == 1
    assert CHAIN.causal.shd(p_values.causal.threshold(0.05, evidence="low")) == 0


def test_align_and_stack_pad_scores_with_nan():
    scores = to_labeled_frame(np.random.default_rng(0).random((3, 3)))
    aligned_scores, _ = ga.align(scores, ga.graph([("n0", "new")]))
    assert aligned_scores.loc["new"].isna().all()
    one_lag = to_data_array(scores).expand_dims(lag=range(1))
    two_lags = to_data_array(scores).expand_dims(lag=range(2))
    assert ga.stack([one_lag, two_lags])[0].sel(lag=1).isnull().all()


def test_threshold_gives_feedback_only_when_directions_differ():
    scores = ga.graph([("a", "b", 0.9), ("b", "a", 0.8)])
    assert list_edges(scores.causal.threshold(0.5)) == [["a", "<=>", "b"]]
    assert list_edges((scores + scores.T).causal.threshold(0.5)) == [["a", "---", "b"]]


def test_collapse_lags_keeps_strongest_value():
    weights = pd.DataFrame({"cause": "x", "effect": "y", "lag": [1, 2], "weight": [0.2, -0.7]})
    assert ga.from_edges(weights).causal.collapse_lags().loc["x", "y"] == -0.7
    p_values = weights.assign(weight=[0.2, 0.01]).rename(columns={"weight": "score"})
    assert p_values.causal.collapse_lags(evidence="low")["score"].tolist() == [0.01]


def test_auroc_raises_when_matrix_holds_endpoint_codes():
    endpoint_codes = pd.read_csv(EXAMPLE_DATA_DIRECTORY / "causallearn_pc.csv", index_col=0)
    with pytest.raises(ga.GraphError, match="convention="):
        ga.read(EXAMPLE_DATA_DIRECTORY / "sachs_truth.csv").causal.auroc(endpoint_codes)


def test_f1_of_identical_graphs_is_one_when_there_are_no_items():
    graph = ga.graph([("a", "b")], nodes=list("abc"))
    assert graph.causal.f1(graph, on="colliders") == 1
    assert graph.causal.by_node(graph)["f1"].eq(1).all()


def test_cpdag_shd_leaves_estimate_unconverted_when_it_has_no_extension():
    truth = ga.graph([("a", "b"), ("b", "c"), ("c", "d")])
    cycle = ga.graph([("a", "b", "---"), ("b", "c", "---"), ("c", "d", "---"), ("d", "a", "---")])
    assert truth.causal.shd(cycle, on="cpdag") == 1


def test_baseline_is_not_significant_when_estimate_is_uninformative():
    truth = ga.random_dag(8, 10)
    complete_pag = truth.astype(object).map(lambda _: "o-o").mask(np.eye(8, dtype=bool), "")
    assert (truth.causal.baseline(complete_pag, draws=50)["p_value"] > 0.99).all()
    self_lags = pd.DataFrame({"cause": list("abcde"), "effect": list("abcde"), "lag": 1})
    lagged_truth = pd.concat([self_lags, self_lags[:3].assign(effect=list("bcd"))])
    assert (lagged_truth.causal.baseline(self_lags, draws=50)["p_value"] == 1).all()


def test_consensus_keeps_arrowhead_that_all_runs_have():
    runs = ga.stack([ga.graph([("a", "b", mark)]) for mark in ("o->", "<->")])
    assert list_edges(runs.causal.consensus()) == [["a", "o->", "b"]]


def test_consensus_breaks_ties_like_acyclic_in_any_node_order():
    rng = np.random.default_rng(0)
    cycle = ga.graph([("a", "b"), ("b", "c"), ("c", "a")])
    for _ in range(5):
        consensus = ga.stack([shuffle_axes(rng, cycle)]).causal.consensus(acyclic=True)
        assert cycle.causal.acyclic().causal.shd(consensus) == 0


def test_result_columns_do_not_overwrite_stack_dims():
    stack = ga.stack({"x": CHAIN, "y": CHAIN.T}, "kind")
    summary = stack.causal.summary()
    assert summary.index.tolist() == ["x", "y"]
    assert summary["kind"].tolist() == ["DAG", "DAG"]
    with pytest.raises(ga.GraphError, match="'status'"):
        CHAIN.causal.diff(stack.rename(kind="status"))
    assert CHAIN.causal.diff({"x": CHAIN})["algorithm"].tolist() == ["x", "x"]


def test_shd_compares_in_memory_pag_with_dask_stack():
    pag = CHAIN.causal.pag()
    lazy_shd = pag.causal.shd(ga.stack([pag, CHAIN]).chunk(run=1))
    assert lazy_shd.compute().to_numpy().tolist() == [0, 2]


def test_frequency_counts_ancestors():
    frequency = ga.stack([CHAIN, CHAIN * 0]).causal.frequency(on="ancestors")
    assert frequency.sel(cause="a", effect="c") == 0.5


def test_sid_bounds_handles_star_of_1000_nodes():
    star = ga.graph([(0, leaf) for leaf in range(1, 1000)])
    # Each other DAG of the equivalence class has one leaf as its root.
    rooted_at_leaf = [(1, 0), *((0, leaf) for leaf in range(2, 1000))]
    assert star.causal.sid_bounds(star.causal.cpdag()) == (0, star.causal.sid(rooted_at_leaf))


def test_compare_command_warns_once_about_transposed_estimates(tmp_path, capsys):
    rng = np.random.default_rng(0)
    truth = sample_dag(rng, 20, 0.2)
    scores = truth + rng.random(truth.shape) * 1.5
    graph_by_name = {"truth": truth, "right": scores, "one": scores.T, "two": scores.T}
    for name, graph in graph_by_name.items():
        graph.to_csv(tmp_path / f"{name}.csv")
    paths = [str(tmp_path / f"{name}.csv") for name in graph_by_name]
    assert main(["compare", *paths, "--among", "all"]) == 0
    output = capsys.readouterr()
    assert "early_precision_ratio" in output.out
    assert output.err.count("warning") == 1
    assert "right " not in output.err
    assert "one " in output.err
    assert "two " in output.err
