"""How much of the user's input a run covers."""

from collections.abc import Iterable
from typing import TypeVar

from pydantic import BaseModel, Field

T = TypeVar("T")


class Coverage(BaseModel):
    """What was left out before judging. The counts are of the whole input; None is unknown."""

    pairs: int | None = Field(None, ge=0, description="The pairs, before a limit or a sample.")
    questions: int | None = Field(None, ge=0, description="The questions, answered or not.")
    all_questions: int | None = Field(None, ge=0, description="If `compare` asked only some.")
    unanswered: int = Field(0, ge=0, description="The questions that some system did not answer.")
    unanswered_by: dict[str, int] = Field({}, description="The same, for each system.")
    limit: int | None = Field(None, ge=1, description="Only the first so many pairs were taken.")
    sample: int | None = Field(None, ge=1, description="So many questions were drawn at random.")
    max_pairs: int | None = Field(None, ge=1, description="The budget of pairs, if there was one.")
    ordered: bool = Field(True, description="False if only their names made a system A or B.")


class CoveredList(list[T]):
    """A list of pairs or rows that carries its coverage from `read_pairs` to `summarize`."""

    def __init__(self, items: Iterable[T] = (), coverage: Coverage | None = None) -> None:
        super().__init__(items)
        self.coverage = coverage or Coverage()


def coverage_of(items: object) -> Coverage:
    """A plain list counts as the whole input."""
    return getattr(items, "coverage", None) or Coverage()
