"""Reading lines such as "a -> b", and dagitty without its header."""

import pytest

import graph_accessor as ga
from tests.io.helpers import get_edge_set, parse_edge_set, read_text


@pytest.mark.parametrize(
    ("text", "edges"),
    [
        ("a -> b\nb->c\n", ["a --> b", "b --> c"]),
        ("a <- b -> c; c <-> d, d -- e", ["b --> a", "b --> c", "c <-> d", "d --- e"]),
        (
            "a --> b o-> c <-o d o-o e @-> f",
            ["a --> b", "b o-> c", "d o-> c", "d o-o e", "e o-> f"],
        ),
        ("# edges\n- a → b # why\n\n2. b -> a", ["a <=> b"]),
        ("IL-6->HDL-C\nfoo->ox\n(U) -> 01", ["IL-6 --> HDL-C", "foo --> ox", "(U) --> 01"]),
        ("u [latent]\nx [exposure]\nu -> {x y} x -> y", ["(u) --> x", "(u) --> y", "x --> y"]),
    ],
)
def test_read_detects_arrows(tmp_path, text, edges):
    assert get_edge_set(read_text(tmp_path, text, "g.txt")) == parse_edge_set(*edges)
    assert get_edge_set(ga.graph(text)) == parse_edge_set(*edges)


def test_read_arrows_keeps_names_with_spaces_and_isolated_nodes():
    graph = ga.graph('age\nair pollution -> lung cancer\n"a -> [b]; #" -> "stage 1" -> death')
    assert list(graph) == ["age", "air pollution", "lung cancer", "a -> [b]; #", "stage 1", "death"]
    assert len(graph.causal.edges()) == 3


@pytest.mark.parametrize(
    ("text", "message", "corrected_text"),
    [
        ("a -> b c -> d", "one name or several", "a -> b; c -> d"),
        ("a -> b c -> d", "one name or several", 'a -> "b c" -> d'),
        ("b c -> d [beta=1]", "one name or several", '"b c" -> d [beta=1]'),
        ("a -> b\nb -> c\nThat is all", "line 3 .*start any other text with #", "a -> b\n# That"),
        ("a -> b 0.5", "may be a weight", 'a -> "b 0.5"'),
        ("a -> b (weak)", "where a name is expected", "a -> b # (weak)"),
        ("a -> b.", "where a name is expected", 'a -> "b."'),
        ("a -> b, c", "its own arrow", "a -> b, a -> c"),
        ("a -> b\nb -> c\nc ->", "line 3 .*without a name", "a -> b\nb -> c"),
    ],
)
def test_read_arrows_raises_when_ambiguous(text, message, corrected_text):
    with pytest.raises(ga.GraphError, match=message):
        ga.graph(text)
    assert len(ga.graph(corrected_text).causal.edges()) == corrected_text.count("->")


def test_read_dagitty_without_header_separates_statements_at_spaces(tmp_path):
    graph = read_text(tmp_path, "dag -> b c -> d", "g.dagitty")
    assert get_edge_set(graph) == parse_edge_set("dag --> b", "c --> d")


@pytest.mark.parametrize("label", ["node", "graph"])
def test_write_dagitty_raises_when_label_is_reserved(tmp_path, label):
    with pytest.raises(ga.GraphError, match=f"cannot hold the label '{label}'"):
        ga.graph([(label, "b")]).causal.write(tmp_path / "g.dagitty")
    assert list(ga.graph(f'dag {{ "{label}" -> "b" }}')) == [label, "b"]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("cause -> effect\ncause,effect\na,b\n", {}),
        ("from->to,a,b\na,0,1\nb,0,0\n", {}),
        ("from;to;note\na;b;x -> y\n", {}),
        ("from mark to\na -> b\n", {}),
        ("a\t->\tb\n", {"columns": ["cause", "mark", "effect"]}),
    ],
)
def test_read_does_not_mistake_table_for_arrows(tmp_path, text, options):
    assert get_edge_set(read_text(tmp_path, text, "g.txt", **options)) == parse_edge_set("a --> b")


@pytest.mark.parametrize("template", ["{} -> {}", "graph LR\n{} --> {}", "{1} ~ {0}"])
def test_graph_accepts_combining_marks_in_unquoted_names(template):
    names = ("cafe\u0301", "आयु")
    assert ga.graph(template.format(*names)).causal.directed_pairs() == [names]
