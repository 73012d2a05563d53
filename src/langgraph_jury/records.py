"""The records that pass between graphs, files and reports."""

import hashlib
import json
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, TypeVar, cast

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    ValidationError,
    model_validator,
)
from typing_extensions import TypedDict

from langgraph_jury.errors import InputError

Label = Literal["a", "b", "tie"]
Order = Literal["ab", "ba"]
Status = Literal["ok", "partial", "failed"]

Row = dict[str, Any]
"""A judged pair as plain JSON data: the fields of `Pair` and of `Verdict`, side by side."""


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("it is empty; give some text")
    return text


NonBlank = Annotated[str, AfterValidator(_not_blank)]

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


def _text_or_messages(value: Any) -> str | list[Message]:
    if isinstance(value, str):
        return value
    if isinstance(value, Mapping) or hasattr(value, "content"):
        value = [value]
    if not isinstance(value, list | tuple) or not value:
        raise ValueError("give text, or a list of one or more messages")
    return [_plain_message(message) for message in value]


def _response(value: Any) -> str | list[Message]:
    response = _text_or_messages(value)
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


def fingerprint(value: Any) -> str:
    """A short, stable hash of JSON data. Stored ids and cache keys depend on it."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


class PairTexts(BaseModel):
    """What a judge reads."""

    question: Annotated[str | list[Message], BeforeValidator(_text_or_messages)] = Field(
        description="The question, or the shared conversation as messages."
    )
    response_a: Annotated[str | list[Message], BeforeValidator(_response)] = Field(
        description="The first response (the baseline): text, or messages that carry on."
    )
    response_b: Annotated[str | list[Message], BeforeValidator(_response)] = Field(
        description="The second response (the candidate): text, or messages that carry on."
    )
    reference: str | None = Field(None, description="A correct answer, if there is one.")

    def texts(self) -> dict[str, Any]:
        """These four fields as plain data: the input of a judge."""
        return self.model_dump(include=set(PairTexts.model_fields))


class Pair(PairTexts):
    """A question and two responses, with what a file knows about them."""

    id: str = Field("", coerce_numbers_to_str=True, description="Default: a hash of the content.")
    category: str | None = None
    turn: int | None = None
    model_a: str | None = None
    model_b: str | None = None
    label: Label | list[Label] | None = Field(None, description="A person's vote, or several.")

    @model_validator(mode="after")
    def _default_id(self) -> Self:
        if not self.id:
            self.id = fingerprint([self.texts(), self.model_a, self.model_b])[:16]
        return self


class Usage(BaseModel):
    """The model calls that were made. An answer from a cache costs nothing."""

    calls: int = 0
    input_tokens: int = 0
    cached_tokens: int = Field(0, description="The part of input_tokens from a prefix cache.")
    output_tokens: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(**{name: count + getattr(other, name) for name, count in self})


class Review(BaseModel):
    """One reading of a pair, in one order. A and B always mean the caller's."""

    criterion: str = Field(description="The criterion's or the reviewer's unique name.")
    parent: str | None = Field(None, description="The criterion that this one is a part of.")
    weight: float = 1.0
    layer: int = 1
    sample: int = 1
    order: Order
    choice: Label | None = None
    score_a: int | float | None = None
    score_b: int | float | None = None
    reason: str | None = None
    error: str | None = None


class Verdict(BaseModel):
    """Which response is better, by how much and why."""

    winner: Label | None = Field(description="Null exactly when the status is failed.")
    status: Status = Field(description="Partial when some reviews failed.")
    margin: float | None = Field(description="From -1 to 1, positive for A.")
    consistent: bool | None = Field(description="Whether each order alone gave the same outcome.")
    reviews: list[Review] = []
    explanation: str = ""
    error: str | None = Field(None, description="The cause, when something failed.")
    usage: Usage = Usage()

    @model_validator(mode="after")
    def _no_winner_exactly_when_failed(self) -> Self:
        if (self.winner is None) != (self.status == "failed"):
            raise ValueError("winner is null exactly when status is 'failed'")
        return self


MOST_CONCEPTS = 60
LONGEST_CONCEPT = 80


def _clean_concepts(value: Any) -> list[str]:
    if not isinstance(value, list | tuple) or not all(isinstance(each, str) for each in value):
        raise ValueError('give a list of words or phrases, such as ["dog", "ice cream"]')
    unique: dict[str, str] = {}
    for concept in filter(None, (" ".join(each.split()) for each in value)):
        if len(concept) > LONGEST_CONCEPT:
            raise ValueError(
                f"{concept[:20]!r}... is over {LONGEST_CONCEPT} characters; shorten it"
            )
        unique.setdefault(concept.casefold(), concept)
    if not unique:
        raise ValueError("the list is empty; give at least one word")
    if len(unique) > MOST_CONCEPTS:
        raise ValueError(
            f"{len(unique)} concepts are over the limit of {MOST_CONCEPTS}; write several texts"
        )
    return list(unique.values())


class WritingInput(BaseModel):
    concepts: Annotated[list[str], BeforeValidator(_clean_concepts)] = Field(
        description="The words or phrases that the text must use. Duplicates count once."
    )
    instruction: str | None = Field(None, description="Anything else: a tone, a setting.")


Record = TypeVar("Record", bound=BaseModel)


def validated(record: type[Record], data: Any, where: str = "The input") -> Record:
    """Build a record, or raise an `InputError` that names `where` and each wrong field."""
    try:
        return record.model_validate(data)
    except ValidationError as error:
        faults: dict[str, str] = {}
        for fault in error.errors():
            field = f"field '{fault['loc'][0]}'" if fault["loc"] else "as a whole"
            cause = fault["msg"].removeprefix("Value error, ")
            faults.setdefault(field, "missing; add it" if fault["type"] == "missing" else cause)
        listed = "; ".join(f"{field}: {cause}" for field, cause in faults.items())
        raise InputError(f"{where}, {listed}.") from None
