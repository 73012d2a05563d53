"""Imports the file of a `FILE.py:NAME` spec.

Two versions of an agent often have modules of the same names, such as old/prompts.py and
new/prompts.py. Each file therefore gets its own, newly run copies of the user's modules.
"""

import hashlib
import importlib
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

from langgraph_jury.errors import InputError
from langgraph_jury.experiments.systems.sources import Import, locate, own_imports
from langgraph_jury.graph.identity import is_own_code
from langgraph_jury.models.faults import describe
from langgraph_jury.records import fingerprint

_imported_here: set[str] = set()
"""The modules in `sys.modules` that are there for a system's file, and not for the program."""


@dataclass(frozen=True)
class ImportedFile:
    module: ModuleType
    sources: dict[str, str]
    """A hash of the file, and of each of the user's modules that it imports."""
    deferred: list[Import]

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


def import_file(given: Path) -> ImportedFile:
    """Run a file with its own folder, its package's and the current one on the import path."""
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
        with _own_modules(roots, imports) as files:
            module = _run(name, file)
    except (Exception, SystemExit) as error:
        raise InputError(
            f"Importing {given} failed{place_of(error)} with {describe(error)}. Fix that in the "
            "file, or install what it needs in this environment."
        ) from None
    if deferred:
        sys.path[:0] = [str(root) for root in roots if str(root) not in sys.path]
    files |= {each.module: each.file for each in imports}
    sources = {
        f"the source of {file.name if path == file else each}": _hash(path)
        for each, path in files.items()
    }
    return ImportedFile(module, sources, deferred)


def place_of(error: BaseException) -> str:
    """The last line of the user's code that an error passed through, as " at FILE, line N"."""
    frames = [f for f in traceback.extract_tb(error.__traceback__) if is_own_code(f.filename)]
    return f" at {Path(frames[-1].filename).name}, line {frames[-1].lineno}," if frames else ""


def _hash(file: Path) -> str:
    return hashlib.sha256(file.read_bytes().replace(b"\r\n", b"\n")).hexdigest()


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
def _own_modules(roots: Sequence[Path], imports: set[Import]) -> Iterator[dict[str, Path]]:
    """Hide modules of the same names while a file runs. Yields the files that it then imported."""
    packages = {each.module.partition(".")[0] for each in imports}
    hidden = {
        name: sys.modules.pop(name)
        for name, module in list(sys.modules.items())
        if name in _imported_here or (name.partition(".")[0] in packages and _is_own(module))
    }
    before, files = set(sys.modules), dict[str, Path]()
    # Cached bytecode is checked by size and whole seconds, so it can miss a quick edit.
    saved, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    sys.path[:0] = map(str, roots)
    try:
        yield files
    finally:
        sys.dont_write_bytecode = saved
        for root in roots:
            if str(root) in sys.path:
                sys.path.remove(str(root))
        new = {name: m for name, m in list(sys.modules.items()) if name not in before}
        new = {name: module for name, module in new.items() if _is_own(module)}
        files |= {
            name: Path(str(m.__file__)).resolve()
            for name, m in new.items()
            if getattr(m, "__file__", None)
        }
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
