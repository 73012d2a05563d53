"""The win rate that people would give, from their labels on a random sample of the rows.

This is prediction-powered inference with a tuned weight: the sample's human win rate, moved by how
far the judge's win rate on all rows lies from its win rate on the sample. The weight is how well
the verdicts predict the labels, so a useless judge leaves the human win rate as it is.
"""

import numpy as np

from langgraph_jury.records.summary import Estimate
from langgraph_jury.stats.resampling import (
    Floats,
    Numbers,
    extreme_size,
    interval_from,
    resampled_sums,
)
from langgraph_jury.stats.win_rate import decide


def corrected_win_rate(
    judge: Floats, human: Floats, questions: Numbers, seed: int = 0, known: Floats | None = None
) -> Estimate:
    """Correct the judge's scores by the human ones, which are NaN outside the random sample.

    `known` has the human scores of all labelled rows. The result is one that they leave possible.
    """
    sampled = questions[~np.isnan(human)]
    asked = len(np.unique(sampled))
    # A failed verdict counts as a tie: verdicts serve only to predict the labels.
    columns = _columns(np.nan_to_num(judge, nan=0.5), human)
    # Add one error each way as a prior: no errors in a sample does not mean a perfect judge.
    extremes = _columns(np.array([0.0, 1.0]), np.array([1.0, 0.0]))
    extremes *= extreme_size(human[~np.isnan(human)], sampled)

    sums = columns.sum(axis=0)
    estimate = float(_estimate(sums, _weight(sums + extremes.mean(axis=0))))
    draws = resampled_sums(columns, questions, extremes, seed).T
    interval = interval_from(_estimate(draws, _weight(draws)), estimate, sampled)
    if known is not None:
        least, most = (float(np.nan_to_num(known, nan=rest).mean()) for rest in (0, 1))
        estimate = min(max(estimate, least), most)
        interval = [min(interval[0], estimate), max(interval[1], estimate)]
    if asked < 2:
        interval = [0.0, 1.0]
    return {"win_rate_b": estimate, "interval": interval, "decision": decide(interval, asked)}


def _columns(judge: Floats, human: Floats) -> Floats:
    """The terms whose sums `_weight` and `_estimate` need: two on all rows, five on the sample."""
    sampled = ~np.isnan(human)
    human = np.nan_to_num(human)
    on_sample = [sampled, human, judge * sampled, judge * human, judge**2 * sampled]
    return np.column_stack([np.ones(len(judge)), judge, *on_sample])


def _weight(sums: Floats) -> Floats:
    """The slope of labels on verdicts in the sample, kept from 0 to 1."""
    human, judge, product, square = sums[3:] / sums[2]
    slope: Floats = (product - human * judge) / np.maximum(square - judge**2, 1e-12)
    return np.clip(slope, 0, 1)


def _estimate(sums: Floats, weight: Floats) -> Floats:
    rows, judge, sampled, human, judge_on_sample = sums[:5]
    rate: Floats = human / sampled + weight * (judge / rows - judge_on_sample / sampled)
    return np.clip(rate, 0, 1)
