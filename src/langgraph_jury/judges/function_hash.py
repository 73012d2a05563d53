"""A hash of a Python function that changes when the function is edited, and not between runs."""

import inspect
import re
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from langgraph_jury.records import fingerprint

_LIBRARY_FOLDERS = ("<frozen", *map(sysconfig.get_path, ("stdlib", "purelib", "platlib")))


def function_hash(function: Any) -> str:
    """Covers its code, and the user's own functions, classes and values that the code names.

    It does not cover installed libraries, or files that the function reads.
    """
    return fingerprint(_described(function, ()))[:12]


def _described(value: Any, outer: tuple[int, ...], names: tuple[str, ...] = ()) -> Any:
    """`outer` holds the ids of the enclosing values. `names` are those that the code uses."""
    if id(value) in outer:
        return "itself"
    describe = partial(_described, outer=(*outer, id(value)), names=names)
    match value:
        case str() | bytes() | int() | float() | None:
            return repr(value)
        case re.Pattern():
            return describe([value.pattern, value.flags])
        case list() | tuple():
            return [describe(each) for each in value]
        case set() | frozenset():
            return sorted(str(describe(each)) for each in value)
        case dict():
            return describe(list(value.items()))
        case CodeType():
            return describe([value.co_code, value.co_consts, value.co_names])
        case partial():
            return describe([value.func, value.args, value.keywords])
        case MethodType():
            return describe([value.__func__, value.__self__])
        case FunctionType() if _is_users(value):
            used = tuple(_names_in(value.__code__))
            parts = [value.__code__, value.__defaults__, value.__kwdefaults__, _closure(value)]
            return describe([*parts, _named(value.__globals__, used)], names=used)
        case ModuleType() if _is_users(value):
            return describe(_named(vars(value), names))
        case type() if _is_users(value):
            own = {k: v for k, v in vars(value).items() if not k.startswith("__") or callable(v)}
            return describe([value.__bases__, own])
    if hasattr(value, "__wrapped__"):
        return describe(value.__wrapped__)
    if _is_users(type(value)):
        return describe([type(value), getattr(value, "__dict__", {})])
    # A repr that holds an address differs from run to run.
    text = getattr(value, "__name__", None) or repr(value)
    return type(value).__name__ if "0x" in str(text) else str(text)


def _is_users(thing: Any) -> bool:
    try:
        return not inspect.getfile(thing).startswith(_LIBRARY_FOLDERS)
    except (TypeError, OSError):  # Built in, or defined in a notebook.
        return getattr(thing, "__module__", None) == "__main__"


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _named(namespace: Mapping[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    return {name: namespace[name] for name in names if name in namespace}


def _closure(function: FunctionType) -> list[Any]:
    values = []
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # A variable that has no value yet.
            values.append(cell.cell_contents)
    return values
