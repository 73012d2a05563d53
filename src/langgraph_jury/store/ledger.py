"""`verdicts.jsonl` during a run: appended to, and rewritten with one line a pair at either end."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from langgraph_jury.records import PairTexts, Row, Verdict, fingerprint
from langgraph_jury.store.atomic import write_whole
from langgraph_jury.store.header import checked_row
from langgraph_jury.store.spool import Pairs


class _Line(NamedTuple):
    place: int
    texts: str
    ok: bool


class Ledger:
    """Where each pair's verdict lies in the file. Making one only reads."""

    def __init__(self, path: Path, pairs: Pairs) -> None:
        self._path, self._pairs = path, pairs
        self.places: list[int | None] = [None] * len(pairs)
        self.ok = bytearray(len(pairs))
        self.holds_results = False
        """Whether a model has decided any pair in the file, be it still in the input or not."""
        self.damaged = 0
        self.outdated = self._match(self._scan()) if path.exists() else 0
        """How many verdicts are on pairs that have since been edited or removed."""

    def row(self, index: int) -> Row | None:
        """The pair's fields as they are now, beside its verdict."""
        if (place := self.places[index]) is None:
            return None
        with self._path.open("rb") as file:
            file.seek(place)
            stored = json.loads(file.readline())
        verdict = {name: stored[name] for name in Verdict.model_fields if name in stored}
        return self._pairs[index].model_dump() | Verdict(**verdict).model_dump()

    def append(self, index: int, row: Row) -> None:
        with self._path.open("ab") as file:
            place = file.tell()
            file.write(_line(row))
        self.places[index], self.ok[index] = place, row["status"] == "ok"

    def rewrite(self) -> None:
        """Leave one whole line for each pair that has a verdict, in the order of the input."""
        places: list[int | None] = []

        def lines() -> Iterator[bytes]:
            end = 0
            for index in range(len(self._pairs)):
                row = self.row(index)
                places.append(end if row else None)
                if row:
                    end += len(line := _line(row))
                    yield line

        write_whole(self._path, lines())
        self.places = places

    def _scan(self) -> dict[str, _Line]:
        latest, place = {}, 0
        with self._path.open("rb") as lines:
            for line in lines:
                try:
                    row = checked_row(json.loads(line), "not a judged pair")
                except ValueError:
                    # A last line with no end is only what a stop leaves behind.
                    self.damaged += bool(line.strip()) and line.endswith(b"\n")
                else:
                    texts = fingerprint({n: row[n] for n in PairTexts.model_fields if n in row})
                    latest[row["id"]] = _Line(place, texts, row["status"] == "ok")
                    self.holds_results |= bool(row["winner"] and row["reviews"])
                place += len(line)
        return latest

    def _match(self, lines: dict[str, _Line]) -> int:
        """By id and texts; then by texts alone, since an edited label or name can change an id."""
        unmatched = []
        for index, pair in enumerate(self._pairs):
            texts = fingerprint(pair.texts())
            if pair.id in lines and lines[pair.id].texts == texts:
                self.places[index], _, self.ok[index] = lines.pop(pair.id)
            else:
                unmatched.append((index, texts))
        spare: dict[str, list[_Line]] = {}
        for line in lines.values():
            spare.setdefault(line.texts, []).append(line)
        for index, texts in unmatched:
            if spare.get(texts):
                self.places[index], _, self.ok[index] = spare[texts].pop()
        return sum(map(len, spare.values()))


def _line(row: Row) -> bytes:
    return json.dumps(row).encode() + b"\n"
