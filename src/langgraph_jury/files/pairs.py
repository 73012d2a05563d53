"""Reads files of pairs or of answers into pairs."""

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from langgraph_jury.errors import InputError
from langgraph_jury.files.answers import read_answer_table
from langgraph_jury.files.cells import as_text
from langgraph_jury.files.columns import check_map, choose_columns
from langgraph_jury.files.pair_rows import read_pair_rows
from langgraph_jury.files.pooling import pool
from langgraph_jury.files.remarks import Notices, counted, some
from langgraph_jury.files.tables import FilePath, read_table
from langgraph_jury.files.text_checks import check_texts
from langgraph_jury.records import Pair
from langgraph_jury.records.coverage import Coverage, CoveredList


@dataclass(frozen=True)
class LoadedPairs:
    """Pairs, with notes on how the files were understood and warnings on what may be wrong."""

    pairs: CoveredList[Pair]
    notes: list[str]
    warnings: list[str]


def read_pairs(
    *paths: FilePath | Sequence[FilePath],
    columns: Mapping[str, str] | None = None,
    encoding: str = "utf-8",
) -> list[Pair]:
    """Read files of pairs, or two or more files of answers, as `langgraph-jury judge` does.

    Args:
        paths: Files, or one list of them. "-" is standard input.
        columns: The column for a field, where its name does not tell: `{"response_a": "v1"}`.
        encoding: Of the text files.

    Raises:
        InputError: Naming the file, row and field at fault.
    """
    files = [
        path
        for given in paths
        for path in ([given] if isinstance(given, str | os.PathLike) else given)
    ]
    loaded = load_pairs(files, columns=columns, encoding=encoding)
    for warning in loaded.warnings:
        warnings.warn(warning, stacklevel=2)
    return loaded.pairs


def load_pairs(
    paths: Sequence[FilePath],
    *,
    columns: Mapping[str, str] | None = None,
    encoding: str = "utf-8",
    strict_labels: bool = False,
) -> LoadedPairs:
    """`read_pairs` for a command. With `strict_labels`, a label that cannot be read is an error."""
    if not paths:
        raise InputError("No file was given. Name a file of pairs, or two files of answers.")
    asked, notices = columns or {}, Notices()
    tables = [read_table(file, encoding=encoding) for path in paths for file in _files(path)]
    for table in tables:
        if not table.rows:
            raise InputError(f"{table.name}: holds no rows. Give a file with one row or more.")
        notices.warn(*table.warnings)
    check_map(tables, asked)
    files = [choose_columns(table, asked) for table in tables]
    found = [row for file in files if file.holds_pairs for row in read_pair_rows(file, notices)]
    texts = [(row, p.question, [p.response_a, p.response_b]) for row, p in found]
    coverage = Coverage(questions=len({" ".join(as_text(p.question).split()) for _, p in found}))
    if answer_files := [file for file in files if not file.holds_pairs]:
        answers = read_answer_table(answer_files, asked, encoding, notices)
        found += [
            (answers.answers[a][q].row, answers.pair(q, a, b)) for q, a, b in answers.matches()
        ]
        in_pair_files, coverage = coverage.questions or 0, answers.coverage()
        coverage.questions = len(answers.questions) + in_pair_files
        texts += [
            (x.row, x.question, [x.response])
            for own in answers.answers.values()
            for x in own.values()
        ]
    check_texts(texts, notices)
    if unread := notices.unread_labels:
        message = (
            f"Could not read {counted(len(unread), 'label')}: {some(unread)}. Write a, b or tie, "
            "or name another column with --map label=COLUMN"
        )
        if strict_labels:
            raise InputError(message)
        notices.warn(message)
    pairs = CoveredList(pool(found, notices), coverage)
    return LoadedPairs(pairs, notices.notes, notices.warnings())


def _files(path: FilePath) -> Sequence[FilePath]:
    """A file, or the files that a folder of a known layout stands for."""
    folder = Path(path).expanduser()
    if os.fspath(path) == "-" or not os.path.isdir(folder):  # noqa: PTH112 (it never raises)
        return [path]
    for pattern in ("answer/*.jsonl", "model_answer/*.jsonl", "model_outputs.json"):
        if files := sorted(folder.glob(pattern)):
            return files
    raise InputError(
        f"{path}: a folder, and not laid out as FairEval's, FastChat's or AlpacaEval's. "
        "Name the files in it."
    )
