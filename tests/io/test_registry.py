"""The format registry is consistent, and agrees with the documentation."""

import pytest

import graph_accessor as ga
from graph_accessor.io.registry import FORMATS, list_writable_formats
from tests.io.helpers import get_edge_set, read_text

GRAPH = ga.graph([("a", "b"), ("c", "b")])


def test_each_suffix_belongs_to_one_format():
    suffixes = [suffix for row in FORMATS.values() for suffix in row.suffixes]
    assert len(set(suffixes)) == len(suffixes)


@pytest.mark.parametrize("name", list_writable_formats())
def test_read_accepts_each_writable_format_name(tmp_path, name):
    path = tmp_path / "graph.unknown"
    GRAPH.causal.write(path, format=name)
    assert ga.read(path, format=name).causal.shd(GRAPH) == 0


def test_write_docstring_names_each_writable_format():
    docstring = GRAPH.causal.write.__doc__
    assert [name for name in list_writable_formats() if f'"{name}"' not in docstring] == []


@pytest.mark.parametrize(
    ("file_name", "text"),
    [
        ("graph.gml", "digraph { a -> b }"),
        ("graph.csv", "Graph Nodes:\na;b\n\nGraph Edges:\n1. a --> b\n"),
        ("graph.txt", "cause,effect\na,b\n"),
        ("graph.tsv", "cause,effect\na,b\n"),
    ],
)
def test_read_prefers_content_to_misleading_suffix(tmp_path, file_name, text):
    assert get_edge_set(read_text(tmp_path, text, file_name)) == {("a", "-->", "b")}
