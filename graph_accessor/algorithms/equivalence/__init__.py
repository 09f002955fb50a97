"""Markov equivalence classes: PDAGs, CPDAGs, MAGs, PAGs and background knowledge."""
