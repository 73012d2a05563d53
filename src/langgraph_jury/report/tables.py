"""The tables of a summary: which win rates are worth showing, and each system's figures."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

from langgraph_jury.errors import option
from langgraph_jury.records.summary import Summary, SystemFigures
from langgraph_jury.report.wording import dollars, percent
from langgraph_jury.runs.store.answers import read_systems
from langgraph_jury.stats.win_rate import MIN_QUESTIONS


def rate_estimates(summary: Summary) -> list[dict[str, Any]]:
    """B's win rate in each way that it was estimated, starting with the one that decides."""
    if summary["win_rate_b"] is None:
        return []
    correction = summary["correction"]
    estimates: dict[str, Any] = {
        "Corrected by the sample" if correction else "All judged pairs": summary,
        "The judge alone": correction and correction["judge_alone"],
        "The sample alone": correction and correction["labels_alone"],
        "At equal length": summary["length_controlled"],
    }
    return [
        rate | {"title": title}
        for title, rate in estimates.items()
        if rate and rate["win_rate_b"] is not None
    ]


def by_field(summary: Summary) -> dict[str, list[dict[str, Any]]]:
    """The groups of each field, unless a single one only repeats the total."""
    found = {}
    fields: dict[str, list[Any]] = {
        "category": summary["by_category"],
        "turn": summary["by_turn"],
        "criterion": summary["by_criterion"],
    }
    for field, groups in fields.items():
        pattern = "Turn {}" if field == "turn" else "{}"
        if len(groups) > 1 or (field == "criterion" and groups and summary["rare_criteria"]):
            found[field] = [
                group
                | {"title": "(none)" if group["name"] is None else pattern.format(group["name"])}
                for group in groups
            ]
    return found


def criteria_advice(summary: Summary) -> str | None:
    """If some criteria are missing from the breakdown, the reason and the remedy."""
    if not summary["rare_criteria"] or summary["questions"] < MIN_QUESTIONS:
        return None
    return (
        f"Criteria that fewer than {MIN_QUESTIONS} questions share are not shown "
        f"({summary['rare_criteria']:,}). To compare all pairs on the same ones, give `judge` "
        f"your own with {option('criteria')}."
    )


_SYSTEMS_HEADER = ("Latency", "Tokens in", "Tokens out", "Tool calls", "Cost")
SYSTEMS_CAPTION = "For one answer: the median latency, and the mean of the rest."


def by_system(folder: Path, summary: Summary) -> list[SystemFigures]:
    """The baseline comes first. Empty for any other run, or until all answers are in."""
    rates = _win_rates(summary)
    return [
        cast(SystemFigures, {"name": name, "win_rate": rates.get(name), **system.figures})
        for name, system in read_systems(folder).systems.items()
        if system.figures
    ]


def _win_rates(summary: Summary) -> dict[str, float]:
    """Against all the other systems, with ties counting half."""
    if ranking := summary.get("ranking"):
        if summary["possible_pairs"]:  # On a budget, each system has met different opponents.
            return {}
        return {e["name"]: (e["wins"] + e["ties"] / 2) / e["pairs"] for e in ranking if e["pairs"]}
    if (rate := summary.get("win_rate_b")) is None:
        return {}
    return dict(zip(summary["systems"], (1 - rate, rate), strict=False))


def system_errors(systems: list[SystemFigures]) -> list[str]:
    """A sentence for each system that failed, with its first error."""
    return [
        f"{each['name']} failed to give {each['failed']:,} of "
        f"{each['failed'] + each['answered']:,} answers. The first is to question "
        f"{each['failed_ids'][0]}: {each['first_error']}"
        for each in systems
        if each["failed"]
    ] + [
        f"Void conversations with {each['name']}: {each['void']:,}. The first is on "
        f"{each['first_void']}"
        for each in systems
        if each.get("void")
    ]


def systems_table(summary: Summary) -> tuple[list[str], list[list[str]]]:
    """The header and the cells. Graded systems have no win rate."""
    won = "win_rate_b" in summary

    def cell(value: float | None, shown: Callable[[float], str]) -> str:
        return "n/a" if value is None else shown(value)

    return ["System", *["Win rate"] * won, *_SYSTEMS_HEADER], [
        [
            each["name"],
            *[percent(each["win_rate"])] * won,
            cell(each["latency"], _duration),
            cell(each["input_tokens"], "{:,.0f}".format),
            cell(each["output_tokens"], "{:,.0f}".format),
            cell(each["tool_calls"], "{:.1f}".format),
            _small_dollars(each["cost"]),
        ]
        for each in summary["by_system"]
    ]


def trade_off(systems: list[SystemFigures]) -> str:
    """The candidate's price and latency as multiples of the baseline's, where there are two."""
    if len(systems) != 2:
        return ""
    a, b = systems
    parts = []
    if a["cost"] and b["cost"] is not None:
        parts.append(f"costs {b['cost'] / a['cost']:.2f} times as much")
    # Below a hundredth of a second, a ratio of latencies is only noise.
    if a["latency"] and b["latency"] is not None and max(a["latency"], b["latency"]) >= 0.01:
        parts.append(f"takes {b['latency'] / a['latency']:.2f} times as long")
    return f"An answer from {b['name']} {' and '.join(parts)} as {a['name']}'s." if parts else ""


def _duration(seconds: float) -> str:
    return f"{seconds:,.1f} s" if seconds >= 1 else f"{1000 * seconds:.0f} ms"


def _small_dollars(cost: float | None) -> str:
    """One answer often costs less than `dollars` tells apart."""
    return f"${cost:.6f}" if cost and 0.000001 <= cost < 0.01 else dollars(cost)
