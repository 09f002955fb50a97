"""Result objects of other libraries."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import graph_accessor as ga
from tests.io.helpers import create_test_double, get_edge_set, list_edge_tuples, parse_edge_set


def test_graph_reads_tigramite_true_links():
    # The link with the coefficient 0 is not an edge.
    full_links = {
        0: [((0, -1), 0.5, abs), ((1, -1), 0.0, abs)],
        1: [((0, -2), -0.3, abs), ((0, 0), 2, abs)],
    }
    short_links = {0: [(0, -1)], 1: [(0, -2), (0, 0)]}
    for true_links in (full_links, short_links):
        actual = list_edge_tuples(ga.graph(true_links, nodes=["a", "b"]))
        assert actual == [("a", "a", 1), ("a", "b", 0), ("a", "b", 2)]
    assert float(ga.graph(full_links, values="weight")[0, 1, 2]) == -0.3
    assert ga.graph(full_links).causal.shd(short_links) == 0


@pytest.mark.parametrize("class_name", ["PCMCI", "LPCMCI"])
def test_graph_rejects_tigramite_search_object(class_name):
    results = {"graph": np.array([[[""], ["-->"]], [["<--"], [""]]]), "val_matrix": None}
    search = create_test_double(f"tigramite.pcmci.{class_name}", results=results, **results)
    with pytest.raises(ga.GraphError, match="Pass the dict that its run method returns"):
        ga.graph(search)
    assert list_edge_tuples(ga.graph(results, nodes=["a", "b"])) == [("a", "b", 0)]


@pytest.mark.parametrize(
    ("class_name", "mark"), [("CAMUV", "o-o"), ("MultiGroupCAMUV", "o-o"), ("RCD", "<->")]
)
def test_graph_reads_lingam_nan_by_class(class_name, mark):
    adjacency = np.array([[0, 0, 0], [1, 0, np.nan], [0, np.nan, 0]])
    model = create_test_double(f"lingam.{class_name}", adjacency_matrix_=adjacency)
    actual = get_edge_set(ga.graph(model, nodes=list("abc")))
    assert actual == parse_edge_set("a --> b", f"b {mark} c")


def test_graph_returns_gcastle_weights_when_values_is_weight():
    adjacency = np.array([[0, 1], [0, 0]])
    for weights in ([[0, -1.0], [0, 0]], [[0, 0.8], [0.01, 0]]):
        learner = create_test_double(
            "castle.algorithms.gradient.notears.torch.golem.GOLEM",
            causal_matrix=adjacency,
            weight_causal_matrix=np.array(weights),
        )
        np.testing.assert_array_equal(ga.graph(learner, values="weight"), weights)
        np.testing.assert_array_equal(ga.graph(learner), adjacency)
    unweighted_learner = create_test_double("castle.algorithms.pc.PC", causal_matrix=adjacency)
    np.testing.assert_array_equal(ga.graph(unweighted_learner, values="weight"), adjacency)


# The axes are (lag - 1, effect, cause).
VAR_COEFFICIENTS = np.array([[[0.5, 0], [0, 0]], [[0, 0], [-0.3, 0]]])
VAR_EDGES = [("a", "a", 1, 0.5), ("a", "b", 2, -0.3)]


def create_var_results(names, coefficients=VAR_COEFFICIENTS):
    return create_test_double(
        "statsmodels.tsa.vector_ar.var_model.VARResultsWrapper",
        coefs=coefficients,
        k_ar=len(coefficients),
        neqs=2,
        names=names,
    )


def list_weighted_links(graph):
    table = graph.causal.edges()[["cause", "effect", "lag", "weight"]]
    return sorted(table.itertuples(index=False, name=None))


def test_graph_reads_var_results_from_lag_1():
    for names, nodes in [(["a", "b"], None), (["a", "b"], ["b", "a"]), (["y1", "y2"], ["a", "b"])]:
        assert list_weighted_links(ga.graph(create_var_results(names), nodes=nodes)) == VAR_EDGES
    assert ga.graph(create_var_results(["a", "b"], VAR_COEFFICIENTS[:0])).causal.edges().empty
    with pytest.raises(ga.GraphError, match="VECMResults is not supported"):
        ga.graph(create_test_double("statsmodels.tsa.vector_ar.vecm.VECMResults"))


def test_graph_rejects_var_coefficients_as_varlingam():
    with pytest.raises(ga.GraphError, match="use convention='statsmodels'"):
        ga.graph(VAR_COEFFICIENTS, convention="varlingam")
    graph = ga.graph(VAR_COEFFICIENTS, nodes=["a", "b"], convention="statsmodels")
    assert list_weighted_links(graph) == VAR_EDGES
    np.testing.assert_array_equal(graph.causal.to_numpy(convention="statsmodels"), VAR_COEFFICIENTS)
    with pytest.raises(ga.GraphError, match=r"pass array\[None\]"):
        ga.graph(VAR_COEFFICIENTS[0], convention="statsmodels")
    first_lag = ga.graph(VAR_COEFFICIENTS[0][None], nodes=["a", "b"], convention="statsmodels")
    assert list_weighted_links(first_lag) == VAR_EDGES[:1]
    with pytest.raises(ga.GraphError, match="edges at lag 0"):
        ga.graph([("a", "b")]).causal.to_numpy(convention="statsmodels")


def create_causal_learn_node(name):
    node_type = SimpleNamespace(name="LATENT" if name.startswith("L") else "MEASURED")
    return SimpleNamespace(get_name=lambda: name, get_node_type=lambda: node_type)


def create_causal_learn_graph(names, edges):
    """Return a test double of a `GeneralGraph`, in which names that start with L are latent."""
    adjacency = np.zeros((len(names), len(names)), int)
    for cause, effect in edges:
        adjacency[names.index(cause), names.index(effect)] = -1
        adjacency[names.index(effect), names.index(cause)] = 1
    nodes = list(map(create_causal_learn_node, names))
    return create_test_double(
        "causallearn.graph.GeneralGraph.GeneralGraph",
        graph=adjacency,
        get_nodes=lambda: nodes,
        get_node_names=lambda: names,
        is_pag=lambda: False,
    )


def test_graph_labels_gin_result_by_column_number():
    result = (create_causal_learn_graph(["X2", "L1", "X3", "X1"], [("L1", "X3"), ("L1", "X1")]), [])
    for nodes in (["a", "b", "c"], ["X1", "X2", "X3"]):
        graph = ga.graph(result, nodes=nodes)
        assert list(graph) == [*nodes, "(L1)"]
        assert get_edge_set(graph) == parse_edge_set(f"(L1) --> {nodes[0]}", f"(L1) --> {nodes[2]}")
    with pytest.raises(ga.GraphError, match="3 observed nodes"):
        ga.graph(result, nodes=["a", "b"])
    with pytest.raises(ga.GraphError, match="placeholders or the real names"):
        ga.graph(result, nodes=["X2", "X3", "X1"])


def test_resample_requires_projection_of_result_with_latent_nodes():
    result = create_causal_learn_graph(["L1", "X2", "X1"], [("L1", "X2"), ("L1", "X1")])
    data = pd.DataFrame(np.eye(4, 2), columns=["a", "b"])
    with pytest.raises(ga.GraphError, match="Return its projection"):
        ga.resample(data, lambda _: result, runs=2, n_jobs=1)
    projection = ga.graph(result, nodes=data.columns).causal.project()
    runs = ga.resample(data, lambda _: projection, runs=2, n_jobs=1)
    assert get_edge_set(runs.sel(run=0)) == parse_edge_set("a <-> b")


def test_graph_keeps_rlcd_columns_observed_when_their_name_starts_with_l():
    edges = [("L1", "LDL"), ("L1", "age")]
    result = create_test_double(
        "causallearn.graph.GraphClass.CausalGraph",
        G=create_causal_learn_graph(["LDL", "age", "L1"], edges),
        stage1_cg=SimpleNamespace(G=create_causal_learn_graph(["LDL", "age"], [])),
    )
    for nodes in (None, ["age", "LDL"]):
        actual = get_edge_set(ga.graph(result, nodes=nodes))
        assert actual == parse_edge_set("(L1) --> LDL", "(L1) --> age")
    with pytest.raises(ga.GraphError, match=r"\(LDL\)"):
        ga.graph(result.G, nodes=["age", "LDL"])


# A collider at c, and the unoriented edge d - e.
COLLIDER_DAG = "dag { a -> c <- b; d -> e }"
PCMCI_EDGES = [("a", "c", "-->"), ("b", "c", "-->"), ("d", "e", "o-o")]


def create_tigramite_results(edges, max_lag=0, **other_items):
    marks = ga.graph(edges, nodes=list("abcde")).causal.to_numpy(convention="tigramite")
    lagged_marks = np.full((5, 5, max_lag), "")
    return {"graph": np.dstack([marks, lagged_marks]), "val_matrix": None, **other_items}


@pytest.mark.parametrize("max_lag", [0, 2])
def test_class_shd_of_pcmciplus_oracle_is_zero(max_lag):
    truth = ga.graph(COLLIDER_DAG)
    results = create_tigramite_results(PCMCI_EDGES, max_lag, ambiguous_triples=[])
    from_dict = ga.graph(results, nodes=list("abcde"))
    from_array = ga.graph(results["graph"], nodes=list("abcde"), convention="tigramite")
    for estimate in (from_dict, from_array):
        assert truth.causal.shd(estimate.sel(lag=0), on="class") == 0
        assert truth.causal.shd(estimate.sel(lag=[0]), on="class") == 0
        assert estimate.sel(lag=0).causal.shd(truth, on="class") == 0


def test_graph_reads_circles_without_lags_as_undirected_only_for_pcmci():
    truth = ga.graph(COLLIDER_DAG)
    results = create_tigramite_results(PCMCI_EDGES, conf_matrix=None)
    cpdag = ga.graph(results, nodes=list("abcde"))
    assert get_edge_set(cpdag) == parse_edge_set("a --> c", "b --> c", "d --- e")
    lpcmci_edges = [("a", "c", "o->"), ("b", "c", "o->"), ("d", "e", "o-o")]
    pag = ga.graph(create_tigramite_results(lpcmci_edges), nodes=list("abcde"))
    assert get_edge_set(pag) == parse_edge_set("a o-> c", "b o-> c", "d o-o e")
    assert truth.causal.shd(pag, on="class") == 0
    # As a PAG, a --> c differs from the a o-> c of the truth's class. As a CPDAG it would not.
    overconfident_edges = [("a", "c", "-->"), *lpcmci_edges[1:]]
    overconfident = ga.graph(create_tigramite_results(overconfident_edges), nodes=list("abcde"))
    assert truth.causal.shd(overconfident, on="class") == 1
