"""A digest of the user's code, so that a run of edited code is never taken for the earlier one."""

import ast
import dis
import hashlib
import inspect
import sys
from collections.abc import Iterator, Mapping
from functools import lru_cache, partial
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from slr_bench.plugins.building import TARGET, code_in, locate
from slr_bench.plugins.origins import FRAMEWORKS, is_users_file
from slr_bench.storage import value_digest

_PLAIN = (str, bytes, int, float, complex, Path, type(None), type(...))
_BOOKKEEPING = {"__dict__", "__doc__", "__firstlineno__", "__slotnames__", "__weakref__", "_abc_impl"}


def revision_of(config: object) -> str | None:
    """Of all the code that a config names; None if it names none but a framework's.

    A module counts by its text, and so do the modules that it imports, from its own package or from any
    file that is not installed. What a script or a notebook defines counts by its bytecode and the values
    that it refers to, so that the rest of the script may change.
    """
    walk = _Walk(config)
    digests = {module: _text_digest(path) for module, path in walk.files.items()}
    return value_digest([walk.facts, digests])[:12] if walk.facts else None


def source_files(config: object) -> dict[Path, str]:
    """The digest of each file that counts in the revision."""
    return {path: _text_digest(path) for path in _Walk(config).files.values()}


def changed_files(digests: Mapping[Path, str]) -> list[Path]:
    return [path for path, digest in digests.items() if not path.exists() or _text_digest(path) != digest]


def _text_digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()


class _Walk:
    def __init__(self, config: object) -> None:
        self.files: dict[str, Path] = {}  # by module
        self._packages: set[str] = set()  # whose modules count even if they are installed
        self._visited: list[object] = []
        targets = sorted({code[TARGET] for code in code_in(config)})
        self.facts = [self._target(name) for name in targets if name.partition(".")[0] not in FRAMEWORKS]

    def _target(self, target: str) -> object:
        found, module = locate(target), target.rpartition(".")[0]
        self._packages.add(module.partition(".")[0])
        self._module(module)
        return self._value(found)

    def _module(self, name: str) -> None:
        package = name.partition(".")[0]
        if name in self.files or package in FRAMEWORKS or package == "__main__":
            return
        spec = _spec(name)
        file = spec.origin if spec and spec.has_location else None
        if spec and file and (package in self._packages or is_users_file(file)):
            path = self.files[name] = Path(file).absolute()
            for imported in _imports(path.read_bytes(), spec.parent) if file.endswith(".py") else ():
                self._module(imported)
        if "." in name:
            self._module(name.rpartition(".")[0])

    def _value(self, value: Any) -> object:
        """What JSON can hold, equal in every process for equal code."""
        if isinstance(value, _PLAIN):
            return repr(value)
        if isinstance(value, list | tuple):
            return list(map(self._value, value))
        if isinstance(value, set | frozenset):
            return [self._value(item) for item in sorted(value, key=repr)]
        if isinstance(value, Mapping):
            return [self._value(item) for item in value.items() if item[0] not in _BOOKKEEPING]
        if isinstance(value, CodeType):
            return [value.co_code.hex(), value.co_names, value.co_varnames, self._value(value.co_consts)]
        if isinstance(value, ModuleType):
            self._module(value.__name__)
            return value.__name__
        if isinstance(value, staticmethod | classmethod):
            return self._value(value.__func__)
        if isinstance(value, property):
            return self._value(value.fget)
        if isinstance(value, partial):
            return self._value([value.func, value.args, value.keywords])
        if hasattr(value, "tolist") and not isinstance(value, type):  # an array or a tensor
            return value_digest(repr(value.tolist()))
        if any(value is earlier for earlier in self._visited):
            return "again"
        self._visited.append(value)
        if isinstance(value, type | FunctionType):
            return self._definition(value)
        return [self._value(type(value)), self._value(_public(value))]

    def _definition(self, value: type | FunctionType) -> object:
        if value.__module__ != "__main__":
            self._module(value.__module__ or "builtins")
            return [value.__module__, value.__qualname__]
        if isinstance(value, type):
            return self._value([value.__bases__, vars(value)])
        names = sorted(set(_names(value.__code__)))
        used = {name: value.__globals__[name] for name in names if name in value.__globals__}
        enclosed = [cell.cell_contents for cell in value.__closure__ or ()]
        wrapped = getattr(value, "__wrapped__", None)
        return self._value(
            [value.__code__, value.__defaults__, value.__kwdefaults__, used, enclosed, wrapped]
        )


def _public(value: object) -> dict[str, Any]:
    """An instance's settings, as of a namespace or a dataclass."""
    return {name: item for name, item in getattr(value, "__dict__", {}).items() if not name.startswith("_")}


def _names(code: CodeType) -> Iterator[str]:
    """The global names that a function reads, those of its inner functions included."""
    yield from (step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL")
    for inner in filter(inspect.iscode, code.co_consts):
        yield from _names(inner)


def _spec(name: str) -> ModuleSpec | None:
    """Without importing anything, as `find_spec` would import a module's parents."""
    parent, _, last = name.rpartition(".")
    if not parent:
        return getattr(sys.modules[name], "__spec__", None) if name in sys.modules else find_spec(name)
    above = _spec(parent)
    folders = list(above.submodule_search_locations or ()) if above else []
    return PathFinder.find_spec(name, folders) if last and folders else None


@lru_cache(maxsize=1024)
def _imports(source: bytes, package: str) -> tuple[str, ...]:
    """Every name in an import statement that may be a module."""
    names = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            base = resolve_name("." * node.level + (node.module or ""), package)
            names += [base, *(f"{base}.{alias.name}" for alias in node.names)]
    return tuple(names)
