"""The calibration file, and the features that it weighs. Swapping A and B negates each."""

import json
import math
import os
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from langgraph_jury.errors import InputError
from langgraph_jury.records import Label, Review, judged_text, validated
from langgraph_jury.stats.tally import Tally, counted, has_probabilities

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


FORMAT_VERSION = 1
"""A change to the features or to the arithmetic here needs a new version."""


class _Part(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class Merge(_Part):
    """A pair's score is the weighted sum of its features: the log-odds that people prefer A."""

    weights: dict[str, float]
    tie_band: float = Field(ge=0, description="A score this close to 0 is a tie.")

    def score(self, features: Mapping[str, float]) -> float:
        return math.fsum(weight * features.get(name, 0) for name, weight in self.weights.items())

    @property
    def named(self) -> set[str]:
        """The criteria or reviewers that have a weight of their own."""
        return {name.removeprefix(CRITERION) for name in self.weights if name.startswith(CRITERION)}


class Fold(Merge):
    """The merge as it was fitted without the labels on these questions."""

    questions: str = Field(description="Their hashes, with spaces between.")


class Confidence(_Part):
    """The chance that a person agrees with a verdict."""

    intercept: float
    slope: float
    """For a verdict of A or B, it is logistic in asinh(the score in favour of that side)."""
    tie: float = Field(ge=0, le=1)

    def of(self, winner: Label, score: float) -> float:
        if winner == "tie":
            return self.tie
        log_odds = self.intercept + self.slope * math.asinh(SIGNS[winner] * score)
        return round((1 + math.tanh(log_odds / 2)) / 2, 4)


class Calibration(_Part):
    """What `calibrate` writes."""

    format_version: int = Field(ge=1)
    decides: Literal["fitted merge", "own merge"]
    """With "own merge" no gain was shown, and the weights serve only the confidence."""
    merge: Merge
    confidence: Confidence
    figures: dict[str, Any]
    judge: dict[str, Any] = Field(description="The spec of the judge that it was fitted for.")
    folds: list[Fold]

    def merge_for(self, question: str) -> Merge:
        """Cross-fitting: a labelled question is judged by weights that never saw its labels."""
        return next((fold for fold in self.folds if question in fold.questions), self.merge)


class Threshold(_Part):
    """What `calibrate` writes for a grader."""

    format_version: int = Field(ge=1)
    threshold: float = Field(ge=0, le=1)
    figures: dict[str, Any]
    judge: dict[str, Any] = Field(description="The spec of the grader that it was fitted for.")


def read_calibration(path: Any) -> Calibration | Threshold:
    remedy = "Give a file that `langgraph-jury calibrate` wrote."
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"calibration must be a path, and is a {type(path).__name__}. {remedy}")
    try:
        data = json.loads(Path(path).expanduser().read_bytes())
    except OSError as error:
        raise InputError(
            f"Cannot read the calibration {path}: {error.strerror}. {remedy}"
        ) from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON ({error}). {remedy}") from None
    if not isinstance(data, dict) or not {"format_version", "judge"} <= data.keys():
        raise InputError(f"{path} is not a calibration. {remedy}")
    if "threshold" in data and data["format_version"] == FORMAT_VERSION:
        return validated(Threshold, data, f"{path} is damaged")
    return checked_calibration(data, str(path))


def checked_calibration(data: Any, where: str) -> Calibration:
    version = data.get("format_version") if isinstance(data, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"{where} has format {version}, and this langgraph-jury reads up to format "
            f"{FORMAT_VERSION}. Upgrade langgraph-jury."
        )
    return validated(Calibration, data, f"{where} is damaged")
