"""Orders rows from least to most certain, and measures how much checking in that order helps."""

from collections.abc import Sequence

import numpy as np

from langgraph_jury.records import Row
from langgraph_jury.records.messages import same_response
from langgraph_jury.stats.agreement import votes
from langgraph_jury.stats.resampling import Floats


def by_doubt(rows: Sequence[Row]) -> list[int]:
    """The rows' positions, least certain first."""
    keys = [
        (certainty(row), _margin_for(row), bool(row["consistent"]), row["status"] == "ok")
        for row in rows
    ]
    return sorted(range(len(rows)), key=keys.__getitem__)


def certainty(row: Row) -> float:
    """The confidence on a margin's scale, or else the margin in favour of the verdict.

    Failures are lowest, and identical responses highest.
    """
    if row["winner"] is None:
        return -2.0
    if same_response(row["response_a"], row["response_b"]):
        return 2.0
    confidence: float | None = row.get("confidence")
    return _margin_for(row) if confidence is None else 2 * confidence - 1


def _margin_for(row: Row) -> float:
    """Below zero where a model merge or a chair overruled the reviews."""
    margin: float = row["margin"] or 0.0
    return {"a": margin, "b": -margin}.get(row["winner"], abs(margin))


def checking_curve(rows: Sequence[Row]) -> tuple[Floats, Floats]:
    """Agreement after checking 0, 1, 2... labelled rows: by doubt, and as expected at random.

    A checked row takes its commonest vote, so where people disagree the curve ends below 1.
    """
    rows = [row for row in rows if votes(row)]
    rows = [rows[index] for index in by_doubt(rows)]
    labels = [votes(row) for row in rows]
    before = np.array([own.count(row["winner"]) for own, row in zip(labels, rows, strict=True)])
    after = np.array([max(map(own.count, own)) for own in labels])
    curve = np.cumsum([before.sum(), *(after - before)]) / sum(map(len, labels))
    return curve, np.linspace(curve[0], curve[-1], len(curve))
