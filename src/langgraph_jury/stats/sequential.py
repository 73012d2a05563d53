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
_MOST_AT_STAKE = 0.9


def place_of(row: Mapping[str, Any], seed: int) -> str:
    """A sort key that puts questions in a random order, whatever the order of the rows."""
    return fingerprint(["sample", seed, row.get("task") or question_key(row["question"])])


def is_shown_above(scores: Floats, weights: Floats, floor: float, budget: int) -> bool:
    """Whether the weighted mean lies above `floor`, after some of at most `budget` questions.

    Each question so far has a score and a weight, both from 0 to 1.
    """
    means = (0.5 + (weights * scores).cumsum()) / (1 + weights.cumsum())
    squares = 0.25 + ((weights * (scores - means)) ** 2).cumsum()
    # A bet may depend only on the questions before it.
    variances = np.append(0.25, squares / np.arange(2, len(scores) + 2))[:-1]
    bets = np.sqrt(2 * _GOAL / (budget * variances))
    bets = bets.clip(max=_MOST_AT_STAKE / max(floor, _MOST_AT_STAKE))
    gains = weights * (scores - floor)
    return bool((np.log1p(bets * gains).cumsum() >= _GOAL).any() and gains.sum() > 0)


def _lowest_mean(scores: Floats, weights: Floats, budget: int) -> float:
    low, high = 0.0, 1.0
    for _ in range(40):
        middle = (low + high) / 2
        is_above = is_shown_above(scores, weights, middle, budget)
        low, high = (middle, high) if is_above else (low, middle)
    return low


def sequential_interval(
    values: Floats, places: Sequence[str], budget: int, most_rows: int
) -> list[float]:
    """The 95% interval of the rows' mean. No question has over `most_rows`. NaN is left out."""
    kept = ~np.isnan(values)
    questions = np.unique(np.array(places)[kept], return_inverse=True)[1]
    sizes = np.bincount(questions)
    scores, weights = np.bincount(questions, values[kept]) / sizes, sizes / most_rows
    return [_lowest_mean(scores, weights, budget), 1 - _lowest_mean(1 - scores, weights, budget)]


def widened(corrected: list[float], ordinary: list[float], sequential: list[float]) -> list[float]:
    """An interval that labels have corrected, with all that stopping early adds to either end."""
    return [
        max(corrected[0] - max(ordinary[0] - sequential[0], 0), 0),
        min(corrected[1] + max(sequential[1] - ordinary[1], 0), 1),
    ]
