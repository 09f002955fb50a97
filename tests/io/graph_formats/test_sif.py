"""Reading and writing SIF."""

import gzip
import json

import pytest

from tests.io.helpers import get_edge_set, list_edge_tuples, parse_edge_set, read_text


def test_read_sif_handles_several_targets_duplicates_and_isolated_nodes(tmp_path):
    graph = read_text(tmp_path, "a pd b c\nc pp d\na pd b\ne\n", "g.sif")
    assert get_edge_set(graph) == parse_edge_set("a --> b", "a --> c", "c --- d")
    assert len(graph) == 5


def test_sif_round_trips_signs_and_labels_with_spaces(tmp_path):
    text = "a b\tinhibits\tc\nc\tactivates\ta b\n"
    graph = read_text(tmp_path, gzip.compress(text.encode()), "g.SIF.gz")
    assert list_edge_tuples(graph) == [("a b", "c", -1), ("c", "a b", 1)]
    graph.causal.write(tmp_path / "g.sif")
    assert (tmp_path / "g.sif").read_text() == text


@pytest.mark.parametrize(
    ("other_type", "expected_weights"), [("-", [1, 1]), ("pd", [1, 1]), ("+", [-1, 1])]
)
def test_read_interprets_hyphen_as_sign_only_beside_plus(tmp_path, other_type, expected_weights):
    edges = [("a", "-", "b"), ("b", other_type, "c")]
    elements = [{"data": {"id": node}} for node in "abc"]
    elements += [
        {"data": {"source": source, "interaction": interaction, "target": target}}
        for source, interaction, target in edges
    ]
    for graph in (
        read_text(tmp_path, "\n".join(map("\t".join, edges)), "g.sif"),
        read_text(tmp_path, json.dumps({"elements": elements}), "g.cyjs"),
    ):
        assert [graph.loc["a", "b"], graph.loc["b", "c"]] == expected_weights
