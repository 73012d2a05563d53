"""Which systems a run compares, which is the baseline, and which way round each row has them."""

from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from langgraph_jury.files.shapes import ROLES, words
from langgraph_jury.records import Row
from langgraph_jury.stats.resampling import Floats
from langgraph_jury.stats.win_rate import scores_of

Match = tuple[str, str]


@dataclass(frozen=True)
class Systems:
    """The systems that the rows name. Of two, A comes first; more are in order of appearance."""

    names: list[str]
    baseline: str | None
    """None where nothing settles it. Of two systems, A is then the first by name."""
    swapped: NDArray[np.bool_]
    """For each row, whether its `response_a` is system B's."""

    @classmethod
    def of(cls, rows: Sequence[Row], baseline: str | None = None) -> "Systems":
        """Find the systems. Unless it is given, the columns or else the names tell the baseline."""
        matches = dict.fromkeys(match for row in rows if (match := match_of(row)))
        names = list(dict.fromkeys(name for match in matches for name in match))
        if names and baseline is not None and baseline not in names:
            names.append(baseline)  # It answered nothing, and is still one of the systems.
        if baseline is None:
            baseline = _always_first(matches.keys()) or baseline_by_name(names)
        if len(names) != 2:
            return cls(names, baseline, np.zeros(len(rows), dtype=bool))
        a, b = sorted(names, key=lambda name: (name != baseline, name))
        if len(matches) == 1:
            return cls([a, b], baseline, np.full(len(rows), (b, a) in matches))
        swapped = [
            row["model_a"] != row["model_b"] and (row["model_a"] == b or row["model_b"] == a)
            for row in rows
        ]
        return cls([a, b], baseline, np.array(swapped, dtype=bool))

    @property
    def ranked(self) -> bool:
        """Whether there are too many systems for one win rate."""
        return len(self.names) > 2

    def scores(self, outcomes: Iterable[str | None]) -> Floats:
        """What each row's outcome is worth to system B, on whichever side the row has it."""
        scores = scores_of(outcomes)
        return np.where(self.swapped, 1 - scores, scores)


def match_of(row: Row) -> Match | None:
    """A row's two systems, if it names two different ones."""
    a, b = row["model_a"], row["model_b"]
    return (a, b) if a and b and a != b else None


def baseline_by_name(names: Sequence[str]) -> str | None:
    """Of two systems with names such as `prompt_old` and `prompt_new`, the first."""
    if len(names) != 2:
        return None
    found = {
        one
        for one, other in (names, names[::-1])
        for old, new in ROLES
        if (old in words(one) and new in words(other))
        or words(one) == ["baseline"]
        or words(other) == ["candidate"]
    }
    return found.pop() if len(found) == 1 else None


def _always_first(matches: Set[Match]) -> str | None:
    first = {a for a, _ in matches}
    return first.pop() if len(first) == 1 else None
