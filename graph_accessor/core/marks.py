"""Edge marks: their strings, their one-byte codes, and lookup tables indexed by code.

A mark is the kind of edge between two nodes, read as "source MARK target". Each end is a tail
("-"), an arrowhead ("<" or ">") or a circle ("o"), which is undetermined in a partial ancestral
graph. The same edge read from the other node has the reversed mark: a --> b is b <-- a.

Arrays of edges store marks as uint8 codes. A property of marks is a table with one element for each
code, so that `IS_UNORIENTED.take(edges.mark)` evaluates it for all edges at once.
"""

from collections.abc import Callable, Mapping

import numpy as np

from graph_accessor.utils.arrays import sort_unique
from graph_accessor.utils.types import Array

# Direction bits: a set of the two directions between a source and a target.
FORWARD_BIT = 1  # from the source to the target
BACKWARD_BIT = 2  # from the target to the source
BOTH_BITS = FORWARD_BIT | BACKWARD_BIT

# The marks that a numeric matrix can express. Each code equals the direction bits of the nonzero
# entries of the pair.
NONE = 0  # no edge
FORWARD = 1  # -->
BACKWARD = 2  # <--
UNDIRECTED = 3  # ---
# The marks that only a string can express.
BIDIRECTED = 4  # <->, a latent common cause
CIRCLE_ARROW = 5  # o->
ARROW_CIRCLE = 6  # <-o
CIRCLES = 7  # o-o
CIRCLE_TAIL = 8  # o--
TAIL_CIRCLE = 9  # --o
CONFLICT = 10  # x-x, an edge with conflicting orientations
FEEDBACK = 11  # <=>, both --> and <--
FORWARD_CONFOUNDED = 12  # +->, both --> and <->
BACKWARD_CONFOUNDED = 13  # <-+, both <-- and <->
# Only in canonical edges: any mark from a node to itself at lag 0.
SELF_LOOP = 14
# Only in raw edges: an edge given without a mark, such as a nonzero number. It is directed, unless
# the pair is also given in the opposite direction.
UNMARKED = 15
# Only while raw edges are merged: a reversed UNMARKED. The lookup tables have no element for it.
UNMARKED_BACKWARD = 16

# The length of the lookup tables. Two codes fit in one byte.
CODE_COUNT = 16

# The string of each code up to BACKWARD_CONFOUNDED.
MARK_STRINGS = (
    "",
    "-->",
    "<--",
    "---",
    "<->",
    "o->",
    "<-o",
    "o-o",
    "o--",
    "--o",
    "x-x",
    "<=>",
    "+->",
    "<-+",
)
CODE_BY_STRING = frozendict({string: code for code, string in enumerate(MARK_STRINGS)})
# SELF_LOOP and UNMARKED are displayed as directed edges.
STRING_BY_CODE = np.array([*MARK_STRINGS, "-->", "-->"], dtype=object)
_CODE_BY_NAME = CODE_BY_STRING | {"loop": SELF_LOOP, "number": UNMARKED}


def build_mark_table(value_by_names: Mapping[str, int], dtype: type = np.uint8) -> Array:
    """Return a lookup table indexed by code, which is 0 for the marks that are not named.

    Each key lists marks separated by spaces: mark strings, "loop" for SELF_LOOP, or "number" for
    UNMARKED.
    """
    table: Array = np.zeros(CODE_COUNT, dtype)
    for names, value in value_by_names.items():
        table[[_CODE_BY_NAME[name] for name in names.split()]] = value
    return table


def build_mark_mask(names: str) -> Array:
    """Return a boolean lookup table that is true for the marks in `names`, such as "--> <--"."""
    return build_mark_table({names: True}, bool)


def _reverse_mark_string(string: str) -> str:
    return string[::-1].translate(str.maketrans("<>", "><"))


# The code of the same edge, read from its other end.
REVERSED_MARK = np.array(
    [CODE_BY_STRING[_reverse_mark_string(string)] for string in MARK_STRINGS]
    + [SELF_LOOP, UNMARKED_BACKWARD],
    np.uint8,
)


def build_mark_mapping(replacements: Mapping[str, str]) -> Array:
    """Return a table from code to code that applies `replacements`, such as {"o->": "-->"}.

    The reversed marks are replaced likewise, and all other marks map to themselves.
    """
    mapping = np.arange(CODE_COUNT, dtype=np.uint8)
    for old_string, new_string in replacements.items():
        old_code = CODE_BY_STRING[old_string]
        new_code = CODE_BY_STRING[new_string]
        mapping[old_code] = new_code
        mapping[REVERSED_MARK[old_code]] = REVERSED_MARK[new_code]
    return mapping


# The directions in which a mark has a directed edge.
DIRECTED_BITS = build_mark_table(
    {"--> +-> number": FORWARD_BIT, "<-- <-+": BACKWARD_BIT, "<=>": BOTH_BITS}
)
# The directions in which a mark has an arc: a directed edge that is present or possible.
ARC_BITS = build_mark_table(
    {
        "--> +-> o-> --o number": FORWARD_BIT,
        "<-- <-+ <-o o--": BACKWARD_BIT,
        "--- o-o x-x <=>": BOTH_BITS,
    }
)
# The directions in which a mark has an arrowhead. FORWARD_BIT is an arrowhead at the target.
ARROWHEAD_BITS = build_mark_table(
    {"--> o->": FORWARD_BIT, "<-- <-o": BACKWARD_BIT, "<-> <=> +-> <-+": BOTH_BITS}
)

# False for NONE, SELF_LOOP and UNMARKED.
IS_ADJACENT = build_mark_mask(" ".join(MARK_STRINGS))
IS_SYMMETRIC = IS_ADJACENT & (np.arange(CODE_COUNT) == REVERSED_MARK)
IS_BACKWARD = ARC_BITS == BACKWARD_BIT
HAS_CIRCLE = build_mark_mask("o-> <-o o-o o-- --o")
IS_CONFOUNDED = build_mark_mask("<-> +-> <-+")
# The marks that consist of anything other than directed edges.
IS_UNORIENTED = IS_ADJACENT & ~build_mark_mask("--> <-- <=>")
REQUIRES_MARK_STRING = IS_ADJACENT & ~build_mark_mask("--> <-- ---")
# Time orders the ends of a lagged edge, so it must have an arrowhead at the later node, its target.
IS_VALID_LAGGED = build_mark_mask("--> o-> <-> +-> number")

# The codes of the ends of an edge.
TAIL = 0
CIRCLE = 1
ARROWHEAD = 2
# The mark for [the end at the source, the end at the target].
CODE_BY_ENDPOINTS = np.array(
    [
        [CODE_BY_STRING[f"{source_end}-{target_end}"] for target_end in "-o>"]
        for source_end in "-o<"
    ],
    np.uint8,
)
# The inverse, shaped (CODE_COUNT, 2). +-> and <-+ have the ends of their directed edge, and the
# other marks that CODE_BY_ENDPOINTS lacks have two circles.
ENDPOINTS_BY_CODE = np.full((CODE_COUNT, 2), CIRCLE)
ENDPOINTS_BY_CODE[CODE_BY_ENDPOINTS.ravel()] = list(np.ndindex(CODE_BY_ENDPOINTS.shape))
ENDPOINTS_BY_CODE[FORWARD_CONFOUNDED] = ENDPOINTS_BY_CODE[FORWARD]
ENDPOINTS_BY_CODE[BACKWARD_CONFOUNDED] = ENDPOINTS_BY_CODE[BACKWARD]


def combine_marks(
    codes: Array, group_starts: Array, select_mark: Callable[[set[int]], int]
) -> Array:
    """Reduce each group of consecutive `codes` to the code that `select_mark` returns for its set.

    `group_starts` holds the index of each group's first code. `select_mark` is called once for each
    distinct set, not for each group.
    """
    bitsets = np.bitwise_or.reduceat(np.left_shift(1, codes, dtype=np.int32), group_starts)
    unique_bitsets = sort_unique(bitsets)
    selected_codes = [
        select_mark({code for code in range(UNMARKED_BACKWARD + 1) if (bitset >> code) & 1})
        for bitset in unique_bitsets.tolist()
    ]
    return np.asarray(np.array(selected_codes, np.uint8)[unique_bitsets.searchsorted(bitsets)])


def add_confounding(direction_bits: int) -> int:
    """Return the mark of a pair with a latent common cause and the given directed edges.

    No mark expresses both feedback and confounding, so BOTH_BITS gives FEEDBACK.
    """
    return (BIDIRECTED, FORWARD_CONFOUNDED, BACKWARD_CONFOUNDED, FEEDBACK)[direction_bits]
