"""A run's file of verdicts. Each is appended as it comes, and the file is tidied at either end."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from langgraph_jury.records import Row, fingerprint
from langgraph_jury.records.kinds import Kind
from langgraph_jury.store.atomic import write_whole
from langgraph_jury.store.header import checked_row
from langgraph_jury.store.spool import Pairs


class _Line(NamedTuple):
    offset: int
    texts: str
    ok: bool


class Ledger:
    """Knows where each pair's verdict is in the file. Making one writes nothing."""

    def __init__(self, folder: Path, pairs: Pairs, kind: Kind) -> None:
        self._path, self._pairs, self._kind = folder / kind.file, pairs, kind
        self.forget()
        self.holds_results = holds_results(folder, kind)
        self.damaged = 0
        self.outdated = self._match(self._scan())
        """How many verdicts are on pairs that have since been edited or removed."""

    def forget(self) -> None:
        self._offsets: list[int | None] = [None] * len(self._pairs)
        self.ok = bytearray(len(self._pairs))

    def indices(self) -> Iterator[int]:
        """Those of the pairs that have a verdict."""
        return (index for index, offset in enumerate(self._offsets) if offset is not None)

    def row(self, index: int) -> Row | None:
        """The pair's fields as they are now, beside its verdict."""
        if (offset := self._offsets[index]) is None:
            return None
        with self._path.open("rb") as file:
            file.seek(offset)
            result = self._kind.result.model_validate(json.loads(file.readline()))
        return self._pairs[index].model_dump() | result.model_dump()

    def append(self, index: int, row: Row) -> None:
        with self._path.open("ab") as file:
            offset = file.tell()
            file.write(_line(row))
        self._offsets[index], self.ok[index] = offset, row["status"] == "ok"

    def rewrite(self) -> None:
        """Leave one whole line for each pair that has a verdict, in the order of the input."""
        offsets: list[int | None] = []

        def lines() -> Iterator[bytes]:
            end = 0
            for index in range(len(self._pairs)):
                row = self.row(index)
                offsets.append(end if row else None)
                if row:
                    end += len(line := _line(row))
                    yield line

        write_whole(self._path, lines())
        self._offsets = offsets

    def _scan(self) -> dict[str, _Line]:
        latest, offset = {}, 0
        for line, row in _read(self._path, self._kind):
            if row:
                texts = fingerprint(self._kind.item.model_construct(**row).texts())
                latest[row["id"]] = _Line(offset, texts, row["status"] == "ok")
            elif line.strip() and line.endswith(b"\n"):  # A stop may cut the last line short.
                self.damaged += 1
            offset += len(line)
        return latest

    def _match(self, lines: dict[str, _Line]) -> int:
        """By id and texts; then by texts alone, since an edited label or name can change an id."""
        unmatched = []
        for index, pair in enumerate(self._pairs if lines else ()):
            texts = fingerprint(pair.texts())
            if pair.id in lines and lines[pair.id].texts == texts:
                self._offsets[index], _, self.ok[index] = lines.pop(pair.id)
            else:
                unmatched.append((index, texts))
        spare: dict[str, list[_Line]] = {}
        for line in lines.values():
            spare.setdefault(line.texts, []).append(line)
        for index, texts in unmatched:
            if spare.get(texts):
                self._offsets[index], _, self.ok[index] = spare[texts].pop()
        return sum(map(len, spare.values()))


def holds_results(folder: Path, kind: Kind) -> bool:
    """Whether a judge has decided any row in the folder. Identical responses need no judge."""
    rows = (row for _, row in _read(folder / kind.file, kind) if row)
    return any(row["status"] != "failed" and row["reviews"] for row in rows)


def _read(path: Path, kind: Kind) -> Iterator[tuple[bytes, Row | None]]:
    """Each line with its row, or with None if it is damaged."""
    if not path.exists():
        return
    with path.open("rb") as lines:
        for line in lines:
            try:
                yield line, checked_row(json.loads(line), "not a judged row", kind)
            except ValueError:
                yield line, None


def _line(row: Row) -> bytes:
    return json.dumps(row).encode() + b"\n"
