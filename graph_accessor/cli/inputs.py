"""Read the graph files that are named on the command line."""

from argparse import Namespace
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from graph_accessor.cli.read_hints import add_truth_note
from graph_accessor.core.options import TwoWay
from graph_accessor.core.score_detection import has_scores_or_weights
from graph_accessor.io.interop.conventions import CONVENTIONS
from graph_accessor.io.options import AncestralKind
from graph_accessor.io.read import read_graph_file
from graph_accessor.io.registry import FORMATS
from graph_accessor.labeled.graph import LabeledGraph
from graph_accessor.labeled.hide_nodes import hide_nodes
from graph_accessor.labeled.parse_matrix import parse_graph
from graph_accessor.labeled.reindex import align
from graph_accessor.metrics.candidate_selection import CandidateSelection, validate_among
from graph_accessor.structure.transforms import threshold_graph
from graph_accessor.utils.errors import GraphError, GraphReadError, emit_warning
from graph_accessor.utils.messages import format_suggestion
from graph_accessor.utils.validation import get_literal_values

STATIC_CONVENTION_NAMES = [
    name for name, convention in CONVENTIONS.items() if convention.lag_axis is None
]
# The command-line options that are passed to `ga.read` under the same name.
_READ_OPTION_NAMES = ("nodes", "dims", "columns", "weight", "values", "encoding")
# The keyword of `ga.read` that each :SUFFIX of a file argument sets.
_KEYWORD_BY_SUFFIX = {
    **dict.fromkeys(STATIC_CONVENTION_NAMES, "convention"),
    **dict.fromkeys(FORMATS, "format"),
    **dict.fromkeys(get_literal_values(TwoWay), "two_way"),
    **dict.fromkeys(get_literal_values(AncestralKind), "kind"),
    "tetrad-lags": "convention",
}
# Any other suffix is itself the value. The suffix :tetrad selects Tetrad's text format.
_VALUE_BY_SUFFIX = frozendict({"tetrad-lags": "tetrad"})


@dataclass(frozen=True)
class FileArgument:
    """A file's `path`, and the keyword arguments of `ga.read` in `read_options`."""

    path: str
    read_options: dict[str, Any]

    @classmethod
    def from_string(cls, argument: str) -> FileArgument:
        """Parse PATH[:SUFFIX...], such as pc.csv:causal-learn. A path may contain colons."""
        path = argument
        read_options = {}
        while ":" in path and not Path(path).exists():
            prefix, _, suffix = path.rpartition(":")
            if suffix in _KEYWORD_BY_SUFFIX:
                path = prefix
                read_options[_KEYWORD_BY_SUFFIX[suffix]] = _VALUE_BY_SUFFIX.get(suffix, suffix)
            elif Path(prefix).is_file() or Path(prefix).suffix:
                raise GraphError(
                    f"{argument}: {suffix!r} is not a convention or a format"
                    f"{format_suggestion(suffix, _KEYWORD_BY_SUFFIX)}. --help lists them."
                )
            else:
                break
        return cls(path, read_options)

    def apply_command_options(self, options: Namespace) -> FileArgument:
        """Return a copy with the read options that are set on the command line."""
        values = {name: getattr(options, name) for name in _READ_OPTION_NAMES}
        return self.add_read_options(**{name: value for name, value in values.items() if value})

    def add_read_options(self, **read_options: Any) -> FileArgument:
        return replace(self, read_options=self.read_options | read_options)

    def read_graph(self) -> LabeledGraph:
        """Read the file. An edge list becomes a matrix only if it is a stack or --values is set."""
        parsed_file = read_graph_file(self.path, **self.read_options)
        if parsed_file.graph.dims or "values" in self.read_options:
            return parsed_file.to_matrix(self.read_options.get("values", "mark"))
        return parsed_file.graph


def apply_threshold_option(graph: LabeledGraph, name: str, options: Namespace) -> LabeledGraph:
    """Apply --threshold to the graph that is called `name` in warnings."""
    if options.threshold is None:
        return graph
    # A 0/1 graph is already thresholded, and --evidence low would drop its edges.
    if not has_scores_or_weights(graph.to_batch()):
        emit_warning(f"{name} has no weights, so --threshold does not change it.")
        return graph
    thresholded = threshold_graph(
        graph, options.threshold, top=None, evidence=options.evidence, keep_weights=False
    )
    return replace(parse_graph(thresholded), allows_implicit_nodes=graph.allows_implicit_nodes)


def threshold_estimates(
    estimates: dict[str, LabeledGraph], options: Namespace
) -> dict[str, LabeledGraph]:
    """Apply --threshold to each estimate."""
    return {name: apply_threshold_option(graph, name, options) for name, graph in estimates.items()}


def _choose_estimate_names(sources: list[FileArgument], arguments: list[str]) -> list[str]:
    """Return the file stems if they are unique, and otherwise the full `arguments`."""
    stems = [Path(source.path).stem for source in sources]
    for names in (stems, arguments):
        if len(set(names)) == len(names):
            return names
    raise GraphError("an estimate is named twice. Name each once.")


def _read_truth(options: Namespace) -> LabeledGraph:
    """Read the truth, to which only --nodes, --encoding and --hidden apply."""
    source = FileArgument.from_string(options.truth)
    try:
        truth = source.add_read_options(nodes=options.nodes, encoding=options.encoding).read_graph()
    except GraphReadError as error:
        add_truth_note(error)
        raise
    latent_nodes = getattr(options, "hidden", None)  # `plot` has no --hidden
    if not latent_nodes:
        return truth
    relabeled_truth = parse_graph(hide_nodes(truth, latent_nodes))
    return replace(relabeled_truth, allows_implicit_nodes=truth.allows_implicit_nodes)


def read_truth_and_estimates(options: Namespace) -> tuple[LabeledGraph, dict[str, LabeledGraph]]:
    """Read the truth and the estimates by name, and apply --join but not --threshold."""
    truth = _read_truth(options)
    sources = [
        FileArgument.from_string(argument).apply_command_options(options)
        for argument in options.estimates
    ]
    estimates = [source.read_graph() for source in sources]
    if options.join:
        containers = []
        for estimate in estimates:
            container = estimate.to_container()
            if estimate.allows_implicit_nodes:
                # An edge list omits isolated nodes, which an inner join must not drop.
                container, _ = align(container, truth.to_container())
            containers.append(container)
        aligned_containers = align(truth.to_container(), *containers, join=options.join)
        truth, *estimates = map(parse_graph, aligned_containers)
    names = _choose_estimate_names(sources, options.estimates)
    return truth, dict(zip(names, estimates, strict=True))


def read_among_option(argument: str | None) -> CandidateSelection:
    """Parse the value of --among: a keyword, a file of pairs, or comma-separated causes."""
    if argument is None or argument in ("all", "regulators"):
        return validate_among(argument)
    source = FileArgument.from_string(argument)
    if Path(source.path).is_file():
        return validate_among(source.read_graph().to_container())
    return validate_among(argument.split(","))


def unwrap_single_estimate(
    estimates: dict[str, LabeledGraph],
) -> LabeledGraph | dict[str, LabeledGraph]:
    """Return the only estimate, which is plotted without a grid, or else `estimates`."""
    return estimates if len(estimates) > 1 else next(iter(estimates.values()))
