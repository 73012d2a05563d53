"""Writes a run folder: one process at a time, and one judge."""

import errno
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from langgraph_jury.errors import InputError, SetupError, option
from langgraph_jury.judges.spec import JudgeSpec
from langgraph_jury.models.cache import FileCache
from langgraph_jury.records import Row, Usage
from langgraph_jury.records.json_data import Data
from langgraph_jury.records.kinds import KINDS, PAIRS, Kind
from langgraph_jury.runs.store.controls import CONTROL_KINDS, control_pairs
from langgraph_jury.runs.store.header import (
    ANSWERS_FILE,
    CACHE_FILE,
    CONTROLS,
    DRAWS_FILE,
    FORMAT_VERSION,
    LABELS_FILE,
    REPORT_FILE,
    ROUND_FILE,
    RUN_FILE,
    RUN_FILES,
    SYSTEMS_FILE,
    UNFINISHED_FILE,
    RunHeader,
    read_header,
)
from langgraph_jury.runs.store.ledger import Ledger, holds_results
from langgraph_jury.runs.store.lines import write_whole
from langgraph_jury.runs.store.selection import Items, Selection, affordable_matches

LOCK_FILE = ".lock"

_BEFORE_THE_HEADER = (LABELS_FILE, CACHE_FILE, DRAWS_FILE, SYSTEMS_FILE, ANSWERS_FILE)
"""What a new run may have written by the time that it writes its header."""
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class StoppedError(SetupError):
    """The run cannot go on for now, as on a full disk. What is done is kept."""


class Run:
    """The selected pairs, and the verdicts that a folder has on them. Making one writes nothing.

    Verdicts on pairs outside the selection are set aside. With `controls=None`, the run has
    controls if it had them before. `judge_again` drops the folder's verdicts, though not its
    cached replies. `header_fields` go into `run.json`.

    A run that `is_ahead` is judged while its answers come, so it has no controls yet. The run of
    all the answers then follows it, and does not try again what it has tried.
    """

    def __init__(
        self,
        folder: Path,
        spec: JudgeSpec,
        pairs: Items,
        selection: Selection | None = None,
        kind: Kind = PAIRS,
        *,
        controls: bool | None = None,
        max_pairs: int | None = None,
        judge_again: bool = False,
        is_ahead: bool = False,
        ahead: "Run | None" = None,
        **header_fields: Any,
    ) -> None:
        self.folder, self.pairs, self.kind = folder, pairs, kind
        self.selection = selection = replace(selection or Selection(), max_pairs=max_pairs)
        self.cache = FileCache(folder / CACHE_FILE)
        before = existing_header(folder) or new_header()
        judge = {"settings": spec.flat_settings(), "prompts": spec.prompts}
        with using(folder):
            self.ledger = Ledger(folder, pairs, kind)
            is_same_judge = before.model_dump(include=set(judge)) == judge
            has_new_judge = not (is_same_judge or holds_results(folder, kind))
        if has_new_judge:  # Its rows are another judge's failures.
            before.usage = None
        self._forgets = has_new_judge or judge_again or before.outdated
        if self._forgets:
            self.ledger.forget()
        # The verdicts that survive an edit, or that a limit chose, are no fair sample to build on.
        was_on_budget = 0 < (before.coverage.max_pairs or 0) <= (max_pairs or 0)
        self._keeps_picks = was_on_budget and not (self._forgets or self.ledger.outdated)
        picked = {*self.ledger.indices()} - self.ledger.set_aside if self._keeps_picks else ()
        self.selected = sorted(picked) if max_pairs else selection.indices(pairs)
        self.pending = self.ledger.pending(self.selected)
        self.tried: dict[str, Data] = ahead.tried if ahead else {}
        """By id, the usage of the rows that were judged while the answers came."""
        if ahead:
            self.pending = [index for index in self.pending if pairs[index].id not in self.tried]
            self.ledger.outdated += ahead.ledger.outdated
            self.ledger.damaged += ahead.ledger.damaged
        self.matches = affordable_matches(pairs, self.selected, max_pairs) if max_pairs else None
        wanted = before.controls if controls is None else controls
        kinds = (
            before.control_kinds if before.controls and not self._forgets else list(CONTROL_KINDS)
        )
        has_controls = wanted and not is_ahead
        self.controls = self._control_ledger(self.selected, kinds) if has_controls else None
        self.header = before.model_copy(
            update={
                "format_version": FORMAT_VERSION,
                "kind": kind.name,
                **judge,
                "spec_version": spec.version,
                "pairs": len(self.selected),
                "coverage": selection.coverage(pairs),
                "outdated": False,
                "controls": wanted,
                "control_kinds": kinds,
                **header_fields,
            }
        )

    def _control_ledger(self, kept: Iterable[int], kinds: list[str]) -> Ledger:
        if self.matches:  # No pair is picked yet, so take those of the two systems with the most.
            a, b = divmod(int(self.matches.counts.argmax()), len(self.matches.systems))
            kept = self.matches.between(a, b)[0].tolist()
        pairs = control_pairs(self.pairs, kept, self.selection.seed, kinds)
        with using(self.folder):
            ledger = Ledger(self.folder, pairs, CONTROLS)
        if self._forgets:
            ledger.forget()
        return ledger

    @property
    def size(self) -> int:
        """How many pairs the run is to have judged. On a budget, it may stop sooner."""
        return max(len(self.selected), min(self.selection.max_pairs or 0, len(self.pairs)))

    @property
    def to_judge(self) -> int:
        """How many of them lack a whole verdict."""
        return len(self.pending) + self.size - len(self.selected)

    @property
    def pending_controls(self) -> list[int]:
        return self.controls.pending(range(len(self.controls.pairs))) if self.controls else []

    def select(self, indices: list[int]) -> list[int]:
        """Add a round of a run on a budget. Returns those of its pairs that need judging."""
        self.selected = sorted(self.selected + indices)
        self.pending += (pending := self.ledger.pending(indices))
        if self.ledger.set_aside.intersection(indices):
            self._rewrite()
        return pending

    def note_tried(self, index: int | None, row: Row) -> None:
        self.tried[row["id"]] = row["usage"]

    def keep_sample(self, questions: int) -> None:
        """Select no more than the first so many questions of the random order."""
        self.selection = replace(self.selection, sample=questions)
        self.selected = self.selection.indices(self.pairs)
        self.header.coverage.sample = questions

    def row(self, index: int) -> Row:
        with using(self.folder):
            return self.ledger.row(index)

    def rows(self) -> Iterator[Row]:
        """The selected rows of a finished run, in the order of the input, one at a time."""
        return map(self.row, self.selected)

    def spent(self) -> Usage:
        """What the run has used so far. After `kill -9`, the rows know more than the header."""
        with using(self.folder):
            rows = (row for ledger in self._ledgers() for row in ledger.rows())
            counted = sum((Usage(**row["usage"]) for row in rows), Usage())
        return max(self.header.usage or Usage(), counted, key=lambda used: used.calls)

    def keep_spent(self, usage: Usage) -> None:
        self.header.usage = usage
        write_header(self.folder, self.header, finished=False)

    @contextmanager
    def begun(self) -> Iterator["Run"]:
        """Open the run for writing. The caller holds the folder's lock.

        This also migrates an older format: each file is replaced in one step, and either version
        of the verdicts can be read with either version of the header.
        """
        with using(self.folder):
            for kind in (self.kind, CONTROLS) if self._forgets else ():
                (self.folder / kind.file).unlink(missing_ok=True)
            if not self._keeps_picks:
                (self.folder / ROUND_FILE).unlink(missing_ok=True)
        write_header(self.folder, self.header, finished=False)
        self._rewrite()
        with closing(self.cache):
            yield self

    def finish(self) -> None:
        self._rewrite()
        self.header.pairs = len(self.selected)
        write_header(self.folder, self.header, finished=True)
        with using(self.folder):
            (self.folder / UNFINISHED_FILE).unlink(missing_ok=True)

    def _ledgers(self) -> list[Ledger]:
        return [self.ledger, self.controls] if self.controls else [self.ledger]

    def _rewrite(self) -> None:
        with using(self.folder):
            self.ledger.rewrite(set(self.selected))
            if self.controls:
                self.controls.rewrite(range(len(self.controls.pairs)))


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
                f"{folder} is a file, and a run needs a folder. Give {option('out')} a new name."
            )
        if (folder / RUN_FILE).exists():
            return read_header(folder)
        is_claimed = (folder / UNFINISHED_FILE).exists()
        for name in [each for each in RUN_FILES if not (is_claimed and each in _BEFORE_THE_HEADER)]:
            if os.path.lexists(folder / name):
                raise InputError(
                    f"{folder} holds a {name} but no {RUN_FILE}, so it is not a run folder, and a "
                    f"run could overwrite that file. Give {option('out')} another folder."
                )
    return None


def require_command(folder: Path, command: str) -> None:
    """Refuse a folder that another command began."""
    if header := existing_header(folder):
        began = KINDS[header.kind].command_for(systems=(folder / SYSTEMS_FILE).exists())
        if began != command:
            raise InputError(
                f"{folder} holds a run of `{began}`. Repeat that, or give {option('out')} another "
                "folder."
            )


def mark_unfinished(folder: str | os.PathLike[str] | None, command: str) -> None:
    """A command's first act, so that if it fails, the results of an earlier one pass no gate."""
    if folder is not None and existing_header(path := Path(folder).expanduser()):
        with locked(path, command):
            pass


@contextmanager
def locked(folder: Path, command: str) -> Iterator[None]:
    """Make the folder and keep other runs out. The system frees the lock of a killed process."""
    require_command(folder, command)
    with using(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(folder / LOCK_FILE, blocking=False).acquire()
        except Timeout:
            raise InputError(
                f"{folder} is in use by another run. Wait for it to end, or give {option('out')} "
                "another folder."
            ) from None
    with lock:
        with using(folder):
            (folder / UNFINISHED_FILE).touch()
            (folder / REPORT_FILE).unlink(missing_ok=True)  # It may say that a gate passed.
        try:
            yield
        finally:
            if not any((folder / name).exists() for name in RUN_FILES):  # No run began after all.
                (folder / UNFINISHED_FILE).unlink(missing_ok=True)


@contextmanager
def using(folder: Path) -> Iterator[None]:
    """Turn the system's errors about the folder into ours."""
    try:
        yield
    except OSError as error:
        cause = f"Cannot use the run folder {folder}: {error.strerror or error}."
        if error.errno in _NO_ROOM:
            raise StoppedError(f"{cause} Make room on its disk.") from error
        raise InputError(
            f"{cause} Check its permissions, or give {option('out')} another folder."
        ) from error
