"""Find the edges of each graph that violate the background knowledge."""

from collections import Counter
from typing import NamedTuple

from graph_accessor.reporting.error_handling import summarize_error, suppress_graph_warnings
from graph_accessor.reporting.findings.records import EdgeRecord
from graph_accessor.reporting.inputs import ReportInputs
from graph_accessor.reporting.report_graph import ReportGraph, build_empty_graph
from graph_accessor.structure.knowledge import Knowledge, build_violation_table
from graph_accessor.utils.errors import GraphError


class KnowledgeViolation(NamedTuple):
    """An edge that violates the background knowledge.

    Attributes
    ----------
    edge
        The edge in the graph. Its mark is "" if a required edge is absent.
    rule
        The violated rule: "tiers", "forbidden" or "required".
    run_count
        The number of runs that have this violation.
    """

    edge: EdgeRecord
    rule: str
    run_count: int


class KnowledgeCheckResult(NamedTuple):
    """The violations of one graph or stack.

    Attributes
    ----------
    run_count
        The number of runs on the first problem.
    violations
        The distinct violations in those runs, with the most frequent first.
    unchecked_reason
        Why the graph could not be checked, or "".
    """

    run_count: int
    violations: list[KnowledgeViolation]
    unchecked_reason: str = ""


def compute_knowledge_findings(
    inputs: ReportInputs, knowledge: Knowledge
) -> dict[str, KnowledgeCheckResult]:
    """Check the truth and each estimate. Raise GraphError if `knowledge` has unknown nodes."""
    # An error on the empty graph is an error in `knowledge`, not in one of the estimates.
    build_violation_table(build_empty_graph(inputs.nodes), knowledge)
    return {graph.name: _find_violations(graph, knowledge) for graph in inputs.first_problem_graphs}


def _find_violations(graph: ReportGraph, knowledge: Knowledge) -> KnowledgeCheckResult:
    run_count = graph.first_problem_run_count
    try:
        with suppress_graph_warnings():
            table = build_violation_table(graph.first_problem_runs, knowledge)
    except GraphError as error:
        return KnowledgeCheckResult(run_count, [], unchecked_reason=summarize_error(error))
    row_counts = Counter(table[["cause", "effect", "mark", "rule"]].itertuples(index=False))
    violations = [
        KnowledgeViolation(EdgeRecord(str(cause), str(effect), 0, mark), rule, row_count)
        for (cause, effect, mark, rule), row_count in row_counts.most_common()
    ]
    return KnowledgeCheckResult(run_count, violations)
