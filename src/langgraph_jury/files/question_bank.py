"""The questions and references that answer files point to by id."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from langgraph_jury.errors import InputError
from langgraph_jury.files import fastchat
from langgraph_jury.files.cells import FileRow, as_text
from langgraph_jury.files.columns import Columns, choose_columns
from langgraph_jury.files.remarks import Remarks, quoted
from langgraph_jury.files.tables import read_table


def read_question_bank(
    questions: Sequence[Columns],
    references: Sequence[Columns],
    answers: Sequence[Columns],
    asked: Mapping[str, str],
    encoding: str,
    remarks: Remarks,
) -> dict[str, fastchat.Question]:
    """Questions by id. Files that were not named are looked for where FastChat keeps them."""

    def load(path: Path) -> Columns:
        return choose_columns(read_table(path, encoding=encoding), asked)

    bare = [each for each in (*answers, *references) if not each.one("question")]
    if bare and not questions:
        if not (path := fastchat.question_file_near(Path(bare[0].table.name))):
            raise bare[0].unclear(
                f"holds answers without questions, and no {fastchat.QUESTION_FILE} was given "
                "or lies beside it",
                question="COLUMN",
            )
        questions = [load(path)]
    bank: dict[str, fastchat.Question] = {}
    for columns in questions:
        if not columns.one("question"):
            if not columns.one("response"):
                raise columns.unclear("no column looks like the question", question="COLUMN")
            columns.taken["question"] = columns.taken.pop("response")
        remarks.notes.append(columns.note())
        bank |= {name: fastchat.read_question(row) for name, row in rows_by_id(columns).items()}
    if asked.get("reference") == "":
        return bank
    if questions and not references:
        near = fastchat.reference_files_near(Path(questions[0].table.name))
        references = [load(path) for path in near[:1]]
    if references:
        # The short hints in MT-Bench's question file are not what its judges were given.
        for question in bank.values():
            question.references = []
    for columns in references:
        remarks.notes.append(f"{columns.table.name}: took the reference answers.")
        for name, row in rows_by_id(columns).items():
            if name in bank:
                bank[name].references = [*map(as_text, fastchat.answer_turns(row, remarks))]
    return bank


def rows_by_id(columns: Columns) -> dict[str, FileRow]:
    if not columns.one("id"):
        raise columns.unclear("no column says which question a row belongs to", id="COLUMN")
    rows: dict[str, FileRow] = {}
    for number in columns.table.rows:
        row = FileRow(columns, number)
        if not (name := row.word("id")):
            raise InputError(f"{row.where('id')}: missing. Fill it in, or remove the row.")
        if name in rows:
            raise InputError(
                f"{row.where('id')}: {quoted(name)} is also in row {rows[name].number}. "
                "Keep one of the two rows."
            )
        rows[name] = row
    return rows
