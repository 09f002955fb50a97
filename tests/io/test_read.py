"""`ga.read` preserves the information in a file, and raises if its meaning is ambiguous."""

import sys
import zipfile

import networkx as nx
import numpy as np
import openpyxl
import pandas as pd
import pytest

import graph_accessor as ga
from graph_accessor.io.read import read_observations
from tests.io.helpers import get_edge_set, parse_edge_set, read_text, write_file

CHAIN = ga.graph([("a", "b"), ("b", "c")])


def list_edge_rows(graph, *column_names):
    """Return the sorted tuples of (cause, effect, *columns) in the edge table of `graph`."""
    table = graph.causal.edges()
    return sorted(table[["cause", "effect", *column_names]].itertuples(index=False, name=None))


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("from,to,method\na,b,pc\nb,c,ges\n", {}, r"dims=\['method'\]"),
        ("from,to,method\na,b,pc\na,c,\nb,c,ges\n", {}, r"dims=\['method'\]"),
        ("from,to,status\na,b,\nb,c,removed\n", {}, r"dims=\['status'\]"),
        ("id,from,to\n1,a,b\n1,b,c\n2,a,c\n", {}, r"dims=\['id'\]"),
        ("from,to,weight\na,b,0.5\nb,c,\n", {}, "line 3 .* has no weight"),
        ("from,to,weight\na,b,0.5\nb,c,n/a\n", {}, "line 3 .* has no weight"),
        ("a,b,0.5\nb,c,n/a\n", {"format": "pairs"}, "line 2 .* has no weight"),
        (",a,b,c\na,,0.5,\nb,,,n/a\nc,,,\n", {}, "line 3 has no value in column 'c'"),
        ("a,b,0\nb,c,2\n", {"format": "pairs"}, r"columns=\['cause', 'effect', 'lag'\]"),
        ("a,b,0\nb,c,1\n", {}, r"columns=\['cause', 'effect', 'lag'\]"),
        ("from,to,strength,direction\na,b,1,1\nb,a,,0\n", {}, "line 3 .* not from 0 to 1"),
        ("from,to,direction\na,b,reverse\n", {}, "what kind of edge"),
        ("from,to,k\na,b,1\n", {"columns": {"lag": ["k"]}}, "one header"),
        ("Killed\n", {}, "is not a graph"),
        ("a->b\n", {}, "is not a graph"),
        ("exit code 1\n", {}, "is not a graph"),
        ("from,to\na,b\n# of kids,b\n", {}, "line 3 .* comment or a row"),
        ("from,to,weight,p\na,b,2,0.1\n", {}, "both weights"),
        (",a,b\na,0,1\nb,0,0\n", {"format": "matrix", "columns": {"score": "a"}}, "columns="),
        ("from,to\né,b\n", {"encoding": "ascii"}, "not in encoding='ascii'"),
        ("from,to\na,b\n", {"encoding": "klingon"}, "is unknown"),
    ],
)
def test_read_raises_when_input_is_ambiguous(tmp_path, text, options, message):
    with pytest.raises(ga.GraphError, match=message):
        read_text(tmp_path, text, **options)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("from,to\na,b\n# comment, here\nb,c\n", {}),
        ("from,to\na,b\n#a,c\n# a,c\nb,c\n#one, two, three\n#\n", {}),
        ('from,to,weight\na,b,1\n"# by hand, twice",,\nb,c,1\n', {}),
        ("# comment, here\na,b\nb,c\n", {"format": "pairs"}),
        ("# two words\na b\n# more\nb c\n", {"format": "pairs"}),
        (",a,b,c\na,0,1,0\n# so far, so good\nb,0,0,1\nc,0,0,0\n", {}),
        ("from,to\na,b\nb,c\nTotal,2\n", {}),
        ("From,To,W\na,b,0.5\nb,c,2\nTotal,,2.5\n", {"weight": "w"}),
        ("a,b,0.5\nb,c,2\nTotal,,2.5\n", {"format": "pairs"}),
        (",a,b,c\na,0,1,0\nb,0,0,1\nc,0,0,0\nTotal,0,1,1\n", {}),
        (",a,b,c,Total\na,0,1,0,1\nb,0,0,1,1\nc,0,0,0,0\nTotal,0,1,1,2\n", {}),
    ],
)
def test_read_skips_comments_and_totals(tmp_path, text, options):
    assert CHAIN.causal.shd(read_text(tmp_path, text, **options)) == 0


def test_read_keeps_labels_that_resemble_comments_and_totals(tmp_path):
    graph = ga.graph([("# of kids", "total"), ("#a", "a"), ("a", "total")])
    path = tmp_path / "graph.csv"
    for layout in ("edges", "matrix"):
        graph.causal.write(path, format=layout)
        assert get_edge_set(ga.read(path)) == get_edge_set(graph)
    assert len(read_text(tmp_path, "cause,effect,mark\n# of kids,b,-->\n#c,b,-->\n")) == 3


@pytest.mark.parametrize("summary", ["Total,45,12", "Summe,45,12", ",45,12", "Mean,5,1\nSD,2,1"])
def test_read_observations_drops_summary_rows(tmp_path, summary):
    body = "".join(f"{'ab'[i % 2]},{i},{2 if i < 4 else 1}\n" for i in range(1, 10))
    data = read_observations(write_file(tmp_path, f"g,x,y\n{body}{summary}\n"))
    assert data["x"].tolist() == list(range(1, 10))
    assert (
        len(read_observations(write_file(tmp_path, f"g,x,y\naverage,1,1\n{body}average,5,1\n")))
        == 11
    )
    assert len(read_observations(write_file(tmp_path, f"g,x,y\n{body}Max,5,1\n"))) == 10


def test_read_raises_when_excel_formula_has_no_saved_value(tmp_path):
    workbook = openpyxl.Workbook()
    path = tmp_path / "graph.xlsx"
    for row in (["from", "to", "weight"], ["a", "b", "=1/2"]):
        workbook.active.append(row)
    workbook.save(path)

    def copy_with_saved_value(value):
        copy_path = tmp_path / "copy.xlsx"
        with zipfile.ZipFile(path) as original, zipfile.ZipFile(copy_path, "w") as copy:
            for name in original.namelist():
                copy.writestr(name, original.read(name).replace(b"</f>", b"</f><v>%s</v>" % value))
        return copy_path

    assert ga.read(copy_with_saved_value(b"0.5")).loc["a", "b"] == 0.5
    # openpyxl requests a recalculation on loading, so a saved 0 is a placeholder.
    for unsaved_path in (path, copy_with_saved_value(b"0")):
        with pytest.raises(ga.GraphError, match="formula in cell C2"):
            ga.read(unsaved_path)


def test_read_keeps_missing_edge_scores_as_nan(tmp_path):
    graph = read_text(tmp_path, ",a,b,c\na,,1e-5,\nb,0.7,,1e-9\nc,0.8,NA,\n")
    assert get_edge_set(graph.causal.threshold(0.05, evidence="low")) == get_edge_set(CHAIN)
    graph = read_text(tmp_path, ",a,b,c\na,,1e-5,\nb,1e-5,,1e-9\nc,,1e-9,\n")
    assert get_edge_set(graph.causal.threshold(0.05, evidence="low")) == parse_edge_set(
        "a --- b", "b --- c"
    )
    scores = read_text(tmp_path, "from,to,pvalue\na,b,1e-5\nb,c,1e-30\na,c,0.6\n")
    path = tmp_path / "scores.csv"
    scores.causal.write(path)
    pd.testing.assert_frame_equal(ga.read(path), scores)


@pytest.mark.parametrize("form", ["matrix", "table"])
def test_read_recognizes_p_values_and_signs(tmp_path, form):
    text = "from,to,p\na,b,1e-5\nb,c,0\na,c,0.6\n"
    for options in ({}, {"weight": "p"}):
        scores = read_text(tmp_path, text, form=form, **options)
        assert CHAIN.causal.auroc(scores, evidence="low") == 1
    signed = "a,b,+\nb,a,-\nb,c,-\n"
    for text, format in (("Gene1,Gene2,Type\n" + signed, None), (signed, "pairs")):
        graph = read_text(tmp_path, text, format=format, form=form)
        assert list_edge_rows(graph, "weight") == [("a", "b", 1), ("b", "a", -1), ("b", "c", -1)]


def test_read_gives_no_sign_to_edge_listed_with_both_signs(tmp_path):
    table = read_text(tmp_path, "TF,target,Type\na,b,+\na,b,-\nb,c,-\n", form="table")
    np.testing.assert_array_equal(table["weight"], [np.nan, -1])


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("01,2,0\n2,3,2\n", {"columns": ["cause", "effect", "lag"]}),
        ("01,2,0\n2,3,2\n", {"columns": ["cause", "effect", "lag"], "format": "pairs"}),
        ("01 2 0\n2 3 2\n", {"columns": {"lag": 2}}),
        ("0;x;2;01\n2;y;3;2\n", {"columns": ["lag", None, "effect", "cause"]}),
        ("to,from,k\n01,2,0\n2,3,2\n", {"columns": ["cause", "effect", "lag"]}),
        (
            "My links\n\nk,y,x\n0,2,01\n2,3,2\n",
            {"columns": {"cause": "x", "effect": "y", "lag": "k"}},
        ),
        (
            "x,target,k,n\n01,2,0,5\n2,3,2,6\n",
            {"columns": {"cause": "x", "lag": "k", "ignore": "n"}},
        ),
        ('digraph {"01" -> 2 [label=0]; 2 -> 3 [label="(2,)"]}', {"columns": {"lag": "label"}}),
    ],
)
def test_read_applies_columns_in_each_text_layout(tmp_path, text, options):
    graph = read_text(tmp_path, text, "graph.txt", **options)
    assert list_edge_rows(graph, "lag") == [("01", "2", 0), ("2", "3", 2)]


def test_columns_applies_to_binary_formats_special_layouts_and_objects(tmp_path):
    table = pd.DataFrame({"y": ["b", "c"], "x": ["a", "b"], "MI": [0.5, 0.2], "weight": 1})
    columns = {"cause": "x", "effect": "y", "score": "MI"}
    table.to_excel(tmp_path / "t.xlsx")
    table.to_parquet(tmp_path / "t.parquet")
    graphs = [ga.read(path, columns=columns) for path in tmp_path.iterdir()]
    graphs += [ga.graph(table, columns=columns), ga.from_edges(table, columns=columns)]
    graphs += [ga.graph(table.to_numpy().tolist(), columns=["effect", "cause", "score", None])]
    for graph in graphs:
        assert list_edge_rows(graph, "score") == [("a", "b", 0.5), ("b", "c", 0.2)]
    options = {"format": "dream", "columns": ["effect", "cause", "weight"]}
    assert get_edge_set(read_text(tmp_path, "b\ta\t1\na\tb\t0\n", **options)) == parse_edge_set(
        "a --> b"
    )
    text = "Variable i,Variable j,Time lag of i,Link type i --- j,Link value\na,b,1,-->,0.3\n"
    lagged_graph = read_text(tmp_path, text, columns={"score": "Link value"})
    assert list_edge_rows(lagged_graph, "lag", "score") == [("a", "b", 1, 0.3)]


@pytest.fixture(params=["networkx", "dot", "gml", "graphml"])
def convert_edges(request, tmp_path):
    """A function that converts edges with attributes to a graph, directly or through a file."""
    writers = {"dot": nx.nx_agraph.write_dot, "gml": nx.write_gml, "graphml": nx.write_graphml}

    def convert_network(*edges, **options):
        if request.param == "networkx":
            return ga.graph(nx.DiGraph(edges), **options)
        path = tmp_path / f"g.{request.param}"
        writers[request.param](nx.DiGraph(edges), path)
        return ga.read(path, **options)

    return convert_network


def test_edge_attributes_have_same_roles_as_columns(convert_edges):
    feedback_graph = convert_edges(
        ("a", "b", {"weight": 0.9}), ("b", "a", {"weight": -0.8, "color": "red"})
    )
    assert list_edge_rows(feedback_graph, "weight") == [("a", "b", 0.9), ("b", "a", -0.8)]
    scores = convert_edges(("a", "b", {"importance": 3.5}), ("b", "a", {"importance": 0.5}))
    assert list_edge_rows(scores, "score") == [("a", "b", 3.5), ("b", "a", 0.5)]
    assert list_edge_rows(convert_edges(("a", "b", {"time_lag": 3})), "lag") == [("a", "b", 3)]
    assert convert_edges(("a", "b", {"label": "-"}), ("b", "c", {"label": "+"})).loc["a", "b"] == -1
    assert get_edge_set(convert_edges(("a", "b", {"type": "bidirected"}))) == parse_edge_set(
        "a <-> b"
    )
    assert convert_edges(("a", "b", {"effect": 0.5}), weight="effect").loc["a", "b"] == 0.5
    assert convert_edges(("a", "b", {"n": 7}), columns={"ignore": "n"}).loc["a", "b"] == 1
    assert convert_edges(("a", "b", {"label": "as Pearl says"})).loc["a", "b"] == 1


def test_edge_attribute_without_role_raises(convert_edges):
    for name in ("strength", "label"):
        with pytest.raises(ga.GraphError, match=f"numeric edge attribute '{name}' has no role"):
            convert_edges(("a", "b", {name: 3}))
    with pytest.raises(ga.GraphError, match=r"attribute 'by' .* may identify the graph"):
        convert_edges(("a", "b", {"by": "pc"}), ("b", "c", {"by": "ges"}))


def test_graph_expands_tuple_of_lags_to_one_edge_each():
    network = nx.DiGraph([("a", "b", {"time_lag": (1, 2)})])
    other_network = nx.DiGraph([("a", "b", {"time_lag": (3, 5)})])
    assert list_edge_rows(ga.graph(network), "lag") == [("a", "b", 1), ("a", "b", 2)]
    assert ga.graph(network).causal.shd(other_network) == 4


def test_graph_does_not_default_missing_weight_to_one():
    with pytest.raises(ga.GraphError, match="has no weight"):
        ga.graph([("a", "b", 0.5), ("b", "c", None)])
    weights = ga.graph([("a", "b", 0.5), ("b", "c")]).causal.edges()["weight"]
    np.testing.assert_array_equal(weights, [0.5, np.nan])


@pytest.mark.parametrize(
    ("text", "edges"),
    [
        ("digraph { edge [dir=both]; a -> b; b -> c [dir=forward] }", ["a <-> b", "b --> c"]),
        ("digraph { edge [dir=both arrowtail=odot]; a -> b }", ["a o-> b"]),
        ("digraph { edge [style=invis]; a -> b; b -> c [style=solid] }", ["b --> c"]),
        ('digraph { charset=latin1; "charset=utf8" -> "é" }', ["charset=utf8 --> é"]),
        ("digraph {\xa0a\xa0-> b }", ["a --> b"]),
        ("strict digraph { a -> b [weight=None] }", ["a --> b"]),
        (
            "Graph Nodes:\na;b\n\nGraph Edges:\n1. a --> b [a --> b]:0.9;[edge]:0.9 dd nl",
            ["a --> b"],
        ),
        ("1. a --> b [a --> b]:0.9;[edge]:0.9; pd pl\n", ["a --> b"]),
    ],
)
def test_read_applies_dot_defaults_and_skips_tetrad_suffixes(tmp_path, text, edges):
    assert get_edge_set(read_text(tmp_path, text, "graph.txt")) == parse_edge_set(*edges)


def test_read_applies_dot_default_weight_and_negates_tee_arrowhead(tmp_path):
    text = "digraph { edge [weight=2]; a -> b; b -> c [arrowhead=tee] }"
    assert list_edge_rows(read_text(tmp_path, text, "g.dot"), "weight") == [
        ("a", "b", 2),
        ("b", "c", -2),
    ]


def test_read_raises_import_error_for_dot_without_pygraphviz(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    with pytest.raises(ImportError, match="Reading DOT needs pygraphviz"):
        read_text(tmp_path, "digraph { a -> b }", "g.dot")


def test_read_uses_explicit_encoding(tmp_path):
    for encoding in ("cp1251", "KOI8-R", "utf-8-sig", "utf-16"):
        path = write_file(tmp_path, "from,to\nдым,рак\n".encode(encoding))
        assert list(ga.read(path, encoding=encoding)) == ["дым", "рак"]
        assert read_observations(path, encoding)["to"].tolist() == ["рак"]


def test_write_raises_when_file_is_read_only(tmp_path):
    path = write_file(tmp_path, "old")
    path.chmod(0o444)
    with pytest.raises(ga.GraphError, match="read-only"):
        CHAIN.causal.write(path)
    assert path.read_text() == "old"


@pytest.mark.parametrize(
    ("class_name", "adjacency", "edge"),
    [
        ("DirectLiNGAM", [[0, 0], [2, 0]], "a --> b"),
        ("LiM", [[0, 2], [0, 0]], "a --> b"),
        ("RCD", [[0, np.nan], [np.nan, 0]], "a <-> b"),
        ("BottomUpParceLiNGAM", [[0, np.nan], [np.nan, 0]], "a o-o b"),
        ("GroupLiNGAM", [[0, np.nan], [np.nan, 0]], "a o-o b"),
    ],
)
def test_graph_selects_convention_by_lingam_class(class_name, adjacency, edge):
    attributes = {"__module__": "lingam", "adjacency_matrix_": np.array(adjacency)}
    model = type(class_name, (), attributes)()
    assert get_edge_set(ga.graph(model, nodes=["a", "b"])) == parse_edge_set(edge)
