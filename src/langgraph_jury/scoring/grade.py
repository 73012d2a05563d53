"""The arithmetic that turns the reviews of one response into a grade."""

from collections.abc import Sequence

from langgraph_jury.records.grades import Grade, GradeReview
from langgraph_jury.scoring.required import MEETS, reaches, unreviewed_error
from langgraph_jury.scoring.tally import failures_of, weighted_mean


def grade_of(reviews: Sequence[GradeReview], threshold: float, errors: Sequence[str] = ()) -> Grade:
    """The weighted mean of the reviews that succeeded. `errors` come from other steps."""
    bar = max(threshold, MEETS)
    reviews = [
        review
        if review.score is None
        else review.model_copy(update={"met": reaches(review.score, bar)})
        for review in reviews
    ]
    scores = [(review.weight, review.score) for review in reviews if review.score is not None]
    unreviewed = [r.criterion for r in reviews if r.required and r.score is None]
    failures = [*errors, *map(unreviewed_error, unreviewed), *failures_of(reviews)]
    error = " ".join(failures) or None
    if unreviewed or not scores:
        return Grade(
            score=None,
            passed=None,
            status="failed",
            reviews=reviews,
            explanation="The response could not be graded.",
            error=error,
        )
    score = min(weighted_mean(scores), 1.0)
    passed = reaches(score, threshold) and all(r.met for r in reviews if r.required)
    headline = (
        f"{'Passes' if passed else 'Does not pass'} (score {score:.2f}, threshold {threshold:g})."
    )
    return Grade(
        score=score,
        passed=passed,
        status="partial" if error else "ok",
        reviews=reviews,
        explanation="\n".join([headline, *_shortcomings(reviews)]),
        error=error,
    )


def _shortcomings(reviews: Sequence[GradeReview]) -> list[str]:
    """The criteria that are not met, and the reviewer's reason for the worst."""
    unmet = [review for review in reviews if review.met is False]
    unmet.sort(key=lambda review: (not review.required, review.score))
    if not unmet:
        return []
    names = "; ".join(review.criterion + " (required)" * review.required for review in unmet)
    reasons = [f"{review.criterion}: {review.reason}" for review in unmet if review.reason]
    return [f"Not met: {names}.", *reasons[:1]]
