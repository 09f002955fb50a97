"""Compute a fingerprint of a function's behavior that is the same in every process.

A pickle cannot serve as one: it refers to a module-level function by name, without its code, and it
varies with line numbers and with the iteration order of sets. Instead, the user's code is hashed
recursively through the globals, closures and imports that it uses. An installed package is
represented by its version.

Fingerprints are part of the store format. They depend on the repr of what each `_describe` method
returns, including whether it is a tuple or a list, and on the order in which objects are visited.
"""

import dis
import inspect
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, cached_property
from hashlib import blake2b
from importlib import import_module
from importlib.util import find_spec, resolve_name
from pathlib import Path
from types import CodeType, FunctionType, LazyImportType, ModuleType
from typing import Any
lazy from importlib import metadata

import numpy as np
import pandas as pd

from graph_accessor.benchmarking.hashing import compute_digest

# The types whose repr identifies the value.
_SCALAR_TYPES = (type(None), bool, int, float, complex, str, range)
# The class attributes that do not affect behavior.
_IGNORED_CLASS_ATTRIBUTES = frozenset(
    {
        "__annotate_func__",
        "__annotations_cache__",
        "__dataclass_fields__",
        "__dict__",
        "__doc__",
        "__firstlineno__",
        "__module__",
        "__slotnames__",
        "__weakref__",
        "_abc_impl",
    }
)
_INSTALLATION_DIRECTORY_NAMES = frozenset({"site-packages", "dist-packages"})
# Represents a reference to an object that is still being hashed.
_CYCLE_MARKER = "itself"
_PICKLE_PROTOCOL = 4

_PACKAGE_NAME = __name__.partition(".")[0]
# Stored fingerprints contain these module names, so they are constants of the store format, not
# import paths. Any other name of this package is hashed without its module.
_STORED_MODULE_NAMES = {
    "CausalAccessor": "accessor.causal",
    "EdgeStrength": "mechanisms.strength",
    "Effect": "effects.result",
    "Falsification": "checks.falsify",
    "Fitted": "mechanisms.fitted",
    "Fold": "observations.folds",
    "GraphError": "support.errors",
    "GraphWarning": "support.errors",
    "Knowledge": "scores.knowledge",
    "Omnibus": "ranking.rank_tests",
    "PerformanceProfile": "accessor.ranking",
    "PossibleEffects": "accessor.possible_effects",
    "Problem": "study.problem",
    "Problems": "study.problems",
    "Ranking": "accessor.ranking",
    "Study": "accessor.benchmark",
    "align": "labelled.combine",
    "ate_error": "effects.scores",
    "benchmark": "accessor.benchmark",
    "causal": "accessor.causal",
    "from_edges": "labelled.from_edges",
    "graph": "formats.objects",
    "incompatibility": "accessor.incompatibility",
    "pehe": "effects.scores",
    "performance_profile": "accessor.ranking",
    "problems": "study.problems",
    "random_dag": "study.random_dag",
    "rank": "accessor.ranking",
    "read": "formats.files",
    "register": "accessor.causal",
    "report": "accessor.report",
    "resample": "ensemble.resampling",
    "stack": "labelled.combine",
}


def _get_stable_module_name(definition: FunctionType | type) -> str:
    """Return the module name to hash, which is independent of the layout of this package."""
    if str(definition.__module__).partition(".")[0] != _PACKAGE_NAME:
        return definition.__module__
    top_level_name = definition.__qualname__.partition(".")[0]
    return f"{_PACKAGE_NAME}.{_STORED_MODULE_NAMES.get(top_level_name, '')}"


@cache
def _get_distributions_by_package() -> Mapping[str, list[str]]:
    return metadata.packages_distributions()


def _get_distribution_version(distribution_name: str) -> str:
    """Return the version of a distribution, or a digest of its source files.

    The digest is for one that was installed from a directory or a repository, because its code can
    change under the same version.
    """
    distribution = metadata.distribution(distribution_name)
    if distribution.read_text("direct_url.json") is None:
        return distribution.version
    files = distribution.files or ()
    file_hashes = sorted(file.hash.value for file in files if file.hash and file.suffix == ".py")
    return compute_digest(file_hashes)


def _is_installed_package(package_name: str) -> bool:
    """Return whether a top-level package is located in site-packages or dist-packages."""
    spec = None if package_name == "__main__" else find_spec(package_name)
    if spec is None:
        return False
    locations = [spec.origin or "", *(spec.submodule_search_locations or ())]
    return any(_INSTALLATION_DIRECTORY_NAMES.intersection(Path(path).parts) for path in locations)


@cache
def _get_package_version(package_name: str) -> str | None:
    """Return the version of an installed package, or None for the user's code.

    It is "" for the standard library and for this package, whose updates invalidate no stored run.
    """
    if package_name in sys.stdlib_module_names or package_name == _PACKAGE_NAME:
        return ""
    with suppress(ImportError, ValueError):
        if _is_installed_package(package_name):
            with suppress(metadata.PackageNotFoundError):
                return _get_distribution_version(package_name)
            # The distribution has another name, as scikit-learn has for sklearn.
            distribution_names = _get_distributions_by_package().get(package_name, ())
            return " ".join(sorted(map(_get_distribution_version, distribution_names)))
    return None


def _get_module_version(module_name: object) -> str | None:
    """Return the version of the package that contains a module, or None for the user's code."""
    return _get_package_version(str(module_name).partition(".")[0])


def _iter_code_objects(code: CodeType) -> Iterator[CodeType]:
    """Yield `code` and the code of all functions and classes that are nested in it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _iter_code_objects(constant)


def _iter_local_imports(code: CodeType, package_name: str | None) -> Iterator[ModuleType | str]:
    """Yield, for each import statement in `code`, the user's module or the package's version.

    `package_name` is the base of relative imports.
    """
    instructions = [
        instruction
        for instruction in dis.get_instructions(code)
        if instruction.opname != "EXTENDED_ARG"
    ]
    for i, instruction in enumerate(instructions):
        if instruction.opname != "IMPORT_NAME":
            continue
        # The two preceding instructions load the arguments `level` and `fromlist` of __import__.
        level = instructions[i - 2].argval
        imported_names = instructions[i - 1].argval or ()
        with suppress(ImportError):
            module_name = resolve_name("." * level + instruction.argval, package_name)
            version = _get_module_version(module_name)
            if version is None:
                # This loads any submodules among the names, so that they are attributes.
                __import__(module_name, fromlist=imported_names)
                yield import_module(module_name)
            else:
                yield version


def _list_dependencies(function: FunctionType, code_objects: list[CodeType]) -> list[Any]:
    """Return the values of the globals that `function` reads, followed by its local imports."""
    namespace = function.__globals__
    global_names = dict.fromkeys(
        instruction.argval
        for code in code_objects
        for instruction in dis.get_instructions(code)
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME")
    )
    dependencies = [namespace[name] for name in global_names if name in namespace]
    for code in code_objects:
        dependencies.extend(_iter_local_imports(code, namespace.get("__package__")))
    return dependencies


class _ObjectHasher:
    """Hashes an object and everything that it refers to, visiting each object once.

    Each `_describe` method returns a structure of digests and scalars, whose repr is then hashed.
    """

    def __init__(self) -> None:
        # The values keep the objects alive, so that no id is reused.
        self._cache: dict[tuple[int, tuple[str, ...]], tuple[object, str]] = {}

    def hash_object(self, obj: Any, attribute_names: tuple[str, ...] = ()) -> str:
        """Return the digest of `obj`, or its repr if it is a scalar.

        If `obj` is a module, `attribute_names` are the names that the referring code could look up.
        """
        if type(obj) is LazyImportType:
            obj = obj.resolve()
        if type(obj) in _SCALAR_TYPES:
            return repr(obj)
        key = (id(obj), attribute_names if isinstance(obj, ModuleType) else ())
        if key not in self._cache:
            self._cache[key] = (obj, _CYCLE_MARKER)
            if isinstance(obj, ModuleType):
                description = self._describe_module(obj, attribute_names)
            else:
                description = self._describe_object(obj)
            self._cache[key] = (obj, compute_digest(type(obj).__name__, description))
        _, digest = self._cache[key]
        return digest

    def _describe_module(self, module: ModuleType, attribute_names: tuple[str, ...]) -> object:
        """Describe an installed module by its version, and the user's by its used attributes."""
        version = _get_module_version(module.__name__)
        if version is not None:
            return module.__name__, version
        if not attribute_names:
            # The module is passed around as a value, so any attribute could be used.
            attribute_names = tuple(name for name in vars(module) if not name.startswith("__"))
        return [
            (name, self.hash_object(getattr(module, name), attribute_names))
            for name in attribute_names
            if name in vars(module)
        ]

    def _describe_function(self, function: FunctionType) -> object:
        """Describe a function by its defaults, its closure, and its version or else its code."""
        bound_values: list[Any] = [function.__defaults__, function.__kwdefaults__]
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # The variable is not assigned yet.
                bound_values.append(cell.cell_contents)
        code_objects = list(_iter_code_objects(function.__code__))
        used_names = tuple(dict.fromkeys(name for code in code_objects for name in code.co_names))
        bound_digests = [self.hash_object(value, used_names) for value in bound_values]
        version = _get_module_version(function.__globals__.get("__name__"))
        if version is not None:
            return _get_stable_module_name(function), function.__qualname__, version, bound_digests
        dependencies = _list_dependencies(function, code_objects)
        return (
            self.hash_object(function.__code__),
            bound_digests,
            [self.hash_object(dependency, used_names) for dependency in dependencies],
            self.hash_object(vars(function)),
        )

    def _describe_class(self, cls: type) -> object:
        """Describe an installed class by its version, and the user's by its bases and members."""
        version = _get_module_version(cls.__module__)
        if version is not None:
            return _get_stable_module_name(cls), cls.__qualname__, version
        attributes = {
            name: value
            for name, value in vars(cls).items()
            if name not in _IGNORED_CLASS_ATTRIBUTES
        }
        return self.hash_object(cls.__bases__), self.hash_object(attributes)

    def _describe_code(self, code: CodeType) -> object:
        """Describe bytecode without its docstring, line numbers and local variable names."""
        has_docstring = code.co_flags & inspect.CO_HAS_DOCSTRING
        constants = code.co_consts[1:] if has_docstring else code.co_consts
        parameter_names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        return (
            code.co_code,
            code.co_exceptiontable,
            code.co_names,
            parameter_names,
            self.hash_object(constants),
        )

    def _describe_object(self, obj: Any) -> object:
        """Describe anything but a module or a scalar, according to its type."""
        match obj:
            case FunctionType():
                return self._describe_function(obj)
            case type():
                return self._describe_class(obj)
            case CodeType():
                return self._describe_code(obj)
            case property():
                return self.hash_object(obj.fget)
            case cached_property():
                return self.hash_object(obj.func)
            case bytes() | bytearray():
                return blake2b(obj).hexdigest()
            case np.ndarray() if type(obj) is np.ndarray:
                # The buffers of object arrays and of StringDType arrays hold pointers.
                content = obj.tolist() if obj.dtype.kind in "OT" else obj.tobytes()
                return obj.shape, str(obj.dtype), self.hash_object(content)
            case pd.DataFrame() | pd.Series() | pd.Index():
                axis_labels = [axis.tolist() for axis in getattr(obj, "axes", ())]
                return self.hash_object([obj.to_numpy(), *axis_labels])
            case set() | frozenset():
                return sorted(map(self.hash_object, obj))
            case _ if type(obj) in (list, tuple):
                return list(map(self.hash_object, obj))
            case _ if type(obj) is dict:
                return [
                    (self.hash_object(key), self.hash_object(value)) for key, value in obj.items()
                ]
        return self._describe_instance(obj)

    def _describe_instance(self, obj: Any) -> object:
        """Describe an object of any other type, by default through the pickle protocol."""
        if inspect.ismethod(obj):
            return self.hash_object(obj.__func__), self.hash_object(obj.__self__)
        if _get_module_version(type(obj).__module__) is not None and hasattr(obj, "__wrapped__"):
            # A wrapper such as a cache or a JIT compiler has state that does not affect results.
            return self.hash_object(obj.__wrapped__)
        if hasattr(obj, "detach") and hasattr(obj, "numpy"):
            # The pickle of a PyTorch tensor contains its memory address.
            return self.hash_object(obj.detach().cpu().numpy())
        try:
            reduce_value = obj.__reduce_ex__(_PICKLE_PROTOCOL)
        except Exception:
            # An unpicklable object, such as a lock or an open file, is not a parameter.
            return self.hash_object(type(obj))
        if isinstance(reduce_value, str):
            return self._describe_named_global(obj, reduce_value)
        return [
            self.hash_object(list(item) if isinstance(item, Iterator) else item)
            for item in reduce_value
        ]

    def _describe_named_global(self, obj: Any, name: str) -> object:
        """Describe an object that pickles as its global `name`, such as a compiled function."""
        module_name = str(getattr(obj, "__module__", None))
        module_path = getattr(sys.modules.get(module_name), "__file__", "")
        version = _get_module_version(module_name)
        if version is None and module_path.endswith((".so", ".pyd")):
            # The user's extension module has no version and no bytecode.
            return name, self.hash_object(Path(module_path).read_bytes())
        return name, version


def compute_fingerprint(obj: object) -> str:
    """Return a digest that changes with the code, parameters or package versions of `obj`."""
    return _ObjectHasher().hash_object(obj)
