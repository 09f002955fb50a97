"""Separation, covariate adjustment and possible effects."""
