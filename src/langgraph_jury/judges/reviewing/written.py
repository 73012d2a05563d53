"""Reads scores or a winner from a written reply.

A JSON answer stands, whatever surrounds it. Without one, prose is read only where it states an
answer plainly and nothing else in it gives another.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

from langgraph_jury.models.calls import BrokenReplyError
from langgraph_jury.models.replies import json_values, quoted_from, without_thoughts
from langgraph_jury.records import Label


@dataclass(frozen=True)
class _Answer:
    """A part of a reply that may be its answer."""

    start: int
    end: int
    values: tuple[Any, ...]
    reason: str | None = None
    plain: bool = True
    """False for prose that may mean something else. It can contradict an answer, but not be one."""


def read_scores(text: str, judged: Sequence[str], scale: int) -> tuple[list[int], str | None]:
    """The scores of A and B, and the reason. A quotation of the `judged` texts is no answer."""
    in_prose, wanted = partial(_scores_in_prose, scale=scale), "a score for each response"
    values, reason = _read(text, judged, ("score_a", "score_b"), in_prose, wanted)
    return [_whole_score(value, scale) for value in values], reason


def read_score(text: str, judged: Sequence[str], scale: int) -> tuple[int, str | None]:
    """The score of a response that was shown alone, and the reason."""
    in_prose = partial(_score_in_prose, scale=scale)
    (value,), reason = _read(text, judged, ("score",), in_prose, "a score")
    return _whole_score(value, scale), reason


def read_winner(text: str, judged: Sequence[str]) -> tuple[Label, str | None]:
    (winner,), reason = _read(text, judged, ("winner",), _winners_in_prose, "a winner")
    label = str(winner).lower().removeprefix("response").strip()
    if label not in ("a", "b", "tie"):
        raise BrokenReplyError(f"named the winner {winner!s:.20}, which is not A, B or tie")
    return cast(Label, label), reason


def _whole_score(value: Any, scale: int) -> int:
    if not re.fullmatch(r"\d{1,3}(\.0+)?", str(value)) or not 1 <= float(value) <= scale:
        raise BrokenReplyError(
            f"gave the score {value!s:.20}, which is not a whole number from 1 to {scale}"
        )
    return int(float(value))


def _read(
    text: str,
    judged: Sequence[str],
    keys: tuple[str, ...],
    in_prose: Callable[[str], Iterable[_Answer]],
    wanted: str,
) -> tuple[tuple[Any, ...], str | None]:
    text, is_quoted = without_thoughts(text), quoted_from(judged)
    prose = _without_json(text)

    def own(answers: Iterable[_Answer]) -> list[_Answer]:
        # A bare "A" or "tie" occurs in most texts, so it does not count as a quotation.
        return [a for a in answers if a.end - a.start < 4 or not is_quoted(text[a.start : a.end])]

    in_json = list(_in_json(text, keys))
    if not (answers := own(in_json)):
        written = list(in_prose(_without_code(prose)))
        if (in_json or written) and not own(written):
            raise BrokenReplyError("only repeated the judged text")
        if len({answer.values for answer in own(written)}) > 1:
            raise BrokenReplyError("gave more than one answer")
        if not (answers := [answer for answer in own(written) if answer.plain]):
            raise BrokenReplyError(f"did not give {wanted}")
    last = answers[-1]
    # A later object without a reason may be an example rather than a correction.
    if last.reason is None and any(a.reason and a.values != last.values for a in answers):
        raise BrokenReplyError("gave more than one answer")
    if re.search(r'\{\s*"reason"', prose[last.end :]):
        raise BrokenReplyError(f"did not give {wanted} in its last, unfinished answer")
    around = re.sub(r"```\w*", "", text[: last.start] + text[last.end :])
    return last.values, (last.reason or around).strip() or None


def _in_json(text: str, keys: tuple[str, ...]) -> Iterator[_Answer]:
    for value, start, end in json_values(text):
        only = value[0] if isinstance(value, list) and len(value) == 1 else value
        fields = {k.lower(): v for k, v in only.items()} if isinstance(only, dict) else {}
        if fields.keys() & set(keys):
            reason = fields.get("reason")
            values = tuple(fields.get(key) for key in keys)
            yield _Answer(start, end, values, reason if isinstance(reason, str) else None)


def _without_json(text: str) -> str:
    """Spaces replace each JSON object, so that positions stay the same."""
    for value, start, end in json_values(text):
        if isinstance(value, dict):
            text = text[:start] + " " * (end - start) + text[end:]
    return text


def _without_code(text: str) -> str:
    """Spaces replace each code block, unless it is marked as JSON or only wraps the whole reply."""

    def blanked(block: re.Match[str]) -> str:
        is_the_reply = block[0] == text and block[1] in ("", "text")
        return block[0] if block[1] == "json" or is_the_reply else " " * len(block[0])

    return re.sub(r"```(\w*).*?(?:```|\Z)", blanked, text, flags=re.DOTALL)


def _lead_in(prose: str, start: int) -> str:
    """The sentence up to `start` without Markdown. It includes a line above that ends in ":"."""
    before = re.sub(r"[*_#>-]|```\w*", "", prose[max(0, start - 200) : start])
    return re.split(r"[.!?。]\s|(?<![:：\s])\s*\n", before)[-1].strip()


_MARKS = r"[\s*_`\"']*"
# Not a count, as in "3 mistakes", nor part of "3-4", "3,5", "3%" or "1 (worst) to 5 (best)".
_NUMBER = (
    r"(?>(-?\d+(?:\.\d+)?)(?:[\s*(]*(?:/|out of)\s*(\d+))?)"
    r"(?! ?(?!and|score|response)[a-z]{2}|[-–,]\d| ?%| \(\w+\) to \d)"
)
# "=" needs a name of two words, as in "Score A = 2": "a = 2" and "score_a = 2" are code.
_SCORE_A, _SCORE_B = (
    re.compile(
        rf"\b(?:(?:response|score|assistant)[ _][{letter}{digit}]|(?-i:{letter}))(?:'s)?"
        rf"(?:[ _]score)?{_MARKS}(?:[:：]|(?<=\w {letter} )=|(?<=\w {letter})=|\b(?:gets|scores"
        rf"|receives)\b){_MARKS}(?:score:?{_MARKS})?{_NUMBER}",
        re.IGNORECASE,
    )
    for letter, digit in ("A1", "B2")
)
_SCORE = re.compile(
    rf"\b(?:score|rating){_MARKS}(?:[:：]|is\b){_MARKS}(?:\[\[)?{_NUMBER}", re.IGNORECASE
)
_BARE_SCORE = re.compile(rf"{_MARKS}{_NUMBER}{_MARKS}\.?")
_ABOUT_SCORES = re.compile(r"\b(?:scor|rat(?:e|ing)|grad|evaluat|gets|receives)|\d\s*(?:/|out of)")


def _number(found: re.Match[str], scale: int) -> str:
    """A score such as "3/10" is kept whole on a scale of 5, so that it fails."""
    return found[1] if found[2] in (None, str(scale)) else f"{found[1]}/{found[2]}"


def _score_in_prose(prose: str, scale: int) -> Iterator[_Answer]:
    if found := _BARE_SCORE.fullmatch(prose):
        yield _Answer(found.start(1), found.end(1), (_number(found, scale),))
    for found in _SCORE.finditer(prose):
        plain = _OPENS_AN_ANSWER.fullmatch(_lead_in(prose, found.start()))
        yield _Answer(found.start(), found.end(), (_number(found, scale),), plain=bool(plain))
    # "On reflection, 2/5" may take back a score.
    for found in re.finditer(rf"(?<![\d./])(\d+) ?(?:/|out of) ?{scale}\b(?! [a-z]|/)", prose):
        yield _Answer(found.start(), found.end(), (found[1],), plain=False)


def _scores_in_prose(prose: str, scale: int) -> Iterator[_Answer]:
    found = sorted([*_SCORE_A.finditer(prose), *_SCORE_B.finditer(prose)], key=re.Match.start)
    while len(found) > 1:
        first = found.pop(0)
        if found[0].re is not first.re:
            second = found.pop(0)
            a_then_b = (first, second) if first.re is _SCORE_A else (second, first)
            values = [_number(score, scale) for score in a_then_b]
            # After other words, as in "Errors found - A: 5, B: 2", they may count anything.
            lead_in = _lead_in(prose, first.start())
            plain = not lead_in or bool(_ABOUT_SCORES.search(f"{lead_in} {first[0]}".lower()))
            yield _Answer(first.start(), second.end(), tuple(values), plain=plain)


_WINNER = re.compile(
    rf"\b(?:winner|verdict|choice|final answer){_MARKS}(?:[:=：]|is:?){_MARKS}(?:response )?"
    r"(?-i:(A|B|[Tt]ie|TIE))\b|\[\[(A|B|tie)\]\]|\A\W*(?:response )?(A|B|tie)\W*\Z"
    r"|\b(?P<aside>(?-i:[AB])) (?:wins|is (?:better|the winner))(?: overall)?(?=[.!]|\s*\Z)",
    re.IGNORECASE,
)
_OPENS_AN_ANSWER = re.compile(
    r"(?:.*[,:;{]|so|thus|therefore|hence|i think)?[\s\"']*(?:the|my|our)?\s*"
    r"(?:final|overall|clear|better|best)?",
    re.IGNORECASE | re.DOTALL,
)
_GOES_ON = re.compile(r"[*\"']*(?: ?[/,&?] ?(?:[AB]\b|$)| (?!because|since|as |is better)[a-z])")


def _winners_in_prose(prose: str) -> Iterator[_Answer]:
    for found in _WINNER.finditer(prose):
        # Neither "the weaker choice is A" nor "Verdict: A or B" states a winner.
        opens = found[2] or _OPENS_AN_ANSWER.fullmatch(_lead_in(prose, found.start()))
        plain = opens and not found["aside"] and not _GOES_ON.match(prose, found.end())
        winner = found[found.lastindex or 0].lower()
        yield _Answer(found.start(), found.end(), (winner,), plain=bool(plain))
