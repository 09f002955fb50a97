"""Names that declare edge scores, p-values and signs, and the default of `evidence`."""

import json
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from matplotlib.figure import Figure
from sklearn.metrics import roc_auc_score

import graph_accessor as ga
from graph_accessor.cli import main

NODES = ["a", "b", "c", "d"]
TRUE_PAIRS = [("a", "b"), ("b", "c"), ("c", "d")]


@pytest.fixture
def truth():
    return ga.graph(TRUE_PAIRS)


@pytest.fixture
def p_values():
    """Return a table of all ordered pairs, in which only the true edges are significant."""
    table = pd.DataFrame(permutations(NODES, 2), columns=["cause", "effect"])
    is_true = [pair in TRUE_PAIRS for pair in permutations(NODES, 2)]
    return table.assign(p_value=np.where(is_true, 0.001, np.linspace(0.2, 0.9, len(table))))


def build_array(matrix, name=None):
    coords = {"cause": NODES, "effect": NODES}
    return xr.DataArray(np.asarray(matrix), coords, list(coords), name)


# ---- P-values


@pytest.mark.parametrize("header", ["p_value", "pval", "P-value", "padj", "p"])
def test_auroc_ranks_low_p_values_first(truth, p_values, header):
    assert truth.causal.auroc(p_values.rename(columns={"p_value": header})) == 1


def test_auroc_of_p_values_matches_scikit_learn(truth, p_values):
    p_values["p_value"] = np.random.default_rng(0).random(len(p_values))
    is_true = [pair in TRUE_PAIRS for pair in permutations(NODES, 2)]
    expected = roc_auc_score(is_true, -p_values["p_value"])
    assert truth.causal.auroc(p_values) == pytest.approx(expected)
    assert truth.causal.auroc(p_values, evidence="high") == pytest.approx(1 - expected)


def test_p_value_table_defaults_to_low_evidence_in_every_method(truth, p_values):
    assert truth.causal.shd(p_values.causal.threshold(0.05)) == 0
    assert truth.causal.shd(p_values.causal.threshold(top=3)) == 0
    assert truth.causal.jaccard(p_values, top=3) == 1
    assert truth.causal.early_precision(p_values) == 1
    least_false_p_value = p_values.query("p_value > 0.05")["p_value"].min()
    assert truth.causal.sweep(p_values, ["f1"])["f1"].idxmax() == least_false_p_value
    baseline = truth.causal.baseline(p_values, ["auroc"], draws=20)
    expected = truth.causal.baseline(p_values, ["auroc"], draws=20, evidence="low")
    pd.testing.assert_frame_equal(baseline, expected)
    cycle = ga.graph([*TRUE_PAIRS, ("d", "a")])
    assert truth.causal.shd(cycle.causal.acyclic(weights=p_values)) == 0
    lagged = pd.concat([p_values.assign(lag=1), p_values.assign(lag=2, p_value=0.95)])
    assert truth.causal.auroc(lagged.causal.collapse_lags()) == 1


def test_each_estimate_has_its_own_default_evidence(truth, p_values):
    scores = p_values.assign(score=1 - p_values["p_value"]).drop(columns="p_value")
    estimates = {"test": p_values, "forest": scores}
    assert truth.causal.auroc(estimates).tolist() == [1, 1]
    legend = truth.causal.plot_roc(estimates, ax=Figure().subplots()).get_legend()
    assert all("AUROC 1" in text.get_text() for text in legend.get_texts()[:2])
    with pytest.raises(ga.GraphError, match="separate calls"):
        truth.causal.plot_sweep(estimates, ax=Figure().subplots())
    assert "score <" in truth.causal.plot_sweep(p_values, ax=Figure().subplots()).get_xlabel()


def test_p_value_table_keeps_its_column_in_transforms(truth, p_values):
    assert truth.causal.auroc(p_values.causal.edges()) == 1
    assert truth.causal.auroc(p_values.causal.reverse().causal.reverse()) == 1
    assert truth.causal.auroc(p_values.causal.subgraph(NODES[::-1])) == 1
    assert ga.stack([truth, truth]).causal.auroc({"test": p_values}).values.tolist() == [[1, 1]]


def test_columns_assigns_the_role_p_value_or_score(truth, p_values):
    table = p_values.rename(columns={"p_value": "p"})
    assert ga.from_edges(table, columns={"score": "p"}).index.name is None
    table = p_values.rename(columns={"p_value": "granger"})
    with pytest.raises(ga.GraphError, match=r"columns=\{'p_value': 'granger'\}"):
        ga.from_edges(table)
    assert ga.from_edges(table, columns={"p_value": "granger"}).index.name == "p_value"


def test_p_values_of_only_zero_are_not_an_empty_graph(truth):
    table = pd.DataFrame(TRUE_PAIRS, columns=["cause", "effect"]).assign(p_value=0.0)
    assert truth.causal.auroc(table) == 1


@pytest.mark.parametrize(
    "convert",
    [
        lambda matrix: matrix,
        lambda matrix: matrix.loc[::-1],
        lambda matrix: matrix.T.causal.reverse(),
        lambda matrix: ga.graph(matrix, nodes=NODES[::-1]),
        lambda matrix: ga.stack([matrix]).isel(run=0),
        lambda matrix: build_array(matrix, "p_value"),
        xr.DataArray,
        lambda matrix: matrix.loc[NODES[:3]].rename_axis(columns="effect"),
    ],
)
def test_p_value_matrix_requires_evidence(truth, p_values, convert):
    matrix = convert(ga.from_edges(p_values))
    with pytest.raises(ga.GraphError, match="evidence='low'"):
        truth.causal.auroc(matrix)
    with pytest.raises(ga.GraphError, match="evidence='low'"):
        matrix.causal.threshold(0.05)
    with pytest.raises(ga.GraphError, match=r"threshold\(0.05, evidence='low'\)"):
        truth.causal.shd(matrix)
    assert truth.causal.auroc(matrix, evidence="low") == 1
    assert truth.causal.auroc(1 - matrix, evidence="high") == 1
    assert truth.causal.shd(matrix.causal.threshold(0.05, evidence="low")) == 0
    assert truth.causal.shd(matrix < 0.05) == 0
    assert truth.causal.auroc((matrix < 0.05).astype(float)) == 1


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx", "nc"])
@pytest.mark.parametrize("form", ["table", "square", "rectangle"])
def test_files_keep_the_name_p_value(truth, p_values, tmp_path, suffix, form):
    graph = p_values if form == "table" else ga.from_edges(p_values)
    if form == "rectangle":
        graph = graph.loc[NODES[:3]].rename_axis(columns="effect")
    path = tmp_path / f"granger.{suffix}"
    graph.causal.write(path)
    assert truth.causal.auroc(ga.read(path, form="table")) == 1
    with pytest.raises(ga.GraphError, match="evidence='low'"):
        truth.causal.auroc(ga.read(path))
    assert truth.causal.auroc(ga.read(path), evidence="low") == 1


def test_command_line_and_report_rank_low_p_values_first(truth, p_values, tmp_path, capsys):
    truth.causal.write(tmp_path / "truth.csv")
    p_values.to_csv(tmp_path / "granger.csv", index=False)
    command = ["compare", f"{tmp_path}/truth.csv", f"{tmp_path}/granger.csv", "--format", "json"]
    assert main([*command, "--report", f"{tmp_path}/report.html"]) == 0
    output = capsys.readouterr()
    assert json.loads(output.out)[0]["auroc"] == 1
    assert not output.err
    page = (tmp_path / "report.html").read_text()
    assert "taking a lower value" in page
    assert "with a chance of 1.0" in page
    assert main([*command, "--threshold", "0.05"]) == 0
    assert json.loads(capsys.readouterr().out)[0]["shd"] == 0


def test_benchmark_rejects_p_values(truth, p_values):
    problems = {"chain": (truth, truth.causal.sample(20))}
    scores = p_values.assign(score=1 - p_values["p_value"]).drop(columns="p_value")
    algorithms = {"test": lambda _: p_values, "scores": lambda _: scores}
    with pytest.warns(UserWarning, match="column 'score'"):
        study = ga.benchmark(algorithms, problems, metrics=["auroc"], n_jobs=1)
    assert study.scores["auroc"].sel(algorithm="scores").item() == 1
    assert study.scores["auroc"].sel(algorithm="test").isnull().all()


# ---- Names of edge scores


def test_shd_rejects_frequencies_of_rare_edges(truth):
    extra_pairs = [("a", "c"), ("a", "d"), ("b", "d")]
    frequency = ga.stack([truth] * 99 + [ga.graph(TRUE_PAIRS + extra_pairs)]).causal.frequency()
    for estimate in (frequency, frequency.causal.edges(), frequency.causal.subgraph(NODES[::-1])):
        with pytest.raises(ga.GraphError, match="threshold"):
            truth.causal.shd(estimate)
        assert truth.causal.shd(estimate.causal.threshold(0.5)) == 0
        assert truth.causal.auroc(estimate) == 1
    assert truth.causal.shd(frequency.rename("weight")) == 3
    assert truth.causal.frobenius(frequency) == pytest.approx(0.01 * np.sqrt(3))


@pytest.mark.parametrize("name", ["score", "frequency", "probability"])
@pytest.mark.parametrize("is_lazy", [False, True])
def test_named_stack_has_scores_unless_it_is_binary(truth, name, is_lazy):
    stack = ga.stack([truth * 0.4, truth] * 10).rename(name)
    with pytest.warns(UserWarning, match=f"is named '{name}'"):
        distances = truth.causal.shd(stack.chunk(run=5) if is_lazy else stack).values
    np.testing.assert_array_equal(distances, [np.nan, 0] * 10)
    with pytest.raises(ga.GraphError, match="threshold"):
        truth.causal.sid(stack[0])
    assert stack.causal.threshold(0.3, keep_weights=True).name is None


@pytest.mark.parametrize("dtype", [bool, int, float])
def test_binary_score_column_is_a_graph(truth, p_values, dtype):
    is_significant = p_values.pop("p_value") < 0.05
    assert truth.causal.shd(p_values.assign(score=is_significant.astype(dtype))) == 0
    assert truth.causal.shd(p_values.assign(p_value=is_significant)) == 0


@pytest.mark.parametrize("method_name", ["cpdag", "dag", "pag", "project"])
def test_lazy_graph_is_not_named_after_a_dask_key(truth, method_name):
    assert getattr(ga.stack([truth]).chunk().causal, method_name)().name is None


def test_sparse_scores_may_have_nan_on_the_diagonal(truth):
    matrix = (truth * 0.8).mask(np.eye(len(NODES), dtype=bool))
    matrix.loc["a", "d"] = 0.1
    table = matrix.stack().dropna().rename_axis(["cause", "effect"]).reset_index(name="score")
    assert truth.causal.auroc(matrix) == truth.causal.auroc(table) == 1
    pd.testing.assert_frame_equal(truth.causal.sweep(matrix), truth.causal.sweep(table))
    assert truth.causal.shd(matrix.causal.threshold(0.5)) == 0
    with pytest.raises(ga.GraphError, match="fillna"):
        truth.causal.shd(matrix)


# ---- Antisymmetric scores


@pytest.mark.parametrize("form", ["matrix", "table", "lagged"])
def test_antisymmetric_scores_require_evidence(truth, form):
    gross = truth + np.random.default_rng(0).uniform(0, 0.2, truth.shape)
    net = gross - gross.T
    if form == "table":
        net = net.stack().rename_axis(["cause", "effect"]).reset_index(name="score")
    elif form == "lagged":
        net = build_array(net).expand_dims(lag=[1])
        truth = build_array(truth).expand_dims(lag=[1])
    with pytest.raises(ga.GraphError, match=r"antisymmetric.*evidence='high'"):
        truth.causal.auroc(net)
    with pytest.raises(ga.GraphError, match="antisymmetric"):
        net.causal.threshold(0.5)
    assert truth.causal.auroc(net, evidence="high") == 1
    assert truth.causal.shd(net.causal.threshold(0.5, evidence="high")) == 0
    assert truth.causal.auroc(net, evidence="magnitude") < 1


def test_balanced_weights_are_not_antisymmetric(truth):
    assert truth.causal.auroc(truth.mul([1, 2, -2, 1])) == 1
    feedback = pd.DataFrame({"cause": ["a", "b"], "effect": ["b", "a"], "sign": ["+", "-"]})
    assert len(feedback.causal.threshold(0).causal.directed_pairs()) == 2


# ---- Signs


def test_table_keeps_signs_that_are_all_positive(tmp_path):
    path = tmp_path / "reference.csv"
    path.write_text("Gene1,Gene2,Type\na,b,+\nb,a,+\nb,c,+\nc,d,+\n")
    reference = ga.read(path, form="table")
    assert reference["sign"].tolist() == [1, 1, 1, 1]
    estimate = ga.graph([("a", "b", 0.5), ("b", "c", -0.5), ("c", "d", 0.5)])
    # Two of the three estimated edges are among the four true ones with the right sign.
    expected = pytest.approx(4 / 7)
    assert reference.causal.f1(estimate, on="signs") == expected
    assert reference.causal.subgraph(NODES[::-1]).causal.f1(estimate, on="signs") == expected
    reference.causal.write(path)
    assert ga.read(path, form="table").causal.f1(estimate, on="signs") == expected
    matrix = ga.read(path)
    with pytest.raises(ga.GraphError, match=r"form='table'.*assign\(sign='\+'\)"):
        matrix.causal.f1(estimate, on="signs")
    assert matrix.causal.edges().assign(sign="+").causal.f1(estimate, on="signs") == expected


def test_threshold_keeps_signs_that_are_all_positive(p_values):
    signed = p_values.assign(sign="+").causal.threshold(0.05)
    assert signed.causal.f1(signed, on="signs") == 1


def test_table_keeps_unknown_signs():
    table = pd.DataFrame({"cause": ["a", "b"], "effect": ["b", "a"], "sign": ["+", "?"]})
    np.testing.assert_array_equal(table.causal.edges().causal.edges()["sign"], [1, np.nan])
