"""Preconditions that only some graphs of a batch fail.

A kernel returns a list of `PreconditionFailure` instead of raising, so that its caller can either
raise (`raise_first_failure`) or keep the results of the other graphs (`compute_valid_mask`).
"""

from collections.abc import Callable
from typing import NamedTuple, SupportsInt

import numpy as np

from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.types import Array


class PreconditionFailure(NamedTuple):
    """The graphs of a batch that fail one precondition.

    Attributes
    ----------
    mask
        A boolean array shaped (graphs,), true for the graphs that fail. It may be all false.
    format_message
        Returns the error message for the index of a failing graph. It is a function so that a
        large stack formats only the message that is shown.
    error_type
        The exception to raise with that message.
    """

    mask: Array
    format_message: Callable[[int], str]
    error_type: type[GraphError] = GraphError

    @classmethod
    def from_messages(
        cls, message_by_graph_index: dict[int, str], graph_count: int
    ) -> PreconditionFailure:
        """Build the failure of the graphs that have a message."""
        mask = np.zeros(graph_count, bool)
        mask[list(message_by_graph_index)] = True
        return cls(mask, message_by_graph_index.__getitem__)

    def select_graphs(self, graph_indices: Array) -> PreconditionFailure:
        """Return the failure for a batch whose graph i is this batch's graph `graph_indices[i]`."""

        def format_message(new_index: int) -> str:
            return self.format_message(int(graph_indices[new_index]))

        return PreconditionFailure(self.mask[graph_indices], format_message, self.error_type)


def raise_first_failure(failures: list[PreconditionFailure]) -> None:
    """Raise the first of `failures` that applies to any graph, for the first such graph."""
    for failure in failures:
        if failure.mask.any():
            raise failure.error_type(failure.format_message(int(failure.mask.argmax())))


def compute_valid_mask(failures: list[PreconditionFailure], graph_count: int) -> Array:
    """Return a mask of the graphs to which none of `failures` applies."""
    is_valid = np.ones(graph_count, bool)
    for failure in failures:
        is_valid &= ~failure.mask
    return is_valid


class BatchGraphError(GraphError):
    """Invalid input in one graph of a batch.

    A batch does not know the stack coordinates of its graphs, so the caller adds them to the
    message.

    Attributes
    ----------
    display_name
        The display name of the batch, such as "truth".
    graph_index
        The index of the invalid graph in that batch.
    """

    def __init__(self, message: str, display_name: str = "", graph_index: SupportsInt = 0) -> None:
        super().__init__(message)
        self.display_name = display_name
        self.graph_index = int(graph_index)
