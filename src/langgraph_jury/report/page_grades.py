"""Graded responses as the page lists them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from langgraph_jury.records import Row
from langgraph_jury.report import page_texts
from langgraph_jury.report.grade_wording import score
from langgraph_jury.report.page_texts import present
from langgraph_jury.stats.grades import worst_first
from langgraph_jury.stats.summary import Summary

_OUTCOMES = {True: "passed", False: "not-passed", None: "failed"}
_TITLES = {
    "passed": "Passed",
    "not-passed": "Did not pass",
    "required": "Missed a required criterion",
    "failed": "Could not be graded",
    "partial": "Some reviews failed",
}
_BRIEF = ("id", "score", "passed")


class GradeListing:
    """Holds a few fields of each row, and reads a row's texts only for `entry`."""

    noun, file = "response", "grades.jsonl"
    kept = "the worst"

    def __init__(self, summary: Summary, rows: Sequence[Row]) -> None:
        self._rows = rows
        self._criteria = {each["name"].casefold(): each["name"] for each in summary["by_criterion"]}
        brief = [{name: row[name] for name in _BRIEF} for row in rows]
        worst = sorted(range(len(brief)), key=lambda index: worst_first(brief[index]))
        linked = {row["id"] for row in summary["worst"]}
        self._places = np.argsort(worst)
        self.orders = {"worst": "Worst first", "best": "Best first"}
        self.outcomes = [_TITLES[_OUTCOMES[row["passed"]]] for row in brief]
        self.required = [index for index in worst if brief[index]["id"] in linked]
        self.priorities = [worst, [index for index in worst if brief[index]["score"] is not None]]

    def outcome_titles(self) -> dict[str, str]:
        """The outcome filter's values, and what its menu calls them."""
        return _TITLES

    def entry(self, index: int) -> dict[str, Any]:
        row, place = self._rows[index], int(self._places[index])
        outcome = _OUTCOMES[row["passed"]]
        missed = [review for review in row["reviews"] if review["met"] is False]
        flags = {
            outcome: True,
            "required": any(review["required"] for review in missed),
            "partial": row["status"] == "partial",
        }
        names = (review["criterion"].casefold() for review in missed)
        filters = {
            "outcome": [value for value, holds in flags.items() if holds],
            "category": [row["category"] or "(none)"],
            "criterion": [self._criteria[name] for name in names if name in self._criteria],
            "system": [row["model"]] if row["model"] else [],
        }
        facts = [row["id"], row["category"], row["model"]]
        facts += [_TITLES[flag].lower() for flag in ("required", "partial") if flags[flag]]
        words = _TITLES[outcome] + (f": {score(row['score'])}" if outcome != "failed" else "")
        entry = page_texts.asked(row, row["response"]) | {
            "sides": "a",
            "names": {"a": row["model"] or "Response"},
            "responses": {"a": page_texts.response(row["response"])},
            "badge": {"tone": outcome, "text": words},
            "facts": [fact for fact in facts if fact],
            "explanation": row["explanation"].splitlines()[:1],
            "error": row["error"],
            "grades": [present(review) for review in row["reviews"]],
            "filters": present(filters),
            "places": {"file": index, "worst": place, "best": -place},
        }
        return present(entry)
