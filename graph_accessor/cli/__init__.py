"""The entry point of the command `graph-accessor`."""

import os
import sys
import warnings
from collections.abc import Collection, Sequence

from graph_accessor.cli.arguments import build_parser
from graph_accessor.cli.read_hints import list_read_hints
from graph_accessor.utils.errors import (
    CandidatePairsRequiredError,
    GraphError,
    GraphReadError,
    GraphWarning,
    NodeMismatchError,
    SamplingDesignError,
    UnsupportedViewError,
    UnthresholdedScoresError,
)

EXIT_INVALID_INPUT = 2
# A shell reports 128 + the signal number for SIGINT and SIGPIPE.
EXIT_INTERRUPTED = 130
EXIT_BROKEN_PIPE = 141

# Error messages name Python keywords. These are the equivalent command-line options.
_OPTION_HINT_BY_ERROR_TYPE = frozendict(
    {
        NodeMismatchError: (
            "--hidden A,B, --join outer, or --nodes A,B,C for a matrix without labels"
        ),
        CandidatePairsRequiredError: "--among regulators, --among A,B,C or --among all",
        UnthresholdedScoresError: (
            "--threshold VALUE and --evidence KIND, FILE:CONVENTION or FILE:feedback"
        ),
        SamplingDesignError: (
            "--groups COLUMN, --no-groups, --time A,B, --no-time, --time-step STEP, or a graph "
            "file with a column named lag"
        ),
        UnsupportedViewError: "--on VIEW",
    }
)


def _print_diagnostic(severity: str, message: object, error_types: Collection[type]) -> None:
    """Print `message` to standard error, with the options that address `error_types`."""
    lines = [f"{severity}: {message}"]
    for error_type, hint in _OPTION_HINT_BY_ERROR_TYPE.items():
        if error_type in error_types:
            lines.append(f"On the command line: {hint}.")
    if isinstance(message, GraphReadError):
        lines += list_read_hints(message)
    print(*lines, sep="\n", file=sys.stderr)


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command in `argv` and return its exit status.

    Invalid input prints one error message. Otherwise each distinct warning is printed once, after
    the command's output.
    """
    options = build_parser().parse_args(argv)
    try:
        with warnings.catch_warnings(record=True) as warning_records:
            warnings.simplefilter("always", GraphWarning)
            exit_status: int = options.run_command(options) or 0
            sys.stdout.flush()
    except (GraphError, ImportError) as error:
        _print_diagnostic("error", error, [type(error)])
        return EXIT_INVALID_INPUT
    except BrokenPipeError:
        # The reader closed the pipe, as `| head` does. Python's flush at exit would fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return EXIT_BROKEN_PIPE
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
    warning_by_text = {str(record.message): record.message for record in warning_records}
    for text, warning in warning_by_text.items():
        error_types = warning.causes if isinstance(warning, GraphWarning) else ()
        _print_diagnostic("warning", text, error_types)
    return exit_status
