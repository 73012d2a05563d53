"""Draws rows for a person to check, and records in the run folder how they were chosen."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, Field

from langgraph_jury.errors import InputError, option, require_count
from langgraph_jury.files.labels import CHOICES
from langgraph_jury.files.reading import FilePath
from langgraph_jury.labels.sheets import SUFFIXES, row_key, sheet_bytes
from langgraph_jury.records import Row, fingerprint, validated
from langgraph_jury.records.kinds import GRADES, KINDS
from langgraph_jury.runs.store.header import DRAWS_FILE, read_run
from langgraph_jury.runs.store.writer import replace_in_run, require_replaceable, write_output
from langgraph_jury.stats.agreement import as_verdicts, by_doubt

DEFAULT_TOP = 25
DEFAULT_RANDOM = 50

Line = TypeVar("Line", bound=BaseModel)


class Draw(BaseModel):
    """A line of `draws.jsonl`: one sheet that `review` wrote, or what a page gave to label."""

    sheet: str = Field(description="Empty for a page.")
    sha256: str = Field(description="Of the sheet as it was written, to detect edits.")
    seed: int
    doubtful: dict[str, str] = Field(description="The ids of the least certain rows, by key.")
    random: dict[str, str] = Field(description="The ids of the rows drawn at random, by key.")
    drawn_from: list[str] = Field(description="The keys of all the rows that the run then had.")

    @property
    def name(self) -> str:
        return fingerprint([sorted(self.random), sorted(self.drawn_from)])[:12]


@dataclass(frozen=True)
class SheetSize:
    """How many rows a sheet has. A row that is both doubtful and drawn appears once."""

    rows: int
    doubtful: int
    random: int
    choices: str
    """What a label may be, in words."""


def write_review_sheet(
    run: FilePath,
    out: FilePath,
    *,
    top: int | None = None,
    random: int | None = None,
    seed: int = 0,
) -> SheetSize:
    """Write the `top` least certain rows and `random` rows drawn from all, to a .csv or .xlsx file.

    With neither number given they are 25 and 50; with one, the other is 0.
    """
    if top is None and random is None:
        top, random = DEFAULT_TOP, DEFAULT_RANDOM
    top, random = top or 0, random or 0
    for name, value in [("top", top), ("random", random), ("seed", seed)]:
        require_count(name, value, least=0)
    out = Path(out).expanduser()
    if out.suffix.lower() not in SUFFIXES:
        raise InputError(f"A sheet cannot be written as {out.name}. End its name in .csv or .xlsx.")
    if not top + random:
        raise InputError(
            f"The sheet would be empty. Give {option('top')} or {option('random')} a number above "
            "0."
        )

    stored = read_run(run, kind=None)
    kind = KINDS[stored.header.kind]
    if not stored.rows:
        raise InputError(
            f"{stored.folder} holds no {kind.done} {kind.items}. Run `{kind.command}` first."
        )
    if random and not stored.finished:
        raise InputError(
            f"{stored.folder} is unfinished, so a sample would not represent all its rows. "
            f"Finish it with the same `{kind.command}` command, or ask for {option('top')} alone."
        )
    keys = [row_key(row) for row in stored.rows]
    rows = dict(zip(keys, stored.rows, strict=True))
    doubtful, drawn = _choose(stored.rows, keys, top, random, seed)
    order = _shuffled({*doubtful, *drawn}, seed)

    content = sheet_bytes([rows[key] for key in order], out.suffix.lower())
    draw = Draw(
        sheet=out.name,
        sha256=hashlib.sha256(content).hexdigest(),
        seed=seed,
        doubtful={key: rows[key]["id"] for key in doubtful},
        random={key: rows[key]["id"] for key in drawn},
        drawn_from=keys if drawn else [],
    )
    _save(content, out, draw, stored.folder)
    return SheetSize(len(order), len(doubtful), len(drawn), CHOICES[kind is GRADES])


def page_lines(
    rows: Sequence[Row], draws: Sequence[Draw], *, finished: bool, seed: int
) -> dict[int, dict[str, str]]:
    """The rows to label in the report's page, by position, with their cells in its download.

    They are those of the latest sheet that samples the whole run, or else `review`'s default. The
    download says how each row was chosen, so nothing is recorded in the run folder.
    """
    keys = [row_key(row) for row in rows]
    places = {key: place for place, key in enumerate(keys)}
    if current := [d for d in draws if d.sheet and d.random and places.keys() == {*d.drawn_from}]:
        doubtful, drawn, seed = [*current[-1].doubtful], [*current[-1].random], current[-1].seed
    else:
        doubtful, drawn = _choose(rows, keys, DEFAULT_TOP, DEFAULT_RANDOM * finished, seed)
    how = dict.fromkeys(doubtful, "doubtful")
    how |= {key: "both" if key in how else "random" for key in drawn}
    run = run_key(keys)
    return {
        places[key]: {
            "id": rows[places[key]]["id"],
            "key": key,
            "drawn": how[key],
            "drawn_from": run,
        }
        for key in _shuffled(how, seed)
    }


def run_key(row_keys: Iterable[str]) -> str:
    """A hash of all of a run's rows."""
    return "run-" + fingerprint(sorted(row_keys))[:12]


def _choose(
    rows: Sequence[Row], keys: list[str], top: int, random: int, seed: int
) -> tuple[list[str], list[str]]:
    """The keys of the least certain rows, and of the random sample."""
    # Sort by hash, so that a larger sample includes a smaller one and edits move no other row.
    drawn = sorted(keys, key=lambda key: fingerprint(["draw", seed, key]))[:random]
    return [keys[index] for index in by_doubt(as_verdicts(rows))[:top]], drawn


def _shuffled(keys: Iterable[str], seed: int) -> list[str]:
    """This hides which rows are doubtful, and keeps a half-filled sheet a random sample."""
    return sorted(keys, key=lambda key: fingerprint(["order", seed, key]))


def read_draws(folder: Path) -> list[Draw]:
    """Every draw from this run, oldest first."""
    remedy = f"Delete it, and repeat `review` with another {option('out')} to record the same draw."
    return read_lines(folder / DRAWS_FILE, Draw, remedy)


def read_lines(path: Path, model: type[Line], remedy: str) -> list[Line]:
    try:
        lines = path.read_bytes().splitlines()
        return [
            validated(model, json.loads(line), "a line is damaged")
            for line in lines
            if line.strip()
        ]
    except FileNotFoundError:
        return []
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read ({str(error).rstrip('.')}). {remedy}") from None


def write_lines(path: Path, lines: Iterable[BaseModel]) -> None:
    text = "".join(json.dumps(line.model_dump(mode="json")) + "\n" for line in lines)
    replace_in_run(path, text.encode())


def _save(content: bytes, out: Path, draw: Draw, folder: Path) -> None:
    draws = read_draws(folder)
    earlier = {each.sha256 for each in [*draws, draw]}
    require_replaceable(out, earlier)
    # Record the draw first: without it, the sheet's labels would not count as a random sample.
    if draw not in draws:
        write_lines(folder / DRAWS_FILE, [*draws, draw])
    write_output(out, [content], earlier)
