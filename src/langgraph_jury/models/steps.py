"""Code that waits on models is written once, as a generator, and serves sync and async."""

import asyncio
from collections.abc import Awaitable, Callable, Generator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar, cast

from langchain_core.runnables import Runnable, RunnableConfig

from langgraph_jury.models.calls import Answer, CallFailedError, Request
from langgraph_jury.models.door import Door
from langgraph_jury.records import Usage

T = TypeVar("T")


@dataclass(frozen=True)
class Wait:
    """Something slow, in its two forms."""

    blocking: Callable[[RunnableConfig], Any]
    awaiting: Callable[[RunnableConfig], Awaitable[Any]]


Steps = Generator[Wait, Any, T]


def run(steps: Steps[T], config: RunnableConfig) -> T:
    """Drive steps to their result."""
    advance: Callable[[Any], Wait] = steps.send
    outcome = None
    while True:
        try:
            wait = advance(outcome)
        except StopIteration as end:
            return cast(T, end.value)
        try:
            advance, outcome = steps.send, wait.blocking(config)
        except Exception as error:
            advance, outcome = steps.throw, error


async def arun(steps: Steps[T], config: RunnableConfig) -> T:
    """Drive steps to their result without blocking the event loop."""
    advance: Callable[[Any], Wait] = steps.send
    outcome = None
    while True:
        try:
            wait = advance(outcome)
        except StopIteration as end:
            return cast(T, end.value)
        try:
            advance, outcome = steps.send, await wait.awaiting(config)
        except Exception as error:
            advance, outcome = steps.throw, error


class StepsNode(Runnable[Any, Any]):
    """A graph node for both `invoke` and `ainvoke`.

    A `RunnableLambda` would inspect signatures and open a second traced run at every call.
    """

    def __init__(self, steps: Callable[[Any], Steps[Any]]) -> None:
        self._steps = steps

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return run(self._steps(input), config or {})

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return await arun(self._steps(input), config or {})


def invoke(runnable: Runnable[Any, T], given: Any, **settings: Any) -> Steps[T]:
    """Wait for a Runnable, with `settings` laid over the run's configuration."""
    result = yield Wait(
        lambda config: runnable.invoke(given, cast(RunnableConfig, config | settings)),
        lambda config: runnable.ainvoke(given, cast(RunnableConfig, config | settings)),
    )
    return cast(T, result)


OUT_OF_CALLS = "The budget of calls ran out. Raise `max_calls`."


class Purse:
    """Makes a step's model calls, counts what they cost, and holds them to a budget."""

    def __init__(self, calls: int | None = None) -> None:
        self.left = calls
        self.usage = Usage()

    def affords(self, calls: int) -> bool:
        return self.left is None or self.left >= calls

    def ask(self, door: Door, request: Request[T]) -> Steps[T]:
        """The value of one request. Raises `CallFailedError` when there is none."""
        [answer] = yield from self.ask_all(door, [request])
        if answer.error is not None:
            raise CallFailedError(answer.error)
        return cast(T, answer.value)

    def ask_all(self, door: Door, requests: Sequence[Request[T]]) -> Steps[list[Answer[T]]]:
        """The answers to several requests, made at once."""
        if self.left is not None:
            if (each := self.left // len(requests)) < 1:
                return [Answer(error=OUT_OF_CALLS, tries=0) for _ in requests]
            requests = [replace(request, tries=min(request.tries, each)) for request in requests]

        def blocking(config: RunnableConfig) -> list[Answer[T]]:
            return [call.result() for call in [door.ask(one, config) for one in requests]]

        def awaiting(config: RunnableConfig) -> Awaitable[list[Answer[T]]]:
            return asyncio.gather(*(asyncio.wrap_future(door.ask(one, config)) for one in requests))

        answers: list[Answer[T]] = yield Wait(blocking, awaiting)
        for answer in answers:
            self.usage += answer.usage
            if self.left is not None:
                self.left -= answer.tries
        return answers
