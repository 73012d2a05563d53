"""Which rows a person should check first, and what that gains."""

from collections.abc import Sequence

import numpy as np

from langgraph_jury.records import Row
from langgraph_jury.stats.agreement import votes
from langgraph_jury.stats.resampling import Floats


def by_doubt(rows: Sequence[Row]) -> list[int]:
    """The rows' positions, least certain first: failures, then by the size of the margin."""
    return sorted(range(len(rows)), key=lambda index: _certainty(rows[index]))


def _certainty(row: Row) -> tuple[float, bool, bool]:
    margin = row["margin"] or 0.0
    if row["winner"] is None:
        support = -2.0
    elif row["response_a"] == row["response_b"]:
        support = 2.0  # A margin of zero, yet nothing to check.
    else:
        # Below zero where a merge or a chair overruled the reviews.
        support = {"a": margin, "b": -margin, "tie": abs(margin)}[row["winner"]]
    return support, bool(row["consistent"]), row["status"] == "ok"


def checking_curve(rows: Sequence[Row]) -> tuple[Floats, Floats]:
    """Agreement after checking 0, 1, 2... labelled rows: by doubt, and as expected at random.

    A checked row takes its commonest vote, so where people disagree the curve ends below 1.
    """
    rows = [row for row in rows if votes(row)]
    rows = [rows[index] for index in by_doubt(rows)]
    cast = [votes(row) for row in rows]
    before = np.array([own.count(row["winner"]) for own, row in zip(cast, rows, strict=True)])
    after = np.array([max(map(own.count, own)) for own in cast])
    curve = np.cumsum([before.sum(), *(after - before)]) / sum(map(len, cast))
    return curve, np.linspace(curve[0], curve[-1], len(curve))
