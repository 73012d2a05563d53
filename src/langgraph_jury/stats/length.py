"""The win rate with the effect of response length removed."""

from typing import Any

import numpy as np
from scipy import special

from langgraph_jury.records import Row, judged_text
from langgraph_jury.stats.logistic import fit_with_draws
from langgraph_jury.stats.resampling import Floats, Numbers, interval_from
from langgraph_jury.stats.win_rate import MIN_QUESTIONS, decide

MIN_ROWS_EACH_WAY = 5


def length_gap(row: Row) -> int:
    """How many characters longer B's judged text is than A's."""
    if "length_gap" in row:  # Noted before the texts were dropped to save memory.
        return int(row["length_gap"])
    return len(judged_text(row["response_b"])) - len(judged_text(row["response_a"]))


def length_controlled(
    scores: Floats, gaps: Floats, questions: Numbers, seed: int = 0
) -> dict[str, Any] | None:
    """B's win rate at equal length: the intercept of a logistic fit on tanh(length gap).

    None where one side is nearly always the longer, since length and quality cannot then be told
    apart.
    """
    judged = ~np.isnan(scores)
    scores, gaps, questions = scores[judged], gaps[judged], questions[judged]
    each_way = min((gaps >= 0).sum(), (gaps <= 0).sum())
    asked = len(np.unique(questions))
    if each_way < MIN_ROWS_EACH_WAY or asked < MIN_QUESTIONS:
        return None
    # The median, so that one runaway response does not make all other gaps look tiny.
    typical = np.median(np.abs(gaps[gaps != 0])) if gaps.any() else 1
    levels, cells = np.unique(np.tanh(gaps / typical).round(2), return_inverse=True)
    features = np.column_stack([np.ones(len(levels)), levels])
    estimate, draws = fit_with_draws(features, cells, scores, questions, seed, free=1)
    rate = float(special.expit(estimate[0]))
    interval = interval_from(special.expit(draws[:, 0]), rate, questions)
    return {"win_rate_b": rate, "interval": interval, "decision": decide(interval, asked)}
