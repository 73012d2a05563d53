"""The sentences and figures that the terminal and the page have in common."""

from collections.abc import Sequence
from typing import Any

from langgraph_jury.files.remarks import counted
from langgraph_jury.stats.obstacles import unanswered_questions
from langgraph_jury.stats.summary import Summary
from langgraph_jury.stats.win_rate import MIN_QUESTIONS


def percent(share: float | None) -> str:
    return "n/a" if share is None else f"{share:.1%}"


def span(interval: Sequence[float]) -> str:
    return f"{percent(interval[0])} to {percent(interval[1])}"


def side_names(summary: Summary) -> tuple[str, str]:
    """What to call A and B: with their systems' names, where there are two."""
    if len(summary["systems"]) != 2:
        return "A", "B"
    a, b = summary["systems"]
    return f"A ({a})", f"B ({b})"


def headline(summary: Summary) -> str:
    """The decision in a sentence."""
    if summary["ranking"] is not None:
        return _ranking_headline(summary["ranking"])
    if summary["win_rate_b"] is None:
        return "Inconclusive: no pair has been judged."
    a, b = side_names(summary)
    if summary["decision"] != "inconclusive":
        better, worse = (b, a) if summary["decision"] == "b" else (a, b)
        return f"{better} is better than {worse}."
    asked = (summary["correction"] or summary)["questions"]
    if asked < MIN_QUESTIONS:
        source = "the labelled sample" if summary["correction"] else "this run"
        return (
            f"Inconclusive: a decision takes {MIN_QUESTIONS} questions, and {source} has {asked}."
        )
    return f"Inconclusive: neither {a} nor {b} is shown to be better."


def _ranking_headline(ranking: list[dict[str, Any]]) -> str:
    if not ranking:
        return "No ranking could be made."
    if ranking[-1]["group"] > 1:
        return f"The {len(ranking)} systems fall into {ranking[-1]['group']} groups that never met."
    first, second = ranking[0], max(ranking[1:], key=lambda entry: entry["interval"][1])
    lead = f"{first['name']} ranks first of {len(ranking)} systems"
    if first["interval"][0] <= second["interval"][1]:
        return f"{lead}, but its interval overlaps that of {second['name']}."
    return f"{lead}."


def evidence(summary: Summary) -> list[str]:
    """The figures behind the headline, each with its denominator."""
    total = f"{counted(summary['pairs'], 'pair')} on {counted(summary['questions'], 'question')}"
    outcomes = (
        f"B won {summary['wins_b']:,}, A won {summary['wins_a']:,}, {summary['ties']:,} tied, "
        if summary["ranking"] is None
        else f"{summary['ties']:,} tied, "
    )
    lines = [f"Of {total}: {outcomes}{summary['failed']:,} failed."]
    if summary["win_rate_b"] is not None:
        rate = f"{percent(summary['win_rate_b'])} (95% interval {span(summary['interval'])})"
        how = "with ties counting half"
        if correction := summary["correction"]:
            how = f"corrected by {counted(correction['pairs'], 'label')} on a random sample"
        lines.insert(0, f"B's win rate is {rate}, {how}.")
    if summary["checked"]:
        lines.append(f"A person's label is final on {counted(summary['checked'], 'pair')}.")
    if summary["partial"]:
        lines.append(f"Some reviews failed on {counted(summary['partial'], 'pair')}.")
    if summary["unanswered"]:
        lines.append(f"{unanswered_questions(summary)}.")
    if summary["subset"]:
        lines.append(f"This covers only {summary['subset']}.")
    if summary["usage"]["calls"]:
        lines.append(f"The judge used {usage(summary['usage'])}.")
    return lines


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


def against_baseline(entry: dict[str, Any]) -> str:
    """A ranked system's win rate against the baseline, or nothing if they did not meet."""
    if not (rate := entry["against_baseline"]):
        return ""
    return f"{percent(rate['win_rate_b'])} against the baseline ({span(rate['interval'])})"


def votes_by(count: int, models: Sequence[str]) -> str:
    """So many labels, called human only if no model gave any."""
    if models:
        return f"{counted(count, 'label')} (model-labelled: {', '.join(models)})"
    return counted(count, "human vote")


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
        {"name": name} | rate
        for name, rate in estimates.items()
        if rate and rate["win_rate_b"] is not None
    ]


def breakdowns(summary: Summary) -> dict[str, list[dict[str, Any]]]:
    """The breakdowns worth showing, by title: not those that only repeat the total."""
    found = {}
    for field, pattern in [("category", "{}"), ("turn", "Turn {}"), ("criterion", "{}")]:
        groups = summary[f"by_{field}"]
        if len(groups) > 1 or (field == "criterion" and groups and summary["rare_criteria"]):
            found[f"By {field}"] = [
                group
                | {"name": "(none)" if group["name"] is None else pattern.format(group["name"])}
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


def judge_measures(summary: Summary) -> list[tuple[str, str, str]]:
    """The name, value and meaning of each measure of the judge that the run allows."""
    on = " on the random sample" if summary["agreement_on"] == "random sample" else ""
    votes = f"of {votes_by(summary['votes'], summary['label_models'])}{on} match the verdict"
    if summary["agreement_interval"]:
        votes += f" ({span(summary['agreement_interval'])})"
    measures = [
        ("Position bias", "position_bias", "of outcomes change with the order of the responses"),
        ("Agreement", "agreement", votes),
        ("Macro-F1", "macro_f1", "over A, B and tie"),
        ("Kappa", "kappa", "agreement beyond chance; 1 is perfect"),
        (
            "Length bias",
            "length_bias",
            "of votes for the shorter response where the judge chose the longer",
        ),
        (
            "Self-enhancement",
            "self_enhancement",
            "agreement where one response is by the judge's model",
        ),
    ]
    return [
        (name, f"{value:.3f}" if key in ("macro_f1", "kappa") else percent(value), meaning)
        for name, key, meaning in measures
        if (value := summary[key]) is not None
    ]


def gate_line(gate: dict[str, Any]) -> str:
    return f"Gate '{gate['rule']}' {'passed' if gate['passed'] else 'not passed'}. {gate['reason']}"
