"""What a system gave for one question."""

from typing import Self

from pydantic import BaseModel, Field, model_validator

from langgraph_jury.records.messages import Message
from langgraph_jury.records.usage import Usage


class Answer(BaseModel):
    """A response or an error, and what it took."""

    response: str | list[Message] | None = Field(None, description="Text, or a whole trajectory.")
    error: str | None = None
    seconds: float = Field(ge=0, allow_inf_nan=False)
    usage: Usage = Usage()

    @model_validator(mode="after")
    def _response_or_error(self) -> Self:
        if (self.response is None) == (self.error is None):
            raise ValueError("an answer has either a response or an error")
        return self

    @property
    def tool_calls(self) -> int:
        messages = self.response if isinstance(self.response, list) else []
        return sum(len(message.get("tool_calls", ())) for message in messages)
