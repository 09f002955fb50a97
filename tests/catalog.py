"""Write the metric catalog and the API reference: python -m tests.catalog"""

import inspect

import graph_accessor as ga
from graph_accessor.metrics.registry import METRIC_REGISTRY, VIEWS
from tests.support import ROOT

MARKER = "<!-- The rest is written by python -m tests.catalog -->\n"
SECTION_TITLE_BY_ACCESSOR_MODULE = {
    "metrics": "metrics",
    "ranking_metrics": "ranking metrics",
    "distances": "causal distances and random baselines",
    "structure": "structure",
    "transform": "transforms",
    "separation": "latent nodes, separation and knowledge",
    "convert": "tables, arrays and networkx",
    "files": "files",
    "ensemble": "across runs",
    "data": "against data",
    "simulation": "synthetic data",
    "plots": "plots",
}
CLASSES_WITH_METHODS = (
    "Fitted",
    "PossibleEffects",
    "Knowledge",
    "Ranking",
    "PerformanceProfile",
    "Problems",
    "Study",
)


def format_views(definition):
    if not definition.views:
        return ""
    default_view, *other_views = (f"`{view}`" for view in definition.views)
    if not definition.formula:
        return f"{default_view}; {', '.join(other_views)}"
    if len(definition.views) < len(VIEWS):
        return f"{default_view}; any with negatives"
    return f"{default_view}; any"


def build_metric_table():
    rows = [
        f"| `{name}` | {definition.description} | {definition.better_direction} "
        f"| {format_views(definition)} |"
        for name, definition in METRIC_REGISTRY.items()
    ]
    return ["| Name | Meaning | Better | Default view; others |", "|---|---|---|---|", *rows]


def format_function_row(function):
    signature = inspect.signature(function)
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for name, parameter in signature.parameters.items()
        if name != "self"
    ]
    signature = signature.replace(parameters=parameters, return_annotation=signature.empty)
    summary = inspect.getdoc(function).splitlines()[0].replace("|", r"\|")
    return f"| `{function.__name__}{signature}` | {summary} |"


def build_api_section(title, namespace):
    rows = [
        format_function_row(value)
        for name, value in namespace.items()
        if inspect.isfunction(value) and not name.startswith("_")
    ]
    if not rows:
        return []
    return ["", f"## {title}", "", "| Call | Summary |", "|---|---|", *rows]


def build_api_reference():
    lines = build_api_section("On `ga`", {name: getattr(ga, name) for name in ga.__all__})
    mixins = {base.__module__.rpartition(".")[2]: base for base in ga.CausalAccessor.__bases__}
    assert mixins.keys() == SECTION_TITLE_BY_ACCESSOR_MODULE.keys()
    for module_name, title in SECTION_TITLE_BY_ACCESSOR_MODULE.items():
        lines += build_api_section(f"On `.causal`: {title}", vars(mixins[module_name]))
    for class_name in CLASSES_WITH_METHODS:
        lines += build_api_section(f"On a `{class_name}`", vars(getattr(ga, class_name)))
    return lines[1:]


BUILDER_BY_PAGE = {"scores.md": build_metric_table, "api.md": build_api_reference}


def regenerate_page(name, text):
    """Return `text` with everything after the marker rebuilt."""
    return text[: text.index(MARKER)] + "\n".join([MARKER, *BUILDER_BY_PAGE[name](), ""])


if __name__ == "__main__":
    for page_name in BUILDER_BY_PAGE:
        path = ROOT / "docs" / page_name
        page_text = regenerate_page(page_name, path.read_text(encoding="utf-8"))
        path.write_text(page_text, encoding="utf-8")
