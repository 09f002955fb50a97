"""Edge strength, intervention strength and falsification beside their peers, and their scaling."""

import random
import time
import warnings
from functools import partial

import pandas as pd
from joblib import cpu_count
from threadpoolctl import threadpool_limits

import graph_accessor as ga
from tests.benchmarks.timing import (
    compare_timings,
    format_target_status,
    measure_peak_bytes,
    measure_seconds,
)
from tests.mechanisms.models import COLLIDER_GRAPH, sample_collider_data, sample_logistic_data
from tests.mechanisms.references import (
    fit_dowhy_model,
    load_sachs,
    load_uci_table,
    run_mlp_reference,
)


def compute_strengths(graph, data, **options):
    return graph.causal.fit(data, **options).edge_strength()


def compare_with_mlp(name, graph, data, target):
    start = time.perf_counter()
    with warnings.catch_warnings(action="ignore"):
        peer_r2 = run_mlp_reference(graph, data)
    peer = time.perf_counter() - start
    compare_timings(
        f"fit and edge_strength, {name}",
        partial(compute_strengths, graph, data),
        peer,
        target=target,
    )
    compare_timings("  on one thread", partial(compute_strengths, graph, data, n_jobs=1), peer)
    r2 = graph.causal.fit(data).cross_validate()["r2"].mean()
    print(f"  mean held-out R² {r2:.3f}, peer {peer_r2:.3f}", format_target_status(r2 >= peer_r2))


def compare_with_arrow_strength(graph, data):
    from dowhy import gcm

    model = fit_dowhy_model(graph, data)
    children = graph.columns[graph.any()]
    compare_timings(
        "intervention_strength with its fitting, Sachs",
        lambda: graph.causal.fit(data).intervention_strength(),
        lambda: [gcm.arrow_strength(model, child) for child in children],
        target=10,
    )


def compare_with_falsify_graph(graph, data, sample_size=20):
    """The peer takes many minutes, so its tests are listed in a dry run and a sample is timed."""
    from dowhy.gcm.falsify import falsify_graph
    from dowhy.gcm.independence_test import kernel_based

    tests = []

    def record_test(*columns):
        tests.append(columns)
        return 0.5

    falsify_graph(
        graph.causal.to_networkx(),
        data,
        independence_test=record_test,
        conditional_independence_test=record_test,
        show_progress_bar=False,
        n_jobs=1,
    )
    sample = random.Random(0).sample(tests, sample_size)
    with threadpool_limits(1):
        seconds_per_test = (
            measure_seconds(lambda: [kernel_based(*columns) for columns in sample]) / sample_size
        )
    compare_timings(
        "falsify, 1,000 rows of Sachs",
        measure_seconds(lambda: graph.causal.falsify(data).p_relabelled, time_limit=3),
        seconds_per_test * len(tests) / cpu_count(),
        target=100,
    )
    print(
        f"  peer estimated from {sample_size} of its {len(tests)} tests, as if every core were busy"
    )


def measure_scaling():
    incomplete_graph = ga.graph([("w", "y")], nodes=list(COLLIDER_GRAPH))
    for rows in (100_000, 1_000_000):
        continuous_data = sample_collider_data(lambda x, w, e: x * w + e, rows)
        discrete_data = sample_logistic_data(rows)
        workloads = {
            "edge_strength, 2 parents": partial(compute_strengths, COLLIDER_GRAPH, continuous_data),
            "edge_strength, 2 parents, discrete child": partial(
                compute_strengths, COLLIDER_GRAPH, discrete_data
            ),
            "falsify, 3 nodes": partial(incomplete_graph.causal.falsify, continuous_data),
        }
        for name, workload in workloads.items():
            compare_timings(
                f"{name}, {rows:,} rows, {measure_peak_bytes(workload) / 1e6:.0f} MB", workload
            )


def measure_other_shapes(graph, data):
    tertiles = data.apply(lambda column: pd.qcut(column, 3, labels=["low", "middle", "high"]))
    compare_timings(
        "edge_strength, Sachs binned into 3 classes", partial(compute_strengths, graph, tertiles)
    )
    large = ga.random_dag(200, 400, weight_range=(0.3, 0.8), random_sign=True)
    rows = large.causal.sample(2000)
    compare_timings(
        "edge_strength, 200 nodes, 400 edges, 2,000 rows", partial(compute_strengths, large, rows)
    )
    compare_timings("falsify, the same", partial(large.causal.falsify, rows))


def main():
    graph, data = load_sachs()
    compare_with_mlp("Sachs", graph, data, 150)
    compare_with_mlp("airfoil", *load_uci_table("airfoil"), 30)
    compare_with_mlp("abalone", *load_uci_table("abalone"), 30)
    compare_with_arrow_strength(graph, data)
    compare_with_falsify_graph(graph, data.sample(1000, random_state=0))
    measure_scaling()
    measure_other_shapes(graph, data)
