"""Reads systems' answers: from a file for each system, a long table, or rows that hold several."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path

from langgraph_jury.errors import InputError
from langgraph_jury.files import fastchat
from langgraph_jury.files.answer_table import AnswerTable
from langgraph_jury.files.cells import as_text
from langgraph_jury.files.columns import Columns
from langgraph_jury.files.conversations import split_log, user_texts
from langgraph_jury.files.many_responses import responses_in
from langgraph_jury.files.questions import Asked, asked_in, joined, turn_texts
from langgraph_jury.files.remarks import Remarks, listed, quoted
from langgraph_jury.files.rows import Content, FileRow, rows_of
from langgraph_jury.files.shapes import key
from langgraph_jury.records import fingerprint, validated
from langgraph_jury.records.grades import Response
from langgraph_jury.records.messages import as_messages

Questions = Mapping[str, Asked]
"""By id, from a question file. Empty where each row has its own question."""

RowKeys = dict[int, tuple[str, int]]
"""For each row: its question's id or text, and how often its system was asked that before."""


def is_long_table(files: Sequence[Columns], questions: Questions) -> bool:
    """Whether a column tells the systems apart, and not the files. It is taken as `model`."""
    columns = [file.one("model") or _system_column(file) for file in files]
    if not any(columns):
        return False
    answered = [
        {(_name(row, questions), as_text(row.by_column[column])) for row in rows_of(file)}
        for file, column in zip(files, columns, strict=True)
    ]
    if len(set().union(*answered)) < sum(map(len, answered)):
        return False  # Such as two runs of the same models.
    if all(len(each) == len(dict(each)) for each in answered):
        return False  # No file has two systems' answers to one question.
    for file, column in zip(files, columns, strict=True):
        file.taken["context"] = [each for each in file.taken["context"] if each != column]
        file.taken["model"] = [column] if column else []
    return True


def read_answers(
    files: Sequence[Columns], questions: Questions, mapped: Mapping[str, str], remarks: Remarks
) -> AnswerTable:
    """Join the files' answers by question."""
    long = is_long_table(files, questions)
    keys = [_row_keys(file, questions, long, remarks) for file in files]
    if "response" not in mapped and (long or len(files) > 1):
        _skip_gold_answers(files, keys, remarks)
    listed_by_row = any(len(file.taken.get("responses", [])) == 1 for file in files)
    table = AnswerTable(
        ordered=not (long or listed_by_row), plain_ids=key(files[0].one("id")) != "questionid"
    )
    for file, own_name, row_keys in zip(files, system_names(files), keys, strict=True):
        file.explain(remarks)
        for row in rows_of(file):
            if long and file.one("model") and not row.text("model"):
                raise InputError(f"{row.where('model')}: missing. Name the system that answered.")
            for model, responses in answers_in(row, questions, remarks):
                system = model if model and (long or file.one("responses")) else own_name
                table.add(system, row_keys[row.number], responses)
    return table


def answers_in(
    row: FileRow, questions: Questions, remarks: Remarks
) -> Iterator[tuple[str | None, list[Response]]]:
    """Each model in a row with its response to each turn. A later turn holds the earlier ones."""
    if questions and (name := row.text("id") or "") not in questions:
        raise InputError(
            f"{row.where('id')}: the question file has no question {quoted(name)}. "
            "Give the question file that these answers were made for."
        )
    asked = questions[name] if questions else asked_in(row)
    shared = {
        "id": "unset",
        "question": asked.turns[0],
        "category": asked.category,
        "context": joined(asked.context, row.context()) if questions else asked.context,
        "metadata": asked.metadata | row.metadata(),
    }
    for model, said in _said(row, remarks):
        if said and len(said) != len(asked.turns):
            remarks.warn("Turns without a question or answer are left out.", row.where())
        responses: list[Response] = []
        for turn, (follow_up, reply) in enumerate(zip(asked.turns, said, strict=False), 1):
            row.warn_of(remarks, follow_up, reply)
            if responses:
                before = as_messages(responses[-1].response) + as_messages(follow_up, "user")
                reply = before + as_messages(reply)
            own = {
                "response": reply,
                "model": model,
                "reference": asked.references.get(turn),
                "turn": turn if len(asked.turns) > 1 else None,
            }
            responses.append(validated(Response, shared | own, row.where()))
            responses[-1].id = row.text("id") or ""
        yield model, responses


def system_names(files: Sequence[Columns]) -> list[str]:
    """The first kind of name that tells the files apart: the model's, the file's, the folder's."""
    paths = [Path(file.table.name) for file in files]
    stems = [Path(path.name.removesuffix(".gz")).stem for path in paths]
    models = []
    for file, stem in zip(files, stems, strict=True):
        named = {row.text("model") for row in rows_of(file)}
        models.append((named.pop() if len(named) == 1 else None) or stem)
    for names in (models, stems, [path.parent.name for path in paths], [*map(str, paths)]):
        if all(names) and len(set(names)) == len(names):
            return names
    raise InputError("One answer file was given twice. Give each once, or compare it with a copy.")


def _said(row: FileRow, remarks: Remarks) -> list[tuple[str | None, list[Content]]]:
    if row.columns.one("responses"):
        return [(name, [] if said is None else [said]) for name, said in responses_in(row).items()]
    if not row.columns.holds_logs:
        return [(row.text("model"), fastchat.turns_in(row, remarks))]
    log = as_messages(row.content("question"), "user")
    answered = log[-1]["role"] not in ("user", "system")
    return [(row.text("model"), [split_log(log)[1]] if answered else [])]


def _system_column(file: Columns) -> str:
    """A column `system` that holds names, which are short, and not system prompts."""
    named = [column for column in file.taken["context"] if key(column) == "system"]
    return next((c for c in named if all(len(str(x)) <= 60 for x in file.table.column(c))), "")


def _name(row: FileRow, questions: Questions) -> str:
    """What answers are joined by: the question's id, or its text however that is spaced."""
    if questions:
        return row.text("id") or ""
    asked = turn_texts(row.cell("question"))
    if row.columns.holds_logs:
        asked = user_texts(row.content("question"))
    elif not asked or not all(isinstance(turn, str) for turn in asked):
        asked = [row.content("question")]
    text = " ".join(unicodedata.normalize("NFC", " ".join(map(as_text, asked))).split())
    return text if len(text) < 80 else text[:60] + fingerprint(text)[:20]


def _row_keys(file: Columns, questions: Questions, long: bool, remarks: Remarks) -> RowKeys:
    if questions:
        rows = fastchat.rows_by_id(file, *["model"] * long)
        return {row.number: (name, 0) for name, row in rows}
    found = [
        (row.text("id") or "", row.number, _name(row, {}), long and row.text("model"))
        for row in rows_of(file)
    ]
    keys: RowKeys = {}
    repeats: Counter[object] = Counter()
    # By id, so that the copies of a repeated question meet their own partners.
    for own_id, number, name, model in sorted(found):
        keys[number] = name, repeats[name, model]
        if repeats[name, model] and not own_id and not file.one("responses"):
            text = "A question that is repeated is joined in file order."
            remarks.warn(text, file.table.where(number))
        repeats[name, model] += 1
    return keys


def _skip_gold_answers(files: Sequence[Columns], keys: Sequence[RowKeys], remarks: Remarks) -> None:
    """Of several columns named like a response, take the first in which the systems differ."""

    @cache
    def changes(column: str) -> int:
        cells = defaultdict(set)
        for file, row_keys in zip(files, keys, strict=True):
            for number, row in file.table.rows.items():
                cells[row_keys[number]].add(hash(as_text(row[column]).strip()))
        return sum(len(each) > 1 for each in cells.values())

    for file in files:
        if file.holds_logs or not (taken := file.one("response")):
            continue
        if len(named := [taken, *file.other_responses()]) > 1:
            # A gold answer may have been corrected here and there between two runs.
            taken = next(each for each in named if changes(each) * 10 >= max(map(changes, named)))
            file.taken["response"] = [taken]
            remarks.note(
                f"{file.table.name}: the response is {quoted(taken)}, not "
                f"{listed(each for each in named if each != taken)}. --map response=COLUMN "
                "changes that, and --map reference=COLUMN names gold answers."
            )
        for column in file.free() if key(taken) != "response" else ():
            if not changes(taken) and changes(column) and _varied_words(file, column):
                cause = (
                    f"{quoted(taken)} is the same for every system, but {quoted(column)} differs"
                )
                raise file.unclear(cause, response=column)


def _varied_words(file: Columns, column: str) -> bool:
    """Unlike a column of times or ids, or one with the run's name."""
    return file.holds_words(column) and len({hash(str(x)) for x in file.table.column(column)}) > 1
