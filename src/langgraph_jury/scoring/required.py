"""Required criteria on a pair: a response that fails one cannot beat a response that meets it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from statistics import fmean

from langgraph_jury.records import Review
from langgraph_jury.scoring.tally import Outcome, Tally, by_criterion, has_probabilities

MEETS = 0.5
"""The lowest score, from 0 to 1, that meets a criterion: the middle of the scale."""


def reaches(score: float, threshold: float) -> bool:
    """Allows for rounding, so that a mean of exactly the threshold reaches it."""
    return score >= threshold - 1e-12


def unreviewed_error(name: str) -> str:
    return f"The required criterion {name!r} could not be reviewed."


@dataclass(frozen=True)
class Requirements:
    """The names of the required criteria that each side fails, and of those with no review."""

    failed_by_a: list[str]
    failed_by_b: list[str]
    unreviewed: list[str]

    @classmethod
    def of(cls, names: Collection[str], reviews: Sequence[Review], scale: int) -> "Requirements":
        groups = {name: group for (name, _), group in by_criterion(reviews).items()}
        a, b = (
            [n for n in names if n in groups and not reaches(_score(groups[n], side, scale), MEETS)]
            for side in "ab"
        )
        return cls(a, b, [name for name in names if name not in groups])

    def applied_to(self, outcome: Outcome, reviews: Sequence[Review], tally: Tally) -> Outcome:
        """The outcome, overruled if its winner fails a criterion that the other side meets."""
        only_a = set(self.failed_by_a) - set(self.failed_by_b)
        only_b = set(self.failed_by_b) - set(self.failed_by_a)
        if only_a and only_b:
            return Outcome("tie", 0.0, True)
        if not (only_a or only_b) or outcome.winner == ("b" if only_a else "a"):
            return outcome
        deciding = tally.outcome([r for r in reviews if r.criterion in only_a | only_b])
        assert deciding
        return Outcome("b" if only_a else "a", deciding.margin, deciding.consistent)


def _score(reviews: Sequence[Review], side: str, scale: int) -> float:
    """One side's score on one criterion, from 0 to 1. Both orders count the same."""
    if has_probabilities(reviews[0]):
        # Each order showed only its first response, and that side's score is the chance of a Yes.
        return fmean(getattr(r, f"score_{side}") for r in reviews if r.order[0] == side)
    mean = fmean(
        fmean(getattr(review, f"score_{side}") for review in reviews if review.order == order)
        for order in ("ab", "ba")
    )
    return mean if reviews[0].kind == "function" else (mean - 1) / (scale - 1)
