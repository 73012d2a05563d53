"""Keeps one of the rows that are the same, and gives each record an id of its own."""

from collections.abc import Iterator
from typing import Any, Generic, TypeVar

from langgraph_jury.errors import InputError, mapping
from langgraph_jury.files.columns import Remarks
from langgraph_jury.files.disk import DiskDict
from langgraph_jury.files.labels import FLIPPED, LABEL_MODEL, as_label, votes_of
from langgraph_jury.records import Pair, fingerprint
from langgraph_jury.records.cases import Case, Conversation, Coverage, context_texts
from langgraph_jury.text import quoted

Record = TypeVar("Record")


class Pool(Generic[Record]):
    """Pairs, responses or questions, in the order of their first rows. An empty id gets a hash."""

    def __init__(self, remarks: Remarks) -> None:
        self.coverage = Coverage()
        self.names: dict[str, str] = {}
        """Fields to set on every record, on which no id depends."""
        self._remarks = remarks
        self._kept: DiskDict[str, tuple[Any, str, str, int]] = DiskDict()
        self._shared_ids: set[str] = set()

    def add(self, record: Any, file: str, number: int) -> None:
        content, where = content_hash(record), f"{file}, row {number}"
        name = record.id or content
        if type(record) in (Case, Conversation) and not record.id and name in self._kept:
            first = self._kept[name][0]
            if first.metadata != record.metadata:  # A system may be given those columns.
                name = fingerprint([content, record.metadata])[:16]
        _, first_content, first_file, first_number = self._kept.get(name, (None, content, "", 0))
        if first_content != content:
            if first_file == file:
                raise InputError(
                    f"{where}: the id {quoted(name)} is also that of row {first_number}, which "
                    "holds other texts. Give each row its own id, or have ids made from the "
                    f"content with {mapping(id='')}"
                )
            self._remarks.warn("An id that two files give to different rows gets a hash.", where)
            self._shared_ids.add(name)
            name = f"{name}-{content[:8]}"
        if name not in self._kept:
            self._kept[name] = record, content, file, number
        elif isinstance(record, Pair) and record.label:
            _add_votes((kept := self._kept[name])[0], record)
            self._kept[name] = kept
            self._remarks.note("The votes on a pair that is repeated are pooled.", where)
        else:
            text = "A row that is repeated counts once; to count each copy, give it its own id."
            self._remarks.warn(text, where)

    def __len__(self) -> int:
        return len(self._kept)

    def __iter__(self) -> Iterator[Record]:
        for name, (record, content, _, _) in self._kept.items():
            record.id = f"{name}-{content[:8]}" if name in self._shared_ids else name
            yield record.model_copy(update=self.names) if self.names else record


def content_hash(record: Any) -> str:
    """A pair's is the same in either order, so that no id depends on which row comes first."""
    if not isinstance(record, Pair):
        fields = {"context": None} | record.model_dump(exclude={"id", "metadata", "task"})
        if type(record) is Case:
            del fields["turn"]
        return fingerprint(fields)[:16]
    shared = [record.question, record.reference, record.category, record.turn]
    context = [context_texts(record.context)] if record.context else []
    return fingerprint([shared + context + record.case_criteria, sorted(_sides(record))])[:16]


def long_id(question_id: str, turn: int | None, *models: str | None) -> str:
    """An id for one of a question's many pairs or responses: 82-t1-alpaca-vs-gpt."""
    parts = [question_id, f"t{turn}" if turn else "", "-vs-".join(sorted(filter(None, models)))]
    return "-".join(filter(None, parts))


def _add_votes(pair: Pair, repeat: Pair) -> None:
    votes = votes_of(repeat.label)
    if _sides(repeat) != _sides(pair):
        votes = [FLIPPED[vote] for vote in votes]
    pair.label = as_label(votes_of(pair.label) + votes)
    if LABEL_MODEL in repeat.metadata:
        pair.metadata[LABEL_MODEL] = repeat.metadata[LABEL_MODEL]


def _sides(pair: Pair) -> list[str]:
    sides = [pair.model_a, pair.response_a], [pair.model_b, pair.response_b]
    return [fingerprint(side) for side in sides]
