"""Files in which each row holds both responses."""

import re
from contextlib import suppress
from typing import Any

from langgraph_jury.errors import InputError
from langgraph_jury.files.cells import FileRow
from langgraph_jury.files.columns import Columns, key
from langgraph_jury.files.conversations import part_conversations, user_turns
from langgraph_jury.files.labels import as_label, numbers_are_unclear, read_vote, written_votes
from langgraph_jury.files.pooling import Found, comparison_id
from langgraph_jury.files.remarks import Remarks, quoted, some
from langgraph_jury.records import Label, Pair, fingerprint, validated

_RESPONSES = ("response_a", "response_b")
_PANDALM_LABELS = ["annotator1", "annotator2", "annotator3"]


def read_pair_rows(columns: Columns, remarks: Remarks) -> list[Found]:
    """Every row as a pair, or an error that lists the rows at fault."""
    name = columns.table.name
    rows = [FileRow(columns, number) for number in columns.table.rows]
    remarks.notes.append(columns.note())
    if columns.holds_preferences:
        remarks.notes.append(f"{name}: the chosen response is the label, on a side set by a hash.")
    by_majority = columns.taken.get("label") == _PANDALM_LABELS
    if by_majority:
        remarks.notes.append(f"{name}: the label is the majority of the three annotators.")
    unclear = not by_majority and numbers_are_unclear(c for row in rows for c in row.cells("label"))
    found, faults = [], []
    for row in rows:
        if all(cell == "" for name in ("question", *_RESPONSES) for cell in row.cells(name)):
            remarks.warn_at(row.where(), "A row with no question and no response is left out.")
            continue
        try:
            pair = _pair(row)
            own_id = _own_id(row, pair)
        except InputError as fault:
            faults.append(str(fault))
            continue
        if columns.holds_preferences:
            _place_by_hash(pair, chosen="b" if columns.crossed else "a")
        else:
            votes = _votes(row, pair, remarks, unclear_numbers=unclear)
            majority = [vote for vote in votes if by_majority and votes.count(vote) > 1]
            pair.label = as_label(majority[:1] or votes)
        found.append(Found(pair, own_id, name, row.number))
    if faults:
        raise InputError(some(faults, 5, "\n"))
    if not found:
        raise InputError(f"{name}: no row has a question or a response. Fill them in.")
    if not columns.one("question") and all(each.pair.question == "" for each in found):
        raise columns.unclear("no column looks like the question", question="COLUMN")
    return found


def checked_pair(row: FileRow, fields: dict[str, Any]) -> Pair:
    """A `Pair`, or an error that names the field as the file does."""
    try:
        return validated(Pair, {"id": "unset", **fields}, row.where())
    except InputError as error:
        message = re.sub(
            r"field '(\w+)'", lambda m: f"field '{row.columns.one(m[1]) or m[1]}'", str(error)
        )
        raise InputError(message) from None


def _pair(row: FileRow) -> Pair:
    fields = {name: row.content(name) for name in _RESPONSES}
    fields["question"] = row.content("question") if row.columns.one("question") else ""
    fields |= {name: row.word(name) for name in ("reference", "category")}
    pair = checked_pair(row, fields | _models(row) | {"turn": _turn(row)})
    for name in _RESPONSES:
        whole = getattr(pair, name)
        opens_itself = isinstance(whole, list) and whole[0]["role"] != "assistant"
        if pair.turn and opens_itself and pair.question == "" and user_turns(whole) < pair.turn:
            raise InputError(f"{row.where(name)}: has no turn {pair.turn}. Correct the row's turn.")
    parted = part_conversations(
        pair.question,
        pair.response_a,
        pair.response_b,
        turn=pair.turn,
        last_only=row.columns.holds_preferences,
    )
    return checked_pair(row, dict(pair) | dict(zip(("question", *_RESPONSES), parted, strict=True)))


def _models(row: FileRow) -> dict[str, str | None]:
    names = [row.word("model_a"), row.word("model_b")]
    if row.columns.one("model_a") == "cmp_key":
        both = (names[0] or "").split("_")
        names = [*both] if len(both) == 2 else [None, None]
        if row.columns.crossed:
            names.reverse()
    return {"model_a": names[0], "model_b": names[1]}


def _turn(row: FileRow) -> int | None:
    if (turn := row.word("turn")) is None:
        return None
    with suppress(ValueError):
        number = float(turn.replace(",", "."))
        if number.is_integer() and number >= 1:
            return int(number)
    raise InputError(
        f"{row.where('turn')}: {quoted(turn)} is not a whole number from 1. "
        "Correct it, or leave the column out with --map turn="
    )


def _own_id(row: FileRow, pair: Pair) -> str | None:
    own_id = row.word("id")
    if own_id and key(row.columns.one("id") or "") in ("questionid", "promptid"):
        return comparison_id(own_id, pair)
    return own_id


def _place_by_hash(pair: Pair, chosen: Label) -> None:
    """Were the chosen response always A, a judge that always says A would be perfect."""
    pair.label = chosen
    a, b = (fingerprint([pair.question, getattr(pair, name)]) for name in _RESPONSES)
    if a > b:
        pair.response_a, pair.response_b = pair.response_b, pair.response_a
        pair.model_a, pair.model_b = pair.model_b, pair.model_a
        pair.label = "b" if chosen == "a" else "a"


def _votes(row: FileRow, pair: Pair, remarks: Remarks, *, unclear_numbers: bool) -> list[Label]:
    columns = row.columns
    names_a = [name for name in (columns.one("response_a"), pair.model_a) if name]
    names_b = [name for name in (columns.one("response_b"), pair.model_b) if name]
    votes = []
    for column, cell in zip(columns.taken.get("label", []), row.cells("label"), strict=True):
        for written in written_votes(cell):
            where = f"{columns.table.where(row.number, column)}: {quoted(written)}"
            if unclear_numbers and written in ("0", "1"):
                remarks.unread_labels.append(f"{where}, in a column of 0 and 1, may be either side")
            elif vote := read_vote(written, names_a, names_b, crossed=columns.crossed):
                votes.append(vote)
            else:
                remarks.unread_labels.append(where)
    return votes
