"""Puts the verdict together, with an explanation that needs no further call."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from langgraph_jury.graph.builder import State
from langgraph_jury.judges.reviewing.review import in_callers_names
from langgraph_jury.judges.reviewing.showing import PairData
from langgraph_jury.records import Label, Review, Verdict
from langgraph_jury.scoring.tally import Outcome, Tally, by_seat, side_of

NAMES: dict[Label, str] = {"a": "A", "b": "B", "tie": "tie"}


@dataclass(frozen=True)
class Decision:
    """A model's or a person's decision, which takes the place of the tally's."""

    winner: Label | None = None
    consistent: bool | None = None
    explanation: str | None = None
    error: str | None = None


def identical_verdict() -> State:
    explanation = "A tie: the two responses are identical."
    return Verdict(
        winner="tie", status="ok", margin=0.0, consistent=True, explanation=explanation
    ).model_dump()


def failed_verdict(error: str | None, reviews: Sequence[Review] = ()) -> State:
    return Verdict(
        winner=None,
        status="failed",
        margin=None,
        consistent=None,
        reviews=list(reviews),
        explanation="The pair could not be judged.",
        error=error,
    ).model_dump()


def for_the_caller(pair: PairData, reviews: Sequence[Review]) -> list[Review]:
    """The reviews with their reasons in the caller's names."""
    return [
        r.model_copy(update={"reason": in_callers_names(r.reason, r.order, pair)}) for r in reviews
    ]


def verdict_of(
    pair: PairData,
    reviews: Sequence[Review],
    tally: Tally,
    *,
    errors: Sequence[str] = (),
    decision: Decision | None = None,
) -> State:
    """`errors` are faults of steps other than the reviews."""
    decision = decision or Decision()
    reviews = for_the_caller(pair, reviews)
    faults = [*errors, *_review_faults(reviews), *filter(None, [decision.error])]
    error = " ".join(faults) or None
    if (outcome := tally.outcome(reviews)) is None:
        return failed_verdict(error, reviews)
    if decision.winner:
        consistent = outcome.consistent if decision.consistent is None else decision.consistent
        lines = [decision.explanation or _headline(replace(outcome, winner=decision.winner))]
        outcome = Outcome(decision.winner, outcome.margin, consistent)
    else:
        lines = [_headline(outcome), *_grounds(reviews, tally, outcome.winner)]
    if not outcome.consistent:
        lines.append("Taken alone, the two orders of reading gave different outcomes.")
    return Verdict(
        **vars(outcome),
        status="partial" if error else "ok",
        reviews=reviews,
        explanation="\n".join([*lines, *_changes_of_mind(reviews, tally)]),
        error=error,
    ).model_dump()


def _review_faults(reviews: Sequence[Review]) -> list[str]:
    causes = [review.error for review in reviews if review.error]
    if not causes:
        return []
    return [f"{len(causes)} of {len(reviews)} reviews failed.", *list(dict.fromkeys(causes))[:3]]


def _headline(outcome: Outcome) -> str:
    result = "A tie" if outcome.winner == "tie" else f"{NAMES[outcome.winner]} is better"
    digits = 4 if 0.00005 <= abs(outcome.margin) < 0.005 else 2
    return f"{result} (margin {outcome.margin:+.{digits}f})."


def _last_seats(reviews: Sequence[Review]) -> dict[str, list[Review]]:
    """Each criterion's reviews in the last layer that read it in both orders."""
    seats = sorted(by_seat(reviews).items(), key=lambda item: item[0][1])
    return {name: seat for (name, _), seat in seats}


def _grounds(reviews: Sequence[Review], tally: Tally, winner: Label) -> list[str]:
    seats = _last_seats(reviews)
    margins = {name: tally.margin(seat) for name, seat in seats.items()}
    strongest_first = sorted(margins, key=lambda name: -abs(margins[name]))
    lines = []
    if len(seats) > 1:
        for side, heading in (("a", "For A"), ("b", "For B"), ("tie", "Even")):
            if names := [name for name in strongest_first if side_of(margins[name]) == side]:
                lines.append(f"{heading}: {'; '.join(names)}.")
    reasons = (
        f"{name}: {review.reason}"
        for name in strongest_first
        for review in seats[name]
        if review.reason and review.choice == winner == side_of(margins[name])
    )
    return [*lines, *filter(None, [next(reasons, None)])]


def _changes_of_mind(reviews: Sequence[Review], tally: Tally) -> list[str]:
    if all(review.layer == 1 for review in reviews):
        return []
    views: dict[str, list[str]] = {}
    for (name, _), seat in sorted(by_seat(reviews).items(), key=lambda item: item[0][1]):
        view = NAMES[side_of(tally.margin(seat))]
        if views.setdefault(name, [view])[-1] != view:
            views[name].append(view)
    changes = [f"{name} ({' → '.join(path)})" for name, path in views.items() if path[1:]]
    if not changes:
        return ["Nobody changed their mind in discussion."]
    return [f"Changed their mind in discussion: {'; '.join(changes)}."]
