"""Collects the answers that a run folder still lacks, and sums up what each system's took."""

import asyncio
import math
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from langgraph_jury.errors import CostLimitError
from langgraph_jury.experiments.systems.asking import ask
from langgraph_jury.experiments.systems.loading import System
from langgraph_jury.files.questions import Question
from langgraph_jury.models.spending import SpendingLimit, spending_within
from langgraph_jury.records import Message, Usage, fingerprint
from langgraph_jury.records.answers import Answer
from langgraph_jury.store.answers import AnswerStore
from langgraph_jury.store.folder import using


class Asked(NamedTuple):
    """One repeat of one question."""

    question: Question
    repeat: int

    @property
    def key(self) -> str:
        """Only what a system is given counts, so an edited reference costs no new answer."""
        return fingerprint([self.question.question, self.question.context, self.repeat])[:24]


class Answers:
    """Each system's answers to each repeat of each question. Making one writes nothing."""

    def __init__(
        self,
        folder: Path,
        systems: Sequence[System],
        questions: Sequence[Question],
        repeats: int,
        ask_again: Collection[str],
    ) -> None:
        self.systems, self.questions, self.repeats = systems, questions, repeats
        self._folder = folder
        with using(folder):
            self._store = AnswerStore(folder)
        self.damaged = self._store.damaged
        self.changed: dict[str, list[str]] = {}
        """The systems whose earlier answers are set aside, and which of their parts changed."""
        for system in systems:
            parts = self._store.register(
                system.name, system.parts(), again=system.name in ask_again
            )
            if parts is not None:
                self.changed[system.name] = parts
        self.total = len(systems) * sum(1 for _ in self._distinct())
        self.missing = sum(1 for system in systems for _ in self._missing(system))

    @property
    def spent(self) -> float:
        """The known dollars that the systems have cost, over all the times that they were asked."""
        return self._store.spent

    def response(self, system: System, asked: Asked) -> str | list[Message] | None:
        is_answered = self._store.is_answered(system.name, asked.key)
        return self._get(system, asked).response if is_answered else None

    def _get(self, system: System, asked: Asked) -> Answer:
        with using(self._folder):
            return self._store.get(system.name, asked.key)

    def repeats_of(self, question: Question) -> list[Asked]:
        return [Asked(question, repeat) for repeat in range(1, self.repeats + 1)]

    def lacks(self, system: System, question: Question) -> bool:
        keys = (asked.key for asked in self.repeats_of(question))
        return not all(self._store.is_answered(system.name, key) for key in keys)

    async def collect(
        self,
        concurrency: int,
        timeout: float,
        done: Callable[[Answer], None] = lambda _: None,
        *,
        budget: float = math.inf,
        own_loop: bool = True,
    ) -> None:
        """Ask for what is missing or failed. `done` is called once an answer is on disk.

        `budget` is in dollars, for this call alone.
        """
        limit, spent_before = SpendingLimit(budget), self.spent

        def note_spending() -> None:
            known = sum(used.cost or 0 for used in limit.usage.by_model.values())
            self._store.spent = max(self.spent, spent_before + known)

        async def work(system: System, waiting: Iterator[Asked]) -> None:
            for asked in waiting:
                with spending_within(limit):
                    answer = await ask(system, asked.question, timeout, own_loop=own_loop)
                note_spending()
                about = {"id": asked.question.id, "repeat": asked.repeat}
                with using(self._folder):
                    self._store.append(system.name, asked.key, about, answer)
                done(answer)

        self._save({})
        queues = [self._missing(system) for system in self.systems]
        try:
            # One system at a time, so that none slows another. Each gets a few questions first,
            # so that a wrong key or address shows before much is spent.
            for is_trial in (True, False):
                for system, queue in zip(self.systems, queues, strict=True):
                    # Waiting for a model's own limit would count as latency.
                    most = system.model.client.scheduler.limit if system.model else concurrency
                    width = min(concurrency, most)
                    waiting = islice(queue, width) if is_trial else queue
                    await _all([asyncio.create_task(work(system, waiting)) for _ in range(width)])
        finally:
            if self.missing:
                note_spending()
                for system in self.systems:
                    self._store.forget_state(system.name, system.parts())
                self._save({})
        self._save({system.name: self._figures(system) for system in self.systems})

    def _save(self, figures: dict[str, Any]) -> None:
        with using(self._folder):
            self._store.save_systems(figures)
            self._store.tidy()

    def _distinct(self) -> Iterator[Asked]:
        """Rows that give the systems the same input share their answers."""
        seen = set()
        for question in self.questions:
            if (key := Asked(question, 1).key) not in seen:
                seen.add(key)
                yield from self.repeats_of(question)

    def _missing(self, system: System) -> Iterator[Asked]:
        return (a for a in self._distinct() if not self._store.is_answered(system.name, a.key))

    def _figures(self, system: System) -> dict[str, Any]:
        """Means leave out failed answers, which would make a broken system look quick and cheap."""
        seconds, tool_calls, errors, first_error = [], 0, 0, None
        answered, failed = Usage(), Usage()
        for asked in self._distinct():
            answer = self._get(system, asked)
            if answer.error:
                errors, failed = errors + 1, failed + answer.usage
                first_error = first_error or {"id": asked.question.id, "error": answer.error}
            else:
                seconds.append(answer.seconds)
                tool_calls, answered = tool_calls + answer.tool_calls, answered + answer.usage

        def mean(total: float | None) -> float | None:
            return total / len(seconds) if seconds and total is not None else None

        # Where no model call was seen, the system may have made some in a way that cannot be.
        metered = answered.model_dump() if answered.calls else {}
        total = answered + failed
        median, slow = np.percentile(seconds, [50, 95]).tolist() if seconds else (None, None)
        return {
            "spec": system.spec,
            "answered": len(seconds),
            "failed": errors,
            "first_error": first_error,
            "latency": median,
            "latency_p95": slow,
            "tool_calls": mean(tool_calls),
            **{name: mean(metered.get(name)) for name in ("input_tokens", "output_tokens", "cost")},
            "usage": total.model_dump() | ({} if total.calls else {"cost": None}),
        }


async def _all(workers: list[asyncio.Task[None]]) -> None:
    """The first exception cancels the rest, but at the cost limit, paid calls are awaited."""
    try:
        await asyncio.gather(*workers)
    except CostLimitError:
        await asyncio.wait(workers)
        raise
    finally:
        for worker in workers:
            worker.cancel()
        await asyncio.gather(*workers, return_exceptions=True)
