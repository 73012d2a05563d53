"""One implementation for sync and async: a generator that yields a `Wait` for each slow call.

`run` or `arun` makes the call, and sends its result or exception back into the generator.
"""

from collections.abc import Awaitable, Callable, Generator
from dataclasses import dataclass
from typing import Any, TypeVar, cast

from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda

T = TypeVar("T")


@dataclass(frozen=True)
class Wait:
    """A slow call, in its sync and its async form."""

    blocking: Callable[[RunnableConfig], Any]
    awaiting: Callable[[RunnableConfig], Awaitable[Any]]


Steps = Generator[Wait, Any, T]


def run(steps: Steps[T], config: RunnableConfig) -> T:
    """Run the generator to its return value."""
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
    """Run the generator to its return value, without blocking the event loop."""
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


class NodeWithSubgraph(RunnableLambda[Any, Any]):
    """A `StepsNode` that calls `subgraph`. LangGraph finds a subgraph to draw through `deps`."""

    def __init__(self, steps: Callable[[Any], Steps[Any]], subgraph: Runnable[Any, Any]) -> None:
        node = StepsNode(steps)
        super().__init__(node.invoke, node.ainvoke, name=steps.__name__)
        self.deps = [subgraph]


def invoke(runnable: Runnable[Any, T], given: Any, **settings: Any) -> Steps[T]:
    """Call a Runnable. `settings` override keys of the run's configuration."""
    result = yield Wait(
        lambda config: runnable.invoke(given, cast(RunnableConfig, config | settings)),
        lambda config: runnable.ainvoke(given, cast(RunnableConfig, config | settings)),
    )
    return cast(T, result)
