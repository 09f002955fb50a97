"""The output of `check --format json`.

The keys are a released interface, so they are spelled out here and do not depend on field names.
"""

import json
from math import isfinite
from typing import Any

from graph_accessor.reporting.findings.data_check_records import (
    DataCheckFindings,
    DataCheckResult,
    EdgeStrengthRecord,
    IndependenceViolation,
    NodeFitRecord,
)
from graph_accessor.reporting.findings.graphs import InputSummary
from graph_accessor.reporting.findings.knowledge import KnowledgeCheckResult, KnowledgeViolation
from graph_accessor.reporting.findings.records import EdgeRecord

type JsonObject = dict[str, Any]


def format_check_json(
    is_consistent: bool,
    graph_summary: InputSummary,
    data_checks: DataCheckFindings,
    data_check: DataCheckResult,
    knowledge_check: KnowledgeCheckResult | None,
) -> str:
    """Format the result of `check` as a JSON object, with null for NaN and infinite values."""
    document = {
        "stands": is_consistent,
        "graph": _serialize_graph_summary(graph_summary),
        "rows": data_checks.row_count,
        "complete_rows": data_checks.complete_row_count,
        "design": data_checks.design_summary,
        "data": _serialize_data_check(data_check),
        "knowledge": _serialize_knowledge_check(knowledge_check) if knowledge_check else None,
    }
    return json.dumps(document, indent=2) + "\n"


def _serialize_float(value: float) -> float | None:
    return value if isfinite(value) else None


def _serialize_edge(edge: EdgeRecord) -> JsonObject:
    return {"cause": edge.cause, "effect": edge.effect, "lag": edge.lag, "mark": edge.mark}


def _serialize_graph_summary(summary: InputSummary) -> JsonObject:
    return {
        "name": summary.name,
        "kind": summary.kind,
        "lagged": summary.is_lagged,
        "self_loops": summary.has_self_loops,
        "runs": summary.run_count,
        "missing_runs": summary.missing_run_count,
        "edges": _serialize_float(summary.mean_edge_count),
        "problem": summary.error_message,
    }


def _serialize_data_check(result: DataCheckResult) -> JsonObject:
    return {
        "tests": result.test_count,
        "rejected": result.rejected_count,
        "violations": [
            _serialize_independence_violation(violation) for violation in result.violations
        ],
        "untested_because": result.untested_reason,
        "is_member": result.is_consistent_extension,
        "likelihood_gain": _serialize_float(result.likelihood_gain),
        "nodes": {node: _serialize_node_fit(fit) for node, fit in result.node_fits.items()},
        "edges": [_serialize_edge_strength(strength) for strength in result.edge_strengths],
        "unfitted_because": result.unfitted_reason,
    }


def _serialize_independence_violation(violation: IndependenceViolation) -> JsonObject:
    return {
        "node": violation.node,
        "other": violation.other_node,
        "lag": violation.lag,
        "given": violation.conditioning_set,
        "effect_size": _serialize_float(violation.effect_size),
        "p_adjusted": _serialize_float(violation.p_adjusted),
    }


def _serialize_node_fit(fit: NodeFitRecord) -> JsonObject:
    return {"value": _serialize_float(fit.value), "discrete": fit.is_discrete}


def _serialize_edge_strength(strength: EdgeStrengthRecord) -> JsonObject:
    return {
        "edge": _serialize_edge(strength.edge),
        "support": strength.support,
        "gain": _serialize_float(strength.gain),
        "low": _serialize_float(strength.ci_low),
        "high": _serialize_float(strength.ci_high),
        "discrete": strength.is_discrete,
        "slope": _serialize_float(strength.slope),
        "changes_sign": strength.has_sign_change,
        "redundant_with": strength.redundant_with,
    }


def _serialize_knowledge_check(result: KnowledgeCheckResult) -> JsonObject:
    return {
        "runs": result.run_count,
        "edges": [_serialize_knowledge_violation(violation) for violation in result.violations],
        "unchecked_because": result.unchecked_reason,
    }


def _serialize_knowledge_violation(violation: KnowledgeViolation) -> JsonObject:
    return {
        "edge": _serialize_edge(violation.edge),
        "rule": violation.rule,
        "runs": violation.run_count,
    }
