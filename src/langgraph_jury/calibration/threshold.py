"""The lowest confidence at which a judge holds a chosen agreement (arXiv 2407.18370).

Thresholds are tested from the highest down, and the search stops at the first that fails. Testing
in a fixed order keeps the risk of the whole search at that of one test.
"""

from typing import Any

import numpy as np
from scipy import special

from langgraph_jury.calibration.examples import Examples
from langgraph_jury.stats.resampling import Floats, Numbers

RISK = 0.1

_FIRST_SHARE = 0.25
_FIRST_MISSES = 1


def suggested_threshold(
    examples: Examples, confidences: Floats, hits: Floats, agreement: float
) -> dict[str, Any]:
    """`min_confidence` is None if none holds. `share` is the share of pairs that it decides."""
    judged = ~examples.identical  # Those would flatter the judge, which never reads them.
    steps = np.floor(confidences[judged] * 100 + 1e-9) / 100
    hits, questions = hits[judged], examples.question_numbers[judged]
    # A test on a few pairs fails even for a good judge, and would end the search.
    needed = next(
        (n for n in range(2, len(hits)) if _holds(n, _FIRST_MISSES, agreement)), len(hits)
    )
    needed = max(needed, int(_FIRST_SHARE * len(hits)))
    correlation, lowest = _correlation(hits, questions), None
    for threshold in np.unique(steps)[::-1].tolist():
        sizes = np.bincount(questions[steps >= threshold])
        if sizes.sum() < needed:
            continue
        # Pairs on one question count for less than independent ones (Kish's design effect).
        count = sizes.sum() / (1 + correlation * ((sizes**2).sum() / sizes.sum() - 1))
        if not _holds(count, count * (1 - hits[steps >= threshold].mean()), agreement):
            break
        lowest = threshold
    share = 0.0 if lowest is None else float((confidences >= lowest).mean())
    return {"agreement": agreement, "min_confidence": lowest, "share": share}


def _holds(count: float, misses: float, agreement: float) -> bool:
    """The exact binomial test, for counts that need not be whole."""
    return misses < count and special.betainc(count - misses, misses + 1, agreement) <= RISK


def _correlation(hits: Floats, questions: Numbers) -> float:
    """Of the hits on two pairs that have the same question, from 0 to 1."""
    sizes, centred = np.bincount(questions), hits - hits.mean()
    if not (couples := (sizes * (sizes - 1)).sum()) or not np.ptp(hits):
        return 1.0
    products = (np.bincount(questions, centred) ** 2).sum() - (centred**2).sum()
    return float(np.clip(products / couples / hits.var(), 0, 1))
