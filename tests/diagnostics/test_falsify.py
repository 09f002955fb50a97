"""`falsify`: the independences that it tests, its error rates and its result."""

import pickle
from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import graph_accessor as ga
from graph_accessor.diagnostics.relabeling import RelabelingTask
from tests.mechanisms.models import (
    build_lagged_graph,
    sample_collider_data,
    sample_grouped_data,
    sample_nonlinear_problem,
    sample_time_series,
)

# It implies that y is independent of x, given w.
W_ONLY_GRAPH = ga.graph([("w", "y")], nodes=["x", "w", "y"])


def run_falsify(graph, data, **options):
    """Call `falsify` without the relabeling baseline."""
    return graph.causal.falsify(data, permutations=0, n_jobs=1, **options)


@pytest.mark.parametrize("seed", range(3))
def test_falsify_lists_each_local_markov_condition_once(seed):
    graph, data, _ = sample_nonlinear_problem(100, seed)
    dag = nx.from_pandas_adjacency(graph, create_using=nx.DiGraph)
    expected = {
        (frozenset([node, other]), frozenset(dag.pred[node]))
        for node in dag
        for other in set(dag) - {node, *dag.pred[node], *nx.descendants(dag, node)}
    }
    table = run_falsify(graph, data).table
    actual = [
        (frozenset([row.node, row.other]), frozenset(row.given)) for row in table.itertuples()
    ]
    assert len(actual) == len(expected)
    assert set(actual) == expected
    assert all(nx.is_d_separator(dag, *pair, set(given)) for pair, given in actual)


@pytest.mark.parametrize("mixed", [False, True])
def test_falsify_has_low_error_rates_on_nonlinear_dags(mixed):
    false_rejection_count = 0
    true_rejection_count = 0
    for seed in range(20):
        graph, data, reduced_graph = sample_nonlinear_problem(seed=seed, mixed=mixed)
        false_rejection_count += run_falsify(graph, data).falsified
        true_rejection_count += run_falsify(reduced_graph, data).falsified
    assert false_rejection_count <= 2
    assert true_rejection_count >= 18


@pytest.mark.parametrize(
    "formula",
    [
        lambda x, w, e: x**2 + w + e,
        lambda x, w, e: np.sin(4 * x) + w + e,
        lambda x, w, e: np.sign(x) * w + e,
        lambda x, w, e: w + np.exp(x / 2) * e,
        lambda x, w, e: np.where((x > 0) ^ (w > 0), "on", "off"),
    ],
)
def test_falsify_detects_dependence_without_correlation(formula):
    violations = run_falsify(W_ONLY_GRAPH, sample_collider_data(formula)).violations
    assert ["y", "x", ("w",)] in violations[["node", "other", "given"]].to_numpy().tolist()


def test_effect_size_is_the_partial_correlation_when_data_are_gaussian():
    table = run_falsify(W_ONLY_GRAPH, sample_collider_data(lambda x, w, e: x + w + e, 4000)).table
    assert table.loc[0, "effect_size"] == pytest.approx(0.5**0.5, abs=0.03)


def test_falsify_accepts_nearly_deterministic_nonsmooth_mechanisms():
    z, a_noise, b_noise = np.random.default_rng(0).normal(size=(3, 20_000))
    data = pd.DataFrame({"z": z, "a": np.abs(z) + 0.02 * a_noise, "b": np.abs(z) + 0.02 * b_noise})
    assert not run_falsify(ga.graph([("z", "a"), ("z", "b")]), data).falsified


@pytest.mark.parametrize("noise", ["gaussian", "exponential"])
def test_falsify_accepts_a_dense_linear_dag_on_its_own_sample(noise):
    rejection_count = 0
    for seed in range(4):
        graph = ga.random_dag(20, 80, weight_range=(0.5, 2), random_sign=True, seed=seed)
        rejection_count += run_falsify(graph, graph.causal.sample(500, noise=noise)).falsified
    assert rejection_count <= 1


def test_falsify_does_not_reject_rare_events_that_never_coincide():
    data = pd.DataFrame({"a": np.arange(1000) < 30, "b": np.arange(1000) >= 970})
    assert run_falsify(0 * ga.graph([("a", "b")]), data).table.loc[0, "p_value"] > 0.3


def test_falsify_detects_dependence_when_rows_are_sorted_by_the_child():
    data = sample_collider_data(lambda x, w, e: x + e).eval("w = w > 0").sort_values("y")
    assert run_falsify(W_ONLY_GRAPH, data).falsified


def test_falsify_controls_false_rejections_when_groups_are_given():
    true_graph = ga.graph([("x", "y")], nodes=["x", "w", "y"])
    samples = [sample_grouped_data(seed=seed) for seed in range(10)]
    # Without the subjects and the row order, nothing reveals that the rows are dependent.
    shuffled_samples = [data.sample(frac=1, random_state=0) for data in samples]
    assert (
        sum(run_falsify(true_graph, data, groups=False).falsified for data in shuffled_samples) >= 5
    )
    assert sum(run_falsify(true_graph, data, groups="subject").falsified for data in samples) <= 1
    assert run_falsify(W_ONLY_GRAPH, samples[0], groups="subject").falsified


def test_falsify_detects_dependence_when_groups_are_few():
    data = sample_grouped_data(subject_count=8, visit_count=50)
    assert run_falsify(W_ONLY_GRAPH, data, groups="subject").falsified


def test_falsify_identifies_a_missing_lagged_edge():
    self_lags = [("x", "x", 1), ("w", "w", 1)]
    data = sample_time_series()
    assert not run_falsify(build_lagged_graph(*self_lags, ("x", "y", 2)), data).falsified
    strongest = run_falsify(build_lagged_graph(*self_lags, ("w", "y", 2)), data).violations.iloc[0]
    assert strongest[["node", "other", "lag", "given"]].tolist() == ["y", "x", 2, (("w", 2),)]


def test_falsify_compares_the_graph_with_reproducible_relabelings():
    graph, data, _ = sample_nonlinear_problem(400, seed=1)
    result = graph.causal.falsify(data, permutations=19, n_jobs=2)
    assert result.p_relabelled == 0.05
    assert len(result.relabelled_shares) == 19
    assert result.verdict.startswith("Not falsified")
    assert "fits better" in result.verdict

    # Scaling by a power of 2 causes no rounding errors.
    permuted_result = graph.iloc[::-1].causal.falsify(1024 * data, permutations=19, n_jobs=1)
    assert permuted_result.relabelled_shares == result.relabelled_shares
    assert permuted_result.table.equals(result.table)

    _, unrelated_data, _ = sample_nonlinear_problem(400, seed=2)
    unrelated_result = graph.causal.falsify(unrelated_data, permutations=19)
    assert unrelated_result.verdict.startswith("Falsified")
    assert unrelated_result.p_relabelled > 0.05
    assert "does not fit clearly better" in unrelated_result.verdict


def test_verdict_reports_untestable_independences():
    data = sample_collider_data(lambda x, w, e: w + e, 200)
    assert ga.graph([("w", "y")]).causal.falsify(data).verdict.startswith("Untestable")
    assert W_ONLY_GRAPH.causal.falsify(data.assign(x=1.0)).verdict.startswith("Untestable")
    data.loc[10:, "y"] = np.nan
    result = run_falsify(W_ONLY_GRAPH, data)
    assert sorted(result.table["rows"]) == [10, 10, 200]
    assert "Another 2 could not be tested" in result.verdict


@pytest.mark.parametrize(
    ("convert_graph", "latent_nodes"),
    [
        pytest.param(lambda graph: graph.causal.cpdag(), [], id="cpdag"),
        pytest.param(lambda graph: graph, ["X1", "X2"], id="hidden"),
        pytest.param(lambda graph: graph.causal.project(), ["X1", "X2"], id="project"),
        pytest.param(lambda graph: graph.causal.pag(), ["X1", "X2"], id="pag"),
    ],
)
def test_falsify_tests_exactly_the_separable_pairs_when_graph_is_not_a_dag(
    convert_graph, latent_nodes
):
    def build_tested_graph(dag):
        return convert_graph(dag.causal.hide(latent_nodes) if latent_nodes else dag)

    for seed in range(3):
        dag = ga.random_dag(8, 10, weight_range=(0.5, 1), seed=seed)
        data = dag.causal.sample(300)
        nx_dag = nx.from_pandas_adjacency(dag, nx.DiGraph)
        result = run_falsify(build_tested_graph(dag), data, alpha=0.01)
        tests = list(result.table.itertuples())
        assert all(
            nx.is_d_separator(nx_dag, test.node, test.other, set(test.given)) for test in tests
        )
        observed_nodes = set(dag) - set(latent_nodes)
        assert {frozenset([test.node, test.other]) for test in tests} == {
            frozenset(pair)
            for pair in combinations(observed_nodes, 2)
            if nx.find_minimal_d_separator(nx_dag, *pair, restricted=observed_nodes) is not None
        }
        assert not result.falsified

        rejection = run_falsify(build_tested_graph(ga.random_dag(8, 6, seed=9)), data)
        pairs = rejection.table.loc[rejection.table["violated"], ["node", "other"]].to_numpy()
        assert len(rejection.violations) == len(set(map(frozenset, pairs))) > 0


def test_falsify_tests_a_column_in_parentheses_and_counts_incomplete_rows():
    graph = W_ONLY_GRAPH.causal.hide("x")
    data = sample_collider_data(lambda x, w, e: x + e, 200).rename(columns={"x": "(x)"})
    data.loc[:6, "y"] = np.nan
    text = repr(run_falsify(graph, data))
    assert text.startswith("Falsified")
    assert "7 of 200 rows were left out" in text
    assert not run_falsify(graph, data.drop(columns="(x)")).falsified


def test_baseline_is_computed_once_on_first_access_and_survives_pickling(monkeypatch):
    tasks = []
    compute_baseline = RelabelingTask.compute_baseline
    monkeypatch.setattr(
        RelabelingTask,
        "compute_baseline",
        lambda task: tasks.append(task) or compute_baseline(task),
    )
    graph, data, _ = sample_nonlinear_problem(400, seed=1)
    result = graph.causal.falsify(data, test="fisher-z", permutations=9)
    pickled = pickle.dumps(result)
    assert "relabel" not in str(result) + repr(result) + result._repr_html_()
    assert not tasks

    shares = result.relabelled_shares
    assert result.p_relabelled == (1 + sum(share <= result.share for share in shares)) / 10
    assert len(tasks) == 1
    assert len(pickle.dumps(result)) < len(pickled) - data.size * 8
    assert pickle.loads(pickled).relabelled_shares == shares


def test_baseline_does_not_depend_on_later_changes_to_the_data():
    graph, data, _ = sample_nonlinear_problem(100, seed=1)
    expected = graph.causal.falsify(data, test="fisher-z", permutations=5).relabelled_shares
    result = graph.causal.falsify(data, test="fisher-z", permutations=5)
    data.iloc[:, :] = 0.0
    assert result.relabelled_shares == expected
    assert any(expected)


def test_falsification_prints_its_design():
    data = sample_grouped_data()
    data.loc[:6, "y"] = np.nan
    result = run_falsify(W_ONLY_GRAPH, data)
    assert str(result.design) == "600 rows; 30 groups ('subject')"
    assert str(result) == f"{result.verdict}\n593 of 600 rows; 30 groups ('subject')"
    assert repr(result).startswith(str(result))
