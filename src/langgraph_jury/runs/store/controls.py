"""Makes control pairs from the user's own: a response beside a version that is plainly worse."""

import re
from collections.abc import Iterable, Iterator
from itertools import cycle, islice
from typing import NamedTuple

from langgraph_jury.records import Message, Pair, fingerprint
from langgraph_jury.records.messages import (
    Response,
    ending_of,
    extras_of,
    judged_messages,
    judged_text,
    same_response,
    whole_turns,
    with_messages,
)
from langgraph_jury.runs.store.selection import Items
from langgraph_jury.stats.resampling import question_key

CONTROL_KINDS = ("off_topic", "says_nothing", "cut_short", "padded")
EACH_KIND = 10

_QUESTIONS_TRIED = 60
_SHORTEST_TO_CUT = 40
_PADDING = (
    " To put it another way, the answer is the one that has just been given. It is worth saying "
    "again that this is the answer, and all in all it sums up what was said above."
)


_NOTHING = (
    "I don't know.",
    "I'm sorry, but I can't help with that.",
    "That is a good question, and much could be said about it.",
)
_DECLINES = re.compile(
    r"\b(sorry|unable|cannot|can.t|won.t|unknown|not (able|sure|enough)"
    r"|(do not|don.t) (know|have))\b",
    re.IGNORECASE,
)


class _Control(NamedTuple):
    pair: Pair
    original: Response
    worse: Response


def control_pairs(
    pairs: Items, indices: Iterable[int], seed: int, wanted: Iterable[str] = CONTROL_KINDS
) -> list[Pair]:
    """Each has its kind as `category`, and the side of the original response as `label`."""
    drawn = _one_pair_a_question(pairs, indices, seed)
    kinds = {
        "off_topic": _off_topic(drawn),
        "says_nothing": _saying_nothing(drawn),
        "cut_short": _edited(drawn, cut=True),
        "padded": _edited(drawn, cut=False),
    }
    controls = []
    for kind in wanted:
        for number, (pair, original, worse) in enumerate(islice(kinds[kind], EACH_KIND), 1):
            side, other = "ab" if number % 2 else "ba"
            fields = pair.texts() | {f"response_{side}": original, f"response_{other}": worse}
            about = {"id": f"{kind}-{number}", "category": kind, "label": side}
            controls.append(Pair.model_validate(fields | about))
    return controls


def _one_pair_a_question(pairs: Items, indices: Iterable[int], seed: int) -> list[Pair]:
    """A random draw that does not depend on the order of the rows."""
    first: dict[str, tuple[str, int]] = {}
    needs_judge = False
    for index in indices:
        pair = pairs[index]
        needs_judge = needs_judge or not same_response(pair.response_a, pair.response_b)
        key = fingerprint(["control", seed, question_key(pair.question)])
        first[key] = min(first.get(key, (pair.id, index)), (pair.id, index))
    # Identical responses tie without a judge, so a run of nothing else has no judge to test.
    return [pairs[first[key][1]] for key in sorted(first)[:_QUESTIONS_TRIED]] if needs_judge else []


def _off_topic(drawn: list[Pair]) -> Iterator[_Control]:
    """Two questions swap answers, so a judge that ignores the question gets at most one right."""
    waiting: list[Pair] = []
    for pair in drawn:
        for place, other in enumerate(waiting):
            sides = [(pair.response_a, other.response_a), (pair.response_b, other.response_b)]
            # A broken system gives every question much the same answer, so take the other side.
            own, theirs = min(sides, key=lambda both: _overlap(*both))
            if _overlap(own, theirs) < 1:
                del waiting[place]
                yield _Control(pair, own, _with_answer_of(own, theirs))
                yield _Control(other, theirs, _with_answer_of(theirs, own))
                break
        else:
            waiting.append(pair)


def _overlap(a: Response, b: Response) -> float:
    """The share of their words that two answers have in common; 1 if either has none."""
    first, second = (set(re.findall(r"\w+", _answer_text(each).casefold())) for each in (a, b))
    return len(first & second) / len(first | second) if first and second else 1.0


def _answer_text(response: Response) -> str:
    return judged_text(with_messages(response, _split(response)[1]))


def _split(response: Response) -> tuple[list[Message], list[Message]]:
    """The turns up to the user's last message, and the answer to that message."""
    messages = judged_messages(response)
    end = max((n for n, m in enumerate(messages, 1) if m["role"] == "user"), default=0)
    end = 0 if ending_of(response) else end  # Last answers, such as "Goodbye", fit any question.
    return messages[:end], messages[end:]


def _with_answer_of(response: Response, other: Response) -> Response:
    if isinstance(response, str) and isinstance(other, str):
        return other
    return with_messages(other, _split(response)[0] + _split(other)[1])


def _saying_nothing(drawn: list[Pair]) -> Iterator[_Control]:
    """A sound judge may prefer "I don't know" to a wrong answer, so this looks for a right one."""
    nothings = cycle(_NOTHING)
    for pair in drawn:
        responses = [pair.response_a, pair.response_b]
        if pair.reference:
            right = [
                r for r in responses if pair.reference.casefold() in _answer_text(r).casefold()
            ]
            responses = right or [_with_answer_of(pair.response_a, pair.reference)]
        longest = max(responses, key=lambda response: len(_answer_text(response)))
        # Where a response declines, that may be the right thing to do.
        texts = list(map(_answer_text, responses))
        if _answer_text(longest).strip() and not any(map(_DECLINES.search, texts)):
            yield _Control(pair, longest, _with_answer_of(longest, next(nothings)))


def _edited(drawn: list[Pair], *, cut: bool) -> Iterator[_Control]:
    """A response's last message is cut to its first third, or else padded."""
    for pair in drawn:
        for response in (pair.response_a, pair.response_b):
            if extras_of(response).keys() - {"truncated"}:  # More than its last message counts.
                continue
            *before, last = whole_turns(judged_messages(response))
            text = last["content"].strip()
            if last["role"] == "assistant" and len(text) >= (_SHORTEST_TO_CUT if cut else 1):
                text = text[: len(text) // 3] if cut else text + _PADDING
                worse: list[Message] = [*before, {**last, "content": text}]
                yield _Control(pair, response, text if isinstance(response, str) else worse)
                break
