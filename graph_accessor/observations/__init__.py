"""Column encoding, groups, time index and folds of a data set."""
