"""Which systems a run compares, and which way round each row has them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from langgraph_jury.records import Row
from langgraph_jury.stats.resampling import Floats
from langgraph_jury.stats.win_rate import scores_of


@dataclass(frozen=True)
class Systems:
    """The named systems in order of appearance, so that of two, A is the first row's A."""

    names: list[str]
    swapped: NDArray[np.bool_]

    @classmethod
    def of(cls, rows: Sequence[Row]) -> "Systems":
        """Find the systems in the rows."""
        matches = [match_of(row) for row in rows]
        names = list(dict.fromkeys(name for match in matches if match for name in match))
        backwards = (names[1], names[0]) if len(names) == 2 else ()
        return cls(names, np.array([match == backwards for match in matches], dtype=bool))

    @property
    def ranked(self) -> bool:
        """Whether there are too many systems for one win rate."""
        return len(self.names) > 2

    def scores(self, outcomes: Iterable[str | None]) -> Floats:
        """What each row's outcome is worth to system B, on whichever side the row has it."""
        scores = scores_of(outcomes)
        return np.where(self.swapped, 1 - scores, scores)


def match_of(row: Row) -> tuple[str, str] | None:
    """A row's two systems, if it names two different ones."""
    a, b = row["model_a"], row["model_b"]
    return (a, b) if a and b and a != b else None
