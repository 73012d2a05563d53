"""From questions and two or more systems to a decision: ask, pair the answers, judge, report."""

import asyncio
import math
import tempfile
import warnings
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Any

from langgraph_jury.errors import InputError, require_choice, require_count
from langgraph_jury.experiments.answering import Answers, Asked
from langgraph_jury.experiments.systems.loading import System, load_systems
from langgraph_jury.files.questions import Question, read_questions
from langgraph_jury.files.tables import FilePath
from langgraph_jury.judges.checks import Judge, unattended
from langgraph_jury.records import Pair
from langgraph_jury.records.coverage import Coverage
from langgraph_jury.report.summarize import summarize
from langgraph_jury.runs.batch import complete, wait_for
from langgraph_jury.runs.resuming import Resumed, begun_header, resume
from langgraph_jury.stats.gate import Gate
from langgraph_jury.stats.summary import Summary
from langgraph_jury.store.folder import Run, existing_header, locked, using, write_header
from langgraph_jury.store.header import REPORT_FILE, SYSTEMS_FILE
from langgraph_jury.store.spool import Spool

Questions = FilePath | Iterable[Any]

CONCURRENCY = 8


def compare(
    systems: Mapping[str, Any],
    questions: Questions,
    *,
    judge: Judge,
    out: FilePath | None = None,
    gate: str | None = None,
    repeats: int = 1,
    concurrency: int = CONCURRENCY,
    timeout: float = 300.0,
    ask_again: Collection[str] = (),
) -> Summary:
    """Ask each system each question, judge the answers, and return what `summarize` does.

    Args:
        systems: By name, the baseline first. Each is a model or its spec, "FILE.py:NAME", a graph
            with `messages`, another Runnable, or a function of the question.
        questions: A file, or a list of texts, conversations or rows.
        judge: A judge from any of the factories.
        out: A run folder, in which the same call resumes. Default: a new temporary one.
        gate: "better", "not-worse" or "no-regression", for `testing.assert_gate_passed`.
        repeats: How many times each question is asked.
        concurrency: The most answers in progress at once.
        timeout: The seconds that one answer may take.
        ask_again: The names of systems whose stored answers are not to be used.
    """
    plan = Plan(gate, repeats, concurrency, timeout, ask_again)
    return wait_for(_compare(*_loaded(systems, questions, judge, plan), out, plan, own_loop=True))


async def acompare(
    systems: Mapping[str, Any],
    questions: Questions,
    *,
    judge: Judge,
    out: FilePath | None = None,
    gate: str | None = None,
    repeats: int = 1,
    concurrency: int = CONCURRENCY,
    timeout: float = 300.0,
    ask_again: Collection[str] = (),
) -> Summary:
    """The async form of `compare`. Async systems run on the caller's event loop."""
    plan = Plan(gate, repeats, concurrency, timeout, ask_again)
    loaded = await asyncio.to_thread(_loaded, systems, questions, judge, plan)
    return await _compare(*loaded, out, plan, own_loop=False)


@dataclass(frozen=True)
class Plan:
    """How a comparison is run. See `compare`."""

    gate: str | None
    repeats: int
    concurrency: int
    timeout: float
    ask_again: Collection[str]

    def check(self, names: Sequence[str]) -> None:
        require_count("repeats", self.repeats)
        require_count("concurrency", self.concurrency)
        if not (isinstance(self.timeout, int | float) and 0 < self.timeout < math.inf):
            raise InputError(f"timeout is {self.timeout!r}. Give a number of seconds above 0.")
        if isinstance(self.ask_again, str) or not isinstance(self.ask_again, Collection):
            raise InputError(f"ask_again is {self.ask_again!r}. Give a list of systems' names.")
        for name in self.ask_again:
            require_choice("system to ask again", name, names)
        if self.gate is not None and Gate(self.gate) and len(names) > 2:
            raise InputError(
                f"A gate compares two systems, and {len(names)} are given. Leave the gate out "
                "for a ranking, or give only the baseline and the candidate."
            )


class Comparison:
    """A folder checked against its judge, and the answers in it. Making one writes nothing."""

    def __init__(
        self,
        folder: Path,
        systems: Sequence[System],
        questions: Sequence[Question],
        judge: Judge,
        plan: Plan,
    ) -> None:
        if begun_header(folder) and not (folder / SYSTEMS_FILE).exists():
            raise InputError(
                f"{folder} holds a run that `compare` did not make. Give --out another folder."
            )
        self.folder, self._baseline = folder, systems[0].name
        self.resumed: Resumed = resume(folder, judge)
        self.answers = Answers(folder, systems, questions, plan.repeats, plan.ask_again)

    def begin(self) -> None:
        """Until the new answers are judged, the folder's earlier verdicts can pass no gate."""
        header = (
            existing_header(self.folder) or self.resumed.run([], baseline=self._baseline).header
        )
        write_header(self.folder, header, finished=False)
        with using(self.folder):
            (self.folder / REPORT_FILE).unlink(missing_ok=True)

    @contextmanager
    def judging(self, **subset: int | None) -> Iterator[Run]:
        """The run that judges the collected answers. `subset` holds more fields of `Coverage`."""
        with closing(Spool(pairs_of(self.answers))) as pairs:
            pairs.coverage = _coverage(self.answers).model_copy(update=subset)
            with self.resumed.run(pairs, baseline=self._baseline).begun() as run:
                yield run


def pairs_of(answers: Answers, assumed: Callable[[System], str] | None = None) -> Iterator[Pair]:
    """Every two answers to the same repeat of a question. The earlier system is side A.

    For an estimate, `assumed` gives a text in place of each missing answer.
    """
    for question in answers.questions:
        for asked in answers.repeats_of(question):
            given = {
                system.name: response
                for system in answers.systems
                if (response := answers.response(system, asked) or (assumed and assumed(system)))
            }
            for a, b in combinations(given, 2):
                sides = {"model_a": a, "model_b": b, "response_a": given[a], "response_b": given[b]}
                pair_id = _pair_id(asked) + (f" {a} vs {b}" if len(answers.systems) > 2 else "")
                yield Pair.model_validate(question.model_dump() | sides | {"id": pair_id})


def _pair_id(asked: Asked) -> str:
    return asked.question.id + (f" #{asked.repeat}" if asked.repeat > 1 else "")


def _coverage(answers: Answers) -> Coverage:
    """A question is unanswered if any repeat of it is."""
    unanswered, by_system = 0, Counter[str]()
    for question in answers.questions:
        names = [system.name for system in answers.systems if answers.lacks(system, question)]
        unanswered += bool(names)
        by_system.update(names)
    return Coverage(
        questions=len(answers.questions), unanswered=unanswered, unanswered_by=dict(by_system)
    )


def _loaded(
    systems: Mapping[str, Any], questions: Questions, judge: Judge, plan: Plan
) -> tuple[list[System], list[Question], Judge]:
    judge = unattended(judge, "compare")
    read = read_questions(questions)
    for warning in read.warnings:
        warnings.warn(warning, stacklevel=3)
    loaded = load_systems(systems)
    plan.check([system.name for system in loaded])
    return loaded, read.questions, judge


async def _compare(
    systems: list[System],
    questions: list[Question],
    judge: Judge,
    out: FilePath | None,
    plan: Plan,
    *,
    own_loop: bool,
) -> Summary:
    folder = Path(tempfile.mkdtemp(prefix="langgraph-jury-") if out is None else out).expanduser()
    with locked(folder):
        comparison = Comparison(folder, systems, questions, judge, plan)
        if supplied := comparison.resumed.supplied:
            warnings.warn(f"Resuming {folder} as it began, with {supplied}.", stacklevel=1)
        comparison.begin()
        await comparison.answers.collect(plan.concurrency, plan.timeout, own_loop=own_loop)
        with comparison.judging() as run:
            await complete(run, comparison.resumed.judge, lambda *_: None)
        return await asyncio.to_thread(partial(summarize, folder, gate=plan.gate, page=folder))
