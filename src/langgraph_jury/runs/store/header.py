"""The files of a run folder, and how a run is read from them."""

import json
import math
import operator
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from langgraph_jury.errors import InputError, require_choice
from langgraph_jury.files.disk import DiskDict
from langgraph_jury.records import Row, Usage, validated
from langgraph_jury.records.cases import Coverage
from langgraph_jury.records.kinds import KINDS, PAIRS, Kind
from langgraph_jury.records.summary import Controls
from langgraph_jury.runs.store.lines import Line, scan
from langgraph_jury.runs.store.migrations import current_row
from langgraph_jury.stats.controls import control_results

FORMAT_VERSION = 3

RUN_FILE = "run.json"
CACHE_FILE = "cache.sqlite"
SYSTEMS_FILE = "systems.json"
DRAWS_FILE = "draws.jsonl"
REPORT_FILE = "report.html"
ROUND_FILE = "round.json"

ANSWERS_FILE = "answers.jsonl"
EARLIER_ANSWERS_FILE = "earlier_answers.jsonl"
EXPORTS_FILE = "exports.sha256"
LABELS_FILE = "labels.jsonl"
THEMES_FILE = "themes.json"
SECONDS_FILE = "seconds.json"
UNFINISHED_FILE = ".unfinished"
"""There from a command's start to its end, so that earlier results pass no gate in between."""
CONTROLS = replace(PAIRS, file="controls.jsonl")
RUN_FILES = (
    *(RUN_FILE, CACHE_FILE, SYSTEMS_FILE, DRAWS_FILE, REPORT_FILE, ROUND_FILE, ANSWERS_FILE),
    *(EARLIER_ANSWERS_FILE, EXPORTS_FILE, LABELS_FILE, THEMES_FILE, SECONDS_FILE),
    *(kind.file for kind in (*KINDS.values(), CONTROLS)),
)
SET_ASIDE = "set_aside"
"""Marks the line of a result that the last command did not select. No report reads it."""


class RunHeader(BaseModel):
    """What `run.json` holds."""

    format_version: int = Field(ge=1)
    kind: str = Field(PAIRS.name, description="What is judged.")
    created: str | None = Field(None, description="When the run began, in ISO 8601.")
    settings: dict[str, Any] = {}
    prompts: dict[str, Any] = Field({}, description="Their texts; in format 1, fingerprints.")
    spec_version: int = 1
    base_url_given: bool = Field(False, description="The address itself is never stored.")
    price: tuple[float, float] | None = Field(None, description="The user's, if one was given.")
    usage: Usage | None = Field(None, description="Of all calls, also those that no row counts.")
    pairs: int = Field(ge=0, description="How many pairs the run is to judge.")
    finished: bool
    coverage: Coverage = Coverage()
    baseline: str | None = Field(None, description="The baseline system, if the user named it.")
    outdated: bool = Field(
        False, exclude_if=operator.not_, description="Its results are an earlier run's."
    )
    ignored: list[str] = Field(
        [], exclude_if=operator.not_, description="The fields left out of the responses."
    )
    controls: bool = Field(False, description="Whether the judge is tested on control pairs.")
    control_kinds: list[str] = Field(
        ["off_topic", "cut_short", "padded"], description="Format 2 had these, and did not say so."
    )


@dataclass(frozen=True)
class StoredRun:
    """A run's header, and the latest row of each pair."""

    folder: Path
    header: RunHeader
    rows: Sequence[Row]

    @property
    def finished(self) -> bool:
        """Whether the run came to its end and all its rows are still there."""
        return self.header.finished and len(self.rows) >= self.header.pairs

    @property
    def last_command_finished(self) -> bool:
        """False if a later command failed before it changed the run, as on an import error."""
        return not (self.folder / UNFINISHED_FILE).exists()

    @property
    def controls(self) -> Controls | None:
        """How the judge did on its control pairs, if it was given any."""
        if not self.header.controls:
            return None
        return control_results({r["id"]: r for r in _read_rows(self.folder, CONTROLS)}.values())


def read_run(folder: str | os.PathLike[str], kind: Kind | None = PAIRS) -> StoredRun:
    """Read a run folder, finished or not, with its rows kept on disk. `kind=None` takes any."""
    folder = Path(folder)
    header = read_header(folder)
    if kind and header.kind != kind.name:
        raise InputError(
            f"{folder} holds a run of `{KINDS[header.kind].command}`, and this needs a run of "
            f"`{kind.command}` or `{kind.command_for(systems=True)}`. To see "
            "its results, use `langgraph-jury report`."
        )
    latest = DiskDict[str, Row]()
    for row in _read_rows(folder, KINDS[header.kind]):
        latest[row["id"]] = row
    return StoredRun(folder, header, latest.listed)


def read_header(folder: Path) -> RunHeader:
    """Read `run.json` alone."""
    path = folder / RUN_FILE
    remedy = "Give the folder of a run."
    try:
        if not folder.exists():
            raise InputError(f"There is no run folder {folder}. {remedy}")
        if not path.is_file():
            raise InputError(f"{folder} is not a run folder: it holds no {RUN_FILE}. {remedy}")
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. {remedy}") from None
    try:
        header = json.loads(content)
    except ValueError as error:
        raise InputError(
            f"{path} is damaged ({error}). Restore it, or judge again into a new folder."
        ) from None
    version = header.get("format_version") if isinstance(header, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"{folder} has format {version}, and this langgraph-jury reads up to format "
            f"{FORMAT_VERSION}. Upgrade langgraph-jury."
        )
    checked = validated(RunHeader, header, f"{path} is damaged")
    require_choice(f"kind in {path}:", checked.kind, KINDS)
    return checked


def checked_row(data: Any, where: str, kind: Kind = PAIRS) -> Row:
    """A row with every field in place, or an `InputError` that names `where`."""
    row: Row = validated(kind.item, data, where).model_dump()
    row |= validated(kind.result, data, where).model_dump()
    numbers = [value for each in [row, *row["reviews"]] for value in each.values()]
    if not all(math.isfinite(number) for number in numbers if isinstance(number, float)):
        raise InputError(f"{where}: its margin, or a score or weight, is NaN or infinite.")
    return row


def stored_rows(folder: Path, kind: Kind) -> Iterator[Line]:
    """Each line's value is its row and whether that is set aside, or else its fault."""

    def read(data: Any) -> tuple[Row, bool]:
        return checked_row(current_row(data), "not a judged row", kind), bool(data.get(SET_ASIDE))

    return scan(folder / kind.file, read)


def _read_rows(folder: Path, kind: Kind) -> Iterator[Row]:
    path = folder / kind.file
    try:
        for line in stored_rows(folder, kind):
            if isinstance(line.value, ValueError):
                raise InputError(
                    f"{path}, line {line.number}, is damaged ({str(line.value).rstrip('.')}). "
                    f"Delete that line and run the same `{kind.command}` command again."
                )
            if not line.value[1]:
                yield line.value[0]
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check its permissions.") from None
