"""Which of a summary's win rates are worth showing, and under what names."""

from typing import Any

from langgraph_jury.stats.summary import Summary
from langgraph_jury.stats.win_rate import MIN_QUESTIONS


def rate_estimates(summary: Summary) -> list[dict[str, Any]]:
    """B's win rate in each way that it was estimated, starting with the one that decides."""
    if summary["win_rate_b"] is None:
        return []
    correction = summary["correction"] or {}
    estimates = {
        "Corrected by the sample" if correction else "All judged pairs": summary,
        "The judge alone": correction.get("judge_alone"),
        "The sample alone": correction.get("labels_alone"),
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
    for field, pattern in [("category", "{}"), ("turn", "Turn {}"), ("criterion", "{}")]:
        groups = summary[f"by_{field}"]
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
        "your own with --criteria."
    )
