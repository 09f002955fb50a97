"""Reading delimited tables and workbooks as spreadsheets, R and pandas save them."""

import numpy as np
import openpyxl
import pandas as pd
import pytest

import graph_accessor as ga
from graph_accessor.io.read import read_observations
from graph_accessor.io.tabular.csv_writer import format_result_csv
from tests.io.helpers import (
    assert_graphs_equal,
    get_edge_set,
    parse_edge_set,
    read_text,
    write_file,
)

NODES = ["NA", "01", "1.10", "é"]
ADJACENCY = [[0, 0.5, 0, 0], [0, 0, -1.25, 0], [0, 0, 0, 2], [0, 0, 0, 0]]
GRAPH = pd.DataFrame(ADJACENCY, NODES, NODES)
MATRIX = ",NA,01,1.10,é\nNA,0,0.5,0,0\n01,0,0,-1.25,0\n1.10,0,0,0,2\né,0,0,0,0\n"
EDGES = "cause,effect,weight\nNA,01,0.5\n01,1.10,-1.25\n1.10,é,2\n"


def use_decimal_commas(text, separator):
    return text.replace(",", separator).replace("0.5", "0,5").replace("1.25", "1,25")


def build_line_mapper(transform_line):
    """Return a function that applies `transform_line` to each line of a text."""
    return lambda text: "".join(transform_line(line) + "\n" for line in text.splitlines())


FILE_VARIANTS = {
    "clean": lambda text: text,
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace(",", "\t").encode("utf-16"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "no last newline": str.rstrip,
    "semicolons": lambda text: use_decimal_commas(text, ";"),
    "tabs and commas": lambda text: use_decimal_commas(text, "\t"),
    "pipes": lambda text: text.replace(",", "|"),
    "sep line": lambda text: "sep=;\n" + use_decimal_commas(text, ";"),
    "title": lambda text: "Sachs network, 2005\n\n" + text,
    "padded title": lambda text: "My graph,,\n,,\n" + text,
    "comment": lambda text: "# made on 3 May, by hand, twice, with care\n" + text,
    "empty rows": lambda text: text.replace("\n", "\n\n,,\n  \n"),
    "spaces": lambda text: text.replace(",", " , "),
    "quotes": build_line_mapper(lambda line: ",".join(f'"{field}"' for field in line.split(","))),
    "trailing separators": build_line_mapper(lambda line: line + ",,"),
    "trailing below the header": lambda text: text.replace("\n", ",\n").replace(",\n", "\n", 1),
    "margin": build_line_mapper(lambda line: ",," + line),
    "minus sign": lambda text: text.replace("-", "−"),
}


@pytest.mark.parametrize("text", [MATRIX, EDGES], ids=["matrix", "edges"])
@pytest.mark.parametrize("variant", FILE_VARIANTS)
def test_read_returns_same_graph_for_each_file_variant(tmp_path, text, variant):
    assert_graphs_equal(read_text(tmp_path, FILE_VARIANTS[variant](text)), GRAPH)


@pytest.mark.parametrize(
    "text",
    [
        '"","a","b","c"\n"a",0,1,0\n"b",0,0,1\n"c",0,0,0\n',
        '"a","b","c"\n0,1,0\n0,0,1\n0,0,0\n',
        '"a" "b" "c"\n"a" 0 1 0\n"b" 0 0 1\n"c" 0 0 0\n',
        "   a  b  c\na  0  1  0 \nb  0  0  1 \nc  0  0  0 \n",
        '"","a","b","c"\n"1",0,1,0\n"2",0,0,1\n"3",0,0,0\n',
        "Unnamed: 0,a,b,c\na,0,1,0\nb,0,0,1\nc,0,0,0\n",
        "node,c,a,b\nb,1,0,0\na,0,0,1\nc,0,0,0\n",
        "effect\\cause,a,b,c\na,0,0,0\nb,1,0,0\nc,0,1,0\n",
        ",a,b,c\na,FALSE,TRUE,FALSE\nb,false,False,true\nc,FALSE,FALSE,FALSE\n",
        ",a,b,c\na,,TRUE,\nb,,,TRUE\nc,,,\n",
        ",a,b,c\na,,1,\nb,,,1\nc,,,\n",
        ",a,b,c\na,0,1,\nb,,0,1\nc,,,0\n",
        ",a,b,c\na,NA,1,0\nb,0,-,1\nc,0,0,\n",
        ",a,b,c\na,,-->,\nb,<--,,-->\nc,0,,\n",
        "From,To\na,b\nb,c\n",
        " TARGET ,source\nb,a\nc,b\n",
        '"","from","to"\n"1","a","b"\n"2","b","c"\n',
        '"from" "to"\n"1" "a" "b"\n"2" "b" "c"\n',
        "cause,effect,weight\na,b\nb,c,NA\n",
        'cause,effect,note\na,b,"two\nlines; more"\nb,c,x;y\n',
        "Source,Target,Type\na,b,Directed\nc,b,<-\n",
        "a\tb\t1\nb\tc\t1\na\tc\t0\n",
    ],
)
def test_read_parses_each_table_layout_of_chain(tmp_path, text):
    chain = pd.DataFrame(np.eye(3, k=1), list("abc"), list("abc"))
    assert_graphs_equal(read_text(tmp_path, text), chain)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        (b"BZh9\0\0", "not plain text"),
        (",a,b\na,0,\nb,0,0\n", "line 2 has no value in column 'b'"),
        (",a,b\na,0,1\nb,x,0\n", "line 3 has 'x' in column 'a'"),
        (",a,b\na,0,inf\nb,0,0\n", "line 2 has inf"),
        (",a,b,c\na,0,1,0\nb,0,0,1\n", "2 rows follow, up to line 3"),
        (",a,b,c\na,,1,\nb,,,1\nc,", "line 4 has 2 cells"),
        (",a,b,c\na,0,1,0\nb,0,0,1,5\nc,0,0,0\n", "line 3 has 5 cells"),
        (",a,b\na,0,1\nB,0,0\n", "line 3 is not in the header"),
        (",a,b\na,0,1\na,0,0\n", "line 3 repeats the row label 'a'"),
        (",a,a\na,0,1\na,0,0\n", "duplicate labels"),
        ("0,1\n0,0\n", "convention="),
        ("0,1\n1,2\n2,3\n", "may be an edge or the labels"),
        ("a,b\nb,c\nc,d\n", "format='pairs'"),
        ("from,to\na,b\nb c\nc,d\n", "line 3 has 1 cell,"),
        ("from,to,weight\na,b,1\nb,c", "line 3 has 2 cells"),
        ('from,to\na,b\n"b,c\nc,d\n', "line 3 opens a quote"),
        ("from,to\na,b,0.5\nb,c,0.7\n", "Name every column"),
        ("from,to\n" + "a,b\n" * 50 + "b,c,d\n", "line 52 has 3 cells"),
        ("from,to\na,b\nfrom,to\nb,c\n", "line 3 repeats the header"),
        ("a,b\nfrom,to\nb,c\n", "line 1 lists an edge above the header"),
        ("from,to\na,b\n\n,c\n", r"line 4 \(c\) has only one end"),
        ('from,to,note\na,b,"x\ny"\n,c,z\n', r"line 4 \(c, z\)"),
        ("from,to,weight\na,b,strong\n", "line 2 .* not a finite number"),
        ("from,to,weight\na,b,2\nTotal,,2\n", "line 3 .* only one end"),
        ("from,to,lag\na,b,-1\n", "line 2 .* negate"),
        ('from,to,weight\na,b,"1,234"\n', "line 2 has '1,234', which may be 1234 or 1.234"),
        ("a\tb\t1\nb\tc\t1\nc\td\t2\n", "line 3 is not a valid row of a DREAM"),
    ],
)
def test_read_raises_with_line_number_when_table_is_invalid(tmp_path, text, message):
    with pytest.raises(ga.GraphError, match=rf"graph\.csv: .*{message}"):
        read_text(tmp_path, text)


@pytest.mark.parametrize(
    ("fields", "weights"),
    [
        (["1,234", "2"], [1.234, 2]),
        (["1.234", "0,5"], [1234, 0.5]),
        (["1,234", "0.5"], [1234, 0.5]),
        (["1.234,5", "1,5E-3"], [1234.5, 0.0015]),
    ],
)
def test_read_infers_decimal_mark_from_other_numbers(tmp_path, fields, weights):
    graph = read_text(tmp_path, ";a;b;c\na;0;{};0\nb;0;0;{}\nc;0;0;0\n".format(*fields))
    assert [graph.loc["a", "b"], graph.loc["b", "c"]] == weights


def test_read_takes_labels_from_nodes_when_matrix_is_unlabeled(tmp_path):
    adjacency = np.array([[0, 0, 0], [0.5, 0, 0], [0, 0, 0]])
    np.savetxt(tmp_path / "bare.txt", adjacency, header="from numpy, with two words")
    pd.DataFrame(adjacency).to_csv(tmp_path / "frame.csv")
    pd.DataFrame(adjacency).to_csv(tmp_path / "header.csv", index=False)
    for path in tmp_path.iterdir():
        graph = ga.read(path, convention="lingam", nodes=list("xyz"))
        assert graph.causal.directed_pairs() == [("x", "y")]


def test_read_accepts_numbers_and_endpoint_names_as_matrix_labels(tmp_path):
    assert read_text(tmp_path, "id,7,9\n7,0,1\n9,0,0\n").loc["7", "9"] == 1
    assert read_text(tmp_path, ",parent,child\nparent,0,1\nchild,0,0\n").loc["parent", "child"] == 1


def test_read_parses_pairs_without_header(tmp_path):
    assert read_text(tmp_path, "a b 0.5\nb c 1\n", format="pairs").loc["a", "b"] == 0.5
    assert read_text(tmp_path, "a,b,1,,\nb,c,-2\n", format="pairs").loc["b", "c"] == -2
    graph = read_text(tmp_path, "a,b,o->\nb,c,---\n", format="pairs")
    assert get_edge_set(graph) == parse_edge_set("a o-> b", "b --- c")


def test_read_interprets_two_way_pair_as_feedback_only_in_dream(tmp_path):
    assert get_edge_set(read_text(tmp_path, "from,to\na,b\nb,a\n")) == parse_edge_set("a --- b")
    graph = read_text(tmp_path, "a\tb\t1\nb\ta\t1\na\tc\t0\nb\tc\t0\nc\ta\t0\nc\tb\t0\n")
    assert get_edge_set(graph) == parse_edge_set("a <=> b")
    assert list(graph) == list("abc")


def test_read_returns_empty_graph_when_table_has_only_header(tmp_path):
    assert not read_text(tmp_path, "cause,effect\n", nodes=["a", "b"]).to_numpy().any()


def test_read_raises_when_node_limit_is_exceeded(tmp_path):
    names = [f"n{i}" for i in range(25_002)]
    for text in (",".join(["", *names]), "from,to\n" + "".join(f"a,{name}\n" for name in names)):
        with pytest.raises(ga.GraphError, match="limit of 25,000"):
            read_text(tmp_path, text)


def test_read_raises_when_option_or_path_is_invalid(tmp_path):
    for text, options in [
        (EDGES, {"convention": "lingam"}),
        (MATRIX, {"dims": "run"}),
        (MATRIX, {"weight": "w"}),
        (MATRIX, {"format": "xml"}),
    ]:
        with pytest.raises(ga.GraphError, match=f"{next(iter(options))}="):
            read_text(tmp_path, text, **options)
    for path in (tmp_path, tmp_path / "absent.csv", GRAPH):
        with pytest.raises(ga.GraphError, match=r"cannot read|ga\.graph"):
            ga.read(path)


def test_read_finds_table_in_workbook_with_title_margin_and_notes(tmp_path):
    workbook = openpyxl.Workbook()
    path = tmp_path / "graph.xlsx"
    workbook.active.append(["Read me"])
    sheet = workbook.create_sheet("graph")
    body = [[node, *entries] for node, entries in zip(NODES, ADJACENCY, strict=True)]
    for row in (["My graph"], [], [None, *NODES], *body):
        sheet.append([None, *row])
    workbook.save(path)
    assert_graphs_equal(ga.read(path), GRAPH)
    sheet["D4"] = "#DIV/0!"
    workbook.save(path)
    with pytest.raises(ga.GraphError, match="line 4 has '#DIV/0!'"):
        ga.read(path)
    workbook.copy_worksheet(sheet)
    workbook.save(path)
    with pytest.raises(ga.GraphError, match="each hold a table"):
        ga.read(path)


def test_read_observations_infers_same_dtypes_in_each_format(tmp_path):
    data = pd.DataFrame({"x": [0.5, np.nan, 1234.5], "n": [1, 2, 3], "sex": ["F", "M", "é"]})
    data.to_excel(tmp_path / "data.xlsx")
    data.to_parquet(tmp_path / "data.parquet")
    data.to_csv(tmp_path / "data.tsv", sep="\t", index=False)
    text = "Trial 7\n\n" + data.to_csv(sep=";", decimal=",", na_rep="NA").replace("\n", "\n\n")
    write_file(tmp_path, text.encode("cp1252"), "data.csv")
    for path in tmp_path.iterdir():
        pd.testing.assert_frame_equal(read_observations(path), data)


def test_format_result_csv_escapes_formulas():
    table = pd.DataFrame({"f1": [-0.5], "=x": ["@y"]}, pd.Index(["=1+1"], name="estimate"))
    assert format_result_csv(table) == "estimate,f1,'=x\n'=1+1,-0.5,'@y\n"


def test_read_observations_accepts_text_among_levels_but_not_measurements(tmp_path):
    with pytest.raises(ga.GraphError, match="line 2 has 'mg' among the numbers of 'dose'"):
        read_observations(write_file(tmp_path, "dose,n\nmg,-\n0.5,1\n"))
    assert read_observations(write_file(tmp_path, "dose,n\n0.5,1\n1,3+\n"))["n"].tolist() == [
        "1",
        "3+",
    ]


@pytest.mark.parametrize("weight", [1, 300, 0.5])
@pytest.mark.parametrize("variant", ["clean", "quotes", "spaces", "title", "empty rows", "pipes"])
def test_read_parses_wide_matrix_in_each_file_variant(tmp_path, weight, variant):
    names = [f"{i:03}" for i in range(120)]
    graph = pd.DataFrame(np.eye(120, k=1, dtype=int), names, names).astype(type(weight))
    graph.iloc[50, 7] = weight
    for text in (graph.to_csv(), graph.to_csv(index=False)):
        actual = read_text(tmp_path, FILE_VARIANTS[variant](text))
        assert actual.to_numpy().tolist() == graph.to_numpy().tolist()
        assert list(actual.index) == list(actual) == names


def test_read_merges_equivalent_unicode_labels_and_warns_of_case_collision(tmp_path):
    graph = read_text(tmp_path, "from,to\nx,caf\xe9 noir\ncafe\u0301\xa0noir,X\n")
    assert len(graph) == 3
    assert graph.causal.is_dag()
    assert read_text(tmp_path, ",\xe9,b\ne\u0301,0,1\nb,0,0\n").loc["\xe9", "b"] == 1
    with pytest.warns(ga.GraphWarning, match="'Age' on line 2 and 'AGE'"):
        read_text(tmp_path, "from,to\nsex,Age\nAGE,bp\n")
