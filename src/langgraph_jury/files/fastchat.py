"""FastChat's and FairEval's layout: questions, answers, references and labels in separate files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any

from langgraph_jury.errors import InputError
from langgraph_jury.files.cells import Content, Context, FileRow, as_text, joined, rows_of
from langgraph_jury.files.columns import Columns, choose_columns
from langgraph_jury.files.conversations import split_log
from langgraph_jury.files.labels import read_vote
from langgraph_jury.files.remarks import Notices, counted, quoted
from langgraph_jury.files.shapes import SYSTEM_PROMPT, key
from langgraph_jury.files.table import is_blank
from langgraph_jury.files.tables import open_text, read_table
from langgraph_jury.records import Label
from langgraph_jury.records.messages import as_messages


@dataclass
class Asked:
    """A question and its follow-ups, with the reference answer to each turn, counted from 1."""

    row: FileRow
    turns: list[Content]
    references: dict[int, str]
    context: Context


def asked_in(row: FileRow) -> Asked:
    raw, given = row.raw("question"), row.cell("reference")
    turns = [*map(_turn, raw)] if isinstance(raw, list) else []
    if not turns or not all(isinstance(turn, str) for turn in turns):
        turns = [row.content("question", raw)]
    context = row.context()
    if row.columns.holds_logs:
        question, _, prompts = split_log(as_messages(turns[0], "user"))
        turns, context = [question], joined([SYSTEM_PROMPT + each for each in prompts], context)
    by_turn = enumerate(given if isinstance(given, list) else [given], 1)
    return Asked(
        row, turns, {n: as_text(each) for n, each in by_turn if not is_blank(each)}, context
    )


def answers_in(row: FileRow, notices: Notices) -> list[Content]:
    """A row's answer to each turn, as far as it has any."""
    if row.cell("response") is None:
        return []
    if row.columns.holds_logs:
        log = as_messages(row.content("question"), "user")
        return [] if log[-1]["role"] in ("user", "system") else [split_log(log)[1]]
    if row.columns.one("response") != "choices":
        return [row.content("response")]
    match row.raw("response"):
        case [{"turns": [_, *_] as turns}, *others]:
            if others:
                notices.warn_at(row.where(), "Of several choices, only the first is judged.")
            said = takewhile(lambda turn: turn is not None, map(_turn, turns))
            return [as_text(turn) for turn in said]
    raise InputError(
        f'{row.where("response")}: holds no answers. Write it as [{{"turns": ["..."]}}].'
    )


def _turn(turn: Any) -> Any:
    """Arena-Hard writes a turn as {"content": ...}, with no role."""
    bare = isinstance(turn, dict) and "content" in turn and not {"role", "type", "from"} & set(turn)
    return turn["content"] if bare else turn


def rows_by_id(columns: Columns) -> dict[str, FileRow]:
    if not columns.one("id"):
        raise columns.unclear("no column says which question a row belongs to", id="COLUMN")
    rows: dict[str, FileRow] = {}
    for row in rows_of(columns):
        if not (name := row.text("id")):
            raise InputError(f"{row.where('id')}: missing. Fill it in, or remove the row.")
        if (first := rows.setdefault(name, row)) is not row:
            raise InputError(
                f"{row.where('id')}: {quoted(name)} is also in row {first.number}. "
                "Keep one of the two rows."
            )
    return rows


def is_question_file(columns: Columns) -> bool:
    """FairEval calls both a question and an answer `text`; only an answer names its model."""
    named = key(Path(columns.table.name).name).startswith("question")
    if columns.one("question"):
        return bool(columns.one("id")) and (
            not columns.one("response") or (named and columns.holds_logs)
        )
    return named and columns.one("response") == "text" and not columns.one("model")


def is_reference_file(columns: Columns) -> bool:
    path = Path(columns.table.name).absolute()
    named = path.parent.name == "reference_answer" or key(path.stem).startswith("reference")
    return named and bool(columns.one("response")) and not columns.one("question")


def read_question_files(
    files: Sequence[Columns], asked: Mapping[str, str], encoding: str, notices: Notices
) -> dict[str, Asked]:
    """Questions by id. Files that were not named are looked for where FastChat keeps them."""

    def load_first(*paths: Path) -> list[Columns]:
        found = [path for path in paths if path.is_file()][:1]
        return [choose_columns(read_table(path, encoding=encoding), asked) for path in found]

    questions = [*filter(is_question_file, files)]
    if not questions and (bare := next((f for f in files if not f.one("question")), None)):
        folder = Path(bare.table.name).absolute().parent
        questions = load_first(folder / "question.jsonl", folder.parent / "question.jsonl")
        if not questions:
            cause = "holds answers without questions, and no question.jsonl was given or is near"
            raise bare.unclear(cause, question="COLUMN")
    folder = Path(files[0].table.name).absolute().parent
    if not questions and files[0].holds_logs and folder.name == "model_answer":
        questions = load_first(folder.parent / "question.jsonl")  # For Arena-Hard's categories.
    by_id: dict[str, Asked] = {}
    for columns in questions:
        if not columns.taken.setdefault("question", columns.taken.pop("response", [])):
            raise columns.unclear("no column looks like the question", question="COLUMN")
        notices.notes.append(f"The questions are from {columns.table.name}.")
        by_id |= {name: asked_in(row) for name, row in rows_by_id(columns).items()}
    if not questions or asked.get("reference") == "":
        return by_id
    near = sorted(Path(questions[0].table.name).parent.glob("reference_answer/*.jsonl"))
    if references := [*filter(is_reference_file, files)] or load_first(*near):
        notices.notes += [f"The references are from {each.table.name}." for each in references]
        rows = {name: row for each in references for name, row in rows_by_id(each).items()}
        # The short hints in MT-Bench's question file are not what its judges were given.
        for name, question in by_id.items():
            turns = answers_in(rows[name], notices) if name in rows else []
            question.references = dict(enumerate(map(as_text, turns), 1))
    return by_id


def review_labels(
    file_a: str, file_b: str, question_ids: list[str], encoding: str, notices: Notices
) -> dict[str, Label]:
    """FairEval's labels for two answer files: a line a question, which names the winner."""
    a, b = (Path(file).stem.removeprefix("answer_") for file in (file_a, file_b))
    folder = Path(file_a).absolute().parent.parent / "review"
    paths = (folder / f"review_{a}_{b}_human.txt", folder / f"review_{b}_{a}_human.txt")
    path = next((each for each in paths if each.is_file()), None)
    if path is None or not question_ids:
        return {}
    with open_text(path, encoding) as text:
        lines = [line.strip() for line in text.read().removeprefix("\ufeff").rstrip().split("\n")]
    if len(lines) != len(question_ids):
        raise InputError(
            f"{path}: {counted(len(lines), 'label')} for {counted(len(question_ids), 'question')}. "
            "They are joined by position, so give each question one line."
        )
    notices.notes.append(f"The labels are from {path}.")
    names_a, names_b = ([name, name.replace("gpt35", "chatgpt")] for name in (a, b))
    labels = {}
    for number, (question_id, line) in enumerate(zip(question_ids, lines, strict=True), 1):
        if label := read_vote(line, names_a, names_b, crossed=path != paths[0]):
            labels[question_id] = label
        elif line:
            notices.unread_labels.append(f"{path}, row {number}: {quoted(line)}")
    return labels
