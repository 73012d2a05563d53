"""Whether a run is evidence enough to let B through."""

from dataclasses import dataclass
from typing import Any

from langgraph_jury.errors import InputError, require_choice
from langgraph_jury.stats.win_rate import MIN_QUESTIONS

RULES = ("better", "not-worse")


@dataclass(frozen=True)
class Gate:
    """A rule, the loss of win rate that `not-worse` allows, and the share of rows that may fail."""

    rule: str
    tolerance: float = 0.05
    max_failed: float = 0.02

    def __post_init__(self) -> None:
        require_choice("gate", self.rule, RULES)
        for name, value, limit in [
            ("tolerance", self.tolerance, 0.5),
            ("share of failed pairs", self.max_failed, 1),
        ]:
            if not isinstance(value, int | float) or not 0 <= value <= limit:
                raise InputError(
                    f"The gate's {name} is {value!r}. Give a share from 0 to {limit}, "
                    "such as 0.05 for 5%."
                )

    def check(self, summary: dict[str, Any]) -> dict[str, Any]:
        """The rule, whether it passed, and why."""
        if summary["ranking"] is not None:
            raise InputError(
                f"A gate compares two systems, and this run has {len(summary['systems'])}. "
                "Judge the baseline and the candidate in a run of their own."
            )
        floor = 0.5 if self.rule == "better" else 0.5 - self.tolerance
        low = summary["interval"][0]
        obstacle = self._obstacle(summary)
        side = "above" if low > floor else "not above"
        return {
            "rule": self.rule,
            "passed": obstacle is None and low > floor,
            "reason": obstacle
            or f"The interval of B's win rate starts at {low:.1%}, {side} {floor:.1%}.",
        }

    def _obstacle(self, summary: dict[str, Any]) -> str | None:
        """Why the interval cannot be relied on, whatever it is."""
        pairs, failed, correction = summary["pairs"], summary["failed"], summary["correction"]
        if not summary["finished"]:
            return "The run is unfinished."
        if not pairs:
            return "The run is empty."
        if failed / pairs > self.max_failed:
            return f"{failed:,} of {pairs:,} pairs failed, more than {self.max_failed:.1%}."
        if summary["sample_outdated"]:
            return "The random sample no longer stands for the run's rows."
        asked = (correction or summary)["questions"]
        if asked < MIN_QUESTIONS:
            source = "labelled random sample" if correction else "run"
            return f"The {source} covers only {asked} of the {MIN_QUESTIONS} questions needed."
        return None
