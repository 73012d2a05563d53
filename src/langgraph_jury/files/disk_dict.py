"""A dict that keeps its values on disk, so that a large file is read in little memory."""

import os
import pickle
import tempfile
import weakref
from collections.abc import Iterator, Mapping
from typing import TypeVar

from langgraph_jury.errors import SetupError

K = TypeVar("K")
V = TypeVar("V")


class DiskDict(Mapping[K, V]):
    """Past the first megabyte, values go to a temporary file with no name. Reading gives a copy."""

    def __init__(self) -> None:
        self._offsets: dict[K, int] = {}
        self._file = tempfile.SpooledTemporaryFile(2**20)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def __setitem__(self, key: K, value: V) -> None:
        try:
            self._offsets[key] = self._file.seek(0, os.SEEK_END)
            self._file.write(pickle.dumps(value))
            self._file.flush()
        except OSError as error:
            raise SetupError(
                f"Cannot copy the input to a temporary file: {error.strerror}. "
                "Make room, or name another folder in TMPDIR."
            ) from None

    def __getitem__(self, key: K) -> V:
        self._file.seek(self._offsets[key])
        value: V = pickle.load(self._file)
        return value

    def __contains__(self, key: object) -> bool:
        return key in self._offsets

    def __iter__(self) -> Iterator[K]:
        return iter(self._offsets)

    def __len__(self) -> int:
        return len(self._offsets)
