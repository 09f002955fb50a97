"""The values of the string options that several subpackages share."""

from typing import Literal

# `on`: the items that a metric counts. docs/scores.md defines each view.
type View = Literal[
    "directed",
    "skeleton",
    "edges",
    "arrowheads",
    "orientations",
    "arcs",
    "cells",
    "cpdag",
    "class",
    "signs",
    "colliders",
    "ancestors",
]

# `evidence`: which edge scores are strong. "magnitude" means a high absolute value. Where it
# may be None, `score_detection.get_default_evidence` selects it for each graph.
type Evidence = Literal["magnitude", "high", "low"]

# `two_way`: whether a pair given in both directions is one undirected edge or two directed ones.
type TwoWay = Literal["undirected", "feedback"]

# `values`: what a matrix holds if its source has both a mark and a weight for an edge.
type Values = Literal["mark", "weight"]
