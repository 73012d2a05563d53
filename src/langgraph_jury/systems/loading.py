"""From what the user names as a system to something that can be asked."""

import inspect
import json
import os
import re
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AbstractAsyncContextManager, AbstractContextManager, asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from langchain_core.language_models import BaseLanguageModel
from langchain_core.runnables import Runnable, RunnableConfig
from langgraph.graph import StateGraph
from langgraph.store.memory import InMemoryStore

from langgraph_jury.errors import InputError, option
from langgraph_jury.models.faults import describe
from langgraph_jury.models.loading import LoadedModel, load_model
from langgraph_jury.models.objects import unwrapped
from langgraph_jury.records.cases import Case
from langgraph_jury.records.secrets import redact
from langgraph_jury.systems.background import on_loop
from langgraph_jury.systems.environment import Setup
from langgraph_jury.systems.importing import ImportedFile, import_file, own_imports, place_of
from langgraph_jury.systems.inputs import Call, Caller, caller_for

_CODE = re.compile(r"(.+\.py)(?::(\w*))?")
_DATA = re.compile(r"\.(csv|tsv|jsonl?|ndjson|xlsx|parquet)(\.gz)?$|^\.{1,2}[/\\]|^[/~]")
_FACTORY_PARAMETERS = ("config", "cfg", "conf", "configuration", "runtime")


@dataclass(frozen=True)
class System:
    name: str
    spec: str
    """What it is, for people to read."""
    caller: Caller | None
    """None for recorded answers, whose path is the `identity`."""
    identity: str | None = None
    """The spec and settings that the user named it by. A Python object has none."""
    model: LoadedModel | None = None
    """Set where the system is nothing but a model."""
    factory: Callable[..., Any] | None = None
    """Set where each attempt needs a graph that is made for it."""

    setup: Setup | None = None

    @asynccontextmanager
    async def opened(
        self, case: Case, config: RunnableConfig, provided: Any, has_a_thread: bool
    ) -> AsyncIterator[Call]:
        assert self.caller
        call = self.caller.call_for(case, provided, has_a_thread)
        if self.factory is None:
            yield call
            return
        async with _entered(_made_by(self.factory, config, call.keywords.get("context"))) as graph:
            made = graph.compile() if isinstance(graph, StateGraph) else graph
            yield caller_for(made, self.name).call_for(case, provided, has_a_thread)


def kind_of_spec(spec: str) -> str:
    """One of "code", "server", "recorded" and "model"."""
    if spec.startswith(("http://", "https://")):
        return "server"
    if _CODE.fullmatch(spec):
        return "code"
    path = spec.partition("#")[0]
    is_path = _DATA.search(path) or os.path.exists(path)  # noqa: PTH110 (it never raises)
    return "recorded" if is_path and not re.match(r"\w\w+:", path) else "model"


def load_systems(systems: Mapping[str, Any], setup: Setup | str | None = None) -> list[System]:
    """Check and prepare systems, the baseline first. No model is called."""
    for name in systems:
        if not isinstance(name, str) or not name or name != name.strip():
            raise InputError(f"{name!r} cannot name a system. Use text with no space at its ends.")
    files: dict[Path, ImportedFile] = {}
    loaded = [_loaded(name, given, files) for name, given in systems.items()]
    for file in files.values():
        file.check_deferred_imports()
    if setup is None:
        return loaded
    return [replace(s, setup=_setup_for(setup, s, files)) if s.caller else s for s in loaded]


def _setup_for(setup: Setup | str, system: System, files: dict[Path, ImportedFile]) -> Setup:
    """Each file has its own copies of the user's modules, and the setup must reset the system's."""
    code = _CODE.fullmatch(system.identity or "")
    own = files.get(Path(code[1]).expanduser().resolve()) if code else None
    modules, found = own.modules if own else {}, setup
    if isinstance(setup, str):
        if not (named := _CODE.fullmatch(setup)) or not named[2]:
            raise InputError(f"{option('setup')} is {setup!r}. Write it as FILE.py:NAME.")
        path = Path(named[1])
        module = modules.get(path.expanduser().resolve()) or import_file(path, modules).module
        if not hasattr(module, named[2]):
            raise InputError(f"{path} has no {named[2]!r}. Check the name of the setup.")
        found = getattr(module, named[2])
    elif modules and (file := getattr(inspect.getmodule(setup), "__file__", None)):
        used = own_imports("", Path(file).resolve(), [Path(file).parent, Path.cwd()])
        if shared := sorted(each.file.name for each in used if each.file in modules):
            raise InputError(
                f"The system {system.name!r} has a copy of {shared[0]} of its own, which this "
                'setup cannot reach. Give the setup as "FILE.py:NAME", or the system as an object.'
            )
    if isinstance(found, str) or not inspect.isgeneratorfunction(found):
        raise InputError(
            f"{option('setup')} must be a plain function of the row with one `yield`, as a pytest "
            "fixture has. It cannot be async, since it returns the environment."
        )
    return found


def _loaded(name: str, given: Any, files: dict[Path, ImportedFile]) -> System:
    if isinstance(given, os.PathLike):
        given = os.fspath(Path(given).absolute())
    if not isinstance(given, str):
        return _from_object(name, given)
    match kind_of_spec(given):
        case "code":
            return _from_file(name, given, files)
        case "server":
            return _from_server(name, given)
        case "recorded":
            return System(name, Path(given).name, None, given)
    try:
        return _from_object(name, load_model(given))
    except InputError as error:
        raise InputError(
            f"The system {name!r}: {error} For code, use FILE.py:NAME, and for recorded answers, "
            "the path of a file or a run folder."
        ) from None


def _from_object(name: str, given: Any, spec: str | None = None) -> System:
    factory = None
    if _is_factory(given):
        given, factory = on_loop(_build(given, spec or name)).result()
    if isinstance(given, StateGraph):
        given = given.compile()
    if isinstance(given, BaseLanguageModel):
        given = load_model(given)  # For its retries and its price.
    caller = caller_for(given, name)
    if isinstance(model := unwrapped(given), LoadedModel):
        backend = model.client.backend
        identity = spec or json.dumps(backend.identity, sort_keys=True)
        return System(name, spec or backend.name, caller, identity, model)
    own = given.get_name() if isinstance(given, Runnable) else getattr(given, "__name__", None)
    return System(name, spec or own or type(given).__name__, caller, spec, factory=factory)


def _from_server(name: str, spec: str) -> System:
    from langgraph.pregel.remote import RemoteGraph

    url, _, graph = spec.partition("#")
    if not graph:
        raise InputError(f"Say which graph of the server is meant, as in {redact(url)}#agent.")
    return _from_object(name, RemoteGraph(graph, url=url), redact(spec))


def _from_file(name: str, spec: str, files: dict[Path, ImportedFile]) -> System:
    match = _CODE.fullmatch(spec)
    assert match
    path, attribute = Path(match[1]), match[2]
    if not attribute:
        raise InputError(f"Say which graph or function of {path} is meant, as in {path}:NAME.")
    if (key := path.expanduser().resolve()) not in files:
        files[key] = import_file(path)
    if not hasattr(files[key].module, attribute):
        raise InputError(f"{path} has no {attribute!r}. {_offered(files[key])}")
    spec = f"{Path(os.path.normpath(path)).as_posix()}:{attribute}"
    found = getattr(files[key].module, attribute)
    return _from_object(name, load_model(found) if isinstance(found, str) else found, spec)


def _offered(file: ImportedFile) -> str:
    names = [
        name
        for name, value in vars(file.module).items()
        if isinstance(value, Runnable)
        or (inspect.isfunction(value) and value.__module__ == file.module.__name__)
    ]
    return f"Name one of: {', '.join(names)}." if names else "Define a graph or a function in it."


def _is_factory(found: Any) -> bool:
    """As in langgraph.json, a function of nothing, a config or a runtime makes the graph."""
    if isinstance(found, Runnable) or not (
        inspect.isfunction(found) or hasattr(found, "__wrapped__")
    ):
        return False
    signature = inspect.signature(found)
    parameters = list(signature.parameters.values())
    if not parameters or _role(parameters[0]):
        return True
    returns_graph = re.search("Graph|Pregel|Runnable", str(signature.return_annotation))
    needed = [each for each in parameters if each.default is each.empty]
    return bool(returns_graph) and len(needed) < 2


def _role(parameter: inspect.Parameter) -> str | None:
    """Whether a factory's parameter takes the "runtime" or the "config"."""
    if parameter.name == "runtime" or "Runtime" in str(parameter.annotation):
        return "runtime"
    is_config = parameter.name in _FACTORY_PARAMETERS or "RunnableConfig" in str(
        parameter.annotation
    )
    return "config" if is_config else None


def _made_by(factory: Callable[..., Any], config: RunnableConfig, context: Any = None) -> Any:
    """As on LangGraph's server, the runtime has a context only for a run, and not for a look."""
    runtime = SimpleNamespace(store=InMemoryStore(), user=None, context=context)
    is_a_run = bool(config["configurable"])
    runtime.access_context = "threads.create_run" if is_a_run else "assistants.read"
    runtime.execution_runtime = runtime if is_a_run else None
    parameters = inspect.signature(factory).parameters.values()
    needed = (each for each in parameters if _role(each) or each.default is each.empty)
    return factory(**{p.name: runtime if _role(p) == "runtime" else config for p in needed})


@asynccontextmanager
async def _entered(made: Any) -> AsyncIterator[Any]:
    if isinstance(made, AbstractAsyncContextManager):
        async with made as graph:
            yield graph
    elif isinstance(made, AbstractContextManager):
        with made as graph:
            yield graph
    else:
        yield await made if inspect.isawaitable(made) else made


async def _build(factory: Callable[..., Any], spec: str) -> tuple[Any, Callable[..., Any] | None]:
    """The factory's graph, and the factory itself if each attempt needs a graph of its own."""
    takes_runtime = "runtime" in map(_role, inspect.signature(factory).parameters.values())
    try:
        made = _made_by(factory, {"configurable": {}})
        async with _entered(made) as graph:
            is_managed = isinstance(made, AbstractAsyncContextManager | AbstractContextManager)
            if isinstance(graph, Runnable | StateGraph) or callable(graph):
                return graph, factory if takes_runtime or is_managed else None
    except BaseException as error:
        raise InputError(
            f"{spec} takes no question, so it was called to make a graph. That failed"
            f"{place_of(error)} with {describe(error)}. Fix it, or name the graph itself."
        ) from None
    raise InputError(
        f"{spec} takes no question, and returns a {type(graph).__name__} in place of a graph. "
        "Let it take the question, or return a graph."
    )
