"""FCI with a d-separation oracle is at class distance 0 exactly when its PAG is correct."""

import networkx as nx
import numpy as np

import graph_accessor as ga
from tests.structure.latent_cases import build_case_graph, load_reference_cases, to_edge_set


def test_class_shd_is_zero_when_oracle_fci_is_correct():
    from causallearn.search.ConstraintBased.FCI import fci

    correct_count = 0
    for case in load_reference_cases("latent")[:60]:
        observed_nodes = [node for node in case["nodes"] if node not in case["hidden"]]
        index_by_node = {node: i for i, node in enumerate([*observed_nodes, *case["hidden"]])}
        oracle = nx.DiGraph([(index_by_node[a], index_by_node[b]) for a, _, b in case["edges"]])
        oracle.add_nodes_from(index_by_node.values())
        data = np.random.default_rng(0).random((50, len(observed_nodes)))
        result = fci(data, "d_separation", true_dag=oracle, show_progress=False)[0]
        estimate = ga.graph(result, nodes=observed_nodes)
        truth = build_case_graph(case["edges"], case["nodes"], case["hidden"])
        is_correct = to_edge_set(estimate) == to_edge_set(case["pag"])
        assert (truth.causal.shd(estimate, on="class") == 0) == is_correct
        correct_count += is_correct
    assert correct_count > 30
