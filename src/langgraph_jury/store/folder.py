"""A run folder held for writing: one process, one set of settings."""

import errno
import json
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from langgraph_jury.errors import InputError, SetupError
from langgraph_jury.judges.recipes import Signature
from langgraph_jury.models.cache import FileCache
from langgraph_jury.records import Row, Usage
from langgraph_jury.store.atomic import write_whole
from langgraph_jury.store.header import (
    FORMAT_VERSION,
    RUN_FILE,
    VERDICTS_FILE,
    RunHeader,
    read_header,
)
from langgraph_jury.store.ledger import Ledger
from langgraph_jury.store.spool import Pairs

CACHE_FILE = "cache.sqlite"
LOCK_FILE = ".lock"

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class StoppedError(SetupError):
    """The run cannot go on for now, as on a full disk. What is done is kept."""


class Run:
    """The first `limit` of `pairs`, and what a folder already knows of them. Making one only reads.

    Verdicts on pairs beyond the limit stay in the folder.
    """

    def __init__(
        self, folder: Path, signature: Signature, pairs: Pairs, limit: int | None = None
    ) -> None:
        self.folder, self.pairs, self._signature = folder, pairs, signature
        self.size = len(pairs) if limit is None else min(limit, len(pairs))
        self.cache = FileCache(folder / CACHE_FILE)
        with _using(folder):
            _refuse_others_files(folder)
            header = read_header(folder) if (folder / RUN_FILE).exists() else None
            self.ledger = Ledger(folder / VERDICTS_FILE, pairs)
        if header and (changes := _changes(header, signature)):
            if self.ledger.holds_results:
                raise InputError(
                    f"{folder} holds a run with other settings: {'; '.join(changes)}. "
                    "Use the same settings to resume it, or give --out another folder."
                )
            # Where nothing was judged nothing can mix, so a mistyped model costs no folder.
            self.ledger.places = [None] * len(pairs)
        self.pending = [index for index in range(self.size) if not self.ledger.ok[index]]
        self.beyond_limit = sum(place is not None for place in self.ledger.places[self.size :])

    def row(self, index: int) -> Row:
        with _using(self.folder):
            row = self.ledger.row(index)
        assert row is not None
        return row

    def rows(self) -> Iterator[Row]:
        """Those of a finished run, in the order of the input, one at a time."""
        return map(self.row, range(self.size))

    def record(self, index: int, row: Row) -> None:
        """Keep a verdict. The usage of a row that was tried before is that of all its tries."""
        with _using(self.folder):
            if earlier := self.ledger.row(index):
                spent = Usage(**earlier["usage"]) + Usage(**row["usage"])
                row = row | {"usage": spent.model_dump()}
            self.ledger.append(index, row)

    def begin(self) -> None:
        with _using(self.folder):
            self._write_header(finished=False)
            self.ledger.rewrite()

    def finish(self) -> None:
        with _using(self.folder):
            self.ledger.rewrite()
            self._write_header(finished=True)

    def _write_header(self, *, finished: bool) -> None:
        header = RunHeader(
            format_version=FORMAT_VERSION,
            settings=self._signature.settings,
            prompts=self._signature.prompts,
            pairs=self.size + self.beyond_limit,
            finished=finished,
        )
        text = json.dumps(header.model_dump(), indent=2) + "\n"
        write_whole(self.folder / RUN_FILE, [text.encode()])


@contextmanager
def open_run(
    folder: Path, signature: Signature, pairs: Pairs, limit: int | None = None
) -> Iterator[Run]:
    """Hold a folder, new or begun. The system frees the lock of a process that is killed."""
    with ExitStack() as held:
        with _using(folder):
            _refuse_others_files(folder)
            folder.mkdir(parents=True, exist_ok=True)
            try:
                held.enter_context(FileLock(folder / LOCK_FILE, blocking=False))
            except Timeout:
                raise InputError(
                    f"{folder} is in use by another run. Wait for it to end, or give --out "
                    "another folder."
                ) from None
        run = Run(folder, signature, pairs, limit)
        held.enter_context(closing(run.cache))
        run.begin()
        yield run


@contextmanager
def _using(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = f"Cannot use the run folder {folder}: {error.strerror or error}."
        if error.errno in _NO_ROOM:
            raise StoppedError(f"{cause} Make room on its disk.") from error
        raise InputError(f"{cause} Check its permissions, or give --out another folder.") from error


def _refuse_others_files(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, and a run needs a folder. Give --out a new name.")
    if (folder / VERDICTS_FILE).exists() and not (folder / RUN_FILE).exists():
        raise InputError(
            f"{folder} holds a {VERDICTS_FILE} but no {RUN_FILE}, so its settings are unknown. "
            "Give --out another folder."
        )


def _changes(header: RunHeader, signature: Signature) -> list[str]:
    then, now = header.settings, signature.settings
    if then.get("method") != now.get("method"):
        then, now = ({"method": each.get("method")} for each in (then, now))
    return [
        f"{name} was {_shown(then.get(name))} and is now {_shown(now.get(name))}"
        for name in _differing(then, now)
    ] or [f"the prompt {name!r} differs" for name in _differing(header.prompts, signature.prompts)]


def _differing(then: dict[str, Any], now: dict[str, Any]) -> list[str]:
    return [name for name in then | now if then.get(name) != now.get(name)]


def _shown(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
