"""A node at a time lag, and the canonical order of such variables."""

from collections.abc import Hashable, Iterable
from hashlib import blake2b
from typing import NamedTuple

from graph_accessor.utils.messages import format_value


class LaggedVariable(NamedTuple):
    """The value of `node`, `lag` time steps before the current row."""

    node: Hashable
    lag: int = 0

    def __str__(self) -> str:
        return f"{self.node}(t-{self.lag})" if self.lag else str(self.node)

    @property
    def seed_key(self) -> int:
        """A 64-bit hash of the label and the lag, which is the same in every process.

        It seeds the random draws for this variable, so that no result depends on the node order.
        """
        encoded_name = ascii((format_value(self.node), self.lag)).encode()
        return int.from_bytes(blake2b(encoded_name, digest_size=8).digest())


def sort_variables(variables: Iterable[LaggedVariable]) -> tuple[LaggedVariable, ...]:
    """Sort `variables` by name and lag, an order that depends on neither graph nor data layout."""
    return tuple(sorted(variables, key=lambda variable: (str(variable.node), variable.lag)))
