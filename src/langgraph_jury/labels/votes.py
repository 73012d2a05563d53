"""The labels that a run holds: everyone's latest votes, and which of them are a random sample."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from langgraph_jury.errors import InputError, option, require_choice
from langgraph_jury.files.reading import FilePath
from langgraph_jury.labels.draws import read_draws, read_lines, write_lines
from langgraph_jury.labels.importing import Pool, left_out
from langgraph_jury.labels.sheets import row_key
from langgraph_jury.records import Row
from langgraph_jury.records.votes import Vote
from langgraph_jury.runs.store.header import DRAWS_FILE, LABELS_FILE
from langgraph_jury.stats.labels import Checked

Labels = FilePath | Sequence[FilePath] | Mapping[Any, Any]

MAX_NEW_ROWS = 0.05
"""A random sample is out of date once more than this share of the rows is newer than it."""

NO_SAMPLE = (
    "The labels are final on their own rows. To correct the judge on the other rows too, "
    "label a random sample from `review`."
)
_OLD_DOWNLOAD = (
    "The run changed between a download of labels and its import, so that random sample corrects "
    "nothing. Open the new report.html, which keeps your labels, and download them again."
)


def checked_by_people(
    folder: Path | None,
    rows: Sequence[Row],
    labels: Labels | None = None,
    encoding: str = "utf-8",
    drop: Sequence[str] = (),
) -> Checked:
    """The run's votes, less those by the people in `drop`, and with any `labels`.

    Files of labels are stored in the run. A mapping from id to label serves this call alone.
    """
    remedy = "Delete the damaged line, and import that person's file again."
    stored = read_lines(folder / LABELS_FILE, Vote, remedy) if folder else []
    votes = {(vote.key, vote.who.casefold()): vote for vote in stored}
    for name in [drop] if isinstance(drop, str) else drop:
        if not stored:
            raise InputError(f"The run holds no labels. Leave out {option('drop_labels')}.")
        if all(name.casefold() != vote.who.casefold() for vote in stored):
            require_choice("labeller", name, sorted({vote.who for vote in stored}))
        votes = {place: vote for place, vote in votes.items() if place[1] != name.casefold()}
    if not stored and labels is None:
        return Checked()
    keys, draws = [row_key(row) for row in rows], read_draws(folder) if folder else []
    pool = Pool(dict(zip(keys, rows, strict=True)), folder or Path(), [*draws], votes)
    files = [labels] if isinstance(labels, str | os.PathLike) else labels or ()
    for file in () if isinstance(files, Mapping) else files:
        if not isinstance(file, str | os.PathLike):
            raise InputError("Give labels as a file, a list of files, or a dict from id to label.")
        pool.add_file(file, encoding)
    if folder and [*pool.votes.values()] != stored:
        if pool.draws != draws:
            write_lines(folder / DRAWS_FILE, pool.draws)
        write_lines(folder / LABELS_FILE, pool.votes.values())
    if isinstance(labels, Mapping):
        pool.add_mapping(labels)
    return _checked(pool)


def _checked(pool: Pool) -> Checked:
    ids = {key: row["id"] for key, row in pool.rows.items()}
    cast = [vote for vote in pool.votes.values() if vote.labels]
    given: dict[str, list[Vote]] = defaultdict(list)
    for vote in cast:
        if vote.key in ids:
            given[ids[vote.key]].append(vote)
    warnings = pool.warnings
    if lost := list(dict.fromkeys(v.id for v in cast if v.key not in ids and v.id not in given)):
        warnings.append(f"Stored {left_out(lost)}")

    named = {name for vote in cast for name in vote.draws}
    draws = {name: draw for draw in pool.draws if (name := draw.name) in named}
    newer = {name: len(ids.keys() - set(draw.drawn_from)) for name, draw in draws.items()}
    fresh = {name for name, count in newer.items() if count <= MAX_NEW_ROWS * len(ids)}
    drawn = {key for name in fresh for key in draws[name].random if key in ids}
    sample = {vote.key for vote in cast if vote.key in ids and fresh.intersection(vote.draws)}
    needs_one = not sample and len(given) < len(ids)
    if fewest := min(newer.values(), default=0):
        effect = "is still used" if sample else "is out of date, and corrects nothing"
        warnings.append(
            f"{fewest:,} of {len(ids):,} rows were added or edited after the random sample was "
            f"drawn. The sample {effect}. Run `review` again for one that covers them."
            if any(draw.drawn_from for draw in draws.values())
            else _OLD_DOWNLOAD
        )
    elif given and needs_one:
        warnings.append(NO_SAMPLE)
    if drawn - sample and len(given) < len(ids):
        warnings.append(
            f"There is no label on {len(drawn - sample):,} of the {len(drawn):,} rows drawn at "
            "random. If these were skipped for being hard, the sample is no longer fair."
        )
    return Checked(
        dict(given),
        at_random={ids[key] for key in sample},
        for_doubt={ids[key] for draw in pool.draws for key in draw.doubtful if key in ids},
        sample_outdated=bool(draws) and needs_one,
        warnings=warnings,
    )
