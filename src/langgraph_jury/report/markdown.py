"""Markdown: a short summary for a pull request, and the tables of `bench`."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

from langgraph_jury.records.summary import Summary
from langgraph_jury.report import against, tables, wording
from langgraph_jury.report.opening import is_graded, opening
from langgraph_jury.report.why import Finding, why
from langgraph_jury.runs.store.writer import SEAL, sealed, write_output
from langgraph_jury.text import one_line, printable, some

_MOST_ROWS = 10

_MARKUP = re.compile(r"[\\`*_\[\]<>|~$&]")
# GitHub links these even when they are escaped, and a mention would notify someone.
_AUTOLINK = re.compile(r"[@#](?=\w)|:(?=//|\w+:)|(?<=www)(?=\.)")


def write_markdown(path: Path, summary: Summary) -> None:
    text = f"{markdown_summary(summary)}\n[//]: # ({SEAL})\n"  # A comment, in Markdown.
    write_output(path, [sealed(text.encode())])


def markdown_summary(summary: Summary) -> str:
    """The decision, the gate, why it lost, each system's figures and any changes."""
    said = opening(summary)
    blocks = [f"### {_text(said.headline)}"]
    if said.gate:
        outcome, _, reason = said.gate.partition(". ")
        blocks.append(f"**{outcome}.** {_text(reason)}")
    blocks += (
        _text(" ".join(lines)) for lines in (said.evidence, said.judge, said.labels) if lines
    )
    if found := why(summary):
        blocks += [f"#### {_text(found.title)}", _findings(found.facts)]
        blocks += [_text(found.source), _findings(found.themes)]
    if systems := summary["by_system"]:
        blocks.append(_table(*tables.systems_table(summary)))
        blocks.append(_text(f"{tables.SYSTEMS_CAPTION} {tables.trade_off(systems)}"))
    blocks += _worst_grades(summary) if is_graded(summary) else _comparison(summary)
    blocks += (f"> Warning: {_text(warning)}" for warning in summary["warnings"])
    blocks.append(_text(" ".join(said.run)))
    return "\n\n".join(filter(None, blocks)) + "\n"


def _findings(findings: Sequence[Finding]) -> str:
    lines = []
    for each in findings:
        said = [
            f"{each.counts}.",
            each.description,
            *(f'"{x["quote"]}"' for x in each.evidence[:1]),
        ]
        said += [each.change and f"Try: {each.change}", f"Rows: {some(each.ids, 5, ', ')}."]
        lines.append(f"- **{_text(each.title)}**: {_text(' '.join(said))}")
    return "\n".join(lines)


def _worst_grades(summary: Summary) -> Iterator[str]:
    title, rows = wording.worst_grades(summary)
    if lines := [
        [
            wording.question_excerpt(row["question"]),
            wording.score(row["score"]),
            one_line(wording.shortcoming(row["explanation"]), 500),
        ]
        for row in rows
    ]:
        yield _table([title, "Score", "Why"], lines)


def _comparison(summary: Summary) -> Iterator[str]:
    if ranking := summary["ranking"]:
        lines = [
            [each["name"], f"{each['rating']:.0f}", "{:.0f} to {:.0f}".format(*each["interval"])]
            for each in ranking
        ]
        yield _table(["System", "Rating", "95% interval"], lines)
    if lost := [pair for pair in summary["worst_pairs"] if pair["winner"] == "a"]:
        a, b = wording.side_names(summary)
        lines = [[p["question"], p["response_a"], p["response_b"], p["reason"]] for p in lost]
        yield _table([f"{b}'s clearest losses", a, b, "Why"], lines)
    if changes := summary["against"]:
        yield _text(against.overview(changes, summary["systems"]))
        if changes["changed"]:
            yield _table(against.HEADER, against.table(changes))


def _table(header: Sequence[str], lines: Sequence[Sequence[str]]) -> str:
    def row(cells: Iterable[str]) -> str:
        return f"| {' | '.join(map(_text, cells))} |"

    rows = [row(header), row(["---"] * len(header)), *map(row, lines[:_MOST_ROWS])]
    more = f"\n\nAnd {len(lines) - _MOST_ROWS:,} more." if len(lines) > _MOST_ROWS else ""
    return "\n".join(rows) + more


def _text(text: str) -> str:
    """On one line, with nothing that Markdown or GitHub would act on."""
    escaped = _MARKUP.sub(r"\\\g<0>", " ".join(printable(text).split()))
    return _AUTOLINK.sub("\\g<0>\u2060", escaped)


_COLUMNS = {
    "macro_f1": ("Macro-F1", ".3f"),
    "kappa": ("Kappa", ".3f"),
    "position_bias": ("Position bias", ".0%"),
    "length_bias": ("Length bias", ".0%"),
    "failed": ("Failed", ","),
    "partial": ("Partial", ","),
    "calls": ("Calls", ".1f"),
    "input_tokens": ("Tokens in", ",.0f"),
    "output_tokens": ("Tokens out", ",.0f"),
    "seconds": ("Seconds", ".2f"),
}


def _estimate(value: float | None, interval: Sequence[float] | None, form: str) -> str:
    if value is None:
        return ""
    return f"{value:{form}}" + (
        f" ({interval[0]:{form}} to {interval[1]:{form}})" if interval else ""
    )


def _cells(line: Mapping[str, Any]) -> list[str]:
    difference = _estimate(line["difference"], line["difference_interval"], "+.3f")
    return [
        " ".join(printable(line["method"]).split()).replace("|", "\\|"),
        _estimate(line["agreement"], line["agreement_interval"], ".3f"),
        difference and f"{difference}: {line['against_first']}",
        *(_estimate(line[key], None, form) for key, (_, form) in _COLUMNS.items()),
    ]


def as_markdown(lines: Sequence[Mapping[str, Any]]) -> str:
    head = ["Method", "Agreement (95%)", "Against the first", *(n for n, _ in _COLUMNS.values())]
    blocks = []
    for turn, group in groupby(lines, lambda line: line["turn"]):
        part = list(group)
        rows = [head, ["---"] * len(head), *map(_cells, part)]
        title = "Overall" if turn is None else f"Turn {turn}"
        blocks.append(f"{title}: {part[0]['pairs']:,} pairs, {part[0]['votes']:,} votes.")
        blocks.append("\n".join(f"| {' | '.join(row)} |" for row in rows))
    return "\n\n".join([*blocks, "Calls, tokens and seconds are for one pair.\n"])
