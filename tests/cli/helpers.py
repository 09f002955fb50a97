"""Helpers for the tests of the command line."""

import io

import pandas as pd

GES = "causallearn_ges.csv:causal-learn"


def read_compare_table(run_command, line):
    return pd.read_csv(io.StringIO(run_command(f"compare {line} --format csv").out), index_col=0)
