"""The pass or fail that CI acts on: whether a run gives enough evidence to accept a system."""

import math
from dataclasses import dataclass
from typing import Any

from langgraph_jury.errors import InputError, option, require_choice
from langgraph_jury.records.summary import GateResult, Summary
from langgraph_jury.stats.obstacles import first_obstacle, too_many_failures, unfinished
from langgraph_jury.stats.win_rate import POWER
from langgraph_jury.text import listed, percent_beside, some

RULES = ("better", "not-worse", "no-regression")


LEAST_WIN_RATE = 0.4
"""Below this, `no-regression` is undecided even if the loss could still be chance."""


@dataclass(frozen=True)
class Gate:
    """The gate on pairs. `tolerance` is the loss of win rate that `not-worse` allows."""

    rule: str
    tolerance: float = 0.05
    max_failed: float = 0.02
    max_missed: float = 0.0

    def __post_init__(self) -> None:
        require_choice("gate", self.rule, RULES)
        _require_share("tolerance", self.tolerance, 0.5)
        _require_share("max_failed", self.max_failed)
        _require_share("max_missed", self.max_missed)

    def check(self, summary: Summary) -> GateResult:
        """The rule, whether it passed, and why."""
        _require_baseline_and_candidate(summary)
        a, b = summary["systems"] or "AB"
        obstacle = first_obstacle(summary, self.max_failed) or _too_many_misses(
            summary, self.max_missed, f"{b} misses a required criterion that {a} meets"
        )
        passed, reason = (False, obstacle) if obstacle else self._apply_rule(summary)
        if not obstacle and summary["identical"] == summary["pairs"]:
            reason = f"Every pair was identical, so the judge compared nothing. {reason}"
        return _outcome(self.rule, passed, reason, summary)

    def _apply_rule(self, summary: Summary) -> tuple[bool, str]:
        win_rate, (low, high) = summary["win_rate_b"] or 0, summary["interval"]
        b = summary["systems"][1] if summary["systems"] else "B"
        rate = f"The interval of {b}'s win rate"
        look = f"See the pairs that {b} lost in the report."
        if self.rule == "no-regression":
            # Stopping early widens the interval, which must not let a regression through.
            if (ordinary := summary.get("ordinary_interval")) and ordinary[1] < high:
                high, rate = ordinary[1], f"The ordinary interval of {b}'s win rate"
            passed = high >= 0.5
            if passed and win_rate < LEAST_WIN_RATE - 1e-12:
                return False, f"{_undecided(summary, b)} {look}"
            finding = (
                f"{b} is not shown to be worse. {rate} reaches {high:.1%}."
                if passed
                else f"{b} is worse. {rate} ends at {percent_beside(high)}, below 50.0%. {look}"
            )
            return passed, f"{finding} {_sensitivity(summary)}"
        floor = 0.5 if self.rule == "better" else 0.5 - self.tolerance
        if low > floor:
            return True, f"{rate} starts at {percent_beside(low, floor)}, above {floor:.1%}."
        remedy = "More questions would narrow it." if win_rate > floor else look
        return False, f"{rate} starts at {low:.1%}, not above {floor:.1%}. {remedy}"


@dataclass(frozen=True)
class GradeGate:
    """The gate on graded responses, which each model must pass."""

    min_score: float | None = None
    min_pass_rate: float | None = None
    max_failed: float = 0.02
    max_missed: float = 0.0

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            _require_share(name, 0 if value is None else value)
        if self.min_pass_rate == 1:
            raise InputError(
                f"No sample can show that a pass rate is 1. Give {option('min_pass_rate')} a "
                f"lower share, such as 0.9. With {option('min_score')} alone, any missed required "
                "criterion fails the gate."
            )

    def check(self, summary: Summary) -> GateResult:
        """The rules, whether they passed, and why."""
        floors = {"min-score": self.min_score, "min-pass-rate": self.min_pass_rate}
        rule = " and ".join(name for name, floor in floors.items() if floor is not None)
        models = summary["by_model"]
        if len(models) < 2 or unfinished(summary, 0):
            return _outcome(rule, *self._apply(summary), summary)
        results = {each["name"]: self._apply(summary | each) for each in models}
        if failures := too_many_failures(summary, self.max_failed):
            return _outcome(rule, False, failures, summary)
        passed = all(passes for passes, _ in results.values())
        reasons = [f"{name}: {why}" for name, (passes, why) in results.items() if passes == passed]
        return _outcome(rule, passed, f"Each model must pass. {some(reasons, 5, ' ')}", summary)

    def _apply(self, summary: Summary) -> tuple[bool, str]:
        obstacle = first_obstacle(summary, self.max_failed)
        if not obstacle and self.min_pass_rate is None:
            misses = _too_many_misses(summary, self.max_missed, "A required criterion is missed")
            obstacle = (
                misses and f"{misses} Or gate on the share that passes: {option('min_pass_rate')}."
            )
        if obstacle:
            return False, obstacle
        rules = [
            ("mean score", self.min_score, summary["mean_score"], summary["interval"]),
            ("pass rate", self.min_pass_rate, summary["pass_rate"], summary["pass_rate_interval"]),
        ]
        reasons = []
        for name, floor, value, (low, high) in rules:
            if floor is None:
                continue
            start = f"The interval of the {name} starts at {low:.3f}"
            look = "See the worst responses in the report."
            if high < floor:
                end = f"The interval of the {name} ends at {math.floor(high * 1000) / 1000:.3f}"
                return False, f"{end}, below {floor:g}. {look}"
            if low <= floor:
                remedy = "More questions would narrow it." if (value or 0) > floor else look
                return False, f"{start}, not above {floor:g}. {remedy}"
            reasons.append(f"{start}, above {floor:g}.")
        return True, " ".join(reasons)


def _require_share(name: str, value: Any, most: float = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= most:
        raise InputError(
            f"{option(name)} is {value!r}. Give a share from 0 to {most}, such as 0.05 for 5%."
        )


def _outcome(rule: str, passed: bool, reason: str, summary: Summary) -> GateResult:
    covers = f" This covers only {summary['subset']}." if summary["subset"] else ""
    return {"rule": rule, "passed": passed, "reason": reason + covers}


def _too_many_misses(summary: Summary, max_missed: float, what: str) -> str | None:
    if summary["missed_share"] <= max_missed + 1e-12:
        return None
    return (
        f"{what} on {summary['missed_share']:.1%} of the questions "
        f"({listed(summary['missed_criteria'], 5)}), and {option('max_missed')} allows "
        f"{max_missed:.1%}. See those rows in the report, or raise {option('max_missed')}."
    )


def _undecided(summary: Summary, b: str) -> str:
    """An interval narrows with the square root of the number of questions."""
    rate, high = summary["win_rate_b"] or 0, summary["interval"][1]
    asked = (summary["correction"] or summary)["questions"]
    more = max(1, math.ceil(asked * ((high - rate) / (0.5 - rate)) ** 2) - asked)
    labelled = "labelled " if summary["correction"] else ""
    return (
        f"It is undecided: {b}'s win rate is only {rate:.1%}, though its interval reaches "
        f"{high:.1%}. If that rate holds, about {more:,} more {labelled}questions would settle it."
    )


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
            f"Name it with {option('baseline', 'NAME')}."
        )
