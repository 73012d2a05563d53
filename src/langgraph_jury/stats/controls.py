"""What a judge's verdicts on control pairs, whose better side is known, say about the judge."""

from collections.abc import Collection
from typing import Any

from scipy import special

from langgraph_jury.records import Row

Controls = dict[str, Any]

MIN_CONTROLS = 5
"""With fewer off-topic controls, even a perfect score could be luck."""

_FAILS_UP_TO = 0.6
_SIGNIFICANCE = 0.05
_FINDINGS = {
    "off_topic": ("prefers a response to an off-topic one", "right"),
    "cut_short": ("prefers a response to itself cut short", "right"),
    "padded": ("prefers padding", "wrong"),
}


def control_results(rows: Collection[Row]) -> Controls:
    """The counts for each kind, and `passed`: True, False, or None where they show neither."""
    results: Controls = {}
    for kind in _FINDINGS:
        judged = [row for row in rows if row["category"] == kind and row["winner"]]
        right = sum(row["winner"] == row["label"] for row in judged)
        ties = sum(row["winner"] == "tie" for row in judged)
        results[kind] = {"pairs": len(judged), "right": right, "wrong": len(judged) - right - ties}
    pairs, right = results["off_topic"]["pairs"], results["off_topic"]["right"]
    passed = None
    if pairs >= MIN_CONTROLS and right <= _FAILS_UP_TO * pairs:
        passed = False
    elif pairs >= MIN_CONTROLS and special.bdtrc(right - 1, pairs, 0.5) <= _SIGNIFICANCE:
        passed = True
    return {"passed": passed, **results}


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
    found = "; ".join(_finding(controls, kind) for kind in _FINDINGS if controls[kind]["pairs"])
    return [outcome, f"It {found}."] if found else [outcome]


def judge_fails_controls(summary: dict[str, Any], max_failed: float) -> str | None:
    """An obstacle to every gate."""
    if not failed_controls(controls := summary["controls"]):
        return None
    counts = controls["off_topic"]
    return (
        "The judge failed its controls: it prefers a response to an off-topic one in only "
        f"{counts['right']} of {counts['pairs']}. Use a stronger judge. If your criteria ignore "
        "the topic, run again with --no-controls (in Python, controls=False)."
    )


def _finding(controls: Controls, kind: str) -> str:
    phrase, count = _FINDINGS[kind]
    return f"{phrase} in {controls[kind][count]} of {controls[kind]['pairs']}"
