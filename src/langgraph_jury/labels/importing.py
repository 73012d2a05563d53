"""Turns a file of labels into votes: on which rows, by whom, and as a part of which sample."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from langgraph_jury.errors import InputError
from langgraph_jury.files.labels import CHOICES, votes_in
from langgraph_jury.files.reading import FilePath
from langgraph_jury.labels.draws import Draw, run_key
from langgraph_jury.labels.sheets import LabelLine, read_label_file
from langgraph_jury.records import Row, fingerprint
from langgraph_jury.records.results import outcome_of
from langgraph_jury.records.votes import Vote
from langgraph_jury.stats.agreement import majority
from langgraph_jury.text import listed as listed_ids


@dataclass
class Pool:
    """Each person's latest vote on each row, and the draws that those votes refer to."""

    rows: Mapping[str, Row]
    """By key."""
    folder: Path
    draws: list[Draw]
    votes: dict[tuple[str, str], Vote]
    """By row and person."""
    warnings: list[str] = field(default_factory=list)

    @property
    def graded(self) -> bool:
        return "passed" in next(iter(self.rows.values()), {})

    def add_file(self, given: FilePath, encoding: str) -> None:
        """`given` is a path, or NAME=PATH to say whose labels these are."""
        path, who = Path(given).expanduser(), ""
        if not path.exists() and "=" in (text := os.fspath(given)):
            who, _, rest = text.partition("=")
            path = Path(rest).expanduser()
        lines, notes = read_label_file(path, encoding, self.graded)
        self.warnings += notes
        names = list({line.who.casefold(): line.who for line in lines if line.who}.values())
        if names[1:] and not who and any(line.votes and not line.who for line in lines):
            raise InputError(
                f"{path.name} is signed by {listed_ids(names, 5)}, and some of its labels have no "
                "name. In a sheet that people share, write a name under 'who' beside every label."
            )
        place = Path(os.path.relpath(path.resolve(), self.folder.resolve())).as_posix()
        content = [(line.key, line.id, line.votes) for line in lines]
        hashes = [fingerprint(each)[:12] for each in (place, content)]
        # A name on any one line of a sheet signs all of it.
        signer = who or (names[0] if names else self._name_for(path, hashes))
        lines = [replace(line, who=who or line.who or signer) for line in lines]
        self._add(path.name, lines, hashes, signed=bool(who or names))

    def add_mapping(self, labels: Mapping[Any, Any]) -> None:
        cast = {str(k): votes_in(v, f"labels[{k!r}]", self.graded) for k, v in labels.items()}
        self._add(
            "labels",
            [LabelLine(k, "", own, who="labels") for k, own in cast.items()],
            [],
            signed=True,
        )

    def _name_for(self, path: Path, hashes: list[str]) -> str:
        """An unsigned file is a person of its own, also after it has been edited or copied."""
        for vote in self.votes.values():
            if not vote.signed and vote.files.keys() & hashes:
                return vote.who
        taken = {who for _, who in self.votes}
        # Not the whole path: names go into report.html, which people share.
        names = [path.name, f"{path.resolve().parent.name}/{path.name}"]
        names += (f"{path.name} {number}" for number in range(2, len(taken) + 3))
        return next(name for name in names if name.casefold() not in taken)

    def _add(self, name: str, lines: Sequence[LabelLine], hashes: list[str], signed: bool) -> None:
        listed = self._matched(name, lines)
        draws, now = self._draws_of(lines, listed), datetime.now(UTC)
        spelled = {who: vote.who for (_, who), vote in self.votes.items()}
        earlier = [vote for vote in self.votes.values() if signed and not vote.signed]
        unsigned = {vote.key: vote for vote in earlier if vote.files.keys() & hashes}
        for key, own in listed.items():
            # An empty cell says nothing, unless the page has dated it to take a label back.
            own = [line for line in own if line.votes or line.when]
            for who in dict.fromkeys(line.who.casefold() for line in own):
                said = [line for line in own if line.who.casefold() == who]
                last = max(reversed(said), key=lambda line: line.when or now)
                # An unsigned table may hold a line for each of several people.
                labels = last.votes if signed else [x for line in said for x in line.votes]
                vote = Vote(
                    key=key,
                    id=self.rows[key]["id"],
                    labels=labels,
                    who=spelled.setdefault(who, last.who),
                    when=last.when or now,
                    blind=last.blind,
                    draws=[draw.name for draw in draws if key in draw.random and last.blind],
                    signed=signed,
                    files=dict.fromkeys(hashes, labels),
                )
                if (same := unsigned.pop(key, None)) and same.labels == labels:
                    del self.votes[key, same.who.casefold()]  # The file has been signed since.
                self._keep(vote, is_dated=last.when is not None)

    def _keep(self, vote: Vote, *, is_dated: bool) -> None:
        if before := self.votes.get(place := (vote.key, vote.who.casefold())):
            # A file that says what it said last time does not undo a correction made since.
            then = next((before.files[each] for each in vote.files if each in before.files), None)
            is_old = vote.when < before.when if is_dated else vote.labels in (then, before.labels)
            both = {
                "draws": sorted({*before.draws, *vote.draws}),
                "blind": before.blind or vote.blind,
                "files": before.files | vote.files,
            }
            vote = (before if is_old else vote).model_copy(update=both)
        self.votes[place] = vote

    def _matched(self, name: str, lines: Sequence[LabelLine]) -> dict[str, list[LabelLine]]:
        """The lines on each row that the file lists, by key."""
        keys = {row["id"]: key for key, row in self.rows.items()}
        # Without a key, an id that was on a sheet means the texts of the latest such sheet.
        sheets = [draw.doubtful | draw.random for draw in self.draws if draw.sheet]
        keys |= {row_id: key for sheet in sheets for key, row_id in sheet.items()}
        listed: dict[str, list[LabelLine]] = defaultdict(list)
        lost, other_texts = [], 0
        for line in lines:
            spellings = (line.id, line.id.strip(), line.id.removeprefix("'"))
            by_id = next((keys[each] for each in spellings if each in keys), "")
            # A key is a hash of the texts. An id is not, and two runs may well use the same ones.
            keyed = line.key.startswith("row-")
            key = line.key if keyed else by_id
            if key in self.rows and (keyed or line.shows(self.rows[key])):
                listed[key].append(line)
            elif line.votes:
                lost.append(line.id or line.key)
                other_texts += key in self.rows

        has_votes = any(line.votes for own in listed.values() for line in own)
        if other_texts and not has_votes:
            raise InputError(
                f"{name}: its ids are in this run, but its texts differ from the run's "
                f"({listed_ids(lost, 3)}), so these are labels of another run. Write a sheet for "
                "this one with `review`."
            )
        if lost and not listed:
            raise InputError(
                f"{name}: none of its rows ({listed_ids(lost, 3)}) is in this run as it is now. "
                "Give the sheet that `review` wrote for this run, with its 'key' column, or a file "
                "with the run's ids."
            )
        if lost:
            self.warnings.append(f"{name}: {left_out(lost)}")
        if not has_votes:
            choices = CHOICES[self.graded]
            self.warnings.append(f"{name} holds no labels. Write {choices} in its 'label' column.")
        return listed

    def _draws_of(
        self, lines: Sequence[LabelLine], listed: Mapping[str, list[LabelLine]]
    ) -> list[Draw]:
        """The random draws whose sheet this file is, whole or with some rows deleted.

        A file that merely shares some rows with a draw is not a random sample.
        """
        cast = {
            k: [x for line in own if line.blind for x in line.votes] for k, own in listed.items()
        }
        labelled = {key for key, own in cast.items() if own}
        if page := _described_draw(lines, list(self.rows)):
            self.draws += [page] * (page not in self.draws)
        # These may be corrections that happen to lie in a sample. Only a whole one is then fair.
        overrules = all(majority(cast[key]) != outcome_of(self.rows[key]) for key in labelled)
        is_dated = any(line.when for line in lines)  # The page itself marks corrections.
        whole, in_part = [], []
        for draw in [page] if page else [draw for draw in self.draws if draw.sheet]:
            drawn = draw.random.keys() & self.rows.keys()
            unfair = drawn & labelled <= draw.doubtful.keys() or (
                overrules and not (page and is_dated)
            )
            if drawn and (drawn <= labelled or not unfair):
                if drawn <= listed.keys():
                    whole.append(draw)
                elif listed.keys() <= drawn | draw.doubtful.keys():
                    in_part.append(draw)
        return whole or in_part


def left_out(ids: Sequence[str]) -> str:
    return (
        "labels left out, since their rows are not in this run or have been edited: "
        f"{len(ids):,} ({listed_ids(ids, 3)})."
    )


def _described_draw(lines: Sequence[LabelLine], keys: list[str]) -> Draw | None:
    """The draw that a download from the report's page describes. None for any other file."""
    if not (lines := [line for line in lines if line.drawn_from.startswith("run-")]):
        return None
    return Draw(
        sheet="",
        sha256="",
        seed=0,
        doubtful={line.key: line.id for line in lines if line.drawn in ("doubtful", "both")},
        random={line.key: line.id for line in lines if line.drawn in ("random", "both")},
        drawn_from=keys if {line.drawn_from for line in lines} == {run_key(keys)} else [],
    )
