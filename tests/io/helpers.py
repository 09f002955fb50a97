"""Helpers for the tests of file formats and conversions."""

import pandas as pd
import xarray as xr

import graph_accessor as ga
from tests.graphs import reverse_mark


def canonicalize_edge(cause, mark, effect):
    """Return the same (node, mark, node) tuple for either order of an edge's endpoints."""
    return min((cause, mark, effect), (effect, reverse_mark(mark), cause))


def get_edge_set(graph):
    """Return the set of canonical edges of `graph`, without weights or lags."""
    records = graph.causal.edges().to_dict("records")
    return {
        canonicalize_edge(record["cause"], record["mark"], record["effect"]) for record in records
    }


def parse_edge_set(*edge_strings):
    """Return the set of canonical edges for strings such as "a --> b"."""
    return {canonicalize_edge(*edge_string.split()) for edge_string in edge_strings}


def write_file(directory, content, name="graph.csv"):
    """Write `content`, which is bytes or text for UTF-8, to `directory`, and return the path."""
    path = directory / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def read_text(directory, content, name="graph.csv", **options):
    """Write `content` to a file in `directory`, and return the result of `ga.read`."""
    return ga.read(write_file(directory, content, name), **options)


def assert_graphs_equal(actual_graph, expected_graph):
    """Assert that two graphs have the same labels and entries, in any node order."""
    if isinstance(expected_graph, xr.DataArray):
        assert dict(actual_graph.sizes) == dict(expected_graph.sizes)
        nodes = {dim: expected_graph[dim].values for dim in ("cause", "effect")}
        aligned_graph = actual_graph.sel(nodes).transpose(*expected_graph.dims)
        xr.testing.assert_equal(aligned_graph, expected_graph)
        return
    assert actual_graph.shape == expected_graph.shape
    aligned_graph = actual_graph.loc[expected_graph.index, expected_graph.columns]
    pd.testing.assert_frame_equal(
        aligned_graph, expected_graph, check_dtype=False, rtol=1e-12, atol=0
    )


def list_edge_tuples(graph):
    """Return the sorted rows of the edge table of `graph` as tuples, without the marks."""
    return sorted(graph.causal.edges().drop(columns="mark").itertuples(index=False, name=None))


def create_test_double(qualified_name, **attributes):
    """Return an instance of a class with the module and name of another library's class."""
    module_name, _, class_name = qualified_name.rpartition(".")
    special_methods = {name: value for name, value in attributes.items() if name.startswith("__")}
    instance = type(class_name, (), {"__module__": module_name, **special_methods})()
    vars(instance).update(attributes)
    return instance
