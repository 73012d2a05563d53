"""Fits a grader's threshold to people's labels, and tests it on questions that were held out."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from langgraph_jury.errors import InputError
from langgraph_jury.judges.reviewing.grades import GradeRule
from langgraph_jury.judges.spec import HUMAN, JudgeSpec
from langgraph_jury.labels.validation import FOLDS
from langgraph_jury.records import Row
from langgraph_jury.records.results import GradeReview
from langgraph_jury.stats.agreement import votes
from langgraph_jury.stats.calibration import FORMAT_VERSION, Threshold
from langgraph_jury.stats.resampling import mean_interval, question_numbers

MIN_OF_EACH = 5
"""The fewest responses that people pass, and the fewest that they fail."""

_MOST_TRIED = 100


def threshold_for(rows: Sequence[Row], spec: JudgeSpec, warnings: list[str]) -> Threshold:
    """A false pass and a false fail count alike. With no gain, the grader keeps its threshold."""
    if spec.settings.get("chair") in ("model", HUMAN):
        raise InputError("The chair decides this panel's grades, so it has no threshold to fit.")
    passed, failed = (sum(label in votes(row) for row in rows) for label in ("pass", "fail"))
    if min(passed, failed) < MIN_OF_EACH:
        fault = f"Too few labels: people pass {passed:,} graded responses, and fail {failed:,}."
        remedy = f"A threshold needs {MIN_OF_EACH} of each. Label a random sample from `review`."
        raise InputError(" ".join([fault, *warnings, remedy]))
    own = spec.settings["threshold"]
    scores = np.unique([0, 1, *(row["score"] for row in rows)])
    between = np.quantile(
        (scores[1:] + scores[:-1]) / 2, np.linspace(0, 1, _MOST_TRIED), method="nearest"
    )
    # Of several thresholds that are as good, the first is taken.
    tried = sorted({own, *between.round(6).tolist()}, key=lambda threshold: abs(threshold - own))
    places = [place for place, row in enumerate(rows) for _ in votes(row)]
    people = np.array([vote == "pass" for row in rows for vote in votes(row)])
    grades = np.array([[_passes(row, spec, each) for row in rows] for each in tried])[:, places]
    questions = question_numbers(rows)[places]

    hits, held_out = grades == people, grades[0].copy()
    for fold in (questions % FOLDS == place for place in range(FOLDS)):
        held_out[fold] = grades[hits[:, ~fold].sum(axis=1).argmax(), fold]
    gains = 1.0 * (held_out == people) - hits[0]
    threshold = tried[hits.sum(axis=1).argmax()] if gains.sum() > 0 else own
    both = {"before": grades[0], "fitted": held_out}
    figures = {
        "labels": len(rows),
        "questions": len(set(questions)),
        "threshold_before": own,
        "threshold": threshold,
        "agreement_before": float(hits[0].mean()),
        "agreement_fitted": float((held_out == people).mean()),
        "interval": mean_interval(gains, questions, bounds=(-1, 1)),
        "false_passes": {name: float(each[~people].mean()) for name, each in both.items()},
        "false_fails": {name: float((~each[people]).mean()) for name, each in both.items()},
    }
    return Threshold(
        format_version=FORMAT_VERSION, threshold=threshold, figures=figures, judge=spec.model_dump()
    )


def _passes(row: Row, spec: JudgeSpec, threshold: float) -> bool:
    rule = GradeRule.of(spec.settings | {"threshold": threshold})
    reviews = [GradeReview(**each) for each in row["reviews"]]
    for review in reviews:
        if review.score is not None:
            rule.mark(review, review.score, None)
    return bool(rule.grade(reviews, []).passed)


def threshold_in_words(figures: dict[str, Any]) -> str:
    low, high = figures["interval"]
    own, fitted = figures["threshold_before"], figures["threshold"]
    errors = "{before:.0%} before, and {fitted:.0%} with it"
    return "\n".join(
        [
            f"Labelled responses: {figures['labels']:,}, on {figures['questions']:,} questions.",
            f"Agreement on held-out questions: {figures['agreement_before']:.1%} before, "
            f"{figures['agreement_fitted']:.1%} with a fitted threshold (95% interval of the gain: "
            f"{100 * low:+.1f} to {100 * high:+.1f} points).",
            f"Of what people fail, it passes {errors.format(**figures['false_passes'])}.",
            f"Of what people pass, it fails {errors.format(**figures['false_fails'])}.",
            f"There is no gain, so the threshold stays at {own:g}."
            if fitted == own
            else f"The threshold becomes {fitted:g}, in place of {own:g}.",
        ]
    )
