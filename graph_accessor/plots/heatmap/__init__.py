"""Graphs and comparisons as heatmaps of their adjacency matrices."""
