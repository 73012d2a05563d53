"""Calls a grader inside an app, where it may neither raise nor keep the agent waiting."""

import asyncio
import time
import warnings
from collections.abc import Callable
from concurrent.futures import wait
from contextvars import Context, copy_context
from functools import partial
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.errors import GraphBubbleUp

from langgraph_jury.errors import SetupError
from langgraph_jury.graph.builder import State, result_of
from langgraph_jury.graph.steps import Steps, Wait, progress_writer, reporting_to
from langgraph_jury.judges.method import Judge
from langgraph_jury.models.connection import run_watch
from langgraph_jury.models.faults import describe
from langgraph_jury.records.kinds import GRADES
from langgraph_jury.systems.background import in_thread

_LONGEST_WAIT = 60
"""For one wait of several: a thread cannot be told to wait for ever."""


def graded(grader: Judge, texts: Callable[[], State], seconds: float) -> Steps[State]:
    """The grade. It has failed if the grader raises, or finishes no step for `seconds`."""
    call = _Call(grader, texts, seconds)
    try:
        grade = result_of(grader, (yield Wait(call.blocking, call.awaiting)))
    except GraphBubbleUp:
        raise
    except Exception as error:
        grade = GRADES.failed(f"The review failed with {describe(error)}")
    finally:
        call.is_over = True
    if grade["error"] and grade["passed"]:  # The missing reviews might have objected.
        grade |= {"status": "failed", **GRADES.when_failed}
    if grade["passed"] is None:
        warnings.warn(f"A review failed, and approves nothing. {grade['error']}", stacklevel=1)
    return grade


class _Call:
    def __init__(self, grader: Judge, texts: Callable[[], State], seconds: float) -> None:
        self._grader, self._texts, self._seconds = grader, texts, seconds
        self._last_event = time.monotonic()
        self.is_over = False

    def blocking(self, config: RunnableConfig) -> Any:
        work = partial(self._grader.invoke, self._texts(), self._watched(config))
        future = self._context().run(in_thread, work)
        while not future.done():
            wait([future], self._seconds_left())
        return future.result()

    async def awaiting(self, config: RunnableConfig) -> Any:
        work = self._grader.ainvoke(self._texts(), self._watched(config))
        task = asyncio.create_task(work, context=self._context())
        try:
            while not task.done():
                await asyncio.wait([task], timeout=self._seconds_left())
        finally:
            task.cancel()
        return task.result()

    def _seconds_left(self) -> float:
        if (left := self._last_event + self._seconds - time.monotonic()) <= 0:
            raise TimeoutError(f"no reviewer answered within {self._seconds:g} seconds")
        return min(left, _LONGEST_WAIT)

    def _watched(self, config: RunnableConfig) -> RunnableConfig:
        write = progress_writer(config)

        def note(event: Any) -> None:
            self._last_event = time.monotonic()
            if not self.is_over:
                write(event)

        return reporting_to(note, config)

    def _context(self) -> Context:
        """In this context, a review that was given up makes no further model call."""

        def refuse_when_over(*_: Any) -> None:
            if self.is_over:
                raise SetupError("This review is no longer awaited.")

        context = copy_context()
        context.run(run_watch.set, refuse_when_over)
        return context
