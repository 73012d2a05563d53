"""The value of a field in one row."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from langgraph_jury.errors import InputError
from langgraph_jury.files.columns import Columns
from langgraph_jury.files.message_cells import parsed, with_messages, with_text_content
from langgraph_jury.files.remarks import quoted
from langgraph_jury.files.shapes import CONTEXT, CONVERSATION_WORDS, key, words
from langgraph_jury.files.table import is_blank
from langgraph_jury.records.json_data import json_text
from langgraph_jury.records.messages import Message, as_messages, checked_response, text_or_messages
from langgraph_jury.records.pairs import context_texts

Content = str | list[Message]
Context = str | list[str] | None

_MESSAGE_COLUMNS = {*CONVERSATION_WORDS, "chosen", "rejected"}


@dataclass(slots=True)
class FileRow:
    """One row of a table, read by field."""

    columns: Columns
    number: int

    def where(self, name: str = "") -> str:
        return self.columns.table.where(self.number, self.columns.one(name))

    def cells(self, name: str) -> list[Any]:
        row = self.columns.table.rows[self.number]
        return [row[column] for column in self.columns.taken.get(name, [])]

    def cell(self, name: str) -> Any:
        return next(iter(self.cells(name)), None)

    def text(self, name: str) -> str | None:
        """A name, an id or other optional text, without the spaces around it."""
        cell = self.cell(name)
        if isinstance(cell, list | dict):
            raise InputError(
                f"{self.where(name)}: {quoted(cell)} is not text. "
                f"Correct it, or leave the column out with --map {name}="
            )
        if is_blank(cell):
            return None
        text = as_text(cell).strip()
        return text.removesuffix(".0") if name == "id" and self.columns.has_float_ids else text

    def raw(self, name: str) -> Any:
        """A question or a response as the file has it."""
        cells = [cell for cell in self.cells(name) if cell is not None]
        if not cells:
            raise InputError(f"{self.where(name)}: missing. Fill it in (an empty text will do).")
        if len(filled := [cell for cell in cells if not is_blank(cell)]) > 1:
            return "\n\n".join(map(as_text, filled))
        cell = (filled or cells)[0]
        named = _MESSAGE_COLUMNS.intersection(words(self.columns.one(name)))
        value = with_messages(cell, any_role=bool(named) or name == "question")
        if named and isinstance(value, str) and value.startswith(('[{"role":', "[{'role':")):
            raise InputError(
                f"{self.where(name)}: these messages are not valid JSON. Correct them."
            )
        # Outside a column of messages, one object may as well be an answer in JSON.
        return value if named or isinstance(value, list) else cell

    def content(self, name: str, value: Any = None) -> Content:
        """A question or a response, or a `value` found within it, as text or checked messages."""
        value = self.raw(name) if value is None else value
        check = text_or_messages if name == "question" else checked_response
        if isinstance(value, list):
            value = [*map(with_text_content, value)]
        try:
            return check(value) if isinstance(value, list | dict) else as_text(value)
        except ValueError as error:
            raise InputError(f"{self.where(name)}: {error}.") from None

    def context(self) -> Context:
        """The row's system prompt, tools and passages: one text, or a list of them."""
        texts: list[str] = []
        listed = False
        for column, cell in zip(self.columns.taken["context"], self.cells("context"), strict=True):
            value = parsed(cell)
            if heading := CONTEXT.get(key(column)):
                texts += [heading + json_text(value)] if context_texts(value) else []
            else:
                listed |= isinstance(value, list)
                texts += context_texts(value if isinstance(value, list) else cell)
        return texts[0] if len(texts) == 1 and not listed else texts or None

    def metadata(self) -> dict[str, Any]:
        """The filled cells that no field took. An object under `metadata` is merged in."""
        row = self.columns.table.rows[self.number]
        kept = {
            column: row[column] for column in self.columns.metadata if not is_blank(row[column])
        }
        if isinstance(given := parsed(kept.get("metadata")), dict):
            return {name: cell for name, cell in kept.items() if name != "metadata"} | given
        return kept


def rows_of(columns: Columns) -> Iterator[FileRow]:
    return (FileRow(columns, number) for number in columns.table.rows)


def question_name(row: FileRow) -> str:
    """What answers are joined by: the question's text, however it is spaced, or else its id."""
    if not row.columns.one("question"):
        return row.text("id") or ""
    asked = row.raw("question")
    if row.columns.holds_logs:
        log = as_messages(row.content("question"), "user")
        asked = " ".join(message["content"] for message in log if message["role"] == "user")
    return " ".join(as_text(asked).split())


def joined(first: Context, second: Context) -> Context:
    """Two contexts as one, with no text twice."""
    if not first or not second or first == second:
        return first or second or None
    return [*dict.fromkeys(context_texts(first) + context_texts(second))]


def as_text(cell: Any) -> str:
    """A cell as it was typed: JSON's true is "true"."""
    if isinstance(cell, bool | list | dict):
        return json.dumps(cell, ensure_ascii=False, default=str)
    return str(cell)
