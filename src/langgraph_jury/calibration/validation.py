"""Cross-validation by question: whether the fitted merge is better, and by how much."""

from typing import Any

import numpy as np

from langgraph_jury.calibration.examples import Examples
from langgraph_jury.calibration.fitting import applied, confidences, fit_confidence, fit_merge
from langgraph_jury.calibration.threshold import suggested_threshold
from langgraph_jury.scoring.calibration import FORMAT_VERSION, Calibration, Fold
from langgraph_jury.stats.resampling import Floats, Numbers, mean_interval

FOLDS = 5


def calibration_for(examples: Examples, judge: dict[str, Any], agreement: float) -> Calibration:
    """`agreement` is what the suggested threshold is to hold."""
    folds, fitted, scores = _cross_validated(examples)
    figures = _compared(examples, fitted)
    outcomes = fitted if figures["gain"] else examples.outcomes
    confidence = fit_confidence(examples, outcomes, scores)
    sure, hits = confidences(confidence, examples, outcomes, scores), examples.hits(outcomes)
    figures["threshold"] = suggested_threshold(examples, sure, hits, agreement)
    return Calibration(
        format_version=FORMAT_VERSION,
        decides="fitted merge" if figures["gain"] else "own merge",
        merge=fit_merge(examples),
        confidence=confidence,
        figures=figures,
        judge=judge,
        folds=folds,
    )


def _cross_validated(examples: Examples) -> tuple[list[Fold], Numbers, Floats]:
    """The folds, and each pair's outcome and score from the fold that left its question out."""
    # Questions are numbered in the order of their hashes, so this split is random and repeatable.
    places = examples.question_numbers % FOLDS
    folds, outcomes, scores = [], examples.outcomes.copy(), np.zeros(len(examples))
    for place in range(FOLDS):
        held_out = places == place
        merge = fit_merge(examples[~held_out])
        outcomes[held_out], scores[held_out] = applied(merge, examples[held_out])
        questions = " ".join(np.unique(examples.questions[held_out]))
        folds.append(Fold(**merge.model_dump(), questions=questions))
    return folds, outcomes, scores


def _compared(examples: Examples, fitted: Numbers) -> dict[str, Any]:
    """Each vote counts once, as in a report."""
    pairs, choices = np.nonzero(examples.votes)
    counts = examples.votes[pairs, choices].astype(int)
    pairs, labels = np.repeat(pairs, counts), np.repeat(choices - 1, counts)
    questions = examples.question_numbers[pairs]
    before, after = (1.0 * (each[pairs] == labels) for each in (examples.outcomes, fitted))
    interval = mean_interval(after - before, questions, bounds=(-1, 1))
    # Calling the commonest label more often raises agreement even with shuffled labels.
    by_chance = (np.bincount(labels + 1, minlength=3) / len(labels))[fitted[pairs] + 1]
    gain = interval[0] > 0 and mean_interval(after - by_chance, questions, bounds=(-1, 1))[0] > 0
    return {
        "labels": len(examples),
        "questions": len(set(questions)),
        "agreement_before": float(before.mean()),
        "agreement_after": float((after if gain else before).mean()),
        "agreement_fitted": float(after.mean()),
        "difference": float((after - before).mean()),
        "interval": interval,
        "gain": gain,
    }
