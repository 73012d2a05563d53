"""The pass or fail that CI acts on: whether a run gives enough evidence to accept B."""

from dataclasses import dataclass
from typing import Any

from langgraph_jury.errors import InputError, require_choice
from langgraph_jury.stats.obstacles import Summary, first_obstacle
from langgraph_jury.stats.win_rate import POWER

RULES = ("better", "not-worse", "no-regression")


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

    def check(self, summary: Summary) -> dict[str, Any]:
        """The rule, whether it passed, and why."""
        _require_baseline_and_candidate(summary)
        obstacle = first_obstacle(summary, self.max_failed)
        passed, reason = (False, obstacle) if obstacle else self._apply_rule(summary)
        if summary["subset"]:
            reason += f" This covers only {summary['subset']}."
        return {"rule": self.rule, "passed": passed, "reason": reason}

    def _apply_rule(self, summary: Summary) -> tuple[bool, str]:
        low, high = summary["interval"]
        b = summary["systems"][1] if summary["systems"] else "B"
        rate = f"The interval of {b}'s win rate"
        look = f"See the pairs that {b} lost in the report."
        if self.rule == "no-regression":
            passed = high >= 0.5
            finding = (
                f"{b} is not shown to be worse. {rate} reaches {high:.1%}."
                if passed
                else f"{b} is worse. {rate} ends at {high:.1%}, below 50.0%. {look}"
            )
            return passed, f"{finding} {_sensitivity(summary)}"
        floor = 0.5 if self.rule == "better" else 0.5 - self.tolerance
        if low > floor:
            return True, f"{rate} starts at {low:.1%}, above {floor:.1%}."
        remedy = "More questions would narrow it." if summary["win_rate_b"] > floor else look
        return False, f"{rate} starts at {low:.1%}, not above {floor:.1%}. {remedy}"


def _sensitivity(summary: Summary) -> str:
    loss = summary["detectable_loss"]
    source = "labelled sample" if summary["correction"] else "run"
    if loss is None:
        return f"Most pairs are on so few questions that this {source} could miss any loss."
    return (
        f"The smallest loss that a {source} of this size would catch {POWER:.0%} of the time is "
        f"about {100 * loss:.1f} points (a win rate of {0.5 - loss:.1%})."
    )


def _require_baseline_and_candidate(summary: Summary) -> None:
    systems = summary["systems"]
    if summary["ranking"] is not None:
        raise InputError(
            f"A gate compares two systems, and this run has {len(systems)}. "
            "Judge the baseline and the candidate in a run of their own."
        )
    if systems and summary["baseline"] is None:
        raise InputError(
            f"A gate needs to know whether {systems[0]!r} or {systems[1]!r} is the baseline. "
            "Name it with --baseline NAME (in Python, baseline=)."
        )
