"""Draw new rows from fitted mechanisms."""
