"""Writes a run folder: one process at a time, and one judge."""

import errno
import json
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from langgraph_jury.errors import InputError, SetupError
from langgraph_jury.judges.spec import JudgeSpec
from langgraph_jury.models.cache import FileCache
from langgraph_jury.records import Row, Usage
from langgraph_jury.records.kinds import KINDS, PAIRS, Kind
from langgraph_jury.store.atomic import write_whole
from langgraph_jury.store.header import (
    CACHE_FILE,
    FORMAT_VERSION,
    RUN_FILE,
    RunHeader,
    read_header,
)
from langgraph_jury.store.ledger import Ledger
from langgraph_jury.store.selection import Selection
from langgraph_jury.store.spool import Pairs

LOCK_FILE = ".lock"

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class StoppedError(SetupError):
    """The run cannot go on for now, as on a full disk. What is done is kept."""


class Run:
    """The selected pairs, and the verdicts that a folder has on them. Making one writes nothing.

    Verdicts on pairs outside the selection stay in the folder. `header_fields` go into `run.json`.
    """

    def __init__(
        self,
        folder: Path,
        spec: JudgeSpec,
        pairs: Pairs,
        selection: Selection | None = None,
        kind: Kind = PAIRS,
        **header_fields: Any,
    ) -> None:
        self.folder, self.pairs, self.kind = folder, pairs, kind
        self.cache = FileCache(folder / CACHE_FILE)
        before = existing_header(folder)
        with using(folder):
            self.ledger = Ledger(folder, pairs, kind)
        if before and before.settings != spec.flat_settings() and not self.ledger.holds_results:
            self.ledger.forget()  # Its rows are another judge's failures.
            before.usage = None

        self.selection = selection = selection or Selection()
        self.selected = selection.indices(pairs)
        self.size = len(self.selected)
        self.pending = [index for index in self.selected if not self.ledger.ok[index]]
        kept = {*self.selected, *self.ledger.indices()}
        self.not_selected = len(kept) - self.size
        """How many verdicts the folder keeps from an earlier, wider selection."""
        self.header = (before or new_header()).model_copy(
            update={
                "format_version": FORMAT_VERSION,
                "kind": kind.name,
                "settings": spec.flat_settings(),
                "prompts": spec.prompts,
                "spec_version": spec.version,
                "pairs": len(kept),
                "coverage": selection.coverage(pairs, kept),
                **header_fields,
            }
        )

    def row(self, index: int) -> Row:
        with using(self.folder):
            row = self.ledger.row(index)
        assert row is not None
        return row

    def rows(self) -> Iterator[Row]:
        """The selected rows of a finished run, in the order of the input, one at a time."""
        return map(self.row, self.selected)

    def record(self, index: int, row: Row) -> None:
        """Keep a verdict. The usage of a row that was tried before is that of all its tries."""
        with using(self.folder):
            if earlier := self.ledger.row(index):
                spent = Usage(**earlier["usage"]) + Usage(**row["usage"])
                row = row | {"usage": spent.model_dump()}
            self.ledger.append(index, row)

    def spent(self) -> Usage:
        """What the run has used so far. After `kill -9`, the rows know more than the header."""
        rows = (Usage(**self.row(index)["usage"]) for index in self.ledger.indices())
        return max(self.header.usage or Usage(), sum(rows, Usage()), key=lambda used: used.calls)

    def keep_spent(self, usage: Usage) -> None:
        self.header.usage = usage
        write_header(self.folder, self.header, finished=False)

    @contextmanager
    def begun(self) -> Iterator["Run"]:
        """Open the run for writing. The caller holds the folder's lock.

        This also migrates an older format: each file is replaced in one step, and either version
        of the verdicts can be read with either version of the header.
        """
        write_header(self.folder, self.header, finished=False)
        with using(self.folder):
            self.ledger.rewrite()
        with closing(self.cache):
            yield self

    def finish(self) -> None:
        with using(self.folder):
            self.ledger.rewrite()
        write_header(self.folder, self.header, finished=True)


def new_header() -> RunHeader:
    now = datetime.now(UTC).isoformat(timespec="seconds")
    return RunHeader(format_version=FORMAT_VERSION, created=now, pairs=0, finished=False)


def write_header(folder: Path, header: RunHeader, *, finished: bool) -> None:
    text = json.dumps(header.model_dump() | {"finished": finished}, indent=2) + "\n"
    with using(folder):
        write_whole(folder / RUN_FILE, [text.encode()])


def existing_header(folder: Path) -> RunHeader | None:
    """None where a new run can begin. Refuses a path that holds something other than a run."""
    with using(folder):
        if folder.exists() and not folder.is_dir():
            raise InputError(
                f"{folder} is a file, and a run needs a folder. Give --out a new name."
            )
        if (folder / RUN_FILE).exists():
            return read_header(folder)
        for kind in KINDS.values():
            if (folder / kind.file).exists():
                raise InputError(
                    f"{folder} holds a {kind.file} but no {RUN_FILE}, so its settings are "
                    "unknown. Give --out another folder."
                )
    return None


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make the folder and keep other runs out. The system frees the lock of a killed process."""
    existing_header(folder)
    with using(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(folder / LOCK_FILE, blocking=False).acquire()
        except Timeout:
            raise InputError(
                f"{folder} is in use by another run. Wait for it to end, or give --out another "
                "folder."
            ) from None
    with lock:
        yield


@contextmanager
def using(folder: Path) -> Iterator[None]:
    """Turn the system's errors about the folder into ours."""
    try:
        yield
    except OSError as error:
        cause = f"Cannot use the run folder {folder}: {error.strerror or error}."
        if error.errno in _NO_ROOM:
            raise StoppedError(f"{cause} Make room on its disk.") from error
        raise InputError(f"{cause} Check its permissions, or give --out another folder.") from error
