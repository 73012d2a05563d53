"""The comparison of methods, as Markdown tables."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

from langgraph_jury.report.text import printable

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
