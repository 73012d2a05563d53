"""Puts a grade together from its reviews, with an explanation and feedback that need no call."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from langgraph_jury.judges.criterion import CriterionData
from langgraph_jury.records.results import Grade, GradeReview, last_reviews
from langgraph_jury.stats.tally import MEETS, failures_of, reaches, unreviewed_error, weighted_mean
from langgraph_jury.text import one_line

_MOST_REASONS = 3
_LONGEST_REASON = 400


class Approval(NamedTuple):
    """A model's or a person's decision, which takes the place of the tally's."""

    by: str
    approved: bool
    reason: str | None = None


@dataclass(frozen=True)
class GradeRule:
    threshold: float
    vote: bool = False
    """Most reviews must reach the threshold, instead of their mean."""
    last_layer_only: bool = False

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> "GradeRule":
        chair = settings.get("chair", "average")
        return cls(settings["threshold"], chair != "average", chair == "last_layer_vote")

    def mark(self, review: GradeReview, score: float, reason: str | None) -> None:
        review.score, review.reason = score, reason
        review.met = reaches(score, max(self.threshold, MEETS))

    def grade(
        self,
        reviews: Sequence[GradeReview],
        criteria: Sequence[CriterionData],
        errors: Sequence[str] = (),
        approval: Approval | None = None,
    ) -> Grade:
        """`reviews` are in the order of their layers. `errors` come from other steps."""
        latest = {review.criterion: review for review in reviews}.values()
        unreviewed = [each.criterion for each in latest if each.required and each.score is None]
        failures = [*errors, *map(unreviewed_error, unreviewed), *failures_of(reviews)]
        error, final = " ".join(failures) or None, last_reviews(reviews)
        unmet = sorted(
            (r for r in final if r.met is False),
            key=lambda r: (not r.required, r.weight * ((r.score or 0) - 1)),  # Most marks lost.
        )
        if unreviewed or all(review.score is None for review in reviews):
            return Grade(
                score=None,
                passed=None,
                status="failed",
                reviews=list(reviews),
                explanation="The response could not be graded.",
                feedback=_feedback(unmet, criteria),
                error=error,
            )
        counted = final if self.last_layer_only else reviews
        score = min(weighted_mean(_scores(counted)), 1.0)
        passed, grounds = reaches(score, self.threshold), f"threshold {self.threshold:g}"
        if self.vote:
            share = self._share_in_favour(counted)
            # The last layer breaks a tie, and if it is tied too the response does not pass.
            deciding = self._share_in_favour(final) if math.isclose(share, 0.5) else share
            passed, grounds = not reaches(0.5, deciding), f"{share:.0%} of the vote"
        if approval:
            passed, grounds = approval.approved, "by the chair's decision"
        passed = passed and not any(review.required for review in unmet)
        if not (passed or unmet or approval):  # It lost on objections that were then withdrawn.
            unmet = last_reviews([review for review in reviews if review.met is False])
        said = [f"{approval.by}: {approval.reason}"] if approval and approval.reason else []
        headline = f"{'Passes' if passed else 'Does not pass'} (score {score:.2f}, {grounds})."
        return Grade(
            score=score,
            passed=passed,
            status="partial" if error else "ok",
            reviews=list(reviews),
            explanation="\n".join([headline, *_shortcomings(unmet), *said, *_changes(reviews)]),
            feedback="\n".join([*said * (not passed), _feedback(unmet, criteria)]).strip(),
            error=error,
        )

    def _share_in_favour(self, reviews: Sequence[GradeReview]) -> float:
        return weighted_mean([(w, reaches(s, self.threshold)) for w, s in _scores(reviews)])


def _scores(reviews: Sequence[GradeReview]) -> list[tuple[float, float]]:
    return [(review.weight, review.score) for review in reviews if review.score is not None]


def _shortcomings(unmet: Sequence[GradeReview]) -> list[str]:
    """The criteria that are not met, and the reviewer's reason for the worst."""
    names = "; ".join(review.criterion + " (required)" * review.required for review in unmet)
    reasons = [f"{review.criterion}: {review.reason}" for review in unmet if review.reason]
    return [f"Not met: {names}.", *reasons[:1]] if unmet else []


def _changes(reviews: Sequence[GradeReview]) -> list[str]:
    first = {r.criterion: r.met for r in reversed(reviews) if r.met is not None}
    changes = [
        f"{review.criterion} (now {'approves' if review.met else 'objects'})"
        for review in last_reviews(reviews)
        if review.met != first.get(review.criterion)
    ]
    return [f"Changed their mind in discussion: {'; '.join(changes)}."] if changes else []


def _feedback(unmet: Sequence[GradeReview], criteria: Sequence[CriterionData]) -> str:
    """A line for each of the worst objections. One with no reason gives what was asked for."""
    wanted = {each["name"]: each["description"] for each in criteria}
    lines = []
    for review in unmet[:_MOST_REASONS]:
        aim = wanted.get(review.criterion)
        reason = review.reason or (f"Not met ({aim})." if aim else "Not met.")
        lines.append(f"{review.criterion}: {one_line(reason, _LONGEST_REASON)}")
    if others := [review.criterion for review in unmet[_MOST_REASONS:]]:
        lines.append(f"Also not met: {'; '.join(others)}.")
    return "\n".join(lines)
