"""Tool calls on the embedded model, in one format for every chat template.

The model writes freely until it opens a call. From there a grammar holds it to the tools' schemas.
"""

import json
import re
from collections.abc import Sequence
from typing import Any
from uuid import uuid4

from langchain_core.messages import AIMessage
from langchain_core.messages.tool import invalid_tool_call, tool_call

from langgraph_jury.errors import InputError
from langgraph_jury.models.local.template import Markup
from langgraph_jury.records.json_data import Data

OPEN, CLOSE = Markup("<tool_call>\n"), Markup("\n</tool_call>")

# Told only how to call a tool, a small model often says that it will call one, and then stops.
_HOW = Markup(
    "\n</tools>\n\nIf no tool is needed, just reply. Otherwise return each call as a JSON object, "
    "with the name and the arguments, inside <tool_call></tool_call> tags:\n"
    f'{OPEN}{{"name": NAME, "arguments": {{...}}}}{CLOSE}'
)


def offered(tools: Sequence[Data], choice: Any) -> list[Data]:
    """The functions that the model may call, given LangChain's or OpenAI's `tool_choice`."""
    functions = [tool["function"] for tool in tools]
    if choice in (None, False, True, "auto", "any", "required", "none"):
        return [] if choice == "none" else functions
    name = choice["function"]["name"] if isinstance(choice, dict) else choice
    if not (named := [each for each in functions if each["name"] == name]):
        raise InputError(f"tool_choice is {name!r}, and no tool has that name. Correct it.")
    return named


def call_schema(functions: Sequence[Data]) -> Data:
    def closed(schema: Data) -> Data:
        return {"type": "object", "additionalProperties": False} | schema

    calls = (
        {"name": {"const": each["name"]}, "arguments": closed(each.get("parameters", {}))}
        for each in functions
    )
    return {"anyOf": [closed({"properties": call, "required": list(call)}) for call in calls]}


def _opening(functions: Sequence[Data]) -> str:
    """A small model may leave the tag out. It then writes the call again, under the grammar."""
    names = "|".join(re.escape(each["name"]) for each in functions)
    return rf'<\|?tool_call\|?>|(?:```\w*\s*)?\{{\s*"name":\s*"(?:{names})"'


def opens_a_call(functions: Sequence[Data], text: str) -> bool:
    """Whether a reply so far has begun a call, after any thinking."""
    said = text.rpartition("</think>")[2]
    return "<think>" not in said and bool(re.search(_opening(functions), said))


def as_plain_turns(messages: Sequence[Data], functions: Sequence[Data]) -> list[Data]:
    """Messages with the roles system, user and assistant only, since templates differ on others."""
    turns: list[Data] = []
    for message in messages:
        role, parts = message["role"], [message["content"] or ""]
        for call in (each["function"] for each in message.get("tool_calls", ())):
            parts += [
                OPEN,
                f'{{"name": "{call["name"]}", "arguments": {call["arguments"]}}}',
                CLOSE,
            ]
        if role == "tool":
            role, parts = (
                "user",
                [Markup("<tool_response>\n"), *parts, Markup("\n</tool_response>")],
            )
            if turns and turns[-1]["role"] == role:
                parts = [*turns.pop()["content"], "\n", *parts]
        turns.append({"role": role, "content": parts})
    if functions:
        has_system = bool(turns) and turns[0]["role"] == "system"
        own = [*turns.pop(0)["content"], "\n\n"] if has_system else []
        listed = "\n".join(json.dumps(each, ensure_ascii=False) for each in functions)
        about = [*own, "You have these tools:\n<tools>\n", listed, _HOW]
        turns.insert(0, {"role": "system", "content": about})
    return [t if t["content"][1:] else t | {"content": t["content"][0]} for t in turns]


def with_call(functions: Sequence[Data], before: str, call: str) -> AIMessage:
    """The message of a reply that opened a call. One that was cut off is an invalid call."""
    said, call_id = re.split(_opening(functions), before)[0].strip(), f"call_{uuid4().hex[:12]}"
    try:
        made = json.loads(call)
    except ValueError:
        broken = invalid_tool_call(args=call, id=call_id, error="The call was cut off.")
        return AIMessage(said, invalid_tool_calls=[broken])
    return AIMessage(
        said, tool_calls=[tool_call(name=made["name"], args=made["arguments"], id=call_id)]
    )
