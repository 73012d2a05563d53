"""The pipeline's first stage: each system's attempts at the cases, as items for a judge."""

from asyncio import Event, Lock
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np

from langgraph_jury.errors import InputError, mapping, option
from langgraph_jury.files.disk import DiskList
from langgraph_jury.graph.builder import Graph, builder_of
from langgraph_jury.models.client import ModelClient
from langgraph_jury.models.spending import SpendingLimit, spending_within
from langgraph_jury.records import Pair, Usage
from langgraph_jury.records.cases import WHOLE_ROW, Answered, Attempt, Case, Coverage
from langgraph_jury.records.json_data import Data
from langgraph_jury.records.messages import (
    Response,
    ending_of,
    tool_calls_of,
    truncation_of,
    without_fields,
)
from langgraph_jury.records.summary import SystemFigures
from langgraph_jury.runs.options import Options
from langgraph_jury.runs.pool import for_each
from langgraph_jury.runs.progress import OnAttempt
from langgraph_jury.runs.recorded import Recorded
from langgraph_jury.runs.store.answers import AnswerStore, answer_key
from langgraph_jury.runs.store.folder import using
from langgraph_jury.runs.store.selection import Items
from langgraph_jury.runs.turns import Turns
from langgraph_jury.systems.attempting import attempt
from langgraph_jury.systems.conversation import Rules
from langgraph_jury.systems.loading import System
from langgraph_jury.systems.user import create_simulated_user

Collect = Callable[[Sequence[list[int]]], Awaitable[None]]


class Attempts:
    """The attempts that a folder has and lacks. Making one writes nothing.

    The repeats of all cases are numbered from 0, the first case's first.
    """

    def __init__(
        self,
        folder: Path,
        store: AnswerStore,
        systems: Sequence[System],
        recorded: Mapping[str, Recorded],
        cases: Items,
        options: Options,
    ) -> None:
        self.folder, self.store, self.cases = folder, store, cases
        self.systems = [system.name for system in systems]
        self.to_ask = [system for system in systems if system.caller]
        self._specs = {system.name: system.spec for system in systems}
        self._recorded, self.options = recorded, options
        self.user = _user_for(cases, options) if self.to_ask else None
        self._keys: dict[str, list[str]] = {}
        for system in systems:
            name, caller = system.name, system.caller
            reads = list(caller.reads if caller else recorded[name].reads)
            if caller and (system.setup or callable(options.on_interrupt)):
                reads.append(WHOLE_ROW)  # Those functions may act on any part of it.
            again = not caller or name in (options.ask_again or ())
            store.register(name, self._identity_of(system), reads, again)
            repeats = range(1, options.repeats + 1)
            self._keys[name] = [answer_key(case, n, reads) for case in cases for n in repeats]
        self.total = sum(len(self._distinct(system.name)) for system in self.to_ask)
        self._due = {
            (name, self._keys[name][number])
            for name in (system.name for system in self.to_ask)
            for number in self.lacking(name)
        }
        self.missing, self._news = len(self._due), Event()

    def _identity_of(self, system: System) -> str | None:
        """With the conditions that it answers under, which a resumed run must not change."""
        given = self.options.given(["setup", "on_interrupt", "max_turns"] if system.caller else [])
        if system.caller and (user := builder_of(self.user)):
            given["user"] = cast(ModelClient, user.source).backend.name
        named = [f"{key} {_name_of(value)}" for key, value in given.items()]
        return ", ".join([system.identity or "an object", *named]) if named else system.identity

    @property
    def count(self) -> int:
        return len(self.cases) * self.options.repeats

    def asked(self, number: int) -> tuple[Case, int]:
        """The case, and which repeat of it this is, from 1."""
        index, repeat = divmod(number, self.options.repeats)
        return self.cases[index], repeat + 1

    def _distinct(self, name: str) -> list[int]:
        """Rows that give a system the same input share its answer."""
        return list({key: number for number, key in enumerate(self._keys[name])}.values())

    def answered(self, name: str) -> list[bool]:
        return [self.store.is_answered(name, key) for key in self._keys[name]]

    def lacking(self, name: str) -> list[int]:
        keys = self._keys[name]
        return [n for n in self._distinct(name) if not self.store.is_answered(name, keys[n])]

    def get(self, name: str, number: int) -> Attempt | None:
        with using(self.folder):
            return self.store.get(name, self._keys[name][number])

    def _keep(self, name: str, number: int, made: Attempt) -> None:
        case, repeat = self.asked(number)
        with using(self.folder):
            self.store.append(
                name, self._keys[name][number], {"id": case.id, "repeat": repeat}, made
            )

    def keep_recorded(self) -> None:
        for name, recorded in self._recorded.items():
            for number in self.lacking(name):
                self._keep(name, number, recorded.attempt(*self.asked(number)))

    @contextmanager
    def collecting(
        self, turns: Turns, limit: SpendingLimit, done: OnAttempt, *, own_loop: bool
    ) -> Iterator[Collect]:
        """Yields a function that asks for what is missing or failed in some blocks of cases."""
        spent_before, options = self.store.spent, self.options
        limits = (options.timeout, options.max_calls, options.max_turns)
        rules, shared_state = Rules(*limits, self.user, options.on_interrupt, own_loop), Lock()
        unasked, warm = set(self._due), set[str]()

        def note_spending() -> None:
            known = sum(used.cost or 0 for used in limit.usage.by_model.values())
            self.store.spent = spent_before + known

        async def ask(system: System, number: int) -> None:
            if (due := (system.name, self._keys[system.name][number])) not in unasked:
                return
            unasked.remove(due)
            is_cold = system.name not in warm
            with spending_within(limit):
                made = await attempt(system, *self.asked(number), rules, shared_state)
            made.is_cold = is_cold
            if made.response is not None:
                warm.add(system.name)
            note_spending()
            self._keep(system.name, number, made)
            done(system.name, made)
            self._settle([due])

        async def take(lane: Iterator[tuple[System, list[int]]]) -> None:
            for system, numbers in lane:
                # Waiting for a model's own limit would count as latency.
                most = [system.model.client.scheduler.limit] if system.model else []
                await for_each(numbers, partial(ask, system), min([options.width, *most]))

        async def collect(blocks: Sequence[list[int]]) -> None:
            try:
                await for_each(turns.of_lanes(blocks), take, len(turns.lanes))
            except BaseException:
                self._settle(list(self._due))  # Or the judge would wait for them.
                raise

        try:
            yield collect
        finally:
            if self.missing:
                note_spending()
                self.save({})

    def _settle(self, keys: Iterable[tuple[str, str]]) -> None:
        self._due.difference_update(keys)
        self._news.set()  # This wakes all who wait, though it is cleared at once.
        self._news.clear()

    @property
    def are_all_in(self) -> bool:
        return not self._due

    async def will_have(self, number: int, names: Sequence[str]) -> bool:
        """Waits until these systems have been asked a case, and says if they all answered."""
        keys = [(name, self._keys[name][number]) for name in names]
        while not self._due.isdisjoint(keys):
            await self._news.wait()
        return all(self.store.is_answered(*key) for key in keys)

    def keep_only(self, indices: Sequence[int]) -> None:
        """Leave the other cases out of the results. Their answers stay in the folder."""
        repeats = self.options.repeats
        self.cases = DiskList(map(self.cases.__getitem__, indices))
        for name, keys in self._keys.items():
            self._keys[name] = [keys[i * repeats + n] for i in indices for n in range(repeats)]

    def save_figures(self) -> None:
        self.save({name: self._figures(name) for name in self.systems})

    def have_a_field(self, field: str) -> bool:
        made = (self.get(name, n) for name in self.systems for n in self._distinct(name))
        responses = (each.response for each in made if each and each.response)
        return any(without_fields(r, [field]) != without_fields(r, [""]) for r in responses)

    def save(self, figures: Mapping[str, Any]) -> None:
        with using(self.folder):
            self.store.save_systems(figures)
            self.store.tidy()

    def _figures(self, name: str) -> SystemFigures:
        """Means leave out failed answers, which would make a broken system look quick and cheap."""
        cold, warm, failed_ids, first_error, is_known = list[float](), list[float](), [], None, True
        answered, failed, count, calls, truncated = Usage(), Usage(), 0, 0, 0
        void, retried, ended, of_the_user = list[str | None](), 0, Counter[str](), Usage()
        for number in self._distinct(name):
            made = self.get(name, number)
            assert made
            of_the_user += made.user_usage or Usage()
            retried += bool(made.void_tries and not made.void)
            if made.void:
                void.append(f"question {self.asked(number)[0].id}: {made.error}")
                of_the_user += made.usage
                continue
            if made.response is None:
                failed_ids.append(self.asked(number)[0].id)
                failed, first_error = failed + made.usage, first_error or made.error
                continue
            if made.seconds is not None:
                (cold if made.is_cold else warm).append(made.seconds)
            count, calls = count + 1, calls + len(tool_calls_of(made.response))
            answered, is_known = answered + made.usage, is_known and not made.tokens_unknown
            ended.update(filter(None, [ending_of(made.response)]))
            truncated += bool(truncation_of(made.response))

        def mean(total: float | None) -> float | None:
            return total / count if count and total is not None else None

        # With no call seen the cost is unknown, not zero: it may call models without LangChain.
        metered = answered.model_dump() if answered.calls and is_known else {}
        total = answered + failed
        seconds = warm or cold  # A first answer may have waited for a model to load.
        median, slow = np.percentile(seconds, [50, 95]).tolist() if seconds else (None, None)
        return {
            "spec": self._specs[name],
            "answered": count,
            "failed": len(failed_ids),
            "failed_ids": list(dict.fromkeys(failed_ids)),
            "first_error": first_error,
            "truncated": truncated,
            "void": len(void),
            "first_void": next(iter(void), None),
            "retried": retried,
            "ended": dict(ended),
            "user_usage": of_the_user.model_dump() if of_the_user.calls else None,
            "latency": median,
            "latency_p95": slow,
            "tool_calls": mean(calls),
            "input_tokens": mean(metered.get("input_tokens")),
            "output_tokens": mean(metered.get("output_tokens")),
            "cost": mean(metered.get("cost")),
            "usage": total.model_dump() | ({} if total.calls else {"cost": None}),
        }


def _name_of(value: Any) -> str:
    return str(getattr(value, "__name__", type(value).__name__) if callable(value) else value)


def _user_for(cases: Items, options: Options) -> Graph | None:
    goals = [case.id for case in cases if getattr(case, "goal", None)]
    if goals and options.user is None:
        raise InputError(
            f"Rows with a goal need a simulated user, and there are {len(goals):,} (the first is "
            f"{goals[0]!r}). Name its model with {option('user')}, or leave the column out with "
            f"{mapping(goal='')}."
        )
    if options.user is not None and not goals:
        raise InputError(
            f"{option('user')} is for rows with a goal, and none has one. Add a column 'goal', or "
            f"name it with {mapping(goal='COLUMN')}."
        )
    is_made = options.user is None or builder_of(options.user)
    user: Graph | None = options.user if is_made else create_simulated_user(options.user)
    return user


class Answers:
    """The attempts that gave an answer: a list of cases to grade, and a table of pairs to judge."""

    def __init__(self, attempts: Attempts, assumed: str | None = None) -> None:
        """With `assumed`, that text stands in for each answer until it has come."""
        self.systems, self._attempts, self._assumed = attempts.systems, attempts, assumed
        answered = np.array([attempts.answered(name) for name in self.systems]) | bool(assumed)
        self._usable = answered
        self._listed = np.argwhere(self._usable.T)
        is_void = np.zeros_like(answered)
        for place, number in np.argwhere(~answered).tolist():
            made = attempts.get(self.systems[place], number)
            is_void[place, number] = bool(made and made.void)
        # A case is unanswered if any repeat of it is.
        shape = (len(self.systems), len(attempts.cases), -1)
        gaps, void = ((each.reshape(shape).any(axis=2)) for each in (~answered & ~is_void, is_void))

        def by_system(lost: Any) -> dict[str, int]:
            counts = zip(self.systems, lost.sum(axis=1).tolist(), strict=True)
            return {name: count for name, count in counts if count}

        self.coverage = Coverage(
            questions=len(attempts.cases),
            unanswered=int(gaps.any(axis=0).sum()),
            unanswered_by=by_system(gaps),
            void=int((void.any(axis=0) & ~gaps.any(axis=0)).sum()),
            void_by=by_system(void & ~gaps),
        )

    def shared(self, a: str, b: str, /) -> list[int]:
        both = self._usable[self.systems.index(a)] & self._usable[self.systems.index(b)]
        return np.flatnonzero(both).tolist()

    def pair(self, number: int, a: str, b: str, /) -> Pair:
        responses = {
            "response_a": self._response(a, number),
            "response_b": self._response(b, number),
        }
        case = self._case(number, f" {a} vs {b}" if self.systems[2:] else "")
        return Pair.model_validate(case | responses | {"model_a": a, "model_b": b})

    def __len__(self) -> int:
        return len(self._listed)

    def answers_in(self, index: int) -> tuple[int, list[str]]:
        """The number of an item's case, and its system."""
        number, place = self._listed[index].tolist()
        return number, [self.systems[place]]

    def __getitem__(self, index: int, /) -> Answered:
        number, [name] = self.answers_in(index)
        case = self._case(number, f" {name}" if self.systems[1:] else "")
        return Answered.model_validate(
            case | {"response": self._response(name, number), "model": name}
        )

    def __iter__(self) -> Iterator[Answered]:
        return map(self.__getitem__, range(len(self)))

    def _case(self, number: int, suffix: str) -> Data:
        case, repeat = self._attempts.asked(number)
        return case.model_dump() | {"id": case.id + (f" #{repeat}" if repeat > 1 else "") + suffix}

    def _response(self, name: str, number: int) -> Response:
        made = self._attempts.get(name, number)
        if made and made.response is not None:
            return without_fields(made.response, self._attempts.options.ignore or ())
        return f"{name} {number}: {self._assumed}"  # Equal texts would tie without a call.
