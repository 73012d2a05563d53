"""One grade in the terminal: the question, a table of criteria and scores, and the outcome."""

from typing import Any

from rich.console import Group, RenderableType

from langgraph_jury.records import Row, judged_text
from langgraph_jury.report.excerpts import question_excerpt
from langgraph_jury.report.grade_wording import score
from langgraph_jury.report.terminal import line, table
from langgraph_jury.report.text import one_line

_STYLES = {True: "bold green", False: "bold yellow", None: "bold red"}


def show_grade(row: Row) -> RenderableType:
    """`row` holds the fields of a response and of its grade."""
    parts: list[RenderableType] = [
        line(question_excerpt(row["question"]), "bold"),
        line(one_line(judged_text(row["response"]), 200) or "(empty)"),
    ]
    if reviews := [_cells(review) for review in row["reviews"]]:
        has_reasons = any(why for *_, why in reviews)
        header = ["Criterion", "Score", "Why"] if has_reasons else ["Criterion", "Score"]
        lines = [cells[: len(header)] for cells in reviews]
        parts += ["", table(header, lines, last_is_text=has_reasons)]
    headline, *rest = row["explanation"].splitlines() or [""]
    # After its second line, the explanation only repeats a reason from the table.
    parts += ["", line(headline, _STYLES[row["passed"]]), *map(line, rest[:1])]
    if row["error"]:
        parts.append(line(f"{row['status'].capitalize()}: {row['error']}", "red"))
    return Group(*parts)


def _cells(review: dict[str, Any]) -> list[str]:
    weight = f" ×{review['weight']:g}" if review["weight"] != 1 else ""
    name = one_line(review["criterion"], 120) + weight + " (required)" * review["required"]
    return [name, score(review["score"]), one_line(review["reason"] or review["error"] or "", 160)]
