"""The run folder as it lies on disk, and how it is read."""

import json
import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from langgraph_jury.errors import InputError
from langgraph_jury.records import Pair, Row, Verdict, validated
from langgraph_jury.records.coverage import Coverage

FORMAT_VERSION = 1

RUN_FILE = "run.json"
VERDICTS_FILE = "verdicts.jsonl"
DRAWS_FILE = "draws.jsonl"
REPORT_FILE = "report.html"


class RunHeader(BaseModel):
    """What `run.json` holds."""

    format_version: int = Field(ge=1)
    settings: dict[str, Any] = {}
    prompts: dict[str, Any] = {}
    pairs: int = Field(ge=0, description="How many pairs the run is to judge.")
    finished: bool
    coverage: Coverage = Coverage()
    baseline: str | None = Field(None, description="The baseline system, if the user named it.")


@dataclass(frozen=True)
class StoredRun:
    """A run's header, and the latest row of each pair."""

    folder: Path
    header: RunHeader
    rows: list[Row]

    @property
    def finished(self) -> bool:
        """Whether the run came to its end and all its rows are still there."""
        return self.header.finished and len(self.rows) >= self.header.pairs


def read_run(folder: str | os.PathLike[str]) -> StoredRun:
    """Read a run folder, finished or not."""
    folder = Path(folder)
    return StoredRun(folder, read_header(folder), _read_rows(folder / VERDICTS_FILE))


def read_header(folder: Path) -> RunHeader:
    """Read `run.json` alone."""
    path = folder / RUN_FILE
    remedy = "Give the folder that `langgraph-jury judge --out` wrote."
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
    return validated(RunHeader, header, f"{path} is damaged")


def checked_row(data: Any, where: str) -> Row:
    """A row with every field in place, or an `InputError` that names `where`."""
    row = validated(Pair, data, where).model_dump() | validated(Verdict, data, where).model_dump()
    numbers = [
        review[name] for review in row["reviews"] for name in ("score_a", "score_b", "weight")
    ]
    if not all(math.isfinite(number or 0) for number in [row["margin"], *numbers]):
        raise InputError(f"{where}: its margin, or a score or weight, is NaN or infinite.")
    return row


def _read_rows(path: Path) -> list[Row]:
    latest: dict[str, Row] = {}
    try:
        with path.open("rb") as lines:
            for number, line in enumerate(lines, 1):
                if not line.strip():
                    continue
                try:
                    row = checked_row(json.loads(line), "not a judged pair")
                except ValueError as error:
                    if not line.endswith(b"\n"):
                        break  # Half-written when the run was stopped.
                    raise InputError(
                        f"{path}, line {number}, is damaged ({str(error).rstrip('.')}). "
                        "Delete that line and run the same `judge` command again."
                    ) from None
                latest[row["id"]] = row
    except FileNotFoundError:
        return []
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check its permissions.") from None
    return list(latest.values())
