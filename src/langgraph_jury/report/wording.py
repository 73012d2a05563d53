"""Figures, names and excerpts as the terminal, the page and Markdown all write them."""

import heapq
from collections.abc import Mapping, Sequence
from typing import Any

from langgraph_jury.records import Message, Review, Row
from langgraph_jury.records.messages import (
    Response,
    as_messages,
    judged_messages,
    output_steps,
    state_of,
    steps_of,
    whole_turns,
)
from langgraph_jury.records.summary import GateResult, Summary
from langgraph_jury.stats.breakdown import criterion_outcomes
from langgraph_jury.stats.grades import MOST_GROUPS
from langgraph_jury.stats.systems import Systems
from langgraph_jury.text import counted, one_line, percent_beside


def percent(share: float | None) -> str:
    return "n/a" if share is None else f"{share:.1%}"


def span(interval: Sequence[float]) -> str:
    return f"{percent_beside(interval[0])} to {percent_beside(interval[1])}"


def dollars(cost: float | None) -> str:
    """A cost, with enough digits that a small one does not look free."""
    if cost is None:
        return "unknown"
    if 0 < cost < 0.0001:
        return "under $0.0001"
    return f"${cost:.4f}" if 0 < cost < 1 else f"${cost:,.2f}"


def usage(used: dict[str, Any]) -> str:
    """Calls, tokens and cost, as part of a sentence."""
    tokens = f"{used['input_tokens']:,} tokens in and {used['output_tokens']:,} out"
    return f"{counted(used['calls'], 'call')}, {tokens}; cost {dollars(used.get('cost'))}"


def side_names(summary: Summary) -> tuple[str, str]:
    """The two systems, the baseline first. They are A and B only if the pairs name none."""
    a, b = summary["systems"] if len(summary["systems"]) == 2 else ("A", "B")
    return a, b


def votes_by(count: int, models: Sequence[str]) -> str:
    """So many labels, called human only if no model gave any."""
    if models:
        return f"{counted(count, 'label')} (model-labelled: {', '.join(models)})"
    return counted(count, "human vote")


def gate_line(gate: GateResult) -> str:
    return f"Gate '{gate['rule']}' {'passed' if gate['passed'] else 'not passed'}. {gate['reason']}"


WORST_SHOWN = 3

_LONGEST = 160
_LONGEST_REASON = 500


def worst_pairs(
    rows: Sequence[Row], labels: Mapping[str, str], baseline: str | None
) -> list[dict[str, Any]]:
    """The lowest outcomes for B, the widest margin first. Here A is always the baseline."""
    systems = Systems.of(rows, baseline)
    if systems.ranked:
        return []
    scores = systems.scores(labels.get(row["id"], row["winner"]) for row in rows)
    keys = (
        (float(score), (row["margin"] or 0) * (1 if swapped else -1), row["id"], index)
        for index, (row, score, swapped) in enumerate(
            zip(rows, scores, systems.swapped, strict=True)
        )
        if score >= 0  # Not NaN, which stands for a failed pair.
    )
    worst, names = [], systems.names or ["A", "B"]
    for score, _, _, index in heapq.nsmallest(WORST_SHOWN, keys):
        row, (a, b) = rows[index], "ba" if systems.swapped[index] else "ab"
        worst.append(
            {
                "id": row["id"],
                "winner": {0: "a", 0.5: "tie", 1: "b"}[score],
                "question": question_excerpt(row["question"]),
                "response_a": _answer_excerpt(row[f"response_{a}"]),
                "response_b": _answer_excerpt(row[f"response_{b}"]),
                "reason": one_line(reason_against(row, b, *names[::-1]), _LONGEST_REASON)
                if labels.get(row["id"]) in (None, row["winner"])
                else "A label overrules the judge.",
            }
        )
    return worst


def reason_against(row: Row, side: str, name: str, other: str) -> str:
    """What the reviews hold against one side of a pair, or against a graded response."""
    if "winner" not in row:
        return str(row["feedback"])
    reviews = [Review(**each) for each in row["reviews"]]
    lost = [
        criterion for criterion, to in criterion_outcomes(row).items() if to not in (side, "tie")
    ]
    said = [f"Lost on: {'; '.join(lost)}."] if lost else []
    against = [r for r in reviews if r.reason and r.choice not in (side, "tie", None)]
    if review := max(against, key=lambda r: (r.layer, r.weight), default=None):
        reason, order = review.as_written(row.get("reworded"))
        a, b = (name if each == side else other for each in order)
        said.append(f"{review.criterion}, where A is {a} and B is {b}: {reason}")
    if row.get("own_answer"):
        said.append(f"The judge's own answer: {row['own_answer']}")
    return " ".join(said)


def question_excerpt(question: str | list[Message]) -> str:
    """The start of the question, or of a conversation's last user message."""
    messages = as_messages(question, "user")
    asked = [message for message in messages if message["role"] == "user"] or messages
    return _start(asked[-1]["content"])


def _answer_excerpt(response: Response) -> str:
    last = steps_of(whole_turns(judged_messages(response)))[-1:]
    output = output_steps(response) if state_of(response) else []
    return _start(" ".join(step.text for step in last + output))


def _start(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _LONGEST else f"{line[: _LONGEST - 3]}..."


def score(value: float | None) -> str:
    return "failed" if value is None else f"{value:.2f}"


def score_span(interval: list[float]) -> str:
    return "{:.2f} to {:.2f}".format(*interval)


def grade_headline(summary: Summary, caveat: str | None) -> str:
    if summary["mean_score"] is None:
        return "No response was graded."
    if summary["grader_fault"]:
        return f"No reliable score: the grader {summary['grader_fault']}."
    models = summary["by_model"]
    named = len(models) == 1 and models[0]["responses"] == summary["responses"]
    whose = f" for {models[0]['name']}" if named else ""
    interval = score_span(summary["interval"])
    but = f", but {caveat}" if caveat else ""
    return f"Mean score {summary['mean_score']:.2f}{whose} (95% interval {interval}){but}."


def grade_evidence(summary: Summary) -> list[str]:
    lines = []
    if graded := summary["responses"] - summary["failed"]:
        passed, asked = summary["passed"], counted(summary["questions"], "question")
        lines.append(f"Passed: {passed:,} of {graded:,} ({passed / graded:.1%}), on {asked}.")
    if correction := summary["correction"]:
        lines.append(
            f"Corrected by labels on a random sample of {correction['pairs']:,}, the pass rate is "
            f"{percent(summary['pass_rate'])} (95% interval {span(summary['pass_rate_interval'])})."
        )
    counts = {
        "Missed a required criterion": summary["missed_required"],
        "Graded without some of their reviews": summary["partial"],
        "Could not be graded, and are in no figure": summary["failed"],
    }
    return lines + [f"{what}: {count:,}." for what, count in counts.items() if count]


def grade_breakdowns(summary: Summary) -> dict[str, list[dict[str, Any]]]:
    """The groups of each field, unless a single one only repeats the total."""
    groups = {
        "criterion": summary["by_criterion"],
        "category": summary["by_category"],
        "model": summary["by_model"],
    }
    shown = {field: own[:MOST_GROUPS] for field, own in groups.items()}
    return {field: own for field, own in shown.items() if len(own) > (field != "criterion")}


def worst_grades(summary: Summary) -> tuple[str, list[dict[str, Any]]]:
    """A title and the rows. Those that passed are shown only if none failed."""
    if failed := [row for row in summary["worst"] if not row["passed"]]:
        return "Worst responses", failed
    return "Lowest scores", [row for row in summary["worst"] if row["score"] < 0.995]


def shortcoming(explanation: str) -> str:
    """An explanation without its first line, which only gives the score."""
    return explanation.partition("\n")[2] or explanation
