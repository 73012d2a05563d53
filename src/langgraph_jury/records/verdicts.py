"""What a judge returns: a verdict and its reviews."""

from typing import Any, Literal, Self

from pydantic import BaseModel, Field, model_validator

from langgraph_jury.records.pairs import Label
from langgraph_jury.records.usage import Usage

Order = Literal["ab", "ba"]
Status = Literal["ok", "partial", "failed"]

Row = dict[str, Any]
"""A judged pair as plain JSON data: the fields of `Pair` and of `Verdict`, side by side."""


def is_none(value: Any) -> bool:
    return value is None


class Review(BaseModel):
    """One review of a pair, in one order. A and B mean the caller's, whichever was shown first."""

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
    original_reason: str | None = Field(
        None, exclude_if=is_none, description="As the model wrote it, if `reason` swaps A and B."
    )
    kind: Literal["vote", "function"] | None = Field(
        None,
        exclude_if=is_none,
        description='"vote": only the choice counts. "function": code gave scores from 0 to 1.',
    )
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
