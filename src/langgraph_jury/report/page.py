"""Renders a run's report as one HTML file that needs no network."""

import base64
import hashlib
import math
from collections.abc import Mapping, Sequence
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from langgraph_jury.records import Message, Row
from langgraph_jury.records.messages import (
    as_messages,
    calls_tools,
    holds_thinking,
    steps_of,
)
from langgraph_jury.records.pairs import context_texts
from langgraph_jury.report import breakdowns, judge_checks, wording
from langgraph_jury.report.text import printable
from langgraph_jury.stats.agreement import votes
from langgraph_jury.stats.doubt import by_doubt
from langgraph_jury.stats.summary import Summary
from langgraph_jury.stats.systems import Systems, match_of

_SETTINGS_SHOWN = ("method", "mode", "model")
_PAIR_FIELDS = (
    *("id", "category", "turn", "model_a", "model_b", "reference"),
    *("winner", "status", "margin", "consistent", "explanation", "error"),
)
_REVIEW_FIELDS = (
    *("criterion", "parent", "weight", "layer", "sample", "order", "choice", "score_a"),
    *("score_b", "reason", "error"),
)


def render_page(
    summary: Summary,
    rows: Sequence[Row],
    labels: Mapping[str, str],
    settings: Mapping[str, Any],
) -> str:
    """The page for a summary, its rows, and the labels that people gave them by id."""
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    assets = files(__package__) / "templates"
    script = (assets / "pairs.js").read_text(encoding="utf-8")
    html = environment.get_template("page.html").render(
        summary=summary,
        wording=wording,
        breakdowns=breakdowns,
        judge_checks=judge_checks,
        settings={name: settings[name] for name in _SETTINGS_SHOWN if settings.get(name)},
        rating_axis=_rating_axis(summary["ranking"] or []),
        agreement_axis=_agreement_axis(summary["checking_curve"]),
        data={"reviewFields": _REVIEW_FIELDS, "pairs": _pairs(rows, labels, summary["baseline"])},
        style=(assets / "page.css").read_text(encoding="utf-8"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    return printable(html)


def _pairs(
    rows: Sequence[Row], labels: Mapping[str, str], baseline: str | None
) -> list[dict[str, Any]]:
    systems = Systems.of(rows, baseline)
    places = {index: place for place, index in enumerate(by_doubt(rows))}
    pairs = []
    for index, row in enumerate(rows):
        final = labels.get(row["id"], row["winner"])
        # Swap sides where the summary does, so that the filters agree with its counts.
        sides = {"a": "b", "b": "a"} if systems.swapped[index] else {}
        outcome = sides.get(final, final) or "failed"
        if systems.ranked and final in ("a", "b"):
            outcome = f"system:{row[f'model_{final}']}" if match_of(row) else "unranked"
        pairs.append(
            {field: row[field] for field in _PAIR_FIELDS if row[field] is not None}
            | _texts(row)
            | {
                "doubt": places[index],
                "outcome": outcome,
                "swapped": bool(systems.swapped[index]),
                "checked": labels.get(row["id"]),
                "votes": votes(row),
                # Without their field names, reviews take less than half the space.
                "reviews": [
                    [_short(review[field]) for field in _REVIEW_FIELDS] for review in row["reviews"]
                ],
            }
        )
    return pairs


def _texts(row: Row) -> dict[str, Any]:
    """The question, context and responses, and the sides whose `<think>` text was not judged."""
    texts: dict[str, Any] = {n: _shown(row[n]) for n in ("question", "response_a", "response_b")}
    if context := context_texts(row.get("context")):
        texts["context"] = "\n\n".join(context)
    if thinking := [side for side in "ab" if holds_thinking(row[f"response_{side}"])]:
        texts["thinking"] = thinking
    return texts


def _shown(value: str | list[Message]) -> Any:
    """An agent's messages become numbered steps, as the judge reads them."""
    if not calls_tools(value):
        return value
    steps = steps_of(as_messages(value))
    return [{"role": step.kind, "title": step.title, "content": step.text} for step in steps]


def _short(value: Any) -> Any:
    return round(value, 4) if isinstance(value, float) else value


def _rating_axis(ranking: list[dict[str, Any]]) -> list[int]:
    """Five round ticks, centred on the average rating, that span every interval."""
    reach = max((abs(end - 1000) for entry in ranking for end in entry["interval"]), default=1)
    step = 25 * math.ceil(reach / 50)
    return [1000 + step * place for place in range(-2, 3)]


def _agreement_axis(curve: list[dict[str, float]]) -> list[float]:
    """Ticks at whole tenths, from below the judge's own agreement up to 1."""
    lowest = min(9, math.floor(10 * curve[0]["by_doubt"])) if curve else 0
    return [tenth / 10 for tenth in range(lowest, 11)]
