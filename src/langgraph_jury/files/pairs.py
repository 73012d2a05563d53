"""Reads files of pairs or of answers into pairs."""

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

from langgraph_jury.errors import InputError
from langgraph_jury.files import fastchat
from langgraph_jury.files.answer_table import AnswerTable
from langgraph_jury.files.answers import read_answers
from langgraph_jury.files.cells import as_text
from langgraph_jury.files.columns import Columns, choose_all
from langgraph_jury.files.many_responses import take_a_column_for_each_system
from langgraph_jury.files.pair_rows import read_pair_rows
from langgraph_jury.files.pooling import Pool
from langgraph_jury.files.remarks import Remarks, counted, some
from langgraph_jury.files.shapes import key
from langgraph_jury.files.tables import FilePath, read_table
from langgraph_jury.records import Pair
from langgraph_jury.records.coverage import Coverage, CoveredList


@dataclass(frozen=True)
class PairSource:
    """Checked input whose pairs are made one at a time, as it is iterated."""

    pairs: Iterable[Pair]
    coverage: Coverage
    notes: list[str]
    warnings: list[str]

    @property
    def answers(self) -> AnswerTable | None:
        """The answers by system and question, unless a file holds ready pairs."""
        return self.pairs if isinstance(self.pairs, AnswerTable) else None

    def __iter__(self) -> Iterator[Pair]:
        return iter(self.pairs)


class LoadedPairs(NamedTuple):
    pairs: CoveredList[Pair]
    notes: list[str]
    warnings: list[str]


def read_pairs(
    *paths: FilePath | Sequence[FilePath],
    columns: Mapping[str, str] | None = None,
    encoding: str = "utf-8",
) -> list[Pair]:
    """Read files of pairs, or of several systems' answers, as `langgraph-jury judge` does.

    Args:
        paths: Files, or one list of them. "-" is standard input.
        columns: The column for a field, where its name does not tell: `{"response_a": "v1"}`.
        encoding: Of the text files.

    Raises:
        InputError: Naming the file, row and field at fault.
    """
    lists = ([given] if isinstance(given, str | os.PathLike) else given for given in paths)
    loaded = load_pairs([path for each in lists for path in each], columns, encoding)
    for warning in loaded.warnings:
        warnings.warn(warning, stacklevel=2)
    return loaded.pairs


def load_pairs(
    paths: Sequence[FilePath],
    columns: Mapping[str, str] | None = None,
    encoding: str = "utf-8",
    strict_labels: bool = False,
) -> LoadedPairs:
    """`open_pairs`, with all the pairs in a list."""
    source = open_pairs(paths, columns, encoding, strict_labels)
    return LoadedPairs(CoveredList(source, source.coverage), source.notes, source.warnings)


def open_pairs(
    paths: Sequence[FilePath],
    columns: Mapping[str, str] | None = None,
    encoding: str = "utf-8",
    strict_labels: bool = False,
) -> PairSource:
    """Check every row. With `strict_labels`, a label that cannot be read is an error."""
    if not paths:
        raise InputError("No file was given. Name a file of pairs, or two files of answers.")
    mapped, remarks = columns or {}, Remarks()
    names = [name for path in paths for name in fastchat.files_in(path)]
    files = choose_all([read_table(name, encoding=encoding) for name in names], mapped, remarks)
    pool, questions = Pool[Pair](remarks), set()
    for file in files:
        for number, pair in read_pair_rows(file, remarks) if file.holds_pairs else ():
            pool.add(pair, file.table.name, number)
            questions.add(hash(" ".join(as_text(pair.question).split())))
    pairs: Iterable[Pair] = pool
    coverage = Coverage()
    if others := [file for file in files if not file.holds_pairs]:
        answers = _answers(others, mapped, encoding, remarks)
        coverage = answers.coverage(remarks)
        for number, pair in enumerate(answers if pool else (), 1):
            pool.add(pair, "the pairs made from answers", number)
        pairs = pool or answers
    elif not pool:
        raise InputError(f"{files[0].table.name}: no row has a question or response. Fill them in.")
    coverage.questions = (coverage.questions or 0) + len(questions)
    if unread := remarks.unread_labels:
        message = (
            f"Could not read {counted(len(unread), 'label')}: {some(unread)}. Write a, b or tie, "
            "or name another column with --map label=COLUMN"
        )
        if strict_labels:
            raise InputError(message)
        remarks.warn(message)
    return PairSource(pairs, coverage, remarks.notes, remarks.warnings)


def _answers(
    files: Sequence[Columns], mapped: Mapping[str, str], encoding: str, remarks: Remarks
) -> AnswerTable:
    if len(files) == 1:
        take_a_column_for_each_system(files[0], remarks)
    own = fastchat.answer_files(files)
    if not own or not all(file.holds_answers for file in own):
        raise _no_pairs(next(file for file in [*own, *files] if not own or not file.holds_answers))
    if len(own) == 1 and not any(map(own[0].one, ("question", "responses", "model"))):
        raise _no_pairs(own[0])
    questions = fastchat.questions_by_id(files, mapped, encoding, remarks)
    table = read_answers(own, questions, mapped, remarks)
    systems, paths = table.systems, [file.table.name for file in own]
    if len(systems) < 2:
        raise _no_pairs(own[0])
    if not any(table.shared(a, b) for a, b in combinations(systems, 2)):
        raise InputError(
            f"{', '.join(paths)}: no question is in two systems' answers. "
            "Give answers to the same questions, or name their column with --map question=COLUMN"
        )
    if table.ordered and len(systems) == len(paths):
        by_file = dict(zip(systems, paths, strict=True))
        systems = [f"{path} ({system})" for system, path in by_file.items()]
        for a, b in combinations(by_file, 2) if questions and mapped.get("label") != "" else ():
            ids = list(questions)
            table.labels[a, b] = fastchat.review_labels(
                by_file[a], by_file[b], ids, encoding, remarks
            )
    if len(systems) == 2:
        remarks.note(f"A is {systems[0]}, and B is {systems[1]}.")
    return table


def _no_pairs(file: Columns) -> InputError:
    """The error for a file without two responses. Its example takes the longest columns."""
    keys = {key(column) for column in file.table.columns}
    cause = "no two columns look like the responses"
    if not file.one("question") and ({"modela", "winner"} <= keys or "annotator1" in keys):
        cause = "holds votes without the texts that were voted on"
    elif file.holds_answers:
        cause += ", no second file of answers was given, and no column names several systems"
        cause += " (--map model=COLUMN names one)"
    needed = ["question", "response_a", "response_b"][bool(file.one("question")) :]
    file.taken.pop("response", None)
    return file.unclear(cause, **dict(zip(needed, file.longest(len(needed)), strict=True)))
