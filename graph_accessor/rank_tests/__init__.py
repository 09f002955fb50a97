"""Rank tests and performance profiles of algorithms over several problems."""
