"""Real results of each tool, against the edges that the tool itself lists."""

from itertools import product

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import graph_accessor as ga
from tests.graphs import EXAMPLE_DATA_DIRECTORY
from tests.io.helpers import get_edge_set, parse_edge_set, read_text

TRUE_EDGES = parse_edge_set("z --> x", "a --> x", "x --> m")


@pytest.fixture(scope="module")
def data():
    z, a, x, m = np.random.default_rng(1).uniform(-1, 1, (4, 2000))
    x += 0.8 * z - 0.9 * a
    return pd.DataFrame({"z": z, "a": a, "x": x, "m": m + 0.7 * x})


@pytest.fixture(scope="module")
def series():
    return pd.read_csv(EXAMPLE_DATA_DIRECTORY / "series.csv")


def test_graph_reads_causal_learn_with_placeholder_and_real_names(data):
    from causallearn.search.ConstraintBased.PC import pc
    from causallearn.search.ScoreBased.GES import ges

    names = list(data)
    values = data.to_numpy()
    pc_result = pc(values, show_progress=False)
    for result in (pc_result, pc_result.G, ges(values)):
        assert get_edge_set(ga.graph(result, nodes=names)) == TRUE_EDGES
    named = pc(values, node_names=names, show_progress=False)
    graph = ga.graph(named, nodes=sorted(names))
    assert (list(graph), get_edge_set(graph)) == (sorted(names), TRUE_EDGES)


def test_graph_reads_fci_object_text_and_dot(data, tmp_path):
    from causallearn.search.ConstraintBased.FCI import fci
    from causallearn.utils.GraphUtils import GraphUtils

    result = fci(data.to_numpy(), node_names=list(data), show_progress=False)
    expected_edges = parse_edge_set(*map(str, result[1]))
    assert expected_edges == parse_edge_set("z o-> x", "a o-> x", "x --> m")
    assert get_edge_set(ga.graph(result)) == expected_edges
    assert get_edge_set(read_text(tmp_path, str(result[0]), "fci.txt")) == expected_edges
    dot_text = GraphUtils.to_pydot(result[0]).to_string()
    assert get_edge_set(read_text(tmp_path, dot_text, "fci.dot")) == expected_edges


def test_graph_reads_causal_learn_latent_nodes_and_pags_without_circles():
    from causallearn.graph.GeneralGraph import GeneralGraph
    from causallearn.graph.GraphNode import GraphNode
    from causallearn.graph.NodeType import NodeType

    u = GraphNode("u")
    a = GraphNode("a")
    result = GeneralGraph([u, a])
    result.add_directed_edge(u, a)
    result.set_pag(True)
    with pytest.raises(ga.GraphError, match="kind='pag'"):
        ga.graph(result)
    assert get_edge_set(ga.graph(result, kind="pag")) == parse_edge_set("u o-o a")
    u.set_node_type(NodeType.LATENT)
    assert get_edge_set(ga.graph(result, kind="marks")) == parse_edge_set("(u) --> a")


def test_causal_learn_reads_our_tetrad_text(tmp_path):
    from causallearn.utils.TXT2GeneralGraph import txt2generalgraph

    graph = ga.graph([("a", "b", "o->"), ("b", "c", "<->"), ("d", "c"), ("d", "e", "---")])
    graph.causal.write(tmp_path / "graph.txt")
    assert get_edge_set(ga.graph(txt2generalgraph(str(tmp_path / "graph.txt")))) == get_edge_set(
        graph
    )


def test_graph_reads_lingam(data, tmp_path):
    import lingam
    from causallearn.search.FCMBased import lingam as bundled
    from lingam.utils import make_dot

    for model in (bundled.DirectLiNGAM(), lingam.DirectLiNGAM()):
        graph = ga.graph(model.fit(data), nodes=data.columns)
        assert get_edge_set(graph) == TRUE_EDGES
        assert graph.loc["a", "x"] == pytest.approx(-0.9, abs=0.05)
    dot_text = make_dot(model.adjacency_matrix_, labels=list(data)).source
    assert abs(read_text(tmp_path, dot_text, "g.dot", weight="label") - graph).max(axis=None) < 0.01
    with pytest.raises(ga.GraphError, match="Fit or run it first"):
        ga.graph(lingam.DirectLiNGAM())
    with pytest.raises(ga.GraphError, match="several matrices"):
        ga.graph(lingam.MultiGroupDirectLiNGAM().fit([data, data]))


def test_graph_reads_lim_and_parce_lingam():
    import lingam

    a, noise = np.random.default_rng(0).laplace(scale=0.5, size=(2, 300))
    model = lingam.LiM()
    model.fit(np.column_stack([a, 1.5 * a + noise]), np.ones((1, 2)))
    assert get_edge_set(ga.graph(model, nodes=["a", "b"])) == parse_edge_set("a --> b")
    confounder, *noises = np.random.default_rng(0).uniform(-1, 1, (3, 500))
    model = lingam.BottomUpParceLiNGAM().fit(
        np.column_stack([confounder + noise for noise in noises])
    )
    assert get_edge_set(ga.graph(model, nodes=["a", "b"])) == parse_edge_set("a o-o b")


def test_graph_reads_varlingam(series):
    import lingam

    graph = ga.graph(lingam.VARLiNGAM(lags=2).fit(series), nodes=series.columns)
    assert float(abs(graph - ga.read(EXAMPLE_DATA_DIRECTORY / "series_truth.csv")).max()) < 0.15


def test_graph_reads_gcastle(data):
    from castle.algorithms import PC

    named = PC()
    bare = PC()
    named.learn(data.to_numpy(), columns=list(data))
    bare.learn(data.to_numpy())
    for result in (named, named.causal_matrix):
        assert get_edge_set(ga.graph(result, nodes=sorted(data))) == TRUE_EDGES
    for result in (bare, bare.causal_matrix, named.causal_matrix * 1):
        assert get_edge_set(ga.graph(result, nodes=data.columns)) == TRUE_EDGES


def test_graph_reads_pgmpy_graphs(data, tmp_path):
    from pgmpy.base import ADMG, DAG, MAG, PDAG
    from pgmpy.causal_discovery import PC

    dag = DAG([("a", "b"), ("b", "c")])
    assert get_edge_set(ga.graph(dag)) == parse_edge_set("a --> b", "b --> c")
    assert get_edge_set(ga.graph(dag.to_pdag())) == parse_edge_set("a --- b", "b --- c")
    assert get_edge_set(ga.graph(PDAG([("a", "b")], [("b", "c")]))) == parse_edge_set(
        "a --> b", "b --- c"
    )
    mixed = parse_edge_set("b --> a", "b <-> c")
    assert get_edge_set(ga.graph(ADMG([("b", "a")], [("b", "c")]))) == mixed
    assert get_edge_set(ga.graph(MAG([("a", "b", ">", "-"), ("b", "c", ">", ">")]))) == mixed
    with pytest.raises(ga.GraphError, match="kind='pag'"):
        ga.graph(MAG([("a", "b", "-", ">")]))
    latent_dag = DAG([("u", "a"), ("u", "b")], latents={"u"})
    ga.graph(latent_dag).causal.write(tmp_path / "g.dagitty")
    assert DAG.from_dagitty(filename=tmp_path / "g.dagitty").latents == {"u"}
    for graph in (
        ga.graph(latent_dag),
        read_text(tmp_path, latent_dag.to_graphviz().to_string(), "g.dot"),
    ):
        assert get_edge_set(graph) == parse_edge_set("(u) --> a", "(u) --> b")
    assert (
        get_edge_set(ga.graph(PC(ci_test="pearsonr", show_progress=False).fit(data))) == TRUE_EDGES
    )
    assert get_edge_set(read_text(tmp_path, dag.to_dagitty(), "g.txt")) == get_edge_set(
        ga.graph(dag)
    )
    ga.graph(dag).causal.write(tmp_path / "g.dagitty")
    assert set(DAG.from_dagitty(filename=tmp_path / "g.dagitty").edges) == set(dag.edges)


def test_pgmpy_exchanges_dot_lags_and_weights(tmp_path):
    from pgmpy.base import ADMG, DAG
    from pgmpy.models import DynamicBayesianNetwork

    for model in (DAG([("a", "b")]), ADMG([("b", "a")], [("b", "c")])):
        dot_text = nx.nx_agraph.to_agraph(model).to_string()
        assert get_edge_set(read_text(tmp_path, dot_text, "g.dot")) == get_edge_set(ga.graph(model))
    dynamic = DynamicBayesianNetwork([(("a", 0), ("b", 0)), (("a", 0), ("a", 1))])
    links = ga.graph(dynamic).causal.edges()[["cause", "effect", "lag"]]
    assert links.to_numpy().tolist() == [["a", "b", 0], ["a", "a", 1]]
    ga.graph([("a", "b", -1e-5)]).causal.write(tmp_path / "g.dagitty")
    assert DAG.from_dagitty(filename=tmp_path / "g.dagitty").get_cpds("b").beta[1] == -1e-5


def test_read_accepts_pgmpy_bayesian_network_files(tmp_path):
    from pgmpy.models import DiscreteBayesianNetwork
    from pgmpy.readwrite import BIFWriter, NETWriter, XDSLWriter, XMLBIFWriter

    model = DiscreteBayesianNetwork([("z", "x"), ("a", "x"), ("x", "m")])
    model.get_random_cpds(inplace=True)
    for writer in (BIFWriter, NETWriter, XDSLWriter, XMLBIFWriter):
        path = str(tmp_path / writer.__name__)
        writer(model).write(path)
        assert get_edge_set(ga.read(path)) == TRUE_EDGES


def test_graph_reads_tigramite_true_links():
    from tigramite.toymodels import structural_causal_processes as toys

    links, _ = toys.generate_structural_causal_process(N=5, L=6, contemp_fraction=0.4, seed=1)
    actual = ga.graph(links).causal.to_numpy(convention="tigramite")
    np.testing.assert_array_equal(actual, toys.links_to_graph(links))


def test_graph_reads_lpcmci(series):
    from tigramite.data_processing import DataFrame
    from tigramite.independence_tests.parcorr import ParCorr
    from tigramite.lpcmci import LPCMCI

    search = LPCMCI(DataFrame(series.to_numpy()[:, :2], var_names=["A", "B"]), ParCorr())
    for max_lag in (0, 1):
        results = search.run_lpcmci(tau_max=max_lag)
        actual = ga.graph(results).causal.to_numpy(convention="tigramite")
        np.testing.assert_array_equal(actual, results["graph"])
        assert max_lag or "o-o" in actual
    with pytest.raises(ga.GraphError, match="Pass the dict"):
        ga.graph(search)


def test_graph_reads_pcmci_results(series, tmp_path):
    from tigramite.data_processing import DataFrame
    from tigramite.independence_tests.parcorr import ParCorr
    from tigramite.pcmci import PCMCI
    from tigramite.plotting import write_csv

    names = list(series)
    pcmci = PCMCI(DataFrame(series.to_numpy(), var_names=names), ParCorr())
    results = pcmci.run_pcmciplus(tau_max=2, pc_alpha=0.01)
    graph = ga.graph(results, nodes=names)
    parents = pcmci.return_parents_dict(results["graph"], results["val_matrix"], True)
    expected_edges = {(names[i], names[j], -lag) for j in parents for i, lag in parents[j]}
    directed = graph.causal.edges().query("mark == '-->'")
    assert (
        set(zip(directed["cause"], directed["effect"], directed["lag"], strict=True))
        == expected_edges
    )
    write_csv(results["graph"], tmp_path / "links.csv", results["val_matrix"], names)
    assert graph.causal.shd(ga.read(tmp_path / "links.csv")) == 0
    with pytest.raises(ga.GraphError, match="Pass the dict"):
        ga.graph(pcmci)
    np.testing.assert_array_equal(graph.causal.to_numpy(convention="tigramite"), results["graph"])


@pytest.mark.parametrize("max_lag", [0, 1])
def test_class_shd_of_pcmciplus_oracle_is_zero(max_lag):
    from tigramite.data_processing import DataFrame
    from tigramite.independence_tests.oracle_conditional_independence import OracleCI
    from tigramite.pcmci import PCMCI

    links = {0: [], 1: [], 2: [(0, 0), (1, 0)], 3: [], 4: [(3, 0)]}
    search = PCMCI(DataFrame(np.zeros((10, 5))), OracleCI(links))
    results = search.run_pcmciplus(tau_max=max_lag, pc_alpha=0.01)
    assert "o-o" in results["graph"]
    truth = ga.graph(links)
    for estimate in (ga.graph(results), ga.graph(results["graph"], convention="tigramite")):
        assert truth.causal.shd(estimate, on="class") == 0
        assert truth.sel(lag=0).causal.shd(estimate.sel(lag=0), on="class") == 0


def test_graph_reads_camuv():
    import lingam

    confounder, *noises = np.random.default_rng(0).uniform(-1, 1, (3, 500))
    model = lingam.CAMUV()
    model.fit(np.column_stack([confounder + 0.5 * noises[0], confounder**3 + 0.3 * noises[1]]))
    assert np.isnan(model.adjacency_matrix_[0, 1])
    assert get_edge_set(ga.graph(model, nodes=["a", "b"])) == parse_edge_set("a o-o b")


def test_graph_reads_gcastle_weights(data):
    from castle.algorithms import DirectLiNGAM, Notears

    for learner in (DirectLiNGAM(), Notears()):
        learner.learn(data.to_numpy(), columns=list(data))
        weights = ga.graph(learner, values="weight")
        assert list(weights) == list(data)
        np.testing.assert_array_equal(weights, np.asarray(learner.weight_causal_matrix))
        assert weights.loc["a", "x"] < -0.3


def test_graph_reads_statsmodels_var(series):
    from statsmodels.tsa.api import VAR

    results = VAR(series).fit(2)
    with pytest.raises(ga.GraphError, match="convention='statsmodels'"):
        ga.graph(results.coefs, convention="varlingam")
    for graph in (
        ga.graph(results),
        ga.graph(VAR(series.to_numpy()).fit(2), nodes=series.columns),
        ga.graph(results.coefs, nodes=series.columns, convention="statsmodels"),
    ):
        for lag, cause, effect in product([1, 2], series, series):
            expected = results.params.loc[f"L{lag}.{cause}", effect]
            assert graph.sel(lag=lag, cause=cause, effect=effect).item() == pytest.approx(expected)
    assert ga.graph(VAR(series).fit(0)).causal.edges().empty
    with pytest.raises(ga.GraphError, match="VAR is not supported"):
        ga.graph(VAR(series))


def test_graph_reads_gin_and_rlcd():
    from causallearn.search.HiddenCausal.GIN.GIN import GIN_MI
    from causallearn.search.HiddenCausal.RLCD import RLCD

    rng = np.random.default_rng(0)
    first, second = rng.uniform(-1, 1, (2, 2000))
    second += 1.2 * first
    names = ["a", "LDL", "c", "d"]
    noise = rng.uniform(-0.3, 0.3, (2000, 4))
    result = GIN_MI(np.column_stack([second, first, second, first]) + noise)
    graph = ga.graph(result, nodes=names)
    pairs = set(graph.causal.directed_pairs())
    for number, cluster in enumerate(result[1], start=1):
        assert {(f"(L{number})", names[column]) for column in cluster} <= pairs
    assert list(graph) == [*names, "(L1)", "(L2)"]

    values = first[:, None] + noise
    for result in (RLCD(values), RLCD(values, node_names=names)):
        expected_edges = parse_edge_set(*(f"(L1) --> {name}" for name in names))
        assert get_edge_set(ga.graph(result, nodes=names)) == expected_edges
