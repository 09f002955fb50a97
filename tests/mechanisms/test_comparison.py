"""Experiments, equivalence classes and latent causes in `fit` and `compare`."""

import runpy
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import graph_accessor as ga
from graph_accessor.algorithms.equivalence.enumerate_dags import enumerate_orientations
from graph_accessor.algorithms.equivalence.pdag import PdagBatch
from graph_accessor.labeled.parse_matrix import parse_graph
from tests.algorithms.brute_force import list_consistent_extensions
from tests.support import ROOT, get_shared_path

SINGLE_EDGE = ga.graph([("x", "y")])
ORIENTATIONS = {"true": SINGLE_EDGE, "reversed": SINGLE_EDGE.T}
# w → x → y → z, where one latent cause confounds x and z, and another y and v.
LATENT_GRAPH = ga.graph(
    [("w", "x"), ("x", "y"), ("y", "z"), ("(u)", "x"), ("(u)", "z"), ("(h)", "y"), ("(h)", "v")]
)


def fit_linear(graph, data, **options):
    return graph.causal.fit(data, model="linear", n_jobs=1, **options)


def test_compare_distinguishes_equivalent_graphs_only_with_an_experiment():
    fitted = fit_linear(SINGLE_EDGE, SINGLE_EDGE.causal.sample(20_000))
    observational_table = fitted.compare(ORIENTATIONS, new=SINGLE_EDGE.causal.sample(500, seed=2))
    assert observational_table["difference"].abs().max() < 0.01

    experiment = SINGLE_EDGE.causal.sample(300, do={"x": 2.0}, seed=1)
    table = fitted.compare(ORIENTATIONS, new=experiment, do=["x"])
    # The true graph predicts y ~ N(2, 1), and the empty graph y ~ N(0, 2).
    gains = norm.logpdf(experiment["y"], 2, 1) - norm.logpdf(experiment["y"], 0, 2**0.5)
    assert table["likelihood_gain"].tolist() == pytest.approx([gains.mean(), 0], abs=0.04)
    assert table["difference"].tolist() == pytest.approx([0, -gains.mean()], abs=0.04)
    assert table["difference_se"].tolist() == pytest.approx([0, gains.std() / 300**0.5], rel=0.05)

    duplicated = pd.concat([experiment] * 4)
    grouped_table = fitted.compare(ORIENTATIONS, new=duplicated, do="x", groups=duplicated.index)
    assert grouped_table["difference_se"].tolist() == pytest.approx(table["difference_se"].tolist())


def test_compare_accepts_different_intervention_targets_in_each_row():
    fitted = fit_linear(SINGLE_EDGE, SINGLE_EDGE.causal.sample(500))
    experiments = {node: SINGLE_EDGE.causal.sample(100, do={node: 2.0}, seed=1) for node in "xy"}
    separate_gains = [
        fitted.compare(ORIENTATIONS, new=experiment, do=[node])["likelihood_gain"]
        for node, experiment in experiments.items()
    ]
    combined = pd.concat(experiments.values(), ignore_index=True)
    combined["is_x_set"] = np.arange(200) < 100
    # One mask is a column name, and the other a Series that must be aligned by its index.
    do = {"x": "is_x_set", "y": ~combined["is_x_set"][::-1]}
    table = fitted.compare(ORIENTATIONS, new=combined, do=do)
    expected = sum(separate_gains) / 2
    assert table["likelihood_gain"].tolist() == pytest.approx(expected.tolist())


def test_compare_keeps_class_codes_when_new_rows_lack_a_class():
    data = SINGLE_EDGE.causal.sample(600)
    data["x"] = np.where(data["x"] > 0, "on", "off")
    experiment = data[data["x"] == "on"]
    table = fit_linear(SINGLE_EDGE, data).compare(ORIENTATIONS, new=experiment, do="x")
    mse = ((experiment["y"] - experiment["y"].mean()) ** 2).mean()
    null_mse = ((experiment["y"] - data["y"].mean()) ** 2).mean()
    assert table.loc["true", "r2"] == pytest.approx(1 - mse / null_mse)


def test_difference_se_matches_the_asymptotic_formula():
    row_count = 2000
    graphs = {"true": SINGLE_EDGE, "empty": 0 * SINGLE_EDGE}
    samples = [SINGLE_EDGE.causal.sample(row_count, seed=seed) for seed in range(10)]
    table = pd.DataFrame(
        [fit_linear(SINGLE_EDGE, data, cv=3).compare(graphs).loc["empty"] for data in samples]
    )
    # The difference estimates log(1 - rho²) / 2, whose SD is rho / sqrt(n), and rho² is 1/2. One
    # sample estimates that SD to within 3%, so the mean of 10 has a standard error of 1%.
    expected_se = np.sqrt(0.5 / row_count)
    assert table["difference_se"].mean() == pytest.approx(expected_se, rel=0.04)
    expected_differences = [np.log(1 - data["x"].corr(data["y"]) ** 2) / 2 for data in samples]
    assert table["difference"].tolist() == pytest.approx(expected_differences, abs=expected_se / 4)


@pytest.mark.parametrize("seed", range(4))
def test_compare_scores_an_equivalence_class_as_the_mean_of_its_dags(seed):
    dag = ga.random_dag(5, 4 + 2 * seed, weight_range=(0.3, 0.6), seed=seed)
    pdag = dag.causal.cpdag()
    if seed == 3:
        # Orient some undirected edges as in the DAG, as background knowledge would.
        pdag = pdag.mask((dag.T != 0) & (np.random.default_rng(0).random((5, 5)) < 0.3), 0)
    dags = [
        pd.DataFrame(adjacency, dag.index, dag.index)
        for adjacency in list_consistent_extensions(pdag.to_numpy())
    ]
    experiment = dag.causal.sample(50, do={"X1": 2.0}, seed=9)
    graphs = {"class": pdag, **dict(enumerate(dags))}
    table = fit_linear(dag, dag.causal.sample(100)).compare(graphs, new=experiment, do="X1")
    scores = table[["r2", "likelihood_gain"]]
    assert scores.iloc[0].tolist() == pytest.approx(scores.iloc[1:].mean().tolist())
    assert table.loc["class", ["dags", "sampled"]].tolist() == [len(dags), False]


def test_compare_simulates_every_dag_of_a_small_class():
    fitted = fit_linear(SINGLE_EDGE, SINGLE_EDGE.causal.sample(100))
    table = fitted.compare({"class": SINGLE_EDGE + SINGLE_EDGE.T, **ORIENTATIONS})
    assert table.loc["class", "mmd2"] == pytest.approx(table["mmd2"].iloc[1:].mean())


def test_enumerate_orientations_samples_a_large_class_uniformly():
    complete_graph = ga.random_dag(8, 28).causal.cpdag()
    [component] = enumerate_orientations(PdagBatch(parse_graph(complete_graph).to_batch()), 0)
    # In a complete DAG, a node's number of parents is its position in the topological order.
    position_counts = Counter(
        (node, len(parents))
        for orientation in component.parent_sets
        for node, parents in enumerate(orientation)
    )
    assert component.is_sampled
    assert len(position_counts) == 64
    # 200 samples put each node in each position 25 times. The χ² has 49 degrees of freedom.
    assert sum((count - 25) ** 2 / 25 for count in position_counts.values()) < 90


@pytest.mark.parametrize("uses_new_rows", [False, True])
def test_compare_scores_each_node_on_its_own_complete_rows(uses_new_rows):
    graph = ga.graph([("x", "y"), ("a", "b")])
    data = graph.causal.sample(600)
    # No row is complete in all four columns.
    data.loc[:199, "y"] = np.nan
    data.loc[200:, "b"] = np.nan

    def compare_with_empty_graph(graph):
        graphs = {"true": graph, "empty": 0 * graph}
        return fit_linear(graph, data).compare(graphs, new=data if uses_new_rows else None)

    table = compare_with_empty_graph(graph)
    pairs = pd.DataFrame(
        compare_with_empty_graph(ga.graph([edge])).loc["empty"] for edge in [("x", "y"), ("a", "b")]
    )
    assert pairs["rows"].tolist() == [400, 200]
    assert table["rows"].tolist() == [600, 600]
    assert table.loc["empty", "difference"] == pytest.approx(pairs["difference"].sum())
    expected_se = np.hypot(*pairs["difference_se"])
    assert table.loc["empty", "difference_se"] == pytest.approx(expected_se, rel=0.01)


def test_compare_returns_nan_only_for_the_graph_whose_node_has_too_few_rows():
    graph = ga.graph([("x", "y")], nodes=["x", "y", "z"])
    data = graph.causal.sample(100)
    data.loc[3:, "z"] = np.nan
    graphs = {"with z": ga.graph([("x", "y"), ("z", "y")]), "without z": graph}
    with pytest.warns(ga.GraphWarning, match="too few complete rows for 'y': 'with z'"):
        table = fit_linear(graph, data).compare(graphs)
    expected = fit_linear(SINGLE_EDGE, data).compare(ORIENTATIONS).loc["true", "likelihood_gain"]
    assert table["likelihood_gain"].tolist() == pytest.approx([np.nan, expected], nan_ok=True)


def test_mmd2_and_compare_raise_when_graph_has_no_nodes():
    graph = SINGLE_EDGE.iloc[:0, :0]
    fitted = fit_linear(graph, SINGLE_EDGE.causal.sample(20))
    with pytest.raises(ga.GraphError, match="mmd2 needs a graph with an observed node"):
        fitted.mmd2()
    with pytest.raises(ga.GraphError, match="compare needs a graph with an observed node"):
        fitted.compare({"empty": graph})


def test_compare_returns_nan_for_a_pag():
    fitted = fit_linear(SINGLE_EDGE, SINGLE_EDGE.causal.sample(100))
    with pytest.warns(ga.GraphWarning, match="hidden causes: 'fci'"):
        table = fitted.compare({"fci": SINGLE_EDGE.causal.pag(), "dag": SINGLE_EDGE})
    assert table[["r2", "difference"]].isna().to_numpy().tolist() == [[True, True], [False, False]]


@pytest.mark.parametrize(
    "graph", [LATENT_GRAPH, LATENT_GRAPH.causal.project()], ids=["nodes", "marks"]
)
def test_fitted_reproduces_latent_confounding_and_rejects_interventions_on_it(graph):
    data = LATENT_GRAPH.causal.sample(10_000)
    fitted = fit_linear(graph, data)
    for do in (None, {"w": 2.0}):
        actual = fitted.simulate(10_000, do=do)
        expected = LATENT_GRAPH.causal.sample(10_000, do=do, seed=1)
        assert (actual.cov() - expected.cov()).abs().max().max() < 0.4
        assert (actual.mean() - expected.mean()).abs().max() < 0.15
    with pytest.raises(ga.GraphError, match="cannot set 'x'"):
        fitted.simulate(5, do={"x": 1.0})
    with pytest.warns(ga.GraphWarning, match="hidden cause of a node in do="):
        assert fitted.compare({"true": graph}, new=data, do="x")["likelihood_gain"].isna().all()
    # The gain of the true Gaussian model is the total correlation.
    gain = fitted.compare({"true": graph}, new=data)["likelihood_gain"].item()
    assert gain == pytest.approx(-np.linalg.slogdet(data.corr())[1] / 2, abs=0.01)


def test_strengths_are_nan_for_a_confounded_edge():
    fitted = fit_linear(LATENT_GRAPH, LATENT_GRAPH.causal.sample(2000))
    with pytest.warns(ga.GraphWarning, match="confounds 'z'"):
        slopes = fitted.edge_strength()["marginal_effect"]
    with pytest.warns(ga.GraphWarning, match="confounds 'z'"):
        intervention_table = fitted.intervention_strength()
    expected = {("w", "x"): 1, ("x", "y"): 1, ("y", "z"): np.nan}
    assert slopes.to_dict() == pytest.approx(expected, abs=0.07, nan_ok=True)
    assert intervention_table["mmd2"].isna().equals(slopes.isna())
    with pytest.warns(ga.GraphWarning, match="NaN"):
        is_nan = fitted.to_graph().isna().stack()
    assert is_nan.index[is_nan].tolist() == [("y", "z")]
    with pytest.raises(ga.GraphError, match="confounds 'z'"):
        fitted.edge_strength("y", "z")


def test_fit_projects_out_a_latent_mediator_unless_it_is_a_column():
    chain = ga.graph([("x", "m", 2.0), ("m", "y", 3.0)])
    graph = chain.causal.hide("m")
    data = chain.causal.sample(2000)
    slopes = fit_linear(graph, data).to_graph("marginal_effect")
    assert slopes.loc["x", "y"] == pytest.approx(6, abs=0.2)
    node_fits = fit_linear(graph, data.rename(columns={"m": "(m)"})).cross_validate()
    assert list(node_fits.index) == ["(m)", "y"]


def test_sachs_example_scores_every_graph(capsys):
    main = runpy.run_path(ROOT / "examples" / "sachs_experiments.py")["main"]
    table = main(get_shared_path("sachs/sachs.2005.experiments.txt"))
    assert "Fitted on 1,755 rows" in capsys.readouterr().out
    assert table["difference_se"].notna().all()
