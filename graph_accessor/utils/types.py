"""Type aliases that the whole package shares."""

from typing import Any

from numpy.typing import NDArray

type Array = NDArray[Any]
