"""Earlier reviews, worded for a reader who sees the pair in one order."""

from collections.abc import Sequence

from langgraph_jury.judges.reviewing.review import as_seen_in
from langgraph_jury.judges.reviewing.verdicts import NAMES
from langgraph_jury.records import Order, Review
from langgraph_jury.scoring.tally import Tally, by_seat, side_of


def briefing(reviews: Sequence[Review], order: Order, tally: Tally) -> list[str]:
    """One text for each reviewer in each layer.

    Prose is shown only in the order in which it was written, where every way of naming a response
    still holds. From the other order come the scores, which code can turn round without fail.
    """
    several_layers = len({review.layer for review in reviews}) > 1
    if tally.form.kind == "probabilities":
        seats = by_seat(reviews)
        views = {
            key: _leaning(Tally(tally.form).margin(seat), order) for key, seat in seats.items()
        }
    else:
        views = {}
        for review in sorted(reviews, key=lambda review: review.order != order):
            if review.error is None:
                key = (review.criterion, review.layer)
                views[key] = f"{views.get(key, '')} {_scored(review, order)}".strip()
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
    if review.order != order:
        return f"In a separate reading: {scores}"
    return f"{review.reason or ''} Scores: {scores}"
