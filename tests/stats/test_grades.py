"""The summary of graded responses, and the gate on their mean."""

import pytest

from langgraph_jury import InputError, summarize
from langgraph_jury.judges.reviewing.grades import GradeRule
from langgraph_jury.records.results import GradeReview
from langgraph_jury.testing import assert_gate_passed


def row(number, *scores, required=False, **fields):
    """One review for each score, of which None is a failure. `required` is about the last."""
    reviews = [
        GradeReview(criterion=f"C{n}", score=score, error="Broken." if score is None else None)
        for n, score in enumerate(scores)
    ]
    reviews[-1].required = required
    rule = GradeRule(0.5)
    for review in (each for each in reviews if each.score is not None):
        rule.mark(review, review.score, review.reason)
    texts = {"id": str(number), "question": f"Question {number}?", "response": f"Answer {number}."}
    return texts | fields | rule.grade(reviews, []).model_dump()


def gate(rows, min_score=0.5, **options):
    return summarize(rows, min_score=min_score, **options)["gate"]


def test_a_failure_is_in_no_figure_of_the_run_or_of_a_criterion():
    summary = summarize([row(1, 1, 0.5), row(2, 0.25, None), row(3, None, None)])
    assert [summary[key] for key in ("mean_score", "pass_rate", "failed", "partial")] == [
        0.5,
        0.5,
        1,
        1,
    ]
    assert [each["mean_score"] for each in summary["by_criterion"]] == [0.625, 0.5]


def test_when_every_grade_failed_there_is_no_mean_and_no_pass():
    rows = [row(n, None) for n in range(30)]
    summary = summarize(rows, min_score=0, max_failed=1)
    assert (summary["mean_score"], summary["pass_rate"]) == (None, None)
    assert not summary["gate"]["passed"]


def test_the_gate_needs_the_start_of_the_interval_above_the_score():
    rows = [row(n, n % 5 / 4) for n in range(50)]
    low = summarize(rows)["interval"][0]
    assert 0.35 < low < 0.45
    assert (gate(rows, low - 0.001)["passed"], gate(rows, low)["passed"]) == (True, False)


def test_repeats_of_one_question_count_once():
    rows = [row(n, 1, question="Why?" + " " * n) for n in range(40)]
    assert "only 1 of the 20 questions" in gate(rows)["reason"]


def test_a_lost_review_counts_toward_max_failed():
    result = gate([row(n, 1, None) for n in range(30)])
    assert not result["passed"] and "30 of 30 responses lost a review" in result["reason"]


def test_the_mean_hides_no_required_miss():
    rows = [row(n, 1, 1, 1, n % 2, required=True) for n in range(30)]
    result = gate(rows)
    assert not result["passed"] and "missed on 50.0% of the questions ('C3')" in result["reason"]
    assert gate(rows, max_missed=0.5)["passed"]


def test_the_mean_hides_no_model():
    rows = [row(n, 1 if n % 2 else 0.4, model="xy"[n % 2]) for n in range(60)]
    result = gate(rows)
    assert not result["passed"] and result["reason"].startswith("Each model must pass. x: ")
    assert gate([each | {"model": None} for each in rows])["passed"]


def test_a_failed_assertion_names_the_worst_responses():
    summary = summarize([row(1, 1), row(2, 0.25)], min_score=0.5)
    with pytest.raises(AssertionError, match=r"scored 0\.25: Question 2"):
        assert_gate_passed(summary)


@pytest.mark.parametrize("min_score", [-1, 70, "0.7", True, float("nan")])
def test_a_min_score_outside_the_scores_is_refused(min_score):
    with pytest.raises(InputError, match="from 0 to 1"):
        gate([row(1, 1)], min_score)
