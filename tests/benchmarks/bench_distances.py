"""SID and the AIDs, beside gadjid on prepared int8 arrays with its default threads."""

from functools import partial
from itertools import pairwise

import gadjid
import numpy as np

import graph_accessor as ga
from tests.benchmarks.inputs import (
    ROW_TO_COLUMN,
    align_for_gadjid,
    build_dag_stack,
    perturb_dag,
    to_gadjid_array,
)
from tests.benchmarks.timing import compare_timings, measure_peak_bytes
from tests.graphs import EXAMPLE_DATA_DIRECTORY


def compare_with_gadjid(label, name, truth, estimate, target):
    peer = partial(
        getattr(gadjid, name), to_gadjid_array(truth), to_gadjid_array(estimate), ROW_TO_COLUMN
    )
    kind = name.removesuffix("_aid")

    def compute_distance():
        if name == "sid":
            return truth.causal.sid(estimate)
        return truth.causal.aid(estimate, kind=kind)

    compare_timings(f"{name}, {label}", compute_distance, peer, target=target)


def build_dag_pair(node_count, edges):
    return ga.random_dag(node_count, edges), ga.random_dag(node_count, edges, seed=1)


def measure_large_graphs():
    truth, estimate = build_dag_pair(1000, 10_000)
    compare_with_gadjid("1,000 nodes, 10,000 edges, unrelated", "sid", truth, estimate, 30)
    compare_with_gadjid("1,000 nodes, 10,000 edges, 90% right", "sid", truth, perturb_dag(truth), 5)
    compare_with_gadjid("239 nodes, 30% of pairs", "sid", *build_dag_pair(239, 8532), 75)
    for edges in (750, 2000):
        compare_with_gadjid(f"1,000 nodes, {edges:,} edges", "sid", *build_dag_pair(1000, edges), 2)
    compare_with_gadjid("1,200 nodes, 900 edges", "sid", *build_dag_pair(1200, 900), 4)
    compare_with_gadjid("1,000-node zigzags", "sid", build_zigzag(0), build_zigzag(1), 2)


def build_zigzag(seed):
    order = np.random.default_rng(seed).permutation(1000).tolist()
    edges = [pair[::-1] if i % 2 else pair for i, pair in enumerate(pairwise(order))]
    return ga.graph(edges, nodes=range(1000))


def measure_aids():
    dags = build_dag_pair(256, 2560)
    for name in ("ancestor_aid", "oset_aid"):
        compare_with_gadjid("256 nodes, 2,560 edges, DAGs", name, *dags, 10)
        compare_with_gadjid(
            "256 nodes, 2,560 edges, CPDAGs", name, *(dag.causal.cpdag() for dag in dags), 10
        )


def run_peer_loop(truths, runs):
    pairs = zip(*np.broadcast_arrays(truths, runs), strict=True)
    return [gadjid.sid(truth, estimate, ROW_TO_COLUMN)[1] for truth, estimate in pairs]


def measure_stacks():
    truth = ga.random_dag(20, 40)
    runs = build_dag_stack(truth, 40, run=10_000)
    peer = partial(run_peer_loop, to_gadjid_array(truth), runs.values)
    compare_timings(
        "sid, 10,000 x 20 nodes, one truth", lambda: truth.causal.sid(runs), peer, target=75
    )
    truths = build_dag_stack(truth, 40, 2, case=500)
    runs = build_dag_stack(truth, 40, case=500, method=10)
    peer = partial(run_peer_loop, truths.values.repeat(10, axis=0), runs.values.reshape(-1, 20, 20))
    compare_timings(
        "sid, 500 truths x 10 estimates", lambda: truths.causal.sid(runs), peer, target=5
    )


def compute_peer_sid(truth, estimate):
    return gadjid.sid(*align_for_gadjid(truth, estimate), ROW_TO_COLUMN)


def measure_small_graphs():
    for node_count in (11, 30, 100):
        truth, estimate = build_dag_pair(node_count, 2 * node_count)
        compare_timings(
            f"sid, {node_count} nodes, with the peer's alignment",
            lambda truth=truth, estimate=estimate: truth.causal.sid(estimate),
            partial(compute_peer_sid, truth, estimate),
            target=2,
        )


def measure_without_peer():
    alarm = ga.read(EXAMPLE_DATA_DIRECTORY / "alarm.csv")
    estimate = perturb_dag(alarm)
    compare_timings(
        "baseline of f1, shd and sid, ALARM",
        lambda: alarm.causal.baseline(estimate, ["f1", "shd", "sid"]),
    )
    truth, estimate = build_dag_pair(10_000, 20_000)
    compare_timings("sid, 10,000 nodes", lambda: truth.causal.sid(estimate))
    total_bytes = measure_peak_bytes(lambda: truth.causal.sid(estimate)) + 2 * truth.values.nbytes
    print(f"memory for that, inputs included: {total_bytes / 1e9:.2f} GB")


def main():
    measure_large_graphs()
    measure_aids()
    measure_stacks()
    measure_small_graphs()
    measure_without_peer()
