"""A row's texts as the page's script reads them."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from langgraph_jury.judges.reviewing.showing import side_mentions
from langgraph_jury.records import Message, Row
from langgraph_jury.records.messages import (
    as_messages,
    calls_tools,
    holds_thinking,
    judged_messages,
    steps_of,
)
from langgraph_jury.records.pairs import context_texts
from langgraph_jury.report.excerpts import question_excerpt

Parts = list[str | dict[str, str]]
"""A text in pieces. A piece that names a response is {"side": "a" or "b", "written": its words}."""

_FIRST = ("a", "first", "一")


def present(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Without the fields that hold nothing, to keep the page small."""
    return {name: value for name, value in fields.items() if value not in (None, "", [], {})}


def asked(row: Row, response: str | list[Message]) -> dict[str, Any]:
    """All but the responses. A conversation's title is its last question, wherever that is."""
    follow_ups = [message for message in as_messages(response) if message["role"] == "user"]
    return {
        "id": row["id"],
        "title": question_excerpt(follow_ups or row["question"]) or "(no question)",
        "question": _steps(row["question"]),
        "context": context_texts(row.get("context")),
        "reference": row["reference"],
    }


def response(value: str | list[Message]) -> dict[str, Any]:
    """The steps that the judge read, and any thinking that it did not."""
    judged = judged_messages(value)
    thinking = ""
    if holds_thinking(value):
        both = zip(as_messages(value), judged, strict=True)
        thinking = "".join(whole["content"].removesuffix(read["content"]) for whole, read in both)
    steps = _steps(judged[0]["content"] if len(judged) == 1 and not calls_tools(judged) else judged)
    return present({"steps": steps, "thinking": thinking})


def _steps(value: str | list[Message]) -> list[dict[str, str]]:
    if isinstance(value, str):
        return [{"text": value}]
    return [
        {"kind": s.kind, "title": s.title if calls_tools(value) else s.kind, "text": s.text}
        for s in steps_of(value)
    ]


def with_sides(text: str, judged: Sequence[str], order: str = "ab", bare: bool = True) -> Parts:
    """Mark where a text names a response. It calls the first side of `order` A.

    With `bare` false a lone letter is left alone, as it may be an option of a multiple choice.
    """
    parts: Parts = []
    end = 0
    for found in side_mentions(text, judged):
        if bare or not found["bare"]:
            side = order[found[found.lastgroup or 0].lower() not in _FIRST]
            parts += [text[end : found.start()], {"side": side, "written": found[0]}]
            end = found.end()
    return [part for part in [*parts, text[end:]] if part]


def reason(review: Mapping[str, Any], judged: Sequence[str]) -> dict[str, Any]:
    """A review's reason, and the order that explains any A or B that is left unmarked in it."""
    if not review["reason"]:
        return {}
    written = review.get("original_reason")
    # A reason with no original was not reworded, or else is from format 1, which kept none.
    reworded = review["order"] == "ba" and not written
    bare = reworded or not any(re.search(r"\bB\b", text) for text in judged)
    parts = with_sides(written or review["reason"], judged, "ba" if written else "ab", bare)
    unmarked = any(isinstance(part, str) and re.search(r"\b[AB]\b", part) for part in parts)
    return {"reason": parts, "letters": review["order"] if unmarked else None}
