"""Files in which each row holds both responses."""

from contextlib import suppress

from langgraph_jury.errors import InputError
from langgraph_jury.files.cells import FileRow, rows_of
from langgraph_jury.files.columns import Columns
from langgraph_jury.files.conversations import split_conversations
from langgraph_jury.files.labels import (
    FLIPPED,
    LABEL_MODEL,
    as_label,
    numbers_are_unclear,
    read_vote,
    rounded_preference,
    written_votes,
)
from langgraph_jury.files.pooling import comparison_id
from langgraph_jury.files.remarks import Notices, quoted, some
from langgraph_jury.files.shapes import PANDALM_LABELS, PANDALM_MODELS, key
from langgraph_jury.records import Label, Pair, fingerprint, validated

_TEXTS = ("question", "response_a", "response_b")


def read_pair_rows(columns: Columns, notices: Notices) -> list[tuple[FileRow, Pair]]:
    """Every row with its pair, or an error that lists the rows at fault."""
    notices.notes += columns.notes()
    by_majority = columns.taken.get("label") == PANDALM_LABELS
    labels = [cell for row in rows_of(columns) for cell in row.cells("label")]
    unclear = not by_majority and numbers_are_unclear(labels)
    if not unclear and any(vote[0].isdigit() for cell in labels for vote in written_votes(cell)):
        first, second = ("B", "A") if columns.crossed else ("A", "B")
        notices.notes.append(
            f"{columns.table.name}: the labels are numbers, read as 1 = {first}, 2 = {second} and "
            "0 = tie. If they mean something else, write them as a, b and tie."
        )
    found, faults = [], []
    for row in rows_of(columns):
        if all(cell == "" for name in _TEXTS for cell in row.cells(name)):
            notices.warn_at(row.where(), "A row with no question and no response is left out.")
            continue
        try:
            pair = _pair(row)
        except InputError as fault:
            faults.append(str(fault))
            continue
        if columns.holds_preferences:
            _place_by_hash(pair, chosen="b" if columns.crossed else "a")
        else:
            votes = _votes(row, pair, notices, unclear_numbers=unclear)
            majority = [vote for vote in votes if by_majority and votes.count(vote) > 1]
            pair.label = as_label(majority[:1] or votes)
            if votes and (model := _label_model(row)):
                pair.metadata[LABEL_MODEL] = model
        found.append((row, pair))
    if faults:
        raise InputError(some(faults, 5, "\n"))
    if not found:
        raise InputError(f"{columns.table.name}: no row has a question or response. Fill them in.")
    if not columns.one("question") and all(pair.question == "" for _, pair in found):
        raise columns.unclear("no column looks like the question", question="COLUMN")
    return found


def _pair(row: FileRow) -> Pair:
    """The row's pair without its label. Its id is empty unless the row gives one."""
    turn = _turn(row)
    fields = dict(zip(_TEXTS, split_conversations(row, turn), strict=True))
    names = {name: row.text(name) for name in ("reference", "category", "model_a", "model_b")}
    rest = {"id": "unset", "turn": turn, "context": row.context(), "metadata": row.metadata()}
    pair = validated(Pair, fields | names | rest, row.where())
    if row.columns.one("model_a") == PANDALM_MODELS:
        both = (pair.model_a or "").split("_")[:: -1 if row.columns.crossed else 1]
        pair.model_a, pair.model_b = both if len(both) == 2 else (None, None)
    pair.id = row.text("id") or ""
    if pair.id and key(row.columns.one("id")) in ("questionid", "promptid"):
        pair.id = comparison_id(pair.id, pair)
    return pair


def _turn(row: FileRow) -> int | None:
    if (turn := row.text("turn")) is None:
        return None
    with suppress(ValueError):
        number = float(turn.replace(",", "."))
        if number.is_integer() and number >= 1:
            return int(number)
    raise InputError(
        f"{row.where('turn')}: {quoted(turn)} is not a whole number from 1. "
        "Correct it, or leave the column out with --map turn="
    )


def _place_by_hash(pair: Pair, chosen: Label) -> None:
    """If the chosen response were always A, a judge that always says A would be perfect."""
    pair.label = chosen
    if fingerprint([pair.question, pair.response_a]) > fingerprint(
        [pair.question, pair.response_b]
    ):
        pair.response_a, pair.response_b = pair.response_b, pair.response_a
        pair.model_a, pair.model_b = pair.model_b, pair.model_a
        pair.label = FLIPPED[chosen]


def _label_model(row: FileRow) -> str | None:
    """The model that gave a row's label: AlpacaEval's `annotator`, or MT-Bench's "gpt4_pair"."""
    cells = row.columns.table.rows[row.number]
    name = str(cells.get("annotator") or cells.get("judge") or "")
    alpaca_eval = {"annotator", "output_1", "preference"} <= set(cells)
    return name if "gpt" in name.lower() or (alpaca_eval and "human" not in name.lower()) else None


def _votes(row: FileRow, pair: Pair, notices: Notices, *, unclear_numbers: bool) -> list[Label]:
    columns = row.columns
    names_a = [columns.one("response_a"), pair.model_a or ""]
    names_b = [columns.one("response_b"), pair.model_b or ""]
    votes = []
    for column, cell in zip(columns.taken.get("label", []), row.cells("label"), strict=True):
        for written in written_votes(cell):
            where = f"{columns.table.where(row.number, column)}: {quoted(written)}"
            if key(column) == "preference":
                written = rounded_preference(written)
            if unclear_numbers and written in ("0", "1"):
                notices.unread_labels.append(f"{where}, in a column of 0 and 1, may be either side")
            elif vote := read_vote(written, names_a, names_b, crossed=columns.crossed):
                votes.append(vote)
            else:
                notices.unread_labels.append(where)
    return votes
