"""Pairs kept on disk, so that a long run's memory does not grow with its input."""

import json
import tempfile
from array import array
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, Protocol

from langgraph_jury.errors import SetupError
from langgraph_jury.records import Pair
from langgraph_jury.records.coverage import coverage_of


class Pairs(Protocol):
    """A list of pairs, or a `Spool`. Their ids are unique."""

    def __len__(self) -> int: ...

    def __getitem__(self, index: int, /) -> Pair: ...

    def __iter__(self) -> Iterator[Pair]: ...


class Spool:
    """A list of pairs in a temporary file with no name, which even `kill -9` does not leave."""

    def __init__(self, pairs: Iterable[Pair], record: type[Any] = Pair) -> None:
        self.coverage, self._record = coverage_of(pairs), record
        self._offsets = array("q")
        try:
            self._file = tempfile.TemporaryFile()  # noqa: SIM115 (closed by `close`)
            for pair in pairs:
                self._offsets.append(self._file.tell())
                self._file.write(json.dumps(pair.model_dump()).encode() + b"\n")
            self._file.flush()
        except OSError as error:
            raise SetupError(
                f"Cannot copy the pairs to a temporary file: {error.strerror}. "
                "Make room, or name another folder in TMPDIR."
            ) from None

    def __len__(self) -> int:
        return len(self._offsets)

    def __getitem__(self, index: int, /) -> Pair:
        self._file.seek(self._offsets[index])
        pair: Pair = self._record.model_construct(**json.loads(self._file.readline()))
        return pair

    def __iter__(self) -> Iterator[Pair]:
        return (self[index] for index in range(len(self)))

    def close(self) -> None:
        with suppress(OSError):
            self._file.close()
