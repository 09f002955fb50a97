"""Queries and transforms of labeled graphs: relatives, separation and background knowledge."""
