"""Invalid estimates and arguments, large inputs, stacks and the output file of a report."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import graph_accessor as ga
from graph_accessor.core.batch import MAX_DENSE_NODES
from tests.reporting.example_graphs import CHAIN


def get_input_names(report):
    return [row["Graph"].text for row in report.get_rows("What was given")]


@pytest.mark.parametrize("truth", [CHAIN, None], ids=["truth", "none"])
def test_report_skips_unusable_estimates(build_report, truth):
    estimates = {
        "other nodes": CHAIN.rename(index={"a": "A"}, columns={"a": "A"}),
        "bare": CHAIN.to_numpy(),
        "infinite": CHAIN.astype(float).where(CHAIN == 0, np.inf),
        "failed": None,
        "good": CHAIN,
        "shuffled": CHAIN.iloc[::-1],
    }
    with pytest.warns(ga.GraphWarning, match="bare: the estimate is a NumPy array"):
        report = build_report(estimates, truth=truth)
    assert "Could not be used: other nodes, bare, infinite and failed." in report.findings
    assert "did you mean 'a'" in report.get_notes("What was given")
    assert report.get_values("Agreement", "good") == {"good": 0, "shuffled": 0}


@pytest.mark.parametrize(
    ("estimates", "options", "message"),
    [
        ({}, {}, "no estimate"),
        ({"pc": "pc.csv"}, {}, "no estimate to report on:\n  pc: "),
        (dict.fromkeys(range(101), CHAIN), {}, "limit of 100"),
        (CHAIN, {"truth": CHAIN + np.arange(1, 5)}, "cannot be counted"),
        (CHAIN, {"truth": ga.stack([CHAIN, CHAIN])}, "the truth is a stack over 'run'"),
        (CHAIN, {"data": pd.DataFrame({"a": range(50)})}, "no column"),
        (CHAIN, {"data": np.zeros((50, 4))}, "must be a DataFrame"),
        (CHAIN, {"groups": "id"}, "Pass data="),
        (CHAIN, {"dim": "tool"}, "stack dimension of the estimates, got dim='tool'"),
        (
            ga.stack({"x": ga.stack({"y": CHAIN}, "tool")}, "site"),
            {},
            "identifies the algorithms as dim=",
        ),
        (
            CHAIN,
            {"knowledge": ga.Knowledge(tiers=[["a"], ["z"]])},
            "the knowledge has unknown names",
        ),
        (CHAIN, {"among": "all"}, "Pass truth="),
        (CHAIN, {"truth": CHAIN, "among": ["z"]}, "among= must name nodes of the truth"),
        (CHAIN, {"treatment": "a", "outcome": "b"}, "requires all of .* Also pass data="),
        (CHAIN, {"treatment": "a", "outcome": "z", "data": CHAIN.causal.sample(50)}, "'z'"),
        (CHAIN, {"evidence": "small"}, "not one of"),
    ],
)
def test_report_keeps_existing_file_when_arguments_are_invalid(
    tmp_path, estimates, options, message
):
    path = tmp_path / "report.html"
    path.write_text("old")
    with pytest.raises(ga.GraphError, match=message):
        ga.report(estimates, path, **options)
    assert [file_path.read_text() for file_path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("relative_path", "message"), [("truth.csv", ".html"), ("no/a.html", "does not exist")]
)
def test_report_raises_when_path_is_invalid(tmp_path, relative_path, message):
    with pytest.raises(ga.GraphError, match=message):
        ga.report(CHAIN, tmp_path / relative_path)
    assert not list(tmp_path.iterdir())


def test_report_is_reproducible_under_any_style_and_closes_its_figures(build_report):
    expected_bytes = build_report(CHAIN.T, truth=CHAIN).path.read_bytes()
    with plt.style.context("dark_background"):
        assert build_report(CHAIN.T, truth=CHAIN).path.read_bytes() == expected_bytes
    assert not plt.get_fignums()


def test_report_omits_figures_and_data_checks_when_graph_is_large(build_report):
    truth = ga.random_dag(150, 100)
    estimate = ga.random_dag(150, 100, seed=1)
    report = build_report(estimate, truth=truth, data=truth.causal.sample(30))
    assert not report.parse_figures()
    assert "The data were not used" in report.findings


def test_report_never_converts_edge_tables_to_matrices(build_report):
    # With this many nodes, a conversion to a dense matrix would raise.
    node_count = MAX_DENSE_NODES + 1
    edge_count = 10
    # A row without an effect declares an isolated node.
    effects = [*range(1, edge_count + 1), *[None] * (node_count - edge_count)]
    truth = pd.DataFrame({"cause": range(node_count), "effect": effects})
    report = build_report({"most": truth.iloc[2:], "all": truth}, truth=truth)
    assert report.get_values("Errors", "SHD") == {"most": 2, "all": 0}
    assert "more than half join 8" in report.findings
    assert len(report.get_rows("Edge frequencies")) == edge_count


def test_report_splits_stack_along_algorithm_dim(build_report):
    site_runs = ga.stack({"pc": CHAIN, "ges": CHAIN.T}, "tool")
    runs = ga.stack({"x": site_runs, "y": site_runs}, "site")
    assert get_input_names(build_report(runs, dim="tool")) == ["pc", "ges"]
    assert get_input_names(build_report(runs.rename(tool="algorithm"))) == ["pc", "ges"]
    # Within a dict, a dim is not inferred from its string labels.
    estimates = {"old": runs.rename(tool="method"), "new": runs}
    assert get_input_names(build_report(estimates)) == ["old: pc", "old: ges", "new"]


def test_report_computes_dask_stack_once(build_report):
    computed_block_sizes = []

    def record_block(block):
        computed_block_sizes.append(block.size)
        return block

    names = ["pc", "ges"]
    runs = ga.stack({name: ga.stack([CHAIN, CHAIN.T]) for name in names}, "algorithm").chunk()
    runs = runs.copy(data=runs.data.map_blocks(record_block, meta=runs.data._meta))
    runs_by_name = {name: runs.sel(algorithm=name) for name in names}
    for estimates in (runs, runs_by_name):
        computed_block_sizes.clear()
        report = build_report(estimates, truth=CHAIN)
        assert report.get_values("Errors", "SHD") == {"pc": 1.5, "ges": 1.5}
        assert len(computed_block_sizes) == 1
