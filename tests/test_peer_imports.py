"""The peer tests and benchmarks do not run in CI, so check that their references resolve."""

import ast
import pkgutil
from types import ModuleType

import pytest

from tests.support import ROOT

SOURCE_PATHS = sorted([*ROOT.glob("tests/peers/*.py"), *ROOT.glob("tests/benchmarks/*.py")])
# These import a peer at the top, so their definitions are read from the source instead.
UNIMPORTABLE_PACKAGES = ("tests.peers.", "tests.benchmarks.")


def list_top_level_names(module_name):
    source = (ROOT / f"{module_name.replace('.', '/')}.py").read_text(encoding="utf-8")
    names = set()
    for statement in ast.parse(source).body:
        if isinstance(statement, ast.FunctionDef | ast.ClassDef):
            names.add(statement.name)
        elif isinstance(statement, ast.Assign):
            targets = (node for target in statement.targets for node in ast.walk(target))
            names.update(node.id for node in targets if isinstance(node, ast.Name))
    return names


def resolve_project_imports(tree):
    """Return the objects that `tree` imports from this project, by their local names."""
    objects = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                if alias.name == "graph_accessor":
                    objects[alias.asname or alias.name] = pkgutil.resolve_name(alias.name)
        elif isinstance(node, ast.ImportFrom):
            if node.module.startswith(UNIMPORTABLE_PACKAGES):
                assert {alias.name for alias in node.names} <= list_top_level_names(node.module)
            elif node.module.startswith(("graph_accessor", "tests")):
                for alias in node.names:
                    imported = pkgutil.resolve_name(f"{node.module}.{alias.name}")
                    objects[alias.asname or alias.name] = imported
    return objects


def iter_attribute_references(tree):
    """Yield (name, attribute) for each `name.attribute` and `patch.object(name, "attribute")`."""
    for node in ast.walk(tree):
        match node:
            case ast.Attribute(value=ast.Name(id=name), attr=attribute):
                yield name, attribute
            case ast.Call(
                func=ast.Attribute(attr="object"),
                args=[ast.Name(id=name), ast.Constant(value=attribute), *_],
            ):
                yield name, attribute


def find_unresolved_attributes(source):
    tree = ast.parse(source)
    objects = resolve_project_imports(tree)
    return [
        f"{name}.{attribute}"
        for name, attribute in iter_attribute_references(tree)
        if isinstance(objects.get(name), ModuleType) and not hasattr(objects[name], attribute)
    ]


@pytest.mark.parametrize("path", SOURCE_PATHS, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_references_to_the_project_resolve(path):
    assert find_unresolved_attributes(path.read_text(encoding="utf-8")) == []


def test_find_unresolved_attributes_detects_a_renamed_function():
    source = "from graph_accessor.core import marks\nmarks.FORWARD\nmarks.renamed()"
    assert find_unresolved_attributes(source) == ["marks.renamed"]
    with pytest.raises(AttributeError, match="renamed"):
        find_unresolved_attributes("from graph_accessor.core.marks import renamed")
