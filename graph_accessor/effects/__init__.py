"""Identification and estimation of treatment effects, and metrics of estimated effects."""
