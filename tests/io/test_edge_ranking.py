"""Reading ranked lists of edges."""

import numpy as np
import pandas as pd
import pytest

import graph_accessor as ga
from graph_accessor.io import text_source
from graph_accessor.io.text_source import TextSource
from tests.io.helpers import read_text

RANKING = pd.DataFrame({"cause": ["b", "a", "a"], "effect": list("abc"), "score": [2.5, 0.5, 0.0]})
BODY = "b,a,2.5\na,b,0.5\na,c,0\n"
# The number of rows in each chunk that pandas reads from a table of three columns.
PANDAS_CHUNK_ROWS = 262_144


@pytest.fixture
def large_file_limits(monkeypatch):
    """Treat every file as large, with a head of a few lines."""
    monkeypatch.setattr(text_source, "MIN_LARGE_FILE_BYTES", 0)
    monkeypatch.setattr(text_source, "CHUNK_BYTES", 32)


@pytest.fixture(params=["small", "large"])
def any_file_size(request):
    if request.param == "large":
        request.getfixturevalue("large_file_limits")


@pytest.mark.usefixtures("any_file_size")
@pytest.mark.parametrize(
    ("text", "columns"),
    [
        (f"Gene1,Gene2,EdgeWeight\n{BODY}".replace(",", "\t"), None),
        (f"TF,target,importance\n{BODY}".replace("\n", "\r\n"), None),
        (f"My ranking\n\nTF,target,importance\n{BODY}".replace("\n", "\r"), None),
        (f"My ranking\n\nTF,target,importance\n{BODY}\n", None),
        (f"# GENIE3\nTF,target,importance\n{BODY}", None),
        ("TF,target,score\nb,a,2.5\n#a,b,1\na,b,0.5\na,c,0\n", None),
        (f'"two\nlines"\nTF,target,importance\n{BODY}', None),
        ('"","from.gene","to.gene","im"\n"1","b","a",2.5\n"2","a","b",0.5\n"3","a","c",0\n', None),
        (f"TF,target,MI\n{BODY}".replace(",", " , "), {"score": "MI"}),
        ("TF;target;score\nb;a;2,5\na;b;0,5\na;c;0\n", None),
        (BODY, ["cause", "effect", "score"]),
    ],
)
def test_read_keeps_row_order_and_zeros_of_ranking(tmp_path, text, columns):
    pd.testing.assert_frame_equal(read_text(tmp_path, text, form="table", columns=columns), RANKING)
    scores = read_text(tmp_path, text, columns=columns)
    np.testing.assert_array_equal(scores.loc["a", ["a", "b", "c"]], [np.nan, 0.5, 0])


@pytest.mark.usefixtures("any_file_size")
def test_read_applies_same_rules_to_last_row_of_ranking(tmp_path):
    text = "TF,target,score\n" + "".join(f"0{i},1.{i}0,{i}\n" for i in range(400))
    for last_row, cause in (("NA,01,1", "NA"), (" x ,01,1", "x"), ("é,01,1\n# end, here", "é")):
        table = read_text(tmp_path, f"{text}{last_row}\n", form="table")
        assert table.iloc[[0, -1], :2].to_numpy().tolist() == [["00", "1.00"], [cause, "01"]]
    for last_row in ("x,y", "x,y,1,2", "x,y,inf", ",y,1", "TF,target,score"):
        with pytest.raises(ga.GraphError, match="line 402"):
            read_text(tmp_path, text + last_row, form="table")
    with pytest.raises(ga.GraphError, match="conflict"):
        read_text(tmp_path, text + "00,1.00,7\n", form="table")


@pytest.mark.usefixtures("large_file_limits")
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_read_does_not_load_large_ascii_ranking(tmp_path, monkeypatch, newline):
    monkeypatch.delattr(TextSource, "read_text")
    text = f'# by hand\n"TF",target,score\n{BODY}'.replace("\n", newline)
    pd.testing.assert_frame_equal(read_text(tmp_path, text, form="table"), RANKING)


@pytest.mark.usefixtures("large_file_limits")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_read_detects_encoding_from_last_row_of_ranking(tmp_path, encoding):
    text = f"TF,target,score\n{BODY}c,a,1\nc,b,1\né,a,1\n"
    assert read_text(tmp_path, text.encode(encoding), form="table")["cause"].iat[-1] == "é"


def test_read_keeps_numeric_labels_in_later_chunks_of_ranking(tmp_path):
    rows = "".join(f"0{i},1.0,0.5\n" for i in range(PANDAS_CHUNK_ROWS + 1))
    table = read_text(tmp_path, f"TF,target,score\na,b,1\n{rows}", form="table")
    assert table.iloc[-1].tolist() == [f"0{PANDAS_CHUNK_ROWS}", "1.0", 0.5]


def test_read_raises_when_first_row_of_later_chunk_has_extra_field(tmp_path):
    rows = "".join(f"a{i},b,0.5\n" for i in range(PANDAS_CHUNK_ROWS))
    with pytest.raises(ga.GraphError, match=f"line {PANDAS_CHUNK_ROWS + 2} has 4 cells"):
        read_text(tmp_path, f"TF,target,score\n{rows}x,y,1,2\nx,z,1\n", form="table")
