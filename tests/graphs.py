"""Example graphs for tests. The random ones do not depend on the package's own generators."""

import itertools

import numpy as np
import pandas as pd
import xarray as xr

import graph_accessor as ga
from tests.support import DATA_DIRECTORY, ROOT, get_shared_path

EXAMPLE_DATA_DIRECTORY = ROOT / "examples" / "data"
MARKS = ("-->", "<--", "---", "<->", "o->", "<-o", "o-o", "o--", "--o", "x-x", "<=>", "+->", "<-+")
# The tools whose convention has another name than the tool.
CONVENTION_BY_TOOL = {"causallearn": "causal-learn", "pgmpy": "row-to-column"}


def reverse_mark(mark):
    """Return the mark of the same edge read from its other end, such as "<-o" for "o->"."""
    return mark[::-1].translate(str.maketrans("<>", "><"))


def to_labeled_frame(adjacency):
    """Return a square array as a DataFrame with the nodes "n0", "n1" and so on."""
    nodes = [f"n{i}" for i in range(len(adjacency))]
    return pd.DataFrame(adjacency, index=nodes, columns=nodes)


def to_data_array(graph):
    """Return a DataFrame as a DataArray with the dims "cause" and "effect"."""
    coords = {"cause": list(graph.index), "effect": list(graph.columns)}
    return xr.DataArray(graph.to_numpy(), coords)


def sample_dag_adjacency(rng, node_count, density, order=None):
    """Return the int8 adjacency matrix of a DAG in which each pair has probability `density`.

    Node i has the position `order[i]` in a topological order, which is random by default.
    """
    if order is None:
        order = rng.permutation(node_count)
    adjacency = np.triu(rng.random((node_count, node_count)) < density, 1).astype(np.int8)
    return np.ascontiguousarray(adjacency[np.ix_(order, order)])


def sample_dag(rng, node_count, density=0.4):
    """Return a random DAG as a 0/1 DataFrame."""
    return to_labeled_frame(sample_dag_adjacency(rng, node_count, density))


def sample_marked_graph(rng, node_count, marks=MARKS, density=0.5):
    """Return a DataFrame in which each pair has one of `marks` with probability `density`."""
    adjacency = np.full((node_count, node_count), "", object)
    for i, j in itertools.combinations(range(node_count), 2):
        if rng.random() < density:
            adjacency[i, j] = marks[rng.integers(len(marks))]
            adjacency[j, i] = reverse_mark(adjacency[i, j])
    return to_labeled_frame(adjacency)


def shuffle_axes(rng, graph):
    """Return the same graph with its rows and its columns in two independent random orders."""
    return graph.iloc[rng.permutation(len(graph)), rng.permutation(len(graph))]


def read_sachs_truth():
    """Read the ground truth of the Sachs protein network."""
    return ga.read(EXAMPLE_DATA_DIRECTORY / "sachs_truth.csv")


def read_sachs_estimate(name):
    """Read an estimate of the Sachs network. `name` starts with its tool, as in "bnlearn_hc"."""
    tool = name.split("_")[0]
    path = EXAMPLE_DATA_DIRECTORY / f"{name}.csv"
    if not path.exists():
        path = DATA_DIRECTORY / "native" / f"{name}.csv"
    return ga.read(path, convention=CONVENTION_BY_TOOL.get(tool, tool))


def read_published_network(name):
    """Read a benchmark network, such as "alarm", or skip the test if it is not available."""
    nodes = pd.read_csv(get_shared_path(f"benchmarks/{name}.nodes.csv"))["node"]
    edges = pd.read_csv(get_shared_path(f"benchmarks/{name}.edges.csv"))
    return ga.from_edges(edges, nodes=nodes)
