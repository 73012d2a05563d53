"""What a judge or a grader returns: a verdict or a grade, and its reviews."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, model_validator

from langgraph_jury.records.cases import Label
from langgraph_jury.records.usage import Usage

Order = Literal["ab", "ba"]
Status = Literal["ok", "partial", "failed"]

Row = dict[str, Any]
"""A judged pair as plain JSON data: the fields of `Pair` and of `Verdict`, side by side."""

HEAD_REVIEWER = "Overall preference"
"""The criterion of the reviews that the default judge's fitted head gives."""


def is_none(value: Any) -> bool:
    return value is None


_OWN_ANSWER = "What the judge worked out before it read any response. It may be wrong."

REVERSED = "In that reading B was shown first, so its A is your B, and its B is your A."
"""Follows a reason from the order "ba"."""


class Review(BaseModel):
    """One review of a pair, in one order. The choice and the scores are for the caller's sides."""

    criterion: str = Field(description="The criterion's or the reviewer's unique name.")
    parent: str | None = Field(None, description="The criterion that this one is a part of.")
    weight: float = 1.0
    layer: int = 1
    sample: int = 1
    order: Order
    choice: Label | None = None
    score_a: int | float | None = None
    score_b: int | float | None = None
    reason: str | None = Field(None, description="As written: A is the side that was shown first.")
    original_reason: str | None = Field(
        None, exclude_if=is_none, description="As written, in a verdict that is `reworded`."
    )
    kind: Literal["vote", "function", "check"] | None = Field(
        None,
        exclude_if=is_none,
        description='"vote": only the choice counts. "function": code gave scores from 0 to 1. '
        '"check": the model did, against its own answer.',
    )
    alone: Literal[True] | None = Field(
        None, exclude_if=is_none, description="Each response was read alone: both orders are equal."
    )
    error: str | None = None

    def as_written(self, reworded: bool | None) -> tuple[str | None, Order]:
        """The reason, and the sides that it calls A and B."""
        if reworded and not self.original_reason:
            return self.reason, "ab"
        return self.original_reason or self.reason, self.order


def is_read_alone(review: Mapping[str, Any]) -> bool:
    """Whether no response was shown first, as none is to a function."""
    return bool(review.get("alone")) or review.get("kind") == "function"


class MissedRequired(BaseModel):
    """The names of the required criteria that each response misses."""

    a: list[str] = []
    b: list[str] = []


class Uncalibrated(BaseModel):
    """The outcome of the judge's own merge."""

    winner: Label
    margin: float
    cross_fitted: bool = Field(description="Whether the calibration had labels on this question.")


class Stage(BaseModel):
    """What one judge of a cascade made of a pair."""

    name: str = Field(description='Its model\'s spec, or "human".')
    winner: Label | None
    confidence: float | None
    error: str | None
    usage: Usage


class Verdict(BaseModel):
    """Which response is better, by how much and why."""

    winner: Label | None = Field(description="Null exactly when the status is failed.")
    status: Status = Field(description="Partial when some reviews failed.")
    margin: float | None = Field(description="From -1 to 1, positive for A.")
    consistent: bool | None = Field(description="Whether each order alone gave the same outcome.")
    reviews: list[Review] = []
    missed_required: MissedRequired = MissedRequired()
    explanation: str = ""
    own_answer: str | None = Field(None, exclude_if=is_none, description=_OWN_ANSWER)
    error: str | None = Field(None, description="The cause, when something failed.")
    usage: Usage = Usage()
    confidence: float | None = Field(
        None, ge=0, le=1, description="The chance that a person agrees. Null with no calibration."
    )
    decided_by: str | None = Field(None, description='The model\'s spec, or "human".')
    uncalibrated: Uncalibrated | None = Field(
        None, exclude_if=is_none, description="Only where a calibration's merge decided."
    )
    stages: list[Stage] | None = Field(
        None, exclude_if=is_none, description="Only from a cascade: those that the pair reached."
    )

    reworded: Literal[True] | None = Field(
        None, exclude_if=is_none, description="From a release that swapped A and B in reasons."
    )

    @model_validator(mode="after")
    def _no_winner_exactly_when_failed(self) -> Self:
        if (self.winner is None) != (self.status == "failed"):
            raise ValueError("winner is null exactly when status is 'failed'")
        return self


def with_usage_of(earlier: Row, row: Row) -> Row:
    """A row that was judged again, with the usage of both tries: in all, and in each stage."""

    def added(before: Row, now: Row) -> Row:
        return now | {"usage": (Usage(**before["usage"]) + Usage(**now["usage"])).model_dump()}

    if stages := row.get("stages"):
        both = list(map(added, earlier.get("stages") or (), stages))
        row = row | {"stages": both + stages[len(both) :]}
    return added(earlier, row)


class GradeReview(BaseModel):
    """One review of a response, on one criterion."""

    criterion: str
    weight: float = Field(1.0, gt=0)
    required: bool = False
    layer: int | None = Field(None, exclude_if=is_none, description="Only on a panel.")
    score: float | None = Field(None, ge=0, le=1, description="Null when the review failed.")
    met: bool | None = Field(None, description="Whether the response meets the criterion.")
    reason: str | None = None
    kind: Literal["function"] | None = Field(None, exclude_if=is_none)
    error: str | None = None


def last_reviews(reviews: Iterable[GradeReview]) -> list[GradeReview]:
    """Each reviewer's last word. A review that failed does not take back an earlier one."""
    last: dict[str, GradeReview] = {}
    for review in reviews:
        if review.score is not None or review.criterion not in last:
            last[review.criterion] = review
    return list(last.values())


def outcome_of(row: Row) -> str | None:
    """A verdict or a grade in the words of a label. None if it failed."""
    return row["winner"] if "winner" in row else {True: "pass", False: "fail"}.get(row["passed"])


def last_reviews_in(row: Row) -> list[GradeReview]:
    return last_reviews(GradeReview(**each) for each in row["reviews"])


class Grade(BaseModel):
    """How good a response is, whether it passes, and why."""

    score: float | None = Field(ge=0, le=1, description="Null exactly when the status is failed.")
    passed: bool | None = Field(description="Null exactly when the status is failed.")
    status: Status = Field(description="Partial when some reviews failed.")
    reviews: list[GradeReview] = []
    explanation: str = ""
    own_answer: str | None = Field(None, exclude_if=is_none, description=_OWN_ANSWER)
    feedback: str = Field("", description="The objections to address, one on each line.")
    error: str | None = Field(None, description="The cause, when something failed.")
    usage: Usage = Usage()

    def is_vetoed(self) -> bool:
        return any(each.required and each.met is False for each in last_reviews(self.reviews))

    @model_validator(mode="after")
    def _no_score_exactly_when_failed(self) -> Self:
        if not (self.score is None) == (self.passed is None) == (self.status == "failed"):
            raise ValueError("score and passed are null exactly when status is 'failed'")
        return self
