"""The input of `create_bsm`, a task or a conversation, and its reply to a conversation."""

from collections.abc import Mapping
from typing import Annotated, Any
from uuid import uuid4

from langchain_core.messages import AIMessage
from pydantic import BaseModel, BeforeValidator, Field, model_validator

from langgraph_jury.models.prices import USAGE_KEY
from langgraph_jury.records import NonBlank
from langgraph_jury.records.messages import Message, as_messages, readable_text, text_or_messages


def _conversation(value: Any) -> list[Message]:
    messages = as_messages(text_or_messages(value), "user")
    asked = [message["content"] for message in messages if message["role"] == "user"]
    if not asked or not asked[-1].strip():
        raise ValueError("there is nothing to answer; end it with some text from the user")
    return messages


class TaskInput(BaseModel):
    task: NonBlank | None = Field(None, description="What to do, in words.")
    messages: Annotated[Any, BeforeValidator(_conversation)] = Field(
        None, description="Without a task: a conversation, whose last request is answered."
    )

    @model_validator(mode="before")
    @classmethod
    def _task_else_messages(cls, given: Any) -> Any:
        """A parent graph may have both. With a task, its messages are not even checked."""
        if not isinstance(given, Mapping):
            return given
        task, messages = given.get("task"), given.get("messages")
        if messages and not task:
            return {"messages": messages}
        if task is None:
            raise ValueError("it has no task; give `task` or `messages`")
        return {"task": task}


def split_conversation(messages: list[Message]) -> tuple[str, str]:
    """The text to show before the user's last message, and that message."""
    request = [message for message in messages if message["role"] == "user"][-1]
    others = messages[:-1] if request is messages[-1] else messages
    if not others:
        return "", request["content"]
    history = readable_text(others)
    return f"The conversation so far:\n\n{history}\n\nAnswer this message:\n\n", request["content"]


def reply_message(output: Mapping[str, Any]) -> AIMessage:
    """The answer as a message. Its text includes any error, since a chat shows no status."""
    answer, error, usage = output["answer"], output["error"], output["usage"]
    if answer is None:
        answer = f"The task failed. {error}"
    elif error:
        answer += f"\n\nWarning: {error}"
    return AIMessage(
        answer,
        id=uuid4().hex,
        response_metadata={"status": output["status"], USAGE_KEY: usage.model_dump()},
        usage_metadata={
            "input_tokens": usage.input_tokens,
            "output_tokens": usage.output_tokens,
            "total_tokens": usage.input_tokens + usage.output_tokens,
        },
    )
