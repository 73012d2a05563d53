"""A Bradley-Terry ranking of three or more systems."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from langgraph_jury.stats.logistic import fit_with_draws
from langgraph_jury.stats.resampling import Floats, Numbers, interval_from
from langgraph_jury.stats.win_rate import win_rate

MAX_SYSTEMS = 100
AVERAGE_RATING = 1000

_POINTS_PER_LOG_ODDS = 400 / np.log(10)


def ranking(
    matches: Sequence[tuple[str, str]],
    scores: Floats,
    questions: Numbers,
    seed: int = 0,
    baseline: str | None = None,
) -> list[dict[str, Any]]:
    """Rate systems on the Elo scale, best first, from (A, B) names and B's scores.

    Systems that no chain of matches links are in different groups, whose ratings do not compare.
    Each system that met the baseline also gets its own win rate against it.
    """
    if not matches:
        return []
    names = sorted({name for match in matches for name in match})
    numbers = {name: number for number, name in enumerate(names)}
    sides = np.array([[numbers[a], numbers[b]] for a, b in matches])
    scores = np.where(sides[:, 0] < sides[:, 1], scores, 1 - scores)
    sides.sort(axis=1)
    pairings, cells = np.unique(sides, axis=0, return_inverse=True)

    identity = np.eye(len(names))
    features = identity[pairings[:, 1]] - identity[pairings[:, 0]]
    group_count, groups = connected_components(sparse.csr_array(features.T @ features))
    estimate, draws = (
        AVERAGE_RATING + _POINTS_PER_LOG_ODDS * strengths
        for strengths in fit_with_draws(
            features, cells.ravel(), scores, questions, seed, free=len(names) - group_count
        )
    )

    has_baseline = (sides == numbers.get(baseline or "", -1)).any(axis=1)
    entries: list[dict[str, Any]] = []
    for number, name in enumerate(names):
        played = (sides == number).any(axis=1)
        own = np.where(sides[:, 1] == number, scores, 1 - scores)[played]
        met = has_baseline[played] & (name != baseline)
        against = win_rate(own[met], questions[played][met], seed) if met.any() else None
        entries.append(
            {
                "name": name,
                "rating": float(estimate[number]),
                "interval": interval_from(draws[:, number], estimate[number], questions[played]),
                "group": int(groups[number]) + 1,
                "pairs": len(own),
                "wins": int((own == 1).sum()),
                "ties": int((own == 0.5).sum()),
                "losses": int((own == 0).sum()),
                "against_baseline": against,
            }
        )
    return sorted(entries, key=lambda entry: (entry["group"], -entry["rating"]))
