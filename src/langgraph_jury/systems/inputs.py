"""How a case is given to each kind of system."""

import asyncio
import inspect
import json
from collections import ChainMap
from collections.abc import Callable, Mapping, Sequence, Set
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, is_dataclass
from functools import partial
from typing import Any, NamedTuple, get_type_hints
from uuid import uuid4

from langchain_core.language_models import BaseLanguageModel
from langchain_core.messages import BaseMessage, SystemMessage, convert_to_messages
from langchain_core.prompts import BasePromptTemplate
from langchain_core.runnables import (
    Runnable,
    RunnableLambda,
)
from langgraph.channels import LastValue
from langgraph.graph.state import CompiledStateGraph
from langgraph.pregel import Pregel
from langgraph.pregel.protocol import PregelProtocol
from langgraph.runtime import Runtime
from pydantic import BaseModel, TypeAdapter

from langgraph_jury.errors import InputError, SetupError
from langgraph_jury.files.cells import parsed
from langgraph_jury.files.shapes import QUESTION_WORDS, cells_for, key
from langgraph_jury.models.faults import describe
from langgraph_jury.records.cases import ALL_COLUMNS, Case, context_texts
from langgraph_jury.records.json_data import Data
from langgraph_jury.records.messages import Message, as_messages
from langgraph_jury.systems.background import in_thread
from langgraph_jury.systems.calling import Agent
from langgraph_jury.systems.isolation import innermost, isolated, tool_names

_QUESTION_KEYS = (*QUESTION_WORDS, "userinput", "userquery", "task", "request", "message")
_OUTPUT_KEYS = ("answer", "output", "response", "generation", "result")
"""A column of such a name would hand a graph its answer."""
_ENOUGH_STEPS = 10_000
"""As under `invoke`. A config that is passed on would otherwise stop a graph at 25."""

_SIMPLE_TYPES = {"string": str, "boolean": bool, "integer": int, "number": float}

Fields = Mapping[str, type]
"""The names in a schema, each with one of the `_SIMPLE_TYPES`, or else `object`."""


@dataclass(frozen=True)
class Call:
    """How to call a system on one case."""

    agent: Agent
    inputs: Any
    conversation: list[BaseMessage]
    keywords: Data
    later_inputs: Callable[[list[BaseMessage], list[Message]], Any]
    """Those of a later turn, from the conversation so far in both of its forms."""
    recursion_limit: int = _ENOUGH_STEPS
    can_resume: bool = False


class Caller(NamedTuple):
    call_for: Callable[[Case, Any, bool], Call]
    """Takes the case, what `setup` yielded, and whether the system must keep a thread."""
    reads: Sequence[str] = ()
    """The columns that the system is given besides the question and the context."""
    tools: Set[str] = frozenset()
    """Its tools, where they can be seen."""


def conversation_of(case: Case) -> list[BaseMessage]:
    """The context as a system message, then the question. Ids tell these from new messages."""
    question: Any = as_messages(case.question, "user")
    messages = convert_to_messages(question)
    if case.context:
        messages.insert(0, SystemMessage("\n\n".join(context_texts(case.context))))
    for message in messages:
        message.id = str(uuid4())
    return messages


def caller_for(system: Any, name: str) -> Caller:
    """Raises `InputError` for what cannot answer a question."""
    if isinstance(inner := innermost(system), BaseLanguageModel):
        return Caller(partial(_to_a_model, system))
    if isinstance(system, Runnable):
        takes, settings = _schemas_of(inner, name)
        takes = {each: kind for each, kind in takes.items() if each not in _OUTPUT_KEYS} or takes
        reads = {*takes} - {"messages", "context", *_keys_like(takes)[:1]} | {*settings}
        return Caller(
            partial(_to_a_runnable, system, name, takes, settings),
            sorted(reads),
            tool_names(system),
        )
    if callable(system) and not isinstance(system, type):
        extra = _extra_arguments(system, name)
        return Caller(partial(_to_a_function, system, extra), [ALL_COLUMNS] * ("metadata" in extra))
    raise InputError(
        f"The system {name!r} is of type {type(system).__name__}. Give a model or its spec, a "
        "compiled graph, a Runnable, or a function of the question."
    )


def _to_a_model(model: Agent, case: Case, provided: Any, has_a_thread: bool) -> Call:
    given = conversation_of(case)
    asking = RunnableLambda[Any, Any](lambda messages, config: model.invoke(messages, config))
    return Call(asking, given, given, {}, lambda messages, _: messages)


def _to_a_runnable(
    system: Agent,
    name: str,
    takes: Fields,
    settings: Fields,
    case: Case,
    provided: Any,
    has_a_thread: bool,
) -> Call:
    """Its input and its runtime context are filled from the row's columns of the same names."""
    given, question = conversation_of(case), case.texts()["question"]
    inputs = _filled(takes, case)
    if "messages" in takes:
        # A key such as `prompt` is then a setting, even if the questions' column has its name.
        inputs = {name: cell for name, cell in inputs.items() if cell != question}
        inputs["messages"] = list(given)
    inputs |= dict.fromkeys(_keys_like(takes)[:1], question)
    # A graph keeps its own default where a row has no context, but a prompt needs a value.
    if "context" in takes and (case.context or not isinstance(innermost(system), PregelProtocol)):
        texts = context_texts(case.context)
        is_text = takes["context"] is str
        is_data = isinstance(inputs.get("context"), dict | list)
        inputs["context"] = (
            "\n\n".join(texts) if is_text else inputs["context"] if is_data else texts
        )
    if takes and not inputs.keys() - {"context"}:
        raise InputError(
            f"The system {name!r} has no `messages` or `question` in its input, only: "
            f"{', '.join(takes)}. Give the questions a column of one of those names, or wrap it in "
            "a function of the question."
        )
    config, bound = _configured(system)
    is_graph = isinstance(inner := innermost(system), PregelProtocol)
    keywords: Data = {"copy_of": system, "has_a_thread": has_a_thread}
    context = _runtime_context(inner, settings, config, bound, case, provided)
    keywords |= {"context": context} if is_graph and context is not None else {}

    def later_inputs(messages: list[BaseMessage], history: list[Message]) -> Any:
        """A graph's thread has the earlier turns, unless each input replaces its messages."""
        if not is_graph:
            later: Data = inputs | dict.fromkeys(_keys_like(takes)[:1], deepcopy(history))
        else:
            later = dict.fromkeys(_keys_like(takes)[:1], history[-1]["content"])
        is_replaced = isinstance(getattr(inner, "channels", {}).get("messages"), LastValue)
        if "messages" in takes:
            later["messages"] = messages[-1:] if is_graph and not is_replaced else list(messages)
        return later or deepcopy(history)

    limit = config.get("recursion_limit", _ENOUGH_STEPS)
    agent = isolated(system, has_a_thread)
    return Call(agent, inputs or question, given, keywords, later_inputs, limit, is_graph)


def _keys_like(takes: Fields) -> list[str]:
    """The keys that could take the question, the likeliest first."""
    usual = ("question", "query") if "messages" in takes else _QUESTION_KEYS
    return [name for wanted in usual for name in takes if key(name) == wanted]


def _filled(fields: Fields, case: Case) -> Data:
    """A spreadsheet has only text, so a cell is converted, or read as JSON."""
    filled = cells_for(fields, case.columns())
    for name, cell in filled.items():
        if isinstance(cell, str) and fields[name] is object:
            filled[name] = parsed(cell)
            with suppress(ValueError):
                filled[name] = json.loads(cell.lower() if cell.isalpha() else cell)
        elif isinstance(cell, str) and fields[name] is not str:
            try:
                filled[name] = TypeAdapter(fields[name]).validate_python(cell.strip())
            except ValueError:
                raise InputError(
                    f"The question {case.id!r} has {cell!r} in the column {name!r}, and the system "
                    f"takes a value of type {fields[name].__name__} there. Correct the cell."
                ) from None
    return filled


def _schemas_of(inner: Any, name: str) -> tuple[Fields, Fields]:
    """The fields of a Runnable's input, and of its runtime context."""
    if isinstance(inner, CompiledStateGraph):
        schema = inner.builder.input_schema
        hints = _hints(schema)
        takes = {each: hints.get(each, str) for each in inner.builder.schemas[schema]}
        return takes, _hints(inner.context_schema)
    if isinstance(inner, Pregel):
        return {"messages": object}, _hints(inner.context_schema)
    if isinstance(inner, PregelProtocol):
        return _served_schemas(inner, name)
    with suppress(Exception):  # Not every input type has a JSON schema.
        fields = _properties(inner.get_input_jsonschema())
        is_keyed = isinstance(inner, BasePromptTemplate | RunnableLambda) and _keys_like(fields)
        return fields if "messages" in fields or is_keyed else {}, {}
    return {}, {}


def _hints(schema: Any) -> Fields:
    try:
        hints = get_type_hints(schema) if schema else {}
    except (NameError, TypeError):
        hints = dict.fromkeys(getattr(schema, "__annotations__", ()), Any)
    names = (
        schema.model_fields if isinstance(schema, type) and issubclass(schema, BaseModel) else hints
    )
    return {name: _simple_type(hints[name]) for name in names}


def _simple_type(hint: Any) -> type:
    if hint is Any or "Literal['" in str(hint):
        return str
    return next((each for each in _SIMPLE_TYPES.values() if hint in (each, each | None)), object)


def _properties(schema: Mapping[str, Any] | None) -> Fields:
    def type_of(about: Data) -> type:
        found = {str(each.get("type")) for each in about.get("anyOf", [about])} - {"null"}
        if "string" in found or found == {"None"}:
            return str
        return _SIMPLE_TYPES.get(found.pop(), object) if len(found) == 1 else object

    return {name: type_of(about) for name, about in (schema or {}).get("properties", {}).items()}


def _served_schemas(graph: Any, name: str) -> tuple[Fields, Fields]:
    if graph.sync_client is None:
        return {"messages": object}, {}
    try:
        assistant = graph.assistant_id
        for found in graph.sync_client.assistants.search(graph_id=assistant, limit=1):
            assistant = found["assistant_id"]
        schemas = graph.sync_client.assistants.get_schemas(assistant)
    except Exception as error:
        raise SetupError(
            f"Cannot get the graph {graph.assistant_id!r} of the system {name!r} from its server "
            f"({describe(error)}). Check the address, and the graph's name in langgraph.json."
        ) from None
    takes = _properties(schemas.get("input_schema")) or {"messages": object}
    return takes, _properties(schemas.get("context_schema"))


def _configured(system: Any) -> tuple[Data, Any]:
    """What `with_config` has set on a graph, and the context that `bind` has."""
    inner = vars(system).get("bound") or vars(system).get("runnable") or vars(system).get("first")
    config, bound = _configured(inner) if isinstance(inner, Runnable) else ({}, None)
    own = vars(system).get("config") or {}
    configurable = config.get("configurable", {}) | own.get("configurable", {})
    context = vars(system).get("kwargs", {}).get("context", bound)
    return config | own | {"configurable": configurable}, context


def _runtime_context(
    graph: Any, fields: Fields, config: Data, bound: Any, case: Case, provided: Any
) -> Any:
    """The schema's defaults, then what is configured or bound, the row's columns, and `setup`."""
    if not isinstance(provided, dict | None):
        return provided
    values = {name: value for name, value in config["configurable"].items() if name in fields}
    if bound is not None:
        values |= bound if isinstance(bound, Mapping) else {n: getattr(bound, n) for n in fields}
    values |= _filled(fields, case) | (provided or {})
    schema = getattr(graph, "context_schema", None)
    if isinstance(schema, type) and (is_dataclass(schema) or issubclass(schema, BaseModel)):
        try:
            return schema(**values)
        except (TypeError, ValueError):
            if values:
                raise
            return None  # It has required fields, and may well run without any context.
    if provided is not None:
        # The system's writes go to the dict that `setup` yielded. This row's columns stay out
        # of it, because `setup` may yield the same dict for the next row.
        added = {name: value for name, value in values.items() if name not in provided}
        return ChainMap(provided, added) if added else provided
    return values if fields else None


def _extra_arguments(function: Callable[..., Any], name: str) -> set[str]:
    """The arguments that a function takes after the question, of those that can be given."""
    try:
        signature = inspect.signature(function)
    except ValueError:  # Some built-in functions have none.
        return set()
    extra = {"context", "metadata", "config", "runtime"} & set(list(signature.parameters)[1:])
    try:
        signature.bind("question", **dict.fromkeys(extra))
    except TypeError as error:
        raise InputError(
            f"The function of the system {name!r} cannot be called with just a question "
            f"({error}). Let it take one, and give its other arguments defaults."
        ) from None
    return extra


def _to_a_function(
    function: Callable[..., Any], extra: set[str], case: Case, provided: Any, has_a_thread: bool
) -> Call:
    texts = case.texts()  # A copy, since a function may append to the conversation.
    metadata = {name: cell for name, cell in case.columns().items() if name in case.metadata}

    async def call(question: Any, config: Any) -> Any:
        offered = {"context": texts.get("context"), "metadata": metadata, "config": config}
        offered["runtime"] = Runtime(context=provided)
        bound = partial(function, question, **{name: offered[name] for name in extra})
        output = await asyncio.wrap_future(in_thread(partial(_finished, bound)))
        if inspect.isawaitable(output):
            output = await output
        if inspect.isasyncgen(output):
            output = _joined([chunk async for chunk in output])
        if isinstance(output, Runnable):
            raise TypeError("it returned a graph. Name its parameter `config` if it makes one")
        return output

    # As a Runnable, it hands the callbacks down to the models that the function calls.
    traced = RunnableLambda(call, name=getattr(function, "__name__", None))
    return Call(
        traced, texts["question"], conversation_of(case), {}, lambda _, said: deepcopy(said)
    )


def _finished(call: Callable[[], Any]) -> Any:
    try:
        output = call()
        return _joined(list(output)) if inspect.isgenerator(output) else output
    except StopIteration as error:  # A future cannot hold this one, and would never end.
        raise RuntimeError("the function raised StopIteration") from error


def _joined(chunks: list[Any]) -> Any:
    return "".join(chunks) if all(isinstance(chunk, str) for chunk in chunks) else chunks
