"""Hashes what a Python object is made of, so that a change to it is noticed.

The walk follows the user's own code, the values that this code refers to, and the insides of
LangChain and LangGraph objects. Of any other library's object it sees only the class.
"""

import dataclasses
import hashlib
import sys
import sysconfig
from collections import deque
from collections.abc import Iterable, Iterator
from datetime import date, timedelta
from enum import Enum
from functools import cache, cached_property, partial
from numbers import Number
from pathlib import Path, PurePath
from re import Pattern
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import BaseLanguageModel
from langchain_core.messages import BaseMessage
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.graph.state import CompiledStateGraph
from pydantic import BaseModel

from langgraph_jury.models.client import ModelClient
from langgraph_jury.models.identity import identity_of, public_settings

_PLAIN = (str, bytes, Number, type(None), Enum, PurePath, date, timedelta, range)
_FOLLOWED_LIBRARIES = ("langchain", "langgraph", "types", "string", "argparse", "collections")
_CLASS_INTERNALS = ("__pydantic", "_abc_", "__dict__", "__weakref__", "__module__", "__firstlineno")
_MOST_NAMED_ITEMS = 100

Members = Iterable[tuple[str, Any]]


def parts_of(system: Any, *, only_prompts: bool = False) -> dict[str, str]:
    """A hash of each part, under a name such as "answer.PROMPT".

    With `only_prompts`, just models' settings and texts of several words: a file that is run twice
    may differ in its ids, clocks and keys.
    """
    hashes: dict[str, Any] = {}
    seen: dict[int, Any] = {}
    waiting = deque([(str(getattr(system, "__name__", "system")), system, True)])
    while waiting:
        name, value, named = waiting.popleft()
        if id(value) in seen:
            continue
        if not isinstance(value, (*_PLAIN, tuple, frozenset)):
            seen[id(value)] = value  # Keeps it alive, so that its id is not reused.
        summary, found = _look_at(value)
        members = list(found)
        named &= len(members) <= _MOST_NAMED_ITEMS or not isinstance(value, dict | list | tuple)
        waiting += ((name + step if named else name, member, named) for step, member in members)
        is_prompt = isinstance(value, str) and " " in value.strip()
        if is_prompt or not only_prompts:
            hashes.setdefault(name, hashlib.sha256()).update(ascii(summary).encode())
    return {name: each.hexdigest() for name, each in hashes.items()}


def _look_at(value: Any) -> tuple[Any, Members]:
    """What a value is by itself, and the values that it holds."""
    kind = type(value)
    if isinstance(value, _PLAIN):
        return value, ()
    if isinstance(value, Pattern):
        return (value.pattern, value.flags), ()
    if isinstance(value, dict):
        items = list(value.items())
        return [_key(key) for key, _ in items], [(f"[{_key(k)}]", v) for k, v in items]
    if isinstance(value, set | frozenset):
        return sorted(map(_key, list(value))), ()
    if isinstance(value, list | tuple | deque):
        # Plain items share the list's name, so that a log counts as one part.
        steps = [("" if isinstance(v, _PLAIN) else f"[{n}]", v) for n, v in enumerate(list(value))]
        return len(steps), steps
    if isinstance(value, FunctionType):
        own = is_own_code(value.__code__.co_filename)
        return _code(value.__code__) if own else value.__qualname__, _references(value, own)
    if isinstance(value, MethodType):
        return "method", [("", value.__func__), (".self", value.__self__)]
    if isinstance(value, BuiltinFunctionType):  # Such as `"A {}".format`.
        return value.__qualname__, [(".self", value.__self__)]
    if isinstance(value, partial):
        return "partial", _attributes(value, ["func", "args", "keywords"])
    if isinstance(value, property):
        return "property", [("", value.fget)]
    if isinstance(value, ModuleType):
        return value.__name__, ()
    if isinstance(value, type):
        return value.__qualname__, _class_members(value) if _is_own_class(value) else ()
    if isinstance(value, ModelClient):
        return "model", [("", f"model {sorted(value.backend.identity.items())}")]
    return kind.__qualname__, _instance_members(value)


def _instance_members(value: Any) -> Members:
    kind = type(value)
    own, ours = _is_own_class(kind), kind.__module__.startswith("langgraph_jury")
    if isinstance(value, BaseCheckpointSaver | BaseCallbackHandler):
        return ()
    if isinstance(value, BaseLanguageModel) and not (own or ours):
        given = public_settings({name: getattr(value, name) for name in value.model_fields_set})
        name, settings = identity_of(value)
        return [("", f"{name} {sorted((given | settings).items())}")]
    if isinstance(value, BaseMessage):  # Its id is random.
        return [("", value.model_dump(exclude={"id"}))]
    if isinstance(value, CompiledStateGraph):
        stops = ["interrupt_before_nodes", "interrupt_after_nodes"]
        return [("", value.builder), *_attributes(value, ["config", "store", *stops])]
    is_record = isinstance(value, BaseModel) or dataclasses.is_dataclass(value)
    if not (own or is_record or kind.__module__.startswith(_FOLLOWED_LIBRARIES)):
        return _attributes(value, ["__wrapped__"]) if callable(value) else ()
    slots = [name for base in kind.__mro__ for name in vars(base).get("__slots__", ())]
    names = [
        name
        for name in [*getattr(value, "__dict__", ()), *slots]
        if not isinstance(getattr(kind, name, None), cached_property)
        if not name.startswith("__") or name in ("__pydantic_private__", "__wrapped__")
    ]
    return [(".class", kind), *_attributes(value, names)]


def _class_members(kind: type) -> Members:
    members = [
        (f".{name}", member.func if isinstance(member, cached_property) else member)
        for name, member in vars(kind).items()
        if not name.startswith(_CLASS_INTERNALS)
    ]
    fields = kind.model_fields.items() if issubclass(kind, BaseModel) else ()
    described = [(f".{name}", (field.default, field.description)) for name, field in fields]
    return [*members, *described, (".bases", kind.__bases__)]


def _references(function: FunctionType, own: bool) -> Iterator[tuple[str, Any]]:
    """A function's defaults and closure and, in the user's code, the globals that it names."""
    code = function.__code__
    yield from _attributes(function, ["__defaults__", "__kwdefaults__"])
    used = list(dict.fromkeys(_names(code))) if own else []
    found = [
        (f".{name}", function.__globals__[name]) for name in used if name in function.__globals__
    ]
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        try:
            found.append((f".{name}", cell.cell_contents))
        except ValueError:  # Not assigned yet.
            continue
    modules = set()
    for name, value in found:  # The list grows: `prompts.SYSTEM` is reached through its module.
        yield name, value
        if isinstance(value, ModuleType) and value not in modules and _is_own_module(value):
            modules.add(value)
            found += [(f"{name}.{each}", vars(value)[each]) for each in used if each in vars(value)]


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _code(code: Any) -> Any:
    """Without line numbers, so that a function may move within its file."""
    if isinstance(code, CodeType):
        return code.co_code, code.co_names, [_code(each) for each in code.co_consts]
    return sorted(map(ascii, code)) if isinstance(code, frozenset) else code


def _key(key: Any) -> str:
    if isinstance(key, tuple):
        return f"({', '.join(map(_key, key))})"
    return ascii(key) if isinstance(key, _PLAIN) else getattr(key, "__name__", type(key).__name__)


def _attributes(value: Any, names: Iterable[str]) -> Members:
    return [(f".{name}", getattr(value, name, None)) for name in names]


@cache
def is_own_code(file: str | None) -> bool:
    """Whether a source file is the user's, and not part of Python or of an installed package."""
    if not file or file.startswith("<frozen"):
        return False
    path = Path(file).resolve()
    libraries = (Path(sysconfig.get_path("stdlib")).resolve(), Path(__file__).resolve().parents[1])
    installed = {"site-packages", "dist-packages"} & set(path.parts)
    return not installed and not any(map(path.is_relative_to, libraries))


def _is_own_class(kind: type) -> bool:
    return _is_own_module(sys.modules.get(kind.__module__))


def _is_own_module(module: ModuleType | None) -> bool:
    """A notebook's `__main__` has no file."""
    if module is None or module.__name__ == "__main__":
        return True
    files = [vars(module).get("__file__"), *vars(module).get("__path__", ())]
    return any(map(is_own_code, files))
