"""Format the summary of a study as a booktabs table."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr

from graph_accessor.benchmarking.results import BenchmarkRuns, get_better_direction
from graph_accessor.benchmarking.summary import (
    compute_standard_errors,
    format_metric_title,
    get_missing_score_notes,
    summarize_runs,
)

# Styler's escape="latex" omits < and >, which LaTeX's default font encoding prints as ¡ and ¿.
_LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}"}
)
# A user's values of these options would truncate the table, escape it twice or wrap it.
_STYLER_OPTIONS = {
    "styler.render.max_rows": None,
    "styler.render.max_columns": None,
    "styler.render.max_elements": 2**31,
    "styler.format.escape": None,
    "styler.format.formatter": None,
    "styler.latex.environment": None,
}


def _format_mean(mean: float, standard_error: float, decimals: int, *, is_best: bool) -> str:
    """Return `mean` as LaTeX, in bold if `is_best`, and with `standard_error` if it is finite."""
    if np.isnan(mean):
        return "--"
    if np.isinf(mean):
        return r"$\infty$"
    text = f"{mean:.{decimals}f}"
    if is_best:
        text = rf"\mathbf{{{text}}}"
    if np.isfinite(standard_error):
        text += rf" \pm {standard_error:.{decimals}f}"
    return f"${text}$"


def _choose_decimals(metric_name: str, mean: float, max_mean: float) -> int:
    """Return the number of decimals for `mean`, in a column whose greatest value is `max_mean`."""
    if metric_name == "seconds":
        # Run times span orders of magnitude, so each has its own precision.
        if mean >= 100:
            return 0
        return 1 if mean >= 1 else 3
    if max_mean >= 1000:
        return 0
    return 1 if max_mean > 1 else 2


def _format_metric_column(
    metric_name: str, means: pd.Series, standard_errors: pd.Series, algorithm_count: int
) -> list[str]:
    """Format `means`, with the best of each group of `algorithm_count` rows in bold."""
    losses = means if get_better_direction(metric_name) == "lower" else -means
    grouped_losses = losses.to_numpy().reshape(-1, algorithm_count)
    min_losses = np.fmin.reduce(grouped_losses, axis=1, keepdims=True)
    best_mask = np.isclose(grouped_losses, min_losses, atol=0).ravel()
    max_mean = abs(means[np.isfinite(means)]).max()
    return [
        _format_mean(mean, error, _choose_decimals(metric_name, mean, max_mean), is_best=is_best)
        for mean, error, is_best in zip(means, standard_errors, best_mask, strict=True)
    ]


def _format_row_labels(index: pd.Index, algorithm_count: int) -> pd.DataFrame:
    """Escape the labels of `index`. Only the first row of a group shows the group's labels."""
    rows = []
    for row_index, labels in enumerate(index.to_frame().itertuples(index=False)):
        row = [str(label).translate(_LATEX_ESCAPES) for label in labels]
        if row_index % algorithm_count:
            row[:-1] = [""] * (len(row) - 1)
        elif row_index:
            # Styler has no booktabs rule between groups, so the rule is part of the first label.
            row[0] = f"\\midrule\n{row[0]}"
        rows.append(row)
    return pd.DataFrame(rows, columns=index.names)


def _render_tabular(table: pd.DataFrame, label_column_count: int, notes: Sequence[str]) -> str:
    """Render `table`, whose values are LaTeX source, with `notes` below the bottom rule."""
    column_count = len(table.columns)
    column_format = "l" * label_column_count + "r" * (column_count - label_column_count)
    with pd.option_context(_STYLER_OPTIONS):
        styler = table.style.hide(axis="index")
        tabular = styler.to_latex(column_format=column_format, hrules=True)
    footer = [rf"\multicolumn{{{column_count}}}{{l}}{{\footnotesize {note}}} \\" for note in notes]
    *rows, closing_line = tabular.removesuffix("\n").split("\n")
    return "\n".join([*rows, *footer, closing_line])


def format_latex_table(runs: BenchmarkRuns, metric_values: xr.Dataset, by: Sequence[str]) -> str:
    """Return the means of `metric_values` as a booktabs table, with their standard errors."""
    means = summarize_runs(runs, metric_values, by)
    repeat_count = metric_values.sizes.get("repeat", 1)
    if "repeat" not in by and repeat_count > 1:
        standard_errors = compute_standard_errors(runs, metric_values, by)
        note = rf"Means $\pm$ standard errors over {repeat_count} repeats, with the best in bold."
    else:
        standard_errors = means * np.nan
        note = "Means, with the best in bold."

    algorithm_count = len(runs.outcomes)
    table = _format_row_labels(means.index, algorithm_count)
    for name in map(str, metric_values):
        arrow = r"\downarrow" if get_better_direction(name) == "lower" else r"\uparrow"
        table[f"{format_metric_title(name)} ${arrow}$"] = _format_metric_column(
            name, means[name], standard_errors[name], algorithm_count
        )
    for name in ("failed", "unscored"):
        if name in means:
            counts = zip(means[name], means["runs"], strict=True)
            table[name] = [f"{count}/{run_count}" for count, run_count in counts]
    return _render_tabular(table, means.index.nlevels, [note, *get_missing_score_notes(means)])
