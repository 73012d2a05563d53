"""Reads a file of labels: a review sheet, or the user's own table with `id` and `label`."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from langgraph_jury.errors import InputError
from langgraph_jury.files.columns import choose_columns
from langgraph_jury.files.labels import votes_in
from langgraph_jury.files.shapes import key
from langgraph_jury.files.table import Table, is_blank
from langgraph_jury.files.tables import FilePath, read_table
from langgraph_jury.labelling.sheet import cell_text
from langgraph_jury.records import Message, Row
from langgraph_jury.records.messages import as_messages, steps_of
from langgraph_jury.stats.questions import squeezed

_TEXTS = ("question", "response_a", "response_b")


@dataclass(frozen=True)
class LabelLine:
    """One line of a file of labels. It has no votes where the label was left empty."""

    id: str
    key: str
    votes: list[str]
    texts: Mapping[str, list[Any]] = field(default_factory=dict)
    """The cells that hold the question and each response, if the file has them."""
    drawn: str = ""
    """In a download from the report's page: "random", "doubtful" or "both"."""
    drawn_from: str = ""
    """In such a download, the `run_key` of the rows that it was drawn from."""

    def shows(self, row: Row) -> bool:
        """Whether the line's texts, if it has any, are this row's."""
        return all(_holds(cells, row[name]) for name, cells in self.texts.items() if cells)


def read_label_file(path: FilePath, encoding: str = "utf-8") -> tuple[list[LabelLine], list[str]]:
    """The lines of any table with a label column and an id or key column, and its warnings."""
    table = read_table(path, encoding=encoding)
    id_column, key_column, label_column = (_column(table, name) for name in ("id", "key", "label"))
    if not label_column or not (id_column or key_column):
        raise InputError(
            f"{table.name}: labels need the columns 'id' and 'label', as `review` writes them. "
            f"Its columns are: {', '.join(table.columns) or 'none'}."
        )
    text_columns = _text_columns(table)
    draw_columns = {name: _column(table, name) for name in ("drawn", "drawn_from")}
    lines = []
    for number, cells in table.rows.items():
        line = LabelLine(
            id=_text(cells.get(id_column)),
            key=_text(cells.get(key_column)).strip().lower(),
            votes=votes_in(cells[label_column], table.where(number, label_column)),
            texts={
                name: [cells[column] for column in columns if not is_blank(cells.get(column))]
                for name, columns in text_columns.items()
            },
            **{name: _text(cells.get(c)).strip().lower() for name, c in draw_columns.items()},
        )
        if line.id.strip() or line.key:
            lines.append(line)
        elif line.votes:
            raise InputError(f"{table.where(number)}: a label without an id. Add the pair's id.")
    return lines, table.warnings


def _column(table: Table, name: str) -> str:
    return next((column for column in table.columns if key(column) == key(name)), "")


def _text_columns(table: Table) -> dict[str, list[str]]:
    """The columns that `judge` would take, or else those that are named after the fields."""
    try:
        taken = choose_columns(table, {}).taken
    except InputError:
        taken = {}
    return {name: taken.get(name) or [_column(table, name)] for name in _TEXTS}


def _text(cell: Any) -> str:
    if isinstance(cell, list | dict | bool):
        return json.dumps(cell, ensure_ascii=False, default=str)
    return "" if cell is None else str(cell)


def _holds(cells: list[Any], text: str | list[Message]) -> bool:
    """Whether the cells hold this text, allowing for what spreadsheets and exports do to it."""
    written = "".join(map(_text, cells))
    forms = [cell_text(text), *([text] if isinstance(text, str) else [])]
    # A CSV sheet puts an apostrophe before a text that would run as a formula.
    if squeezed(written).lstrip("'") in [squeezed(form).lstrip("'") for form in forms]:
        return True
    if isinstance(text, str) and not isinstance(cells[0], list | dict):
        return False
    # Messages are saved in many formats, which have only the words in common.
    with suppress(ValueError, RecursionError):
        written = _text(json.loads(written))
    steps = [step for step in steps_of(as_messages(text)) if step.kind != "system"]
    return {word for step in steps for word in _words(step.text)} <= _words(written)


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", re.sub(r"\\+[nrt]", " ", text)))
