"""B's win rate, and the decision that it supports."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from langgraph_jury.stats.resampling import Floats, Numbers, mean_interval

MIN_QUESTIONS = 20

_SCORES = {"a": 0.0, "tie": 0.5, "b": 1.0, None: np.nan}


def scores_of(outcomes: Iterable[str | None]) -> Floats:
    """What each outcome is worth to B. A failure is NaN."""
    return np.array([_SCORES[outcome] for outcome in outcomes], dtype=float)


def counts(scores: Floats) -> dict[str, int]:
    """Wins, ties and failures, with their denominator."""
    return {
        "pairs": len(scores),
        "failed": int(np.isnan(scores).sum()),
        "wins_a": int((scores == 0).sum()),
        "wins_b": int((scores == 1).sum()),
        "ties": int((scores == 0.5).sum()),
    }


def win_rate(scores: Floats, questions: Numbers, seed: int = 0) -> dict[str, Any]:
    """The counts, the win rate, its interval and the decision. Failures are left out."""
    judged = ~np.isnan(scores)
    interval = mean_interval(scores[judged], questions[judged], seed=seed)
    asked = len(np.unique(questions[judged]))
    return {
        **counts(scores),
        "questions": asked,
        "win_rate_b": float(scores[judged].mean()) if asked else None,
        "interval": interval,
        "decision": decide(interval, asked),
    }


def decide(interval: Sequence[float], questions: int) -> str:
    """A side is better when enough questions put the whole interval on its side of one half."""
    low, high = interval
    if questions < MIN_QUESTIONS or low <= 0.5 <= high:
        return "inconclusive"
    return "b" if low > 0.5 else "a"
