"""Words such as 'None' and 'NA' in a data file, which are levels or missing values."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import graph_accessor as ga
from graph_accessor.io.read import read_observations


def read_rows(tmp_path, text, missing_words=None):
    path = tmp_path / "data.csv"
    path.write_text(text)
    frame = read_observations(path, missing_words=missing_words)
    return frame.astype(object).where(frame.notna(), None).to_numpy().tolist()


def write_false_graph_and_data(levels, missing_word=""):
    """Write an empty graph, and 300 rows in which only the first of `levels` changes the pain.

    Five values of the pain are `missing_word`.
    """
    codes = np.arange(300) % 3
    np.random.default_rng(1).shuffle(codes)
    pain = 3 * (codes == 0) + np.random.default_rng(0).normal(size=300)
    pain[100:105] = np.nan
    data = pd.DataFrame({"drug": np.take(levels, codes), "pain": pain})
    data.to_csv("data.csv", index=False, na_rep=missing_word)
    ga.graph([], nodes=["drug", "pain"]).causal.write("empty.csv")
    return data


@pytest.mark.parametrize("word", ["None", "NA", "N/A", "null"])
def test_check_reads_word_as_level_of_text_column(run_command, word):
    write_false_graph_and_data([word, "Low", "High"])
    output = run_command("check empty.csv data.csv", expected_status=1)
    assert "295 of 300 rows" in output.out
    assert (f"--missing {word}" in output.err) == (word != "None")


def test_check_requires_missing_option_for_word_with_two_meanings(run_command):
    data = write_false_graph_and_data(["NA", "EU", "AS"], missing_word="NA")
    error = run_command("check empty.csv data.csv", expected_status=2).err
    assert '--missing NA if it is missing, or --missing "" if it is a level' in error
    output = run_command('check empty.csv data.csv --missing "" --format json', expected_status=1)
    assert json.loads(output.out)["complete_rows"] == 295
    result = json.loads(run_command("check empty.csv data.csv --missing NA --format json").out)
    assert (result["rows"], result["complete_rows"]) == (
        300,
        len(data.dropna().query("drug != 'NA'")),
    )


def test_check_discrete_option_keeps_levels_that_differ_in_case(run_command):
    write_false_graph_and_data(["aa", "Aa", "AA"])
    assert "--discrete" in run_command("check empty.csv data.csv", expected_status=2).err
    run_command("check empty.csv data.csv --discrete drug", expected_status=1)


def test_check_reports_that_all_rows_were_used(run_command):
    write_false_graph_and_data(["None", "Low", "High"]).dropna().to_excel("data.xlsx", index=False)
    assert "Data: 295 rows." in run_command("check empty.csv data.xlsx", expected_status=1).out


def test_compare_takes_missing_option(run_command):
    write_false_graph_and_data(["NA", "EU", "AS"], missing_word="NA")
    run_command('compare empty.csv empty.csv --data data.csv --report r.html --missing ""')
    assert "295 of 300 rows" in Path("r.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("text", "missing_words", "expected"),
    [
        (
            "a,b\nNone,None\nLow,High\n,NaN\nLow,\n",
            None,
            [["None", "None"], ["Low", "High"], ["Low", None]],
        ),
        ('"a","b"\n"f",NA\nNA,1.5\n"None",2\n', None, [["f", None], [None, 1.5], ["None", 2]]),
        ('a,b\n"x, y",1\nNone,2\n', None, [["x, y", 1], ["None", 2]]),
        ("a,b\nTrue,None\nNone,1.5\nFalse,2\n", None, [[True, None], [None, 1.5], [False, 2]]),
        ("a,b\n1,None\nNone,1.5\n2,2\n", None, [[1, None], [None, 1.5], [2, 2]]),
        ("a,b\n1,x\nNA,y\n2,x\n", None, [[1, "x"], [None, "y"], [2, "x"]]),
        ("a,b\nNone,1\n1,2\n2,3\n", [], [["None", 1], ["1", 2], ["2", 3]]),
        ("a,b\nNone,1\n1,2\n2,3\n", ["None"], [[None, 1], [1, 2], [2, 3]]),
        (
            "a,b,c\nNA,?,-99\n?,0.5,1\nEU,NA,2\n",
            ["?", "-99"],
            [["NA", None, None], [None, 0.5, 1], ["EU", None, 2]],
        ),
        (
            "a;b\nNone;1,5\nLow;2,5\nLow;1\nmean;1,7\n",
            None,
            [["None", 1.5], ["Low", 2.5], ["Low", 1]],
        ),
    ],
)
def test_read_observations_resolves_words(tmp_path, text, missing_words, expected):
    assert read_rows(tmp_path, text, missing_words) == expected


def test_read_observations_rejects_none_among_counts(tmp_path):
    with pytest.raises(ga.GraphError, match=r"'None' in column 'a'.*few integers.*--missing None"):
        read_rows(tmp_path, "a,b\nNone,1\n1,2\n2,3\n")
