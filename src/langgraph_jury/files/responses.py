"""Reads the responses that a grader is to score."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from langgraph_jury.errors import InputError
from langgraph_jury.files import fastchat
from langgraph_jury.files.answers import answers_in, is_long_table, system_names
from langgraph_jury.files.columns import Columns, choose_all
from langgraph_jury.files.pooling import Pool, long_id
from langgraph_jury.files.remarks import Remarks, listed
from langgraph_jury.files.rows import rows_of
from langgraph_jury.files.shapes import key
from langgraph_jury.files.tables import FilePath, read_table
from langgraph_jury.records.coverage import Coverage
from langgraph_jury.records.grades import Response


class LoadedResponses(NamedTuple):
    responses: Pool[Response]
    """Made one at a time as it is iterated. It has the input's `coverage`."""
    notes: list[str]
    warnings: list[str]


def read_responses(
    paths: Sequence[FilePath], *, columns: Mapping[str, str] | None = None, encoding: str = "utf-8"
) -> LoadedResponses:
    """Read every response in files of answers. A null one counts as unanswered."""
    mapped, remarks = columns or {}, Remarks()
    names = [name for path in paths for name in fastchat.files_in(path)]
    files = choose_all([read_table(name, encoding=encoding) for name in names], mapped, remarks)
    for file in (own := fastchat.answer_files(files) or files):
        _require_response(file, mapped)
    questions = fastchat.questions_by_id(files, mapped, encoding, remarks)
    long = is_long_table(own, questions)
    pool, gaps = Pool[Response](remarks), Counter[str]()
    for file, own_name in zip(own, system_names(own), strict=True):
        file.explain(remarks)
        for row in rows_of(file):
            for model, responses in answers_in(row, questions, remarks):
                system = model if model and (long or file.one("responses")) else own_name
                if not responses:
                    gaps[system] += 1
                    remarks.warn("A missing response counts as unanswered.", row.where())
                for response in responses:
                    named = system if long or len(own) > 1 or file.one("responses") else None
                    response.model = named or model
                    response.id = response.id and long_id(response.id, response.turn, named)
                    pool.add(response, file.table.name, row.number)
    if not pool:
        raise InputError(f"{own[0].table.name}: no row has a response. Fill them in.")
    pool.coverage = Coverage(
        questions=len(pool) + gaps.total(), unanswered=gaps.total(), unanswered_by=gaps
    )
    return LoadedResponses(pool, remarks.notes, remarks.warnings)


def _require_response(file: Columns, mapped: Mapping[str, str]) -> None:
    if file.holds_pairs:
        a, b = file.one("response_a"), file.one("response_b")
        raise file.unclear("holds pairs. Name one column to grade, or both", responses=f"{a}+{b}")
    if not file.holds_answers:
        needed = ["question", "response"][bool(file.one("question")) :]
        examples = dict(zip(needed, file.longest(len(needed)), strict=True))
        raise file.unclear("no column looks like the response", **examples)
    taken = file.one("response")
    if "response" in mapped or file.holds_logs or key(taken) in ("", "response"):
        return
    if others := file.other_responses():
        # Most often `answer` is the gold answer, and the other column is the model's.
        gold = {"response": others[0], "reference": taken} if key(taken) == "answer" else {}
        cause = f"{listed([taken, *others])} could each be the response"
        raise file.unclear(cause, **gold or {"response": taken})
