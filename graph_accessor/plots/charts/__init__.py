"""Charts of metrics, rank tests, effects and benchmarks."""
