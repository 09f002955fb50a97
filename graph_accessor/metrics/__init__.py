"""The metric registry, and the evaluation of estimates against the truth."""
