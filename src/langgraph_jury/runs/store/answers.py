"""The answers in a run folder: `answers.jsonl`, and `systems.json`, which says whose they are."""

import json
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any
from uuid import uuid4

from pydantic import BaseModel

from langgraph_jury.errors import InputError, option
from langgraph_jury.files.shapes import cells_for
from langgraph_jury.records import fingerprint
from langgraph_jury.records.cases import ALL_COLUMNS, WHOLE_ROW, Attempt, Case, Conversation, row_of
from langgraph_jury.runs.store import lines
from langgraph_jury.runs.store.header import ANSWERS_FILE, EARLIER_ANSWERS_FILE, SYSTEMS_FILE
from langgraph_jury.runs.store.lines import write_whole


class StoredSystem(BaseModel):
    version: str
    """Its answers carry this. A new one sets all earlier answers aside in one atomic write."""
    identity: str | None = None
    """The spec and settings that it was named by, if it was."""
    reads: list[str] = []
    """The columns that it was given besides the question and the context."""
    figures: dict[str, Any] | None = None
    """For the report. None unless the latest comparison had this system and got all its answers."""


class _Line(Attempt):
    system: str
    version: str
    key: str
    spent: float


class StoredSystems(BaseModel):
    """What `systems.json` holds."""

    systems: dict[str, StoredSystem] = {}
    spent: float = 0
    """The known dollars of their calls in this run, also for answers that were not kept."""


def answer_key(case: Case, repeat: int, reads: Collection[str]) -> str:
    """Only what a system is given counts, so an edited reference costs no new answer."""
    cells = case.columns() if reads else {}
    given = cells if ALL_COLUMNS in reads else cells_for(reads, cells)
    given = row_of(case) if WHOLE_ROW in reads else given
    user = [case.turns, case.facts] if isinstance(case, Conversation) else []
    asked = fingerprint([case.question, case.context, repeat, *user])
    return f"{asked[:24]}-{fingerprint(given)[:12]}"


def read_systems(folder: Path) -> StoredSystems:
    """Empty for a folder that `compare` did not write."""
    path = folder / SYSTEMS_FILE
    try:
        return StoredSystems.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        return StoredSystems()
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is damaged"
        raise InputError(
            f"Cannot read {path}: {cause}. Restore it, or give {option('out')} another folder."
        ) from None


class AnswerStore:
    """Keeps answers on disk, and in memory only where they are. The caller holds the lock."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._path = folder, folder / ANSWERS_FILE
        stored = read_systems(folder)
        self._systems, self.spent = stored.systems, stored.spent
        self._places: dict[str, dict[str, int]] = {}
        self._failed: set[tuple[str, str]] = set()
        self._needs_rewrite = False
        self.damaged = 0
        if self._path.exists():
            self._scan()

    @property
    def has_answers(self) -> bool:
        return sum(map(len, self._places.values())) > len(self._failed)

    def restart(self) -> None:
        """Begin a new run, for which no earlier answer or cost counts."""
        self._systems, self._places, self._failed, self.spent = {}, {}, set(), 0
        self._needs_rewrite = self._path.exists()

    def register(self, name: str, identity: str | None, reads: list[str], again: bool) -> None:
        """Keep a system's answers or, with `again`, set them aside."""
        answered = any(self.is_answered(name, key) for key in self._places.get(name, ()))
        if again or not answered:
            self._systems[name] = StoredSystem(version=uuid4().hex[:12], identity=identity)
            self._needs_rewrite |= bool(self._places.pop(name, None))
        elif (before := self._systems[name].identity) and identity and before != identity:
            raise InputError(
                f"The answers of {name!r} in {self._folder} are by {before}, and it is now "
                f"{identity}. Give it as before, or add {option('ask_again', [name])}."
            )
        self._systems[name].reads = reads

    def reads(self, name: str) -> list[str]:
        return self._systems[name].reads

    def save_systems(self, figures: Mapping[str, dict[str, Any]]) -> None:
        """With figures, the systems are listed in their order."""
        self._systems = {name: self._systems[name] for name in [*figures, *self._systems]}
        for name, system in self._systems.items():
            system.figures = figures.get(name)
        stored = StoredSystems(systems=self._systems, spent=self.spent)
        text = json.dumps(stored.model_dump(), indent=2) + "\n"
        write_whole(self._folder / SYSTEMS_FILE, [text.encode()])

    def _stored_key(self, name: str, key: str) -> str:
        """A key of format 2 lacks the part after the dash: the hash of the other columns."""
        return key if key in self._places.get(name, ()) else key.partition("-")[0]

    def is_answered(self, name: str, key: str) -> bool:
        key = self._stored_key(name, key)
        return key in self._places.get(name, ()) and (name, key) not in self._failed

    def get(self, name: str, key: str) -> Attempt | None:
        place = self._places.get(name, {}).get(self._stored_key(name, key))
        return None if place is None else Attempt.model_validate(lines.read_at(self._path, place))

    @property
    def names(self) -> list[str]:
        """The systems that have answers."""
        return list(self._places)

    def append(self, name: str, key: str, about: Mapping[str, Any], answer: Attempt) -> None:
        """`about` is for people who read the file."""
        version = self._systems[name].version
        line = {"system": name, **about, **answer.model_dump()}
        # After `kill -9`, the lines know more of what was spent than `systems.json` does.
        line |= {"version": version, "key": key, "spent": self.spent}
        self._index(name, key, lines.append(self._path, line), answer)

    def tidy(self) -> None:
        """Leave one line for each answer of this run, and move the rest to a file of their own."""
        if not self._needs_rewrite:
            return
        kept = {place: (n, key) for n, own in self._places.items() for key, place in own.items()}
        with (self._folder / EARLIER_ANSWERS_FILE).open("ab") as earlier:
            others = (line for line in lines.scan(self._path, str) if line.place not in kept)
            earlier.writelines(line.text.rstrip() + b"\n" for line in others)
        values = ((key, lines.read_at(self._path, place)) for place, key in kept.items())
        for (name, key), place in lines.rewrite(self._path, values).items():
            self._places[name][key] = place
        self._needs_rewrite = False

    def _scan(self) -> None:
        end = 0
        for _, place, text, line in lines.scan(self._path, _Line.model_validate):
            self.damaged += isinstance(line, ValueError)
            system = None if isinstance(line, ValueError) else self._systems.get(line.system)
            if system and line.version == system.version and text.endswith(b"\n"):
                self.spent, end = max(self.spent, line.spent), end + len(text)
                self._index(line.system, line.key, place, line)
        self._needs_rewrite |= end != self._path.stat().st_size

    def _index(self, name: str, key: str, place: int, answer: Attempt) -> None:
        places = self._places.setdefault(name, {})
        self._needs_rewrite |= key in places
        places[key] = place
        if answer.error:
            self._failed.add((name, key))
        else:
            self._failed.discard((name, key))
