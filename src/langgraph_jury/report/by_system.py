"""For a run of `compare`: what each system's answers took, beside how often they won."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from langgraph_jury.report.wording import dollars, percent
from langgraph_jury.stats.summary import Summary
from langgraph_jury.store.answers import read_systems

Figures = dict[str, Any]

HEADER = ("System", "Win rate", "Latency", "Tokens in", "Tokens out", "Tool calls", "Cost")
CAPTION = "For one answer: the median latency, and the mean of the rest."


def by_system(folder: Path, summary: Summary) -> list[Figures]:
    """The baseline comes first. Empty for any other run, or until all answers are in."""
    rates = _win_rates(summary)
    return [
        {"name": name, "win_rate": rates.get(name), **system.figures}
        for name, system in read_systems(folder).systems.items()
        if system.figures
    ]


def _win_rates(summary: Summary) -> dict[str, float]:
    """Against all the other systems, with ties counting half."""
    if ranking := summary["ranking"]:
        if summary["possible_pairs"]:  # On a budget, each system has met different opponents.
            return {}
        return {e["name"]: (e["wins"] + e["ties"] / 2) / e["pairs"] for e in ranking if e["pairs"]}
    if (rate := summary["win_rate_b"]) is None:
        return {}
    return dict(zip(summary["systems"], (1 - rate, rate), strict=False))


def errors(systems: list[Figures]) -> list[str]:
    """A sentence for each system that failed, with its first error."""
    return [
        f"{each['name']} failed to give {each['failed']:,} of "
        f"{each['failed'] + each['answered']:,} answers. The first is to question "
        f"{each['failed_ids'][0]}: {each['first_error']}"
        for each in systems
        if each["failed"]
    ]


def table(systems: list[Figures]) -> list[list[str]]:
    """The cells under `HEADER`."""

    def cell(value: float | None, shown: Callable[[float], str]) -> str:
        return "n/a" if value is None else shown(value)

    return [
        [
            each["name"],
            percent(each["win_rate"]),
            cell(each["latency"], _duration),
            cell(each["input_tokens"], "{:,.0f}".format),
            cell(each["output_tokens"], "{:,.0f}".format),
            cell(each["tool_calls"], "{:.1f}".format),
            _small_dollars(each["cost"]),
        ]
        for each in systems
    ]


def trade_off(systems: list[Figures]) -> str:
    """The candidate's price and latency as multiples of the baseline's, where there are two."""
    if len(systems) != 2:
        return ""
    a, b = systems
    forms = {"cost": "costs {:.2f} times as much", "latency": "takes {:.2f} times as long"}
    # Below a hundredth of a second, a ratio of latencies is only noise.
    known = [key for key in forms if a[key] and b[key] is not None]
    known = [key for key in known if key == "cost" or max(a[key], b[key]) >= 0.01]
    parts = [forms[key].format(b[key] / a[key]) for key in known]
    return f"An answer from {b['name']} {' and '.join(parts)} as {a['name']}'s." if parts else ""


def _duration(seconds: float) -> str:
    return f"{seconds:,.1f} s" if seconds >= 1 else f"{1000 * seconds:.0f} ms"


def _small_dollars(cost: float | None) -> str:
    """One answer often costs less than `dollars` tells apart."""
    return f"${cost:.6f}" if cost and 0.000001 <= cost < 0.01 else dollars(cost)
