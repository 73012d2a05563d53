"""Reads labels, in files of pairs and in review sheets, in the many ways that they are written."""

import re
from collections.abc import Sequence
from typing import Any

from langgraph_jury.errors import InputError
from langgraph_jury.files.shapes import POSITIONS, RESPONSE_WORDS, SIDES, key, words
from langgraph_jury.files.table import is_blank
from langgraph_jury.records import Label
from langgraph_jury.text import quoted

FLIPPED: dict[Label, Label] = {"a": "b", "b": "a", "tie": "tie"}

LABEL_MODEL = "label_model"
"""The key of a pair's metadata that names the model which gave its label, if no person did."""

_TIES = {"0", "draw", "equal", "same", "both", "neither", "bothbad", "bothgood"}
_FILLERS = {*RESPONSE_WORDS, "model", "assistant", "is", "better", "wins"}


def votes_of(label: Label | list[Label] | None) -> list[Label]:
    return [label] if isinstance(label, str) else label or []


def as_label(votes: list[Label]) -> Label | list[Label] | None:
    return votes[0] if len(votes) == 1 else votes or None


def written_votes(cell: Any) -> list[str]:
    """The votes in a cell: one, a list, or a list that was saved as text."""
    if isinstance(cell, str) and cell.strip().startswith("["):
        cell = [part.strip("[]'\" ") for part in cell.split(",")]
    votes = cell if isinstance(cell, list) else [cell]
    # pandas and spreadsheets may write 1 as 1.0 or 1.00E+00.
    return [
        re.sub(r"(?<=^\d)[.,]0+(E\+00)?$|(?<=\d)E\+00$", "", str(v).strip())
        for v in votes
        if not is_blank(v)
    ]


def rounded_preference(vote: str) -> str:
    """AlpacaEval's preference runs from 1 (A) to 2 (B), and 1.5 is a tie."""
    if not re.fullmatch(r"1[.,]\d+", vote):
        return vote
    number = float(vote.replace(",", "."))
    return "tie" if number == 1.5 else str(round(number))


def read_vote(
    vote: str, names_a: Sequence[str] = (), names_b: Sequence[str] = (), *, crossed: bool = False
) -> Label | None:
    """A vote by a side's name (its column or its model), or by position. None if it is neither.

    Without the names, "old" and "new" are not read: either system may be on either side.
    """
    for same in (str.casefold, key):
        for_a, for_b = (same(vote) in map(same, names) for names in (names_a, names_b))
        if for_a != for_b and same(vote):
            return "a" if for_a else "b"
    if vote.startswith("-"):
        return None
    parts = [word for word in words(vote) if word not in _FILLERS]
    if parts[:1] == ["tie"] or "".join(parts) in _TIES:
        return "tie"
    for first, second in SIDES if names_a else POSITIONS:
        if parts in ([first], [second]):
            return "a" if (parts == [first]) != crossed else "b"
    return None


_GRADES = {
    **dict.fromkeys(["pass", "passed", "p", "yes", "y", "true", "1", "correct", "right"], "pass"),
    **dict.fromkeys(["fail", "failed", "f", "no", "n", "false", "0", "incorrect", "wrong"], "fail"),
}
CHOICES = {False: "a, b or tie", True: "pass or fail"}
"""What a label may be, by whether the run is graded."""


def votes_in(cell: Any, where: str, graded: bool = False) -> list[str]:
    """The votes in a cell of a review sheet. An error for one that is unclear, as 0 on a pair."""
    votes: list[str] = []
    for written in written_votes(cell):
        vote = _GRADES.get(key(written)) if graded else read_vote(written)
        if vote is None or written.startswith("-") or (written == "0" and not graded):
            raise InputError(
                f"{where}: {quoted(written)} is not a label. Write {CHOICES[graded]}, or leave it "
                "empty."
            )
        votes.append(vote)
    return votes
