"""Benchmark problems, their runs, the run store and the summary."""
