"""The lowest confidence at which a judge holds a chosen agreement (arXiv 2407.18370).

A search tests thresholds from the highest down, and stops at the first that fails, which keeps its
risk at that of one test. As a few unlucky pairs can end it early, there are three searches from
different starts, which share the risk.
"""

from itertools import takewhile
from typing import Any

import numpy as np
from scipy import special

from langgraph_jury.calibration.examples import Examples
from langgraph_jury.stats.resampling import Floats, Numbers

RISK = 0.1

_STARTS = (0.25, 0.6, 1.0)
"""Each search starts at the highest threshold that decides this share of the pairs."""
_LEVEL = 0.02
"""Of each test. It is below a third of the risk, because the new pairs are a sample too."""


def suggested_threshold(
    examples: Examples, confidences: Floats, hits: Floats, agreement: float
) -> dict[str, Any]:
    """`min_confidence` is None if none holds. `share` is the share of pairs that it decides."""
    judged = ~examples.identical  # Those would flatter the judge, which never reads them.
    steps = np.floor(confidences[judged] * 100 + 1e-9) / 100
    hits, questions = hits[judged], examples.question_numbers[judged]
    votes, correlation = examples.votes[judged].sum(axis=1), _correlation(hits, questions)

    def holds(threshold: float) -> bool:
        """The exact binomial test, on the pairs' effective number (Kish's design effect)."""
        weights = votes * (steps >= threshold)  # Each vote counts once, as in a report.
        by_pair, by_question = (weights**2).sum(), (np.bincount(questions, weights) ** 2).sum()
        count = weights.sum() ** 2 / (by_pair + correlation * (by_question - by_pair))
        right = count * np.average(hits, weights=weights)
        chance = special.betainc(right, count - right + 1, agreement) if right else 1
        return bool(chance <= _LEVEL)

    held: list[float] = []
    for share in _STARTS:
        start = np.sort(steps)[int((1 - share) * len(steps))]
        held += takewhile(holds, np.unique(steps[steps <= start])[::-1].tolist())
    lowest = min(held, default=None)
    share = 0.0 if lowest is None else float((confidences >= lowest).mean())
    return {"agreement": agreement, "min_confidence": lowest, "share": share}


def _correlation(hits: Floats, questions: Numbers) -> float:
    """Of the hits on two pairs that have the same question, from 0 to 1."""
    sizes, centred = np.bincount(questions), hits - hits.mean()
    if not (couples := (sizes * (sizes - 1)).sum()) or not np.ptp(hits):
        return 1.0
    products = (np.bincount(questions, centred) ** 2).sum() - (centred**2).sum()
    return float(np.clip(products / couples / hits.var(), 0, 1))
