"""What the answers show whatever their scores: one answer to everything, or a required miss."""

import json
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from langgraph_jury.records import judged_text
from langgraph_jury.records.messages import Response, said_text, tool_calls_of, truncation_of
from langgraph_jury.records.secrets import HIDDEN, HIDDEN_IN_AN_ANSWER
from langgraph_jury.records.summary import Summary
from langgraph_jury.stats.resampling import Numbers
from langgraph_jury.stats.tally import MEETS
from langgraph_jury.text import quoted

NEARLY_ALL = 0.9


class AnswerFacts(NamedTuple):
    """Little enough to keep for every answer of a large run."""

    text_hash: int
    is_shown_right: bool
    held_a_secret: bool
    is_truncated: bool
    tools: tuple[str, ...]
    faults: tuple[str, ...]
    """Each completes a sentence that begins with the system's name."""

    @classmethod
    def of(
        cls, response: Response, reference: str | None, checks: Mapping[str, float | None]
    ) -> "AnswerFacts":
        """`checks` are the response's scores from functions."""
        text, said = judged_text(response), said_text(response)
        passes = bool(checks) and all((score or 0) >= MEETS for score in checks.values())
        calls = tool_calls_of(response)
        failed = (name for name, score in checks.items() if score is not None and score < MEETS)
        faults = [f"fails the check {quoted(name)}" for name in failed]
        faults += (
            f"gets an error from {quoted(c['name'])}" for c in calls if c["error"] is not None
        )
        faults += ["is cut short"] * bool(truncation_of(response))
        is_right = passes or _gives(said, reference)
        return cls(
            hash(" ".join(text.split())),
            is_right,
            HIDDEN in text or HIDDEN_IN_AN_ANSWER in text,
            bool(truncation_of(response)),
            tuple({call["name"] for call in calls}),
            tuple(set(faults)),
        )


def _gives(answer: str, reference: str | None) -> bool:
    """Whether the answer begins or ends with the words of the reference, or of one in its list."""
    if not reference:
        return False
    accepted = [reference]
    with suppress(ValueError, RecursionError):
        accepted += listed if isinstance(listed := json.loads(reference), list) else []
    said, *wanted = (re.findall(r"\w+", str(each).casefold()) for each in (answer, *accepted))
    return any(words in (said[: len(words)], said[-len(words) :]) for words in wanted if words)


def gives_one_answer(answers: Sequence[AnswerFacts], questions: Numbers) -> bool:
    """Whether one answer, not shown to be right, went to nearly every question, as when down."""
    if (asked := len(np.unique(questions))) < 2:
        return False
    shares, right = Counter[int](), Counter[int]()
    for answer, share in zip(answers, 1 / np.bincount(questions)[questions] / asked, strict=True):
        shares[answer.text_hash] += share
        right[answer.text_hash] += share * answer.is_shown_right
    [(commonest, share)] = shares.most_common(1)
    return bool(share >= NEARLY_ALL - 1e-9 and right[commonest] < NEARLY_ALL * share - 1e-9)


def misses(missed: Sequence[Collection[str]], questions: Numbers) -> Summary:
    """The summary's fields on the required criteria that each row misses."""
    rows = np.array([bool(names) for names in missed], dtype=bool)
    by_name = Counter(name for names in missed for name in names)
    return {
        "missed_required": int(rows.sum()),
        "missed_share": len(set(questions[rows])) / max(len(set(questions)), 1),
        "missed_criteria": [name for name, _ in by_name.most_common()],
    }


def secrets_warning(answers: Sequence[AnswerFacts]) -> list[str]:
    if count := sum(answer.held_a_secret for answer in answers):
        return [f"Answers in which a key or a password was redacted: {count:,}."]
    return []
