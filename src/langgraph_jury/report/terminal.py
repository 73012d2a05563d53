"""The summary in the terminal."""

from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from langgraph_jury.records import Row, Usage
from langgraph_jury.records.coverage import Coverage, coverage_of
from langgraph_jury.report import wording
from langgraph_jury.report.text import printable
from langgraph_jury.report.wording import percent, span
from langgraph_jury.stats.agreement import agreement, label_models, votes
from langgraph_jury.stats.labels import Checked
from langgraph_jury.stats.questions import question_numbers
from langgraph_jury.stats.summary import RunFacts, Summary, overview, without_texts


def short_summary(
    rows: Iterable[Row],
    *,
    coverage: Coverage | None = None,
    baseline: str | None = None,
    seed: int = 0,
) -> RenderableType:
    """The decision, its figures and any warnings: the few lines that end a run."""
    brief, labelled, usage = [], [], Usage()
    for row in rows:
        brief.append(without_texts(row))
        usage += Usage(**row.get("usage", {}))
        if row["winner"] and votes(row):
            labelled.append({name: row.get(name) for name in ("winner", "label", "metadata")})
    facts = RunFacts(coverage=coverage or coverage_of(rows), baseline=baseline)
    summary = overview(brief, question_numbers(brief), Checked(), facts, seed)
    summary["usage"] = usage.model_dump()
    parts = _opening(summary)
    if labelled:
        of = wording.votes_by(sum(len(votes(row)) for row in labelled), label_models(labelled))
        parts.append(_text(f"The judge agrees with {percent(agreement(labelled))} of {of}."))
    parts += [_text(f"Warning: {warning}", "yellow") for warning in summary["warnings"]]
    return Group(*parts)


def long_summary(summary: Summary) -> RenderableType:
    """All of the summary but its warnings, which belong on standard error."""
    sections: list[RenderableType] = [Group(*_opening(summary))]
    estimates = wording.rate_estimates(summary)
    if len(estimates) > 1:
        lines = ([e["name"], percent(e["win_rate_b"]), span(e["interval"])] for e in estimates)
        sections.append(_table(["B's win rate", "", "95% interval"], lines))
    sections += [_breakdown(*each) for each in wording.breakdowns(summary).items()]
    if advice := wording.criteria_advice(summary):
        sections.append(_text(advice))
    if measures := wording.judge_measures(summary):
        sections.append(_table(["The judge", "", ""], measures, last_is_text=True))
    if curve := summary["checking_curve"]:
        lines = (
            [f"{point['checked']:.0%}", percent(point["by_doubt"]), percent(point["at_random"])]
            for point in curve[:11:2]
        )
        sections.append(
            _table(["Agreement after checking", "Least certain first", "At random"], lines)
        )
    if gate := summary["gate"]:
        style = "bold green" if gate["passed"] else "bold red"
        sections.append(_text(wording.gate_line(gate), style))
    return Group(*[part for section in sections for part in (Text(), section)][1:])


def _opening(summary: Summary) -> list[RenderableType]:
    parts: list[RenderableType] = [_text(wording.headline(summary), "bold")]
    parts += map(_text, wording.evidence(summary))
    if ranking := summary["ranking"]:
        grouped = ranking[-1]["group"] > 1
        lines = (
            [
                entry["name"] + (f" (group {entry['group']})" if grouped else ""),
                f"{entry['rating']:.0f}",
                "{:.0f} to {:.0f}".format(*entry["interval"]),
                *(f"{entry[count]:,}" for count in ("wins", "ties", "losses", "pairs")),
            ]
            for entry in ranking
        )
        header = ["System", "Rating", "95% interval", "Won", "Tied", "Lost", "Pairs"]
        parts += [Text(), _table(header, lines)]
        rates = [(entry["name"], entry["against_baseline"]) for entry in ranking]
        if lines_against := [
            [name, percent(rate["win_rate_b"]), span(rate["interval"]), f"{rate['pairs']:,}"]
            for name, rate in rates
            if rate
        ]:
            header = [f"Against {summary['baseline']}", "Win rate", "95% interval", "Pairs"]
            parts += [Text(), _table(header, lines_against)]
    return parts


def _breakdown(title: str, groups: list[dict[str, Any]]) -> Table:
    lines = (
        [
            group["name"],
            "/".join(str(group[count]) for count in ("wins_b", "ties", "wins_a")),
            f"{group['pairs']:,}",
            percent(group["win_rate_b"]),
            span(group["interval"]),
            {"a": "A", "b": "B", "inconclusive": "?"}[group["decision"]],
        ]
        for group in groups
    )
    return _table([title, "B/tie/A", "Pairs", "B's rate", "95% interval", "Better"], lines)


def _table(header: list[str], lines: Iterable[Sequence[str]], last_is_text: bool = False) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for place, name in enumerate(header, 1):
        figure = place > 1 and not (last_is_text and place == len(header))
        table.add_column(
            _text(name), justify="right" if figure else "left", no_wrap=figure, overflow="fold"
        )
    for line in lines:
        table.add_row(*map(_text, line))
    return table


def _text(text: str, style: str = "") -> Text:
    # On one line, so that a name cannot pass for a line of the summary.
    return Text(printable(text).replace("\n", " "), style)
