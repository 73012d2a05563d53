"""Decides which column of a table holds which field."""

import re
import shlex
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from langgraph_jury.errors import InputError, require_choice
from langgraph_jury.files.remarks import quoted, some
from langgraph_jury.files.table import Table
from langgraph_jury.records import Pair

# `response` and `model` are the fields of a file that holds one system's answers.
FIELDS = (*Pair.model_fields, "response", "model")

# Words that tell A from B, as in old_answer and new_answer.
SIDES = (
    ("a", "b"),
    ("1", "2"),
    ("old", "new"),
    ("baseline", "candidate"),
    ("before", "after"),
    ("control", "treatment"),
    ("first", "second"),
    ("left", "right"),
    ("chosen", "rejected"),
)
RESPONSE_WORDS = ("response", "answer", "output", "completion", "reply", "generation")
_SIDED_WORDS = {*RESPONSE_WORDS, "conversation", "assistant", "text", "v"}
_MODEL_WORDS = {"model", "name", "id"}
_QUESTIONS = ("question", "prompt", "instruction", "query", "input")

# In order of preference.
_NAMES = {
    "id": ("id", "pairid", "idx", "uid", "questionid", "promptid"),
    "question": ("conversations", "conversation", "messages", "turns", "questiontext"),
    "reference": ("reference", "referenceanswer", "groundtruth", "expected", "expectedoutput"),
    "category": ("category", "dataset", "subset"),
    "turn": ("turn",),
    "label": ("label", "labels", "humanlabel", "human", "preference", "preferred", "winner"),
    "response": (*RESPONSE_WORDS, "choices", "modeloutput", "modelanswer", "text"),
    "model": ("model", "modelid", "modelname", "generator"),
}


@dataclass
class Columns:
    """The columns that were taken for each field. Several for one field are joined."""

    table: Table
    taken: dict[str, list[str]] = field(default_factory=dict)
    crossed: bool = False
    """Whether --map made the file's second response A, so that its label "1" now means B."""

    def one(self, name: str) -> str | None:
        return next(iter(self.taken.get(name, [])), None)

    @property
    def holds_pairs(self) -> bool:
        return bool(self.one("response_a") and self.one("response_b"))

    @property
    def holds_preferences(self) -> bool:
        return "chosen" in words(self.one("response_b" if self.crossed else "response_a") or "")

    @cached_property
    def has_float_ids(self) -> bool:
        """Whether every id is written as 12.0, as pandas does to a column that has had a gap."""
        ids = (row[column] for row in self.table.rows.values() for column in self.taken["id"])
        return all(str(each).endswith(".0") for each in ids if each)

    def note(self) -> str:
        took = [
            f"{name} from {' + '.join(map(quoted, self.taken[name]))}"
            for name in sorted(self.taken, key=FIELDS.index)
            if self.taken[name]
        ]
        unused = some([quoted(column) for column in self.free()], 8, ", ")
        return f"{self.table.name}: took {', '.join(took)}." + (
            f" Not used: {unused}." if unused else ""
        )

    def free(self) -> list[str]:
        used = {column for columns in self.taken.values() for column in columns}
        rows = self.table.rows.values()
        return [
            column
            for column in self.table.columns
            if column not in used and (key(column) or any(row[column] for row in rows))
        ]

    def unclear(self, cause: str, **examples: str) -> InputError:
        flags = [f"--map {shlex.quote(f'{name}={column}')}" for name, column in examples.items()]
        return InputError(
            f"{self.table.name}: {cause}. Its columns are {listed(self.table.columns)}. "
            f"Say which is which, as in: {' '.join(flags)}"
        )


def words(name: str) -> list[str]:
    """The words of a name in any style: `Response A`, `responseA`, `output_1`."""
    name = re.sub(r"\(column \d+\)$", "", unicodedata.normalize("NFKC", name))
    return re.findall(r"\d+|[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def key(name: str) -> str:
    return "".join(words(name))


def listed(columns: Iterable[str]) -> str:
    return some([quoted(column) for column in columns], 40, ", ")


def check_map(tables: Sequence[Table], asked: Mapping[str, str]) -> None:
    """Each --map must name a field, and a column that at least one file has."""
    for name, column in asked.items():
        require_choice("--map field", name, FIELDS)
        if all(_mapped(table, column) is None for table in tables):
            cause = f"--map {name}={column} names no column"
            raise Columns(tables[0]).unclear(cause, **{name: "COLUMN"})
        if name not in ("question", "label") and any(
            len(_mapped(table, column) or []) > 1 for table in tables
        ):
            raise InputError(f"--map {name}={column}: give one column for {name}.")


def choose_columns(table: Table, asked: Mapping[str, str]) -> Columns:
    """Take what --map asks for, and the rest by the columns' names."""
    columns = Columns(table)
    for name, column in asked.items():
        if (found := _mapped(table, column)) is not None:
            columns.taken[name] = found
    if not columns.one("response"):
        _take_responses(columns)
    _take_question(columns)
    if columns.holds_pairs:
        _take_models(columns)
        _take_annotators(columns)
    own = ("turn", "label") if columns.holds_pairs else ("response", "model")
    # In a file of verdicts, `winner` is the judge's word and not a person's.
    judged = "status" in table.columns and {"reviews", "margin"} & set(table.columns)
    for name in ("id", "question", "reference", "category", *own):
        if name not in columns.taken and not (name == "label" and columns.holds_preferences):
            names = [each for each in _NAMES[name] if not (judged and each == "winner")]
            _take(columns, name, names)
    return columns


def _mapped(table: Table, asked: str) -> list[str] | None:
    """The columns of a --map: none for an empty one, and None where the table lacks them."""
    if not asked:
        return []
    if asked in table.columns:
        return [asked]
    by_name = {column.casefold(): column for column in reversed(table.columns)}
    for parts in ([asked], asked.split("+")):
        if all(part.strip().casefold() in by_name for part in parts):
            return [by_name[part.strip().casefold()] for part in parts]
    return None


def _take(columns: Columns, name: str, names: Iterable[str]) -> None:
    free = columns.free()
    for wanted in names:
        found = [column for column in free if key(column) == wanted]
        if len(found) > 1:
            raise columns.unclear(f"{listed(found)} could each be the {name}", **{name: found[0]})
        if found:
            columns.taken[name] = found
            return


def _twins(names: Sequence[str]) -> list[tuple[str, str, set[str]]]:
    """Columns whose names differ only in the side, with the words that they share."""
    named = [(column, words(column)) for column in names]
    return [
        (column, other, set(parts) - {first})
        for column, parts in named
        for first, second in SIDES
        if first in parts
        for other, other_parts in named
        if other_parts == [second if part == first else part for part in parts]
    ]


def _names_models(shared: set[str]) -> bool:
    return "model" in shared and shared <= _MODEL_WORDS


def _take_responses(columns: Columns) -> None:
    twins = [
        (a, b)
        for a, b, shared in _twins(columns.table.columns)
        if shared <= _SIDED_WORDS | {"model", "s"} and not _names_models(shared)
    ]
    a, b = columns.one("response_a"), columns.one("response_b")
    if a or b:
        partners = dict(twins) | {second: first for first, second in twins}
        a, b = a or partners.get(b or ""), b or partners.get(a or "")
        if not a or not b or a == b:
            raise columns.unclear(
                "two different columns are needed for the responses",
                response_a=a or "COLUMN",
                response_b=b if b and b != a else "COLUMN",
            )
        columns.crossed = (b, a) in twins
    else:
        own = [twin for twin in twins if key(twin[0]) == "responsea"]
        if not (twins := own or [twin for twin in twins if set(twin) <= set(columns.free())]):
            return
        a, b = twins[0]
        third = [{"2": "3", "b": "c"}.get(word, word) for word in words(b)]
        if len(twins) > 1 or any(words(each) == third != words(b) for each in columns.free()):
            raise columns.unclear(
                "more than two columns look like responses", response_a=a, response_b=b
            )
    columns.taken |= {"response_a": [a], "response_b": [b]}


def _take_question(columns: Columns) -> None:
    if "question" in columns.taken:
        return
    found = [column for column in columns.free() if key(column) in _QUESTIONS]
    found.sort(key=lambda column: _QUESTIONS.index(key(column)))
    keys = [key(column) for column in found]
    if keys.count("question") == 1 and key(columns.one("response_a") or "") == "responsea":
        found = found[:1]
    elif len(found) > 1 and keys != ["instruction", "input"]:
        raise columns.unclear(f"{listed(found)} could each be the question", question=found[0])
    if found:
        columns.taken["question"] = found


def _take_models(columns: Columns) -> None:
    for a, b, shared in _twins(columns.free()):
        if _names_models(shared):
            columns.taken.setdefault("model_a", [b if columns.crossed else a])
            columns.taken.setdefault("model_b", [a if columns.crossed else b])
    for name, other in (("model_a", "model_b"), ("model_b", "model_a")):
        if name not in columns.taken:
            _take(columns, name, [key(other if columns.crossed else name)])
    # PandaLM's one column for both names.
    if "cmp_key" in columns.free() and not {"model_a", "model_b"} & set(columns.taken):
        columns.taken |= {"model_a": ["cmp_key"], "model_b": ["cmp_key"]}


def _take_annotators(columns: Columns) -> None:
    free = columns.free()
    annotators = [column for column in free if re.fullmatch(r"annotator\d+", key(column))]
    if annotators and not any(key(column) == "label" for column in free):
        columns.taken.setdefault("label", annotators)
