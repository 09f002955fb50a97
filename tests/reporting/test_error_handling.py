"""The shortened error messages that a report quotes."""

import pytest

import graph_accessor as ga
from graph_accessor.reporting.error_handling import summarize_error


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("falsify needs a DAG. Call .causal.dag() first.", "falsify needs a DAG."),
        ("the node 'St. John' is missing. Add it.", "the node 'St. John' is missing."),
        ("the weight is 0.5. Threshold it.", "the weight is 0.5."),
        ("the nodes differ:\n  'a' is missing\nPass join=.", "the nodes differ:\n  'a' is missing"),
        ("", ""),
    ],
)
def test_summarize_error_keeps_first_sentence_and_indented_lines(message, expected):
    assert summarize_error(ga.GraphError(message)) == expected
