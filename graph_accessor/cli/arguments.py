"""The argument parser of `graph-accessor`, with a subparser for each command."""

from argparse import ArgumentParser

from graph_accessor import __version__
from graph_accessor.cli.check import run_check_command
from graph_accessor.cli.compare import run_compare_command
from graph_accessor.cli.convert import run_convert_command
from graph_accessor.cli.inputs import STATIC_CONVENTION_NAMES
from graph_accessor.cli.plot import run_plot_command
from graph_accessor.core.options import Evidence, Values
from graph_accessor.diagnostics.options import IndependenceTestName
from graph_accessor.io.registry import FORMATS, list_writable_formats
from graph_accessor.labeled.edge_schema import COLUMN_ROLES, ColumnRoles
from graph_accessor.metrics.registry import METRIC_REGISTRY, VIEWS
from graph_accessor.utils.validation import get_literal_values

_FILE_SUFFIX_HELP = (
    "After a file name, :CONVENTION selects how its matrix is read, as in pc.csv:causal-learn "
    f"({', '.join(STATIC_CONVENTION_NAMES)}); :FORMAT overrides the detected format "
    f"({', '.join(FORMATS)}); :feedback reads a two-way pair as two directed edges; :tetrad-lags "
    "reads labels such as X:1 as lags; and :pag or :marks reads a MAG as its PAG or with its marks "
    "unchanged."
)


def _parse_name_list(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _parse_column_roles(text: str) -> ColumnRoles:
    """Parse --columns: either ROLE=HEADER items, or one role for each column in order."""
    if "=" not in text:
        roles = [role.strip() for role in text.split(",")]
        return [None if role in ("", "ignore") else role for role in roles]
    header_by_role = {}
    ignored_headers = []
    for item in _parse_name_list(text):
        role, _, header = item.partition("=")
        header_by_role[role] = header
        if role == "ignore":
            ignored_headers.append(header)
    return {**header_by_role, "ignore": ignored_headers}


def _add_read_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("reading files")
    group.add_argument(
        "--threshold", type=float, metavar="VALUE", help="threshold weights, except the truth's"
    )
    group.add_argument(
        "--evidence",
        choices=get_literal_values(Evidence),
        help="which scores are strong (default: low for a column of p-values, else magnitude)",
    )
    group.add_argument(
        "--nodes",
        type=_parse_name_list,
        metavar="A,B,C",
        help="every node, or the labels of an unlabeled matrix",
    )
    group.add_argument(
        "--dims",
        type=_parse_name_list,
        metavar="A,B",
        help="the columns of an edge list that identify its runs",
    )
    role_names = ", ".join([*COLUMN_ROLES, "ignore"])
    group.add_argument(
        "--columns",
        type=_parse_column_roles,
        metavar="ROLE=HEADER,...",
        help=f"the columns of an edge list, or their roles in order: {role_names}",
    )
    group.add_argument(
        "--weight", metavar="COLUMN", help="the column or attribute that holds the weights"
    )
    group.add_argument(
        "--values",
        choices=get_literal_values(Values),
        help="what to read from a file that has both marks and weights",
    )
    group.add_argument(
        "--encoding", metavar="NAME", help="the text encoding, if not Unicode or Windows-1252"
    )


def _add_join_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--join",
        choices=("outer", "inner"),
        help="if the nodes differ, compare on their union or on their intersection",
    )


def _add_missing_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--missing",
        type=_parse_name_list,
        metavar="A,B",
        help='the cells of the data that denote missing values, such as NA; "" for none',
    )


def _parse_time_step(text: str) -> float | str:
    """Parse --time-step: a number, or else "row" or a pandas offset."""
    try:
        return float(text)
    except ValueError:
        return text


def _add_design_arguments(parser: ArgumentParser) -> None:
    section = parser.add_argument_group("sampling design of the data")
    groups = section.add_mutually_exclusive_group()
    groups.add_argument(
        "--groups", metavar="COLUMN", help="the column that identifies each row's group"
    )
    groups.add_argument(
        "--no-groups",
        dest="groups",
        action="store_const",
        const=False,
        help="do not read groups from a column such as patient",
    )
    time = section.add_mutually_exclusive_group()
    time.add_argument(
        "--time",
        type=_parse_name_list,
        metavar="A,B",
        help="the column that holds each row's time, or several from coarse to fine",
    )
    time.add_argument(
        "--no-time",
        dest="time",
        action="store_const",
        const=False,
        help="there is no time axis, and lags follow the row order",
    )
    section.add_argument(
        "--time-step",
        type=_parse_time_step,
        metavar="STEP",
        help="the duration of one lag: a number, a pandas offset such as 6MS, or row",
    )


def _add_compare_arguments(parser: ArgumentParser) -> None:
    parser.set_defaults(run_command=run_compare_command)
    parser.add_argument("truth", metavar="TRUTH")
    parser.add_argument("estimates", metavar="ESTIMATE", nargs="+")
    parser.add_argument(
        "--metrics",
        type=_parse_name_list,
        action="extend",
        metavar="A,B",
        help=f"any of {', '.join(METRIC_REGISTRY)}, or VIEW_METRIC such as skeleton_f1",
    )
    parser.add_argument(
        "--on", choices=VIEWS, metavar="VIEW", help=f"what is counted: {', '.join(VIEWS)}"
    )
    parser.add_argument(
        "--among",
        metavar="PAIRS",
        help="the pairs to evaluate: all, regulators, causes as A,B,C, or a file of pairs",
    )
    parser.add_argument(
        "--hidden", type=_parse_name_list, metavar="A,B", help="the latent nodes of the truth"
    )
    _add_join_argument(parser)
    parser.add_argument(
        "--format",
        choices=("table", "csv", "json"),
        default="table",
        help="a table has three decimals, and CSV and JSON full precision (default: table)",
    )
    parser.add_argument("--heatmap", metavar="FILE", help="draw the comparison as PNG, SVG or PDF")
    parser.add_argument("--report", metavar="FILE", help="write an HTML report")
    parser.add_argument(
        "--data", metavar="FILE", help="observations, against which the report checks each graph"
    )
    _add_missing_argument(parser)
    _add_design_arguments(parser)


def _add_check_arguments(parser: ArgumentParser) -> None:
    parser.set_defaults(run_command=run_check_command)
    parser.add_argument("graph", metavar="GRAPH")
    parser.add_argument("data", metavar="DATA", help="observations, with a column for each node")
    parser.add_argument(
        "--knowledge", metavar="FILE", help="background knowledge, in Tetrad's format"
    )
    parser.add_argument(
        "--test",
        choices=get_literal_values(IndependenceTestName),
        default="gcm",
        help="the conditional independence test (default: gcm)",
    )
    parser.add_argument(
        "--discrete", type=_parse_name_list, metavar="A,B", help="the columns that hold categories"
    )
    _add_missing_argument(parser)
    _add_design_arguments(parser)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--format", choices=("text", "json"), default="text")
    parser.add_argument("--report", metavar="FILE", help="write an HTML report")


def _add_convert_arguments(parser: ArgumentParser) -> None:
    parser.set_defaults(run_command=run_convert_command)
    parser.add_argument("source", metavar="IN")
    parser.add_argument(
        "output", metavar="OUT", help="its suffix gives the format, and :CONVENTION the edge codes"
    )
    format_names = list_writable_formats()
    parser.add_argument(
        "--to", choices=format_names, metavar="FORMAT", help=f"one of {', '.join(format_names)}"
    )


def _add_plot_arguments(parser: ArgumentParser) -> None:
    parser.set_defaults(run_command=run_plot_command)
    parser.add_argument("truth", metavar="FILE")
    parser.add_argument("estimates", metavar="ESTIMATE", nargs="*")
    parser.add_argument("-o", "--output", metavar="OUT", required=True, help="a PNG, SVG or PDF")
    parser.add_argument("--kind", choices=("network", "heatmap"), default="network")
    parser.add_argument("--layout", choices=("layered", "circular", "spring"), default="layered")
    parser.add_argument("--title")
    _add_join_argument(parser)


_COMMANDS = (
    ("compare", "Evaluate estimates against the true graph.", _add_compare_arguments),
    (
        "check",
        "Test a graph on data: exit with 0 if it is consistent, and 1 if it is contradicted.",
        _add_check_arguments,
    ),
    ("convert", "Write a graph in another format.", _add_convert_arguments),
    ("plot", "Draw a graph, or where estimates differ from it.", _add_plot_arguments),
)


def build_parser() -> ArgumentParser:
    """Build the parser. The options that it returns are run by `options.run_command(options)`."""
    parser = ArgumentParser(prog="graph-accessor", description="Evaluate causal graphs.")
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary, add_arguments in _COMMANDS:
        command_parser = subparsers.add_parser(
            name, help=summary, description=summary, epilog=_FILE_SUFFIX_HELP
        )
        _add_read_arguments(command_parser)
        add_arguments(command_parser)
    return parser
