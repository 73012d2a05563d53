"""`calibrate`: fits a run's judge to its labels, and puts the result in words."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel
from scipy import special

from langgraph_jury.errors import InputError, option
from langgraph_jury.files.reading import FilePath
from langgraph_jury.judges.spec import JudgeSpec
from langgraph_jury.labels.fitting import LABELS, Examples, examples_of, named_criteria
from langgraph_jury.labels.threshold import threshold_for, threshold_in_words
from langgraph_jury.labels.validation import RISK, calibration_for
from langgraph_jury.labels.votes import NO_SAMPLE, Labels, checked_by_people
from langgraph_jury.records import Row
from langgraph_jury.records.kinds import GRADES
from langgraph_jury.runs.resuming import stored_spec
from langgraph_jury.runs.store import migrations
from langgraph_jury.runs.store.header import StoredRun, read_run
from langgraph_jury.runs.store.writer import SEAL, require_replaceable, sealed, write_output
from langgraph_jury.stats.agreement import as_verdicts, label_models, votes
from langgraph_jury.stats.calibration import CRITERION, GENERATED, LAYER, LENGTH, ORDERS, Merge
from langgraph_jury.stats.labels import Checked

MIN_LABELS = 20
MIN_QUESTIONS = 10

_LABEL_MORE = "Label a random sample of 100 pairs from `review`, and give those labels."


def calibrate(
    run: FilePath,
    labels: Labels | None = None,
    *,
    out: FilePath,
    agreement: float = 0.85,
    encoding: str = "utf-8",
) -> dict[str, Any]:
    """Fit a run's judge or grader to its labels, write the calibration, and return its figures.

    No model is called. Give the file to the same judge as `calibration=`.

    Args:
        run: A run folder. Labels that came with its pairs are used too.
        labels: More of them, as for `summarize`.
        out: The JSON file to write.
        agreement: What the threshold suggested for a cascade must hold, at 90% confidence.
        encoding: The encoding of the label files.
    """
    if not isinstance(agreement, int | float) or not 0 < agreement < 1:
        raise InputError(
            f"agreement is {agreement!r}. Give a number between 0 and 1, such as 0.85."
        )
    path = Path(out).expanduser()
    require_replaceable(path)
    stored = read_run(Path(run).expanduser(), kind=None)
    spec = _judge_of(stored)
    checked = checked_by_people(stored.folder, stored.rows, labels, encoding)
    rows, warnings = _labelled(as_verdicts(stored.rows), checked)
    if stored.header.kind == GRADES.name:
        cast = {row["id"]: votes(row) for row in rows}
        grades = [row | {"label": cast[row["id"]]} for row in stored.rows if row["id"] in cast]
        fitted = threshold_for(grades, spec, warnings)
        _write(path, fitted)
        return fitted.figures | {"warnings": warnings}
    examples = examples_of(rows, named_criteria(stored.rows))
    _require_enough(examples, warnings)
    calibration = calibration_for(examples, spec.model_dump(), agreement)
    calibration.figures["weights_in_words"] = weights_in_words(calibration.merge, examples)
    _write(path, calibration)
    return calibration.figures | calibration.merge.model_dump() | {"warnings": warnings}


def _write(path: Path, calibration: BaseModel) -> None:
    text = json.dumps(calibration.model_dump() | {"seal": SEAL}, indent=2)
    write_output(path, [sealed(f"{text}\n".encode())])


def _judge_of(run: StoredRun) -> JudgeSpec:
    spec = stored_spec(run.folder, run.header, {})
    if "escalate" in spec.settings:
        raise InputError(
            f"{run.folder} was judged by a cascade, and a calibration fits one judge. Judge the "
            "pairs with that judge alone, and calibrate that run."
        )
    if migrations.UNKNOWN_PROMPT in spec.prompts.values():
        raise InputError(
            f"{run.folder} has only a hash of your own prompts. Repeat the command that made it, "
            "which stores them and calls no model, then calibrate."
        )
    return spec.with_settings(calibration=None)


def _labelled(rows: Sequence[Row], checked: Checked) -> tuple[list[Row], list[str]]:
    """The rows to fit, each with its labels, and the warnings about them."""
    given, warnings = dict(checked.given), [each for each in checked.warnings if each != NO_SAMPLE]
    winners = {row["id"]: row["winner"] for row in rows if row["winner"]}
    unlabelled = [row["id"] for row in rows if row["winner"] and not votes(row)]
    hand_picked = given.keys() & winners.keys() - checked.at_random - checked.for_doubt
    if any(winners[name] in checked.votes[name] for name in hand_picked - checked.corrections):
        hand_picked = set()
    if (corrections := hand_picked | checked.corrections) and not given.keys() >= set(unlabelled):
        given = {name: own for name, own in given.items() if name not in corrections}
        warnings.append(
            f"Labels left out: {len(corrections):,}. They were given with the verdict in view, or "
            "all overrule it, so they are taken as corrections, which would teach the judge that "
            "it is always wrong."
        )
    if (checked.for_doubt - checked.at_random) & given.keys() and not checked.covers(rows):
        warnings.append(
            "Some rows were labelled for being the least certain, so these figures can differ "
            "from the whole run's."
        )
    if failed := sum(not row["winner"] and bool(votes(row) or row["id"] in given) for row in rows):
        warnings.append(f"Labels left out because their rows could not be judged: {failed:,}.")
    cast = {name: {"label": checked.votes[name], "metadata": None} for name in given}
    labelled = [row | cast.get(row["id"], {}) for row in rows if row["winner"]]
    labelled = [row for row in labelled if votes(row)]
    if models := label_models(labelled):
        warnings.append(f"Some labels are a model's ({', '.join(models)}), and not people's.")
    return labelled, warnings


def _require_enough(examples: Examples, warnings: list[str]) -> None:
    useful = examples[~examples.identical]
    asked = len(set(useful.questions))
    classes = [LABELS[sign] for sign in LABELS if len(useful) and useful.votes[:, sign + 1].any()]
    if len(useful) < MIN_LABELS or asked < MIN_QUESTIONS:
        fault = (
            f"Too few labels: {len(useful):,} judged pairs with different responses have one, on "
            f"{asked:,} questions. A calibration needs at least {MIN_LABELS} pairs on "
            f"{MIN_QUESTIONS} questions."
        )
    elif len(classes) < 2:
        fault = (
            f"Every label is {classes[0]!r}. One class alone cannot show where the judge is right "
            "and where it is wrong."
        )
    else:
        return
    raise InputError(" ".join([fault, *warnings, _LABEL_MORE]))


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
    if "false_passes" in figures:
        return threshold_in_words(figures)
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
            f"with {option('agreement')}."
            if threshold["min_confidence"] is None
            else (
                f"{option('min_confidence', threshold['min_confidence'])} holds {target}, and "
                f"decides {threshold['share']:.0%} of the labelled pairs."
            ),
        ]
    )
