"""The public exception and warning classes."""

import inspect
import warnings
from collections.abc import Collection
from pathlib import Path

_PACKAGE_DIRECTORY = str(Path(__file__).parent.parent)


class GraphError(ValueError):
    """Raised for invalid input, and for an operation that does not apply to a graph.

    Examples are an unknown option value, contradictory edge marks, and a cyclic graph where a DAG
    is required. The message names the offending value and, where possible, the fix. The package's
    other exceptions are subclasses, and this class is a subclass of `ValueError`.

    Examples
    --------
    >>> truth = ga.graph([("a", "b")])
    >>> try:
    ...     truth.causal.f1(truth, on="skelton")
    ... except ga.GraphError as error:
    ...     print(str(error).endswith("(did you mean 'skeleton'?)"))
    True
    """


class NodeMismatchError(GraphError):
    """Raised when the nodes of two graphs cannot be matched by label.

    That is the case if a matrix lacks a node of the other graph, if two labels appear to be
    spellings of the same node, or if a node is latent in one graph and observed in the other.
    `ga.align` gives graphs the same nodes.
    """


class UnthresholdedScoresError(GraphError):
    """Raised when an operation needs edges, but the graph holds edge scores.

    Edge scores, such as frequencies or p-values, are evidence for edges. Convert them to edges
    with `.causal.threshold`, or evaluate them with a ranking metric such as `.causal.auroc`.
    """


class CandidatePairsRequiredError(GraphError):
    """Raised when an estimate ranks the pairs of only a few causes, and `among` is not given.

    All pairs of the other causes would count as true negatives, so that even a random ranking
    would appear accurate. Pass `among="regulators"`, a list of causes, or `among="all"`.
    """


class UnsupportedViewError(GraphError):
    """Raised when the view that `on` selects does not apply to the metric or to the truth.

    For example, `fpr` needs a view with true negatives, and `on="directed"` needs a truth whose
    edges are all oriented. The message lists the views that apply.
    """


class SamplingDesignError(GraphError):
    """Raised when the groups, the time axis or the time step of the data are ambiguous.

    It is also raised for a graph without lags that has feedback or self-loops, if the data have a
    time axis. The message names the keyword that decides: `groups`, `time` or `time_step`.
    """


class GraphReadError(GraphError):
    """Raised when the content of a file is not a valid graph under the given options.

    The message starts with the path. A file that cannot be opened raises a plain `GraphError`.
    """


class GraphWarning(UserWarning):
    """Emitted when part of a result is missing or needs care; the message says which and why.

    For example, a metric that does not apply to some graphs of a stack is NaN for those graphs,
    with one warning, where the same metric of a single graph raises `GraphError`.

    Attributes
    ----------
    causes : collection of type
        The classes of the errors that this warning replaces: `GraphError` or its subclasses. It
        is empty for other warnings.
    """

    causes: Collection[type[GraphError]] = ()


def emit_warning(message: str, causes: Collection[type[GraphError]] = ()) -> None:
    """Emit a GraphWarning with `causes`, attributed to the first caller outside this package."""
    stack_level = 1
    frame = inspect.currentframe()
    # xarray's frames are skipped too, since it calls back into the package.
    while frame and (
        frame.f_code.co_filename.startswith(_PACKAGE_DIRECTORY)
        or frame.f_globals.get("__name__", "").startswith("xarray.")
    ):
        stack_level += 1
        frame = frame.f_back
    warning = GraphWarning(message)
    warning.causes = causes
    warnings.warn(warning, stacklevel=stack_level)
