"""The numbers that a calibration weighs. Swapping A and B changes the sign of each."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise
from typing import Any

from langgraph_jury.records import Label, Review, judged_text
from langgraph_jury.scoring.tally import Tally, counted, has_probabilities

CRITERION = "criterion: "
"""Starts the name of a named criterion's or reviewer's feature."""
GENERATED = "generated criteria"
LAYER = "change in layer "
ORDERS = "both orders agree"
LENGTH = "length"

SIGNS: dict[Label, int] = {"a": 1, "tie": 0, "b": -1}

_LARGEST_MARGIN = 1 - 1e-9


def top_criterion(review: Review) -> str:
    """The review's criterion or, for a sub-criterion, the one at the top that it is a part of."""
    return review.criterion.partition(" / ")[0] if review.parent else review.criterion


def length_ratio(pair: Mapping[str, Any]) -> float:
    a, b = (len(judged_text(pair[f"response_{side}"])) + 1 for side in "ab")
    return a / b


def features_of(
    verdict: Mapping[str, Any], length_ratio: float, named: Collection[str]
) -> dict[str, float]:
    """Of a verdict before calibration. Criteria that are not in `named` are pooled."""
    reviews = counted(map(Review.model_validate, verdict["reviews"]))
    groups: dict[str, list[Review]] = defaultdict(list)
    layers: dict[int, list[Review]] = defaultdict(list)
    for review in reviews:
        name = top_criterion(review)
        groups[CRITERION + name if name in named else GENERATED].append(review)
        layers[review.layer].append(review)
    features = {name: _preference(group) for name, group in groups.items()}
    for before, after in pairwise(sorted(layers)):
        features[f"{LAYER}{after}"] = _preference(layers[after]) - _preference(layers[before])
    features[ORDERS] = SIGNS[verdict["winner"]] if verdict["consistent"] else 0
    features[LENGTH] = math.tanh(math.log(length_ratio))
    return features


def _preference(reviews: Sequence[Review]) -> float:
    """How far the reviews prefer A: in log-odds, in points of the scale, or in votes."""
    margin = Tally().margin(reviews)
    if not has_probabilities(reviews[0]):
        return margin
    return 2 * math.atanh(max(-_LARGEST_MARGIN, min(margin, _LARGEST_MARGIN)))
