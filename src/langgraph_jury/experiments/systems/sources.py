"""Finds the user's own Python files that a file imports, without running any of them."""

import ast
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from langgraph_jury.graph.identity import is_own_code


class Import(NamedTuple):
    module: str
    file: Path
    deferred: bool
    """Whether it runs only when a function is called."""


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
