"""An interval that holds however early a run stops: hedged betting (Waudby-Smith and Ramdas).

We bet, question by question, that the scores lie above some mean. If they do not, the chance that
the stake ever grows fortyfold is at most 1 in 40. So once it has, that mean is ruled out. A second
bet is on the other side.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from langgraph_jury.records import fingerprint
from langgraph_jury.stats.resampling import Floats, question_key

_GOAL = math.log(40)
CRITICAL_VALUE = math.sqrt(2 * _GOAL)
"""About the half-width of the interval after the last question, in standard errors."""

_MOST_AT_STAKE = 0.9


def place_of(row: Mapping[str, Any], seed: int) -> str:
    """A sort key that puts questions in a random order, whatever the order of the rows."""
    return fingerprint(["sample", seed, row.get("task") or question_key(row["question"])])


def is_shown_above(scores: Floats, floor: float, budget: int) -> bool:
    """`scores` are from 0 to 1, one for each question so far, of at most `budget` questions."""
    seen = np.arange(2, len(scores) + 2)
    means = (0.5 + scores.cumsum()) / seen
    variances = (0.25 + ((scores - means) ** 2).cumsum()) / seen
    # A bet may depend only on the questions before it.
    bets = CRITICAL_VALUE / np.sqrt(budget * np.append(0.25, variances)[:-1])
    bets = bets.clip(max=_MOST_AT_STAKE / max(floor, _MOST_AT_STAKE))
    has_won = (np.log1p(bets * (scores - floor)).cumsum() >= _GOAL).any()
    return bool(has_won and scores.mean() > floor)


def _lowest_mean(scores: Floats, budget: int) -> float:
    low, high = 0.0, 1.0
    for _ in range(40):
        middle = (low + high) / 2
        low, high = (middle, high) if is_shown_above(scores, middle, budget) else (low, middle)
    return low


def sequential_estimate(
    values: Floats, places: Sequence[str], budget: int
) -> tuple[float | None, list[float]]:
    """The mean and its 95% interval, with each question counting once. NaN is left out."""
    kept = ~np.isnan(values)
    questions = np.unique(np.array(places)[kept], return_inverse=True)[1]
    scores = np.bincount(questions, values[kept]) / np.bincount(questions)
    interval = [_lowest_mean(scores, budget), 1 - _lowest_mean(1 - scores, budget)]
    return float(scores.mean()) if len(scores) else None, interval


def widened(corrected: list[float], ordinary: list[float], sequential: list[float]) -> list[float]:
    """An interval that labels have corrected, with all that stopping early adds to either end."""
    return [
        max(corrected[0] - max(ordinary[0] - sequential[0], 0), 0),
        min(corrected[1] + max(sequential[1] - ordinary[1], 0), 1),
    ]
