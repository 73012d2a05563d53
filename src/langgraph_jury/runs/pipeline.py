"""The one pipeline: systems make attempts at cases, and a judge or a grader makes results.

Where the responses are recorded in files, the first stage is left out.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import filterfalse
from pathlib import Path
from typing import Any, cast

from langgraph_jury.errors import CostLimitError, InputError, option, setting
from langgraph_jury.files.disk import DiskList
from langgraph_jury.files.shapes import cells_for
from langgraph_jury.graph.builder import builder_of
from langgraph_jury.judges.method import Judge, require_source
from langgraph_jury.models.client import ModelClient
from langgraph_jury.models.spending import Share, SpendingLimit
from langgraph_jury.records import Row
from langgraph_jury.records.cases import Case
from langgraph_jury.records.json_data import Data
from langgraph_jury.records.kinds import GRADES
from langgraph_jury.runs.attempts import Answers, Attempts, Collect
from langgraph_jury.runs.early_stop import EarlyStop
from langgraph_jury.runs.judging import Judging
from langgraph_jury.runs.options import Options
from langgraph_jury.runs.pool import kind_of
from langgraph_jury.runs.progress import Progress
from langgraph_jury.runs.recorded import read_recorded
from langgraph_jury.runs.resuming import resume, reuse
from langgraph_jury.runs.store.answers import AnswerStore
from langgraph_jury.runs.store.folder import (
    Run,
    existing_header,
    locked,
    require_command,
    using,
    write_header,
)
from langgraph_jury.runs.store.selection import Items, Selection, Tournament
from langgraph_jury.runs.turns import Turns
from langgraph_jury.stats.win_rate import MIN_QUESTIONS
from langgraph_jury.systems.loading import System
from langgraph_jury.text import listed


@contextmanager
def open_job(
    folder: Path,
    judge: Judge,
    items: Items,
    options: Options,
    progress: Progress,
    systems: Sequence[System] = (),
) -> Iterator["Job"]:
    """The job, with its folder locked unless this is a dry run. With systems, `items` are cases."""
    command = kind_of(judge).command_for(systems=bool(systems))
    require_command(folder, command)
    source, tools = require_source(judge), [s.caller.tools if s.caller else None for s in systems]
    known = set[str]().union(*filter(None, tools)) if systems and all(tools) else None
    source.check(items, may_retrieve=any(not each.model for each in systems), tools=known)
    if systems and (hidden := source.expected_columns()):
        items = DiskList(case.without_columns(hidden) for case in items)
    for system in systems:
        _check_input(system, items[0], progress)
    if options.against and options.against.resolve() == folder.resolve():
        raise InputError(
            f"{option('against')} names {folder}, which this run would overwrite. Copy that "
            "folder, and name the copy."
        )
    job = partial(Job, folder, judge, items, options, progress, systems)
    if options.dry_run:
        yield job()
        return
    if options.max_cost is not None:
        _require_prices(judge, systems)
    if options.reuse:
        reuse(options.reuse, folder, command, answers=bool(systems) and options.resume)
    with locked(folder, command):
        yield job()


class Job:
    """A folder checked against its judge and its systems. Making one writes nothing."""

    def __init__(
        self,
        folder: Path,
        judge: Judge,
        items: Items,
        options: Options,
        progress: Progress,
        systems: Sequence[System],
    ) -> None:
        self.folder, self.kind = folder, kind_of(judge)
        self._items, self._progress = items, progress
        self.resumed = resume(folder, judge)
        self.source = require_source(self.resumed.judge)
        seed = (
            self.source.spec.model_options.get("seed", 0) if options.seed is None else options.seed
        )
        self._options = replace(options, seed=cast(int, seed))
        self._selection = Selection(options.limit, options.sample, cast(int, seed))
        self._continues = options.resume
        self._ahead: Run | None = None
        """The run as it was judged while the answers came."""
        self.attempts = self._attempts_of(systems) if systems else None
        self.has_begun_asking = False
        """Whether the folder's answers are now this job's, so that a stop can be resumed."""

    def _attempts_of(self, systems: Sequence[System]) -> Attempts:
        folder, options = self.folder, self._options
        with using(folder):
            store = AnswerStore(folder)
        header = existing_header(folder)
        if header and not header.finished and store.has_answers:
            if not (options.resume or options.ask_again):
                raise InputError(
                    f"{folder} holds a run that was stopped. Add {option('resume', True)} to keep "
                    f"its answers and ask for the missing ones, or {option('ask_again', ['NAME'])} "
                    "for each system whose answers are to be replaced."
                )
            self._continues = True
        if not self._continues:
            store.restart()
        recorded = {
            each.name: read_recorded(each, self._items, folder, options, self._progress)
            for each in systems
            if not each.caller
        }
        cases = DiskList(map(self._items.__getitem__, self._selection.indices(self._items)))
        return Attempts(folder, store, systems, recorded, cases, options)

    async def complete(
        self, on_row: Callable[[Row], object] | None = None, *, own_loop: bool = True
    ) -> Run:
        """Ask and judge what is missing. `on_row` gets each new result, once it is on disk."""
        options = self._options
        if self.attempts:
            await self._ask(self.attempts, own_loop)
        run = self.run()
        stop = EarlyStop(run, options) if options.stop_early and not self.attempts else None
        with run.begun(), self._progress.judging(run, self.resumed.supplied) as shown:

            def done(index: int | None, row: Row) -> None:
                shown(index, row)
                if on_row and index is not None:
                    on_row(row)

            (limit := SpendingLimit(self._left())).charge(run.spent())
            judging = Judging(run, self.resumed.judge, limit, options.scheduler, done)
            try:
                await judging.complete(stop)
            except CostLimitError as error:
                raise self._stop(run.spent().cost or 0, str(error)) from None
        return run

    def run(self, assumed: str | None = None, **more: Any) -> Run:
        """The second stage. The text `assumed` stands in for the answers that have not come."""
        options = self._options
        given = {"max_pairs": options.max_pairs, "ignored": sorted(options.ignore or ()), **more}
        if self.attempts is None:
            again = self.resumed.judges_again(options.resume)
            return self.resumed.run(
                self._items, self._selection, controls=options.controls, judge_again=again, **given
            )
        answers = Answers(self.attempts, assumed)
        if self._ahead:
            answers.coverage.stop_rule = self._ahead.header.coverage.stop_rule
        if len(self.attempts.cases) < len(self._items):
            subset = {"limit": self._selection.limit, "sample": self._selection.sample}
            subset["all_questions"] = len(self._items)
            answers.coverage = answers.coverage.model_copy(update=subset)
        whole = Selection(seed=self._selection.seed)
        if self.kind is GRADES:
            return self.resumed.run(answers, whole, ahead=self._ahead, **given)
        return self.resumed.run(
            Tournament(answers, answers.coverage),
            whole,
            ahead=self._ahead,
            baseline=answers.systems[0],
            controls=self._has_controls(self.attempts),
            **given,
        )

    def _has_controls(self, attempts: Attempts) -> bool | None:
        """By default wherever a gate could pass, so that a later `report` decides the same way.

        None leaves it as the folder has it.
        """
        options = self._options
        if options.controls is not None or self.kind is GRADES:
            return options.controls
        if self._continues and not options.gate and existing_header(self.folder):
            return None
        could_pass = len(attempts.systems) == 2 and len(attempts.cases) >= MIN_QUESTIONS
        return self.source.spec.calls_a_model and bool(options.gate or could_pass)

    async def _ask(self, attempts: Attempts, own_loop: bool) -> None:
        if attempts.missing:
            self._set_up_models(attempts)
        header = existing_header(self.folder) or self.resumed.run([], self._selection).header
        if (controls := self._has_controls(attempts)) is not None:
            header.controls = controls
        header.usage = header.usage if self._continues else None
        header.baseline = None if self.kind is GRADES else attempts.systems[0]
        # A new run makes its results anew from the cache, so that it counts only its own cost.
        header.outdated |= not self._continues or self.resumed.judges_again(self._options.resume)
        attempts.save({})  # Earlier answers are set aside before the run is marked as begun.
        write_header(self.folder, header, finished=False)
        self.has_begun_asking = True
        attempts.keep_recorded()
        user, options = builder_of(attempts.user), self._options
        turns = Turns(attempts.to_ask, self.source.models(), user and user.source, options)
        flows = turns.judge_is_apart and attempts.missing and not options.max_pairs
        limit = SpendingLimit(self._left(self._judge_spent()))
        try:
            with (
                self._progress.asking(attempts) as done,
                attempts.collecting(turns, Share(limit), done, own_loop=own_loop) as collect,
            ):
                if flows or options.stop_early:
                    await self._ask_and_judge(attempts, collect, turns, limit)
                else:
                    await collect(turns.blocks(attempts.count))
        except CostLimitError as error:
            hint = f"{error} For a system, give {_price_of('NAME')}."
            raise self._stop(self._judge_spent(), hint) from None
        attempts.save_figures()
        for field in filterfalse(attempts.have_a_field, self._options.ignore or ()):
            self._progress.warn(f"No answer has a field {field!r} to ignore. Check its spelling.")

    async def _ask_and_judge(
        self, attempts: Attempts, collect: Collect, turns: Turns, limit: SpendingLimit
    ) -> None:
        run, options = self.run("not yet", is_ahead=True), self._options
        stop = EarlyStop(run, options) if options.stop_early else None
        with run.begun():
            share = Share(limit, spent := run.spent())
            limit.dollars = self._left(spent.cost or 0)  # After a kill, the header lacks some.
            judging = Judging(run, self.resumed.judge, share, options.scheduler, run.note_tried)
            await judging.beside(attempts, collect, turns, stop)
        self._ahead = run
        if stop and stop.stopped_at:
            self._selection = replace(self._selection, sample=stop.stopped_at)
            attempts.keep_only(self._selection.indices(attempts.cases))

    def _judge_spent(self) -> float:
        header = existing_header(self.folder)
        return (header and header.usage and header.usage.cost) or 0

    def _set_up_models(self, attempts: Attempts) -> None:
        """A missing key or an unknown provider then shows before any answer is paid for."""
        clients = [] if self._options.scheduler else self.source.models()
        clients += (s.model.client for s in attempts.to_ask if s.model and attempts.lacking(s.name))
        for client in clients:
            if isinstance(client, ModelClient) and not client.backend.embedded:
                _ = client.backend.model

    def _left(self, judge_spent: float = 0) -> float:
        most = math.inf if self._options.max_cost is None else self._options.max_cost
        return max(0, most - (self.attempts.store.spent if self.attempts else 0) - judge_spent)

    def _stop(self, judge_spent: float, otherwise: str) -> CostLimitError:
        """A stage knows only what was left for it. It also stops where a price proves unknown."""
        if not self.attempts or self._left(judge_spent) > 1e-9:
            return CostLimitError(otherwise)
        return CostLimitError(
            f"The systems and the judge have cost ${self.attempts.store.spent + judge_spent:.4g}, "
            f"and the limit is ${self._options.max_cost:g} ({option('max_cost')})."
        )

    def estimate(self) -> Data:
        """What is left to do. `cost` is the judge's, and `systems_cost` each system's."""
        from langgraph_jury.runs.estimate import ASSUMED_ANSWER, asking_left, judging_left

        asking = asking_left(self.attempts) if self.attempts else {}
        return asking | judging_left(self.run(ASSUMED_ANSWER), self.resumed.judge)


def _check_input(system: System, case: Case, progress: Progress) -> None:
    """Say which columns a system gets. One that no column fits is refused before any call."""
    if (caller := system.caller) is None:
        return
    if given := cells_for(caller.reads, case.columns()):
        progress.has_read([f"{system.name} is given the columns {listed(list(given))}."], ())
    if kept_back := sorted(cells_for(caller.reads, case.metadata).keys() - given.keys()):
        progress.warn(
            f"{system.name} is not given {listed(kept_back)}: a column with such a name may hold "
            "the answer. If it does not, rename both the column and the system's field."
        )
    try:
        caller.call_for(case, None, False)
    except InputError:
        raise
    except Exception:  # A fault of this row alone, which its attempt will record.
        return


def _require_prices(judge: Judge, systems: Sequence[System]) -> None:
    needs = f"{option('max_cost')} needs the price of"
    for client in require_source(judge).models():
        if isinstance(client, ModelClient) and client.backend.cost_of(1, 1) is None:
            raise InputError(
                f"{needs} {client.backend.name}, which is not known. Give {option('price')}: the "
                "dollars for a million tokens in and out. A reviewer's or a later stage's model "
                "has a `price` of its own."
            )
    for system in systems:
        if system.model and system.model.client.backend.cost_of(1, 1) is None:
            raise InputError(
                f"{needs} the system {system.name!r}, which is not known. Give "
                f"{_price_of(system.name)}."
            )


def _price_of(system: str) -> str:
    return f"its model a price with {setting('price', None, system)}"
