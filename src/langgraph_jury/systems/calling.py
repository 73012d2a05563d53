"""The one way to call an agent and read its answer, be it under test, a solver or a reviewer."""

import asyncio
import inspect
import traceback
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import product
from typing import Any, TypeVar
from uuid import uuid4
from weakref import WeakValueDictionary

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from langchain_core.runnables import (
    Runnable,
    RunnableConfig,
)
from langchain_core.runnables.config import merge_configs
from langgraph.errors import GraphBubbleUp
from langgraph.pregel import Pregel
from langgraph.pregel.protocol import PregelProtocol

from langgraph_jury.errors import SetupError, option
from langgraph_jury.files.table import MAX_FIELD
from langgraph_jury.graph.steps import CallBudget, Steps, Wait
from langgraph_jury.models.calls import BrokenReplyError, CallFailedError, Reply, Request
from langgraph_jury.models.client import SECOND_TRY, failure_of, read
from langgraph_jury.models.faults import describe, excerpt
from langgraph_jury.models.prices import usage_of
from langgraph_jury.models.replies import early_stop, reply_of
from langgraph_jury.models.spending import run_limit, spending_within
from langgraph_jury.records import Usage
from langgraph_jury.records.json_data import Data, json_text, plain_json
from langgraph_jury.records.message_formats import is_message
from langgraph_jury.records.messages import (
    Message,
    Response,
    ToolCall,
    as_messages,
    fields_of,
    judged_text,
    plain,
    response_of,
    state_of,
    text_or_messages,
    truncation_of,
)
from langgraph_jury.records.secrets import without_keys
from langgraph_jury.systems.background import in_thread
from langgraph_jury.systems.importing import is_own_code
from langgraph_jury.systems.isolation import isolated, nodes_of
from langgraph_jury.systems.observer import CallLimitError, Observer, SeenCall, messages_in

T = TypeVar("T")
Agent = Runnable[Any, Any]

_INTERRUPT = "__interrupt__"
_STRUCTURED = "structured_response"
_SWALLOWED = "Model call failed after "
"""How `ModelRetryMiddleware` words a failure. On a server, nothing else shows it."""
_UNWRITTEN = ("AgentMiddleware.awrap_model_call", "AgentMiddleware.awrap_tool_call")
_sync_only: WeakValueDictionary[int, Agent] = WeakValueDictionary()
_inspected: WeakValueDictionary[int, Agent] = WeakValueDictionary()


class NoAnswerError(Exception):
    """A system came to an end without an answer. The message completes "It ..."."""


def observed(agent: Agent, given: Any, observer: Observer, **keywords: Any) -> Wait:
    """The call of an agent. `keywords` are for `invoke`, but for the two that describe a copy."""
    original, has_a_thread = keywords.pop("copy_of", agent), keywords.pop("has_a_thread", False)

    def blocking(config: RunnableConfig, runnable: Agent = agent) -> Any:
        watched = merge_configs(config, {"callbacks": [observer]})
        with spending_within(observer):
            return runnable.invoke(given, watched, **keywords)

    async def awaiting(config: RunnableConfig) -> Any:
        watched = merge_configs(config, {"callbacks": [observer]})
        if isinstance(agent, PregelProtocol) and not isinstance(agent, Pregel):
            return await _streamed(agent, given, observer, config, keywords)
        if id(original) not in _inspected and _has_sync_middleware(original):
            _sync_only[id(original)] = original
        _inspected[id(original)] = original
        unused = agent
        try:
            if id(original) not in _sync_only:
                with spending_within(observer):
                    return await agent.ainvoke(given, watched, **keywords)
        except NotImplementedError as error:
            # Other parts with no async form, such as a checkpointer, show only when they are tried.
            if is_own_code(traceback.extract_tb(error.__traceback__)[-1].filename):
                raise
            _sync_only[id(original)] = original
            if has_a_thread:  # A new copy would have forgotten what was said.
                raise
            unused = agent if agent is original else isolated(original)
        return await asyncio.wrap_future(in_thread(partial(blocking, config, unused)))

    return Wait(blocking, awaiting)


def _has_sync_middleware(agent: Agent) -> bool:
    """Under `ainvoke` it fails midway, and a second try would repeat what the agent had done.

    `create_agent` keeps its middleware only in the closures of its nodes.
    """
    nodes = nodes_of(agent)
    parts = [getattr(node, name, None) for node in nodes for name in ("afunc", "_awrap_tool_call")]
    seen = set()
    for part in parts:
        if inspect.ismethod(part) and getattr(part, "__qualname__", "") in _UNWRITTEN:
            return True
        if inspect.isfunction(part) and part not in seen:
            seen.add(part)
            with suppress(ValueError):  # A variable that has no value yet.
                parts += (cell.cell_contents for cell in part.__closure__ or ())
    return False


async def _streamed(
    graph: Any, given: Any, observer: Observer, config: RunnableConfig, keywords: Data
) -> Any:
    """A graph on a server fires no callbacks here, so its stream is observed."""
    state, root, pauses = None, None, []
    options = {"stream_mode": ["values", "updates"], "subgraphs": True, **keywords}
    async for path, mode, chunk in graph.astream(given, config, **options):
        root = path if root is None else root
        if _INTERRUPT in (chunk or ()):
            observer.is_paused = True
            pauses += chunk.pop(_INTERRUPT)
        for update in (chunk or {}).values() if mode == "updates" else ():
            observer.see_update(update)
        if mode == "values":
            observer.see(messages_in(chunk), is_remote=True)
            state = chunk if path == root and chunk else state
    return {**(state or {}), _INTERRUPT: pauses} if pauses else state


def interrupts_in(output: Any) -> Data:
    """The value of each interrupt, by its id. A server sends them as dicts."""
    pauses = output.get(_INTERRUPT, ()) if isinstance(output, Mapping) else ()
    return dict(
        (p["id"], p["value"]) if isinstance(p, Mapping) else (p.id, p.value) for p in pauses
    )


def steps_in(output: Any, given: list[BaseMessage]) -> list[Message]:
    """The new messages, less any summary or critique in the user's role: no user said that."""
    new = _new_messages(_parts_of(output)[0], given)
    messages = as_messages(text_or_messages(new) if new else [])
    return [each for each in messages if each["role"] in ("assistant", "tool")]


def answer_in(
    output: Any,
    given: list[BaseMessage],
    inputs: Any,
    observer: Observer,
    decisions: Sequence[tuple[int, str]] = (),
) -> Response:
    """All that a system did: what it added to the messages it was `given`, and to its `inputs`.

    `decisions` on its interrupts become steps, each after so many of its own.
    """
    if observer.refusal:  # The system may have caught it, and gone on without the call.
        raise observer.refusal
    said, state = _parts_of(output)
    if observer.is_paused or _INTERRUPT in state:
        raise NoAnswerError(
            f"was interrupted to wait for a person. {option('on_interrupt')} answers the "
            "`interrupt` of a graph that is itself the system"
        )
    if observer.failure:
        raise NoAnswerError(f"failed in its last model call, with {observer.failure.rstrip('.')}")
    new = _new_messages(said, given)
    replies = [each for each in messages_in(new) if isinstance(each, AIMessage)]
    for last in replies[-1:]:
        if last.response_metadata.get("status") == "failed" or last.text.startswith(_SWALLOWED):
            raise NoAnswerError(f"says that it failed: {excerpt(last.text, 300).rstrip('.')}")
    # Callbacks miss the calls that a system makes on a thread of its own.
    if observer.usage.calls == observer.calls_before:
        for reply in filter(lambda reply: reply.usage_metadata, replies):
            observer.add(usage_of(reply))
    # A key that a node wrote is output even where it equals the input, as a right label may.
    passed_on = {
        name: value
        for name, value in (inputs.items() if isinstance(inputs, Mapping) else ())
        if name not in observer.written or name == "context" or value == given[-1].text
    }
    state = {k: v for k, v in state.items() if k[:1] != "_" and not _is_input(k, v, passed_on)}
    if isinstance(review := state.get("review"), Mapping) and "revisions" in review:
        del state["review"]  # `ReviewMiddleware`'s grade would tell the judge what to think.
    truncated = early_stop(replies[-1]) if replies else observer.truncated
    try:
        messages = steps_in(output, given)
        for place, decision in reversed(decisions):
            messages.insert(place, {"role": "system", "content": decision})
        messages = _whole_run(messages, observer.made_calls, is_structured=_STRUCTURED in state)
        response = response_of(plain(messages), state, truncated)
    except ValueError as error:
        raise NoAnswerError(f"returned a {type(output).__name__}: {error}") from None
    response = storable(response)
    if not state_of(response) and all(m["role"] != "assistant" for m in messages):
        raise NoAnswerError("returned None" if output is None else "added no message")
    if not judged_text(response).strip():
        raise NoAnswerError("gave an empty answer")
    return response


def storable(response: Response) -> Response:
    """Without secrets, and within the limit on a field."""
    if (size := len(str(response))) > MAX_FIELD:
        raise NoAnswerError(f"gave {size:,} characters, and the limit is {MAX_FIELD:,}")
    cleaned: Response = without_keys(response)
    return cleaned


def _parts_of(output: Any) -> tuple[list[Any], Data]:
    """The messages in an output, and the rest of it."""
    if isinstance(output, str | int | float):
        return [{"role": "assistant", "content": json_text(output)}], {}
    if (fields := fields_of(output)) is not None:
        said = fields.pop("messages", None)
        messages, rest = _parts_of(said)
        return messages, {str(name): value for name, value in fields.items()} | rest
    items = [] if output is None else list(output) if isinstance(output, list | tuple) else [output]
    return (items, {}) if any(map(is_message, items)) or not items else ([], {"output": output})


def _is_input(name: str, value: Any, inputs: Mapping[str, Any]) -> bool:
    return name in inputs and (value is inputs[name] or json_text(value) == json_text(inputs[name]))


def _new_messages(output: list[Any], given: list[BaseMessage]) -> list[Any]:
    """Without the conversation that was given, be it known by its ids or only by its texts."""
    ids = [m.get("id") if isinstance(m, Mapping) else getattr(m, "id", None) for m in output]
    known = {message.id for message in given}
    if given[-1].id in ids:  # An agent with a memory returns earlier messages too.
        return output[ids.index(given[-1].id) + 1 :]
    if known.intersection(ids):
        return [message for message, its in zip(output, ids, strict=True) if its not in known]
    turns, so_far = [gist for gist in map(_gist, given) if gist[0] != "system"], []
    for end, gist in enumerate(map(_gist, output), 1):
        so_far += [gist] * (gist[0] != "system")
        if so_far == turns:
            return output[end:]
    return output


def _gist(message: Any) -> tuple[str, str]:
    with suppress(ValueError):
        first = as_messages(text_or_messages([message]))[0]
        return first["role"], first["content"]
    return "", ""


def _whole_run(messages: list[Message], seen: list[SeenCall], is_structured: bool) -> list[Message]:
    """The messages with the calls that they lack: a worker's, and those that were trimmed away."""
    missing, listed = [call for call in seen if call.ran or call.ended is not None], {}
    calls = [call for message in messages for call in message.get("tool_calls", ())]
    results = {message.get("tool_call_id"): message["content"] for message in messages}
    # Middleware may run a call twice, or change its arguments or its result.
    matches: list[Callable[[SeenCall, ToolCall], bool]] = [
        lambda ran, call: (ran.args, ran.result) == (call["args"], results.get(call["id"])),
        lambda ran, call: ran.args == call["args"],
        lambda ran, call: ran.result == results.get(call["id"]),
        lambda ran, call: True,
    ]
    for is_it, call in product(matches, calls):
        same = (each for each in missing if each.name == call["name"] and is_it(each, call))
        if call["id"] not in listed and (found := next(same, None)):
            listed[call["id"]] = found
            missing = [each for each in missing if each is not found]
            if found.ran and isinstance(found.args, dict) and isinstance(call["args"], dict):
                # Any other argument is one that LangGraph injects, such as the state.
                given = (n for n, v in found.args.items() if n in call["args"] or _is_simple(v))
                call["args"] = plain_json({name: found.args[name] for name in given})
    if is_structured and len(messages) > 1 and len(messages[-2].get("tool_calls", ())) == 1:
        last = listed.get(calls[-1]["id"])
        if not (last and last.ran):  # LangChain has a model fill a schema by calling it as a tool.
            said: Message = {"role": "assistant", "content": messages[-2]["content"]}
            messages = messages[:-2] + [said] * bool(said["content"].strip())
    if not missing:
        return messages
    whole: list[Any] = []
    for place, message in enumerate(messages, 1):
        answered = listed.get(message.get("tool_call_id", ""))
        made = [listed[c["id"]].began for c in message.get("tool_calls", ()) if c["id"] in listed]
        is_the_answer = place == len(messages) and not (answered or made)
        until = (answered.ended or 0) if answered else min(made, default=0)
        while missing and (is_the_answer or missing[0].began < until):
            whole += _as_messages(missing.pop(0))
        whole.append(message)
    whole += (message for call in missing for message in _as_messages(call))
    return as_messages(text_or_messages(whole))


def _is_simple(value: Any) -> bool:
    return isinstance(value, str | int | float)


def _as_messages(call: SeenCall) -> list[Data]:
    made = {"name": call.name, "args": call.args, "id": f"seen_{call.began}"}
    result = {"role": "tool", "content": call.result, "tool_call_id": made["id"]}
    asked = {"role": "assistant", "content": "", "tool_calls": [made]}
    return [asked] if call.ended is None else [asked, result | {"is_error": call.failed}]


def ask_agent(agent: Agent, request: Request[T], budget: CallBudget) -> Steps[T]:
    """Send a request to an agent in place of a model, and again if its answer cannot be used."""
    prompt = request.prompt
    for _ in range(request.tries):
        reply = Reply("")
        try:
            reply = _reply_in((yield from _answer_to(prompt, agent, budget)))
            return read(request, reply)
        except BrokenReplyError as fault:
            failure = failure_of(fault, reply)
            prompt = request.prompt + SECOND_TRY.format(fault=fault)
    raise CallFailedError(failure)


def _answer_to(prompt: str, agent: Agent, budget: CallBudget) -> Steps[Response]:
    given: list[BaseMessage] = [HumanMessage(prompt, id=uuid4().hex)]
    observer, output = Observer(run_limit.get()), None
    observer.leave_out(given)
    try:
        observer.check()
        output = yield observed(agent, {"messages": list(given)}, observer)
        return answer_in(output, given, {}, observer)
    except (SetupError, GraphBubbleUp):
        raise
    except NoAnswerError as reason:
        raise BrokenReplyError(f"was missing: the agent {reason}") from None
    except CallLimitError as reason:
        raise CallFailedError(f"The agent {reason}.") from None
    except Exception as error:
        raise CallFailedError(f"The agent raised {describe(error)}") from error
    finally:
        # After an interrupt, only its messages tell of the calls that it made before.
        new = messages_in(_new_messages(messages_in(output), given))
        replies = (each for each in new if isinstance(each, AIMessage) and each.usage_metadata)
        counts = (observer.usage, sum(map(usage_of, replies), Usage()))
        budget.usage += max(counts, key=lambda used: used.input_tokens + used.output_tokens)


def _reply_in(response: Response) -> Reply:
    """The structured response, or else the last message, which may be a tool's direct result."""
    if (structured := state_of(response).get(_STRUCTURED)) is not None:
        text = json_text(structured)
    elif not (messages := as_messages(response)):
        raise BrokenReplyError("was missing")
    elif "tool_calls" in messages[-1]:
        raise BrokenReplyError("was a tool call, not an answer")
    elif "status" in messages[-1]:
        raise BrokenReplyError(f"was an error: {messages[-1]['content'].rstrip('.')}")
    else:
        text = messages[-1]["content"]
    stopped = {"finish_reason": truncation_of(response)}
    return reply_of(AIMessage(text, response_metadata=stopped))
