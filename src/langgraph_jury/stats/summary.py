"""From rows to the summary that `report --json` prints."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from langgraph_jury.records import Row
from langgraph_jury.stats.agreement import label_measures, position_bias, votes
from langgraph_jury.stats.breakdown import MAX_GROUPS, by_criterion, by_field
from langgraph_jury.stats.correction import corrected_win_rate
from langgraph_jury.stats.doubt import checking_curve
from langgraph_jury.stats.length import length_controlled, length_gap
from langgraph_jury.stats.ranking import MAX_SYSTEMS, ranking
from langgraph_jury.stats.resampling import Floats, Numbers, question_numbers
from langgraph_jury.stats.systems import Systems, match_of
from langgraph_jury.stats.win_rate import MIN_QUESTIONS, win_rate

Summary = dict[str, Any]

HIGH_POSITION_BIAS = 0.3

_RATE = ("win_rate_b", "interval", "decision")
_CURVE_STEPS = 20


@dataclass(frozen=True)
class Checked:
    """What people said of a run's rows, by id, and how those rows were chosen."""

    labels: Mapping[str, str] = field(default_factory=dict)
    at_random: Set[str] = frozenset()
    for_doubt: Set[str] = frozenset()
    sample_outdated: bool = False
    warnings: Sequence[str] = ()


def overview(
    rows: Sequence[Row], checked: Checked | None = None, *, finished: bool = True, seed: int = 0
) -> Summary:
    """The counts, and the decision or the ranking: the quick part of the summary."""
    checked = checked or Checked()
    systems, questions, scores = _scored(rows, checked)
    summary: Summary = {
        **win_rate(scores, questions, seed),
        "systems": systems.names,
        "finished": finished,
        "partial": sum(row["status"] == "partial" for row in rows),
        "checked": sum(row["id"] in checked.labels for row in rows),
        "position_bias": position_bias(rows),
        "correction": None,
        "sample_outdated": checked.sample_outdated,
        "ranking": None,
    }
    if systems.ranked:
        summary |= dict.fromkeys(_RATE)
        matches = {
            index: match
            for index, row in enumerate(rows)
            if (match := match_of(row)) and not np.isnan(scores[index])
            if len(systems.names) <= MAX_SYSTEMS
        }
        used = list(matches)
        summary["ranking"] = ranking(list(matches.values()), scores[used], questions[used], seed)
    elif checked.at_random and summary["checked"] < len(rows):
        summary |= _corrected(rows, checked, systems, questions, seed)
    summary["warnings"] = [*checked.warnings, *_warnings(summary, rows, systems)]
    return summary


def full_summary(
    rows: Sequence[Row],
    checked: Checked | None = None,
    *,
    finished: bool = True,
    judge_model: str | None = None,
    seed: int = 0,
) -> Summary:
    """The overview, the breakdowns, and the judge held against any labels."""
    checked = checked or Checked()
    summary = overview(rows, checked, finished=finished, seed=seed)
    summary |= {"length_controlled": None, "by_category": [], "by_turn": [], "by_criterion": []}
    if summary["ranking"] is None:
        systems, questions, scores = _scored(rows, checked)
        gaps = np.array([length_gap(row) for row in rows]) * np.where(systems.swapped, -1.0, 1.0)
        summary["length_controlled"] = length_controlled(scores, gaps, questions, seed)
        summary["by_category"] = by_field("category", rows, scores, questions, seed)
        summary["by_turn"] = by_field("turn", rows, scores, questions, seed)
        summary["by_criterion"], summary["rare_criteria"] = by_criterion(
            rows, systems, questions, seed
        )
        if len({row["category"] for row in rows}) > MAX_GROUPS:
            summary["warnings"].append(f"Only the {MAX_GROUPS} largest categories are listed.")
    summary.setdefault("rare_criteria", 0)

    source, labelled = _yardstick(rows, checked)
    summary |= label_measures(labelled, judge_model=judge_model, seed=seed)
    summary["agreement_on"] = source if labelled else None
    summary["checking_curve"] = _curve_points(labelled)
    if checked.labels and not labelled and checked.for_doubt:
        summary["warnings"].append(
            "Rows that were picked for doubt understate the judge's agreement, so none is given. "
            "Draw a sample with `review --random`."
        )
    return summary


def _scored(rows: Sequence[Row], checked: Checked) -> tuple[Systems, Numbers, Floats]:
    systems = Systems.of(rows)
    final = (checked.labels.get(row["id"], row["winner"]) for row in rows)
    return systems, question_numbers(rows), systems.scores(final)


def _corrected(
    rows: Sequence[Row], checked: Checked, systems: Systems, questions: Numbers, seed: int
) -> Summary:
    judge = systems.scores(row["winner"] for row in rows)
    human = systems.scores(
        checked.labels[row["id"]] if row["id"] in checked.at_random else None for row in rows
    )
    sampled = ~np.isnan(human)
    alone = {
        "judge_alone": win_rate(judge, questions, seed),
        "labels_alone": win_rate(human, questions, seed),
    }
    return {
        **corrected_win_rate(judge, human, questions, seed),
        "correction": {
            "pairs": int(sampled.sum()),
            "questions": len(set(questions[sampled])),
            **{name: {key: rate[key] for key in _RATE} for name, rate in alone.items()},
        },
    }


def _yardstick(rows: Sequence[Row], checked: Checked) -> tuple[str, list[Row]]:
    """The judged rows whose labels measure the judge fairly, and where those labels come from."""
    judged = [row for row in rows if row["winner"]]
    relabelled = [
        row | {"label": checked.labels[row["id"]]} if row["id"] in checked.labels else row
        for row in judged
    ]
    if checked.at_random and any(row["id"] not in checked.labels for row in rows):
        return "random sample", [row for row in relabelled if row["id"] in checked.at_random]
    if all(votes(row) for row in relabelled):
        return "all rows", relabelled
    if checked.for_doubt & checked.labels.keys():
        # Neither the doubtful rows nor the rest stand for the whole.
        return "labelled rows", [row for row in judged if votes(row)]
    return "labelled rows", [row for row in relabelled if votes(row)]


def _curve_points(labelled: Sequence[Row]) -> list[dict[str, float]]:
    if len(labelled) < MIN_QUESTIONS:
        return []
    doubt, random = checking_curve(labelled)
    return [
        {"checked": n / len(labelled), "by_doubt": float(doubt[n]), "at_random": float(random[n])}
        for n in (round(step * len(labelled) / _CURVE_STEPS) for step in range(_CURVE_STEPS + 1))
    ]


def _warnings(summary: Summary, rows: Sequence[Row], systems: Systems) -> list[str]:
    found = []
    if not summary["finished"]:
        found.append("The run is unfinished. The same `judge` command will finish it.")
    if (bias := summary["position_bias"] or 0) > HIGH_POSITION_BIAS:
        found.append(
            f"Position bias is high: {bias:.0%} of outcomes change with the order of the "
            "responses. Each verdict uses both orders, but this judge is easily swayed, so check "
            "a sample with `review`."
        )
    if swapped := systems.swapped.sum():
        a, b = systems.names
        found.append(
            f"The systems change sides in {swapped:,} of {len(rows):,} pairs. Results are counted "
            f"by name: A is {a} and B is {b}, as in the first pair."
        )
    if systems.names and (unnamed := sum(match_of(row) is None for row in rows)):
        fate = "left out of the ranking" if systems.ranked else "counted by position"
        found.append(f"Pairs that do not name two systems are {fate}: {unnamed:,}.")
    if len(systems.names) > MAX_SYSTEMS:
        found.append(
            f"The pairs name {len(systems.names):,} systems, and at most {MAX_SYSTEMS} can be "
            "ranked. Check the columns model_a and model_b."
        )
    if summary["ranking"]:
        if summary["ranking"][-1]["group"] > 1:
            found.append("Some groups of systems never met. Ratings compare only within a group.")
        if summary["questions"] < MIN_QUESTIONS:
            found.append(f"With under {MIN_QUESTIONS} questions, the ranking is only a hint.")
    return found
