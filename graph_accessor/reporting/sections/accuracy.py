"""The section "Scores": the metrics of each estimate against the truth."""

from graph_accessor.core.score_detection import get_default_evidence
from graph_accessor.reporting.findings.accuracy import (
    MAX_BASELINE_RUNS,
    MAX_NODES_FOR_SID,
    AccuracyFindings,
    MetricSummaries,
    MetricSummary,
    find_best_estimates,
)
from graph_accessor.reporting.findings.collect import Findings
from graph_accessor.reporting.findings.records import SIGNIFICANCE_LEVEL
from graph_accessor.reporting.inputs import ReportInputs
from graph_accessor.reporting.sections.curves import build_curve_gallery
from graph_accessor.reporting.sections.elements import (
    NOT_APPLICABLE_CELL,
    ReportSection,
    ReportTable,
    TableCell,
    build_fraction_cell,
    build_number_cell,
    build_p_value_cell,
)
from graph_accessor.reporting.sections.formatting import (
    format_number,
    format_subject_and_verb,
    join_names,
)
from graph_accessor.reporting.sections.metric_table import (
    build_metric_table,
    format_best_estimates,
    format_metric_heading,
    format_metric_mean,
)
from graph_accessor.reporting.sections.sid import add_sid_results
from graph_accessor.utils.messages import join_truncated

_STRONGER_SCORE_BY_EVIDENCE = {
    "magnitude": "a larger size",
    "high": "a higher value",
    "low": "a lower value",
}
_DESCRIPTION_BY_CANDIDATE_KIND = {
    "regulators": "from each node that has an effect in the truth, to every node of the truth",
    "rectangle": "from each possible cause that the truth lists, to each possible effect",
    "chosen": "those that the report's author chose",
}
_BASELINE_DEFINITION = (
    "The mean score of random graphs with as many edges of each kind (after Petersen, 2025)."
)


def build_accuracy_section(
    findings: Findings, accuracy: AccuracyFindings, inputs: ReportInputs
) -> ReportSection:
    """Present edge-count metrics and SID for graphs, and ranking metrics for edge scores.

    `accuracy` is `findings.accuracy`. Only the curves are drawn from `inputs`.
    """
    section = ReportSection("Scores")
    if accuracy.edge_count_summaries:
        section.verdict += _format_verdict(findings, accuracy)
        section.elements += _build_edge_count_tables(accuracy)
        section.findings += _format_edge_count_findings(accuracy, findings.is_projected)
        if accuracy.sid_summaries:
            add_sid_results(section, accuracy.sid_summaries, accuracy.node_count)
        elif not findings.candidate_kind:
            section.findings.append(
                f"Wrong effects are counted for up to {MAX_NODES_FOR_SID:,} nodes only."
            )
    if accuracy.edge_ranking_summaries:
        _add_edge_ranking_results(section, accuracy.edge_ranking_summaries, inputs)
        section.elements.append(build_curve_gallery(accuracy.edge_ranking_summaries, inputs))
    if accuracy.transposed_estimates:
        subject = format_subject_and_verb(accuracy.transposed_estimates, "scores", "score")
        # As the second sentence, the hint is still within the verdict that opens the page.
        section.verdict.insert(
            1,
            f"{subject} far better with causes and effects swapped, and may have been read the "
            "wrong way round.",
        )
    if findings.candidate_kind:
        description = _DESCRIPTION_BY_CANDIDATE_KIND[findings.candidate_kind]
        section.findings.append(f"Only some pairs are judged: {description}.")
    return section


def _format_verdict(findings: Findings, accuracy: AccuracyFindings) -> list[str]:
    """Name the estimates with the lowest structural Hamming distance, and add a caveat if any."""
    summaries = accuracy.edge_count_summaries
    best_names = find_best_estimates(summaries, "shd")
    min_shd = summaries[best_names[0]]["shd"].mean
    main_sentence = f"{_format_closest_estimates(summaries, 'shd')}."

    if accuracy.class_metric_names:
        # The SHD penalizes an estimate for not orienting edges that no data can orient.
        class_shd_name = accuracy.class_metric_names[0]
        best_class_names = find_best_estimates(summaries, class_shd_name)
        if best_class_names and summaries[best_class_names[0]][class_shd_name].mean < min_shd:
            clause = _format_closest_estimates(summaries, class_shd_name)
            return [
                main_sentence,
                f"But counting only the directions that data can show, {clause}.",
            ]
    if min_shd == 0:
        return [main_sentence]

    # With several truths and missing runs, an estimate's mean covers other problems than the
    # empty graph's mean.
    has_missing_problems = bool(findings.first_problem_label) and any(
        estimate.missing_run_count for estimate in findings.estimates
    )
    if min_shd >= accuracy.empty_graph_shd and not has_missing_problems:
        shd_text = format_number(accuracy.empty_graph_shd, is_count=True)
        return [
            main_sentence,
            f"But a graph with no edges does at least as well, with {shd_text} wrong.",
        ]
    is_significant = any(_is_better_than_baseline(summaries[name]["shd"]) for name in best_names)
    if accuracy.empty_graph_shd and not is_significant:
        return [main_sentence, "That is not clearly better than guessing."]
    return [main_sentence]


def _format_closest_estimates(summaries: MetricSummaries, distance_name: str) -> str:
    """Return a clause that names the estimates with the lowest distance, and gives its value."""
    best_names = find_best_estimates(summaries, distance_name)
    clause = format_subject_and_verb(best_names, "is", "are")
    if len(best_names) < len(summaries):
        clause += " closest to the truth, and"
    summary = summaries[best_names[0]][distance_name]
    if summary.mean == 0:
        return f"{clause} right on every pair of nodes"
    distance_text = format_metric_mean(summaries, best_names[0], distance_name)
    clause += f" wrong on {distance_text} {'pair' if summary.mean == 1 else 'pairs'} of nodes"
    return f"{clause} on average" if summary.run_count > 1 else clause


def _count_significant_runs(summary: MetricSummary) -> int:
    return sum(p_value <= SIGNIFICANCE_LEVEL for p_value in summary.p_values)


def _is_better_than_baseline(summary: MetricSummary) -> bool:
    """Return whether most sampled runs are significantly better than the random baseline."""
    return 2 * _count_significant_runs(summary) > len(summary.p_values)


def _format_baseline_comparison(summaries: MetricSummaries, metric_name: str) -> str:
    """Name the estimates that beat the random baseline and those that do not, or return ""."""
    significant_names = []
    nonsignificant_names = []
    for name, summary_by_metric in summaries.items():
        summary = summary_by_metric[metric_name]
        tested_count = len(summary.p_values)
        if tested_count == 0:
            continue
        label = name
        if tested_count > 1:
            label += f" ({_count_significant_runs(summary)} of {tested_count} runs checked)"
        if _is_better_than_baseline(summary):
            significant_names.append(label)
        else:
            nonsignificant_names.append(label)
    clauses = []
    if significant_names:
        clauses.append(f"{join_names(significant_names)} did better than guessing")
    if nonsignificant_names:
        clauses.append(f"{join_names(nonsignificant_names)} did not clearly beat guessing")
    return "; ".join(clauses)


def _format_edge_count_findings(accuracy: AccuracyFindings, is_projected: bool) -> list[str]:
    """Return the sentences on F1, on the random baseline and on how marks are compared."""
    if accuracy.empty_graph_shd == 0:
        return ["The truth has no edge, so only the number of extra edges says anything."]
    summaries = accuracy.edge_count_summaries
    sentences = [
        "On a scale from 0 to 1 that weighs found edges against false and missed ones (F1), "
        f"{format_best_estimates(summaries, accuracy.edge_f1_name, 'score')}. Ignoring directions, "
        f"{format_best_estimates(summaries, 'skeleton_f1', 'score')}."
    ]
    if comparison := _format_baseline_comparison(summaries, "skeleton_f1"):
        sentences.append(f"At finding which pairs are joined, {comparison}.")
    if comparison := _format_baseline_comparison(summaries, accuracy.edge_f1_name):
        sentences.append(f"At finding edges with their direction, {comparison}.")

    if is_projected:
        sentences.append(
            "Hidden nodes that the other graph lacks are replaced by the edges that they imply "
            "among the observed ones, and an edge counts as right only if it has the same mark."
        )
    elif accuracy.edge_f1_name != "f1":
        sentences.append(
            "The truth has edges without a plain direction, so an edge counts as right only if it "
            "has the same mark."
        )
    elif accuracy.partially_oriented_estimates:
        sentence = (
            f"Some edges of {join_names(accuracy.partially_oriented_estimates)} have no plain "
            "direction. They count as wrong pairs, and not as found edges."
        )
        if accuracy.class_metric_names:
            sentence += " The class scores are fairer."
        sentences.append(sentence)
    return sentences


def _build_edge_count_tables(accuracy: AccuracyFindings) -> list[ReportTable]:
    """Build the tables of the ratios, the errors, the class metrics and the baseline tests."""
    summaries = accuracy.edge_count_summaries
    has_runs = any(by_metric["shd"].run_count > 1 for by_metric in summaries.values())
    description = "Higher is better."
    if len(summaries) > 1:
        description += " A star marks the best."
    if has_runs:
        description += " Several runs give their mean and standard deviation (SD)."
    ratio_table = build_metric_table(
        "Edges found", summaries, accuracy.ratio_metric_names, description
    )
    ratio_table.terms = {**ratio_table.terms, "Chance": _BASELINE_DEFINITION}
    error_table = build_metric_table(
        "Errors", summaries, accuracy.error_metric_names, "Pairs of nodes; lower is better."
    )
    tables = [ratio_table, error_table]
    if accuracy.class_metric_names:
        tables.append(
            build_metric_table("Class scores", summaries, accuracy.class_metric_names, "")
        )
    tables.append(_build_baseline_table(accuracy, has_runs=has_runs))
    return tables


def _build_baseline_table(accuracy: AccuracyFindings, *, has_runs: bool) -> ReportTable:
    """Build the table of the tests against the random baseline."""
    metric_names = ["skeleton_f1", accuracy.edge_f1_name, "shd"]
    rows = [
        [
            TableCell(name),
            *(_build_baseline_cell(by_metric[metric_name]) for metric_name in metric_names),
            build_number_cell(accuracy.baseline_draw_counts[name], is_count=True),
        ]
        for name, by_metric in accuracy.edge_count_summaries.items()
    ]
    description = (
        "The p-value: how often a random graph of the same size scores at least as well. An "
        f"estimate beats guessing if it is at most {SIGNIFICANCE_LEVEL}; it is not adjusted for "
        "the number of estimates."
    )
    if has_runs:
        description += (
            f" Of several runs, up to {MAX_BASELINE_RUNS} are checked, and most must pass."
        )
    columns = ["Estimate", *map(format_metric_heading, metric_names), "Guesses"]
    return ReportTable("Against guessing", columns, rows, description)


def _build_baseline_cell(summary: MetricSummary) -> TableCell:
    """Build the cell of a single run's p-value, or of the number of significant runs."""
    if not summary.p_values:
        return NOT_APPLICABLE_CELL
    if len(summary.p_values) == 1:
        return build_p_value_cell(summary.p_values[0])
    return build_fraction_cell(_count_significant_runs(summary), len(summary.p_values), "run")


def _format_stronger_scores(inputs: ReportInputs) -> str:
    """Return a phrase such as "a lower value", with the estimates' names if they differ in it."""
    names_by_phrase: dict[str, list[str]] = {}
    for estimate in inputs.estimates:
        if estimate.has_edge_scores:
            evidence = inputs.evidence or get_default_evidence(estimate.runs.score_declaration)
            phrase = _STRONGER_SCORE_BY_EVIDENCE[evidence]
            names_by_phrase.setdefault(phrase, []).append(estimate.name)
    if len(names_by_phrase) == 1:
        return next(iter(names_by_phrase))
    return " or ".join(
        f"{phrase} ({join_truncated(names)})" for phrase, names in names_by_phrase.items()
    )


def _add_edge_ranking_results(
    section: ReportSection, summaries: MetricSummaries, inputs: ReportInputs
) -> None:
    """Add the table of ranking metrics to `section`, and a sentence on the best AUROC.

    The sentence becomes the verdict, unless the estimates with edges already gave one.
    """
    best_names = find_best_estimates(summaries, "auroc")
    if best_names:
        subject = format_subject_and_verb(best_names, "ranks", "rank")
        if len(best_names) < len(summaries):
            subject += " pairs best:"
        sentences = section.findings if section.verdict else section.verdict
        sentences.append(
            f"By the scores given, {subject} a true edge above a false one with a chance of "
            f"{format_metric_mean(summaries, best_names[0], 'auroc')}, where guessing has 0.5."
        )
    elif not section.verdict:
        section.verdict.append("No estimate can be scored; the notes under the table say why.")
    metric_names = list(next(iter(summaries.values())))  # All estimates have the same metrics.
    description = (
        f"Pairs are ranked by their score, taking {_format_stronger_scores(inputs)} as "
        "stronger evidence. Higher is better."
    )
    section.elements.append(
        build_metric_table("Ranked pairs", summaries, metric_names, description)
    )
