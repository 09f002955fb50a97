"""Reading files, beside a bare `pd.read_csv`."""

import json
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import graph_accessor as ga
from tests.benchmarks.timing import compare_timings, measure_seconds


def measure_matrices(directory):
    graph = ga.random_dag(2000, 20_000)
    weights = np.random.default_rng(0).normal(size=graph.shape)
    path = directory / "matrix.csv"
    for name, matrix in (("0/1", graph), ("weighted", graph.mul(weights).where(graph != 0, 0))):
        matrix.to_csv(path)
        compare_timings(
            f"read a {name} matrix, 2,000 nodes / pd.read_csv",
            lambda: ga.read(path),
            lambda: pd.read_csv(path, index_col=0),
            target=1 / 1.5,
        )


def measure_edge_lists(directory, node_count, edge_count, target=None):
    """Return the times of reading an edge list and of reading Tetrad text."""
    graph = ga.random_dag(node_count, edge_count)
    table = directory / "edges.csv"
    tetrad_path = directory / "graph.txt"
    graph.causal.write(table, format="edges")
    graph.causal.write(tetrad_path)
    return [
        compare_timings(
            f"read {name}, {edge_count:,} edges / pd.read_csv",
            partial(ga.read, path),
            lambda: (pd.read_csv(table), np.full((node_count, node_count), 0, np.int8)),
            target=target,
        )
        for name, path in (("an edge list", table), ("Tetrad text", tetrad_path))
    ]


def format_graph_texts(graph):
    """Return the edges of `graph` in each text format that `.causal.write` does not write."""
    pairs = graph.causal.directed_pairs()
    records = [{"source": cause, "target": effect} for cause, effect in pairs]
    elements = [{"data": data} for data in [*({"id": node} for node in graph), *records]]
    lines = "".join(f"{cause} -> {effect}\n" for cause, effect in pairs)
    children_by_node = {node: [] for node in graph}
    for cause, effect in pairs:
        children_by_node[cause].append(effect)
    return {
        "lines of arrows": lines,
        "dagitty without a header": f"{graph.index[0]} [exposure]\n{lines}",
        "lavaan": "".join(f"{effect} ~ {cause}\n" for cause, effect in pairs),
        "Mermaid with inline labels": "graph TD\n"
        + "".join(f"{cause}[{cause}] --> {effect}[{effect}]\n" for cause, effect in pairs),
        "JSON nodes and edges": json.dumps({"nodes": list(graph), "edges": records}),
        "JSON nodes and pairs": json.dumps({"nodes": list(graph), "edges": pairs}),
        "JSON list of pairs": json.dumps(pairs),
        "JSON list of dicts": json.dumps(records),
        "JSON dict of children": json.dumps(children_by_node),
        "Cytoscape.js elements": json.dumps(elements),
    }


def measure_text_formats(directory, edge_count=100_000):
    graph = ga.random_dag(2000, edge_count).rename(index="v{}".format, columns="v{}".format)
    path = directory / "graph.txt"
    graph.causal.write(path, format="mermaid")
    for name, text in {"Mermaid": path.read_text(), **format_graph_texts(graph)}.items():
        path.write_text(text)
        assert ga.read(path).causal.shd(graph) == 0
        seconds = measure_seconds(partial(ga.read, path))
        compare_timings(f"read {name}, {edge_count:,} edges / 1 s", seconds, 1.0, target=1)


def measure_ranking(directory, regulator_count=150, gene_count=20_000):
    names = pd.Index([f"GENE{i}" for i in range(gene_count)])
    scores = np.random.default_rng(0).random(regulator_count * gene_count)
    cause, effect = np.divmod(scores.argsort(), gene_count)
    table = pd.DataFrame({"TF": names[cause], "target": names[effect], "importance": scores})
    path = directory / "ranked.tsv"
    table.to_csv(path, sep="\t", index=False)
    compare_timings(
        f"read {len(table):,} ranked rows as a table / pd.read_csv",
        lambda: ga.read(path, form="table"),
        lambda: pd.read_csv(path, sep="\t"),
        target=1 / 1.5,
    )


def main():
    with tempfile.TemporaryDirectory() as directory_name:
        measure_matrices(Path(directory_name))
        measure_ranking(Path(directory_name))
        measure_text_formats(Path(directory_name))
        small_times = measure_edge_lists(Path(directory_name), 2000, 100_000, 1 / 3)
        large_times = measure_edge_lists(Path(directory_name), 6325, 1_000_000)
    print(
        "ten times the edges and entries take",
        *(f"{large / small:.1f}x" for small, large in zip(small_times, large_times, strict=True)),
    )
