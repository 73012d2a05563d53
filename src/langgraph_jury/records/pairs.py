"""A question and two responses."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    Field,
    model_validator,
)

from langgraph_jury.records.hashing import fingerprint
from langgraph_jury.records.messages import Message, checked_response, text_or_messages

Label = Literal["a", "b", "tie"]


class PairTexts(BaseModel):
    """What a judge reads."""

    question: Annotated[str | list[Message], BeforeValidator(text_or_messages)] = Field(
        description="The question, or the shared conversation as messages."
    )
    response_a: Annotated[str | list[Message], BeforeValidator(checked_response)] = Field(
        description="The first response (the baseline): text, or messages that carry on."
    )
    response_b: Annotated[str | list[Message], BeforeValidator(checked_response)] = Field(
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
