"""One result in the terminal: a verdict, a grade, or the tree of a solved task."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text
from rich.tree import Tree

from langgraph_jury.records import Review, Row, as_messages, judged_text
from langgraph_jury.records.results import is_read_alone
from langgraph_jury.report.terminal import line, table
from langgraph_jury.report.wording import question_excerpt, score
from langgraph_jury.stats.tally import favoured, has_probabilities
from langgraph_jury.text import one_line, printable

_STYLES = {"a": "cyan", "b": "magenta", "tie": "yellow", None: "red"}
_NAMES = {"a": "A", "b": "B", "tie": "tie"}

Reviews = list[Review]


def _cell(reviews: Reviews) -> Text:
    """The samples of one criterion in one order."""
    cells = []
    for review in reviews:
        if review.error:
            shown = "failed"
        elif has_probabilities(review):
            shown = f"{review.score_a:.0%} : {review.score_b:.0%}"
        elif review.score_a is None:
            shown = _NAMES[review.choice or "tie"]
        else:
            shown = f"{review.score_a:.3g} : {review.score_b:.3g}"
        cells.append(Text(shown, _STYLES[review.choice]))
    return Text("\n").join(cells)


def _name(row: Row, side: str) -> str:
    return one_line(row.get(f"model_{side}") or f"your {side.upper()}", 40)


def _why(review: Review, row: Row, has_layers: bool) -> Text:
    reason, order = review.as_written(row.get("reworded"))
    who = one_line(review.criterion, 120) + f", layer {review.layer}" * has_layers
    if order == "ba" or row.get("model_a"):
        who += f" (in this reading, A is {_name(row, order[0])})"
    return Text.assemble(f"{who}: ", (one_line(reason or "", 240), "dim"))


def _reviews(reviews: Reviews, row: Row) -> list[RenderableType]:
    """A table of scores. The reasons go under it, since a column would be a few words wide."""
    groups: dict[tuple[int, str], Reviews] = defaultdict(list)
    for review in reviews:
        groups[review.layer, review.criterion].append(review)
    has_layers = any(layer > 1 for layer, _ in groups)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    if has_layers:
        table.add_column("Layer", justify="right")
    table.add_column("Reviewer" if has_layers else "Criterion", overflow="fold", max_width=40)
    headings = {"ab": "A shown first", "ba": "B shown first"}
    if all(is_read_alone(vars(review)) for review in reviews):
        headings = {"ab": "Each read alone"}
    for heading in headings.values():
        table.add_column(f"{heading}\nA : B", justify="center", no_wrap=True)
    table.add_column("Favours", justify="center", no_wrap=True)
    whys = []
    for (layer, name), group in groups.items():
        orders = [[review for review in group if review.order == order] for order in headings]
        side, weight = favoured(group), group[0].weight
        reasons = sorted((r for r in group if r.reason), key=lambda r: (r.choice != side, r.order))
        table.add_row(
            *([str(layer)] if has_layers else []),
            Text(one_line(name, 120) + (f" ×{round(weight, 2):g}" if weight != 1 else "")),
            *map(_cell, orders),
            Text(_NAMES[side] if side else "-", f"bold {_STYLES[side]}"),
        )
        whys += [_why(review, row, has_layers) for review in reasons[:1]]
    return [table, "", *whys] if whys else [table]


def show_verdict(row: Row) -> RenderableType:
    """`row` holds the fields of a pair and of its verdict."""
    follow_ups = [m for m in as_messages(row["response_a"]) if m["role"] == "user"]
    questions = [m for m in as_messages(row["question"], "user") if m["role"] == "user"]
    asked = questions[-1:] + follow_ups
    parts: list[RenderableType] = [Text(one_line(m["content"], 200), "bold") for m in asked]
    for side in "ab":
        response = judged_text(row[f"response_{side}"])
        name = f" ({_name(row, side)})" if row.get(f"model_{side}") else ""
        line = Text.assemble((f"{_NAMES[side]}{name}: ", _STYLES[side]), one_line(response, 400))
        line.no_wrap, line.overflow = True, "ellipsis"
        parts.append(line)
    if row["reviews"]:
        parts += ["", *_reviews([Review(**each) for each in row["reviews"]], row)]
    headline, *rest = printable(row["explanation"]).splitlines() or [""]
    parts += ["", Text(headline, f"bold {_STYLES[row['winner']]}"), *map(Text, rest)]
    if (confidence := row.get("confidence")) is not None:
        parts.append(Text(f"The chance that a person agrees: {confidence:.0%}."))
    if row["error"]:
        parts.append(Text(f"{row['status'].capitalize()}: {printable(row['error'])}", "red"))
    return Group(*parts)


_GRADE_STYLES = {True: "bold green", False: "bold yellow", None: "bold red"}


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
    parts += ["", line(headline, _GRADE_STYLES[row["passed"]]), *map(line, rest[:1])]
    if row["error"]:
        parts.append(line(f"{row['status'].capitalize()}: {row['error']}", "red"))
    return Group(*parts)


def _cells(review: dict[str, Any]) -> list[str]:
    weight = f" ×{review['weight']:g}" if review["weight"] != 1 else ""
    name = one_line(review["criterion"], 120) + weight + " (required)" * review["required"]
    name += f", layer {review['layer']}" if "layer" in review else ""
    return [name, score(review["score"]), one_line(review["reason"] or review["error"] or "", 160)]


_STATUS_STYLES = {"ok": "green", "partial": "yellow", "failed": "red"}


def show_tree(node: Mapping[str, Any]) -> Tree:
    label = Text.assemble(
        (f"[{node['status']}] ", _STATUS_STYLES[node["status"]]), printable(node["task"])
    )
    if node["error"] and not node["children"]:
        label.append(f"\n{printable(node['error'])}", "red")
    tree = Tree(label, guide_style="dim")
    tree.children = [show_tree(child) for child in node["children"]]
    return tree
