"""Translate the keywords of `ga.read` in an error message to command-line options."""

import re
import shlex

from graph_accessor.utils.errors import GraphReadError

# The options for these apply to the estimates, but not to the truth.
_ESTIMATE_KEYWORDS = frozenset({"dims", "columns", "weight", "values"})
_OPTION_BY_KEYWORD = frozendict(
    convention="FILE:CONVENTION",
    format="FILE:FORMAT",
    two_way="FILE:feedback or FILE:undirected",
    kind="FILE:pag or FILE:marks",
    nodes="--nodes A,B,C",
    dims="--dims A,B",
    columns="--columns ROLE=HEADER,...",
    weight="--weight COLUMN",
    values="--values mark or --values weight",
    encoding="--encoding NAME",
)
_KEYWORD = re.compile(rf"(?<![^\s(])({'|'.join(_OPTION_BY_KEYWORD)})=")
_IGNORED_COLUMNS = re.compile(r"columns=\{'ignore': \[('[^',]*'(?:, '[^',]*')*)\]\}")


def _find_keywords(error: GraphReadError) -> list[str]:
    """Return the distinct keywords of `ga.read` that the message of `error` names."""
    return list(dict.fromkeys(_KEYWORD.findall(str(error))))


def add_truth_note(error: GraphReadError) -> None:
    """Add a note to the `error` of the truth's file if its fix is an option for estimates only."""
    if not _ESTIMATE_KEYWORDS.isdisjoint(_find_keywords(error)):
        error.add_note(
            "--dims, --columns, --weight and --values do not apply to this file. Pass them to "
            "'graph-accessor convert FILE OUT.csv', and use OUT.csv instead."
        )


def list_read_hints(error: GraphReadError) -> list[str]:
    """Return the lines to print after `error`. There are none if no option addresses it."""
    hints = [f"{keyword}= is {_OPTION_BY_KEYWORD[keyword]}" for keyword in _find_keywords(error)]
    if not hints:
        return []
    if ignored_columns := _IGNORED_COLUMNS.search(str(error)):
        headers = ignored_columns[1][1:-1].split("', '")
        argument = shlex.quote(",".join(f"ignore={header}" for header in headers))
        hints.append(f"'ignore' is --columns {argument}")
    return [f"On the command line: {'; '.join(hints)}.", *getattr(error, "__notes__", ())]
