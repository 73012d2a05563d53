"""The value of a field in one row."""

import ast
import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from langgraph_jury.errors import InputError
from langgraph_jury.files.columns import Columns
from langgraph_jury.files.remarks import quoted
from langgraph_jury.files.shapes import words
from langgraph_jury.files.table import is_blank
from langgraph_jury.records.messages import Message, checked_response, text_or_messages

Content = str | list[Message]

_MESSAGE_COLUMNS = {"conversation", "conversations", "messages", "chosen", "rejected"}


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
        if _MESSAGE_COLUMNS.intersection(words(self.columns.one(name))):
            cell = _saved_messages(cell)
        return cell

    def content(self, name: str, value: Any = None) -> Content:
        """A question or a response, or a `value` found within it, as text or checked messages."""
        value = self.raw(name) if value is None else value
        check = text_or_messages if name == "question" else checked_response
        try:
            return check(value) if isinstance(value, list | dict) else as_text(value)
        except ValueError as error:
            raise InputError(f"{self.where(name)}: {error}.") from None


def rows_of(columns: Columns) -> Iterator[FileRow]:
    return (FileRow(columns, number) for number in columns.table.rows)


def as_text(cell: Any) -> str:
    """A cell as it was typed: JSON's true is "true"."""
    if isinstance(cell, bool | list | dict):
        return json.dumps(cell, ensure_ascii=False, default=str)
    return str(cell)


def _saved_messages(cell: Any) -> Any:
    """Messages that a spreadsheet holds as JSON, or as pandas prints a list."""
    if isinstance(cell, str) and cell.startswith(("[", "{")):
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                value = parse(cell)
                first = value[0] if isinstance(value, list) and value else value
                if isinstance(first, dict) and (
                    {"role", "content"} <= set(first) or {"from", "value"} <= set(first)
                ):
                    return value
    return cell
