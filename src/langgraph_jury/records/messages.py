"""Conversations, as LangChain and the providers write them, in one plain shape."""

from collections.abc import Mapping
from typing import Any, Literal, cast

from typing_extensions import TypedDict

_ROLES = {"human": "user", "ai": "assistant", "gpt": "assistant", "developer": "system"}


class Message(TypedDict):
    """One message of a conversation."""

    role: Literal["system", "user", "assistant", "tool"]
    content: str


def _plain_message(message: Any) -> Message:
    """Take a message as LangChain, OpenAI or ShareGPT write it."""
    if isinstance(message, Mapping):
        role = message.get("role") or message.get("type") or message.get("from")
        content = message.get("content", message.get("value"))
    elif isinstance(message, list | tuple) and len(message) == 2:
        role, content = message
    else:
        role = getattr(message, "role", None) or getattr(message, "type", None)
        content = getattr(message, "content", None)
    if isinstance(content, list):
        content = "".join(_block_text(block) for block in content)
    role = _ROLES.get(str(role).lower(), str(role).lower())
    if role not in ("system", "user", "assistant", "tool") or not isinstance(content, str):
        raise ValueError("a message needs a role (system, user, assistant or tool) and text")
    return cast(Message, {"role": role, "content": content})


def _block_text(block: Any) -> str:
    kind = block.get("type", "text") if isinstance(block, Mapping) else "text"
    if kind in ("reasoning", "thinking", "tool_use", "tool_call"):
        return ""
    if kind != "text":
        raise ValueError(f"only text can be judged, and a message holds a block of type {kind}")
    return str(block.get("text", "") if isinstance(block, Mapping) else block)


def text_or_messages(value: Any) -> str | list[Message]:
    if isinstance(value, str):
        return value
    if isinstance(value, Mapping) or hasattr(value, "content"):
        value = [value]
    if not isinstance(value, list | tuple) or not value:
        raise ValueError("give text, or a list of one or more messages")
    return [_plain_message(message) for message in value]


def checked_response(value: Any) -> str | list[Message]:
    response = text_or_messages(value)
    if isinstance(response, list) and all(m["role"] != "assistant" for m in response):
        raise ValueError("these messages hold no assistant message to judge")
    return response


def as_messages(
    value: str | list[Message], role: Literal["user", "assistant"] = "assistant"
) -> list[Message]:
    """Messages as they are; text as one message in `role`."""
    return [{"role": role, "content": value}] if isinstance(value, str) else value


def judged_text(response: str | list[Message]) -> str:
    """The text under judgement: a response's last assistant message."""
    return [m["content"] for m in as_messages(response) if m["role"] == "assistant"][-1]
