"""The order of the subpackages, the cost of the import, and the encapsulation of graph storage."""

import ast
import subprocess
import sys

from graph_accessor.core.batch import GraphBatch
from graph_accessor.labeled.graph import LabeledGraph
from tests.support import ROOT

PACKAGE_DIRECTORY = ROOT / "graph_accessor"
# A subpackage may import only itself and earlier ones.
LAYERS = [
    "utils",
    "parallel",
    "core",
    "algorithms",
    "labeled",
    "io",
    "structure",
    "metrics",
    "plots",
    "observations",
    "ensemble",
    "rank_tests",
    "mechanisms",
    "diagnostics",
    "effects",
    "simulation",
    "benchmarking",
    "reporting",
    "accessor",
    "cli",
]
HEAVY_MODULES = [
    "matplotlib",
    "narwhals",
    "seaborn",
    "scipy",
    "sklearn",
    "networkx",
    "pygraphviz",
    "joblib",
    "jinja2",
    "tqdm",
    "dask",
    "xgboost",
]


def iter_imported_names(path):
    """Yield the qualified name of each module or object that the file at `path` imports."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_imports_point_only_to_earlier_layers():
    import_count = 0
    for path in PACKAGE_DIRECTORY.rglob("*.py"):
        layer = path.relative_to(PACKAGE_DIRECTORY).parts[0].removesuffix(".py")
        # The top-level modules and the last layer may import anything.
        if layer.startswith("__") or layer == LAYERS[-1]:
            continue
        allowed_layers = LAYERS[: LAYERS.index(layer) + 1]
        for name in iter_imported_names(path):
            if name.startswith("graph_accessor."):
                import_count += 1
                assert name.split(".")[1] in allowed_layers, (path, name)
    assert import_count > 100


def test_import_and_evaluate_load_no_heavy_module():
    program = f"""
import sys, pandas, xarray
initial_modules = set(sys.modules)
import graph_accessor as ga
ga.random_dag(5, 5).causal.evaluate(ga.random_dag(5, 4), ["f1", "sid", "auroc"])
loaded_modules = set(sys.modules) - initial_modules
print(*sorted(loaded_modules.intersection({HEAVY_MODULES})))
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    assert result.stdout.split() == []


STORAGE_FIELDS = {
    "stored_adjacency",
    "stored_batch",
    "row_permutation",
    "column_permutation",
    "pending_reindex",
}


def find_storage_modules(base_class):
    """Return the names of the modules that define a subclass of `base_class`."""
    modules = set()
    for subclass in base_class.__subclasses__():
        modules |= {subclass.__module__, *find_storage_modules(subclass)}
    return modules


def find_storage_uses(path):
    """Return the imports, fields and constructor calls by which a file depends on graph storage."""
    storage_prefixes = tuple(f"{module}." for module in find_storage_modules(GraphBatch))
    uses = {name for name in iter_imported_names(path) if f"{name}.".startswith(storage_prefixes)}
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Attribute) and node.attr in STORAGE_FIELDS:
            uses.add(node.attr)
        elif isinstance(node, ast.keyword) and node.arg in STORAGE_FIELDS:
            uses.add(node.arg)
        elif isinstance(node, ast.Call):
            callee_name = ast.unparse(node.func).rpartition(".")[2]
            if callee_name == LabeledGraph.__name__:
                uses.add(callee_name)
    return uses


def test_only_core_and_labeled_depend_on_graph_storage():
    uses_in_model = set()
    uses_by_path = {}
    for path in PACKAGE_DIRECTORY.rglob("*.py"):
        uses = find_storage_uses(path)
        if path.relative_to(PACKAGE_DIRECTORY).parts[0] in ("core", "labeled"):
            uses_in_model |= uses
        elif uses:
            uses_by_path[path] = uses
    assert uses_by_path == {}
    # The search must find each kind of use where it is allowed, or a rename has disabled it.
    assert uses_in_model >= {*STORAGE_FIELDS, LabeledGraph.__name__}
    assert any(use.startswith("graph_accessor.core.") for use in uses_in_model)
