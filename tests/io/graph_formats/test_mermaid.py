"""Reading and writing Mermaid flowcharts."""

import re
from itertools import pairwise

import pytest

import graph_accessor as ga
from tests.io.helpers import get_edge_set, list_edge_tuples, parse_edge_set, read_text

ANSWER = """Here is the graph, in which a --> b is a cause:

```mermaid
---
title: Smoking
---
%%{init: {
  "theme": "dark"}}%%
graph TD;
    A[Smoking] -->|causes| B(Tar) ==> C(("Lung cancer; stage (1)")); style A fill:#f9f
    %% A --> C
    subgraph other [Other causes]
        direction LR
        G{{Genes}}:::hidden-node & IL-6 -. may cause .-> A & C
    end
    A ~~~ NA
    class A,B important
```

Ask if C --> A is unclear.
"""


def test_read_mermaid_uses_node_texts_in_fenced_block(tmp_path):
    graph = read_text(tmp_path, ANSWER, "answer.md")
    cancer = "Lung cancer; stage (1)"
    assert list(graph) == ["Smoking", "Tar", cancer, "Genes", "IL-6", "NA"]
    assert set(graph.causal.directed_pairs()) == {
        ("Smoking", "Tar"),
        ("Tar", cancer),
        *((cause, effect) for cause in ("Genes", "IL-6") for effect in ("Smoking", cancer)),
    }


@pytest.mark.parametrize(
    ("mark", "links"),
    [
        ("-->", ["-->", "---->", "-.->", "-..->", "==>", " -- so --> ", "== so ==>", "\n--> "]),
        ("-->", [" e1@--> ", '-->|"a|b"|', ' -- "a --> b" --> ']),
        ("---", ["---", "-.-", "===", " -- so --- ", "-->|undirected|"]),
        ("<->", ["<-->", "<-.->", "<==>", " <-- so --> "]),
        ("o-o", [" o--o "]),
        ("o->", [" o--> ", '-->|"mark=o-#gt;"|']),
        ("--o", ["--o"]),
        ("x-x", [" x--x "]),
    ],
)
def test_read_mermaid_takes_mark_from_link_ends(mark, links):
    for link in links:
        assert get_edge_set(ga.graph(f"flowchart LR\na{link}b")) == parse_edge_set(f"a {mark} b")


@pytest.mark.parametrize(
    "shape",
    [
        *("[x y]", "(x y)", "([x y])", "[[x y]]", "[(x y)]", "(((x y)))", ">x y]", "{x y}"),
        *(
            "[/x y/]",
            "[\\x y/]",
            '[/"x y"/]',
            '["`x y`"]',
            "[x<br/>y]",
            '["x\n y"]',
            "[x#32;y]",
            "[ x y ]",
        ),
        '@{ shape: rect, label: "x y" }',
    ],
)
def test_read_mermaid_takes_label_from_any_shape(shape):
    assert ga.graph(f"flowchart\na --> b\na{shape}").causal.directed_pairs() == [("x y", "b")]


def test_read_mermaid_accepts_ids_that_start_with_keywords():
    text = "graph LR\nclass --> ending e1@--> style_a\ne1@{ animate: true }\ndirection --> class"
    assert list(ga.graph(text)) == ["class", "ending", "style_a", "direction"]


@pytest.mark.parametrize("separator", ["\n", "; ", ";\n  "])
def test_read_mermaid_reads_x_and_o_as_nodes_at_start_of_statement(separator):
    text = separator.join(["graph LR", "z-->m[m 1]", "x-->y", "o-->m", "m-->y"])
    expected_pairs = [("m 1", "y"), ("o", "m 1"), ("x", "y"), ("z", "m 1")]
    assert sorted(ga.graph(text).causal.directed_pairs()) == expected_pairs


def test_read_mermaid_reads_signs_and_requested_weights_from_link_text():
    assert list_edge_tuples(ga.graph("graph LR\na -->|-| b -->|+| c")) == [
        ("a", "b", -1),
        ("b", "c", 1),
    ]
    text = "graph LR\na -->|0.5| b"
    with pytest.raises(ga.GraphError, match="weight='label'"):
        ga.graph(text)
    assert ga.graph(text, weight="label").loc["a", "b"] == 0.5


def test_write_mermaid_escapes_markup_in_labels(tmp_path):
    labels = ['a"] --> x["', "<b>x</b>", "#35;", "`**x**`", " end ", "direction LR", "01", "IL-6 β"]
    path = tmp_path / "g.mmd"
    ga.graph(list(pairwise(labels))).causal.write(path)
    assert list(ga.read(path)) == labels
    texts = re.findall(r'^    n\d\["(.*)"\]$', path.read_text(encoding="utf-8"), re.MULTILINE)
    assert texts[-3:] == ["direction#32;LR", "01", "IL-6 β"]
    assert all(re.fullmatch(r"(?:[\w -]|#\d+;)+", text) for text in texts)


LARGE_GROUP = " & ".join(map(str, range(3000)))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("graph LR\nLung Cancer --> b", r'line 2 .*id\["name"\]'),
        ("graph LR\na[x (y)] --> b", r'line 2 .*id\["name"\]'),
        ("graph LR\na[x) --> b", "line 2 .*unbalanced"),
        ("graph LR\na -> b", "line 2 .*link such as -->"),
        ("graph LR\na --> b\nb -->", "line 3 .*lacks a node"),
        ("graph LR\na --x b", "line 2 .*cross"),
        ("graph LR\na[x] --> b[x]", "duplicate labels: 'x'"),
        ("graph LR\nsubgraph s\na\nend\ns --> b", "'s', which is a subgraph"),
        ("graph LR\nsubgraph s\na --> b", "line 3 .*'end'"),
        ("graph LR\na --> b\nend", "line 3 .*without a subgraph"),
        ("graph LR\n" + "subgraph s\n" * 101, "limit of 100"),
        (f"graph LR\n{LARGE_GROUP} --> {LARGE_GROUP}", "limit of 5,000,000"),
        ("```mermaid\ngraph LR\na --> b", "line 3 .*closing"),
        ("```mermaid\nsequenceDiagram\n```", "line 2 .*does not start a Mermaid flowchart"),
        (ANSWER * 2, "second diagram"),
    ],
    ids=lambda value: value[:30],
)
def test_read_mermaid_raises_when_malformed(text, message):
    with pytest.raises(ga.GraphError, match=message):
        ga.graph(text)
