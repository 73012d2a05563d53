"""FastChat's and FairEval's layout: questions, answers, references and labels in separate files."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from langgraph_jury.errors import InputError
from langgraph_jury.files.cells import FileRow, as_text
from langgraph_jury.files.columns import Columns, key
from langgraph_jury.files.labels import read_vote
from langgraph_jury.files.remarks import Remarks, counted, quoted
from langgraph_jury.files.table import is_blank
from langgraph_jury.files.tables import open_text
from langgraph_jury.records import Label

QUESTION_FILE = "question.jsonl"


@dataclass
class Question:
    """What is asked, a turn at a time."""

    turns: list[Any]
    references: list[str | None]
    category: str | None


def answer_files_in(folder: Path) -> list[Path]:
    return [
        path
        for name in ("answer", "model_answer")
        for path in sorted(folder.glob(f"{name}/*.jsonl"))
    ]


def question_file_near(answer_file: Path) -> Path | None:
    places = (answer_file.parent, answer_file.absolute().parent.parent)
    return next((each / QUESTION_FILE for each in places if (each / QUESTION_FILE).is_file()), None)


def reference_files_near(question_file: Path) -> list[Path]:
    return sorted(question_file.parent.glob("reference_answer/*.jsonl"))


def is_reference_file(columns: Columns) -> bool:
    path = Path(columns.table.name).absolute()
    named = path.parent.name == "reference_answer" or key(path.stem).startswith("reference")
    return named and not columns.one("question")


def is_question_file(columns: Columns) -> bool:
    """FairEval calls both a question and an answer `text`; only an answer names its model."""
    if columns.one("question"):
        return bool(columns.one("id")) and not columns.one("response")
    named = key(Path(columns.table.name).name).startswith("question")
    return named and columns.one("response") == "text" and not columns.one("model")


def read_question(row: FileRow) -> Question:
    asked = row.content("question")
    by_turn = isinstance(asked, list) and asked and all(isinstance(turn, str) for turn in asked)
    references = row.cell("reference")
    return Question(
        asked if by_turn else [asked],
        [
            None if is_blank(each) else as_text(each)
            for each in (references if isinstance(references, list) else [references])
        ],
        row.word("category"),
    )


def answer_turns(row: FileRow, remarks: Remarks) -> list[Any]:
    """A row's answer to each turn."""
    answer = row.content("response")
    if row.columns.one("response") != "choices":
        return [answer]
    first = answer[0] if isinstance(answer, list) and answer else None
    turns = first.get("turns") if isinstance(first, dict) else None
    if not isinstance(turns, list) or not turns or None in turns:
        raise InputError(
            f'{row.where("response")}: holds no answers. Write it as [{{"turns": ["..."]}}].'
        )
    if len(answer) > 1:
        remarks.warn_at(row.where(), "Of several choices, only the first is judged.")
    return [as_text(turn) for turn in turns]


def review_labels(
    file_a: str, file_b: str, question_ids: list[str], encoding: str, remarks: Remarks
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
    remarks.notes.append(f"{path}: took the labels, a line a question.")
    names_a, names_b = ([name, name.replace("gpt35", "chatgpt")] for name in (a, b))
    labels = {}
    for number, (question_id, line) in enumerate(zip(question_ids, lines, strict=True), 1):
        if label := read_vote(line, names_a, names_b, crossed=path != paths[0]):
            labels[question_id] = label
        elif line:
            remarks.unread_labels.append(f"{path}, row {number}: {quoted(line)}")
    return labels
