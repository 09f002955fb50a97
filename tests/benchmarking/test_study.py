"""`ga.benchmark`, its baselines, and the methods of `Study`."""

import os
import pickle
import time

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats
from sklearn.linear_model import LassoLarsIC, LinearRegression

import graph_accessor as ga

GRID = ga.problems(nodes=[4, 6], rows=[50, 200], repeats=3)
METRICS = ["shd", "f1", "skeleton_f1"]
WEIGHTED_DAG = ga.random_dag(6, 8, weight_range=(0.5, 2))


def threshold_correlations(data):
    return data.corr().abs() > 0.5


def connect_all_pairs(data):
    """Return the complete bidirected graph, in which every pair has the wrong mark."""
    return [(node, other, "<->") for i, node in enumerate(data) for other in data.columns[:i]]


def fail_on_six_nodes(algorithm):
    """Wrap `algorithm` so that it fails on the larger half of `GRID`."""

    def run_algorithm(data):
        if data.shape[1] >= 6:
            raise ValueError("too many nodes")
        return algorithm(data)

    return run_algorithm


@pytest.fixture
def study(threading_backend):
    """A study of two algorithms, and of a variant of each that fails on half of the problems."""
    algorithms = {
        "corr": threshold_correlations,
        "failing corr": fail_on_six_nodes(threshold_correlations),
        "all_pairs": connect_all_pairs,
        "failing pairs": fail_on_six_nodes(connect_all_pairs),
    }
    with pytest.warns(ga.GraphWarning, match="12 of 48"):
        return ga.benchmark(algorithms, GRID, metrics=METRICS, references=False)


@pytest.fixture
def user_data():
    """A sample from `WEIGHTED_DAG`, with the columns in reverse order."""
    return WEIGHTED_DAG.causal.sample(500).iloc[:, ::-1]


@pytest.mark.usefixtures("threading_backend")
@pytest.mark.parametrize(
    "problems",
    [GRID, ga.problems(graphs={"g": ga.random_dag(list("abcde"), 6)}, rows=80, repeats=4)],
)
def test_benchmark_matches_explicit_loop_after_pickling(problems):
    def discover_mark_or_weight(data):
        data.iloc[:, 0] *= -1  # This modification must not reach the next algorithm.
        mark_or_weight = "o->" if data.iloc[0, 1] > 0 else 0.5
        return [(data.columns[0], data.columns[1], mark_or_weight)]

    algorithms = {"mixed": discover_mark_or_weight, "signed": lambda data: data.corr() > 0.3}
    study = ga.benchmark(algorithms, problems, metrics=METRICS, references=False)
    study = pickle.loads(pickle.dumps(study))
    for problem in problems:
        labels = {dim: problem.settings[dim] for dim in problems.dims}
        for name, algorithm in algorithms.items():
            graph = ga.graph(algorithm(problem.data), nodes=problem.data.columns)
            actual = study.scores.sel(algorithm=name, **labels).to_pandas()[METRICS]
            np.testing.assert_allclose(actual, problem.truth.causal.evaluate(graph, METRICS))
            assert graph.causal.shd(study.graphs.sel(algorithm=name, **labels)) == 0


@pytest.mark.usefixtures("threading_backend")
def test_benchmark_accepts_user_problems_with_strings_and_missing_values(user_data):
    categories = np.where(user_data["X1"] > 0, "high", "low")
    mixed_data = user_data.assign(X1=categories).mask(user_data > 4)
    problems = {"numeric": (WEIGHTED_DAG, user_data), "mixed": (WEIGHTED_DAG, mixed_data)}
    shd = ga.benchmark({"oracle": lambda _: WEIGHTED_DAG}, problems).scores["shd"]
    assert shd.sel(algorithm="oracle").values.tolist() == [0, 0]
    assert shd.sel(algorithm="empty").values.tolist() == [8, 8]


@pytest.mark.usefixtures("threading_backend")
def test_benchmark_baselines_match_scikit_learn_adaptive_lasso(user_data):
    def compute_r_squared(node):
        predictors = user_data.drop(columns=node)
        model = LinearRegression().fit(predictors, user_data[node])
        return model.score(predictors, user_data[node])

    study = ga.benchmark({"oracle": lambda _: WEIGHTED_DAG}, {"user": (WEIGHTED_DAG, user_data)})
    criterion_by_baseline = {
        "var_sort": user_data.var(),
        "r2_sort": [compute_r_squared(node) for node in user_data],
    }
    for name, criterion in criterion_by_baseline.items():
        sorted_nodes = user_data.columns[np.argsort(criterion)]
        weights = study.graphs[name, "user"]
        for position in range(1, len(sorted_nodes)):
            predictors = user_data[sorted_nodes[:position]]
            target = user_data[sorted_nodes[position]]
            scales = abs(LinearRegression().fit(predictors, target).coef_)
            expected = LassoLarsIC("bic").fit(predictors * scales, target).coef_ * scales
            actual = weights.loc[predictors.columns, target.name]
            np.testing.assert_allclose(actual, expected, atol=1e-8)


def test_benchmark_raises_when_columns_differ_from_nodes(user_data):
    with pytest.raises(ga.GraphError, match="'X1'"):
        ga.benchmark(threshold_correlations, [(WEIGHTED_DAG, user_data.drop(columns="X1"))])
    with pytest.raises(ga.GraphError, match="'extra'"):
        ga.benchmark(threshold_correlations, [(WEIGHTED_DAG, user_data.assign(extra=1))])


def test_benchmark_raises_when_algorithm_has_name_of_baseline():
    with pytest.raises(ga.GraphError, match="name of a reference"):
        ga.benchmark({"empty": threshold_correlations}, GRID)


@pytest.mark.usefixtures("threading_backend")
def test_benchmark_evaluates_lagged_problems_and_fails_static_estimates():
    problems = ga.problems(nodes=4, lags=2, repeats=2)
    with pytest.warns(ga.GraphWarning, match="has no lags"):
        study = ga.benchmark(threshold_correlations, problems, metrics=["shd", "skeleton_recall"])
    assert study.scores["shd"].sel(algorithm="empty").values.tolist() == [4, 4]
    assert study.scores["skeleton_recall"].sel(algorithm="var_sort").min() == 1


@pytest.mark.usefixtures("threading_backend")
def test_benchmark_counts_latent_common_cause_as_edge():
    problems = ga.problems(graphs=ga.graph([("u", "a"), ("u", "b")]), hidden=1, repeats=1)
    study = ga.benchmark({"fci": lambda _: [("a", "b", "o-o")]}, problems)
    assert study.scores["class_shd"].sel(algorithm=["fci", "empty"]).values.tolist() == [[0], [1]]


def test_benchmark_isolates_runs_and_is_independent_of_n_jobs():
    def draw_random_edge(data):
        return [tuple(np.random.permutation(data.columns)[:2])]  # noqa: NPY002

    def fail_by_row_count(data):
        if len(data) == 10:
            os._exit(7)
        if len(data) == 20:
            time.sleep(99)
        return []

    problems = ga.problems(rows=[10, 20, 30], repeats=1)
    algorithms = {"faulty": fail_by_row_count, "random": draw_random_edge}
    with pytest.warns(ga.GraphWarning, match="2 of 6 runs failed"):
        parallel_study = ga.benchmark(
            algorithms, problems, timeout=0.25, n_jobs=2, references=False
        )
    assert parallel_study.failures[["algorithm", "rows", "reason"]].values.tolist() == [
        ["faulty", 10, "its process died with exit code 7."],
        ["faulty", 20, "it took more than timeout=0.25 seconds."],
    ]
    serial_study = ga.benchmark({"random": draw_random_edge}, problems, references=False)
    serial_graphs = serial_study.graphs.sel(algorithm="random")
    xr.testing.assert_equal(parallel_study.graphs.sel(algorithm="random"), serial_graphs)
    assert not np.array_equal(serial_graphs[0], serial_graphs[1])


def test_summary_and_rank_count_failed_runs_as_worst_case(study):
    summary = study.summary()
    ranking = study.rank()
    assert summary["failed"].tolist() == [0, 6, 0, 6]
    for name, failing_name in (("corr", "failing corr"), ("all_pairs", "failing pairs")):
        assert summary.loc[failing_name, "shd"] >= summary.loc[name, "shd"]
        assert summary.loc[failing_name, "skeleton_f1"] < summary.loc[name, "skeleton_f1"]
        assert ranking.ranks[failing_name] > ranking.ranks[name]
    assert summary.loc["failing corr", "seconds"] == np.inf
    # Six nodes have 15 pairs.
    assert study.summary(by="nodes").loc[(6, "failing corr"), METRICS].tolist() == [15, 0, 0]
    assert summary.loc["corr", "shd"] == study.scores["shd"].sel(algorithm="corr").mean()
    assert "6 of failing corr" in repr(ranking)
    assert any("6 of failing corr" in text.get_text() for text in ranking.plot().texts)


@pytest.mark.usefixtures("threading_backend")
def test_summary_is_nan_when_metric_is_undefined_for_algorithm():
    algorithms = {"marks": connect_all_pairs, "none": lambda _: []}
    study = ga.benchmark(algorithms, GRID, metrics="shd", references=False)
    with pytest.warns(ga.GraphWarning, match="marks on nodes=4"):
        summary = study.summary("sid")
    assert summary["sid"].isna().tolist() == [True, False]
    assert summary["unscored"].tolist() == [12, 0]


def test_to_latex_shows_means_standard_errors_and_failure_counts(study):
    rows = [line.removesuffix(r" \\").split(" & ") for line in study.to_latex("shd").splitlines()]
    repeat_means = study.scores["shd"].sel(algorithm="corr").mean(["nodes", "rows"])
    expected_entry = rf"$\mathbf{{{repeat_means.mean():.1f}}} \pm {stats.sem(repeat_means):.1f}$"
    assert ["corr", expected_entry, "0/12"] in rows
    # 10.5 is the mean number of pairs among 4 and among 6 nodes.
    assert [r"all\_pairs", r"$10.5 \pm 0.0$", "0/12"] in rows
    assert ["failing pairs", r"$10.5 \pm 0.0$", "6/12"] in rows


def test_plot_shows_means_confidence_intervals_and_failures(study, tmp_path):
    figure = study.plot("shd", x="rows", save=tmp_path / "figure.pdf")
    assert [ax.get_title() for ax in figure.axes] == ["nodes = 4", "nodes = 6"]
    assert figure.legends[0].get_texts()[1].get_text() == "failing corr (6 of 12 failed)"
    marker_counts = [sum(line.get_gid() == "failed" for line in ax.lines) for ax in figure.axes]
    assert marker_counts == [0, 2]

    shd = study.scores["shd"].sel(algorithm="corr", nodes=6)
    six_node_axes = figure.axes[1]
    np.testing.assert_allclose(six_node_axes.lines[0].get_ydata(), shd.mean("repeat"))
    expected_upper_limits = shd.mean("repeat") + stats.t.ppf(0.975, 2) * stats.sem(shd, axis=1)
    upper_limits = [segment[1, 1] for segment in six_node_axes.collections[0].get_segments()]
    np.testing.assert_allclose(upper_limits, expected_upper_limits)

    assert len(study.plot("seconds", x="algorithm").axes) == 4
    with pytest.raises(ga.GraphError, match="did you mean 'rows'"):
        study.plot(x="row")


def test_graphs_sel_stacks_only_graphs_with_same_nodes(study):
    runs = study.graphs.sel(nodes=6, rows=50)
    assert runs.dims == ("algorithm", "repeat", "cause", "effect")
    assert pd.isna(runs.sel(algorithm="failing corr").values).all()
    with pytest.raises(ga.GraphError, match="one value of nodes="):
        study.graphs.sel(algorithm="corr")


@pytest.mark.parametrize("is_transposed", [False, True])
@pytest.mark.parametrize("causes", [["c", "a"], ["d", "c", "a"]])
def test_rectangular_result_is_matched_by_label(causes, is_transposed):
    truth = ga.graph([("c", "b"), ("a", "b"), ("a", "d")], nodes=list("abcd"))
    rectangle = truth.loc[causes, ["d", "c", "b", "a"]].rename_axis(index="cause", columns="effect")
    result = rectangle.T if is_transposed else rectangle
    problem = (truth, truth.causal.sample(20))
    study = ga.benchmark(lambda data: result, problem, metrics="shd", references=False)
    assert study.scores["shd"].item() == 0

    with pytest.raises(ga.GraphError, match="is rectangular"):
        ga.benchmark(lambda data: [], (result, problem[1]))
