"""Models of a node given its parents: held-out fit, strengths and simulation."""
