"""The arithmetic that turns reviews into an outcome, for judges and reports alike."""

import math
import sys
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

from langgraph_jury.records import Label, Review
from langgraph_jury.records.results import GradeReview

_ROUNDING = 1e-12


@dataclass(frozen=True)
class Outcome:
    winner: Label
    margin: float
    consistent: bool


def by_criterion(reviews: Iterable[Review]) -> dict[tuple[str, int], list[Review]]:
    """The reviews that count, by criterion and layer: those with a success in both orders."""
    groups = defaultdict(list)
    for review in reviews:
        if review.choice is not None:
            groups[review.criterion, review.layer].append(review)
    return {key: group for key, group in groups.items() if len({r.order for r in group}) == 2}


def counted(reviews: Iterable[Review]) -> list[Review]:
    return [review for group in by_criterion(reviews).values() for review in group]


def last_layer(reviews: Sequence[Review]) -> list[Review]:
    last = max((review.layer for review in reviews), default=0)
    return [review for review in reviews if review.layer == last]


def has_probabilities(review: Review) -> bool:
    """Whether it was made in `fast` mode. Whole scores start at 1, so they never add up to 1."""
    total = (review.score_a or 0) + (review.score_b or 0)
    return review.kind is None and math.isclose(total, 1, abs_tol=1e-3)


def failures_of(reviews: Sequence[Review | GradeReview]) -> list[str]:
    """Sentences on how many reviews failed, and why."""
    causes = [review.error for review in reviews if review.error]
    if not causes:
        return []
    return [f"{len(causes)} of {len(reviews)} reviews failed.", *list(dict.fromkeys(causes))[:3]]


def weighted_mean(weighted: Sequence[tuple[float, float]]) -> float:
    """The mean of (weight, value) pairs."""
    return math.fsum(w * value for w, value in weighted) / math.fsum(w for w, _ in weighted)


def side_of(margin: float, tie_band: float = 0.0) -> Label:
    if abs(margin) <= tie_band + _ROUNDING:
        return "tie"
    return "a" if margin > 0 else "b"


def favoured(reviews: Iterable[Review]) -> Label | None:
    """The side that these reviews favour, on any scale. None when none of them counts."""
    outcome = Tally().outcome(list(reviews))
    return outcome.winner if outcome else None


def _sign(number: float) -> int:
    return (number > _ROUNDING) - (number < -_ROUNDING)


@dataclass(frozen=True)
class Tally:
    scale: int = 2
    """The top score. It changes the size of a margin, and not its sign."""
    tie_band: float = 0.0
    vote: bool = False
    """Count who prefers which response, instead of averaging by how much."""
    orders_must_agree: bool = False
    last_layer_only: bool = False

    def outcome(self, reviews: Sequence[Review]) -> Outcome | None:
        """None when no criterion was reviewed in both orders."""
        reviews = last_layer(counted(reviews)) if self.last_layer_only else counted(reviews)
        if not reviews:
            return None
        margin = self.margin(reviews)
        ab, ba = (self._one_order([r for r in reviews if r.order == o]) for o in ("ab", "ba"))
        if self.orders_must_agree:
            return Outcome(ab if ab == ba else "tie", margin, ab == ba)
        return Outcome(side_of(margin, self.tie_band), margin, ab == ba)

    def _one_order(self, reviews: Sequence[Review]) -> Label:
        if self.orders_must_agree and reviews[0].score_a is None:
            # The paper takes the most common verdict, which can be "tie".
            votes = Counter(review.choice for review in reviews)
            if votes["tie"] >= max(votes["a"], votes["b"]):
                return "tie"
        return side_of(self.margin(reviews), self.tie_band)

    def margin(self, reviews: Sequence[Review]) -> float:
        """From -1 to 1, positive for A. Both orders count the same, however many samples failed."""
        groups: dict[tuple[str, int], dict[str, list[Review]]] = defaultdict(
            lambda: defaultdict(list)
        )
        for review in reviews:
            groups[review.criterion, review.layer][review.order].append(review)
        log_odds, shares = [], []
        for orders in groups.values():
            means = [math.fsum(map(self._preference, each)) / len(each) for each in orders.values()]
            mean = math.fsum(means) / len(means)
            first = next(iter(orders.values()))[0]
            if not has_probabilities(first):
                shares.append((first.weight, mean))
            elif self.vote:
                shares.append((first.weight, _sign(mean)))
            else:
                log_odds.append((first.weight, mean))
        if log_odds:
            # Unbounded log-odds would swamp a function's score, so they become a margin first.
            pooled = math.tanh(weighted_mean(log_odds) / 2)
            if not shares:
                return pooled
            shares.append((math.fsum(weight for weight, _ in log_odds), pooled))
        return weighted_mean(shares)

    def _preference(self, review: Review) -> float:
        """How far one review prefers A: log-odds, a share of the scale, or a vote."""
        if review.score_a is None or review.score_b is None or review.kind == "vote":
            return (review.choice == "a") - (review.choice == "b")
        if has_probabilities(review):
            a, b = (math.log(max(p, sys.float_info.min)) for p in (review.score_a, review.score_b))
            return a - b
        span = 1 if review.kind else self.scale - 1
        return (review.score_a - review.score_b) / span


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
