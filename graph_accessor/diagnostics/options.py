"""The option values of the diagnostics, which can be imported without SciPy."""

from typing import Literal

type IndependenceTestName = Literal["gcm", "fisher-z", "chi-square"]
