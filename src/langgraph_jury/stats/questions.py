"""Which rows are on the same question. The question is the unit of all resampling."""

import json
import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from langgraph_jury.records import Message, Row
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


def question_numbers(rows: Sequence[Row]) -> Numbers:
    """Number the rows' questions from 0, the same way in any order of rows."""
    written = [json.dumps(row["question"], sort_keys=True) for row in rows]
    questions = {text: row["question"] for text, row in zip(written, rows, strict=True)}
    by_key: dict[str, int] = {}
    numbers = {
        text: by_key.setdefault(question_key(questions[text]), len(by_key))
        for text in sorted(questions)
    }
    return np.array([numbers[text] for text in written], dtype=np.intp)
