"""What a reviewer is asked to reply with: scores, a winner, or one token.

"First" and "second" are the responses in the order in which the reviewer sees them.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from langgraph_jury.errors import SetupError, option, setting
from langgraph_jury.judges.reviewing.written import read_score, read_scores, read_winner
from langgraph_jury.models.calls import TOP_LOGPROBS, BrokenReplyError, Reply, Request
from langgraph_jury.models.replies import object_schema, text_schema, without_thoughts
from langgraph_jury.records import Label


@dataclass(frozen=True)
class Reading:
    """What a reply said. "a" is the first response."""

    choice: Label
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
    """A form of reply: the instruction that ends the prompt, its schema and its reader."""

    kind: Literal["scores", "score", "choice", "probabilities", "objection"]
    scale: int = 0
    longest_reason: int = 400
    question: str = "\nWhich one is better on this, A or B? Letter only."
    labels: tuple[str, str] = ("A", "B")
    """With `question`, for probabilities: the tokens that favour the first and the second."""

    def request(self, prompt: str, judged: Sequence[str], **options: Any) -> Request[Reading]:
        """`judged` are the texts in the prompt that must never be taken for the model's answer."""
        read = partial(self._read, judged=judged)
        if self.kind == "probabilities":
            return Request(prompt + self.question, read, probabilities=True, **options)
        if self.kind == "objection":
            return Request(prompt + self.question, read, max_tokens=80, may_be_cut=True, **options)
        reason = text_schema(self.longest_reason)
        score = {"type": "integer", "minimum": 1, "maximum": self.scale}
        if self.kind == "score":
            schema = object_schema(reason=reason, score=score)
            question = (
                "\nFirst give your evidence in a sentence or two, then score the response on this "
                f"criterion with a whole number from 1 (worst) to {self.scale} (best). "
                'Reply in JSON: an object with "reason" and "score".'
            )
        elif self.kind == "scores":
            schema = object_schema(reason=reason, score_a=score, score_b=score)
            question = (
                "\nFirst give your evidence in a sentence or two, then score Response A and "
                f"Response B with a whole number from 1 (worst) to {self.scale} (best). "
                'Reply in JSON: an object with "reason", "score_a" and "score_b".'
            )
        else:
            choice = {"type": "string", "enum": ["A", "B", "tie"]}
            schema = object_schema(reason=reason, winner=choice)
            question = (
                "\nFirst give your reason briefly, then say whether Response A or Response B is "
                'better. Reply in JSON: an object with "reason" and "winner" ("A", "B" or "tie").'
            )
        return Request(prompt + question, read, schema, max_tokens=self.longest_reason, **options)

    def _read(self, reply: Reply, judged: Sequence[str]) -> Reading:
        if self.kind == "probabilities":
            return Reading.of_scores(*read_probabilities(reply, self.labels))
        if self.kind == "objection":
            return Reading("a", 0.0, reason=without_thoughts(reply.text) + "…" * reply.cut_off)
        if self.kind == "scores":
            (first, second), reason = read_scores(reply.text, judged, self.scale)
            return Reading.of_scores(first, second, reason)
        if self.kind == "score":
            score, reason = read_score(reply.text, judged, self.scale)
            return Reading("a", score, reason=reason)
        winner, reason = read_winner(reply.text, judged)
        return Reading(winner, reason=reason)


MEETS_CRITERION = Form(
    "probabilities",
    question="\nDoes the response meet this criterion? Reply Yes or No.",
    labels=("Yes", "No"),
)
"""How `fast` mode asks about a response that is shown alone."""

# Asked what must change, a small model often demands the very thing that a rule forbids.
OBJECTION = Form(
    "objection",
    question="\nThe response breaks this rule. Say in one sentence what it does wrong.",
)


LEAST_PROBABILITY = 0.001
"""Below this for both labels together, the model was about to write something else."""

_PRECISION = 1e-7
"""Servers compute in 32-bit floats, so a smaller probability can be lost in rounding."""

_STARTS_THINKING = re.compile(r"\s*(?:<\|?|\[|◁)(?:\w+:)?(?:think|thought|reasoning|channel)", re.I)


def read_probabilities(reply: Reply, labels: tuple[str, str]) -> tuple[float, float]:
    """The two labels' probabilities, scaled to add up to 1."""
    listed = [(token, logprob) for token, logprob in reply.first_tokens if logprob > -math.inf]
    likeliest = max(listed, key=lambda entry: entry[1])[0] if listed else reply.text
    if _STARTS_THINKING.match(likeliest):
        raise SetupError(
            f"The model starts its reply with {likeliest.strip()[:20]!r}, and `fast` mode reads "
            "only the first token. "
            f"Turn thinking off with {setting('reasoning', False)}, or use "
            f"{option('mode', 'written')}."
        )
    found = [_log_probability(label, listed) for label in labels]
    known = [logprob for logprob in found if logprob is not None]
    if sum(map(math.exp, known)) < LEAST_PROBABILITY:
        raise BrokenReplyError(f"did not begin with {labels[0]} or {labels[1]}")
    unlisted = _most_for_an_unlisted_token([logprob for _, logprob in listed])
    if known == [unlisted] and len(listed) < TOP_LOGPROBS:
        raise BrokenReplyError(f"listed too few tokens to compare {labels[0]} with {labels[1]}")
    both = [unlisted if logprob is None else logprob for logprob in found]
    first, second = (math.exp(logprob - max(both)) for logprob in both)
    return first / (first + second), second / (first + second)


def _log_probability(label: str, listed: list[tuple[str, float]]) -> float | None:
    """Adds up the label's spellings, such as "A", " A" and "**A"."""
    found = [logprob for token, logprob in listed if token.strip(" \n\t*\"'([▁Ġ") == label]
    if not found:
        return None
    return max(found) + math.log(math.fsum(math.exp(each - max(found)) for each in found))


def _most_for_an_unlisted_token(logprobs: list[float]) -> float:
    """No more than the least likely listed token has, nor than a short list leaves over."""
    if len(logprobs) >= TOP_LOGPROBS:
        return min(logprobs)
    left_over = max(1 - math.fsum(map(math.exp, logprobs)), _PRECISION)
    return min(*logprobs, math.log(left_over))
