"""A calibration's figures and weights, in words."""

from typing import Any

import numpy as np
from scipy import special

from langgraph_jury.calibration.examples import Examples
from langgraph_jury.calibration.threshold import RISK
from langgraph_jury.scoring.calibration import Merge
from langgraph_jury.scoring.features import CRITERION, GENERATED, LAYER, LENGTH, ORDERS

_CLEAR = 2.0
"""A weight is clear if it lies this many standard errors from 0."""
_SMALL = 1 / 3
"""A weight below this share of the largest is small."""

_NAMES = {GENERATED: "the generated criteria", ORDERS: "whether both orders agree"}


def weights_in_words(merge: Merge, examples: Examples) -> str:
    """Such as "Your labels follow Accuracy, and ignore Tone"."""
    features = examples.features[~examples.identical]
    sizes = np.sqrt((features**2).mean(axis=0))
    weights = np.array([merge.weights[name] for name in examples.names])
    chances, scaled = special.expit(features @ weights), features / sizes
    curvature = (scaled.T * chances * (1 - chances)) @ scaled + np.eye(len(sizes))
    effects, errors = weights * sizes, np.sqrt(np.diag(np.linalg.inv(curvature)))
    clear = np.abs(effects) > _CLEAR * errors
    if not clear.any():
        return "No single criterion clearly explains your labels, and nor does length."
    small = np.abs(effects) < _SMALL * np.abs(effects).max()
    groups: dict[str, list[str]] = {"follow": [], "go against": [], "favour": [], "ignore": []}
    for place in np.argsort(-np.abs(effects)):
        name, effect = examples.names[place], effects[place]
        if clear[place] and name == LENGTH:
            groups["favour"].append(f"the {'longer' if effect > 0 else 'shorter'} response")
        elif clear[place]:
            groups["follow" if effect > 0 else "go against"].append(_plain(name))
        elif small[place] and name.startswith((CRITERION, GENERATED)):
            groups["ignore"].append(_plain(name))
    parts = [f"{verb} {_listed(names)}" for verb, names in groups.items() if names]
    parts[-1] = "and " * (len(parts) > 1) + parts[-1]
    return f"Your labels {', '.join(parts)}."


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _plain(name: str) -> str:
    return (
        f"the {name}" if name.startswith(LAYER) else _NAMES.get(name, name.removeprefix(CRITERION))
    )


def figures_in_words(figures: dict[str, Any]) -> str:
    low, high = figures["interval"]
    threshold = figures["threshold"]
    target = f"{threshold['agreement']:.0%} agreement at {1 - RISK:.0%} confidence"
    return "\n".join(
        [
            f"Labelled pairs: {figures['labels']:,}, on {figures['questions']:,} questions.",
            f"Agreement on held-out questions: {figures['agreement_before']:.1%} before, "
            f"{figures['agreement_fitted']:.1%} with fitted weights "
            f"({100 * figures['difference']:+.1f} points; 95% interval {100 * low:+.1f} to "
            f"{100 * high:+.1f}).",
            "That is a gain, so the fitted weights will decide."
            if figures["gain"]
            else "No gain is shown, so the merge is kept as it is. Only the confidence is fitted.",
            figures["weights_in_words"],
            f"No threshold holds {target} on these labels. Label more pairs, or ask for less "
            "with --agreement."
            if threshold["min_confidence"] is None
            else f"--min-confidence {threshold['min_confidence']:g} holds {target}, and decides "
            f"{threshold['share']:.0%} of the labelled pairs.",
        ]
    )
