"""Errors, messages, validation, arrays and atomic writes. Nothing here depends on graphs."""
