"""Imports the file of a `FILE.py:NAME` spec.

Two versions of an agent often have modules of the same names, such as old/prompts.py and
new/prompts.py. Each file therefore gets its own, newly run copies of the user's modules.
"""

import ast
import importlib
import sys
import sysconfig
import traceback
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from langgraph_jury.errors import InputError
from langgraph_jury.models.faults import describe
from langgraph_jury.records import fingerprint

_imported_here: set[str] = set()
"""The modules in `sys.modules` that are there for a system's file, and not for the program."""


class Import(NamedTuple):
    module: str
    file: Path
    deferred: bool
    """Whether it runs only when a function is called."""


@dataclass(frozen=True)
class ImportedFile:
    module: ModuleType
    deferred: list[Import]
    modules: Mapping[Path, ModuleType]
    """Its own copies of the user's modules, itself included."""

    def check_deferred_imports(self) -> None:
        """Refuse an import inside a function that would get another system's module."""
        for name, file, _ in self.deferred:
            loaded = getattr(sys.modules.get(name), "__file__", None)
            found = Path(loaded).resolve() if loaded else dict(locate(name, [])).get(name)
            if found != file:
                raise InputError(
                    f"{self.module.__file__} imports {name} inside a function, where it would get "
                    f"{found} in place of {file}. Move that import to the top of its file, or "
                    "rename one of the two."
                )


def import_file(given: Path, shared: Mapping[Path, ModuleType] | None = None) -> ImportedFile:
    """Run a file with its own folder, its package's and the current one on the import path.

    Where it imports one of the `shared` modules, it gets that copy.
    """
    file = given.expanduser().resolve()
    if not file.is_file():
        raise InputError(f"There is no file {given}. Give its path from {Path.cwd()}.")
    root = file.parent
    while (root / "__init__.py").is_file() and root != root.parent:
        root = root.parent
    if root == file.parent:
        name = f"_system_{fingerprint(str(file))[:12]}"
    else:
        name = ".".join(file.relative_to(root).with_suffix("").parts).removesuffix(".__init__")
    roots = list(dict.fromkeys([root, file.parent, Path.cwd()]))

    importlib.invalidate_caches()
    imports = own_imports(name, file, roots)
    deferred = sorted(each for each in imports if each.deferred)
    try:
        with _own_modules(roots, imports):
            sys.modules.update(
                {i.module: shared[i.file] for i in imports if shared and i.file in shared}
            )
            module = _run(name, file)
            modules = {i.file: sys.modules[i.module] for i in imports if i.module in sys.modules}
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        raise InputError(
            f"Importing {given} failed{place_of(error)} with {describe(error)}. Fix that in the "
            "file, or install what it needs in this environment."
        ) from None
    if deferred:
        sys.path[:0] = [str(root) for root in roots if str(root) not in sys.path]
    return ImportedFile(module, deferred, modules)


def place_of(error: BaseException) -> str:
    """The last line of the user's code that an error passed through, as " at FILE, line N"."""
    frames = [f for f in traceback.extract_tb(error.__traceback__) if is_own_code(f.filename)]
    return f" at {Path(frames[-1].filename).name}, line {frames[-1].lineno}," if frames else ""


def _run(name: str, file: Path) -> ModuleType:
    if not name.startswith("_system_"):
        module = importlib.import_module(name)
        if Path(module.__file__ or "").resolve() != file:
            raise ImportError(f"its package has the name of another, at {module.__file__}")
        return module
    spec = spec_from_file_location(name, file)
    assert spec and spec.loader
    module = sys.modules[name] = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@contextmanager
def _own_modules(roots: Sequence[Path], imports: set[Import]) -> Iterator[None]:
    """Hide modules of the same names while a file runs."""
    packages = {each.module.partition(".")[0] for each in imports}
    hidden = {
        name: sys.modules.pop(name)
        for name, module in list(sys.modules.items())
        if name in _imported_here or (name.partition(".")[0] in packages and _is_own(module))
    }
    before = set(sys.modules)
    # Cached bytecode is checked by size and whole seconds, so it can miss a quick edit.
    saved, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    sys.path[:0] = map(str, roots)
    try:
        yield
    finally:
        sys.dont_write_bytecode = saved
        for root in roots:
            if str(root) in sys.path:
                sys.path.remove(str(root))
        new = [name for name, m in list(sys.modules.items()) if name not in before and _is_own(m)]
        programs = hidden.keys() - _imported_here
        wanted = {*new, *(each.module for each in imports)}
        sys.modules.update({n: m for n, m in hidden.items() if n in programs or n not in wanted})
        _imported_here.update(wanted - programs - before)


def _is_own(module: ModuleType) -> bool:
    about = getattr(module, "__dict__", {})
    if file := about.get("__file__"):
        return str(file).endswith(".py") and Path(file).is_file() and is_own_code(file)
    spec = about.get("__spec__")
    is_bare_folder = spec and spec.origin is None and spec.submodule_search_locations is not None
    return bool(is_bare_folder) and any(map(is_own_code, about.get("__path__", ())))


def own_imports(module: str, file: Path, roots: Sequence[Path]) -> set[Import]:
    """A module and all that it imports, directly or not. `roots` are searched first."""
    found: set[Import] = set()
    waiting = [Import(module, file, False)]
    while waiting:
        if (current := waiting.pop()) in found:
            continue
        found.add(current)
        is_package = current.file.name == "__init__.py"
        package = current.module if is_package else current.module.rpartition(".")[0]
        with suppress(SyntaxError, ValueError, OSError):  # Importing the file reports these.
            for name, deferred in _imported(ast.parse(current.file.read_bytes()), package):
                waiting += (
                    Import(*each, deferred or current.deferred) for each in locate(name, roots)
                )
    return found


def locate(module: str, roots: Sequence[Path]) -> Iterator[tuple[str, Path]]:
    """The user's files that importing `module` runs: those of its packages, then its own."""
    name, folders = "", list(map(str, roots))
    for part in module.split("."):
        spec = PathFinder.find_spec(part, folders)
        if not name and not (spec and spec.origin) and part not in sys.builtin_module_names:
            # As in Python, a folder without `__init__.py` yields to a real module anywhere.
            with suppress(ImportError, ValueError):
                elsewhere = find_spec(part)
                spec = elsewhere if elsewhere and (elsewhere.origin or not spec) else spec
        if spec is None:
            return
        name = f"{name}.{part}" if name else part
        if spec.origin:
            if not (spec.origin.endswith(".py") and is_own_code(spec.origin)):
                return
            yield name, Path(spec.origin).resolve()
            folders = list(spec.submodule_search_locations or ())
        else:
            folders = [
                str(Path(folder, part))
                for folder in (folders if "." in name else [*folders, *sys.path])
            ]


def _imported(node: ast.AST, package: str, deferred: bool = False) -> Iterator[tuple[str, bool]]:
    if isinstance(node, ast.Import):
        yield from ((alias.name, deferred) for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        base = package.rsplit(".", node.level - 1)[0] if node.level else ""
        for alias in node.names:
            yield ".".join(filter(None, [base, node.module, alias.name])), deferred
    deferred |= isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
    for child in ast.iter_child_nodes(node):
        yield from _imported(child, package, deferred)


@cache
def is_own_code(file: str | None) -> bool:
    """Whether a source file is the user's, and not part of Python or of an installed package."""
    if not file or file.startswith("<frozen"):
        return False
    path = Path(file).resolve()
    libraries = (Path(sysconfig.get_path("stdlib")).resolve(), Path(__file__).resolve().parents[1])
    installed = {"site-packages", "dist-packages"} & set(path.parts)
    return not installed and not any(map(path.is_relative_to, libraries))
