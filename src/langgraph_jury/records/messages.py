"""A response in one plain shape, be it a text or an agent's whole run, and what of it is judged."""

import dataclasses
import json
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any, Literal, NamedTuple, NotRequired, cast

from pydantic import BaseModel
from typing_extensions import TypedDict

from langgraph_jury.records.json_data import json_text, plain_json
from langgraph_jury.records.message_formats import is_message, read_messages, without_thinking


class ToolCall(TypedDict):
    """One call of a tool. `args` is text where the agent wrote no valid JSON object."""

    name: str
    args: dict[str, Any] | str
    id: str


class Message(TypedDict):
    """One message of a conversation. A tool's result is a message with the role "tool"."""

    role: Literal["system", "user", "assistant", "tool"]
    content: str
    tool_calls: NotRequired[list[ToolCall]]
    tool_call_id: NotRequired[str]
    status: NotRequired[Literal["error"]]


Ending = Literal["script", "done", "gave_up", "max_turns"]
ENDINGS: dict[Ending, str] = {
    "script": "The script ran out",
    "done": "The user was done",
    "gave_up": "The user gave up",
    "max_turns": "The limit of turns was reached",
}


class Output(TypedDict):
    """A response that is more than its messages."""

    messages: list[Message]
    state: NotRequired[dict[str, Any]]
    """The rest of what the system returned, such as a structured response or passages."""
    truncated: NotRequired[str]
    """The model's reason for stopping early, such as "length"."""
    ended: NotRequired[Ending]
    """Only where `messages` is a whole conversation, the user's first message included."""
    environment: NotRequired[Any]
    """What `setup` found when the attempt was over."""


Content = str | list[Message]
Response = Content | Output

ANSWER_KEYS = ("answer", "output", "response", "text", "content", "generation", "result")


def text_or_messages(value: Any) -> str | list[Message]:
    """Text as it is; one message or a list of them, in any known format, as plain messages."""
    if isinstance(value, str):
        return value
    if isinstance(value, Mapping) or hasattr(value, "content"):
        value = [value]
    if not isinstance(value, list | tuple) or not (messages := read_messages(value)):
        raise ValueError("give text, or a list of one or more messages")
    return cast(list[Message], messages)


def checked_response(value: Any) -> Response:
    """Text, messages, or a graph's output, whose keys beside `messages` are its state."""
    if (fields := fields_of(value)) is None:
        response: Response = text_or_messages(value)
    else:
        messages = text_or_messages(said) if (said := fields.pop("messages", None)) else []
        ours = {"state", "truncated", *(["environment"] if messages else [])}
        ours |= {"ended"} if fields.get("ended") in list(ENDINGS) else set()
        is_stored = isinstance(fields.get("state", {}), dict) and fields.keys() <= ours
        response = response_of(messages, **fields) if is_stored else response_of(messages, fields)
    if not state_of(response) and all(m["role"] != "assistant" for m in as_messages(response)):
        raise ValueError("these messages hold no assistant message to judge")
    return response


_MESSAGE_KEYS = {"content", "value", "parts", "tool_calls", "function_call", "kwargs", "data"}


def fields_of(value: Any) -> dict[str, Any] | None:
    """The fields of a dict, a pydantic object or a dataclass, unless it is a message."""
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if not isinstance(value, Mapping | BaseModel):
        return None
    fields = dict(value)
    is_one = is_message(value) and (_MESSAGE_KEYS & fields.keys() or "call_id" in fields)
    return None if is_one or {"role", "content"} <= fields.keys() else fields


def response_of(
    said: Content,
    state: Mapping[str, Any] | None = None,
    truncated: str | None = None,
    ended: Ending | None = None,
    environment: Any = None,
) -> Response:
    """The simplest shape that holds all of these."""
    output: Output = {"messages": as_messages(said)}
    if kept := {k: value for k, value in (state or {}).items() if value not in (None, [], {})}:
        output["state"] = plain_json(_as_data(kept))
    if truncated:
        output["truncated"] = str(truncated)
    if ended:
        output["ended"] = ended
    if environment is not None:
        output["environment"] = plain_json(_as_data(environment))
    return output if len(output) > 1 else said


def _as_data(value: Any, depth: int = 30) -> Any:
    """Without the random ids of documents and messages, which would make all responses differ."""
    if hasattr(value, "page_content"):
        value = {"page_content": value.page_content, "metadata": value.metadata}
    elif (fields := fields_of(value)) is not None:
        value = fields
    elif isinstance(value, Mapping | BaseModel):
        with suppress(ValueError):
            return read_messages([value])[0]
    if isinstance(value, Mapping) and depth:
        return {str(name): _as_data(part, depth - 1) for name, part in value.items()}
    if isinstance(value, list | tuple | set | frozenset) and depth:
        items = sorted(value, key=str) if isinstance(value, set | frozenset) else value
        return [_as_data(item, depth - 1) for item in items]
    return value


def as_messages(value: Response, role: Literal["user", "assistant"] = "assistant") -> list[Message]:
    """A response's messages. Text is one message in `role`."""
    if isinstance(value, str):
        return [{"role": role, "content": value}]
    return value if isinstance(value, list) else value["messages"]


def state_of(response: Response) -> dict[str, Any]:
    return response.get("state", {}) if isinstance(response, dict) else {}


def truncation_of(response: Response) -> str | None:
    return response.get("truncated") if isinstance(response, dict) else None


def extras_of(response: Response) -> dict[str, Any]:
    """All but the messages, as keywords for `response_of`."""
    return (
        {k: v for k, v in response.items() if k != "messages"} if isinstance(response, dict) else {}
    )


def ending_of(response: Response) -> Ending | None:
    return response.get("ended") if isinstance(response, dict) else None


def with_messages(response: Response, said: Content, **changes: Any) -> Response:
    return response_of(said, **extras_of(response) | changes)


def plain(messages: list[Message], role: str = "assistant") -> Content:
    """A lone message as its text."""
    alone = len(messages) == 1 and messages[0]["role"] == role and "tool_calls" not in messages[0]
    return messages[0]["content"] if alone else messages


def after_question(question: Content, output: Response, *, reworded: bool = False) -> Response:
    """The response in a chat graph's output, which repeats the conversation that it was given.

    If the graph may have `reworded` or trimmed that, the response follows the last user message.
    """
    if ending_of(output):
        return output
    asked = [m for m in as_messages(question, "user") if m["role"] != "system"]
    said = [m for m in as_messages(output) if m["role"] != "system"]
    if asked and said[: len(asked)] == asked:
        return with_messages(output, plain(said[len(asked) :]))
    users = [place for place, message in enumerate(said, 1) if message["role"] == "user"]
    return with_messages(output, plain(said[users[-1] :])) if users and reworded else output


def without_fields(response: Response, names: Collection[str]) -> Response:
    """Without these keys at any depth of its output, its tools' arguments and JSON results."""

    def kept(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: kept(part) for name, part in value.items() if name not in names}
        return list(map(kept, value)) if isinstance(value, list) else value

    def cleaned(message: Message) -> Message:
        if calls := message.get("tool_calls"):
            return {**message, "tool_calls": [{**c, "args": kept(c["args"])} for c in calls]}
        with suppress(ValueError, RecursionError):
            if message["role"] == "tool" and kept(data := json.loads(message["content"])) != data:
                return {**message, "content": json_text(kept(data))}
        return message

    if isinstance(response, str) or not names:
        return response
    said = plain(list(map(cleaned, as_messages(response))))
    return response_of(said or "", **{key: kept(part) for key, part in extras_of(response).items()})


def calls_tools(value: Response) -> bool:
    return any("tool_calls" in message for message in as_messages(value))


def judged_messages(response: Response) -> list[Message]:
    """A response as a judge reads it: without the assistant's `<think>` text."""
    return [
        {**m, "content": without_thinking(m["content"])} if m["role"] == "assistant" else m
        for m in as_messages(response)
    ]


def holds_thinking(response: Response) -> bool:
    """Whether a response has `<think>` text, which is stored and not judged."""
    return judged_messages(response) != as_messages(response)


class Step(NamedTuple):
    """A message's text, a call or a result. `title` holds nothing that a user or model wrote."""

    kind: Literal["system", "user", "assistant", "tool_use", "tool_result", "output"]
    title: str
    text: str


def call_text(call: Mapping[str, Any]) -> str:
    return f"{call['name']}({json_text(call['args'])})"


def steps_of(messages: list[Message]) -> list[Step]:
    """Messages as numbered steps, in which a result names the step that called for it."""
    steps: list[Step] = []
    numbers: dict[str | None, int] = {}

    def add(kind: Any, what: str, text: str) -> None:
        steps.append(Step(kind, f"Step {len(steps) + 1}, {what}", text))

    for message in messages:
        role, calls = message["role"], message.get("tool_calls", [])
        if role == "tool":
            what = "error" if "status" in message else "result"
            number = numbers.get(message.get("tool_call_id"))
            what = f"{what} of step {number}" if number else f"tool {what}"
            add("tool_result", what, message["content"])
        elif message["content"].strip() or not calls:
            add(role, f"{role} message", message["content"])
        for call in calls:
            broken = " with malformed arguments" if isinstance(call["args"], str) else ""
            add("tool_use", f"tool call{broken}", call_text(call))
            numbers[call["id"]] = len(steps)
    return steps


def output_steps(response: Response) -> list[Step]:
    """What a response holds besides its messages."""
    state = state_of(response)
    steps = [
        Step("output", "Output", f"{name}: {json_text(state[name])}") for name in sorted(state)
    ]
    if reason := truncation_of(response):
        steps.append(Step("output", "It was stopped early, for this reason", reason))
    if (ending := ending_of(response)) and ending != "script":
        steps.append(Step("output", "The conversation ended", f"{ENDINGS[ending]}."))
    if (environment := extras_of(response).get("environment")) is not None:
        steps.append(Step("output", "The environment afterwards", json_text(environment)))
    return steps


def judged_steps(response: Response) -> list[Step]:
    return steps_of(judged_messages(response)) + output_steps(response)


def same_response(a: Any, b: Any) -> bool:
    """Whether a judge would read the same in both. Call ids and key order do not count."""
    return judged_steps(checked_response(a)) == judged_steps(checked_response(b))


def readable_text(value: Response) -> str:
    """A question or response for a person to read: turns by role, or steps if tools are called."""
    if isinstance(value, str):
        return value
    steps = [Step("user", each["role"], each["content"]) for each in as_messages(value)]
    steps = steps_of(as_messages(value)) if calls_tools(value) else steps
    return "\n\n".join(f"[{step.title}]\n{step.text}" for step in steps + output_steps(value))


def whole_turns(messages: list[Message]) -> list[Message]:
    """An assistant's messages in a row as one, since together they are its answer."""
    if calls_tools(messages):
        return messages
    turns: list[Message] = []
    for message in messages:
        if turns and turns[-1]["role"] == message["role"] == "assistant":
            texts = filter(str.strip, (turns.pop()["content"], message["content"]))
            message = {"role": "assistant", "content": "\n\n".join(texts)}
        turns.append(message)
    return turns


def judged_text(response: Response) -> str:
    """The text that is judged: any steps or whole conversation, else the last turn; and state."""
    messages = whole_turns(judged_messages(response))
    if calls_tools(messages) or ending_of(response):
        texts = [step.text for step in steps_of(messages)]
    else:
        texts = [m["content"] for m in messages if m["role"] == "assistant"][-1:]
    state = output_steps(response)[: len(state_of(response))]
    return "\n".join(texts + [step.text for step in state])


def said_text(response: Response) -> str:
    """All that the assistant said. If that is nothing, the answer in its state, or all of that."""
    said = (m["content"] for m in judged_messages(response) if m["role"] == "assistant")
    if (text := "\n\n".join(filter(None, said))) or not (state := state_of(response)):
        return text
    return next((state[k] for k in ANSWER_KEYS if isinstance(state.get(k), str)), json_text(state))


def tool_calls_of(response: Response) -> list[dict[str, Any]]:
    """Each call's `name` and `args`, with its `result` or its `error` if it was answered."""
    calls: dict[str | None, dict[str, Any]] = {}
    for message in as_messages(response):
        for call in message.get("tool_calls", []):
            made = {"name": call["name"], "args": call["args"]}
            calls[call["id"]] = made | {"result": None, "error": None}
        if answered := calls.get(message.get("tool_call_id")):
            answered["error" if "status" in message else "result"] = message["content"]
    return list(calls.values())
