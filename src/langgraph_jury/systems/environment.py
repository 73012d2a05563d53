"""Runs the user's `setup` around an attempt, as pytest runs a fixture around a test."""

import asyncio
import threading
from collections.abc import Callable, Generator
from concurrent.futures import Future, wait
from typing import Any

from langgraph_jury.models.faults import describe
from langgraph_jury.records.json_data import Data
from langgraph_jury.systems.background import in_thread
from langgraph_jury.systems.importing import place_of

Setup = Callable[[Data], Generator[Any, None, Any]]


class SetupFailedError(Exception):
    """The message is the attempt's error."""


class Environment:
    """Both halves of `setup` run on one thread of their own, as an SQLite connection needs."""

    def __init__(self, setup: Setup, row: Data, seconds: float) -> None:
        self._seconds, self._is_over = seconds, threading.Event()
        self._made: Future[Any] = Future()
        self._ended = in_thread(lambda: self._run(setup, row))

    def _run(self, setup: Setup, row: Data) -> Any:
        try:
            steps = setup(row)
            self._made.set_result((next(steps), None))
        except StopIteration:
            return self._made.set_result((None, "The setup ended without a `yield`."))
        except BaseException as error:
            return self._made.set_result((None, _failure("The setup", error)))
        self._is_over.wait()
        try:
            next(steps)
        except StopIteration as end:
            return end.value, None
        except BaseException as error:
            return None, _failure("The setup's clean-up", error)
        steps.close()
        return None, "The setup has more than one `yield`."

    async def context(self) -> Any:
        """What it yields."""
        return await self._outcome(self._made, "The setup")

    async def outcome(self) -> Any:
        """Has it clean up, and gives what it returns."""
        self._is_over.set()
        return await self._outcome(self._ended, "The setup's clean-up")

    def close(self) -> None:
        """Blocks, since a run that is being stopped would cancel any `await`."""
        self._is_over.set()
        wait([self._ended], self._seconds)

    async def _outcome(self, future: Future[Any], what: str) -> Any:
        done, _ = await asyncio.wait([asyncio.wrap_future(future)], timeout=self._seconds)
        late = None, f"{what} timed out after {self._seconds:g} seconds."
        value, error = future.result() if done else late
        if error:
            self._is_over.set()
            raise SetupFailedError(error)
        return value


def _failure(what: str, error: BaseException) -> str:
    return f"{what} failed{place_of(error)} with {describe(error)}"
