"""Plots, drawn and saved, beside seaborn and networkx."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import seaborn as sns

import graph_accessor as ga
from tests.benchmarks.timing import compare_timings, format_target_status, measure_seconds


def save_plot(draw, path):
    plt.close(draw(save=path).figure)


def save_peer_plot(draw, path):
    figure, ax = plt.subplots()
    draw(ax=ax)
    figure.savefig(path)
    plt.close(figure)


def measure_heatmaps(directory):
    truth, estimate = (ga.random_dag(1000, 2000, seed=seed) for seed in (0, 1))
    scores = truth + np.random.default_rng(0).normal(size=truth.shape)
    cases = {
        "0/1": (truth.causal.heatmap, truth),
        "comparison": (partial(truth.causal.heatmap, estimate), truth - estimate),
        "dense scores": (scores.causal.heatmap, scores),
    }
    png_path = directory / "heatmap.png"
    for name, (draw, matrix) in cases.items():
        peer = partial(save_peer_plot, partial(sns.heatmap, matrix), png_path)
        compare_timings(
            f"heatmap, 1,000 nodes, {name} (seaborn)",
            partial(save_plot, draw, png_path),
            peer,
            target=3,
        )
        for path in (png_path.with_suffix(".svg"), png_path.with_suffix(".pdf")):
            save_plot(draw, path)
            megabytes = path.stat().st_size / 1e6
            status = format_target_status(megabytes < 1)
            print(f"  as {path.suffix}: {megabytes:.2f} MB  target 1 MB {status}")


def measure_networks(directory):
    png_path = directory / "network.png"
    for kind, edges in (("er", 200), ("er", 400), ("scale-free", 400)):
        graph = ga.random_dag(200, edges, kind=kind)
        digraph = nx.from_pandas_adjacency(graph, nx.DiGraph)
        compare_timings(
            f"plot, 200 nodes, {edges} {kind} edges (networkx.draw)",
            partial(save_plot, graph.causal.plot, png_path),
            partial(
                save_peer_plot, partial(nx.draw, digraph, arrows=True, with_labels=True), png_path
            ),
            target=1,
        )
    elapsed = measure_seconds(partial(save_plot, ga.random_dag(40, 780).causal.plot, png_path), 4)
    status = format_target_status(elapsed < 2)
    print(f"plot, 40 nodes, 780 edges: {elapsed:.2f} s  target 2 s {status}")


def main():
    plt.switch_backend("Agg")
    with TemporaryDirectory() as directory:
        measure_heatmaps(Path(directory))
        measure_networks(Path(directory))
