"""Grades for people: one grade and a run's summary in the terminal, and the page."""

from collections.abc import Mapping, Sequence
from typing import Any

from rich.console import Group, RenderableType
from rich.text import Text

from langgraph_jury.records import Row, as_messages, judged_text
from langgraph_jury.records.messages import readable_text
from langgraph_jury.records.pairs import context_texts
from langgraph_jury.report import wording
from langgraph_jury.report.terminal import _table, _text
from langgraph_jury.report.text import printable
from langgraph_jury.report.verdict import one_line
from langgraph_jury.stats.grades import worst_first
from langgraph_jury.stats.obstacles import Summary

MOST_ON_THE_PAGE = 1000

_STYLES = {True: "bold green", False: "bold yellow", None: "bold red"}


def show_grade(row: Row) -> RenderableType:
    """`row` holds the fields of a response and of its grade."""
    asked = [m["content"] for m in as_messages(row["question"], "user") if m["role"] == "user"]
    parts: list[RenderableType] = [Text(one_line(text, 200), "bold") for text in asked[-1:]]
    parts.append(Text(one_line(judged_text(row["response"]), 200)))
    if reviews := [[one_line(cell, 160) for cell in _review_cells(r)] for r in row["reviews"]]:
        header = ["Criterion", "Score", "Why"][: 2 + any(cells[2] for cells in reviews)]
        parts += [
            "",
            _table(header, [c[: len(header)] for c in reviews], last_is_text=len(header) > 2),
        ]
    headline, *rest = row["explanation"].splitlines() or [""]
    parts += ["", _text(headline, _STYLES[row["passed"]]), *map(_text, rest[:1])]
    if row["error"]:
        parts.append(_text(f"{row['status'].capitalize()}: {row['error']}", "red"))
    return Group(*parts)


def short_grade_summary(summary: Summary) -> RenderableType:
    """The few lines that end a run."""
    warnings = [_text(f"Warning: {warning}", "yellow") for warning in summary["warnings"]]
    return Group(_text(_headline(summary), "bold"), *map(_text, _evidence(summary)), *warnings)


def long_grade_summary(summary: Summary) -> RenderableType:
    """All of the summary but its warnings, which belong on standard error."""
    parts = [short_grade_summary(summary | {"warnings": []})]
    for header, lines in _breakdowns(summary):
        parts += ["", _table(header, lines)]
    if worst := summary["worst"]:
        lines = [[one_line(r["id"], 40), _score(r["score"]), _shortcoming(r)] for r in worst]
        parts += ["", _table(["Worst responses", "Score", "Why"], lines, last_is_text=True)]
    if gate := summary["gate"]:
        parts += ["", _text(wording.gate_line(gate), _STYLES[gate["passed"] or None])]
    return Group(*parts)


def render_grades_page(summary: Summary, rows: Sequence[Row], settings: Mapping[str, Any]) -> str:
    """One file with no script, which needs no network."""
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined
    )
    environment.filters |= {
        "readable": readable_text,
        "score": _score,
        "cells": _review_cells,
        "context_texts": context_texts,
        "one_line": one_line,
        "gate_line": wording.gate_line,
    }
    html = environment.get_template("grades.html").render(
        summary=summary,
        headline=_headline(summary),
        evidence=_evidence(summary),
        breakdowns=_breakdowns(summary),
        rows=sorted(rows, key=worst_first)[:MOST_ON_THE_PAGE],
        settings=settings,
    )
    return printable(html)


def _score(score: float | None) -> str:
    return "failed" if score is None else f"{score:.2f}"


def _interval(figures: Summary) -> str:
    return "{:.2f} to {:.2f}".format(*figures["interval"])


def _review_cells(review: dict[str, Any]) -> list[str]:
    weight = f" ×{review['weight']:g}" if review["weight"] != 1 else ""
    name = review["criterion"] + weight + " (required)" * review["required"]
    return [name, _score(review["score"]), review["reason"] or review["error"] or ""]


def _shortcoming(row: Row) -> str:
    return one_line(row["explanation"].partition("\n")[2] or row["explanation"], 160)


def _headline(summary: Summary) -> str:
    if summary["mean_score"] is None:
        return "No response was graded."
    return f"Mean score {summary['mean_score']:.2f} (95% interval {_interval(summary)})."


def _evidence(summary: Summary) -> list[str]:
    lines = []
    if graded := summary["responses"] - summary["failed"]:
        rate = summary["pass_rate"]
        lines.append(f"Passed: {round(rate * graded):,} of {graded:,} ({rate:.1%}).")
    counts = {
        "Missed a required criterion": summary["missed_required"],
        "Graded without some of their reviews": summary["partial"],
        "Could not be graded, and are in no figure": summary["failed"],
    }
    lines += [f"{what}: {count:,}." for what, count in counts.items() if count]
    if summary["subset"]:
        lines.append(f"This covers only {summary['subset']}.")
    if summary["usage"]["calls"]:
        lines.append(f"The grader used {wording.usage(summary['usage'])}.")
    return lines


def _breakdowns(summary: Summary) -> list[tuple[list[str], list[list[str]]]]:
    """Each table's header and lines."""
    tables = []
    for field in ("criterion", "category", "model"):
        lines = [
            [
                group["name"],
                f"{group['responses'] - group['failed']:,}",
                _score(group["mean_score"]),
                _interval(group),
                wording.percent(group["pass_rate"]),
            ]
            for group in summary[f"by_{field}"]
        ]
        if len(lines) > (field != "criterion"):
            passed = "Met" if field == "criterion" else "Passed"
            tables.append(([field.capitalize(), "Graded", "Mean", "95% interval", passed], lines))
    return tables
