"""Files that each hold one system's answers, joined by question."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

from langgraph_jury.errors import InputError
from langgraph_jury.files import fastchat
from langgraph_jury.files.cells import FileRow, as_text
from langgraph_jury.files.columns import Columns, key
from langgraph_jury.files.fastchat import Question
from langgraph_jury.files.pair_rows import checked_pair
from langgraph_jury.files.pooling import Found, comparison_id
from langgraph_jury.files.question_bank import read_question_bank, rows_by_id
from langgraph_jury.files.remarks import Remarks, counted, quoted, some
from langgraph_jury.records import Pair


@dataclass
class _Answer:
    row: FileRow
    question: Question
    turns: list[Any]


@dataclass
class _System:
    name: str
    file: str
    answers: dict[tuple[str, int], _Answer]
    """By the question's text or id, and by how often the file has asked it before."""


def join_answer_files(
    files: Sequence[Columns], asked: Mapping[str, str], encoding: str, remarks: Remarks
) -> Iterator[Found]:
    """Every pairing of the answer files, on each question that both answer."""
    questions, references, answers = _by_kind(files)
    bank = read_question_bank(questions, references, answers, asked, encoding, remarks)
    systems = [
        _System(name, columns.table.name, _answers(columns, bank, remarks))
        for name, columns in zip(_system_names(answers), answers, strict=True)
    ]
    _report_coverage(systems, bank, remarks)
    for a, b in combinations(systems, 2):
        labels = {}
        if asked.get("label") != "":
            labels = fastchat.review_labels(a.file, b.file, list(bank), encoding, remarks)
        for question, ours in a.answers.items():
            if theirs := b.answers.get(question):
                for pair in _pairs(ours, theirs, remarks):
                    pair.model_a, pair.model_b = a.name, b.name
                    pair.label = labels.get(question[0])
                    own_id = _own_id(ours.row, theirs.row, pair, alone=len(systems) == 2)
                    yield Found(pair, own_id, a.file, ours.row.number)


def _by_kind(files: Sequence[Columns]) -> tuple[list[Columns], list[Columns], list[Columns]]:
    questions, references, answers = [], [], []
    for columns in files:
        if len(files) > 1 and fastchat.is_question_file(columns):
            questions.append(columns)
        elif not columns.one("response"):
            raise _no_pairs(columns, "no two columns look like the responses")
        elif fastchat.is_reference_file(columns):
            references.append(columns)
        else:
            answers.append(columns)
    if len(answers) < 2:
        raise _no_pairs(
            (answers or files)[0],
            "no two columns look like the responses, and no second file of answers was given",
        )
    return questions, references, answers


def _no_pairs(columns: Columns, cause: str) -> InputError:
    keys = {key(column) for column in columns.table.columns}
    if not columns.one("question") and ({"modela", "winner"} <= keys or "annotator1" in keys):
        return InputError(
            f"{columns.table.name}: holds votes without the texts that were voted on, so there is "
            "nothing to judge. Give a file with the question and both responses; if this one has "
            "them, name their columns with --map question=COLUMN --map response_a=COLUMN "
            "--map response_b=COLUMN"
        )
    # The longest texts make the likeliest example.
    rows = columns.table.rows.values()
    free = [*columns.free(), *columns.taken.get("response", [])]
    needed = ["response_a", "response_b"]
    if not columns.one("question"):
        needed.insert(0, "question")
    longest = sorted(free, key=lambda column: -sum(len(str(row[column])) for row in rows))
    guesses = sorted(longest[: len(needed)], key=columns.table.columns.index)
    if len(guesses) < len(needed):
        guesses = ["COLUMN"] * len(needed)
    return columns.unclear(cause, **dict(zip(needed, guesses, strict=True)))


def _system_names(files: Sequence[Columns]) -> list[str]:
    """The first kind of name that tells the files apart: the model's, the file's, the folder's."""
    paths = [Path(columns.table.name) for columns in files]
    stems = [Path(path.name.removesuffix(".gz")).stem for path in paths]
    models = []
    for columns, stem in zip(files, stems, strict=True):
        named = {FileRow(columns, number).word("model") for number in columns.table.rows}
        models.append((named.pop() if len(named) == 1 else None) or stem)
    for names in (models, stems, [path.parent.name for path in paths], [*map(str, paths)]):
        if all(names) and len(set(names)) == len(names):
            return names
    raise InputError("One answer file was given twice. Give each once, or compare it with a copy.")


def _answers(
    columns: Columns, bank: Mapping[str, Question], remarks: Remarks
) -> dict[tuple[str, int], _Answer]:
    remarks.notes.append(columns.note())
    answers = {}
    if bank:
        for name, row in rows_by_id(columns).items():
            if name not in bank:
                raise InputError(
                    f"{row.where('id')}: the question file has no question {quoted(name)}. "
                    "Give the question file that these answers were made for."
                )
            answers[name, 0] = _Answer(row, bank[name], fastchat.answer_turns(row, remarks))
        return answers
    rows = [FileRow(columns, number) for number in columns.table.rows]
    times_asked: Counter[str] = Counter()
    # By id, so that the copies of a repeated question meet their own partners.
    for row in sorted(rows, key=lambda row: row.word("id") or ""):
        text = " ".join(as_text(row.content("question")).split())
        if times_asked[text] and not row.word("id"):
            remarks.warn_at(row.where(), "A question that is repeated is joined in file order.")
        turns = fastchat.answer_turns(row, remarks)
        answers[text, times_asked[text]] = _Answer(row, fastchat.read_question(row), turns)
        times_asked[text] += 1
    return dict(sorted(answers.items(), key=lambda item: item[1].row.number))


def _report_coverage(
    systems: Sequence[_System], bank: Mapping[str, Question], remarks: Remarks
) -> None:
    files = [f"{system.file} ({system.name})" for system in systems]
    if len(files) == 2:
        remarks.notes.append(f"A is {files[0]}, and B is {files[1]}.")
    else:
        remarks.notes.append(f"Made every pairing, the earlier file as A, of: {', '.join(files)}.")
    held = Counter(question for system in systems for question in system.answers)
    if max(held.values()) == 1:
        raise InputError(
            f"{', '.join(system.file for system in systems)}: no question is in two of these "
            "files. Give answers to the same questions, or name the questions' column with "
            "--map question=COLUMN"
        )
    for system in systems:
        alone = [
            f"row {answer.row.number}"
            for question, answer in system.answers.items()
            if held[question] == 1
        ]
        if alone:
            remarks.warn(
                f"{system.file}: left out {counted(len(alone), 'question')} that no other answer "
                f"file holds: {some(alone, 5, ', ')}."
            )
        lacking = sum(times > 1 and each not in system.answers for each, times in held.items())
        if lacking:
            remarks.warn(f"{system.file}: lacks {counted(lacking, 'question')} that others answer.")
    if len(bank) > len(held):
        remarks.notes.append(f"No file answers {len(bank) - len(held)} of {len(bank)} questions.")


def _pairs(a: _Answer, b: _Answer, remarks: Remarks) -> Iterator[Pair]:
    """A pair a turn. All share the first question; the later ones are part of the responses."""
    asked = a.question.turns
    references = dict(enumerate(b.question.references, 1))
    references |= {turn: text for turn, text in enumerate(a.question.references, 1) if text}
    for answer in (a, b):
        if len(answer.turns) != len(asked):
            remarks.warn_at(answer.row.where(), "Turns without a question or answer are left out.")
    for turn in range(1, min(len(asked), len(a.turns), len(b.turns)) + 1):
        yield checked_pair(
            a.row,
            {
                "question": asked[0],
                "response_a": _response(a, turn),
                "response_b": _response(b, turn),
                "reference": references.get(turn),
                "category": a.question.category or b.question.category,
                "turn": turn if len(asked) > 1 else None,
            },
        )


def _response(answer: _Answer, turn: int) -> Any:
    if turn == 1:
        first = answer.turns[0]
        if not isinstance(first, str):
            # Checked alone, so that a fault is laid to the right file.
            checked_pair(answer.row, {"question": "", "response_a": first, "response_b": ""})
        return first
    messages = [("assistant", answer.turns[0])]
    for asked, said in zip(answer.question.turns[1:turn], answer.turns[1:turn], strict=True):
        messages += [("user", asked), ("assistant", said)]
    return messages


def _own_id(a: FileRow, b: FileRow, pair: Pair, *, alone: bool) -> str | None:
    own_id = a.word("id")
    if not own_id or own_id != b.word("id"):
        return None
    plain = alone and not pair.turn and key(a.columns.one("id") or "") != "questionid"
    return own_id if plain else comparison_id(own_id, pair)
