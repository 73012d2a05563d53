"""Finds the model's own final answer in what it wrote."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from langgraph_jury.models.calls import BrokenReplyError

_THOUGHT_END = re.compile(r"</(?:think|thinking|reasoning)>", re.IGNORECASE)
_THOUGHT_START = re.compile(r"\s*<(?:think|thinking|reasoning)>", re.IGNORECASE)
_LIST_ITEM = re.compile(r"^(?:\d+[.)、]|[-*•])\s*(?<!\*)(\S.*)$", re.MULTILINE)

_decoder = json.JSONDecoder(strict=False)


def object_schema(**fields: dict[str, Any]) -> dict[str, Any]:
    """The JSON schema of an object with exactly these fields, in this order."""
    return {
        "type": "object",
        "properties": fields,
        "required": list(fields),
        "additionalProperties": False,
    }


def text_schema(longest: int) -> dict[str, Any]:
    return {"type": "string", "maxLength": longest}


def list_schema(item: dict[str, Any], least: int, most: int) -> dict[str, Any]:
    return {"type": "array", "items": item, "minItems": least, "maxItems": most}


def json_values(text: str) -> Iterator[tuple[Any, int, int]]:
    """Each outermost JSON object or list in `text`, with where it starts and ends."""
    end = 0
    for opening in re.finditer(r"[{\[]", text):
        if opening.start() >= end:
            try:
                value, end = _decoder.raw_decode(text, opening.start())
            except (ValueError, RecursionError):
                continue
            yield value, opening.start(), end


def without_thoughts(text: str) -> str:
    """The reply without its <think> section, which may hold draft answers."""
    ends = list(_THOUGHT_END.finditer(text))
    if ends:
        # A tag inside a JSON answer is only being quoted.
        spans = [(start, end) for _, start, end in json_values(text)]
        ends = [tag for tag in ends if not any(a < tag.start() < b for a, b in spans)]
    answer = text[ends[-1].end() :] if ends else text
    if _THOUGHT_START.match(answer):
        raise BrokenReplyError("was all thinking, with no answer")
    if not answer.strip():
        raise BrokenReplyError("was empty")
    return answer.strip()


def quoted_from(texts: Sequence[str]) -> Callable[[str], bool]:
    """A test of whether a piece of a reply only repeats one of `texts`."""

    def bare(text: str) -> str:
        return re.sub(r"[\s\\*`]", "", text).casefold()

    return lambda piece: any(bare(piece) in bare(text) for text in texts)


def listed_items(text: str, key: str) -> list[Any] | None:
    """The list in a reply: under `key` in JSON, bare JSON, or numbered or bulleted lines."""
    answer = without_thoughts(text)
    values = [value for value, _, _ in json_values(answer)]
    objects = [value for value in reversed(values) if isinstance(value, dict)]
    for value in sorted(objects, key=lambda value: key not in value):
        lists = [each for each in value.values() if isinstance(each, list)]
        if isinstance(value.get(key), list) or len(lists) == 1:
            return list(value.get(key) or (lists[0] if key not in value else []))
    if lines := _LIST_ITEM.findall(answer):
        return lines
    for value in reversed(values):
        if isinstance(value, list) and all(isinstance(each, str | dict) for each in value):
            return value
    return None
