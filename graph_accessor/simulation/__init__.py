"""Random DAGs, and synthetic data from structural equation models (SEMs)."""
