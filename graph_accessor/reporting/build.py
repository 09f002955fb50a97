"""The public function `ga.report`.

The modules that compute findings and render the page are lazy imports, because they load SciPy,
matplotlib and Jinja.
"""

import os
from collections.abc import Hashable
from pathlib import Path
from typing import Any

from graph_accessor.algorithms.thresholding import check_evidence
from graph_accessor.benchmarking.study import Study, get_study_contents
from graph_accessor.core.options import Evidence
from graph_accessor.labeled.graph import Graph
from graph_accessor.metrics.alignment import Estimates
from graph_accessor.metrics.candidate_selection import AmongOption, validate_among
from graph_accessor.observations.data_input import DataLike, validate_data
from graph_accessor.observations.encoding import DiscreteOption
from graph_accessor.observations.sampling_design import DesignOptions, TimeOption, TimeStepOption
from graph_accessor.reporting.inputs import format_estimate_errors, prepare_report_inputs
from graph_accessor.structure.knowledge import Knowledge
from graph_accessor.utils.atomic_write import validate_output_path, write_atomically
from graph_accessor.utils.errors import GraphError, emit_warning
from graph_accessor.utils.validation import check_seed
lazy from graph_accessor.reporting.findings.benchmark import compute_benchmark_findings
lazy from graph_accessor.reporting.findings.collect import compute_findings
lazy from graph_accessor.reporting.findings.data_check_records import ReportData
lazy from graph_accessor.reporting.html.document import render_benchmark_report, render_graph_report


def validate_report_path(path: str | os.PathLike[str]) -> Path:
    """Return `path` as an absolute path. Raise GraphError unless it is a writable HTML file."""
    output_path = validate_output_path(path)
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise GraphError(f"the path of a report must end in .html or .htm, got {str(path)!r}.")
    return output_path


def write_report_file(output_path: Path, html: str) -> Path:
    """Write `html` atomically, so that a failure keeps an existing file. Return `output_path`."""
    with write_atomically(output_path) as temporary_path:
        temporary_path.write_text(html, encoding="utf-8", errors="backslashreplace", newline="\n")
    return output_path


def _validate_treatment_and_outcome(
    treatment: Hashable, outcome: Hashable, data: DataLike | None
) -> tuple[Hashable, Hashable] | None:
    """Return `(treatment, outcome)`, or None if no effect is requested."""
    if treatment is None and outcome is None:
        return None
    arguments = {"treatment=": treatment, "outcome=": outcome, "data=": data}
    missing_keywords = [keyword for keyword, value in arguments.items() if value is None]
    if missing_keywords:
        raise GraphError(
            "an effect requires all of treatment=, outcome= and data=. "
            f"Also pass {' and '.join(missing_keywords)}."
        )
    return treatment, outcome


def report(
    estimates: Estimates | Study,
    path: str | os.PathLike[str],
    *,
    truth: Graph | None = None,
    among: AmongOption = None,
    dim: Hashable = None,
    data: DataLike | None = None,
    groups: Any = None,
    time: TimeOption = None,
    time_step: TimeStepOption = None,
    discrete: DiscreteOption = None,
    treatment: Hashable = None,
    outcome: Hashable = None,
    treated: Hashable = None,
    control: Hashable = None,
    knowledge: Knowledge | None = None,
    evidence: Evidence | None = None,
    title: str = "Causal graph report",
    seed: int = 0,
) -> Path:
    """Write an HTML report with a verdict, tables and interactive heatmaps.

    The report is one file that needs no network access. Its sections depend on the arguments
    that are passed. Several estimates or runs add their agreement, consensus, stability and edge
    frequencies. The same inputs, package versions and `seed` give the same file.

    Parameters
    ----------
    estimates : DataFrame, DataArray, dict or Study
        A graph, a stack of graphs, a dict of graphs or stacks by name, or the result of
        `ga.benchmark`. At most 100 estimates are allowed.
    path : str or path-like
        The output file, whose name ends in ".html" or ".htm". An existing file is replaced only
        by a complete report.
    truth : DataFrame or DataArray, default None
        The true graph, or a stack with a true graph for each problem. It adds metrics with their
        random baselines, the structural intervention distance (SID), the wrong edges and, for
        estimates with several runs, a ranking.
    among : {"all", "regulators"}, iterable of labels, DataFrame or DataArray, default None
        The candidate pairs on which estimates are compared with `truth`, as in `auroc`: all
        pairs, those from the nodes that have an effect in `truth`, those from the listed causes,
        or the edges of a graph. Requires `truth`.
    dim : hashable, default None
        The stack dimension along which the algorithms differ. The default is "algorithm", else
        "method", else the only dimension with string labels. Other dimensions index runs.
    data : DataFrame, Arrow table or Dataset, default None
        Observations, with a column for each observed node. They add violated independences, the
        support for each edge and the held-out fit, for graphs with at most 100 observed nodes.
    groups : hashable, array-like or False, default None
        The independent unit of each row of `data`, as in `fit`: a column, an index level or a
        label for each row. Requires `data`.
    time : hashable, list or False, default None
        The column or index level that holds the time of each row, as in `fit`. Requires `data`.
    time_step : float, str or DateOffset, default None
        The duration of one lag, as in `fit`. Requires `data`.
    discrete : iterable of labels or dict, default None
        Additional discrete columns of `data`, or a dict such as ``{"dose": False}`` that
        overrides the inferred type, as in `fit`. Requires `data`.
    treatment, outcome : hashable, default None
        Two nodes. They add the effect of `treatment` on `outcome` under each graph, as in
        `possible_effects`. Each requires the other, and `data`.
    treated, control : hashable, default None
        The two levels of a discrete `treatment` to compare, as in `effect`.
    knowledge : Knowledge, default None
        Background knowledge. It adds the edges that violate it.
    evidence : {"magnitude", "high", "low"}, optional
        Which edge scores are strong, as in `auroc`. By default, each estimate has its own.
    title : str, default "Causal graph report"
        The title of the page.
    seed : int, default 0
        The seed of the random baselines, the cross-validation folds and the independence tests.

    Returns
    -------
    Path
        The absolute path of the file that was written.

    Raises
    ------
    GraphError
        If `path` cannot be written, no estimate is usable, the graphs have no nodes, `truth` is
        invalid, `data` or `knowledge` does not match the nodes, an argument lacks another that it
        requires, or a Study is combined with `truth`, `dim`, `data` or `knowledge`.

    Warns
    -----
    GraphWarning
        If some estimates are not usable. The page names them and covers the others.

    Notes
    -----
    The metrics of an estimate with several runs are means over the runs. Edge comparisons and
    checks on `data` use the consensus of the runs. If `truth` is a stack, results about single
    edges describe its first problem. Figures, wrong edges and checks on `data` cover the first
    12 estimates.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> truth = ga.graph([("smoke", "tar"), ("tar", "cancer")])
    >>> with TemporaryDirectory() as directory:
    ...     ga.report({"reversed": truth.T}, f"{directory}/report.html", truth=truth).name
    'report.html'
    """
    output_path = validate_report_path(path)
    check_evidence(evidence)
    check_seed(seed)
    design_options = DesignOptions(groups, time, time_step)
    if data is None and any(option is not None for option in (*design_options, discrete)):
        raise GraphError(
            "groups=, time=, time_step= and discrete= require data. Pass data= too, or omit them."
        )
    treatment_and_outcome = _validate_treatment_and_outcome(treatment, outcome, data)
    if treatment is None and (treated is not None or control is not None):
        raise GraphError("treated= and control= require treatment=. Pass it too, or omit them.")
    if truth is None and among is not None:
        raise GraphError(
            "among= selects the pairs that are compared with a truth. Pass truth= too, or omit it."
        )

    if isinstance(estimates, Study):
        if any(argument is not None for argument in (truth, dim, data, knowledge)):
            raise GraphError(
                "a Study contains its own truths and data. Omit truth=, dim=, data= and knowledge=."
            )
        benchmark_findings = compute_benchmark_findings(get_study_contents(estimates))
        html = render_benchmark_report(benchmark_findings, estimates.plot, title)
        return write_report_file(output_path, html)

    inputs = prepare_report_inputs(estimates, truth, dim, evidence, seed, validate_among(among))
    report_data = None
    if data is not None:
        report_data = ReportData(
            validate_data(data, inputs.nodes),
            design_options,
            discrete,
            treatment_and_outcome,
            treated,
            control,
        )
    findings = compute_findings(inputs, report_data, knowledge)
    write_report_file(output_path, render_graph_report(findings, inputs, title))
    if inputs.errors_by_estimate:
        error_lines = format_estimate_errors(inputs.errors_by_estimate.items())
        emit_warning(f"the report was written, but could not use:{error_lines}")
    return output_path
