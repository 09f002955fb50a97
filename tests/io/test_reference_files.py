"""Files that other tools wrote, against the edges that those tools list."""

import json
import re
from collections import Counter

import numpy as np
import pandas as pd
import pytest

import graph_accessor as ga
from tests.graphs import EXAMPLE_DATA_DIRECTORY
from tests.io.helpers import assert_graphs_equal, canonicalize_edge, get_edge_set
from tests.support import DATA_DIRECTORY, get_shared_path

MARK_BY_SYMBOL = {"->": "-->", "--": "---", "@->": "o->", "@-@": "o-o"}
CONVENTION_BY_FILE_NAME = {
    "causallearn_pc": "causal-learn",
    "causallearn_ges": "causal-learn",
    "causallearn_fci": "causal-learn",
    "lingam_directlingam": "lingam",
    "lingam_rcd": "lingam",
    "gcastle_notears": "gcastle",
    "pgmpy_hillclimb": "row-to-column",
    "cadimulc_mlclingam": "cadimulc",
    "bnlearn_hc": "bnlearn",
    "pcalg_amat_cpdag": "pcalg-cpdag",
    "pcalg_amat_pag": "pcalg-pag",
}


def parse_listed_edges(path):
    """Return the canonical edges in a tool's printed output, parsed without the package."""
    edges = set()
    for line in path.read_text().splitlines():
        if pair := re.search(r"""["'](\w+)["'],? +["'](\w+)["']""", line):
            edges.add(canonicalize_edge(pair[1], "-->", pair[2]))
        elif edge := re.match(r"(\w+) ([-<>o@]{2,3}) (\w+)", line):
            mark = "<->" if "dir=both" in line else MARK_BY_SYMBOL.get(edge[2], edge[2])
            edges.add(canonicalize_edge(edge[1], mark, edge[3]))
    assert edges
    return edges


@pytest.mark.parametrize(("name", "convention"), CONVENTION_BY_FILE_NAME.items())
def test_native_matrix_matches_listed_edges_and_round_trips(name, convention):
    path = DATA_DIRECTORY / f"native/{name}.csv"
    graph = ga.read(path, convention=convention)
    raw_matrix = pd.read_csv(path, index_col=0)
    assert get_edge_set(graph) == parse_listed_edges(DATA_DIRECTORY / f"native/{name}.edges.txt")
    assert_graphs_equal(
        ga.graph(raw_matrix.to_numpy(), nodes=raw_matrix.columns, convention=convention), graph
    )
    np.testing.assert_array_equal(graph.causal.to_numpy(convention=convention), raw_matrix)


@pytest.mark.parametrize(
    ("name", "edge_list_name"),
    [
        ("bnlearn_hc.dot", "bnlearn_hc"),
        ("bnlearn_hc.modelstring.txt", "bnlearn_hc"),
        ("bnlearn_hc.write_table.txt", "bnlearn_hc"),
        ("causallearn_pc.str.txt", "causallearn_pc"),
        ("causallearn_fci.properties.txt", "causallearn_fci"),
        ("pcalg_amat_pag.edges.txt", "causallearn_fci"),
        ("pcalg_amat_cpdag.edges.txt", "causallearn_ges"),
    ],
)
def test_native_file_matches_listed_edges(name, edge_list_name):
    graph = ga.read(DATA_DIRECTORY / f"native/{name}")
    assert get_edge_set(graph) == parse_listed_edges(
        DATA_DIRECTORY / f"native/{edge_list_name}.edges.txt"
    )


def test_read_returns_same_sachs_truth_from_three_formats():
    truth = ga.read(EXAMPLE_DATA_DIRECTORY / "sachs_truth.csv")
    assert_graphs_equal(ga.read(get_shared_path("sachs/sachs.2005.ground.truth.graph.txt")), truth)
    assert_graphs_equal(ga.read(DATA_DIRECTORY / "native/networkx_sachs_truth.graphml"), truth)


def test_third_party_files_match_expected_counts():
    rows = pd.read_csv(get_shared_path("wild/expected.csv"), keep_default_na=False)
    assert len(rows) == 18
    for row in rows.itertuples():
        columns = {"ignore": "label"} if "temporal" in row.file else None
        graph = ga.read(get_shared_path(f"wild/{row.file}"), columns=columns)
        edges = graph.causal.edges()
        mark_counts = Counter(edges["mark"])
        # The expected counts treat a feedback pair as two directed edges.
        two_cycle_count = mark_counts.pop("<=>", 0)
        mark_counts += Counter({"-->": 2 * two_cycle_count})
        items = (item.split(":") for item in row.edge_types.split())
        expected_counts = {
            MARK_BY_SYMBOL.get(symbol, symbol): int(count) for symbol, count in items
        }
        assert mark_counts == expected_counts, row.file
        assert len(graph) == row.nodes, row.file
        assert mark_counts.total() == row.edges, row.file
        assert len(graph) - len({*edges["cause"], *edges["effect"]}) == row.isolated, row.file
        assert two_cycle_count == row.two_cycles, row.file
        assert bool(graph.causal.find_cycle()) == row.directed_cycle, row.file


@pytest.mark.parametrize("name", ["m_bias", "schipf", "shrier"])
def test_dagitty_example_matches_listed_edges(name):
    graph = ga.read(get_shared_path(f"wild/dagitty/{name}.txt"))
    assert get_edge_set(graph) == parse_listed_edges(
        get_shared_path(f"wild/dagitty/{name}.edges.txt")
    )


def test_benchmark_networks_match_expected_counts():
    rows = pd.read_csv(get_shared_path("benchmarks/counts.csv"))
    assert len(rows) == 21
    for row in rows.itertuples():
        path = get_shared_path(f"benchmarks/{row.network}.edges.csv")
        nodes = pd.read_csv(get_shared_path(f"benchmarks/{row.network}.nodes.csv"), dtype=str)[
            "node"
        ]
        graph = ga.read(path, nodes=nodes)
        assert (len(graph), graph.to_numpy().sum()) == (row.nodes, row.edges)
        assert len(graph) - len(ga.read(path)) == row.isolated


@pytest.mark.parametrize("name", ["asia", "child"])
def test_bif_file_matches_published_edges(name):
    published_graph = ga.read(get_shared_path(f"benchmarks/{name}.edges.csv"))
    assert_graphs_equal(ga.read(get_shared_path(f"benchmarks/{name}.bif")), published_graph)


def get_lagged_edge_set(graph):
    return {(row.cause, row.effect, row.lag, row.mark) for row in graph.causal.edges().itertuples()}


def test_tigramite_outputs_match_printed_links():
    printed_links = set()
    for line in (
        (DATA_DIRECTORY / "timeseries/tigramite_pcmciplus.links.txt").read_text().splitlines()
    ):
        if heading := re.search(r"Variable (\w)", line):
            effect = heading[1]
        elif link := re.search(r"\((\w) +-?(\d)\)", line):
            is_unoriented = "unoriented" in line
            endpoints = sorted((link[1], effect)) if is_unoriented else (link[1], effect)
            printed_links.add((*endpoints, int(link[2]), "o-o" if is_unoriented else "-->"))
    results = json.loads((DATA_DIRECTORY / "timeseries/tigramite_pcmciplus.json").read_text())
    from_csv = ga.read(DATA_DIRECTORY / "timeseries/tigramite_pcmciplus.write_csv.csv")
    from_array = ga.graph(results["graph"], nodes=list("ABCDE"), convention="tigramite")
    truth = ga.read(DATA_DIRECTORY / "timeseries/truth.csv")
    for graph in (ga.graph(results, nodes=list("ABCDE")), from_csv, from_array):
        assert get_lagged_edge_set(graph) == printed_links
        # Five true directed links, B -> C at lag 2 for A -> C, and D o-o E for D -> E.
        assert truth.causal.precision(graph) == pytest.approx(5 / 6)
        assert truth.causal.recall(graph) == pytest.approx(5 / 7)
        assert truth.causal.shd(graph) == 3
    np.testing.assert_array_equal(
        from_array.causal.to_numpy(convention="tigramite"), results["graph"]
    )
    weights = ga.read(
        DATA_DIRECTORY / "timeseries/tigramite_pcmciplus.write_csv.csv", values="weight"
    )
    np.testing.assert_allclose(ga.graph(results, values="weight"), weights, atol=1e-4)


def test_varlingam_result_recovers_true_links_and_weights():
    results = json.loads((DATA_DIRECTORY / "timeseries/lingam_varlingam.json").read_text())
    adjacency = results["adjacency_matrices_"]
    graph = ga.graph(adjacency, nodes=results["var_names"], convention="varlingam")
    truth = ga.read(DATA_DIRECTORY / "timeseries/truth.csv")
    assert (truth.causal.recall(graph), truth.causal.precision(graph)) == (1, 7 / 8)
    assert float(abs(graph - truth).max()) < 0.15
    np.testing.assert_array_equal(graph.causal.to_numpy(convention="varlingam"), adjacency)
