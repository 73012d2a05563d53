"""Reads the responses that a grader is to score."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from langgraph_jury.errors import InputError
from langgraph_jury.files import fastchat
from langgraph_jury.files.cells import rows_of
from langgraph_jury.files.columns import check_map, choose_columns
from langgraph_jury.files.questions import with_ids
from langgraph_jury.files.remarks import Notices
from langgraph_jury.files.tables import FilePath, read_table
from langgraph_jury.records.grades import Response


@dataclass(frozen=True)
class LoadedResponses:
    responses: list[Response]
    notes: list[str]
    warnings: list[str]


def read_responses(
    paths: Sequence[FilePath], *, columns: Mapping[str, str] | None = None, encoding: str = "utf-8"
) -> LoadedResponses:
    """Read files in which each row has a question and a response."""
    notices, found = Notices(), []
    tables = [read_table(path, encoding=encoding) for path in paths]
    check_map(tables, columns or {})
    for table in tables:
        chosen = choose_columns(table, columns or {})
        for name in ("question", "response"):
            if not chosen.one(name):
                raise chosen.unclear(f"no column looks like the {name}", **{name: "COLUMN"})
        notices.warn(*table.warnings)
        for row in rows_of(chosen):
            asked = fastchat.asked_in(row)
            if not (said := fastchat.answers_in(row, notices)):
                raise InputError(f"{row.where('response')}: missing. Fill it in.")
            response = Response(
                question=asked.turns[0],
                response=said[0],
                reference=asked.references.get(1),
                context=asked.context,
                category=row.text("category"),
                model=row.text("model"),
                metadata=row.metadata(),
            )
            response.id = row.text("id") or ""
            found.append((row, response))
    return LoadedResponses(with_ids(found, notices), notices.notes, notices.warnings())
