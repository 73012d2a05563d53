"""The summary of a graded run."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from langgraph_jury.records import Row, Usage, fingerprint
from langgraph_jury.records.cases import Coverage
from langgraph_jury.records.kinds import GRADES
from langgraph_jury.records.results import last_reviews_in, outcome_of
from langgraph_jury.records.summary import Summary
from langgraph_jury.stats.agreement import agreement, as_verdicts, vote_hits, votes
from langgraph_jury.stats.answers import AnswerFacts, gives_one_answer, misses, secrets_warning
from langgraph_jury.stats.completeness import completeness
from langgraph_jury.stats.correction import corrected_win_rate
from langgraph_jury.stats.facts import Found, counted_facts
from langgraph_jury.stats.labels import Checked, about_the_labels, measuring_rows
from langgraph_jury.stats.obstacles import grader_fault, unanswered_questions, unfinished
from langgraph_jury.stats.reliability import pass_k, task_of
from langgraph_jury.stats.resampling import Numbers, mean_interval, question_key
from langgraph_jury.stats.sequential import place_of, sequential_interval, widened
from langgraph_jury.stats.summary import RunFacts
from langgraph_jury.stats.win_rate import MIN_QUESTIONS

WORST_ROWS = 5
MOST_GROUPS = 20

_UNNAMED = "(none)"
_OF_THE_WORST = ("id", "question", "score", "passed", "explanation")


class _Score(NamedTuple):
    """A response's score, overall or on one criterion. The score is None if grading failed."""

    question: str
    score: float | None
    passed: bool | None


class _Graded(NamedTuple):
    """What a gate needs to know of a response."""

    score: _Score
    status: str
    missed: tuple[str, ...]
    answer: AnswerFacts
    task: tuple[str | None, str]
    place: str
    """Its question's place in the order of a run that may stop early."""
    verdict: Row
    """The grader's own, whatever the labels say."""


def grade_summary(rows: Iterable[Row], checked: Checked, run: RunFacts, seed: int = 0) -> Summary:
    """Reads the rows once, without holding them in memory."""
    usage, coverage = Usage(), run.coverage
    worst: list[dict[str, Any]] = []
    groups: dict[str, dict[str, list[_Score]]] = defaultdict(lambda: defaultdict(list))
    models: dict[str, list[_Graded]] = defaultdict(list)
    spelled: dict[str, str] = {}
    for own in rows:
        row = relabelled(own, checked.labels.get(own["id"]))
        graded = _graded(row, own, run)
        models[row["model"] or _UNNAMED].append(graded)
        usage += Usage(**row["usage"])
        if row["category"] is not None:
            groups["category"][row["category"]].append(graded.score)
        for review in last_reviews_in(row):
            # A model may write one criterion with and without a capital.
            name = spelled.setdefault(review.criterion.casefold(), review.criterion)
            score = _Score(graded.score.question, review.score, review.met)
            groups["criterion"][name].append(score)
        if row["score"] is not None:
            worst.append({name: row[name] for name in _OF_THE_WORST})
            worst = sorted(worst, key=worst_first)[:WORST_ROWS]
    everything = [each for own in models.values() for each in own]
    named = [] if list(models) == [_UNNAMED] else sorted(models, key=lambda m: (-len(models[m]), m))
    summary: Summary = {
        "kind": "grades",
        **_for_a_gate("the system", everything, checked, coverage, seed),
        **_on_the_grader(as_verdicts([each.verdict for each in everything]), checked, seed),
        "facts": counted_facts(
            each for name, own in models.items() for row in own for each in _facts(name, row)
        ),
        "finished": run.finished,
        "last_command_finished": run.last_command_finished,
        "by_criterion": _largest(groups["criterion"], seed),
        "by_category": _largest(groups["category"], seed),
        "by_model": [_of_model(name, models[name], checked, coverage, seed) for name in named],
        "worst": worst,
        "usage": usage.model_dump(),
        "gate": None,
    }
    summary["grader_fault"] = grader_fault(summary)
    secrets = secrets_warning([each.answer for each in everything])
    return summary | {"warnings": [*summary["warnings"], *_warnings(summary), *secrets]}


def relabelled(row: Row, label: str | None) -> Row:
    """Where a label overrules the grade, or stands in for one, the score becomes 1 or 0."""
    if label is None or label == outcome_of(row):
        return row | {"status": "ok"} if label else row
    passed, why = label == "pass", f"It is labelled {label}, which overrules the grader."
    return row | {"score": float(passed), "passed": passed, "status": "ok", "explanation": why}


def _facts(name: str, row: _Graded) -> list[Found]:
    who, lost = "A response" if name == _UNNAMED else name, row.score.passed is False
    return [Found(f"{who} {fault}", row.verdict["id"], lost, lost) for fault in row.answer.faults]


def _on_the_grader(verdicts: Sequence[Row], checked: Checked, seed: int) -> Summary:
    source, labelled, warnings = measuring_rows(verdicts, checked)
    cast = Counter((vote, row["winner"]) for row in labelled for vote in votes(row))

    def errors(vote: str, grade: str) -> dict[str, int]:
        return {"count": cast[vote, grade], "of": cast[vote, grade] + cast[vote, vote]}

    return about_the_labels(verdicts, checked) | {
        "votes": cast.total(),
        "label_models": [],
        "agreement": agreement(labelled),
        "agreement_interval": mean_interval(*vote_hits(labelled), seed=seed) if labelled else None,
        "agreement_on": source if labelled else None,
        "false_passes": errors("fail", "pass"),
        "false_fails": errors("pass", "fail"),
        "warnings": [*checked.warnings, *warnings],
    }


def _graded(row: Row, own: Row, run: RunFacts) -> _Graded:
    checks = {r["criterion"]: r["score"] for r in row["reviews"] if r.get("kind") == "function"}
    answer = AnswerFacts.of(row["response"], row["reference"], checks)
    if row["reference"] and row["passed"]:  # The grader has compared the two.
        answer = answer._replace(is_shown_right=True)
    unmet = (r.criterion for r in last_reviews_in(row) if r.required and r.met is False)
    question = fingerprint(row.get("task") or question_key(row["question"]))
    score, task = _Score(question, row["score"], row["passed"]), task_of(row, run.was_asked)
    verdict = {name: own[name] for name in ("id", "score", "passed", "status")}
    verdict["question"] = question
    missed = () if row["passed"] else tuple(unmet)  # A label may have passed it.
    place = place_of(row, rule.seed) if (rule := run.coverage.stop_rule) else ""
    return _Graded(score, row["status"], missed, answer, (row["model"], task), place, verdict)


def _for_a_gate(
    name: str, rows: Sequence[_Graded], checked: Checked, coverage: Coverage, seed: int
) -> Summary:
    scores = [each.score for each in rows]
    questions, graded = _numbered(scores), [each for each in scores if each.score is not None]
    passes = np.array([bool(each.passed) for each in graded], dtype=float)
    ordinary = mean_interval(passes, _numbered(graded), seed=seed)
    summary: Summary = {
        **_figures(scores, seed),
        "pass_rate_interval": ordinary,
        **_corrected([each.verdict for each in rows], checked, questions, seed),
        **completeness([each.status != "ok" for each in rows], questions, coverage, GRADES.items),
        "pass_k": pass_k((r.task, r.score.passed) for r in rows if r.score.passed is not None),
        "partial": sum(each.status == "partial" for each in rows),
        **misses([each.missed for each in rows], questions),
        "truncated": sum(each.answer.is_truncated for each in rows),
        "one_answer": [name] * gives_one_answer([each.answer for each in rows], questions),
    }
    if rule := coverage.stop_rule:
        places, models = [each.place for each in rows], len({each.task[0] for each in rows})
        summary["interval"], interval = (
            sequential_interval(np.array(own, float), places, rule.budget, rule.most_rows * models)
            for own in ([each.score for each in scores], [each.passed for each in scores])
        )
        if summary["correction"]:
            interval = widened(summary["pass_rate_interval"], ordinary, interval)
        summary["pass_rate_interval"] = interval
    return summary


def _corrected(verdicts: list[Row], checked: Checked, questions: Numbers, seed: int) -> Summary:
    if (human := checked.sample_scores(verdicts)) is None:
        return {"correction": None}
    own = np.array([row["passed"] for row in verdicts], dtype=float)
    sampled = ~np.isnan(human)
    rate = corrected_win_rate(own, human, questions, seed, checked.scores(verdicts))
    return {
        "pass_rate": rate["win_rate_b"],
        "pass_rate_interval": rate["interval"],
        "correction": {
            "pairs": int(sampled.sum()),
            "questions": len(set(questions[sampled])),
            "judge_alone": None if np.isnan(own).all() else float(np.nanmean(own)),
            "labels_alone": float(np.nanmean(human)),
        },
    }


def _of_model(
    name: str, rows: Sequence[_Graded], checked: Checked, coverage: Coverage, seed: int
) -> Summary:
    gaps, void = coverage.unanswered_by.get(name, 0), coverage.void_by.get(name, 0)
    asked = len({each.score.question for each in rows}) + gaps + void
    own = Coverage(questions=asked, unanswered=gaps, unanswered_by={name: gaps}, void=void)
    own.stop_rule = coverage.stop_rule
    summary = _for_a_gate(name, rows, checked, own, seed)
    del summary["stopped_early"]  # That is a fact of the whole run.
    return {"name": name, **summary}


def worst_first(row: Row) -> tuple[Any, ...]:
    """A sort key: ungraded rows, then those that do not pass, each by score."""
    return row["score"] is not None, bool(row["passed"]), row["score"] or 0, row["id"]


def _numbered(scores: Sequence[_Score]) -> Numbers:
    return np.unique([each.question for each in scores], return_inverse=True)[1]


def _figures(scores: Sequence[_Score], seed: int) -> Summary:
    """A failure counts under `failed`, and in no other figure."""
    graded = [each for each in scores if each.score is not None]
    values, questions = np.array([each.score for each in graded]), _numbered(graded)
    return {
        "responses": len(scores),
        "failed": len(scores) - len(graded),
        "questions": len(set(questions)),
        "mean_score": float(values.mean()) if graded else None,
        "interval": mean_interval(values, questions, seed=seed),
        "passed": sum(bool(each.passed) for each in graded),
        "pass_rate": sum(bool(each.passed) for each in graded) / len(graded) if graded else None,
    }


def _largest(groups: dict[str, list[_Score]], seed: int) -> list[Summary]:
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
