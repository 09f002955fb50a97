"""Small graphs that the tests of the report and of `check` share."""

import graph_accessor as ga

CHAIN = ga.graph([("a", "b"), ("b", "c"), ("c", "d")])

CYCLE = ga.graph([("a", "b"), ("b", "c"), ("c", "a"), ("c", "d")])
