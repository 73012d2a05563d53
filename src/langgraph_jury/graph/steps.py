"""One implementation for sync and async: a generator that yields a `Wait` for each slow call.

`run` or `arun` makes the call, and sends its result or exception back into the generator.
"""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Coroutine, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass, replace
from typing import Any, TypeVar, cast

from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda
from langchain_core.runnables.config import merge_configs, patch_config, set_config_context
from langgraph.config import get_stream_writer

from langgraph_jury.models.calls import Answer, CallFailedError, Request
from langgraph_jury.models.client import ModelClient
from langgraph_jury.records import Usage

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


_WRITER = "__jury_progress"


def progress_writer(config: RunnableConfig) -> Callable[[Any], None]:
    """What takes the running node's `custom` events."""
    writer: Callable[[Any], None] = config["configurable"].get(_WRITER) or get_stream_writer()
    return writer


def reporting_to(writer: Callable[[Any], None], config: RunnableConfig) -> RunnableConfig:
    """LangGraph would drop a subgraph's events, unless the caller streams all of its subgraphs."""
    return patch_config(config, configurable={_WRITER: writer})


def invoke(runnable: Runnable[Any, T], given: Any, **settings: Any) -> Steps[T]:
    """Call a Runnable from a node. `settings` are added to the run's configuration."""

    def own(config: RunnableConfig) -> RunnableConfig:
        added = merge_configs(config, cast(RunnableConfig, settings))
        return reporting_to(progress_writer(config), added)

    result = yield Wait(
        lambda config: runnable.invoke(given, own(config)),
        lambda config: runnable.ainvoke(given, own(config)),
    )
    return cast(T, result)


class ExitedError(Exception):
    """Stands for `SystemExit`, pytest's outcomes and the like, which would end the whole run."""


def call(function: Callable[..., Any], *arguments: Any) -> Steps[Any]:
    """Call a user's function, sync or async. All that it raises, but Ctrl-C, is an `Exception`."""

    def begun(config: RunnableConfig) -> Any:
        try:
            with set_config_context(config) as context:
                return context.run(function, *arguments)
        except BaseException as error:
            raise _contained(error)  # noqa: B904 (it is mostly the same error)

    async def finished(coroutine: Coroutine[Any, Any, Any]) -> Any:
        try:
            return await coroutine
        except BaseException as error:
            is_stopped = (task := asyncio.current_task()) and task.cancelling()
            raise error if is_stopped else _contained(error)  # noqa: B904

    def blocking(config: RunnableConfig) -> Any:
        value = begun(config)
        return run_coroutine(finished(value)) if inspect.iscoroutine(value) else value

    async def awaiting(config: RunnableConfig) -> Any:
        value = await asyncio.to_thread(begun, config)
        return await finished(value) if inspect.iscoroutine(value) else value

    return (yield Wait(blocking, awaiting))


def _contained(error: BaseException) -> BaseException:
    # A future cannot hold StopIteration, and would never end.
    if isinstance(error, Exception | KeyboardInterrupt) and not isinstance(error, StopIteration):
        return error
    return ExitedError(f"{type(error).__name__}: {error}")


def run_coroutine(coroutine: Coroutine[Any, Any, T]) -> T:
    """On a thread of its own, since this one may have a running loop, as in a notebook."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(copy_context().run, asyncio.run, coroutine).result()


OUT_OF_CALLS = "The budget of calls ran out. Raise `max_calls`."


class CallBudget:
    """Makes a step's model calls and adds up their usage. `left` is None when there is no limit."""

    def __init__(self, calls: int | None = None) -> None:
        self.left = calls
        self.usage = Usage()

    def affords(self, calls: int) -> bool:
        return self.left is None or self.left >= calls

    def ask(self, client: ModelClient, request: Request[T]) -> Steps[T]:
        """The value of one request. Raises `CallFailedError` when there is none."""
        [answer] = yield from self.ask_all(client, [request])
        if answer.error is not None:
            raise CallFailedError(answer.error)
        return cast(T, answer.value)

    def ask_all(
        self, client: ModelClient, requests: Sequence[Request[T]]
    ) -> Steps[list[Answer[T]]]:
        """The answers to several requests, made at once."""
        if self.left is not None:
            if (each := self.left // len(requests)) < 1:
                return [Answer(error=OUT_OF_CALLS, tries=0) for _ in requests]
            requests = [replace(request, tries=min(request.tries, each)) for request in requests]

        def blocking(config: RunnableConfig) -> list[Answer[T]]:
            return [call.result() for call in [client.ask(one, config) for one in requests]]

        def awaiting(config: RunnableConfig) -> Awaitable[list[Answer[T]]]:
            return asyncio.gather(
                *(asyncio.wrap_future(client.ask(one, config)) for one in requests)
            )

        answers: list[Answer[T]] = yield Wait(blocking, awaiting)
        for answer in answers:
            self.usage += answer.usage
            if self.left is not None:
                self.left -= answer.tries
        return answers
