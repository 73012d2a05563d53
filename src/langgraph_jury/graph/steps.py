"""Code that waits on models is written once, as a generator, and serves sync and async."""

from collections.abc import Awaitable, Callable, Generator
from dataclasses import dataclass
from typing import Any, TypeVar, cast

from langchain_core.runnables import Runnable, RunnableConfig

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
