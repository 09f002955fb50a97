"""Graphs and comparisons as node-link diagrams."""
