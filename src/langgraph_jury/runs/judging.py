"""The pipeline's second stage: the judge's work, after the systems' or beside it."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from itertools import chain
from typing import cast

from langgraph_jury.judges.method import Judge
from langgraph_jury.models.spending import SpendingLimit, spending_within
from langgraph_jury.records import Usage
from langgraph_jury.runs.attempts import Answers, Attempts, Collect
from langgraph_jury.runs.early_stop import EarlyStop
from langgraph_jury.runs.pool import Pool, for_each, open_pool
from langgraph_jury.runs.progress import OnRow
from langgraph_jury.runs.rounds import rounds
from langgraph_jury.runs.store.folder import Run, StoppedError, using
from langgraph_jury.runs.store.ledger import Ledger
from langgraph_jury.runs.store.selection import Tournament
from langgraph_jury.runs.turns import Turns


@dataclass(frozen=True)
class Judging:
    """The run is open, and `limit` has been charged with what it spent before."""

    run: Run
    judge: Judge
    limit: SpendingLimit
    scheduler: str | None
    done: OnRow

    async def complete(self, stop: EarlyStop | None) -> None:
        """Judge what the run lacks."""
        batches = (batch for batch in self._batches(stop) if batch[1])
        if first := next(batches, None):
            async with self._pool() as pool:
                for ledger, indices in chain([first], batches):
                    await self._judge_all(pool, ledger, indices)
        if stop and stop.stopped_at:
            self.run.keep_sample(stop.stopped_at)
        self.run.finish()

    def _batches(self, stop: EarlyStop | None) -> Iterator[tuple[Ledger, list[int]]]:
        run = self.run
        if run.controls:
            yield run.controls, run.pending_controls
        if stop:
            yield from ((run.ledger, run.ledger.pending(block)) for block in stop.blocks())
        else:
            for indices in rounds(run, run.matches) if run.matches else [run.pending]:
                yield run.ledger, indices

    async def beside(
        self, attempts: Attempts, collect: Collect, turns: Turns, stop: EarlyStop | None
    ) -> None:
        """Collect answers, and judge them as they come. The run has an item for each that may.

        Without `stop`, this ends with the last answer, and leaves the rest to `complete`.
        """
        run, items = self.run, cast(Answers | Tournament, self.run.pairs)

        async def is_ready(index: int) -> bool:
            is_answered = await attempts.will_have(*items.answers_in(index))
            return is_answered and bool(stop or not attempts.are_all_in)

        async def ask_and_judge(blocks: list[list[int]], indices: list[int]) -> None:
            places = {number: place for place, number in enumerate(chain(*blocks))}
            pending = run.ledger.pending(indices)
            pending.sort(key=lambda index: places[items.answers_in(index)[0]])
            stages: list[Callable[[], Awaitable[None]]] = [
                lambda: collect(blocks),
                lambda: self._judge_all(pool, run.ledger, pending, is_ready),
            ]
            await for_each(stages, lambda stage: stage(), 2 if turns.judge_is_apart else 1)

        async with self._pool() as pool:
            if stop is None:
                await ask_and_judge(turns.blocks(attempts.count), run.selected)
            for block in stop.blocks() if stop else ():
                await ask_and_judge([sorted({items.answers_in(i)[0] for i in block})], block)

    @asynccontextmanager
    async def _pool(self) -> AsyncIterator[Pool]:
        try:
            async with open_pool(self.judge, self.run.cache, self.scheduler) as pool:
                yield pool
        finally:
            with suppress(StoppedError):  # On a full disk, the first error is the one to show.
                self.run.keep_spent(self.limit.usage)

    async def _judge_all(
        self,
        pool: Pool,
        ledger: Ledger,
        indices: Iterable[int],
        is_ready: Callable[[int], Awaitable[bool]] | None = None,
    ) -> None:
        async def judge(index: int) -> None:
            if is_ready and not await is_ready(index):
                return
            if self.scheduler:
                self.limit.check()
            row = await pool.row_for(ledger.pairs[index])
            with using(self.run.folder):
                ledger.append(index, row)
            self.done(index if ledger is self.run.ledger else None, row)
            if self.scheduler:  # Workers do not see the limit, so whole pairs are charged.
                self.limit.charge(Usage(**row["usage"]))

        with spending_within(self.limit):
            await for_each(indices, judge, pool.width)
