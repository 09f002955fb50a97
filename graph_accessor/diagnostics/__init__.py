"""Conditional independence tests and falsification."""
