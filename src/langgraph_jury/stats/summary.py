"""From rows to the summary that `report --json` prints."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from langgraph_jury.errors import option
from langgraph_jury.records import Row, Usage, fingerprint
from langgraph_jury.records.cases import Coverage, StopRule
from langgraph_jury.records.messages import holds_thinking, same_response
from langgraph_jury.records.results import HEAD_REVIEWER, is_read_alone
from langgraph_jury.records.summary import Controls, Estimate, Ranked, Summary
from langgraph_jury.stats.agreement import (
    checking_curve,
    label_measures,
    label_models,
    position_bias,
)
from langgraph_jury.stats.answers import AnswerFacts, gives_one_answer, misses, secrets_warning
from langgraph_jury.stats.breakdown import MAX_GROUPS, by_criterion, by_field, stage_summary
from langgraph_jury.stats.completeness import completeness
from langgraph_jury.stats.controls import passed_controls
from langgraph_jury.stats.correction import corrected_win_rate
from langgraph_jury.stats.facts import facts_of_pairs
from langgraph_jury.stats.labels import Checked, about_the_labels, measuring_rows
from langgraph_jury.stats.logistic import length_controlled, length_gap
from langgraph_jury.stats.obstacles import contradiction, labels_decide, unfinished
from langgraph_jury.stats.ranking import MAX_SYSTEMS, open_neighbours, ranking
from langgraph_jury.stats.resampling import Floats, Numbers, question_key, question_numbers
from langgraph_jury.stats.sequential import place_of, sequential_interval, widened
from langgraph_jury.stats.systems import Systems, baseline_by_name, match_of
from langgraph_jury.stats.win_rate import MIN_QUESTIONS, decide, detectable_loss, win_rate

_CURVE_STEPS = 20
_KEPT = (
    *("id", "model_a", "model_b", "category", "turn", "label"),
    *("winner", "status", "margin", "consistent", "confidence", "uncalibrated"),
)


@dataclass(frozen=True)
class RunFacts:
    """What is known of a run besides its rows."""

    finished: bool = True
    last_command_finished: bool = True
    coverage: Coverage = field(default_factory=Coverage)
    baseline: str | None = None
    judge_model: str | None = None
    usage: Usage | None = None
    """All that the judge spent, with the calls that a stop cut short, which no row counts."""
    controls: Controls | None = None
    was_asked: bool = False
    """Whether the run asked systems, as opposed to reading their responses from files."""


def full_summary(rows: Sequence[Row], checked: Checked, run: RunFacts, seed: int = 0) -> Summary:
    """The overview, the breakdowns, and the judge measured against any labels."""
    questions = question_numbers(rows)
    whole_rows, rows, usage = rows, [], Usage()
    for row, question in zip(whole_rows, questions, strict=True):
        # Padded, so that a subset of these rows numbers its questions in the same order.
        rows.append(without_texts(row, run.coverage.stop_rule) | {"question": f"{question:012}"})
        usage += Usage(**row["usage"])
    summary = overview(rows, questions, checked, run, seed)
    summary["without_labels"] = None
    if summary["overruled"] or summary["correction"]:
        alone = overview(rows, questions, Checked(), run, seed)
        summary["without_labels"] = _leader(alone) if _leader(alone) != _leader(summary) else None
    summary["usage"] = max(usage, run.usage or usage, key=lambda used: used.calls).model_dump()
    summary |= {"length_controlled": None, "by_category": [], "by_turn": [], "by_criterion": []}
    summary |= {"rare_criteria": 0, "stages": stage_summary(whole_rows)}
    if summary["ranking"] is None:
        systems = Systems.of(rows, run.baseline)
        scores = systems.scores(checked.outcomes(rows))
        gaps = np.array([length_gap(row) for row in rows]) * np.where(systems.swapped, -1.0, 1.0)
        summary["length_controlled"] = length_controlled(scores, gaps, questions, seed)
        summary["by_category"] = by_field("category", rows, scores, questions, seed)
        summary["by_turn"] = by_field("turn", rows, scores, questions, seed)
        summary["by_criterion"], summary["rare_criteria"] = by_criterion(
            whole_rows, systems, questions, seed
        )
        if len({row["category"] for row in rows}) > MAX_GROUPS:
            summary["warnings"].append(f"Only the {MAX_GROUPS} largest categories are listed.")

    source, labelled, warnings = measuring_rows(rows, checked)
    summary |= label_measures(labelled, judge_model=run.judge_model, seed=seed)
    summary["agreement_on"] = source if labelled else None
    summary["label_models"] = label_models(labelled)
    summary["checking_curve"] = _curve_points(labelled)
    summary["warnings"] += warnings
    return summary


def _leader(summary: Summary) -> str:
    if ranking := summary["ranking"]:
        return f"{ranking[0]['name']} would rank first"
    better = dict(zip("ab", summary["systems"] or "AB", strict=False)).get(
        summary["decision"] or ""
    )
    return f"{better} would be better" if better else "the result would be inconclusive"


def without_texts(row: Row, rule: StopRule | None = None) -> Row:
    """What the figures need of a row: little enough to keep for every pair of a large run."""
    a, b = row.get("response_a", ""), row.get("response_b", "")
    checks = [review for review in row.get("reviews", ()) if review.get("kind") == "function"]
    answers = {
        side: AnswerFacts.of(
            said,
            row.get("reference"),
            {each["criterion"]: each[f"score_{side}"] for each in checks},
        )
        for side, said in (("a", a), ("b", b))
    }
    missed = row.get("missed_required") or {"a": (), "b": ()}
    label_model = (row.get("metadata") or {}).get("label_model")
    return {name: row.get(name) for name in _KEPT} | {
        "question": fingerprint(question_key(row["question"])),
        "place": rule and place_of(row, rule.seed),
        "response_a": "a",
        "response_b": "a" if same_response(a, b) else "b",
        "thinking": holds_thinking(a) or holds_thinking(b),
        "side_by_side": not all(map(is_read_alone, row.get("reviews", ()))),
        "head_on_tools": any(each.tools for each in answers.values())
        and not row.get("reference")
        and any(r.get("alone") and r["criterion"] == HEAD_REVIEWER for r in row.get("reviews", ())),
        "reviewed": bool(row.get("reviews")),
        "computed": bool(checks) and len(checks) == len(row["reviews"]),
        "answers": tuple(answers.values()),
        "missed_alone": tuple(
            tuple(name for name in missed[side] if name not in missed[other])
            for side, other in ("ab", "ba")
        ),
        "length_gap": length_gap({"response_a": a, "response_b": b}),
        "metadata": {"label_model": label_model} if label_model else None,
    }


def overview(
    rows: Sequence[Row], questions: Numbers, checked: Checked, run: RunFacts, seed: int = 0
) -> Summary:
    """The counts, the decision or ranking, and all that a gate needs, from `without_texts` rows."""
    systems = Systems.of(rows, run.baseline)
    scores = systems.scores(checked.outcomes(rows))
    unchecked = [row for row in rows if row["id"] not in checked.labels]
    failed = [row["status"] != "ok" and row["id"] not in checked.labels for row in rows]
    settled = run.baseline or run.coverage.ordered
    summary: Summary = {
        **win_rate(scores, questions, seed),
        "detectable_loss": detectable_loss(questions[~np.isnan(scores)]),
        "systems": systems.names,
        "baseline": systems.baseline if settled else baseline_by_name(systems.names),
        "finished": run.finished,
        "last_command_finished": run.last_command_finished,
        **completeness(failed, questions, run.coverage),
        "partial": sum(row["status"] == "partial" for row in rows),
        "partial_unchecked": sum(row["status"] == "partial" for row in unchecked),
        "position_bias": position_bias(rows),
        "reads_alone": any(row["reviewed"] for row in rows)
        and not any(row["side_by_side"] for row in rows),
        "orders": _order_effects(rows, checked),
        **_on_the_answers(rows, systems, questions),
        **about_the_labels(rows, checked),
        "facts": facts_of_pairs(rows, systems, scores),
        "correction": None,
        "controls": run.controls,
        "ranking": None,
        "open_neighbours": None,
    }
    ordinary = summary["interval"]
    if systems.ranked:
        summary |= {"win_rate_b": None, "interval": None, "decision": None, "detectable_loss": None}
        summary["ranking"] = ranked = _ranking(rows, systems, scores, questions, seed)
        summary["open_neighbours"] = open_neighbours(ranked)
    elif (human := checked.sample_scores(rows)) is not None:
        judge = systems.scores(row["winner"] for row in rows)
        human, known = (np.where(systems.swapped, 1 - s, s) for s in (human, checked.scores(rows)))
        summary |= _corrected(judge, human, known, questions, seed)
    if (rule := run.coverage.stop_rule) and not systems.ranked:
        places = [row["place"] for row in rows]
        interval = sequential_interval(scores, places, rule.budget, rule.most_rows)
        if summary["correction"]:
            interval = widened(summary["interval"], ordinary, interval)
        decision = decide(interval, (summary["correction"] or summary)["questions"])
        summary["ordinary_interval"] = summary["interval"]
        summary |= {"interval": interval, "decision": decision}
    summary["warnings"] = [*checked.warnings, *warnings_on(summary, rows, systems)]
    summary["warnings"] += secrets_warning([each for row in rows for each in row["answers"]])
    return summary


def _on_the_answers(rows: Sequence[Row], systems: Systems, questions: Numbers) -> Summary:
    """Identical pairs, systems with one answer, and the misses that only the candidate has."""

    def of_system(field: str, place: int) -> list[Any]:
        return [row[field][place ^ int(s)] for row, s in zip(rows, systems.swapped, strict=True)]

    names = [] if systems.ranked else systems.names or ["A", "B"]
    missed = of_system("missed_alone", 1) if names else [()] * len(rows)
    return {
        "identical": sum(row["response_a"] == row["response_b"] for row in rows),
        "truncated": sum(each.is_truncated for row in rows for each in row["answers"]),
        "one_answer": [
            name
            for place, name in enumerate(names)
            if gives_one_answer(of_system("answers", place), questions)
        ],
        **misses(missed, questions),
    }


def _order_effects(rows: Sequence[Row], checked: Checked) -> dict[str, int]:
    """Of the judged pairs with different responses: where the orders disagree, and so tie."""
    pairs = [row for row in rows if row["winner"] and row["response_a"] != row["response_b"]]
    split = [row for row in pairs if row["consistent"] is False and row["id"] not in checked.labels]
    ties = sum(row["winner"] == "tie" for row in split)
    # A tie by functions alone is a fact, and a person's label is final.
    unsure = [row for row in pairs if not (row["computed"] or row["id"] in checked.labels)]
    all_ties = sum(row["winner"] == "tie" for row in unsure)
    return {"pairs": len(pairs), "disagree": len(split), "ties": ties, "all_ties": all_ties}


def _ranking(
    rows: Sequence[Row], systems: Systems, scores: Floats, questions: Numbers, seed: int
) -> list[Ranked]:
    if len(systems.names) > MAX_SYSTEMS:
        return []
    matches = {
        index: match
        for index, row in enumerate(rows)
        if (match := match_of(row)) and not np.isnan(scores[index])
    }
    used = list(matches)
    return ranking(list(matches.values()), scores[used], questions[used], seed, systems.baseline)


def _corrected(
    judge: Floats, human: Floats, known: Floats, questions: Numbers, seed: int
) -> Summary:
    sampled = ~np.isnan(human)

    def alone(scores: Floats) -> Estimate:
        rate = win_rate(scores, questions, seed)
        return {
            "win_rate_b": rate["win_rate_b"],
            "interval": rate["interval"],
            "decision": rate["decision"],
        }

    corrected = corrected_win_rate(judge, human, questions, seed, known)
    return {
        "win_rate_b": corrected["win_rate_b"],
        "interval": corrected["interval"],
        "decision": corrected["decision"],
        "detectable_loss": detectable_loss(questions[sampled]),
        "correction": {
            "pairs": int(sampled.sum()),
            "questions": len(set(questions[sampled])),
            "judge_alone": alone(judge),
            "labels_alone": alone(human),
        },
    }


def _curve_points(labelled: Sequence[Row]) -> list[dict[str, float]]:
    if len(labelled) < MIN_QUESTIONS:
        return []
    doubt, random = checking_curve(labelled)
    return [
        {"checked": n / len(labelled), "by_doubt": float(doubt[n]), "at_random": float(random[n])}
        for n in (round(step * len(labelled) / _CURVE_STEPS) for step in range(_CURVE_STEPS + 1))
    ]


HIGH_POSITION_BIAS = 0.3


def warnings_on(summary: Summary, rows: Sequence[Row], systems: Systems) -> Iterator[str]:
    if warning := unfinished(summary, 0):
        yield warning
    bias = summary["position_bias"] or 0
    if bias > HIGH_POSITION_BIAS and not passed_controls(summary["controls"]):
        yield (
            f"Position bias is high: {bias:.0%} of outcomes change with the order of the "
            "responses. Each verdict uses both orders, but this judge is easily swayed, so check "
            "a sample with `review`."
        )
    if not summary["correction"] and (contradicted := contradiction(summary)):
        yield contradicted
    if not labels_decide(summary) and (with_tools := sum(row["head_on_tools"] for row in rows)):
        yield (
            f"{with_tools:,} of {len(rows):,} pairs hold tool calls and no reference. On real runs "
            "like those, the default judge was no better than chance. Name a stronger model, add "
            "references or functions as criteria, or label a sample with `review`."
        )
    if thinking := sum(row["thinking"] for row in rows):
        yield (
            f"Responses hold thinking in {thinking:,} of {len(rows):,} pairs. It is left out of "
            "what the judge reads."
        )
    yield from _on_systems(rows, systems)
    if summary["ranking"]:
        if summary["ranking"][-1]["group"] > 1:
            yield "Some groups of systems never met. Ratings compare only within a group."
        if summary["questions"] < MIN_QUESTIONS:
            yield f"With under {MIN_QUESTIONS} questions, the ranking is only a hint."


def _on_systems(rows: Sequence[Row], systems: Systems) -> Iterator[str]:
    if swapped := systems.swapped.sum():
        unsettled = (
            "" if systems.baseline else f" Name the baseline with {option('baseline', 'NAME')}."
        )
        yield (
            f"{swapped:,} of {len(rows):,} pairs have {systems.names[1]} as their first response. "
            f"Results are counted by name.{unsettled}"
        )
    elif (named := baseline_by_name(systems.names)) and named != systems.baseline:
        yield (
            f"The baseline is {systems.baseline}, though the names suggest {named}. "
            f"To change it, give the report {option('baseline', 'NAME')}."
        )
    if systems.names and (unnamed := sum(match_of(row) is None for row in rows)):
        fate = "left out of the ranking" if systems.ranked else "counted by position"
        yield f"Pairs that do not name two systems are {fate}: {unnamed:,}."
    if len(systems.names) > MAX_SYSTEMS:
        yield (
            f"The pairs name {len(systems.names):,} systems, and at most {MAX_SYSTEMS} can be "
            "ranked. Check the columns model_a and model_b."
        )
