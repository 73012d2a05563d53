"""B's win rate, and the decision that it supports."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy import special

from langgraph_jury.records.summary import Decision, WinRate
from langgraph_jury.stats.resampling import (
    Floats,
    Numbers,
    critical_value,
    effective_count,
    mean_interval,
)

MIN_QUESTIONS = 20
POWER = 0.8

_SCORES = {"a": 0.0, "tie": 0.5, "b": 1.0, None: np.nan}


def scores_of(outcomes: Iterable[str | None]) -> Floats:
    """B's score for each outcome: 1 for a win, 0.5 for a tie, 0 for a loss, NaN for a failure."""
    return np.array([_SCORES[outcome] for outcome in outcomes], dtype=float)


def win_rate(scores: Floats, questions: Numbers, seed: int = 0) -> WinRate:
    """The counts, the win rate, its interval and the decision. Failures are left out."""
    judged = ~np.isnan(scores)
    interval = mean_interval(scores[judged], questions[judged], seed=seed)
    asked = len(np.unique(questions[judged]))
    return {
        "pairs": len(scores),
        "failed": int((~judged).sum()),
        "wins_a": int((scores == 0).sum()),
        "wins_b": int((scores == 1).sum()),
        "ties": int((scores == 0.5).sum()),
        "questions": asked,
        "win_rate_b": float(scores[judged].mean()) if asked else None,
        "interval": interval,
        "decision": decide(interval, asked),
    }


def decide(interval: Sequence[float], questions: int) -> Decision:
    """A side is better when enough questions put the whole interval on its side of one half."""
    low, high = interval
    if questions < MIN_QUESTIONS or low <= 0.5 <= high:
        return "inconclusive"
    return "b" if low > 0.5 else "a"


def detectable_loss(questions: Numbers) -> float | None:
    """How far below one half B's true win rate must lie to be shown worse, with chance `POWER`.

    It assumes the noisiest case: no ties, and one outcome for all the rows of a question. None if
    the questions are too few to show any loss.
    """
    count = effective_count(questions) if len(questions) else 0
    # The furthest that an observed rate can lie below one half without showing B to be worse.
    margin = critical_value(count) * 0.5 / np.sqrt(count + 1)
    if margin >= 0.5:
        return None
    # Solves loss = margin + z * sqrt((0.25 - loss**2) / count), with z the quantile of POWER.
    k = special.ndtri(POWER) ** 2 / count
    return float((margin + np.sqrt(k * (0.25 * (1 + k) - margin**2))) / (1 + k))
