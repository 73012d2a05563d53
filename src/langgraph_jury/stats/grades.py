"""The summary of a graded run, and the gate on its mean score."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from langgraph_jury.errors import InputError
from langgraph_jury.records import Row, Usage, fingerprint
from langgraph_jury.records.coverage import Coverage
from langgraph_jury.records.kinds import GRADES
from langgraph_jury.stats.completeness import completeness
from langgraph_jury.stats.obstacles import Summary, first_obstacle, unanswered_questions, unfinished
from langgraph_jury.stats.questions import question_key
from langgraph_jury.stats.resampling import Numbers, mean_interval
from langgraph_jury.stats.win_rate import MIN_QUESTIONS

WORST_ROWS = 5
MOST_GROUPS = 20

_OF_THE_WORST = ("id", "question", "score", "passed", "explanation")


class _Score(NamedTuple):
    """A response's score, overall or on one criterion. The score is None if grading failed."""

    question: str
    score: float | None
    passed: bool | None


def grade_summary(
    rows: Iterable[Row], coverage: Coverage, *, finished: bool = True, seed: int = 0
) -> Summary:
    """Reads the rows once, without holding them in memory."""
    scores, statuses, usage, missed_required = [], [], Usage(), 0
    worst: list[dict[str, Any]] = []
    groups: dict[str, dict[str, list[_Score]]] = defaultdict(lambda: defaultdict(list))
    spelled: dict[str, str] = {}
    for row in rows:
        question = fingerprint(question_key(row["question"]))
        scores.append(_Score(question, row["score"], row["passed"]))
        statuses.append(row["status"])
        usage += Usage(**row["usage"])
        missed_required += any(r["required"] and r["met"] is False for r in row["reviews"])
        for field in ("category", "model"):
            if row[field] is not None:
                groups[field][row[field]].append(scores[-1])
        for review in row["reviews"]:
            # A model may write one criterion with and without a capital.
            name = spelled.setdefault(review["criterion"].casefold(), review["criterion"])
            groups["criterion"][name].append(_Score(question, review["score"], review["met"]))
        if row["score"] is not None:
            worst.append({name: row[name] for name in _OF_THE_WORST})
            worst = sorted(worst, key=worst_first)[:WORST_ROWS]
    incomplete = [status != "ok" for status in statuses]
    summary = {
        "kind": GRADES.name,
        **_figures(scores, seed),
        **completeness(incomplete, _numbered(scores), coverage, GRADES.items),
        "finished": finished,
        "partial": statuses.count("partial"),
        "missed_required": missed_required,
        "by_criterion": _largest(groups["criterion"], seed),
        "by_category": _largest(groups["category"], seed),
        "by_model": _largest(groups["model"], seed),
        "worst": worst,
        "usage": usage.model_dump(),
        "gate": None,
    }
    return summary | {"warnings": list(_warnings(summary))}


def worst_first(row: Row) -> tuple[Any, ...]:
    """A sort key: ungraded rows, then those that do not pass, each by score."""
    return row["score"] is not None, bool(row["passed"]), row["score"] or 0, row["id"]


def min_score_gate(summary: Summary, min_score: float, max_failed: float) -> dict[str, Any]:
    """Passes when the whole interval of the mean score lies above `min_score`."""
    for name, value in [("--min-score", min_score), ("--max-failed", max_failed)]:
        if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= 1:
            raise InputError(f"{name} is {value!r}. Give a number from 0 to 1, such as 0.7.")
    obstacle = first_obstacle(summary, max_failed)
    low = summary["interval"][0]
    passed = not obstacle and low > min_score
    start = f"The interval of the mean score starts at {low:.3f}"
    if obstacle:
        reason = obstacle
    elif passed:
        reason = f"{start}, above {min_score:g}."
    elif summary["mean_score"] > min_score:
        reason = f"{start}, not above {min_score:g}. More questions would narrow it."
    else:
        reason = f"{start}, not above {min_score:g}. See the worst responses in the report."
    if passed:
        reason = " ".join([reason, *_hidden_by_the_mean(summary)])
    if summary["subset"]:
        reason += f" This covers only {summary['subset']}."
    return {"rule": "min-score", "passed": passed, "reason": reason}


def _numbered(scores: Sequence[_Score]) -> Numbers:
    return np.unique([each.question for each in scores], return_inverse=True)[1]


def _figures(scores: Sequence[_Score], seed: int) -> dict[str, Any]:
    """A failure counts under `failed`, and in no other figure."""
    graded = [each for each in scores if each.score is not None]
    values, questions = np.array([each.score for each in graded]), _numbered(graded)
    return {
        "responses": len(scores),
        "failed": len(scores) - len(graded),
        "questions": len(set(questions)),
        "mean_score": float(values.mean()) if graded else None,
        "interval": mean_interval(values, questions, seed=seed),
        "pass_rate": sum(bool(each.passed) for each in graded) / len(graded) if graded else None,
    }


def _largest(groups: dict[str, list[_Score]], seed: int) -> list[dict[str, Any]]:
    names = sorted(groups, key=lambda name: (-len(groups[name]), name))[:MOST_GROUPS]
    return [{"name": name, **_figures(groups[name], seed)} for name in names]


def _warnings(summary: Summary) -> Iterable[str]:
    if warning := unfinished(summary, 0):
        yield warning
    if summary["unanswered"]:
        yield f"{unanswered_questions(summary)}. They are in no figure."
    if 0 < summary["questions"] < MIN_QUESTIONS:
        yield f"With under {MIN_QUESTIONS} questions, these figures say little about other ones."
    if summary["by_model"][1:]:
        yield "The responses come from several models, and the overall figures mix them."


def _hidden_by_the_mean(summary: Summary) -> Iterable[str]:
    if missed := summary["missed_required"]:
        yield (
            f"This gate looks only at scores: {missed:,} of {summary['responses']:,} responses "
            "missed a required criterion."
        )
    if summary["by_model"][1:]:
        yield "That mean mixes several models."
