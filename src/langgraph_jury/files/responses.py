"""Reads the responses that a grader is to score."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

from langgraph_jury.errors import InputError
from langgraph_jury.files import fastchat
from langgraph_jury.files.advice import with_advice
from langgraph_jury.files.answers import AnswerFiles
from langgraph_jury.files.cells import as_text
from langgraph_jury.files.columns import Columns, choose_all
from langgraph_jury.files.pooling import Pool, content_hash, long_id
from langgraph_jury.files.reading import FilePath
from langgraph_jury.files.shapes import cells_for, key
from langgraph_jury.files.table import Table
from langgraph_jury.records.cases import Answered, Coverage
from langgraph_jury.text import listed


class LoadedResponses(NamedTuple):
    responses: Pool[Answered]
    notes: list[str]
    warnings: list[str]


def read_responses(
    paths: Sequence[FilePath], *, columns: Mapping[str, str] | None = None, encoding: str = "utf-8"
) -> LoadedResponses:
    """Check every response in files of answers. A null one counts as unanswered."""
    tables = fastchat.read_tables(paths, encoding)
    return with_advice(partial(_responses_in, tables, encoding), tables, columns or {})


def _responses_in(
    tables: list[Table], encoding: str, columns: Mapping[str, str]
) -> LoadedResponses:
    files, remarks = choose_all(tables, columns)
    for file in (own := fastchat.answer_files(files) or files):
        _require_response(file)
    answers = AnswerFiles(own, fastchat.questions_by_id(files, encoding))
    pool, gaps = Pool[Answered](remarks), Counter[str]()
    for row, system, responses in answers:
        if not responses:
            gaps[system] += 1
            row.warn("A missing response counts as unanswered.")
        named = system if answers.is_long or own[1:] or row.columns.one("responses") else None
        for response in responses:
            response.model = named or response.model
            note_trial(response, response.id)
            response.id = response.id and long_id(response.id, response.turn, named)
            pool.add(response, row.columns.table.name, row.number)
    if not pool:
        raise InputError(f"{own[0].table.name}: no row has a response. Fill them in.")
    missing = gaps.total()
    pool.coverage = Coverage(questions=len(pool) + missing, unanswered=missing, unanswered_by=gaps)
    return LoadedResponses(pool, remarks.notes, remarks.warnings)


def note_trial(response: Answered, own_id: object) -> None:
    """Trials of one task may share its id and even their texts, and each still counts."""
    cells = cells_for(["trial", "task_id"], response.metadata)
    if "trial" in cells:
        response.task = as_text(cells.get("task_id", own_id or "")) or None
        response.id = f"{response.id or content_hash(response)} #{as_text(cells['trial'])}"


def _require_response(file: Columns) -> None:
    if file.holds_pairs:
        both = f"{file.one('response_a')}+{file.one('response_b')}"
        raise file.unclear("holds pairs. Grade one column (response), or both", responses=both)
    if not file.holds_answers:
        raise file.lacks("no column looks like the response", "response")
    named = file.possible_responses()
    if len(named) > 1 and key(named[0]) != "response":
        # Most often `answer` is the gold answer, and the other column is the model's.
        gold = {"response": named[1], "reference": named[0]} if key(named[0]) == "answer" else {}
        cause = f"{listed(named)} could each be the response"
        raise file.unclear(cause, **gold or {"response": named[0]})
