"""Recorded answers in place of a system: those in a file, or in another run's folder."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from itertools import count, takewhile
from pathlib import Path
from typing import NamedTuple

from langgraph_jury.errors import InputError, option
from langgraph_jury.files.answer_table import with_own_passages
from langgraph_jury.files.cells import as_text, evenly_spaced
from langgraph_jury.files.disk import DiskList
from langgraph_jury.files.responses import read_responses
from langgraph_jury.records import fingerprint
from langgraph_jury.records.cases import (
    ALL_COLUMNS,
    Answered,
    Attempt,
    Case,
    Conversation,
    context_texts,
)
from langgraph_jury.records.json_data import Data
from langgraph_jury.records.messages import as_messages, with_messages
from langgraph_jury.runs.options import Options
from langgraph_jury.runs.progress import Progress
from langgraph_jury.runs.store.answers import AnswerStore, answer_key
from langgraph_jury.runs.store.folder import using
from langgraph_jury.runs.store.header import RUN_FILES, SYSTEMS_FILE, read_header
from langgraph_jury.runs.store.selection import Items
from langgraph_jury.systems.loading import System
from langgraph_jury.text import listed

_ABSENT = (
    "It has no recorded answer to this question, or none that can be told from those to other "
    "rows. Record its answers to all the questions, with their ids."
)


class Recorded(NamedTuple):
    answers_to: Callable[[Case], list[Attempt]]
    reads: list[str]
    """The columns on which it depends which answer a case gets."""

    def attempt(self, case: Case, repeat: int) -> Attempt:
        """With more repeats than were recorded, the answers are taken in turn."""
        found = self.answers_to(case) or [Attempt(error=_ABSENT)]
        return found[(repeat - 1) % len(found)]


def read_recorded(
    system: System, cases: Items, folder: Path, options: Options, progress: Progress
) -> Recorded:
    """The system's path is PATH, or PATH#NAME to pick one of the systems that it holds."""
    spec = system.identity or ""
    text, _, picked = (spec, "", "") if Path(spec).exists() else spec.partition("#")
    path = Path(text).expanduser()
    if path.name in RUN_FILES and (path.parent / SYSTEMS_FILE).exists():
        path = path.parent
    if folder.resolve() == path.resolve():
        raise InputError(
            f"The answers of {system.name!r} are in {folder}, which this run would replace. Give "
            f"{option('out')} another folder."
        )
    if path.is_dir():
        recorded = _in_folder(path, picked, system.name)
    else:
        answers = _read_file(path, cases, options, progress)
        name = _chosen({each.model or "" for each in answers}, picked, system.name, path)
        recorded = _matched((each for each in answers if (each.model or "") == name), cases)
    most = max(len(recorded.answers_to(case)) for case in cases)
    if most > options.repeats:
        progress.warn(
            f"{path} has up to {most} answers to a question, and only the first "
            f"{options.repeats} of each count. To use them all, give {option('repeats', most)}."
        )
    if not most:
        raise InputError(
            f"{path} holds no answer to any of these questions. Give the answers that were "
            "recorded for them, with the same contexts and the same cells in the columns that "
            "the system was given."
        )
    return recorded


def _chosen(names: Collection[str], picked: str, own: str, path: Path) -> str:
    if (picked or own) in names:
        return picked or own
    if len(names) == 1 and not picked:
        return next(iter(names))
    raise InputError(
        f"{path} has no answers of {picked or own!r}. It has those of {listed(sorted(names))}. "
        f"Name one, as in {path}#NAME."
    )


def _in_folder(path: Path, picked: str, own: str) -> Recorded:
    read_header(path)
    with using(path):
        store = AnswerStore(path)
    if not store.names:
        raise InputError(f"No system was asked in {path}. Give the file that the run judged.")
    reads = store.reads(name := _chosen(store.names, picked, own, path))

    def answers_to(case: Case) -> list[Attempt]:
        found = (store.get(name, answer_key(case, repeat, reads)) for repeat in count(1))
        return list(filter(None, takewhile(bool, found)))

    return Recorded(answers_to, reads)


def _read_file(
    path: Path, cases: Items, options: Options, progress: Progress
) -> DiskList[Answered]:
    """The file may name its columns as the questions do, or in the usual way.

    A recorded conversation answers the case whose script it follows.
    """
    loaded = None
    with suppress(InputError):
        if options.columns:
            loaded = read_responses([path], columns=options.columns, encoding=options.encoding)
    loaded = loaded or read_responses([path], encoding=options.encoding)
    progress.has_read(loaded.notes, loaded.warnings)
    scripts = {evenly_spaced(as_text(c.question)) for c in cases if isinstance(c, Conversation)}
    kept = DiskList[Answered]([])
    for each in loaded.responses:
        whole = [*as_messages(each.question, "user"), *as_messages(each.response)]
        script = [message for message in whole if message["role"] == "user"]
        if evenly_spaced(as_text(script)) in scripts:
            response = with_messages(each.response, whole, ended="script")
            asked = {"question": script, "response": response}
            kept.append(
                each.model_copy(update=asked | {"id": each.id.replace(f"-t{each.turn}", "")})
            )
        elif (each.turn or 1) == 1:
            kept.append(each)
    return kept


def _matched(answers: Iterable[Answered], cases: Items) -> Recorded:
    """By the question's text. Rows that share one are told apart by id, columns or context."""
    columns = sorted({name for case in cases for name in _cells(case)})

    def keys(case: Case, own_id: str) -> list[int]:
        question = evenly_spaced(as_text(case.question))
        context = tuple(context_texts(case.context))
        cells = tuple(as_text(_cells(case).get(name, "")) for name in columns)
        parts = [(own_id,), (context, cells), (context, None), ()]
        return [hash((question, *part)) for part in parts]

    inputs, places = defaultdict[int, set[str]](set), defaultdict[int, list[int]](list)
    for case in cases:
        for key in keys(case, case.id):
            inputs[key].add(fingerprint([case.context, _cells(case)])[:12])
    kept = DiskList(answers)
    for place, answer in enumerate(kept):
        for key in keys(answer, _own_id(answer)):
            places[key].append(place)

    def fits(answer: Answered, case: Case) -> bool:
        """False where the answer shows that it is to another row with the same question."""
        ours, theirs = _cells(case), _cells(answer)
        given = {*context_texts(answer.context)}
        return (
            (_own_id(answer) == case.id or keys(answer, _own_id(answer))[0] not in inputs)
            and all(as_text(ours[n]) == as_text(theirs[n]) for n in ours.keys() & theirs.keys())
            and (not given or given.issuperset(context_texts(case.context)))
        )

    def answers_to(case: Case) -> list[Attempt]:
        clear = (places[k] for k in keys(case, case.id) if len(inputs[k]) == 1 and k in places)
        found = (answer for place in next(clear, []) if fits(answer := kept[place], case))
        return [Attempt(response=with_own_passages(each, case.context)) for each in found]

    has_twins = len({keys(case, "")[-1] for case in cases}) < len(cases)
    recorded_columns = sorted({name for answer in kept for name in answer.metadata})
    return Recorded(answers_to, [ALL_COLUMNS] if has_twins else recorded_columns)


def _own_id(answer: Answered) -> str:
    """In a file of several systems, the reader adds the system's name to each id, and any trial."""
    return re.sub(r" #\w+$", "", answer.id.removesuffix(f"-{answer.model}"))


def _cells(case: Case) -> Data:
    return case.metadata | ({"category": case.category} if case.category else {})
