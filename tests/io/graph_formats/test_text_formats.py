"""The syntax of each text format, and the errors for malformed files."""

import gzip
import re

import numpy as np
import pytest

import graph_accessor as ga
from tests.io.helpers import get_edge_set, parse_edge_set, read_text

# Each sample uses the optional syntax of its format, and has the isolated node "e".
TETRAD = """Graph Nodes:
a;b;(c);d;e

Graph Edges:
1. a --> b dd nl
2. b <-> a
3. c o-> b [c o-> b pd]:0.9;[no edge]:0.1;[edge]:0.9

4. d --o c nil:0.0 ta:0.92
5. a ... e

Ambiguous triples (i.e. list of triples for which there is ambiguous data):
<a, b, c>
"""
DAGITTY = """pag G {
bb="0,0,1,1" graph [x=1]
e [exposure,pos="-1,2"]; {a b} -> c <-@ d
"a" @-@ b [pos=""]
}"""
DOT = """/* { */ strict digraph "G" {
node [shape=box]; e [label="E }"]
a:n -> {b c} // comment
c -> d [dir=back]; a -> e [style=invis]
subgraph cluster { edge [dir=both] b -> c; b -> d [arrowtail=odot] }
a -> d [arrowhead=none]
}"""
GML = """Creator "igraph"
graph [ directed 1 node [ id 0 name "a" ] node [ id 1 name "b" ] node [ id 2 name "e" ]
edge [ source 0 target 1 ] edge [ source 1 target 0 ] ]"""
GRAPHML = """<?xml version="1.0"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="k" for="node" attr.name="name" attr.type="string"/>
<graph edgedefault="undirected">
<node id="n0"><data key="k">a</data></node><node id="n1"><data key="k">b</data></node>
<node id="n2"><data key="k">e</data></node><edge source="n0" target="n1"/>
</graph></graphml>"""
BIF = """// a comment
network "x" { property "a } b"; }
variable a { type discrete [ 2 ] { <5, >=5//day }; }
variable "b" { type discrete [ 2 ] { y, n }; } /* variable z { } */
variable e { }
probability ( a ) { table 0.5, 0.5; }
probability ( e ) { }
probability ( b | a ) { (<5) 0.1, 0.9; }"""
HUGIN = """% a comment {
net { name = "50% }"; }
node a { states = ( "y" "n" ); } continuous node b { }
discrete node e
{ }
potential ( a ) { data = ( 0.5 0.5 ); } potential (e|) { }
potential ( b | a ) { data = ( normal (0, 1) normal (1, 1) ); }"""
XMLBIF = """<?xml version="1.0"?><!-- by hand -->
<!DOCTYPE BIF [ <!ELEMENT BIF ( NETWORK )*> ]>
<BIF VERSION="0.3"><NETWORK><NAME>x</NAME>
<VARIABLE><NAME>a</NAME></VARIABLE><VARIABLE><NAME> b </NAME></VARIABLE>
<VARIABLE><NAME>e</NAME></VARIABLE>
<DEFINITION><FOR>b</FOR><GIVEN>a</GIVEN><TABLE>1 0</TABLE></DEFINITION></NETWORK></BIF>"""
XDSL = """<?xml version="1.0" encoding="ISO-8859-1"?>
<smile id="x"><nodes><cpt id="a"><state id="y"/></cpt><cpt id="e"/><decision id="c"/>
<noisymax id="b"><parents>a c</parents></noisymax></nodes></smile>"""
NODE_LINK = """{"directed": true, "nodes": [{"id": "a"}, {"id": "b"}, {"id": "e"}],
"links": [{"source": "a", "target": "b"}, {"source": "a", "target": "b", "mark": "<->"}]}"""
CYTOSCAPE = """{"data": {"name": "x"}, "elements": {"nodes": [{"data": {"id": "61", "name": "a"}},
{"data": {"id": "62", "shared_name": "b", "SUID": 62}}, {"data": {"id": "7", "name": "e"}}],
"edges": [{"data": {"id": "9", "source": "62", "target": "61", "SUID": 9, "selected": false,
"name": "b (pd) a", "interaction": "pd", "shared_interaction": "pd"}}]}}"""
TETRAD_JSON = """{"graph": {"nodes": [{"name": "a", "nodeType": "MEASURED"}, {"name": "e"},
{"name": "b"}, {"name": "u", "nodeType": {"ordinal": 1}}], "edgesSet": [
{"node1": {"name": "a"}, "node2": {"name": "b"}, "endpoint1": "ARROW", "endpoint2": "CIRCLE"},
{"node1": {"name": "a"}, "node2": {"name": "e"}, "endpoint1": "NULL", "endpoint2": "NULL"},
{"node1": {"name": "u"}, "node2": {"name": "b"}, "endpoint1": {"ordinal": 0},
"endpoint2": {"ordinal": 1}}]}}"""
# The text and the expected edges.
SAMPLE_BY_FORMAT = {
    "hugin": (HUGIN, parse_edge_set("a --> b")),
    "xmlbif": (XMLBIF, parse_edge_set("a --> b")),
    "xdsl": (XDSL, parse_edge_set("a --> b", "c --> b")),
    "json": (NODE_LINK, parse_edge_set("a +-> b")),
    "cytoscape": (CYTOSCAPE, parse_edge_set("b --> a")),
    "tetrad": (TETRAD, parse_edge_set("a +-> b", "(c) o-> b", "d --o (c)")),
    "dagitty": (DAGITTY, parse_edge_set("a --> c", "b --> c", "d o-> c", "a o-o b")),
    "dot": (DOT, parse_edge_set("a --> b", "a --> c", "d --> c", "b <-> c", "b o-> d", "a --- d")),
    "gml": (GML, parse_edge_set("a <=> b")),
    "graphml": (GRAPHML, parse_edge_set("a --- b")),
    "bif": (BIF, parse_edge_set("a --> b")),
    "mermaid": ("graph TD\n1[a] --> b(b) & c\ne", parse_edge_set("a --> b", "a --> c")),
    "lavaan": ("b ~ p*a + 0*e # y ~ x\nb ~~ c", parse_edge_set("a --> b", "b <-> c")),
    "arrows": ('e\na -> b; "b" <-> c\nc <- a', parse_edge_set("a --> b", "b <-> c", "a --> c")),
    "modelstring": ('[1] "[e][a][b|a][c|a:b]"', parse_edge_set("a --> b", "a --> c", "b --> c")),
}


@pytest.mark.parametrize("format_name", SAMPLE_BY_FORMAT)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_read_detects_format_from_content(tmp_path, format_name, encoding):
    text, expected_edges = SAMPLE_BY_FORMAT[format_name]
    expected_nodes = {"e"}
    for cause, _, effect in expected_edges:
        expected_nodes |= {cause, effect}
    content = f"\n{text}\n".replace("\n", "\r\n").encode(encoding)
    for format_option in (None, format_name):
        graph = read_text(tmp_path, content, "graph", format=format_option)
        assert get_edge_set(graph) == expected_edges
        assert set(graph) == expected_nodes


@pytest.mark.parametrize("format_name", SAMPLE_BY_FORMAT)
def test_format_is_read_from_gzip_file_and_from_string(tmp_path, format_name):
    text, expected_edges = SAMPLE_BY_FORMAT[format_name]
    assert (
        get_edge_set(read_text(tmp_path, gzip.compress(text.encode()), "graph.gz"))
        == expected_edges
    )
    assert get_edge_set(ga.graph(text)) == expected_edges


def test_read_tetrad_json_handles_ordinals_and_null_endpoints():
    graph = ga.graph(TETRAD_JSON)
    assert get_edge_set(graph) == parse_edge_set("b o-> a", "(u) --> b")
    assert len(graph) == 4


def test_read_tetrad_accepts_causal_learn_names_with_spaces(tmp_path):
    text = "Graph Nodes:\nheart rate;heart;x:1\n\nGraph Edges:\n1. x:1 --> heart rate nl\n"
    assert read_text(tmp_path, text).causal.directed_pairs() == [("x:1", "heart rate")]


def test_read_dagitty_uses_beta_as_weight(tmp_path):
    assert read_text(tmp_path, "dag{a<-b[beta=-.6]}", "g.dot").loc["b", "a"] == -0.6


def test_read_dot_uses_requested_attribute_as_weight(tmp_path):
    text = "digraph { a -> b [label=0.28] }"
    assert read_text(tmp_path, text, "g.dot", weight="label").loc["a", "b"] == 0.28
    with pytest.raises(ga.GraphError, match="no edge attribute 'w'"):
        read_text(tmp_path, text, "g.dot", weight="w")


def test_read_dot_uses_labels_when_nodes_are_numbered(tmp_path):
    text = 'graph { charset="latin1"; 0 [label="é"]; 1 [label=b]; 0 -- 1 }'
    assert get_edge_set(read_text(tmp_path, text, "g.dot")) == parse_edge_set("é --- b")


@pytest.mark.parametrize(
    ("keyword", "name"),
    [
        *(("dag", name) for name in ("HDL-C", "IL-6", "5-HT", "1e-5x", "a-b-c")),
        *(("digraph", name) for name in ("IL-6", "x.1", "2020-21", "TGF_β-1", "X:1")),
    ],
)
@pytest.mark.parametrize("statement", ["age -> {}", "{} -> age"])
def test_graph_raises_until_name_with_punctuation_is_quoted(keyword, name, statement):
    with pytest.raises(ga.GraphError, match=re.escape(f'Quote it: "{name}"')):
        ga.graph(f"{keyword} {{ {statement.format(name)} }}")
    graph = ga.graph(f"{keyword} {{ {statement.format(f'"{name}"')} }}")
    assert set(graph) == {"age", name}


def test_graph_accepts_hyphens_outside_names():
    assert ga.graph("dag { a->b [beta=-1.5e-3] b--c }").loc["b", "c"] == "---"
    text = """graph { // IL-6
        a [label=<<b>IL-6</b>>, width=0.5]; b [shape=record, label="<1> IL-6"]
        a--1.5; b:1-- -2 }"""
    assert get_edge_set(ga.graph(text)) == parse_edge_set("a --- 1.5", "b --- -2")


def test_read_dot_uses_arrowtail_when_dir_is_absent():
    text = """digraph g {
        a -> b [arrowtail=odot, arrowhead=normal]; b -> c [arrowtail=odot, arrowhead=odot];
        c -> d [arrowtail=normal, arrowhead=normal]; d -> e [arrowtail=none, arrowhead=normal];
        e -> f [arrowtail=normal, arrowhead=none]; f -> g [dir=forward, arrowtail=odot] }"""
    assert get_edge_set(ga.graph(text)) == parse_edge_set(
        "a o-> b", "b o-o c", "c <-> d", "d --> e", "f --> e", "f --> g"
    )


TETRAD_XML = """<?xml version="1.0" encoding="UTF-8"?>
<graph>
  <variables><variable>a</variable><variable>b</variable></variables>
  <edges><edge>a --&gt; b</edge></edges>
</graph>"""


def test_read_names_supported_exports_when_file_is_tetrad_xml(tmp_path):
    with pytest.raises(ga.GraphError, match=r"Tetrad's XML export.*text, JSON or DOT"):
        read_text(tmp_path, TETRAD_XML, "graph.xml")


TETRAD_HEADER = "Graph Nodes:\na;b\n\nGraph Edges:\n"
EXCESSIVE_DEPTH = 50_000
# 3,001 distinct nodes. An edge between two such groups expands to 9 million edges.
LARGE_DAGITTY_GROUP = "{" + "a " * 9 + " ".join(map(str, range(3000))) + "}"


@pytest.mark.parametrize(
    ("format_name", "text", "message"),
    [
        ("tetrad", "Graph Nodes:\na;b", "line 2 .*before 'Graph Edges:'"),
        ("tetrad", TETRAD_HEADER + "1. a --> b\n2. a --", "line 6 .*is not an edge"),
        ("tetrad", TETRAD_HEADER + "1. a --> b\n2. a", "line 6 .*is not an edge"),
        ("tetrad", TETRAD_HEADER + "1. a --> B\n", "line 5 .*did you mean 'b'"),
        ("tetrad", TETRAD_HEADER + "1. a --> b 2. b --> a\n", "line 5"),
        ("tetrad", TETRAD_HEADER + "1. a --> b [a --> b]:0.9;[no e", "line 5"),
        ("tetrad", TETRAD_HEADER + "1. a --> b\n2. a o-o b\n", "line 5 .*line 6 .*conflict"),
        ("tetrad", TETRAD_HEADER + "\n" + TETRAD_HEADER, "line 6 .*second graph"),
        ("tetrad", "Graph Nodes:\na;a\n\nGraph Edges:\n", "line 2 .*twice"),
        ("tetrad", "a --> b\nb --> c d\n", "line 2"),
        ("dagitty", "dag {\na -> b\n", "line 2 .*ends the file"),
        ("dagitty", "dag {\na => b }", "line 2"),
        ("dagitty", "dag { a }\ndag { b }", "line 2 .*after the end"),
        ("dagitty", "dag" + "{" * EXCESSIVE_DEPTH, "limit of 100"),
        ("dagitty", f"dag {{ {LARGE_DAGITTY_GROUP} -> {LARGE_DAGITTY_GROUP} }}", "limit"),
        ("dot", "digraph {\na -> b\n", "line 2 .*ends the file"),
        ("dot", "digraph {\na -> b\nb -> ; }", "line 3"),
        ("dot", "digraph {\n1a -> b }", "line 2"),
        ("dot", "digraph { a }\ndigraph { b }", "line 2 .*after the end"),
        ("dot", "digraph" + "{" * EXCESSIVE_DEPTH + "}" * EXCESSIVE_DEPTH, "limit of 100"),
        ("gml", "graph [\nnode [ id 0 ]\nedge [ source", "line 4"),
        ("gml", "graph " + "[ a " * EXCESSIVE_DEPTH, "limit of 100"),
        ("gml", 'graph [ node [ id 0 label "a" ] node [ id 1 label "a" ] ]', "duplicate labels"),
        ("graphml", GRAPHML[:-20], "line 6"),
        ("graphml", '<!DOCTYPE g [\n<!ENTITY e SYSTEM "other.txt">]><graphml/>', "line 2 .*entity"),
        ("graphml", GRAPHML.replace("</graph>", "</graph><graph/>"), "line 7 .*second"),
        ("bif", BIF.rpartition("\n")[0], "line 4 .*no probability block"),
        ("bif", BIF.replace("b | a", "b | q"), "line 8 .*no variable block"),
        ("hugin", HUGIN.rpartition("\n")[0], "line 3 .*'b', which has no potential"),
        ("hugin", "*Vertices 2\n", "line 1 .*Pajek"),
        ("xmlbif", XMLBIF.replace("<GIVEN>a", "<GIVEN>q"), "'q', but has no such variable"),
        ("xmlbif", XMLBIF.replace("ELEMENT", "ENTITY"), "line 2 .*entity"),
        ("xdsl", '<!DOCTYPE s [<!ENTITY e "x">]><smile/>', "line 1 .*entity"),
        ("xdsl", XDSL.replace("</nodes>", "</nodes><dynamic/>"), "dynamic"),
        ("json", NODE_LINK.replace('"directed": true,', ""), '"directed": true or false'),
        ("json", NODE_LINK.replace('"source": "a"', '"source": 0'), "lists 3 nodes"),
        ("json", NODE_LINK.replace("target", "to"), "lacks 'target'"),
        ("json", TETRAD_JSON.replace("MEASURED", "SELECTION"), "selection node 'a'"),
        ("json", '{"a": 1}', "not a graph of networkx"),
        ("json", "[" * EXCESSIVE_DEPTH, "malformed"),
        ("sif", "a pd b\nb pd\n", "line 2"),
        ("sif", "a binds b\nb cuts c\n", "'interaction' .* no role"),
        ("mtx", "%%MatrixMarket matrix coordinate real general\n2 2 2\n1 2 1\n", "truncated"),
        ("mtx", "%%MatrixMarket matrix array real general\n99999 99999\n", "limit"),
        ("numpy", "truncated", "pickled|not a valid NumPy"),
        ("modelstring", "[a][b|a", "line 1"),
        ("modelstring", "[b|a]", "parent 'a'"),
        ("excel", "PK\3\4 truncated", "not a valid .xlsx"),
        ("parquet", "PAR1 truncated", "not a valid Parquet"),
        ("netcdf", "CDF\1 truncated", "xarray cannot read"),
    ],
    ids=lambda value: value[:20],
)
def test_read_raises_with_location_when_malformed(tmp_path, capfd, format_name, text, message):
    with pytest.raises(ga.GraphError, match=rf"graph\.x: .*{message}"):
        read_text(tmp_path, text, "graph.x", format=format_name)
    assert not capfd.readouterr().err


@pytest.mark.parametrize("format_name", ["dagitty", "dot", "gml", "graphml", "xdsl", "json"])
def test_read_raises_when_file_is_truncated_at_any_position(tmp_path, format_name):
    text, _ = SAMPLE_BY_FORMAT[format_name]
    for length in range(len(text)):
        with pytest.raises(ga.GraphError):
            read_text(tmp_path, text[:length], f"graph.{format_name}")


FUZZ_TEXT_BY_FORMAT = {
    **{format_name: text for format_name, (text, _) in SAMPLE_BY_FORMAT.items()},
    "matrix": 'Title\n,a,"b",c\na,0,0.5,0\nb,0,0,-->\nc,0,1,0\n',
    "edges": 'from;to;mark;weight;lag\na;b;-->;0,5;1\n"b";c;o-o;;0\n',
    "dream": "a\tb\t1\nb\tc\t1\nc\ta\t0\n",
}
FUZZ_ITERATIONS = 120
SPECIAL_TOKENS = [*'"\\\n\t{}[]<>,;%=é', "1e999", "-1"]


def mutate_text(rng, text):
    """Replace up to two tokens of `text` by up to two random tokens, at one to three positions."""
    tokens = re.findall(r"\w+|\W", text)
    token_pool = [*tokens, *SPECIAL_TOKENS]
    for _ in range(rng.integers(1, 4)):
        start = rng.integers(len(tokens))
        replacement = rng.choice(token_pool, rng.integers(3))
        tokens[start : start + rng.integers(3)] = replacement
    return "".join(tokens)


def remove_non_alphanumeric(text):
    return re.sub(r"[\W_]", "", text)


@pytest.mark.parametrize("format_name", FUZZ_TEXT_BY_FORMAT)
def test_read_returns_valid_graph_or_raises_when_file_is_corrupted(tmp_path, format_name):
    rng = np.random.default_rng(0)
    error_count = 0
    for _ in range(FUZZ_ITERATIONS):
        text = mutate_text(rng, FUZZ_TEXT_BY_FORMAT[format_name])
        try:
            graph = read_text(tmp_path, text, "graph", format=rng.choice([format_name, None]))
        except ga.GraphError:
            error_count += 1
            continue
        # Every label must come from the file, and the graph must survive a round trip.
        nodes = list(graph.causal.parents())
        for node in nodes:
            assert remove_non_alphanumeric(str(node)) in remove_non_alphanumeric(text)
        if nodes:
            graph.causal.write(tmp_path / "copy.parquet")
            assert get_edge_set(ga.read(tmp_path / "copy.parquet")) == get_edge_set(graph)
    assert 0 < error_count < FUZZ_ITERATIONS
