"""Validate the output paths of a command."""

from pathlib import Path

from graph_accessor.cli.inputs import FileArgument
from graph_accessor.utils.atomic_write import validate_output_path
from graph_accessor.utils.errors import GraphError


def check_output_paths(outputs: list[str | None], inputs: list[str | None]) -> None:
    """Raise if an output would overwrite an input or another output. None is an unset option."""
    used_paths = {
        Path(FileArgument.from_string(argument).path).expanduser().resolve()
        for argument in inputs
        if argument
    }
    for output in filter(None, outputs):
        output_path = validate_output_path(output)
        if output_path in used_paths:
            raise GraphError(f"{output} is named twice, and would be overwritten. Name another.")
        used_paths.add(output_path)
