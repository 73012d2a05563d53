"""What a judge's verdicts on control pairs, whose better side is known, say about the judge."""

from collections.abc import Collection, Mapping
from typing import Any

from scipy import special

from langgraph_jury.errors import option
from langgraph_jury.records import Row
from langgraph_jury.records.summary import ControlCounts, Controls, Summary

MIN_CONTROLS = 5
"""With fewer off-topic controls, even a perfect score could be luck."""

_MUST_LOSE = {"off_topic": "an off-topic one", "says_nothing": "one that says nothing"}
"""The kinds that can fail a judge."""
_FAILS_UP_TO = 0.6
_SIGNIFICANCE = 0.05


def control_results(rows: Collection[Row]) -> Controls:
    """The counts for each kind, and `passed`: True, False, or None where they show neither."""

    def counts(kind: str) -> ControlCounts:
        judged = [row for row in rows if row["category"] == kind and row["winner"]]
        right = sum(row["winner"] == row["label"] for row in judged)
        ties = sum(row["winner"] == "tie" for row in judged)
        return {"pairs": len(judged), "right": right, "wrong": len(judged) - right - ties}

    controls: Controls = {
        "passed": None,
        "off_topic": counts("off_topic"),
        "says_nothing": counts("says_nothing"),
        "cut_short": counts("cut_short"),
        "padded": counts("padded"),
    }
    pairs, right = controls["off_topic"]["pairs"], controls["off_topic"]["right"]
    if _failures(controls):
        controls["passed"] = False
    elif pairs >= MIN_CONTROLS and special.bdtrc(right - 1, pairs, 0.5) <= _SIGNIFICANCE:
        controls["passed"] = True
    return controls


def _failures(controls: Mapping[str, Any]) -> list[str]:
    return [
        f"a response to {worse} in only {counts['right']} of {counts['pairs']}"
        for kind, worse in _MUST_LOSE.items()
        if (counts := controls[kind])["pairs"] >= MIN_CONTROLS
        and counts["right"] <= _FAILS_UP_TO * counts["pairs"]
    ]


def passed_controls(controls: Controls | None) -> bool:
    return controls is not None and controls["passed"] is True


def failed_controls(controls: Controls | None) -> bool:
    return controls is not None and controls["passed"] is False


def control_sentences(controls: Controls | None) -> list[str]:
    """The outcome, and then the findings if there are any."""
    if controls is None:
        return []
    if controls["passed"] is not None:
        outcome = f"The judge {'passed' if controls['passed'] else 'failed'} its controls."
    elif (count := controls["off_topic"]["pairs"]) < MIN_CONTROLS:
        outcome = (
            f"The controls are inconclusive: of the {MIN_CONTROLS} off-topic ones needed, {count} "
            "could be made and judged."
        )
    else:
        outcome = "The controls are inconclusive: the judge's score could be luck."
    kinds: Mapping[str, Any] = controls
    findings = [
        (f"a response to {worse}", kinds[kind]["right"], kinds[kind]["pairs"])
        for kind, worse in (_MUST_LOSE | {"cut_short": "itself cut short"}).items()
    ]
    findings.append(("padding", controls["padded"]["wrong"], controls["padded"]["pairs"]))
    found = "; ".join(f"prefers {what} in {times} of {of}" for what, times, of in findings if of)
    return [outcome, f"It {found}."] if found else [outcome]


def judge_fails_controls(summary: Summary, max_failed: float) -> str | None:
    """An obstacle to every gate."""
    if not (controls := summary["controls"]) or not failed_controls(controls):
        return None
    return (
        f"The judge failed its controls: it prefers {', and '.join(_failures(controls))}. Use a "
        "stronger judge. If your criteria do not ask for an answer to the question, run again "
        f"with {option('controls', False)}."
    )
