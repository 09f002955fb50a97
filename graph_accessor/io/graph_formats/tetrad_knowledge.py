"""Read Tetrad's files of background knowledge.

A line with only a section name starts that section. The lines that follow are:

- in "addtemporal", a tier number and its variables. A "*" after the number forbids edges within
  the tier, and a "-" forbids its edges to any tier after the next;
- in "forbiddirect" and "requiredirect", a cause and an effect;
- in "forbiddengroup" and "requiredgroup", alternately a list of causes and a list of effects.
"""

import re
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

from graph_accessor.utils.errors import GraphError

type Pair = tuple[str, str]

_SECTIONS = ("addtemporal", "forbiddirect", "requiredirect", "forbiddengroup", "requiredgroup")
FIRST_LINE_PATTERN = rf"(?:/knowledge|{'|'.join(_SECTIONS)})[ \t]*$"
_QUOTED_OR_BARE_TOKEN = re.compile(r'"([^"]*)"|([^\s,]+)')
_TIER_HEADER = re.compile(r"(?P<number>\d+)(?P<flags>\*?-?)")


@dataclass
class KnowledgeRules:
    """The rules of a knowledge file.

    Attributes
    ----------
    tiers : list of lists of str
        The variables of each nonempty tier, from the earliest to the latest.
    required, forbidden : dict of (str, str) to None
        Ordered sets of (cause, effect) pairs.
    forbidden_groups : list of (list of str, list of str)
        Causes and effects, of which every combination is forbidden.
    """

    tiers: list[list[str]] = field(default_factory=list)
    required: dict[Pair, None] = field(default_factory=dict)
    forbidden: dict[Pair, None] = field(default_factory=dict)
    forbidden_groups: list[tuple[list[str], list[str]]] = field(default_factory=list)


class _RuleLine(NamedTuple):
    """A line with a rule: its lowercase `section`, its `number` from 1, and its `tokens`."""

    section: str
    number: int
    tokens: list[str]


def _tokenize_rule_lines(text: str) -> list[_RuleLine]:
    """Return the lines of `text` other than section names, comments and blank lines."""
    rule_lines = []
    section = ""
    for line_number, line in enumerate(text.splitlines(), start=1):
        tokens = [quoted or bare for quoted, bare in _QUOTED_OR_BARE_TOKEN.findall(line)]
        if not tokens or line.lstrip().startswith(("//", "#")) or tokens == ["/knowledge"]:
            continue
        if len(tokens) == 1 and tokens[0].lower() in _SECTIONS:
            section = tokens[0].lower()
        elif section:
            rule_lines.append(_RuleLine(section, line_number, tokens))
        else:
            raise GraphError(
                f"line {line_number} comes before any of the sections {', '.join(_SECTIONS)}, so "
                "this is not a Tetrad knowledge file. Read a graph with ga.read."
            )
    if not section:
        raise GraphError(f"the file has none of Tetrad's sections, {', '.join(_SECTIONS)}.")
    return rule_lines


def _parse_tier_header(line: _RuleLine) -> tuple[int, str]:
    """Return the tier number that starts `line`, and the flags after it."""
    match = _TIER_HEADER.fullmatch(line.tokens[0])
    if match is None:
        raise GraphError(f"line {line.number} must start with a tier's number, such as 1 or 2*.")
    return int(match["number"]), match["flags"]


def _parse_pair(line: _RuleLine) -> Pair:
    """Return the cause and the effect on `line`."""
    if len(line.tokens) != 2:
        raise GraphError(
            f"line {line.number} has {len(line.tokens)} names, but needs a cause and an effect. "
            "Put a name that has spaces in double quotes."
        )
    cause, effect = line.tokens
    return cause, effect


def _add_tiers(
    rules: KnowledgeRules, tier_by_variable: dict[str, int], flags_by_tier: dict[int, str]
) -> None:
    """Set the tiers of `rules`, and add the forbidden groups that their flags imply."""
    for tier, flags in sorted(flags_by_tier.items()):
        variables = [name for name, number in tier_by_variable.items() if number == tier]
        if variables:
            rules.tiers.append(variables)
        if "*" in flags:
            rules.forbidden_groups.append((variables, variables))
        if "-" in flags:
            later_variables = [
                name for name, number in tier_by_variable.items() if number > tier + 1
            ]
            rules.forbidden_groups.append((variables, later_variables))


def read_tetrad_knowledge(text: str) -> KnowledgeRules:
    """Parse a knowledge file.

    A variable that is in several tiers belongs to the last one listed, and "requiredirect"
    overrides an earlier "forbiddirect" for the same pair.
    """
    rules = KnowledgeRules()
    tier_by_variable: dict[str, int] = {}
    flags_by_tier: dict[int, str] = {}
    pending_causes: _RuleLine | None = None  # the first line of a group, until its second
    for line in _tokenize_rule_lines(text):
        if pending_causes is not None and pending_causes.section != line.section:
            break
        if line.section == "addtemporal":
            tier, flags = _parse_tier_header(line)
            flags_by_tier[tier] = flags_by_tier.get(tier, "") + flags
            tier_by_variable |= dict.fromkeys(line.tokens[1:], tier)
        elif line.section == "forbiddirect":
            rules.forbidden[_parse_pair(line)] = None
        elif line.section == "requiredirect":
            pair = _parse_pair(line)
            rules.required[pair] = None
            rules.forbidden.pop(pair, None)
        elif pending_causes is None:
            pending_causes = line
        elif line.section == "forbiddengroup":
            rules.forbidden_groups.append((pending_causes.tokens, line.tokens))
            pending_causes = None
        else:
            rules.required |= dict.fromkeys(product(pending_causes.tokens, line.tokens))
            pending_causes = None
    if pending_causes is not None:
        raise GraphError(
            f"the causes on line {pending_causes.number} need their effects on the next line."
        )
    _add_tiers(rules, tier_by_variable, flags_by_tier)
    return rules
