"""PAGs and separation, beside causal-learn, sep-distances and networkx."""

from functools import partial

import networkx as nx
import numpy as np
import pandas as pd

import graph_accessor as ga
from tests.benchmarks.timing import compare_timings
from tests.graphs import EXAMPLE_DATA_DIRECTORY


def build_latent_dag(node_count, latent_count, seed=0):
    dag = ga.random_dag(node_count, 2 * node_count, seed=seed)
    return dag.causal.hide(dag.index[:latent_count])


def prepare_causal_learn_pag(dag):
    from causallearn.graph.Dag import Dag
    from causallearn.graph.GraphNode import GraphNode
    from causallearn.utils.DAG2PAG import dag2pag

    nodes = {name: GraphNode(name) for name in dag.index}
    graph = Dag(list(nodes.values()))
    for a, b in dag.causal.directed_pairs():
        graph.add_directed_edge(nodes[a], nodes[b])
    return partial(dag2pag, graph, [node for name, node in nodes.items() if name[0] == "("])


def measure_pags():
    for seed in range(3):
        dag = build_latent_dag(15, 2, seed)
        compare_timings(
            f"pag, 15 nodes, 2 hidden, seed {seed}",
            dag.causal.pag,
            prepare_causal_learn_pag(dag),
            target=1000,
        )
    for node_count in (250, 500, 1000, 2000, 4000):
        compare_timings(
            f"pag, {node_count:,} nodes, a tenth hidden",
            build_latent_dag(node_count, node_count // 10).causal.pag,
        )
    truth = build_latent_dag(22, 2)
    estimates = [build_latent_dag(22, 2, seed).causal.pag() for seed in range(1000)]
    shd = partial(truth.causal.shd, on="class")
    subject = partial(shd, ga.stack(estimates))
    compare_timings(
        "class_shd, 1,000 PAGs, beside a loop",
        subject,
        lambda: list(map(shd, estimates)),
        target=10,
    )


def measure_distances():
    from sep_distances import metrics, mixed_graph

    dags = ga.random_dag(100, 200), ga.random_dag(100, 200, seed=1)
    peer_graphs = [
        mixed_graph.LabelledMixedGraph(set(dag.index), dict.fromkeys(dag.causal.directed_pairs()))
        for dag in dags
    ]
    for kind, name, target in (("parent", "parent", 300), ("zl", "ZL", 100)):
        subject = partial(dags[0].causal.separation_distance, dags[1], kind=kind, symmetric=False)
        peer = partial(metrics.SD_DAGs, *peer_graphs, type=name, normalized=False)
        compare_timings(f"separation_distance, 100 nodes, {name}", subject, peer, target=target)


def measure_queries():
    dag = ga.random_dag(100, 200)
    rng = np.random.default_rng(0)
    node_lists = (rng.permutation(dag.index)[: 2 + rng.integers(6)].tolist() for _ in range(10_000))
    rows = [(a, b, given) for a, b, *given in node_lists]
    table = pd.DataFrame(rows, columns=["a", "b", "given"])
    graph = dag.causal.to_networkx()

    def query_networkx():
        return [nx.is_d_separator(graph, a, b, set(given)) for a, b, given in rows]

    assert dag.causal.is_separated(table).tolist() == query_networkx()
    compare_timings(
        "is_separated, 10,000 queries",
        partial(dag.causal.is_separated, table),
        query_networkx,
        target=80,
    )
    compare_timings(
        "implications, ALARM", ga.read(EXAMPLE_DATA_DIRECTORY / "alarm.csv").causal.implications
    )


def main():
    measure_pags()
    measure_distances()
    measure_queries()
