"""The arithmetic that turns reviews into an outcome. No model is involved."""

import math
import sys
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from langgraph_jury.records import Label, Review

_ROUNDING = 1e-12


class Form(Protocol):
    """How the reviews were answered."""

    @property
    def kind(self) -> str: ...

    @property
    def scale(self) -> int: ...


@dataclass(frozen=True)
class Outcome:
    winner: Label
    margin: float
    consistent: bool


def by_seat(reviews: Sequence[Review]) -> dict[tuple[str, int], list[Review]]:
    """The usable reviews of each criterion in each layer, where it was read in both orders."""
    seats = defaultdict(list)
    for review in reviews:
        if review.error is None:
            seats[review.criterion, review.layer].append(review)
    return {key: seat for key, seat in seats.items() if len({r.order for r in seat}) == 2}


def _sign(number: float) -> int:
    return (number > _ROUNDING) - (number < -_ROUNDING)


def _mean(weighted: Sequence[tuple[float, float]]) -> float:
    return math.fsum(w * value for w, value in weighted) / math.fsum(w for w, _ in weighted)


def side_of(margin: float, tie_band: float = 0.0) -> Label:
    if abs(margin) <= tie_band + _ROUNDING:
        return "tie"
    return "a" if margin > 0 else "b"


@dataclass(frozen=True)
class Tally:
    form: Form
    tie_band: float = 0.0
    vote: bool = False
    """Count who prefers which, in place of averaging by how much."""
    orders_must_agree: bool = False
    last_layer_only: bool = False

    def outcome(self, reviews: Sequence[Review]) -> Outcome | None:
        """None when nothing was read in both orders."""
        seats = by_seat(reviews)
        if self.last_layer_only:
            last = max((layer for _, layer in seats), default=0)
            seats = {key: seat for key, seat in seats.items() if key[1] == last}
        if not seats:
            return None
        counted = [review for seat in seats.values() for review in seat]
        margin = self.margin(counted)
        ab, ba = (self._alone([r for r in counted if r.order == order]) for order in ("ab", "ba"))
        if self.orders_must_agree:
            return Outcome(ab if ab == ba else "tie", margin, ab == ba)
        return Outcome(side_of(margin, self.tie_band), margin, ab == ba)

    def _alone(self, reviews: Sequence[Review]) -> Label:
        """The outcome of one order."""
        if self.orders_must_agree and self.form.kind == "choice":
            # The paper's majority of verdicts, in which "tie" can win.
            votes = Counter(review.choice for review in reviews)
            if votes["tie"] >= max(votes["a"], votes["b"]):
                return "tie"
        return side_of(self.margin(reviews), self.tie_band)

    def margin(self, reviews: Sequence[Review]) -> float:
        """From -1 to 1, positive for A. Each order of a seat counts the same, however sampled."""
        seats: dict[tuple[str, int], dict[str, list[Review]]] = defaultdict(
            lambda: defaultdict(list)
        )
        for review in reviews:
            seats[review.criterion, review.layer][review.order].append(review)
        fast = self.form.kind == "probabilities"
        ballots = []
        for orders in seats.values():
            means = [_mean([(1, self._lean(r)) for r in samples]) for samples in orders.values()]
            lean = math.fsum(means) / len(means)
            weight = next(iter(orders.values()))[0].weight
            ballots.append((weight, _sign(lean) if fast and self.vote else lean))
        pooled = _mean(ballots)
        return math.tanh(pooled / 2) if fast and not self.vote else pooled

    def _lean(self, review: Review) -> float:
        """One review's preference for A: log-odds, a share of the scale, or a vote."""
        if review.score_a is None or review.score_b is None:
            return (review.choice == "a") - (review.choice == "b")
        if self.form.kind == "probabilities":
            a, b = (math.log(max(p, sys.float_info.min)) for p in (review.score_a, review.score_b))
            return a - b
        difference = review.score_a - review.score_b
        return _sign(difference) if self.vote else difference / (self.form.scale - 1)
