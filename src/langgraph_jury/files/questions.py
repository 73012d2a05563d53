"""Reads questions: those that systems are to answer, and those beside their answers."""

import os
import re
from collections.abc import Iterable, Mapping
from functools import partial
from itertools import chain, repeat
from typing import Any, NamedTuple

from pydantic import BaseModel

from langgraph_jury.errors import InputError
from langgraph_jury.files.advice import with_advice
from langgraph_jury.files.cells import as_text, parsed, turn_texts
from langgraph_jury.files.columns import choose_all
from langgraph_jury.files.conversations import split_log, up_to_last_question, user_texts
from langgraph_jury.files.pooling import Pool
from langgraph_jury.files.reading import FilePath, read_lines, read_table
from langgraph_jury.files.rows import Context, FileRow, rows_of
from langgraph_jury.files.shapes import GIVES_THE_ANSWER, QUESTION_WORDS, key
from langgraph_jury.files.table import Table, is_blank
from langgraph_jury.records import validated
from langgraph_jury.records.cases import Case, Conversation, context_texts, reference_text
from langgraph_jury.records.json_data import plain_json
from langgraph_jury.records.message_formats import is_message
from langgraph_jury.records.messages import as_messages

_OF_THE_USER = ("turns", "goal", "facts")
_FIELDS = (
    "id",
    "question",
    "reference",
    "context",
    "category",
    "criteria",
    "metadata",
    *_OF_THE_USER,
)
_TEXT_NAMES = (*QUESTION_WORDS, "text", "questions", "prompts")


class LoadedQuestions(NamedTuple):
    questions: Pool[Case]
    notes: list[str]
    warnings: list[str]


def read_questions(
    source: FilePath | Iterable[Any],
    *,
    columns: Mapping[str, str] | None = None,
    encoding: str = "utf-8",
) -> LoadedQuestions:
    """Read a table, a .txt file with a question a line, or a list of texts, rows or messages."""
    if not isinstance(source, str | os.PathLike):
        table = _table_of("The list of questions", source)
    elif os.fspath(source).lower().removesuffix(".gz").endswith(".txt") and not columns:
        first, *lines = read_lines(source, encoding)
        table = _table_of(os.fspath(source), ["" if key(first) in _TEXT_NAMES else first, *lines])
    else:
        table = read_table(source, encoding=encoding, text_names=_TEXT_NAMES)
    if not table.rows:
        raise InputError(f"{table.name}: holds no questions. Give one or more, under a header.")
    return with_advice(partial(_questions_in, table), [table], columns or {})


def _questions_in(table: Table, columns: Mapping[str, str]) -> LoadedQuestions:
    [file], remarks = choose_all([table], columns, _FIELDS)
    file.take("question", _TEXT_NAMES)
    file.take("goal", ["goal"])
    file.take("facts", ["facts"] if file.one("goal") else [])
    lists = (c for c in file.free() if any(as_text(x).lstrip()[:1] == "[" for x in table.column(c)))
    file.take("turns", {"turns"}.intersection(map(key, lists)))
    if not (file.one("question") or file.one("goal") or file.one("turns")):
        raise file.lacks("no column looks like the question (with no header, name the file .txt)")
    file.take("reference", ["answer"])
    file.explain()
    pool = Pool[Case](remarks)
    for row in rows_of(file):
        pool.add(_question(row), table.name, row.number)
    return LoadedQuestions(pool, remarks.notes, remarks.warnings)


def cases_in(row: FileRow) -> list[Case]:
    """A case for the row's question and for each follow-up, each with its turn's reference."""
    turns, context = _turns_in(row), row.context()
    if row.columns.holds_logs:
        turns[0], _, system_prompts = split_log(as_messages(turns[0], "user"))
        context = joined(system_prompts, context)
    elif isinstance(turns[0], list) and turns[0][-1]["role"] == "assistant":
        row.warn("The answer at the end of a question's conversation is left out.")
        turns[0] = up_to_last_question(turns[0])
    given = row.cell("reference")
    given = parsed(given) if turns[1:] else reference_text(given)
    references = [
        None if is_blank(r) else as_text(r) for r in (given if isinstance(given, list) else [given])
    ]
    shared: dict[str, Any] = {
        "context": context,
        "category": row.text("category"),
        "metadata": row.metadata(),
    }
    shared["case_criteria"] = row.criteria()
    return [
        validated(Case, shared | {"question": turn, "reference": reference}, row.where())
        for turn, reference in zip(turns, chain(references, repeat(None)), strict=False)
    ]


def _turns_in(row: FileRow) -> list[Any]:
    """The question, or its list of turns, and then any further ones. A goal alone gives [""]."""
    cell, later = row.cell("question"), parsed(row.cell("turns")) or []
    later = turn_texts(later if isinstance(later, list) else [later])
    if not all(isinstance(turn, str) for turn in later):
        raise row.unreadable("turns", "not a list of texts")
    for name in ("turns", "question")[: 1 + (key(row.columns.one("question")) == "turns")]:
        if isinstance(text := parsed(row.cell(name)), str) and re.match(r"\s*\[\s*\W", text):
            raise row.fault(name, 'not a list in JSON. Write it as ["Hello", "And then?"].')
    if is_blank(cell) and (later or not is_blank(row.cell("goal"))):
        return later or [""]
    turns = turn_texts(parsed(cell) if key(row.columns.one("question")) == "turns" else cell)
    if not turns or not all(isinstance(turn, str) for turn in turns):
        turns = [row.question()]
    return later if later[:1] == turns else turns + later


def joined(first: Context, second: Context) -> Context:
    """Two contexts as one, with no text twice."""
    if not first or not second or first == second:
        return first or second or None
    return [*dict.fromkeys(context_texts(first) + context_texts(second))]


def _table_of(name: str, items: Iterable[Any]) -> Table:
    if isinstance(items, Mapping | bytes) or not isinstance(items, Iterable):
        raise InputError("Give the questions as a file's path, or as a list of texts or rows.")
    table = Table(name)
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
    return table


def _conversation(turns: list[Case], goal: str | None, facts: str | None) -> Conversation:
    said = [each.question for each in turns if not (goal and is_blank(each.question))]
    references = [
        f"Turn {n}: {each.reference}" for n, each in enumerate(turns, 1) if each.reference
    ]
    told = goal and goal + (f"\n\nWhat the user knows: {facts}" if facts else "")
    known = {name: value for name, value in [("goal", goal), ("facts", facts)] if value}
    return Conversation.model_validate(
        dict(turns[0])
        | {"question": told or [m for turn in said for m in as_messages(turn, "user")]}
        | {"reference": "\n".join(references) or None if turns[1:] else turns[0].reference}
        | {"turns": said, "metadata": turns[0].metadata | known, **known}
    )


def _question(row: FileRow) -> Case:
    turns = cases_in(row)
    goal, facts = (None if is_blank(c := row.cell(n)) else as_text(c) for n in ("goal", "facts"))
    if turns[1:] and any(is_blank(each.question) for each in turns):
        raise row.fault("question", "has an empty turn. Fill it in, or remove it.")
    case = _conversation(turns, goal, facts) if goal or turns[1:] else turns[0]
    if all(map(is_blank, user_texts(case.question))):
        raise row.fault("question", "asks nothing. Fill it in, or remove the row.")
    row.check_texts(case.question)
    case.id = row.text("id") or ""
    taken = row.columns.taken
    answers = {c for name in ("reference", "criteria", *_OF_THE_USER) for c in taken.get(name, ())}
    if isinstance(case, Conversation):  # A system is told each turn only when it comes.
        answers |= {*taken.get("question", ()), *_OF_THE_USER}
    hidden = {"metadata", *answers, *(path.partition(".")[0] for path in answers)}
    hidden |= {path.split(".")[1] for path in answers if path.startswith("metadata.")}
    cells = {**row.by_column, **case.metadata}.items()
    case._columns = {
        name: cell
        for name, cell in cells
        if not (name in hidden or is_blank(cell) or GIVES_THE_ANSWER.match(key(name)))
    }
    return case
