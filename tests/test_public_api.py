"""The released public names exist, and the public API is documented in numpydoc format."""

import inspect
import json
import re
from functools import cached_property, reduce

import pytest

import graph_accessor as ga
from tests.support import ROOT

RELEASED_API = json.loads((ROOT / "tests/data/released/public_api.json").read_text())
SECTION_HEADING = re.compile(r"^([A-Z][\w ]+)\n-{3,}$", re.MULTILINE)
PUBLIC_CLASS_NAMES = [name for name in ga.__all__ if inspect.isclass(getattr(ga, name))]


def get_public_object(qualified_name):
    return reduce(getattr, qualified_name.split("."), ga)


def list_parameter_names(function):
    return [name for name in inspect.signature(function).parameters if name != "self"]


def list_public_functions():
    """Return the qualified names of the exported functions and of the exported classes' methods."""
    names = [name for name in ga.__all__ if inspect.isfunction(getattr(ga, name))]
    for class_name in PUBLIC_CLASS_NAMES:
        for name, member in inspect.getmembers(getattr(ga, class_name), inspect.isroutine):
            module_name = getattr(member, "__module__", None) or ""
            is_method = not isinstance(member, cached_property)
            if is_method and not name.startswith("_") and module_name.startswith("graph_accessor"):
                names.append(f"{class_name}.{name}")
    return names


def list_public_attributes(cls):
    """Return the public fields and properties of `cls`."""
    properties = inspect.getmembers(
        cls, lambda member: isinstance(member, property | cached_property)
    )
    names = [*inspect.get_annotations(cls), *(name for name, _ in properties)]
    return [name for name in names if not name.startswith("_")]


def parse_sections(documented_object):
    _, *headings_and_bodies = SECTION_HEADING.split(inspect.getdoc(documented_object) or "")
    return dict(zip(headings_and_bodies[::2], headings_and_bodies[1::2], strict=True))


def list_documented_names(section_body):
    """Return the names of the entries `name : type` that are followed by a description."""
    entries = re.findall(r"^([\w*, ]+) : \S.*\n {4}\S", section_body, re.MULTILINE)
    return [name.strip(" *") for entry in entries for name in entry.split(",")]


@pytest.mark.parametrize("qualified_name", RELEASED_API)
def test_released_name_exists_with_its_parameters(qualified_name):
    expected_parameters = RELEASED_API[qualified_name]
    class_name, _, name = qualified_name.rpartition(".")
    if expected_parameters is not None:
        actual_parameters = list_parameter_names(get_public_object(qualified_name))
        assert [name for name in actual_parameters if name in expected_parameters] == (
            expected_parameters
        )
    elif class_name:
        cls = getattr(ga, class_name)
        assert hasattr(cls, name) or name in inspect.get_annotations(cls)
    else:
        assert name in ga.__all__


@pytest.mark.parametrize("qualified_name", list_public_functions())
def test_function_documents_its_parameters_and_return_value(qualified_name):
    function = get_public_object(qualified_name)
    sections = parse_sections(function)
    documented_names = list_documented_names(sections.get("Parameters", ""))
    assert sorted(documented_names) == sorted(list_parameter_names(function))
    returns_none = re.search(r"\) -> None:\n", inspect.getsource(function)) is not None
    assert returns_none or sections.get("Returns", "").strip()


@pytest.mark.parametrize("class_name", PUBLIC_CLASS_NAMES)
def test_class_documents_its_attributes(class_name):
    cls = getattr(ga, class_name)
    assert cls.__doc__
    documented_names = list_documented_names(parse_sections(cls).get("Attributes", ""))
    assert set(list_public_attributes(cls)) - set(documented_names) == set()


def test_knowledge_documents_its_constructor():
    documented_names = list_documented_names(parse_sections(ga.Knowledge).get("Parameters", ""))
    assert documented_names == list_parameter_names(ga.Knowledge)


@pytest.mark.parametrize(
    "name",
    [
        "CandidatePairsRequiredError",
        "GraphReadError",
        "NodeMismatchError",
        "UnsupportedViewError",
        "UnthresholdedScoresError",
    ],
)
def test_error_subclass_is_exported(name):
    assert name in ga.__all__
    assert issubclass(getattr(ga, name), ga.GraphError)
