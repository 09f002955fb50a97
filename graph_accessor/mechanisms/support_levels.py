"""The verdicts of `edge_support`, which can be imported without loading SciPy."""

from typing import Literal

type SupportLevel = Literal["supported", "not supported", "unclear"]

# A gain is negligible below this fraction of the variance that the other parents leave unexplained,
# or below this many nats for a discrete child.
MIN_RELEVANT_GAIN = 0.01
