"""Estimators of a node's conditional distribution given its parents."""
