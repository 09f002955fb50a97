"""Report undefined results: an error for a single graph, and NaN with one warning for a stack."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from graph_accessor.core.preconditions import PreconditionFailure, raise_first_failure
from graph_accessor.utils.errors import GraphError, emit_warning
from graph_accessor.utils.messages import join_truncated
from graph_accessor.utils.types import Array

_MAX_GRAPHS_IN_WARNING = 8
_MAX_REASONS_IN_WARNING = 6


class UndefinedResult(NamedTuple):
    """A result that is undefined for some graphs of a batch.

    Attributes
    ----------
    result_name
        The name of the result in the warning, such as "sid".
    failure
        The mask of those graphs, and the reason.
    column
        The result's column in the kernel's values. By default, all columns.
    """

    result_name: str
    failure: PreconditionFailure
    column: int | slice = slice(None)


@dataclass
class UndefinedResultCollector:
    """Collects the undefined results of all chunks of a stack, so that one warning lists them.

    The dicts whose values are None serve as ordered sets.

    Attributes
    ----------
    strict
        Whether the first undefined result raises its error instead.
    graph_names
        The names of the first affected graphs.
    graph_count
        The number of affected graphs.
    result_names_by_reason
        For each message, the names of the results that it explains.
    error_types
        The errors that a single graph would have raised.
    """

    strict: bool = False
    graph_names: dict[str, None] = field(default_factory=dict)
    graph_count: int = 0
    result_names_by_reason: dict[str, dict[str, None]] = field(default_factory=dict)
    error_types: set[type[GraphError]] = field(default_factory=set)

    def record_results(
        self,
        results: list[UndefinedResult],
        is_missing: Array,
        format_graph_name: Callable[[int], str],
    ) -> list[UndefinedResult]:
        """Record the undefined `results` of one chunk, and return them without the missing runs.

        `is_missing` is a mask over the chunk, and `format_graph_name` takes an index into it.
        """
        results = _exclude_graphs(results, is_missing)
        if self.strict or not results:
            raise_first_failure([result.failure for result in results])
            return []
        masks = [result.failure.mask for result in results]
        affected_indices = np.logical_or.reduce(masks).nonzero()[0]
        self.graph_count += len(affected_indices)
        if len(self.graph_names) < _MAX_GRAPHS_IN_WARNING:
            for index in affected_indices[:_MAX_GRAPHS_IN_WARNING].tolist():
                self.graph_names[format_graph_name(index)] = None
        self._record_reasons(results, format_graph_name)
        return results

    def _record_reasons(
        self, results: list[UndefinedResult], format_graph_name: Callable[[int], str]
    ) -> None:
        """Record each failure's message for the first graph that no earlier failure explains."""
        is_explained_by_name: dict[str, Array] = {}
        for name, failure, _ in results:
            is_explained = is_explained_by_name.get(name, np.zeros_like(failure.mask))
            is_explained_by_name[name] = is_explained | failure.mask
            is_unexplained = failure.mask & ~is_explained
            if not is_unexplained.any():
                continue
            index = int(is_unexplained.argmax())
            reason = failure.format_message(index)
            if graph_name := format_graph_name(index):
                reason = f"{graph_name}: {reason}"
            self.result_names_by_reason.setdefault(reason, {})[name] = None
            self.error_types.add(failure.error_type)

    def emit_warning(self, outcome: str = "NaN") -> None:
        """Warn once, if anything was recorded. `outcome` says what the affected graphs yield."""
        if not self.graph_count:
            return
        heading = f"{outcome} where a result does not apply"
        # A single graph has an empty name.
        names = [name for name in self.graph_names if name][:_MAX_GRAPHS_IN_WARNING]
        if names:
            noun = "graph" if self.graph_count == 1 else "graphs"
            name_list = join_truncated(names, len(names), total_count=self.graph_count)
            heading += f", for {self.graph_count:,} {noun} ({name_list})"
        lines = [
            f"  {join_truncated(list(result_names))} - {reason}"
            for reason, result_names in self.result_names_by_reason.items()
        ]
        message = "\n".join([f"{heading}:", *lines[:_MAX_REASONS_IN_WARNING]])
        emit_warning(message, self.error_types)


def _exclude_graphs(results: list[UndefinedResult], is_excluded: Array) -> list[UndefinedResult]:
    """Clear `is_excluded` from the masks of `results`, and drop those that become empty."""
    remaining = []
    for result in results:
        mask = result.failure.mask & ~is_excluded
        if mask.any():
            remaining.append(result._replace(failure=result.failure._replace(mask=mask)))
    return remaining
