"""Describes earlier reviews to a reviewer or chair who sees the pair in one order."""

from collections.abc import Sequence

from langgraph_jury.judges.reviewing.review import as_seen_in
from langgraph_jury.judges.reviewing.verdicts import NAMES
from langgraph_jury.records import Order, Review
from langgraph_jury.scoring.tally import Tally, by_criterion, has_probabilities, side_of


def briefing(reviews: Sequence[Review], order: Order) -> list[str]:
    """One text for each reviewer in each layer.

    A reason is shown only in the order that it was written in, where its "A" and "B" are still
    right. The other order contributes only its scores, which can be swapped exactly.
    """
    if any(map(has_probabilities, reviews)):
        groups = by_criterion(reviews).items()
        views = {key: _leaning(Tally().margin(group), order) for key, group in groups}
    else:
        views = {}
        for review in sorted(reviews, key=lambda review: review.order != order):
            if review.error is None:
                key = (review.criterion, review.layer)
                views[key] = f"{views.get(key, '')} {_scored(review, order)}".strip()
    several_layers = len({review.layer for review in reviews}) > 1
    weights = {review.criterion: review.weight for review in reviews}
    return [
        name
        + (f", round {layer}" if several_layers else "")
        + (f", weight {weights[name]:g}" if len(set(weights.values())) > 1 else "")
        + f": {view}"
        for (name, layer), view in views.items()
    ]


def _leaning(margin: float, order: Order) -> str:
    side = as_seen_in(order, side_of(margin))
    if side == "tie":
        return "has no preference."
    return f"leans to Response {NAMES[side]} ({(1 + abs(margin)) / 2:.0%})."


def _scored(review: Review, order: Order) -> str:
    first, second = (getattr(review, f"score_{side}") for side in order)
    scores = f"Response A {first}, Response B {second}."
    if review.kind == "function":
        return f"Computed, from 0 to 1: {scores}" if review.order == order else ""
    if review.order != order:
        return f"In a separate reading: {scores}"
    return f"{review.reason or ''} Scores: {scores}"
