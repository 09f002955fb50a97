"""Files written by a released version are read without loss."""

import json

import pandas as pd
import pytest

import graph_accessor as ga
from tests.io.helpers import canonicalize_edge
from tests.support import DATA_DIRECTORY

FILE_COUNTS = {"1": 35, "0.2.0": 12}


def list_graph_files(version):
    directory = DATA_DIRECTORY / "released" / version
    return sorted(path for path in directory.iterdir() if path.suffix != ".json")


def parametrize_paths(*versions):
    paths = [path for version in versions for path in list_graph_files(version)]
    return pytest.mark.parametrize("path", paths, ids=lambda p: f"{p.parent.name}/{p.name}")


def get_graph_name(path):
    return path.name.partition(".")[0]


def read_graph(path):
    return ga.read(path, dims=["method", "run"] if path.name == "runs.csv" else None)


def get_axis_labels(graph):
    if isinstance(graph, pd.DataFrame):
        return list(graph.index), list(graph.columns)
    return list(graph.indexes["cause"]), list(graph.indexes["effect"])


def normalize_edge(cause, effect, mark=None, **attributes):
    if mark == "missing":
        edge = (mark,)
    elif mark is None:
        edge = (cause, effect)
    else:
        edge = canonicalize_edge(cause, mark, effect)
    return edge, sorted((name, value) for name, value in attributes.items() if pd.notna(value))


def normalize_edges(records):
    return sorted(normalize_edge(**record) for record in records)


@pytest.mark.parametrize(("version", "file_count"), FILE_COUNTS.items())
def test_all_fixtures_are_present(version, file_count):
    assert len(list_graph_files(version)) == file_count


@parametrize_paths(*FILE_COUNTS)
def test_read_returns_expected_edges(path):
    expected_path = path.with_name(f"{get_graph_name(path)}.expected.json")
    expected = json.loads(expected_path.read_text(encoding="utf-8"))
    actual = read_graph(path).causal.edges().to_dict("records")
    assert normalize_edges(actual) == normalize_edges(expected)


@parametrize_paths("1")
def test_read_returns_same_nodes_as_netcdf(path):
    causes, _ = get_axis_labels(read_graph(path))
    expected = ga.read(path.with_name(f"{get_graph_name(path)}.nc"))
    assert set(causes) == set(expected.indexes["cause"])


@parametrize_paths("0.2.0")
def test_read_returns_expected_axes(path):
    expected_effects = {
        "latent": ["(U)", "dose", "level", "pain"],
        "rectangular": ["TF1", "TF2", "g1", "g2"],
        "scores": ["a", "b", "c"],
        "signed": ["TF1", "g1", "g2", "g3"],
    }
    expected_causes = expected_effects | {"rectangular": ["TF1", "TF2"]}
    causes, effects = get_axis_labels(read_graph(path))
    assert sorted(causes) == expected_causes[get_graph_name(path)]
    assert sorted(effects) == expected_effects[get_graph_name(path)]
