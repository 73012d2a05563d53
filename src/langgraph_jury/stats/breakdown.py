"""Where B is better: the win rate by category, turn and criterion."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from langgraph_jury.records import Row
from langgraph_jury.stats.criteria import criterion_outcomes
from langgraph_jury.stats.resampling import Floats, Numbers
from langgraph_jury.stats.systems import Systems
from langgraph_jury.stats.win_rate import MIN_QUESTIONS, scores_of, win_rate

MAX_GROUPS = 200


def by_field(
    field: str, rows: Sequence[Row], scores: Floats, questions: Numbers, seed: int
) -> list[dict[str, Any]]:
    """The win rate for each of a field's commonest values. Rows without one are named None."""
    groups: dict[Any, list[int]] = defaultdict(list)
    for index, row in enumerate(rows):
        groups[row[field]].append(index)
    if set(groups) <= {None}:
        return []
    names = sorted(groups, key=lambda name: (name is None, name))
    largest = set(sorted(names, key=lambda name: -len(groups[name]))[:MAX_GROUPS])
    return [
        {"name": name, **win_rate(scores[groups[name]], questions[groups[name]], seed)}
        for name in names
        if name in largest
    ]


def by_criterion(
    rows: Sequence[Row], systems: Systems, questions: Numbers, seed: int
) -> tuple[list[dict[str, Any]], int]:
    """The win rate on each criterion that enough questions share, and the count of the others."""
    spelled: dict[str, str] = {}
    outcomes: dict[str, dict[int, str]] = defaultdict(dict)
    for index, row in enumerate(rows):
        for name, outcome in criterion_outcomes(row).items() if row["winner"] else ():
            # Models vary the case and spacing of one criterion's name.
            key = " ".join(name.casefold().split())
            spelled[key] = min(name, spelled.get(key, name))
            outcomes[key][index] = outcome

    shared = []
    for key, found in sorted(outcomes.items()):
        indices = list(found)
        if len(set(questions[indices])) >= MIN_QUESTIONS:
            scores = scores_of(found.values())
            scores = np.where(systems.swapped[indices], 1 - scores, scores)
            shared.append({"name": spelled[key], **win_rate(scores, questions[indices], seed)})
    return shared, len(outcomes) - len(shared)
