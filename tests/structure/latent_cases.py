"""Reference cases with latent nodes, and oracles from networkx and from a linear model."""

import json
from itertools import chain, combinations

import networkx as nx
import numpy as np
import pandas as pd

import graph_accessor as ga
from tests.graphs import reverse_mark, sample_dag
from tests.support import DATA_DIRECTORY

# In a sampled DAG, this many latent nodes have arbitrary edges.
MAX_UNCONSTRAINED_LATENT_NODES = 3


def load_reference_cases(name):
    """Return the reference cases of the file `<name>_cases.jsonl`, each as a dict."""
    lines = (
        (DATA_DIRECTORY / "latent" / f"{name}_cases.jsonl").read_text(encoding="utf-8").splitlines()
    )
    return [json.loads(line) for line in lines]


def build_case_graph(edges, nodes, hidden=(), form="matrix"):
    """Build a "matrix" or a "table" from (cause, mark, effect) `edges`, and hide some nodes."""
    rows = [(cause, effect, mark) for cause, mark, effect in edges]
    if form == "table":
        node_rows = [(node, None, None) for node in nodes]
        graph = pd.DataFrame([*rows, *node_rows], columns=["cause", "effect", "mark"])
    else:
        graph = ga.graph(rows, nodes=nodes)
    return graph.causal.hide(list(hidden))


def to_edge_set(edges):
    """Convert a graph, or (cause, mark, effect) triples, to a set of triples, lower label first."""
    if hasattr(edges, "causal"):
        edges = edges.causal.edges()[["cause", "mark", "effect"]].to_numpy()
    return {
        (source, mark, target) if source < target else (target, reverse_mark(mark), source)
        for source, mark, target in edges
    }


def iter_subsets(items):
    """Return an iterator over all subsets of `items` as tuples, smallest first."""
    items = list(items)
    return chain.from_iterable(combinations(items, size) for size in range(len(items) + 1))


def sample_latent_dag(rng, observed_count, latent_count, density=0.4):
    """Sample a DAG whose last `latent_count` nodes are latent."""
    node_count = observed_count + latent_count
    dag = sample_dag(rng, node_count, density)
    # The other latent nodes each confound two observed ones, which creates long chains of <->.
    for node in range(observed_count + MAX_UNCONSTRAINED_LATENT_NODES, node_count):
        dag.iloc[node, :] = 0
        dag.iloc[:, node] = 0
        dag.iloc[node, rng.permutation(observed_count)[:2]] = 1
    return dag.causal.hide(list(dag.index[observed_count:]))


def list_observed_nodes(graph):
    """Return the labels that are not in parentheses."""
    return [node for node in graph.index if not node.startswith("(")]


def to_digraph(dag):
    return nx.from_pandas_adjacency(dag.astype(int), nx.DiGraph)


def is_d_separated(network, a, b, given):
    return nx.is_d_separator(network, set(a), set(b), set(given))


def _build_linear_model(dag):
    """Return fixed random weights for `dag`, and the covariance matrix under unit noise."""
    weights = dag.to_numpy(float) * np.random.default_rng(0).uniform(0.5, 1.5, dag.shape)
    total_effects = np.linalg.inv(np.eye(len(dag)) - weights)
    return weights, total_effects.T @ total_effects


def compute_population_regression(dag, treatments, outcome, given):
    """Regress `outcome` on `treatments` and `given` in the population of a linear model.

    Return the coefficients of the treatments, and their asymptotic variances.
    """
    _, covariance = _build_linear_model(dag)
    predictors = dag.index.get_indexer([*treatments, *given])
    response = dag.index.get_loc(outcome)
    precision = np.linalg.inv(covariance[np.ix_(predictors, predictors)])
    slopes = precision @ covariance[predictors, response]
    residual_variance = covariance[response, response] - slopes @ covariance[predictors, response]
    return slopes[: len(treatments)], residual_variance * np.diag(precision)[: len(treatments)]


def is_adjustment_unbiased(dag, treatment, outcome, given):
    """Return whether the regression adjusted for `given` yields the total effect."""
    weights, _ = _build_linear_model(dag)
    total_effects = np.linalg.inv(np.eye(len(dag)) - weights)
    expected = total_effects[dag.index.get_loc(treatment), dag.index.get_loc(outcome)]
    [slope], _ = compute_population_regression(dag, [treatment], outcome, given)
    return abs(slope - expected) < 1e-9
