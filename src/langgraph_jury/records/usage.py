"""What model calls used."""

from pydantic import (
    BaseModel,
    Field,
)


class Usage(BaseModel):
    """The model calls that were made. An answer from a cache costs nothing."""

    calls: int = 0
    input_tokens: int = 0
    cached_tokens: int = Field(0, description="The part of input_tokens from a prefix cache.")
    output_tokens: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(**{name: count + getattr(other, name) for name, count in self})
