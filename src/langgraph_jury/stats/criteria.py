"""Who won on each criterion, from a verdict's reviews."""

import math
from collections import defaultdict
from typing import Any

from langgraph_jury.records import Row

_LEAST_PROBABILITY = 1e-12
_CHOICE_LEANS = {"a": 1, "tie": 0, "b": -1}


def criterion_outcomes(row: Row) -> dict[str, str]:
    """The outcome on each criterion or reviewer, from its last layer that was read in both orders.

    Sub-criteria count towards their parent.
    """
    readings: dict[tuple[str, int, int, str], list[dict[str, Any]]] = defaultdict(list)
    for review in row["reviews"]:
        if review["choice"] is not None:
            name = review["parent"] or review["criterion"]
            readings[name, review["layer"], review["sample"], review["criterion"]].append(review)

    leans: dict[str, dict[int, float]] = defaultdict(lambda: defaultdict(float))
    for (name, layer, *_), reviews in readings.items():
        if len({review["order"] for review in reviews}) == 2:
            leans[name][layer] += sum(review["weight"] * lean_of(review) for review in reviews)
    return {name: side_of(layers[max(layers)]) for name, layers in leans.items()}


def is_probability(review: dict[str, Any]) -> bool:
    """Whole scores start at 1 each, so they never add up to 1."""
    return math.isclose((review["score_a"] or 0) + (review["score_b"] or 0), 1, abs_tol=1e-3)


def lean_of(review: dict[str, Any]) -> float:
    """How far a review favours A, on a scale on which the two orders can be added."""
    a, b = review["score_a"], review["score_b"]
    if a is None or b is None:
        return _CHOICE_LEANS[review["choice"]]
    if is_probability(review):
        return math.log(max(a, _LEAST_PROBABILITY) / max(b, _LEAST_PROBABILITY))
    return float(a - b)


def side_of(lean: float) -> str:
    if abs(lean) < 1e-9:
        return "tie"
    return "a" if lean > 0 else "b"
