"""Edge metrics and the import, beside gadjid, gCastle and scikit-learn."""

import compileall
import subprocess
import sys
from functools import partial

import gadjid
import numpy as np
from sklearn.metrics import roc_auc_score

import graph_accessor as ga
from tests.benchmarks.inputs import align_for_gadjid, build_dag_stack, perturb_dag
from tests.benchmarks.timing import compare_timings, measure_peak_bytes, measure_seconds
from tests.graphs import shuffle_axes


def compute_peer_shd(truth, estimate):
    return gadjid.shd(*align_for_gadjid(truth, estimate))[1]


def compute_metric(truth, name, estimate):
    return getattr(truth.causal, name)(estimate)


def measure_pairs():
    rng = np.random.default_rng(0)
    for node_count in (14, 100, 1000, 4000):
        truth = ga.random_dag(node_count, 2 * node_count)
        estimate = perturb_dag(truth)
        variants = {
            "int8": (truth, estimate),
            "float64": (truth * 1.0, estimate * 1.0),
            "shuffled labels": (truth, shuffle_axes(rng, estimate)),
        }
        for variant, (truth_variant, estimate_variant) in variants.items():
            assert truth_variant.causal.shd(estimate_variant) == compute_peer_shd(
                truth_variant, estimate_variant
            )
            peer = partial(compute_peer_shd, truth_variant, estimate_variant)
            for name in ("shd", "f1") if variant == "int8" else ("shd",):
                subject = partial(compute_metric, truth_variant, name, estimate_variant)
                compare_timings(f"{name}, {node_count:,} nodes, {variant}", subject, peer, target=4)
        marks = ga.graph(estimate.causal.cpdag(), two_way="feedback")
        compare_timings(
            f"shd, {node_count:,} nodes, marks", partial(compute_metric, truth, "shd", marks)
        )
    extra_bytes = measure_peak_bytes(lambda: truth.causal.evaluate(estimate))
    print(f"extra memory / input size, 4,000 nodes: {extra_bytes / (2 * truth.values.nbytes):.2f}")


def measure_stacks():
    truth = ga.random_dag(20, 40)
    runs = build_dag_stack(truth, 40, run=10_000)
    truth_variant = truth.to_numpy()
    peer = measure_seconds(
        lambda: [gadjid.shd(truth_variant, adjacency) for adjacency in runs.values]
    )
    for name in ("shd", "f1"):
        compare_timings(
            f"{name}, 10,000 x 20 nodes",
            partial(compute_metric, truth, name, runs),
            peer,
            target=100,
        )
    compare_timings(
        "shd, the same as float64", partial(compute_metric, truth, "shd", runs * 1.0), peer
    )
    truths = build_dag_stack(truth, 40, 2, seed_=1000)
    runs = build_dag_stack(truth, 40, method=10, seed_=1000)
    compare_timings(
        "shd, the same with a truth per seed", partial(compute_metric, truths, "shd", runs), peer
    )
    runs = build_dag_stack(truth, 40, run=100_000)
    extra_bytes = measure_peak_bytes(lambda: truth.causal.evaluate(runs))
    print(f"extra memory / input size, 100,000 graphs: {extra_bytes / runs.nbytes:.2f}")


def measure_evaluate():
    from castle.metrics import MetricsDAG

    for node_count, target in ((100, 50), (1000, 500)):
        truth = ga.random_dag(node_count, 2 * node_count)
        estimate = perturb_dag(truth)
        peer = partial(MetricsDAG, estimate.to_numpy(int), truth.to_numpy(int))
        subject = partial(compute_metric, truth, "evaluate", estimate)
        compare_timings(f"evaluate, {node_count:,} nodes", subject, peer, target=target)
    scores = truth * 0.5 + np.random.default_rng(0).random(truth.shape)
    is_off_diagonal = ~np.eye(node_count, dtype=bool)
    peer = partial(
        roc_auc_score, truth.to_numpy()[is_off_diagonal], scores.to_numpy()[is_off_diagonal]
    )
    compare_timings(
        "auroc, 1,000 nodes", partial(compute_metric, truth, "auroc", scores), peer, target=10
    )


def measure_import():
    # An installed package has its bytecode, as the peers do here; a checkout may lack it.
    compileall.compile_dir(ga.__path__[0], quiet=1)
    programs = ("import graph_accessor", "import pandas, xarray")
    runs = [partial(subprocess.run, [sys.executable, "-c", code], check=True) for code in programs]
    rounds = [[measure_seconds(run, 0) for run in runs] for _ in range(8)]
    compare_timings("import", *np.min(rounds, axis=0), target=1 / 1.2)


def main():
    measure_pairs()
    measure_stacks()
    measure_evaluate()
    measure_import()
