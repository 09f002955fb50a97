"""Structural intervention (SID) and adjustment identification (AID) distances.

They are compared with gadjid, with linear regression, and with an enumeration of DAGs.
"""

import itertools

import gadjid
import numpy as np
import pytest

import graph_accessor as ga
from tests.algorithms.brute_force import list_consistent_extensions
from tests.graphs import read_published_network, sample_dag, sample_dag_adjacency, to_labeled_frame

AID_KINDS = ("parent", "ancestor", "oset")
AID_METRICS = [f"{kind}_aid" for kind in AID_KINDS]


def to_gadjid_matrix(graph):
    """Encode a directed edge as 1, and an undirected edge as 2 in both entries."""
    has_arc = np.asarray(graph) != 0
    return np.ascontiguousarray(has_arc + (has_arc & has_arc.T).astype(np.int8), np.int8)


def compute_with_gadjid(metric, truth, estimate):
    """Return the number of wrong pairs according to gadjid's function named `metric`."""
    _, mistake_count = getattr(gadjid, metric)(
        to_gadjid_matrix(truth), to_gadjid_matrix(estimate), "from row to column"
    )
    return mistake_count


@pytest.mark.parametrize("node_count", [2, 3, 5, 8, 9, 17, 40])
@pytest.mark.parametrize("is_truth_cpdag", [False, True])
@pytest.mark.parametrize("is_estimate_cpdag", [False, True])
def test_sid_and_aid_match_gadjid(node_count, is_truth_cpdag, is_estimate_cpdag):
    rng = np.random.default_rng([node_count, is_truth_cpdag, is_estimate_cpdag])
    truths = []
    estimates = []
    for density in np.linspace(0.03, 1, 120 if node_count < 20 else 20) ** 2:
        order = rng.permutation(node_count)
        truth = sample_dag_adjacency(rng, node_count, density, order)
        same_order_dag = sample_dag_adjacency(rng, node_count, density, order)
        perturbed_truth = np.where(rng.random(truth.shape) < 0.15, same_order_dag, truth)
        truths.append(to_labeled_frame(truth))
        if rng.random() < 0.5:
            estimates.append(to_labeled_frame(perturbed_truth))
        else:
            estimates.append(sample_dag(rng, node_count, rng.random()))
    truth_stack = ga.stack(truths)
    estimate_stack = ga.stack(estimates)
    if is_truth_cpdag:
        truth_stack = truth_stack.causal.cpdag()
    if is_estimate_cpdag:
        estimate_stack = estimate_stack.causal.cpdag()
    metrics = AID_METRICS if is_truth_cpdag or is_estimate_cpdag else [*AID_METRICS, "sid"]
    result = truth_stack.causal.evaluate(estimate_stack, metrics)
    for metric in metrics:
        expected = [
            compute_with_gadjid(metric, truth, estimate)
            for truth, estimate in zip(truth_stack.values, estimate_stack.values, strict=True)
        ]
        assert result[metric].values.tolist() == expected, metric


@pytest.mark.parametrize("node_count", [7, 8, 20, 70])
def test_sid_and_aid_match_gadjid_when_estimates_share_truth(node_count):
    rng = np.random.default_rng(node_count)
    true_dag = sample_dag(rng, node_count, 3 / node_count)
    dags = [sample_dag(rng, node_count, 3 / node_count) for _ in range(18)]
    actual = true_dag.causal.sid(ga.stack(dags)).values.tolist()
    assert actual == [compute_with_gadjid("sid", true_dag, dag) for dag in dags]
    estimates = dags[:5] + [dag.causal.cpdag() for dag in dags[5:10]]
    for truth, kind in itertools.product((true_dag, true_dag.causal.cpdag()), AID_KINDS):
        actual = truth.causal.aid(ga.stack(estimates), kind=kind).values.tolist()
        expected = [compute_with_gadjid(f"{kind}_aid", truth, estimate) for estimate in estimates]
        assert actual == expected


@pytest.mark.parametrize("name", ["alarm", "hepar2", "pathfinder", "andes", "pigs", "diabetes"])
def test_aid_matches_gadjid_on_published_networks(name):
    rng = np.random.default_rng(0)
    truth = read_published_network(name)
    subgraph = truth * (rng.random(truth.shape) < 0.9)
    permuted_nodes = truth.index[rng.permutation(len(truth))]
    relabeled = truth.set_axis(permuted_nodes).set_axis(permuted_nodes, axis=1)
    estimates = (subgraph, subgraph.causal.cpdag(), relabeled.loc[truth.index, truth.index])
    metrics = AID_METRICS if len(truth) < 300 else ["parent_aid", "ancestor_aid"]
    for estimate, metric in itertools.product(estimates, metrics):
        expected = compute_with_gadjid(metric, truth, estimate)
        assert truth.causal.evaluate(estimate, metric)[metric] == expected


def test_sid_pairs_are_those_with_biased_regression():
    """In a linear model, adjusting for the estimated parents is biased exactly on wrong pairs."""
    rng = np.random.default_rng(0)
    for _ in range(20):
        truth = sample_dag(rng, 6)
        estimate = sample_dag(rng, 6)
        weights = truth.to_numpy() * rng.uniform(0.5, 2, (6, 6))
        total_effects = np.linalg.inv(np.eye(6) - weights)
        covariance = total_effects.T @ total_effects
        is_biased = np.zeros((6, 6), bool)
        for treatment in range(6):
            regressors = [treatment, *np.flatnonzero(estimate.to_numpy()[:, treatment])]
            coefficients = np.linalg.solve(
                covariance[np.ix_(regressors, regressors)], covariance[regressors]
            )
            is_biased[treatment] = abs(coefficients[0] - total_effects[treatment]) > 1e-8
        is_wrong = truth.causal.sid(estimate.iloc[::-1], pairs=True)
        assert is_wrong.equals(to_labeled_frame(is_biased))
        assert truth.causal.sid(estimate, normalize=True) == is_biased.sum() / 30


def test_sid_bounds_match_enumeration_of_dags():
    rng = np.random.default_rng(0)
    unequal_bounds_count = 0
    for trial in range(150):
        node_count = rng.integers(3, 7)
        truth = sample_dag(rng, node_count, rng.random())
        dag = sample_dag(rng, node_count, rng.random() * 0.8)
        # A CPDAG, or a DAG with some edges made undirected, which may have no consistent extension.
        estimate = dag.causal.cpdag() if trial % 2 else dag | dag.T * (rng.random(dag.shape) < 0.6)
        extensions = list_consistent_extensions(estimate.to_numpy())
        sids = [compute_with_gadjid("sid", truth, extension) for extension in extensions]
        if sids:
            assert truth.causal.sid_bounds(estimate) == (min(sids), max(sids))
            unequal_bounds_count += min(sids) < max(sids)
        else:
            with pytest.raises(ga.GraphError, match="has no consistent extension"):
                truth.causal.sid_bounds(estimate)
    assert unequal_bounds_count > 60


def test_sid_bounds_raises_when_clique_is_too_large():
    complete_skeleton = ga.random_dag(30, 435).causal.skeleton()
    with pytest.raises(ga.GraphError, match="limit of 1,000,000 steps"):
        ga.random_dag(30, 40).causal.sid_bounds(complete_skeleton)


def test_sid_and_aid_handle_chain_of_5000_nodes():
    node_count = 5000
    pair_count = node_count * (node_count - 1)
    chain = to_labeled_frame(np.eye(node_count, k=1, dtype=np.int8))
    assert chain.causal.sid(chain.T) == pair_count
    assert chain.causal.topological_order() == list(chain.index)
    assert len(chain.causal.ancestors("n4999")) == node_count - 1
    assert chain.causal.aid(chain.causal.cpdag(), kind="ancestor") == pair_count
    assert chain.causal.sid_bounds(chain.causal.skeleton()) == (0, pair_count)


def test_sid_matches_gadjid_when_path_has_many_colliders():
    node_count = 200
    truth = np.zeros((node_count, node_count), np.int8)
    for collider in range(1, node_count - 1, 2):
        truth[[collider - 1, collider + 1], collider] = 1
    # Adjusting for the estimated parents of node 0 conditions on every collider.
    estimate = np.zeros_like(truth)
    estimate[1::2, 0] = 1
    assert to_labeled_frame(truth).causal.sid(to_labeled_frame(estimate)) == compute_with_gadjid(
        "sid", truth, estimate
    )
