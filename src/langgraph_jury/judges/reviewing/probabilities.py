"""Reads a `fast` mode reply: how likely the model found each of two labels as its first token."""

import math
import re

from langgraph_jury.errors import SetupError
from langgraph_jury.models.calls import TOP_LOGPROBS, BrokenReplyError, Reply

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
            "only the first token. Turn thinking off with reasoning=False (--model-option "
            'reasoning=false), or use mode="written" (--mode written).'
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
