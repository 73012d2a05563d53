"""Reads the questions that systems are to answer."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import BaseModel

from langgraph_jury.errors import InputError
from langgraph_jury.files.cells import FileRow, rows_of
from langgraph_jury.files.columns import Columns, check_map, choose_columns
from langgraph_jury.files.conversations import up_to_last_question
from langgraph_jury.files.fastchat import asked_in
from langgraph_jury.files.remarks import Notices, quoted
from langgraph_jury.files.shapes import QUESTION_WORDS, key
from langgraph_jury.files.table import Table, is_blank
from langgraph_jury.files.tables import FilePath, open_text, read_table
from langgraph_jury.records import fingerprint
from langgraph_jury.records.grades import Response
from langgraph_jury.records.json_data import plain_json
from langgraph_jury.records.message_formats import is_message
from langgraph_jury.records.messages import Message

_FIELDS = ("id", "question", "reference", "context", "category", "metadata")
_TEXT_NAMES = (*QUESTION_WORDS, "text", "questions", "prompts")


class Question(BaseModel):
    """A question, with what its row knows about it."""

    id: str
    question: str | list[Message]
    reference: str | None = None
    context: str | list[str] | None = None
    category: str | None = None
    metadata: dict[str, Any] = {}


Record = TypeVar("Record", Question, Response)


@dataclass(frozen=True)
class LoadedQuestions:
    """Questions, with notes on how they were understood and warnings on what may be wrong."""

    questions: list[Question]
    notes: list[str]
    warnings: list[str]


def read_questions(
    source: FilePath | Iterable[Any],
    *,
    columns: Mapping[str, str] | None = None,
    encoding: str = "utf-8",
) -> LoadedQuestions:
    """Read a table of questions, a .txt file with one a line, or a list.

    Args:
        source: A file, or a list of texts, rows or conversations.
        columns: The column for a field, where its name does not tell: `{"question": "task"}`.
        encoding: Of a text file.
    """
    if not isinstance(source, str | os.PathLike):
        table = _list_table(source)
    elif os.fspath(source).lower().removesuffix(".gz").endswith(".txt") and not columns:
        table = _lines_table(source, encoding)
    else:
        table = read_table(source, encoding=encoding, text_names=_TEXT_NAMES)
    if not table.rows:
        raise InputError(f"{table.name}: holds no questions. Give one or more, under a header.")
    notices = Notices()
    notices.warn(*table.warnings)
    chosen = _columns(table, columns or {}, notices)
    questions = with_ids(((row, _question(row, notices)) for row in rows_of(chosen)), notices)
    return LoadedQuestions(questions, notices.notes, notices.warnings())


def with_ids(found: Iterable[tuple[FileRow, Record]], notices: Notices) -> list[Record]:
    """Give an empty id a hash of the content, and keep the first of the rows that are the same."""
    kept: dict[str, tuple[FileRow, str, Record]] = {}
    for row, record in found:
        content = fingerprint(record.model_dump(exclude={"id", "metadata"}))[:16]
        record.id = record.id or content
        first_row, known, first = kept.setdefault(record.id, (row, content, record))
        if known != content:
            raise InputError(
                f"{row.where()}: the id {quoted(record.id)} is also that of row "
                f"{first_row.number}, which holds other texts. Give each row its own id, or have "
                "ids made from the content with --map id="
            )
        if first is not record:
            message = "A row that is repeated counts once; to count each copy, give it its own id."
            notices.warn_at(row.where(), message)
    return [record for _, _, record in kept.values()]


def _list_table(items: Iterable[Any]) -> Table:
    table = Table("The list of questions")
    if isinstance(items, Mapping | bytes) or not isinstance(items, Iterable):
        raise InputError("Give the questions as a file's path, or as a list of texts or rows.")
    for number, item in enumerate(items, 1):
        if isinstance(item, BaseModel) and not is_message(item):
            item = item.model_dump()
        is_row = isinstance(item, Mapping) and not {"role", "content"} <= set(item)
        cells = item if is_row else {"question": item}
        # NaN, the one value that differs from itself, is how pandas gives an empty cell.
        filled = {str(k): v for k, v in cells.items() if not (isinstance(v, float) and v != v)}
        try:
            cells = plain_json(filled)
        except ValueError as error:
            raise InputError(f"{table.where(number)}: {error}.") from None
        table.add(number, cells)
    table.fill_columns()
    return table


def _lines_table(path: FilePath, encoding: str) -> Table:
    table = Table(os.fspath(path), ["question"])
    with open_text(path, encoding) as lines:
        for number, line in enumerate(lines, 1):
            table.add(number, {"question": line.removeprefix("\ufeff").strip()})
    return table


def _columns(table: Table, asked: Mapping[str, str], notices: Notices) -> Columns:
    check_map([table], asked, _FIELDS)
    columns = choose_columns(table, asked, answers=False)
    columns.take("question", _TEXT_NAMES)
    if not columns.one("question"):
        longest = max(table.columns, key=lambda column: len(str(table.column(column))))
        cause = "no column looks like the question (a file with no header must end in .txt)"
        raise columns.unclear(cause, question=longest)
    columns.take("reference", ["answer"])
    notices.notes += columns.notes()
    if key(columns.one("reference")) == "answer":
        notices.notes.append(f"{table.name}: the reference is {quoted(columns.one('reference'))}.")
    return columns


def _question(row: FileRow, notices: Notices) -> Question:
    asked = asked_in(row)
    question, *follow_ups = asked.turns
    if follow_ups:
        notices.warn_at(row.where(), "Of a question with several turns, only the first is asked.")
    if isinstance(question, list) and question[-1]["role"] == "assistant":
        notices.warn_at(row.where(), "The answer at the end of a conversation is left out.")
        question = up_to_last_question(question)
    said = (
        [question]
        if isinstance(question, str)
        else [m["content"] for m in question if m["role"] == "user"]
    )
    if all(map(is_blank, said)):
        raise InputError(f"{row.where('question')}: asks nothing. Fill it in, or remove the row.")
    return Question(
        id=row.text("id") or "",
        question=question,
        reference=asked.references.get(1),
        context=asked.context,
        category=row.text("category"),
        metadata=plain_json(row.metadata()),
    )
