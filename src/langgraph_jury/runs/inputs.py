"""What comes before a run: its options are checked, and its input is read and kept on disk."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from langgraph_jury.errors import InputError, option, require_choice
from langgraph_jury.files.disk import DiskList
from langgraph_jury.files.pairs import open_pairs
from langgraph_jury.files.questions import read_questions
from langgraph_jury.files.responses import note_trial, read_responses
from langgraph_jury.files.rows import record_fields
from langgraph_jury.records import Pair, fingerprint, validated
from langgraph_jury.records.cases import CoveredList, coverage_of
from langgraph_jury.records.kinds import GRADES, KINDS, Kind
from langgraph_jury.records.messages import without_fields
from langgraph_jury.runs.options import ONLY_FOR_SYSTEMS, Options
from langgraph_jury.runs.progress import Progress
from langgraph_jury.runs.store.selection import Items, Tournament
from langgraph_jury.stats.matches import require_budget
from langgraph_jury.stats.ranking import MAX_SYSTEMS


def prepare(kind: Kind, options: Options, systems: Collection[str] | None = None) -> None:
    """A job's first step. If a later one fails, no earlier result passes for this job's."""
    if not options.dry_run and options.out and options.out.exists():
        # Imported late, so that the input is read before the libraries take their memory.
        from langgraph_jury.runs.store.folder import mark_unfinished

        mark_unfinished(options.out, kind.command_for(systems=systems is not None))
    if options.markdown and not options.dry_run:
        from langgraph_jury.runs.store.writer import withdraw

        withdraw(options.markdown)
    for other in KINDS.keys() - {kind.name}:
        options.refuse(Options.names(other), f"is for a run of {other}. Leave it out.")
    options.check()
    if kind is GRADES and not options.given(["min_score", "min_pass_rate"]):
        floors = f"{option('min_pass_rate')} or {option('min_score')}"
        options.refuse(["stop_early"], f"needs a question to settle. In `grade`, give {floors}.")
    if systems is None:
        options.refuse(ONLY_FOR_SYSTEMS, "is for systems that are asked, and none is given.")
    else:
        _check_systems(kind, options, systems)


def _check_systems(kind: Kind, options: Options, names: Collection[str]) -> None:
    if len(names) < (1 if kind is GRADES else 2):
        raise InputError(
            "Give a system to grade."
            if kind is GRADES
            else "A comparison takes two or more systems, by name, with the baseline first. To "
            "score one, use `grade`."
        )
    if len(names) > MAX_SYSTEMS:
        raise InputError(
            f"{len(names)} systems are given, and at most {MAX_SYSTEMS} can be ranked. Leave some "
            "out."
        )
    if kind is not GRADES:
        options.check_for_pairs_of(len(names))
    if options.max_pairs is not None:
        require_budget(options.max_pairs, len(names) - 1)
    for name in options.ask_again or ():
        require_choice("system to ask again", name, names)
    if options.gate is not None and len(names) > 2:
        raise InputError(
            f"A gate compares two systems, and {len(names)} are given. Leave the gate out for a "
            "ranking, or give only the baseline and the candidate."
        )


def read_cases(source: Any, options: Options, progress: Progress) -> Items:
    """The questions for systems, from a file or a list."""
    loaded = read_questions(source, columns=options.columns, encoding=options.encoding)
    progress.has_read(loaded.notes, loaded.warnings)
    return DiskList(loaded.questions)


def read_items(kind: Kind, paths: Sequence[Any], options: Options, progress: Progress) -> Items:
    """The pairs or responses in files. On a budget, pairs of answers are made when needed."""
    edited = partial(ignoring, options.ignore or ())
    if kind is GRADES:
        loaded = read_responses(paths, columns=options.columns, encoding=options.encoding)
        progress.has_read(loaded.notes, loaded.warnings)
        return DiskList(map(edited, loaded.responses), loaded.responses.coverage)
    source = open_pairs(paths, options.columns, options.encoding)
    progress.has_read(source.notes, source.warnings)
    if options.max_pairs and source.answers:
        return Tournament(source.answers, source.coverage, edited)
    return DiskList(map(edited, source), source.coverage)


def listed_items(kind: Kind, given: Any, options: Options) -> CoveredList[Any]:
    """Records or dicts from Python, checked. Dicts take the names that a file's columns do."""
    if isinstance(given, Mapping | Pair) or not isinstance(given, Iterable):
        raise InputError("pairs must be a list of Pairs or dicts, or the path of a file.")
    options.refuse(["columns"], "is for files. Rename the dicts' keys, or leave it out.")
    items = CoveredList[Any](coverage=coverage_of(given))
    for number, each in enumerate(given, 1):
        fields = record_fields(each, kind.item.model_fields) if isinstance(each, Mapping) else each
        item = validated(kind.item, fields, f"{kind.item.__name__} {number}")
        if kind is GRADES and isinstance(each, Mapping) and "passed" not in each:
            note_trial(item, each.get("id"))
        items.append(ignoring(options.ignore or (), item))
    return items


def distinct(items: CoveredList[Any], *, has_functions: bool) -> CoveredList[Any]:
    """What is given twice is judged once.

    Function criteria read the metadata, so a row that differs only there is given a new id.
    """
    first: dict[str, Any] = {}
    for number, item in enumerate(items, 1):
        known = first.setdefault(item.id, item)
        if known is not item and known.judged() != item.judged():
            raise InputError(
                f"Pair {number} has the id {item.id!r} of an earlier pair with other texts. "
                "Give each pair its own id, or none."
            )
        if has_functions and known.metadata != item.metadata:
            own = item.model_copy(update={"id": f"{item.id}-{fingerprint(item.metadata)[:8]}"})
            items[number - 1] = first[own.id] = own
    return CoveredList(first.values(), items.coverage)


def paths_in(source: Any) -> list[Any]:
    """The files that `source` names: one or a list of them. Empty for anything else."""
    paths = source if isinstance(source, list | tuple) else [source]
    return list(paths) if all(isinstance(each, str | os.PathLike) for each in paths) else []


def ignoring(names: Collection[str], item: Any) -> Any:
    """A pair or an answered case, without these fields in its responses."""
    if not names:
        return item
    sides = ("response_a", "response_b") if isinstance(item, Pair) else ("response",)
    return item.model_copy(update={s: without_fields(getattr(item, s), names) for s in sides})
