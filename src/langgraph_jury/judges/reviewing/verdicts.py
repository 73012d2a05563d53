"""Puts the verdict together, with an explanation that needs no further call."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from langgraph_jury.graph.builder import State
from langgraph_jury.judges.reviewing.showing import is_identical
from langgraph_jury.records import Label, Review, Row, Verdict, fingerprint
from langgraph_jury.records.kinds import PAIRS
from langgraph_jury.records.results import REVERSED, MissedRequired
from langgraph_jury.stats.calibration import Calibration, features_of, length_ratio
from langgraph_jury.stats.tally import (
    Outcome,
    Requirements,
    Tally,
    by_criterion,
    failures_of,
    side_of,
    unreviewed_error,
)

NAMES: dict[Label, str] = {"a": "A", "b": "B", "tie": "tie"}


@dataclass(frozen=True)
class Decision:
    """A model's or a person's decision, which takes the place of the tally's."""

    winner: Label | None = None
    consistent: bool | None = None
    explanation: str | None = None
    error: str | None = None


def identical_verdict(reviews: Sequence[Review] = ()) -> State:
    """`reviews` are by functions, which show whether the one answer is right."""
    explanation = "A tie: the two responses are identical."
    return Verdict(
        winner="tie",
        status="ok",
        margin=0.0,
        consistent=True,
        reviews=list(reviews),
        explanation=explanation,
    ).model_dump()


def verdict_of(
    reviews: Sequence[Review],
    tally: Tally,
    *,
    errors: Sequence[str] = (),
    decision: Decision | None = None,
    requirements: Requirements | None = None,
) -> State:
    """`errors` come from steps other than the reviews."""
    decision, requirements = decision or Decision(), requirements or Requirements([], [], [])
    failures = [
        *errors,
        *map(unreviewed_error, requirements.unreviewed),
        *failures_of(reviews),
        *filter(None, [decision.error]),
    ]
    error = " ".join(failures) or None
    if (outcome := tally.outcome(reviews)) is None or requirements.unreviewed:
        return PAIRS.failed(error, reviews=list(reviews))
    if decision.winner:
        consistent = outcome.consistent if decision.consistent is None else decision.consistent
        outcome = Outcome(decision.winner, outcome.margin, consistent)
    outcome = requirements.applied_to(outcome, reviews, tally)
    if decision.winner == outcome.winner:
        lines = [decision.explanation or _headline(outcome), *_unmet(requirements)]
    else:
        reasons = _reasons_for(reviews, tally, outcome.winner)
        lines = [_headline(outcome), *_unmet(requirements), *reasons]
    if not outcome.consistent:
        lines.append("Taken alone, the two orders of reading gave different outcomes.")
    return Verdict(
        **vars(outcome),
        status="partial" if error else "ok",
        reviews=list(reviews),
        missed_required=MissedRequired(a=requirements.failed_by_a, b=requirements.failed_by_b),
        explanation="\n".join([*lines, *_changes_of_mind(reviews, tally)]),
        error=error,
    ).model_dump()


def _unmet(requirements: Requirements) -> list[str]:
    sides = {"A": requirements.failed_by_a, "B": requirements.failed_by_b}
    return [
        f"Required, and not met by {s}: {'; '.join(names)}." for s, names in sides.items() if names
    ]


def _headline(outcome: Outcome) -> str:
    result = "A tie" if outcome.winner == "tie" else f"{NAMES[outcome.winner]} is better"
    digits = 4 if 0.00005 <= abs(outcome.margin) < 0.005 else 2
    return f"{result} (margin {outcome.margin:+.{digits}f})."


def _last_reviews(reviews: Sequence[Review]) -> dict[str, list[Review]]:
    """Each criterion's reviews in the last layer that read it in both orders."""
    groups = sorted(by_criterion(reviews).items(), key=lambda item: item[0][1])
    return {name: group for (name, _), group in groups}


def _reasons_for(reviews: Sequence[Review], tally: Tally, winner: Label) -> list[str]:
    groups = _last_reviews(reviews)
    margins = {name: tally.margin(group) for name, group in groups.items()}
    strongest_first = sorted(margins, key=lambda name: -abs(margins[name]))
    lines = []
    if len(groups) > 1:
        for side, heading in (("a", "For A"), ("b", "For B"), ("tie", "Even")):
            if names := [name for name in strongest_first if side_of(margins[name]) == side]:
                lines.append(f"{heading}: {'; '.join(names)}.")
    reasons = (
        f"{name}: {review.reason}" + f"\n{REVERSED}" * (order == "ba")
        for order in ("ab", "ba")
        for name in strongest_first
        for review in groups[name]
        if review.order == order
        and review.reason
        and review.choice == winner == side_of(margins[name])
    )
    return [*lines, *filter(None, [next(reasons, None)])]


def _changes_of_mind(reviews: Sequence[Review], tally: Tally) -> list[str]:
    if all(review.layer == 1 for review in reviews):
        return []
    views: dict[str, list[str]] = {}
    for (name, _), group in sorted(by_criterion(reviews).items(), key=lambda item: item[0][1]):
        view = NAMES[side_of(tally.margin(group))]
        if views.setdefault(name, [view])[-1] != view:
            views[name].append(view)
    changes = [f"{name} ({' → '.join(path)})" for name, path in views.items() if path[1:]]
    if not changes:
        return ["Nobody changed their mind in discussion."]
    return [f"Changed their mind in discussion: {'; '.join(changes)}."]


def concluded(verdict: State, pair: State, model: str, calibration: Calibration | None) -> State:
    """The verdict with `decided_by` and, given a calibration, its confidence and fitted merge."""
    if verdict["winner"] is None:
        return verdict
    verdict = verdict | {"decided_by": model}
    if calibration is None:
        return verdict
    if is_identical(pair):
        return verdict | {"confidence": 1.0}
    merge = calibration.merge_for(question_hash(pair))
    score = merge.score(features_of(verdict, length_ratio(pair), merge.named))
    if calibration.decides == "fitted merge" and not fails_a_requirement(verdict):
        winner, margin = side_of(score, merge.tie_band), math.tanh(score / 2)
        result = "A tie" if winner == "tie" else f"{NAMES[winner]} is better"
        before = {name: verdict[name] for name in ("winner", "margin")}
        verdict |= {
            "winner": winner,
            "margin": margin,
            "uncalibrated": before | {"cross_fitted": merge is not calibration.merge},
            "explanation": f"{result}, by the weights fitted to people's labels (margin "
            f"{margin:+.2f}).\nWithout those weights: {verdict['explanation']}",
        }
    return verdict | {"confidence": calibration.confidence.of(verdict["winner"], score)}


def fails_a_requirement(verdict: Row) -> bool:
    """No calibration overrules such a verdict."""
    return any(verdict["missed_required"].values())


def question_hash(pair: State) -> str:
    from langgraph_jury.stats.resampling import question_key

    return fingerprint(question_key(pair["question"]))[:12]
