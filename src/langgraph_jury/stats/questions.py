"""Which rows are on the same question. The question is the unit of all resampling."""

import json
import re
import unicodedata
from collections.abc import Iterable

import numpy as np

from langgraph_jury.records import Message, Row, fingerprint
from langgraph_jury.records.messages import as_messages, steps_of
from langgraph_jury.stats.resampling import Numbers

_SPACE = re.compile(r"[\s\u00ad\u200b-\u200f\u2060\ufeff]+")


def squeezed(text: str) -> str:
    """The text in one Unicode form, without whitespace or zero-width characters."""
    return _SPACE.sub("", unicodedata.normalize("NFKC", text))


def question_key(question: str | list[Message]) -> str:
    """Equal for questions that differ only in whitespace, Unicode form or tool call ids."""
    steps = steps_of(as_messages(question, "user"))
    return "\n".join(f"{step.kind} {text}" for step in steps if (text := squeezed(step.text)))


def question_numbers(rows: Iterable[Row]) -> Numbers:
    """Number the rows' questions from 0, the same way in any order of rows."""
    written: dict[str, int] = {}
    seen = [
        written.setdefault(json.dumps(r["question"], sort_keys=True), len(written)) for r in rows
    ]
    by_key: dict[str, int] = {}
    numbers = np.empty(len(written), dtype=np.intp)
    for text in sorted(written):
        key = fingerprint(question_key(json.loads(text)))
        numbers[written[text]] = by_key.setdefault(key, len(by_key))
    return numbers[np.array(seen, dtype=np.intp)]
