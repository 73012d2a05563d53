"""Reads files that each hold one system's answers into a table by system and question."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import combinations
from pathlib import Path

from langgraph_jury.errors import InputError
from langgraph_jury.files import fastchat
from langgraph_jury.files.answer_table import Answer, AnswerTable, QuestionKey
from langgraph_jury.files.cells import Content, joined, question_name, rows_of
from langgraph_jury.files.columns import Columns
from langgraph_jury.files.remarks import Notices, counted, quoted, some
from langgraph_jury.files.response_column import take_responses_that_differ
from langgraph_jury.files.shapes import key
from langgraph_jury.records.messages import as_messages


def read_answer_table(
    files: Sequence[Columns], asked: Mapping[str, str], encoding: str, notices: Notices
) -> AnswerTable:
    """The answers in these files, among which may be files of questions and of references."""
    own = [
        f for f in files if not fastchat.is_question_file(f) and not fastchat.is_reference_file(f)
    ]
    unread = [columns for columns in own if not columns.one("response")]
    if unread or len(own) < 2:
        raise _no_pairs((unread or own or files)[0], alone=len(own) < 2)
    questions = fastchat.read_question_files(files, asked, encoding, notices)
    if "response" not in asked:
        take_responses_that_differ(own, notices)
    sources = dict(zip(_system_names(own), own, strict=True))
    table = AnswerTable()
    for name, columns in sources.items():
        notices.notes += columns.notes()
        _add_answers(table, name, columns, questions, notices)
    paths = {name: columns.table.name for name, columns in sources.items()}
    _report_gaps(table, paths, len(questions), notices)
    if asked.get("label") != "":
        for a, b in combinations(paths, 2):
            labels = fastchat.review_labels(paths[a], paths[b], [*questions], encoding, notices)
            table.labels[a, b] = labels
    return table


def _no_pairs(columns: Columns, *, alone: bool) -> InputError:
    """The error for a file without responses. Its example --map takes the longest columns."""
    table = columns.table
    cause = "no two columns look like the responses"
    if alone and columns.one("response"):
        cause += ", and no second file of answers was given"
    keys = {key(column) for column in table.columns}
    if not columns.one("question") and ({"modela", "winner"} <= keys or "annotator1" in keys):
        cause = "holds votes without the texts that were voted on"
    needed = ["question", "response_a", "response_b"][bool(columns.one("question")) :]
    free = [*columns.free(), *columns.taken.get("response", [])]
    free.sort(key=lambda column: -sum(len(str(cell)) for cell in table.column(column)))
    guesses = sorted(free[: len(needed)], key=table.columns.index) + ["COLUMN"] * len(needed)
    return columns.unclear(cause, **dict(zip(needed, guesses, strict=False)))


def _system_names(files: Sequence[Columns]) -> list[str]:
    """The first kind of name that tells the files apart: the model's, the file's, the folder's."""
    paths = [Path(columns.table.name) for columns in files]
    stems = [Path(path.name.removesuffix(".gz")).stem for path in paths]
    models = []
    for columns, stem in zip(files, stems, strict=True):
        named = {row.text("model") for row in rows_of(columns)}
        models.append((named.pop() if len(named) == 1 else None) or stem)
    for names in (models, stems, [path.parent.name for path in paths], [*map(str, paths)]):
        if all(names) and len(set(names)) == len(names):
            return names
    raise InputError("One answer file was given twice. Give each once, or compare it with a copy.")


def _add_answers(
    table: AnswerTable,
    system: str,
    columns: Columns,
    questions: Mapping[str, fastchat.Asked],
    notices: Notices,
) -> None:
    """Add a file's answers in its own order. A row names its question by id or by text."""
    rows = fastchat.rows_by_id(columns).values() if questions else rows_of(columns)
    answers = {}
    repeats: Counter[str] = Counter()
    # By id, so that the copies of a repeated question meet their own partners.
    for row in sorted(rows, key=lambda row: row.text("id") or ""):
        name = str(row.text("id")) if questions else question_name(row)
        if questions and name not in questions:
            raise InputError(
                f"{row.where('id')}: the question file has no question {quoted(name)}. "
                "Give the question file that these answers were made for."
            )
        if repeats[name] and not row.text("id"):
            notices.warn_at(row.where(), "A question that is repeated is joined in file order.")
        asked = questions.get(name) or fastchat.asked_in(row)
        said = fastchat.answers_in(row, notices)
        table.questions[QuestionKey(name, repeats[name], 1)] = None
        if said and len(said) != len(asked.turns):
            notices.warn_at(row.where(), "Turns without a question or answer are left out.")
        response: Content = said[0] if said else ""
        for turn, (follow_up, reply) in enumerate(zip(asked.turns, said, strict=False), 1):
            if turn > 1:
                response = (
                    as_messages(response) + as_messages(follow_up, "user") + as_messages(reply)
                )
            answers[QuestionKey(name, repeats[name], turn)] = Answer(
                row,
                asked.turns[0],
                response,
                asked.references.get(turn),
                asked.row.text("category"),
                turn if len(asked.turns) > 1 else None,
                joined(asked.context, row.context()),
                asked.row.metadata() | row.metadata(),
            )
        repeats[name] += 1
    table.answers[system] = dict(sorted(answers.items(), key=lambda item: item[1].row.number))
    table.questions |= dict.fromkeys(answers)


def _report_gaps(
    table: AnswerTable, paths: Mapping[str, str], asked: int, notices: Notices
) -> None:
    files = [f"{path} ({name})" for name, path in paths.items()]
    if len(files) == 2:
        notices.notes.append(f"A is {files[0]}, and B is {files[1]}.")
    held = Counter(question for answers in table.answers.values() for question in answers)
    if max(held.values(), default=0) < 2:
        raise InputError(
            f"{', '.join(paths.values())}: no question is in two of these files with an answer. "
            "Give answers to the same questions, or name their column with --map question=COLUMN"
        )
    total = counted(len(table.questions), "question")
    for name, answers in table.answers.items():
        if gaps := [
            quoted(question.name) for question in table.questions if question not in answers
        ]:
            notices.warn(f"{paths[name]}: no answer to {len(gaps):,} of {total}: {some(gaps)}.")
    if (unused := asked - len({question.name for question in table.questions})) > 0:
        notices.notes.append(f"No file answers {unused:,} of {counted(asked, 'question')}.")
    for question in held:
        given = [own[question] for own in table.answers.values() if question in own]
        if any(answer.instructions != given[0].instructions for answer in given):
            message = "The judge is not shown a system prompt or tools that only one side had."
            notices.warn_at(given[0].row.where(), message)
