"""The LaTeX table of a study."""

import pandas as pd
import pytest

import graph_accessor as ga

EXPECTED_TABLE = r"""\begin{tabular}{llrr}
\toprule
nodes & algorithm & SHD $\downarrow$ & failed \\
\midrule
4 & a\_b \& 5\% & $\mathbf{4.0} \pm 0.0$ & 0/2 \\
 & p\textless{}\textbackslash{}x & $\mathbf{4.0} \pm 0.0$ & 0/2 \\
\midrule
6 & a\_b \& 5\% & $\mathbf{6.0} \pm 0.0$ & 0/2 \\
 & p\textless{}\textbackslash{}x & $\mathbf{6.0} \pm 0.0$ & 0/2 \\
\bottomrule
\multicolumn{4}{l}{\footnotesize Means $\pm$ standard errors over 2 repeats, with the best in bold.} \\
\end{tabular}"""  # noqa: E501


@pytest.fixture
def study(threading_backend):
    algorithms = dict.fromkeys(["a_b & 5%", r"p<\x"], lambda _: [])
    problems = ga.problems(nodes=[4, 6], rows=20, repeats=2)
    return ga.benchmark(algorithms, problems, metrics="shd", references=False)


def test_to_latex_groups_rows_and_escapes_labels(study):
    assert study.to_latex("shd", by="nodes") == EXPECTED_TABLE


def test_to_latex_ignores_global_styler_options(study):
    options = {
        "styler.render.max_rows": 1,
        "styler.render.max_columns": 1,
        "styler.render.max_elements": 2,
        "styler.format.escape": "latex",
        "styler.format.formatter": "<{}>",
        "styler.latex.environment": "longtable",
    }
    with pd.option_context(options):
        assert study.to_latex("shd", by="nodes") == EXPECTED_TABLE
