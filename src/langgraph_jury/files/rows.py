"""Reads the fields of one row."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, cast

from langgraph_jury.errors import InputError, mapping
from langgraph_jury.files.cells import (
    as_text,
    parsed,
    saved_messages,
    with_text_content,
)
from langgraph_jury.files.columns import Columns
from langgraph_jury.files.shapes import (
    CONTEXT,
    CONVERSATION_WORDS,
    NAMES,
    SYSTEM_PROMPT,
    key,
    words,
)
from langgraph_jury.files.table import Cells, is_blank
from langgraph_jury.records.cases import context_texts
from langgraph_jury.records.json_data import json_text
from langgraph_jury.records.messages import (
    Content,
    Response,
    as_messages,
    checked_response,
    holds_thinking,
    text_or_messages,
)
from langgraph_jury.records.results import Grade, Verdict
from langgraph_jury.text import quoted

Context = str | list[str] | None

_MESSAGE_COLUMNS = {*CONVERSATION_WORDS, "chosen", "rejected", "reject"}
_RESULT_FIELDS = {*Verdict.model_fields, *Grade.model_fields}
_EARLIER_GRADE = re.compile(r"\s*\[(PASS|FAIL|ERROR)\]")


@dataclass(slots=True)
class FileRow:
    """One row of a table, read by field."""

    columns: Columns
    number: int
    by_column: Cells

    def where(self, name: str = "") -> str:
        return self.columns.table.where(self.number, self.columns.one(name))

    def fault(self, name: str, text: str) -> InputError:
        return InputError(f"{self.where(name)}: {text}")

    def unreadable(self, name: str, cause: str) -> InputError:
        return self.fault(
            name, f"{cause}. Correct it, or leave the column out with {mapping(**{name: ''})}"
        )

    def warn(self, text: str) -> None:
        self.columns.remarks.warn(text, self.where())

    def cells(self, name: str) -> list[Any]:
        return [self.by_column[column] for column in self.columns.taken.get(name, [])]

    def cell(self, name: str) -> Any:
        return next(iter(self.cells(name)), None)

    def text(self, name: str) -> str | None:
        """A name, an id or other optional text, without the spaces around it."""
        cell = self.cell(name)
        if isinstance(cell, list | dict):
            raise self.unreadable(name, f"{quoted(cell)} is not text")
        if is_blank(cell):
            return None
        text = as_text(cell).strip()
        return text.removesuffix(".0") if name == "id" and self.columns.has_float_ids else text

    def question(self) -> Content:
        return cast(Content, self.content("question"))

    def content(self, name: str) -> Response:
        """A question or a response, as text, checked messages or a graph's output."""
        cells = [cell for cell in self.cells(name) if cell is not None]
        if not cells:
            raise self.fault(name, "missing. Fill it in (an empty text will do).")
        if len(filled := [cell for cell in cells if not is_blank(cell)]) > 1:
            return "\n\n".join(map(as_text, filled))
        return self.checked((filled or cells)[0], self.columns.one(name), name == "question")

    def checked(self, value: Any, column: str, is_question: bool = False) -> Response:
        """A value that was found in a column, as text or checked messages."""
        named = bool(_MESSAGE_COLUMNS.intersection(words(column)))
        if is_question and isinstance(value, dict) and value.get("messages"):
            value = value["messages"]  # A chat graph's input.
        saved = saved_messages(value, any_role=named or is_question)
        try:
            if isinstance(saved, list):
                value = [*map(with_text_content, saved)]
            elif named:  # In another column, one object may as well be an answer in JSON.
                value = saved
                if isinstance(value, str) and value.startswith(('[{"role":', "[{'role':")):
                    raise ValueError("these messages are not valid JSON. Correct them")
            check = text_or_messages if is_question else checked_response
            return check(value) if isinstance(value, list | dict) else as_text(value)
        except ValueError as error:
            raise InputError(f"{self.columns.table.where(self.number, column)}: {error}.") from None

    def context(self) -> Context:
        """The row's system prompt, tools and passages: one text, or a list of them."""
        texts: list[str] = []
        listed = False
        for column in self.columns.taken["context"]:
            value = parsed(cell := self.by_column[column])
            if heading := CONTEXT.get(key(column)):
                if heading == SYSTEM_PROMPT and isinstance(value, dict) and "parts" in value:
                    value = as_messages(self.checked([value | {"role": "system"}], column, True))[
                        0
                    ]["content"]
                texts += [heading + json_text(value)] if context_texts(value) else []
            else:
                listed |= isinstance(value, list)
                texts += context_texts(value if isinstance(value, list) else cell)
        return texts[0] if len(texts) == 1 and not listed else texts or None

    def criteria(self) -> list[str]:
        """The row's own criteria: one text, or a list of them."""
        given = parsed(self.cell("criteria"))
        listed = [
            each for each in (given if isinstance(given, list) else [given]) if not is_blank(each)
        ]
        if not all(isinstance(each, str) for each in listed):
            raise self.unreadable("criteria", f"{quoted(given)} is not a text or a list of texts")
        return listed

    def metadata(self) -> dict[str, Any]:
        """The filled cells that no field took. An object under `metadata` is merged in."""
        cells = ((column, self.by_column[column]) for column in self.columns.metadata)
        kept = {column: cell for column, cell in cells if not is_blank(cell)}
        if isinstance(given := parsed(kept.get("metadata")), dict):
            return {name: cell for name, cell in kept.items() if name != "metadata"} | given
        return kept

    def check_texts(self, question: Content, *responses: Response) -> None:
        """Warn of texts that can be judged, but may not be what the user meant."""
        if is_blank(question):
            self.warn("The question is empty.")
        if isinstance(question, str) and isinstance(turns := parsed(question), list) and turns[1:]:
            self.warn(
                "The question is a JSON list, and is judged as that text. If it lists a user's "
                "turns, name its column 'turns'."
            )
        if any(map(is_blank, responses)):
            self.warn("A response is empty, and is judged as it is.")
        if any(isinstance(each, str) and _EARLIER_GRADE.match(each) for each in responses):
            self.warn(
                "A response holds an earlier grade ([PASS] or [FAIL], a score and a reason, as in "
                "promptfoo's export), which will sway the judge. Keep only the model's output."
            )
        if any(map(holds_thinking, responses)):
            self.columns.remarks.note("A response's thinking is left out of judging.", self.where())


def rows_of(columns: Columns) -> Iterator[FileRow]:
    return (FileRow(columns, number, cells) for number, cells in columns.table.rows.items())


def record_fields(given: Mapping[str, Any], fields: Collection[str]) -> dict[str, Any]:
    """A dict's values under a record's `fields`, by the names that a file's columns may have."""
    # A dict's `task` is the user's own column, unless the dict is one of our results.
    fields = {*fields} - (set() if "passed" in given else {"task"})
    known = {name: value for name, value in given.items() if name in fields}
    rest, texts = {}, []
    for name, value in given.items():
        if name in fields or name in _RESULT_FIELDS or value is None:
            continue
        usual = next((f for f in ("reference", "criteria") if key(str(name)) in NAMES[f]), None)
        if usual and (field := usual.replace("criteria", "case_criteria")) not in known:
            known[field] = value
        elif (heading := CONTEXT.get(key(str(name)))) is not None:
            texts += [heading + json_text(value)] if heading else context_texts(value)
        else:
            rest[name] = value
    if texts:
        known["context"] = [*context_texts(known.get("context")), *texts]
    if rest and isinstance(metadata := known.get("metadata") or {}, Mapping):
        known["metadata"] = rest | dict(metadata)
    return known
