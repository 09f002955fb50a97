"""Extract the graph from the result object of another library."""

from collections.abc import Collection, Hashable, Mapping
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from graph_accessor.core import marks
from graph_accessor.core.dense_conversion import check_dense_size
from graph_accessor.core.latent_labels import is_latent_label, to_latent_label
from graph_accessor.core.options import Values
from graph_accessor.io.interop.packages import is_from_package, is_instance_of
from graph_accessor.labeled import labels
from graph_accessor.labeled.parse_edge_table import MAX_LAG
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_labels
from graph_accessor.utils.types import Array

# The classes of the lingam package that do not use the convention "lingam".
_CONVENTION_BY_LINGAM_CLASS = frozendict(
    # These fit X = XW, as NOTEARS does.
    LiM="row-to-column",
    LiNA="row-to-column",
    MDLiNA="row-to-column",
    # In these, NaN denotes an unknown causal order.
    BottomUpParceLiNGAM="parce-lingam",
    GroupLiNGAM="parce-lingam",
    # In these, NaN denotes a latent confounder or a directed path through a latent node.
    CAMUV="parce-lingam",
    MultiGroupCAMUV="parce-lingam",
)
# The results of PCMCI, PCMCI+ and their variants have one of these keys, and LPCMCI's have neither.
_PCMCI_KEYS = frozenset({"conf_matrix", "ambiguous_triples"})


class ExternalMatrix(NamedTuple):
    """The adjacency matrix of a tool's result.

    Attributes
    ----------
    matrix
        The matrix, as an array or a DataFrame.
    convention
        The name of its convention.
    node_labels
        The labels of its nodes, if the result stores them separately.
    is_ancestral
        Whether the tool declares the graph a MAG or a PAG.
    placeholder_prefix
        The prefix of the labels that the tool gives to unnamed columns, such as "X" for X1, X2, ...
    """

    matrix: Any
    convention: str
    node_labels: list[Hashable] | None = None
    is_ancestral: bool = False
    placeholder_prefix: str | None = None


def unwrap_result(obj: Any) -> Any:
    """Return the graph object inside a search result or a fitted estimator, or else `obj`."""
    # causal-learn returns a tuple from FCI and GIN, a dict from GES, and a CausalGraph from PC.
    if isinstance(obj, tuple) and len(obj) == 2 and is_instance_of(obj[0], "GeneralGraph"):
        return obj[0]
    if isinstance(obj, Mapping) and is_from_package(obj.get("G"), "causallearn"):
        return obj["G"]
    if is_from_package(obj, "causallearn") and hasattr(obj, "G") and not _is_rlcd_result(obj):
        return obj.G
    if is_from_package(obj, "pgmpy") and not is_from_package(obj, "networkx"):
        return _get_fitted_attribute(obj, "causal_graph_")
    if is_from_package(obj, "tigramite"):
        # Its attributes hold the last internal run, such as that of the last candidate pc_alpha.
        raise GraphError(
            f"tigramite's {type(obj).__name__} object may hold the graph of another run. Pass the "
            "dict that its run method returns, as in ga.graph(pcmci.run_pcmciplus(), nodes=names)."
        )
    return obj


def _get_fitted_attribute(model: Any, attribute: str) -> Any:
    """Return an `attribute` that fitting sets on `model`. Raise if it is absent or None."""
    value = getattr(model, attribute, None)
    if value is None:
        raise GraphError(
            f"the {type(model).__name__} has no {attribute}. Fit or run it first, or pass the "
            "graph that it returns."
        )
    return value


def find_external_matrix(obj: Any, values: Values) -> ExternalMatrix | None:
    """Return the matrix in `obj`, a result of `unwrap_result`, or None if no known tool made it.

    `values` selects marks or weights where the result has both.
    """
    if is_from_package(obj, "lingam") and not is_from_package(obj, "castle"):
        return _extract_lingam_matrix(obj)
    if is_from_package(obj, "cadimulc"):
        return ExternalMatrix(_get_fitted_attribute(obj, "adjacency_matrix_"), "cadimulc")
    if is_from_package(obj, "causallearn") and hasattr(obj, "graph"):
        return _extract_causal_learn_matrix(obj)
    if _is_rlcd_result(obj):
        # RLCD declares every node latent whose name starts with L. Its first stage has no latents.
        return _extract_causal_learn_matrix(obj.G, observed_names=obj.stage1_cg.G.get_node_names())
    if is_from_package(obj, "statsmodels"):
        return _extract_var_matrix(obj)
    if is_from_package(obj, "castle"):
        return _extract_gcastle_matrix(obj, values)
    if isinstance(obj, Mapping) and "graph" in obj and "val_matrix" in obj:
        return _extract_tigramite_matrix(obj, values)
    if is_tigramite_links(obj):
        return ExternalMatrix(_tigramite_links_to_array(obj, values), "tigramite")
    return None


def _is_rlcd_result(obj: object) -> bool:
    return is_from_package(obj, "causallearn") and hasattr(obj, "stage1_cg")


def _extract_causal_learn_matrix(
    graph: Any, observed_names: Collection[Hashable] = ()
) -> ExternalMatrix:
    """Return the matrix of a `GeneralGraph`. `observed_names` are not latent, even if declared."""
    node_labels: list[Hashable] = []
    for node in graph.get_nodes():
        name = node.get_name()
        is_latent = node.get_node_type().name == "LATENT" and name not in observed_names
        node_labels.append(to_latent_label(name) if is_latent else name)
    return ExternalMatrix(
        graph.graph, "causal-learn", node_labels, graph.is_pag(), placeholder_prefix="X"
    )


def _extract_var_matrix(results: Any) -> ExternalMatrix:
    """Return the coefficients of statsmodels' `VARResults` or `VARProcess`."""
    # A structural VAR is a subclass whose `coefs` omit its contemporaneous effects.
    is_var = is_instance_of(results, "VARResultsWrapper", "VARProcess")
    if not is_var or is_instance_of(results, "SVARProcess"):
        raise GraphError(
            f"statsmodels' {type(results).__name__} is not supported. Pass the result of "
            "VAR(data).fit(), or lag coefficients with convention='statsmodels'."
        )
    # An information criterion may select the order 0, which is a graph without edges.
    coefficients = results.coefs if results.k_ar else np.zeros((1, results.neqs, results.neqs))
    node_labels = None if results.names is None else list(results.names)
    return ExternalMatrix(coefficients, "statsmodels", node_labels, placeholder_prefix="y")


def _extract_lingam_matrix(model: Any) -> ExternalMatrix:
    if is_instance_of(model, "VARLiNGAM"):
        return ExternalMatrix(_get_fitted_attribute(model, "adjacency_matrices_"), "varlingam")
    if is_instance_of(model, "VARMALiNGAM"):
        raise GraphError(
            "a VARMALiNGAM also has lagged effects of its noise, which a graph cannot represent. "
            "For its other effects, pass adjacency_matrices_[0] with convention='varlingam'."
        )
    if hasattr(type(model), "adjacency_matrices_"):
        raise GraphError(
            f"a {type(model).__name__} holds several matrices. Pass each of its "
            "adjacency_matrices_ with convention='lingam' (or 'varlingam' for one per lag), and "
            "combine them with ga.stack."
        )
    matrix = _get_fitted_attribute(model, "adjacency_matrix_")
    for class_name, convention in _CONVENTION_BY_LINGAM_CLASS.items():
        if is_instance_of(model, class_name):
            return ExternalMatrix(matrix, convention)
    return ExternalMatrix(matrix, "lingam")


def _extract_gcastle_matrix(obj: Any, values: Values) -> ExternalMatrix:
    """Return the matrix of a fitted gCastle learner, or of a gCastle `Tensor`.

    If `values` is "weight", that is the learner's weights before thresholding, where it has any.
    """
    convention = "gcastle"
    if hasattr(obj, "shape"):
        tensor = obj
    elif values == "weight" and getattr(obj, "weight_causal_matrix", None) is not None:
        tensor = obj.weight_causal_matrix
        # "gcastle" would read the weight -1 as an undirected edge.
        convention = "row-to-column"
    else:
        tensor = _get_fitted_attribute(obj, "causal_matrix")
    # A Tensor loses its labels in arithmetic.
    matrix = pd.DataFrame(
        np.asarray(tensor),
        index=getattr(tensor, "index", None),
        columns=getattr(tensor, "columns", None),
    )
    return ExternalMatrix(matrix, convention)


def _extract_tigramite_matrix(results: Mapping[str, Any], values: Values) -> ExternalMatrix:
    """Return the marks of tigramite's `results`, or its test statistics if `values` is "weight"."""
    matrix: Array = np.asarray(results["graph"])
    if values == "weight":
        # Every entry has a statistic, even without a link, and at lag 0 those are symmetric.
        backward_marks = [marks.MARK_STRINGS[code] for code in marks.IS_BACKWARD.nonzero()[0]]
        has_no_weight: Array = np.isin(matrix, ["", *backward_marks])
        matrix = np.where(has_no_weight, 0.0, results["val_matrix"])
    elif matrix.shape[-1:] == (1,) and not _PCMCI_KEYS.isdisjoint(results):
        # Without lags, o-o would make the graph a PAG, but PCMCI assumes no latent confounders.
        matrix = np.where(matrix == "o-o", "---", matrix)
    names = results.get("var_names")
    node_labels = None if names is None else labels.to_label_index(names).tolist()
    return ExternalMatrix(matrix, "tigramite", node_labels)


def _get_link_parent(link: Any) -> Any:
    """Return the (variable, -lag) of a link, which is that or (that, coefficient, function)."""
    return link[0] if isinstance(link, tuple) and link and isinstance(link[0], tuple) else link


def is_tigramite_links(obj: Any) -> bool:
    """Return whether `obj` is tigramite's dict from each variable 0, 1, ... to its parent links."""
    if not isinstance(obj, Mapping) or not obj or set(obj) != set(range(len(obj))):
        return False
    return all(isinstance(links, list) for links in obj.values()) and all(
        isinstance(parent, tuple)
        and len(parent) == 2
        and all(isinstance(item, Integral) for item in parent)
        and parent[0] in obj
        and -MAX_LAG <= parent[1] <= 0
        for links in obj.values()
        for parent in map(_get_link_parent, links)
    )


def _tigramite_links_to_array(links_by_effect: Mapping[int, list[Any]], values: Values) -> Array:
    """Return tigramite's true links as an array of shape (node_count, node_count, lag_count).

    A coefficient multiplies an arbitrary function, so it is a weight only if `values` is "weight".
    Otherwise, the entry of a link with a nonzero coefficient is 1.
    """
    terms = []
    for effect, links in links_by_effect.items():
        for link in links:
            parent = _get_link_parent(link)
            cause, negated_lag = parent
            coefficient = 1 if parent is link or len(link) == 1 else link[1]
            terms.append((cause, effect, -negated_lag, coefficient))
    node_count = len(links_by_effect)
    lag_count = 1 + max((lag for _, _, lag, _ in terms), default=0)
    check_dense_size(node_count, lag_count)
    dtype = float if values == "weight" else np.int8
    adjacency: Array = np.zeros((node_count, node_count, lag_count), dtype)
    for cause, effect, lag, coefficient in terms:
        if values == "weight":
            adjacency[cause, effect, lag] += coefficient
        elif coefficient != 0:
            adjacency[cause, effect, lag] = 1
    return adjacency


def resolve_result_labels(result: ExternalMatrix, user_nodes: pd.Index) -> tuple[Any, Any]:
    """Return the labels of the matrix of `result`, and the nodes of the graph in their order.

    `user_nodes` is the option `nodes`. It labels a result without labels, replaces placeholders
    such as X1, X2, ..., and otherwise gives the order. Latent nodes that it omits come last.
    """
    if result.node_labels is None:
        return user_nodes, None
    user_labels = user_nodes.tolist()
    latent_labels = list(filter(is_latent_label, result.node_labels))
    omitted_labels = [label for label in latent_labels if label not in user_labels]
    observed_user_labels = [label for label in user_labels if label not in latent_labels]
    if label_by_placeholder := _match_placeholders(result, observed_user_labels):
        matrix_labels = [label_by_placeholder.get(label, label) for label in result.node_labels]
        if not latent_labels:
            return user_nodes, None
        return matrix_labels, user_labels + omitted_labels
    # A latent node that is listed without parentheses is a mismatch, and not an additional node.
    listed_labels = set(map(to_latent_label, user_labels))
    omitted_labels = [label for label in omitted_labels if label not in listed_labels]
    return result.node_labels, (user_labels + omitted_labels) if omitted_labels else user_nodes


def _match_placeholders(result: ExternalMatrix, user_labels: list[Any]) -> dict[Any, Any]:
    """Return the user's label for each placeholder of `result`, or {} if its labels are real.

    Raise if `user_labels` is a permutation of the placeholders, so either labels or an order.
    """
    if result.placeholder_prefix is None or result.node_labels is None:
        return {}
    observed_labels = [label for label in result.node_labels if not is_latent_label(label)]
    placeholders = [f"{result.placeholder_prefix}{i + 1}" for i in range(len(observed_labels))]
    if len(observed_labels) < len(result.node_labels):
        # GIN orders the observed nodes by their latent parent. The number is that of the column.
        has_placeholders = set(observed_labels) == set(placeholders)
    else:
        has_placeholders = observed_labels == placeholders
    if not has_placeholders:
        return {}
    if not set(placeholders) <= set(user_labels):
        if len(user_labels) != len(placeholders):
            raise GraphError(
                f"nodes= has {len(user_labels):,} labels, but the result has "
                f"{len(placeholders):,} observed nodes. Give one label for each."
            )
        return dict(zip(placeholders, user_labels, strict=True))
    if len(placeholders) == len(user_labels) and placeholders != user_labels:
        raise GraphError(
            f"the result's nodes {format_labels(placeholders, 3)} may be {result.convention}'s "
            "placeholders or the real names, and nodes= has them in another order: "
            f"{format_labels(user_labels, 3)}. Pass the names to {result.convention} (node_names= "
            "or a DataFrame), or omit nodes= if the names are real."
        )
    return {}
