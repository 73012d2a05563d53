"""The three ways to answer: two scores, a choice, or one token read as probabilities.

Each form says what to ask for and reads the reply. Here "first" is the response shown first.
"""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from langgraph_jury.models.calls import BrokenReplyError, Reply, Request
from langgraph_jury.models.replies import (
    json_values,
    object_schema,
    quoted_from,
    text_schema,
    without_thoughts,
)


@dataclass(frozen=True)
class Reading:
    choice: Literal["a", "b", "tie"]
    first: float | None = None
    second: float | None = None
    reason: str | None = None

    @classmethod
    def of_scores(cls, first: float, second: float, reason: str | None = None) -> "Reading":
        return cls(
            "a" if first > second else "b" if second > first else "tie", first, second, reason
        )


@dataclass(frozen=True)
class Form:
    kind: Literal["scores", "choice", "probabilities"]
    scale: int = 0
    longest_reason: int = 400
    question: str = "\nWhich one is better on this, A or B? Letter only."
    labels: tuple[str, str] = ("A", "B")
    """With `question`, for probabilities: the tokens that speak for the first and the second."""

    def request(self, prompt: str, judged: Sequence[str], **options: Any) -> Request[Reading]:
        """`judged` are the texts in the prompt that must never be taken for the model's answer."""
        if self.kind == "probabilities":
            odds = partial(_read_probabilities, labels=self.labels)
            return Request(prompt + self.question, odds, probabilities=True, **options)
        reason = text_schema(self.longest_reason)
        read: Callable[..., Reading]
        if self.kind == "scores":
            score = {"type": "integer", "minimum": 1, "maximum": self.scale}
            schema = object_schema(reason=reason, score_a=score, score_b=score)
            read = partial(_read_scores, scale=self.scale)
            question = (
                "\nFirst give your evidence in a sentence or two, then score Response A and "
                f"Response B with a whole number from 1 (worst) to {self.scale} (best). "
                'Reply in JSON: an object with "reason", "score_a" and "score_b".'
            )
        else:
            choice = {"type": "string", "enum": ["A", "B", "tie"]}
            schema, read = object_schema(reason=reason, winner=choice), _read_choice
            question = (
                "\nFirst give your reason briefly, then say whether Response A or Response B is "
                'better. Reply in JSON: an object with "reason" and "winner" ("A", "B" or "tie").'
            )
        return Request(
            prompt + question,
            partial(read, is_quoted=quoted_from(judged)),
            schema,
            max_tokens=self.longest_reason,
            **options,
        )


def _read_probabilities(reply: Reply, labels: tuple[str, str]) -> Reading:
    def log_probability(label: str) -> float | None:
        found = [p for token, p in reply.first_tokens if token.strip(" \n\t*\"'([▁Ġ") == label]
        if not found:
            return None
        return max(found) + math.log(math.fsum(math.exp(p - max(found)) for p in found))

    first, second = map(log_probability, labels)
    if first is None and second is None:
        raise BrokenReplyError(f"did not begin with {labels[0]} or {labels[1]}")
    lowest = min(p for _, p in reply.first_tokens)
    first, second = (lowest if p is None else p for p in (first, second))
    odds = [math.exp(p - max(first, second)) for p in (first, second)]
    return Reading.of_scores(odds[0] / sum(odds), odds[1] / sum(odds))


@dataclass(frozen=True)
class _Candidate:
    """Something in a reply that looks like an answer."""

    start: int
    end: int
    values: tuple[Any, ...]
    reason: str | None = None


_MARKS = r"[\s*_`\"']*"
# A number that a word follows is a count of something, as in "Response A: 3 mistakes".
_NUMBER = r"(?>(-?\d+(?:\.\d+)?)(?:\s*(?:/|out of)\s*(\d+))?)(?! ?(?!and|score|response)[a-z]{2})"


def _labelled_score(letter: str) -> str:
    return (
        rf"(?:\b(?:response|score|assistant)[ _]|\b)(?:{letter})(?:'s)?(?:[ _]score)?{_MARKS}"
        rf"(?:[:=：]|\b(?:gets|scores|receives)\b){_MARKS}(?:score:?{_MARKS})?{_NUMBER}"
    )


_SCORE_A, _SCORE_B = (re.compile(_labelled_score(each), re.IGNORECASE) for each in ("a|1", "b|2"))
_WINNER = re.compile(
    rf"\b(?:winner|verdict|choice|final answer){_MARKS}(?:[:=：]|is){_MARKS}(?:response )?"
    r"(?-i:(A|B|[Tt]ie|TIE))\b|\[\[(A|B|tie)\]\]|\A\W*(?:response )?(A|B|tie)\W*\Z",
    re.IGNORECASE,
)


def _in_json(answer: str, keys: tuple[str, ...]) -> Iterator[_Candidate]:
    for value, start, end in json_values(answer):
        fields = {k.lower(): v for k, v in value.items()} if isinstance(value, dict) else {}
        if fields.keys() & set(keys):
            reason = fields.get("reason")
            values = tuple(fields.get(key) for key in keys)
            yield _Candidate(start, end, values, reason if isinstance(reason, str) else None)


def _outside_json(answer: str) -> str:
    """The reply with its JSON objects blanked: what stands in their strings is not an answer."""
    for value, start, end in json_values(answer):
        if isinstance(value, dict):
            answer = answer[:start] + " " * (end - start) + answer[end:]
    return answer


def _scores_in_prose(prose: str, scale: int) -> Iterator[_Candidate]:
    labels = sorted(
        [*_SCORE_A.finditer(prose), *_SCORE_B.finditer(prose)], key=lambda found: found.start()
    )
    while len(labels) > 1:
        last = labels.pop()
        if labels[-1].re is not last.re:
            before = labels.pop()
            in_order = (before, last) if before.re is _SCORE_A else (last, before)
            # "8/10" on a scale of 5 is off the scale, and so is "3/10".
            values = [s[1] if s[2] in (None, str(scale)) else f"{s[1]}/{s[2]}" for s in in_order]
            yield _Candidate(before.start(), last.end(), tuple(values))


def _final(
    answer: str, candidates: list[_Candidate], is_quoted: Callable[[str], bool], wanted: str
) -> tuple[tuple[Any, ...], str | None]:
    """The values and the reason of the last answer that is the model's own."""
    own = [c for c in candidates if c.end - c.start < 4 or not is_quoted(answer[c.start : c.end])]
    if not own:
        raise BrokenReplyError(
            "only repeated the judged text" if candidates else f"did not give {wanted}"
        )
    last = max(own, key=lambda candidate: candidate.end)
    if '{"reason"' in re.sub(r"\s", "", _outside_json(answer)[last.end :]):
        raise BrokenReplyError(f"did not give {wanted} in its last, unfinished answer")
    prose = re.sub(r"```\w*", "", answer[: last.start] + answer[last.end :]).strip()
    return last.values, (last.reason or prose).strip() or None


def _read_scores(reply: Reply, is_quoted: Callable[[str], bool], scale: int) -> Reading:
    answer = without_thoughts(reply.text)
    candidates = [
        *_in_json(answer, ("score_a", "score_b")),
        *_scores_in_prose(_outside_json(answer), scale),
    ]
    values, reason = _final(answer, candidates, is_quoted, "a score for each response")
    for value in values:
        if not re.fullmatch(r"\d{1,3}(\.0+)?", str(value)) or not 1 <= float(value) <= scale:
            raise BrokenReplyError(
                f"gave the score {value!s:.20}, which is not a whole number from 1 to {scale}"
            )
    return Reading.of_scores(int(float(values[0])), int(float(values[1])), reason)


def _read_choice(reply: Reply, is_quoted: Callable[[str], bool]) -> Reading:
    answer = without_thoughts(reply.text)
    candidates = [*_in_json(answer, ("winner",))] + [
        _Candidate(found.start(), found.end(), (found[found.lastindex or 0],))
        for found in _WINNER.finditer(_outside_json(answer))
    ]
    (winner,), reason = _final(answer, candidates, is_quoted, "a winner")
    choice: Any = str(winner).lower().removeprefix("response").strip()
    if choice not in ("a", "b", "tie"):
        raise BrokenReplyError(f"named the winner {winner!s:.20}, which is not A, B or tie")
    return Reading(choice, reason=reason)
